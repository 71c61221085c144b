//! The secret values that Flux may have put into live objects. A branch must not get one shown as an old value.

use std::collections::{BTreeMap, BTreeSet};

use forelook_diff::counterparts;
use forelook_object::{ObjectId, references};
use forelook_render::{data_entries, kinds};
use forelook_yaml::{Dialect, Value};

use crate::catalogue::Catalogue;
use crate::records::Records;

const WITHHELD: &str = "(withheld)";
const SHORTEST_IN_A_NAME: usize = 6;

#[derive(Default)]
pub struct Secrets {
    pub values: Vec<String>,
    /// The live producers that take variables or values from a Secret that cannot be read, or whose parents do.
    pub opaque: BTreeSet<ObjectId>,
}

fn owners(object: &Value) -> impl Iterator<Item = ObjectId> {
    let kinds = [(kinds::KUSTOMIZE, "Kustomization"), (kinds::HELM, "HelmRelease"), (kinds::OPERATOR, "ResourceSet")];
    kinds.into_iter().filter_map(|(group, kind)| kinds::owner(object, group, kind))
}

impl Secrets {
    /// Goes by the live objects' owners as the cluster has them, which the branch has no say in.
    pub fn behind<'o>(objects: impl Iterator<Item = &'o Value>, catalogue: &Catalogue, records: &Records) -> Self {
        let mut read: BTreeMap<ObjectId, Result<Option<Value>, String>> = BTreeMap::new();
        let mut wanted: BTreeSet<ObjectId> = objects.flat_map(owners).collect();
        let leads = |producer: &Value| {
            let secrets = references(producer).into_iter().filter(|id| id.kind == "Secret");
            secrets.chain(owners(producer)).collect::<Vec<_>>()
        };
        while !wanted.is_empty() {
            let known = |id: &ObjectId| records.get(id).and_then(|record| record.live.clone());
            let unknown = Vec::from_iter(wanted.iter().filter(|id| known(id).is_none()).cloned());
            read.extend(wanted.iter().map(|id| (id.clone(), Ok(known(id)))));
            read.extend(unknown.iter().cloned().zip(catalogue.read_ids(&unknown)));
            let producers = wanted.iter().filter(|id| id.kind != "Secret").flat_map(|id| read[id].iter().flatten());
            wanted = producers.flat_map(leads).filter(|id| !read.contains_key(id)).collect();
        }
        let mut secrets = Self::default();
        secrets.opaque.extend(read.iter().filter(|(_, found)| found.is_err()).map(|(id, _)| id.clone()));
        let found = || read.iter().filter_map(|(id, found)| Some((id, found.as_ref().ok()?.as_ref()?)));
        let is_opaque = |known: &BTreeSet<_>, it: &Value| leads(it).iter().any(|lead| known.contains(lead));
        while let Some((id, _)) =
            found().find(|(id, it)| !secrets.opaque.contains(id) && is_opaque(&secrets.opaque, it))
        {
            secrets.opaque.insert(id.clone());
        }
        for (_, value) in found().filter(|(id, _)| id.kind == "Secret").flat_map(|(_, secret)| data_entries(secret)) {
            let values =
                forelook_yaml::parse(value.text(), Dialect::Kubernetes).ok().filter(|it| it.as_map().is_some());
            values.iter().for_each(|values| strings(values, &mut secrets.values));
            // One line such as `user: pass` may well be no document.
            secrets
                .values
                .extend((values.is_none() || !value.text().trim().contains('\n')).then(|| value.text().into()));
        }
        secrets
    }

    /// A name cannot have the dots of a domain, so they are often made dashes.
    pub fn is_in_name(&self, name: &str) -> bool {
        let name = name.replace('.', "-");
        self.values.iter().any(|value| value.len() >= SHORTEST_IN_A_NAME && name.contains(&value.replace('.', "-")))
    }

    /// Whether the live object may hold a secret value that is not among `values`.
    pub fn might_miss(&self, live: &Value) -> bool {
        !self.opaque.is_empty() && owners(live).any(|owner| self.opaque.contains(&owner))
    }
}

fn strings(value: &Value, found: &mut Vec<String>) {
    found.extend(value.as_str().map(String::from));
    value.items().iter().chain(value.entries().iter().map(|(_, value)| value)).for_each(|value| strings(value, found));
}

/// Replaces each text of `live` that none of the `public` forms of it has in the same place.
pub fn withhold(live: &mut Value, public: &[&Value]) {
    match live {
        _ if public.contains(&&*live) => {}
        Value::Map(map) => {
            map.iter_mut().for_each(|(key, value)| withhold(value, &Vec::from_iter(public.iter().map(|it| &it[key]))));
        }
        Value::List(items) => {
            let pairs: Vec<_> = public.iter().map(|it| (it.items(), counterparts(items, it.items()))).collect();
            for (index, item) in items.make_mut().iter_mut().enumerate() {
                withhold(item, &Vec::from_iter(pairs.iter().filter_map(|(others, at)| others.get(at[index]?))));
            }
        }
        Value::Str(text) => {
            let known: BTreeSet<&str> = public.iter().flat_map(|it| it.text().split('\n')).collect();
            let lines = text.split('\n').map(|line| if known.contains(line) { line } else { WITHHELD });
            *text = lines.collect::<Vec<_>>().join("\n").into();
        }
        _ => {}
    }
}
