//! Label selectors that match a set of objects, and as little else as may be.

use std::collections::{BTreeMap, BTreeSet};

use forelook_yaml::Value;

/// Once escaped. With a continue token, this fits the 8 KiB that proxies commonly allow a request line.
const MAX_LENGTH: usize = 6000;
/// A label named like this changes with each release, so the live object often has another value.
const VOLATILE: [&str; 7] = ["version", "chart", "revision", "hash", "checksum", "commit", "sha"];

/// Splits objects into batches whose members share a label. Objects that would make a batch smaller than `min_size`,
/// or have no usable label, are in none.
pub(crate) fn batches<'a, T: Copy>(objects: &[T], labels: impl Fn(T) -> &'a Value, min_size: usize) -> Vec<Vec<T>> {
    let (mut rest, mut batches) = (objects.to_vec(), Vec::new());
    loop {
        let commonest =
            tally(rest.iter().map(|object| labels(*object))).into_iter().max_by_key(|(_, (count, _))| *count);
        let Some((key, _)) = commonest.filter(|(_, (count, _))| *count >= min_size) else { return batches };
        batches.push(rest.extract_if(.., |object| is_word(labels(*object)[key].text())).collect());
    }
}

/// Requires each label that all the objects have, since other teams may share any one of them.
pub(crate) fn matching<'a>(labels: impl ExactSizeIterator<Item = &'a Value>) -> String {
    let total = labels.len();
    let mut shared = Vec::from_iter(tally(labels).into_iter().filter(|(_, (count, _))| *count == total));
    shared.sort_by_key(|(_, (_, values))| values.len());
    let (mut parts, mut room) = (Vec::new(), MAX_LENGTH);
    for (key, (_, values)) in shared {
        // With too many values to name, the label need only be there.
        let choices = [requirement(key, values), key.into()];
        if let Some(part) = choices.into_iter().find(|part| escaped_length(part) <= room) {
            room -= escaped_length(&part);
            parts.push(part);
        }
    }
    parts.join(",")
}

/// With the comma that follows it.
fn escaped_length(text: &str) -> usize {
    text.len() + 2 * text.matches([',', ' ', '(', ')', '/']).count() + 3
}

/// For each usable label, how many objects have it and with which values.
fn tally<'a>(labels: impl Iterator<Item = &'a Value>) -> BTreeMap<&'a str, (usize, BTreeSet<&'a str>)> {
    let mut keys = BTreeMap::<_, (usize, BTreeSet<_>)>::new();
    for (key, value) in labels.flat_map(Value::entries).filter(|(_, value)| is_word(value.text())) {
        let (count, values) = keys.entry(key.as_str()).or_default();
        *count += 1;
        values.insert(value.text());
    }
    let is_volatile = |key: &str| key.split(['/', '.', '-', '_']).any(|word| VOLATILE.contains(&word));
    keys.retain(|key, _| is_key(key) && !is_volatile(key));
    keys
}

/// Splits valid values so that each part fits a selector.
pub(crate) fn chunks<'a>(values: impl IntoIterator<Item = &'a str>) -> Vec<Vec<&'a str>> {
    let (mut chunks, mut room) = (Vec::<Vec<_>>::new(), 0);
    for value in values {
        let length = escaped_length(value);
        if length > room {
            chunks.push(Vec::new());
            room = MAX_LENGTH;
        }
        room -= length;
        chunks.last_mut().expect("there is no room until there is a chunk").push(value);
    }
    chunks
}

pub(crate) fn requirement<'a>(key: &str, values: impl IntoIterator<Item = &'a str>) -> String {
    format!("{key} in ({})", Vec::from_iter(values).join(","))
}

/// Whether this is a valid label value that is not empty. Nothing else goes in a selector, whose syntax has no quoting.
pub(crate) fn is_word(text: &str) -> bool {
    let is_edge = |character: char| character.is_ascii_alphanumeric();
    let is_inner = |character| is_edge(character) || matches!(character, '-' | '_' | '.');
    text.len() <= 63 && text.starts_with(is_edge) && text.ends_with(is_edge) && text.chars().all(is_inner)
}

fn is_key(key: &str) -> bool {
    let (domain, name) = key.split_once('/').unwrap_or(("a", key));
    domain.len() <= 253 && domain.split('.').all(is_word) && is_word(name)
}
