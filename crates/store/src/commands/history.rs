//! Reads of a Unit's data and its past.

use std::collections::BTreeMap;
use std::rc::Rc;

use forelook_merge::{Change, Format, Schemas};
use serde_json::Value;

use super::list::{MAX_PAGE, Page, page_size};
use super::selection::Moment;
use crate::error::Result;
use crate::filter::Filter;
use crate::model::{ChangeSetFields, Digest, Revision, State, TagFields, Unit, UnitFields, record, to_json};
use crate::sql::{Command, Session};

record! {
    pub struct Data {
        pub space: String,
        pub unit: String,
        /// By default the head.
        pub revision: String,
    }

    pub struct UnitData {
        pub slug: String,
        pub toolchain_type: String,
        pub revision_num: i64,
        pub data: String,
    }

    /// Newest first, each with the slugs of its `Unit`, `ChangeSet` and `Tags`.
    pub struct Revisions {
        pub space: String,
        pub unit: String,
        /// Only this one.
        pub revision: String,
        pub filter: String,
        /// The `Next` of the page before.
        pub after: String,
        /// Up to 1,000, and by default 100.
        pub limit: usize,
    }

    pub struct Blame {
        pub space: String,
        pub unit: String,
    }

    pub struct BlameLine {
        pub revision_num: i64,
        pub source: String,
        pub user: String,
        pub created_at: String,
        pub line: String,
    }

    pub struct DiffUnit {
        pub space: String,
        pub unit: String,
        /// By default the last released revision or, with none, the one before `to`.
        pub from: String,
        /// By default the head.
        pub to: String,
        /// Another Unit, which `to` is then a revision of; `from` is then the head by default.
        pub other: String,
    }

    /// One Space at two moments or, if `from` names another Space and no `to` is given, the heads of the two.
    pub struct DiffSpaces {
        pub space: String,
        pub from: String,
        pub to: String,
    }

    pub struct UnitDiff {
        pub slug: String,
        /// Such as `shop-base/cart@4`.
        pub from: String,
        pub to: String,
        pub fields: Vec<FieldDiff>,
        /// The hunks of a unified diff.
        pub lines: Vec<String>,
    }

    /// An absent value is null.
    pub struct FieldDiff {
        pub resource: String,
        pub path: String,
        pub old: Value,
        pub new: Value,
    }
}

pub(super) fn fields(changes: &[Change]) -> Vec<FieldDiff> {
    let field = |change: &Change| {
        let [old, new] = [&change.old, &change.new].map(|value| value.as_ref().map(to_json).unwrap_or_default());
        FieldDiff { resource: change.place.resource.clone(), path: change.place.path.to_string(), old, new }
    };
    changes.iter().map(field).collect()
}

/// A Unit at a revision, or the lack of one.
type Side<'u> = Option<(&'u Unit, i64)>;

impl Session<'_> {
    fn unit(&mut self, space: &str, unit: &str) -> Result<Unit> {
        let space = self.space_id(space)?;
        self.named(&space, unit)
    }

    fn number(&mut self, unit: &Unit, name: &str) -> Result<i64> {
        Moment::parse(self, &unit.space, name)?.required(self, unit)
    }

    pub(super) fn state_at(&mut self, unit: &Unit, number: i64) -> Result<State> {
        Ok(if number == unit.head_revision_num { unit.state.clone() } else { self.revision(&unit.id, number)?.state })
    }

    /// `None` if the two have the same text.
    fn diff(&mut self, sides: [Side; 2], schemas: &Schemas) -> Result<Option<UnitDiff>> {
        let mut read = |side: Side| match side {
            None => Ok((Digest::default(), "/dev/null".to_owned())),
            Some((unit, number)) => Ok::<_, crate::Error>((
                self.state_at(unit, number)?.data,
                format!("{}/{}@{number}", self.space_slug(&unit.space)?, unit.slug),
            )),
        };
        let ((old, from), (new, to)) = (read(sides[0])?, read(sides[1])?);
        let Some((unit, _)) = sides[1].or(sides[0]).filter(|_| old != new) else { return Ok(None) };
        let (old, new) = (self.text(&old)?, self.text(&new)?);
        let format = if sides.iter().flatten().all(|(it, _)| it.format() == unit.format()) {
            unit.format()
        } else {
            Format::Text
        };
        let fields = fields(&forelook_merge::changes(format, &old, &new, schemas)?);
        Ok(Some(UnitDiff {
            slug: unit.slug.clone(),
            from,
            to,
            fields,
            lines: forelook_diff::unified_lines(&old, &new),
        }))
    }
}

impl Command for Data {
    type Output = UnitData;

    fn run(&self, session: &mut Session) -> Result<UnitData> {
        let unit = session.unit(&self.space, &self.unit)?;
        let revision_num = session.number(&unit, &self.revision)?;
        let digest = session.state_at(&unit, revision_num)?.data;
        let data = session.text(&digest)?.to_string();
        Ok(UnitData { slug: unit.slug, toolchain_type: unit.fields.toolchain_type, revision_num, data })
    }
}

impl Command for Revisions {
    type Output = Page;

    fn run(&self, session: &mut Session) -> Result<Page> {
        let (filter, unit) = (Filter::parse(&self.filter)?, session.unit(&self.space, &self.unit)?);
        let last = session.number(&unit, if self.after.is_empty() { &self.revision } else { &self.after })?;
        let count = if self.revision.is_empty() { page_size(self.limit)? as i64 } else { 1 };
        let first = (last - count + 1).max(1);
        let (marks, revisions) = (session.marks_on(&unit.id, first, last)?, session.revisions(&unit.id, first, last)?);
        session.load_ids::<TagFields>(marks.iter().map(|(tag, _)| &**tag))?;
        session.load_ids::<ChangeSetFields>(revisions.iter().map(|revision| &*revision.change_set))?;
        let mut tags: BTreeMap<i64, Vec<String>> = BTreeMap::new();
        for (tag, number) in marks {
            tags.entry(number).or_default().push(session.get::<TagFields>(&tag)?.slug);
        }
        let mut views = Vec::new();
        for revision in revisions.iter().rev() {
            let mut view = serde_json::to_value(revision)?;
            view["Unit"] = unit.slug.as_str().into();
            view["ChangeSet"] =
                session.with_id::<ChangeSetFields>(&revision.change_set)?.map(|it| it.slug).unwrap_or_default().into();
            view["Tags"] = tags.remove(&revision.revision_num).unwrap_or_default().into();
            views.push(view);
        }
        let next = if self.revision.is_empty() && first > 1 { (first - 1).to_string() } else { String::new() };
        Ok(Page { items: filter.retain(views)?, next })
    }
}

impl Command for Blame {
    type Output = Vec<BlameLine>;

    fn run(&self, session: &mut Session) -> Result<Vec<BlameLine>> {
        let unit = session.unit(&self.space, &self.unit)?;
        // Some line is nearly always from the first text, so all are compared. Only two are held at a time.
        let (mut text, mut writers): (Rc<str>, Vec<Rc<Revision>>) = Default::default();
        for first in (1..=unit.head_revision_num).step_by(MAX_PAGE) {
            for revision in session.revisions(&unit.id, first, first + MAX_PAGE as i64 - 1)?.into_iter().map(Rc::new) {
                let next = session.text(&revision.state.data)?;
                session.forget_text(&revision.state.data);
                let origins = forelook_diff::line_origins(&text, &next).into_iter();
                writers = origins.map(|old| old.map_or(&revision, |at| &writers[at]).clone()).collect();
                text = next;
            }
        }
        let line = |(line, by): (&str, Rc<Revision>)| BlameLine {
            revision_num: by.revision_num,
            source: by.source.clone(),
            user: by.user.clone(),
            created_at: by.created_at.clone(),
            line: line.into(),
        };
        Ok(text.lines().zip(writers).map(line).collect())
    }
}

impl Command for DiffUnit {
    type Output = Vec<UnitDiff>;

    fn run(&self, session: &mut Session) -> Result<Vec<UnitDiff>> {
        let unit = session.unit(&self.space, &self.unit)?;
        let other = if self.other.is_empty() { unit.clone() } else { session.named(&unit.space, &self.other)? };
        let to = session.number(&other, &self.to)?;
        let from = match unit.last_released_revision_num {
            _ if !self.from.is_empty() || !self.other.is_empty() => session.number(&unit, &self.from)?,
            0 => (to - 1).max(1),
            released => released,
        };
        let schemas = session.schemas(&unit.space, &[])?;
        Ok(Vec::from_iter(session.diff([Some((&unit, from)), Some((&other, to))], &schemas)?))
    }
}

impl Command for DiffSpaces {
    type Output = Vec<UnitDiff>;

    fn run(&self, session: &mut Session) -> Result<Vec<UnitDiff>> {
        let space = session.space(&self.space)?.id;
        let units = session.all::<UnitFields>(&space)?;
        let is_tag = session.with_slug::<TagFields>(&space, &self.from)?.is_some();
        let other = if self.to.is_empty() && !is_tag {
            session.find::<crate::model::SpaceFields>("", &self.from)?
        } else {
            None
        };
        let others = other.as_ref().map(|other| session.all::<UnitFields>(&other.id)).transpose()?;
        let pairs: Vec<[Side; 2]> = match &others {
            Some(others) => paired(&units, others),
            None => {
                let from = Moment::parse(session, &space, &self.from)?.snapshot(session, &units)?;
                let to = Moment::parse(session, &space, &self.to)?.snapshot(session, &units)?;
                units
                    .iter()
                    .zip(from)
                    .zip(to)
                    .map(|((unit, from), to)| [Some((unit, from)), Some((unit, to))])
                    .collect()
            }
        };
        let schemas = session.schemas(&space, &[])?;
        pairs.into_iter().filter_map(|sides| session.diff(sides, &schemas).transpose()).collect()
    }
}

/// A clone goes with the Unit that it was made from, and any other Unit with its namesake.
fn paired<'u>(old: &'u [Unit], new: &'u [Unit]) -> Vec<[Side<'u>; 2]> {
    let slugs: BTreeMap<&str, &str> = old.iter().chain(new).map(|unit| (&*unit.id, &*unit.slug)).collect();
    let mut pairs: BTreeMap<&str, Vec<[Side; 2]>> = BTreeMap::new();
    for (side, unit) in
        [old, new].into_iter().enumerate().flat_map(|(side, units)| units.iter().map(move |unit| (side, unit)))
    {
        let alike = pairs.entry(slugs.get(&*unit.upstream_unit).copied().unwrap_or(&unit.slug)).or_default();
        let at = alike.iter().position(|pair| pair[side].is_none()).unwrap_or_else(|| {
            alike.push([None; 2]);
            alike.len() - 1
        });
        alike[at][side] = Some((unit, unit.head_revision_num));
    }
    pairs.into_values().flatten().collect()
}
