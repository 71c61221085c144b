//! Chooses a scalar's style, and writes it with go-yaml's quoting and folding.

use std::fmt::Write;

use super::{INDENT, Writer};
use crate::Style;

/// The letters that follow `\` in double quotes, and what they stand for.
pub(crate) const ESCAPES: [(char, char); 15] = [
    ('n', '\n'),
    ('"', '"'),
    ('\\', '\\'),
    ('t', '\t'),
    ('r', '\r'),
    ('0', '\0'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('v', '\x0b'),
    ('f', '\x0c'),
    ('e', '\x1b'),
    ('N', '\u{85}'),
    ('_', '\u{a0}'),
    ('L', '\u{2028}'),
    ('P', '\u{2029}'),
];

const MAX_SIMPLE_KEY_BYTES: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Block,
    Key,
    Flow,
}

/// Bytes that need no thought wherever they stand, but for a leading `-` or `.`.
static IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'/' | b'=' | b'+');
        byte += 1;
    }
    table
};

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

pub(super) fn is_simple_key(key: &str) -> bool {
    key.len() <= MAX_SIMPLE_KEY_BYTES
        && (key.bytes().all(|byte| (b' '..=b'~').contains(&byte)) || !key.contains(is_break))
}

/// What a text holds that rules styles out.
#[derive(Default)]
struct Features {
    unprintable: bool,
    tab: bool,
    newline: bool,
    any_break: bool,
    space_before_break: bool,
    space_after_break: bool,
    /// `: `, ` #` or a final `:`.
    inner_indicator: bool,
}

impl Features {
    fn of(text: &str) -> Self {
        let mut found = Self::default();
        let bytes = text.as_bytes();
        for (at, &byte) in bytes.iter().enumerate() {
            let before = || at.checked_sub(1).map(|before| bytes[before]);
            match byte {
                b':' => found.inner_indicator |= matches!(bytes.get(at + 1), None | Some(b' ')),
                b'#' => found.inner_indicator |= before() == Some(b' '),
                b'\t' => found.tab = true,
                b' '..=b'~' | 0x80..=0xBF => {}
                _ => {
                    let character = text[at..].chars().next().unwrap_or_default();
                    found.unprintable |= !is_printable(character);
                    found.newline |= character == '\n';
                    if is_break(character) {
                        found.any_break = true;
                        found.space_before_break |= before() == Some(b' ');
                        found.space_after_break |= bytes.get(at + character.len_utf8()) == Some(&b' ');
                    }
                }
            }
        }
        found
    }
}

impl Writer<'_> {
    /// Writes `text` in the style asked for, or the nearest that can hold it. Plain text of several lines is literal.
    #[inline]
    pub(super) fn scalar(&mut self, text: &str, style: Style, place: Place, indent: usize) {
        let is_word = text.as_bytes().first().is_some_and(u8::is_ascii_alphanumeric)
            && text.bytes().all(|byte| IS_WORD_BYTE[usize::from(byte)]);
        if is_word && style == Style::Plain {
            return self.out.push_str(text);
        }
        let width = if place == Place::Key { usize::MAX } else { self.width };
        match self.possible_style(text, style, place) {
            Style::Plain => self.folded_lines(text, indent, width),
            Style::SingleQuoted => {
                self.folded_lines(&format!("'{}'", text.replace('\'', "''")), indent, width);
            }
            Style::DoubleQuoted => self.double_quoted(text, indent, width),
            block => self.block(text, block, indent),
        }
    }

    fn possible_style(&self, text: &str, wanted: Style, place: Place) -> Style {
        if wanted == Style::DoubleQuoted {
            return wanted;
        }
        let found = Features::of(text);
        let is_unprintable = found.unprintable || (found.tab && self.library == super::Library::Kubernetes);
        if is_unprintable || found.space_before_break || (found.any_break && place == Place::Key) {
            return Style::DoubleQuoted;
        }
        if matches!(wanted, Style::Literal | Style::Folded) || (wanted == Style::Plain && found.newline) {
            let fits = place == Place::Block && !text.is_empty() && !text.ends_with(' ');
            return match wanted {
                _ if !fits => Style::DoubleQuoted,
                Style::Folded => Style::Folded,
                _ => Style::Literal,
            };
        }
        if found.space_after_break || found.tab {
            return Style::DoubleQuoted;
        }
        let starts_with_indicator = match text.as_bytes() {
            [] | [b'-' | b'?'] | [b'-' | b'?', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
            [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
        };
        let is_ambiguous = starts_with_indicator
            || found.inner_indicator
            || found.any_break
            || text.ends_with(' ')
            || (place == Place::Flow && text.contains([',', '?', '[', ']', '{', '}', ':']));
        if is_ambiguous { Style::SingleQuoted } else { wanted }
    }

    fn is_past(&self, width: usize) -> bool {
        let line = &self.out[self.line_start..];
        line.len() > width && line.chars().nth(width).is_some()
    }

    /// Writes plain or single-quoted text, quotes included, breaking at single spaces past `width`.
    fn folded_lines(&mut self, text: &str, indent: usize, width: usize) {
        let is_quoted = text.starts_with('\'');
        let bytes = text.as_bytes();
        let (mut written, mut after_break) = (0, false);
        if text.is_ascii() && !text.contains('\n') && self.out.len() - self.line_start + text.len() <= width {
            return self.out.push_str(text);
        }
        for (at, separator) in text.match_indices(|character| character == ' ' || is_break(character)) {
            if std::mem::take(&mut after_break) && at > written {
                self.new_line(indent);
            }
            self.out.push_str(&text[written..at]);
            let follows_text = at > written;
            written = at + separator.len();
            if separator != " " {
                // One line break would be read as a space.
                self.out.push_str(if separator == "\n" && follows_text { "\n\n" } else { separator });
                (self.line_start, after_break) = (self.out.len(), true);
                continue;
            }
            let is_at_quote = is_quoted && (at == 1 || written == text.len() - 1);
            if follows_text && !is_at_quote && bytes.get(written) != Some(&b' ') && self.is_past(width) {
                self.new_line(indent);
            } else {
                self.out.push(' ');
            }
        }
        if after_break && &text[written..] != "'" {
            self.new_line(indent);
        }
        self.out.push_str(&text[written..]);
    }

    fn double_quoted(&mut self, text: &str, indent: usize, width: usize) {
        // go-yaml looks for a byte-order mark at the start of the text, whichever character it is on.
        let escapes_all = text.starts_with('\u{feff}');
        let mut after_space = false;
        self.out.push('"');
        for (at, character) in text.char_indices() {
            if escapes_all || matches!(character, '"' | '\\') || is_break(character) || !is_printable(character) {
                self.escape(character);
            } else if character == ' ' && !after_space && at > 0 && at + 1 < text.len() && self.is_past(width) {
                self.new_line(indent);
                if text[at + 1..].starts_with(' ') {
                    self.out.push('\\');
                }
            } else {
                self.out.push(character);
            }
            after_space = character == ' ';
        }
        self.out.push('"');
    }

    fn escape(&mut self, character: char) {
        _ = match (ESCAPES.iter().find(|(_, known)| *known == character), u32::from(character)) {
            (Some((letter, _)), _) => write!(self.out, "\\{letter}"),
            (None, code @ ..=0xFF) => write!(self.out, "\\x{code:02X}"),
            (None, code @ ..=0xFFFF) => write!(self.out, "\\u{code:04X}"),
            (None, code) => write!(self.out, "\\U{code:08X}"),
        };
    }

    fn block(&mut self, text: &str, style: Style, indent: usize) {
        self.out.push(if style == Style::Folded { '>' } else { '|' });
        if text.starts_with(|first| first == ' ' || is_break(first)) {
            _ = write!(self.out, "{INDENT}");
        }
        match text.strip_suffix(is_break) {
            None => self.out.push('-'),
            Some(before) if before.is_empty() || before.ends_with(is_break) => self.out.push('+'),
            Some(_) => {}
        }
        self.new_line(0);
        let has_only_newlines = text.is_ascii();
        let mut rest = text;
        while !rest.is_empty() {
            let end = if has_only_newlines { memchr::memchr(b'\n', rest.as_bytes()) } else { rest.find(is_break) };
            let (line, after) = rest.split_at(end.unwrap_or(rest.len()));
            if !line.is_empty() {
                self.new_line(indent);
                self.out.push_str(line);
            }
            let (line_break, after) = after.split_at(after.ceil_char_boundary(1));
            self.out.push_str(line_break);
            if style == Style::Folded && line_break == "\n" && !line.is_empty() && !line.starts_with([' ', '\t']) {
                self.out.push('\n');
            }
            if !line_break.is_empty() {
                self.line_start = self.out.len();
            }
            rest = after;
        }
    }
}
