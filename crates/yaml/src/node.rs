//! YAML as it was written: ordered, untyped, with styles and places.

use std::ops::Range;

use crate::Str;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    /// The bytes of the content, without anchor and tag.
    pub span: Range<usize>,
    pub anchor: Option<Str>,
    /// As written, such as `!!str`.
    pub tag: Option<Str>,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Scalar { text: Str, style: Style },
    Alias(Str),
    List { items: Vec<Node>, flow: bool },
    Map { entries: Vec<(Node, Node)>, flow: bool },
}

impl Node {
    /// The text of a scalar.
    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar { text, .. } = &self.content { Some(text) } else { None }
    }

    /// The items here, or none for anything but a list.
    pub fn items(&self) -> &[Node] {
        if let Content::List { items, .. } = &self.content { items } else { &[] }
    }

    /// The last key of this name, with its value.
    pub fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        let Content::Map { entries, .. } = &self.content else { return None };
        entries.iter().rfind(|(candidate, _)| candidate.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }
}
