//! Small pieces of English that reports share.

use std::fmt::Display;

use forelook_object::ObjectId;

/// Such as `1 file` or `3 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `3 broken`, or nothing for none.
pub fn phrase(number: usize, what: &str) -> String {
    if number == 0 { String::new() } else { format!("{number} {what}") }
}

/// Like [`count`], but nothing for none.
pub fn counted(number: usize, noun: &str) -> String {
    if number == 0 { String::new() } else { count(number, noun) }
}

/// Joins the parts that are not empty.
pub fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// Such as `a, b and 7 more`.
pub fn some_of(items: &[impl Display], most: usize) -> String {
    // "and 1 more" is no shorter than the item.
    let shown = if items.len() <= most + 1 { items.len() } else { most };
    let list = items[..shown].iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if shown < items.len() { format!("{list} and {} more", items.len() - shown) } else { list }
}

/// The first `most` lines, and a count of the others.
pub fn first_lines(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most + 1 {
        let rest = lines.len() - most;
        lines.truncate(most);
        lines.push(format!("and {rest} more"));
    }
    lines
}

pub fn short_kind(kind: &str) -> &str {
    match kind {
        "PersistentVolumeClaim" => "PVC",
        "CustomResourceDefinition" => "CRD",
        other => other,
    }
}

/// Such as `PVC notes/data`.
pub fn short_id(id: &ObjectId) -> String {
    format!("{} {}", short_kind(&id.kind), id.qualified_name())
}
