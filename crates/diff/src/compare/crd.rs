//! A change to a CustomResourceDefinition's schemas, in a few lines.

use forelook_yaml::{Value, json};

use super::normalise::short_digest;
use crate::align;
use crate::format::words::{count, some_of};

pub const KIND: &str = "CustomResourceDefinition";

const NAMED_FIELDS: usize = 6;

pub fn versions(crd: &Value) -> &[Value] {
    crd["spec"]["versions"].items()
}

pub fn version<'v>(crd: &'v Value, name: &Value) -> Option<&'v Value> {
    versions(crd).iter().find(|version| version["name"] == *name)
}

/// The CRD with a digest in place of each schema.
pub fn outline(crd: &Value) -> Value {
    let mut outline = crd.clone();
    let versions = outline.get_mut("spec").and_then(|spec| spec.get_mut("versions")).and_then(Value::as_list_mut);
    for schema in versions.into_iter().flat_map(|all| all.make_mut()).filter_map(|version| version.get_mut("schema")) {
        let text = json::to_string(schema, json::Format::COMPACT);
        *schema = format!("<schema: {} bytes sha256:{}>", text.len(), short_digest(text.as_bytes())).into();
    }
    outline
}

/// The CRD without what [`summarise`] tells: its schemas, and the versions that `other` lacks.
pub fn remainder(crd: &Value, other: &Value) -> Value {
    let mut shared: Vec<Value> =
        versions(crd).iter().filter(|it| version(other, &it["name"]).is_some()).cloned().collect();
    shared.iter_mut().for_each(|version| _ = version.make_map().remove("schema"));
    let mut remainder = crd.clone();
    remainder.make_map().entry("spec").make_map().insert("versions", shared);
    remainder
}

pub fn summarise(old: &Value, new: &Value) -> Vec<String> {
    let removed = versions(old).iter().filter(|it| version(new, &it["name"]).is_none());
    let mut lines: Vec<_> = removed.map(|it| format!("version {} removed", it["name"].text())).collect();
    for current in versions(new) {
        let name = current["name"].text();
        let Some(previous) = version(old, &current["name"]) else {
            lines.push(format!("version {name} added"));
            continue;
        };
        let mut tally = Tally::default();
        tally.schemas(&previous["schema"]["openAPIV3Schema"], &current["schema"]["openAPIV3Schema"], "");
        for (verb, fields) in [("removed", tally.removed), ("changed", tally.changed), ("added", tally.added)] {
            if !fields.is_empty() {
                let (number, names) = (count(fields.len(), "field"), some_of(&fields, NAMED_FIELDS));
                lines.push(format!("schema {name}: {number} {verb}: {names}"));
            }
        }
        if tally.reworded > 0 {
            lines.push(format!("schema {name}: {} reworded", count(tally.reworded, "description")));
        }
    }
    lines
}

#[derive(Default)]
struct Tally {
    added: Vec<String>,
    removed: Vec<String>,
    /// Each with the keywords that differ, such as `spec.size (type)`.
    changed: Vec<String>,
    reworded: usize,
}

impl Tally {
    fn schemas(&mut self, old: &Value, new: &Value, path: &str) {
        let mut keywords = Vec::new();
        for (keyword, _) in align::entries(old, new).filter(|(_, [old, new])| old != new) {
            let (old, new) = (&old[keyword], &new[keyword]);
            match keyword.as_str() {
                "description" => self.reworded += 1,
                "properties" => self.properties(old, new, path),
                "items" | "additionalProperties" if old.as_map().and(new.as_map()).is_some() => {
                    self.schemas(old, new, &format!("{path}[]"));
                }
                other => keywords.push(other),
            }
        }
        if !keywords.is_empty() {
            self.changed.push(format!(
                "{} ({})",
                if path.is_empty() { "top level" } else { path },
                keywords.join(", ")
            ));
        }
    }

    fn properties(&mut self, old: &Value, new: &Value, path: &str) {
        for (name, sides) in align::entries(old, new).filter(|(_, [old, new])| old != new) {
            let path = if path.is_empty() { name.to_string() } else { format!("{path}.{name}") };
            match sides {
                [Some(old), Some(new)] => self.schemas(old, new, &path),
                [Some(_), None] => self.removed.push(path),
                _ => self.added.push(path),
            }
        }
    }
}
