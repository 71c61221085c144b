//! The layout of a [`Node`], which keeps its order and styles.

use super::scalars::Place;
use super::{INDENT, Library, Writer};
use crate::{Content, Node, Style};

/// As kustomize writes a document that it has read: lists are not indented. Comments are not kept.
pub fn node_to_yaml(node: &Node) -> String {
    node_to_yaml_with_comments(node, "")
}

/// Like [`node_to_yaml`], with the comments of the text that the node was read from.
pub fn node_to_yaml_with_comments(node: &Node, source: &str) -> String {
    let mut out = String::new();
    let mut writer = Writer::new(&mut out, Library::Version3, usize::MAX);
    writer.comments = super::comments::find(node, source);
    writer.comments_before(node.span.start, 0);
    writer.new_line(0);
    writer.node(node, Place::Block, if is_block(node) { 0 } else { INDENT }, false);
    writer.comments_before(usize::MAX, 0);
    writer.new_line(0);
    out
}

fn is_block(node: &Node) -> bool {
    match &node.content {
        Content::List { items, flow } => !flow && !items.is_empty(),
        Content::Map { entries, flow } => !flow && !entries.is_empty(),
        _ => false,
    }
}

impl Writer<'_> {
    /// Separates what comes next from what the line already has.
    fn space(&mut self) {
        if self.line_start < self.out.len() && !self.out.ends_with([' ', '[', '{']) {
            self.out.push(' ');
        }
    }

    fn comments_before(&mut self, offset: usize, indent: usize) {
        while let Some(comment) = self.comments.pop_if(|comment| comment.offset < offset) {
            if comment.trails {
                self.space()
            } else if comment.hangs {
                let previous = self.out.lines().next_back().unwrap_or_default();
                self.new_line(previous.len() - previous.trim_start_matches([' ', '-']).len())
            } else {
                self.new_line(indent)
            }
            self.out.push_str(comment.text);
            if comment.before_blank_line && !comment.trails && !comment.hangs {
                self.out.push('\n');
            }
        }
    }

    fn node(&mut self, node: &Node, place: Place, indent: usize, follows_key: bool) {
        for (sign, name) in [("&", &node.anchor), ("", &node.tag)] {
            if let Some(name) = name {
                self.space();
                self.out.extend([sign, name]);
            }
        }
        let is_block = place == Place::Block && is_block(node);
        if is_block && (follows_key || node.anchor.is_some() || node.tag.is_some()) {
            self.comments_before(node.span.start, indent);
            self.new_line(indent);
        } else if matches!(&node.content, Content::Scalar { text, style: Style::Plain } if text.is_empty() && place == Place::Block)
        {
            return;
        }
        self.space();
        let inner = if is_block { Place::Block } else { Place::Flow };
        match &node.content {
            Content::Scalar { text, style } => self.scalar(text, *style, place, indent),
            Content::Alias(name) => self.out.extend(["*", name]),
            Content::List { items, .. } => self.collection(
                items,
                |item| item,
                is_block,
                "[]",
                indent,
                |writer, item| {
                    writer.out.push_str(if is_block { "-" } else { "" });
                    writer.node(item, inner, indent + INDENT, false);
                },
            ),
            Content::Map { entries, .. } => self.collection(
                entries,
                |entry| &entry.0,
                is_block,
                "{}",
                indent,
                |writer, (key, value)| {
                    writer.node(key, if is_block { Place::Key } else { Place::Flow }, indent + INDENT, false);
                    writer.out.push(':');
                    let extra = if matches!(value.content, Content::List { .. }) { 0 } else { INDENT };
                    writer.node(value, inner, indent + extra, true);
                },
            ),
        }
    }

    fn collection<T>(
        &mut self,
        children: &[T],
        first_node: impl Fn(&T) -> &Node,
        is_block: bool,
        brackets: &str,
        indent: usize,
        write: impl Fn(&mut Self, &T),
    ) {
        let (open, close) = if is_block { ("", "") } else { brackets.split_at(1) };
        self.out.push_str(open);
        for (index, child) in children.iter().enumerate() {
            match index {
                0 => {}
                _ if is_block => {
                    self.comments_before(first_node(child).span.start, indent);
                    self.new_line(indent);
                }
                _ => self.out.push_str(", "),
            }
            write(self, child);
        }
        self.out.push_str(close);
    }
}
