//! Changes to what Flux follows, whose effects no render of this repository can show.

use forelook_object::{ObjectId, Producer};

use super::Examiner;
use crate::compare::delta::Delta;
use crate::compare::roster::{Entry, shown_id};
use crate::report::{Consequence, ConsequenceKind, Status};

impl Examiner<'_, '_> {
    pub(super) fn bootstrap(&mut self, deltas: &[Delta], bootstrap: &[ObjectId]) {
        for delta in deltas.iter().filter(|delta| bootstrap.contains(&delta.id)) {
            let differs = |field: &str| delta.both().is_some_and(|[old, new]| old["spec"][field] != new["spec"][field]);
            let fate = match delta.status() {
                Status::Removed if delta.caveat.is_none() => "will be deleted",
                _ if differs("url") || differs("ref") => "will follow other content, which is not compared",
                _ => continue,
            };
            let message = format!("{}, by which the cluster follows this repository, {fate}", delta.id);
            self.report(Consequence::new(ConsequenceKind::Bootstrap, &delta.id, message));
        }
    }

    pub(super) fn resumption(&mut self, entry: &Entry) {
        let is_suspended = |producer: &Producer| producer.declaration.value["spec"]["suspend"].is_true();
        if entry.sides.map(|side| side.map(is_suspended)) == [Some(true), Some(false)] {
            let id = shown_id(entry.latest);
            let message = format!("{id} resumes, and also applies what was merged while it was suspended");
            self.report(Consequence::new(ConsequenceKind::Resume, &id, message));
        }
    }
}
