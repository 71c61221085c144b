//! The kinds that a server has.

use std::collections::BTreeSet;

use foldhash::HashMap;
use forelook_yaml::{Str, Value};
use futures_util::future::try_join;

use crate::request::{Request, api_path};
use crate::tasks::concurrently;
use crate::transport::Transport;
use crate::{Error, ErrorKind};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,\
                          application/json";

/// A kind in one version.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Resource {
    pub api_version: Str,
    pub kind: Str,
    pub plural: Str,
    pub is_namespaced: bool,
}

impl Resource {
    /// Empty for the core group.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub(crate) fn is_secret(&self) -> bool {
        self.api_version == "v1" && self.plural == "secrets"
    }
}

#[derive(Default)]
pub(crate) struct Discovery {
    /// Within a group, preferred versions come first.
    by_kind: HashMap<Str, Vec<Resource>>,
    pub capabilities: BTreeSet<String>,
    /// The groups of which some version could not be listed.
    pub undiscovered: BTreeSet<String>,
}

impl Discovery {
    pub async fn fetch(transport: &Transport) -> Result<Self, Error> {
        let root = async |name| transport.json(&Request::get([name])?.accepting(AGGREGATED)).await;
        let (core, others) = try_join(root("api"), root("apis")).await?;
        let mut discovery = Self::default();
        for group in core["items"].items().iter().chain(others["items"].items()) {
            discovery.add_aggregated(group);
        }

        // Before Kubernetes 1.27, and behind some proxies, each version takes a request.
        let grouped = others["groups"].items().iter().flat_map(|group| {
            let preferred = &group["preferredVersion"];
            let rest = group["versions"].items().iter().filter(move |version| *version != preferred);
            [preferred].into_iter().chain(rest).map(|version| &version["groupVersion"])
        });
        let versions: Vec<_> = core["versions"].items().iter().chain(grouped).filter_map(Value::as_str).collect();
        let fetch = async |version: &&str| transport.json(&Request::get(api_path(version))?).await;
        for (version, reply) in versions.iter().zip(concurrently(versions.iter().map(fetch)).await) {
            match reply {
                Ok(reply) => discovery.add_legacy(version, reply["resources"].items()),
                Err(_) => _ = discovery.undiscovered.insert(group_of(version).into()),
            }
        }
        if discovery.by_kind.is_empty() {
            return Err(Error::new(ErrorKind::Other, "it lists no kinds of object"));
        }
        Ok(discovery)
    }

    pub fn versions_of(&self, kind: &str) -> impl Iterator<Item = &Resource> {
        self.by_kind.get(kind).into_iter().flatten()
    }

    fn add_aggregated(&mut self, group: &Value) {
        for version in group["versions"].items() {
            let api_version = api_version(group["metadata"]["name"].text(), version["version"].text());
            if version["freshness"].text() == "Stale" {
                self.undiscovered.insert(group_of(&api_version).into());
                continue;
            }
            for resource in readable_first(version["resources"].items()) {
                for part in resource["subresources"].items().iter().chain([resource]) {
                    self.add_capability(&api_version, part["responseKind"]["kind"].text());
                }
                self.add(Resource {
                    api_version: api_version.as_str().into(),
                    kind: resource["responseKind"]["kind"].text().into(),
                    plural: resource["resource"].text().into(),
                    is_namespaced: resource["scope"].text() == "Namespaced",
                });
            }
            self.capabilities.insert(api_version);
        }
    }

    fn add_legacy(&mut self, api_version: &str, resources: &[Value]) {
        for resource in readable_first(resources) {
            let (plural, kind) = (resource["name"].text(), resource["kind"].text());
            self.add_capability(api_version, kind);
            if !plural.contains('/') {
                self.add(Resource {
                    api_version: api_version.into(),
                    kind: kind.into(),
                    plural: plural.into(),
                    is_namespaced: resource["namespaced"].is_true(),
                });
            }
        }
        self.capabilities.insert(api_version.into());
    }

    fn add(&mut self, resource: Resource) {
        if !resource.kind.is_empty() {
            self.by_kind.entry(resource.kind.clone()).or_default().push(resource);
        }
    }

    /// Helm counts the kinds of subresources too, as in `apps/v1/Scale`.
    fn add_capability(&mut self, api_version: &str, kind: &str) {
        if !kind.is_empty() {
            self.capabilities.insert(format!("{api_version}/{kind}"));
        }
    }
}

/// Two resources may have one kind, as OpenShift's `templates` and `processedtemplates` do.
fn readable_first(resources: &[Value]) -> Vec<&Value> {
    let mut resources = Vec::from_iter(resources);
    resources.sort_by_key(|resource| !resource["verbs"].items().iter().any(|verb| verb.text() == "get"));
    resources
}

fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.into() } else { format!("{group}/{version}") }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
