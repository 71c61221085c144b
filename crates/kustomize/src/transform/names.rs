//! Name prefixes, suffixes and content hashes.

use forelook_object::hash::content_hash;
use forelook_yaml::{Map, Value};

use crate::context::Context;
use crate::error::{Result, fail};
use crate::field_spec::{Create, FieldSpec};
use crate::resource::{NEEDS_HASH, Resource};
use crate::resources::Resources;
use crate::round_trip;
use crate::scalar::{self, Tag};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    Prefix,
    Suffix,
}

pub fn add_affix(
    side: Side,
    affix: &str,
    specs: &[FieldSpec],
    resources: &mut Resources,
    context: &Context,
) -> Result<()> {
    resources.edit_all(context, |resource| {
        let id = resource.original_id();
        if matches!(
            (id.group, id.kind),
            (_, "CustomResourceDefinition" | "Namespace") | ("apiregistration.k8s.io", "APIService")
        ) {
            return Ok(());
        }
        for spec in specs {
            if !spec.gvk.selects_id(resource.original_id()) {
                continue;
            }
            if spec.path == "metadata/name" && !affix.is_empty() {
                resource.remember_id();
                let history = &mut resource.history;
                if side == Side::Prefix { &mut history.prefixes } else { &mut history.suffixes }.push(affix.into());
            }
            spec.visit(resource, Create::Scalar, &mut |place| {
                let old = scalar::text(place);
                let new = if side == Side::Prefix { [affix, &old] } else { [&old, affix] }.concat();
                context.budget.spend(new.len())?;
                scalar::overwrite(place, &new, Tag::Open)
            })?;
            resource.read_identity(context);
        }
        Ok(())
    })
}

pub fn add_hashes(resources: &mut Resources, context: &Context) -> Result<()> {
    let slots = resources.iter().filter(|(_, resource)| resource.is_marked(NEEDS_HASH)).map(|(slot, _)| slot);
    slots.collect::<Vec<_>>().into_iter().try_for_each(|slot| {
        resources.edit(slot, context, |resource| {
            let name = format!("{}-{}", resource.id().name, hash(resource)?);
            resource.remember_id();
            resource.set_metadata("name", &name)
        })
    })
}

fn hash(resource: &Resource) -> Result<String> {
    if !matches!(resource.id().kind, "ConfigMap" | "Secret") {
        fail!("only a ConfigMap or a Secret can be given a hash suffix");
    }
    let mut content = Map::new();
    for field in ["kind", "type", "data", "binaryData", "stringData"] {
        let mut value = match resource.value.get(field) {
            Some(value) if scalar::is_scalar(value) => scalar::text(value).as_ref().into(),
            Some(value) => value.clone(),
            None => continue,
        };
        round_trip::settle(&mut value).map_err(|error| error.below(field))?;
        content.insert(field, value);
    }
    Ok(content_hash(&Value::Map(content)))
}
