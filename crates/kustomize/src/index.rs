//! Indexes from names, labels and annotations to slots. Entries are only ever added, so a lookup gives candidates to be checked.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use forelook_yaml::{Str, Value};

use crate::pattern::Piece;
use crate::resource::Resource;
use crate::scalar;

/// Keys with their values.
pub type Pairs<'a> = &'a [(&'a str, &'a str)];

/// Each is built when it is first asked.
#[derive(Debug, Clone, Default)]
pub struct Indexes {
    by_name: Option<Slots>,
    by_label: Option<Slots>,
    by_annotation: Option<Slots>,
    names_in_order: Option<BTreeSet<(Str, usize)>>,
}

/// Ascending slots by the hash of a key. Most keys have one slot, which needs no allocation.
#[derive(Debug, Clone, Default)]
struct Slots(HashMap<u64, smallvec::SmallVec<[usize; 2]>>);

fn hash(first: &str, second: Option<&str>) -> u64 {
    FixedState::default().hash_one((first, second))
}

impl Slots {
    fn of(items: &[Resource], add: fn(&mut Self, usize, &Resource)) -> Self {
        let mut slots = Self::default();
        items.iter().enumerate().for_each(|(slot, resource)| add(&mut slots, slot, resource));
        slots
    }

    fn get(&self, first: &str, second: Option<&str>) -> &[usize] {
        self.0.get(&hash(first, second)).map_or(&[], |slots| slots)
    }

    fn add(&mut self, first: &str, second: Option<&str>, slot: usize) {
        let slots = self.0.entry(hash(first, second)).or_default();
        if let Err(position) = slots.binary_search(&slot) {
            slots.insert(position, slot);
        }
    }

    fn add_names(&mut self, slot: usize, resource: &Resource) {
        for id in resource.ids() {
            self.add(id.name, None, slot);
            self.add(id.name, Some(id.effective_namespace()), slot);
            if id.cluster_scoped && !id.namespace.is_empty() {
                self.add(id.name, Some(id.namespace), slot);
            }
        }
    }

    fn add_labels(&mut self, slot: usize, resource: &Resource) {
        self.add_pairs(slot, &resource.value["metadata"]["labels"]);
    }

    fn add_annotations(&mut self, slot: usize, resource: &Resource) {
        self.add_pairs(slot, &resource.value["metadata"]["annotations"]);
    }

    fn add_pairs(&mut self, slot: usize, pairs: &Value) {
        for (key, value) in pairs.entries() {
            self.add(key, Some(&scalar::text(value)), slot);
        }
    }
}

fn rarest<'i>(index: &'i mut Option<Slots>, build: impl FnOnce() -> Slots, pairs: Pairs) -> Option<&'i [usize]> {
    if pairs.is_empty() {
        return None;
    }
    let index = &*index.get_or_insert_with(build);
    pairs.iter().map(|(key, value)| index.get(key, Some(value))).min_by_key(|slots| slots.len())
}

fn names((slot, resource): (usize, &Resource)) -> impl Iterator<Item = (Str, usize)> {
    resource.ids().map(move |id| (id.name.into(), slot))
}

impl Indexes {
    /// Takes note of a new or changed object.
    pub fn update(&mut self, slot: usize, resource: &Resource) {
        self.by_name.iter_mut().for_each(|index| index.add_names(slot, resource));
        self.by_label.iter_mut().for_each(|index| index.add_labels(slot, resource));
        self.by_annotation.iter_mut().for_each(|index| index.add_annotations(slot, resource));
        self.names_in_order.iter_mut().for_each(|index| index.extend(names((slot, resource))));
    }

    pub fn named(&mut self, items: &[Resource], name: &str, namespace: Option<&str>) -> &[usize] {
        self.by_name.get_or_insert_with(|| Slots::of(items, Slots::add_names)).get(name, namespace)
    }

    /// Those with the rarest of the labels and annotations, or `None` if none is given.
    pub fn marked(&mut self, items: &[Resource], labels: Pairs, annotations: Pairs) -> Option<&[usize]> {
        let by_label = rarest(&mut self.by_label, || Slots::of(items, Slots::add_labels), labels);
        let by_annotation = rarest(&mut self.by_annotation, || Slots::of(items, Slots::add_annotations), annotations);
        by_label.into_iter().chain(by_annotation).min_by_key(|slots| slots.len())
    }

    /// Those with a name that fits one of the alternatives as far as its first `.*`.
    pub fn named_like(&mut self, items: &[Resource], alternatives: &[Vec<Piece>]) -> Vec<usize> {
        let index = &*self.names_in_order.get_or_insert_with(|| items.iter().enumerate().flat_map(names).collect());
        let from = |start: &str| index.range((Str::from(start), 0)..);
        let mut pending: Vec<(String, &[Piece])> =
            alternatives.iter().map(|pieces| (String::new(), &pieces[..])).collect();
        let mut slots = Vec::new();
        while let Some((mut prefix, pieces)) = pending.pop() {
            match pieces {
                [] => slots.extend(from(&prefix).take_while(|(name, _)| *name == prefix).map(|&(_, slot)| slot)),
                [Piece::AnyRun, ..] => {
                    slots.extend(from(&prefix).take_while(|(name, _)| name.starts_with(&prefix)).map(|&(_, slot)| slot))
                }
                [Piece::Char(c), rest @ ..] => {
                    prefix.push(*c);
                    pending.push((prefix, rest));
                }
                // Only the characters that some name has here are tried.
                [Piece::AnyChar, rest @ ..] => {
                    let first_from =
                        |c: char| from(&format!("{prefix}{c}")).next()?.0.strip_prefix(&prefix)?.chars().next();
                    let present = std::iter::successors(first_from('\0'), |&c| first_from((c..=char::MAX).nth(1)?));
                    pending.extend(present.map(|c| (format!("{prefix}{c}"), rest)));
                }
            }
        }
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}
