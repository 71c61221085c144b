//! The objects of a build in order, with the indexes that keep lookups from scanning them.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::context::Context;
use crate::error::{Error, Result, fail};
use crate::id::Id;
use crate::resource::Resource;
use crate::scalar;

/// Up to this many objects, scanning is cheaper than indexing.
const SCAN_LIMIT: usize = 16;

/// Pairs of a key's hash and a slot. Entries are only ever added, so a lookup gives candidates to be checked.
#[derive(Debug, Clone, Default)]
struct Index(BTreeSet<(u64, usize)>);

fn hash(first: &str, second: Option<&str>) -> u64 {
    FixedState::default().hash_one((first, second))
}

impl Index {
    fn slots(&self, key: u64) -> impl Iterator<Item = usize> {
        self.0.range((key, 0)..=(key, usize::MAX)).map(|&(_, slot)| slot)
    }
}

fn name_keys(slot: usize, resource: &Resource) -> impl Iterator<Item = (u64, usize)> {
    let namespaces = |id| [None, Some(Id::effective_namespace(id)), Some(id.namespace)];
    resource.ids().flat_map(move |id| namespaces(id).map(|namespace| (hash(id.name, namespace), slot)))
}

fn label_keys(slot: usize, resource: &Resource) -> impl Iterator<Item = (u64, usize)> {
    let labels = resource.value["metadata"]["labels"].entries();
    labels.iter().map(move |(key, value)| (hash(key, Some(&scalar::text(value))), slot))
}

/// An object keeps its slot, even when deleted, until [`Self::into_vec`].
#[derive(Debug, Clone, Default)]
pub struct Resources {
    items: Vec<Resource>,
    by_name: Option<Index>,
    by_label: Option<Index>,
    /// An edit has changed an identity since [`Self::check_unique`].
    renamed: Vec<usize>,
}

impl std::ops::Index<usize> for Resources {
    type Output = Resource;

    fn index(&self, slot: usize) -> &Resource {
        &self.items[slot]
    }
}

impl Resources {
    /// Fails if two of the objects have one identity.
    pub fn from_unique(items: Vec<Resource>) -> Result<Self> {
        let mut resources = Self { renamed: (0..items.len()).collect(), items, ..Self::default() };
        resources.check_unique().map(|()| resources)
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Resource)> {
        self.items.iter().enumerate().filter(|(_, resource)| !resource.is_deleted())
    }

    pub fn slots(&self) -> Vec<usize> {
        self.iter().map(|(slot, _)| slot).collect()
    }

    pub fn into_vec(mut self) -> Vec<Resource> {
        self.items.retain(|resource| !resource.is_deleted());
        self.items
    }

    /// Candidates for having had `name`, in `namespace` if one is given.
    pub fn ever_named(&mut self, name: &str, namespace: Option<&str>) -> Vec<usize> {
        if self.items.len() <= SCAN_LIMIT {
            let named = self.iter().filter(|(_, resource)| resource.ids().any(|id| id.name == name));
            return named.map(|(slot, _)| slot).collect();
        }
        let items = &self.items;
        let index = self.by_name.get_or_insert_with(|| {
            Index(items.iter().enumerate().flat_map(|(slot, resource)| name_keys(slot, resource)).collect())
        });
        index.slots(hash(name, namespace)).filter(|&slot| !items[slot].is_deleted()).collect()
    }

    /// Candidates for having all of these labels.
    pub fn labelled<'a>(&mut self, pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<usize> {
        let keys: Vec<u64> = pairs.map(|(key, value)| hash(key, Some(value))).collect();
        if self.items.len() <= SCAN_LIMIT || keys.is_empty() {
            return self.slots();
        }
        let items = &self.items;
        let index = self.by_label.get_or_insert_with(|| {
            Index(items.iter().enumerate().flat_map(|(slot, resource)| label_keys(slot, resource)).collect())
        });
        let is_rare = |&&key: &&u64| index.slots(key).nth(SCAN_LIMIT).is_none();
        let key = *keys.iter().find(is_rare).unwrap_or(&keys[0]);
        index.slots(key).filter(|&slot| !items[slot].is_deleted()).collect()
    }

    /// The objects that have or once had the identity `id`.
    pub fn ever_identified_as(&mut self, id: Id) -> Vec<usize> {
        let mut slots = self.ever_named(id.name, Some(id.effective_namespace()));
        slots.retain(|&slot| self.items[slot].ids().any(|other| other.is_same(id)));
        slots
    }

    /// Another object whose present identity is that of the one in `slot`.
    fn twin(&mut self, slot: usize) -> Option<usize> {
        let is_twin = |items: &[Resource], other: usize| {
            other != slot && items[other].id().is_same(items[slot].id()) && !items[other].is_deleted()
        };
        if self.items.len() <= SCAN_LIMIT {
            return (0..self.items.len()).find(|&other| is_twin(&self.items, other));
        }
        let id = self.items[slot].id();
        let (name, namespace) = (id.name.to_owned(), id.effective_namespace().to_owned());
        self.ever_named(&name, Some(&namespace)).into_iter().find(|&other| is_twin(&self.items, other))
    }

    pub fn check_has_no_twin(&mut self, slot: usize) -> Result<()> {
        let Some(twin) = self.twin(slot) else { return Ok(()) };
        let (first, second) = (&self.items[slot.min(twin)], &self.items[slot.max(twin)]);
        let error = Error::new(format_args!("{} is in the build twice", second.id()));
        Err(error.with_note("one is declared", &first.site).with_note("the other", &second.site))
    }

    /// Fails if edits have left two objects with one identity.
    pub fn check_unique(&mut self) -> Result<()> {
        let mut renamed = std::mem::take(&mut self.renamed);
        renamed.retain(|&slot| !self.items[slot].is_deleted());
        renamed.into_iter().try_for_each(|slot| self.check_has_no_twin(slot))
    }

    pub fn push(&mut self, resource: Resource) -> Result<()> {
        self.items.push(resource);
        self.reindex(self.items.len() - 1);
        self.check_has_no_twin(self.items.len() - 1)
    }

    pub fn append(&mut self, mut other: Self) -> Result<()> {
        if self.items.is_empty() {
            other.check_unique()?;
            *self = other;
            return Ok(());
        }
        other.into_vec().into_iter().try_for_each(|resource| self.push(resource))
    }

    fn reindex(&mut self, slot: usize) {
        if let Some(index) = &mut self.by_name {
            index.0.extend(name_keys(slot, &self.items[slot]));
        }
        if let Some(index) = &mut self.by_label {
            index.0.extend(label_keys(slot, &self.items[slot]));
        }
    }

    /// Runs an arbitrary edit on one object.
    pub fn edit(
        &mut self,
        slot: usize,
        context: &Context,
        edit: impl FnOnce(&mut Resource) -> Result<()>,
    ) -> Result<()> {
        let fingerprint =
            |id: Id| FixedState::default().hash_one((id.group, id.version, id.kind, id.name, id.namespace));
        let resource = &mut self.items[slot];
        let before = fingerprint(resource.id());
        edit(resource).map_err(|error| resource.blame(error))?;
        resource.refresh(context);
        if fingerprint(resource.id()) != before {
            self.renamed.push(slot);
        }
        self.reindex(slot);
        Ok(())
    }

    /// Runs an edit on every object. Indexes are rebuilt when next needed.
    pub fn edit_all(&mut self, context: &Context, mut edit: impl FnMut(&mut Resource) -> Result<()>) -> Result<()> {
        (self.by_name, self.by_label) = (None, None);
        self.slots().into_iter().try_for_each(|slot| self.edit(slot, context, &mut edit))
    }

    /// The one object that a patch without a target is meant for.
    pub fn only_one_identified_as(&mut self, id: Id) -> Result<usize> {
        match self.ever_identified_as(id)[..] {
            [slot] => Ok(slot),
            [] => {
                let near = self
                    .iter()
                    .flat_map(|(_, resource)| resource.ids())
                    .find(|other| (other.kind, other.name) == (id.kind, id.name));
                let hint =
                    near.map(|other| format!("; there is {other} ({})", other.api_version())).unwrap_or_default();
                fail!("the patch is for {id} ({}), which is not in the build{hint}", id.api_version())
            }
            _ => fail!("the patch is for {id}, and several objects have or had that name"),
        }
    }
}
