//! A kind's OpenAPI schema, read as server-side apply reads it.

use forelook_yaml::{Map, Value};

use super::zero_values::OMITTED_WHEN_ZERO;

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";
/// How the definitions of Kubernetes' own types start. A CRD's start with its group, reversed.
const BUILT_IN: [&str; 4] =
    ["io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator."];

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

static NULL: Value = Value::Null;

/// The schema of one field.
#[derive(Clone, Copy)]
pub struct Type<'s> {
    definitions: &'s Value,
    /// Where the field is declared, which may add to what that refers to.
    field: &'s Value,
    definition: &'s Value,
    /// The name of a built-in type, such as `PodSpec`.
    pub name: &'s str,
    /// The server decodes it into a Go type, and does not keep it as JSON.
    pub is_built_in: bool,
    /// It has the fields of an object: `apiVersion`, `kind` and `metadata`.
    is_resource: bool,
    /// No reference led here, as in a CRD.
    is_inline: bool,
    /// It has [`PRESERVES`], or is an item of a list that has.
    keeps_unknown: bool,
    /// It or anything above it has [`PRESERVES`], so an apply takes any key, if only to drop it.
    accepts_unknown: bool,
}

/// How the items of a list are matched.
#[derive(Clone, Copy, PartialEq)]
pub enum Items<'s> {
    /// The list is replaced whole.
    Atomic,
    Set,
    Keyed(&'s [Value]),
}

impl<'s> Type<'s> {
    /// The kind's type among the `components.schemas` of a served document.
    pub fn served(definitions: &'s Value, api_version: &str, kind: &str) -> Option<Self> {
        let (group, version) = forelook_object::split_api_version(api_version);
        let is_wanted = |it: &Value| ["group", "version", "kind"].map(|key| it[key].text()) == [group, version, kind];
        let (name, definition) = (definitions.entries().iter())
            .find(|(_, definition)| definition["x-kubernetes-group-version-kind"].items().iter().any(is_wanted))?;
        Some(Self::custom(definitions, definition).named(name))
    }

    /// A CRD's `openAPIV3Schema`, with any served document for the type of `metadata`. A null schema allows anything.
    pub fn custom(definitions: &'s Value, definition: &'s Value) -> Self {
        let keeps_unknown = definition[PRESERVES].is_true();
        Self {
            definitions,
            field: &NULL,
            definition,
            name: "",
            is_built_in: false,
            is_resource: true,
            is_inline: true,
            keeps_unknown,
            accepts_unknown: keeps_unknown,
        }
    }

    /// Allows anything.
    pub fn any() -> Self {
        Self::custom(&NULL, &NULL)
    }

    fn named(self, full_name: &'s str) -> Self {
        let is_built_in = BUILT_IN.iter().any(|prefix| full_name.starts_with(prefix));
        let name = full_name.rsplit('.').next().filter(|_| is_built_in).unwrap_or_default();
        Self { definition: &self.definitions[full_name], name, is_built_in, ..self }
    }

    fn child(self, field: &'s Value) -> Self {
        let is_resource = field["x-kubernetes-embedded-resource"].is_true();
        let mut child = Self { field, definition: field, name: "", is_resource, ..self };
        if let Some((_, name)) = child.reference().rsplit_once('/') {
            let name = if child.is_union() { name.split("Or").next().unwrap_or(name) } else { name };
            child = Self { is_inline: false, accepts_unknown: false, ..child.named(name) };
        }
        let keeps_unknown = child.get(PRESERVES).is_true();
        Self { keeps_unknown, accepts_unknown: keeps_unknown || child.accepts_unknown, ..child }
    }

    fn reference(&self) -> &'s str {
        self.field["allOf"].items().first().unwrap_or(self.field)["$ref"].text()
    }

    /// A CRD's `items` and the like. The server publishes no schema for them, and checks no keys inside.
    pub fn is_union(&self) -> bool {
        self.reference().contains(".JSONSchemaPropsOr")
    }

    fn untyped(self) -> Self {
        Self { is_resource: false, ..Self::custom(self.definitions, &NULL) }
    }

    pub fn get(&self, keyword: &str) -> &'s Value {
        self.field.get(keyword).unwrap_or(&self.definition[keyword])
    }

    pub fn open_api(&self) -> &'s Value {
        self.definition
    }

    /// Whether the schema names this field, as opposed to allowing any key.
    pub fn declares(&self, key: &str) -> bool {
        self.definition["properties"].get(key).is_some() || (self.is_resource && key == "metadata")
    }

    /// Whether it is a Go struct or a custom type with named fields, and not a map of any keys.
    pub fn has_fields(&self) -> bool {
        !self.definition["properties"].entries().is_empty()
    }

    /// The type of a field, or `None` if there can be no such field.
    pub fn field(self, key: &str) -> Option<Self> {
        match (self.definition["properties"].get(key), self.definition.get("additionalProperties")) {
            _ if self.is_resource && key == "metadata" => Some(self.untyped().named(OBJECT_META)),
            (Some(field), _) | (None, Some(field @ Value::Map(_))) => Some(self.child(field)),
            _ if self.is_resource && matches!(key, "apiVersion" | "kind") => Some(self.untyped()),
            (None, None) if self.has_fields() && !self.accepts_unknown => None,
            _ => Some(self.untyped()),
        }
    }

    /// Whether the server keeps this field of a custom type. It prunes more than an apply refuses.
    pub fn stores(&self, key: &str) -> bool {
        let is_bare_object = self.is_inline && !self.is_resource && self.get("type").text() == "object";
        self.declares(key)
            || self.keeps_unknown
            || self.definition.get("additionalProperties").is_some()
            || (self.is_resource && matches!(key, "apiVersion" | "kind"))
            || !(self.has_fields() || is_bare_object)
    }

    /// Like [`field`](Self::field), for a walk that passes over unknown fields.
    pub fn any_field(self, key: &str) -> Self {
        self.field(key).unwrap_or_else(|| self.untyped())
    }

    pub fn item(self) -> Self {
        let item = self.definition.get("items").map_or_else(|| self.untyped(), |items| self.child(items));
        Self { keeps_unknown: item.keeps_unknown || self.keeps_unknown, ..item }
    }

    /// The fields that have a default, with it.
    pub fn defaults(&self) -> impl Iterator<Item = (&'s str, &'s Value)> + use<'s> {
        let fields = self.definition["properties"].entries().iter();
        fields.filter_map(|(key, field)| Some((key.as_str(), field.get("default")?)))
    }

    /// The fields of a built-in type that are stored alike whether they are zero or absent.
    pub fn omitted_when_zero(&self) -> &'static [&'static str] {
        OMITTED_WHEN_ZERO.binary_search_by_key(&self.name, |row| row.0).map_or(&[], |row| OMITTED_WHEN_ZERO[row].1)
    }

    pub fn is_quantity(&self) -> bool {
        let pattern = self.get("pattern").text();
        self.name == "Quantity" || (self.get("x-kubernetes-int-or-string").is_true() && pattern.contains("[KMGTPE]i"))
    }

    /// Whether a map is replaced whole.
    pub fn is_atomic(&self) -> bool {
        self.get("x-kubernetes-map-type").text() == "atomic" || self.name == "RawExtension"
    }

    pub fn items(&self) -> Items<'s> {
        let merge_key = self.get("x-kubernetes-patch-merge-key");
        match self.get("x-kubernetes-list-type").text() {
            "map" => Items::Keyed(self.get("x-kubernetes-list-map-keys").items()),
            "set" => Items::Set,
            "" if self.get("x-kubernetes-patch-strategy").text().contains("merge") => {
                if merge_key.is_null() {
                    Items::Set
                } else {
                    Items::Keyed(std::slice::from_ref(merge_key))
                }
            }
            _ => Items::Atomic,
        }
    }

    /// What identifies an item of this list: its keys with their defaults, or in a set the item itself.
    pub fn identity(self, item: &Value) -> Value {
        let Items::Keyed(keys) = self.items() else { return item.clone() };
        let fields = &self.item().definition["properties"];
        let key = |key: &Value| {
            let value = item.get(key.text()).or_else(|| fields[key.text()].get("default"))?;
            Some((forelook_yaml::Str::from(key.text()), value.clone()))
        };
        keys.iter().filter_map(key).collect::<Map>().into()
    }

    /// What the schema wants, if `value` is something else.
    pub fn mismatch(&self, value: &Value) -> Option<&'static str> {
        let (wanted, fits) = match self.get("type").text() {
            _ if value.is_null() || self.name == "JSONSchemaProps" => return None,
            _ if self.get("format").text() == "int-or-string" => return None,
            "object" => ("a map", value.as_map().is_some()),
            "array" => ("a list", value.as_list().is_some()),
            "string" => ("a string", value.as_str().is_some()),
            "boolean" => ("a boolean", value.as_bool().is_some()),
            "integer" => ("a whole number", value.as_int().is_some()),
            "number" => ("a number", value.kind() == "a number"),
            _ => return None,
        };
        (!fits).then_some(wanted)
    }
}
