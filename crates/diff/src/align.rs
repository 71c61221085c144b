//! Which item of an old list became which item of a new one.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::HashMap;
use forelook_object::Step;
use forelook_object::schema::Shape;
use forelook_yaml::{Str, Value};

use crate::sequence;

/// Fields that usually identify an item where no schema says which do.
const LIKELY_KEYS: &[&str] = &["id", "key", "secretKey", "alert", "record", "job_name", "host", "mountPath", "path"];

/// How many old items are searched for the one most like a new item. It keeps the search linear.
const LOOKAHEAD: usize = 8;

/// Positions in the old and the new list. At least one is set.
pub type Match = [Option<usize>; 2];

pub struct Alignment {
    /// Every item of both lists, once.
    pub matches: Vec<Match>,
    /// The fields that identify an item, if any do.
    keys: &'static [&'static str],
}

impl Alignment {
    pub fn new(old: &[Value], new: &[Value], shape: &Shape) -> Self {
        let candidates = [&["name"], shape.list_keys()].into_iter().chain(LIKELY_KEYS.chunks(1));
        let mut keyed = candidates.filter_map(|keys| Some(Self { matches: by_keys(old, new, keys)?, keys }));
        keyed.next().unwrap_or_else(|| Self { matches: by_content(old, new), keys: &[] })
    }

    /// How a path names this item.
    pub fn step(&self, item: &Value, index: usize) -> Step {
        identity(item, self.keys).map_or(Step::Index(index), Step::Item)
    }

    /// Whether the items that stay are in another order.
    pub fn is_reordered(&self) -> bool {
        !self.matches.iter().filter_map(|[old, new]| new.and(*old)).is_sorted()
    }
}

/// For each of `items`, which of `others` stands for the same thing. Those that nothing pairs go by their order.
pub fn counterparts(items: &[Value], others: &[Value]) -> Vec<Option<usize>> {
    let matches = Alignment::new(others, items, &forelook_object::schema::PLAIN).matches;
    let mut unpaired = matches.iter().filter(|[_, item]| item.is_none()).filter_map(|[other, _]| *other);
    let mut found = vec![None; items.len()];
    for (other, item) in matches.iter().filter_map(|[other, item]| Some((other, (*item)?))) {
        found[item] = other.or_else(|| unpaired.next());
    }
    found
}

/// The first key is required; the others, such as a port's protocol, have defaults.
fn identity(item: &Value, keys: &[&str]) -> Option<Vec<(Str, Str)>> {
    let part = |key: &&str| match &item[key] {
        Value::Str(text) => Some((Str::from(*key), text.clone())),
        Value::Int(number) => Some((Str::from(*key), number.to_string().into())),
        _ => None,
    };
    part(keys.first()?).map(|_| keys.iter().filter_map(part).collect())
}

fn by_keys(old: &[Value], new: &[Value], keys: &[&str]) -> Option<Vec<Match>> {
    let identities = |items: &[Value]| items.iter().map(|item| identity(item, keys)).collect::<Option<Vec<_>>>();
    let (old_ids, new_ids) = (identities(old)?, identities(new)?);
    let is_unique = |all: &[Vec<(Str, Str)>]| all.iter().collect::<foldhash::HashSet<_>>().len() == all.len();
    (is_unique(&old_ids) && is_unique(&new_ids))
        .then(|| join_renamed(by_identity(&old_ids, &new_ids), old, new, keys[0]))
}

/// Pairs a removed item with the one that is added in its place, if only their `key` differs.
fn join_renamed(mut matches: Vec<Match>, old: &[Value], new: &[Value], key: &str) -> Vec<Match> {
    let mut removed: BTreeSet<usize> = matches.iter().filter(|it| it[1].is_none()).filter_map(|it| it[0]).collect();
    let is_renamed = |index: usize| entries(&old[index], &new[index]).all(|(name, [a, b])| name == key || a == b);
    for pair in &mut matches {
        if let [None, Some(index)] = *pair
            && removed.contains(&index)
            && is_renamed(index)
        {
            pair[0] = removed.take(&index);
        }
    }
    matches.retain(|pair| !matches!(pair, [Some(index), None] if !removed.contains(index)));
    matches
}

/// Removed items first, then the new list in its order.
fn by_identity<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Match> {
    let mut unclaimed: HashMap<&T, Vec<usize>> = HashMap::default();
    old.iter().enumerate().rev().for_each(|(index, item)| unclaimed.entry(item).or_default().push(index));
    let claim = |(index, item)| [unclaimed.get_mut(item).and_then(Vec::pop), Some(index)];
    let kept: Vec<Match> = new.iter().enumerate().map(claim).collect();
    let mut matches: Vec<Match> = unclaimed.into_values().flatten().map(|index| [Some(index), None]).collect();
    matches.sort_unstable();
    matches.extend(kept);
    matches
}

/// A collision only pairs two items that differ, and callers compare what is paired.
fn by_content(old: &[Value], new: &[Value]) -> Vec<Match> {
    let [old_hashes, new_hashes] = [old, new].map(|items| items.iter().map(content_hash).collect::<Vec<_>>());
    let permutation = by_identity(&old_hashes, &new_hashes);
    if permutation.iter().flatten().all(Option::is_some) {
        return permutation;
    }
    let mut matches = Vec::new();
    for run in sequence::runs(&old_hashes, &new_hashes) {
        if run.old.len() == run.new.len() {
            matches.extend(run.old.zip(run.new).map(|(old, new)| [Some(old), Some(new)]));
        } else {
            by_likeness((old, run.old), (new, run.new), &mut matches);
        }
    }
    matches
}

fn by_likeness(old: (&[Value], Range<usize>), new: (&[Value], Range<usize>), matches: &mut Vec<Match>) {
    let (old_items, mut waiting) = old;
    for index in new.1 {
        let scores = waiting.clone().take(LOOKAHEAD).map(|old| (likeness(&old_items[old], &new.0[index]), old));
        let best = scores.rev().filter(|(score, _)| *score > 0).max_by_key(|(score, _)| *score).map(|(_, old)| old);
        if let Some(best) = best {
            matches.extend((waiting.start..best).map(|old| [Some(old), None]));
            waiting.start = best + 1;
        }
        matches.push([best, Some(index)]);
    }
    matches.extend(waiting.map(|old| [Some(old), None]));
}

/// How many fields two maps share, or whether two strings set the same `--flag=`.
fn likeness(old: &Value, new: &Value) -> usize {
    match (old.text().split_once('='), new.text().split_once('=')) {
        (Some((old_flag, _)), Some((new_flag, _))) => usize::from(old_flag == new_flag),
        _ => old.entries().iter().filter(|(key, value)| new.get(key) == Some(value)).count(),
    }
}

pub fn content_hash(value: &Value) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// The keys of two maps in order, each with its value on either side.
pub fn entries<'v>(old: &'v Value, new: &'v Value) -> impl Iterator<Item = (&'v Str, [Option<&'v Value>; 2])> {
    let mut sides = [old, new].map(|side| side.entries().iter().peekable());
    std::iter::from_fn(move || {
        let key = sides.iter_mut().filter_map(|side| side.peek().map(|entry| &entry.0)).min()?;
        Some((key, sides.each_mut().map(|side| side.next_if(|entry| entry.0 == *key).map(|entry| &entry.1))))
    })
}
