//! Defaults, conditions and reflection.

use std::borrow::Cow;

use crate::limits::Walk;
use crate::{Context, Error, Function, Value, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("default", |fallback: &Value, given: &[Value]| {
        given.first().filter(|value| value.is_true()).unwrap_or(fallback)
    }),
    function!("empty", |value: &Value| !value.is_true()),
    function!("coalesce", |values: &[Value]| values.iter().find(|value| value.is_true()).cloned()),
    function!("all", |values: &[Value]| values.iter().all(Value::is_true)),
    function!("any", |values: &[Value]| values.iter().any(Value::is_true)),
    function!("ternary", |yes: &Value, no: &Value, condition: bool| if condition { yes } else { no }),
    function!("fail", |message: Cow<str>| Err::<Value, _>(Error::new(message))?),
    function!("typeOf", |value: &Value| value.type_name()),
    function!("kindOf", |value: &Value| value.kind()),
    function!("typeIs", |name: &[u8], value: &Value| name == value.type_name().as_bytes()),
    function!("kindIs", |name: &[u8], value: &Value| name == value.kind().as_bytes()),
    function!("typeIsLike", |name: Cow<str>, value: &Value| {
        name == value.type_name() || Some(&*name) == value.type_name().strip_prefix('*')
    }),
    function!("deepEqual", context, |a: &Value, b: &Value| contains(context, std::slice::from_ref(a), b)?),
    function!("deepCopy" | "mustDeepCopy", context, |value: &Value| deep_copy(context, value)?),
];

/// Whether any of the items is deeply equal to `wanted`.
pub(super) fn contains(context: &mut Context, items: &[Value], wanted: &Value) -> Result<bool, Error> {
    if let Value::Text(text) = wanted {
        context.budget.spend(items.len() * (1 + text.len() / 64) / 16)?;
        return Ok(items.iter().any(|item| item.as_text() == Some(text)));
    }
    for item in items {
        let walk = Walk::default();
        let is_equal = item.deep_equal(wanted, &walk)?;
        context.budget.spend(walk.weight())?;
        if is_equal {
            return Ok(true);
        }
    }
    Ok(false)
}

fn deep_copy(context: &mut Context, value: &Value) -> Result<Value, Error> {
    if value.is_nil() {
        return Err(Error::new("cannot copy nil"));
    }
    let walk = Walk::default();
    let copy = value.deep_copy(&walk)?;
    context.budget.account_nodes(&copy, walk.weight())?;
    Ok(copy)
}
