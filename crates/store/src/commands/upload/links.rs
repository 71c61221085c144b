//! The Links of an upload: those that it infers, and those that render ConfigMaps.

use std::collections::{BTreeMap, BTreeSet};

use forelook_bundle::PartKind;
use forelook_bundle::links::{self, Edge};

use super::UploadReport;
use super::units::Placed;
use crate::error::Result;
use crate::model::{Invocation, InvocationFields, Link, LinkFields, Unit, UnitFields, UpdateType, record};
use crate::names::UPLOAD_SOURCE;
use crate::sql::Session;
use crate::write::{Writer, new_link};

record! {
    pub struct LinkReport {
        pub from: String,
        /// A Unit or, for a reference that matches nothing, what it names.
        pub to: String,
        pub reason: String,
        /// The Units of the cycle for which it was dropped.
        pub cycle: Vec<String>,
    }
}

fn describe(from: &Unit, to: &Unit, reason: &str) -> LinkReport {
    LinkReport { from: from.slug.clone(), to: to.slug.clone(), reason: reason.into(), cycle: Vec::new() }
}

pub fn update(
    writer: &mut Writer,
    space: &str,
    namespace: &str,
    placed: &[Placed],
    report: &mut UploadReport,
) -> Result<()> {
    let session = &mut *writer.session;
    let objects =
        placed.iter().filter(|it| matches!(it.part.kind, PartKind::Resource | PartKind::ConfigMapData { .. }));
    let (values, units): (Vec<_>, Vec<_>) =
        objects.map(|it| (&it.part.value, it.rendered.as_ref().unwrap_or(&it.unit))).unzip();
    let inferred = links::infer(&values, namespace);
    let of_edge = |edge: &Edge| describe(units[edge.from], units[edge.to], &edge.reason);
    let slugs = |cycle: &[usize]| cycle.iter().map(|at| units[*at].slug.clone()).collect();
    report.broken_links =
        inferred.broken.iter().map(|(edge, cycle)| LinkReport { cycle: slugs(cycle), ..of_edge(edge) }).collect();
    let unmatched = |(from, to): &(usize, String)| LinkReport {
        from: units[*from].slug.clone(),
        to: to.clone(),
        ..LinkReport::default()
    };
    report.unmatched_references = inferred.unresolved.iter().map(unmatched).collect();

    let supplied: BTreeSet<&str> = units.iter().map(|unit| &*unit.id).collect();
    let existing = session.links_leading_from(space, &supplied)?;
    let mut existing: BTreeMap<_, _> = existing.into_iter().map(|it| ((it.from.clone(), it.to.clone()), it)).collect();
    let inferred_fields =
        |edge: &Edge| LinkFields { auto_update: true, reason: edge.reason.clone(), ..LinkFields::default() };
    let mut wanted =
        Vec::from_iter(inferred.links.iter().map(|edge| (units[edge.from], units[edge.to], inferred_fields(edge))));
    for (data, config_map) in placed.iter().filter_map(|it| Some((&it.unit, it.rendered.as_ref()?))) {
        let link =
            existing.get(&(config_map.id.clone(), data.id.clone())).filter(|it| it.update_type == UpdateType::Upsert);
        let invocation = invocation(session, data, config_map, link, &report.source_name)?;
        let fields = LinkFields {
            update_type: UpdateType::Upsert,
            auto_update: true,
            invocation,
            reason: "upsert".into(),
            ..LinkFields::default()
        };
        wanted.push((config_map, data, fields));
    }
    for (from, to, fields) in wanted {
        if existing.remove(&(from.id.clone(), to.id.clone())).is_none() {
            report.links.push(describe(from, to, &fields.reason));
            let mut link = new_link(session, from, to, fields)?;
            link.labels.insert(UPLOAD_SOURCE.into(), report.source_name.clone());
            session.save(&mut link);
        }
    }
    // An emptied Unit keeps its Links, and one that has bound a value has outlived the placeholder that made it.
    let is_stale = |link: &&Link| {
        link.label(UPLOAD_SOURCE) == report.source_name
            && link.bindings.is_empty()
            && [&link.from, &link.to].iter().all(|id| supplied.contains(id.as_str()))
    };
    for link in Vec::from_iter(existing.values().filter(is_stale)) {
        report.removed_links.push(describe(
            &session.get::<UnitFields>(&link.from)?,
            &session.get(&link.to)?,
            &link.reason,
        ));
        session.delete(link);
    }
    Ok(())
}

/// Gives its ID.
fn invocation(
    session: &mut Session,
    data: &Unit,
    config_map: &Unit,
    link: Option<&Link>,
    source: &str,
) -> Result<String> {
    let mut invocation = match link {
        Some(link) => session.get(&link.invocation)?,
        None => Invocation::new(
            &data.space,
            &session.free_slug::<InvocationFields>(&data.space, &format!("{}-render", data.slug))?,
            Default::default(),
        ),
    };
    invocation.labels.insert(UPLOAD_SOURCE.into(), source.into());
    invocation.fields = InvocationFields {
        toolchain_type: data.toolchain_type.clone(),
        function_name: "render-configmap".into(),
        arguments: config_map.state.rendering.iter().flat_map(|it| it.arguments.clone()).collect(),
    };
    session.save(&mut invocation);
    Ok(invocation.id)
}
