//! Edits of settings that their values do not show: another spelling, such as `1.10` for `1.1` or `!Sub` for `!Ref`, or
//! an earlier line of a key that repeats. The program that reads the file may well see them.

use std::collections::BTreeMap;

use forelook_object::{FieldPath, Step};
use forelook_yaml::{Str, Value};

use crate::place::descendant;
use crate::text::{Entry, outlines};
use crate::{Change, Conflict, Error, Format, Place};

/// By path, how each line of that key spells its value.
type Spellings = BTreeMap<Vec<Str>, Vec<String>>;

fn spelling(entry: &Entry) -> String {
    let tags = entry.head.split_whitespace().filter(|word| word.starts_with('!'));
    let body = if entry.children.is_empty() { entry.body } else { "" };
    tags.chain([body]).map(String::from).chain(entry.children.iter().map(spelling)).collect()
}

fn collect(entry: &Entry, path: &mut Vec<Str>, found: &mut Spellings) {
    for child in &entry.children {
        let Some(key) = &child.key else { continue };
        path.push(key.clone());
        match child.value {
            Value::Map(_) => collect(child, path, found),
            _ => found.entry(path.clone()).or_default().push(spelling(child)),
        }
        path.pop();
    }
}

/// Where the source would overwrite such an edit, puts the local value back in `merged` and adds a conflict.
pub fn keep(
    format: Format,
    texts: [&str; 3],
    merged: &mut [Value],
    conflicts: &mut Vec<Conflict>,
) -> Result<(), Error> {
    if matches!(format, Format::Kubernetes | Format::Toml | Format::Text) {
        return Ok(());
    }
    let texts = texts.map(|text| crate::text::whole_lines(format, text));
    let sides = [outlines(format, &texts[0])?, outlines(format, &texts[1])?, outlines(format, &texts[2])?];
    let ([[base], [local], [source]], [merged]) = (sides.each_ref().map(Vec::as_slice), merged) else { return Ok(()) };
    let [old, ours, theirs] = [base, local, source].map(|document| {
        let mut found = Spellings::new();
        collect(document, &mut Vec::new(), &mut found);
        found
    });
    for (keys, spelled) in &ours {
        let others = [old.get(keys), theirs.get(keys)];
        if others[0] == others[1] || others.contains(&Some(spelled)) {
            continue;
        }
        let path = Vec::from_iter(keys.iter().cloned().map(Step::Field));
        let [before, now, wanted] = [base, local, source].map(|document| descendant(&document.value, &path).cloned());
        let repeats = format == Format::Ini && others.into_iter().flatten().chain([spelled]).any(|all| all.len() > 1);
        let is_known = conflicts.iter().any(|conflict| path.starts_with(&conflict.change.place.path.0));
        if (before == now || repeats) && now != wanted && !is_known {
            *keys.iter().fold(&mut *merged, |parent, key| parent.make_map().entry(key.clone())) =
                now.clone().unwrap_or_default();
            let place = Place { path: FieldPath(path), ..Place::default() };
            conflicts.push(Conflict::of_both_sides(Change {
                place,
                old: now,
                new: wanted,
                document: local.value.clone(),
            }));
        }
    }
    Ok(())
}
