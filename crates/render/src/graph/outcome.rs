//! What a settled world amounts to: each producer's state and objects, and the warnings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use forelook_object::{Failure, Object, ObjectId, Producer, Secrecy, State};
use forelook_tree::path;

use super::selection::{Change, Coverage};
use super::world::{Step, World};
use super::{breakage, warnings};
use crate::flux::{dependencies, entry, kinds, value_origins};
use crate::{Purpose, Renderer, Warning, failure, secrecy};

/// One cluster at one revision.
pub struct Rendering {
    /// Every producer, in order of identity.
    pub producers: Vec<Producer>,
    /// The producers that were asked for, or that the change reaches.
    pub selected: BTreeSet<ObjectId>,
    /// Those of the selected producers.
    pub warnings: Vec<Warning>,
    /// What had to be assumed about the cluster.
    pub assumptions: Vec<String>,
    /// What floating references resolved to.
    pub resolved: BTreeSet<String>,
    /// With a base, the changed files that feed nothing in this cluster.
    pub unread_files: Vec<String>,
    pub(crate) world: World,
}

type States = BTreeMap<ObjectId, State>;

impl Rendering {
    pub(super) fn alone(world: World, selected: BTreeSet<ObjectId>) -> Self {
        let mut states = states(&world, None, &selected);
        states.extend(dependencies::unmet(&world, &states, &selected));
        Self::new(world, states, selected, false)
    }

    pub(super) fn pair(
        renderer: &Renderer,
        base: World,
        head: World,
        mut selected: BTreeSet<ObjectId>,
        change: &Change,
    ) -> (Self, Self) {
        let (mut old, mut new) = (states(&base, Some(&head), &selected), states(&head, Some(&base), &selected));
        // What a resumed Kustomization last applied is unknown, but what this change does to it can be shown.
        for (id, state) in old.iter_mut().filter(|(_, state)| **state == State::Suspended) {
            if new.get(id) == Some(&State::Rendered) && !base.steps[id].objects().is_empty() {
                *state = State::Rendered;
            }
        }
        if renderer.purpose == Purpose::Compare {
            let mut broken = breakage::by_change(&base, &head);
            broken.retain(|(id, _)| matches!(new[id], State::Rendered | State::Unaffected));
            new.extend(broken);
        }
        // A dependency that was already unmet must not hide what the change does, and a failed one is reported itself.
        let already_unmet = dependencies::unmet(&base, &old, &BTreeSet::new());
        let mut warnings = Vec::new();
        for (id, state) in dependencies::unmet(&head, &new, &selected) {
            match &state {
                State::Failed(_) if !matches!(already_unmet.get(&id), Some(State::Failed(_))) => {
                    _ = selected.insert(id.clone())
                }
                _ if renderer.purpose != Purpose::Compare && selected.contains(&id) => {}
                State::Failed(unmet) if selected.contains(&id) => {
                    warnings.push(Warning {
                        subject: Some(head.shown_id(&id)),
                        ..Warning::new("UnmetDependency", unmet.message.clone())
                    });
                    continue;
                }
                _ => continue,
            }
            new.insert(id, state);
        }
        selected.extend(
            new.iter()
                .filter(|(id, state)| is_broken(state) && !old.get(*id).is_some_and(is_broken))
                .map(|(id, _)| id.clone()),
        );
        let mut unread_files: Vec<_> =
            renderer.unread(change.base.changed_files(), [&base, &head]).into_iter().map(String::from).collect();
        let changed_files = |world: &World, other: &World| -> HashMap<_, _> {
            selected.iter().map(|id| (world.shown_id(id), renderer.changed_files(id, world, other))).collect()
        };
        let mut changed_files = [changed_files(&base, &head), changed_files(&head, &base)];
        // What was already failing must not make a change beneath it look like no change.
        let mut unseen = HashSet::default();
        for (id, step) in head.steps.iter().filter(|(id, _)| old.get(*id).is_some_and(is_broken)) {
            let files = renderer.out_of_sight(&head, step, &unread_files);
            if !files.is_empty() {
                unseen.extend(files.clone());
                changed_files[1].entry(head.shown_id(id)).or_default().extend(files);
                selected.insert(id.clone());
            }
        }
        unread_files.retain(|file| !unseen.contains(file.as_str()));
        if change.coverage == Coverage::Everything && renderer.purpose != Purpose::Compare {
            selected.extend(head.steps.keys().cloned());
        }
        let mut sides = [Self::new(base, old, selected.clone(), true), Self::new(head, new, selected, false)];
        for (side, mut changed_files) in sides.iter_mut().zip(changed_files) {
            for producer in &mut side.producers {
                producer.changed_files = changed_files.remove(&producer.id).unwrap_or_default();
                if side.selected.contains(&producer.id) {
                    value_origins::add(producer, &side.world.revision.files);
                }
            }
        }
        let [base, mut head] = sides;
        head.warnings.extend(warnings);
        head.unread_files = unread_files;
        (base, head)
    }

    /// Nobody sees a base's warnings, so the costly ones are left out.
    fn new(world: World, mut states: States, selected: BTreeSet<ObjectId>, is_base: bool) -> Self {
        block_descendants(&world, &mut states);
        let (mut producers, mut warnings, mut resolved) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut children: HashMap<&ObjectId, Vec<ObjectId>> = HashMap::default();
        for (id, parent) in world.steps.iter().filter_map(|(id, step)| Some((id, step.parent.as_ref()?))) {
            children.entry(parent).or_default().push(world.shown_id(id));
        }
        for (id, step) in &world.steps {
            let state = match states.remove(id).unwrap_or(State::Unaffected) {
                State::Failed(failure) if failure.origin.is_none() => {
                    State::Failed(Arc::new(Failure { origin: step.declaration.origin.clone(), ..(*failure).clone() }))
                }
                State::Blocked(cause) => State::Blocked(world.shown_id(&cause)),
                state => state,
            };
            let output =
                step.run.as_ref().and_then(|run| run.result.as_ref().ok()).filter(|_| state == State::Rendered);
            let mut objects = output.map(|output| output.objects.clone()).unwrap_or_default();
            if *id == entry::id() {
                objects = own_objects(&world, objects);
                let has_failed_root =
                    world.steps.get(&entry::owner(&world.cluster.options)).is_some_and(Step::has_failed);
                if world.is_entry_replaced() || ((objects.is_empty() || has_failed_root) && state == State::Rendered) {
                    continue;
                }
            }
            let shown = world.shown_id(id);
            if selected.contains(id) {
                warnings.extend(warnings::of_step(&shown, step, &state));
                resolved.extend(step.run.iter().flat_map(|run| run.resolved.iter().cloned()));
            }
            let (declaration, release) = (step.declaration.clone(), output.and_then(|output| output.release.clone()));
            let children = children.remove(id).unwrap_or_default();
            producers.push(Producer {
                id: shown,
                declaration,
                state,
                children,
                objects,
                release,
                changed_files: Vec::new(),
            });
        }
        producers.sort_by(|a, b| a.id.cmp(&b.id));
        let selected: BTreeSet<_> = selected.iter().map(|id| world.shown_id(id)).collect();
        if !is_base {
            warnings.extend(warnings::conflicts(&producers, &selected));
        }
        warnings.dedup();
        let has_release = producers.iter().any(|producer| producer.release.is_some());
        let assumptions = world.assumptions(has_release);
        Self { producers, selected, warnings, assumptions, resolved, unread_files: Vec::new(), world }
    }

    /// The root Kustomizations, and the sources by which they follow the repository.
    pub fn bootstrap(&self) -> Vec<ObjectId> {
        let roots = self.world.roots.iter().filter_map(|id| self.world.steps.get_key_value(id));
        let sources = roots.flat_map(|(_, root)| root.lookups.asked.iter().filter(|id| id.group == kinds::SOURCE));
        sources.chain(&self.world.roots).cloned().collect()
    }

    /// The inputs that were wanted from the cluster and could not be read, each with the reason.
    pub fn unreadable_inputs(&self) -> BTreeMap<ObjectId, String> {
        let of_step = |step: &Step| {
            let shown = |(id, why): &(ObjectId, String)| (secrecy::as_named_by(id, &step.declaration), why.clone());
            step.lookups.unreadable.iter().map(shown).collect::<Vec<_>>()
        };
        self.world.steps.values().flat_map(of_step).collect()
    }

    /// The selected producers.
    pub fn selection(&self) -> impl Iterator<Item = &Producer> {
        self.producers.iter().filter(|producer| self.selected.contains(&producer.id))
    }
}

fn is_broken(state: &State) -> bool {
    matches!(state, State::Failed(_) | State::Blocked(_))
}

impl World {
    /// The entry has no identity of its own, and goes by that of Flux's usual root. A secret name goes by its file.
    pub(crate) fn shown_id(&self, id: &ObjectId) -> ObjectId {
        if *id == entry::id() {
            let owner = entry::owner(&self.cluster.options);
            let is_taken = self.steps.contains_key(&owner) && !self.is_entry_replaced();
            return if is_taken { ObjectId { name: "(entry)".into(), ..owner } } else { owner };
        }
        let declaration = self.steps.get(id).map(|step| &step.declaration).filter(|it| it.secrecy != Secrecy::None);
        match declaration.filter(|declaration| secrecy::public_id(declaration) != *id) {
            None => id.clone(),
            Some(Object { origin, .. }) => {
                let place = origin.as_ref().map(|it| format!(" at {}:{}", it.file, it.line.unwrap_or(1)));
                ObjectId::new(&id.group, &id.kind, "", &format!("(secret{})", place.unwrap_or_default()))
            }
        }
    }
}

/// The entry's objects, less those that show it to be only a part of what some Kustomization builds.
fn own_objects(world: &World, objects: Arc<[Object]>) -> Arc<[Object]> {
    let is_inside = |step: &Step| {
        step.work
            .task
            .as_ref()
            .is_ok_and(|task| task.built_directory().is_some_and(|built| path::contains(&world.cluster.entry, built)))
    };
    let origins: HashSet<_> = objects.iter().map(|object| &object.origin).collect();
    let others = world
        .steps
        .iter()
        .filter(|(id, step)| id.kind == "Kustomization" && !is_inside(step))
        .flat_map(|(_, step)| step.objects());
    let taken: HashSet<_> =
        others.map(|object| &object.origin).filter(|origin| origin.is_some() && origins.contains(origin)).collect();
    if taken.is_empty() {
        return objects;
    }
    objects.iter().filter(|object| !taken.contains(&object.origin)).cloned().collect()
}

fn states(world: &World, other: Option<&World>, selected: &BTreeSet<ObjectId>) -> States {
    let has_sleepers = world.sleepers().next().is_some();
    let state = |id: &ObjectId, step: &Step| {
        // An input may be absent because the step that makes it on the other side has failed on this one.
        let failed_provider = other.and_then(|other| {
            let providers = step.lookups.absent.iter().filter_map(|(absent, _)| other.index.get(absent));
            let mut line = providers.flat_map(|provided| other.lineage(&provided.by));
            line.find(|provider| *provider != id && world.steps.get(*provider).is_some_and(Step::has_failed))
        });
        let Some(run) = step.run.as_ref().filter(|_| !step.is_suspended()) else {
            return if step.is_suspended() { State::Suspended } else { State::Unaffected };
        };
        match (&run.result, failed_provider) {
            (_, Some(provider)) => State::Blocked(provider.clone()),
            // What it lacks may come from a step that was passed over.
            (Err(_), _) if has_sleepers && step.lacks_required() && !selected.contains(id) => State::Unaffected,
            (Err(failure), _) => State::Failed(failure.clone()),
            (Ok(output), _) => match output.undefined.iter().find(|undefined| !undefined.may_exist) {
                Some(undefined) if world.profile.is_strict => State::Failed(Arc::new(Failure {
                    origin: undefined.origin.clone(),
                    notes: vec![
                        "substitution is strict; give it a value or a default, or write `$${` to keep it".into(),
                    ],
                    ..failure(format!("{}: the variable `{}` is not defined", undefined.object, undefined.name))
                })),
                _ => State::Rendered,
            },
        }
    };
    world.steps.iter().map(|(id, step)| (id.clone(), state(id, step))).collect()
}

/// Blocks what was rendered from the output of a step that then turned out to fail.
fn block_descendants(world: &World, states: &mut States) {
    let cause_of = |id: &ObjectId| match states.get(id) {
        Some(State::Failed(_)) => Some(id.clone()),
        Some(State::Blocked(cause)) => Some(cause.clone()),
        _ => None,
    };
    if !states.values().any(is_broken) {
        return;
    }
    let failed_root = world.roots.iter().find_map(cause_of);
    let blocked: Vec<_> = (world.steps.keys())
        .filter_map(|id| {
            let from_root =
                || failed_root.clone().filter(|_| world.lineage(id).any(|ancestor| *ancestor == entry::id()));
            let cause = world.lineage(id).skip(1).filter_map(cause_of).last().or_else(from_root)?;
            (cause != *id && !world.roots.contains(id)).then(|| (id.clone(), State::Blocked(cause)))
        })
        .collect();
    states.extend(blocked);
}
