//! Answers a render's questions from the cluster.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use forelook_cluster::Client;
use forelook_helm::Lookup;
use forelook_object::{ObjectId, split_api_version};
use forelook_render::{Installed, Live};
use forelook_yaml::Value;

use crate::catalogue::{Catalogue, unavailable, why_unread};

type Found = Result<Vec<Value>, String>;

pub struct Host {
    client: Arc<Client>,
    /// Every render of a chart must get the same answer, or their differences would mean nothing.
    lookups: Mutex<HashMap<[String; 4], Found>>,
}

impl Host {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client, lookups: Mutex::default() }
    }

    fn find(&self, Lookup { api_version, kind, namespace, name }: Lookup) -> Found {
        let explained = |why| format!("its chart looks up a {kind}: {why}");
        let Some(resource) = self.client.resource(api_version, kind) else {
            let (group, _) = split_api_version(api_version);
            return if self.client.is_undiscovered(group) {
                Err(explained(unavailable(group)))
            } else {
                Ok(Vec::new())
            };
        };
        let namespace = if resource.is_namespaced { namespace } else { "" };
        let found = if name.is_empty() {
            self.client.list(resource, namespace, "").map_err(|error| why_unread(&error))
        } else {
            let id = ObjectId::new(resource.group(), kind, namespace, name);
            let found = Catalogue::new(&self.client, &[]).read(&[(&id, api_version, &Value::Null)]).remove(0);
            found.map(Vec::from_iter)
        };
        found.map_err(explained)
    }
}

impl Live for Host {
    fn get(&self, ids: &[ObjectId]) -> Vec<Result<Option<Value>, String>> {
        Catalogue::new(&self.client, &[]).read_ids(ids)
    }

    fn lookup(&self, request: Lookup) -> Found {
        let key = [request.api_version, request.kind, request.namespace, request.name].map(String::from);
        let lookups = || self.lookups.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lookups().get(&key).cloned();
        known.unwrap_or_else(|| {
            let found = self.find(request);
            lookups().entry(key).or_insert(found).clone()
        })
    }

    fn installed(&self, releases: &[(&str, &str)]) -> Vec<Option<Installed>> {
        let found = self.client.helm_releases(releases).into_iter();
        found.map(|release| Some(crate::release::installed(&*release.ok()??))).collect()
    }
}
