//! Which source a reference means: the working tree, a part of it, a download, or something made from others.

use forelook_object::{Failure, ObjectId};
use forelook_source::artifact::{Archiving, Rules};
use forelook_source::{self as remote, Request};
use forelook_tree::{Kind, path};
use forelook_yaml::Value;

use super::kinds::{self, SOURCE};
use super::source::{Origin, Remote, Source, is_only_named, is_own_url, not_found, replaced};
use super::{entry, generators};
use crate::failure;
use crate::graph::inputs::{Inputs, Need};

/// How many sources one may be made from, counting at every level.
const MAX_PARTS: usize = 1000;

pub(super) struct Planner<'p, 'w> {
    pub inputs: &'p mut Inputs<'w>,
    directory: &'p str,
    /// The sources being planned, outermost first.
    path: Vec<ObjectId>,
    parts: usize,
}

impl<'p, 'w> Planner<'p, 'w> {
    pub fn new(inputs: &'p mut Inputs<'w>, directory: &'p str) -> Self {
        Self { inputs, directory, path: Vec::new(), parts: 0 }
    }

    /// One of an ArtifactGenerator's `sources`.
    pub fn part(&mut self, reference: &Value, namespace: &str) -> Result<Source, Failure> {
        match kinds::referenced(reference, namespace) {
            chart if chart.kind == "HelmChart" => {
                Ok(super::chart::ChartPlan::of_helm_chart(&chart, self.inputs)?.source)
            }
            other => self.source(&other),
        }
    }

    pub fn source(&mut self, id: &ObjectId) -> Result<Source, Failure> {
        self.parts += 1;
        if self.path.contains(id) || self.parts > MAX_PARTS {
            return Err(failure(format!("{id} is made from itself, or from over the limit of {MAX_PARTS} sources")));
        }
        self.path.push(id.clone());
        let source = self.unguarded(id);
        self.path.pop();
        source
    }

    fn unguarded(&mut self, id: &ObjectId) -> Result<Source, Failure> {
        let world = self.inputs.world;
        let replaced = replaced(id, self.inputs);
        if replaced.is_none()
            && id.kind == "ExternalArtifact"
            && self.inputs.object(id, None).is_none()
            && let Some((generator, artifact)) = generators::by_pattern(id, self)?
        {
            return self.generated(id, generator, &artifact);
        }
        // Bootstrap names the root source after its namespace, and often commits it nowhere.
        let is_usual_root = id.name == id.namespace || id.name == "flux-system";
        let has_directory =
            |root: &str| world.revision.files.kind(&path::child(root, self.directory)) == Ok(Some(Kind::Directory));
        let if_undeclared = replaced.clone().or_else(|| match id.kind.as_str() {
            "GitRepository" => Some(Origin::WorkingTree),
            "OCIRepository" if is_usual_root => self.local_root(id, has_directory),
            _ => None,
        });
        let need =
            if if_undeclared.is_some() { (!is_usual_root).then_some(Need::Optional) } else { Some(Need::Required) };
        let Some(object) = self.inputs.object(id, need) else {
            return if_undeclared.map(Source::of).ok_or_else(|| not_found(id));
        };
        let spec = &object["spec"];
        let origin = match (replaced.or_else(|| self.synced_root(id)), object["kind"].text()) {
            (Some(origin), _) => origin,
            (_, "ArtifactGenerator") => {
                let artifact = spec["artifacts"].items().iter().find(|artifact| artifact["name"].text() == id.name);
                return self.generated(id, spec, artifact.ok_or_else(|| not_found(id))?);
            }
            (_, "ExternalArtifact") => return external(id, object),
            _ if self.is_working_tree(id, object) => Origin::WorkingTree,
            _ => Origin::Remote(Box::new(Remote::plan(id, object, self.inputs, |secrets| {
                remote::flux::request(object, secrets)
            })?)),
        };
        let mut includes = Vec::new();
        for entry in spec["include"].items() {
            let included = ObjectId::new(SOURCE, "GitRepository", &id.namespace, entry["repository"]["name"].text());
            includes.push((entry.clone(), self.source(&included)?));
        }
        Ok(Source::Artifact { origin, rules: Rules::of(object), includes })
    }

    fn is_working_tree(&mut self, id: &ObjectId, source: &Value) -> bool {
        let world = self.inputs.world;
        let reference = &source["spec"]["ref"];
        let is_branch = |name: &str| name.is_empty() || name.starts_with("refs/heads/");
        let is_pinned = ["commit", "tag", "semver"].iter().any(|field| !reference[field].is_null())
            || !is_branch(reference["name"].text());
        let is_own = || !is_pinned && is_own_url(source, &world.revision);
        world.entry_source.as_ref() == Some(id)
            || (id.kind == "GitRepository"
                && (is_only_named(id, source, self.inputs) || (is_own() && !self.is_side_branch(id, source))))
    }

    /// Where in the repository the source starts, if a FluxInstance made it to sync the entry.
    fn synced_root(&self, id: &ObjectId) -> Option<Origin> {
        let world = self.inputs.world;
        let maker = &world.steps.get(&world.index.get(id)?.by)?.declaration.value;
        let synced =
            path::join("", maker["spec"]["sync"]["path"].text()).filter(|_| maker["kind"].text() == "FluxInstance")?;
        let entry = &world.cluster.entry;
        let holds_entry = |root: &str| !synced.is_empty() && path::contains(&path::child(root, &synced), entry);
        self.local_root(id, |root| synced == *entry || holds_entry(root))
    }

    /// The outermost directory that `fits` as the source's root. An artifact may be pushed from any above the entry.
    fn local_root(&self, id: &ObjectId, fits: impl Fn(&str) -> bool) -> Option<Origin> {
        if fits("") {
            return Some(Origin::WorkingTree);
        }
        let above = path::ancestors(&self.inputs.world.cluster.entry).filter(|_| id.kind != "GitRepository");
        above.filter(|root| fits(root)).last().map(|root| Origin::Subdirectory(root.into()))
    }

    /// Whether a source of this repository follows another branch than the one that the cluster is bootstrapped from.
    fn is_side_branch(&mut self, id: &ObjectId, source: &Value) -> bool {
        fn branch(source: &Value) -> Option<&str> {
            let reference = &source["spec"]["ref"];
            reference["name"].text().strip_prefix("refs/heads/").or(reference["branch"].as_str())
        }
        let root = (*id != entry::usual_source()).then(|| self.inputs.object(&entry::usual_source(), None)).flatten();
        let root = root.filter(|root| is_own_url(root, &self.inputs.world.revision));
        match (root.and_then(branch), branch(source)) {
            (Some(main), Some(own)) => main != own,
            // With no root to compare with, a directory that this branch lacks has to tell.
            (None, Some(own)) if !matches!(own, "main" | "master") && *id != entry::usual_source() => {
                self.inputs.world.revision.files.kind(self.directory) == Ok(None)
            }
            _ => false,
        }
    }

    fn generated(&mut self, id: &ObjectId, generator: &Value, artifact: &Value) -> Result<Source, Failure> {
        let is_used = |source: &&Value| {
            let prefix = format!("@{}/", source["alias"].text());
            artifact["copy"].items().iter().any(|copy| copy["from"].text().starts_with(&prefix))
        };
        let mut sources = Vec::new();
        for reference in generator["sources"].items().iter().filter(is_used) {
            sources.push((reference["alias"].text().into(), self.part(reference, &id.namespace)?));
        }
        Ok(Source::Generated { artifact: artifact.clone(), sources })
    }
}

/// An ExternalArtifact that no generator makes says in its status where it is.
fn external(id: &ObjectId, object: &Value) -> Result<Source, Failure> {
    let url = object["status"]["artifact"]["url"].text();
    if !url.starts_with("http://") && !url.starts_with("https://") {
        let notes = vec![format!("put a directory in its place with `--source {}=DIR`", id.name)];
        return Err(Failure { notes, ..failure(format!("{id} is made by no ArtifactGenerator in the repository")) });
    }
    let origin = Origin::Remote(Box::new(Remote::new(Request::url(url))));
    Ok(Source::Artifact {
        origin,
        rules: Rules { kind: Archiving::Verbatim, ..Rules::default() },
        includes: Vec::new(),
    })
}
