//! The schema that says which kinds are cluster-scoped and which lists merge: built in, or from `openapi`.

use std::cell::{Cell, OnceCell};

use forelook_object::schema::{self, Scope, Shape};
use forelook_yaml::Value;

use crate::id::{Gvk, split_api_version};
use crate::{limits, scalar};

const KIND: &str = "x-kubernetes-group-version-kind";

/// kustomize patches the generators of a Kustomization object by name.
static KUSTOMIZATION: Shape = Shape::Fields(&[("configMapGenerator", &BY_NAME), ("secretGenerator", &BY_NAME)]);
static BY_NAME: Shape = Shape::List { keys: &["name"], merges: true, is_set: false, items: &schema::PLAIN };

#[derive(Debug)]
struct Custom {
    document: Value,
    /// The built-in schema had been consulted before, and so remains in force beside this one.
    keeps_built_in: bool,
}

/// The first `openapi` field that a build meets holds for the rest of it.
#[derive(Debug, Default)]
pub struct OpenApi {
    choice: OnceCell<Option<Custom>>,
    built_in_consulted: Cell<bool>,
}

impl OpenApi {
    pub fn is_chosen(&self) -> bool {
        self.choice.get().is_some()
    }

    /// `None` chooses the built-in schema.
    pub fn choose(&self, document: Option<Value>) {
        self.choice.get_or_init(|| {
            document.map(|document| Custom { document, keeps_built_in: self.built_in_consulted.get() })
        });
    }

    fn custom(&self) -> Option<&Custom> {
        self.choice.get()?.as_ref()
    }

    pub fn scope(&self, gvk: &Gvk) -> Option<Scope> {
        if let Some((scope, _)) = schema::as_kustomize_knows(&gvk.group, &gvk.version, &gvk.kind) {
            return Some(scope);
        }
        self.built_in_consulted.set(true);
        let paths = self.custom()?.document["paths"].entries().iter();
        let serving = paths.filter(|(_, path)| names(&path["get"][KIND], &gvk.group, &gvk.version, &gvk.kind));
        let namespaced = serving.map(|(path, _)| path.contains("namespaces/{namespace}")).max()?;
        Some(if namespaced { Scope::Namespaced } else { Scope::Cluster })
    }

    /// The schema of an object, or of one that is embedded in another.
    pub fn schema_of(&self, object: &Value) -> Option<Schema<'_>> {
        let (kind, api_version) = (scalar::text(object.get("kind")?), scalar::text(object.get("apiVersion")?));
        let (group, version) = split_api_version(&api_version);
        self.built_in_consulted.set(true);
        if (group, version, &*kind) == ("kustomize.config.k8s.io", "v1beta1", "Kustomization") {
            return Some(Schema::BuiltIn(&KUSTOMIZATION));
        }
        if let Some(Custom { document, keeps_built_in }) = self.custom() {
            let definitions = &document["definitions"];
            let mut all = definitions.entries().iter().map(|(_, definition)| definition);
            let found =
                all.find(|definition| definition[KIND].items().iter().any(|gvk| names(gvk, group, version, &kind)));
            if found.is_some() || !keeps_built_in {
                return found.map(|node| Schema::Custom { node, definitions });
            }
        }
        schema::as_kustomize_knows(group, version, &kind).map(|(_, shape)| Schema::BuiltIn(shape))
    }
}

fn names(gvk: &Value, group: &str, version: &str, kind: &str) -> bool {
    gvk["kind"].text() == kind && gvk["group"].text() == group && gvk["version"].text() == version
}

#[derive(Debug, Clone, Copy)]
pub enum Schema<'a> {
    BuiltIn(&'static Shape),
    Custom { node: &'a Value, definitions: &'a Value },
}

impl<'a> Schema<'a> {
    pub fn field(self, name: &str) -> Option<Self> {
        match self {
            Self::BuiltIn(shape) => Self::built_in(shape.field(name)),
            Self::Custom { node, definitions } => {
                Self::follow(node["properties"].get(name).unwrap_or(&node["additionalProperties"]), definitions)
            }
        }
    }

    pub fn items(self) -> Option<Self> {
        match self {
            Self::BuiltIn(shape) => Self::built_in(shape.items()),
            Self::Custom { node, definitions } if node["type"].text() == "array" => {
                Self::follow(&node["items"], definitions)
            }
            Self::Custom { .. } => None,
        }
    }

    fn built_in(shape: &'static Shape) -> Option<Self> {
        (!shape.is_plain()).then_some(Self::BuiltIn(shape))
    }

    fn follow(mut node: &'a Value, definitions: &'a Value) -> Option<Self> {
        for _ in 0..limits::BASE_DEPTH {
            let Some(reference) = node["$ref"].as_str() else {
                return node.as_map().map(|_| Self::Custom { node, definitions });
            };
            node = definitions.get(reference.split_once("#/definitions/")?.1)?;
        }
        None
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
