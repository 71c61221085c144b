//! Whether the cluster follows this repository at all. A plan against the wrong one would look plausible.

use forelook_cluster::{Client, ErrorKind};
use forelook_object::{ObjectId, Producer};
use forelook_render::kinds::{self, KUSTOMIZE};
use forelook_source::flux::is_same_repository;
use forelook_tree::path;
use forelook_yaml::Value;

use crate::catalogue::{Catalogue, unavailable};

/// The cluster's Kustomizations.
pub struct Roots(Vec<Synced>);

/// A live Kustomization, and where it takes its files from.
pub struct Synced {
    pub id: ObjectId,
    pub object: Value,
    path: String,
    source: ObjectId,
    /// `None` if the source is absent, has no address or cannot be read.
    url: Option<String>,
    /// Whether a merge does not reach it, because its source is suspended or pinned.
    pub stands_still: bool,
}

impl Roots {
    /// An error says why they are unknown.
    pub fn read(client: &Client) -> Result<Self, String> {
        let Some(resource) = client.preferred(KUSTOMIZE, "Kustomization") else {
            return if client.is_undiscovered(KUSTOMIZE) { Err(unavailable(KUSTOMIZE)) } else { Ok(Self(Vec::new())) };
        };
        let objects = client.list(resource, "", "").map_err(|error| match error.kind {
            ErrorKind::Forbidden => "listing Kustomizations in all namespaces is forbidden".into(),
            _ => error.message,
        })?;
        let source = |it: &Value| kinds::referenced(&it["spec"]["sourceRef"], it["metadata"]["namespace"].text());
        let sources = Vec::from_iter(objects.iter().map(source).collect::<std::collections::BTreeSet<_>>());
        let found = Catalogue::new(client, &[]).read_ids(&sources);
        let synced = |object: Value| {
            let (id, source) = (ObjectId::of(&object), source(&object));
            let live = sources.binary_search(&source).ok().and_then(|at| found[at].as_ref().ok()?.as_ref());
            let url = live.and_then(|live| live["spec"]["url"].as_str()).map(String::from);
            let spec = live.map_or(&Value::Null, |live| &live["spec"]);
            let is_pinned = source.kind == "GitRepository"
                && ["commit", "tag", "semver"].iter().any(|it| !spec["ref"][it].is_null());
            Synced {
                id,
                path: path_of(&object),
                stands_still: is_pinned || spec["suspend"].is_true(),
                source,
                url,
                object,
            }
        };
        Ok(Self(objects.into_iter().filter(|it| it["spec"]["kubeConfig"].is_null()).map(synced).collect()))
    }

    /// The Kustomization whose path is `entry`, from one of `remotes` if there is such.
    pub fn syncing(&self, entry: &str, remotes: &[String]) -> Option<&Synced> {
        // An artifact may be pushed from a directory above the entry.
        let is_in_artifact = |it: &Synced| {
            it.source.kind != "GitRepository" && (it.path.is_empty() || entry.ends_with(&format!("/{}", it.path)))
        };
        let candidates = self.0.iter().filter(|it| it.path == entry || (is_in_artifact(it) && it.is_root()));
        candidates.min_by_key(|it| (!it.is_from(remotes), it.path != entry))
    }

    /// The Kustomization by which the cluster follows one of `entries`, or `None` if it has none yet. `declared`
    /// holds the producers of the head and the base. An error says what the cluster follows instead.
    pub fn verify(
        &self,
        entries: &[String],
        remotes: &[String],
        declared: &[&Producer],
    ) -> Result<Option<&Synced>, String> {
        let roots = || self.0.iter().filter(|it| it.is_root());
        let is_declared = |root: &&Synced| {
            declared.iter().any(|it| it.id == root.id && path_of(&it.declaration.value) == root.path)
                && (root.id.name == root.id.namespace || !roots().any(|other| other.id.name == other.id.namespace))
        };
        let is_ours = |synced: &&Synced| {
            let objects = declared.iter().flat_map(|producer| producer.objects.iter()).map(|object| &object.value);
            let own = objects.filter(|it| it["kind"].text() == synced.source.kind && ObjectId::of(it) == synced.source);
            let mut urls: Vec<String> = own.map(|source| source["spec"]["url"].text().into()).collect();
            urls.extend(remotes.iter().filter(|_| synced.source.kind == "GitRepository").cloned());
            urls.is_empty() || synced.url.is_none() || synced.is_from(&urls)
        };
        let by_path = entries.iter().filter_map(|entry| self.syncing(entry, remotes));
        match by_path.chain(roots().filter(is_declared)).find(is_ours) {
            None if !self.0.is_empty() => Err(self.describe()),
            found => Ok(found),
        }
    }

    pub fn describe(&self) -> String {
        let roots = self.0.iter().filter(|it| it.is_root()).take(3);
        let describe = |it: &Synced| {
            let source = it.url.as_deref().map_or_else(|| it.source.to_string(), forelook_source::printable);
            format!("{} syncs ./{} of {source}", it.id, it.path)
        };
        let roots = Vec::from_iter(roots.map(describe));
        if roots.is_empty() { "it has no root Kustomization".into() } else { roots.join("; ") }
    }
}

fn path_of(kustomization: &Value) -> String {
    path::join("", kustomization["spec"]["path"].text().trim_start_matches('/')).unwrap_or_default()
}

impl Synced {
    fn owner(&self) -> Option<ObjectId> {
        kinds::owner(&self.object, KUSTOMIZE, "Kustomization")
    }

    fn is_root(&self) -> bool {
        self.owner().is_none_or(|owner| owner == self.id)
    }

    /// Whether the repository's own files declare it.
    pub fn applies_itself(&self) -> bool {
        self.owner().as_ref() == Some(&self.id)
    }

    fn is_from(&self, urls: &[String]) -> bool {
        self.url.as_ref().is_some_and(|own| urls.iter().any(|url| url == own || is_same_repository(url, own)))
    }

    pub fn last_applied(&self) -> Option<&str> {
        self.object["status"]["lastAppliedRevision"].as_str()
    }
}
