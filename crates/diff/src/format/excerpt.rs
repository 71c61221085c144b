//! The lines that show a change: what differs, with some context.

use std::borrow::Cow;

use forelook_object::{FieldPath, Step, pod_template_path};
use forelook_yaml::{Value, json};

use super::document;
use super::words::count;
use crate::{Edit, sequence};

/// Longer lines are shown only around their difference.
const LONG_LINE: usize = 200;
const CHARACTERS_AROUND: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Context,
    Removed,
    Added,
    /// Stands for lines that are left out.
    Gap,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub mark: Mark,
    pub text: String,
}

impl Line {
    pub fn new(mark: Mark, text: impl Into<String>) -> Self {
        Self { mark, text: text.into() }
    }

    pub fn sign(&self) -> char {
        match self.mark {
            Mark::Context | Mark::Gap => ' ',
            Mark::Removed => '-',
            Mark::Added => '+',
        }
    }
}

/// Differing lines with their context.
pub struct Hunk {
    /// The index of its first line on each side.
    pub start: [usize; 2],
    pub lines: Vec<Line>,
}

pub fn hunks<T: AsRef<str> + Eq + std::hash::Hash>(old: &[T], new: &[T], context: usize) -> Vec<Hunk> {
    fn marked<T: AsRef<str>>(mark: Mark, lines: &[T]) -> impl Iterator<Item = Line> {
        lines.iter().map(move |line| Line::new(mark, line.as_ref()))
    }
    let runs = sequence::runs(old, new);
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut shown_until = 0;
    for (index, run) in runs.iter().enumerate().filter(|(_, run)| !run.is_equal) {
        let before = run.old.start.saturating_sub(context).max(shown_until)..run.old.start;
        let next = runs.get(index + 1).map_or(0, |equal| equal.old.len());
        let after = run.old.end..run.old.end + next.min(context);
        let mut hunk = hunks
            .pop_if(|_| before.start == shown_until)
            .unwrap_or_else(|| Hunk { start: [before.start, run.new.start - before.len()], lines: Vec::new() });
        shown_until = after.end;
        hunk.lines.extend(marked(Mark::Context, &old[before]));
        hunk.lines.extend(marked(Mark::Removed, &old[run.old.clone()]));
        hunk.lines.extend(marked(Mark::Added, &new[run.new.clone()]));
        hunk.lines.extend(marked(Mark::Context, &old[after]));
        hunks.push(hunk);
    }
    hunks
}

/// The lines of an edit to one field.
pub fn of_edit(edit: &Edit, context: usize) -> Vec<Line> {
    let [old, new] = match edit {
        Edit::Replaced(Value::Str(old), Value::Str(new)) => as_files(old, new),
        _ => None,
    }
    .unwrap_or_else(|| edit.sides().map(|side| side.map(document::lines).unwrap_or_default()));
    let mut lines = Vec::new();
    for hunk in hunks(&old, &new, context) {
        if !lines.is_empty() {
            lines.push(Line::new(Mark::Gap, "…"));
        }
        lines.extend(hunk.lines);
    }
    shorten_long_lines(&mut lines);
    lines
}

/// Splits strings that hold files into lines, even where a file is stored escaped or as compact JSON.
fn as_files(old: &str, new: &str) -> Option<[Vec<String>; 2]> {
    let split = |text: &str, separator: &str| text.split_terminator(separator).map(String::from).collect::<Vec<_>>();
    let texts = [old, new];
    let is_long = texts.iter().any(|text| text.len() > LONG_LINE / 2);
    let files = if texts.iter().any(|text| text.trim_end().contains('\n')) {
        let mut files = texts.map(|text| split(text, "\n"));
        if old.ends_with('\n') != new.ends_with('\n') {
            files[usize::from(old.ends_with('\n'))].push("(no line break at the end)".into());
        }
        files
    } else if is_long && let [Ok(old), Ok(new)] = texts.map(json::parse) {
        [old, new].map(|value| split(&json::to_string(&value, json::Format { pretty: true, escape_html: false }), "\n"))
    } else if is_long && texts.iter().all(|text| text.contains("\\n")) {
        texts.map(|text| split(text, "\\n"))
    } else {
        return None;
    };
    (files[0] != files[1]).then_some(files)
}

/// Cuts long context, and what a long line shares with the one that replaces it.
fn shorten_long_lines(lines: &mut [Line]) {
    for index in 0..lines.len() {
        match &mut lines[index..] {
            [old, new, ..] if (old.mark, new.mark) == (Mark::Removed, Mark::Added) && old.text.len() > LONG_LINE => {
                let (start, end) = shared_ends(&old.text, &new.text);
                for Line { text, .. } in [old, new] {
                    let from = text.floor_char_boundary(start.saturating_sub(CHARACTERS_AROUND));
                    let to = text.ceil_char_boundary(text.len() - end.saturating_sub(CHARACTERS_AROUND));
                    let dots = |is_cut| if is_cut { "…" } else { "" };
                    *text = format!("{}{}{}", dots(from > 0), &text[from..to], dots(to < text.len()));
                }
            }
            [line, ..] if line.mark == Mark::Context => line.text = clipped(&line.text, LONG_LINE).into_owned(),
            _ => {}
        }
    }
}

/// How many bytes two texts share at their start, and how many more at their end.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old.as_bytes()[start..], &new.as_bytes()[start..]);
    (start, old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count())
}

pub fn clipped(text: &str, most: usize) -> Cow<'_, str> {
    let end = text.floor_char_boundary(most);
    if end == text.len() { text.into() } else { format!("{}… ({})", &text[..end], count(text.len(), "byte")).into() }
}

/// The first `most` lines, each of a readable length, and a count of the others.
pub fn limited(mut lines: Vec<Line>, most: usize) -> Vec<Line> {
    if lines.len() > most + 1 {
        let rest = lines.len() - most;
        lines.truncate(most);
        lines.push(Line::new(Mark::Gap, format!("… {rest} more lines, which -o diff and -o html show")));
    }
    lines.iter_mut().for_each(|line| line.text = clipped(&line.text, 5 * LONG_LINE).into_owned());
    lines
}

/// The path without the way to a workload's pod spec, or the position of a plain list item.
pub fn short_path(kind: &str, path: &FieldPath, edit: &Edit) -> String {
    let in_pod = pod_template_path(kind).and_then(|template| path.below(&format!("{template}.spec")));
    let mut steps = in_pod.filter(|steps| !steps.is_empty()).unwrap_or(&path.0);
    if let [list @ .., Step::Index(_)] = steps
        && edit.sides().iter().flatten().all(|value| document::inline(value).is_some())
    {
        steps = list;
    }
    FieldPath(steps.to_vec()).to_string()
}
