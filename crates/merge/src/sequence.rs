//! Three-way merges of sequences.

use std::hash::Hash;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use forelook_diff::content_hash;
use forelook_diff::sequence::runs;
use forelook_yaml::Value;

/// Whether the members that both have are in another order.
pub fn is_reordered<T: Eq + Hash>(old: &[T], new: &[T]) -> bool {
    let positions: HashMap<&T, usize> = old.iter().zip(0..).collect();
    !new.iter().filter_map(|member| positions.get(member)).is_sorted()
}

/// Whether `side` has changed the order of the members that `other` has kept too.
pub fn has_moved<T: Eq + Hash>(base: &[T], side: &[T], other: &[T]) -> bool {
    let kept: HashSet<&T> = other.iter().collect();
    is_reordered(&Vec::from_iter(base), &Vec::from_iter(side.iter().filter(|member| kept.contains(member))))
}

/// All of `first` in its order, and each other member of `second` after the one that it follows there.
pub fn interleave<'a, T: Eq + Hash>(first: &'a [T], second: &'a [T]) -> Vec<&'a T> {
    let (in_first, in_second): (HashSet<&T>, HashSet<&T>) = (first.iter().collect(), second.iter().collect());
    let mut followers: HashMap<Option<&T>, Vec<&T>> = HashMap::default();
    let mut previous = None;
    for member in second {
        if in_first.contains(member) {
            previous = Some(member)
        } else {
            followers.entry(previous).or_default().push(member)
        }
    }
    let (mut all, mut waiting) = (Vec::new(), followers.remove(&None).unwrap_or_default());
    for member in first {
        if in_second.contains(member) {
            all.append(&mut waiting);
            waiting = followers.remove(&Some(member)).unwrap_or_default();
        }
        all.push(member);
    }
    all.append(&mut waiting);
    all
}

/// Every member of either side, in the local order unless only the source has changed it.
pub fn merge_order<'a, T: Eq + Hash>(base: &[T], local: &'a [T], source: &'a [T]) -> Vec<&'a T> {
    match has_moved(base, source, local) && !has_moved(base, local, source) {
        true => interleave(source, local),
        false => interleave(local, source),
    }
}

/// A stretch of the base, and what one side has in its place.
type Edit<'a, T> = (Range<usize>, &'a [T]);

/// The edits of both sides in order. One that both made counts once.
fn edits<'a, T: Eq + Hash + Clone>(base: &[T], local: &'a [T], source: &'a [T]) -> Vec<Edit<'a, T>> {
    let of =
        |side: &'a [T]| runs(base, side).into_iter().filter(|run| !run.is_equal).map(|run| (run.old, &side[run.new]));
    let mut all: Vec<_> = of(local).chain(of(source)).collect();
    all.sort_by_key(|(range, _)| range.start);
    all.dedup();
    all
}

/// Applies the edits of both sides, if something that neither touched lies between any two that differ.
fn apply_both<T: Eq + Hash + Clone>(base: &[T], local: &[T], source: &[T]) -> Option<Vec<T>> {
    let all = edits(base, local, source);
    if all.windows(2).any(|pair| pair[0].0.end >= pair[1].0.start) {
        return None;
    }
    let (mut merged, mut at) = (Vec::new(), 0);
    for (range, replacement) in all {
        merged.extend(base[at..range.start].iter().chain(replacement).cloned());
        at = range.end;
    }
    merged.extend_from_slice(&base[at..]);
    Some(merged)
}

/// Repeated members can make an edit's place ambiguous. Then a second merge would apply it again, so none is made.
fn merge_stretches<T: Eq + Hash + Clone>(base: &[T], local: &[T], source: &[T]) -> Option<Vec<T>> {
    let merged = apply_both(base, local, source)?;
    [local, source].iter().all(|side| apply_both(base, &merged, side).as_ref() == Some(&merged)).then_some(merged)
}

pub fn merge_lines(texts: [&str; 3]) -> Option<String> {
    let [base, local, source] = texts.map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    merge_stretches(&base, &local, &source).map(|lines| lines.concat())
}

#[derive(Clone, Copy, PartialEq)]
struct Item<'v> {
    hash: u64,
    value: &'v Value,
}

/// No format gives a NaN.
impl Eq for Item<'_> {}

impl Hash for Item<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

/// Merges lists that have no keys, unless the sides' edits may be about the same thing.
pub fn merge_items(lists: [&[Value]; 3]) -> Option<Value> {
    let item = |value| Item { hash: content_hash(value), value };
    let [base, local, source] = lists.map(|list| list.iter().map(item).collect::<Vec<_>>());
    // One subject in two edits is a move, or an item that each side adds in another place.
    let mut edit_of_subject = HashMap::default();
    for (number, (range, replacement)) in edits(&base, &local, &source).iter().enumerate() {
        for item in base[range.clone()].iter().chain(*replacement) {
            if *edit_of_subject.entry(subject(item.value)).or_insert(number) != number {
                return None;
            }
        }
    }
    Some(merge_stretches(&base, &local, &source)?.into_iter().map(|item| item.value.clone()).collect())
}

/// What an item seems to be about: the flag of `--flag=value`, its name, or else all of it.
fn subject(item: &Value) -> u64 {
    match item.as_str() {
        Some(text) => content_hash(&text.split('=').next().unwrap_or(text).into()),
        None => content_hash(item.get("name").unwrap_or(item)),
    }
}
