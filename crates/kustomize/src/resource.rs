//! An object under construction, with the names it has had.

use std::borrow::Cow;

use forelook_object::schema::Scope;
use forelook_object::split_api_version;
use forelook_yaml::{BAD_KEY, Map, Str, Value};

use crate::context::Context;
use crate::error::{Error, Result, Site, fail};
use crate::history::{self, FormerId, History};
use crate::id::{Gvk, Id};
use crate::scalar::{self, Link, Tag};

/// The prefix of the annotations in which kustomize keeps its own state during a build.
pub const INTERNAL: &str = "internal.config.kubernetes.io/";
pub const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";
pub const BEHAVIOR: &str = "internal.config.kubernetes.io/generatorBehavior";
pub const FROM_HELM: &str = "internal.config.kubernetes.io/helm-generated";

/// Whether an annotation is removed at the end of a build.
pub fn is_build_annotation(key: &str) -> bool {
    match key.strip_prefix(INTERNAL) {
        Some(name) => {
            matches!(name, "previousKinds" | "previousNames" | "previousNamespaces" | "prefixes" | "suffixes" | "refBy")
                || matches!(name, "allowNameChange" | "allowKindChange" | "generatorBehavior" | "needsHashSuffix")
                || matches!(
                    name,
                    "path" | "index" | "seqindent" | "id" | "annotations-migration-resource-id" | "helm-generated"
                )
        }
        None => matches!(key, "config.kubernetes.io/path" | "config.kubernetes.io/index" | "config.k8s.io/id"),
    }
}

#[derive(Debug, Clone, Default)]
pub struct Resource {
    /// Null once a patch has deleted the object. Call [`Self::refresh`] after changing it.
    pub value: Value,
    pub site: Site,
    pub history: History,
    /// The `vars` that take their value from this object.
    pub vars: Vec<Str>,
    gvk: Gvk,
    name: Str,
    namespace: Str,
    cluster_scoped: bool,
    links: u16,
}

impl Resource {
    pub fn new(value: Value, site: Site, context: &Context) -> Self {
        let mut resource = Self { value, site, ..Self::default() };
        resource.refresh(context);
        resource
    }

    /// Catches up with an arbitrary edit of the value.
    pub fn refresh(&mut self, context: &Context) {
        self.spread_writes();
        self.history.follow(&mut self.value);
        self.read_identity(context);
    }

    pub fn read_identity(&mut self, context: &Context) {
        fn update(cached: &mut Str, current: &str) -> bool {
            cached != current && {
                *cached = current.into();
                true
            }
        }
        let api_version = scalar::text(&self.value["apiVersion"]);
        let (group, version) = split_api_version(&api_version);
        let Gvk { group: old_group, version: old_version, kind } = &mut self.gvk;
        if update(old_group, group) | update(old_version, version) | update(kind, &scalar::text(&self.value["kind"])) {
            self.cluster_scoped = context.openapi.scope(&self.gvk) == Some(Scope::Cluster);
        }
        let metadata = &self.value["metadata"];
        update(&mut self.name, &scalar::text_unless_null(&metadata["name"]));
        update(&mut self.namespace, &scalar::text_unless_null(&metadata["namespace"]));
    }

    pub fn is_deleted(&self) -> bool {
        self.value.entries().is_empty()
    }

    pub fn gvk(&self) -> &Gvk {
        &self.gvk
    }

    pub fn id(&self) -> Id<'_> {
        let Gvk { group, version, kind } = &self.gvk;
        Id { group, version, kind, name: &self.name, namespace: &self.namespace, cluster_scoped: self.cluster_scoped }
    }

    /// Oldest first.
    pub fn former_ids(&self) -> impl Iterator<Item = Id<'_>> {
        self.history.ids.iter().map(|FormerId { kind, name, namespace }| Id {
            kind,
            name,
            namespace,
            cluster_scoped: false,
            ..self.id()
        })
    }

    pub fn ids(&self) -> impl Iterator<Item = Id<'_>> {
        self.former_ids().chain([self.id()])
    }

    pub fn original_id(&self) -> Id<'_> {
        self.former_ids().next().unwrap_or(self.id())
    }

    /// Records the present identity before an edit that may change it.
    pub fn remember_id(&mut self) {
        if self.history.ids.is_empty() {
            self.annotate(history::NAMES, history::STAND_IN);
        }
        let namespace = self.id().effective_namespace().into();
        self.history.ids.push(FormerId { kind: self.gvk.kind.clone(), name: self.name.clone(), namespace });
    }

    /// The value as kustomize holds it, for an edit that can copy annotations elsewhere.
    pub fn value_with_history(&self) -> Value {
        self.history.spell_out(self.value.clone())
    }

    pub fn annotation(&self, key: &str) -> Option<Cow<'_, str>> {
        self.value["metadata"]["annotations"].get(key).map(scalar::text)
    }

    pub fn is_marked(&self, key: &str) -> bool {
        self.annotation(key).is_some_and(|value| value == "enabled")
    }

    pub fn annotate(&mut self, key: &str, text: &str) {
        self.metadata_mut().entry("annotations").make_map().insert(key, text);
    }

    pub fn metadata_mut(&mut self) -> &mut Map {
        self.value.make_map().entry("metadata").make_map()
    }

    /// The `labels` or `annotations`, each turned into the string that it is spelled as.
    pub fn string_map(&self, field: &str) -> Map {
        as_strings(&self.value["metadata"][field], scalar::text)
    }

    /// Sets the `labels` or `annotations`, or removes the field if there are none.
    pub fn set_string_map(&mut self, field: &str, entries: Map) {
        set_unless_empty(self.metadata_mut(), field, entries);
    }

    /// Sets `metadata.name` or `metadata.namespace`; an empty text removes the field.
    pub fn set_metadata(&mut self, field: &str, text: &str) -> Result<()> {
        if text.is_empty() {
            self.metadata_mut().remove(field);
            return Ok(());
        }
        set_field(self.metadata_mut(), field, text)
    }

    pub fn new_link(&mut self) -> Link {
        self.links = self.links.wrapping_add(1);
        Link { id: self.links, written: false }
    }

    pub fn spread_writes(&mut self) {
        if self.links != 0 {
            scalar::spread_writes(&mut self.value);
        }
    }

    pub fn check_identity(&self) -> Result<()> {
        if scalar::is_null(&self.value["kind"]) || self.gvk.kind.is_empty() {
            fail!("this object has no `kind`");
        }
        if self.ids().any(|id| id.name.is_empty()) && !self.gvk.kind.ends_with("List") {
            fail!("this {} has no `metadata.name`", self.gvk.kind);
        }
        if self.former_ids().any(|id| id.name.contains(',') || id.namespace.contains(',')) {
            fail!("kustomize cannot rename or move an object whose name has a comma");
        }
        Ok(())
    }

    /// Says that `error` arose in this object.
    pub fn blame(&self, error: Error) -> Error {
        error.about(self.id()).with_note("the object is declared", &self.site)
    }
}

/// Sets a scalar field to text that has no tag of its own.
pub fn set_field(map: &mut Map, field: &str, text: &str) -> Result<()> {
    match map.get_mut(field) {
        Some(place) if scalar::is_scalar(place) => return scalar::overwrite(place, text, Tag::Open),
        _ => map.insert(field, scalar::string(text)),
    }
    Ok(())
}

/// The entries as they go into a Go map, which heals repeated keys.
pub fn healed_entries(map: &Value) -> impl Iterator<Item = &(Str, Value)> {
    map.entries().iter().filter(|(key, _)| key != BAD_KEY).chain(map[BAD_KEY].entries())
}

pub fn as_strings(map: &Value, text: impl Fn(&Value) -> Cow<'_, str>) -> Map {
    healed_entries(map).map(|(key, value)| (key.clone(), scalar::string(&text(value)))).collect()
}

pub fn set_unless_empty(map: &mut Map, field: &str, mut entries: Map) {
    if entries.is_empty() {
        map.remove(field);
    } else {
        mark_typed_keys(&mut entries);
        map.insert(field, entries);
    }
}

/// kustomize writes the keys that it adds without quotes, and then fails on one such as `8080`.
pub fn add_entry(map: &mut Map, key: &str, value: Value) {
    if scalar::is_typed(key) {
        map.entry(BAD_KEY).make_map().insert(key, value.clone());
    }
    map.insert(key, value);
}

/// As if every entry had come from [`add_entry`].
pub fn mark_typed_keys(map: &mut Map) {
    let typed: Map = map.iter().filter(|(key, _)| scalar::is_typed(key)).cloned().collect();
    if !typed.is_empty() {
        map.insert(BAD_KEY, typed);
    }
}
