//! Where a value is, and how a path finds it.

use std::fmt;

use forelook_object::{FieldPath, Step};
use forelook_yaml::{Str, Value};

/// Where a value is. An empty path is a whole document, and the default is the whole text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// Empty unless the text holds several documents. Then it is `group/Kind/namespace/name`, or `document 2` where
    /// they have no identities to tell them apart.
    pub resource: String,
    pub path: FieldPath,
}

/// Such as `spec.replicas` or `apps/Deployment/shop/cart:spec.replicas`. The whole text is `.`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.resource.as_str(), self.path.0.is_empty()) {
            ("", true) => f.write_str("."),
            ("", false) => self.path.fmt(f),
            (resource, true) => f.write_str(resource),
            (resource, false) => write!(f, "{resource}:{}", self.path),
        }
    }
}

/// What a key of a list item stands for where the item leaves it out.
pub fn key_default(key: &str) -> &'static str {
    if key == "protocol" { "TCP" } else { "" }
}

pub fn scalar_text(value: &Value) -> Option<Str> {
    match value {
        Value::Str(text) => Some(text.clone()),
        Value::Bool(flag) => Some(flag.to_string().into()),
        Value::Int(number) => Some(number.to_string().into()),
        Value::Uint(number) => Some(number.to_string().into()),
        Value::Float(number) => Some(number.to_string().into()),
        _ => None,
    }
}

pub fn key_text(item: &Value, key: &str) -> Str {
    scalar_text(&item[key]).unwrap_or_else(|| key_default(key).into())
}

pub fn has_keys(item: &Value, keys: &[(Str, Str)]) -> bool {
    keys.iter().all(|(key, text)| key_text(item, key) == *text)
}

/// The position in `list` of the item that `step` names.
pub fn position(list: &Value, step: &Step) -> Option<usize> {
    match step {
        Step::Field(_) => None,
        Step::Index(index) => Some(*index).filter(|index| *index < list.items().len()),
        Step::Item(keys) => list.items().iter().position(|item| has_keys(item, keys)),
    }
}

pub fn child<'v>(value: &'v Value, step: &Step) -> Option<&'v Value> {
    match step {
        Step::Field(name) => value.get(name),
        _ => position(value, step).map(|index| &value.items()[index]),
    }
}

pub fn descendant<'v>(value: &'v Value, path: &[Step]) -> Option<&'v Value> {
    path.iter().try_fold(value, child)
}
