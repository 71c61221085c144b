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
mod removal;
mod restarts;
mod versions;

use forelook_object::{ObjectId, Producer};
pub use versions::image_versions;

use crate::Options;
use crate::compare::delta::Delta;
use crate::compare::roster::{Entry, Roster};
use crate::report::{Consequence, Restart, VersionChange};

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
}

/// Applies every rule to `deltas`, which are in order of producer, and gives them their caveats.
pub fn examine<'c>(
    roster: &Roster<'c>,
    entries: &[&Entry<'c>],
    deltas: &mut [Delta<'c>],
    bootstrap: &[ObjectId],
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
    examiner.bootstrap(deltas, bootstrap);
    examiner.moves(deltas);
    examiner.restarts(deltas);
    examiner.versions(deltas);
    examiner.findings.consequences.sort();
    examiner.findings
}
