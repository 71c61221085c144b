//! What [`Dialect::Kustomize`](crate::Dialect) keeps of how a document was written.

use crate::{Map, Str, Value};

/// In kustomize's dialect, the key of an extra entry in a map whose keys repeat or are not strings. That is an
/// error only if the map is written out. The entry maps each such key to its last value; the map has the first.
pub const BAD_KEY: &str = "\0";

impl Value {
    /// A string that was written in quotes or as a block, as kustomize's dialect holds it.
    pub fn quoted(text: &str) -> Self {
        if memchr::memchr(b'\n', text.as_bytes()).is_some() {
            return text.into();
        }
        marked('"', text)
    }
}

/// No plain scalar starts with `"` or `>`, so either can stand before a string to say how it was written.
pub(super) fn marked(style: char, text: &str) -> Value {
    let mut spelling = Str::with_capacity(text.len() + 1);
    spelling.push(style);
    spelling.push_str(text);
    Value::Verbatim(spelling)
}

/// Builds a map from entries that are sorted by key, with equal keys in the order written.
pub(super) fn map_with_bad_keys(entries: &[(Str, Value)], non_strings: &[Str]) -> Map {
    let groups = || entries.chunk_by(|a, b| a.0 == b.0);
    let bad = groups().filter(|group| group.len() > 1 || non_strings.binary_search(&group[0].0).is_ok());
    let bad: Map = bad.map(|group| group[group.len() - 1].clone()).collect();
    [(BAD_KEY.into(), bad.into())].into_iter().chain(groups().map(|group| group[0].clone())).collect()
}

/// Between brackets, kustomize writes a timestamp that has a colon in quotes, which leaves it a string.
pub(super) fn quote_time_of_day(item: &mut Value) {
    if let Value::Verbatim(text) = item
        && text.contains(':')
        && !text.starts_with(['"', '>'])
    {
        *item = Value::quoted(text);
    }
}
