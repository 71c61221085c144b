//! Collections in brackets and braces.

use super::builder::{Builder, Properties};
use super::parser::{COMPLEX_KEY, Parser};
use super::scalars::Token;
use crate::Error;

impl<'t, B: Builder<'t>> Parser<'t, B> {
    /// The collection that opens here, inside a block collection at column `indent`.
    pub fn flow_collection(&mut self, properties: Properties<'t>, indent: isize) -> Result<B::Node, Error> {
        let was_in_flow = std::mem::replace(&mut self.cursor.in_flow, true);
        let start = self.cursor.at;
        let node = self.nested(|parser| {
            if parser.cursor.peek() == b'[' {
                let mut list = parser.builder.open_list(properties, start);
                parser.flow_entries(b']', |parser| {
                    let item = parser.flow_item(indent)?;
                    parser.builder.item(&mut list, item);
                    Ok(())
                })?;
                Ok(parser.builder.close_list(list, Some(parser.cursor.at)))
            } else {
                let mut map = parser.builder.open_map(properties, start);
                parser.flow_entries(b'}', |parser| parser.flow_map_entry(&mut map, indent))?;
                parser.builder.close_map(map, Some(parser.cursor.at))
            }
        });
        self.cursor.in_flow = was_in_flow;
        self.cursor.may_open = false;
        node
    }

    fn flow_entries(&mut self, closer: u8, mut entry: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let start = self.cursor.at;
        loop {
            self.cursor.at += 1;
            self.cursor.skip_to_token();
            if self.cursor.peek() != closer && !self.cursor.at_document_end() {
                entry(self)?;
                self.cursor.skip_to_token();
            }
            match self.cursor.peek() {
                b',' => {}
                found if found == closer => {
                    self.cursor.at += 1;
                    return Ok(());
                }
                _ if self.cursor.at_document_end() => {
                    return Err(self.cursor.error_at(start, format!("this is never closed by `{}`", closer as char)));
                }
                _ => return Err(self.cursor.error(format!("expected `,` or `{}`", closer as char))),
            }
        }
    }

    /// A list item, which may be a map of one entry without braces.
    fn flow_item(&mut self, indent: isize) -> Result<B::Node, Error> {
        let start = self.cursor.at;
        if self.cursor.peek() == b'?' {
            let mut map = self.builder.open_map(Properties::default(), start);
            self.flow_map_entry(&mut map, indent)?;
            return self.builder.close_map(map, Some(self.cursor.at));
        }
        let properties = self.properties()?;
        if matches!(self.cursor.peek(), b'[' | b'{') {
            return self.flow_collection(properties, indent);
        }
        let token = self.flow_leaf(!properties.is_empty(), indent)?;
        if self.cursor.peek() != b':' || !self.is_within_key_reach(start) {
            return self.leaf(properties, token);
        }
        let mut map = self.builder.open_map(Properties::default(), start);
        self.key(&mut map, properties, token)?;
        self.nested(|parser| parser.flow_value(&mut map, true, indent))?;
        self.builder.close_map(map, Some(self.cursor.at))
    }

    fn flow_map_entry(&mut self, map: &mut B::Open, indent: isize) -> Result<(), Error> {
        let start = self.cursor.at;
        let is_explicit = self.cursor.peek() == b'?';
        if is_explicit {
            self.cursor.at += 1;
            self.cursor.skip_to_token();
        }
        let properties = self.properties()?;
        if matches!(self.cursor.peek(), b'[' | b'{') {
            return Err(self.cursor.error(COMPLEX_KEY));
        }
        let key = self.flow_leaf(is_explicit || !properties.is_empty(), indent)?;
        self.key(map, properties, key)?;
        self.cursor.skip_to_token();
        let has_value = self.cursor.peek() == b':' && (is_explicit || self.is_within_key_reach(start));
        self.flow_value(map, has_value, indent)
    }

    fn flow_value(&mut self, map: &mut B::Open, at_colon: bool, indent: isize) -> Result<(), Error> {
        let value = if at_colon {
            self.cursor.at += 1;
            self.cursor.skip_to_token();
            let properties = self.properties()?;
            if matches!(self.cursor.peek(), b'[' | b'{') {
                self.flow_collection(properties, indent)?
            } else {
                let token = self.flow_leaf(true, indent)?;
                self.leaf(properties, token)?
            }
        } else {
            self.empty(Properties::default(), self.cursor.at)?
        };
        self.builder.value(map, value)
    }

    fn flow_leaf(&mut self, may_be_empty: bool, indent: isize) -> Result<Token, Error> {
        if self.cursor.at_document_end() || (may_be_empty && matches!(self.cursor.peek(), b',' | b']' | b'}' | b':')) {
            return Ok(Token::empty(self.cursor.at));
        }
        self.cursor.scan_leaf(indent, true)
    }
}
