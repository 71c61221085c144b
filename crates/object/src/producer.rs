//! Rendered objects, grouped by what produced them. A render gives these, and a diff takes them.

use std::collections::BTreeSet;
use std::sync::Arc;

use forelook_yaml::{Map, Str, Value};

use crate::ObjectId;

/// A place in the repository.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub file: Str,
    pub line: Option<usize>,
}

/// Such as `apps/till/release.yaml:17`.
impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// A Kustomization, HelmRelease, ResourceSet or FluxInstance, and what came of it.
#[derive(Debug, Clone)]
pub struct Producer {
    pub id: ObjectId,
    /// The producer itself, as its parent rendered it.
    pub declaration: Object,
    pub state: State,
    /// The producers that it emits, which outlive its objects when it is suspended.
    pub children: Vec<ObjectId>,
    /// In order of identity. Empty unless rendered. Two revisions share them when nothing that feeds them differs.
    pub objects: Arc<[Object]>,
    pub release: Option<Arc<Release>>,
    /// The files that it read and that differ on the other side.
    pub changed_files: Vec<Str>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum State {
    Rendered,
    /// Not rendered, because it is the same on both sides.
    Unaffected,
    /// Flux leaves its objects as they are.
    Suspended,
    Failed(Arc<Failure>),
    /// Not tried, because this producer or source failed.
    Blocked(ObjectId),
}

/// Why a producer has no objects. None of this holds a secret value.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Failure {
    pub message: String,
    pub origin: Option<Origin>,
    /// The text of the file in `origin` and the bytes at fault, where they are safe to show.
    pub excerpt: Option<(String, std::ops::Range<usize>)>,
    pub notes: Vec<String>,
    /// Set when the repository may be fine and a host could not be reached or refused us.
    pub unreachable: Option<Unreachable>,
    /// The host refused us, and the credentials for it are known to exist only in the cluster.
    pub is_excused: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unreachable {
    pub host: String,
    /// What to try, such as the command that logs in.
    pub advice: String,
}

/// What a HelmRelease was rendered from.
#[derive(Debug, Clone, Default)]
pub struct Release {
    pub chart: Str,
    /// As in `Chart.yaml`.
    pub version: Str,
    /// What Flux adds to the version after a `+`, such as the start of an OCI chart's digest.
    pub build: Str,
    /// Whether the chart is a directory of the repository, so that an edit need not change its version.
    pub is_local: bool,
    /// Whether a first install is a server-side apply, as it is from Helm 4.
    pub installs_server_side: bool,
    /// The values that the user sets, merged. They may hold secrets: show their paths only.
    pub values: Map,
    /// The paths in `values` that the chart never looked at. Worked out only when the chart differs between sides.
    pub unread_values: Option<BTreeSet<Vec<Str>>>,
    /// Where the user sets each of `unread_values`, if that is known.
    pub value_origins: Vec<(Vec<Str>, Origin)>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Object {
    pub value: Value,
    pub origin: Option<Origin>,
    pub role: Role,
    pub secrecy: Secrecy,
    /// The object before its SOPS ciphertexts became placeholders, without its `sops` block.
    pub encrypted: Option<Value>,
    /// For a plan: the same object with another seed, clock and placeholders, if that differs. What differs is not
    /// known. It is null if that second render failed or lacked this object.
    pub rerolled: Option<Value>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Applied,
    /// A Helm hook; its annotations say when it runs.
    Hook,
    /// From a chart's `crds/` directory, which the release's CRD policy governs.
    ChartCrd,
}

/// Which fields hold something that came from a secret. The data of a Secret is secret whatever this says.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Secrecy {
    #[default]
    None,
    /// The same object, rendered with every secret input changed. The fields and keys that differ are secret.
    /// A report hides only the lines that differ in a string of several, so every line of an input must change.
    DiffersFrom(Value),
    /// That second render failed or lacked this object, so every value may be.
    Whole,
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}
