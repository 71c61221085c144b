//! Whether helm-controller will act on a release at all.

use std::collections::BTreeSet;

use forelook_cluster::records::HelmRelease;
use forelook_diff::public_id;
use forelook_object::{Object, ObjectId, Producer, Role, Secrecy};
use forelook_render::Installed;
use forelook_yaml::{Str, Value};

use crate::records::Record;
use crate::target::Target;
use crate::unknown::Unknowns;
use crate::veil::veiled;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// An install or an upgrade, or for any other producer an apply.
    Apply,
    CorrectDrift,
    /// Why nothing is done.
    None(&'static str),
}

pub fn installed(release: &HelmRelease) -> Installed {
    Installed {
        revision: release.revision,
        last_revision: release.last_revision,
        chart: release.chart.to_string(),
        version: release.chart_version.to_string(),
        values: release.values.clone(),
    }
}

/// What Flux will do. With no upgrade due it goes by Helm's record, which then takes the place of `targets`: a chart
/// that looks things up need not render as it did when it was installed.
pub fn action<'p>(producer: &'p Producer, targets: &mut Vec<Target<'p>>, record: &Record) -> Action {
    let Some(new) = producer.release.as_ref().filter(|_| !is_upgrade_due(producer, record)) else {
        return Action::Apply;
    };
    let recorded = |id: &ObjectId| record.applied.get(id).map(|(_, object)| object);
    targets.retain(|target| target.object.role == Role::Applied);
    let mut is_edited = targets.len() != record.applied.len();
    for target in targets.iter_mut().filter(|target| !target.is_anonymous()) {
        let (object, old) = (&mut target.object, recorded(&target.id));
        let (mut value, unknowns) = Unknowns::fill(&object.value, object.rerolled.as_ref(), old);
        if let Secrecy::DiffersFrom(twin) = &object.secrecy {
            let looked_up = Unknowns::fill(&object.value, Some(twin), old).0;
            value = either(&object.value, [value, looked_up]);
        }
        is_edited |= old != Some(&value);
        target.unknown = unknowns.filled;
        *object = veiled(old.filter(|_| !new.is_local).cloned().unwrap_or(value), &[object]);
    }
    if is_edited && new.is_local {
        return Action::None("the chart's version has not changed");
    }
    targets.retain(|target| recorded(&target.id).is_some());
    let rendered: BTreeSet<ObjectId> = targets.iter().map(|target| target.id.clone()).collect();
    for (id, (_, value)) in record.applied.iter().filter(|(id, _)| !rendered.contains(id)) {
        // No render says which of its fields are secret.
        let object = Object { secrecy: Secrecy::Whole, ..value.clone().into() };
        targets.push(Target { producer, shown: public_id(id, &object), object, id: id.clone(), unknown: Vec::new() });
    }
    match producer.declaration.value["spec"]["driftDetection"]["mode"].text() {
        "enabled" => Action::CorrectDrift,
        _ => Action::None("no upgrade is due, and drift detection is off"),
    }
}

/// `value` with the replacements that either of two copies has made.
fn either(value: &Value, [first, second]: [Value; 2]) -> Value {
    match (value, &first, &second) {
        _ if first == *value => second,
        _ if second == *value => first,
        (Value::Map(_), Value::Map(map), Value::Map(_)) => {
            let field =
                |(key, own): &(Str, Value)| (key.clone(), either(&value[key], [own.clone(), second[key].clone()]));
            Value::Map(map.iter().map(field).collect())
        }
        (Value::List(items), Value::List(a), Value::List(b)) if [a.len(), b.len()] == [items.len(); 2] => {
            items.iter().zip(a).zip(b).map(|((item, a), b)| either(item, [a.clone(), b.clone()])).collect()
        }
        _ => first,
    }
}

fn is_upgrade_due(producer: &Producer, record: &Record) -> bool {
    let (Some(new), Some(old), Some(live)) = (&producer.release, &record.release, &record.live) else { return true };
    let (spec, live) = (&producer.declaration.value["spec"], &live["spec"]);
    let settings = ["postRenderers", "commonMetadata", "releaseName", "targetNamespace", "storageNamespace"];
    let [chart, live_chart] = [spec, live].map(|spec| &spec["chart"]["spec"]);
    let follows_commits = chart["reconcileStrategy"].text() == "Revision" || (new.is_local && chart.is_null());
    settings.iter().any(|field| live[field] != spec[field])
        || [chart, live_chart].iter().any(|chart| !chart["valuesFiles"].items().is_empty())
        || follows_commits
        || (old.status != "deployed" || old.revision != old.last_revision)
        || old.chart_version.split_once('+').map_or("", |(_, build)| build) != new.build
        || !installed(old).is_current(&new.chart, &new.version, &new.values)
}
