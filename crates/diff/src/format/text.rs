//! Two texts, line by line.

use super::excerpt::{self, Hunk, Mark};
use crate::{Style, sequence};

/// The hunks of a unified diff, each under its `@@` line.
pub fn unified_lines(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let lines = |hunk: &Hunk| {
        let mut lines = vec![hunk_header(hunk)];
        for line in &hunk.lines {
            lines.push(format!("{}{}", line.sign(), line.text.trim_end_matches('\n')));
            lines.extend((!line.text.ends_with('\n')).then(|| r"\ No newline at end of file".into()));
        }
        lines
    };
    excerpt::hunks(&old, &new, Style::default().context_lines).iter().flat_map(lines).collect()
}

/// For each line of `new`, which line of `old` it was, unless it is new.
pub fn line_origins(old: &str, new: &str) -> Vec<Option<usize>> {
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
    let origins = |run: sequence::Run| (0..run.new.len()).map(move |at| run.is_equal.then_some(run.old.start + at));
    sequence::runs(&old, &new).into_iter().flat_map(origins).collect()
}

pub(super) fn hunk_header(hunk: &Hunk) -> String {
    let [old, new] = [(0, Mark::Added), (1, Mark::Removed)].map(|(side, absent)| {
        let length = hunk.lines.iter().filter(|line| line.mark != absent).count();
        format!("{},{length}", hunk.start[side] + usize::from(length > 0))
    });
    format!("@@ -{old} +{new} @@")
}
