//! A file as text, and that text as documents that each stand alone.

use std::borrow::Cow;

use forelook_yaml::{Content, Dialect, Value, json};

use crate::{Error, File};

pub(crate) struct Document<'t> {
    /// `None` if it was not written as YAML of its own, and must be written anew.
    pub text: Option<Cow<'t, str>>,
    /// Where its content starts in the file.
    pub line: usize,
    pub value: Value,
}

pub(crate) fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// The text with every line, the last too, ending in `\n`. kubectl reads a last block scalar that way.
pub fn plain_lines<'t>(text: impl Into<Cow<'t, str>>) -> Cow<'t, str> {
    let mut text = text.into();
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.to_mut().push('\n');
    }
    text
}

pub(crate) fn text_of(file: &File) -> Result<Cow<'_, str>, Error> {
    let decoded = forelook_yaml::decode(&file.content);
    let text = plain_lines(decoded.map_err(|error| file.error(error.position().line, error.message()))?);
    if let Some(at) = memchr::memchr(0, text.as_bytes()) {
        let message = "it holds a NUL character, so it is binary, or UTF-16 without a byte-order mark";
        return Err(file.error(count_lines(&text[..at]) + 1, message));
    }
    Ok(text)
}

/// The documents that are not empty. As for kubectl, an alias cannot reach into an earlier one.
pub(crate) fn read<'t>(file: &File, text: &'t str, is_json: bool) -> Result<Vec<Document<'t>>, Error> {
    let mut documents = Vec::new();
    let pieces = if is_json { vec![(1, text)] } else { pieces(text) };
    for (line, piece) in pieces {
        let located = |error: forelook_yaml::Error| file.error(line + error.position().line - 1, error.message());
        if is_json || piece.trim_start().starts_with(['{', '[']) {
            match json_values(file, piece, line) {
                Ok(values) => {
                    documents.extend(values);
                    continue;
                }
                Err(error) if is_json => return Err(error),
                Err(_) => {}
            }
        }
        for parsed in forelook_yaml::parse_all(piece, Dialect::Kubernetes).map_err(located)? {
            if let Some(offset) = second_kind(piece) {
                let message = "`kind` is given twice; is a `---` missing between two objects?";
                return Err(file.error(line + count_lines(&piece[..offset]), message));
            }
            let line = line + count_lines(&piece[..parsed.offset]);
            documents.push(Document { text: Some(without_blank_end(piece).into()), line, value: parsed.value });
        }
    }
    documents.retain(|document| match &document.value {
        Value::Map(map) => !map.is_empty(),
        Value::List(items) => !items.is_empty(),
        other => !other.is_null(),
    });
    Ok(documents)
}

/// What lies between the `---` and `...` lines, each with the line on which it starts.
fn pieces(text: &str) -> Vec<(usize, &str)> {
    let mut pieces = Vec::new();
    let (mut start, mut start_line) = (0, 1);
    let line_starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
    for (at, line) in line_starts.zip(1..) {
        if let [b'-', b'-', b'-', b' ' | b'\t' | b'\n', ..] | [b'.', b'.', b'.', b' ' | b'\t' | b'\n', ..] =
            text.as_bytes()[at..]
        {
            let piece = &text[start..at];
            let is_directive = |line: &str| line.starts_with('%') || is_blank_or_comment(line);
            if !piece.lines().all(is_directive) {
                pieces.push((start_line, piece));
            }
            (start, start_line) = (text.len() - text[at + 3..].trim_start_matches([' ', '\t']).len(), line);
        }
    }
    pieces.push((start_line, &text[start..]));
    for (line, piece) in &mut pieces {
        // Files that were joined may each have had a byte-order mark.
        let rest = piece.trim_start_matches(['\n', '\u{feff}']);
        *line += count_lines(&piece[..piece.len() - rest.len()]);
        *piece = rest;
    }
    pieces
}

pub(crate) fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().bytes().next().is_none_or(|first| first == b'#')
}

/// Drops the empty lines at the end, unless they could belong to a block scalar that keeps them, such as `|+`.
pub(crate) fn without_blank_end(text: &str) -> &str {
    let keeps = |at: usize| text[..at].trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(['|', '>']);
    if !text.ends_with("\n\n") || memchr::memchr_iter(b'+', text.as_bytes()).any(keeps) {
        return text;
    }
    &text[..=text.trim_end_matches('\n').len()]
}

/// Of two equal keys the last wins, which would lose an object, or put a Secret's text into another's Unit.
fn second_kind(text: &str) -> Option<usize> {
    let count = usize::from(text.starts_with("kind:")) + memchr::memmem::find_iter(text.as_bytes(), "\nkind:").count();
    let nodes = (count > 1).then(|| forelook_yaml::parse_nodes(text).ok())??;
    let Content::Map { entries, .. } = &nodes.first()?.content else { return None };
    entries.iter().filter(|(key, _)| key.text() == Some("kind")).nth(1).map(|(key, _)| key.span.start)
}

/// One JSON value after another, as `jq` prints them.
fn json_values<'t>(file: &File, mut rest: &str, mut line: usize) -> Result<Vec<Document<'t>>, Error> {
    let mut documents = Vec::new();
    loop {
        line += count_lines(&rest[..rest.len() - rest.trim_start().len()]);
        rest = rest.trim_start();
        if rest.is_empty() {
            return Ok(documents);
        }
        let (value, length) = match json::parse(rest) {
            Ok(value) => (value, rest.len()),
            Err(error) => match rest.split_at_checked(error.offset()).map(|(head, tail)| (json::parse(head), tail)) {
                Some((Ok(value), tail)) if tail.starts_with('{') => (value, error.offset()),
                _ => return Err(file.error(line + error.position().line - 1, error.message())),
            },
        };
        documents.push(Document { text: None, line, value });
        line += count_lines(&rest[..length]);
        rest = &rest[length..];
    }
}
