//! What Go's `text/template` itself provides.

use std::io::Write;

use forelook_golang::unicode::{is_print, spelled_chars};
use forelook_golang::url;

use super::compare::{equal, less, less_or_equal};
use crate::function::Action;
use crate::{Error, Function, IntType, List, Param, Value, format, function};

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::special(&["and"], &[Param::Any, Param::Any], Action::And),
    Function::special(&["or"], &[Param::Any, Param::Any], Action::Or),
    function!("not", |value: &Value| !value.is_true()),
    function!("eq", |value: &Value, others: &[Value]| equals_any(value, others)?),
    function!("ne", |a: &Value, b: &Value| !equal(a, b)?),
    function!("lt", |a: &Value, b: &Value| less(a, b)?),
    function!("le", |a: &Value, b: &Value| less_or_equal(a, b)?),
    function!("gt", |a: &Value, b: &Value| !less_or_equal(a, b)?),
    function!("ge", |a: &Value, b: &Value| !less(a, b)?),
    function!("len", |value: &Value| Value::int(length(value)? as i64)),
    function!("index", |value: &Value, keys: &[Value]| index_all(value, keys)?),
    function!("slice", |value: &Value, bounds: &[Value]| slice(value, bounds)?),
    // No value is a function.
    function!("call", |callee: &Value, _arguments: &[Value]| {
        Err::<Value, _>(Error::new(format!("non-function of type {}", callee.type_name())))?
    }),
    function!("print", |values: &[Value]| format::print(values)?),
    function!("printf", |format: &[u8], values: &[Value]| format::printf(format, values)?),
    function!("println", |values: &[Value]| [&format::join(values, b" ", format::write)?[..], b"\n"].concat()),
    function!("html", |values: &[Value]| escape_html(&escapable(values)?)),
    function!("js", |values: &[Value]| escape_js(&escapable(values)?)),
    function!("urlquery", |values: &[Value]| { url::escape(&escapable(values)?, url::Part::QueryComponent) }),
];

fn equals_any(value: &Value, others: &[Value]) -> Result<bool, Error> {
    if others.is_empty() {
        return Err(Error::new("missing argument for comparison"));
    }
    others.iter().map(|other| equal(value, other)).find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
}

fn length(value: &Value) -> Result<usize, Error> {
    match value {
        Value::Text(text) => Ok(text.len()),
        Value::Bytes(bytes) => Ok(bytes.len()),
        Value::List(list) => Ok(list.len()),
        Value::Dict(dict) => Ok(dict.len()),
        Value::Nil => Err(Error::new("len of nil pointer")),
        _ => Err(Error::new(format!("len of type {}", value.type_name()))),
    }
}

/// An index below `end`.
fn position(key: &Value, end: usize) -> Result<usize, Error> {
    let Value::Int(index, _) = key else {
        return Err(Error::new(format!("cannot index slice/array with type {}", key.type_name())));
    };
    usize::try_from(*index)
        .ok()
        .filter(|&at| at < end)
        .ok_or_else(|| Error::new(format!("index out of range: {index}")))
}

fn index_all(value: &Value, keys: &[Value]) -> Result<Value, Error> {
    if value.is_nil() {
        return Err(Error::new("index of untyped nil"));
    }
    keys.iter().try_fold(value.clone(), |value, key| index(&value, key))
}

fn index(value: &Value, key: &Value) -> Result<Value, Error> {
    let byte = |bytes: &[u8]| Ok(Value::Int(bytes[position(key, bytes.len())?].into(), IntType::Uint8));
    match (value, key) {
        (Value::Dict(dict), Value::Text(key)) => Ok(dict.get(key).unwrap_or_else(dict.go_type().zero)),
        (Value::Dict(_), _) => Err(Error::new(format!("value has type {}; should be string", key.type_name()))),
        (Value::List(list), _) => Ok(list[position(key, list.len())?].clone()),
        (Value::Text(text), _) => byte(text),
        (Value::Bytes(bytes), _) => byte(bytes),
        (Value::Nil, _) => Err(Error::new("index of nil pointer")),
        _ => Err(Error::new(format!("can't index item of type {}", value.type_name()))),
    }
}

pub(super) fn slice(value: &Value, bounds: &[Value]) -> Result<Value, Error> {
    let length = length(value)?;
    if bounds.len() > if value.as_text().is_some() { 2 } else { 3 } {
        return Err(Error::new(format!("too many slice indexes: {}", bounds.len())));
    }
    let mut positions = [0, length, length];
    for (bound, slot) in bounds.iter().zip(&mut positions) {
        *slot = position(bound, length + 1)?;
    }
    if !positions.is_sorted() {
        return Err(Error::new("invalid slice index: the indexes are out of order"));
    }
    let range = positions[0]..positions[1];
    match value {
        Value::Text(text) => Ok(text[range].into()),
        Value::Bytes(bytes) => Ok(bytes.slice(range).into()),
        Value::List(list) => Ok(List::typed(list.go_type(), list[range].to_vec()).into()),
        _ => Err(Error::new(format!("can't slice item of type {}", value.type_name()))),
    }
}

/// The escaping functions print their arguments as an action would, and a nil then counts as a string.
fn escapable(values: &[Value]) -> Result<Vec<u8>, Error> {
    format::print(&Vec::from_iter(
        values.iter().map(|value| if value.is_nil() { "<no value>".into() } else { value.clone() }),
    ))
}

fn escape_html(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for byte in text {
        out.extend_from_slice(match byte {
            0 => "\u{FFFD}".as_bytes(),
            b'"' => b"&#34;",
            b'\'' => b"&#39;",
            b'&' => b"&amp;",
            b'<' => b"&lt;",
            b'>' => b"&gt;",
            _ => std::slice::from_ref(byte),
        });
    }
    out
}

fn escape_js(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for (c, spelling) in spelled_chars(text) {
        match c {
            '\\' | '\'' | '"' => out.extend([b'\\', spelling[0]]),
            _ if matches!(c, '<' | '>' | '&' | '=') || !(is_print(c) || c == '\x7f') => {
                let _ = write!(out, "\\u{:04X}", u32::from(c));
            }
            _ => out.extend_from_slice(spelling),
        }
    }
    out
}
