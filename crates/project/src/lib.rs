//! A tazuna.yaml to objects. `file` reads the list of Manifests, and `manifest` hands each to the module of its type.

#![allow(clippy::result_large_err, reason = "a Manifest fails at most once")]

mod context;
mod document;
mod download;
mod file;
mod helmfile;
mod hint;
mod kustomization;
mod manifest;
mod objects;
mod oras;
mod template;
mod vars;

use std::collections::BTreeSet;

use context::Context;
use document::Folder;
pub use file::is_project;
use forelook_object::{Failure, Producer};
use forelook_render::{Purpose, Warning};
use forelook_source::Sources;
use forelook_tree::{Files, path};
use manifest::Started;
pub use objects::masked;
use rayon::prelude::*;
pub use vars::GivenVar;

/// The API group in the identity of a Manifest's producer.
pub const GROUP: &str = "tazuna.pepabo.com";

/// What charts are told of the cluster.
#[derive(Debug, Clone, Default)]
pub struct Capabilities {
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// `api_versions` is a cluster's whole list, and replaces Helm's built-in one.
    pub has_all_api_versions: bool,
}

/// What the user says, as opposed to the project, which is not trusted.
pub struct Options<'o> {
    pub purpose: Purpose,
    pub capabilities: Capabilities,
    /// Empty if none is chosen.
    pub environment: String,
    /// Selects the Manifests that have any of these. Empty selects all.
    pub tags: Vec<String>,
    pub vars: Vec<GivenVar>,
    /// Answers a var that is `from: env`.
    pub read_env: &'o (dyn Fn(&str) -> Option<String> + Sync),
    /// The environment variables that are no secrets.
    pub public_env: Vec<String>,
    /// Where a secret login may be sent: `HOST[:PORT]`, or `http://HOST[:PORT]` to allow it without verified TLS.
    pub credential_hosts: Vec<String>,
}

impl Options<'_> {
    /// With an empty environment.
    pub fn new(purpose: Purpose) -> Self {
        Self {
            purpose,
            capabilities: Capabilities::default(),
            environment: String::new(),
            tags: Vec::new(),
            vars: Vec::new(),
            read_env: &|_| None,
            public_env: Vec::new(),
            credential_hosts: Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Rendering {
    /// One for each selected Manifest, in file order. Their objects are in the order that tazuna applies them.
    pub producers: Vec<Producer>,
    pub warnings: Vec<Warning>,
    /// What floating references resolved to.
    pub resolved: BTreeSet<String>,
    pub assumptions: Vec<String>,
    /// The values of the secret vars. They are for masking, and must never be shown.
    pub secrets: Vec<String>,
}

/// Renders the project `file` among `files`. It fails only if the list of Manifests cannot be made out.
///
/// Rayon's threads need the stack that [`forelook_helm::render`] asks for.
pub fn render(files: &Files, file: &str, sources: &Sources, options: &Options) -> Result<Rendering, Failure> {
    let context = Context::new(sources, options);
    let folder = Folder { files: files.clone(), path: path::parent(file).into() };
    let project = file::Project::read(&folder, file, &context)?;
    let (manifests, parent) = (project.select(&context)?, tracing::Span::current());
    // Every download is under way before any thread waits for one.
    let started: Vec<_> = manifests.par_iter().map(|one| Started::new(one, &folder, &context, &parent)).collect();
    let mut producers: Vec<_> = started.into_par_iter().with_max_len(1).map(|one| one.finish(&context)).collect();
    objects::clear_namespaces_by_definitions(&mut producers);
    Ok(context.into_rendering(producers))
}

fn failure(message: impl ToString) -> Failure {
    Failure { message: message.to_string(), ..Failure::default() }
}
