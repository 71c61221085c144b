//! New text for a Unit: from a source, which is merged, or from an edit, which only guards can hold back.

use forelook_bundle::plain_lines;
use forelook_merge::{Merge, Merged, Reason};

use super::{Writer, check_data};
use crate::error::{Result, refused};
use crate::guards::{self, OVERRIDE};
use crate::model::{Conflict, Digest, Guard, Origin, State, Unit, steps_of};

impl Writer<'_, '_> {
    /// The Unit's state once `incoming` is merged in. With no `base`, each difference is a conflict.
    pub fn merged(&mut self, unit: &Unit, base: Option<&Digest>, incoming: &Digest, origin: Origin) -> Result<State> {
        let mut state = unit.state.clone();
        // An open conflict is with what the source says now.
        let earlier = state.conflicts.iter_mut().filter(|it| it.origin == origin && origin != Origin::Edit);
        earlier.for_each(|conflict| conflict.from = incoming.clone());
        if state.data == *incoming || (base == Some(&state.data) && state.guards.is_empty()) {
            return Ok(State { data: incoming.clone(), ..state });
        }
        let (base_text, schemas) = (base.map(|base| self.session.text(base)).transpose()?, self.schemas(unit)?);
        let (local, source) = (self.session.text(&state.data)?, self.session.text(incoming)?);
        let obstacle = |change: &_| self.clearance.obstacle(&unit.state.guards, change, origin);
        let allows = &|change: &_| obstacle(change).is_none();
        let merge = Merge {
            format: unit.format(),
            base: base_text.as_deref(),
            local: &local,
            source: &source,
            schemas: &schemas,
            allows,
        };
        let Merged { text, conflicts } = merge.run().map_err(|error| crate::Error::from(error).about(&unit.slug))?;
        for forelook_merge::Conflict { change, reason } in conflicts {
            let guard = obstacle(&change);
            let reason = match (reason, guard) {
                (_, Some(guard)) if guard.key == OVERRIDE => "ProtectedPath",
                (Reason::Withheld, _) | (_, Some(_)) => "Guarded",
                (Reason::BothChanged, _) if base.is_none() => "Adopted",
                (Reason::BothChanged, _) => "BothChanged",
                (Reason::DeleteShadowed, _) => "DeleteShadowed",
                (Reason::UnresolvedPath, _) => "UnresolvedPath",
                (Reason::ExclusiveWithheld, _) => "ExclusiveWithheld",
            };
            let (resource, path) = (change.place.resource, steps_of(&change.place.path));
            state.conflicts.retain(|old| (old.origin, &old.resource, &old.path) != (origin, &resource, &path));
            state.conflicts.push(Conflict {
                reason: reason.into(),
                origin,
                resource,
                path,
                from: incoming.clone(),
                base: base.cloned().unwrap_or_default(),
                guard: guard.map(Guard::reason).unwrap_or_default(),
            });
        }
        Ok(State { data: self.session.add_text(&text), ..state })
    }

    /// The same for the text of an upload or an upstream Unit, which lacks what Links write.
    pub fn merged_source(
        &mut self,
        unit: &Unit,
        base: Option<&Digest>,
        incoming: &Digest,
        origin: Origin,
    ) -> Result<State> {
        let Some(base) = base.filter(|base| **base != unit.state.data) else {
            return self.merged(unit, base, incoming, origin);
        };
        let is_whole = incoming.is_empty() || unit.state.rendering.is_some();
        let base = if is_whole { self.unedited(unit, base)? } else { self.as_linked(unit, base)? };
        let incoming = if is_whole { incoming.clone() } else { self.as_linked(unit, incoming)? };
        self.merged(unit, Some(&base), &incoming, origin)
    }

    /// Makes `text` the Unit's data, as far as its guards allow. Says whether anything changed.
    pub fn edit(&mut self, unit: &mut Unit, text: &str, origin: Origin) -> Result<bool> {
        check_data(unit.format(), text).map_err(|error| error.about(&unit.slug))?;
        let incoming = self.session.add_text(text);
        let mut state = self.merged(unit, Some(&unit.state.data), &incoming, origin)?;
        if origin == Origin::Edit {
            self.guard_written_paths(unit, &mut state)?;
        }
        self.write(unit, state)
    }

    /// An edit by a whole text, however its lines end. What came out of a ConfigMap with other line ends than a plain
    /// file's goes back into one, so there they count.
    pub fn edit_from_file(&mut self, unit: &mut Unit, text: &str) -> Result<()> {
        let old = self.session.text(&unit.state.data)?;
        let text = if plain_lines(&*old) == *old { plain_lines(text) } else { text.into() };
        self.edit(unit, &text, Origin::Edit).map(drop)
    }

    fn guard_written_paths(&mut self, unit: &Unit, state: &mut State) -> Result<()> {
        let protection = self.options.protects.then(|| Ok((OVERRIDE, protection_of(unit))));
        let reasons = self.options.guards.iter().map(|text| guards::parse_reason(text)).chain(protection);
        let reasons = reasons.collect::<Result<Vec<_>>>()?;
        if reasons.is_empty() {
            return Ok(());
        }
        for change in self.changes(unit, &state.data)? {
            let [resource_type, resource_name] = guards::names_of(&change.document);
            let place = Guard { resource_type, resource_name, path: change.place.path.to_string(), ..Guard::default() };
            for &(key, value) in &reasons {
                guards::add(&mut state.guards, Guard { key: key.into(), value: value.into(), ..place.clone() })?;
            }
        }
        Ok(())
    }

    pub fn changes(&mut self, unit: &Unit, new: &Digest) -> Result<Vec<forelook_merge::Change>> {
        let (old, new, schemas) = (self.session.text(&unit.state.data)?, self.session.text(new)?, self.schemas(unit)?);
        Ok(forelook_merge::changes(unit.format(), &old, &new, &schemas)?)
    }

    /// The guard that forbids giving the Unit the data `new` as a whole.
    pub fn obstacle(&mut self, unit: &Unit, new: &Digest, origin: Origin) -> Result<Option<Guard>> {
        let changes = if unit.state.guards.is_empty() { Vec::new() } else { self.changes(unit, new)? };
        Ok(changes.iter().find_map(|change| self.clearance.obstacle(&unit.state.guards, change, origin)).cloned())
    }

    /// For a write that cannot be made in part.
    pub fn ensure_cleared(&mut self, unit: &Unit, new: &Digest) -> Result<()> {
        self.obstacle(unit, new, Origin::Edit)?.map_or(Ok(()), |guard| Err(uncleared(unit, &guard)))
    }
}

pub fn uncleared(unit: &Unit, guard: &Guard) -> crate::Error {
    refused(format!("{} has the guard {guard}; it takes --clearance {}", unit.slug, guard.reason()))
}

/// The value of the guard that protects a path of this Unit.
pub fn protection_of(unit: &Unit) -> &'static str {
    if unit.upstream_unit.is_empty() { "External" } else { "Upstream" }
}
