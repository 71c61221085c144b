//! A chart's `lookup`, answered from the supplied objects.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use forelook_helm::Lookup;
use forelook_object::{ObjectId, schema};
use forelook_yaml::{Map, Value};

use crate::graph::index::is_among;
use crate::secrecy;

/// What a chart can find in the cluster.
#[derive(Default, PartialEq)]
pub(crate) struct Findable(BTreeMap<ObjectId, Value>);

/// This goes into cache keys. Identities are enough, because only a release that found nothing is cached.
impl fmt::Debug for Findable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

impl Findable {
    /// A ConfigMap or Secret with no keys only says that it exists, and a chart would take it for an empty one.
    pub fn among(supplied: &BTreeMap<ObjectId, Value>) -> Self {
        let is_described = |(id, object): &(&ObjectId, &Value)| {
            !matches!(id.kind.as_str(), "ConfigMap" | "Secret")
                || ["data", "stringData", "binaryData"].iter().any(|field| !object[field].entries().is_empty())
        };
        Self(supplied.iter().filter(is_described).map(|(id, object)| (id.clone(), object.clone())).collect())
    }

    pub fn answer(&self, request: Lookup, alters_secrets: bool) -> Option<Map> {
        let Lookup { api_version, kind, namespace, name } = request;
        let group = forelook_object::split_api_version(api_version).0;
        let wanted = ObjectId::new(group, kind, namespace, name);
        // Helm ignores the namespace for a kind that has none.
        let is_wanted = |id: &ObjectId| match id.namespace.is_empty() || schema::is_cluster_scoped(group, kind) {
            true => (&id.group, &id.kind) == (&wanted.group, &wanted.kind) && (name.is_empty() || id.name == name),
            false if name.is_empty() => is_among(id, &wanted),
            false => *id == wanted,
        };
        let found: Vec<_> = self.0.iter().filter(|(id, _)| is_wanted(id)).map(|(_, it)| it.clone()).collect();
        answer(request, &found, alters_secrets).filter(|_| !found.is_empty())
    }
}

/// What `lookup` gives for the objects that it has found.
pub(super) fn answer(request: Lookup, found: &[Value], alters_secrets: bool) -> Option<Map> {
    let mut found = found.iter().map(|object| served(object, alters_secrets));
    if !request.name.is_empty() {
        return found.next();
    }
    let (kind, items) = (format!("{}List", request.kind), found.map(Value::from).collect());
    Some(Map::from([("apiVersion", request.api_version.into()), ("kind", kind.into()), ("items", items)]))
}

/// The object as the API server would give it or, while secrets are traced, with all but its identity altered.
fn served(object: &Value, alters_secrets: bool) -> Map {
    let mut served = object.clone();
    if alters_secrets {
        secrecy::alter_leaves(&mut served);
        let fields = served.make_map();
        ["apiVersion", "kind"].into_iter().for_each(|field| fields.insert(field, object[field].clone()));
        for (key, value) in fields.entry("metadata").make_map().iter_mut() {
            if matches!(key.as_str(), "name" | "namespace") {
                *value = object["metadata"][key].clone();
            }
        }
    }
    let fields = served.make_map();
    if object["kind"].text() == "Secret" {
        let decoded = object["data"].entries().iter().map(|(key, value)| {
            (key, forelook_object::decode_base64(value.text()).unwrap_or_else(|| value.text().into()))
        });
        let plain = object["stringData"].entries().iter().map(|(key, value)| (key, value.text().into()));
        let encoded = decoded.chain(plain).map(|(key, bytes)| {
            let altered = alters_secrets.then(|| secrecy::altered(&String::from_utf8_lossy(&bytes)));
            (key.clone(), BASE64_STANDARD.encode(altered.as_ref().map_or(&bytes[..], |text| text.as_bytes())).into())
        });
        fields.insert("data", encoded.collect::<Map>());
        fields.remove("stringData");
    }
    fields.retain(|_, value| !value.is_null());
    std::mem::take(fields)
}
