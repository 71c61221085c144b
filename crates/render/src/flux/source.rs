//! From a source reference to the files that Flux would hand to its consumers.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use forelook_object::{Failure, ObjectId, Unreachable};
use forelook_source::artifact::{self, Include, Rules};
use forelook_source::{self as remote, Fetched, Request};
use forelook_tree::{Files, MemoryTree, path};
use forelook_yaml::{Str, Value};

use super::generators;
use super::kinds::{self, OPERATOR, SOURCE};
use super::source_planner::Planner;
use crate::graph::inputs::Inputs;
use crate::graph::run::Context;
use crate::options::Replacement;
use crate::{Revision, failure};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Source {
    /// Files as source-controller archives them, with other repositories copied in.
    Artifact { origin: Origin, rules: Rules, includes: Vec<(Value, Source)> },
    /// An entry of an ArtifactGenerator's `artifacts`, with its sources by alias.
    Generated { artifact: Value, sources: Vec<(Str, Source)> },
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Origin {
    WorkingTree,
    /// The directory of the working tree that an artifact is pushed from.
    Subdirectory(String),
    /// The directory that the user put in place of the source of this name.
    Replacement(String),
    Remote(Box<Remote>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Remote {
    pub request: Request,
    /// Its credentials exist only in the cluster, so a refusal says nothing about the repository.
    pub lacks_credentials: bool,
}

/// The sources of one revision that have been opened. Sharing a view shares what it has learnt of the files.
#[derive(Default)]
pub(crate) struct Opened {
    views: Mutex<Vec<(Source, Files)>>,
    pub(super) patterns: generators::Patterns,
}

impl Source {
    pub fn of(origin: Origin) -> Self {
        Self::Artifact { origin, rules: Rules::default(), includes: Vec::new() }
    }

    /// The source that `id` names, for a consumer that reads `directory` of it.
    pub fn plan(id: &ObjectId, directory: &str, inputs: &mut Inputs) -> Result<Self, Failure> {
        Planner::new(inputs, directory).source(id)
    }

    fn origins(&self) -> Vec<&Origin> {
        match self {
            Self::Artifact { origin, includes, .. } => {
                includes.iter().flat_map(|(_, source)| source.origins()).chain([origin]).collect()
            }
            Self::Generated { sources, .. } => sources.iter().flat_map(|(_, source)| source.origins()).collect(),
        }
    }

    /// Whether it is this repository's own files under their own paths, with nothing from another repository.
    pub fn is_commit_alone(&self) -> bool {
        matches!(self, Self::Artifact { origin: Origin::WorkingTree, rules, includes }
            if includes.is_empty() && !rules.recurse_submodules)
    }

    pub fn is_local(&self) -> bool {
        self.origins().iter().any(|origin| !matches!(origin, Origin::Remote(_)))
    }

    /// Where it starts in the working tree, if it stands for that.
    pub fn working_tree_root(&self) -> Option<&str> {
        match self {
            Self::Artifact { origin: Origin::WorkingTree, .. } => Some(""),
            Self::Artifact { origin: Origin::Subdirectory(root), .. } => Some(root),
            _ => None,
        }
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Self::Artifact { origin: Origin::Remote(remote), .. } = self { Some(remote) } else { None }
    }

    pub fn requests(&self) -> Vec<Request> {
        let request =
            |origin: &Origin| if let Origin::Remote(remote) = origin { Some(remote.request.clone()) } else { None };
        self.origins().into_iter().filter_map(request).collect()
    }

    pub fn open(&self, context: &mut Context) -> Result<Files, Failure> {
        for origin in self.origins() {
            if let Origin::Remote(remote) = origin {
                remote.fetch(context)?;
            }
        }
        let revision = context.revision;
        let opened = || revision.opened.views.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, files)) = opened().iter().find(|(source, _)| source == self) {
            return Ok(files.clone());
        }
        let files = match self {
            Self::Artifact { origin, rules, includes } => {
                let files = match origin {
                    Origin::WorkingTree => revision.files.clone(),
                    Origin::Subdirectory(root) => rooted_at(root, &revision.files).map_err(failure)?,
                    Origin::Replacement(name) => replacement(revision, |other| other == name)
                        .ok_or_else(|| failure("no such source"))?
                        .files
                        .clone(),
                    Origin::Remote(remote) => remote.fetch(context)?.files().map_err(source_failure)?,
                };
                let include = |(entry, source): &(Value, Self)| Ok(Include::of(entry, source.open(context)?));
                artifact::include(&files, rules, &includes.iter().map(include).collect::<Result<Vec<_>, Failure>>()?)
            }
            Self::Generated { artifact, sources } => {
                let sources = sources.iter().map(|(alias, source)| Ok((alias.to_string(), source.open(context)?)));
                artifact::generate(artifact, &sources.collect::<Result<BTreeMap<_, _>, Failure>>()?)
            }
        };
        let files = files.map_err(source_failure)?;
        opened().push((self.clone(), files.clone()));
        Ok(files)
    }
}

impl Remote {
    /// With the user's own credentials.
    pub fn new(request: Request) -> Self {
        Self { request, lacks_credentials: false }
    }

    /// The request that `make` builds, given the credentials of the source `id`.
    pub fn plan(
        id: &ObjectId,
        source: &Value,
        inputs: &mut Inputs,
        make: impl FnOnce(&mut remote::flux::Secrets) -> Result<Request, remote::Error>,
    ) -> Result<Self, Failure> {
        let host = host_of(source);
        if is_only_named(id, source, inputs) {
            let advice =
                format!("give its `spec` too, or put a directory in its place with `--source {}=DIR`", id.name);
            let message = format!("{id} is declared as made elsewhere, with no address");
            return Err(Failure { notes: vec![advice], ..failure(message) });
        }
        if crate::secrecy::holds_placeholder(&source["spec"]["url"]) || source["spec"]["url"].text().contains("${") {
            let advice = "give the variable's value with `--supply`".into();
            let message = format!("the address of {id} holds a value that is not known here");
            return Err(Failure { unreachable: Some(Unreachable { host, advice }), ..failure(message) });
        }
        let mut lacks_credentials = false;
        let request = make(&mut |name| {
            let secret = ObjectId::new("", "Secret", &id.namespace, name);
            let usage = (secret.clone(), host.clone());
            let is_trusted = match inputs.renderer.live {
                None => inputs.world.precedent.as_ref().is_none_or(|base| base.credential_hosts.contains(&usage)),
                Some(_) => inputs.live_object(id).is_some_and(|live| credential_hosts(id, live).contains(&usage)),
            };
            let data = inputs.credentials(&secret, is_trusted);
            lacks_credentials |= data.as_ref().map_or(inputs.options().allows_missing("Secret"), |data| data.is_open);
            let entries = data.filter(|data| !data.is_open)?.entries;
            Some(entries.iter().map(|(key, value)| (key.to_string(), value.text().into())).collect())
        });
        let request =
            request.map_err(|error| Failure { message: format!("{id}: {error}"), ..source_failure(error) })?;
        Ok(Self { request, lacks_credentials })
    }

    pub fn fetch(&self, context: &mut Context) -> Result<Arc<Fetched>, Failure> {
        let fetched = context.renderer.sources.fetch(&self.request).map_err(|error| Failure {
            is_excused: self.lacks_credentials && error.kind == remote::ErrorKind::Refused,
            ..source_failure(error)
        })?;
        context.resolved.extend(fetched.resolution());
        Ok(fetched)
    }
}

/// The regular files below `root`. Unlike a subtree's, they keep the repository's names as their origins.
fn rooted_at(root: &str, files: &Files) -> Result<Files, forelook_tree::Error> {
    let mut tree = MemoryTree::default();
    for file in &files.walk(root)? {
        tree.insert_copy(path::strip(root, file).unwrap_or_default(), files, file);
    }
    Ok(Files::new(tree))
}

pub fn source_failure(error: remote::Error) -> Failure {
    let hint = error.hint.clone();
    match error.is_hosts_fault() {
        true => Failure {
            unreachable: Some(Unreachable { host: error.host().into(), advice: hint.unwrap_or_default() }),
            ..failure(error)
        },
        false => Failure { notes: hint.into_iter().collect(), ..failure(error) },
    }
}

/// Whether all that was supplied of a source is that it exists.
pub(super) fn is_only_named(id: &ObjectId, source: &Value, inputs: &Inputs) -> bool {
    source["spec"].entries().is_empty() && inputs.world.index.get(id).is_none()
}

/// Where a source is, up to the end of its host and port, less any user.
fn host_of(source: &Value) -> String {
    let address = kinds::text_or(&source["spec"]["url"], source["spec"]["endpoint"].text());
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    let authority = rest.split(['/', '?', '#', '\\']).next().unwrap_or_default();
    format!("{scheme}{}", authority.rsplit('@').next().unwrap_or_default())
}

/// The Secrets that a source names, each with the host that it sends them to.
pub(crate) fn credential_hosts(id: &ObjectId, source: &Value) -> Vec<(ObjectId, String)> {
    let names = ["secretRef", "certSecretRef", "proxySecretRef"]
        .into_iter()
        .filter(|_| id.group == SOURCE || id.group == OPERATOR)
        .filter_map(|field| source["spec"][field]["name"].as_str());
    names.map(|name| (ObjectId::new("", "Secret", &id.namespace, name), host_of(source))).collect()
}

pub(crate) fn is_own_url(source: &Value, revision: &Revision) -> bool {
    revision.remotes.iter().any(|own| remote::flux::is_same_repository(own, source["spec"]["url"].text()))
}

fn replacement(revision: &Revision, is_named: impl Fn(&str) -> bool) -> Option<&Replacement> {
    revision
        .local_sources
        .iter()
        .find(|source| is_named(&source.name))
        .inspect(|source| source.is_used.store(true, Ordering::Relaxed))
}

/// The directory that the user put in place of the source `id`.
pub(crate) fn replaced(id: &ObjectId, inputs: &Inputs) -> Option<Origin> {
    let found = replacement(&inputs.world.revision, |name| name == id.name || name == id.qualified_name());
    found.map(|source| Origin::Replacement(source.name.clone()))
}

pub(crate) fn not_found(id: &ObjectId) -> Failure {
    Failure {
        notes: vec!["if it is made outside Git, declare it with `--supply` or in `.forelook.yaml`".into()],
        ..failure(format!("{id} is not in the repository"))
    }
}
