//! Labels and annotations that change with every release, and that a report counts instead of showing.

use forelook_yaml::Value;

/// Where an object keeps metadata, besides its own. A path passes through lists.
const TEMPLATES: [&[&str]; 4] = [
    &["spec", "template"],
    &["spec", "jobTemplate"],
    &["spec", "jobTemplate", "spec", "template"],
    &["spec", "volumeClaimTemplates"],
];

/// The labels by which Flux's controllers know their objects.
const OWNER_PREFIXES: [&str; 3] =
    ["kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "resourceset.fluxcd.controlplane.io/"];

pub fn is_owner_label(key: &str) -> bool {
    OWNER_PREFIXES.iter().any(|prefix| matches!(key.strip_prefix(prefix), Some("name" | "namespace")))
}

/// Whether an annotation is a hash of some configuration, however the chart spells it.
pub fn is_checksum(key: &str, value: &Value) -> bool {
    let is_hash = value.text().len() >= 32 && value.text().bytes().all(|byte| byte.is_ascii_hexdigit());
    let key = key.to_lowercase();
    key.contains("checksum") && (is_hash || value.text().starts_with('(')) || key.contains("hash") && is_hash
}

/// Whether one of `patterns` selects an attribute. `checksum/` stands for every spelling of a checksum.
pub fn is_stripped(patterns: &[String], key: &str, value: &Value) -> bool {
    patterns.iter().any(|pattern| {
        key == pattern
            || pattern.ends_with('/') && key.starts_with(pattern)
            || pattern == "checksum/" && is_checksum(key, value)
    })
}

pub fn strip(object: &mut Value, patterns: &[String]) {
    let strip_metadata = |holder: &mut Value| {
        for field in ["labels", "annotations"] {
            remove_attributes(holder, field, &|key, value| is_stripped(patterns, key, value));
        }
    };
    strip_metadata(object);
    TEMPLATES.iter().for_each(|path| edit_at(object, path, &strip_metadata));
}

fn edit_at(value: &mut Value, path: &[&str], edit: &impl Fn(&mut Value)) {
    match (value, path) {
        (Value::List(items), _) => items.make_mut().iter_mut().for_each(|item| edit_at(item, path, edit)),
        (value, []) => edit(value),
        (value, [field, rest @ ..]) => value.get_mut(field).into_iter().for_each(|inner| edit_at(inner, rest, edit)),
    }
}

/// Removes some `labels` or `annotations`, and whatever that leaves empty.
pub fn remove_attributes(holder: &mut Value, field: &str, is_removed: &dyn Fn(&str, &Value) -> bool) {
    if !holder["metadata"][field].entries().iter().any(|(key, value)| is_removed(key, value)) {
        return;
    }
    let metadata = holder.make_map().entry("metadata").make_map();
    metadata.entry(field).make_map().retain(|key, value| !is_removed(key, value));
    metadata.retain(|key, attributes| key != field || !attributes.entries().is_empty());
    if metadata.is_empty() {
        holder.make_map().remove("metadata");
    }
}
