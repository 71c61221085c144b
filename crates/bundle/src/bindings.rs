//! Needs and provides: the placeholders of one Unit that another can fill.

use std::ptr;

use forelook_object::{Reference, all_references, api_group};
use forelook_yaml::Value;

use crate::fields::{at, find, resources};
use crate::names::{is_core, name_of};
use crate::{Format, Place};

const WORD: &str = "confighubplaceholder";
const NUMBER: i64 = 999_999_999;
const DIGITS: &str = "999999999";

fn is_placeholder(value: &Value) -> bool {
    *value == Value::Int(NUMBER) || [WORD, DIGITS].contains(&value.text())
}

/// The places that are still to be filled, also those where the word is part of a longer text.
pub fn placeholders(format: Format, text: &str) -> Vec<Place> {
    if !text.contains(WORD) && !text.contains(DIGITS) {
        return Vec::new();
    }
    let Ok(documents) = resources(format, text) else {
        return vec![Place::default()];
    };
    let mut places = Vec::new();
    for (resource, document) in &documents {
        // In a schema the number is a bound.
        let is_schema = document["kind"].text() == "CustomResourceDefinition";
        let paths = find(document, &|value| value.text().contains(WORD) || !is_schema && is_placeholder(value));
        places.extend(paths.into_iter().map(|path| Place { resource: resource.clone(), path }));
    }
    places
}

/// Each placeholder in `consumer` that `producer` can fill, with its value.
pub fn bindings(consumer: &str, producer: &str) -> Result<Vec<(Place, Value)>, String> {
    let mut bound = Vec::new();
    if !consumer.contains(WORD) && !consumer.contains(DIGITS) {
        return Ok(bound);
    }
    let producers = resources(Format::Kubernetes, producer)?;
    for (resource, object) in resources(Format::Kubernetes, consumer)? {
        for path in find(&object, &is_placeholder) {
            let value = at(&object, &path).and_then(|field| offer(&producers, &object, field));
            bound.extend(value.map(|value| (Place { resource: resource.clone(), path }, value)));
        }
    }
    Ok(bound)
}

/// What `producer` gives a place in `consumer` now, whatever that holds.
pub fn provided(producer: &str, consumer: &str, place: &Place) -> Option<Value> {
    let consumers = resources(Format::Kubernetes, consumer).ok()?;
    let (_, object) = consumers.iter().find(|(resource, _)| *resource == place.resource)?;
    offer(&resources(Format::Kubernetes, producer).ok()?, object, at(object, &place.path)?)
}

/// The one value that the producers have for `field`, which lies in `consumer`.
fn offer(producers: &[(String, Value)], consumer: &Value, field: &Value) -> Option<Value> {
    let references = all_references(consumer);
    let is_field = |value: &Value| ptr::eq(value, field);
    let is_namespace = is_field(&consumer["metadata"]["namespace"])
        || references.iter().any(|reference| is_field(&reference.holder["namespace"]));
    let offered = |producer: &Value| {
        let name = &producer["metadata"]["name"];
        if is_namespace {
            return is_core(producer, "Namespace").then(|| name.clone());
        }
        let is_of_its_kind = |it: &&Reference| (it.group, it.kind) == (api_group(producer), producer["kind"].text());
        references.iter().filter(is_of_its_kind).find_map(|reference| {
            let port = &reference.holder["port"];
            let is_meant = is_placeholder(reference.name) || reference.name.text() == name_of(producer);
            match producer["spec"]["ports"].items() {
                _ if is_field(reference.name) => Some(name.clone()),
                [only] if is_meant && (is_field(port) || is_field(&port["number"])) => only.get("port").cloned(),
                [only] if is_meant && is_field(&port["name"]) => only.get("name").cloned(),
                _ => None,
            }
        })
    };
    let mut offers = producers.iter().filter_map(|(_, producer)| offered(producer));
    offers.next().filter(|value| !value.is_null() && !is_placeholder(value) && offers.next().is_none())
}
