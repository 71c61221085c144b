//! Three-way merges of comments.

use foldhash::HashSet;

use super::outline::{Entry, Layout, margin};

pub fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';', '!'])
}

pub fn is_filler(line: &str) -> bool {
    line.trim().is_empty() || is_comment(line)
}

/// The local piece, unless only the source has changed it.
pub fn pick<T: PartialEq + Default>([base, local, source]: [Option<T>; 3]) -> T {
    match (local, source) {
        (Some(local), Some(source)) if local == base.unwrap_or_default() => source,
        (local, source) => local.or(source).unwrap_or_default(),
    }
}

/// Merges lines of comments. Where both sides changed them, it keeps what either added and drops what either removed.
pub fn merge(sides: [Option<String>; 3]) -> String {
    let [base, Some(local), Some(source)] = &sides else { return pick(sides) };
    let base = base.as_deref().unwrap_or_default();
    if base == local || base == source {
        return pick(sides);
    }
    let [in_base, in_local, in_source] =
        [base, local, source].map(|text| HashSet::from_iter(text.lines().map(str::trim)));
    let is_removed = |line: &str| is_comment(line) && in_base.contains(line) && !in_source.contains(line);
    let is_added = |line: &str| is_comment(line) && !in_base.contains(line) && !in_local.contains(line);
    // What follows the last line feed indents whatever comes next.
    let (lines, indent) = local.split_at(local.rfind('\n').map_or(0, |at| at + 1));
    let kept = lines.split_inclusive('\n').filter(|line| !is_removed(line.trim()));
    kept.chain(source.split_inclusive('\n').filter(|line| is_added(line.trim()))).chain([indent]).collect()
}

/// Splits the lines above an entry into those that stand apart from it and those that describe it.
pub fn split_detached(above: &str) -> (&str, &str) {
    let attached: usize = above.split_inclusive('\n').rev().take_while(|line| is_comment(line)).map(str::len).sum();
    above.split_at(above.len() - attached)
}

/// Every comment of an entry and of those within it.
fn all<'t>(entry: &Entry<'t>, found: &mut Vec<&'t str>) {
    let closing = if let Layout::Flow { closing, .. } = entry.layout { closing } else { "" };
    let comments = |piece: &'t str| piece.lines().filter(|line| is_comment(line)).map(str::trim);
    found.extend(comments(entry.above).chain(comments(entry.comment)));
    entry.children.iter().for_each(|child| all(child, found));
    found.extend(comments(closing).chain(comments(entry.foot)));
}

/// The comments that were added to `local` since `base` and that `written` lacks, as lines at `column`.
pub fn rescued(base: &Entry, local: &Entry, written: &str, column: usize) -> String {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    all(base, &mut old);
    all(local, &mut new);
    let old = HashSet::from_iter(old);
    new.retain(|comment| !old.contains(comment) && !written.lines().any(|line| line.trim_end().ends_with(comment)));
    new.iter().map(|comment| format!("{}{comment}\n", margin(column))).collect()
}
