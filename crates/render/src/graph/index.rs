//! The objects that steps can look up, and who provides each.

use std::collections::BTreeMap;

use forelook_object::{Object, ObjectId};
use forelook_yaml::Value;

use crate::flux::kinds::{self, EXTENSIONS, ProducerKind, SOURCE};
use crate::flux::profile;

/// Of several providers of one object, the first in this order counts, and then the first by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Rendered,
    /// From the entry directory's own files, which only start the render off.
    Entry,
    /// A controller would make it from the object given here, such as a Secret from an ExternalSecret.
    Promised,
}

#[derive(Debug, Clone)]
pub(crate) struct Provided {
    pub standing: Standing,
    pub by: ObjectId,
    pub object: Object,
}

#[derive(Default)]
pub(crate) struct Index(BTreeMap<ObjectId, Vec<Provided>>);

impl Index {
    pub fn get(&self, id: &ObjectId) -> Option<&Provided> {
        self.0.get(id)?.first()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ObjectId, &Provided)> {
        self.0.iter().filter_map(|(id, providers)| Some((id, providers.first()?)))
    }

    /// The objects of the kind of `pattern`, in its namespace if it has one.
    pub fn matching<'i>(&'i self, pattern: &ObjectId) -> impl Iterator<Item = (&'i ObjectId, &'i Provided)> + use<'i> {
        let pattern = pattern.clone();
        let from = self.0.range(pattern.clone()..).filter_map(|(id, providers)| Some((id, providers.first()?)));
        from.take_while(move |(id, _)| is_among(id, &pattern))
    }

    /// Adds what `objects` provide, and gives the identities touched.
    pub fn add(&mut self, by: &ObjectId, standing: Standing, objects: &[Object]) -> Vec<ObjectId> {
        let mut touched = Vec::new();
        for object in objects {
            let id = ObjectId::of(&object.value);
            let promised = promises(&id, &object.value).into_iter().map(|id| (id, Standing::Promised));
            let is_wanted = kinds::is_input(&id) || ProducerKind::of(&id).is_some() || profile::is_evidence(&id);
            for (id, standing) in promised.chain(is_wanted.then_some((id, standing))) {
                let providers = self.0.entry(id.clone()).or_default();
                let place = providers.partition_point(|other| (other.standing, &other.by) < (standing, by));
                providers.insert(place, Provided { standing, by: by.clone(), object: object.clone() });
                touched.push(id);
            }
        }
        touched
    }

    pub fn remove(&mut self, by: &ObjectId, ids: &[ObjectId]) {
        for id in ids {
            if let Some(providers) = self.0.get_mut(id) {
                providers.retain(|provider| provider.by != *by);
            }
        }
    }
}

/// Whether `id` is of the kind of `pattern`, and in its namespace if that has one.
pub(crate) fn is_among(id: &ObjectId, pattern: &ObjectId) -> bool {
    (&id.kind, &id.group) == (&pattern.kind, &pattern.group)
        && (pattern.namespace.is_empty() || id.namespace == pattern.namespace)
}

/// The objects that a controller makes from `object`.
fn promises(id: &ObjectId, object: &Value) -> Vec<ObjectId> {
    let spec = &object["spec"];
    let secret = |name| vec![ObjectId::new("", "Secret", &id.namespace, kinds::text_or(name, &id.name))];
    match (id.group.as_str(), id.kind.as_str()) {
        ("external-secrets.io", "ExternalSecret") => secret(&spec["target"]["name"]),
        ("bitnami.com", "SealedSecret") => secret(&spec["template"]["metadata"]["name"]),
        ("cert-manager.io", "Certificate") => secret(&spec["secretName"]),
        ("onepassword.com", "OnePasswordItem") => secret(&Value::Null),
        // With a `pathPattern`, the names depend on the source's files.
        (EXTENSIONS, "ArtifactGenerator") if spec["pathPattern"].text().is_empty() => {
            let artifact =
                |artifact: &Value| ObjectId::new(SOURCE, "ExternalArtifact", &id.namespace, artifact["name"].text());
            spec["artifacts"].items().iter().map(artifact).collect()
        }
        _ => Vec::new(),
    }
}
