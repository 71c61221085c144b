//! Label selectors that match a set of objects, and as little else as may be.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use forelook_yaml::Value;

/// Escaped, this fits the 8 KiB that proxies commonly allow a request line.
const MAX_LENGTH: usize = 4000;
/// A label named like this changes with each release, so the live object often has another value.
const VOLATILE: [&str; 7] = ["version", "chart", "revision", "hash", "checksum", "commit", "sha"];

/// Splits objects into batches, and gives each its selector. Objects that would make a batch smaller than `min_size`,
/// or have no usable label, are in none.
pub(crate) fn batches<'a, T: Copy>(
    objects: &[T],
    labels: impl Fn(T) -> &'a Value,
    min_size: usize,
) -> Vec<(String, Vec<T>)> {
    let (mut rest, mut batches) = (objects.to_vec(), Vec::new());
    loop {
        // The label that most objects have, and of those the one that tells them apart best.
        let keys = tally(rest.iter().map(|object| labels(*object)));
        let best = keys.iter().max_by_key(|(key, (count, values))| (count, values.len(), Reverse(*key)));
        let Some((key, (_, values))) = best.filter(|(_, (count, _))| *count >= min_size) else { return batches };
        for values in chunks(values.iter().copied()) {
            let is_member = |object: &mut T| {
                labels(*object)[key].as_str().is_some_and(|value| values.binary_search(&value).is_ok())
            };
            let members: Vec<T> = rest.extract_if(.., is_member).collect();
            let mut selector = requirement(key, values);
            // Other teams' objects may share that label, so add those that the whole batch has.
            for (other, (count, values)) in tally(members.iter().map(|object| labels(*object))) {
                let addition = requirement(other, values);
                if other != *key && count == members.len() && selector.len() + addition.len() < MAX_LENGTH {
                    selector = format!("{selector},{addition}");
                }
            }
            batches.push((selector, members));
        }
    }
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

/// Splits values so that each part leaves room in a selector for other labels.
pub(crate) fn chunks<'a>(values: impl IntoIterator<Item = &'a str>) -> Vec<Vec<&'a str>> {
    let (mut chunks, mut room) = (Vec::<Vec<_>>::new(), 0);
    for value in values {
        // A comma takes three bytes once it is escaped.
        let length = value.len() + 3;
        if length > room {
            chunks.push(Vec::new());
            room = (MAX_LENGTH * 3 / 4).max(length);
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
