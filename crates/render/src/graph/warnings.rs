//! The warnings about a settled world.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use forelook_object::{Object, ObjectId, Producer, State};
use forelook_yaml::Value;

use super::world::Step;
use crate::Warning;
use crate::checks::target_cluster;

pub(super) fn of_step(id: &ObjectId, step: &Step, state: &State) -> Vec<Warning> {
    let mut warnings =
        if matches!(state, State::Rendered | State::Failed(_)) { step.lookups.warnings.clone() } else { Vec::new() };
    if let (State::Rendered, Some(Ok(output))) = (state, step.run.as_ref().map(|run| &run.result)) {
        warnings.extend(output.warnings.iter().cloned());
        warnings.extend(output.undefined.iter().map(|undefined| {
            let fate = if undefined.is_kept { "stays as it is written" } else { "becomes empty" };
            let message = format!("{}: the variable `{}` is not defined, and {fate}", undefined.object, undefined.name);
            let code = if undefined.may_exist { "UnresolvedSubstitution" } else { "UndefinedVariable" };
            Warning { origin: undefined.origin.clone(), ..Warning::new(code, message) }
        }));
    }
    for warning in &mut warnings {
        warning.subject = Some(id.clone());
        warning.origin = warning.origin.take().or_else(|| step.declaration.origin.clone());
    }
    warnings
}

/// Objects that a selected producer and another both emit, with different content.
pub(super) fn conflicts(producers: &[Producer], selected: &BTreeSet<ObjectId>) -> Vec<Warning> {
    let without_owner = |object: &Object| {
        let mut value = object.value.clone();
        if let Some(Value::Map(labels)) = value.get_mut("metadata").and_then(|metadata| metadata.get_mut("labels")) {
            labels.retain(|key, _| !key.contains("fluxcd."));
        }
        value
    };
    fn name(object: &Object) -> &str {
        object.value["metadata"]["name"].text()
    }
    let all = || producers.iter().flat_map(|producer| producer.objects.iter().map(move |object| (producer, object)));
    let own = producers.iter().filter(|producer| selected.contains(&producer.id));
    let names: HashSet<&str> = own.flat_map(|producer| producer.objects.iter().map(name)).collect();
    let mut emitted: HashMap<ObjectId, Vec<(&Producer, &Object)>> = HashMap::default();
    let mut warnings = Vec::new();
    for (producer, object) in all().filter(|(_, object)| names.contains(name(object))) {
        let firsts = emitted.entry(ObjectId::of(&object.value)).or_default();
        let Some(&(owner, original)) =
            firsts.iter().find(|(other, _)| target_cluster(other) == target_cluster(producer))
        else {
            firsts.push((producer, object));
            continue;
        };
        let (owner, producer) = (&owner.id, &producer.id);
        let is_relevant = selected.contains(owner) || selected.contains(producer);
        if is_relevant && without_owner(original) != without_owner(object) {
            let id = crate::secrecy::public_id(object);
            let (code, message) = match owner == producer {
                true => ("DuplicateDocument", format!("it emits {id} twice")),
                false => ("ConflictingProducers", format!("{id} is also emitted, differently, by {owner}")),
            };
            warnings.push(Warning {
                subject: Some(producer.clone()),
                origin: object.origin.clone(),
                ..Warning::new(code, message)
            });
        }
    }
    warnings
}
