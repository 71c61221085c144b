//! Cutting, joining and searching strings. As in Go, positions count bytes.

use forelook_golang::strconv::write_quoted;
use forelook_golang::unicode::{self, spelled_chars, trim_space};
use memchr::memmem;

use crate::limits::{check_items, check_text};
use crate::{Dict, DictType, Error, Function, List, Text, Value, format, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("hello", || "Hello!"),
    function!("toString", |value: &Value| value.to_text()?),
    function!("toStrings", |value: &Value| to_strings(value)?),
    function!("trim", |text: &Text| part_of(text, trim_space(text))),
    function!("trimAll" | "trimall", |unwanted: &[u8], text: &Text| {
        let is_unwanted = |c| unicode::chars(unwanted).any(|candidate| candidate == c);
        part_of(text, unicode::trim_end(unicode::trim_start(text, is_unwanted), is_unwanted))
    }),
    function!("trimPrefix", |prefix: &[u8], text: &Text| part_of(text, text.strip_prefix(prefix).unwrap_or(text))),
    function!("trimSuffix", |suffix: &[u8], text: &Text| part_of(text, text.strip_suffix(suffix).unwrap_or(text))),
    function!("trunc", |count: i64, text: &Text| {
        let kept = text.len().min(count.unsigned_abs() as usize);
        part_of(text, if count < 0 { &text[text.len() - kept..] } else { &text[..kept] })
    }),
    function!("substr", |start: i64, end: i64, text: &[u8]| substring(start, end, text)?),
    function!("abbrev", |width: i64, text: &[u8]| abbreviate(text, 0, width)),
    function!("abbrevboth", |offset: i64, width: i64, text: &[u8]| abbreviate(text, offset, width)),
    function!("repeat", |count: i64, text: &[u8]| repeat(text, count)?),
    function!("contains", |part: &[u8], text: &[u8]| memmem::find(text, part).is_some()),
    function!("hasPrefix", |prefix: &[u8], text: &[u8]| text.starts_with(prefix)),
    function!("hasSuffix", |suffix: &[u8], text: &[u8]| text.ends_with(suffix)),
    function!("replace", |old: &[u8], new: &[u8], text: &Text| replace(text, old, new)?),
    function!("indent", |spaces: i64, text: &[u8]| indent(b"", spaces, text)?),
    function!("nindent", |spaces: i64, text: &[u8]| indent(b"\n", spaces, text)?),
    function!("wrap", |width: i64, text: &[u8]| wrap(text, width, b"", false)?),
    function!("wrapWith", |width: i64, separator: &[u8], text: &[u8]| wrap(text, width, separator, true)?),
    function!("plural", |one: &Text, many: &Text, count: i64| if count == 1 { one } else { many }.clone()),
    function!("cat", |values: &[Value]| format::join(not_nil(values), b" ", format::write)?),
    function!("quote", |values: &[Value]| format::join(not_nil(values), b" ", |out, value| {
        value.to_text().map(|text| write_quoted(out, &text, b'"', false))
    })?),
    function!("squote", |values: &[Value]| format::join(not_nil(values), b" ", |out, value| {
        out.push(b'\'');
        format::write(out, value).map(|()| out.push(b'\''))
    })?),
    function!("join", |separator: &[u8], value: &Value| format::join(&*to_strings(value)?, separator, format::write)?),
    function!("splitList", |separator: &[u8], text: &[u8]| List::strings(split(text, separator, -1)?)),
    function!("split", |separator: &[u8], text: &[u8]| numbered(split(text, separator, -1)?)),
    function!("splitn", |separator: &[u8], most: i64, text: &[u8]| numbered(split(text, separator, most)?)),
];

/// A part of `whole` as a string, without a copy if it is all of it.
fn part_of(whole: &Text, part: &[u8]) -> Text {
    if part.len() == whole.len() { whole.clone() } else { part.into() }
}

fn not_nil(values: &[Value]) -> impl Iterator<Item = &Value> {
    values.iter().filter(|value| !value.is_nil())
}

/// The value as a `[]string`, without nils. What is not a list counts as a list of one.
pub(super) fn to_strings(value: &Value) -> Result<List, Error> {
    let list = if value.kind() == "slice" { value.to_list()? } else { List::from_iter([value]) };
    if list.go_type().name == "[]string" {
        return Ok(list);
    }
    let mut bytes = 0;
    let texts = not_nil(&list).map(|item| {
        let text = item.to_text()?;
        bytes += if item.as_text().is_some() { 0 } else { text.len() };
        check_text(bytes).map(|()| text)
    });
    Ok(List::strings(texts.collect::<Result<Vec<_>, _>>()?))
}

fn substring(start: i64, end: i64, text: &[u8]) -> Result<&[u8], Error> {
    let runs_to_end = start >= 0 && !(0..=text.len() as i64).contains(&end);
    let end = if runs_to_end { Some(text.len()) } else { usize::try_from(end).ok() };
    end.and_then(|end| text.get(start.max(0) as usize..end)).ok_or_else(|| Error::new("slice bounds out of range"))
}

fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    if width < 4 || (offset > 0 && width < 7) || text.len() as i64 <= width {
        return text.into();
    }
    let kept = width as usize - 3;
    let offset = (offset.max(0) as usize).min(text.len() - kept);
    if offset <= 4 {
        return [&text[..kept], b"..."].concat();
    }
    [&b"..."[..], &abbreviate(&text[offset..], 0, kept as i64)].concat()
}

fn repeat(text: &[u8], count: i64) -> Result<Vec<u8>, Error> {
    let count = usize::try_from(count).map_err(|_| Error::new("negative repeat count"))?;
    check_text(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

fn indent(prefix: &[u8], spaces: i64, text: &[u8]) -> Result<Vec<u8>, Error> {
    let spaces = usize::try_from(spaces).map_err(|_| Error::new("negative indent"))?;
    let lines = 1 + memchr::memchr_iter(b'\n', text).count();
    let length = spaces.saturating_mul(lines).saturating_add(prefix.len() + text.len());
    check_text(length)?;
    let mut out = Vec::with_capacity(length);
    out.extend_from_slice(prefix);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]) {
        out.resize(out.len() + spaces, b' ');
        out.extend_from_slice(&text[start..end]);
        start = end;
    }
    Ok(out)
}

fn replace(text: &Text, old: &[u8], new: &[u8]) -> Result<Text, Error> {
    let mut parts = split(text, old, -1)?;
    if old.is_empty() {
        parts = [&b""[..]].into_iter().chain(parts).chain([&b""[..]]).collect();
    }
    check_text(new.len().saturating_mul(parts.len() - 1))?;
    Ok(if parts.len() == 1 { text.clone() } else { parts.join(new).into() })
}

/// Like `strings.SplitN`.
fn split<'t>(text: &'t [u8], separator: &[u8], most: i64) -> Result<Vec<&'t [u8]>, Error> {
    if most == 0 || (text.is_empty() && separator.is_empty()) {
        return Ok(Vec::new());
    }
    let (mut parts, mut rest) = (Vec::new(), text);
    while parts.len() as i64 + 1 != most {
        let end = match separator {
            [] => spelled_chars(rest).next().map(|(_, bytes)| bytes.len()).filter(|&end| end < rest.len()),
            [byte] => memchr::memchr(*byte, rest),
            _ => memmem::find(rest, separator),
        };
        let Some(end) = end else { break };
        parts.push(&rest[..end]);
        check_items(parts.len())?;
        rest = &rest[end + separator.len()..];
    }
    parts.push(rest);
    Ok(parts)
}

fn numbered(parts: Vec<&[u8]>) -> Dict {
    let entries = parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}"), part));
    entries.collect::<Dict>().with_type(DictType::STRINGS)
}

fn wrap(mut text: &[u8], width: i64, separator: &[u8], breaks_words: bool) -> Result<Vec<u8>, Error> {
    let (width, separator) = (width.max(1) as usize, if separator.is_empty() { b"\n" } else { separator });
    let mut out = Vec::new();
    while text.len() > width {
        let (end, next) = match memchr::memrchr(b' ', &text[..=width]) {
            _ if text[0] == b' ' => {
                text = &text[1..];
                continue;
            }
            Some(space) => (space, space + 1),
            None if breaks_words => (width, width),
            None => match memchr::memchr(b' ', text) {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        out.extend_from_slice(&text[..end]);
        out.extend_from_slice(separator);
        check_text(out.len())?;
        text = &text[next..];
    }
    out.extend_from_slice(text);
    Ok(out)
}
