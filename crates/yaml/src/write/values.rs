//! The layout of a [`Value`].

use std::fmt::Write;

use forelook_golang::float;

use super::scalars::{Place, is_simple_key};
use super::{INDENT, Library, Writer, order};
use crate::resolve::needs_quotes;
use crate::{Map, Str, Style, Value};

impl Writer<'_> {
    pub(super) fn document(&mut self, value: &Value) {
        self.value(value, if is_block(value) { 0 } else { INDENT });
        self.new_line(0);
    }

    /// Writes `value` where the line stands. Any further lines start at `indent`.
    fn value(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::Bool(flag) => self.out.push_str(if *flag { "true" } else { "false" }),
            Value::Int(number) => _ = write!(self.out, "{number}"),
            Value::Uint(number) => _ = write!(self.out, "{number}"),
            Value::Float(number) => self.float(*number),
            Value::Str(text) => self.string(text, Place::Block, indent),
            Value::Verbatim(_) => {
                let mut settled = value.clone();
                settled.settle();
                self.value(&settled, indent);
            }
            Value::List(items) if items.is_empty() => self.out.push_str("[]"),
            Value::Map(map) if map.is_empty() => self.out.push_str("{}"),
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.new_line(indent);
                    }
                    self.out.push_str("- ");
                    self.value(item, indent + INDENT);
                }
            }
            Value::Map(map) => self.map(map, indent),
        }
    }

    fn float(&mut self, number: f64) {
        if !number.is_finite() {
            return self.out.push_str(if number.is_nan() {
                ".nan"
            } else if number > 0.0 {
                ".inf"
            } else {
                "-.inf"
            });
        }
        // On its way through JSON, a whole number that fits becomes an integer.
        let whole = (self.library == Library::Kubernetes && number.fract() == 0.0).then(|| float::json(number + 0.0));
        let integer = whole.filter(|digits| digits.parse::<i64>().is_ok() || digits.parse::<u64>().is_ok());
        self.out.push_str(&integer.unwrap_or_else(|| float::shortest_g(number)));
    }

    #[inline]
    fn string(&mut self, text: &str, place: Place, indent: usize) {
        let style = if needs_quotes(text) { Style::DoubleQuoted } else { Style::Plain };
        self.scalar(text, style, place, indent);
    }

    fn map(&mut self, map: &Map, indent: usize) {
        let is_version3 = self.library == Library::Version3;
        let is_less = |a: &(Str, Value), b: &(Str, Value)| order::compare(&a.0, &b.0, is_version3).is_lt();
        if map.iter().is_sorted_by(|a, b| is_less(a, b)) {
            return self.entries(map.iter(), indent);
        }
        let mut entries: Vec<_> = map.iter().collect();
        order::sort(&mut entries, &is_less);
        self.entries(entries.into_iter(), indent);
    }

    fn entries<'v>(&mut self, entries: impl Iterator<Item = &'v (Str, Value)>, indent: usize) {
        for (index, (key, value)) in entries.enumerate() {
            if index > 0 {
                self.new_line(indent);
            }
            let mut inner = indent + INDENT;
            if !is_simple_key(key) {
                self.out.push_str("? ");
                self.string(key, Place::Block, inner);
                self.new_line(indent);
                self.out.push_str(": ");
            } else {
                self.string(key, Place::Key, inner);
                if is_block(value) {
                    if matches!(value, Value::List(_)) && self.library == Library::Kubernetes {
                        inner = indent;
                    }
                    self.out.push(':');
                    self.new_line(inner);
                } else {
                    self.out.push_str(": ");
                }
            }
            self.value(value, inner);
        }
    }
}

fn is_block(value: &Value) -> bool {
    !value.items().is_empty() || !value.entries().is_empty()
}
