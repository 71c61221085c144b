//! A value to be written, with what each text has in its place.

use foldhash::HashMap;
use forelook_diff::counterparts;
use forelook_object::Step;
use forelook_yaml::Value;

use super::outline::Entry;
use super::same;
use crate::sequence::merge_order;

const MERGE_KEY: &str = "<<";

type Side<'a> = Option<&'a Entry<'a>>;

#[derive(Clone)]
pub struct Spot<'a> {
    pub key: Option<&'a str>,
    pub target: &'a Value,
    /// The base, the local text and the source.
    pub sides: [Side<'a>; 3],
    /// The way on to the place that is being taken from the source, if that lies below.
    pub taken: Option<&'a [Step]>,
    /// What earlier attempts read as here, where that was wrong. An alias can do that, or a block scalar that
    /// swallows the lines after it.
    pub misread: Vec<Option<&'a Value>>,
    pub keeps_aliases: bool,
}

/// What is written for one child of a collection.
pub enum Slot<'a> {
    Value(Spot<'a>),
    /// An entry that has no value of its own: a merge key, or a key that is repeated later.
    Verbatim(&'a Entry<'a>),
    Removed {
        base: Side<'a>,
        local: &'a Entry<'a>,
    },
}

impl<'a> Spot<'a> {
    /// At the place that is being taken, the local text counts as unchanged.
    pub fn settled(mut self) -> Self {
        if self.taken.is_some_and(<[Step]>::is_empty) {
            (self.taken, self.sides[0]) = (None, self.sides[1]);
        }
        self
    }

    /// Whether an entry's text can stand for the target.
    fn fits(&self, entry: &Entry) -> bool {
        let has_alias = || entry.body.starts_with('*') || (!entry.children.is_empty() && entry.text.contains('*'));
        self.misread.is_empty() && (self.keeps_aliases || !has_alias()) && entry.value == *self.target
    }

    /// The entry that can be copied whole, because the other side has changed nothing in it.
    pub fn unchanged(&self) -> Side<'a> {
        let [base, local, source] = self.sides;
        let is_idle = |side: Side| side.is_none_or(|side| base.is_some_and(|base| base.text == side.text));
        let mut candidates = [(local, source), (source, local)].into_iter().filter(|_| self.taken.is_none());
        candidates.find_map(|(side, other)| side.filter(|side| is_idle(other) && self.fits(side)))
    }

    /// The scalar or alias whose spelling is to be used.
    pub fn spelling(&self) -> Side<'a> {
        let [base, local, source] = self.sides;
        let is_idle = base.zip(local).is_some_and(|(base, local)| base.body == local.body && base.lines == local.lines);
        let preferred = if is_idle { [source, local] } else { [local, source] };
        preferred.into_iter().flatten().find(|side| side.children.is_empty() && !side.is_block() && self.fits(side))
    }

    pub fn has_children(&self) -> bool {
        !self.target.items().is_empty() || !self.target.entries().is_empty()
    }

    /// Whether `entry` has children, in the kind of collection that the target is.
    pub fn is_like(&self, entry: &Entry) -> bool {
        !entry.children.is_empty() && entry.value.kind() == self.target.kind()
    }

    /// Its children in order, each with its counterparts in those sides that are `usable`.
    pub fn slots(&self, usable: impl Fn(&Entry) -> bool) -> Vec<Slot<'a>> {
        // Nothing is copied from the base, so its layout does not matter.
        let sides = [0, 1, 2].map(|at| self.sides[at].filter(|side| (at == 0 || usable(side)) && self.is_like(side)));
        if self.target.as_list().is_some() { self.items(sides) } else { self.fields(sides) }
    }

    fn child(&self, step: Step, key: Option<&'a str>, target: &'a Value, sides: [Side<'a>; 3]) -> Self {
        let misread = self.misread.iter().map(|parent| parent.and_then(|parent| crate::place::child(parent, &step)));
        let misread = misread.filter(|found| !found.is_some_and(|found| same(found, target))).collect();
        let taken = self.taken.and_then(|way| way.strip_prefix(std::slice::from_ref(&step)));
        Self { key, target, sides, taken, misread, keeps_aliases: self.keeps_aliases }.settled()
    }

    fn items(&self, mut sides: [Side<'a>; 3]) -> Vec<Slot<'a>> {
        // Where none of the source's edits to the list landed, its items could only be paired by guesswork.
        let [base, local, source] = sides.map(|side| side.map(|side| &side.value));
        if local == Some(self.target) && source != local && source != base {
            sides[2] = None;
        }
        let children = sides.map(|side| side.map_or(&[][..], |side| &side.children));
        let values = sides.map(|side| side.map_or(&[][..], |side| side.value.items()));
        let pairs = values.map(|values| counterparts(self.target.items(), values));
        let mut is_kept = vec![false; children[1].len()];
        pairs[1].iter().flatten().for_each(|at| is_kept[*at] = true);
        let origins = if is_kept.contains(&false) { counterparts(values[1], values[0]) } else { Vec::new() };
        let removed_from = |first: usize| {
            let run = (first..is_kept.len()).take_while(|at| !is_kept[*at]);
            run.map(|at| Slot::Removed { base: origins[at].map(|at| &children[0][at]), local: &children[1][at] })
        };
        let mut slots: Vec<Slot> = removed_from(0).collect();
        for (at, target) in self.target.items().iter().enumerate() {
            let sides = [0, 1, 2].map(|side| pairs[side][at].map(|at| &children[side][at]));
            slots.push(Slot::Value(self.child(Step::Index(at), None, target, sides)));
            slots.extend(pairs[1][at].into_iter().flat_map(|local| removed_from(local + 1)));
        }
        slots
    }

    fn fields(&self, parents: [Side<'a>; 3]) -> Vec<Slot<'a>> {
        let ids = parents.map(|side| side.map(|side| ids(&side.children)).unwrap_or_default());
        let entries = [0, 1, 2].map(|side| {
            HashMap::from_iter(ids[side].iter().copied().zip(parents[side].into_iter().flat_map(|it| &it.children)))
        });
        let at = |id: Id<'a>| entries.each_ref().map(|side| side.get(&id).copied());
        let verbatim = |id: Id<'a>| {
            let [base, local, source] = at(id);
            if local.map(|it| it.text) == base.map(|it| it.text) && parents[2].is_some() { source } else { local }
        };
        // A merge key cannot take a field away.
        let has_extra = |found: &&Value| found.entries().iter().any(|(key, _)| self.target.get(key).is_none());
        let merges =
            self.keeps_aliases && verbatim((MERGE_KEY, 0)).is_some() && !self.misread.iter().flatten().any(has_extra);
        let field = |key: &'a str, target: &'a Value| {
            let spot = self.child(Step::Field(key.into()), Some(key), target, at((key, 0)));
            let inherits = |side: usize| {
                spot.sides[side].is_none() && parents[side].is_some_and(|it| it.value.get(key) == Some(target))
            };
            let is_inherited =
                merges && spot.misread.is_empty() && spot.sides[1].is_none() && (inherits(1) || inherits(2));
            (!is_inherited).then_some(Slot::Value(spot))
        };
        let slot = |&id: &Id<'a>| match (id, self.target.get(id.0)) {
            ((key, 0), Some(target)) => field(key, target),
            (_, Some(_)) => verbatim(id).map(Slot::Verbatim),
            ((MERGE_KEY, _), None) if merges => verbatim(id).map(Slot::Verbatim),
            (_, None) => at(id)[1].map(|local| Slot::Removed { base: at(id)[0], local }),
        };
        let mut slots: Vec<Slot> = merge_order(&ids[0], &ids[1], &ids[2]).into_iter().filter_map(slot).collect();
        let mut new =
            Vec::from_iter(self.target.entries().iter().filter(|(key, _)| matches!(at((key, 0)), [_, None, None])));
        new.sort_by_key(|(key, _)| key != "name");
        slots.extend(new.into_iter().filter_map(|(key, target)| field(key, target)));
        slots
    }
}

/// A key, and how often it comes again later.
type Id<'a> = (&'a str, usize);

fn ids<'a>(entries: &'a [Entry]) -> Vec<Id<'a>> {
    let mut repeats: HashMap<&str, usize> = HashMap::default();
    let keys = entries.iter().rev().map(|entry| entry.key.as_deref().unwrap_or_default());
    let mut ids: Vec<Id> = keys.map(|key| (key, *repeats.entry(key).and_modify(|it| *it += 1).or_default())).collect();
    ids.reverse();
    ids
}
