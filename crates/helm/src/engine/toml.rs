//! `toToml` and `fromToml`, as the BurntSushi library does them.

use forelook_golang::float::shortest_g;
use forelook_golang::unicode::lossy;
use forelook_template::{Context, Dict, Error, Field, Function, List, ListType, Value, function};
use forelook_yaml::Str;
use toml::de::{DeTable, DeValue};

use super::functions::as_map;

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("toToml", context, |value: &Value| encode(context, value)?.unwrap_or_else(String::from)),
    function!("mustToToml", context, |value: &Value| encode(context, value)?.map_err(Error::new)?),
    function!("fromToml", context, |text: &[u8]| as_map(decode(context, text), "")?),
]);

fn decode(context: &mut Context, text: &[u8]) -> Result<Value, Error> {
    let text = str::from_utf8(text).map_err(|_| Error::new("toml: the text is not UTF-8"))?;
    let table = DeTable::parse(text).map_err(|error| Error::new(format!("toml: {}", error.message())))?;
    let value =
        convert(&DeValue::Table(table.into_inner()), text).ok_or_else(|| Error::new("toml: value out of range"))?;
    context.adopt(&value.to_tree()?).map(|_| value)
}

fn convert(value: &DeValue, source: &str) -> Option<Value> {
    Some(match value {
        DeValue::String(text) => Value::from(&**text),
        DeValue::Integer(number) => Value::int64(i64::from_str_radix(number.as_str(), number.radix()).ok()?),
        DeValue::Float(number) => Value::Float(number.as_str().parse().ok()?),
        DeValue::Boolean(truth) => Value::Bool(*truth),
        DeValue::Datetime(time) => ["2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05", "2006-01-02", "15:04:05"]
            .into_iter()
            .find_map(|layout| Value::parse_time(layout, &time.to_string()))?,
        DeValue::Array(items) => {
            let has_headers =
                items.first().is_some_and(|first| first.get_ref().is_table() && source[first.span()].starts_with("[["));
            let items = items.iter().map(|item| convert(item.get_ref(), source)).collect::<Option<_>>()?;
            List::typed(if has_headers { ListType::DICTS } else { ListType::ANY }, items).into()
        }
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, value)| Some((&**key.get_ref(), convert(value.get_ref(), source)?)));
            entries.collect::<Option<Dict>>()?.into()
        }
    })
}

/// The text, or the complaint that `toToml` gives in its place.
fn encode(context: &mut Context, value: &Value) -> Result<Result<String, &'static str>, Error> {
    if value.is_nil() {
        return Err(Error::new("cannot encode nil"));
    }
    // Refuses a value that is too large or holds itself, so that the writer need not.
    context.admit(value)?;
    let mut writer = Writer { out: String::new(), path: Vec::new() };
    Ok(writer.entry(value).map(|()| writer.out))
}

#[derive(PartialEq)]
enum Shape {
    Nil,
    Plain,
    Table,
    Tables,
}

fn shape(value: &Value) -> Result<Shape, &'static str> {
    Ok(match value {
        Value::Dict(dict) if !dict.is_nil() => Shape::Table,
        Value::Object(object) if object.marshalled().is_none() => Shape::Table,
        Value::List(list) if !list.is_nil() => {
            let shapes = list.iter().map(shape).collect::<Result<Vec<_>, _>>()?;
            if shapes.contains(&Shape::Nil) {
                return Err("toml: cannot encode array with nil element");
            }
            if !shapes.is_empty() && shapes.iter().all(|shape| *shape == Shape::Table) {
                Shape::Tables
            } else {
                Shape::Plain
            }
        }
        Value::Nil | Value::Absent | Value::Dict(_) | Value::List(_) => Shape::Nil,
        _ => Shape::Plain,
    })
}

/// A table's entries, with those that are tables themselves last.
fn entries(table: &Value) -> Result<Vec<(Str, Value)>, &'static str> {
    let all = match table {
        Value::Object(object) => object
            .fields()
            .into_iter()
            .filter(Field::is_exported)
            .map(|field| (field.name.into(), field.value))
            .collect(),
        _ => table.as_dict().map(Dict::entries).unwrap_or_default(),
    };
    let (mut plain, mut tables) = (Vec::new(), Vec::new());
    for entry in all {
        if matches!(shape(&entry.1)?, Shape::Table | Shape::Tables) { &mut tables } else { &mut plain }.push(entry);
    }
    Ok([plain, tables].concat())
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\x08' => "\\b".into(),
        '\t' => "\\t".into(),
        '\n' => "\\n".into(),
        '\x0c' => "\\f".into(),
        '\r' => "\\r".into(),
        _ if c.is_ascii_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

fn key_text(key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if is_bare { key.into() } else { quoted(key) }
}

struct Writer {
    out: String,
    /// The keys that lead here, quoted as needed.
    path: Vec<String>,
}

impl Writer {
    fn entry(&mut self, value: &Value) -> Result<(), &'static str> {
        let indent = "  ".repeat(self.path.len().saturating_sub(1));
        match (shape(value)?, value, self.path.last()) {
            (Shape::Table, _, None) => self.table(value)?,
            (Shape::Table, ..) => {
                self.out += if self.path.len() == 1 && !self.out.is_empty() { "\n" } else { "" };
                self.out += &format!("{indent}[{}]\n", self.path.join("."));
                self.table(value)?;
            }
            (Shape::Tables, _, None) => return Err("toml: top-level values must be Go maps or structs"),
            (Shape::Tables, Value::List(tables), _) => {
                for table in tables.iter() {
                    self.out += if self.out.is_empty() { "" } else { "\n" };
                    self.out += &format!("{indent}[[{}]]\n", self.path.join("."));
                    self.table(table)?;
                }
            }
            (_, Value::List(_), None) | (Shape::Plain, _, None) => self.out += &inline(value)?,
            (Shape::Plain, _, Some(key)) => self.out += &format!("{indent}{key} = {}\n", inline(value)?),
            _ => {}
        }
        Ok(())
    }

    fn table(&mut self, table: &Value) -> Result<(), &'static str> {
        for (key, value) in entries(table)? {
            self.path.push(key_text(&key));
            self.entry(&value)?;
            self.path.pop();
        }
        Ok(())
    }
}

fn inline(value: &Value) -> Result<String, &'static str> {
    let plain = || lossy(&value.to_text().unwrap_or_default()).into_owned();
    Ok(match value {
        Value::Float(number) if number.is_nan() => "nan".into(),
        Value::Float(number) if number.is_infinite() => number.to_string(),
        Value::Float(number) => {
            let digits = shortest_g(*number);
            if digits.contains(['.', 'e']) { digits } else { digits + ".0" }
        }
        Value::Text(_) => quoted(&plain()),
        Value::Bytes(bytes) => format!("{:?}", &bytes[..]),
        Value::List(items) => format!("[{}]", items.iter().map(inline).collect::<Result<Vec<_>, _>>()?.join(", ")),
        _ if shape(value)? == Shape::Table => {
            let (entries, mut out) = (entries(value)?, String::from("{"));
            for (index, (key, value)) in entries.iter().enumerate() {
                // The library leaves a comma behind when the last entry is a nil that it skips.
                let comma = if index + 1 < entries.len() { ", " } else { "" };
                if shape(value)? != Shape::Nil {
                    out += &format!("{} = {}{comma}", key_text(key), inline(value)?);
                }
            }
            out + "}"
        }
        Value::Object(object) if value.type_name() == "time.Time" => object.marshalled().unwrap_or_default(),
        Value::Object(_) => quoted(&plain()),
        _ => plain(),
    })
}
