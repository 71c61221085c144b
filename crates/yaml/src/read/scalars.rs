//! Scalars in their five styles, aliases, anchors and tags.

use super::cursor::Cursor;
use crate::{Error, Style};

pub(super) struct Token {
    pub start: usize,
    pub end: usize,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// The value is the text itself, less any quotes.
    Slice(Style),
    /// The value is in [`Cursor::scratch`].
    Scratch(Style),
    Alias,
}

impl Token {
    pub fn empty(at: usize) -> Self {
        Self { start: at, end: at, form: Form::Slice(Style::Plain) }
    }
}

/// The bytes that may end a word of a plain scalar. 0xC2 and 0xE2 start the Unicode line breaks.
const fn stop_table(extra: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let common = b"\0\t\n\r :\xC2\xE2";
    let mut index = 0;
    while index < common.len() + extra.len() {
        table[if index < common.len() { common[index] } else { extra[index - common.len()] } as usize] = true;
        index += 1;
    }
    table
}

static BLOCK_STOPS: [bool; 256] = stop_table(b"");
static FLOW_STOPS: [bool; 256] = stop_table(b",?[]{}");

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

impl<'t> Cursor<'t> {
    /// Reads an alias or a plain or quoted scalar, and the blanks after it.
    /// Without `wants_text`, a plain scalar of several lines is checked but not put together.
    #[inline]
    pub fn scan_leaf(&mut self, indent: isize, wants_text: bool) -> Result<Token, Error> {
        let start = self.at;
        self.may_open = false;
        let token = match self.peek() {
            b'\'' | b'"' => self.scan_quoted()?,
            b'*' => Token { start, end: start + 1 + self.scan_anchor_name()?.len(), form: Form::Alias },
            b'-' | b'?' | b':' if self.is_separator(start + 1) => return Err(self.unexpected()),
            b'?' | b':' if self.in_flow => return Err(self.unexpected()),
            b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'|' | b'>' | b'%' | b'@' | b'`' => return Err(self.unexpected()),
            _ if self.is_separator(start) => return Err(self.unexpected()),
            _ => return self.scan_plain(indent, wants_text),
        };
        self.skip_blanks();
        Ok(token)
    }

    #[cold]
    pub fn unexpected(&self) -> Error {
        match self.peek() {
            b'\t' => self.error("a tab cannot be used for indentation; use spaces"),
            byte if byte.is_ascii_graphic() => self.error(format!("`{}` cannot start a value here", byte as char)),
            _ => self.error("expected a key or a value"),
        }
    }

    /// Moves past the words of a plain scalar on this line and the blanks after them. Gives the end of the last word.
    #[inline]
    fn plain_line(&mut self) -> usize {
        let stops = if self.in_flow { &FLOW_STOPS } else { &BLOCK_STOPS };
        let bytes = self.text.as_bytes();
        let mut end = self.at;
        loop {
            let word = bytes[self.at..].iter().position(|byte| stops[usize::from(*byte)]);
            let length = word.unwrap_or(bytes.len() - self.at);
            self.at += length;
            if length > 0 {
                end = self.at;
            }
            match self.peek() {
                b' ' | b'\t' => {
                    self.skip_blanks();
                    if self.peek() == b'#' {
                        return end;
                    }
                    continue;
                }
                b':' if !self.is_separator(self.at + 1) => {}
                0xC2 | 0xE2 if self.break_len(self.at) == 0 => {}
                _ => return end,
            }
            self.at += 1;
            end = self.at;
        }
    }

    #[inline]
    fn scan_plain(&mut self, indent: isize, wants_text: bool) -> Result<Token, Error> {
        let start = self.at;
        let mut token = Token { start, end: self.plain_line(), form: Form::Slice(Style::Plain) };
        while self.break_len(self.at) > 0 {
            let breaks_start = self.at;
            while self.take_break().is_some() {
                self.skip_spaces();
                if self.peek() == b'\t' && self.column() <= indent {
                    return Err(self.unexpected());
                }
                self.skip_blanks();
            }
            self.may_open = true;
            if (!self.in_flow && self.column() <= indent) || self.peek() == b'#' || self.at_marker() {
                break;
            }
            let line = self.at;
            let end = self.plain_line();
            if end == line {
                break;
            }
            self.may_open = false;
            if matches!(token.form, Form::Slice(_)) {
                self.scratch.clear();
                self.scratch.push_str(&self.text[start..token.end]);
            }
            if wants_text {
                self.push_folded(breaks_start, line);
                self.scratch.push_str(&self.text[line..end]);
            }
            token = Token { start, end, form: Form::Scratch(Style::Plain) };
        }
        Ok(token)
    }

    /// Appends what the line breaks in `from..to` fold to: one is a space, and of several the first is dropped.
    fn push_folded(&mut self, from: usize, to: usize) {
        let first = self.scratch.len();
        self.push_breaks(from, to);
        if self.scratch[first..] == *"\n" {
            self.scratch.replace_range(first.., " ");
        } else if self.scratch[first..].starts_with('\n') {
            self.scratch.remove(first);
        }
    }

    /// Appends the line breaks in `from..to`, which holds only those and blanks.
    #[inline]
    fn push_breaks(&mut self, mut from: usize, to: usize) {
        while from < to {
            let length = self.break_len(from);
            match length {
                0 => {}
                3 => self.scratch.push_str(&self.text[from..from + 3]),
                _ => self.scratch.push('\n'),
            }
            from += length.max(1);
        }
    }

    fn scan_quoted(&mut self) -> Result<Token, Error> {
        let (start, quote) = (self.at, self.peek());
        let style = if quote == b'"' { Style::DoubleQuoted } else { Style::SingleQuoted };
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.at += 1;
        self.scratch.clear();
        loop {
            let piece = self.at;
            while !(matches!(self.peek(), 0 | b'\n' | b'\r') || self.peek() == quote || self.peek() == escape)
                && (self.peek() < 0x80 || self.break_len(self.at) == 0)
            {
                self.at += 1;
            }
            let text = &self.text[piece..self.at];
            let is_doubled = quote == b'\'' && self.byte(self.at + 1) == quote;
            match self.peek() {
                0 => return Err(self.error_at(start, "this quote is never closed")),
                found if found == quote && !is_doubled => {
                    self.at += 1;
                    if piece == start + 1 {
                        return Ok(Token { start, end: self.at, form: Form::Slice(style) });
                    }
                    self.scratch.push_str(text);
                    return Ok(Token { start, end: self.at, form: Form::Scratch(style) });
                }
                b'\'' => {
                    self.scratch.push_str(&self.text[piece..=self.at]);
                    self.at += 2;
                }
                b'\\' if self.break_len(self.at + 1) > 0 => {
                    self.scratch.push_str(text);
                    self.at += 1;
                    let after_first = self.at + self.break_len(self.at);
                    self.skip_quoted_breaks(start)?;
                    self.push_breaks(after_first, self.at);
                }
                b'\\' => {
                    self.scratch.push_str(text);
                    let character = self.scan_escape()?;
                    self.scratch.push(character);
                }
                _ => {
                    self.scratch.push_str(text.trim_end_matches([' ', '\t']));
                    let breaks_start = self.at;
                    self.skip_quoted_breaks(start)?;
                    self.push_folded(breaks_start, self.at);
                }
            }
        }
    }

    fn skip_quoted_breaks(&mut self, quote_start: usize) -> Result<(), Error> {
        while self.take_break().is_some() {
            if self.at_marker() {
                return Err(self.error_at(quote_start, "this quote is not closed before the document ends"));
            }
            self.skip_blanks();
        }
        Ok(())
    }

    fn scan_escape(&mut self) -> Result<char, Error> {
        let start = self.at;
        let letter = self.byte(start + 1);
        self.at += 2;
        let digits = match letter {
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            b' ' | b'\t' | b'\'' => return Ok(letter as char),
            _ => {
                let known = crate::write::ESCAPES.iter().find(|(name, _)| *name == letter as char);
                return known.map(|(_, character)| *character).ok_or_else(|| {
                    self.error_at(start, "unknown escape in double quotes; write `\\\\`, or use single quotes")
                });
            }
        };
        let hex = self.text.get(self.at..self.at + digits).filter(|hex| !hex.starts_with('+'));
        self.at += digits;
        hex.and_then(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?))
            .ok_or_else(|| self.error_at(start, "this escape is not a Unicode character"))
    }

    /// Reads a `|` or `>` scalar inside a collection at column `parent_indent`.
    pub fn scan_block_scalar(&mut self, parent_indent: isize, wants_text: bool) -> Result<Token, Error> {
        let start = self.at;
        let style = if self.peek() == b'|' { Style::Literal } else { Style::Folded };
        self.at += 1;
        let (chomping, extra_indent) = self.block_header()?;
        let mut end = self.at;
        self.take_break();
        self.scratch.clear();
        let mut breaks_start = self.at;
        let known_indent = extra_indent.map(|extra| parent_indent.max(0) + extra);
        let deepest = self.skip_block_breaks(known_indent)?;
        let indent = known_indent.unwrap_or(deepest.max(parent_indent + 1).max(1));
        let mut may_fold = false;
        while self.column() == indent && self.peek() != 0 {
            let line = self.at;
            let is_foldable = style == Style::Folded && !matches!(self.peek(), b' ' | b'\t');
            self.skip_to_line_end();
            end = self.at;
            if wants_text {
                if may_fold && is_foldable {
                    self.push_folded(breaks_start, self.line_start);
                } else {
                    self.push_breaks(breaks_start, self.line_start);
                }
                self.scratch.push_str(&self.text[line..end]);
            }
            (breaks_start, may_fold) = (end, is_foldable);
            self.take_break();
            self.skip_block_breaks(Some(indent))?;
        }
        match chomping {
            Some(b'+') => self.push_breaks(breaks_start, self.at),
            None if breaks_start == end => self.push_breaks(end, end + self.break_len(end)),
            _ => {}
        }
        self.may_open = true;
        Ok(Token { start, end, form: Form::Scratch(style) })
    }

    fn block_header(&mut self) -> Result<(Option<u8>, Option<isize>), Error> {
        let (mut chomping, mut indent) = (None, None);
        loop {
            match self.peek() {
                sign @ (b'+' | b'-') if chomping.is_none() => chomping = Some(sign),
                digit @ b'1'..=b'9' if indent.is_none() => indent = Some(isize::from(digit - b'0')),
                _ => break,
            }
            self.at += 1;
        }
        self.skip_blanks();
        if self.peek() == b'#' {
            self.skip_to_line_end();
        }
        if !self.is_separator(self.at) {
            return Err(self.error("the text of a `|` or `>` scalar must start on the next line"));
        }
        Ok((chomping, indent))
    }

    /// Skips empty lines and the indentation of the next. Gives the deepest indentation seen.
    #[inline]
    fn skip_block_breaks(&mut self, indent: Option<isize>) -> Result<isize, Error> {
        let mut deepest = 0;
        loop {
            let from = self.at;
            self.skip_spaces();
            match indent {
                Some(indent) if self.column() >= indent => self.at = from.max(self.line_start + indent as usize),
                _ if self.peek() == b'\t' => return Err(self.unexpected()),
                _ => {}
            }
            deepest = deepest.max(self.column());
            if self.take_break().is_none() {
                return Ok(deepest);
            }
        }
    }

    /// Reads `&name` or `*name`.
    pub fn scan_anchor_name(&mut self) -> Result<&'t str, Error> {
        let start = self.at;
        self.at += 1;
        let name = self.take_while(is_name_byte);
        if name.is_empty() || !(self.is_separator(self.at) || b"?:,]}%@`".contains(&self.peek())) {
            let message = "an anchor or alias name is letters, digits, `-` and `_`; quote a value that starts so";
            return Err(self.error_at(start, message));
        }
        Ok(name)
    }

    pub fn scan_tag(&mut self, declared_handles: &[&str]) -> Result<&'t str, Error> {
        let start = self.at;
        let is_uri_byte = |byte| is_name_byte(byte) || b";/?:@&=+$,.!~*'()[]%".contains(&byte);
        self.at += 1;
        let is_well_formed = if self.peek() == b'<' {
            self.at += 1;
            let is_closed = !self.take_while(is_uri_byte).is_empty() && self.peek() == b'>';
            self.at += usize::from(is_closed);
            is_closed
        } else {
            self.take_while(is_name_byte);
            let handle = (self.peek() == b'!').then(|| &self.text[start..=self.at]);
            let rest = self.take_while(is_uri_byte);
            handle.is_none_or(|handle| rest.len() > 1 && (handle == "!!" || declared_handles.contains(&handle)))
        };
        let tag = &self.text[start..self.at];
        let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if !is_well_formed || !self.is_separator(self.at) || !tag.split('%').skip(1).all(is_escape) {
            return Err(self.error_at(start, "malformed tag; quote a value that starts with `!`"));
        }
        Ok(tag)
    }
}
