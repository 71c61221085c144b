//! Writes entries that have lines of their own.

use super::comments::{self, is_filler, pick};
use super::outline::{Entry, Layout, leading_lines, margin, moved, moved_lines};
use super::spot::{Slot, Spot};
use super::{flow, spelling};
use crate::Format;

pub struct Writer {
    format: Format,
    /// How far new fields and new list items are indented below their key.
    map_indent: usize,
    list_indent: usize,
}

/// Where an entry goes.
#[derive(Clone, Copy)]
struct Position<'a> {
    column: usize,
    is_document: bool,
    /// A neighbour whose style a new entry follows.
    sibling: Option<&'a Entry<'a>>,
}

impl Writer {
    /// A writer that indents as `model` does.
    pub fn new(format: Format, model: Option<&Entry>) -> Self {
        let found = |kind| model.and_then(|model| first_indent(model, kind));
        let map_indent = if format.is_flat() { 0 } else { found("a map").unwrap_or(2) };
        Self { format, map_indent, list_indent: found("a list").unwrap_or(map_indent) }
    }

    pub fn document(&self, spot: &Spot) -> String {
        self.entry(spot, Position { column: 0, is_document: true, sibling: None })
    }

    fn entry(&self, spot: &Spot, position: Position) -> String {
        let column = position.column;
        let lines = |piece: for<'t> fn(&Entry<'t>) -> &'t str| {
            comments::merge(spot.sides.map(|side| side.map(|side| moved_lines(piece(side), side.column, column))))
        };
        let mut out = lines(|entry| entry.above);
        if let Some(entry) = spot.unchanged() {
            return out + &copy(entry, column);
        }
        let [base, local, source] = spot.sides;
        let model = [local, source].into_iter().flatten().find(|side| spot.is_like(side));
        let is_block = match self.format {
            Format::Json => false,
            format if format.is_flat() => spot.target.as_map().is_some(),
            _ => spot.has_children() && model.map_or_else(|| spot.spelling().is_none(), Entry::is_block),
        };
        let text = if is_block { self.block(spot, model, position) } else { self.leaf(spot, model, position) };
        // What stands apart above a first entry is the document's header, where a side may have it already.
        let banner = comments::split_detached(&text[..leading_lines(&text, is_filler)]).0;
        if position.is_document && out.ends_with(banner) {
            out.truncate(out.len() - banner.len());
        }
        let text = text + &lines(|entry| entry.foot);
        if let (Some(base), Some(local)) = (base, local)
            && !(is_block && local.is_block() && spot.is_like(local))
        {
            out += &comments::rescued(base, local, &[&*out, &text].concat(), column);
        }
        out + &text
    }

    fn new_head(&self, spot: &Spot, position: Position) -> String {
        match position.is_document {
            true => String::new(),
            false => spelling::head(self.format, spot.key, spot.target, position.sibling),
        }
    }

    fn block(&self, spot: &Spot, model: Option<&Entry>, position: Position) -> String {
        let column = position.column;
        let indent = match (model, spot.key) {
            (Some(model), _) => model.children[0].column.saturating_sub(model.column),
            (None, None) if position.is_document => 0,
            (None, None) => 2,
            (None, Some(_)) if spot.target.as_list().is_some() => self.list_indent,
            (None, Some(_)) => self.map_indent,
        };
        let children = self.children(spot, column + indent, position.sibling);
        if position.is_document {
            return children;
        }
        let named = model.or_else(|| spot.sides[1..].iter().flatten().copied().find(|side| side.is_block()));
        let head = named.map_or_else(|| self.new_head(spot, position), |it| moved(it.head, it.column, column));
        let comment = comment(spot);
        let is_compact = model.map_or(spot.key.is_none(), |model| model.layout == Layout::Block { is_compact: true });
        if !is_compact || !comment.is_empty() {
            return format!("{}{head}{comment}\n{children}", margin(column));
        }
        let (above, rest) = children.split_at(leading_lines(&children, is_filler));
        let above = moved_lines(above, column + indent, column);
        format!("{above}{}{head}{}{}", margin(column), " ".repeat(indent.max(2) - 1), rest.trim_start_matches(' '))
    }

    fn children<'a>(&self, spot: &Spot<'a>, column: usize, mut sibling: Option<&'a Entry<'a>>) -> String {
        let mut slots = spot.slots(|side| side.is_block());
        if self.format == Format::Ini {
            // A key after a section would be part of it.
            slots.sort_by_key(|slot| match slot {
                Slot::Value(spot) => spot.target.as_map().is_some(),
                Slot::Verbatim(entry) | Slot::Removed { local: entry, .. } => entry.is_block(),
            });
        }
        let mut out = String::new();
        for slot in slots {
            let text = match slot {
                Slot::Value(child) => {
                    let is_new_section = self.format == Format::Ini
                        && child.target.as_map().is_some()
                        && child.sides.iter().all(Option::is_none);
                    if is_new_section && !out.is_empty() {
                        out.push('\n');
                    }
                    sibling = child.sides[1].map(|local| local.children.last().unwrap_or(local)).or(sibling);
                    self.entry(&child, Position { column, is_document: false, sibling })
                }
                Slot::Verbatim(entry) => moved_lines(entry.above, entry.column, column) + &copy(entry, column),
                Slot::Removed { base: Some(base), local } => comments::rescued(base, local, "", column),
                Slot::Removed { base: None, local } => {
                    let banner = comments::split_detached(local.above).0;
                    if banner.trim().is_empty() { String::new() } else { banner.into() }
                }
            };
            out += &text;
        }
        out
    }

    fn leaf(&self, spot: &Spot, model: Option<&Entry>, position: Position) -> String {
        let column = position.column;
        let [base, local, _] = spot.sides;
        let spelled = spot.spelling();
        let model = model.filter(|model| model.is_flow());
        let (body, lines) = match spelled {
            Some(entry) => (moved(entry.body, entry.column, column), moved_lines(entry.lines, entry.column, column)),
            None if model.is_some() || self.format == Format::Json => {
                (flow::body(self.format, spot, column), String::new())
            }
            None if !spot.misread.is_empty() && !self.format.is_flat() => {
                (spelling::quoted(spot.target), String::new())
            }
            None => {
                let text = spelling::scalar(self.format, spot.target, local) + "\n";
                let (first, rest) = text.split_once('\n').unwrap_or_default();
                (first.into(), moved_lines(rest, 0, column))
            }
        };
        // A head that has a tag, or that leads to no value, does not suit every body.
        let is_neutral =
            |it: &&Entry| !it.body.is_empty() && !body.is_empty() && !it.head.contains('!') && spot.misread.is_empty();
        let is_edited = |it: &&Entry| spelled.is_none() || base.is_none_or(|base| base.head != it.head);
        let named = local.filter(is_neutral).filter(is_edited).or(spelled).or(model);
        let head = named.map_or_else(|| self.new_head(spot, position), |it| moved(it.head, it.column, column));
        let needs_space = !self.format.is_flat() && !body.is_empty() && head.ends_with(|c: char| !c.is_whitespace());
        let comment = comment(spot);
        let gap = if comment.starts_with('#') && !body.is_empty() { " " } else { "" };
        format!("{}{head}{}{body}{gap}{comment}\n{lines}", margin(column), if needs_space { " " } else { "" })
    }
}

fn comment<'a>(spot: &Spot<'a>) -> &'a str {
    pick(spot.sides.map(|side| side.map(|side| side.comment)))
}

fn copy(entry: &Entry, column: usize) -> String {
    margin(column) + &moved(entry.text, entry.column, column)
}

/// How far the first block of this kind is indented below its key.
fn first_indent(entry: &Entry, kind: &str) -> Option<usize> {
    let first = entry.children.first().filter(|_| entry.is_block())?;
    match entry.key.is_some() && entry.value.kind() == kind {
        true => Some(first.column.saturating_sub(entry.column)),
        false => entry.children.iter().find_map(|child| first_indent(child, kind)),
    }
}
