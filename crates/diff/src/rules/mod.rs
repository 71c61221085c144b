//! What Flux, Helm and the API server will make of the changes.

mod versions;

use forelook_object::Producer;
pub use versions::image_versions;

use crate::Options;
use crate::compare::delta::Delta;
use crate::compare::roster::{Entry, Roster};
use crate::report::{Consequence, Restart, VersionChange};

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
    findings: Findings<'c>,
}

impl Examiner<'_, '_> {
    fn report(&mut self, consequence: Consequence) {
        self.findings.consequences.push(consequence);
    }
}

/// Applies every rule to `deltas`, which are in order of producer.
pub fn examine<'c>(roster: &Roster<'c>, entries: &[&Entry<'c>], deltas: &mut [Delta<'c>], _: &Options) -> Findings<'c> {
    let mut examiner = Examiner { roster, findings: Findings::default() };
    for entry in entries {
        if let [Some(old), Some(new)] = entry.sides {
            examiner.findings.charts.extend(versions::chart_change([old, new]).map(|chart| (new, chart)));
        }
    }
    examiner.versions(deltas);
    examiner.findings.consequences.sort();
    examiner.findings
}
