//! Checks custom resources against the CRDs of the same render, as server-side apply would.

use std::sync::OnceLock;

use foldhash::HashMap;
use forelook_helm::Schema;
use forelook_object::ObjectId;
use forelook_object::schema::{self, Scope};
use forelook_yaml::json::{self, Format};
use forelook_yaml::{Map, Value};

use crate::secrecy::holds_placeholder;

/// What OpenAPI shares with JSON Schema draft 4. Formats and CEL rules are left to the API server.
const SHARED_KEYWORDS: [&str; 16] = [
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "required",
    "type",
    "uniqueItems",
];

pub(super) struct Schemas<'o> {
    /// By `apiVersion` and kind, the OpenAPI schema of each version that is served.
    versions: HashMap<(String, &'o str), (&'o Value, OnceLock<CrdSchema<'o>>)>,
    /// By group and kind.
    scopes: HashMap<(&'o str, &'o str), Scope>,
}

impl<'o> Schemas<'o> {
    pub fn of(objects: impl Iterator<Item = &'o Value>) -> Self {
        let (mut versions, mut scopes) = (HashMap::default(), HashMap::default());
        for object in objects {
            let Some(((group, kind), scope)) = schema::defined_by(object) else { continue };
            scopes.insert((group, kind), scope);
            let spec = &object["spec"];
            // `apiextensions.k8s.io/v1beta1` may give a single `version`.
            let single = spec["version"].as_str().map(|name| (name, &Value::Null));
            let served = spec["versions"].items().iter().filter(|version| version["served"].as_bool() != Some(false));
            for (name, version) in served.map(|version| (version["name"].text(), version)).chain(single) {
                let schema = &version["schema"]["openAPIV3Schema"];
                versions.entry((format!("{group}/{name}"), kind)).or_insert((schema, OnceLock::new()));
            }
        }
        Self { versions, scopes }
    }

    pub fn scope(&self, id: &ObjectId) -> Option<Scope> {
        self.scopes.get(&(id.group.as_str(), id.kind.as_str())).copied()
    }

    fn version(&self, object: &'o Value) -> Option<&(&'o Value, OnceLock<CrdSchema<'o>>)> {
        self.versions.get(&(object["apiVersion"].text().to_owned(), object["kind"].text()))
    }

    /// Whether the object's kind has a CRD here, and that lacks its version.
    pub fn is_unserved(&self, object: &'o Value) -> bool {
        self.scope(&ObjectId::of(object)).is_some() && self.version(object).is_none()
    }

    pub fn problems(&self, object: &'o Value) -> Vec<String> {
        let Some((open_api, compiled)) = self.version(object) else { return Vec::new() };
        compiled.get_or_init(|| CrdSchema::new(open_api)).problems(object)
    }
}

/// One version's `openAPIV3Schema`.
pub struct CrdSchema<'o> {
    open_api: &'o Value,
    compiled: Schema,
}

impl<'o> CrdSchema<'o> {
    pub fn new(open_api: &'o Value) -> Self {
        let mut root = json_schema(open_api, true, false);
        root.insert("$schema", "http://json-schema.org/draft-04/schema#");
        Self { open_api, compiled: Schema::new(json::to_string(&root.into(), Format::COMPACT).into()) }
    }

    pub fn problems(&self, object: &Value) -> Vec<String> {
        let mut unknown = Vec::new();
        let object = as_stored(object, self.open_api, "", &mut unknown);
        let is_about_unknown = |problem: &String| {
            unknown.iter().any(|path| problem.strip_prefix(path.as_str()).is_some_and(|rest| rest.starts_with(' ')))
        };
        let problems = (self.compiled.problems(&object))
            .unwrap_or_else(|error| vec![format!("the schema cannot be used: {}", error.message)]);
        problems.into_iter().filter(|problem| !is_about_unknown(problem)).collect()
    }
}

/// Where `is_resource`, the API server adds the fields that every object has. Below a field that preserves unknown
/// ones, an apply refuses none at any depth.
fn json_schema(open_api: &Value, is_resource: bool, is_below_open: bool) -> Map {
    let accepts_unknown = is_below_open || open_api["x-kubernetes-preserve-unknown-fields"].is_true();
    let child = |child: &Value| json_schema(child, child["x-kubernetes-embedded-resource"].is_true(), accepts_unknown);
    let mut schema = converted(open_api, &child);
    if open_api["x-kubernetes-int-or-string"].is_true() {
        schema.insert("type", vec!["integer".into(), "string".into()]);
    }
    if is_resource {
        ["apiVersion", "kind", "metadata"]
            .into_iter()
            .for_each(|field| schema.entry("properties").make_map().insert(field, Map::new()));
    }
    let is_open = accepts_unknown || open_api.get("additionalProperties").is_some();
    if !is_open && open_api.get("properties").is_some() {
        schema.insert("additionalProperties", false);
    }
    if open_api["nullable"].is_true() {
        return Map::from([("anyOf", vec![Map::from([("type", "null".into())]).into(), schema.into()].into())]);
    }
    schema
}

/// The keywords that mean the same in both languages, with `child` converting those of fields and items.
fn converted(open_api: &Value, child: &dyn Fn(&Value) -> Map) -> Map {
    // Inside a choice, a schema only adds conditions; it does not list the fields.
    fn condition(open_api: &Value) -> Map {
        converted(open_api, &condition)
    }
    let keyword = |(key, value): &(forelook_yaml::Str, Value)| {
        let value = match key.as_str() {
            "properties" => {
                Value::Map(value.entries().iter().map(|(name, field)| (name.clone(), child(field).into())).collect())
            }
            "items" | "additionalProperties" if value.as_map().is_some() => child(value).into(),
            "allOf" | "anyOf" | "oneOf" => value.items().iter().map(|option| condition(option).into()).collect(),
            "not" => condition(value).into(),
            "required" if value.items().is_empty() => return None,
            shared => SHARED_KEYWORDS.contains(&shared).then(|| value.clone())?,
        };
        Some((key.clone(), value))
    };
    open_api.entries().iter().filter_map(keyword).collect()
}

/// The value with nulls dropped and defaults filled in. The paths of values that are not known here go to `unknown`.
fn as_stored(value: &Value, open_api: &Value, path: &str, unknown: &mut Vec<String>) -> Value {
    match value {
        Value::List(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| as_stored(item, &open_api["items"], &format!("{path}[{index}]"), unknown))
            .collect(),
        Value::Map(map) => {
            let schema_of = |key: &str| open_api["properties"].get(key).unwrap_or(&open_api["additionalProperties"]);
            let defaults =
                open_api["properties"].entries().iter().filter_map(|(key, field)| Some((key, field.get("default")?)));
            let given = map
                .iter()
                .filter(|(key, value)| !value.is_null() || schema_of(key)["nullable"].is_true())
                .map(|(key, value)| (key, value));
            let dot = if path.is_empty() { "" } else { "." };
            let fields = defaults.chain(given).filter(|(key, _)| !path.is_empty() || *key != "status");
            Value::Map(
                fields
                    .map(|(key, value)| {
                        (key.clone(), as_stored(value, schema_of(key), &format!("{path}{dot}{key}"), unknown))
                    })
                    .collect(),
            )
        }
        scalar => {
            unknown.extend((holds_placeholder(scalar) || scalar.text().contains("${")).then(|| path.to_owned()));
            scalar.clone()
        }
    }
}
