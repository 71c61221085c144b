//! Masks only the secret lines of an embedded file, so that changes to its other lines still show.

use foldhash::HashSet;
use forelook_yaml::Value;

use super::{Credentials, SECRET, Side, Sides, Taint};
use crate::sequence;

/// Whether this is the text of a manifest or patch that holds a Secret.
pub(super) fn embeds_secret(text: &str) -> bool {
    let is_quoted_secret = |rest: &str| rest.trim_start_matches([' ', '"', '\'', ':']).starts_with("Secret");
    text.contains("Secret")
        && text.match_indices("kind").any(|(at, key)| is_quoted_secret(&text[at + key.len()..]))
        && has_data_key(text)
}

fn has_data_key(text: &str) -> bool {
    let mut keys = ["data:", "stringData:", "data\":", "stringData\":"].iter().flat_map(|key| text.match_indices(key));
    keys.any(|(at, _)| !text[..at].ends_with(char::is_alphanumeric))
}

/// Both texts with their secret lines replaced, or `None` if they must be hidden whole.
pub(super) fn mask_lines(sides: Sides, credentials: &Credentials) -> Option<[Option<Value>; 2]> {
    let mut lines = [Vec::new(), Vec::new()];
    let mut secret = HashSet::default();
    for (side, lines) in sides.iter().zip(&mut lines) {
        let Some(side) = side else { continue };
        *lines = side.value.as_str().filter(|text| text.trim_end().contains('\n'))?.split('\n').collect();
        secret.extend(derived_lines(side, lines)?);
        secret.extend(lines.iter().filter(|line| credentials.is_in(line, "")));
        if embeds_secret(side.value.text()) {
            secret.extend(data_lines(lines));
        }
    }
    let is_one_sided = sides.iter().any(Option::is_none);
    let mut masked = [Vec::new(), Vec::new()];
    for run in sequence::runs(&lines[0], &lines[1]) {
        for (side, range) in [run.old, run.new].into_iter().enumerate() {
            let marker = if run.is_equal || is_one_sided { SECRET.same } else { SECRET.changed[side] };
            masked[side].extend(lines[side][range].iter().map(|line| match secret.contains(line) {
                true => format!("{}{marker}", &line[..indentation(line)]),
                false => line.to_string(),
            }));
        }
    }
    Some([0, 1].map(|side| sides[side].map(|_| masked[side].join("\n").into())))
}

/// The lines that other secrets would have changed, or `None` if lines cannot be told apart.
fn derived_lines<'t>(side: &Side, lines: &[&'t str]) -> Option<Vec<&'t str>> {
    let other: Vec<&str> = match side.taint {
        Taint::Clear => return Some(Vec::new()),
        Taint::Unlike(other) => other.text().split('\n').collect(),
        Taint::Scalars | Taint::Opaque => return None,
    };
    let differing = lines.iter().zip(&other).filter(|(line, other)| line != other).map(|(line, _)| *line);
    (other.len() == lines.len()).then(|| differing.collect())
}

/// What stands on and under each `data` and `stringData` key.
fn data_lines<'t>(lines: &[&'t str]) -> Vec<&'t str> {
    let mut found = Vec::new();
    let mut block_indentation = None;
    // A flow map need not be indented, so its end cannot be found this way and all the rest is hidden.
    let mut is_in_flow = false;
    for &line in lines.iter().filter(|line| !line.trim().is_empty()) {
        let is_comment = line.trim_start().starts_with(['#', '<']) || line.trim_start().starts_with("{{");
        if is_in_flow || block_indentation.is_some_and(|outer| is_comment || indentation(line) > outer) {
            found.push(line);
        } else if matches!(line.trim().trim_start_matches("- "), "data:" | "stringData:") {
            block_indentation = Some(indentation(line));
        } else if has_data_key(line) {
            is_in_flow = true;
            found.push(line);
        } else {
            block_indentation = None;
        }
    }
    found
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
