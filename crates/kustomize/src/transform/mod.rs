//! The transformers that set metadata, images and replica counts.

pub mod images;
pub mod names;
pub mod namespace;
pub mod value_add;

use forelook_yaml::Value;

use crate::config::Config;
use crate::context::Context;
use crate::error::{Result, fail};
use crate::field_spec::{self, Create, FieldSpec};
use crate::id::Gvk;
use crate::resource::{self, Resource};
use crate::resources::Resources;
use crate::scalar::{self, Link, Scalar, Tag};

/// Where an entry of `labels` goes.
pub fn label_specs(entry: &Value, config: &Config) -> Result<Vec<FieldSpec>> {
    let mut specs = FieldSpec::list(&entry["fields"]);
    field_spec::merge(&mut specs, &config.labels)?;
    if entry["includeSelectors"] == Value::Bool(true) {
        field_spec::merge(&mut specs, &config.common_labels)?;
    } else {
        if entry["includeTemplates"] == Value::Bool(true) {
            field_spec::merge(&mut specs, &config.template_labels)?;
        }
        field_spec::merge(&mut specs, &[own_labels()])?;
    }
    Ok(specs)
}

pub fn own_labels() -> FieldSpec {
    FieldSpec { gvk: Gvk::default(), path: "metadata/labels".into(), create: true }
}

/// Sets labels or annotations in every map that `specs` name.
pub fn set_pairs(pairs: &Value, specs: &[FieldSpec], resources: &mut Resources, context: &Context) -> Result<()> {
    if pairs.entries().is_empty() {
        return Ok(());
    }
    let alone: Vec<Value> = pairs.entries().iter().map(|(_, value)| scalar::string(value.text())).collect();
    resources.edit_all(context, |resource| {
        let specs: Vec<&FieldSpec> = specs.iter().filter(|spec| spec.gvk.selects(resource.gvk())).collect();
        let has_one_place = matches!(specs[..], [only] if only.path.starts_with("metadata/"));
        let linked = (!has_one_place).then(|| link_all(&alone, resource));
        let values = linked.as_deref().unwrap_or(&alone);
        specs.iter().try_for_each(|spec| {
            spec.visit_any_kind(&mut resource.value, Create::Map, &mut |place| {
                context.budget.spend_on(pairs, 0)?;
                set_entries(place, pairs, values)
            })
        })
    })
}

/// kustomize adds one and the same node to each of an object's maps.
fn link_all(values: &[Value], resource: &mut Resource) -> Vec<Value> {
    let with_link = |value, link: Link| Scalar { link, ..Scalar::of(value).expect("labels are strings") }.to_value();
    values.iter().map(|value| with_link(value, resource.new_link())).collect()
}

fn set_entries(place: &mut Value, pairs: &Value, values: &[Value]) -> Result<()> {
    if scalar::is_null(place) {
        return Ok(());
    }
    let Value::Map(map) = place else { fail!("expected a map, found {}", place.kind()) };
    for ((key, text), value) in pairs.entries().iter().zip(values) {
        match map.get_mut(key) {
            Some(old) if scalar::is_scalar(old) => scalar::overwrite(old, text.text(), Tag::Str)?,
            Some(old) => *old = value.clone(),
            None => resource::add_entry(map, key, value.clone()),
        }
    }
    Ok(())
}

/// An entry of `replicas`.
pub fn set_replicas(replica: &Value, specs: &[FieldSpec], resources: &mut Resources, context: &Context) -> Result<()> {
    let (name, count) = (replica["name"].text(), replica["count"].as_int().unwrap_or(0).to_string());
    let (slots, mut found) = (resources.ever_named(name, None), false);
    for (spec, &slot) in specs.iter().flat_map(|spec| slots.iter().map(move |slot| (spec, slot))) {
        if resources[slot].ids().any(|id| id.name == name && spec.gvk.selects_id(id)) {
            found = true;
            resources.edit(slot, context, |resource| {
                spec.visit(resource, Create::Scalar, &mut |place| scalar::overwrite(place, &count, Tag::Int))
            })?;
        }
    }
    if !found {
        let kinds: Vec<&str> = specs.iter().map(|spec| spec.gvk.kind.as_str()).collect();
        fail!("no object named `{name}` is of a kind that has replicas ({})", kinds.join(", "));
    }
    Ok(())
}
