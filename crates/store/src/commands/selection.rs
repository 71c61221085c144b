//! Which Units a command is about, and which of a Unit's revisions a name stands for.

use crate::error::{Result, invalid, not_found, stale};
use crate::filter::Filter;
use crate::model::{ChangeSetFields, Release, TagFields, Unit, UnitFields, record};
use crate::sql::Session;

record! {
    /// The Units that are named or, with none named, all of the Space. Either way they must pass the filter.
    pub struct Selection {
        pub space: String,
        pub units: Vec<String>,
        /// In place of names, the Units that this ChangeSet wrote.
        pub change_set: String,
        pub filter: String,
        /// The revision that they must still be at, or a ChangeSet's as `ChangeSet:SLUG`. Otherwise nothing is done.
        pub expected_head: String,
    }
}

impl Selection {
    /// With the ID of their Space.
    pub(super) fn read(&self, session: &mut Session) -> Result<(String, Vec<Unit>)> {
        let (filter, space) = (Filter::parse(&self.filter)?, session.space_id(&self.space)?);
        let mut units: Vec<Unit> = match (self.units.is_empty(), space.is_empty()) {
            (true, true) => return Err(invalid("name a Unit, or a Space with --space")),
            (true, false) if self.change_set.is_empty() => session.all(&space)?,
            (true, false) => {
                let tag = session.named::<ChangeSetFields>(&space, &self.change_set)?.fields.end_tag;
                let marks = session.marks(&tag)?;
                session.load_ids::<UnitFields>(marks.keys().map(String::as_str))?;
                let mut units = Vec::new();
                for id in marks.keys() {
                    let unit: Unit = session.get(id)?;
                    units.extend(session.may_see(&unit)?.then_some(unit));
                }
                units
            }
            (false, _) => self.units.iter().map(|unit| session.named(&space, unit)).collect::<Result<_>>()?,
        };
        units.sort_by(|a, b| (&a.slug, &a.id).cmp(&(&b.slug, &b.id)));
        units.dedup_by(|a, b| a.id == b.id);
        let space = units.first().filter(|_| space.is_empty()).map_or(space, |unit| unit.space.clone());
        let units = filter.retain(units)?;
        self.check_heads(session, &space, &units).map(|()| (space, units))
    }

    fn check_heads(&self, session: &mut Session, space: &str, units: &[Unit]) -> Result<()> {
        let expected = Moment::parse(session, space, &self.expected_head)?;
        for unit in units {
            let number = self.expected_head.parse().map_or_else(|_| expected.of(session, unit), |it| Ok(Some(it)))?;
            if let Some(number) = number.filter(|number| *number != unit.head_revision_num) {
                let moved = format!("{} has moved from revision {number} to {}", unit.slug, unit.head_revision_num);
                return Err(stale(format!("{moved}, so nothing was written; `forelook unit diff` shows how")));
            }
        }
        Ok(())
    }
}

/// A name for a revision, looked up once for many Units.
pub(super) struct Moment {
    point: Point,
    is_before: bool,
}

enum Point {
    Number(i64),
    FromHead(i64),
    Id(String),
    LastReleased,
    /// Those of a Tag, with its ID unless it marks every Unit that the Space had.
    Marks(std::collections::BTreeMap<String, i64>, Option<String>),
}

impl Session<'_> {
    pub(super) fn release(&mut self, space: &str, number: &str) -> Result<Release> {
        let slug = number.parse::<i64>().map_or_else(|_| number.into(), super::releases::slug_of);
        self.named(space, &slug)
    }
}

impl Moment {
    pub fn parse(session: &mut Session, space: &str, name: &str) -> Result<Self> {
        let (name, mut is_before) = name.strip_prefix("Before:").map_or((name, false), |rest| (rest, true));
        let marks = |session: &mut Session, tag: &str, is_whole: bool| {
            Ok::<_, crate::Error>(Point::Marks(session.marks(tag)?, (!is_whole).then(|| tag.into())))
        };
        let point = match (name.parse::<i64>(), name.split_once(':')) {
            (Ok(number @ 1..), _) => Point::Number(number),
            (Ok(number), _) => Point::FromHead(number),
            _ if name == "HeadRevisionNum" || name.is_empty() => Point::FromHead(0),
            _ if name == "LastReleasedRevisionNum" => Point::LastReleased,
            (_, Some(("Revision", id))) => Point::Id(id.to_lowercase()),
            (_, Some(("Release", number))) => {
                let tag = session.release(space, number)?.fields.tag;
                marks(session, &tag, true)?
            }
            (_, Some(("ChangeSet" | "ChangeOrder", slug))) => {
                let ChangeSetFields { start_tag, end_tag, .. } = session.named(space, slug)?.fields;
                marks(session, if std::mem::take(&mut is_before) { &start_tag } else { &end_tag }, false)?
            }
            (_, Some((kind, _))) if kind != "Tag" => {
                return Err(invalid(format!("{name:?} is no way to name a revision")));
            }
            _ if uuid::Uuid::try_parse(name).is_ok() && session.find::<TagFields>(space, name)?.is_none() => {
                Point::Id(name.to_lowercase())
            }
            _ => {
                let tag = session.named::<TagFields>(space, name.strip_prefix("Tag:").unwrap_or(name))?.id;
                marks(session, &tag, false)?
            }
        };
        Ok(Self { point, is_before })
    }

    /// `None` if it does not mark the Unit.
    pub fn of(&self, session: &mut Session, unit: &Unit) -> Result<Option<i64>> {
        let number = match &self.point {
            Point::Number(number) => Some(*number),
            Point::FromHead(offset) => Some(unit.head_revision_num.saturating_add(*offset)),
            Point::LastReleased => Some(unit.last_released_revision_num).filter(|number| *number > 0),
            Point::Marks(marks, _) => marks.get(&unit.id).copied(),
            Point::Id(id) => {
                session.revisions(&unit.id, 1, i64::MAX)?.iter().find(|it| it.id == *id).map(|it| it.revision_num)
            }
        };
        match number.map(|number| number.saturating_sub(i64::from(self.is_before))) {
            Some(number) if !(1..=unit.head_revision_num).contains(&number) => Err(not_found(format!(
                "{} has no revision {number}; its head is {}",
                unit.slug, unit.head_revision_num
            ))),
            number => Ok(number),
        }
    }

    pub fn required(&self, session: &mut Session, unit: &Unit) -> Result<i64> {
        self.of(session, unit)?.ok_or_else(|| not_found(format!("that names no revision of {}", unit.slug)))
    }

    /// The revision that each Unit was at then. A Tag marks only those that were written, so the others are taken as
    /// they were when its last revision was made.
    pub fn snapshot(&self, session: &mut Session, units: &[Unit]) -> Result<Vec<i64>> {
        let mut then = None;
        if let Point::Marks(marks, Some(tag)) = &self.point {
            // IDs sort by time. A ChangeSet's Tags are made with its writes, and its start marks older revisions.
            let mut ids = Vec::new();
            for (unit, number) in marks {
                ids.push(session.revision(unit, *number)?.id);
            }
            let is_reserved = session.get::<TagFields>(tag)?.is_reserved;
            then = ids.into_iter().chain(is_reserved.then(|| tag.clone())).max();
        }
        let number = |unit: &Unit| match (self.of(session, unit)?, &then) {
            (Some(number), _) => Ok(number),
            (None, None) => Ok(1),
            (None, Some(then)) => {
                let earlier = session.revisions(&unit.id, 1, i64::MAX)?.into_iter().take_while(|it| it.id < *then);
                Ok(earlier.last().map_or(1, |revision| revision.revision_num))
            }
        };
        units.iter().map(number).collect()
    }
}
