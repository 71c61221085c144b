//! Which fields identify the items of a list.

use foldhash::{HashMap, HashSet};
use forelook_object::{Step, schema};
use forelook_yaml::{Str, Value};

use crate::Format;
use crate::place::key_text;

/// The list keys of custom kinds. Those of built-in kinds are always known.
#[derive(Clone, Debug, Default)]
pub struct Schemas {
    /// OpenAPI schemas, by `apiVersion` and kind.
    custom: HashMap<(Str, Str), Value>,
}

impl Schemas {
    /// Objects that are not CustomResourceDefinitions are passed over.
    pub fn of_crds<'a>(crds: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut custom = HashMap::default();
        for spec in crds.into_iter().filter(|crd| is_definition(crd)).map(|crd| &crd["spec"]) {
            for version in spec["versions"].items() {
                let api_version = format!("{}/{}", spec["group"].text(), version["name"].text());
                let kind = spec["names"]["kind"].text();
                custom.insert((api_version.into(), kind.into()), version["schema"]["openAPIV3Schema"].clone());
            }
        }
        Self { custom }
    }

    pub(crate) fn shape(&self, format: Format, object: &Value) -> Shape<'_> {
        if format != Format::Kubernetes {
            return Shape::PLAIN;
        }
        let custom = self.custom.get(&(object["apiVersion"].text().into(), object["kind"].text().into()));
        custom.map_or_else(|| Shape::built_in(object), Shape::Custom)
    }
}

fn is_definition(object: &Value) -> bool {
    object["kind"].text() == "CustomResourceDefinition"
}

#[derive(Clone, Copy)]
pub enum Shape<'s> {
    BuiltIn(&'static schema::Shape),
    Custom(&'s Value),
    /// Within a CustomResourceDefinition, with the keys of the list here. Its schema nests without end, and the API
    /// requires the names of versions to be unique without declaring them as keys.
    Definition(&'static [&'static str]),
}

impl<'s> Shape<'s> {
    pub const PLAIN: Self = Self::BuiltIn(&schema::PLAIN);

    pub fn built_in(object: &Value) -> Self {
        match is_definition(object) {
            true => Self::Definition(&[]),
            false => Self::BuiltIn(schema::shape(object["apiVersion"].text(), object["kind"].text())),
        }
    }

    /// The shape at `step`, which is the first of its path if `is_top`.
    pub fn below(self, step: &Step, is_top: bool) -> Self {
        let Step::Field(name) = step else {
            return match self {
                Self::BuiltIn(shape) => Self::BuiltIn(shape.items()),
                Self::Custom(schema) => Self::Custom(&schema["items"]),
                Self::Definition(_) => Self::Definition(&[]),
            };
        };
        match (self, name.as_str()) {
            (Self::Custom(_) | Self::Definition(_), "metadata") if is_top => {
                Self::BuiltIn(schema::shape("v1", "Pod").field(name))
            }
            (Self::BuiltIn(shape), _) => Self::BuiltIn(shape.field(name)),
            (Self::Custom(schema), _) => {
                Self::Custom(schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]))
            }
            (Self::Definition(_), "versions") => Self::Definition(&["name"]),
            (Self::Definition(_), "x-kubernetes-validations") => Self::Definition(&["rule"]),
            (Self::Definition(_), _) => Self::Definition(&[]),
        }
    }

    pub fn keys(self) -> Vec<&'s str> {
        match self {
            Self::BuiltIn(shape) => shape.list_keys().to_vec(),
            Self::Custom(schema) => schema["x-kubernetes-list-map-keys"].items().iter().map(Value::text).collect(),
            Self::Definition(keys) => keys.to_vec(),
        }
    }

    /// The step to each item, if this list has keys and they tell all its items apart.
    pub fn steps(self, items: &[Value]) -> Option<Vec<Step>> {
        let keys = Some(self.keys()).filter(|keys| !keys.is_empty())?;
        let step = |item: &Value| {
            let is_named = keys.iter().any(|key| !item[key].is_null());
            is_named.then(|| Step::Item(keys.iter().map(|key| (Str::from(*key), key_text(item, key))).collect()))
        };
        let steps: Vec<Step> = items.iter().map(step).collect::<Option<_>>()?;
        (steps.iter().collect::<HashSet<_>>().len() == steps.len()).then_some(steps)
    }
}
