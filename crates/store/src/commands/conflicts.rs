//! Lists conflicts, and settles them one way or the other.

use forelook_merge::{Merge, Schemas};
use forelook_yaml::Value;

use super::selection::Selection;
use super::{Action, Written};
use crate::error::{Result, not_found};
use crate::guards::OVERRIDE;
use crate::model::{Conflict, Guard, Origin, Unit, choice, record};
use crate::sql::{Command, Session};
use crate::write::{ConflictView, WriteOptions, Writer, check_data, uncleared};

record! {
    /// The conflicts of some Units, narrowed by whichever of `reason`, `path` and `resource` are given.
    pub struct Conflicts {
        pub selection: Selection,
        pub reason: String,
        /// That path, and all below it.
        pub path: String,
        pub resource: String,
        /// Only the one at this position among its Unit's, from 0.
        pub position: Option<usize>,
        pub resolution: Option<Resolution>,
        pub options: WriteOptions,
        pub dry_run: bool,
    }

    pub struct Settled {
        /// The chosen ones.
        pub conflicts: Vec<ConflictView>,
        /// What came of a resolution.
        pub written: Option<Written>,
    }
}

choice! {
    #[derive(Copy, Eq)]
    pub enum Resolution {
        /// Writes what was withheld, and ends the protection of its path.
        Apply,
        /// Keeps the data as it is.
        Dismiss,
    }
}

impl Command for Conflicts {
    type Output = Settled;

    fn writes(&self) -> bool {
        self.resolution.is_some() && !self.dry_run
    }

    fn run(&self, session: &mut Session) -> Result<Self::Output> {
        let (space, mut units) = self.selection.read(session)?;
        units.retain(|unit| !unit.state.conflicts.is_empty());
        let mut writer = Writer::new(session, &space, "ResolveConflicts", &self.options)?;
        let (mut views, mut actions) = (Vec::new(), Vec::new());
        for mut unit in units {
            let document = forelook_merge::parse(unit.format(), &writer.session.text(&unit.state.data)?)?
                .pop()
                .unwrap_or_default();
            let (chosen, others): (Vec<_>, Vec<_>) = unit.state.conflicts.iter().cloned().partition(|it| {
                self.chooses(it, &document) && self.position.is_none_or(|at| unit.state.conflicts.get(at) == Some(it))
            });
            for conflict in &chosen {
                views.push(writer.session.view_conflict(&unit, conflict)?);
            }
            if self.resolution == Some(Resolution::Apply) && self.selection.units.is_empty() && self.reason.is_empty() {
                check_no_guard_is_swept_along(&writer, &unit, &chosen)?;
            }
            if let Some(resolution) = self.resolution.filter(|_| !chosen.is_empty()) {
                settle(&mut writer, &mut unit, resolution, &chosen, others).map_err(|error| error.about(&unit.slug))?;
                actions.push((unit.id, Action::Update));
            }
        }
        super::upload::follow_documents(&mut writer, &[])?;
        match self.resolution {
            None => Ok(Settled { conflicts: views, written: None }),
            Some(_) if views.is_empty() => Err(not_found("there is no such conflict")),
            Some(_) => Ok(Settled { conflicts: views, written: Some(writer.report(&space, actions, self.dry_run)?) }),
        }
    }
}

impl Conflicts {
    fn chooses(&self, conflict: &Conflict, document: &Value) -> bool {
        let path = conflict.place().path;
        let is_below = || self.path.parse::<forelook_merge::Selector>().is_ok_and(|it| it.covers(&path, document));
        let resource = if conflict.resource.is_empty() {
            crate::guards::names_of(document).join(":")
        } else {
            conflict.resource.clone()
        };
        (self.reason.is_empty() || self.reason.eq_ignore_ascii_case(&conflict.reason))
            && (self.path.is_empty() || self.path == path.to_string() || is_below())
            && resource.ends_with(&self.resource)
    }
}

/// Applying passes guards. That must not happen by the way, among the conflicts of a whole Space.
fn check_no_guard_is_swept_along(writer: &Writer, unit: &Unit, chosen: &[Conflict]) -> Result<()> {
    let withholds = |guard: &&Guard| chosen.iter().any(|it| it.guard == guard.reason());
    let guard = unit.state.guards.iter().filter(withholds).find(|it| !writer.clearance.clears(it, Origin::Edit));
    guard.map_or(Ok(()), |guard| Err(uncleared(unit, guard)))
}

fn settle(
    writer: &mut Writer,
    unit: &mut Unit,
    resolution: Resolution,
    chosen: &[Conflict],
    others: Vec<Conflict>,
) -> Result<()> {
    let mut state = crate::model::State { conflicts: others, ..unit.state.clone() };
    writer.describe(format!("{resolution:?} {}", if chosen.len() == 1 { "a conflict" } else { "conflicts" }));
    if resolution == Resolution::Apply {
        let mut text = writer.session.text(&state.data)?.to_string();
        for conflict in chosen {
            let (mut from, place) = (writer.session.text(&conflict.from)?, conflict.place());
            if conflict.reason == "ExclusiveWithheld" {
                // Its place is the map around the alternatives, and the edits of that map's other fields stay.
                let (base, schemas) = (writer.session.text(&conflict.base)?, &Schemas::default());
                let (format, base) = (unit.format(), Some(&*base));
                let merged = Merge { format, base, local: &from, source: &text, schemas, allows: &|_| true }.run()?;
                from = merged.text.into();
            }
            let value = forelook_merge::value_at(unit.format(), &from, &place)?;
            let is_scalar = value.as_ref().is_some_and(|it| !matches!(it, Value::Map(_) | Value::List(_)));
            let is_there = forelook_merge::value_at(unit.format(), &text, &place)?.is_some();
            text = match () {
                () if conflict.is_whole() => from.to_string(),
                // The comments around it are merged already.
                () if is_scalar && is_there && conflict.origin != Origin::Emptied => {
                    forelook_merge::set(unit.format(), &text, &place, value.as_ref())?
                }
                () => forelook_merge::take(unit.format(), &text, &from, &place)?,
            };
            let document = forelook_merge::parse(unit.format(), &text)?.pop().unwrap_or_default();
            let names_it =
                |guard: &Guard| guard.selector().is_some_and(|it| it.expand(&document) == [place.path.clone()]);
            state
                .guards
                .retain(|guard| guard.key != OVERRIDE || !(guard.path == place.path.to_string() || names_it(guard)));
        }
        check_data(unit.format(), &text)?;
        state.data = writer.session.add_text(&text);
        if let Some(widest) = writer.session.access.widest_clearance()?.filter(|_| !unit.state.guards.is_empty()) {
            let changes = writer.changes(unit, &state.data)?;
            if let Some(guard) =
                changes.iter().find_map(|change| widest.obstacle(&unit.state.guards, change, Origin::Edit))
            {
                return Err(writer.session.access.may_not_clear(&guard.reason()));
            }
        }
    }
    writer.write(unit, state).map(drop)
}
