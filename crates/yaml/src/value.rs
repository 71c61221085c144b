//! The value tree. Cloning is O(1): strings and subtrees are shared until written to.

use std::hash::{Hash, Hasher};

use ecow::{EcoString, EcoVec};

use crate::Map;

/// Text that is stored inline up to 15 bytes and shared beyond that.
pub type Str = EcoString;

/// A sequence, copied on write.
pub type List = EcoVec<Value>;

/// A YAML or JSON value.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Only for integers above `i64::MAX`.
    Uint(u64),
    Float(f64),
    Str(Str),
    /// A scalar whose spelling its typed form would lose: `1.10`, `0755`, `~`, or a string after `"` or `>`.
    /// Only [`Dialect::Kustomize`](crate::Dialect) produces it, because kustomize copies spellings between fields.
    Verbatim(Str),
    List(List),
    Map(Map),
}

static NULL: Value = Value::Null;

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is the boolean `true`.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The entry for `key`, if this is a map that has one.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.as_map_mut()?.get_mut(key)
    }

    /// The string here, or `""` for anything else.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The items here, or none for anything but a list.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or_default()
    }

    /// The entries here in key order, or none for anything but a map.
    pub fn entries(&self) -> &[(Str, Value)] {
        self.as_map().map(Map::as_slice).unwrap_or_default()
    }

    /// The map here, after replacing anything else with an empty one.
    pub fn make_map(&mut self) -> &mut Map {
        if !matches!(self, Self::Map(_)) {
            *self = Self::Map(Map::new());
        }
        let Self::Map(map) = self else { unreachable!("made a map just above") };
        map
    }

    /// The list here, after replacing anything else with an empty one.
    pub fn make_list(&mut self) -> &mut List {
        if !matches!(self, Self::List(_)) {
            *self = Self::List(List::new());
        }
        let Self::List(items) = self else { unreachable!("made a list just above") };
        items
    }

    /// What this is, for messages such as "expected a map, found a list".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Uint(_) | Self::Float(_) => "a number",
            Self::Str(_) => "a string",
            Self::Verbatim(_) => "a scalar",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::mem::discriminant(self).hash(hasher);
        match self {
            Self::Null => {}
            Self::Bool(flag) => flag.hash(hasher),
            Self::Int(number) => number.hash(hasher),
            Self::Uint(number) => number.hash(hasher),
            Self::Float(number) => number.to_bits().hash(hasher),
            Self::Str(text) | Self::Verbatim(text) => text.hash(hasher),
            Self::List(items) => items.hash(hasher),
            Self::Map(map) => map.hash(hasher),
        }
    }
}

/// `value["spec"]["path"]` is null wherever a step is missing.
impl std::ops::Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NULL)
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Bool, i64 => Int, f64 => Float, &str => Str, String => Str, Str => Str,
    List => List, Vec<Value> => List, Map => Map,
);

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_three_words() {
        assert_eq!(size_of::<Value>(), 3 * size_of::<usize>());
    }

    #[test]
    fn writing_to_a_clone_leaves_the_original_alone() {
        let original = Value::from(Map::from([("a", Value::from(Map::from([("b", Value::Int(1))])))]));
        let mut copy = original.clone();
        copy.make_map().entry("a").make_map().insert("b", 2);
        assert_eq!((&original["a"]["b"], &copy["a"]["b"]), (&Value::Int(1), &Value::Int(2)));
    }
}
