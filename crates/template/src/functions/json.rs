//! JSON as templates read and write it.

use forelook_golang::json_syntax;
use forelook_golang::unicode::lossy;
use forelook_yaml::json::{self, Format};
use forelook_yaml::{self as yaml, Str};

use crate::limits::Walk;
use crate::{Context, Error, Field, Function, Value, function};

const RAW: Format = Format { pretty: false, escape_html: false };

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("toJson", |value: &Value| or_empty(write(value, Format::COMPACT))?),
    function!("toPrettyJson", |value: &Value| or_empty(write(value, Format::PRETTY))?),
    function!("mustToJson", |value: &Value| write(value, Format::COMPACT)?),
    function!("mustToPrettyJson", |value: &Value| write(value, Format::PRETTY)?),
    function!("toRawJson" | "mustToRawJson", |value: &Value| write(value, RAW)?),
    function!("fromJson", context, |text: &[u8]| or_empty(read(context, text))?),
    function!("mustFromJson", context, |text: &[u8]| read(context, text)?),
]);

/// For functions that hide their errors. A limit that was passed still ends the render.
pub fn or_empty<T: Default>(result: Result<T, Error>) -> Result<T, Error> {
    result.or_else(|error| if error.is_limit() { Err(error) } else { Ok(T::default()) })
}

/// Makes every integer a float, as Go does when it reads JSON into `interface {}`.
pub fn make_numbers_floats(tree: &mut yaml::Value) {
    match tree {
        yaml::Value::Int(number) => *tree = yaml::Value::Float(*number as f64),
        yaml::Value::Uint(number) => *tree = yaml::Value::Float(*number as f64),
        yaml::Value::List(items) => items.make_mut().iter_mut().for_each(make_numbers_floats),
        yaml::Value::Map(map) => map.iter_mut().for_each(|(_, value)| make_numbers_floats(value)),
        _ => {}
    }
}

/// Like `json.Unmarshal` into `interface {}`, with Go's words for an error.
pub fn read(context: &mut Context, text: &[u8]) -> Result<Value, Error> {
    let explained = |error: yaml::Error| Error::new(json_syntax::explain(text).unwrap_or_else(|| error.to_string()));
    let mut tree = json::parse(&lossy(text)).map_err(explained)?;
    make_numbers_floats(&mut tree);
    context.adopt(&tree)
}

/// The value as a tree that JSON can hold.
pub fn to_finite_tree(value: &Value) -> Result<yaml::Value, Error> {
    value.to_tree().and_then(|tree| check_finite(&tree).map(|()| tree))
}

fn check_finite(tree: &yaml::Value) -> Result<(), Error> {
    match tree {
        yaml::Value::Float(number) if !number.is_finite() => Err(Error::new("json: unsupported value: not finite")),
        yaml::Value::List(items) => items.iter().try_for_each(check_finite),
        yaml::Value::Map(map) => map.values().try_for_each(check_finite),
        _ => Ok(()),
    }
}

fn write(value: &Value, format: Format) -> Result<String, Error> {
    let mut writer = Writer { out: String::new(), format };
    writer.value(value, 0, &Walk::default())?;
    Ok(writer.out)
}

/// Writes what a tree cannot carry: the order of a struct's fields, and bytes that are not UTF-8.
struct Writer {
    out: String,
    format: Format,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize, walk: &Walk) -> Result<(), Error> {
        let _level = walk.enter()?;
        match value {
            Value::Text(text) => self.text(text),
            Value::List(list) if !list.is_empty() => {
                self.collection("[]", list.iter().map(|item| (None, item.clone())), depth, walk)?;
            }
            Value::Dict(dict) if !dict.is_empty() && dict.as_frozen().is_none() => {
                self.collection("{}", dict.entries().into_iter().map(|(key, value)| (Some(key), value)), depth, walk)?;
            }
            Value::Object(object) if object.marshalled().is_none() => {
                let fields = object.fields().into_iter().filter(Field::is_exported);
                self.collection("{}", fields.map(|field| (Some(field.json_name.into()), field.value)), depth, walk)?;
            }
            _ => json::write_at_depth(&mut self.out, &to_finite_tree(value)?, self.format, depth),
        }
        crate::limits::check_text(self.out.len())
    }

    fn text(&mut self, text: &[u8]) {
        if let Ok(text) = str::from_utf8(text) {
            return json::write_string(&mut self.out, text, self.format);
        }
        self.out.push('"');
        for chunk in text.utf8_chunks() {
            let quoted = json::to_string(&chunk.valid().into(), self.format);
            self.out += &quoted[1..quoted.len() - 1];
            self.out += &"\\ufffd".repeat(chunk.invalid().len());
        }
        self.out.push('"');
    }

    fn new_line(&mut self, depth: usize) {
        if self.format.pretty {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
    }

    fn collection(
        &mut self,
        brackets: &str,
        children: impl Iterator<Item = (Option<Str>, Value)>,
        depth: usize,
        walk: &Walk,
    ) -> Result<(), Error> {
        for (index, (key, value)) in children.enumerate() {
            self.out += if index == 0 { &brackets[..1] } else { "," };
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.text(key.as_bytes());
                self.out += if self.format.pretty { ": " } else { ":" };
            }
            self.value(&value, depth + 1, walk)?;
        }
        self.new_line(depth);
        self.out += &brackets[1..];
        Ok(())
    }
}
