//! Helm's release records: a Secret for each revision, labelled with the release's name, revision and status.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use forelook_object::flatten_lists;
use forelook_yaml::{Dialect, Map, Str, Value, json};

use crate::list::Query;
use crate::reply::inflate;
use crate::tasks::{concurrently, in_background};
use crate::transport::Transport;
use crate::{Client, Error, ErrorKind, Resource, read, selector};

/// A record holds at most 1 MiB, and real ones unpack to some tens.
const MAX_UNPACKED: usize = 128 << 20;
/// How many revisions in a row may be absent before a search by name ends.
const PROBED_REVISIONS: i64 = 64;

/// The record that an upgrade would start from: the newest that is deployed, else the newest.
#[derive(Debug, Clone, PartialEq)]
pub struct HelmRelease {
    pub revision: i64,
    /// The newest revision of any status. An upgrade makes the one after it.
    pub last_revision: i64,
    pub status: Str,
    pub chart: Str,
    pub chart_version: Str,
    /// Those that the user supplied.
    pub values: Map,
    /// As the chart rendered them, so perhaps without a namespace, and without the labels that Helm adds.
    pub objects: Vec<Value>,
    pub hooks: Vec<Value>,
    /// It was applied server-side.
    pub is_server_side: bool,
}

type Outcome = Result<Option<Arc<HelmRelease>>, Error>;

/// By storage namespace and name.
pub(crate) type Memo = Mutex<HashMap<(Str, Str), Outcome>>;

impl Client {
    /// Releases by storage namespace and name, in order. One that was never installed, or is uninstalled, is `None`.
    pub fn helm_releases(&self, wanted: &[(&str, &str)]) -> Vec<Result<Option<Arc<HelmRelease>>, Error>> {
        let memo = || self.releases.lock().unwrap_or_else(PoisonError::into_inner);
        let key = |(namespace, name): (&str, &str)| (Str::from(namespace), Str::from(name));
        let mut unknown = BTreeMap::<&str, BTreeSet<&str>>::new();
        for &(namespace, name) in wanted {
            if namespace.is_empty() || !selector::is_word(name) {
                let message = format!("{name:?} in namespace {namespace:?} is not a valid release name");
                memo().insert(key((namespace, name)), Err(Error::new(ErrorKind::Rejected, message)));
            } else if !memo().contains_key(&key((namespace, name))) {
                unknown.entry(namespace).or_default().insert(name);
            }
        }
        if !unknown.is_empty() {
            let _span = tracing::info_span!("cluster.read", releases = wanted.len()).entered();
            let read = async |(namespace, names): (&str, Vec<&str>)| {
                let outcomes = Storage { transport: &self.transport, namespace }.releases(&names).await;
                memo().extend(names.iter().map(|name| key((namespace, name))).zip(outcomes));
            };
            let batches = unknown.into_iter().flat_map(|(namespace, names)| {
                selector::chunks(names).into_iter().map(move |names| (namespace, names))
            });
            self.runtime.block_on(concurrently(batches.map(read)));
        }
        wanted.iter().map(|release| memo()[&key(*release)].clone()).collect()
    }
}

struct Storage<'a> {
    transport: &'a Transport,
    namespace: &'a str,
}

impl Storage<'_> {
    async fn releases(&self, names: &[&str]) -> Vec<Outcome> {
        let selector = format!("owner=helm,{}", selector::requirement("name", names.iter().copied()));
        let query =
            Query { resource: &secrets(), namespace: self.namespace, selector: &selector, is_metadata_only: true };
        let listed = query.all(self.transport).await;
        let read = async |name: &&str| match &listed {
            Ok(records) => self.release(name, records).await,
            Err(error) if error.kind == ErrorKind::Forbidden => match self.probe(name).await? {
                // Its history may have been pruned past the revisions that were tried.
                records if records.is_empty() => Err(error.clone()),
                records => self.release(name, &records).await,
            },
            Err(error) => Err(error.clone()),
        };
        concurrently(names.iter().map(read)).await
    }

    /// Finds records by their names, for a role that may get Secrets but not list them.
    async fn probe(&self, name: &str) -> Result<Vec<Value>, Error> {
        let (mut records, mut revision, mut last_found) = (Vec::new(), 1, 0);
        while revision <= last_found + PROBED_REVISIONS {
            // The first request goes alone, as it is likely to be forbidden too.
            let revisions = revision..=if revision == 1 { 1 } else { last_found + PROBED_REVISIONS };
            let get = async |revision| self.get(&format!("sh.helm.release.v1.{name}.v{revision}")).await;
            for record in concurrently(revisions.map(get)).await {
                if let Some(record) = record? {
                    records.push(record);
                    last_found = revision;
                }
                revision += 1;
            }
        }
        Ok(records)
    }

    async fn release(&self, name: &str, records: &[Value]) -> Outcome {
        let revision = |record: &&Value| label(record, "version").parse::<i64>().unwrap_or_default();
        let history = records.iter().filter(|record| label(record, "name") == name);
        let Some(last) = history.clone().max_by_key(revision).filter(|last| label(last, "status") != "uninstalled")
        else {
            return Ok(None);
        };
        let current = history.filter(|record| label(record, "status") == "deployed").max_by_key(revision);
        let (record, last_revision) = (current.unwrap_or(last)["metadata"]["name"].text(), revision(&last));
        let unreadable = |cause: &str| {
            Error::new(ErrorKind::Other, format!("Helm's record {}/{record} cannot be read: {cause}", self.namespace))
        };
        let secret = self.get(record).await?.ok_or_else(|| unreadable("it was deleted a moment ago"))?;
        let release = in_background(move || decode(&secret, last_revision)).await;
        Ok(Some(Arc::new(release.map_err(|cause| unreadable(&cause))?)))
    }

    async fn get(&self, record: &str) -> Result<Option<Value>, Error> {
        read::get(self.transport, &secrets(), self.namespace, record).await
    }
}

fn secrets() -> Resource {
    Resource { api_version: "v1".into(), kind: "Secret".into(), plural: "secrets".into(), is_namespaced: true }
}

fn label<'a>(record: &'a Value, name: &str) -> &'a str {
    record["metadata"]["labels"][name].text()
}

fn decode(secret: &Value, last_revision: i64) -> Result<HelmRelease, String> {
    let release = json::parse(&unpack(secret["data"]["release"].text())?).map_err(|error| error.to_string())?;
    let chart = &release["chart"]["metadata"];
    let hooks = release["hooks"].items().iter().map(|hook| objects(&hook["manifest"]));
    Ok(HelmRelease {
        revision: release["version"].as_int().unwrap_or_default(),
        last_revision,
        status: release["info"]["status"].text().into(),
        chart: chart["name"].text().into(),
        chart_version: chart["version"].text().into(),
        values: release["config"].as_map().cloned().unwrap_or_default(),
        objects: objects(&release["manifest"])?,
        hooks: hooks.collect::<Result<Vec<_>, _>>()?.concat(),
        is_server_side: release["apply_method"].text() == "ssa",
    })
}

/// Helm writes gzipped JSON in base64, and a Secret adds base64 of its own.
fn unpack(data: &str) -> Result<String, String> {
    let bytes = BASE64_STANDARD.decode(data).and_then(|inner| BASE64_STANDARD.decode(inner));
    let mut bytes = bytes.map_err(|_| "it is not base64")?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        bytes = inflate(&bytes, MAX_UNPACKED).map_err(|error| error.to_string())?;
        if bytes.len() == MAX_UNPACKED {
            return Err(format!("it unpacks to more than {} MiB", MAX_UNPACKED >> 20));
        }
    }
    String::from_utf8(bytes).map_err(|_| "it is not text".into())
}

fn objects(manifest: &Value) -> Result<Vec<Value>, String> {
    let documents =
        forelook_yaml::parse_all(manifest.text(), Dialect::Kubernetes).map_err(|error| error.to_string())?;
    let mut objects = Vec::new();
    for document in documents.into_iter().filter(|document| !document.value.entries().is_empty()) {
        flatten_lists(document.value, &mut |object| objects.push(object));
    }
    Ok(objects)
}
