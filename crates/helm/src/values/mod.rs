//! Values: reading, layering and `--set`.
//!
//! In a tree of values a [`Value::Float`] is Go's `float64` and a [`Value::Int`] its `int64`. Helm reads every
//! number in a file as a float, which is why a million prints as `1e+06`; only `--set` makes integers.

pub(crate) mod coalesce;
mod reads;
mod set;

use std::borrow::Cow;
use std::ops::Range;

pub use forelook_template::json::make_numbers_floats;
use forelook_tree::Bytes;
use forelook_yaml::{Dialect, Map, Value};
pub use reads::ValuesRead;
pub use set::{SetAs, set};

use crate::Error;

/// Reads a values file as Helm does: all its documents merged, and every number a float.
pub fn read(file: &str, content: Bytes) -> Result<Map, Error> {
    let text = decode(file, &content)?;
    // Helm splits the file and ends its last line before it decodes it. In UTF-16 it so finds no separator, and leaves
    // half a character at the end, which goes unseen only behind a second document.
    if matches!(*content, [0xff | 0xfe, ..]) {
        let is_read_to_end = forelook_yaml::parse_all(&text, Dialect::Kubernetes).is_ok_and(|all| all.len() < 2);
        if is_read_to_end && !content.ends_with(b"\n") {
            return Err(Error::new(format!("{file}: Helm cannot read values in UTF-16; save the file as UTF-8")));
        }
        return read_document(file, &text, 0..text.len());
    }
    let text = if text.ends_with('\n') { text } else { format!("{text}\n").into() };
    let separators =
        memchr::memmem::find_iter(text.as_bytes(), b"---").filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let (mut values, mut start) = (Map::new(), 0);
    for end in separators.chain([text.len()]) {
        merge(&mut values, &read_document(file, &text, start..end)?);
        let separator = text[end..].split_inclusive('\n').next().unwrap_or_default();
        if separator.get(3..).is_some_and(|rest| !rest.trim().is_empty() && !rest.trim().starts_with('#')) {
            return Err(Error::new("only a comment may follow `---` in values").at(file, &copy_of(&text), end));
        }
        start = end + separator.len();
    }
    Ok(values)
}

/// Reads a values file as Flux's controllers do: only its first document, and every number a float.
pub fn read_first(file: &str, content: Bytes) -> Result<Map, Error> {
    let text = decode(file, &content)?;
    read_document(file, &text, 0..text.len())
}

fn decode<'c>(file: &str, content: &'c Bytes) -> Result<Cow<'c, str>, Error> {
    forelook_yaml::decode(content).map_err(|error| Error::yaml(&error, file, content, 0))
}

fn copy_of(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

fn read_document(file: &str, text: &str, range: Range<usize>) -> Result<Map, Error> {
    let start = range.start;
    let parsed = forelook_yaml::parse(&text[range], Dialect::Kubernetes);
    let mut document = parsed.map_err(|error| Error::yaml(&error, file, &copy_of(text), start))?;
    make_numbers_floats(&mut document);
    match document {
        Value::Null => Ok(Map::new()),
        Value::Map(map) => Ok(map),
        other => Err(Error::new(format!("values must be a map, not {}", other.kind())).at(file, &copy_of(text), start)),
    }
}

/// Lays `overlay` over `base` as a later `-f` does: maps merge, and anything else replaces.
pub fn merge(base: &mut Map, overlay: &Map) {
    if base.is_empty() {
        *base = overlay.clone();
        return;
    }
    let merged = overlay.iter().map(|(key, value)| match (base.get(key), value) {
        (Some(Value::Map(below)), Value::Map(above)) => {
            let mut below = below.clone();
            merge(&mut below, above);
            (key.clone(), below.into())
        }
        _ => (key.clone(), value.clone()),
    });
    *base = base.iter().cloned().chain(merged).collect();
}
