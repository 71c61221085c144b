//! Strategic merge as kustomize does it, which is not quite as the API server does.
//!
//! The merge walks the whole object, not only what the patch names. On the way it drops fields that have no
//! value at all (`key:`), and items of keyed lists that repeat a key.

use forelook_yaml::{BAD_KEY, Map, Value};

use super::merge_list;
use crate::error::{Result, fail};
use crate::openapi::{OpenApi, Schema};
use crate::scalar::{self, Scalar, Tag};

pub const DIRECTIVE: &str = "$patch";

/// The patch's side of a merge.
pub enum Patch<'a> {
    Absent,
    Given(&'a mut Value),
    /// The target came from the patch, and is walked again to act on the nulls and directives inside it.
    Itself,
}

/// Which side holds the result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Winner {
    Neither,
    Target,
    Patch,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub fn parse(value: &Value) -> Result<Self> {
        match &*scalar::text(value) {
            "merge" => Ok(Self::Merge),
            "replace" => Ok(Self::Replace),
            "delete" => Ok(Self::Delete),
            other => fail!("`{DIRECTIVE}: {other}` is not one of merge, replace and delete"),
        }
    }

    /// Reads and removes the directive of a map or a keyed list.
    fn take(patch: &mut Value) -> Result<Self> {
        match patch {
            Value::List(items) => merge_list::take_directive(items),
            Value::Map(map) => {
                let directive = map.get(DIRECTIVE).map_or(Ok(Self::Merge), Self::parse)?;
                map.remove(DIRECTIVE);
                Ok(directive)
            }
            _ => Ok(Self::Merge),
        }
    }
}

/// Merges `patch` into `target`, which becomes null if the patch deletes it.
pub fn merge(target: &mut Value, mut patch: Value, openapi: &OpenApi) -> Result<()> {
    match walk(Some(target), Patch::Given(&mut patch), None, openapi)? {
        Winner::Neither => *target = Value::Null,
        // kustomize computes a replacement of the whole object and then discards it.
        Winner::Patch | Winner::Target => {}
    }
    Ok(())
}

fn same_shape(a: &Value, b: &Value) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b) || (scalar::is_scalar(a) && scalar::is_scalar(b))
}

pub fn walk<'s>(
    target: Option<&mut Value>,
    mut patch: Patch,
    schema: Option<Schema<'s>>,
    openapi: &'s OpenApi,
) -> Result<Winner> {
    let target = match (target, &patch) {
        (Some(target), _) if !scalar::is_null(target) => Some(target),
        (Some(null), Patch::Absent) if !scalar::text(null).is_empty() => return Ok(Winner::Target),
        _ => None,
    };
    let given = if let Patch::Given(given) = &patch { Some(&**given) } else { None };
    if given.is_some_and(scalar::is_null) {
        return Ok(Winner::Neither);
    }
    let Some(sample) = target.as_deref().or(given) else { return Ok(Winner::Neither) };
    if let Some(given) = given.filter(|given| !same_shape(sample, given)) {
        let describe = |value: &Value| if scalar::is_scalar(value) { "a scalar" } else { value.kind() };
        fail!("the patch has {} where the object has {}", describe(given), describe(sample));
    }
    let schema = match sample {
        Value::Map(_) => {
            schema.or_else(|| [Some(sample), given].into_iter().flatten().find_map(|side| openapi.schema_of(side)))
        }
        Value::List(_) if schema.is_some_and(Schema::merges) => schema,
        _ => return Ok(if given.is_some() { Winner::Patch } else { Winner::Target }),
    };
    let Some(target) = target else {
        let Patch::Given(given) = patch else { return Ok(Winner::Neither) };
        // With nothing to merge into, a list's directive and a map's unknown directive go unread.
        if given.as_map().is_some() && Directive::take(given).ok() == Some(Directive::Delete) {
            return Ok(Winner::Neither);
        }
        return descend(given, Patch::Itself, schema, openapi).map(|()| Winner::Patch);
    };
    let directive = match &mut patch {
        Patch::Absent => Directive::Merge,
        Patch::Given(given) => Directive::take(given)?,
        Patch::Itself => Directive::take(target)?,
    };
    match (directive, patch) {
        (Directive::Delete, _) => Ok(Winner::Neither),
        (Directive::Replace, Patch::Given(given)) => {
            descend(given, Patch::Itself, schema, openapi).map(|()| Winner::Patch)
        }
        (_, patch) => descend(target, patch, schema, openapi).map(|()| Winner::Target),
    }
}

fn descend<'s>(target: &mut Value, patch: Patch, schema: Option<Schema<'s>>, openapi: &'s OpenApi) -> Result<()> {
    match (target, schema) {
        (Value::Map(map), _) => merge_fields(map, patch, schema, openapi),
        (Value::List(items), Some(schema)) => merge_list::merge_items(items, patch, schema, openapi),
        _ => Ok(()),
    }
}

fn merge_fields<'s>(map: &mut Map, patch: Patch, schema: Option<Schema<'s>>, openapi: &'s OpenApi) -> Result<()> {
    let field_schema = |key: &str| schema.and_then(|schema| schema.field(key));
    let itself = matches!(patch, Patch::Itself);
    let mut given = if let Patch::Given(Value::Map(given)) = patch { Some(given) } else { None };
    if let Some(given) = given.as_ref().filter(|_| map.is_empty()) {
        map.flow = given.flow;
    }
    let mut dropped = Vec::new();
    for (key, value) in map.iter_mut().filter(|(key, _)| *key != BAD_KEY) {
        let mut patch_value = given.as_mut().and_then(|given| given.get_mut(key));
        let patch = match &mut patch_value {
            Some(patch_value) => Patch::Given(patch_value),
            None if itself => Patch::Itself,
            None => Patch::Absent,
        };
        let schema = if scalar::is_scalar(value) && !scalar::is_null(value) { None } else { field_schema(key) };
        match (walk(Some(value), patch, schema, openapi).map_err(|error| error.below(key))?, patch_value) {
            (Winner::Neither, _) => dropped.push(key.clone()),
            (Winner::Patch, Some(patch_value)) => take_over(value, patch_value),
            _ => quote_if_ambiguous(value),
        }
    }
    let bad_keys = given.as_ref().and_then(|given| given.get(BAD_KEY)).cloned().unwrap_or_default();
    for (key, value) in given.into_iter().flat_map(Map::iter_mut) {
        if map.contains_key(key) || key == BAD_KEY {
            continue;
        }
        if walk(None, Patch::Given(value), field_schema(key), openapi).map_err(|error| error.below(key))?
            == Winner::Patch
        {
            quote_if_ambiguous(value);
            // A key that the patch repeats does no harm, since only its first value is copied.
            match bad_keys.get(key) {
                Some(_) => crate::resource::add_entry(map, key, value.clone()),
                None => map.insert(key.clone(), value.clone()),
            }
        }
    }
    for key in dropped {
        map.remove(&key);
    }
    Ok(())
}

/// A scalar from the patch takes on the quoting of the one that it replaces.
fn take_over(place: &mut Value, new: &Value) {
    *place = match (Scalar::of(place), Scalar::of(new)) {
        (Some(old), Some(new)) => Scalar { style: old.style, link: old.link.after_write(), ..new }.to_value(),
        _ => new.clone(),
    };
}

/// kustomize sets every field that it passes, and quotes each string that could be read as another type.
fn quote_if_ambiguous(value: &mut Value) {
    let could_be = |text: &str| text.len() <= 5 || !text.starts_with(|c: char| c.is_ascii_alphabetic());
    if let Value::Str(text) | Value::Verbatim(text) = value
        && could_be(text)
        && let Some(scalar) = Scalar::of(value)
        && (scalar.style == scalar::Style::Plain
            && matches!(scalar.tag, Tag::Str | Tag::Open)
            && !scalar.text.is_empty())
        && scalar::looks_typed(&scalar.text)
    {
        *value = scalar.quoted_if(true).to_value();
    }
}
