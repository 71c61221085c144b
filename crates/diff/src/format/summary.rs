//! The sentences at the top and the bottom of a report, whatever its format.

use std::collections::{BTreeMap, BTreeSet};

use super::view::{Shared, View};
use super::words::{count, counted, joined, phrase, some_of};
use crate::report::{ConsequenceKind, Problem, ProblemClass, Severity, Status};

const NAMES_SHOWN: usize = 8;

/// A failure or a consequence, as it is shown.
pub struct Alert {
    pub severity: Severity,
    pub label: &'static str,
    pub message: String,
    pub details: Vec<String>,
}

impl Alert {
    pub fn symbol(&self) -> char {
        match self.severity {
            Severity::Danger => '✗',
            Severity::Warning => '!',
            Severity::Note => '·',
        }
    }
}

impl View<'_> {
    /// What was compared with what.
    pub fn title(&self) -> String {
        let (context, clusters) = (&self.report.context, &self.report.clusters);
        let names = clusters.iter().map(|cluster| match cluster.status {
            Status::Changed => cluster.name.clone(),
            status => format!("{} ({})", cluster.name, status.name()),
        });
        let are_named = clusters.len() > 1 || clusters.iter().any(|cluster| cluster.status != Status::Changed);
        let parts = [
            Some(joined([context.base.clone(), context.head.clone()], " → ")),
            context.changed_files.map(|files| count(files, "file")),
            (are_named && !context.is_plan).then(|| format!("clusters: {}", joined(names, ", "))),
        ];
        joined(parts.into_iter().flatten(), " · ")
    }

    /// The whole report in one line.
    pub fn headline(&self) -> String {
        let problems = |class| self.problems.iter().filter(|it| it.item.class == class && it.item.is_changed).count();
        let kinds = || self.consequences.iter().map(|consequence| consequence.item.kind);
        let losses = kinds().filter(|kind| *kind == ConsequenceKind::DataLoss).count();
        let of_severity = |severity| kinds().filter(|kind| kind.severity() == severity).count();
        let alerts = [
            phrase(problems(ProblemClass::Broken), "broken"),
            phrase(problems(ProblemClass::NotChecked), "not checked"),
            phrase(problems(ProblemClass::AlreadyBroken), "still broken"),
            phrase(problems(ProblemClass::Fixed), "fixed"),
            phrase(losses, if losses == 1 { "data loss" } else { "data losses" }),
            counted(of_severity(Severity::Danger) - losses, "danger"),
            counted(of_severity(Severity::Warning), "warning"),
        ];
        let changes = || self.sections.iter().flat_map(|section| &section.changes);
        let of_status = |status: Status| phrase(changes().filter(|it| it.0.status == status).count(), status.name());
        let restarts = changes().filter(|it| it.1.is_some()).count()
            + self.sections.iter().map(|section| section.restarts.len()).sum::<usize>();
        let totals = [
            of_status(Status::Changed),
            of_status(Status::Added),
            of_status(Status::Removed),
            phrase(self.sections.iter().map(|section| section.folded.len()).sum(), "relabelled"),
            phrase(restarts, if restarts == 1 { "workload restarts" } else { "workloads restart" }),
        ];
        let headline = joined([joined(alerts, ", "), joined(totals, ", "), self.sameness()], " · ");
        if headline.is_empty() { "no object changes".into() } else { headline }
    }

    fn sameness(&self) -> String {
        let clusters = self.report.clusters.len();
        let is_same = !self.sections.is_empty() && self.sections.iter().all(|it| it.clusters.len() == clusters);
        match clusters {
            _ if let Some(drift) = self.drift() => {
                let drifted = self.sections.iter().filter(|it| it.clusters == [drift]).map(|it| it.changes.len());
                Some(drifted.sum::<usize>())
                    .filter(|it| *it > 0)
                    .map(|it| format!("{it} from drift"))
                    .unwrap_or_default()
            }
            2 if is_same => "same in both clusters".into(),
            3.. if is_same => format!("same in all {clusters} clusters"),
            _ => String::new(),
        }
    }

    /// The failures that concern this change, then its consequences, the most severe first.
    pub fn alerts(&self) -> Vec<Alert> {
        let mut alerts = self.problem_alerts(|problem| problem.is_changed);
        alerts.extend(self.consequences.iter().map(|Shared { item, clusters }| {
            Alert {
                severity: item.kind.severity(),
                label: item.kind.label(),
                message: item.message.clone(),
                details: item
                    .details
                    .iter()
                    .cloned()
                    .chain(item.origin.as_ref().map(ToString::to_string))
                    .chain(self.scope(clusters))
                    .collect(),
            }
        }));
        alerts.sort_by_key(|alert| std::cmp::Reverse(alert.severity));
        alerts
    }

    pub fn problem_alerts(&self, is_wanted: impl Fn(&Problem) -> bool) -> Vec<Alert> {
        let mut alerts = Vec::new();
        let mut by_host: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for shared in self.problems.iter().filter(|shared| is_wanted(shared.item)) {
            let problem = shared.item;
            match problem.unreachable.as_ref().filter(|cause| !cause.host.is_empty()) {
                Some(cause) => by_host.entry((&cause.host, &cause.advice)).or_default().push(shared),
                None if problem.class == ProblemClass::NotChecked => {
                    by_reason.entry(&problem.message).or_default().push(problem);
                }
                None => alerts.push(self.failure_alert(shared)),
            }
        }
        for (reason, problems) in by_reason {
            let message = some_of(&Vec::from_iter(problems.iter().map(|it| &it.subject)), NAMES_SHOWN);
            let details = reason.lines().map(String::from).chain(problems.into_iter().filter_map(blocked)).collect();
            alerts.push(Alert { severity: Severity::Danger, label: "NOT CHECKED", message, details });
        }
        for ((host, advice), problems) in by_host {
            let mut details: Vec<_> = problems.iter().map(|shared| self.describe(shared)).collect();
            details = super::words::first_lines(details, NAMES_SHOWN);
            details.extend((!advice.is_empty()).then(|| advice.clone()));
            let message = format!("{} from {host} failed", count(problems.len(), "download"));
            alerts.push(Alert { severity: Severity::Danger, label: "NOT CHECKED", message, details });
        }
        alerts
    }

    /// A problem in one line.
    fn describe(&self, Shared { item: problem, clusters }: &Shared<&Problem>) -> String {
        let cause = format!("{}: {}", problem.subject, problem.message.lines().next().unwrap_or_default());
        joined([cause, blocked(problem).unwrap_or_default(), self.scope(clusters).unwrap_or_default()], "; ")
    }

    fn failure_alert(&self, Shared { item: problem, clusters }: &Shared<&Problem>) -> Alert {
        let (severity, label, verb) = match problem.class {
            ProblemClass::Broken if self.report.context.is_plan => (Severity::Danger, "BROKEN", "cannot be rendered"),
            ProblemClass::Broken => (Severity::Danger, "BROKEN", "is broken by this change"),
            ProblemClass::Fixed => (Severity::Note, "FIXED", "no longer fails; the failure was"),
            _ => (Severity::Warning, "STILL BROKEN", "was already broken"),
        };
        let mut details: Vec<String> = problem.message.lines().map(String::from).collect();
        if problem.class != ProblemClass::Fixed {
            details.extend(problem.origin.as_ref().map(ToString::to_string));
            details.extend(problem.notes.iter().flat_map(|note| note.lines()).map(String::from));
            details.extend(blocked(problem));
        }
        details.extend(self.scope(clusters));
        Alert { severity, label, message: format!("{} {verb}", problem.subject), details }
    }

    /// What was and was not checked, and what was taken for granted.
    pub fn footer(&self) -> Vec<String> {
        let (context, verdict) = (&self.report.context, self.report.verdict());
        let mut lines = Vec::from_iter((!context.is_plan).then(|| self.coverage(verdict.is_complete)));
        let unrelated = || self.problems.iter().filter(|shared| !shared.item.is_changed);
        let broken = unrelated().filter(|shared| shared.item.unreachable.is_none());
        lines.extend(broken.map(|shared| format!("Already broken, and not by this change: {}", self.describe(shared))));
        let mut by_host: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for Shared { item, .. } in unrelated() {
            item.unreachable
                .iter()
                .for_each(|it| _ = by_host.entry((&it.host, &it.advice)).or_default().insert(&item.subject));
        }
        for ((host, advice), subjects) in by_host {
            let line = format!(
                "Not checked, and not changed, from {host}: {}",
                some_of(&Vec::from_iter(subjects), NAMES_SHOWN)
            );
            lines.push(joined([line, advice.clone()], "; "));
        }
        let resolved: Vec<_> =
            context.resolved.iter().map(|it| format!("{} → {}", it.reference, it.revision)).collect();
        let failed_on: Vec<_> = verdict.failed_on.iter().map(|kind| kind.name()).collect();
        let lists = [
            ("Read by nothing", some_of(&context.unread_files, NAMES_SHOWN)),
            ("Resolved", some_of(&resolved, NAMES_SHOWN)),
            ("Assumed", context.assumptions.join("; ")),
            ("Failing on", failed_on.join(", ")),
        ];
        lines
            .extend(lists.iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("{label}: {list}.")));
        lines.extend(context.warnings.iter().map(|warning| format!("Warning [{}]: {}", warning.code, warning.message)));
        lines
    }

    fn coverage(&self, is_complete: bool) -> String {
        let withheld = self.sections.iter().filter(|section| section.suppression.is_some());
        let withheld: Vec<_> = withheld.map(|section| &section.group.parent).collect();
        let except = if is_complete { String::new() } else { format!(" except {}", some_of(&withheld, 3)) };
        let total = |index: usize, noun| {
            let total: usize = self.report.clusters.iter().map(|cluster| cluster.unaffected[index]).sum();
            counted(total, noun)
        };
        let unaffected = joined([total(0, "release"), total(1, "Kustomization")], " and ");
        let unaffected = if unaffected.is_empty() { unaffected } else { format!(" {unaffected} unaffected.") };
        format!("Checked: everything this change reaches{except}.{unaffected}")
    }
}

fn blocked(problem: &Problem) -> Option<String> {
    (!problem.blocks.is_empty()).then(|| format!("blocks {}", some_of(&problem.blocks, NAMES_SHOWN)))
}
