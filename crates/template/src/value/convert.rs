//! Between template values and YAML trees.

use base64::prelude::*;
use forelook_golang::unicode::lossy;
use forelook_yaml::{self as yaml, Str};

use super::{Dict, Field, IntType, Text, Value};
use crate::Error;
use crate::limits::Walk;

/// An integer becomes an `int64`.
impl From<&yaml::Value> for Value {
    fn from(value: &yaml::Value) -> Self {
        match value {
            yaml::Value::Null => Self::Nil,
            yaml::Value::Bool(truth) => Self::Bool(*truth),
            yaml::Value::Int(number) => Self::int64(*number),
            yaml::Value::Uint(number) => Self::Int(number.cast_signed(), IntType::Uint64),
            yaml::Value::Float(number) => Self::Float(*number),
            yaml::Value::Str(text) | yaml::Value::Verbatim(text) => text.clone().into(),
            yaml::Value::List(items) => Self::List(items.iter().collect()),
            yaml::Value::Map(map) => Self::Dict(map.clone().into()),
        }
    }
}

/// The text as a map key or a YAML string, which must be UTF-8.
pub(crate) fn to_str(text: &Text) -> Str {
    Str::try_from(text.clone()).unwrap_or_else(|_| lossy(text).into())
}

impl Value {
    /// The tree that Go's `encoding/json` would make of the value.
    pub fn to_tree(&self) -> Result<yaml::Value, Error> {
        self.tree(&Walk::default())
    }

    fn tree(&self, walk: &Walk) -> Result<yaml::Value, Error> {
        let _level = walk.enter()?;
        Ok(match self {
            Self::Nil | Self::Absent => yaml::Value::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(bits, IntType::Uint64) if *bits < 0 => yaml::Value::Uint(bits.cast_unsigned()),
            Self::Int(number, _) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::Complex(..) => return Err(Error::new("json: unsupported type: complex128")),
            Self::Text(text) => {
                let text = to_str(text);
                walk.count_text(&text)?;
                text.into()
            }
            Self::Bytes(bytes) => {
                walk.count_bytes(bytes.len())?;
                BASE64_STANDARD.encode(&**bytes).into()
            }
            Self::List(list) if list.is_nil() => yaml::Value::Null,
            Self::List(list) => {
                let mut items = yaml::List::with_capacity(list.len());
                for item in list.iter() {
                    items.push(item.tree(walk)?);
                }
                items.into()
            }
            Self::Dict(dict) if dict.is_nil() => yaml::Value::Null,
            Self::Dict(dict) => dict.tree(walk)?.into(),
            Self::Object(object) => match object.marshalled() {
                Some(text) => text.into(),
                None => {
                    let fields = object.fields().into_iter().filter(Field::is_exported);
                    let entries = fields.map(|field| Ok((field.json_name, field.value.tree(walk)?)));
                    entries.collect::<Result<yaml::Map, Error>>()?.into()
                }
            },
        })
    }
}

impl Dict {
    pub fn to_tree(&self) -> Result<yaml::Map, Error> {
        self.tree(&Walk::default())
    }

    fn tree(&self, walk: &Walk) -> Result<yaml::Map, Error> {
        if let Some(map) = self.as_frozen() {
            self.note_whole_read();
            walk.count_tree(&map)?;
            return Ok(map);
        }
        let mut entries = ecow::EcoVec::with_capacity(self.len());
        for (key, value) in self.entries() {
            walk.count_text(&key)?;
            entries.push((key, value.tree(walk)?));
        }
        Ok(yaml::Map::from_sorted(entries))
    }
}
