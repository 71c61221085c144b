//! The outline of Java properties, dotenv and INI files.

use foldhash::HashMap;
use forelook_yaml::{Str, Value};

use super::comments::split_detached;
use super::outline::{Entry, Layout, indentation, leading_lines, line_end, next_line};
use crate::{Error, Format};

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// Reads the entry that a text starts with.
type ReadEntry = fn(&str) -> Result<Entry<'_>, &'static str>;

pub fn outline(format: Format, text: &str) -> Result<Entry<'_>, Error> {
    let (marks, read): (&[char], ReadEntry) = match format {
        Format::Properties => (&['#', '!'], property),
        Format::Env => (&['#'], variable),
        _ => (&['#', ';'], setting),
    };
    let is_filler = |line: &str| line.trim_ascii().is_empty() || line.trim_ascii_start().starts_with(marks);
    let header = split_detached(&text[..leading_lines(text, is_filler)]).0;
    let (mut at, mut children, mut section_start) = (header.len(), Vec::<Entry>::new(), 0);
    let mut section_counts: HashMap<Str, usize> = HashMap::default();
    loop {
        let start = at + leading_lines(&text[at..], is_filler);
        if start == text.len() {
            break;
        }
        let mut entry = read(&text[start..]).map_err(|message| Error::at(text, start, message))?;
        entry.above = &text[at..start];
        at = next_line(text, start + entry.head.len() + entry.body.len());
        entry.text = &text[start..at];
        match children.last_mut() {
            Some(section) if section.is_block() && !entry.is_block() => {
                section.text = &text[section_start..at];
                section.children.push(entry);
                continue;
            }
            _ if entry.is_block() => {
                // Some programs add up sections of one name and others count them, so they are kept apart.
                let name = entry.key.take().unwrap_or_default();
                let count = section_counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
                entry.key = Some(if *count == 1 { name } else { format!("{name}#{count}").into() });
                section_start = start;
            }
            _ => {}
        }
        children.push(entry);
    }
    children.iter_mut().filter(|child| child.is_block()).for_each(|section| section.value = map(&section.children));
    let (value, layout) = (map(&children), Layout::Block { is_compact: false });
    Ok(Entry {
        value,
        above: header,
        layout,
        children,
        foot: &text[at..],
        text: &text[header.len()..],
        ..Entry::default()
    })
}

fn map(entries: &[Entry]) -> Value {
    Value::Map(entries.iter().map(|entry| (entry.key.clone().unwrap_or_default(), entry.value.clone())).collect())
}

/// An entry whose value is spelled from `start` to `end`.
fn leaf<'t>(text: &'t str, key: &str, value: Value, start: usize, end: usize) -> Entry<'t> {
    let (head, body, comment) = (&text[..start], &text[start..end], &text[end..line_end(text, end)]);
    Entry { key: Some(key.into()), value, head, body, comment, ..Entry::default() }
}

fn property(text: &str) -> Result<Entry<'_>, &'static str> {
    // Each character of the logical line: where it starts, what it is, and whether it is escaped.
    let mut characters = Vec::new();
    let (mut input, mut end) = (text.char_indices().peekable(), text.len());
    while let Some((at, character)) = input.next() {
        match character {
            '\n' => {
                end = at;
                break;
            }
            '\\' => match input.next() {
                Some((_, '\n')) if input.peek().is_none() => end = at + 1,
                Some((_, '\n')) => while input.next_if(|(_, next)| BLANKS.contains(next)).is_some() {},
                Some((_, escaped)) => characters.push((at, escaped, true)),
                None => {}
            },
            _ => characters.push((at, character, false)),
        }
    }
    let skip = |from: usize, accept: &dyn Fn(char, bool) -> bool| {
        from + characters[from..].iter().take_while(|(_, character, escaped)| accept(*character, *escaped)).count()
    };
    let is_blank = |character, escaped: bool| !escaped && BLANKS.contains(&character);
    let key_start = skip(0, &is_blank);
    let key_end = skip(key_start, &|character, escaped| escaped || !" \t\x0c=:".contains(character));
    let separator = skip(key_end, &is_blank);
    let has_separator = matches!(characters.get(separator), Some((_, '=' | ':', false)));
    let value_start = skip(separator + usize::from(has_separator), &is_blank);
    let (key, value) = (unescape(&characters[key_start..key_end])?, unescape(&characters[value_start..])?);
    Ok(leaf(text, &key, value.into(), characters.get(value_start).map_or(end, |first| first.0), end))
}

fn unescape(characters: &[(usize, char, bool)]) -> Result<String, &'static str> {
    let (mut units, mut input) = (Vec::new(), characters.iter());
    while let Some(&(_, character, is_escaped)) = input.next() {
        match character {
            'u' if is_escaped => {
                let digit = |unit: u32, _| Some(unit * 16 + input.next()?.1.to_digit(16)?);
                units.push((0..4).try_fold(0, digit).ok_or("`\\u` must be followed by four hex digits")? as u16);
            }
            'f' if is_escaped => units.push(0x0c),
            _ => {
                let character = control(character).filter(|_| is_escaped).unwrap_or(character);
                units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
            }
        }
    }
    Ok(String::from_utf16_lossy(&units))
}

fn control(escaped: char) -> Option<char> {
    [('n', '\n'), ('r', '\r'), ('t', '\t')].into_iter().find(|pair| pair.0 == escaped).map(|pair| pair.1)
}

fn variable(text: &str) -> Result<Entry<'_>, &'static str> {
    let line = &text[..line_end(text, 0)];
    let name = line.split('=').next().unwrap_or(line);
    let key = match name.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [key] | ["export", key] => key,
        _ => return Err("expected KEY=value"),
    };
    let Some(rest) = line.get(name.len() + 1..) else {
        return Ok(leaf(text, key, Value::Null, line.len(), line.len()));
    };
    let start = name.len() + 1 + indentation(rest);
    let Some(quote) = text[start..].chars().next().filter(|first| matches!(first, '"' | '\'')) else {
        let comment = rest.match_indices('#').map(|(at, _)| at).find(|at| rest[..*at].ends_with(BLANKS));
        let value = rest[..comment.unwrap_or(rest.len())].trim_matches([' ', '\t']);
        let start = if value.is_empty() { name.len() + 1 } else { start };
        return Ok(leaf(text, key, value.into(), start, start + value.len()));
    };
    let (mut value, mut input) = (String::new(), text[start + 1..].chars());
    loop {
        match input.next().ok_or("this quote is never closed")? {
            character if character == quote => break,
            '\\' if quote == '"' => match input.next().unwrap_or_default() {
                same @ ('"' | '\\') => value.push(same),
                other => value.extend(control(other).map_or(vec!['\\', other], |control| vec![control])),
            },
            character => value.push(character),
        }
    }
    let entry = leaf(text, key, value.into(), start, text.len() - input.as_str().len());
    match entry.comment.trim_ascii().chars().next() {
        None | Some('#') => Ok(entry),
        _ => Err("unexpected text after a closing quote"),
    }
}

/// A section's header or a key. Dialects disagree on quotes and on comments after a value, so those are part of it.
fn setting(text: &str) -> Result<Entry<'_>, &'static str> {
    let line = text[..line_end(text, 0)].trim_ascii_end();
    if let Some(rest) = line.trim_ascii_start().strip_prefix('[') {
        let (name, after) = rest.split_once(']').ok_or("expected `]` after the section's name")?;
        let end = line.len() - after.len();
        return Ok(Entry {
            layout: Layout::Block { is_compact: false },
            ..leaf(text, name.trim(), Value::Null, end, end)
        });
    }
    Ok(match line.split_once('=').or_else(|| line.split_once(':')) {
        Some((key, value)) => {
            let value = value.trim_ascii_start();
            leaf(text, key.trim_ascii(), value.into(), line.len() - value.len(), line.len())
        }
        None => leaf(text, line.trim_ascii(), Value::Null, line.len(), line.len()),
    })
}
