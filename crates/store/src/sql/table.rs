//! The entities of one type that a session has read or staged.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::Cell;
use crate::error::Result;
use crate::model::{Entity, Fields};

#[derive(Default)]
pub struct Table<T: Fields> {
    pub by_id: HashMap<String, Entity<T>>,
    /// By Space and slug.
    pub ids: BTreeMap<(String, String), String>,
    /// For each Space that was read through, the slugs of those that were passed over.
    pub passed_over: HashMap<String, HashSet<String>>,
    pub changed: BTreeSet<String>,
    pub deleted: BTreeSet<String>,
}

impl<T: Fields> Table<T> {
    pub fn insert(&mut self, entity: Entity<T>) {
        self.ids.insert((entity.space.clone(), entity.slug.clone()), entity.id.clone());
        self.by_id.insert(entity.id.clone(), entity);
    }

    /// What is staged wins over what is read.
    pub fn load(&mut self, rows: Vec<(String, String)>) -> Result<()> {
        for (id, body) in rows {
            if !self.by_id.contains_key(&id) && !self.deleted.contains(&id) {
                self.insert(serde_json::from_str(&body)?);
            }
        }
        Ok(())
    }

    pub fn has_all_of(&self, space: &str) -> bool {
        self.passed_over.get(space).is_some_and(HashSet::is_empty)
    }

    /// In order of slug.
    pub fn in_space<'t>(&'t self, space: &'t str) -> impl Iterator<Item = &'t Entity<T>> {
        let from = self.ids.range((space.to_owned(), String::new())..);
        from.take_while(move |((own, _), _)| own == space).map(|(_, id)| &self.by_id[id])
    }
}

fn row_of<T: Fields>(entity: &Entity<T>) -> Result<[Cell; 7]> {
    let ([belongs_to, refers_to], body) = (entity.keys().map(Cell::from), serde_json::to_string(entity)?.into());
    let [id, kind, space, slug] = [&entity.id, T::TYPE, &entity.space, &entity.slug].map(Cell::from);
    Ok([id, kind, space, slug, belongs_to, refers_to, body])
}

pub trait Staged: Any {
    fn deleted(&self) -> &BTreeSet<String>;
    fn rows(&self) -> Result<Vec<[Cell; 7]>>;
}

impl<T: Fields> Staged for Table<T> {
    fn deleted(&self) -> &BTreeSet<String> {
        &self.deleted
    }

    fn rows(&self) -> Result<Vec<[Cell; 7]>> {
        self.changed.iter().map(|id| row_of(&self.by_id[id])).collect()
    }
}
