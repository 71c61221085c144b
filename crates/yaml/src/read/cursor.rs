//! A place in the text, and the moves between tokens.

use std::borrow::Cow;

use crate::Error;

pub(super) struct Cursor<'t> {
    pub text: &'t str,
    pub at: usize,
    pub line_start: usize,
    /// Whether a block collection or key may start here: at the start of a line, or after `-`, `?` or a lone `:`.
    pub may_open: bool,
    pub in_flow: bool,
    /// The latest scalar that is not a slice of the text.
    pub scratch: String,
    has_other_breaks: bool,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Result<Self, Error> {
        let at = if text.starts_with('\u{feff}') { 3 } else { 0 };
        let has_other_breaks = super::encoding::check_characters(text)?;
        Ok(Self { text, at, line_start: at, may_open: true, in_flow: false, scratch: String::new(), has_other_breaks })
    }

    /// The byte at `at`, or 0 past the end; the text itself holds no 0.
    #[inline]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline]
    pub fn column(&self) -> isize {
        (self.at - self.line_start) as isize
    }

    pub fn error(&self, message: impl Into<Cow<'static, str>>) -> Error {
        self.error_at(self.at, message)
    }

    pub fn error_at(&self, at: usize, message: impl Into<Cow<'static, str>>) -> Error {
        Error::new(self.text, at, message)
    }

    /// The length of the line break at `at`, or 0.
    #[inline]
    pub fn break_len(&self, at: usize) -> usize {
        match self.byte(at) {
            b'\n' => 1,
            _ if !self.has_other_breaks => 0,
            _ => match self.text.as_bytes().get(at..).unwrap_or_default() {
                [b'\r', b'\n', ..] | [0xC2, 0x85, ..] => 2,
                [b'\r', ..] => 1,
                [0xE2, 0x80, 0xA8 | 0xA9, ..] => 3,
                _ => 0,
            },
        }
    }

    /// Whether `at` holds a blank, a line break or the end.
    #[inline]
    pub fn is_separator(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\t' | 0) || self.break_len(at) > 0
    }

    /// Whether `indicator` stands here as a token of its own.
    #[inline]
    pub fn at_indicator(&self, indicator: u8) -> bool {
        self.peek() == indicator && self.is_separator(self.at + 1)
    }

    /// Whether `---` or `...` starts the line here.
    #[inline]
    pub fn at_marker(&self) -> bool {
        self.at == self.line_start
            && matches!(self.text.as_bytes().get(self.at..self.at + 3), Some(b"---" | b"..."))
            && self.is_separator(self.at + 3)
    }

    #[inline]
    pub fn at_document_end(&self) -> bool {
        self.peek() == 0 || (self.at == self.line_start && (self.peek() == b'%' || self.at_marker()))
    }

    /// Steps over a line break, and gives what it means in a scalar.
    #[inline]
    pub fn take_break(&mut self) -> Option<&'t str> {
        let length = self.break_len(self.at);
        if length == 0 {
            return None;
        }
        self.at += length;
        self.line_start = self.at;
        Some(if length == 3 { &self.text[self.at - 3..self.at] } else { "\n" })
    }

    #[inline]
    pub fn skip_to_line_end(&mut self) {
        let rest = &self.text.as_bytes()[self.at..];
        let length = if self.has_other_breaks {
            (0..rest.len()).find(|ahead| self.break_len(self.at + ahead) > 0)
        } else {
            memchr::memchr(b'\n', rest)
        };
        self.at += length.unwrap_or(rest.len());
    }

    #[inline]
    pub fn skip_spaces(&mut self) {
        // Indentation is much of a manifest, so take it eight bytes at a time.
        while let Some(word) = self.text.as_bytes()[self.at..].first_chunk::<8>() {
            let spaces = (u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() as usize / 8;
            self.at += spaces;
            if spaces < 8 {
                return;
            }
        }
        while self.peek() == b' ' {
            self.at += 1;
        }
    }

    #[inline]
    pub fn skip_blanks(&mut self) {
        while matches!(self.peek(), b' ' | b'\t') {
            self.at += 1;
        }
    }

    /// Skips blanks, comments and line breaks. A tab is not indentation, so it stops there.
    #[inline]
    pub fn skip_to_token(&mut self) {
        loop {
            match self.peek() {
                b' ' => self.skip_spaces(),
                b'\t' if self.in_flow || !self.may_open => self.at += 1,
                b'#' => self.skip_to_line_end(),
                _ if self.take_break().is_some() => self.may_open = true,
                _ => return,
            }
        }
    }

    /// Takes the run of bytes that `accept` accepts, which must be ASCII.
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'t str {
        let start = self.at;
        while accept(self.peek()) {
            self.at += 1;
        }
        &self.text[start..self.at]
    }
}
