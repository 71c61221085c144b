//! The usual merge of a keyed list, in linear time: one field is the key, every item has it, and no list repeats it.
//!
//! The result is that of [`merge_list`](super::merge_list), which takes every other case.

use foldhash::HashMap;
use forelook_yaml::{List, Str, Value};

use super::merge::{self, Patch, Winner};
use crate::error::Result;
use crate::openapi::{OpenApi, Schema};
use crate::scalar;

/// The position of each item by its key.
pub struct Positions<'a> {
    field: &'a str,
    by_key: HashMap<Str, usize>,
}

impl<'a> Positions<'a> {
    /// `None` if an item lacks the key or repeats one.
    pub fn of(items: &[Value], field: &'a str) -> Option<Self> {
        let keys = items.iter().map(|item| Str::from(scalar::text_unless_null(&item[field]).as_ref()));
        let by_key: HashMap<Str, usize> = keys.zip(0..).filter(|(key, _)| !key.is_empty()).collect();
        (by_key.len() == items.len()).then_some(Self { field, by_key })
    }

    /// Merges `patch` into the list that these positions are of.
    pub fn merge<'s>(&self, target: &mut List, patch: Patch, schema: Schema<'s>, openapi: &'s OpenApi) -> Result<()> {
        let survives = |item: Option<&mut Value>, patch: Patch, key: &str| {
            let winner = merge::walk(item, patch, schema.items(), openapi);
            winner
                .map(|winner| winner != Winner::Neither)
                .map_err(|error| error.below(&format!("[{}={key}]", self.field)))
        };
        let key_of = |item: &Value| Str::from(scalar::text(&item[self.field]).as_ref());
        let mut unmerged = Vec::from_iter(std::mem::take(target).into_iter().map(Some));
        let itself = matches!(patch, Patch::Itself);
        if let Patch::Given(Value::List(given)) = patch {
            for new in given.make_mut() {
                let key = key_of(new);
                let mut old = self.by_key.get(&key).and_then(|&position| unmerged[position].take());
                if survives(old.as_mut(), Patch::Given(new), &key)? {
                    // Even `$patch: replace` in an item leaves the old one.
                    target.push(old.unwrap_or_else(|| new.clone()));
                }
            }
        }
        for mut old in unmerged.into_iter().flatten() {
            let key = key_of(&old);
            if survives(Some(&mut old), if itself { Patch::Itself } else { Patch::Absent }, &key)? {
                target.push(old);
            }
        }
        Ok(())
    }
}
