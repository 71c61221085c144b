//! What applying a change will do, beyond changing fields.

use forelook_object::{ObjectId, Origin};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Note,
    Warning,
    Danger,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Danger => "danger",
        }
    }
}

macro_rules! consequence_kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $label:literal, $severity:ident;)*) => {
        /// In the order in which reports list them.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ConsequenceKind {
            $($(#[$doc])* $variant,)*
        }

        impl ConsequenceKind {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// As `--fail-on` and JSON spell it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub(crate) fn label(self) -> &'static str {
                match self { $(Self::$variant => $label),* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity),* }
            }
        }
    };
}

consequence_kinds! {
    /// Something that holds data is deleted, or may be.
    DataLoss = "data-loss", "DATA LOSS", Danger;
    /// A field that cannot change does, so the apply fails.
    Immutable = "immutable", "IMMUTABLE", Danger;
    /// The API server will refuse an object.
    Invalid = "invalid", "INVALID", Danger;
    /// A CRD loses a version.
    CrdVersion = "crd-version", "CRD VERSION", Danger;
    /// What the cluster follows this repository by is deleted or pointed elsewhere.
    Bootstrap = "bootstrap", "BOOTSTRAP", Danger;
    /// A suspended Kustomization catches up with all that it missed.
    Resume = "resume", "RESUME", Warning;
    /// Flux uninstalls a release and installs it again.
    Reinstall = "reinstall", "REINSTALL", Warning;
    /// Flux deletes an object and creates it again.
    Recreate = "recreate", "RECREATE", Warning;
    /// A field changes that something else in the cluster manages too.
    Conflict = "conflict", "CONFLICT", Warning;
    /// A workload drops to one pod, because its number of replicas is no longer stated.
    ScaleDown = "scale-down", "SCALE DOWN", Warning;
    /// Objects move to another producer.
    OwnerChange = "owner-change", "NEW OWNER", Warning;
    Major = "major", "MAJOR", Warning;
    Downgrade = "downgrade", "DOWNGRADE", Warning;
    /// The new chart does not read a value that the old one did.
    IgnoredValue = "ignored-value", "IGNORED", Warning;
    /// Someone gains a permission.
    Rbac = "rbac", "RBAC", Warning;
    /// Flux will not apply something that changed.
    NotApplied = "not-applied", "NOT APPLIED", Warning;
    /// An upgrade hook runs.
    Hook = "hook", "HOOK", Note;
    /// Objects leave the repository and stay in the cluster.
    Orphan = "orphan", "LEFT BEHIND", Note;
    /// A workload replaces its pods.
    Restart = "restart", "RESTART", Note;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Consequence {
    pub kind: ConsequenceKind,
    pub message: String,
    pub details: Vec<String>,
    /// The objects or producers that it is about.
    pub subjects: Vec<ObjectId>,
    pub origin: Option<Origin>,
}

impl Consequence {
    pub fn new(kind: ConsequenceKind, subject: &ObjectId, message: String) -> Self {
        Self { kind, message, details: Vec::new(), subjects: vec![subject.clone()], origin: None }
    }

    pub fn with(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }
}
