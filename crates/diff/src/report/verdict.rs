//! The report in a few values, for exit codes and for rules that merge by themselves.

use std::collections::BTreeSet;

use super::{ConsequenceKind, ProblemClass, Report, Severity};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Unchanged,
    Changed,
    /// The change breaks a producer, reaches one that could not be checked, or has a forbidden consequence.
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    pub outcome: Outcome,
    /// Everything that the change reaches was rendered on both sides.
    pub is_complete: bool,
    pub consequences: BTreeSet<ConsequenceKind>,
    /// Those of `consequences` that the options forbid.
    pub failed_on: Vec<ConsequenceKind>,
}

impl Verdict {
    pub fn severity(&self) -> Option<Severity> {
        self.consequences.iter().map(|kind| kind.severity()).max()
    }

    /// Nothing failed, nothing was left out, and no consequence is worse than a note.
    pub fn is_safe(&self) -> bool {
        self.outcome != Outcome::Failed && self.is_complete && self.severity() <= Some(Severity::Note)
    }
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        let groups = || self.clusters.iter().flat_map(|cluster| &cluster.groups);
        let problems = || self.clusters.iter().flat_map(|cluster| &cluster.problems);
        let mut consequences: BTreeSet<_> =
            self.clusters.iter().flat_map(|cluster| &cluster.consequences).map(|found| found.kind).collect();
        consequences.extend(groups().any(|group| !group.restarts.is_empty()).then_some(ConsequenceKind::Restart));
        let failed_on: Vec<_> = consequences.iter().copied().filter(|kind| self.fail_on.contains(kind)).collect();
        let is_complete = !groups().filter_map(|group| group.suppression.as_ref()).any(|held| held.is_changed)
            && !problems().any(|problem| problem.class == ProblemClass::NotChecked && problem.is_changed);
        let differs = groups()
            .any(|group| !group.changes.is_empty() || !group.folded.is_empty() || group.chart.is_some())
            || problems().any(|problem| problem.class == ProblemClass::Fixed);
        let outcome = if !failed_on.is_empty() || problems().any(|problem| problem.fails_the_run()) {
            Outcome::Failed
        } else if differs || !is_complete || !consequences.is_empty() {
            Outcome::Changed
        } else {
            Outcome::Unchanged
        };
        Verdict { outcome, is_complete, consequences, failed_on }
    }
}
