//! The identity of a part, and the slugs that its Unit may have.

use forelook_object::{api_group, schema};
use forelook_yaml::Value;

use crate::{Part, PartKind};

pub const MAX_SLUG_LENGTH: usize = 128;

const WORKLOADS: [&str; 7] = ["CronJob", "DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "StatefulSet"];

/// An identity must not depend on whether the kind's CRD is in the same upload, so these are known by name.
const CUSTOM_CLUSTER_KINDS: [(&str, &str); 6] = [
    ("cert-manager.io", "ClusterIssuer"),
    ("external-secrets.io", "ClusterExternalSecret"),
    ("external-secrets.io", "ClusterSecretStore"),
    ("gateway.networking.k8s.io", "GatewayClass"),
    ("kyverno.io", "ClusterPolicy"),
    ("snapshot.storage.k8s.io", "VolumeSnapshotClass"),
];

pub(crate) fn is_cluster_scoped(object: &Value) -> bool {
    let (group, kind) = (api_group(object), object["kind"].text());
    schema::is_cluster_scoped(group, kind) || CUSTOM_CLUSTER_KINDS.contains(&(group, kind))
}

pub(crate) fn is_core(object: &Value, kind: &str) -> bool {
    object["kind"].text() == kind && api_group(object).is_empty()
}

/// A mistyped `kind: secret` holds secrets too.
pub(crate) fn is_secret(object: &Value) -> bool {
    object["kind"].text().trim().eq_ignore_ascii_case("Secret") && matches!(api_group(object), "" | "core")
}

pub(crate) fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].text()
}

/// Where the object lives if it is released in `release`. Empty if it is cluster-scoped, whatever it states.
pub(crate) fn namespace_of<'v>(object: &'v Value, release: &'v str) -> &'v str {
    match object["metadata"]["namespace"].text() {
        _ if is_cluster_scoped(object) => "",
        "" => release,
        stated => stated,
    }
}

/// `group/Kind/namespace/name`. A namespaced object that names no namespace is in `namespace`.
pub fn identity(object: &Value, namespace: &str) -> String {
    [api_group(object), object["kind"].text(), namespace_of(object, namespace), name_of(object)].join("/")
}

/// `text` as a valid slug, which is `unnamed` if nothing of it can be kept.
pub fn slug(text: &str) -> String {
    shortened_slug(text, MAX_SLUG_LENGTH)
}

fn shortened_slug(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_');
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let rest = joined.trim_start_matches(['-', '.', '_']);
    match rest[..rest.len().min(limit)].trim_end_matches(['-', '.', '_']) {
        "" => "unnamed".into(),
        // Commands take either a slug or an ID.
        slug if is_uuid(slug) => format!("id{slug}"),
        slug => slug.into(),
    }
}

fn is_uuid(text: &str) -> bool {
    let groups = || text.split('-').map(str::len);
    text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
        && (groups().eq([8, 4, 4, 4, 12]) || groups().eq([32]))
}

impl Part {
    /// The slugs that its Unit may have, best first and without end. `namespace` is that of the release.
    pub fn slugs(&self, namespace: &str) -> impl Iterator<Item = String> + use<> {
        let mut names = self.names(namespace);
        names.dedup();
        let last = names.last().cloned().unwrap_or_default();
        let numbered = (2_u64..).map(move |number| {
            let suffix = format!("-{number}");
            shortened_slug(&last, MAX_SLUG_LENGTH - suffix.len()) + &suffix
        });
        names.into_iter().map(|name| slug(&name)).chain(numbered)
    }

    fn names(&self, release: &str) -> Vec<String> {
        let (name, namespace) = (name_of(&self.value), namespace_of(&self.value, release));
        let join = |words: &[&str]| words.iter().copied().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-");
        match &self.kind {
            PartKind::AppConfig => vec![self.identity.strip_prefix("AppConfig/").unwrap_or_default().into()],
            PartKind::ConfigMapData { .. } => {
                vec![name.into(), join(&[name, "config"]), join(&[name, namespace, "config"])]
            }
            PartKind::Entity { entity_type, slug } => vec![join(&[slug, &entity_type.to_lowercase()])],
            PartKind::Resource => {
                let kind = self.value["kind"].text();
                let suffix = match kind {
                    "CustomResourceDefinition" => "crd".into(),
                    "PodDisruptionBudget" => "pdb".into(),
                    _ => kind.to_lowercase(),
                };
                let short = if is_core(&self.value, "Namespace") && name == release {
                    Some("namespace".into())
                } else {
                    WORKLOADS.contains(&kind).then(|| name.into())
                };
                short.into_iter().chain([join(&[name, &suffix]), join(&[name, namespace, &suffix])]).collect()
            }
        }
    }
}
