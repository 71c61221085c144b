//! The inputs that a cluster needs and its repository lacks.

use std::collections::{BTreeMap, BTreeSet};

use forelook_object::ObjectId;
use forelook_yaml::{Str, Value};

use super::Rendering;
use super::inputs::Need;
use crate::flux::{dependencies, kinds};

impl Rendering {
    pub fn entry(&self) -> &str {
        &self.world.cluster.entry
    }

    /// A source, ConfigMap or Secret of the cluster.
    pub fn input(&self, id: &ObjectId) -> Option<&Value> {
        self.world
            .index
            .get(id)
            .map(|provided| &provided.object.value)
            .or_else(|| self.world.cluster.options.supplied.get(id))
    }

    pub(crate) fn missing_inputs_of(&self, producer: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        let absent = self.world.steps.get(producer).into_iter().flat_map(|step| &step.lookups.absent);
        absent.filter(|(_, need)| *need == Need::Required).map(|(id, _)| id)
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
