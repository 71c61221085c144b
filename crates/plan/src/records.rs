//! What each producer applied last: Flux's inventories, Helm's releases and tazuna's state.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelook_cluster::ErrorKind;
use forelook_cluster::records::{self, HelmRelease};
use forelook_object::{ObjectId, Producer, Role};
use forelook_render::kinds::{self, ProducerKind};
use forelook_yaml::{Str, Value};

use crate::catalogue::{Catalogue, why_unread};
use crate::target::{Stamp, is_secret, real_id};

const TAZUNA: &str = "tazuna.pepabo.com";

#[derive(Default)]
pub struct Record {
    /// The producer as the cluster has it.
    pub live: Option<Value>,
    pub release: Option<Arc<HelmRelease>>,
    /// Each object that it applied, with its API version. A release also has it as it was applied.
    pub applied: BTreeMap<ObjectId, (Str, Value)>,
    pub hooks: BTreeMap<ObjectId, Value>,
    /// Why some of this is unknown.
    pub unreadable: Option<String>,
}

/// By each producer's identity in the cluster.
pub type Records = BTreeMap<ObjectId, Record>;

/// The records of `producers`, and of whatever those once applied that is a producer and not `is_declared`.
pub fn read(catalogue: &Catalogue, producers: &[&Producer], is_declared: impl Fn(&ObjectId) -> bool) -> Records {
    let mut records = Records::new();
    let mut wanted: Vec<_> = producers.iter().map(|it| (real_id(it), &it.declaration.value["spec"])).collect();
    while !wanted.is_empty() {
        let found = read_each(catalogue, &wanted);
        let applied = found.iter().flat_map(|record| record.applied.keys());
        let gone: BTreeMap<_, _> = (applied.filter(|id| ProducerKind::of(id).is_some() && !is_declared(id)))
            .map(|id| (id.clone(), &Value::Null))
            .collect();
        records.extend(wanted.into_iter().map(|(id, _)| id).zip(found));
        wanted = gone.into_iter().filter(|(id, _)| !records.contains_key(id)).collect();
    }
    records
}

/// Where a producer's own record is. Plain manifests have none.
fn keeper(id: &ObjectId) -> ObjectId {
    match id.group.as_str() {
        TAZUNA => ObjectId::new("", "ConfigMap", "tazuna", &format!("tazuna-state-{}", id.name)),
        _ => id.clone(),
    }
}

fn read_each(catalogue: &Catalogue, producers: &[(ObjectId, &Value)]) -> Vec<Record> {
    let keepers = catalogue.read_ids(&Vec::from_iter(producers.iter().map(|(id, _)| keeper(id))));
    let record = |((id, _), keeper): (&(ObjectId, _), Result<Option<Value>, String>)| match keeper {
        Err(why) => Record { unreadable: Some(format!("what it applied last is unknown: {why}")), ..Record::default() },
        Ok(None) => Record::default(),
        Ok(Some(keeper)) if !keeper["spec"]["kubeConfig"].is_null() => {
            Record { live: Some(keeper), ..Record::default() }
        }
        Ok(Some(keeper)) => {
            let is_tazuna = id.group == TAZUNA;
            let entries = if is_tazuna { records::tazuna_state(&keeper) } else { records::inventory(&keeper) };
            let entry = |mut entry: records::Entry| {
                let api_version = format!("{}/{}", entry.id.group, entry.version);
                if catalogue.is_namespaced(&entry.id) == Some(false) {
                    entry.id.namespace.clear();
                }
                (entry.id, (api_version.trim_start_matches('/').into(), Value::Null))
            };
            let applied = entries.into_iter().filter(|_| id.kind != "HelmRelease").map(entry).collect();
            Record { applied, live: (!is_tazuna).then_some(keeper), ..Record::default() }
        }
    };
    let mut found: Vec<Record> = producers.iter().zip(keepers).map(record).collect();
    let spec = |declared: &Value, record: &Record| record.live.as_ref().map_or(declared, |live| &live["spec"]).clone();
    let releases =
        producers.iter().zip(&mut found).map(|((id, declared), record)| (id, spec(declared, record), record));
    let releases: Vec<_> =
        releases.filter(|(id, spec, _)| id.kind == "HelmRelease" && spec["kubeConfig"].is_null()).collect();
    let storage: Vec<_> = releases.iter().map(|(id, spec, _)| kinds::release_storage(id, spec)).collect();
    let stored = catalogue.client.helm_releases(&Vec::from_iter(storage.iter().map(|(at, name)| (&**at, &**name))));
    for ((id, spec, record), stored) in releases.into_iter().zip(stored) {
        match stored {
            Ok(release) => record.add_release(release, &Stamp::new(catalogue, id, &spec, "")),
            Err(error) => {
                let why = if error.kind == ErrorKind::Forbidden {
                    "reading Secrets is forbidden".into()
                } else {
                    why_unread(&error)
                };
                record.unreadable = Some(format!("Helm's record is unknown, and so is what an upgrade deletes: {why}"));
            }
        }
    }
    found
}

impl Record {
    pub const NONE: Self =
        Self { live: None, release: None, applied: BTreeMap::new(), hooks: BTreeMap::new(), unreadable: None };

    /// An object as Helm last applied it, to patch from. Only what a Secret had under `data` can be taken from there.
    pub fn as_patched_from(&self, id: &ObjectId) -> Value {
        let mut object = self.applied.get(id).map_or(Value::Null, |(_, object)| object.clone());
        let is_it = |written: &&Value| {
            let own = ObjectId::of(written);
            is_secret(&own) && own.name == id.name && (own.namespace.is_empty() || own.namespace == id.namespace)
        };
        let mut objects = self.release.iter().filter(|_| is_secret(id)).flat_map(|release| &release.objects);
        if let Some(written) = objects.find(is_it) {
            object.make_map().remove("data");
            written.get("data").into_iter().for_each(|data| object.make_map().insert("data", data.clone()));
        }
        object
    }

    fn add_release(&mut self, release: Option<Arc<HelmRelease>>, stamp: &Stamp) {
        let stamped = |object: &Value, role| {
            let mut object = object.clone();
            stamp.apply(&mut object, role);
            (ObjectId::of(&object), object)
        };
        let applied = release.iter().flat_map(|it| &it.objects).map(|object| stamped(object, Role::Applied));
        self.applied = applied.map(|(id, object)| (id, (object["apiVersion"].text().into(), object))).collect();
        self.hooks = release.iter().flat_map(|it| &it.hooks).map(|hook| stamped(hook, Role::Hook)).collect();
        self.release = release;
    }
}
