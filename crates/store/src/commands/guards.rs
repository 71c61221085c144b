//! Sets and removes guards, and protection, which is a guard too.

use super::{Action, Written};
use crate::error::{Result, not_found};
use crate::guards::{self, OVERRIDE};
use crate::model::{Guard, Origin, Unit, record};
use crate::sql::{Command, Session};
use crate::write::{WriteOptions, Writer, protection_of, uncleared};

record! {
    pub struct SetGuards {
        pub space: String,
        pub unit: String,
        /// Each as `TYPE:NAME:PATH=KEY=VALUE`.
        pub add: Vec<String>,
        /// Each as `TYPE:NAME:PATH=KEY`.
        pub remove: Vec<String>,
        /// Each as `TYPE:NAME:PATH`.
        pub protect: Vec<String>,
        pub unprotect: Vec<String>,
        pub options: WriteOptions,
    }
}

impl Command for SetGuards {
    type Output = Written;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<Written> {
        let space = session.space_id(&self.space)?;
        let mut unit: Unit = session.named(&space, &self.unit)?;
        let parsed = |texts: &[String], protections: &[String], parts| {
            let protection = |text: &String| {
                Ok(Guard { key: OVERRIDE.into(), value: protection_of(&unit).into(), ..Guard::parse(text, 0)? })
            };
            texts
                .iter()
                .map(|text| Guard::parse(text, parts))
                .chain(protections.iter().map(protection))
                .collect::<Result<Vec<_>>>()
        };
        let (added, removed) = (parsed(&self.add, &self.protect, 2)?, parsed(&self.remove, &self.unprotect, 1)?);
        let documents = forelook_merge::parse(unit.format(), &session.text(&unit.state.data)?)?;
        if let Some(stray) =
            added.iter().find(|guard| !documents.is_empty() && !documents.iter().any(|it| guard.is_about(it)))
        {
            let held = Vec::from_iter(documents.iter().map(|it| guards::names_of(it).join(":"))).join(", ");
            return Err(not_found(format!(
                "{} holds {held}, not {}:{}",
                unit.slug, stray.resource_type, stray.resource_name
            )));
        }
        let (space, mut state) = (unit.space.clone(), unit.state.clone());
        let mut writer = Writer::new(session, &space, "SetGuards", &self.options)?;
        for new in added.iter().filter(|guard| !state.guards.contains(guard)).chain(&removed) {
            // A nearer guard with the same key overrides the one above, now or after some edit, so that has a say too.
            let may_override = |old: &Guard| {
                let is_below = old.selector().zip(new.selector()).is_some_and(|(old, new)| old.may_cover(&new));
                old.key == new.key && is_below
            };
            let is_at_stake = |old: &&Guard| old.selector() == new.selector() || may_override(old);
            if let Some(old) =
                state.guards.iter().filter(is_at_stake).find(|old| !writer.clearance.clears(old, Origin::Edit))
            {
                return Err(uncleared(&unit, old));
            }
        }
        for guard in removed {
            let at = state.guards.iter().position(|old| old.is_like(&guard));
            let at = at.or_else(|| state.guards.iter().position(|old| is_respelling(old, &guard, &documents)));
            state.guards.remove(
                at.ok_or_else(|| not_found(format!("{} has no guard {} at {:?}", unit.slug, guard.key, guard.path)))?,
            );
        }
        added.into_iter().try_for_each(|guard| guards::add(&mut state.guards, guard))?;
        writer.describe("Change guards".into());
        writer.write(&mut unit, state)?;
        writer.report(&space, vec![(unit.id, Action::Unchanged)], false)
    }
}

/// Whether the two differ only in how they write the path of one field, as `[main]` and `?name=main` do.
fn is_respelling(old: &Guard, new: &Guard, documents: &[forelook_yaml::Value]) -> bool {
    let names_it = |document| {
        new.selector().is_some_and(|it| matches!(&it.expand(document)[..], [path] if path.to_string() == old.path))
    };
    old.is_like(&Guard { path: old.path.clone(), ..new.clone() })
        && is_above(old, new, documents)
        && documents.iter().any(names_it)
}

fn is_above(old: &Guard, new: &Guard, documents: &[forelook_yaml::Value]) -> bool {
    let Some((old, new)) = old.selector().zip(new.selector()) else { return false };
    documents.iter().any(|document| new.expand(document).iter().any(|path| old.covers(path, document)))
}
