//! Strategic merge of lists whose items have keys, and of lists of scalars that merge as sets.
//!
//! The result holds the patch's items first. Items that lack a key, or only some of several keys, give
//! surprising results in kustomize; those are reproduced by taking the same steps in the same order.

use forelook_yaml::{List, Str, Value};

use super::merge::{self, DIRECTIVE, Directive, Patch, Winner};
use super::merge_distinct::Positions;
use crate::error::{Result, fail};
use crate::limits::MERGED_ITEMS;
use crate::openapi::{OpenApi, Schema};
use crate::scalar::{self, Scalar, Tag};

/// Stands for the key of a list of scalars, where an item is its own key.
const ITSELF: &str = "";

/// Fields and the text that each must have.
type Key<'a> = Vec<(&'a str, Str)>;

/// Reads and removes an item such as `- $patch: replace`.
pub fn take_directive(items: &mut List) -> Result<Directive> {
    let Some(item) = items.iter().find(|item| item.get(DIRECTIVE).is_some()).filter(|item| item.entries().len() == 1)
    else {
        return Ok(Directive::Merge);
    };
    let directive = Directive::parse(&item[DIRECTIVE])?;
    let key = [(DIRECTIVE, scalar::text(&item[DIRECTIVE]).as_ref().into())];
    put(items, &key, None)?;
    Ok(directive)
}

pub fn merge_items<'s>(target: &mut List, patch: Patch, schema: Schema<'s>, openapi: &'s OpenApi) -> Result<()> {
    let mut fields = schema.keys();
    let given_items = if let Patch::Given(given) = &patch { given.items() } else { &[] };
    if let [field] = fields[..]
        && Positions::of(given_items, field).is_some()
        && let Some(positions) = Positions::of(target, field)
    {
        return positions.merge(target, patch, schema, openapi);
    }
    if target.len() + given_items.len() > MERGED_ITEMS {
        fail!("a list that is merged by key passes the limit of {MERGED_ITEMS} items");
    }
    if fields.is_empty() {
        fields.push(ITSELF);
    }
    let itself = matches!(patch, Patch::Itself);
    let mut given = if let Patch::Given(Value::List(given)) = patch { Some(given) } else { None };
    let (fields, keys) = distinct_keys(&fields, given.iter().flat_map(|given| given.iter()).chain(target.iter()));
    let mut merged = List::new();
    for key in &keys {
        let mut target_item = find(target, key).map(|index| &mut target.make_mut()[index]);
        let mut patch_item =
            given.as_mut().and_then(|given| find(given, key).map(|index| &mut given.make_mut()[index]));
        let patch = match &mut patch_item {
            Some(patch_item) => Patch::Given(patch_item),
            None if itself => Patch::Itself,
            None => Patch::Absent,
        };
        let winner = merge::walk(target_item.as_deref_mut(), patch, schema.items(), openapi);
        let result = match winner.map_err(|error| error.below(&format!("[{}={}]", key[0].0, key[0].1)))? {
            Winner::Neither => None,
            Winner::Target => target_item,
            Winner::Patch => patch_item,
        };
        match result.filter(|item| !is_void(item)) {
            Some(item) => {
                fill_in_key(item, key)?;
                put(&mut merged, key, Some(item))?;
            }
            None => put(target, key, None)?,
        }
    }
    for item in target.iter() {
        carry_over(&mut merged, &fields, item)?;
    }
    *target = merged;
    Ok(())
}

/// The fields that any item has, and the items' keys in order of first appearance.
fn distinct_keys<'a, 'v>(fields: &[&'a str], items: impl Iterator<Item = &'v Value>) -> (Vec<&'a str>, Vec<Key<'a>>) {
    let text = |item: &Value, field: &str| match field {
        ITSELF => Str::from(scalar::text(item).as_ref()),
        _ => Str::from(scalar::text_unless_null(&item[field]).as_ref()),
    };
    let mut keys: Vec<Key> = Vec::new();
    for item in items {
        let key = fields.iter().map(|&field| (field, text(item, field))).collect();
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    if fields.len() > 1 {
        complete_partial_keys(&mut keys);
    }
    let mut used: Vec<&str> = fields.to_vec();
    used.retain(|field| keys.iter().flatten().any(|(other, text)| other == field && !text.is_empty()));
    if used.is_empty() {
        return (fields.to_vec(), keys);
    }
    keys.iter_mut().for_each(|key| key.retain(|(field, _)| used.contains(field)));
    (used, keys)
}

/// Port 80 with no protocol and port 80 over TCP both get the key of the latter.
fn complete_partial_keys(keys: &mut [Key]) {
    for first in 0..keys.len() {
        let original = keys[first].clone();
        for second in 0..keys.len() {
            let pairs = || original.iter().zip(&keys[second]);
            if pairs().any(|(a, b)| a == b) && pairs().all(|(a, b)| a == b || a.1.is_empty() || b.1.is_empty()) {
                let complete: Key = pairs().map(|(a, b)| if a.1.is_empty() { b } else { a }).cloned().collect();
                keys[first].clone_from(&complete);
                keys[second] = complete;
            }
        }
    }
}

/// The first item with the parts of `key` that are not empty.
fn find(items: &[Value], key: &[(&str, Str)]) -> Option<usize> {
    let all_empty = key.iter().all(|(_, text)| text.is_empty());
    items.iter().position(|item| {
        key.iter().filter(|(_, text)| all_empty || !text.is_empty()).all(|(field, text)| {
            let value = if *field == ITSELF { Some(item) } else { item.get(field) };
            value.is_some_and(|value| scalar::text(value) == text.as_str())
        })
    })
}

fn is_void(item: &Value) -> bool {
    item.as_map().map_or_else(|| scalar::is_null(item), |map| map.is_empty())
}

fn fill_in_key(item: &mut Value, key: &[(&str, Str)]) -> Result<()> {
    for (field, text) in key.iter().filter(|(_, text)| !text.is_empty()) {
        match item {
            Value::Map(map) if map.contains_key(field) => {}
            Value::Map(map) if *field != ITSELF => {
                map.insert(*field, Scalar::plain(text.as_str(), Tag::Open).to_value())
            }
            _ => scalar::overwrite(item, text, Tag::Open)?,
        }
    }
    Ok(())
}

/// Here an empty part of the key matches any item that has the field.
fn has_key(item: &Value, key: &[(&str, Str)]) -> Result<bool> {
    match (key, item) {
        ([(ITSELF, _)], Value::Map(_) | Value::List(_)) => {
            fail!("expected a list of scalars, found {} in it", item.kind())
        }
        ([(ITSELF, text)], _) => Ok(scalar::text(item) == text.as_str()),
        (_, Value::Map(map)) => Ok(key.iter().all(|(field, text)| {
            map.get(field).is_some_and(|value| text.is_empty() || scalar::text(value) == text.as_str())
        })),
        ([(field, text), ..], _) if text.is_empty() => {
            fail!("expected a list of maps with `{field}`, found {} in it", item.kind())
        }
        _ => Ok(false),
    }
}

/// Replaces or removes every item with `key`, or else appends. Null and empty items are dropped on the way.
fn put(items: &mut List, key: &[(&str, Str)], new: Option<&Value>) -> Result<()> {
    let (mut found, mut index) = (false, 0);
    while let Some(item) = items.get(index) {
        let matches = !is_void(item) && has_key(item, key)?;
        found |= matches;
        match new {
            Some(new) if matches => items.make_mut()[index] = new.clone(),
            _ if matches || is_void(item) => {
                items.remove(index);
                continue;
            }
            _ => {}
        }
        index += 1;
    }
    items.extend(new.filter(|new| !found && !scalar::is_null(new)).cloned());
    Ok(())
}

/// Puts an item of the target among the merged ones, where it usually is already.
fn carry_over(merged: &mut List, fields: &[&str], item: &Value) -> Result<()> {
    if fields == [ITSELF] {
        return put(merged, &[(ITSELF, scalar::text(item).as_ref().into())], Some(item));
    }
    if item.as_map().is_none() && !scalar::is_null(item) {
        fail!("expected a list of maps with `{}`, found {} in it", fields[0], item.kind());
    }
    let texts = fields.iter().filter_map(|field| item.get(field)).map(|value| Str::from(scalar::text(value).as_ref()));
    let key: Key = fields.iter().copied().zip(texts).collect();
    merged.extend(std::iter::repeat_n(item.clone(), fields.len() - key.len()));
    if key.is_empty() {
        merged.clear();
        merged.extend(Some(item).filter(|item| !scalar::is_null(item)).cloned());
        return Ok(());
    }
    if fields.len() > 1 {
        put(merged, &key, None)?;
    }
    put(merged, &key, Some(item))
}
