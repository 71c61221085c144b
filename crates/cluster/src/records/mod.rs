//! What deployment tools keep in the cluster about the objects that they applied.

pub(crate) mod helm;

use forelook_object::ObjectId;
use forelook_yaml::{Str, Value};
pub use helm::HelmRelease;

/// An object that was applied.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub id: ObjectId,
    /// Without the group, such as `v1`.
    pub version: Str,
}

/// The `status.inventory` of a Flux Kustomization, ResourceSet or FluxInstance.
pub fn inventory(producer: &Value) -> Vec<Entry> {
    let entry = |entry: &Value| {
        // `namespace_name_group_kind`, where only the name may hold an underscore.
        let (namespace, rest) = entry["id"].text().split_once('_')?;
        let (rest, kind) = rest.rsplit_once('_')?;
        let (name, group) = rest.rsplit_once('_')?;
        let id = ObjectId::new(group, kind, namespace, &name.replace("__", ":"));
        Some(Entry { id, version: entry["v"].text().into() })
    };
    producer["status"]["inventory"]["entries"].items().iter().filter_map(entry).collect()
}

/// The objects in one of tazuna's `tazuna-state-NAME` ConfigMaps.
pub fn tazuna_state(config_map: &Value) -> Vec<Entry> {
    let manifest = config_map["metadata"]["name"].text().strip_prefix("tazuna-state-").unwrap_or_default();
    let entry = |(key, _): &(Str, Value)| {
        // `manifest/group/version/kind[/namespace]/name`, with `__` for each slash.
        let after_name = key.strip_prefix(manifest).and_then(|rest| rest.strip_prefix("__"));
        let rest = after_name.or_else(|| Some(key.split_once("__")?.1))?;
        let (group, version, kind, namespace, name) = match rest.splitn(5, "__").collect::<Vec<_>>()[..] {
            [group, version, kind, name] => (group, version, kind, "", name),
            [group, version, kind, namespace, name] => (group, version, kind, namespace, name),
            _ => return None,
        };
        Some(Entry { id: ObjectId::new(group, kind, namespace, name), version: version.into() })
    };
    config_map["data"].entries().iter().filter_map(entry).collect()
}
