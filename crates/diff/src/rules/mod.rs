//! What Flux, Helm and the API server will make of the changes.
//!
//! A rule may read any object to decide. What it writes comes only from masked objects and public identities.

mod control;
mod data;
mod effect;
mod immutable;
mod policy;
mod rbac;
mod release;
mod reloader;
mod removal;
mod restarts;
mod versions;

use std::collections::BTreeSet;

pub use data::holds_data;
use forelook_object::Producer;
pub use policy::reason_passed_over;
pub use versions::image_versions;

use crate::compare::delta::Delta;
use crate::compare::roster::{Entry, Roster};
use crate::report::{Consequence, ConsequenceKind, Restart, VersionChange};
use crate::{Cluster, Options};

/// How many objects or fields one consequence names.
const MOST_NAMED: usize = 8;

#[derive(Default)]
pub struct Findings<'c> {
    /// The most severe first.
    pub consequences: Vec<Consequence>,
    pub versions: Vec<VersionChange>,
    pub charts: Vec<(&'c Producer, VersionChange)>,
    pub restarts: Vec<(&'c Producer, Restart)>,
}

struct Examiner<'r, 'c> {
    roster: &'r Roster<'c>,
    options: &'r Options,
    findings: Findings<'c>,
}

impl Examiner<'_, '_> {
    fn report(&mut self, consequence: Consequence) {
        self.findings.consequences.push(consequence);
    }

    /// Reports what the cluster showed, unless a rule has said it already or the object is not applied.
    fn observed(&mut self, deltas: &mut [Delta], observed: &[Consequence]) {
        let recreated = self.findings.consequences.iter().filter(|it| it.kind == ConsequenceKind::Recreate);
        let unapplied = deltas.iter().filter(|delta| delta.caveat.is_some()).map(|delta| &delta.id);
        let settled: BTreeSet<_> = recreated.flat_map(|it| &it.subjects).chain(unapplied).cloned().collect();
        let is_open = |it: &&Consequence| it.kind == ConsequenceKind::NotApplied || !settled.contains(&it.subjects[0]);
        let open = Vec::from_iter(observed.iter().filter(is_open).cloned());
        let refused: BTreeSet<_> =
            open.iter().filter(|it| it.kind == ConsequenceKind::Invalid).map(|it| &it.subjects[0]).collect();
        for delta in deltas.iter_mut().filter(|delta| refused.contains(&delta.id)) {
            delta.caveat = Some("the apply fails".into());
        }
        self.findings
            .consequences
            .retain(|it| it.kind != ConsequenceKind::Invalid || !refused.contains(&it.subjects[0]));
        self.findings.consequences.extend(open);
    }
}

/// Applies every rule to `deltas`, which are in order of producer, and gives them their caveats.
pub fn examine<'c>(
    roster: &Roster<'c>,
    entries: &[&Entry<'c>],
    deltas: &mut [Delta<'c>],
    cluster: &Cluster,
    options: &Options,
) -> Findings<'c> {
    let mut examiner = Examiner { roster, options, findings: Findings::default() };
    for entry in entries {
        let start = deltas.partition_point(|delta| delta.latest.producer.id < entry.latest.id);
        let end = deltas.partition_point(|delta| delta.latest.producer.id <= entry.latest.id);
        let own = &mut deltas[start..end];
        // These come first, because an object with a caveat is not applied and so has no other consequence.
        examiner.removals(own);
        examiner.unapplied(entry, own);
        let is_reinstalled = examiner.release(entry, own);
        if !is_reinstalled {
            own.iter_mut().for_each(|delta| examiner.refusals(delta));
        }
        examiner.permissions(entry.latest, own);
        examiner.resumption(entry);
    }
    examiner.observed(deltas, &cluster.observed.consequences);
    examiner.bootstrap(deltas, &cluster.bootstrap);
    examiner.moves(deltas);
    examiner.restarts(deltas);
    examiner.versions(deltas);
    examiner.findings.consequences.sort();
    examiner.findings
}
