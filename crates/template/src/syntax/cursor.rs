//! The lexical level: delimiters, trimming, comments, words and quoted strings.

use forelook_golang::{strconv, unicode};
use memchr::memmem;

use super::{Span, Syntax};
use crate::{Error, Text};

pub(super) struct Cursor<'s> {
    pub source: &'s [u8],
    pub at: usize,
    left: &'s [u8],
    right: &'s [u8],
}

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

static IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

impl<'s> Cursor<'s> {
    pub fn new(source: &'s [u8], syntax: &Syntax) -> Self {
        Self { source, at: 0, left: syntax.left.as_bytes(), right: syntax.right.as_bytes() }
    }

    #[inline]
    pub fn rest(&self) -> &'s [u8] {
        &self.source[self.at..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.source.get(self.at).copied()
    }

    #[inline]
    fn has(&self, at: usize, expected: &[u8]) -> bool {
        self.source.get(at..at + expected.len()).is_some_and(|found| found.iter().eq(expected))
    }

    #[inline]
    pub fn eat(&mut self, expected: &[u8]) -> bool {
        let is_next = self.has(self.at, expected);
        self.at += if is_next { expected.len() } else { 0 };
        is_next
    }

    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.at)
    }

    #[cold]
    pub fn error_since(&self, start: usize, message: impl std::fmt::Display) -> Error {
        Error::new(message).at(self.since(start))
    }

    #[cold]
    pub fn unexpected(&self, context: &str) -> Error {
        let (message, width) = match unicode::first_char(self.rest()) {
            None => ("unclosed action".into(), 0),
            Some(_) if self.at_close() => (format!("unexpected end of action in {context}"), self.right.len()),
            Some((c, width)) => (format!("unexpected {c:?} in {context}"), width),
        };
        Error::new(message).at(Span::new(self.at, self.at + width))
    }

    /// Passes the text up to the next left delimiter, and returns what trimming leaves of it.
    pub fn text(&mut self) -> Span {
        let start = self.at;
        let mut candidates = memchr::memchr_iter(self.left[0], self.rest()).map(|offset| start + offset);
        self.at = if self.has(start, self.left) {
            start
        } else {
            candidates.find(|&at| self.has(at, self.left)).unwrap_or(self.source.len())
        };
        let mut end = self.at;
        if self.has_left_trim_marker(end + self.left.len()) {
            end -= self.source[start..end].iter().rev().take_while(|&&byte| is_space(byte)).count();
        }
        Span::new(start, end)
    }

    fn has_left_trim_marker(&self, at: usize) -> bool {
        matches!(self.source.get(at..), Some([b'-', next, ..]) if is_space(*next))
    }

    /// Passes a left delimiter. Says whether an action starts here; if it was a comment, that is passed too.
    pub fn open(&mut self) -> Result<bool, Error> {
        let start = self.at;
        self.at += self.left.len();
        if self.has_left_trim_marker(self.at) {
            self.at += 2;
        }
        if !self.eat(b"/*") {
            return Ok(true);
        }
        self.at += 2 + memmem::find(self.rest(), b"*/").ok_or_else(|| self.error_since(start, "unclosed comment"))?;
        if !self.at_close() {
            return Err(self.error_since(start, "comment ends before closing delimiter"));
        }
        self.close("comment").map(|()| false)
    }

    #[inline]
    fn at_trimming_close(&self) -> bool {
        matches!(self.rest(), [first, b'-', ..] if is_space(*first)) && self.has(self.at + 2, self.right)
    }

    #[inline]
    pub fn at_close(&self) -> bool {
        self.has(self.at, self.right) || self.at_trimming_close()
    }

    /// Passes a right delimiter, and the space that it trims.
    pub fn close(&mut self, context: &str) -> Result<(), Error> {
        self.skip_space();
        if self.at_trimming_close() {
            self.at += 2 + self.right.len();
            self.at += self.rest().iter().take_while(|&&byte| is_space(byte)).count();
        } else if !self.eat(self.right) {
            return Err(self.unexpected(context));
        }
        Ok(())
    }

    /// Passes space within an action, but not the one that belongs to a trim marker. Says whether there was any.
    #[inline]
    pub fn skip_space(&mut self) -> bool {
        let start = self.at;
        while self.peek().is_some_and(is_space) && !self.at_trimming_close() {
            self.at += 1;
        }
        self.at > start
    }

    /// The width of the letter, digit or underscore here.
    pub fn word_char(&self) -> Option<usize> {
        unicode::first_char(self.rest()).filter(|&(c, _)| c == '_' || c.is_alphanumeric()).map(|(_, width)| width)
    }

    /// Passes a name, which may be empty.
    #[inline]
    pub fn word(&mut self) -> Result<&'s [u8], Error> {
        let start = self.at;
        loop {
            self.at += self.rest().iter().take_while(|&&byte| IS_WORD_BYTE[usize::from(byte)]).count();
            match self.peek() {
                None | Some(b' ' | b'\t' | b'\r' | b'\n' | b'.' | b',' | b'|' | b':' | b')' | b'(') => break,
                Some(_) if self.at_close() => break,
                Some(_) => self.at += self.word_char().ok_or_else(|| self.unexpected("a name"))?,
            }
        }
        Ok(&self.source[start..self.at])
    }

    /// Passes a literal in single or double quotes, and returns what is between them.
    pub fn quoted(&mut self, mark: u8) -> Result<&'s [u8], Error> {
        let start = self.at;
        self.at += 1;
        loop {
            match self.rest() {
                [] | [b'\n', ..] | [b'\\'] | [b'\\', b'\n', ..] => {
                    return Err(self.error_since(start, "unterminated quoted string"));
                }
                [b'\\', ..] => self.at += 2,
                [byte, ..] if *byte == mark => break,
                _ => self.at += 1,
            }
        }
        self.at += 1;
        Ok(&self.source[start + 1..self.at - 1])
    }

    /// Passes a string in double quotes or backquotes.
    pub fn string(&mut self, context: &str) -> Result<Text, Error> {
        let start = self.at;
        if self.eat(b"`") {
            let length = memchr::memchr(b'`', self.rest());
            let inside = &self.rest()[..length.ok_or_else(|| self.error_since(start, "unterminated raw string"))?];
            self.at += inside.len() + 1;
            let has_returns = memchr::memchr(b'\r', inside).is_some();
            return Ok(if has_returns {
                inside.iter().copied().filter(|&b| b != b'\r').collect()
            } else {
                inside.into()
            });
        }
        if self.peek() != Some(b'"') {
            return Err(self.unexpected(context));
        }
        let inside = self.quoted(b'"')?;
        if inside.iter().all(|&byte| byte.is_ascii() && byte != b'\\') {
            return Ok(inside.into());
        }
        strconv::unquote(inside).map(Text::from).ok_or_else(|| self.error_since(start, "invalid escape in string"))
    }
}
