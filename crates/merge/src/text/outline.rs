//! A text cut into the pieces that can be reused one by one.

use forelook_yaml::{Str, Value};

/// A document, a field or a list item. Its pieces are in the order in which they are written.
#[derive(Default)]
pub struct Entry<'t> {
    pub key: Option<Str>,
    pub value: Value,
    /// Where it starts, or between brackets how far its line is indented.
    pub column: usize,
    /// Comments and blank lines before it. Between brackets, all the space before it.
    pub above: &'t str,
    /// What leads to the value, such as `key: &anchor `, `- ` or `export KEY=`.
    pub head: &'t str,
    /// The value, unless it is a block of children. Of a block scalar, only the header.
    pub body: &'t str,
    /// The rest of that line.
    pub comment: &'t str,
    /// The lines of a block scalar.
    pub lines: &'t str,
    pub layout: Layout<'t>,
    pub children: Vec<Entry<'t>>,
    /// Lines of comments after it that are indented below it.
    pub foot: &'t str,
    /// All of it from the head on.
    pub text: &'t str,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Layout<'t> {
    #[default]
    Leaf,
    /// Children on lines of their own. If it is compact, the first shares its line with the head.
    Block { is_compact: bool },
    /// Children between brackets, with the space before the closing one.
    Flow { has_last_comma: bool, closing: &'t str },
}

impl Entry<'_> {
    pub fn is_block(&self) -> bool {
        matches!(self.layout, Layout::Block { .. })
    }

    pub fn is_flow(&self) -> bool {
        matches!(self.layout, Layout::Flow { .. })
    }
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |found| found + 1)
}

/// Where the line feed is that ends the line at `at`.
pub fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |found| at + found)
}

pub fn next_line(text: &str, at: usize) -> usize {
    text.len().min(line_end(text, at) + 1)
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The spaces before a column. A width in `format!` would panic beyond 65,535.
pub fn margin(column: usize) -> String {
    " ".repeat(column)
}

/// The length of the first lines of `text` that `accept` accepts.
pub fn leading_lines(text: &str, accept: impl Fn(&str) -> bool) -> usize {
    text.split_inclusive('\n').take_while(|line| accept(line)).map(str::len).sum()
}

/// Whole lines, moved from one column to another.
pub fn moved_lines(lines: &str, from: usize, to: usize) -> String {
    if from == to {
        return lines.into();
    }
    let padding = " ".repeat(to.saturating_sub(from));
    let moved = lines.split_inclusive('\n').flat_map(|line| match line {
        "\n" => ["", line],
        _ => [&padding, &line[indentation(line).min(from.saturating_sub(to))..]],
    });
    moved.collect()
}

/// Like [`moved_lines`], for text that starts within a line.
pub fn moved(text: &str, from: usize, to: usize) -> String {
    let (first, rest) = text.split_at(next_line(text, 0));
    [first, &moved_lines(rest, from, to)].concat()
}
