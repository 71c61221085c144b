//! Indexes from names, kinds, namespaces, labels and annotations to slots.
//!
//! Entries are hashes and are only ever added, so a lookup gives candidates to be checked.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use forelook_yaml::Value;
use smallvec::SmallVec;

use crate::id::Id;
use crate::resource::Resource;
use crate::scalar;

/// Patterns find names by their runs of this many bytes.
const PART_LENGTH: usize = 3;

/// What an index is of. All but `Identity` cover an object's former identities too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Facet {
    /// The present name and effective namespace.
    Identity,
    /// A name with a namespace, or with none for any.
    Name,
    NamePart,
    Kind,
    Namespace,
    /// A key and its value.
    Label,
    LabelKey,
    Annotation,
    AnnotationKey,
}

#[derive(Debug, Clone, Copy)]
pub struct Key {
    facet: Facet,
    hash: u64,
}

impl Facet {
    pub fn key(self, text: impl AsRef<[u8]>) -> Key {
        self.pair(text, "")
    }

    pub fn pair(self, first: impl AsRef<[u8]>, second: &str) -> Key {
        Key { facet: self, hash: FixedState::default().hash_one((first.as_ref(), second)) }
    }

    fn each_key(self, resource: &Resource, mut add: impl FnMut(Key)) {
        let entries = |field| Value::entries(&resource.value["metadata"][field]).iter();
        match self {
            Self::Identity => add(self.pair(resource.id().name, resource.id().effective_namespace())),
            Self::Name => resource.ids().for_each(|id| {
                add(self.key(id.name));
                id.namespaces().for_each(|namespace| add(self.pair(id.name, namespace)));
            }),
            Self::NamePart => resource.ids().flat_map(|id| name_parts(id.name.as_bytes())).for_each(add),
            Self::Kind => resource.ids().for_each(|id| add(self.key(id.kind))),
            Self::Namespace => resource.ids().flat_map(Id::namespaces).for_each(|namespace| add(self.key(namespace))),
            Self::Label => {
                entries("labels").for_each(|(key, value)| add(self.pair(key.as_str(), &scalar::text(value))))
            }
            Self::LabelKey => entries("labels").for_each(|(key, _)| add(self.key(key.as_str()))),
            Self::Annotation => {
                entries("annotations").for_each(|(key, value)| add(self.pair(key.as_str(), &scalar::text(value))))
            }
            Self::AnnotationKey => entries("annotations").for_each(|(key, _)| add(self.key(key.as_str()))),
        }
    }
}

fn name_parts(text: &[u8]) -> impl Iterator<Item = Key> {
    text.windows(PART_LENGTH).map(|part| Facet::NamePart.key(part))
}

/// What every object that a selector matches is sure to have.
#[derive(Debug)]
pub enum Query {
    Has(Key),
    All(Vec<Query>),
    Any(Vec<Query>),
}

impl Query {
    pub const ANYTHING: Self = Self::All(Vec::new());

    pub fn name_containing(text: &[u8]) -> Self {
        Self::All(name_parts(text).map(Self::Has).collect())
    }
}

/// Ascending slots by the hash of a key. Most keys have one slot, which needs no allocation.
type Table = HashMap<u64, SmallVec<[usize; 2]>>;

fn add(table: &mut Table, facet: Facet, slot: usize, resource: &Resource) {
    facet.each_key(resource, |key| {
        let slots = table.entry(key.hash).or_default();
        if let Err(position) = slots.binary_search(&slot) {
            slots.insert(position, slot);
        }
    });
}

/// Each is built when it is first asked.
#[derive(Debug, Clone, Default)]
pub struct Indexes(Vec<(Facet, Table)>);

impl Indexes {
    /// Takes note of a new or changed object.
    pub fn update(&mut self, slot: usize, resource: &Resource) {
        self.0.iter_mut().for_each(|(facet, table)| add(table, *facet, slot, resource));
    }

    /// The slots, ascending, that have or had `key`.
    pub fn get(&mut self, items: &[Resource], key: Key) -> &[usize] {
        self.build(items, key.facet);
        self.slots(key)
    }

    /// The slots, ascending, that may meet `query`, or `None` if it rules nothing out.
    pub fn find(&mut self, items: &[Resource], query: &Query) -> Option<Vec<usize>> {
        self.build_for(items, query);
        let mut slots = self.narrowest(query)?.concat();
        slots.sort_unstable();
        slots.dedup();
        Some(slots)
    }

    fn build(&mut self, items: &[Resource], facet: Facet) {
        if self.0.iter().all(|(built, _)| *built != facet) {
            let mut table = Table::default();
            items.iter().enumerate().for_each(|(slot, resource)| add(&mut table, facet, slot, resource));
            self.0.push((facet, table));
        }
    }

    fn build_for(&mut self, items: &[Resource], query: &Query) {
        match query {
            Query::Has(key) => self.build(items, key.facet),
            Query::All(parts) | Query::Any(parts) => parts.iter().for_each(|part| self.build_for(items, part)),
        }
    }

    fn slots(&self, key: Key) -> &[usize] {
        let (_, table) = self.0.iter().find(|(facet, _)| *facet == key.facet).expect("it has been built");
        table.get(&key.hash).map_or(&[], |slots| slots)
    }

    /// Lists that hold every match between them.
    fn narrowest(&self, query: &Query) -> Option<Vec<&[usize]>> {
        match query {
            Query::Has(key) => Some(vec![self.slots(*key)]),
            Query::All(parts) => {
                let choices = parts.iter().filter_map(|part| self.narrowest(part));
                choices.min_by_key(|lists| lists.iter().map(|slots| slots.len()).sum::<usize>())
            }
            Query::Any(parts) => {
                parts.iter().map(|part| self.narrowest(part)).collect::<Option<Vec<_>>>().map(|lists| lists.concat())
            }
        }
    }
}
