//! Tells failures apart, and says why objects are withheld.

use std::collections::BTreeMap;

use foldhash::HashSet;
use forelook_object::{Failure, ObjectId, Producer, State, references};

use super::roster::{Entry, Revision, Roster, is_same, shown_id};
use crate::report::{Problem, ProblemClass, Suppression};

/// The failure that a producer has, or that it waits for.
#[derive(Clone, Copy)]
struct RootCause<'c> {
    id: &'c ObjectId,
    /// Neither is known of a source.
    failed: Option<(&'c Producer, &'c Failure)>,
}

impl<'c> RootCause<'c> {
    fn of(producer: &'c Producer, revision: &Revision<'c>) -> Option<Self> {
        let mut id = matches!(producer.state, State::Failed(_) | State::Blocked(_)).then_some(&producer.id)?;
        for _ in revision.producers {
            match revision.producer(id).map(|producer| (producer, &producer.state)) {
                Some((producer, State::Failed(failure))) => {
                    return Some(Self { id, failed: Some((producer, failure)) });
                }
                Some((_, State::Blocked(by))) => id = by,
                _ => break,
            }
        }
        Some(Self { id, failed: None })
    }

    fn is_unreachable(self) -> bool {
        self.failed.is_some_and(|(_, failure)| failure.unreachable.is_some())
    }

    /// Line numbers and versions move without making a failure a new one.
    fn is_like(self, other: Self) -> bool {
        let words = |cause: Self| cause.failed.map(|(_, failure)| failure.message.replace(char::is_numeric, ""));
        self.id == other.id && words(self) == words(other)
    }

    fn problem(self, class: ProblemClass) -> Problem {
        let unknown = Failure { message: "is not available".into(), ..Failure::default() };
        let (subject, failure) =
            self.failed.map_or((self.id.clone(), &unknown), |(by, failure)| (shown_id(by), failure));
        Problem {
            class,
            subject,
            message: failure.message.clone(),
            origin: failure.origin.clone().or_else(|| self.failed?.0.declaration.origin.clone()),
            notes: failure.notes.clone(),
            unreachable: failure.unreachable.clone(),
            blocks: Vec::new(),
            is_changed: false,
        }
    }
}

/// Looks at the producers that could not be compared.
pub struct Triage<'r, 'c> {
    pub roster: &'r Roster<'c>,
    pub changed_objects: HashSet<&'r ObjectId>,
}

impl<'c> Triage<'_, 'c> {
    /// Each root cause once for each class, with what it blocks.
    pub fn problems<'e>(&self, entries: impl Iterator<Item = &'e Entry<'c>>) -> Vec<Problem>
    where
        'c: 'e,
    {
        let mut problems = BTreeMap::new();
        for entry in entries {
            let Some((class, cause)) = self.classify(entry) else { continue };
            let problem = problems.entry((class, cause.id)).or_insert_with(|| cause.problem(class));
            problem.is_changed |= self.is_changed(entry);
            problem.blocks.extend((*cause.id != entry.latest.id).then(|| shown_id(entry.latest)));
        }
        problems.into_values().collect()
    }

    fn classify(&self, entry: &Entry<'c>) -> Option<(ProblemClass, RootCause<'c>)> {
        let [base, head] = entry.sides;
        let before = base.and_then(|producer| RootCause::of(producer, &self.roster.base));
        let after = head.and_then(|producer| RootCause::of(producer, &self.roster.head));
        Some(match (before, after) {
            (None, None) => return None,
            (_, Some(after)) if after.is_unreachable() => (ProblemClass::NotChecked, after),
            (before, Some(after)) if before.is_some_and(|it| it.is_like(after)) || !self.is_changed(entry) => {
                (ProblemClass::AlreadyBroken, after)
            }
            (_, Some(after)) => (ProblemClass::Broken, after),
            (Some(_), None) if entry.hidden_by.is_some() || head.is_some_and(|it| it.state == State::Suspended) => {
                return None;
            }
            (Some(before), None) if before.is_unreachable() => (ProblemClass::NotChecked, before),
            (Some(before), None) => (ProblemClass::Fixed, before),
        })
    }

    /// Whether the change reaches this producer.
    fn is_changed(&self, entry: &Entry) -> bool {
        let has_changed_input = || {
            let mut inputs = references(&entry.latest.declaration.value);
            let charts = inputs.iter().filter(|id| id.kind == "HelmChart").filter_map(|id| self.roster.head.find(id));
            inputs.extend(charts.flat_map(|chart| references(&chart.value)).collect::<Vec<_>>());
            inputs.iter().any(|id| self.changed_objects.contains(id))
        };
        let differs_itself = match entry.sides {
            [Some(old), Some(new)] => {
                !is_same(&old.declaration, &new.declaration)
                    || std::mem::discriminant(&old.state) != std::mem::discriminant(&new.state)
            }
            _ => entry.hidden_by.is_none(),
        };
        differs_itself || entry.sides.iter().flatten().any(|side| !side.changed_files.is_empty()) || has_changed_input()
    }

    pub fn suppression(&self, entry: &Entry) -> Suppression {
        let causes = entry.sides.map(|side| side.or(entry.hidden_by).filter(|it| it.state != State::Rendered));
        let describe = |cause: &Producer| {
            let state = match &cause.state {
                State::Failed(failure) if failure.unreachable.is_some() => "could not be fetched",
                State::Failed(_) => "failed",
                State::Blocked(_) => "is blocked",
                State::Suspended => "is suspended",
                State::Rendered | State::Unaffected => "was not rendered",
            };
            if cause.id == entry.latest.id { format!("it {state}") } else { format!("{} {state}", shown_id(cause)) }
        };
        let reason = match causes.map(|cause| cause.map(describe)) {
            [Some(before), Some(after)] if before == after => format!("{after} on both sides"),
            [Some(before), Some(after)] => format!("{before} before this change, and {after} after it"),
            [Some(before), None] => format!("{before} before this change"),
            [None, after] => format!("{} after this change", after.unwrap_or_default()),
        };
        Suppression {
            sides: causes.map(|cause| cause.is_some()),
            count: entry.sides.iter().flatten().map(|side| side.objects.len()).max().unwrap_or_default(),
            reason,
            is_changed: self.is_changed(entry),
        }
    }
}
