//! A FluxInstance, as far as its `sync` goes: the root source and the root Kustomization.

use forelook_object::{Failure, ObjectId};
use forelook_yaml::{Map, Value};

use super::kinds::{self, KUSTOMIZE, OPERATOR, SOURCE};
use super::{kustomization_file, object};
use crate::failure;

pub(super) fn expand(id: &ObjectId, spec: &Value) -> Result<Vec<Value>, Failure> {
    let sync = &spec["sync"];
    if sync.is_null() {
        return Ok(Vec::new());
    }
    if let Some(field) = ["kind", "url", "ref", "path"].into_iter().find(|field| sync[field].as_str().is_none()) {
        return Err(failure(format!("`spec.sync.{field}` is missing")));
    }
    let (kind, name) = (sync["kind"].text(), kinds::text_or(&sync["name"], &id.namespace));
    let named = |field: &str, value: &Value| Value::from(Map::from([(field, value.clone())]));
    let mut source = match kind {
        "GitRepository" => Map::from([("url", sync["url"].clone()), ("ref", named("name", &sync["ref"]))]),
        "OCIRepository" => Map::from([("url", sync["url"].clone()), ("ref", named("tag", &sync["ref"]))]),
        "Bucket" => Map::from([("endpoint", sync["url"].clone()), ("bucketName", sync["ref"].clone())]),
        other => return Err(failure(format!("`spec.sync.kind` cannot be `{other}`"))),
    };
    source.insert("interval", kinds::text_or(&sync["interval"], "1m"));
    sync["pullSecret"].as_str().inspect(|_| source.insert("secretRef", named("name", &sync["pullSecret"])));
    sync["provider"].as_str().inspect(|provider| source.insert("provider", *provider));
    let is_old = kind != "GitRepository"
        && super::profile::newest_minor(spec["distribution"]["version"].text()).is_some_and(|minor| minor < 6);
    let source_version = format!("{SOURCE}/{}", if is_old { "v1beta2" } else { "v1" });

    let reference = Map::from([("kind", kind.into()), ("name", name.into())]);
    let mut root = Map::from([
        ("interval", "10m0s".into()),
        ("prune", true.into()),
        ("path", sync["path"].clone()),
        ("sourceRef", reference.into()),
    ]);
    if spec["cluster"]["multitenant"].is_true() {
        root.insert("serviceAccountName", "kustomize-controller");
    }
    let objects = vec![
        object(&source_version, &ObjectId::new(SOURCE, kind, &id.namespace, name), source),
        object(&format!("{KUSTOMIZE}/v1"), &ObjectId::new(KUSTOMIZE, "Kustomization", &id.namespace, name), root),
    ];

    // The other patches are for the controllers' own objects, which are not rendered.
    let is_for_sync = |patch: &&Value| {
        let names = |kind: &str| {
            patch["patch"].text().lines().any(|line| line.strip_prefix("kind: ").map(str::trim) == Some(kind))
        };
        !patch["target"].is_null() || names(kind) || names("Kustomization")
    };
    let patches = spec["kustomize"]["patches"].items().iter().filter(is_for_sync).cloned().collect();
    let mut fields = Map::new();
    kustomization_file::merge_patches_and_images(&mut fields, &Map::from([("patches", patches)]).into());
    let mut objects = forelook_kustomize::transform(objects, &fields.into())
        .map_err(|error| failure(format!("a patch fails: {}", error.message())))?;
    for object in &mut objects {
        kinds::set_common_metadata(object, spec);
        kinds::set_metadata(object, "labels", &kinds::owner_labels(OPERATOR, id));
    }
    Ok(objects)
}
