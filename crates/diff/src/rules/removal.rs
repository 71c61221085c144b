//! Objects that leave the repository or their owner, and those that Flux passes over.

use std::collections::BTreeMap;

use forelook_object::{Object, ObjectId, Producer, Role};

use super::data::Stake;
use super::{Examiner, MOST_NAMED, policy};
use crate::compare::crd;
use crate::compare::delta::Delta;
use crate::compare::roster::{Entry, shown_id};
use crate::format::words::{count, short_id, some_of};
use crate::mask::public_id;
use crate::report::{Consequence, ConsequenceKind, Status};

/// A consequence for several objects, whose message is `predicate` after the one name or after their number.
fn about(kind: ConsequenceKind, subjects: Vec<ObjectId>, predicate: &str) -> Consequence {
    let names: Vec<_> = subjects.iter().map(short_id).collect();
    let (subject, details) = match (names.as_slice(), subjects.iter().all(|id| id.kind == crd::KIND)) {
        ([name], _) => (name.clone(), None),
        (_, true) => {
            let names: Vec<_> = subjects.iter().map(|id| &id.name).collect();
            (count(names.len(), "CRD"), Some(some_of(&names, MOST_NAMED)))
        }
        (_, false) => (count(names.len(), "object"), Some(some_of(&names, MOST_NAMED))),
    };
    let consequence = Consequence::new(kind, &subjects[0], format!("{subject} {predicate}")).with(details);
    Consequence { subjects, ..consequence }
}

impl<'c> Examiner<'_, 'c> {
    /// `deltas` are those of one producer.
    pub(super) fn removals(&mut self, deltas: &mut [Delta<'c>]) {
        let mut kept: BTreeMap<String, Vec<ObjectId>> = BTreeMap::new();
        let (mut crds, mut crd_details) = (Vec::new(), Vec::new());
        for delta in deltas.iter_mut().filter(|delta| delta.status() == Status::Removed) {
            let (owner, object) = (delta.latest.producer, delta.latest.object);
            if object.role == Role::Hook {
                delta.caveat = Some("hook".into());
            } else if let Some(reason) = policy::reason_kept(self.roster, owner, object) {
                delta.caveat = Some(format!("stays in the cluster: {reason}"));
                kept.entry(reason).or_default().push(delta.id.clone());
            } else if let Some(stake) = self.stake(&delta.id, object) {
                let cause = policy::reason_deleted(self.roster, owner);
                let has_other_owner = self.roster.head.find(&delta.id).is_some();
                let fate = if has_other_owner { "may be deleted and created again" } else { "will be deleted" };
                let loss = data_consequence(&delta.id, owner, stake, fate, &cause);
                if delta.id.kind == crd::KIND {
                    crds.push(delta.id.clone());
                    crd_details = loss.details;
                } else {
                    self.report(loss);
                }
            }
        }
        if !crds.is_empty() {
            self.report(about(ConsequenceKind::DataLoss, crds, "will be deleted").with(crd_details));
        }
        for (reason, subjects) in kept {
            self.report(about(ConsequenceKind::Orphan, subjects, &format!("will stay in the cluster: {reason}")));
        }
    }

    pub(super) fn unapplied(&mut self, entry: &Entry, deltas: &mut [Delta]) {
        let mut skipped: BTreeMap<String, Vec<ObjectId>> = BTreeMap::new();
        let is_upgrade = entry.sides[0].is_some();
        for delta in deltas.iter_mut().filter(|delta| delta.status() != Status::Removed) {
            let exists = delta.status() == Status::Changed;
            if let Some(reason) = policy::reason_skipped(entry.latest, is_upgrade, delta.latest.object, exists) {
                delta.caveat = Some(format!("not applied: {reason}"));
                if delta.to_change(self.options).is_some() {
                    skipped.entry(reason).or_default().push(delta.id.clone());
                }
            }
        }
        for (reason, subjects) in skipped {
            let advice = reason.starts_with("upgrade.crds").then(|| "set spec.upgrade.crds: CreateReplace".into());
            let predicate = format!("of {} will not be applied: {reason}", shown_id(entry.latest));
            self.report(about(ConsequenceKind::NotApplied, subjects, &predicate).with(advice));
        }
    }

    pub(super) fn moves(&mut self, deltas: &[Delta<'c>]) {
        let mut moves: BTreeMap<_, Vec<&Delta>> = BTreeMap::new();
        for (from, delta) in deltas.iter().filter_map(|delta| Some((delta.previous_producer()?, delta))) {
            moves.entry((shown_id(from), shown_id(delta.latest.producer))).or_default().push(delta);
        }
        for ((from, to), moved) in moves {
            let mut details = Vec::new();
            for (delta, old) in moved.iter().filter_map(|delta| Some((delta, delta.pair[0].as_ref()?))) {
                if policy::reason_kept(self.roster, old.producer, old.object).is_some() {
                    continue;
                }
                let cause = format!("{from} deletes what it loses unless {to} has taken it over first");
                self.endanger(&old.id, old.object, old.producer, "may be deleted and created again", &cause);
                if let Some(child) = self.roster.base.producer(&old.id) {
                    let cause = format!("{} moves, and {from} may delete it first", delta.id);
                    self.endanger_contents(child, "may be deleted and created again", &cause, |_| true);
                }
                details = vec![cause];
            }
            let subjects = moved.iter().map(|delta| delta.id.clone()).collect();
            self.report(
                about(ConsequenceKind::OwnerChange, subjects, &format!("will move from {from} to {to}")).with(details),
            );
        }
    }

    /// Reports the data that goes if `owner` is deleted or uninstalled.
    pub(super) fn endanger_contents(
        &mut self,
        owner: &Producer,
        fate: &str,
        cause: &str,
        is_at_issue: impl Fn(&ObjectId) -> bool,
    ) {
        for object in owner.objects.iter().filter(|object| policy::reason_kept_by(owner, None, object).is_none()) {
            let id = ObjectId::of(&object.value);
            if is_at_issue(&id) {
                self.endanger(&id, object, owner, fate, cause);
            }
        }
    }

    /// Reports an object's `fate` if it holds data.
    pub(super) fn endanger(&mut self, id: &ObjectId, object: &Object, owner: &Producer, fate: &str, cause: &str) {
        let id = public_id(id, object);
        if let Some(stake) = self.stake(&id, object) {
            self.report(data_consequence(&id, owner, stake, fate, cause));
        }
    }
}

fn data_consequence(id: &ObjectId, owner: &Producer, stake: Stake, fate: &str, cause: &str) -> Consequence {
    let Stake { label, is_lost, detail } = stake;
    if !is_lost {
        return Consequence::new(ConsequenceKind::Orphan, id, format!("{label} {fate}, but its volume stays"))
            .with(detail);
    }
    let why = detail.map_or(cause.into(), |detail| format!("{cause}; {detail}"));
    let advice = policy::keep_annotation(owner).map(|annotation| format!("to keep it, first merge {annotation}"));
    Consequence::new(ConsequenceKind::DataLoss, id, format!("{label} {fate}")).with([why]).with(advice)
}
