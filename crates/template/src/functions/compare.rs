//! `eq` and `lt`, from which the other comparisons follow.

use std::rc::Rc;

use crate::limits::Walk;
use crate::{Error, Value};

fn is_basic(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Int(..) | Value::Float(_) | Value::Complex(..) | Value::Text(_))
}

fn is_nil_reference(value: &Value) -> bool {
    match value {
        Value::List(list) => list.is_nil(),
        Value::Dict(dict) => dict.is_nil(),
        _ => value.is_nil(),
    }
}

#[cold]
fn incompatible(a: &Value, b: &Value) -> Error {
    Error::new(format!("incompatible types for comparison: {} and {}", a.type_name(), b.type_name()))
}

pub(super) fn equal(a: &Value, b: &Value) -> Result<bool, Error> {
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => Ok(a == b),
        (Value::Int(a, a_type), Value::Int(b, b_type)) => Ok(a_type.widen(*a) == b_type.widen(*b)),
        _ if a.is_nil() || b.is_nil() => Ok(is_nil_reference(a) && is_nil_reference(b)),
        _ if a.kind() != b.kind() => Err(incompatible(a, b)),
        (Value::Object(one), Value::Object(other)) if a.kind() == "ptr" => Ok(Rc::ptr_eq(one, other)),
        _ if is_basic(a) || a.kind() == "struct" => a.deep_equal(b, &Walk::default()),
        _ if is_nil_reference(a) || is_nil_reference(b) => Ok(is_nil_reference(a) && is_nil_reference(b)),
        _ => Err(Error::new(format!("non-comparable type {}", b.type_name()))),
    }
}

pub(super) fn less(a: &Value, b: &Value) -> Result<bool, Error> {
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => Ok(a < b),
        (Value::Int(a, a_type), Value::Int(b, b_type)) => Ok(a_type.widen(*a) < b_type.widen(*b)),
        (Value::Float(a), Value::Float(b)) => Ok(a < b),
        _ if is_basic(a) && is_basic(b) && a.kind() != b.kind() => Err(incompatible(a, b)),
        _ => Err(Error::new(format!("invalid type for comparison: {} and {}", a.type_name(), b.type_name()))),
    }
}

pub(super) fn less_or_equal(a: &Value, b: &Value) -> Result<bool, Error> {
    Ok(less(a, b)? || equal(a, b)?)
}
