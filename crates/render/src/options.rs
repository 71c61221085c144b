//! What a render is given.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use forelook_object::{ObjectId, Origin};
use forelook_source::artifact;
use forelook_tree::{Changes, ContentId, Files};
use forelook_yaml::Value;

use crate::flux::source::{Opened, Source};

/// One state of the repository.
pub struct Revision {
    pub(crate) files: Files,
    pub(crate) remotes: Vec<String>,
    pub(crate) local_sources: Vec<Replacement>,
    pub(crate) opened: Opened,
    /// Where it differs from the revision that it is compared with.
    changes: Arc<Changes>,
    /// Whether the two are known to leave the same paths out of a source.
    pub(crate) has_same_ignore_rules: bool,
    /// For a base, the Git tree that its files are.
    pub(crate) tree: Option<ContentId>,
    pub(crate) has_base: bool,
}

pub(crate) struct Replacement {
    pub name: String,
    pub files: Files,
    pub is_used: AtomicBool,
}

impl Revision {
    /// `remotes` are the URLs under which a GitRepository means these very files.
    pub fn new(files: Files, remotes: Vec<String>) -> Self {
        Self {
            files,
            remotes,
            local_sources: Vec::new(),
            opened: Opened::default(),
            changes: Arc::default(),
            has_same_ignore_rules: false,
            tree: None,
            has_base: false,
        }
    }

    /// The base that this revision is to be compared with. A [`crate::Renderer`] must be given no third.
    pub fn base(&mut self, files: &Files) -> Result<Self, forelook_tree::Error> {
        let changes = Arc::new(Changes::between(files, &self.files)?);
        let (tree, files) = (files.tree().content_id(""), changes.sharing(files, &self.files));
        let has_same_ignore_rules = !artifact::might_change_ignore_rules(&changes, &self.files)?;
        (self.changes, self.has_same_ignore_rules) = (changes.clone(), has_same_ignore_rules);
        self.has_base = true;
        Ok(Self { changes, has_same_ignore_rules, tree, ..Self::new(files, self.remotes.clone()) })
    }

    /// Whether `path` of `source` might read differently in the revision that this is compared with.
    pub(crate) fn might_differ(&self, source: &Source, path: &str) -> bool {
        !source.is_commit_alone() || !self.has_same_ignore_rules || self.changes.touch(path)
    }

    /// Every path that differs in the revision that this is compared with.
    pub fn changed_files(&self) -> &[String] {
        self.changes.files()
    }

    /// Puts `files` in place of the sources called `name` or `namespace/name`.
    pub fn replace_source(&mut self, name: String, files: Files) {
        self.local_sources.push(Replacement { name, files, is_used: AtomicBool::new(false) });
    }

    /// The names given to [`Self::replace_source`] that no step has asked for so far.
    pub fn unused_replacements(&self) -> impl Iterator<Item = &str> {
        self.local_sources
            .iter()
            .filter(|source| !source.is_used.load(Ordering::Relaxed))
            .map(|source| source.name.as_str())
    }

    pub fn files(&self) -> &Files {
        &self.files
    }
}

/// One cluster of the repository.
#[derive(Debug, Clone, Default)]
pub struct Cluster {
    /// The directory that Flux is pointed at.
    pub entry: String,
    pub options: Options,
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// `api_versions` is the cluster's own list, and replaces Helm's built-in one.
    pub has_all_api_versions: bool,
    /// Adds the kinds of the CRDs in the render to `api_versions`.
    pub infers_api_versions: bool,
    /// Overrides the version found in the repository.
    pub flux_version: Option<String>,
    /// Overrides what the Flux version implies.
    pub strict_substitutions: Option<bool>,
    pub enables_dns: bool,
    pub ignores_chart_digests: bool,
    /// Of `Secret`, `ConfigMap` and `CustomResourceDefinition`, those whose absence is only a warning.
    pub may_be_missing: Vec<String>,
    /// Objects that exist in the cluster and not in the repository. They are looked up, never rendered.
    pub supplied: BTreeMap<ObjectId, Value>,
    /// The cluster's Kustomization for the entry, if that was made outside the repository.
    pub root: Option<Value>,
}

impl Options {
    pub(crate) fn allows_missing(&self, kind: &str) -> bool {
        self.may_be_missing.iter().any(|allowed| allowed == kind)
    }
}

/// What the result is for, which decides the second renders that are worth their cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Objects are printed, so those that hold stand-ins for random values are annotated.
    Print,
    /// Objects are compared, so secrets are traced and the values that a chart reads are recorded.
    Compare,
    /// Objects are checked, so secrets are traced to keep them out of what is said.
    Check,
    /// Objects are compared with a cluster's or stored for one, so secrets are traced, and so are stand-ins and
    /// placeholders.
    Plan,
    Inspect,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    /// Stable, for scripts.
    pub code: &'static str,
    pub subject: Option<ObjectId>,
    pub message: String,
    pub origin: Option<Origin>,
}

impl Warning {
    pub fn new(code: &'static str, message: String) -> Self {
        Self { code, subject: None, message, origin: None }
    }
}
