//! Writes values between brackets: JSON, and YAML's flow style.

use forelook_yaml::json;

use super::comments::{self, pick};
use super::outline::{Entry, Layout, margin, moved};
use super::spelling;
use super::spot::{Slot, Spot};
use crate::Format;

/// The target, on a line that is indented to `column`.
pub fn body(format: Format, spot: &Spot, column: usize) -> String {
    value(format, spot, column, Some("  ").filter(|_| format == Format::Json))
}

/// `step` indents the entries of a new JSON collection, which without it stays on one line.
fn value(format: Format, spot: &Spot, column: usize, step: Option<&str>) -> String {
    if let Some(entry) = spot.spelling().filter(|entry| !entry.body.is_empty()) {
        return moved(entry.body, entry.column, column);
    }
    if !spot.has_children() {
        return spelling::flow_scalar(format, spot.target, spot.sides[1]);
    }
    let model = spot.sides[1..].iter().flatten().find(|side| side.is_flow() && spot.is_like(side));
    if let (None, Some(step)) = (model, step) {
        let pretty = json::to_string(spot.target, json::Format { pretty: true, ..spelling::JSON });
        let margin = step.get(..1).unwrap_or(" ").repeat(column);
        let line = |line: &str| {
            [&margin, &step.repeat((line.len() - line.trim_start().len()) / 2), line.trim_start()].concat()
        };
        return pretty.lines().map(line).collect::<Vec<_>>().join("\n").trim_start().into();
    }
    let Spacing { first, later, closing, has_last_comma } =
        model.map_or_else(Spacing::default, |it| Spacing::of(it, column));
    let step = first.rsplit_once('\n').and_then(|(_, indent)| indent.get(column..)).filter(|_| format == Format::Json);
    let [open, close] = if spot.target.as_list().is_some() { ["[", "]"] } else { ["{", "}"] };
    let mut slots = spot.slots(|side| side.is_flow());
    slots.retain(|slot| !matches!(slot, Slot::Removed { .. }));
    let shift = |text: &str, side: usize| moved(text, spot.sides[side].map_or(column, |parent| parent.column), column);
    let (mut out, mut inner, mut is_in_comment) = (String::from(open), column, false);
    for (at, slot) in slots.iter().enumerate() {
        let sides = match slot {
            Slot::Value(child) => child.sides,
            Slot::Verbatim(entry) | Slot::Removed { local: entry, .. } => [None, Some(*entry), None],
        };
        let written = comments::merge([0, 1, 2].map(|side| sides[side].map(|entry| shift(entry.above, side))));
        let was_first = sides[1].zip(model).map(|(local, model)| std::ptr::eq(local, &model.children[0]));
        let above = match sides[1] {
            _ if written.contains('#') => written,
            Some(local) if was_first == Some(at == 0) && !local.above.contains('#') => shift(local.above, 1),
            _ => if at == 0 { &first } else { &later }.clone(),
        };
        end_comment(&mut out, is_in_comment, &above, inner);
        inner = above.rsplit_once('\n').map_or(inner, |(_, indent)| indent.len());
        out += &above;
        out += &match slot {
            Slot::Value(child) => entry(format, child, inner, step, model.map(|model| &model.children[0])),
            Slot::Verbatim(entry) | Slot::Removed { local: entry, .. } => entry.text.into(),
        };
        if at + 1 < slots.len() || has_last_comma {
            out.push(',');
        }
        let comment = pick(sides.map(|side| side.map(|side| side.comment)));
        is_in_comment = !comment.is_empty();
        out += comment;
    }
    end_comment(&mut out, is_in_comment, &closing, column + 1);
    out + &closing + close
}

fn end_comment(out: &mut String, is_in_comment: bool, next: &str, column: usize) {
    if is_in_comment && !next.contains('\n') {
        *out += &format!("\n{}", margin(column));
    }
}

fn entry(format: Format, spot: &Spot, column: usize, step: Option<&str>, sibling: Option<&Entry>) -> String {
    if let Some(entry) = spot.unchanged() {
        return moved(entry.text, entry.column, column);
    }
    let is_neutral = |it: &&Entry| {
        !it.body.is_empty() && spot.misread.is_empty() && (format == Format::Json || !it.head.contains('!'))
    };
    let head = match (spot.sides[1..].iter().flatten().copied().find(is_neutral), spot.key) {
        (Some(named), _) => named.head.into(),
        (None, None) => String::new(),
        (None, Some(key)) => {
            let is_tight = format == Format::Json && sibling.is_some_and(|sibling| sibling.head.ends_with(':'));
            let quoted_like = sibling.map(|sibling| Entry { body: sibling.head, ..Entry::default() });
            spelling::flow_scalar(format, &key.into(), quoted_like.as_ref()) + if is_tight { ":" } else { ": " }
        }
    };
    head + &value(format, spot, column, step)
}

/// The space around the entries of a collection.
struct Spacing {
    first: String,
    later: String,
    closing: String,
    has_last_comma: bool,
}

impl Default for Spacing {
    fn default() -> Self {
        Self { first: String::new(), later: " ".into(), closing: String::new(), has_last_comma: false }
    }
}

impl Spacing {
    fn of(model: &Entry, column: usize) -> Self {
        let Layout::Flow { has_last_comma, closing } = model.layout else { return Self::default() };
        let space = |entry: &Entry| moved(&entry.above[entry.above.rfind('\n').unwrap_or(0)..], model.column, column);
        let first = space(&model.children[0]);
        let later =
            model.children.get(1).map_or_else(|| if first.is_empty() { " ".into() } else { first.clone() }, space);
        let mut closing = moved(closing, model.column, column);
        if closing.ends_with('\n') {
            closing += &" ".repeat(column.saturating_sub(model.column));
        }
        Self { first, later, closing, has_last_comma }
    }
}
