//! Template output to manifests and hooks, in install order.

use forelook_golang::unicode::trim_start;
use forelook_tree::Bytes;
use forelook_yaml::{self as yaml, Dialect, Keep, Str, Value};

use crate::typed::Fields;
use crate::{Error, File};

/// Ten times what the API server accepts.
const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const MAX_DOCUMENTS: usize = 500_000;

const HOOK_ANNOTATION: &str = "helm.sh/hook";

#[rustfmt::skip]
const HOOK_EVENTS: [&str; 9] = [
    "pre-install", "post-install", "pre-delete", "post-delete", "pre-upgrade", "post-upgrade", "pre-rollback",
    "post-rollback", "test",
];

/// Other kinds follow, by name.
#[rustfmt::skip]
const INSTALL_ORDER: [&str; 38] = [
    "PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy",
    "PodDisruptionBudget", "ServiceAccount", "Secret", "SecretList", "ConfigMap", "StorageClass", "PersistentVolume",
    "PersistentVolumeClaim", "CustomResourceDefinition", "ClusterRole", "ClusterRoleList", "ClusterRoleBinding",
    "ClusterRoleBindingList", "Role", "RoleList", "RoleBinding", "RoleBindingList", "Service", "DaemonSet", "Pod",
    "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob",
    "IngressClass", "Ingress", "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
];

const METADATA: Keep = Keep::Keys(&[("name", Keep::All), ("annotations", Keep::All), ("Annotations", Keep::All)]);
const HEAD: Keep = Keep::Keys(&[
    ("apiVersion", Keep::All),
    ("kind", Keep::All),
    ("Kind", Keep::All),
    ("metadata", METADATA),
    ("Metadata", METADATA),
]);

/// One YAML document of a template's output. It may hold only comments.
#[derive(Debug, Clone)]
pub struct Manifest {
    /// Such as `web/charts/db/templates/service.yaml`.
    pub template: Str,
    /// What [`yaml::decode`] accepts.
    pub text: Bytes,
    pub kind: String,
    /// When a hook runs, such as `pre-install` or `test`. Empty for all but hooks.
    pub events: Vec<&'static str>,
    /// The text as [`Dialect::Kubernetes`] reads it, under [`Options::parse_objects`](crate::Options::parse_objects).
    pub object: Option<Value>,
}

impl Manifest {
    pub fn is_test(&self) -> bool {
        self.events.contains(&"test")
    }

    /// Splits text as Helm does: at any line that starts with `---`, inside a block scalar or not.
    pub fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
        let text = trim_start(text, char::is_whitespace);
        let mut rest = Some(text.strip_prefix(b"---").map_or(text, <[u8]>::trim_ascii_start));
        let separator = memchr::memmem::Finder::new(b"\n---");
        let documents = std::iter::from_fn(move || {
            let text = rest.take()?;
            let Some(at) = separator.find(text) else { return Some(text) };
            rest = Some(text[at + 4..].trim_ascii_start());
            Some(text[..at].trim_ascii_end())
        });
        documents.map(|document| trim_start(document, char::is_whitespace)).filter(|document| !document.is_empty())
    }

    /// `None` for a hook on an event that Helm does not know, which it drops.
    fn read(output: &File, document: &[u8], parse_object: bool) -> Result<Option<Self>, Error> {
        let start = document.as_ptr().addr() - output.content.as_ptr().addr();
        let in_output = |mut error: Error| {
            error.place.iter_mut().for_each(|place| place.is_output = true);
            error
        };
        let parsed = yaml::decode(document).and_then(|text| match parse_object {
            // Helm ends each manifest with a line break, which a final block scalar keeps.
            true => yaml::parse(&(text.into_owned() + "\n"), Dialect::Kubernetes),
            false => yaml::parse_pruned(&text, &HEAD),
        });
        let object = parsed.map_err(|error| in_output(Error::yaml(&error, &output.path, &output.content, start)))?;
        let head = read_head(&object).map_err(|problem| Error::new(problem).at(&output.path, &output.content, start));
        let (kind, hook) = head.map_err(in_output)?;
        let events: Option<_> =
            hook.as_deref().into_iter().flat_map(|events| events.split(',')).map(hook_event).collect();
        Ok(events.map(|events| Self {
            template: output.path.as_str().into(),
            text: output.content.slice_ref(document),
            kind,
            events,
            object: parse_object.then_some(object),
        }))
    }
}

/// The kind and the hook annotation, after checking the types of the fields that Helm reads.
fn read_head(object: &Value) -> Result<(String, Option<String>), String> {
    let fields = Fields::of(object, "").map_err(|_| format!("a manifest must be a map, not {}", object.kind()))?;
    let metadata = fields.fields("metadata")?;
    fields.string("apiVersion")?;
    metadata.string("name")?;
    let annotations = metadata.string_map("annotations")?.unwrap_or_default();
    Ok((fields.string("kind")?, annotations.get(HOOK_ANNOTATION).map(|events| events.text().into())))
}

fn hook_event(name: &str) -> Option<&'static str> {
    let name = name.trim().to_lowercase();
    HOOK_EVENTS.into_iter().find(|&event| event == name || (event == "test" && name == "test-success"))
}

/// The manifests and the hooks in the outputs of templates.
pub(crate) fn collect(mut outputs: Vec<File>, parse_objects: bool) -> Result<(Vec<Manifest>, Vec<Manifest>), Error> {
    outputs.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    let mut all = Vec::new();
    for output in outputs.iter().filter(|output| !output.path.ends_with("NOTES.txt")) {
        for document in Manifest::split(&output.content) {
            if document.len() > MAX_DOCUMENT_BYTES || all.len() == MAX_DOCUMENTS {
                let limits = format!("at most {MAX_DOCUMENTS} documents of {} MiB each", MAX_DOCUMENT_BYTES >> 20);
                return Err(Error::new(format!("limit exceeded on output size in {}: {limits}", output.path)));
            }
            all.extend(Manifest::read(output, document, parse_objects)?);
        }
    }
    all.sort_by_cached_key(|manifest| {
        INSTALL_ORDER.iter().position(|&kind| kind == manifest.kind).ok_or_else(|| manifest.kind.clone())
    });
    Ok(all.into_iter().partition(|manifest| manifest.events.is_empty()))
}
