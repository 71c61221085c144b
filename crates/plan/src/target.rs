//! An object as it would be sent to the cluster.

use forelook_diff::{fold_string_data, public_id, settle_scalars};
use forelook_object::{FieldPath, Object, ObjectId, Producer, Role, Secrecy};
use forelook_render::kinds;
use forelook_yaml::Value;

use crate::catalogue::Catalogue;
use crate::unknown;

pub const HELM_MARKS: [(&str, &str); 3] = [
    ("labels", "app.kubernetes.io/managed-by"),
    ("annotations", "meta.helm.sh/release-name"),
    ("annotations", "meta.helm.sh/release-namespace"),
];

pub const FLUX_MARKS: [(&str, &str); 2] =
    [("labels", "kustomize.toolkit.fluxcd.io/name"), ("labels", "kustomize.toolkit.fluxcd.io/namespace")];

pub fn is_helm(manager: &str) -> bool {
    matches!(manager, "helm" | "helm-controller")
}

pub struct Target<'p> {
    pub producer: &'p Producer,
    pub object: Object,
    pub id: ObjectId,
    /// As a report may show it.
    pub shown: ObjectId,
    /// The fields whose stand-ins have already given way to what Helm has on record.
    pub unknown: Vec<FieldPath>,
}

/// What a producer's tool does to every object that it applies.
pub struct Stamp<'s> {
    catalogue: &'s Catalogue<'s>,
    namespace: &'s str,
    /// The name of a Helm release.
    release: Option<String>,
}

impl<'s> Stamp<'s> {
    /// `id` and `spec` are the producer's. Flux's Kustomizations have no `default_namespace`.
    pub fn new(catalogue: &'s Catalogue<'s>, id: &'s ObjectId, spec: &'s Value, default_namespace: &'s str) -> Self {
        let (namespace, release) = match id.kind.as_str() {
            "HelmRelease" => (
                kinds::text_or(&spec["targetNamespace"], &id.namespace),
                Some(forelook_object::flux::release_name(id, spec)),
            ),
            "Manifest" => (default_namespace, None),
            _ => ("", None),
        };
        Self { catalogue, namespace, release }
    }

    pub fn apply(&self, value: &mut Value, role: Role) {
        settle_scalars(value);
        let id = ObjectId::of(value);
        if is_secret(&id) {
            fold_string_data(value);
        }
        match self.catalogue.is_namespaced(&id) {
            Some(false) if value["metadata"].get("namespace").is_some() => _ = metadata(value).remove("namespace"),
            Some(true) if id.namespace.is_empty() && !self.namespace.is_empty() => {
                metadata(value).insert("namespace", self.namespace);
            }
            _ => {}
        }
        match (&self.release, role) {
            (Some(release), Role::Applied) => {
                for ((field, key), mark) in HELM_MARKS.into_iter().zip(["Helm", release, self.namespace]) {
                    metadata(value).entry(field).make_map().insert(key, mark);
                }
            }
            // Whether Flux labels hooks depends on its version.
            (Some(_), Role::Hook) => {
                metadata(value).entry("labels").make_map().retain(|key, _| !key.starts_with(kinds::HELM));
            }
            _ => {}
        }
    }
}

fn metadata(object: &mut Value) -> &mut forelook_yaml::Map {
    object.make_map().entry("metadata").make_map()
}

pub fn is_secret(id: &ObjectId) -> bool {
    id.kind == "Secret" && id.group.is_empty()
}

impl<'p> Target<'p> {
    pub fn new(producer: &'p Producer, object: &Object, stamp: &Stamp) -> Self {
        // Ciphertexts cannot be compared with what the cluster has.
        let mut object = Object { encrypted: None, ..object.clone() };
        let secret_twin = if let Secrecy::DiffersFrom(twin) = &mut object.secrecy { Some(twin) } else { None };
        for value in [Some(&mut object.value), secret_twin, object.rerolled.as_mut()].into_iter().flatten() {
            if !value.is_null() {
                stamp.apply(value, object.role);
            }
        }
        let other = unknown::with_other_placeholders(object.rerolled.as_ref().unwrap_or(&object.value));
        object.rerolled = other.or(object.rerolled);
        let id = ObjectId::of(&object.value);
        Self { producer, shown: public_id(&id, &object), object, id, unknown: Vec::new() }
    }

    pub fn api_version(&self) -> &str {
        self.object.value["apiVersion"].text()
    }

    pub fn is_hook(&self) -> bool {
        self.object.role == Role::Hook
    }

    /// Whether its name holds a stand-in or is left to the server, so that it cannot be looked up.
    pub fn is_anonymous(&self) -> bool {
        self.id.name.is_empty() || self.object.rerolled.as_ref().is_some_and(|twin| ObjectId::of(twin) != self.id)
    }
}

/// The identity of a producer in the cluster. That in `id` may be masked.
pub fn real_id(producer: &Producer) -> ObjectId {
    if producer.id.kind == "Manifest" { producer.id.clone() } else { ObjectId::of(&producer.declaration.value) }
}
