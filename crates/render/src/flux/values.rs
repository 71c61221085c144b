//! A release's values, composed as helm-controller composes them.

use forelook_helm::values::{self, SetAs};
use forelook_object::{Failure, ObjectId};
use forelook_yaml::{Map, Value};

use super::kinds;
use crate::graph::inputs::{Inputs, Need};
use crate::secrecy::{is_placeholder, placeholder};
use crate::{Purpose, failure, live};

/// The values, and whether some that the cluster has are missing from them.
pub(super) fn compose(id: &ObjectId, spec: &Value, inputs: &mut Inputs) -> Result<(Map, bool), Failure> {
    let mut inline =
        with_float_numbers(&spec["values"]).as_ref().unwrap_or(&spec["values"]).as_map().cloned().unwrap_or_default();
    let (mut result, mut is_partial) = (Map::new(), false);
    for reference in spec["valuesFrom"].items() {
        let (source, need) = (kinds::referenced(reference, &id.namespace), Need::of(reference));
        let key = kinds::text_or(&reference["valuesKey"], "values.yaml");
        let data = inputs.data(&source, need);
        let mut text = match (data.as_ref().and_then(|data| data.entries.get(key)), &data) {
            (Some(value), _) => value.text().to_owned(),
            (None, Some(data)) if data.is_open && inputs.renderer.purpose == Purpose::Plan => placeholder(key),
            (None, _) if need == Need::Optional => continue,
            (None, Some(data)) if data.is_open => placeholder(key),
            (None, Some(_)) => {
                return Err(failure(format!("{source}, which it takes values from, has no key `{key}`")));
            }
            (None, None) if inputs.options().allows_missing(&source.kind) => placeholder(key),
            (None, None) => {
                let message = format!("{source} is {}", inputs.nowhere());
                return Err(Failure { message, ..super::source::not_found(&source) });
            }
        };
        let is_whole = reference["targetPath"].text().is_empty();
        if is_whole && is_placeholder(&text) && inputs.renderer.live.is_some() {
            // Without these values every object would differ from the cluster's.
            let unknown = || live::unknown(format!("the values in the key `{key}` of {source} cannot be read"));
            text = inputs.live_entry(&source, key).ok_or_else(unknown)?;
            let message =
                format!("the key `{key}` of {source} is taken from the cluster, so an edit to it is not seen");
            inputs.warn("ValuesFromCluster", message);
        }
        let invalid = |error: forelook_helm::Error| failure(format!("the key `{key}` of {source}: {}", error.message));
        match reference["targetPath"].text() {
            "" if is_placeholder(&text) => {
                inputs.warn(
                    "OmittedValues",
                    format!("the values in the key `{key}` of {source} cannot be read here, and are left out"),
                );
                is_partial = true;
            }
            "" => values::merge(&mut result, &values::read_first(key, text.into()).map_err(invalid)?),
            path => {
                let before = result.clone();
                values::merge(&mut result, &inline);
                set(&mut result, path, &text, reference["literal"].is_true()).map_err(invalid)?;
                share_back(&mut inline, &before, &result);
            }
        }
    }
    values::merge(&mut result, &inline);
    Ok((result, is_partial))
}

/// Inline values reach Helm through JSON, where every number is a float. `None` if that changes nothing.
fn with_float_numbers(value: &Value) -> Option<Value> {
    let mut copy = None;
    match value {
        Value::Int(number) => return Some(Value::Float(*number as f64)),
        Value::Uint(number) => return Some(Value::Float(*number as f64)),
        Value::List(items) => {
            for (index, item) in items.iter().enumerate().filter_map(|(at, item)| Some((at, with_float_numbers(item)?)))
            {
                copy.get_or_insert_with(|| value.clone()).make_list().make_mut()[index] = item;
            }
        }
        Value::Map(map) => {
            for (key, item) in map.iter().filter_map(|(key, item)| Some((key, with_float_numbers(item)?))) {
                copy.get_or_insert_with(|| value.clone()).make_map().insert(key.clone(), item);
            }
        }
        _ => {}
    }
    copy
}

fn set(values: &mut Map, path: &str, text: &str, is_literal: bool) -> Result<(), forelook_helm::Error> {
    let is_quoted = ['\'', '"'].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    let (text, mode) = match () {
        () if is_literal => {
            let escaped =
                text.chars().flat_map(|next| "\\,[]{}".contains(next).then_some('\\').into_iter().chain([next]));
            (escaped.collect(), SetAs::String)
        }
        () if is_quoted => (text.trim_matches(['\'', '"']).to_owned(), SetAs::String),
        () => (text.to_owned(), SetAs::Typed),
    };
    values::set(values, &format!("{path}={text}"), mode)
}

/// The controller's merge shares the inline maps and lists that it had nothing to merge with, so setting a path
/// changes those too. That, and only that, is how a `targetPath` beats an inline value.
fn share_back(inline: &mut Map, before: &Map, after: &Map) {
    for (key, own) in inline.iter_mut() {
        match (own, before.get(key), after.get(key)) {
            (Value::Map(own), Some(Value::Map(before)), Some(Value::Map(after))) => share_back(own, before, after),
            (Value::Map(own), _, Some(Value::Map(after))) => *own = after.clone(),
            (Value::List(own), _, Some(Value::List(after))) if own.len() == after.len() => *own = after.clone(),
            _ => {}
        }
    }
}
