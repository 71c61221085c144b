//! What a comparison found. Nothing here can hold a secret: objects are [`Masked`], and all text is made from them.

mod consequence;
mod verdict;

use std::collections::BTreeSet;

pub use consequence::{Consequence, ConsequenceKind, Severity};
use forelook_object::{ObjectId, Origin, Unreachable};
use forelook_yaml::Str;
pub use verdict::{Outcome, Verdict};

use crate::mask::Masked;
use crate::{Context, FieldChange};

/// The changes between two revisions, and what will come of them. Only [`compare`](crate::compare()) makes one.
#[derive(Debug)]
pub struct Report {
    pub(crate) context: Context,
    pub(crate) fail_on: Vec<ConsequenceKind>,
    pub(crate) clusters: Vec<ClusterReport>,
}

impl Report {
    /// The images that the changed producers start to use and, if asked, those that they stop using. Sorted.
    pub fn images(&self, include_removed: bool) -> Vec<&str> {
        let added = self.clusters.iter().flat_map(|cluster| &cluster.added_images);
        let removed = self.removed_images().into_iter().filter(|_| include_removed);
        added.map(String::as_str).chain(removed).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub(crate) fn removed_images(&self) -> BTreeSet<&str> {
        self.clusters.iter().flat_map(|cluster| &cluster.removed_images).map(String::as_str).collect()
    }
}

#[derive(Debug)]
pub struct ClusterReport {
    pub name: String,
    pub is_drift: bool,
    pub status: Status,
    /// In order of parent or, in a plan, in the order given.
    pub groups: Vec<Group>,
    /// The most severe first.
    pub consequences: Vec<Consequence>,
    pub versions: Vec<VersionChange>,
    pub problems: Vec<Problem>,
    pub added_images: BTreeSet<String>,
    pub removed_images: BTreeSet<String>,
    /// How many HelmReleases and how many other producers are the same on both sides.
    pub unaffected: [usize; 2],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Changed,
    Removed,
    Added,
}

impl Status {
    pub fn of(is_in_base: bool, is_in_head: bool) -> Self {
        match (is_in_base, is_in_head) {
            (false, true) => Self::Added,
            (true, false) => Self::Removed,
            _ => Self::Changed,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Removed => "removed",
            Self::Added => "added",
        }
    }

    pub fn sign(self) -> char {
        match self {
            Self::Changed => '~',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

/// What happens to the objects of one producer.
#[derive(Debug)]
pub struct Group {
    pub parent: ObjectId,
    /// A Kustomization's directory.
    pub path: String,
    pub status: Status,
    pub chart: Option<VersionChange>,
    /// The places whose edits reach this producer.
    pub causes: Vec<Origin>,
    pub changes: Vec<Change>,
    /// The objects in which only stripped labels and annotations change.
    pub folded: Vec<ObjectId>,
    pub restarts: Vec<Restart>,
    pub suppression: Option<Suppression>,
}

#[derive(Debug)]
pub struct Change {
    pub id: ObjectId,
    pub status: Status,
    /// The old and the new object, without stripped attributes.
    pub objects: [Option<Masked>; 2],
    /// The `helm.sh/chart` label of each, from before it was stripped.
    pub chart_labels: [Str; 2],
    pub fields: Vec<FieldChange>,
    /// What `fields` does not show, such as the summary of a CRD's schema.
    pub summary: Vec<String>,
    /// Why applying does not do what `status` suggests, such as `left in the cluster: prune is off`.
    pub caveat: Option<String>,
    pub previous_parent: Option<ObjectId>,
    /// The name of a generated object before its hash changed.
    pub previous_name: Option<Str>,
    pub origin: Option<Origin>,
}

impl Change {
    /// The new object, or the old one if it is removed.
    pub fn latest(&self) -> &forelook_yaml::Value {
        self.objects.iter().flatten().last().map_or(&forelook_yaml::Value::Null, |object| object)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Restart {
    pub workload: ObjectId,
    pub reasons: Vec<String>,
}

impl Restart {
    pub fn describe(&self) -> String {
        format!("restarts: {}", self.reasons.join(", "))
    }
}

/// Why a producer's objects are withheld on both sides.
#[derive(Debug, Clone, PartialEq)]
pub struct Suppression {
    /// Whether the base and whether the head could not be rendered.
    pub sides: [bool; 2],
    /// How many objects the other side has.
    pub count: usize,
    pub reason: String,
    /// Whether the change reaches this producer, so that it may do more than the report shows.
    pub is_changed: bool,
}

/// A chart or an image, old to new.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionChange {
    /// `chart` or `image`.
    pub artifact: &'static str,
    pub name: String,
    pub old: String,
    pub new: String,
    pub is_major: bool,
    pub is_downgrade: bool,
}

impl std::fmt::Display for VersionChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} {} → {}", self.artifact, self.name, self.old, self.new)
    }
}

/// A producer that could not be rendered on one side or both.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub class: ProblemClass,
    pub subject: ObjectId,
    pub message: String,
    pub origin: Option<Origin>,
    pub notes: Vec<String>,
    pub unreachable: Option<Unreachable>,
    /// The producers that were not tried because of it.
    pub blocks: Vec<ObjectId>,
    /// Whether the change reaches the subject or something that it blocks.
    pub is_changed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProblemClass {
    Broken,
    NotChecked,
    AlreadyBroken,
    Fixed,
}

impl ProblemClass {
    pub fn name(self) -> &'static str {
        match self {
            Self::Broken => "broken",
            Self::NotChecked => "not-checked",
            Self::AlreadyBroken => "already-broken",
            Self::Fixed => "fixed",
        }
    }
}

impl Problem {
    pub fn fails_the_run(&self) -> bool {
        self.class == ProblemClass::Broken || self.class == ProblemClass::NotChecked && self.is_changed
    }
}
