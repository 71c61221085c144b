//! From rendered documents to the objects that tazuna applies.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelook_object::{Failure, Object, ObjectId, Origin, Producer, Secrecy, api_group, flatten_lists, schema};
use forelook_render::parts::check_identity;
use forelook_render::secrecy::placeholder;
use forelook_yaml::{Map, Str, Value};

use crate::failure;

/// Adds the objects in `document` to `found`, and puts those that need a namespace and lack one in `namespace`.
pub(crate) fn collect(
    document: Value,
    origin: Option<Origin>,
    namespace: &str,
    found: &mut Vec<Object>,
) -> Result<(), Failure> {
    let mut values = Vec::new();
    flatten_lists(document, &mut |value| values.extend((!value["kind"].text().is_empty()).then_some(value)));
    for mut value in values {
        check_identity(&value).map_err(|problem| Failure { origin: origin.clone(), ..failure(problem) })?;
        let id = ObjectId::of(&value);
        if id.namespace.is_empty() && !namespace.is_empty() && !schema::is_cluster_scoped(&id.group, &id.kind) {
            value.make_map().entry("metadata").make_map().insert("namespace", namespace);
        }
        found.push(Object { origin: origin.clone(), ..value.into() });
    }
    Ok(())
}

fn is_definition(object: &Object) -> bool {
    object.value["kind"].text() == "CustomResourceDefinition" && api_group(&object.value) == "apiextensions.k8s.io"
}

pub(crate) fn definitions_first(mut objects: Vec<Object>) -> Vec<Object> {
    objects.sort_by_key(|object| !is_definition(object));
    objects
}

/// Takes the namespace off every object whose kind a CRD of any Manifest makes cluster-scoped.
pub(crate) fn clear_namespaces_by_definitions(producers: &mut [Producer]) {
    let definitions = producers.iter().flat_map(|producer| &*producer.objects).filter(|object| is_definition(object));
    let defined = definitions.filter_map(|object| schema::defined_by(&object.value));
    let kinds: BTreeSet<(String, String)> = (defined.filter(|(_, scope)| *scope == schema::Scope::Cluster))
        .map(|((group, kind), _)| (group.into(), kind.into()))
        .collect();
    for object in producers.iter_mut().filter(|_| !kinds.is_empty()).flat_map(|one| Arc::make_mut(&mut one.objects)) {
        if kinds.contains(&(api_group(&object.value).into(), object.value["kind"].text().into())) {
            let altered = if let Secrecy::DiffersFrom(altered) = &mut object.secrecy { Some(altered) } else { None };
            for value in [Some(&mut object.value), object.rerolled.as_mut(), altered].into_iter().flatten() {
                value.get_mut("metadata").and_then(Value::as_map_mut).map(|metadata| metadata.remove("namespace"));
            }
        }
    }
}

/// The object with a placeholder wherever a secret var went, or `None` if none went into it.
pub fn masked(object: &Object) -> Option<Value> {
    fn mask(value: &Value, altered: &Value) -> Value {
        match (value, altered) {
            _ if value == altered => value.clone(),
            (Value::Map(map), Value::Map(other)) => {
                let entry = |(key, value): &(Str, Value)| match other.get(key) {
                    Some(altered) => (key.clone(), mask(value, altered)),
                    None => (placeholder("secret").into(), placeholder("secret").into()),
                };
                Value::Map(map.iter().map(entry).collect())
            }
            (Value::List(items), Value::List(others)) if items.len() == others.len() => {
                Value::List(items.iter().zip(others).map(|(item, altered)| mask(item, altered)).collect())
            }
            _ => placeholder("secret").into(),
        }
    }
    match &object.secrecy {
        Secrecy::None => None,
        Secrecy::DiffersFrom(altered) => Some(mask(&object.value, altered)),
        Secrecy::Whole => {
            let ObjectId { group, kind, .. } = ObjectId::of(&object.value);
            let kind = if schema::scope(&group, &kind).is_some() { kind } else { placeholder("secret").into() };
            let metadata = Map::from([("name", placeholder("secret").into())]);
            Some(Map::from([("kind", kind.into()), ("metadata", metadata.into())]).into())
        }
    }
}
