//! The values that templates compute with. They keep Go's type, because templates can see it.

mod convert;
mod dict;
mod list;
mod object;
mod reads;
mod release;

use std::rc::Rc;

use bytes::Bytes;
pub(crate) use convert::to_str;
pub use dict::{Dict, DictType};
use ecow::EcoBytes;
use forelook_yaml::Str;
pub use list::{List, ListType};
pub use object::{Field, Object, Record};
pub use reads::Reads;

use crate::Error;
use crate::limits::Walk;

/// A Go string: bytes, inline up to 15 and shared beyond that.
pub type Text = EcoBytes;

/// Which of Go's integer types a number has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    /// The `i64` holds the bits of a `u64`.
    Uint64,
    Duration,
    Month,
    Weekday,
}

impl IntType {
    pub(crate) fn is_unsigned(self) -> bool {
        matches!(self, Self::Uint8 | Self::Uint64)
    }

    pub(crate) fn widen(self, bits: i64) -> i128 {
        if self.is_unsigned() { bits.cast_unsigned().into() } else { bits.into() }
    }

    /// The name of the type, and of the built-in type beneath it.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Int => ("int", "int"),
            Self::Int64 => ("int64", "int64"),
            Self::Uint8 => ("uint8", "uint8"),
            Self::Uint64 => ("uint64", "uint64"),
            Self::Duration => ("time.Duration", "int64"),
            Self::Month => ("time.Month", "int"),
            Self::Weekday => ("time.Weekday", "int"),
        }
    }
}

#[derive(Clone, Default)]
pub enum Value {
    /// A nil held in a map or list. Asking it for a field is an error.
    #[default]
    Nil,
    /// What a nil becomes once it has been through a pipeline. Its fields are absent too, which is why
    /// `(.a).b` is safe where `.a.b` is not.
    Absent,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Complex(f64, f64),
    Text(Text),
    /// A `[]byte`.
    Bytes(Rc<Bytes>),
    List(List),
    Dict(Dict),
    Object(Rc<dyn Object>),
}

impl Value {
    pub fn int(number: i64) -> Self {
        Self::Int(number, IntType::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil | Self::Absent)
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        if let Self::Dict(dict) = self { Some(dict) } else { None }
    }

    pub(crate) fn as_object<T: Object>(&self) -> Option<&T> {
        if let Self::Object(object) = self { (&**object as &dyn std::any::Any).downcast_ref() } else { None }
    }

    /// Whether `if` takes its first branch. Sprig's `empty` is the opposite.
    #[inline]
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil | Self::Absent => false,
            Self::Bool(truth) => *truth,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Dict(dict) => !dict.is_empty(),
            Self::Object(_) => true,
        }
    }

    /// What `%T` prints.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil | Self::Absent => "<nil>",
            Self::Int(_, int_type) => int_type.names().0,
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => list.go_type().name,
            Self::Dict(dict) => dict.go_type().name,
            Self::Object(object) => object.type_name(),
            _ => self.kind(),
        }
    }

    /// The name of the `reflect.Kind`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil | Self::Absent => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, int_type) => int_type.names().1,
            Self::Float(_) => "float64",
            Self::Complex(..) => "complex128",
            Self::Text(_) => "string",
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Dict(_) => "map",
            Self::Object(object) if object.type_name().starts_with('*') => "ptr",
            Self::Object(_) => "struct",
        }
    }

    /// The value as a list, if it is any kind of Go slice.
    pub(crate) fn to_list(&self) -> Result<List, Error> {
        match self {
            Self::List(list) => Ok(list.clone()),
            Self::Bytes(bytes) => {
                crate::limits::check_items(bytes.len())?;
                Ok(bytes.iter().map(|&byte| Self::Int(byte.into(), IntType::Uint8)).collect())
            }
            _ => Err(Error::new(format!("expected a list, found {}", self.type_name()))),
        }
    }

    /// Like `reflect.DeepEqual`, to which `1` and `1.0` differ.
    pub(crate) fn deep_equal(&self, other: &Self, walk: &Walk) -> Result<bool, Error> {
        let _level = walk.enter()?;
        let all_equal = |pairs: &mut dyn Iterator<Item = (&Self, &Self)>| {
            pairs.map(|(a, b)| a.deep_equal(b, walk)).find(|equal| !matches!(equal, Ok(true))).unwrap_or(Ok(true))
        };
        Ok(match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a, a_type), Self::Int(b, b_type)) => (a, a_type) == (b, b_type),
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Complex(a, a_imaginary), Self::Complex(b, b_imaginary)) => (a, a_imaginary) == (b, b_imaginary),
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            _ if self.type_name() != other.type_name() => false,
            (Self::List(a), Self::List(b)) => {
                (a.is_nil(), a.len()) == (b.is_nil(), b.len()) && all_equal(&mut a.iter().zip(b.iter()))?
            }
            (Self::Dict(a), Self::Dict(b)) if a.is_same(b) => true,
            (Self::Dict(a), Self::Dict(b)) => {
                (a.is_nil(), a.len()) == (b.is_nil(), b.len()) && {
                    let (a, b) = (a.entries(), b.entries());
                    a.iter().zip(&b).all(|(a, b)| a.0 == b.0)
                        && all_equal(&mut a.iter().zip(&b).map(|(a, b)| (&a.1, &b.1)))?
                }
            }
            (Self::Object(a), Self::Object(b)) => {
                all_equal(&mut a.fields().iter().zip(&b.fields()).map(|(a, b)| (&a.value, &b.value)))?
            }
            _ => self.is_nil(),
        })
    }

    /// A copy that shares no map with the original.
    pub(crate) fn deep_copy(&self, walk: &Walk) -> Result<Self, Error> {
        let _level = walk.enter()?;
        Ok(match self {
            Self::Dict(dict) => Self::Dict(dict.deep_copy(walk)?),
            Self::List(list) if !list.is_empty() => {
                let items = list.iter().map(|item| item.deep_copy(walk)).collect::<Result<_, _>>()?;
                Self::List(List::typed(list.go_type(), items))
            }
            _ => self.clone(),
        })
    }
}

/// `Text::from` copies byte by byte unless it is optimised, which would make tests on long strings crawl.
#[inline]
fn copy(bytes: &[u8]) -> Text {
    if bytes.len() < 256 {
        return bytes.into();
    }
    let mut text = Text::with_capacity(bytes.len());
    text.extend_from_slice(bytes);
    text
}

macro_rules! value_from {
    ($($source:ty => |$input:ident| $conversion:expr),* $(,)?) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from($input: $source) -> Self {
                $conversion
            }
        }
    )*};
}

value_from!(
    bool => |truth| Self::Bool(truth),
    f64 => |number| Self::Float(number),
    Text => |text| Self::Text(text),
    Str => |text| Self::Text(text.into()),
    &[u8] => |text| Self::Text(copy(text)),
    Vec<u8> => |text| text.as_slice().into(),
    &str => |text| text.as_bytes().into(),
    String => |text| text.as_bytes().into(),
    Bytes => |bytes| Self::Bytes(Rc::new(bytes)),
    List => |list| Self::List(list),
    Dict => |dict| Self::Dict(dict),
    &Value => |value| value.clone(),
    Option<Value> => |value| value.unwrap_or_default(),
);

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_is_three_words_and_an_error_one() {
        assert_eq!(size_of::<super::Value>(), 3 * size_of::<usize>());
        assert_eq!(size_of::<crate::Error>(), size_of::<usize>());
    }
}
