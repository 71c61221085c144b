//! What to compare, and what the report says about the run itself.

use forelook_object::{FieldPattern, ObjectId};
use forelook_yaml::Value;

use crate::ConsequenceKind;

pub const DEFAULT_STRIP_ATTRS: [&str; 4] = ["helm.sh/chart", "checksum/", "app.kubernetes.io/version", "chart"];

#[derive(Debug, Clone)]
pub struct Options {
    /// Labels and annotations whose changes are counted instead of shown. A trailing `/` makes one a prefix.
    pub strip_attrs: Vec<String>,
    pub ignored_fields: Vec<IgnoredField>,
    /// Kinds whose changes are not listed. Their consequences still are.
    pub skip_kinds: Vec<String>,
    /// If there are any, every other kind is skipped.
    pub only_kinds: Vec<String>,
    pub producers: ProducerFilter,
    /// Further kinds whose deletion loses data, as `Kind` or `Kind.group`.
    pub data_kinds: Vec<String>,
    /// The consequences that make the verdict a failure.
    pub fail_on: Vec<ConsequenceKind>,
    pub context: Context,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            strip_attrs: DEFAULT_STRIP_ATTRS.map(String::from).into(),
            ignored_fields: Vec::new(),
            skip_kinds: Vec::new(),
            only_kinds: Vec::new(),
            producers: ProducerFilter::default(),
            data_kinds: Vec::new(),
            fail_on: Vec::new(),
            context: Context::default(),
        }
    }
}

impl Options {
    pub(crate) fn remove_ignored_fields(&self, kind: &str, object: &mut Value) {
        let applicable = self.ignored_fields.iter().filter(|it| it.kind.as_deref().is_none_or(|only| only == kind));
        applicable.for_each(|ignored| ignored.field.remove_from(object));
    }

    pub(crate) fn lists_kind(&self, kind: &str) -> bool {
        let is_in = |kinds: &[String]| kinds.iter().any(|listed| listed == kind);
        !is_in(&self.skip_kinds) && (self.only_kinds.is_empty() || is_in(&self.only_kinds))
    }
}

/// Fields that are removed from both sides before they are compared.
#[derive(Debug, Clone)]
pub struct IgnoredField {
    pub field: FieldPattern,
    /// Only in objects of this kind.
    pub kind: Option<String>,
}

impl From<FieldPattern> for IgnoredField {
    fn from(field: FieldPattern) -> Self {
        Self { field, kind: None }
    }
}

/// The producers to report on. What is not set matches all.
#[derive(Debug, Clone, Default)]
pub struct ProducerFilter {
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl ProducerFilter {
    pub fn matches(&self, id: &ObjectId) -> bool {
        [(&self.kind, &id.kind), (&self.namespace, &id.namespace), (&self.name, &id.name)]
            .iter()
            .all(|(wanted, actual)| wanted.as_deref().is_none_or(|wanted| wanted == actual.as_str()))
    }
}

/// The report's header and footer. It is shown as given, so it must hold no secret.
#[derive(Debug, Clone, Default)]
pub struct Context {
    /// The base is a live cluster.
    pub is_plan: bool,
    /// Such as `origin/main 3f2a91c`.
    pub base: String,
    /// Such as `working tree`.
    pub head: String,
    /// How many files differ, if that is known.
    pub changed_files: Option<usize>,
    /// The changed files that nothing reads.
    pub unread_files: Vec<String>,
    /// Such as `Kubernetes 1.34 (.forelook.yaml)`.
    pub assumptions: Vec<String>,
    pub resolved: Vec<Resolved>,
    pub warnings: Vec<Warning>,
}

/// What a floating reference, such as a branch or a version range, stood for in this run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Resolved {
    pub reference: String,
    pub revision: String,
}

impl Resolved {
    /// From a line such as `REFERENCE is REVISION`.
    pub fn parse(line: &str) -> Option<Self> {
        line.rsplit_once(" is ")
            .map(|(reference, revision)| Self { reference: reference.into(), revision: revision.into() })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// Stable, such as `UnresolvedSubstitution`.
    pub code: String,
    pub message: String,
}
