//! `dependsOn`, which orders work and carries no content. It is judged once everything has been rendered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use forelook_object::{ObjectId, State};
use forelook_yaml::Value;

use super::kinds::{self, ProducerKind};
use super::readiness;
use crate::graph::world::{Step, World};
use crate::{failure, secrecy};

/// Each `dependsOn` entry with the object that it names. Only a ResourceSet can name other kinds than its own.
fn of<'s>(id: &'s ObjectId, step: &'s Step) -> impl Iterator<Item = (ObjectId, &'s Value)> {
    step.declaration.value["spec"]["dependsOn"].items().iter().map(move |entry| {
        let name = entry["name"].text();
        let dependency = match id.kind.as_str() {
            "ResourceSet" => {
                ObjectId::new(forelook_object::api_group(entry), entry["kind"].text(), entry["namespace"].text(), name)
            }
            _ => ObjectId::new(&id.group, &id.kind, kinds::text_or(&entry["namespace"], &id.namespace), name),
        };
        (dependency, entry)
    })
}

/// What a step depends on that is nowhere to be found.
pub(crate) fn absent<'s>(world: &'s World, id: &'s ObjectId, step: &'s Step) -> impl Iterator<Item = ObjectId> {
    of(id, step)
        .map(|(dependency, _)| dependency)
        .filter(|dependency| !world.steps.contains_key(dependency) && !exists(world, dependency))
}

/// Whether a producer depends on one that is absent here and was not in `other`.
pub(crate) fn has_new_gap(world: &World, other: &World) -> bool {
    let is_gap = |world: &World, dependency: &ObjectId| {
        ProducerKind::of(dependency).is_some()
            && !world.steps.contains_key(dependency)
            && !world.cluster.options.supplied.contains_key(dependency)
    };
    let has_lost_steps = other.steps.keys().any(|id| !world.steps.contains_key(id));
    world.precedent.is_some()
        && world.steps.iter().any(|(id, step)| {
            let old = other.steps.get(id);
            let may_differ = has_lost_steps || old.is_none_or(|old| old.declaration.value != step.declaration.value);
            let was_gap = |dependency: &ObjectId| {
                is_gap(other, dependency) && old.is_some_and(|old| of(id, old).any(|(old, _)| old == *dependency))
            };
            may_differ && of(id, step).any(|(dependency, _)| is_gap(world, &dependency) && !was_gap(&dependency))
        })
}

/// The producers that Flux would never apply, for a dependency that is missing, circular, not ready or failed.
/// A dependency outside `selected` counts as not failed.
pub(crate) fn unmet(
    world: &World,
    states: &BTreeMap<ObjectId, State>,
    selected: &BTreeSet<ObjectId>,
) -> BTreeMap<ObjectId, State> {
    let ids: Vec<&ObjectId> = world.steps.keys().collect();
    let places: HashMap<&ObjectId, usize> = ids.iter().copied().zip(0..).collect();
    let mut graph = Graph { edges: vec![Vec::new(); ids.len()], problems: vec![None; ids.len()] };
    for (place, (id, step)) in world.steps.iter().enumerate().filter(|(_, (_, step))| !step.is_suspended()) {
        for (dependency, entry) in of(id, step) {
            let shown = || secrecy::as_named_by(&dependency, &step.declaration);
            let problem = match places.get(&dependency) {
                Some(&other) => {
                    graph.edges[place].push(other);
                    let expression = entry["readyExpr"].as_str();
                    expression
                        .and_then(|expression| {
                            readiness::check(
                                expression,
                                &step.declaration.value,
                                &world.steps[&dependency].declaration.value,
                            )
                            .err()
                        })
                        .map(|problem| format!("its `readyExpr` for {} {problem}", shown()))
                }
                None if exists(world, &dependency) => None,
                None => Some(format!("it depends on {}, which is not in the repository", shown())),
            };
            graph.problems[place] = graph.problems[place].take().or(problem);
        }
    }
    let mut causes: Vec<Option<ObjectId>> = vec![None; ids.len()];
    let mut unmet = BTreeMap::new();
    for place in graph.order(&|node| world.shown_id(ids[node]).qualified_name()) {
        let id = ids[place];
        let own = match states.get(id) {
            Some(State::Failed(_)) => Some(id),
            Some(State::Blocked(cause)) => Some(cause),
            _ => None,
        };
        let state = match (own, graph.problems[place].take()) {
            (Some(_), _) => None,
            (None, Some(problem)) => Some(State::Failed(Arc::new(failure(problem)))),
            (None, None) => graph.edges[place].iter().find_map(|other| causes[*other].clone()).map(State::Blocked),
        };
        let cause = match &state {
            Some(State::Blocked(cause)) => Some(cause),
            Some(_) => Some(id),
            None => own,
        };
        causes[place] = cause.filter(|_| selected.contains(id)).cloned();
        unmet.extend(state.map(|state| (id.clone(), state)));
    }
    unmet
}

/// Whether something that is no step is there all the same, or cannot be said not to be.
fn exists(world: &World, dependency: &ObjectId) -> bool {
    let options = &world.cluster.options;
    let is_named = |object: &forelook_object::Object| ObjectId::of(&object.value) == *dependency;
    options.supplied.contains_key(dependency)
        || options.allows_missing(&dependency.kind)
        || (ProducerKind::of(dependency).is_none()
            && (world.sleepers().next().is_some()
                || world.index.get(dependency).is_some()
                || dependency.name.contains(".fluxcd.")
                || world.steps.values().flat_map(Step::objects).any(is_named)))
}

struct Graph {
    edges: Vec<Vec<usize>>,
    problems: Vec<Option<String>>,
}

impl Graph {
    /// Every node after those that it depends on. A node that closes a cycle gets that as its problem.
    fn order(&mut self, name_of: &dyn Fn(usize) -> String) -> Vec<usize> {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            New,
            OnPath,
            Done,
        }
        let mut marks = vec![Mark::New; self.edges.len()];
        let mut order = Vec::with_capacity(marks.len());
        // Each node on the path, with how many of its edges have been followed.
        let mut path: Vec<(usize, usize)> = Vec::new();
        for start in 0..marks.len() {
            path.extend((marks[start] == Mark::New).then_some((start, 0)));
            while let Some((node, followed)) = path.pop() {
                let Some(&next) = self.edges[node].get(followed) else {
                    marks[node] = Mark::Done;
                    order.push(node);
                    continue;
                };
                marks[node] = Mark::OnPath;
                path.push((node, followed + 1));
                match marks[next] {
                    Mark::New => path.push((next, 0)),
                    Mark::OnPath if self.problems[node].is_none() => {
                        const SHOWN: usize = 12;
                        let cycle = path.iter().rev().position(|(on_path, _)| *on_path == next).unwrap_or_default();
                        let names = path[path.len() - 1 - cycle..].iter().take(SHOWN).map(|(node, _)| name_of(*node));
                        let more = if cycle >= SHOWN { " → …" } else { "" };
                        let names = names.collect::<Vec<_>>().join(" → ");
                        self.problems[node] =
                            Some(format!("`dependsOn` forms a cycle: {} → {names}{more}", name_of(node)));
                    }
                    _ => {}
                }
            }
        }
        order
    }
}
