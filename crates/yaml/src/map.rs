//! A map with string keys, kept sorted because Go's libraries write maps that way.

use ecow::EcoVec;

use crate::{Str, Value};

/// Below this size, comparing lengths first beats a binary search.
const LINEAR_SEARCH_LIMIT: usize = 12;

/// Entries in byte order of their keys, copied on write.
#[derive(Clone, Default)]
pub struct Map {
    entries: EcoVec<(Str, Value)>,
    /// It was written between braces. Only kustomize's dialect notes this, and equality ignores it.
    pub flow: bool,
}

impl Map {
    pub const fn new() -> Self {
        Self { entries: EcoVec::new(), flow: false }
    }

    /// Takes entries that are already in strictly ascending key order.
    pub fn from_sorted(entries: EcoVec<(Str, Value)>) -> Self {
        debug_assert!(entries.is_sorted_by(|a, b| a.0 < b.0));
        Self { entries, flow: false }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn as_slice(&self) -> &[(Str, Value)] {
        &self.entries
    }

    /// Whether both maps are one allocation, and so equal without being walked.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.as_slice(), other.as_slice())
    }

    fn search(&self, key: &str) -> Result<usize, usize> {
        self.entries.binary_search_by(|(candidate, _)| {
            first_byte(candidate).cmp(&first_byte(key)).then_with(|| candidate.as_str().cmp(key))
        })
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        if self.entries.len() <= LINEAR_SEARCH_LIMIT {
            self.entries.iter().position(|(candidate, _)| {
                candidate.len() == key.len() && first_byte(candidate) == first_byte(key) && candidate.as_str() == key
            })
        } else {
            self.search(key).ok()
        }
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|index| &self.entries[index].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|index| &mut self.entries.make_mut()[index].1)
    }

    /// The value for `key`, which is first inserted as null if absent.
    pub fn entry(&mut self, key: impl AsRef<str> + Into<Str>) -> &mut Value {
        let index = self.search(key.as_ref()).unwrap_or_else(|index| {
            self.entries.insert(index, (key.into(), Value::Null));
            index
        });
        &mut self.entries.make_mut()[index].1
    }

    pub fn insert(&mut self, key: impl AsRef<str> + Into<Str>, value: impl Into<Value>) {
        *self.entry(key) = value.into();
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).map(|index| self.entries.remove(index).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Str, &mut Value) -> bool) {
        self.entries.retain(|(key, value)| keep(key, value));
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Str, Value)> {
        self.entries.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Str, &mut Value)> {
        self.entries.make_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.entries.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.entries.iter().map(|(_, value)| value)
    }
}

/// It settles most comparisons of keys without a call to `memcmp`.
#[inline]
fn first_byte(key: &str) -> Option<u8> {
    key.bytes().next()
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || self.entries == other.entries
    }
}

impl std::hash::Hash for Map {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.entries.hash(hasher);
    }
}

impl std::fmt::Debug for Map {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter().map(|(key, value)| (key, value))).finish()
    }
}

/// Of entries with the same key, the last wins.
impl<K: Into<Str>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let mut entries: EcoVec<(Str, Value)> = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        if entries.is_sorted_by(|a, b| a.0 < b.0) {
            return Self { entries, flow: false };
        }
        entries.make_mut().sort_by(|a, b| a.0.cmp(&b.0));
        if entries.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            entries = entries.chunk_by(|a, b| a.0 == b.0).filter_map(|same_key| same_key.last().cloned()).collect();
        }
        Self { entries, flow: false }
    }
}

impl<K: Into<Str>, const N: usize> From<[(K, Value); N]> for Map {
    fn from(entries: [(K, Value); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = &'a (Str, Value);
    type IntoIter = std::slice::Iter<'a, (Str, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl IntoIterator for Map {
    type Item = (Str, Value);
    type IntoIter = ecow::vec::IntoIter<(Str, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}
