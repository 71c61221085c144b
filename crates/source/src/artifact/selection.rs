//! The patterns by which an ArtifactGenerator selects and excludes files.

use forelook_golang::glob::Glob;
use forelook_tree::{Files, Kind, path};
use forelook_yaml::Value;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Error;

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', ']'])
}

/// The directory that a pattern names before its first wildcard.
pub fn literal_prefix(pattern: &str) -> String {
    pattern
        .split('/')
        .take_while(|name| !is_glob(name))
        .fold(String::new(), |at, name| path::join(&at, name).unwrap_or(at))
}

/// What Go's `fs.Glob` finds. To it `**` is just `*`; a directory that matches is then copied whole.
pub fn shallow_matches(files: &Files, pattern: &str) -> Result<Vec<(String, Kind)>, Error> {
    let mut found = vec![(String::new(), Kind::Directory)];
    let has_wildcard = |name: &str| name.contains(['*', '?', '[', '\\']);
    // `.` is a valid directory to start from, and `./a` is not.
    let from_root = pattern.strip_prefix("./").filter(|rest| rest.split('/').next().is_some_and(has_wildcard));
    for name in from_root.unwrap_or(pattern).split('/') {
        let glob = Glob::new(name).map_err(|_| malformed(pattern))?;
        for (directory, _) in std::mem::take(&mut found).into_iter().filter(|(_, kind)| *kind == Kind::Directory) {
            if has_wildcard(name) {
                let listing = files.list(&directory)?;
                let matching = listing.iter().filter(|entry| glob.matches(&entry.name));
                found.extend(matching.map(|entry| (path::child(&directory, &entry.name), entry.kind)));
            } else if !matches!(name, "" | "." | "..") {
                let child = path::child(&directory, name);
                found.extend(files.kind(&child)?.map(|kind| (child, kind)));
            }
        }
    }
    Ok(found)
}

/// The files that match a pattern in which `**` spans directories.
pub fn deep_matches(files: &Files, pattern: &str) -> Result<Vec<(String, Kind)>, Error> {
    let globs = compile([pattern])?;
    let root = literal_prefix(pattern.split('{').next().unwrap_or_default().rsplit_once('/').unwrap_or_default().0);
    let all = if files.kind(&root)? == Some(Kind::Directory) { files.walk(&root)? } else { Vec::new() };
    Ok(all.into_iter().filter(|file| globs.is_match(file)).map(|file| (file, Kind::File)).collect())
}

pub struct Excludes {
    paths: GlobSet,
    /// A pattern with no `/` also excludes by name, at any depth.
    names: GlobSet,
}

impl Excludes {
    pub fn new(patterns: &[Value]) -> Result<Self, Error> {
        let patterns = || patterns.iter().map(Value::text);
        // In the controller's dialect `a/**` matches `a` itself.
        let directories = patterns().filter_map(|pattern| pattern.strip_suffix("/**"));
        Ok(Self {
            paths: compile(patterns().chain(directories))?,
            names: compile(patterns().filter(|pattern| !pattern.contains('/')))?,
        })
    }

    /// A pattern may be written from the source's root, or from `base`, where the copy starts.
    pub fn cover(&self, path: &str, base: &str) -> bool {
        let from_base = path::strip(base, path).filter(|relative| !relative.is_empty());
        !self.paths.is_empty()
            && (self.paths.is_match(path)
                || self.names.is_match(path::file_name(path))
                || from_base.is_some_and(|path| self.paths.is_match(path)))
    }
}

fn compile<'p>(patterns: impl IntoIterator<Item = &'p str>) -> Result<GlobSet, Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let glob =
            GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).empty_alternates(true).build();
        set.add(glob.map_err(|_| malformed(pattern))?);
    }
    set.build().map_err(|error| Error::invalid("", error))
}

fn malformed(pattern: &str) -> Error {
    Error::invalid("", format!("the pattern `{pattern}` is malformed"))
}
