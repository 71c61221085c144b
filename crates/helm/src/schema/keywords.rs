//! Which keywords each draft has, and what each may hold. This stands in for the meta-schemas.

use forelook_golang::regex;
use forelook_yaml::Value;

use super::assertions::{TYPES, are_unique, number};
use super::formats;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
}

impl Draft {
    pub fn from_url(url: &str) -> Option<Self> {
        let url = url.strip_prefix("http://").or(url.strip_prefix("https://"))?;
        Some(match url.strip_suffix('#').unwrap_or(url).strip_prefix("json-schema.org/")? {
            "draft-04/schema" => Self::V4,
            "draft-06/schema" => Self::V6,
            "draft-07/schema" => Self::V7,
            "draft/2019-09/schema" => Self::V2019,
            "draft/2020-12/schema" | "schema" => Self::V2020,
            _ => return None,
        })
    }

    pub fn id_keyword(self) -> &'static str {
        if self == Self::V4 { "id" } else { "$id" }
    }

    /// Before 2019, nothing beside a `$ref` counts.
    pub fn ignores_siblings(self, schema: &Value) -> bool {
        self < Self::V2019 && schema.get("$ref").is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Schema,
    /// A boolean is allowed even in draft 4.
    SchemaOrFlag,
    Schemas,
    SchemaOrSchemas,
    NamedSchemas,
    PatternSchemas,
    /// Schemas that apply only where something refers to them.
    Definitions,
    NamedSchemasOrNames,
    NamedNames,
    Names,
    Reference,
    Identifier,
    Anchor,
    Types,
    Choices,
    Pattern,
    Count,
    Positive,
    Number,
    Flag,
    Text,
    List,
    Anything,
}

/// `None` for a word that the draft does not know, which is ignored.
pub(super) fn shape(keyword: &str, draft: Draft) -> Option<Shape> {
    use Draft::{V4, V6, V7, V2019, V2020};
    let (since, shape) = match keyword {
        "type" => (V4, Shape::Types),
        "title" | "description" | "format" | "$schema" => (V4, Shape::Text),
        "properties" => (V4, Shape::NamedSchemas),
        "patternProperties" => (V4, Shape::PatternSchemas),
        "additionalProperties" => (V4, Shape::SchemaOrFlag),
        "additionalItems" if draft < V2020 => (V4, Shape::SchemaOrFlag),
        "items" if draft < V2020 => (V4, Shape::SchemaOrSchemas),
        "items" | "not" => (V4, Shape::Schema),
        "allOf" | "anyOf" | "oneOf" => (V4, Shape::Schemas),
        "definitions" => (V4, Shape::Definitions),
        "dependencies" => (V4, Shape::NamedSchemasOrNames),
        "required" => (V4, Shape::Names),
        "$ref" => (V4, Shape::Reference),
        "id" if draft == V4 => (V4, Shape::Text),
        "enum" => (V4, Shape::Choices),
        "pattern" => (V4, Shape::Pattern),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => (V4, Shape::Count),
        "multipleOf" => (V4, Shape::Positive),
        "exclusiveMinimum" | "exclusiveMaximum" if draft == V4 => (V4, Shape::Flag),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => (V4, Shape::Number),
        "uniqueItems" => (V4, Shape::Flag),
        "$id" => (V6, Shape::Identifier),
        "const" => (V6, Shape::Anything),
        "contains" | "propertyNames" => (V6, Shape::Schema),
        "if" | "then" | "else" => (V7, Shape::Schema),
        "examples" => (V7, Shape::List),
        "$comment" | "contentMediaType" | "contentEncoding" => (V7, Shape::Text),
        "readOnly" | "writeOnly" => (V7, Shape::Flag),
        "$defs" => (V2019, Shape::Definitions),
        "$anchor" => (V2019, Shape::Anchor),
        "$recursiveRef" => (V2019, Shape::Reference),
        "$recursiveAnchor" if draft == V2019 => (V2019, Shape::Flag),
        "deprecated" => (V2019, Shape::Flag),
        "dependentSchemas" => (V2019, Shape::NamedSchemas),
        "dependentRequired" => (V2019, Shape::NamedNames),
        "minContains" | "maxContains" => (V2019, Shape::Count),
        "unevaluatedItems" | "unevaluatedProperties" => (V2019, Shape::Schema),
        "prefixItems" => (V2020, Shape::Schemas),
        "$dynamicRef" => (V2020, Shape::Reference),
        "$dynamicAnchor" => (V2020, Shape::Anchor),
        _ => return None,
    };
    (draft >= since).then_some(shape)
}

impl Shape {
    /// Whether the value has this shape. What is inside its schemas is not looked at.
    pub fn fits(self, value: &Value, draft: Draft) -> bool {
        let is_schema = |value: &Value| value.as_map().is_some() || (draft > Draft::V4 && value.as_bool().is_some());
        let is_type = |value: &Value| TYPES.contains(&value.text());
        let is_pattern = |pattern: &str| regex::translate(pattern).is_ok();
        let map_of = |fits: &dyn Fn(&Value) -> bool| value.as_map().is_some_and(|map| map.values().all(fits));
        let set_of = |value: &Value, may_be_empty: bool, fits: &dyn Fn(&Value) -> bool| {
            value
                .as_list()
                .is_some_and(|items| (may_be_empty || !items.is_empty()) && items.iter().all(fits) && are_unique(items))
        };
        let are_names = |value: &Value| set_of(value, draft > Draft::V4, &|name| name.as_str().is_some());
        let is_reference =
            || value.as_str().is_some_and(|url| draft == Draft::V4 || formats::is_valid("uri-reference", url));
        match self {
            Self::Schema => is_schema(value),
            Self::SchemaOrFlag => is_schema(value) || value.as_bool().is_some(),
            Self::Schemas => !value.items().is_empty() && value.items().iter().all(is_schema),
            Self::SchemaOrSchemas => is_schema(value) || Self::Schemas.fits(value, draft),
            Self::NamedSchemas | Self::Definitions => map_of(&is_schema),
            Self::PatternSchemas => {
                map_of(&is_schema) && value.entries().iter().all(|(pattern, _)| is_pattern(pattern))
            }
            Self::NamedSchemasOrNames => map_of(&|entry| is_schema(entry) || are_names(entry)),
            Self::NamedNames => map_of(&are_names),
            Self::Names => are_names(value),
            Self::Reference => is_reference(),
            Self::Identifier => {
                is_reference()
                    && (draft < Draft::V2019 || value.text().split_once('#').is_none_or(|(_, name)| name.is_empty()))
            }
            Self::Anchor => {
                value.text().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                    && value.text().chars().all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c))
            }
            Self::Types => is_type(value) || set_of(value, false, &is_type),
            Self::Choices if draft < Draft::V2019 => set_of(value, false, &|_| true),
            Self::Choices | Self::List => value.as_list().is_some(),
            Self::Pattern => value.as_str().is_some_and(is_pattern),
            Self::Count => number(value).is_some_and(|count| count >= 0.0 && count.fract() == 0.0),
            Self::Positive => number(value).is_some_and(|number| number > 0.0),
            Self::Number => number(value).is_some(),
            Self::Flag => value.as_bool().is_some(),
            Self::Text => value.as_str().is_some(),
            Self::Anything => true,
        }
    }

    /// The schemas that a value of this shape holds, each with its key if it has one.
    pub fn subschemas(self, value: &Value) -> impl Iterator<Item = (&str, &Value)> {
        let (unnamed, named) = match self {
            Self::Schema | Self::SchemaOrFlag | Self::Schemas | Self::SchemaOrSchemas => {
                (value.as_list().unwrap_or(std::slice::from_ref(value)), &[][..])
            }
            Self::NamedSchemas | Self::PatternSchemas | Self::Definitions | Self::NamedSchemasOrNames => {
                (&[][..], value.entries())
            }
            _ => (&[][..], &[][..]),
        };
        let all =
            unnamed.iter().map(|schema| ("", schema)).chain(named.iter().map(|(key, schema)| (key.as_str(), schema)));
        all.filter(|(_, schema)| schema.as_map().is_some())
    }
}
