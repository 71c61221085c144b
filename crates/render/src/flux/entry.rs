//! The entry directory, which is built as Flux's usual root Kustomization would build it.

use forelook_object::{Object, ObjectId};
use forelook_tree::{Files, Kind, path};
use forelook_yaml::{Map, Value};

use super::kinds::{self, KUSTOMIZE, ProducerKind, SOURCE};
use crate::{Cluster, Options, Revision, discovery};

/// The entry's step, which no object can name.
pub(crate) fn id() -> ObjectId {
    ObjectId::new(KUSTOMIZE, "Kustomization", "", "")
}

pub(crate) fn usual_root() -> ObjectId {
    ObjectId::new(KUSTOMIZE, "Kustomization", "flux-system", "flux-system")
}

pub(crate) fn usual_source() -> ObjectId {
    ObjectId::new(SOURCE, "GitRepository", "flux-system", "flux-system")
}

/// The Kustomization that the entry's objects are applied by.
pub(crate) fn owner(options: &Options) -> ObjectId {
    options.root.as_ref().map_or_else(usual_root, ObjectId::of)
}

pub(crate) fn declaration(Cluster { entry, options }: &Cluster) -> Object {
    let root = owner(options);
    let source = Map::from([("kind", "GitRepository".into()), ("name", root.name.clone().into())]);
    let usual = || Map::from([("prune", true.into()), ("sourceRef", source.into())]);
    let mut spec = options.root.as_ref().and_then(|root| root["spec"].as_map().cloned()).unwrap_or_else(usual);
    spec.insert("path", format!("./{entry}"));
    super::object(&format!("{KUSTOMIZE}/v1"), &root, spec).into()
}

/// Lists each file beside the entry's kustomization that declares a Kustomization for that very directory. Left out
/// of the list, it can only have been applied by hand.
pub(super) fn add_unlisted_roots(kustomization: &mut Value, files: &Files, entry: &str) {
    let is_ignored = discovery::scan_filter(files, entry);
    for name in files.list(entry).unwrap_or_default().iter().filter(|it| it.kind == Kind::File).map(|it| &*it.name) {
        let file = path::child(entry, name);
        let is_mentioned = |text: &str| path::join(entry, text).is_some_and(|mentioned| mentioned == file);
        if !crate::secrecy::any_text(kustomization, &is_mentioned)
            && !is_ignored(&file)
            && discovery::paths_in(files, &file).any(|built| built == entry)
        {
            kustomization.make_map().entry("resources").make_list().push(format!("./{name}").into());
        }
    }
}

/// The source by which the entry applies itself, when its URL does not say so: in a fork, or with no remote.
pub(crate) fn own_source(objects: &[Object], revision: &Revision, entry: &str) -> Option<ObjectId> {
    let is_remote = |object: &Object| {
        object.value["kind"].text() == "GitRepository" && super::source::is_own_url(&object.value, revision)
    };
    if objects.iter().any(is_remote) {
        return None;
    }
    let anchors = objects.iter().filter_map(|object| {
        let (id, spec): (_, &Value) = (ObjectId::of(&object.value), &object.value["spec"]);
        let directory = path::join("", spec["path"].text())?;
        let is_usual = id.name == id.namespace;
        let holds_itself = (directory == entry && !entry.is_empty())
            || (is_usual && path::contains(&directory, &object.origin.as_ref()?.file));
        (ProducerKind::of(&id) == Some(ProducerKind::Kustomization) && holds_itself)
            .then(|| (!is_usual, kinds::referenced(&spec["sourceRef"], &id.namespace)))
    });
    anchors.min().map(|(_, source)| source)
}
