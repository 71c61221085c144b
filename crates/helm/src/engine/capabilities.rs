//! `.Capabilities`.

use forelook_template::{Field, Function, List, ListType, Record, Text, Value, function};

use crate::{Error, Options};

/// What Helm 4.2 assumes without a cluster.
pub const DEFAULT_KUBE_VERSION: &str = "v1.36.0";

/// The groups that Helm 4.2 knows without a cluster, with their versions, in its order.
const BUILT_IN_APIS: [(&str, &[&str]); 23] = [
    ("", &["v1"]),
    ("admissionregistration.k8s.io/", &["v1", "v1alpha1", "v1beta1"]),
    ("internal.apiserver.k8s.io/", &["v1alpha1"]),
    ("apps/", &["v1", "v1beta1", "v1beta2"]),
    ("authentication.k8s.io/", &["v1", "v1alpha1", "v1beta1"]),
    ("authorization.k8s.io/", &["v1", "v1beta1"]),
    ("autoscaling/", &["v1", "v2"]),
    ("batch/", &["v1", "v1beta1"]),
    ("certificates.k8s.io/", &["v1", "v1beta1", "v1alpha1"]),
    ("coordination.k8s.io/", &["v1alpha2", "v1beta1", "v1"]),
    ("discovery.k8s.io/", &["v1", "v1beta1"]),
    ("events.k8s.io/", &["v1", "v1beta1"]),
    ("extensions/", &["v1beta1"]),
    ("flowcontrol.apiserver.k8s.io/", &["v1", "v1beta1", "v1beta2", "v1beta3"]),
    ("networking.k8s.io/", &["v1", "v1beta1"]),
    ("node.k8s.io/", &["v1", "v1alpha1", "v1beta1"]),
    ("policy/", &["v1", "v1beta1"]),
    ("rbac.authorization.k8s.io/", &["v1", "v1beta1", "v1alpha1"]),
    ("resource.k8s.io/", &["v1", "v1beta2", "v1beta1", "v1alpha3"]),
    ("scheduling.k8s.io/", &["v1alpha2", "v1beta1", "v1"]),
    ("storage.k8s.io/", &["v1beta1", "v1", "v1alpha1"]),
    ("storagemigration.k8s.io/", &["v1beta1"]),
    ("apiextensions.k8s.io/", &["v1beta1", "v1"]),
];

const VERSION_SET: &ListType = &ListType {
    name: "common.VersionSet",
    methods: &[function!("Has", |versions: &Value, wanted: &Text| {
        matches!(versions, Value::List(all) if all.iter().any(|version| version.as_text() == Some(wanted)))
    })],
};

const KUBE_VERSION_METHODS: &[Function] = &[
    function!("GitVersion", |version: &Value| version.field("Version")),
    function!("String", |version: &Value| version.field("normalizedVersion")),
];

/// A Kubernetes version, such as `v1.33.4-gke.1245000`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KubeVersion {
    text: String,
    numbers: Vec<u64>,
}

impl KubeVersion {
    /// Takes two or more numbers, with or without a `v` before them and anything after.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let bare = text.trim_start().strip_prefix('v').unwrap_or(text.trim_start());
        let dotted = &bare[..bare.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(bare.len())];
        let numbers: Vec<u64> = dotted.split('.').map_while(|number| number.parse().ok()).collect();
        if numbers.len() < 2 || (dotted.starts_with('0') && !dotted.starts_with("0.")) {
            return Err(Error::new(format!("invalid Kubernetes version {text:?}; write it like 1.34.0")));
        }
        Ok(Self { text: if text.starts_with('v') { text.into() } else { format!("v{text}") }, numbers })
    }

    /// Without a vendor's suffix, which a range would take for a prerelease.
    pub(crate) fn numbers(&self) -> String {
        format!("v{}", Vec::from_iter(self.numbers.iter().map(u64::to_string)).join("."))
    }
}

impl Default for KubeVersion {
    fn default() -> Self {
        Self::parse(DEFAULT_KUBE_VERSION).expect("the default is valid")
    }
}

impl std::str::FromStr for KubeVersion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
    }
}

impl std::fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

pub(super) fn value(options: &Options) -> Value {
    let record = |type_name, fields, methods| Value::object(Record { type_name, fields, methods });
    let version = &options.kube_version;
    let kube_version = vec![
        Field::new("Version", version.to_string()),
        Field::new("normalizedVersion", version.numbers()),
        Field::new("Major", version.numbers[0].to_string()),
        Field::new("Minor", version.numbers[1].to_string()),
    ];
    let built_in =
        BUILT_IN_APIS.iter().flat_map(|(group, versions)| versions.iter().map(|version| [*group, version].concat()));
    let built_in = built_in.filter(|_| !options.has_all_api_versions);
    let apis = built_in.chain(options.api_versions.iter().cloned()).map(Value::from).collect();
    let helm_version = [
        ("Version", "version", "v4.2.0"),
        ("GitCommit", "git_commit", ""),
        ("GitTreeState", "git_tree_state", "clean"),
        ("GoVersion", "go_version", "go1.26.3"),
        ("KubeClientVersion", "kube_client_version", "v1.36"),
    ];
    let helm_version = helm_version.map(|(name, json_name, text)| Field { name, json_name, value: text.into() });
    let fields = vec![
        Field::new("KubeVersion", record("common.KubeVersion", kube_version, KUBE_VERSION_METHODS)),
        Field::new("APIVersions", List::typed(VERSION_SET, apis)),
        Field::new("HelmVersion", record("version.BuildInfo", helm_version.into(), &[])),
    ];
    record("*common.Capabilities", fields, const { &[function!("Copy", |capabilities: &Value| capabilities)] })
}
