//! One command's view of the store: what it has read, with what it has staged on top.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::table::{Staged, Table};
use super::{Cell, Connection};
use crate::access::Access;
use crate::error::{Result, not_found, storage};
use crate::model::{Digest, Entity, Fields, Revision};

/// The revision of each Unit that a Tag marks.
pub type Marks = BTreeMap<String, i64>;

pub struct Session<'c> {
    pub(crate) connection: &'c mut Connection,
    pub(crate) access: &'c Access,
    pub(crate) now: Timestamp,
    pub(crate) now_text: String,
    /// Nothing that is staged is to be written after all.
    pub(crate) is_abandoned: bool,
    /// The `Owner` labels that were set or removed.
    pub(crate) touched_owners: Vec<String>,
    has_written: bool,
    tables: BTreeMap<&'static str, Box<dyn Staged>>,
    texts: HashMap<Digest, Rc<str>>,
    new_texts: BTreeSet<Digest>,
    new_revisions: BTreeMap<(String, i64), Revision>,
    new_marks: BTreeMap<String, Marks>,
}

impl<'c> Session<'c> {
    pub(super) fn new(connection: &'c mut Connection, access: &'c Access) -> Self {
        let now = Timestamp::now();
        Self {
            connection,
            access,
            now,
            now_text: format!("{now:.0}"),
            is_abandoned: false,
            touched_owners: Vec::new(),
            has_written: false,
            tables: BTreeMap::new(),
            texts: HashMap::from_iter([(Digest::default(), "".into())]),
            new_texts: BTreeSet::new(),
            new_revisions: BTreeMap::new(),
            new_marks: BTreeMap::new(),
        }
    }

    pub(crate) fn table<T: Fields>(&mut self) -> &mut Table<T> {
        let table = self.tables.entry(T::TYPE).or_insert_with(|| Box::new(Table::<T>::default()));
        (&mut **table as &mut dyn Any).downcast_mut().expect("each type has its own name")
    }

    /// `condition` has parameters from `$2` on.
    fn load<T: Fields>(&mut self, condition: &str, values: &[&str]) -> Result<&mut Table<T>> {
        let cells = Vec::from_iter([T::TYPE].iter().chain(values).map(|value| Cell::from(*value)));
        let rows =
            self.connection.rows(&format!("SELECT id, body FROM entities WHERE type = $1 {condition}"), &cells)?;
        let table = self.table();
        table.load(rows).map(|()| table)
    }

    pub(crate) fn with_id<T: Fields>(&mut self, id: &str) -> Result<Option<Entity<T>>> {
        if !id.is_empty() && !self.table::<T>().by_id.contains_key(id) {
            self.load::<T>("AND id = $2", &[id])?;
        }
        Ok(self.table().by_id.get(id).cloned())
    }

    /// For an ID that another entity holds.
    pub(crate) fn get<T: Fields>(&mut self, id: &str) -> Result<Entity<T>> {
        self.with_id(id)?.ok_or_else(|| not_found(format!("there is no {} with the ID {id}", T::TYPE)))
    }

    pub(crate) fn with_slug<T: Fields>(&mut self, space: &str, slug: &str) -> Result<Option<Entity<T>>> {
        if T::TYPE == "Component" {
            self.access.require_component(slug)?;
        }
        let (table, key) = (self.table::<T>(), (space.to_owned(), slug.to_owned()));
        let may_be_stored = table.passed_over.get(space).is_none_or(|slugs| slugs.contains(slug));
        if may_be_stored && !table.ids.contains_key(&key) {
            self.load::<T>("AND space = $2 AND slug = $3", &[space, slug])?;
        }
        let table = self.table::<T>();
        let found = table.ids.get(&key).map(|id| table.by_id[id].clone());
        found.iter().filter(|_| T::TYPE == "Space").try_for_each(|space| self.check_access(space))?;
        Ok(found)
    }

    /// In order of slug. Components and Spaces are in the Space `""`.
    pub(crate) fn all<T: Fields>(&mut self, space: &str) -> Result<Vec<Entity<T>>> {
        if !self.table::<T>().has_all_of(space) {
            self.load::<T>("AND space = $2", &[space])?.passed_over.insert(space.into(), Default::default());
        }
        Ok(self.table().in_space(space).cloned().collect())
    }

    /// Stages the entity if it is new or has changed, and says whether it has.
    pub(crate) fn save<T: Fields>(&mut self, entity: &mut Entity<T>) -> bool {
        let now = self.now_text.clone();
        let table = self.table::<T>();
        let old = table.by_id.get(&entity.id);
        if old == Some(entity) {
            return false;
        }
        let owners = [old.map_or("", |old| old.label("Owner")), entity.label("Owner")];
        let owners = (entity.space.is_empty() && owners[0] != owners[1]).then(|| owners.map(String::from));
        entity.version = old.map_or(0, |old| old.version) + i64::from(table.changed.insert(entity.id.clone()));
        entity.created_at = old.map_or_else(|| now.clone(), |old| old.created_at.clone());
        entity.updated_at = now;
        table.insert(entity.clone());
        self.touched_owners.extend(owners.into_iter().flatten());
        true
    }

    /// Stages the entity just as it is.
    pub(crate) fn restore<T: Fields>(&mut self, entity: Entity<T>) {
        self.table::<T>().changed.insert(entity.id.clone());
        self.table().insert(entity);
    }

    pub(crate) fn delete<T: Fields>(&mut self, entity: &Entity<T>) {
        let table = self.table::<T>();
        table.ids.remove(&(entity.space.clone(), entity.slug.clone()));
        table.by_id.remove(&entity.id);
        table.changed.remove(&entity.id);
        table.deleted.insert(entity.id.clone());
    }

    /// Reads in a few queries what [`Self::text`] would in one each.
    pub(crate) fn load_texts<'d>(&mut self, digests: impl IntoIterator<Item = &'d Digest>) -> Result<()> {
        let lacking: BTreeSet<_> = digests.into_iter().filter(|digest| !self.texts.contains_key(digest)).collect();
        let keys = Vec::from_iter(lacking.iter().map(|digest| Cell::from(&*digest.0)));
        let rows: Vec<(String, String)> =
            self.connection.rows_in("SELECT digest, content FROM texts WHERE digest IN", &keys)?;
        self.texts.extend(rows.into_iter().map(|(digest, content)| (Digest(digest), content.into())));
        Ok(())
    }

    pub(crate) fn text(&mut self, digest: &Digest) -> Result<Rc<str>> {
        self.load_texts([digest])?;
        self.texts.get(digest).cloned().ok_or_else(|| storage(format!("the store has lost the text {}", digest.0)))
    }

    /// Frees a text that was read, and is read again if it is needed.
    pub(crate) fn forget_text(&mut self, digest: &Digest) {
        if !digest.is_empty() && !self.new_texts.contains(digest) {
            self.texts.remove(digest);
        }
    }

    pub(crate) fn add_text(&mut self, text: &str) -> Digest {
        let digest = Digest::of(text);
        if !self.texts.contains_key(&digest) {
            self.texts.insert(digest.clone(), text.into());
            self.new_texts.insert(digest.clone());
        }
        digest
    }

    pub(crate) fn revision(&mut self, unit: &str, number: i64) -> Result<Revision> {
        match self.new_revisions.get(&(unit.into(), number)) {
            Some(staged) => Ok(staged.clone()),
            None => self
                .revisions(unit, number, number)?
                .pop()
                .ok_or_else(|| not_found(format!("it has no revision {number}"))),
        }
    }

    /// The stored ones from `first` to `last`.
    pub(crate) fn revisions(&mut self, unit: &str, first: i64, last: i64) -> Result<Vec<Revision>> {
        let sql = "SELECT body FROM revisions WHERE unit = $1 AND number BETWEEN $2 AND $3 ORDER BY number";
        let rows: Vec<(String,)> = self.connection.rows(sql, &[unit.into(), first.into(), last.into()])?;
        rows.iter().map(|(body,)| Ok(serde_json::from_str(body)?)).collect()
    }

    pub(crate) fn add_revision(&mut self, revision: Revision) {
        self.new_revisions.insert((revision.unit.clone(), revision.revision_num), revision);
    }

    pub(crate) fn marks(&mut self, tag: &str) -> Result<Marks> {
        let rows: Vec<(String, i64)> =
            self.connection.rows("SELECT unit, number FROM marks WHERE tag = $1", &[tag.into()])?;
        Ok(rows.into_iter().chain(self.new_marks.get(tag).cloned().unwrap_or_default()).collect())
    }

    /// Each stored Tag of a Unit's revisions from `first` to `last`, with the revision that it marks.
    pub(crate) fn marks_on(&mut self, unit: &str, first: i64, last: i64) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT tag, number FROM marks WHERE unit = $1 AND number BETWEEN $2 AND $3 ORDER BY number, tag";
        self.connection.rows(sql, &[unit.into(), first.into(), last.into()])
    }

    pub(crate) fn mark(&mut self, tag: &str, marks: impl IntoIterator<Item = (String, i64)>) {
        self.new_marks.entry(tag.into()).or_default().extend(marks);
    }

    /// For the tables that are not staged. The transaction still decides whether it lasts.
    pub(crate) fn write_now(&mut self, sql: &str, cells: impl IntoIterator<Item = Cell>) -> Result<()> {
        self.has_written = true;
        self.connection.execute(sql, cells)
    }

    /// Sends what is staged, and says whether there was any.
    pub(super) fn flush(self) -> Result<bool> {
        if self.is_abandoned {
            return Ok(false);
        }
        let (mut entities, mut deleted) = (Vec::new(), Vec::new());
        for table in self.tables.values() {
            entities.extend(table.rows()?);
            deleted.extend(table.deleted().iter().map(|id| Cell::from(id.as_str())));
        }
        let revision = |((unit, number), revision): ((String, i64), Revision)| {
            Ok([unit.into(), number.into(), serde_json::to_string(&revision)?.into()])
        };
        let revisions = self.new_revisions.into_iter().map(revision).collect::<Result<Vec<_>>>()?;
        let marks = self.new_marks.iter().flat_map(|(tag, marks)| {
            marks.iter().map(|(unit, number)| [tag.as_str().into(), unit.as_str().into(), Cell::from(*number)])
        });
        let marks = Vec::from_iter(marks);
        if entities.is_empty() && deleted.is_empty() && marks.is_empty() {
            return Ok(self.has_written);
        }
        let texts =
            self.new_texts.into_iter().map(|digest| [Cell::from(&*digest.0), Cell::from(&*self.texts[&digest])]);
        self.connection.rows_in::<(String,)>("DELETE FROM entities WHERE id IN", &deleted)?;
        let replace = "ON CONFLICT (id) DO UPDATE SET \
                       belongs_to = excluded.belongs_to, refers_to = excluded.refers_to, body = excluded.body";
        self.connection.insert("entities", entities, replace)?;
        self.connection.insert("revisions", revisions, "")?;
        self.connection.insert("marks", marks, "ON CONFLICT (tag, unit) DO UPDATE SET number = excluded.number")?;
        self.connection.insert("texts", texts.collect(), "ON CONFLICT DO NOTHING")?;
        Ok(true)
    }
}
