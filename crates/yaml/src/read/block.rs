//! Collections that are laid out by indentation.

use super::builder::{Builder, Properties};
use super::parser::{COMPLEX_KEY, Parser};
use super::scalars::Token;
use crate::Error;

const MISPLACED_COLON: &str = "`:` is not allowed here; quote the value, or check the indentation";

impl<'t, B: Builder<'t>> Parser<'t, B> {
    /// The node that follows, inside a collection at column `indent`. A map's value may be a list at that same column.
    pub fn block_node(&mut self, indent: isize, is_map_value: bool) -> Result<B::Node, Error> {
        let mut outer = Properties::default();
        loop {
            let before = self.cursor.at;
            self.cursor.skip_to_token();
            let (start, column, may_open) = (self.cursor.at, self.cursor.column(), self.cursor.may_open);
            if self.has_left(indent) {
                if is_map_value && column == indent && self.cursor.at_indicator(b'-') {
                    return self.nested(|parser| parser.block_list(outer, true));
                }
                return self.empty(outer, before);
            }
            let inline = self.properties()?;
            if !inline.is_empty() && (self.cursor.peek() == b'#' || self.cursor.is_separator(self.cursor.at)) {
                outer = self.combine(outer, inline)?;
                continue;
            }
            let token = match self.cursor.peek() {
                indicator @ (b'-' | b'?') if self.cursor.at_indicator(indicator) => {
                    if !self.cursor.may_open {
                        return Err(self.cursor.error("a list item or `?` key must start on a line of its own"));
                    }
                    return self.nested(|parser| match indicator {
                        b'-' => parser.block_list(outer, false),
                        _ => parser.block_map(outer, start, None),
                    });
                }
                b'[' | b'{' => {
                    let node = self.flow_collection(self.combine(outer, inline)?, indent)?;
                    self.cursor.skip_blanks();
                    return if self.cursor.at_indicator(b':') { Err(self.cursor.error(COMPLEX_KEY)) } else { Ok(node) };
                }
                b'|' | b'>' => {
                    let properties = self.combine(outer, inline)?;
                    let token = self.cursor.scan_block_scalar(indent, self.wants_text(properties))?;
                    return self.leaf(properties, token);
                }
                b':' if !inline.is_empty() && self.cursor.at_indicator(b':') => Token::empty(self.cursor.at),
                _ => self.cursor.scan_leaf(indent, may_open || self.wants_text(self.combine(outer, inline)?))?,
            };
            if token.end < self.cursor.line_start || !self.cursor.at_indicator(b':') {
                return self.leaf(self.combine(outer, inline)?, token);
            }
            if !may_open || !self.is_within_key_reach(start) {
                return Err(self.cursor.error(MISPLACED_COLON));
            }
            return self.nested(|parser| parser.block_map(outer, start, Some((inline, token))));
        }
    }

    #[inline]
    fn wants_text(&self, properties: Properties) -> bool {
        self.builder.wants_text() || !properties.is_empty()
    }

    /// Whether the token here belongs to the collection at `indent` or one around it, and not to its pending child.
    #[inline]
    fn has_left(&self, indent: isize) -> bool {
        let column = self.cursor.column();
        column < indent
            || (column == indent && !matches!(self.cursor.peek(), b'|' | b'>'))
            || self.cursor.at_document_end()
    }

    /// Moves to the next entry of the collection at `indent`, if it has one.
    #[inline]
    fn next_entry(&mut self, indent: isize) -> Result<bool, Error> {
        self.cursor.skip_to_token();
        if self.cursor.peek() == b'\t' {
            return Err(self.cursor.unexpected());
        }
        if self.cursor.column() < indent || self.cursor.at_document_end() {
            return Ok(false);
        }
        if self.cursor.column() > indent {
            return Err(self.cursor.error(match self.cursor.may_open {
                true => "this line's indentation matches no list or map above it",
                false => "unexpected text after a value; quote the whole value",
            }));
        }
        Ok(true)
    }

    fn block_list(&mut self, properties: Properties<'t>, shares_map_column: bool) -> Result<B::Node, Error> {
        let indent = self.cursor.column();
        let mut list = self.builder.open_list(properties, self.cursor.at);
        loop {
            self.cursor.at += 1;
            self.cursor.may_open = true;
            let item = self.block_node(indent, false)?;
            self.builder.item(&mut list, item);
            if !self.next_entry(indent)? {
                break;
            }
            if !self.cursor.at_indicator(b'-') {
                if shares_map_column {
                    break;
                }
                return Err(self.cursor.error("expected `-` to start a list item"));
            }
        }
        Ok(self.builder.close_list(list, None))
    }

    /// A map that starts at `start`. Its first key, if that has been read, ends at the cursor.
    fn block_map(
        &mut self,
        properties: Properties<'t>,
        start: usize,
        mut first_key: Option<(Properties<'t>, Token)>,
    ) -> Result<B::Node, Error> {
        let indent = (start - self.cursor.line_start) as isize;
        let mut map = self.builder.open_map(properties, start);
        loop {
            let value = if first_key.is_none() && self.cursor.at_indicator(b'?') {
                self.explicit_entry(&mut map, indent)?
            } else {
                let (key_properties, key) = first_key.take().map_or_else(|| self.implicit_key(indent), Ok)?;
                self.key(&mut map, key_properties, key)?;
                self.cursor.at += 1;
                self.cursor.may_open = false;
                self.block_node(indent, true)?
            };
            self.builder.value(&mut map, value)?;
            if !self.next_entry(indent)? {
                return self.builder.close_map(map, None);
            }
        }
    }

    #[inline]
    fn implicit_key(&mut self, indent: isize) -> Result<(Properties<'t>, Token), Error> {
        let start = self.cursor.at;
        let properties = self.properties()?;
        let key = match self.cursor.peek() {
            b'[' | b'{' => return Err(self.cursor.error(COMPLEX_KEY)),
            b'-' if self.cursor.at_indicator(b'-') => {
                return Err(self.cursor.error("expected a key, found a list item"));
            }
            b':' if !properties.is_empty() && self.cursor.at_indicator(b':') => Token::empty(self.cursor.at),
            _ => self.cursor.scan_leaf(indent, true)?,
        };
        if !self.cursor.at_indicator(b':') || !self.is_within_key_reach(start) {
            return Err(self.cursor.error_at(start, "expected `:` and a space after this key"));
        }
        Ok((properties, key))
    }

    /// Reads `? key`, and gives the value that a `:` below it introduces.
    #[cold]
    fn explicit_entry(&mut self, map: &mut B::Open, indent: isize) -> Result<B::Node, Error> {
        self.cursor.at += 1;
        self.cursor.may_open = true;
        self.cursor.skip_to_token();
        let mut properties = Properties::default();
        while !self.has_left(indent) && matches!(self.cursor.peek(), b'&' | b'!') {
            let more = self.properties()?;
            properties = self.combine(properties, more)?;
            self.cursor.skip_to_token();
        }
        let key = match self.cursor.peek() {
            _ if self.has_left(indent) => Token::empty(self.cursor.at),
            b'|' | b'>' => self.cursor.scan_block_scalar(indent, true)?,
            _ => self.cursor.scan_leaf(indent, true)?,
        };
        self.key(map, properties, key)?;
        if !self.next_entry(indent)? || !self.cursor.at_indicator(b':') {
            return self.empty(Properties::default(), self.cursor.at);
        }
        self.cursor.at += 1;
        self.cursor.may_open = true;
        self.block_node(indent, true)
    }
}
