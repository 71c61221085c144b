//! `.name`: a method, a map's key or a struct's field.

use super::{Evaluator, Frame, MissingKey};
use crate::syntax::{Arguments, Expr, Kind, Span};
use crate::{Error, Function, Value};

#[inline]
pub(super) fn find_method(methods: &'static [Function], name: &[u8]) -> Option<&'static Function> {
    // Keys mostly start in lower case, and methods never do.
    if methods.is_empty() || !name[0].is_ascii_uppercase() {
        return None;
    }
    methods.iter().find(|method| method.names.iter().any(|candidate| candidate.as_bytes() == name))
}

/// The names in `.a.b`.
pub(super) fn names(source: &[u8], span: Span) -> impl Iterator<Item = &[u8]> {
    source[span.range()][1..].split(|&byte| byte == b'.')
}

impl Evaluator<'_> {
    /// Follows the names of a [`Kind::Fields`] or [`Kind::Chain`], giving `arguments` to the last.
    pub(super) fn fields(&mut self, expr: &Expr, arguments: Option<&Arguments>, frame: &Frame) -> Result<Value, Error> {
        let (mut value, span) = match &expr.kind {
            Kind::Fields(None, span) => (frame.dot.clone(), *span),
            Kind::Fields(Some(slot), span) => (self.variable(*slot, frame).clone(), *span),
            Kind::Chain(base, span) => (self.evaluate(base, frame)?, *span),
            _ => unreachable!("only these have names to follow"),
        };
        let mut unread = span.range().len();
        for name in names(frame.source, span) {
            unread -= 1 + name.len();
            value = match self.step(&value, name, arguments.filter(|_| unread == 0), frame) {
                Ok(next) => next,
                Err(error) if error.is_unplaced() => return Err(error.with_nil_path(self.nil_path(expr, frame))),
                Err(error) => return Err(error),
            };
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn step(
        &mut self,
        receiver: &Value,
        name: &[u8],
        arguments: Option<&Arguments>,
        frame: &Frame,
    ) -> Result<Value, Error> {
        let methods = match receiver {
            Value::Dict(dict) => dict.go_type().methods,
            Value::List(list) => list.go_type().methods,
            Value::Object(object) => object.methods(),
            Value::Int(_, int_type) => crate::functions::time::integer_methods(*int_type),
            _ => &[],
        };
        if let Some(method) = find_method(methods, name) {
            return self.call(method, Some(receiver), arguments.unwrap_or(&Arguments::default()), frame);
        }
        let found = match (receiver, self.missing_key) {
            (Value::Absent, MissingKey::Absent | MissingKey::Zero) => Some(Value::Absent),
            _ if arguments.is_some() => None,
            (Value::Dict(dict), MissingKey::Zero) => dict.get(name).or_else(|| Some((dict.go_type().zero)())),
            (Value::Dict(dict), MissingKey::Absent) => dict.get(name).or(Some(Value::Absent)),
            (Value::Dict(dict), MissingKey::Error) => dict.get(name),
            (Value::Object(_), _) if name[0].is_ascii_uppercase() => receiver.field(name),
            _ => None,
        };
        found.ok_or_else(|| no_such_field(receiver, name, arguments.is_some()))
    }
}

#[cold]
fn no_such_field(receiver: &Value, name: &[u8], has_arguments: bool) -> Error {
    let name = String::from_utf8_lossy(name);
    Error::new(match receiver {
        Value::Nil | Value::Absent => format!("nil pointer evaluating .{name}"),
        Value::Dict(_) | Value::Object(_) if has_arguments => format!("{name} is not a method but has arguments"),
        Value::Dict(_) => format!("map has no entry for key {name:?}"),
        _ => format!("can't evaluate field {name} in type {}", receiver.type_name()),
    })
}
