//! The API groups and kinds that Flux's controllers act on.

use forelook_object::ObjectId;
use forelook_object::flux::release_name;
use forelook_source::flux::FluxKind;
use forelook_yaml::{Str, Value};

pub const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io";
pub const HELM: &str = "helm.toolkit.fluxcd.io";
pub const SOURCE: &str = "source.toolkit.fluxcd.io";
pub const EXTENSIONS: &str = "source.extensions.fluxcd.io";
pub const OPERATOR: &str = "fluxcd.controlplane.io";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProducerKind {
    Kustomization,
    HelmRelease,
    ResourceSet,
    FluxInstance,
}

impl ProducerKind {
    pub fn of(id: &ObjectId) -> Option<Self> {
        match (id.group.as_str(), id.kind.as_str()) {
            (KUSTOMIZE, "Kustomization") => Some(Self::Kustomization),
            (HELM, "HelmRelease") => Some(Self::HelmRelease),
            (OPERATOR, "ResourceSet") => Some(Self::ResourceSet),
            (OPERATOR, "FluxInstance") => Some(Self::FluxInstance),
            _ => None,
        }
    }
}

/// The group that a kind is in, if it is one that Flux's objects refer to and is not in the core group.
pub fn usual_group(kind: &str) -> Option<&'static str> {
    match kind {
        "Kustomization" => Some(KUSTOMIZE),
        "HelmRelease" => Some(HELM),
        "ResourceSet" | "ResourceSetInputProvider" | "FluxInstance" => Some(OPERATOR),
        "HelmRepository" | "HelmChart" | "ExternalArtifact" => Some(SOURCE),
        "CustomResourceDefinition" => Some("apiextensions.k8s.io"),
        _ => FluxKind::named(kind).map(|_| SOURCE),
    }
}

/// Whether a producer can take its input from such an object.
pub fn is_input(id: &ObjectId) -> bool {
    matches!(
        (id.group.as_str(), id.kind.as_str()),
        ("", "ConfigMap" | "Secret")
            | (SOURCE, _)
            | (EXTENSIONS, "ArtifactGenerator")
            | (OPERATOR, "ResourceSetInputProvider")
    )
}

/// What a reference such as `sourceRef` or a `valuesFrom` entry names, for a referrer in `namespace`.
pub fn referenced(reference: &Value, namespace: &str) -> ObjectId {
    let (kind, name) = (reference["kind"].text(), reference["name"].text());
    match kind {
        "ConfigMap" | "Secret" => ObjectId::new("", kind, namespace, name),
        _ => ObjectId::new(SOURCE, kind, text_or(&reference["namespace"], namespace), name),
    }
}

pub fn text_or<'v>(value: &'v Value, default: &'v str) -> &'v str {
    value.as_str().filter(|text| !text.is_empty()).unwrap_or(default)
}

/// Sets top-level `labels` or `annotations`, overwriting what is there.
pub(crate) fn set_metadata(object: &mut Value, field: &str, entries: &[(Str, Value)]) {
    for (key, value) in entries {
        object.make_map().entry("metadata").make_map().entry(field).make_map().insert(key.clone(), value.clone());
    }
}

pub(crate) fn set_common_metadata(object: &mut Value, spec: &Value) {
    for field in ["labels", "annotations"] {
        set_metadata(object, field, spec["commonMetadata"][field].entries());
    }
}

/// The labels by which a controller marks what it applied for `owner`.
pub(crate) fn owner_labels(prefix: &str, owner: &ObjectId) -> [(Str, Value); 2] {
    [("name", &owner.name), ("namespace", &owner.namespace)]
        .map(|(key, value)| (format!("{prefix}/{key}").into(), value.clone().into()))
}

/// The producer of this `kind` that a live object's labels name.
pub fn owner(object: &Value, group: &str, kind: &str) -> Option<ObjectId> {
    let prefix = if kind == "ResourceSet" { format!("resourceset.{group}") } else { group.into() };
    let label = |key| object["metadata"]["labels"][&format!("{prefix}/{key}")].as_str();
    Some(ObjectId::new(group, kind, label("namespace")?, label("name")?))
}

/// Where Helm keeps the record of a HelmRelease: a namespace and the release's name.
pub fn release_storage(id: &ObjectId, spec: &Value) -> (String, String) {
    (text_or(&spec["storageNamespace"], &id.namespace).into(), release_name(id, spec))
}
