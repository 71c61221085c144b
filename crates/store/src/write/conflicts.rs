//! A conflict names a place and the text whose value there was withheld. It lasts until the Unit agrees with that.

use forelook_merge::{Format, Place, Schemas};

use crate::error::Result;
use crate::model::{Conflict, Digest, Origin, State, Unit, place_of, record, steps_of, to_json};
use crate::sql::Session;

record! {
    /// A conflict with its values. One that is absent is null.
    pub struct ConflictView {
        pub unit: String,
        pub reason: String,
        pub origin: Origin,
        pub resource: String,
        /// Empty for the whole Unit.
        pub path: String,
        pub base: serde_json::Value,
        pub local: serde_json::Value,
        pub withheld: serde_json::Value,
        /// `KEY=VALUE`, which is also the clearance that passes it.
        pub guard: String,
        /// For a Unit that was emptied, the paths that had been edited.
        pub edits: Vec<String>,
    }
}

impl Conflict {
    pub(crate) fn place(&self) -> Place {
        place_of(&self.resource, &self.path)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.resource.is_empty() && self.path.is_empty()
    }
}

impl Session<'_> {
    fn value_at(&mut self, format: Format, text: &Digest, conflict: &Conflict) -> Result<Option<forelook_yaml::Value>> {
        let text = self.text(text)?;
        if !conflict.is_whole() {
            return Ok(forelook_merge::value_at(format, &text, &conflict.place())?);
        }
        let mut documents = forelook_merge::parse(format, &text)?;
        Ok(if documents.len() > 1 { Some(documents.into()) } else { documents.pop() })
    }

    pub(super) fn drop_agreed(&mut self, format: Format, state: &mut State) -> Result<()> {
        for conflict in std::mem::take(&mut state.conflicts) {
            if self.value_at(format, &state.data, &conflict)? != self.value_at(format, &conflict.from, &conflict)? {
                state.conflicts.push(conflict);
            }
        }
        Ok(())
    }

    /// The edits that an emptying put aside, each as a conflict of its own.
    pub(crate) fn edits_in(&mut self, format: Format, emptied: &Conflict) -> Result<Vec<Conflict>> {
        let changes = forelook_merge::changes(
            format,
            &self.text(&emptied.base)?,
            &self.text(&emptied.from)?,
            &Schemas::default(),
        )?;
        let conflict =
            |place: Place| Conflict { path: steps_of(&place.path), resource: place.resource, ..emptied.clone() };
        Ok(changes.into_iter().map(|change| conflict(change.place)).collect())
    }

    pub(crate) fn view_conflict(&mut self, unit: &Unit, conflict: &Conflict) -> Result<ConflictView> {
        let mut value = |text| {
            Ok::<_, crate::Error>(
                self.value_at(unit.format(), text, conflict)?.as_ref().map(to_json).unwrap_or_default(),
            )
        };
        let (base, local, withheld) = (value(&conflict.base)?, value(&unit.state.data)?, value(&conflict.from)?);
        let is_emptied = conflict.origin == Origin::Emptied && conflict.is_whole();
        let edits = if is_emptied { self.edits_in(unit.format(), conflict)? } else { Vec::new() };
        Ok(ConflictView {
            unit: unit.slug.clone(),
            reason: conflict.reason.clone(),
            origin: conflict.origin,
            resource: conflict.resource.clone(),
            path: conflict.place().path.to_string(),
            base,
            local,
            withheld,
            guard: conflict.guard.clone(),
            edits: edits.iter().filter(|edit| !edit.is_whole()).map(|edit| edit.place().to_string()).collect(),
        })
    }

    pub(crate) fn view_conflicts(&mut self, unit: &Unit) -> Result<Vec<ConflictView>> {
        unit.state.conflicts.iter().map(|conflict| self.view_conflict(unit, conflict)).collect()
    }
}
