//! What makes two objects the same object.

use std::fmt;

use forelook_yaml::{Str, Value};

/// An object's identity. Its API version is no part of it. The order is by kind, group, namespace and name.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub kind: Str,
    /// Empty for the core group.
    pub group: Str,
    /// Empty if the object states none.
    pub namespace: Str,
    pub name: Str,
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.into(), group: group.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let shared = |value: &Value| if let Value::Str(text) = value { text.clone() } else { Str::new() };
        let (namespace, name) = (shared(&metadata["namespace"]), shared(&metadata["name"]));
        Self { kind: shared(&object["kind"]), group: api_group(object).into(), namespace, name }
    }

    /// `namespace/name`, or the name alone.
    pub fn qualified_name(&self) -> String {
        if self.namespace.is_empty() { self.name.to_string() } else { format!("{}/{}", self.namespace, self.name) }
    }
}

/// Such as `Deployment shop/till`.
impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.qualified_name())
    }
}

/// The group in an object's `apiVersion`.
pub fn api_group(object: &Value) -> &str {
    split_api_version(object["apiVersion"].text()).0
}

/// The group, which is empty for the core one, and the version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Gives `each` the object itself or, for a `List` or a typed list such as `ConfigMapList`, its items.
pub fn flatten_lists(object: Value, each: &mut impl FnMut(Value)) {
    match object.get("items") {
        Some(items @ (Value::List(_) | Value::Null)) if object["kind"].text().ends_with("List") => {
            items.items().iter().for_each(|item| flatten_lists(item.clone(), each));
        }
        _ => each(object),
    }
}
