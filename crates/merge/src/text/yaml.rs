//! The outline of YAML, and so of JSON.

use forelook_yaml::{Content, Dialect, Node, Str, Style, Value, resolve_plain};

use super::comments::split_detached;
use super::outline::{Entry, Layout, indentation, leading_lines, line_end, line_start, next_line};
use crate::Error;

pub fn is_marker(line: &str) -> bool {
    line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// The documents that are not null. The others are among the lines around them.
pub fn outline(text: &str) -> Result<Vec<Entry<'_>>, Error> {
    let values = forelook_yaml::parse_all(text, Dialect::Kubernetes)?.into_iter().map(|document| document.value);
    let nodes = forelook_yaml::parse_nodes(text)?;
    Ok(of_nodes(text, nodes.iter().zip(values).filter(|(_, value)| !value.is_null()).collect()))
}

pub fn of_nodes<'t>(text: &'t str, documents: Vec<(&Node, Value)>) -> Vec<Entry<'t>> {
    let mut reader = Reader { text, at: 0 };
    let mut entries = Vec::new();
    for (number, (node, value)) in (1..).zip(&documents) {
        let mut start = line_start(text, node.span.start).max(reader.at);
        let mut above = &text[reader.at..start];
        let mut entry = if is_block(node) {
            above = split_detached(above).0;
            start = reader.at + above.len();
            reader.at = start;
            let children = reader.block_children(node, value);
            Entry { layout: Layout::Block { is_compact: false }, children, ..Entry::default() }
        } else {
            reader.leaf(start, 0, node, value)
        };
        let rest = &text[reader.at..];
        entry.foot = if number == documents.len() { rest } else { &rest[..leading_lines(rest, |it| !is_marker(it))] };
        reader.at += entry.foot.len();
        entries.push(Entry { value: value.clone(), above, text: &text[start..reader.at], ..entry });
    }
    entries
}

/// Marks a block scalar on a text's unfinished last line with `-`, so that ending the line leaves its value alone.
pub fn strip_last_block_scalar(text: &mut String) {
    fn last_leaf(node: &Node) -> &Node {
        let entry = if let Content::Map { entries, .. } = &node.content { entries.last() } else { None };
        entry.map(|(_, value)| value).or(node.items().last()).map_or(node, last_leaf)
    }
    let nodes = forelook_yaml::parse_nodes(text).unwrap_or_default();
    if let Some(Node { span, content: Content::Scalar { text: value, style: Style::Literal | Style::Folded }, .. }) =
        nodes.last().map(last_leaf)
        && !value.ends_with('\n')
        && !text[span.clone()].split_whitespace().next().is_some_and(|header| header.contains(['+', '-']))
    {
        text.insert(span.start + 1, '-');
    }
}

fn is_block(node: &Node) -> bool {
    matches!(node.content, Content::List { flow: false, .. } | Content::Map { flow: false, .. })
}

/// A key as the value's map has it, where `on` is `true` and `0x10` is `16`.
fn key_name(key: &Node) -> Str {
    match &key.content {
        Content::Scalar { text, style: Style::Plain } if resolve_plain(text, Dialect::Kubernetes).is_some() => {
            let map = forelook_yaml::parse(&format!("{text}: 0"), Dialect::Kubernetes).unwrap_or_default();
            map.entries().first().map_or(text, |(name, _)| name).clone()
        }
        _ => key.text().unwrap_or_default().into(),
    }
}

/// A child's key and its name, if it has one, its node and its value.
type Child<'n> = (Option<(&'n Node, Str)>, &'n Node, &'n Value);

fn children<'n>(node: &'n Node, value: &'n Value) -> Vec<Child<'n>> {
    let Content::Map { entries, .. } = &node.content else {
        return node.items().iter().zip(value.items()).map(|(node, value)| (None, node, value)).collect();
    };
    let field = |(key, node): &'n (Node, Node)| {
        let name = key_name(key);
        let value = &value[&name];
        (Some((key, name)), node, value)
    };
    entries.iter().map(field).collect()
}

struct Reader<'t> {
    text: &'t str,
    /// Where the last entry in a block ended.
    at: usize,
}

impl<'t> Reader<'t> {
    /// Where the first thing from `at` on starts that is neither space nor a comment.
    fn token(&self, mut at: usize) -> usize {
        loop {
            at = self.text.len() - self.text[at..].trim_ascii_start().len();
            if !self.text[at..].starts_with('#') {
                return at;
            }
            at = line_end(self.text, at);
        }
    }

    fn block_children(&mut self, node: &Node, value: &Value) -> Vec<Entry<'t>> {
        let text = self.text;
        let mut entries = Vec::new();
        for (key, child, value) in children(node, value) {
            let start = if entries.is_empty() { node.span.start } else { self.token(self.at) };
            let line = line_start(text, start);
            let (above, column) = (text.get(self.at..line).unwrap_or_default(), start - line);
            let mut entry = match is_block(child) {
                true => {
                    let indicator = key.as_ref().map_or(start, |(key, _)| self.token(key.span.end));
                    self.block(start, indicator, child, value)
                }
                false => self.leaf(start, column, child, value),
            };
            let rest = &text[self.at..];
            let is_foot = |line: &str| indentation(line) > column && line.trim_start().starts_with('#');
            entry.foot = &rest[..leading_lines(rest, is_foot)];
            self.at += entry.foot.len();
            let text = text.get(start..self.at).unwrap_or_default();
            entries.push(Entry { key: key.map(|(_, name)| name), value: value.clone(), column, above, text, ..entry });
        }
        entries
    }

    /// A block collection that follows the `:` or `-` at `indicator`.
    fn block(&mut self, start: usize, indicator: usize, node: &Node, value: &Value) -> Entry<'t> {
        let text = self.text;
        let end = line_end(text, indicator).min(node.span.start).max(indicator);
        let is_compact = end == node.span.start;
        let code = text[indicator..end].split('#').next().unwrap_or_default();
        let head_end = indicator + code.trim_end().len();
        self.at = if is_compact { end } else { next_line(text, end) };
        Entry {
            head: text.get(start..head_end).unwrap_or_default(),
            comment: if is_compact { "" } else { &text[head_end..end] },
            layout: Layout::Block { is_compact },
            children: self.block_children(node, value),
            ..Entry::default()
        }
    }

    /// Anything in a block but another block.
    fn leaf(&mut self, start: usize, column: usize, node: &Node, value: &Value) -> Entry<'t> {
        let text = self.text;
        let mut entry = self.inline(start, column, node, value);
        let mut body_end = node.span.end;
        let is_block_scalar = matches!(node.content, Content::Scalar { style: Style::Literal | Style::Folded, .. });
        if is_block_scalar {
            entry.body = entry.body.split([' ', '\t', '\n', '#']).next().unwrap_or_default();
            body_end = node.span.start + entry.body.len();
        }
        entry.comment = &text[body_end..line_end(text, body_end)];
        self.at = next_line(text, body_end);
        if is_block_scalar {
            let first = self.at;
            self.at = next_line(text, text[..node.span.end].trim_ascii_end().len()).max(first);
            if entry.body.contains('+') {
                self.at += leading_lines(&text[self.at..], |line| line.trim_ascii().is_empty());
            }
            entry.lines = &text[first..self.at];
        }
        entry
    }

    /// The head and body of a value on a line that is indented to `column`, and its children if it has brackets.
    fn inline(&self, start: usize, column: usize, node: &Node, value: &Value) -> Entry<'t> {
        let text = self.text;
        let (head, body) = (text.get(start..node.span.start).unwrap_or_default(), &text[node.span.clone()]);
        let mut entry = Entry { value: value.clone(), column, head, body, ..Entry::default() };
        if !body.starts_with(['[', '{']) {
            return entry;
        }
        let (mut at, mut column, mut has_last_comma) = (node.span.start + 1, column, false);
        for (key, child, value) in children(node, value) {
            let start = self.token(at).min(child.span.start);
            let above = text.get(at..start).unwrap_or_default();
            column = above.rsplit_once('\n').map_or(column, |(_, indent)| indent.len());
            let after = self.token(child.span.end);
            has_last_comma = text[after..].starts_with(',');
            at = if has_last_comma { after + 1 } else { child.span.end };
            let has_comment = text[at..].trim_start_matches([' ', '\t']).starts_with('#');
            let comment = if has_comment { &text[at..line_end(text, at)] } else { "" };
            at += comment.len();
            let (key, text) = (key.map(|(_, name)| name), &text[start..child.span.end]);
            entry.children.push(Entry { key, above, comment, text, ..self.inline(start, column, child, value) });
        }
        entry.layout = Layout::Flow { has_last_comma, closing: text.get(at..node.span.end - 1).unwrap_or_default() };
        entry
    }
}
