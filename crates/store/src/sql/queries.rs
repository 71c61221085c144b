//! Reads of many entities, which take time by what they find and not by the size of the store.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::de::DeserializeOwned;

use super::{Cell, Session};
use crate::error::Result;
use crate::model::{Entity, Fields, Link, Space, Unit, Upload};

const ROWS_AT_ONCE: usize = 2000;

/// One of the two columns by which an entity can be found besides its ID and its slug.
#[derive(Clone, Copy)]
pub enum Column {
    BelongsTo,
    RefersTo,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Slug,
    Oldest,
    Newest,
}

impl Order {
    /// What a range that goes on from this entity starts after.
    pub fn key<T: Fields>(self, entity: &Entity<T>) -> &str {
        if self == Self::Slug { &entity.slug } else { &entity.id }
    }
}

/// A stretch of the entities of one type in one Space.
#[derive(Clone, Copy, Default)]
pub struct Range<'r> {
    /// `*` is every Space, for an order by age.
    pub space: &'r str,
    pub order: Order,
    /// A part of the slug, in any case.
    pub search: &'r str,
    pub after: &'r str,
    pub limit: usize,
}

impl Session<'_> {
    /// `sql` selects IDs and bodies.
    pub(crate) fn select<T: Fields>(&mut self, sql: &str, cells: &[Cell]) -> Result<Vec<Entity<T>>> {
        let rows: Vec<(String, String)> = self.connection.rows(sql, cells)?;
        let (ids, table) = (Vec::from_iter(rows.iter().map(|(id, _)| id.clone())), self.table::<T>());
        table.load(rows)?;
        Ok(ids.iter().filter_map(|id| table.by_id.get(id).cloned()).collect())
    }

    /// Those that are stored, which leaves out any that are only staged.
    pub(crate) fn range<T: Fields>(&mut self, range: Range) -> Result<Vec<Entity<T>>> {
        let (condition, after) = match range.order {
            Order::Slug => ("slug > $3 ORDER BY slug", range.after),
            Order::Oldest => ("id > $3 ORDER BY id", range.after),
            Order::Newest => ("id < $3 ORDER BY id DESC", if range.after.is_empty() { "~" } else { range.after }),
        };
        let of_type =
            format!("FROM entities WHERE type = $1 AND {} = $2", if range.space == "*" { "'*'" } else { "space" });
        let mut cells = Vec::from([T::TYPE, range.space, after].map(Cell::from));
        cells.push((range.limit as i64).into());
        if range.search.is_empty() {
            return self.select(&format!("SELECT id, body {of_type} AND {condition} LIMIT $4"), &cells);
        }
        // SQLite refuses a very long pattern.
        if range.search.len() > forelook_bundle::MAX_SLUG_LENGTH {
            return Ok(Vec::new());
        }
        let escaped = range.search.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
        cells.push(format!("%{escaped}%").into());
        // The index alone has the slugs, so the search need not read every row.
        let slugs = format!("SELECT slug {of_type} AND lower(slug) LIKE $5 ESCAPE '!' AND {condition} LIMIT $4");
        self.select(&format!("SELECT id, body {of_type} AND slug IN ({slugs}) AND {condition}"), &cells)
    }

    /// Those of a Space that are `wanted` for a few of their fields, and any that the session holds already, in order of
    /// slug. The others take no memory but for their slugs.
    pub(crate) fn at_least<T: Fields, Few: DeserializeOwned>(
        &mut self,
        space: &str,
        wanted: impl Fn(Few) -> bool,
    ) -> Result<Vec<Entity<T>>> {
        let sql =
            "SELECT slug, id, body FROM entities WHERE type = $1 AND space = $2 AND slug > $3 ORDER BY slug LIMIT $4";
        let (mut passed_over, mut after) = (HashSet::default(), String::new());
        let mut is_done = self.table::<T>().has_all_of(space);
        while !is_done {
            let cells = [T::TYPE.into(), space.into(), after.as_str().into(), (ROWS_AT_ONCE as i64).into()];
            let (rows, mut kept) = (self.connection.rows::<(String, String, String)>(sql, &cells)?, Vec::new());
            is_done = rows.len() < ROWS_AT_ONCE;
            for (slug, id, body) in rows {
                after.clone_from(&slug);
                match wanted(serde_json::from_str(&body)?) {
                    true => kept.push((id, body)),
                    false => _ = passed_over.insert(slug),
                }
            }
            self.table::<T>().load(kept)?;
        }
        self.table::<T>().passed_over.insert(space.into(), passed_over);
        Ok(self.table().in_space(space).cloned().collect())
    }

    /// At least those Units of a Space that have no source, or one that is `wanted`.
    pub(crate) fn units_by_source(&mut self, space: &str, wanted: impl Fn(&Upload) -> bool) -> Result<Vec<Unit>> {
        #[derive(serde::Deserialize)]
        struct Owned {
            #[serde(rename = "Upload")]
            upload: Option<Upload>,
        }
        self.at_least(space, |Owned { upload }| upload.as_ref().is_none_or(&wanted))
    }

    /// At least those Links of a Space that lead from one of these Units.
    pub(crate) fn links_leading_from(&mut self, space: &str, units: &BTreeSet<&str>) -> Result<Vec<Link>> {
        #[derive(serde::Deserialize)]
        struct Start {
            #[serde(rename = "FromUnitID", default)]
            from: String,
        }
        self.at_least(space, |Start { from }| units.contains(&*from))
    }

    /// The next Spaces by slug that have an entity of this type.
    pub(crate) fn spaces_with(&mut self, entity_type: &str, after: &str, limit: usize) -> Result<Vec<Space>> {
        let sql = "SELECT id, body FROM entities AS spaces WHERE type = 'Space' AND space = '' AND slug > $2 \
                   AND (SELECT slug FROM entities WHERE type = $1 AND space = spaces.id ORDER BY slug LIMIT 1) IS NOT NULL \
                   ORDER BY slug LIMIT $3";
        self.select(sql, &[entity_type.into(), after.into(), (limit as i64).into()])
    }

    /// Reads in a few queries what [`Self::get`] would in one each. The IDs must be of this type.
    pub(crate) fn load_ids<'i, T: Fields>(&mut self, ids: impl IntoIterator<Item = &'i str>) -> Result<()> {
        let known = &self.table::<T>().by_id;
        let lacking: BTreeSet<_> = ids.into_iter().filter(|id| !id.is_empty() && !known.contains_key(*id)).collect();
        let keys = Vec::from_iter(lacking.into_iter().map(Cell::from));
        let rows = self.connection.rows_in("SELECT id, body FROM entities WHERE id IN", &keys)?;
        self.table::<T>().load(rows)
    }

    /// Those that have one of `keys` in any of `columns`, in order of Space and slug.
    pub(crate) fn having<T: Fields>(&mut self, columns: &[Column], keys: &BTreeSet<&str>) -> Result<Vec<Entity<T>>> {
        let cells = Vec::from_iter(keys.iter().copied().map(Cell::from));
        for column in columns {
            let name = ["belongs_to", "refers_to"][*column as usize];
            let sql = format!("SELECT id, body FROM entities WHERE {name} <> '' AND {name} IN");
            let rows = self.connection.rows_in(&sql, &cells)?;
            self.table::<T>().load(rows)?;
        }
        let table = self.table::<T>();
        let has_key = |it: &&Entity<T>| columns.iter().any(|column| keys.contains(it.keys()[*column as usize]));
        Ok(table.ids.values().map(|id| &table.by_id[id]).filter(has_key).cloned().collect())
    }
}
