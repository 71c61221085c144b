//! The objects of a build in order, with the indexes that keep lookups from scanning them.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::context::Context;
use crate::error::{Error, Result, fail};
use crate::id::Id;
use crate::index::{Facet, Indexes, Query};
use crate::resource::Resource;
use crate::transform::images::KnownImages;

/// Up to this many objects, scanning is cheaper than indexing.
pub const SCAN_LIMIT: usize = 16;
/// Building an index costs about as much as this many scans.
const SCANS_BEFORE_INDEXING: usize = 4;
/// About the bytes that an edit adds to an object's history and to the indexes.
const EDIT_COST: usize = 64;
/// A name is held in the object, its history, the indexes and the output.
const NAME_COPIES: usize = 6;

fn living(items: &[Resource], slots: &[usize]) -> Vec<usize> {
    slots.iter().copied().filter(|&slot| !items[slot].is_deleted()).collect()
}

/// An object keeps its slot, even when deleted, until [`Self::into_vec`].
#[derive(Debug, Clone, Default)]
pub struct Resources {
    items: Vec<Resource>,
    indexes: Indexes,
    /// How many there have been since the indexes were dropped.
    lookups: usize,
    pub known_images: KnownImages,
    /// The slots whose identity an edit has changed since [`Self::check_unique`].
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

    /// Counts a lookup, and says whether it is cheaper without an index.
    fn should_scan(&mut self) -> bool {
        self.lookups += 1;
        self.items.len() <= SCAN_LIMIT || self.lookups <= SCANS_BEFORE_INDEXING
    }

    /// Candidates for having had `name`, in `namespace` if one is given.
    pub fn ever_named(&mut self, name: &str, namespace: Option<&str>) -> Vec<usize> {
        if self.should_scan() {
            let named = self.iter().filter(|(_, resource)| resource.ids().any(|id| id.name == name));
            return named.map(|(slot, _)| slot).collect();
        }
        living(&self.items, self.indexes.get(&self.items, Facet::Name.pair(name, namespace.unwrap_or_default())))
    }

    /// Candidates for meeting a query, which is made only if an index is to be asked.
    pub fn matching(&mut self, query: impl FnOnce() -> Query) -> Vec<usize> {
        let found = if self.should_scan() { None } else { self.indexes.find(&self.items, &query()) };
        found.map_or_else(|| self.slots(), |slots| living(&self.items, &slots))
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
        let namesakes = self.indexes.get(&self.items, Facet::Identity.pair(id.name, id.effective_namespace()));
        namesakes.iter().copied().find(|&other| is_twin(&self.items, other))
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
        self.indexes.update(slot, &self.items[slot]);
        self.known_images.forget(slot);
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
        context.budget.spend(EDIT_COST)?;
        if fingerprint(resource.id()) != before {
            context.budget.spend(NAME_COPIES * (resource.id().name.len() + resource.id().namespace.len()))?;
            self.renamed.push(slot);
        }
        self.reindex(slot);
        Ok(())
    }

    /// Runs an edit on every object. Indexes are rebuilt when next needed.
    pub fn edit_all(&mut self, context: &Context, mut edit: impl FnMut(&mut Resource) -> Result<()>) -> Result<()> {
        (self.indexes, self.lookups) = (Indexes::default(), 0);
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
