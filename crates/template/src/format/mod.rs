//! Go's `fmt`: what `printf`, `print` and a bare action write.

mod directive;
mod scalar;

pub(crate) use directive::printf;
use forelook_golang::unicode::push_char;

use crate::limits::{Walk, check_text};
use crate::{Error, IntType, Object, Text, Value, functions};

#[derive(Clone, Copy, Default)]
struct Flags {
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    /// `%+v`
    field_names: bool,
    /// `%#v`
    go_syntax: bool,
    width: usize,
    precision: Option<usize>,
}

struct Printer<'o> {
    out: &'o mut Vec<u8>,
    flags: Flags,
    /// Inside the complaint about a verb, where `String()` is not called.
    is_complaining: bool,
}

/// Writes the value as `%v` does.
pub(crate) fn write(out: &mut Vec<u8>, value: &Value) -> Result<(), Error> {
    Printer::new(out).argument(value, 'v')
}

/// Writes the value as `{{ . }}` does.
pub(crate) fn write_action(out: &mut Vec<u8>, value: &Value) -> Result<(), Error> {
    match value {
        Value::Nil | Value::Absent => out.extend(b"<no value>"),
        Value::Object(object) if object.display().is_none() => {
            Printer::new(out).structure(&**object, 'v', &Walk::default())?;
        }
        _ => write(out, value)?,
    }
    Ok(())
}

/// Like `fmt.Sprint`, which puts a space between two operands only if neither is a string.
pub(crate) fn print(values: &[Value]) -> Result<Vec<u8>, Error> {
    let mut out = Vec::new();
    for (index, value) in values.iter().enumerate() {
        if index > 0 && value.as_text().is_none() && values[index - 1].as_text().is_none() {
            out.push(b' ');
        }
        write(&mut out, value)?;
    }
    Ok(out)
}

/// Writes each value with `write`, and `separator` between them.
pub(crate) fn join<'v>(
    values: impl IntoIterator<Item = &'v Value>,
    separator: &[u8],
    write: impl Fn(&mut Vec<u8>, &Value) -> Result<(), Error>,
) -> Result<Vec<u8>, Error> {
    let mut out = Vec::with_capacity(64);
    for (index, value) in values.into_iter().enumerate() {
        out.extend_from_slice(if index > 0 { separator } else { b"" });
        write(&mut out, value)?;
        check_text(out.len())?;
    }
    Ok(out)
}

impl Value {
    /// What Sprig's `toString` gives.
    pub fn to_text(&self) -> Result<Text, Error> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Bytes(bytes) => Ok(Text::from(&bytes[..])),
            _ => print(std::slice::from_ref(self)).map(Text::from),
        }
    }
}

impl<'o> Printer<'o> {
    fn new(out: &'o mut Vec<u8>) -> Self {
        Self { out, flags: Flags::default(), is_complaining: false }
    }

    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn argument(&mut self, value: &Value, verb: char) -> Result<(), Error> {
        let walk = Walk::default();
        match (value, verb) {
            (Value::Nil | Value::Absent, 'v' | 'T') => self.pad(b"<nil>"),
            (_, 'T') => self.string(value.type_name().as_bytes()),
            (Value::Nil | Value::Absent, _) | (_, 'p' | 'w') => self.complain(value, verb, &walk)?,
            _ => self.value(value, verb, &walk)?,
        }
        Ok(())
    }

    /// Writes `%!d(string=text)`.
    fn complain(&mut self, value: &Value, verb: char, walk: &Walk) -> Result<(), Error> {
        self.put("%!");
        push_char(self.out, verb);
        self.put("(");
        self.is_complaining = true;
        self.typed(value, walk)?;
        self.is_complaining = false;
        self.put(")");
        Ok(())
    }

    fn typed(&mut self, value: &Value, walk: &Walk) -> Result<(), Error> {
        if !value.is_nil() {
            self.put(value.type_name());
            self.put("=");
        }
        self.value(value, 'v', walk)
    }

    /// What the value's `String()` gives, if it has one and the verb uses it.
    fn displayed(&self, value: &Value, verb: char) -> Option<String> {
        if self.is_complaining || self.flags.go_syntax || !matches!(verb, 'v' | 's' | 'q' | 'x' | 'X') {
            return None;
        }
        match value {
            Value::Object(object) => object.display(),
            Value::Int(number, int_type) => functions::time::display_integer(*number, *int_type),
            _ => None,
        }
    }

    fn value(&mut self, value: &Value, verb: char, walk: &Walk) -> Result<(), Error> {
        let _level = walk.enter()?;
        let suits_verb = match (self.displayed(value, verb), value) {
            (Some(text), _) => self.text(text.as_bytes(), verb),
            (_, Value::Nil | Value::Absent) => {
                self.put(if self.flags.go_syntax { "interface {}(nil)" } else { "<nil>" });
                true
            }
            (_, Value::Bool(truth)) => self.boolean(*truth, verb),
            (_, Value::Int(bits, int_type)) => self.integer(int_type.widen(*bits), int_type.is_unsigned(), verb),
            (_, Value::Float(number)) => self.float(*number, verb),
            (_, Value::Complex(real, imaginary)) => self.complex(*real, *imaginary, verb),
            (_, Value::Text(text)) => self.text(text, verb),
            (_, Value::Bytes(bytes)) if matches!(verb, 's' | 'q' | 'x' | 'X') => self.text(bytes, verb),
            (_, Value::Bytes(bytes)) => {
                let numbers = bytes.iter().map(|&byte| (None, Value::Int(byte.into(), IntType::Uint8)));
                return self.container(("[]byte", "[", "]"), false, numbers, verb, walk);
            }
            (_, Value::List(list)) => {
                let items = list.iter().map(|item| (None, item.clone()));
                return self.container((value.type_name(), "[", "]"), list.is_nil(), items, verb, walk);
            }
            (_, Value::Dict(dict)) => {
                let entries = dict.entries().into_iter().map(|(key, value)| (Some(key.into()), value));
                return self.container((value.type_name(), "map[", "]"), dict.is_nil(), entries, verb, walk);
            }
            (_, Value::Object(object)) => {
                self.put(if value.kind() == "ptr" { "&" } else { "" });
                return self.structure(&**object, verb, walk);
            }
        };
        if suits_verb { check_text(self.out.len()) } else { self.complain(value, verb, walk) }
    }

    fn container(
        &mut self,
        (type_name, open, close): (&str, &str, &str),
        is_nil: bool,
        entries: impl Iterator<Item = (Option<Value>, Value)>,
        verb: char,
        walk: &Walk,
    ) -> Result<(), Error> {
        let (open, separator, close) = match (self.flags.go_syntax, is_nil) {
            (false, _) => (open, " ", close),
            (true, false) => ("{", ", ", "}"),
            (true, true) => ("(nil", "", ")"),
        };
        self.put(if self.flags.go_syntax { type_name } else { "" });
        self.put(open);
        for (index, (key, value)) in entries.enumerate() {
            self.put(if index > 0 { separator } else { "" });
            if let Some(key) = key {
                self.value(&key, verb, walk)?;
                self.put(":");
            }
            self.value(&value, verb, walk)?;
        }
        self.put(close);
        Ok(())
    }

    fn structure(&mut self, object: &dyn Object, verb: char, walk: &Walk) -> Result<(), Error> {
        let Flags { go_syntax, field_names, .. } = self.flags;
        self.put(if go_syntax { object.type_name().trim_start_matches('*') } else { "" });
        self.put("{");
        for (index, field) in object.fields().iter().enumerate() {
            if index > 0 {
                self.put(if go_syntax { ", " } else { " " });
            }
            if go_syntax || field_names {
                self.put(field.name);
                self.put(":");
            }
            self.value(&field.value, verb, walk)?;
        }
        self.put("}");
        Ok(())
    }
}
