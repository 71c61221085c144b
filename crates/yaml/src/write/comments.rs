//! Finds the comments of a document, which its nodes do not hold.

use crate::{Content, Node};

pub(super) struct Comment<'t> {
    pub offset: usize,
    pub text: &'t str,
    /// It follows something else on its line.
    pub trails: bool,
    pub before_blank_line: bool,
    /// It is indented further than what follows it, and so belongs with what precedes it.
    pub hangs: bool,
}

/// The comments between the scalars of `node`, which was read from `source`. The last comes first.
pub(super) fn find<'t>(node: &Node, source: &'t str) -> Vec<Comment<'t>> {
    let mut finder = Finder { source, at: 0, comments: Vec::new() };
    finder.visit(node);
    finder.scan_to(source.len());
    finder.comments.reverse();
    finder.comments
}

struct Finder<'t> {
    source: &'t str,
    at: usize,
    comments: Vec<Comment<'t>>,
}

impl Finder<'_> {
    fn visit(&mut self, node: &Node) {
        match &node.content {
            Content::List { items, .. } => items.iter().for_each(|item| self.visit(item)),
            Content::Map { entries, .. } => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|node| self.visit(node))
            }
            Content::Scalar { .. } | Content::Alias(_) => {
                self.scan_to(node.span.start);
                self.at = self.at.max(node.span.end);
            }
        }
    }

    fn scan_to(&mut self, end: usize) {
        while let Some(hash) = self.source.get(self.at..end).and_then(|gap| gap.find('#')) {
            let (before, rest) = self.source.split_at(self.at + hash);
            let mut lines = rest.lines();
            let text = lines.next().unwrap_or(rest);
            let indent = |line: &str| line.len() - line.trim_start().len();
            let following =
                rest.lines().skip(1).find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
            self.comments.push(Comment {
                hangs: indent(before.rsplit('\n').next().unwrap_or_default()) > following.map_or(0, indent),
                offset: before.len(),
                text,
                trails: !before.trim_end_matches([' ', '\t']).ends_with('\n') && !before.trim().is_empty(),
                before_blank_line: lines.next().is_some_and(|next| next.trim().is_empty()),
            });
            self.at = before.len() + text.len();
        }
    }
}
