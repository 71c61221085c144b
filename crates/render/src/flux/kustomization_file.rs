//! The kustomization that Flux builds: the directory's own or a generated one, with the spec's fields merged in.

use forelook_kustomize::FILE_NAMES;
use forelook_tree::{Files, Kind, path};
use forelook_yaml::json::{self, Format};
use forelook_yaml::{Map, Value};

/// Lists each YAML file below `directory` that `accept`s, and each directory with a kustomization in place of its files.
pub(super) fn generate(
    files: &Files,
    directory: &str,
    accept: &mut dyn FnMut(&str) -> bool,
) -> Result<Value, forelook_tree::Error> {
    let mut resources = Vec::new();
    let mut pending = vec![(directory.to_owned(), Kind::Directory)];
    while let Some((next, kind)) = pending.pop() {
        let listing = if kind == Kind::Directory { files.list(&next)? } else { Default::default() };
        let has_kustomization =
            listing.iter().any(|entry| entry.kind == Kind::File && FILE_NAMES.contains(&&*entry.name));
        let is_manifest = kind == Kind::File && crate::discovery::is_yaml(&next);
        if (has_kustomization || is_manifest) && accept(&next) {
            resources.push(format!("./{}", path::strip(directory, &next).unwrap_or_default()).into());
        } else if !has_kustomization {
            pending.extend(listing.iter().rev().map(|entry| (path::child(&next, &entry.name), entry.kind)));
        }
    }
    Ok(Map::from([("resources", Value::from(resources))]).into())
}

pub(super) fn merge_spec(
    kustomization: &mut Value,
    spec: &Value,
    files: &Files,
    directory: &str,
) -> Result<(), String> {
    let fields = kustomization.make_map();
    // Flux lets a kustomization be empty, which kustomize does not.
    fields.entry("resources").make_list();
    for (from, to) in [
        ("targetNamespace", "namespace"),
        ("namePrefix", "namePrefix"),
        ("nameSuffix", "nameSuffix"),
        ("buildMetadata", "buildMetadata"),
    ] {
        if !spec[from].text().is_empty() || !spec[from].items().is_empty() {
            fields.insert(to, spec[from].clone());
        }
    }
    for component in spec["components"].items() {
        let name = component.text();
        if name.starts_with('/') || forelook_kustomize::GitBase::parse(name).is_some() {
            return Err(format!("the component `{name}` must be a local, relative path"));
        }
        let exists =
            || path::join(directory, name).is_some_and(|path| files.kind(&path).is_ok_and(|kind| kind.is_some()));
        if !spec["ignoreMissingComponents"].is_true() || exists() {
            fields.entry("components").make_list().push(component.clone());
        }
    }
    merge_patches_and_images(fields, spec);
    Ok(())
}

/// The fields that a Kustomization and a post-renderer share.
pub(super) fn merge_patches_and_images(fields: &mut Map, spec: &Value) {
    let as_text = |value: &Value| Value::from(json::to_string(value, Format::COMPACT));
    let known = |value: &Value, names: &[&str]| -> Map {
        value.entries().iter().filter(|(key, _)| names.contains(&key.as_str())).cloned().collect()
    };
    let patch = |entry: &Value, text: Value| {
        let target = known(
            &entry["target"],
            &["annotationSelector", "group", "kind", "labelSelector", "name", "namespace", "version"],
        );
        let target = entry["target"].as_map().map(|_| ("target", target.into()));
        Value::Map([("patch", text)].into_iter().chain(target).collect())
    };
    for entry in spec["patches"].items() {
        fields.entry("patches").make_list().push(patch(entry, entry["patch"].clone()));
    }
    for entry in spec["patchesStrategicMerge"].items() {
        fields.entry("patchesStrategicMerge").make_list().push(as_text(entry));
    }
    for entry in spec["patchesJson6902"].items() {
        fields.entry("patchesJson6902").make_list().push(patch(entry, as_text(&entry["patch"])));
    }
    for image in spec["images"].items() {
        let images = fields.entry("images").make_list();
        let Some(existing) = images.make_mut().iter_mut().find(|existing| existing["name"] == image["name"]) else {
            images.push(known(image, &["digest", "name", "newName", "newTag"]).into());
            continue;
        };
        // A tag and a digest are replaced as a pair.
        for group in [&["newName"][..], &["newTag", "digest"]] {
            if group.iter().any(|field| !image[field].text().is_empty()) {
                group.iter().for_each(|field| existing.make_map().insert(*field, image[field].text()));
            }
        }
    }
}
