//! Documents, and the parts that block and flow collections share.

use super::MAX_DEPTH;
use super::builder::{Builder, Leaf, Properties};
use super::cursor::Cursor;
use super::scalars::{Form, Token};
use crate::{Error, Style};

/// A key without `?` must end within this many characters.
const MAX_IMPLICIT_KEY_LENGTH: usize = 1024;

pub(super) const COMPLEX_KEY: &str = "a key must be a scalar, not a list or a map (is this an unrendered `{{ … }}`?)";

pub(super) struct Parser<'t, B> {
    pub cursor: Cursor<'t>,
    pub builder: B,
    depth: usize,
    is_first_document: bool,
    tag_handles: Vec<&'t str>,
}

impl<'t, B: Builder<'t>> Parser<'t, B> {
    pub fn new(text: &'t str, builder: B) -> Result<Self, Error> {
        Ok(Self { cursor: Cursor::new(text)?, builder, depth: 0, is_first_document: true, tag_handles: Vec::new() })
    }

    /// The first document. go-yaml looks one token past it and no further.
    pub fn only_document(mut self) -> Result<Option<B::Node>, Error> {
        let document = self.document()?;
        self.cursor.skip_to_token();
        if !self.cursor.at_document_end() && !b"[]{},-?:&!|>".contains(&self.cursor.peek()) {
            self.cursor.scan_leaf(-1, false)?;
        }
        Ok(document.map(|(_, node)| node))
    }

    /// The next document and where its content starts.
    pub fn document(&mut self) -> Result<Option<(usize, B::Node)>, Error> {
        let is_first = std::mem::take(&mut self.is_first_document);
        self.cursor.skip_to_token();
        while !is_first && self.take_marker(b'.') {}
        if self.cursor.peek() == 0 {
            return Ok(None);
        }
        let has_directives = self.directives()?;
        if !self.take_marker(b'-') && (has_directives || !is_first || self.cursor.at_marker()) {
            return Err(self.cursor.error("expected `---` to start a document; check the indentation above"));
        }
        Ok(Some((self.cursor.at, self.block_node(-1, false)?)))
    }

    fn take_marker(&mut self, character: u8) -> bool {
        let found = self.cursor.at_marker() && self.cursor.peek() == character;
        if found {
            self.cursor.at += 3;
            self.cursor.may_open = false;
            self.cursor.skip_to_token();
        }
        found
    }

    fn directives(&mut self) -> Result<bool, Error> {
        self.tag_handles.clear();
        let first = self.cursor.at;
        while self.cursor.column() == 0 && self.cursor.peek() == b'%' {
            let start = self.cursor.at;
            self.cursor.skip_to_line_end();
            let line = &self.cursor.text[start..self.cursor.at];
            match line.split_ascii_whitespace().take_while(|word| !word.starts_with('#')).collect::<Vec<_>>()[..] {
                ["%YAML", "1.1"] => {}
                ["%YAML", _] => return Err(self.cursor.error_at(start, "only `%YAML 1.1` is supported")),
                ["%TAG", handle, _] if handle.starts_with('!') && handle.ends_with('!') => {
                    self.tag_handles.push(handle)
                }
                _ => return Err(self.cursor.error_at(start, "unknown directive")),
            }
            self.cursor.skip_to_token();
        }
        Ok(self.cursor.at > first)
    }

    /// Reads anchors and tags; outside a flow collection, only as far as the end of the line.
    #[inline]
    pub fn properties(&mut self) -> Result<Properties<'t>, Error> {
        let mut all = Properties::default();
        while let indicator @ (b'&' | b'!') = self.cursor.peek() {
            let one = match indicator {
                b'&' => Properties { anchor: self.cursor.scan_anchor_name()?, tag: "" },
                _ => Properties { anchor: "", tag: self.cursor.scan_tag(&self.tag_handles)? },
            };
            all = self.combine(all, one)?;
            self.cursor.may_open = false;
            if self.cursor.in_flow { self.cursor.skip_to_token() } else { self.cursor.skip_blanks() }
        }
        Ok(all)
    }

    #[inline]
    pub fn combine(&self, first: Properties<'t>, second: Properties<'t>) -> Result<Properties<'t>, Error> {
        if first.is_empty() {
            return Ok(second);
        }
        let either = |a: &'t str, b: &'t str| match (a, b) {
            ("", only) | (only, "") => Ok(only),
            _ => Err(self.cursor.error("a node can have only one anchor and one tag")),
        };
        Ok(Properties { anchor: either(first.anchor, second.anchor)?, tag: either(first.tag, second.tag)? })
    }

    #[inline]
    pub fn leaf(&mut self, properties: Properties<'t>, token: Token) -> Result<B::Node, Error> {
        let leaf = view(&self.cursor, properties, &token)?;
        self.builder.leaf(properties, leaf, token.start..token.end)
    }

    pub fn empty(&mut self, properties: Properties<'t>, at: usize) -> Result<B::Node, Error> {
        self.leaf(properties, Token::empty(at))
    }

    #[inline]
    pub fn key(&mut self, map: &mut B::Open, properties: Properties<'t>, token: Token) -> Result<(), Error> {
        let leaf = view(&self.cursor, properties, &token)?;
        self.builder.key(map, properties, leaf, token.start..token.end)
    }

    /// Whether what began at `start` is close enough to the `:` here to be its key.
    #[inline]
    pub fn is_within_key_reach(&self, start: usize) -> bool {
        start >= self.cursor.line_start
            && (self.cursor.at - start <= MAX_IMPLICIT_KEY_LENGTH
                || self.cursor.text[start..self.cursor.at].chars().count() <= MAX_IMPLICIT_KEY_LENGTH)
    }

    #[inline]
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return Err(self.cursor.error(format!("nesting is deeper than the limit of {MAX_DEPTH} levels")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

#[inline]
fn view<'c>(cursor: &'c Cursor, properties: Properties, token: &Token) -> Result<Leaf<'c>, Error> {
    Ok(match token.form {
        Form::Slice(Style::Plain) => Leaf::Scalar(&cursor.text[token.start..token.end], Style::Plain),
        Form::Slice(quoted) => Leaf::Scalar(&cursor.text[token.start + 1..token.end - 1], quoted),
        Form::Scratch(style) => Leaf::Scalar(&cursor.scratch, style),
        Form::Alias if properties.is_empty() => Leaf::Alias(&cursor.text[token.start + 1..token.end]),
        Form::Alias => return Err(cursor.error_at(token.start, "an alias cannot have an anchor or a tag")),
    })
}
