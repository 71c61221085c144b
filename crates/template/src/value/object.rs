//! Go structs.

use super::Value;
use crate::Function;

/// A struct, or a pointer to one if its type's name starts with `*`.
pub trait Object: std::any::Any {
    fn type_name(&self) -> &'static str;

    /// Every field in order. As in Go, one whose name is in lower case is printed but cannot be asked for.
    fn fields(&self) -> Vec<Field>;

    /// Each takes the object as its first parameter.
    fn methods(&self) -> &'static [Function] {
        &[]
    }

    /// What `String()` returns, for a type that has it.
    fn display(&self) -> Option<String> {
        None
    }

    /// The string that stands for the object in JSON, YAML and TOML, where it is not written field by field.
    fn marshalled(&self) -> Option<String> {
        None
    }
}

#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    pub json_name: &'static str,
    pub value: Value,
}

impl Field {
    pub fn new(name: &'static str, value: impl Into<Value>) -> Self {
        Self { name, json_name: name, value: value.into() }
    }

    pub fn is_exported(&self) -> bool {
        self.name.starts_with(char::is_uppercase)
    }
}

/// A struct that is no more than its fields and methods.
pub struct Record {
    pub type_name: &'static str,
    pub fields: Vec<Field>,
    pub methods: &'static [Function],
}

impl Object for Record {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn fields(&self) -> Vec<Field> {
        self.fields.clone()
    }

    fn methods(&self) -> &'static [Function] {
        self.methods
    }
}

impl Value {
    /// A struct's field, exported or not.
    pub fn field(&self, name: impl AsRef<[u8]>) -> Option<Value> {
        let Self::Object(object) = self else { return None };
        object.fields().into_iter().find(|field| field.name.as_bytes() == name.as_ref()).map(|field| field.value)
    }
}
