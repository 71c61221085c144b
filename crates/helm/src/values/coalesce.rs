//! Fills values in from the defaults of a chart and its subcharts.
//!
//! This works on shared, mutable maps because Helm does, and charts can tell: globals are copied only two levels
//! deep, so below that a subchart's defaults show in its parent and its siblings.

use forelook_template::{Dict, Value};
use forelook_yaml::{self as yaml, Map};

use crate::Error;
use crate::release::Node;

const GLOBAL: &str = "global";

/// What a null means.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Nulls {
    RemoveDefaults,
    /// Kept for a later pass to act on.
    Stay,
}

pub(crate) fn coalesce(chart: &Node, values: &Map, nulls: Nulls) -> Result<Dict, Error> {
    let values = Dict::from(values.clone());
    fill_chart(chart, &values, nulls)?;
    Ok(values)
}

fn fill_chart(chart: &Node, values: &Dict, nulls: Nulls) -> Result<(), Error> {
    fill_defaults(chart, values, nulls);
    for subchart in &chart.children {
        if values.get(&*subchart.name).is_none() {
            values.insert(subchart.name.clone(), Dict::new());
        }
        let Some(Value::Dict(own)) = values.get(&*subchart.name) else {
            return Err(Error::new(format!("the values for the subchart `{}` must be a map", subchart.name)));
        };
        pass_globals(values, &own);
        fill_chart(subchart, &own, nulls)?;
    }
    Ok(())
}

fn fill_defaults(chart: &Node, values: &Dict, nulls: Nulls) {
    let prepared = |default: &yaml::Value, nulls| match default {
        yaml::Value::Map(map) if nulls == Nulls::RemoveDefaults => Dict::from(without_nulls(map)).into(),
        _ => Value::from(default),
    };
    for (key, default) in &chart.values {
        match values.get(&**key) {
            Some(Value::Nil) if nulls == Nulls::RemoveDefaults => drop(values.remove(&**key)),
            Some(Value::Dict(given)) => {
                let nulls =
                    if chart.children.iter().any(|subchart| subchart.name == *key) { Nulls::Stay } else { nulls };
                if let Value::Dict(default) = prepared(default, nulls) {
                    fill(&given, &default, nulls);
                }
            }
            None if nulls == Nulls::Stay || !default.is_null() => {
                _ = values.insert(key.clone(), prepared(default, nulls))
            }
            _ => {}
        }
    }
}

fn has_nulls(map: &Map) -> bool {
    map.values().any(|value| value.is_null() || value.as_map().is_some_and(has_nulls))
}

/// Shares all that has no null with the original.
fn without_nulls(map: &Map) -> Map {
    if !has_nulls(map) {
        return map.clone();
    }
    let cleaned = |value: &yaml::Value| value.as_map().map_or_else(|| value.clone(), |map| without_nulls(map).into());
    map.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), cleaned(value))).collect()
}

/// Gives `values` what it lacks of `defaults`.
pub(crate) fn fill(values: &Dict, defaults: &Dict, nulls: Nulls) {
    if values.as_frozen().zip(defaults.as_frozen()).is_some_and(|(a, b)| a.is_shared_with(&b)) {
        return;
    }
    for (key, default) in defaults.entries() {
        match (values.get(&*key), &default) {
            (None, _) => _ = values.insert(key, default),
            (Some(Value::Nil), _) if nulls == Nulls::RemoveDefaults && !default.is_nil() => drop(values.remove(&*key)),
            (Some(Value::Dict(given)), Value::Dict(default)) => fill(&given, default, nulls),
            _ => {}
        }
    }
}

fn pass_globals(parent: &Dict, subchart: &Dict) {
    let globals =
        |values: &Dict| values.get(GLOBAL).map_or_else(|| Some(Dict::new()), |found| found.as_dict().cloned());
    let (Some(inherited), Some(own)) = (globals(parent), globals(subchart)) else { return };
    for (key, value) in inherited.entries() {
        match (value, own.get(&*key)) {
            (Value::Dict(map), None) => _ = own.insert(key, map.shallow_copy()),
            (Value::Dict(map), Some(Value::Dict(below))) => {
                let copy = map.shallow_copy();
                fill(&copy, &below, Nulls::Stay);
                own.insert(key, copy);
            }
            (Value::Dict(_), Some(_)) | (_, Some(Value::Dict(_))) => {}
            (value, _) => _ = own.insert(key, value),
        }
    }
    subchart.insert(GLOBAL, own);
}

/// The map at a dotted path.
pub(crate) fn table(values: &Dict, path: &str) -> Option<Dict> {
    path.split('.').try_fold(values.clone(), |table, key| table.get(key)?.as_dict().cloned())
}

/// The value at a dotted path, unless it is a map.
pub(crate) fn leaf(values: &Dict, path: &str) -> Option<Value> {
    let found = match path.rsplit_once('.') {
        Some((parent, key)) => table(values, parent)?.get(key),
        None => values.get(path),
    };
    found.filter(|value| value.as_dict().is_none())
}
