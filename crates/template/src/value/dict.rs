//! Go maps: shared, and changed in place.
//!
//! A map made from a YAML tree stays that tree until a template looks inside it, and then only one level is
//! converted. So values that no template reads cost nothing, and copying or writing out the rest is cheap.

use std::cell::{OnceCell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use forelook_golang::unicode::lossy;
use forelook_yaml::{self as yaml, Str};

use super::{Reads, Value};
use crate::limits::Walk;
use crate::{Error, Function};

/// Below this size, comparing lengths first beats a binary search.
const LINEAR_SEARCH_LIMIT: usize = 24;
/// The most entries that an insertion may shift before the map becomes a tree.
const MAX_SHIFT: usize = 256;

/// A Go map type with string keys.
pub struct DictType {
    pub name: &'static str,
    /// What a missing key reads as.
    pub zero: fn() -> Value,
    /// Each takes the map as its first parameter, and hides a key of the same name.
    pub methods: &'static [Function],
}

impl DictType {
    pub const ANY: &Self = &Self { name: "map[string]interface {}", zero: Value::default, methods: &[] };
    pub const STRINGS: &Self = &Self { name: "map[string]string", zero: || "".into(), methods: &[] };
}

/// A handle on a map. Clones see each other's changes.
#[derive(Clone)]
pub struct Dict {
    shared: Rc<Shared>,
    go_type: &'static DictType,
}

struct Shared {
    entries: RefCell<Entries>,
    reads: OnceCell<Rc<Reads>>,
}

enum Entries {
    Nil,
    Frozen(yaml::Map),
    Sorted(Vec<(Str, Value)>),
    /// Keys are bytes only so that bytes can look them up.
    Tree(BTreeMap<super::Text, Value>),
}

impl Drop for Shared {
    fn drop(&mut self) {
        super::release::release(self.entries.replace(Entries::Nil));
    }
}

fn search(entries: &[(Str, Value)], key: &[u8]) -> Result<usize, usize> {
    entries.binary_search_by(|(candidate, _)| {
        // Most steps are settled by the first byte, without a call to compare the rest.
        let candidate = candidate.as_bytes();
        candidate.first().cmp(&key.first()).then_with(|| candidate.cmp(key))
    })
}

impl Dict {
    pub fn new() -> Self {
        Self::holding(Entries::Sorted(Vec::new()))
    }

    /// A nil map: empty, not writable, and null in JSON and YAML.
    pub fn nil() -> Self {
        Self::holding(Entries::Nil)
    }

    fn holding(entries: Entries) -> Self {
        Self { shared: Rc::new(Shared { entries: entries.into(), reads: OnceCell::new() }), go_type: DictType::ANY }
    }

    /// The same map, seen as another type.
    pub fn with_type(self, go_type: &'static DictType) -> Self {
        Self { go_type, ..self }
    }

    pub fn go_type(&self) -> &'static DictType {
        self.go_type
    }

    pub fn is_nil(&self) -> bool {
        matches!(*self.shared.entries.borrow(), Entries::Nil)
    }

    /// Whether both are handles on one map.
    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.shared, &other.shared)
    }

    pub(crate) fn address(&self) -> usize {
        Rc::as_ptr(&self.shared).addr()
    }

    pub(crate) fn is_unique(&self) -> bool {
        Rc::strong_count(&self.shared) == 1
    }

    pub fn len(&self) -> usize {
        match &*self.shared.entries.borrow() {
            Entries::Nil => 0,
            Entries::Frozen(map) => map.len(),
            Entries::Sorted(entries) => entries.len(),
            Entries::Tree(entries) => entries.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    fn thawed(&self) -> RefMut<'_, Entries> {
        let mut entries = self.shared.entries.borrow_mut();
        if let Entries::Frozen(map) = &*entries {
            *entries = self.thaw(map);
        }
        entries
    }

    #[cold]
    fn thaw(&self, map: &yaml::Map) -> Entries {
        let entries: Vec<_> = map.iter().map(|(key, value)| (key.clone(), Value::from(value))).collect();
        if let Some(reads) = self.shared.reads.get() {
            watch_children(&entries, reads);
        }
        Entries::Sorted(entries)
    }

    #[inline]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.get_bytes(key.as_ref())
    }

    fn get_bytes(&self, key: &[u8]) -> Option<Value> {
        if let Some(reads) = self.shared.reads.get() {
            reads.note_key(&lossy(key));
        }
        match &*self.thawed() {
            Entries::Sorted(entries) if entries.len() <= LINEAR_SEARCH_LIMIT => {
                let is_key = |candidate: &[u8]| candidate.len() == key.len() && candidate.iter().eq(key);
                entries.iter().find(|(candidate, _)| is_key(candidate.as_bytes())).map(|(_, value)| value.clone())
            }
            Entries::Sorted(entries) => search(entries, key).ok().map(|index| entries[index].1.clone()),
            Entries::Tree(entries) => entries.get(key).cloned(),
            Entries::Nil | Entries::Frozen(_) => None,
        }
    }

    /// Sets a key, and says whether it is new. A nil map stays empty.
    pub fn insert(&self, key: impl Into<Str>, value: impl Into<Value>) -> bool {
        let (key, value) = (key.into(), value.into());
        let mut thawed = self.thawed();
        match &mut *thawed {
            Entries::Sorted(entries) => match search(entries, key.as_bytes()) {
                Ok(index) => {
                    entries[index].1 = value;
                    return false;
                }
                Err(index) if entries.len() - index <= MAX_SHIFT => entries.insert(index, (key, value)),
                Err(_) => {
                    let all = entries.drain(..).chain([(key, value)]);
                    *thawed = Entries::Tree(all.map(|(key, value)| (key.into(), value)).collect());
                }
            },
            Entries::Tree(entries) => return entries.insert(key.into(), value).is_none(),
            Entries::Nil | Entries::Frozen(_) => return false,
        }
        true
    }

    pub fn remove(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        match &mut *self.thawed() {
            Entries::Sorted(entries) => search(entries, key.as_ref()).ok().map(|index| entries.remove(index).1),
            Entries::Tree(entries) => entries.remove(key.as_ref()),
            Entries::Nil | Entries::Frozen(_) => None,
        }
    }

    /// Empties the map, which frees it even if it holds itself.
    pub fn clear(&self) {
        self.shared.entries.replace(Entries::Sorted(Vec::new()));
    }

    /// The entries as they are now, in key order.
    pub fn entries(&self) -> Vec<(Str, Value)> {
        self.note_whole_read();
        self.unrecorded_entries()
    }

    /// Those of the [`entries`](Self::entries) whose keys start with `prefix`.
    pub fn entries_starting_with(&self, prefix: &str) -> Vec<(Str, Value)> {
        let has_prefix = |(key, _): &(Str, Value)| key.starts_with(prefix);
        self.note_whole_read();
        if let Entries::Sorted(entries) = &*self.thawed() {
            let rest = &entries[entries.partition_point(|(key, _)| key.as_str() < prefix)..];
            return rest[..rest.partition_point(has_prefix)].to_vec();
        }
        self.unrecorded_entries().into_iter().filter(has_prefix).collect()
    }

    pub(crate) fn unrecorded_entries(&self) -> Vec<(Str, Value)> {
        match &*self.thawed() {
            Entries::Sorted(entries) => entries.clone(),
            Entries::Tree(entries) => entries.iter().map(|(key, value)| (lossy(key).into(), value.clone())).collect(),
            Entries::Nil | Entries::Frozen(_) => Vec::new(),
        }
    }

    /// The tree that the map was made from, if nothing has looked inside it since.
    pub fn as_frozen(&self) -> Option<yaml::Map> {
        if let Entries::Frozen(map) = &*self.shared.entries.borrow() { Some(map.clone()) } else { None }
    }

    /// A new map with the same entries.
    pub fn shallow_copy(&self) -> Self {
        Self::from_sorted(self.entries())
    }

    pub(crate) fn from_sorted(entries: Vec<(Str, Value)>) -> Self {
        Self::holding(Entries::Sorted(entries))
    }

    pub(super) fn deep_copy(&self, walk: &Walk) -> Result<Self, Error> {
        let entries = match self.as_frozen() {
            Some(map) => Entries::Frozen(map),
            None if self.is_nil() => Entries::Nil,
            None => {
                let mut entries = self.unrecorded_entries();
                for (_, value) in &mut entries {
                    *value = value.deep_copy(walk)?;
                }
                Entries::Sorted(entries)
            }
        };
        let shared = Shared { entries: entries.into(), reads: self.shared.reads.clone() };
        Ok(Self { shared: Rc::new(shared), go_type: self.go_type })
    }

    /// From now on, notes in `reads` which keys of this map, and of the maps below it, are read.
    pub fn watch(&self, reads: &Rc<Reads>) {
        if self.shared.reads.set(reads.clone()).is_ok() && self.as_frozen().is_none() {
            watch_children(&self.unrecorded_entries(), reads);
        }
    }

    pub(super) fn note_whole_read(&self) {
        if let Some(reads) = self.shared.reads.get() {
            reads.note_whole();
        }
    }
}

fn watch_children(entries: &[(Str, Value)], reads: &Reads) {
    for (key, value) in entries {
        if let Value::Dict(child) = value {
            child.watch(&reads.child(key));
        }
    }
}

impl Default for Dict {
    fn default() -> Self {
        Self::new()
    }
}

impl From<yaml::Map> for Dict {
    fn from(map: yaml::Map) -> Self {
        Self::holding(Entries::Frozen(map))
    }
}

/// Of entries with the same key, the last wins.
impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries: Vec<(Str, Value)> =
            entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, earlier| {
            let is_same_key = later.0 == earlier.0;
            if is_same_key {
                std::mem::swap(later, earlier);
            }
            is_same_key
        });
        Self::from_sorted(entries)
    }
}
