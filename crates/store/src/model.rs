//! What is stored. These types are the store's format: see `docs/store-format.md` before changing one.

use std::collections::BTreeMap;

use forelook_merge::{Format, Place};
use forelook_object::{FieldPath, Step};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

pub type Labels = BTreeMap<String, String>;

/// Declares a type that is written as JSON, in which absent fields have their defaults.
macro_rules! record {
    ($($(#[$meta:meta])* pub struct $name:ident $(<$generic:ident>)? { $($body:tt)* })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "PascalCase", default)]
        pub struct $name $(<$generic: Default>)? { $($body)* }
    )*};
}

/// The same for an enum.
macro_rules! choice {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $item
    )*};
}
pub(crate) use {choice, record};

record! {
    pub struct Entity<T> {
        #[serde(rename = "ID")]
        pub id: String,
        pub slug: String,
        /// Empty for a Component or a Space.
        #[serde(rename = "SpaceID")]
        pub space: String,
        pub labels: Labels,
        pub annotations: Labels,
        /// Counts its updates.
        pub version: i64,
        pub created_at: String,
        pub updated_at: String,
        #[serde(flatten)]
        pub fields: T,
    }

    pub struct ComponentFields {}

    pub struct SpaceFields {
        #[serde(rename = "ComponentID")]
        pub component: String,
        #[serde(rename = "ReleaseTargetID")]
        pub release_target: String,
        #[serde(rename = "UpstreamSpaceID")]
        pub upstream: String,
        pub last_release_num: i64,
    }

    pub struct UnitFields {
        pub toolchain_type: String,
        pub head_revision_num: i64,
        pub last_released_revision_num: i64,
        pub last_change_description: String,
        #[serde(rename = "TargetID")]
        pub target: String,
        #[serde(rename = "UpstreamUnitID")]
        pub upstream_unit: String,
        /// That of the head revision.
        #[serde(flatten)]
        pub state: State,
    }

    /// All that a revision holds.
    pub struct State {
        #[serde(rename = "DataHash")]
        pub data: Digest,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub upload: Option<Upload>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub upstream: Option<Upstream>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub rendering: Option<Rendering>,
        pub conflicts: Vec<Conflict>,
        pub guards: Vec<Guard>,
    }

    /// The source that owns a Unit.
    pub struct Upload {
        pub source: String,
        pub resource: String,
        pub file: String,
        /// What the source last supplied.
        pub base: Digest,
    }

    /// What a clone last took from the Unit that it was made from.
    pub struct Upstream {
        pub revision_num: i64,
        pub base: Digest,
    }

    /// How a ConfigMap is made from an AppConfig Unit.
    pub struct Rendering {
        pub arguments: Vec<String>,
        pub template: Digest,
    }

    /// A place at which the Unit lacks what the text `from` has.
    pub struct Conflict {
        pub reason: String,
        pub origin: Origin,
        pub resource: String,
        pub path: Vec<PathStep>,
        pub from: Digest,
        /// What both sides started from.
        pub base: Digest,
        pub guard: String,
    }

    pub struct Guard {
        /// Such as `apps/v1/Deployment`, or `*`.
        pub resource_type: String,
        /// `namespace/name`, or `*`.
        pub resource_name: String,
        pub path: String,
        pub key: String,
        pub value: String,
    }

    pub struct Revision {
        #[serde(rename = "ID")]
        pub id: String,
        #[serde(rename = "UnitID")]
        pub unit: String,
        pub revision_num: i64,
        /// The kind of write, such as `MergeExternal`.
        pub source: String,
        pub description: String,
        pub user: String,
        pub subgroup: String,
        #[serde(rename = "ChangeSetID")]
        pub change_set: String,
        pub created_at: String,
        #[serde(flatten)]
        pub state: State,
    }

    /// The Unit `from` depends on the Unit `to`.
    pub struct LinkFields {
        #[serde(rename = "FromUnitID")]
        pub from: String,
        #[serde(rename = "ToUnitID")]
        pub to: String,
        pub update_type: UpdateType,
        pub auto_update: bool,
        #[serde(rename = "TransformInvocationID")]
        pub invocation: String,
        /// Why it was inferred.
        pub reason: String,
        pub bindings: Vec<Binding>,
    }

    /// A placeholder that a Link has filled, and with what.
    pub struct Binding {
        pub resource: String,
        pub path: Vec<PathStep>,
        pub value: serde_json::Value,
    }

    pub struct InvocationFields {
        pub toolchain_type: String,
        pub function_name: String,
        pub arguments: Vec<String>,
    }

    pub struct ChangeSetFields {
        pub description: String,
        /// `Open` or `Closed`.
        pub state: String,
        #[serde(rename = "StartTagID")]
        pub start_tag: String,
        #[serde(rename = "EndTagID")]
        pub end_tag: String,
    }

    pub struct TagFields {
        /// Set for the Tags of a ChangeSet or a Release, which nothing else may use.
        pub is_reserved: bool,
    }

    pub struct TargetFields {
        /// `oci://HOST/REPOSITORY`.
        #[serde(rename = "URL")]
        pub url: String,
    }

    pub struct ReleaseFields {
        pub release_num: i64,
        #[serde(rename = "TagID")]
        pub tag: String,
        /// Of the bundle's OCI manifest.
        pub digest: String,
        /// Of the bundle's archive.
        pub layer_digest: String,
        pub bundle_base_name: String,
        /// For a rollback, the Release that first had this bundle.
        pub restored_release_num: i64,
        pub description: String,
    }
}

choice! {
    /// Whose change a conflict holds.
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    pub enum Origin {
        #[default]
        Upload,
        Upstream,
        Link,
        /// An edit that a guard withheld.
        Edit,
        /// The edits that were in the Unit when an upload emptied it.
        Emptied,
    }
}

choice! {
    #[derive(Copy, Default, Eq)]
    pub enum UpdateType {
        #[default]
        NeedsProvides,
        UpgradeUnit,
        Upsert,
        None,
    }
}

choice! {
    #[derive(Eq, PartialOrd, Ord)]
    #[serde(untagged)]
    pub enum PathStep {
        Field(String),
        Index(usize),
        Item(Vec<(String, String)>),
    }
}

pub(crate) fn steps_of(path: &FieldPath) -> Vec<PathStep> {
    let step = |step: &Step| match step {
        Step::Field(name) => PathStep::Field(name.to_string()),
        Step::Index(index) => PathStep::Index(*index),
        Step::Item(keys) => {
            PathStep::Item(keys.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
        }
    };
    path.0.iter().map(step).collect()
}

pub(crate) fn place_of(resource: &str, steps: &[PathStep]) -> Place {
    let step = |step: &PathStep| match step {
        PathStep::Field(name) => Step::Field(name.into()),
        PathStep::Index(index) => Step::Index(*index),
        PathStep::Item(keys) => Step::Item(keys.iter().map(|(key, value)| (key.into(), value.into())).collect()),
    };
    Place { resource: resource.into(), path: FieldPath(steps.iter().map(step).collect()) }
}

pub(crate) fn to_json(value: &forelook_yaml::Value) -> serde_json::Value {
    let text = forelook_yaml::json::to_string(value, forelook_yaml::json::Format::COMPACT);
    // Past serde's limit on nesting, less room for a reply around it, the text still shows the value.
    if is_deeper(value, 100) { text.into() } else { serde_json::from_str(&text).unwrap_or(text.into()) }
}

fn is_deeper(value: &forelook_yaml::Value, levels: usize) -> bool {
    let mut children = value.items().iter().chain(value.entries().iter().map(|(_, child)| child));
    children.any(|child| levels == 0 || is_deeper(child, levels - 1))
}

/// The SHA-256 of a text, by which it is stored.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Digest(pub String);

impl Digest {
    const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

    pub fn of(text: &str) -> Self {
        Self(hex::encode(<Sha256 as sha2::Digest>::digest(text)))
    }

    pub fn is_empty(&self) -> bool {
        self.0 == Self::EMPTY
    }
}

impl Default for Digest {
    fn default() -> Self {
        Self(Self::EMPTY.into())
    }
}

/// The part of an entity that depends on its type.
pub trait Fields: Default + Clone + PartialEq + Serialize + DeserializeOwned + 'static {
    const TYPE: &'static str;

    /// The two other keys by which it can be found: what it belongs to, and what it refers to.
    fn keys(&self) -> [&str; 2] {
        [""; 2]
    }

    /// The IDs of the Units that it names.
    fn units(&self) -> [&str; 2] {
        [""; 2]
    }
}

/// What a Unit refers to while it has conflicts, so that all such can be found.
pub(crate) const HAS_CONFLICTS: &str = "conflicts";

macro_rules! entity_types {
    ($($name:ident($fields:ident) { $($methods:item)* })*) => {$(
        pub type $name = Entity<$fields>;

        impl Fields for $fields {
            const TYPE: &'static str = stringify!($name);
            $($methods)*
        }
    )*};
}

entity_types! {
    Component(ComponentFields) {}
    Space(SpaceFields) {
        fn keys(&self) -> [&str; 2] {
            [&self.component, ""]
        }
    }
    Unit(UnitFields) {
        fn keys(&self) -> [&str; 2] {
            ["", if self.state.conflicts.is_empty() { "" } else { HAS_CONFLICTS }]
        }

        fn units(&self) -> [&str; 2] {
            [&self.upstream_unit, ""]
        }
    }
    Link(LinkFields) {
        fn keys(&self) -> [&str; 2] {
            self.units()
        }

        fn units(&self) -> [&str; 2] {
            [&self.from, &self.to]
        }
    }
    Invocation(InvocationFields) {}
    ChangeSet(ChangeSetFields) {}
    Tag(TagFields) {}
    Target(TargetFields) {}
    Release(ReleaseFields) {}
}

impl<T: Default> std::ops::Deref for Entity<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.fields
    }
}

impl<T: Default> std::ops::DerefMut for Entity<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.fields
    }
}

impl<T: Default> Entity<T> {
    pub(crate) fn new(space: &str, slug: &str, fields: T) -> Self {
        Self { id: new_id(), slug: slug.into(), space: space.into(), fields, ..Self::default() }
    }

    pub fn label(&self, key: &str) -> &str {
        self.labels.get(key).map_or("", String::as_str)
    }
}

/// They sort by time, so that a transaction's rows lie together in an index.
pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

impl UnitFields {
    pub fn format(&self) -> Format {
        forelook_bundle::format_of_toolchain(&self.toolchain_type).unwrap_or(Format::Text)
    }
}
