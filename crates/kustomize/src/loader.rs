//! Reads what a kustomization names, and decides what it may not.

use std::borrow::Cow;

use forelook_tree::{Bytes, Files, Kind, path};
use forelook_yaml::{Dialect, Value};

use crate::context::Context;
use crate::error::{Error, Result, Site, fail};
use crate::fields::{self, Rules, Shape};
use crate::git_base::{GitBase, strip_prefix_in_any_case};
use crate::{Options, limits};

#[derive(Debug, Clone)]
pub struct File {
    pub bytes: Bytes,
    pub site: Site,
}

impl File {
    pub fn read(files: &Files, path: &str) -> Result<Self> {
        Ok(Self { bytes: files.read(path).map_err(Error::new)?, site: Site { file: path.into(), line: 1 } })
    }

    pub fn text(&self) -> Result<Cow<'_, str>> {
        limits::check_before_parsing(&self.bytes).map_err(|error| error.at(&self.site))?;
        forelook_yaml::decode(&self.bytes).map_err(|error| Error::syntax(&error, &self.site))
    }

    pub fn parse(&self) -> Result<Value> {
        forelook_yaml::parse(&self.text()?, Dialect::Kubernetes).map_err(|error| Error::syntax(&error, &self.site))
    }

    pub fn parse_json_or_yaml(&self) -> Result<Value> {
        if !self.bytes.starts_with(b"{") {
            return self.parse();
        }
        forelook_yaml::json::parse(&self.text()?).map_err(|error| Error::syntax(&error, &self.site))
    }

    pub fn parse_checked(&self, shape: Shape, rules: Rules) -> Result<Value> {
        let mut value = self.parse()?;
        fields::check(&mut value, shape, rules).map_err(|error| error.at(&self.site))?;
        Ok(value)
    }
}

pub enum Entry<'a> {
    File(File),
    Directory(Loader<'a>),
}

/// Stands in the directory of one kustomization.
pub struct Loader<'a> {
    files: Files,
    /// With links resolved.
    directory: String,
    /// Set within a remote repository.
    remote: Option<GitBase>,
    /// The address by which this directory was reached, if it is the first in its repository.
    address: Option<String>,
    parent: Option<&'a Loader<'a>>,
}

fn is_url(entry: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| strip_prefix_in_any_case(entry, scheme).is_some())
}

/// A URL without its user, password and query, any of which may be a credential.
fn printable(url: &str) -> String {
    let url = url.split('?').next().unwrap_or(url);
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let host_start = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}

fn resolve_directory(files: &Files, directory: &str) -> Result<String> {
    match files.resolve(directory).map_err(Error::new)? {
        Some((resolved, Kind::Directory)) => Ok(resolved.into_owned()),
        Some(_) => fail!("`{}` is a file, not a directory", files.origin(directory)),
        None => Err(Error::new(files.not_found(directory))),
    }
}

impl<'a> Loader<'a> {
    pub fn new(files: &Files, directory: &str) -> Result<Self> {
        Ok(Self {
            directory: resolve_directory(files, directory)?,
            files: files.clone(),
            remote: None,
            address: None,
            parent: None,
        })
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn directory(&self) -> &str {
        &self.directory
    }

    /// The directory as the user would name it.
    pub fn label(&self) -> String {
        match self.remote {
            Some(_) => self.site(&self.directory).file.into(),
            None => {
                Some(self.files.origin(&self.directory)).filter(|label| !label.is_empty()).unwrap_or_else(|| ".".into())
            }
        }
    }

    fn site(&self, path: &str) -> Site {
        let file = match &self.remote {
            Some(base) if base.reference.is_empty() => format!("{}//{path}", printable(&base.repository)).into(),
            Some(base) => format!("{}//{path}?ref={}", printable(&base.repository), base.reference).into(),
            None => path.into(),
        };
        Site { file, line: 1 }
    }

    pub fn site_of(&self, name: &str) -> Site {
        self.site(&path::child(&self.directory, name))
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.files.kind(&path::child(&self.directory, name)).is_ok_and(|kind| kind == Some(Kind::File))
    }

    fn path_of(&self, entry: &str, options: &Options) -> Result<String> {
        if entry.starts_with('/') && (!options.absolute_paths || self.remote.is_some()) {
            fail!("`{entry}` is an absolute path, which leads outside the root of its source");
        }
        path::join(&self.directory, entry)
            .ok_or_else(|| Error::new(format_args!("`{entry}` leads outside the root of its source")))
    }

    fn resolve(&self, entry: &str, options: &Options) -> Result<(String, Kind)> {
        let path = self.path_of(entry, options)?;
        match self.files.resolve(&path).map_err(Error::new)? {
            Some((resolved, kind)) => Ok((resolved.into_owned(), kind)),
            None => Err(Error::new(self.files.not_found(&path))),
        }
    }

    pub fn find_directory(&self, entry: &str, options: &Options) -> Option<String> {
        self.resolve(entry, options).ok().filter(|(_, kind)| *kind == Kind::Directory).map(|(path, _)| path)
    }

    /// A file by its path or URL.
    pub fn read(&self, entry: &str, context: &Context) -> Result<File> {
        if !is_url(entry) {
            return self.read_resolved(entry, &self.resolve(entry, context.options)?.0, context);
        }
        let bytes = context.host.remote_file(entry).map_err(Error::new)?;
        context.budget.spend(bytes.len())?;
        Ok(File { bytes: bytes.into(), site: Site { file: printable(entry).into(), line: 1 } })
    }

    fn read_resolved(&self, entry: &str, path: &str, context: &Context) -> Result<File> {
        if !path::contains(&self.directory, path) {
            if self.remote.is_some() {
                fail!("`{entry}` is outside the directory of its kustomization, which a remote base may not leave");
            } else if context.options.root_only {
                fail!(
                    "`{entry}` is outside the directory of its kustomization; `--load-restrictor=LoadRestrictionsNone` allows that"
                );
            }
        }
        let bytes = self.files.read(path).map_err(Error::new)?;
        context.budget.spend(bytes.len())?;
        Ok(File { bytes, site: self.site(path) })
    }

    /// An entry of `resources`. It is a file if it can be read as one.
    pub fn open(&'a self, entry: &str, context: &Context) -> Result<Entry<'a>> {
        if let Some(base) = GitBase::parse(entry) {
            // An address that marks where its repository ends is not worth a request for a file.
            let is_marked =
                entry.contains("?ref=") || base.repository.ends_with(".git") || entry.matches("//").count() > 1;
            let is_manifest = [".yaml", ".yml", ".json"].iter().any(|extension| base.directory.ends_with(extension));
            if is_url(entry) && is_marked && !is_manifest {
                return self.enter(entry, context).map(Entry::Directory);
            }
            return match self.read(entry, context) {
                Err(error) if is_manifest => Err(error),
                Err(_) => self.enter(entry, context).map(Entry::Directory),
                file => file.map(Entry::File),
            };
        }
        if is_url(entry) {
            return self.read(entry, context).map(Entry::File);
        }
        match self.resolve(entry, context.options)? {
            (directory, Kind::Directory) => self.enter_local(entry, directory).map(Entry::Directory),
            (path, _) => self.read_resolved(entry, &path, context).map(Entry::File),
        }
    }

    /// The directory of a base or a component, by its path or remote address.
    pub fn enter(&'a self, entry: &str, context: &Context) -> Result<Self> {
        let Some(base) = GitBase::parse(entry) else {
            return self.enter_local(entry, resolve_directory(&self.files, &self.path_of(entry, context.options)?)?);
        };
        self.check_depth()?;
        if let Some(earlier) =
            self.chain().filter_map(|loader| loader.address.as_ref()).find(|earlier| earlier.starts_with(entry))
        {
            fail!("cycle among bases: `{}` is included from within `{}`", printable(entry), printable(earlier));
        }
        let files = context.host.git_repository(&base).map_err(Error::new)?;
        let directory =
            resolve_directory(&files, &base.directory).map_err(|error| error.about(printable(&base.repository)))?;
        Ok(Self { files, directory, remote: Some(base), address: Some(entry.into()), parent: Some(self) })
    }

    fn enter_local(&'a self, entry: &str, directory: String) -> Result<Self> {
        if entry.is_empty() || entry.starts_with('/') {
            fail!("the path of a base must be relative and not empty");
        }
        self.check_depth()?;
        for loader in self.chain() {
            if path::contains(&directory, &loader.directory) {
                fail!("cycle among bases: `{entry}` is or contains `{}`, which is being built", loader.label());
            } else if loader.address.is_some() {
                break;
            }
        }
        Ok(Self {
            files: self.files.clone(),
            directory,
            remote: self.remote.clone(),
            address: None,
            parent: Some(self),
        })
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |loader| loader.parent)
    }

    fn check_depth(&self) -> Result<()> {
        if self.chain().count() >= limits::BASE_DEPTH {
            fail!("bases are nested deeper than the limit of {} levels", limits::BASE_DEPTH);
        }
        Ok(())
    }
}
