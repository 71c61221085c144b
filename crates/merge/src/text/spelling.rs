//! How keys and values are written when no text has them.

use std::fmt::Write;

use forelook_yaml::{Value, json, to_yaml_pretty};

use super::outline::Entry;
use crate::Format;

pub const JSON: json::Format = json::Format { pretty: false, escape_html: false };

/// A value on one line, as both JSON and YAML read it.
pub fn quoted(value: &Value) -> String {
    let mut out = String::new();
    for character in json::to_string(value, JSON).chars() {
        match character {
            '\x7f'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                _ = write!(out, "\\u{:04x}", u32::from(character))
            }
            _ => out.push(character),
        }
    }
    out
}

/// A scalar or an empty collection, quoted as the value that it replaces was. A block scalar has further lines.
pub fn scalar(format: Format, value: &Value, replaced: Option<&Entry>) -> String {
    let text = value.text();
    let quote = replaced.and_then(|entry| entry.body.chars().next()).filter(|_| value.as_str().is_some());
    let is_one_line = !text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'));
    match format {
        Format::Properties => property(text, ""),
        Format::Env if quote == Some('\'') && is_one_line && !text.contains('\'') => format!("'{text}'"),
        Format::Env
            if quote != Some('"') && !text.contains(|c: char| c.is_whitespace() || "\"'\\#`;&|<>()".contains(c)) =>
        {
            text.into()
        }
        Format::Env => format!("\"{}\"", escape(text, "\"")),
        Format::Ini => text.into(),
        Format::Json => quoted(value),
        _ if is_one_line && quote == Some('"') => quoted(value),
        _ if is_one_line && quote == Some('\'') => format!("'{}'", text.replace('\'', "''")),
        _ => {
            let mut written = to_yaml_pretty(value);
            written.pop();
            written
        }
    }
}

/// A scalar between brackets, where fewer can go without quotes.
pub fn flow_scalar(format: Format, value: &Value, replaced: Option<&Entry>) -> String {
    let is_safe = !value.text().contains(|c: char| c.is_control() || ",[]{}:?#\u{2028}\u{2029}".contains(c));
    if is_safe { scalar(format, value, replaced) } else { quoted(value) }
}

/// What leads to a value in a block, spaced like `sibling`.
pub fn head(format: Format, key: Option<&str>, value: &Value, sibling: Option<&Entry>) -> String {
    let Some(key) = key else { return "-".into() };
    let model = sibling.filter(|entry| !entry.body.is_empty()).map_or("", |entry| entry.head);
    let separator = &model[model.trim_end_matches([' ', '\t', '=', ':']).len()..];
    let separator = if separator.contains(['=', ':']) { separator } else { "=" };
    let separator = if value.is_null() { "" } else { separator };
    match format {
        Format::Properties => property(key, " =:#!") + separator,
        Format::Env if model.starts_with("export ") => format!("export {key}{separator}"),
        Format::Ini if value.as_map().is_some() => format!("[{key}]"),
        Format::Ini if value.text().contains('=') && !separator.contains('=') => format!("{key}="),
        Format::Env | Format::Ini => format!("{key}{separator}"),
        _ if key == "<<" || key.contains(['\n', '\u{2028}', '\u{2029}']) => quoted(&key.into()) + ":",
        _ => scalar(format, &key.into(), None) + ":",
    }
}

fn escape(text: &str, special: &str) -> String {
    let mut out = String::new();
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if character == '\\' || special.contains(character) => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out
}

fn property(text: &str, special: &str) -> String {
    let escaped = escape(text, special).replace('\x0c', "\\f");
    if escaped.starts_with([' ', '=', ':']) { format!("\\{escaped}") } else { escaped }
}
