//! Values: reading, layering and `--set`.
//!
//! In a tree of values a [`Value::Float`] is Go's `float64` and a [`Value::Int`] its `int64`. Helm reads every
//! number in a file as a float, which is why a million prints as `1e+06`; only `--set` makes integers.

pub(crate) mod coalesce;
mod reads;
mod set;

pub use forelook_template::json::make_numbers_floats;
use forelook_tree::Bytes;
use forelook_yaml::{Dialect, Map, Value};
pub use reads::ValuesRead;
pub use set::{SetAs, set};

use crate::Error;

/// Reads a values file as Helm does: all its documents merged, and every number a float.
pub fn read(file: &str, content: Bytes) -> Result<Map, Error> {
    let text = forelook_yaml::decode(&content).map_err(|error| Error::yaml(&error, file, &content, 0))?;
    // Helm reads line by line, and so ends the last one.
    let text = if text.ends_with('\n') { text } else { format!("{text}\n").into() };
    let separators =
        memchr::memmem::find_iter(text.as_bytes(), b"---").filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let (mut values, mut start) = (Map::new(), 0);
    for end in separators.chain([text.len()]) {
        let parsed = forelook_yaml::parse(&text[start..end], Dialect::Kubernetes);
        let mut document = parsed.map_err(|error| Error::yaml(&error, file, &content, start))?;
        make_numbers_floats(&mut document);
        match document {
            Value::Null => {}
            Value::Map(map) => merge(&mut values, &map),
            other => {
                return Err(Error::new(format!("values must be a map, not {}", other.kind())).at(file, &content, start));
            }
        }
        let separator = text[end..].split_inclusive('\n').next().unwrap_or_default();
        if separator.get(3..).is_some_and(|rest| !rest.trim().is_empty() && !rest.trim().starts_with('#')) {
            return Err(Error::new("only a comment may follow `---` in values").at(file, &content, end));
        }
        start = end + separator.len();
    }
    Ok(values)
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
