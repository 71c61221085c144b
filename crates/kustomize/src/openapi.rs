//! The schema that says which kinds are cluster-scoped and which lists merge: built in, or from `openapi`.

use std::cell::{Cell, OnceCell};

use forelook_object::schema::{self, Scope, Shape};
use forelook_object::split_api_version;
use forelook_yaml::Value;

use crate::id::Gvk;
use crate::{limits, scalar};

const KIND: &str = "x-kubernetes-group-version-kind";

/// kustomize patches the generators of a Kustomization object by name.
static KUSTOMIZATION: Shape = Shape::Fields(&[("configMapGenerator", &BY_NAME), ("secretGenerator", &BY_NAME)]);
static BY_NAME: Shape = Shape::List { keys: &["name"], merges: true, is_set: false, items: &schema::PLAIN };

/// How far kustomize has got with its built-in schema. That decides what a custom schema does to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum BuiltIn {
    /// A custom schema takes its place.
    #[default]
    Unneeded,
    /// It will be loaded over a custom schema.
    Due,
    /// A custom schema is loaded over it.
    Loaded,
}

#[derive(Debug)]
pub struct Custom {
    document: Value,
    built_in: BuiltIn,
}

impl Custom {
    fn prefer<'a>(&'a self, own: Option<&'a Value>, built_in: Option<&'static Shape>) -> Option<Schema<'a>> {
        let (own, built_in) = (own.map(|node| Schema::Custom { node, custom: self }), built_in.map(Schema::BuiltIn));
        match self.built_in {
            BuiltIn::Unneeded => own,
            BuiltIn::Due => built_in.or(own),
            BuiltIn::Loaded => own.or(built_in),
        }
    }

    /// The schema that `node` is or refers to.
    fn follow<'a>(&'a self, node: &'a Value) -> Option<Schema<'a>> {
        let mut schema = node.as_map().map(|_| Schema::Custom { node, custom: self })?;
        for _ in 0..limits::BASE_DEPTH {
            let Schema::Custom { node, .. } = schema else { return Some(schema) };
            let Some(reference) = node["$ref"].as_str() else { return Some(schema) };
            let (_, name) = reference.split_once("#/definitions/")?;
            schema = self.prefer(self.document["definitions"].get(name), schema::kustomize_definition(name))?;
        }
        None
    }
}

/// The first `openapi` field that a build meets holds for the rest of it.
#[derive(Debug, Default)]
pub struct OpenApi {
    choice: OnceCell<Option<Custom>>,
    built_in: Cell<BuiltIn>,
}

impl OpenApi {
    pub fn is_chosen(&self) -> bool {
        self.choice.get().is_some()
    }

    /// `None` chooses the built-in schema.
    pub fn choose(&self, document: Option<Value>) {
        self.choice.get_or_init(|| document.map(|document| Custom { document, built_in: self.built_in.get() }));
    }

    fn custom(&self) -> Option<&Custom> {
        self.choice.get()?.as_ref()
    }

    pub fn scope(&self, gvk: &Gvk) -> Option<Scope> {
        if let Some((scope, _)) = schema::as_kustomize_knows(&gvk.group, &gvk.version, &gvk.kind) {
            return Some(scope);
        }
        self.built_in.set(self.built_in.get().max(BuiltIn::Due));
        let paths = self.custom()?.document["paths"].entries().iter();
        let serving = paths.filter(|(_, path)| names(&path["get"][KIND], &gvk.group, &gvk.version, &gvk.kind));
        let namespaced = serving.map(|(path, _)| path.contains("namespaces/{namespace}")).max()?;
        Some(if namespaced { Scope::Namespaced } else { Scope::Cluster })
    }

    /// The schema of an object, or of one that is embedded in another.
    pub fn schema_of(&self, object: &Value) -> Option<Schema<'_>> {
        let (kind, api_version) = (scalar::text(object.get("kind")?), scalar::text(object.get("apiVersion")?));
        let (group, version) = split_api_version(&api_version);
        self.built_in.set(BuiltIn::Loaded);
        if (group, version, &*kind) == ("kustomize.config.k8s.io", "v1beta1", "Kustomization") {
            return Some(Schema::BuiltIn(&KUSTOMIZATION));
        }
        let built_in = schema::as_kustomize_knows(group, version, &kind).map(|(_, shape)| shape);
        let Some(custom) = self.custom() else { return built_in.map(Schema::BuiltIn) };
        let mut definitions = custom.document["definitions"].entries().iter().map(|(_, definition)| definition);
        custom.prefer(
            definitions.find(|definition| definition[KIND].items().iter().any(|gvk| names(gvk, group, version, &kind))),
            built_in,
        )
    }
}

fn names(gvk: &Value, group: &str, version: &str, kind: &str) -> bool {
    gvk["kind"].text() == kind && gvk["group"].text() == group && gvk["version"].text() == version
}

#[derive(Debug, Clone, Copy)]
pub enum Schema<'a> {
    BuiltIn(&'static Shape),
    Custom { node: &'a Value, custom: &'a Custom },
}

impl<'a> Schema<'a> {
    pub fn field(self, name: &str) -> Option<Self> {
        match self {
            Self::BuiltIn(shape) => Self::built_in(shape.field(name)),
            Self::Custom { node, custom } => {
                custom.follow(node["properties"].get(name).unwrap_or(&node["additionalProperties"]))
            }
        }
    }

    pub fn items(self) -> Option<Self> {
        match self {
            Self::BuiltIn(shape) => Self::built_in(shape.items()),
            Self::Custom { node, custom } if node["type"].text() == "array" => custom.follow(&node["items"]),
            Self::Custom { .. } => None,
        }
    }

    fn built_in(shape: &'static Shape) -> Option<Self> {
        (!shape.is_plain()).then_some(Self::BuiltIn(shape))
    }

    /// Whether a patch merges into this list instead of replacing it.
    pub fn merges(self) -> bool {
        match self {
            Self::BuiltIn(shape) => matches!(shape, Shape::List { merges: true, .. }),
            Self::Custom { node, .. } => {
                node["x-kubernetes-patch-strategy"].text().split(',').any(|strategy| strategy == "merge")
            }
        }
    }

    pub fn keys(self) -> Vec<&'a str> {
        match self {
            Self::BuiltIn(shape) => shape.list_keys().to_vec(),
            Self::Custom { node, .. } => match node.get("x-kubernetes-list-map-keys") {
                Some(keys) => keys.items().iter().map(Value::text).collect(),
                None => node["x-kubernetes-patch-merge-key"].as_str().into_iter().collect(),
            },
        }
    }
}
