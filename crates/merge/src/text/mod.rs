//! Reads each format, and writes values with as much of the given texts as fits them.

mod block;
mod comments;
mod documents;
mod flat;
mod flow;
mod json;
mod outline;
mod spelling;
mod spot;
mod toml;
mod yaml;

use std::borrow::Cow;

use forelook_object::Step;
use forelook_yaml::{Dialect, Value};

pub use self::documents::outlines;
pub use self::outline::Entry;
use crate::{Error, Format};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The documents that are not null, as they were written.
pub fn documents(format: Format, text: &str) -> Result<Vec<Value>, Error> {
    let plain = &*without_encoding(text);
    Ok(match format {
        _ if plain.trim_ascii().is_empty() => Vec::new(),
        Format::Text => vec![text.into()],
        Format::Kubernetes | Format::Yaml => {
            let all = forelook_yaml::parse_all(plain, Dialect::Kubernetes)?.into_iter();
            all.map(|document| document.value).filter(|value| !value.is_null()).collect()
        }
        Format::Json => Vec::from_iter(Some(forelook_yaml::json::parse(plain)?).filter(|value| !value.is_null())),
        Format::Toml => vec![toml::read(plain)?],
        Format::Properties | Format::Env | Format::Ini => vec![flat::outline(format, plain)?.value],
    })
}

fn without_encoding(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    if text.contains("\r\n") { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// The text with nothing but whole lines, each ended by a line feed.
pub fn whole_lines(format: Format, text: &str) -> Cow<'_, str> {
    let text = without_encoding(text);
    if text.is_empty() || text.ends_with('\n') {
        return text;
    }
    let mut text = text.into_owned();
    if matches!(format, Format::Kubernetes | Format::Yaml) {
        yaml::strip_last_block_scalar(&mut text);
    }
    (text + "\n").into()
}

/// Equality, but for the type of a whole number, which writing may change.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Int(int), Value::Float(float)) | (Value::Float(float), Value::Int(int)) => *int as f64 == *float,
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && same(&a.1, &b.1))
        }
        _ => a == b,
    }
}

/// Whether `text` reads as `objects`.
fn holds(format: Format, text: &str, objects: &[Value]) -> bool {
    let wanted =
        Vec::from_iter(objects.iter().filter(|it| !format.is_always_map() || **it != Value::Map(Default::default())));
    let found = crate::parse(format, text);
    found.is_ok_and(|found| found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| same(a, b)))
}

/// The texts that a new one is made from. It follows `local`, except where only `source` differs from `base`.
pub struct Rewrite<'a> {
    pub format: Format,
    pub base: Option<&'a str>,
    pub local: &'a str,
    pub source: Option<&'a str>,
    /// A place where it follows `source` in any case: an object's position, then fields and positions.
    pub taken: Option<(usize, Vec<Step>)>,
}

impl Rewrite<'_> {
    /// A text that holds exactly `objects`.
    pub fn to(&self, objects: &[Value]) -> Result<String, Error> {
        let texts =
            [self.base, Some(self.local), self.source].map(|text| whole_lines(self.format, text.unwrap_or_default()));
        let texts = texts.each_ref().map(|text| &**text);
        let text = match (self.format, objects) {
            (_, []) => return Ok(String::new()),
            (Format::Text, [Value::Str(text)]) => return Ok(text.to_string()),
            (Format::Text, _) => None,
            (Format::Toml, [document]) => toml::write(texts, document, self.taken.as_ref().map(|(_, way)| &**way))?,
            _ => documents::write(self.format, texts, objects, self.taken.as_ref())?,
        };
        let candidates = text.iter().flat_map(|text| {
            let is_unterminated = !self.local.is_empty() && !self.local.ends_with('\n');
            text.strip_suffix('\n').filter(|_| is_unterminated).into_iter().chain([text.as_str()])
        });
        let checked = candidates.map(|text| self.encoded(text)).find(|text| holds(self.format, text, objects));
        checked.ok_or_else(|| Error::new(format!("the {:?} format cannot hold this key or value", self.format)))
    }

    /// With the local text's line ends and byte order mark.
    fn encoded(&self, text: &str) -> String {
        let mark = if self.local.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        match self.local.split_once('\n') {
            Some((first_line, _)) if first_line.ends_with('\r') => [mark, &text.replace('\n', "\r\n")].concat(),
            _ => [mark, text].concat(),
        }
    }
}
