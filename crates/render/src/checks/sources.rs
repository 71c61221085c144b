//! What became of each source, and which are named and never declared.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use forelook_object::{ObjectId, Origin};

use crate::flux::entry;
use crate::graph::world::World;
use crate::kinds::SOURCE;
use crate::{Renderer, Rendering};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceStatus {
    /// No selected producer uses it, so it was not fetched.
    Unused,
    Fetched,
    Failed {
        message: String,
        is_excused: bool,
    },
}

/// Every source in the cluster, with where it is declared.
pub fn sources(rendering: &Rendering, renderer: &Renderer) -> Vec<(ObjectId, Option<Origin>, SourceStatus)> {
    let world = &rendering.world;
    let mut statuses: BTreeMap<&ObjectId, SourceStatus> = BTreeMap::new();
    for step in world.steps.values().filter(|step| step.run.is_some()) {
        let mut used: Vec<_> =
            step.lookups.asked.iter().filter(|id| id.group == SOURCE && !id.name.is_empty()).collect();
        used.dedup();
        let requests = step.work.task.iter().flat_map(|task| task.requests()).filter(|_| step.has_failed());
        let error = requests.filter_map(|request| renderer.sources.fetch(&request).err()).next();
        let is_excused =
            step.run.as_ref().is_some_and(|run| run.result.as_ref().is_err_and(|failure| failure.is_excused));
        // The root is asked about in passing, and is never fetched.
        let suspects = used.iter().filter(|id| ***id != entry::usual_source()).count().max(1);
        for id in &used {
            let is_suspect = used.len() == 1 || (suspects == 1 && **id != entry::usual_source());
            // A chart that a repository lacks is the release's fault, and of several sources any may be at fault.
            let own =
                error.as_ref().filter(|error| is_suspect && (id.kind != "HelmRepository" || error.is_hosts_fault()));
            let status = own
                .map_or(SourceStatus::Fetched, |error| SourceStatus::Failed { message: error.to_string(), is_excused });
            statuses.entry(id).and_modify(|known| *known = status.clone().max(known.clone())).or_insert(status);
        }
    }
    let declared = world.index.iter().filter(|(id, _)| id.group == SOURCE);
    declared
        .map(|(id, provided)| {
            (id.clone(), provided.object.origin.clone(), statuses.remove(id).unwrap_or(SourceStatus::Unused))
        })
        .collect()
}

/// The undeclared GitRepositories that seem to be mistakes, by producer. One may be what bootstrap made, so the most
/// used is let pass unless the repository is known under a proper name too.
pub(crate) fn misnamed_sources(world: &World) -> Vec<(&ObjectId, &ObjectId)> {
    let (mut uses, mut counts, mut has_proper_name) = (Vec::new(), BTreeMap::new(), false);
    for (user, alias) in world.working_tree_users() {
        match alias {
            Some(alias) => {
                uses.push((user, alias));
                *counts.entry(alias).or_insert(0) += 1;
            }
            None => has_proper_name = true,
        }
    }
    let root = counts.into_iter().min_by_key(|(_, count)| Reverse(*count)).map(|(source, _)| source);
    uses.retain(|(_, source)| has_proper_name || Some(*source) != root);
    uses
}
