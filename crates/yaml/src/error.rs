//! What went wrong in a text, and where.

use std::borrow::Cow;

/// A place in a text. Both counts start at 1, and the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The line and column of a byte offset.
pub fn position(text: &str, offset: usize) -> Position {
    let before = &text[..text.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    Position {
        line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
        column: before[line_start..].chars().count() + 1,
    }
}

/// Invalid YAML or JSON. The message never quotes a value, which could be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {}: {}", .0.position.line, .0.message)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    message: Cow<'static, str>,
    offset: usize,
    position: Position,
}

impl Error {
    #[cold]
    pub(crate) fn new(text: &str, offset: usize, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Details { message: message.into(), offset, position: position(text, offset) }))
    }

    /// The cause, without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn offset(&self) -> usize {
        self.0.offset
    }

    pub fn position(&self) -> Position {
        self.0.position
    }
}
