//! Reads YAML as `sigs.k8s.io/yaml` reads it into a Go struct.

use forelook_golang::float;
use forelook_yaml::{Map, Value};

/// The fields of a struct. Errors name the field.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'v>(&'v [(forelook_yaml::Str, Value)]);

impl<'v> Fields<'v> {
    /// Null counts as a struct with nothing set.
    pub fn of(value: &'v Value, name: &str) -> Result<Self, String> {
        match value {
            Value::Map(_) | Value::Null => Ok(Self(value.entries())),
            _ => Err(mismatch(name, "a map", value)),
        }
    }

    /// The field, if it is there and not null. Go ignores the case of a name.
    pub fn get(self, name: &str) -> Option<&'v Value> {
        self.0.iter().rfind(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null()).map(|(_, value)| value)
    }

    pub fn fields(self, name: &str) -> Result<Self, String> {
        self.get(name).map_or(Ok(Self(&[])), |value| Self::of(value, name))
    }

    pub fn string(self, name: &str) -> Result<String, String> {
        self.get(name).map_or(Ok(String::new()), |value| string(value, name))
    }

    pub fn flag(self, name: &str) -> Result<bool, String> {
        self.get(name).map_or(Ok(false), |value| value.as_bool().ok_or_else(|| mismatch(name, "true or false", value)))
    }

    pub fn list<T>(self, name: &str, read: impl Fn(&Value, &str) -> Result<T, String>) -> Result<Vec<T>, String> {
        let items =
            self.get(name).map_or(Ok(&[][..]), |value| value.as_list().ok_or_else(|| mismatch(name, "a list", value)));
        items?.iter().map(|item| read(item, name)).collect()
    }

    /// A `map[string]string`, or `None` for a nil one.
    pub fn string_map(self, name: &str) -> Result<Option<Map>, String> {
        let entries = self.fields(name)?.0.iter().map(|(key, value)| match value {
            Value::Str(_) => Ok((key.clone(), value.clone())),
            _ => Ok((key.clone(), string(value, key)?.into())),
        });
        self.get(name).map(|_| entries.collect()).transpose()
    }
}

/// Any scalar is taken for a string, though a float keeps only single precision.
pub(crate) fn string(value: &Value, name: &str) -> Result<String, String> {
    Ok(match value {
        Value::Null => String::new(),
        Value::Str(text) | Value::Verbatim(text) => text.into(),
        Value::Bool(truth) => truth.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Float(number) if (*number as f32).is_infinite() => if *number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        Value::Float(number) => float::shortest_g(*number as f32),
        Value::List(_) | Value::Map(_) => return Err(mismatch(name, "a string", value)),
    })
}

fn mismatch(name: &str, wanted: &str, found: &Value) -> String {
    format!("`{name}` must be {wanted}, not {}", found.kind())
}
