//! A kustomization to objects, with the results of kustomize 5.8.
//!
//! A build reads only through [`Files`] and asks its [`Host`] for anything remote. Each kustomization is a
//! `layer` that gathers `resources` and runs the `steps` of its own fields, then its `plugins`. What needs the
//! whole set of objects is left to `finish`.

mod config;
mod context;
mod error;
mod field_spec;
mod fields;
mod finish;
mod generate;
mod git_base;
mod history;
mod host;
mod id;
mod index;
mod kustomization;
mod label_selector;
mod layer;
mod limits;
mod loader;
mod manifest;
mod name_refs;
mod namesakes;
mod openapi;
mod origin;
mod patch;
mod pattern;
mod plugins;
mod replacement;
mod resource;
mod resources;
mod round_trip;
mod scalar;
mod selector;
mod shapes;
mod sort;
mod steps;
mod transform;
mod vars;

use forelook_tree::{Files, MemoryTree};
use forelook_yaml::{Str, Value};

use context::Context;
pub use error::{Error, Location, Note};
use error::{Result, Site};
pub use git_base::GitBase;
pub use host::{ChartPull, HelmChart, Host, LocalOnly};
pub use kustomization::FILE_NAMES;
use kustomization::Kustomization;
use layer::{Accumulated, Layer};
use loader::Loader;
use resource::Resource;

/// The default is how Flux runs kustomize.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A kustomization may read only the files in and below its own directory.
    pub root_only: bool,
    /// The tree is the whole file system, so an absolute path names a file in it.
    pub absolute_paths: bool,
    /// Without `sortOptions`, sort by kind as the command does. Otherwise objects stay in the order given.
    pub legacy_order: bool,
    /// Label every object with `app.kubernetes.io/managed-by`.
    pub managed_by_label: bool,
}

/// A finished object.
#[derive(Debug, Clone, PartialEq)]
pub struct Built {
    pub value: Value,
    /// Where it was declared or generated: a path in the tree, or the URL of something remote.
    pub file: Str,
    pub line: usize,
}

/// Builds the kustomization in `directory`.
pub fn build(files: &Files, directory: &str, options: &Options, host: &dyn Host) -> Result<Vec<Built>> {
    located(files, || {
        let loader = Loader::new(files, directory)?;
        let context = Context::new(options, host);
        run(&loader, &Kustomization::load(&loader, &context)?, Accumulated::default(), &context)
    })
}

/// Builds the kustomization in a remote repository.
pub fn build_remote(address: &str, options: &Options, host: &dyn Host) -> Result<Vec<Built>> {
    let (nothing, context) = (Files::new(MemoryTree::default()), Context::new(options, host));
    let start = Loader::new(&nothing, "")?;
    let loader = start.enter(address, &context)?;
    run(&loader, &Kustomization::load(&loader, &context)?, Accumulated::default(), &context)
}

/// Builds `kustomization` as if it were the kustomization file of `directory`.
pub fn build_with(
    files: &Files,
    directory: &str,
    options: &Options,
    host: &dyn Host,
    kustomization: &Value,
) -> Result<Vec<Built>> {
    located(files, || {
        let loader = Loader::new(files, directory)?;
        let name = FILE_NAMES.into_iter().find(|name| loader.has_file(name)).unwrap_or(FILE_NAMES[0]);
        let kustomization = Kustomization::new(kustomization.clone(), name, loader.site_of(name))?;
        run(&loader, &kustomization, Accumulated::default(), &Context::new(options, host))
    })
}

/// The checked fields of the kustomization file in `directory`, or `None` if it has none.
pub fn read_kustomization(files: &Files, directory: &str) -> Result<Option<Value>> {
    located(files, || {
        let loader = Loader::new(files, directory)?;
        Ok(Kustomization::find(&loader, &Context::new(&Options::default(), &LocalOnly))?.map(|found| found.fields))
    })
}

/// Passes objects through a kustomization that names no files, such as a Helm post-renderer.
///
/// A patch's effect can depend on how a value was spelled. Here a string counts as quoted only if it has to be,
/// and a null as a key with no value. [`transform_text`] is exact.
pub fn transform(objects: Vec<Value>, kustomization: &Value) -> Result<Vec<Value>> {
    transform_resources(kustomization, |context| {
        let resource = |mut object| {
            round_trip::restore_quotes(&mut object);
            Resource::new(object, Site::default(), context)
        };
        Ok(objects.into_iter().map(resource).collect())
    })
}

/// Like [`transform`], for manifests as they are written.
pub fn transform_text(manifests: &[impl AsRef<str>], kustomization: &Value) -> Result<Vec<Value>> {
    transform_resources(kustomization, |context| {
        let mut resources = Vec::new();
        for text in manifests {
            resources.extend(manifest::read_inline(text.as_ref(), &Site::default(), context)?);
        }
        Ok(resources)
    })
}

/// A document in [kustomize's dialect](forelook_yaml::Dialect::Kustomize) as it comes out when nothing transforms it.
///
/// Each time that kustomize's library writes a folded scalar, it doubles some line breaks; `refoldings` says how often.
pub fn written_out(mut document: Value, refoldings: usize) -> Result<Value> {
    round_trip::settle_refolding(&mut document, refoldings)
        .and_then(|()| round_trip::reread_strings(&mut document))
        .map_err(|error| error.about(scalar::text(&document["kind"])))?;
    Ok(document)
}

/// Whether a patch with this `target` would apply to `object`.
pub fn selects(target: &Value, object: &Value) -> Result<bool> {
    let options = Options::default();
    let resource = Resource::new(object.clone(), Site::default(), &Context::new(&options, &LocalOnly));
    Ok(!selector::Selector::new(target)?.select(&mut resources::Resources::from_unique(vec![resource])?).is_empty())
}

fn transform_resources(
    kustomization: &Value,
    read: impl FnOnce(&Context) -> Result<Vec<Resource>>,
) -> Result<Vec<Value>> {
    let (nothing, options) = (Files::new(MemoryTree::default()), Options::default());
    let context = Context::new(&options, &LocalOnly);
    let mut kustomization = Kustomization::new(kustomization.clone(), FILE_NAMES[0], Site::default())?;
    kustomization.fields.make_map().entry("resources").make_list();
    let start =
        Accumulated { resources: resources::Resources::from_unique(read(&context)?)?, ..Accumulated::default() };
    let built = run(&Loader::new(&nothing, "")?, &kustomization, start, &context)?;
    Ok(built.into_iter().map(|built| built.value).collect())
}

fn run(
    loader: &Loader,
    kustomization: &Kustomization,
    mut accumulated: Accumulated,
    context: &Context,
) -> Result<Vec<Built>> {
    Layer::top(context, loader, kustomization).accumulate(&mut accumulated)?;
    finish::finish(accumulated, kustomization, context)
}

fn located<T>(files: &Files, action: impl FnOnce() -> Result<T>) -> Result<T> {
    action().map_err(|error| error.locate(|path| Some(loader::File::read(files, path).ok()?.text().ok()?.into_owned())))
}
