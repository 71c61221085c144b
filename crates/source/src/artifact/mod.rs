//! A source's files as Flux hands them to a Kustomization or a release.

mod clone;
mod expand;
mod generate;
mod ignore;
mod mount;
pub(crate) mod patterns;
mod selection;
mod staging;

pub use expand::{Expanded, expand};
use forelook_tree::{Files, Kind, Listing, path};
use forelook_yaml::Value;
pub use generate::generate;

use self::clone::Cloned;
pub use self::ignore::might_change_ignore_rules;
use self::ignore::{IgnoreFiles, Ignoring};
pub(crate) use self::mount::mount;
use crate::Error;
use crate::kinds::FluxKind;

/// What a source leaves out. The default is that of a GitRepository that says nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Rules {
    pub kind: Archiving,
    /// `spec.ignore`.
    pub ignore: String,
    pub recurse_submodules: bool,
    /// The only directories to check out, if there are any.
    pub sparse_checkout: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Archiving {
    /// Every `.sourceignore`, then `spec.ignore`, or with no rule in either, Flux's default ones.
    #[default]
    Filtered,
    /// The root's `.sourceignore`, then `spec.ignore`.
    Bucket,
    /// An OCI layer that is copied and not extracted: nothing is left out.
    Verbatim,
}

impl Rules {
    /// The rules of a source of a [`FluxKind`].
    pub fn of(source: &Value) -> Self {
        let spec = &source["spec"];
        let kind = match spec["layerSelector"]["operation"].text() {
            "copy" => Archiving::Verbatim,
            _ => FluxKind::named(source["kind"].text()).map(|kind| kind.archiving).unwrap_or_default(),
        };
        let directory = |item: &Value| item.text().strip_prefix("./").unwrap_or(item.text()).to_owned();
        Self {
            kind,
            ignore: spec["ignore"].text().into(),
            recurse_submodules: spec["recurseSubmodules"].is_true(),
            sparse_checkout: spec["sparseCheckout"].items().iter().map(directory).collect(),
        }
    }
}

/// One entry of a GitRepository's `include`.
#[derive(Debug, Clone)]
pub struct Include {
    /// The other repository's artifact.
    pub files: Files,
    pub from: String,
    pub to: String,
}

impl Include {
    /// Reads an entry of `spec.include`, given the artifact of the repository that it names.
    pub fn of(entry: &Value, files: Files) -> Self {
        let to = Some(entry["toPath"].text()).filter(|to| !to.is_empty()).unwrap_or(entry["repository"]["name"].text());
        Self { files, from: entry["fromPath"].text().into(), to: to.into() }
    }
}

/// The artifact that source-controller would make of `files`. Nothing is read until it is asked for.
///
/// Links are left out, and so are directories that Git would not store. A directory that the rules merely empty stays.
pub fn view(files: &Files, rules: &Rules) -> Files {
    archived(Cloned::view(files, rules), rules)
}

/// Like [`view`], with other repositories copied in before the ignore rules apply. It also fails, as Flux does, if a
/// directory of the sparse checkout does not exist.
pub fn include(files: &Files, rules: &Rules, includes: &[Include]) -> Result<Files, Error> {
    let mut files = Cloned::view(files, rules);
    for directory in &rules.sparse_checkout {
        if files.kind(&confined(directory))?.is_none() {
            return Err(Error::invalid("", format!("the directory `{directory}` of `sparseCheckout` does not exist")));
        }
    }
    for include in includes {
        let (from, to) = (confined(&include.from), confined(&include.to));
        let kind = include.files.kind(&from)?.ok_or_else(|| include.files.not_found(&from))?;
        if files.kind(&to)?.is_some_and(|existing| existing == Kind::Directory || kind == Kind::Directory) {
            return Err(Error::invalid(
                "",
                format!("cannot include a repository at `{}`, which already exists", include.to),
            ));
        }
        files = mount(&files, to, &include.files, from);
    }
    Ok(archived(files, rules))
}

fn archived(files: Files, rules: &Rules) -> Files {
    match rules.kind {
        Archiving::Filtered => Ignoring::view(files, IgnoreFiles::Everywhere, &rules.ignore),
        Archiving::Bucket => Ignoring::view(files, IgnoreFiles::RootOnly, &rules.ignore),
        Archiving::Verbatim => files,
    }
}

/// Flux stops a `..` at the root.
fn confined(relative: &str) -> String {
    relative.split('/').fold(String::new(), |at, name| path::join(&at, name).unwrap_or_default())
}

fn left_out_as_link(link: &str) -> String {
    format!("`{link}` is a symbolic link, which Flux leaves out of a source")
}

type Test<'t> = &'t dyn Fn(&str, Kind) -> Result<bool, forelook_tree::Error>;

/// Whether any entry of a directory passes. Files are tried first, since they settle it without a walk.
fn any_entry(listing: &Listing, directory: &str, passes: Test) -> Result<bool, forelook_tree::Error> {
    let of_kind = |is_directory| listing.iter().filter(move |entry| (entry.kind == Kind::Directory) == is_directory);
    let mut verdicts =
        of_kind(false).chain(of_kind(true)).map(|entry| passes(&path::child(directory, &entry.name), entry.kind));
    verdicts.find(|verdict| *verdict != Ok(false)).unwrap_or(Ok(false))
}

/// The entries of a directory that pass. If all do, the listing is shared and not copied.
fn retain_entries(listing: Listing, directory: &str, passes: Test) -> Result<Listing, forelook_tree::Error> {
    let mut kept = Vec::with_capacity(listing.len());
    for entry in listing.iter() {
        if passes(&path::child(directory, &entry.name), entry.kind)? {
            kept.push(entry);
        }
    }
    Ok(if kept.len() == listing.len() { listing.clone() } else { kept.into_iter().cloned().collect() })
}
