//! Why a producer was rendered, and what a file feeds.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashSet;
use forelook_object::{ObjectId, Producer};
use forelook_tree::path;
use forelook_yaml::Str;

use super::outcome::Rendering;
use super::world::World;
use crate::flux::entry;
use crate::{Renderer, secrecy};

/// One link of a chain that leads from a file to a producer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// The producer reads these files.
    Reads(ObjectId, Vec<Str>),
    /// The producer is emitted by the one before it.
    Declared(ObjectId),
    /// The producer looks up this object, which the one before it emits.
    LooksUp(ObjectId, ObjectId),
}

impl Rendering {
    fn producer(&self, id: &ObjectId) -> Option<&Producer> {
        self.producers.binary_search_by(|producer| producer.id.cmp(id)).ok().map(|index| &self.producers[index])
    }

    fn step_id(&self, shown: &ObjectId) -> ObjectId {
        let mut ids = self.world.steps.keys().rev().filter(|id| id.kind == shown.kind);
        ids.find(|id| self.world.shown_id(id) == *shown).cloned().unwrap_or_else(entry::id)
    }

    /// The shortest chain from a changed file to `producer`, given the `other` side. Empty if there is none.
    pub fn causes(&self, producer: &ObjectId, other: &Self) -> Vec<Cause> {
        let start = self.step_id(producer);
        let mut seen = HashSet::from_iter([start.clone()]);
        let mut pending = VecDeque::from([(start, Vec::new())]);
        while let Some((id, mut chain)) = pending.pop_front() {
            let shown = self.world.shown_id(&id);
            let sides = [self, other].into_iter().filter_map(|side| side.producer(&shown));
            let files: BTreeSet<Str> = sides.flat_map(|producer| producer.changed_files.iter().cloned()).collect();
            let steps = [self, other].map(|side| side.world.steps.get(&id));
            // A producer that is new reads new files too, but it is there because of its parent.
            if !files.is_empty() && (steps.iter().all(Option::is_some) || id == entry::id()) {
                chain.push(Cause::Reads(shown, files.into_iter().collect()));
                chain.reverse();
                return chain;
            }
            let differs = |asked: &ObjectId| {
                let [one, another] =
                    [self, other].map(|side| side.world.index.get(asked).map(|provided| &provided.object.value));
                asked.name.is_empty() || one != another
            };
            for (step, side) in steps.into_iter().zip([self, other]).filter_map(|(step, side)| Some((step?, side))) {
                let declared =
                    step.parent.iter().filter(|_| differs(&id)).map(|parent| (parent, Cause::Declared(shown.clone())));
                let looked_up = step.lookups.asked.iter().filter(|asked| differs(asked)).flat_map(|asked| {
                    side.world
                        .providers(asked)
                        .into_iter()
                        .map(|provider| (provider, Cause::LooksUp(shown.clone(), asked.clone())))
                });
                for (next, cause) in declared.chain(looked_up).filter(|(next, _)| seen.insert((*next).clone())) {
                    pending.push_back((next.clone(), [chain.clone(), vec![cause]].concat()));
                }
            }
        }
        Vec::new()
    }

    /// The producers above `producer`, from the root down.
    pub fn ancestry(&self, producer: &ObjectId) -> Vec<Cause> {
        let id = self.step_id(producer);
        let line: Vec<_> = self.world.lineage(&id).map(|id| Cause::Declared(self.world.shown_id(id))).collect();
        line.into_iter().rev().collect()
    }

    /// The producers that read `file`, or a file under it, each followed by those that use what it makes of the file.
    pub fn fed_by(&self, file: &str, renderer: &Renderer) -> Vec<Cause> {
        let world: &World = &self.world;
        let mut causes = Vec::new();
        for (id, step) in world.steps.iter().filter(|(id, _)| **id != entry::id() || !world.is_entry_replaced()) {
            let Some(footprint) = renderer.footprint(world, step) else { continue };
            let origins = footprint.reads.files().map(|read| footprint.files.origin(read));
            let read: Vec<Str> = origins.filter(|origin| path::contains(file, origin)).map(Str::from).collect();
            if read.is_empty() {
                continue;
            }
            // A patch or a generator's input declares no object, and may change any.
            let is_declared_there = |object: &forelook_object::Object| {
                object.origin.as_ref().is_some_and(|origin| read.contains(&origin.file))
            };
            let is_kustomization =
                read.iter().any(|file| forelook_kustomize::FILE_NAMES.contains(&path::file_name(file)));
            let feeds_all = is_kustomization || !step.objects().iter().any(is_declared_there);
            let is_fed = |object: &ObjectId| {
                world
                    .index
                    .get(object)
                    .is_some_and(|provided| provided.by == *id && (feeds_all || is_declared_there(&provided.object)))
            };
            causes.push(Cause::Reads(world.shown_id(id), read.clone()));
            for (user, step) in world.steps.iter().filter(|(user, _)| *user != id) {
                let looked_up = || {
                    step.lookups.asked.iter().find(|asked| is_fed(asked)).map(|asked| {
                        Cause::LooksUp(world.shown_id(user), secrecy::as_named_by(asked, &step.declaration))
                    })
                };
                causes.extend(is_fed(user).then(|| Cause::Declared(world.shown_id(user))).or_else(looked_up));
            }
        }
        causes
    }
}
