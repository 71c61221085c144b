//! How kustomize identifies an object.

use std::fmt;

use forelook_yaml::{Str, Value};

/// The effective namespace of a cluster-scoped object. Selectors can match it by this name.
pub const NO_NAMESPACE: &str = "_non_namespaceable_";

/// Group, version and kind. In a filter, an empty part matches anything.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Gvk {
    pub group: Str,
    pub version: Str,
    pub kind: Str,
}

impl Gvk {
    pub fn new(group: &str, version: &str, kind: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    /// Reads the fields `group`, `version` and `kind`.
    pub fn from_fields(fields: &Value) -> Self {
        Self::new(fields["group"].text(), fields["version"].text(), fields["kind"].text())
    }

    pub fn selects(&self, other: &Self) -> bool {
        self.selects_parts(&other.group, &other.version, &other.kind)
    }

    pub fn selects_id(&self, id: Id) -> bool {
        self.selects_parts(id.group, id.version, id.kind)
    }

    #[inline]
    fn selects_parts(&self, group: &str, version: &str, kind: &str) -> bool {
        let accepts = |filter: &str, part: &str| filter.is_empty() || filter == part;
        accepts(&self.kind, kind) && accepts(&self.group, group) && accepts(&self.version, version)
    }
}

/// One of the identities that an object has or once had.
#[derive(Debug, Clone, Copy)]
pub struct Id<'a> {
    pub group: &'a str,
    pub version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: &'a str,
    pub cluster_scoped: bool,
}

impl<'a> Id<'a> {
    pub fn effective_namespace(self) -> &'a str {
        match self.namespace {
            _ if self.cluster_scoped => NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        }
    }

    /// The effective namespace, and the one that is written if that is another.
    pub fn namespaces(self) -> impl Iterator<Item = &'a str> {
        let ignored = Some(self.namespace).filter(|written| self.cluster_scoped && !written.is_empty());
        [self.effective_namespace()].into_iter().chain(ignored)
    }

    pub fn has_type_and_name_of(self, other: Id) -> bool {
        (self.name, self.kind, self.group, self.version) == (other.name, other.kind, other.group, other.version)
    }

    pub fn is_same(self, other: Id) -> bool {
        self.has_type_and_name_of(other) && self.effective_namespace() == other.effective_namespace()
    }

    pub fn api_version(self) -> String {
        if self.group.is_empty() { self.version.into() } else { format!("{}/{}", self.group, self.version) }
    }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            "" | NO_NAMESPACE => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}
