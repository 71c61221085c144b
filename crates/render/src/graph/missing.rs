//! The inputs that a cluster needs and its repository lacks.

use std::collections::{BTreeMap, BTreeSet};

use forelook_object::{Object, ObjectId};
use forelook_yaml::Str;

use super::Rendering;
use super::inputs::Need;
use super::world::World;
use crate::flux::{dependencies, entry, kinds};

impl World {
    /// Each producer whose source is the working tree, with the name that it gives it if nothing declares that.
    pub fn working_tree_users(&self) -> impl Iterator<Item = (&ObjectId, Option<&ObjectId>)> {
        self.steps.iter().filter(|(id, _)| **id != entry::id()).filter_map(|(id, step)| {
            step.work.task.as_ref().ok()?.local_source()?.working_tree_root()?;
            let mut absent = step.lookups.absent.iter().map(|(absent, _)| absent);
            Some((id, absent.find(|absent| absent.kind == "GitRepository")))
        })
    }

    pub fn assumptions(&self, has_releases: bool) -> Vec<String> {
        let aliases: BTreeSet<_> = self.working_tree_users().filter_map(|(_, alias)| alias).collect();
        let aliases = aliases.iter().map(|alias| format!("{alias}, which is not declared, is this repository"));
        self.profile.assumptions(&self.cluster.options, has_releases).into_iter().chain(aliases).collect()
    }
}

impl Rendering {
    pub fn entry(&self) -> &str {
        &self.world.cluster.entry
    }

    /// A source, ConfigMap or Secret of the cluster.
    pub fn input(&self, id: &ObjectId) -> Option<Object> {
        self.world
            .index
            .get(id)
            .map(|provided| provided.object.clone())
            .or_else(|| self.world.cluster.options.supplied.get(id).cloned().map(Object::from))
    }

    pub(crate) fn missing_inputs_of(&self, producer: &ObjectId) -> BTreeSet<&ObjectId> {
        let absent = self.world.steps.get(producer).into_iter().flat_map(|step| &step.lookups.absent);
        absent.filter(|(_, need)| *need == Need::Required).map(|(id, _)| id).collect()
    }

    /// Each required input that is absent, with the keys that seem to be wanted of it.
    pub fn missing_inputs(&self) -> BTreeMap<ObjectId, BTreeSet<Str>> {
        let mut missing: BTreeMap<ObjectId, BTreeSet<Str>> = BTreeMap::new();
        for (id, step) in &self.world.steps {
            let undefined = step.run.iter().flat_map(|run| &run.result).flat_map(|output| &output.undefined);
            for input in self.missing_inputs_of(id) {
                let references = step.declaration.value["spec"]["valuesFrom"].items().iter();
                let own = references.filter(|reference| kinds::referenced(reference, &id.namespace) == *input);
                let keys = own.map(|reference| kinds::text_or(&reference["valuesKey"], "values.yaml").into());
                missing
                    .entry(input.clone())
                    .or_default()
                    .extend(keys.chain(undefined.clone().map(|variable| variable.name.clone())));
            }
            dependencies::absent(&self.world, id, step)
                .for_each(|dependency| _ = missing.entry(dependency).or_default());
        }
        missing
    }
}
