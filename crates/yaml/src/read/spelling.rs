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
        let mut spelling = Str::with_capacity(text.len() + 1);
        spelling.push('"');
        spelling.push_str(text);
        Self::Verbatim(spelling)
    }
}

/// Builds a map from entries that are sorted by key, with equal keys in the order written.
pub(super) fn map_with_bad_keys(entries: &[(Str, Value)], non_strings: &[Str]) -> Map {
    let groups = || entries.chunk_by(|a, b| a.0 == b.0);
    let bad = groups().filter(|group| group.len() > 1 || non_strings.binary_search(&group[0].0).is_ok());
    let bad: Map = bad.map(|group| group[group.len() - 1].clone()).collect();
    [(BAD_KEY.into(), bad.into())].into_iter().chain(groups().map(|group| group[0].clone())).collect()
}

/// kustomize writes a folded scalar out and reads it back, and go-yaml 3 decides whether to double a line break
/// by looking at the start of the text instead of at the next line.
pub(super) fn refold(text: &str) -> String {
    let is_writable = |c| matches!(c, '\n' | '\t' | ' '..='~' | '\u{a0}'..='\u{fffd}');
    if text.ends_with(' ') || text.contains(" \n") || !text.chars().all(is_writable) {
        return text.into();
    }
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let doubles = !is_indented(text.trim_start_matches('\n'));
    let mut rest = text.trim_start_matches('\n');
    let mut refolded = text[..text.len() - rest.len()].to_owned();
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after.trim_start_matches('\n');
        let breaks = 1 + after.len() - rest.len();
        let should_double = !is_indented(rest) && !rest.is_empty();
        let breaks = match (doubles, should_double) {
            _ if is_indented(line) || (rest.is_empty() && breaks == 1) => breaks,
            (true, false) => breaks + 1,
            (false, true) => breaks - 1,
            _ => breaks,
        };
        refolded.push_str(line);
        refolded.extend(std::iter::repeat_n('\n', breaks).chain((breaks == 0).then_some(' ')));
    }
    refolded + rest
}

/// Between brackets, kustomize writes a timestamp that has a colon in quotes, which leaves it a string.
pub(super) fn quote_time_of_day(item: &mut Value) {
    if let Value::Verbatim(text) = item
        && text.contains(':')
        && !text.starts_with('"')
    {
        *item = Value::quoted(text);
    }
}
