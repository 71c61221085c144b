//! An ArtifactGenerator's copy operations, as source-watcher carries them out.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use forelook_tree::{Files, Kind, Tree, archive, path};
use forelook_yaml::{Dialect, Map, Value};

use super::ignore::{IgnoreFiles, Ignoring};
use super::selection::{self, Excludes};
use super::staging::Staging;
use crate::Error;

/// Builds one entry of an ArtifactGenerator's `spec.artifacts` from its sources' artifacts, given by alias.
/// Directories are listed now; a file is read only to merge or extract it, or when the result is read.
pub fn generate<A: Borrow<str> + Ord>(artifact: &Value, sources: &BTreeMap<A, Files>) -> Result<Files, Error> {
    let mut staging = Staging::default();
    for operation in artifact["copy"].items() {
        let (from, to) = (operation["from"].text(), operation["to"].text());
        let copy = |staging| {
            let (source, pattern) = locate(from, sources)?;
            let destination =
                to.strip_prefix("@artifact/").ok_or_else(|| invalid("`to` must start with @artifact/"))?;
            let copier = Copier {
                source,
                strategy: operation["strategy"].text(),
                excludes: Excludes::new(operation["exclude"].items())?,
                destination: inside(destination)?,
                is_into_directory: to.ends_with('/'),
                staging,
            };
            if selection::is_glob(pattern) { copier.copy_matches(pattern) } else { copier.copy_one(&inside(pattern)?) }
        };
        copy(&mut staging).map_err(|error| invalid(format!("cannot copy `{from}` to `{to}`: {error}")))?;
    }
    Ok(Ignoring::view(Files::new(staging), IgnoreFiles::Unread, ""))
}

/// The source and the path in `@ALIAS/PATH`.
pub(super) fn locate<'s, 't, A: Borrow<str> + Ord>(
    text: &'t str,
    sources: &'s BTreeMap<A, Files>,
) -> Result<(&'s Files, &'t str), Error> {
    let (alias, path) =
        text.strip_prefix('@').and_then(|text| text.split_once('/')).ok_or_else(|| invalid("expected @ALIAS/PATH"))?;
    Ok((sources.get(alias).ok_or_else(|| invalid(format!("no source has the alias `{alias}`")))?, path))
}

pub(super) fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::invalid("", cause)
}

fn inside(relative: &str) -> Result<String, Error> {
    Ok(path::join("", relative).ok_or_else(|| forelook_tree::Error::OutsideRoot(relative.into()))?)
}

fn is_archive(file: &str) -> bool {
    [".tar.gz", ".tgz"].iter().any(|suffix| file.to_lowercase().ends_with(suffix))
}

struct Copier<'c> {
    source: &'c Files,
    strategy: &'c str,
    excludes: Excludes,
    destination: String,
    is_into_directory: bool,
    staging: &'c mut Staging,
}

impl Copier<'_> {
    /// A directory always keeps its name. A file keeps it when the destination is a directory.
    fn copy_one(mut self, from: &str) -> Result<(), Error> {
        let within = path::child(&self.destination, path::file_name(from));
        match (self.source.kind(from)?.ok_or_else(|| self.source.not_found(from))?, self.strategy) {
            (Kind::File, _) if self.excludes.cover(from, "") => Ok(()),
            (Kind::File, "Extract") if is_archive(from) => self.extract(from),
            (_, "Extract") => Err(invalid("only a .tar.gz or .tgz file can be extracted")),
            (Kind::File, _) if self.is_into_directory || self.staging.is_directory(&self.destination) => {
                self.copy_file(from, &within)
            }
            (Kind::File, _) => self.copy_file(from, &self.destination.clone()),
            _ => self.copy_directory(from, &within, from),
        }
    }

    /// A match keeps its whole path, unless the pattern is a plain directory followed by `/**`.
    fn copy_matches(mut self, pattern: &str) -> Result<(), Error> {
        let is_extract = self.strategy == "Extract";
        let mut matches = if is_extract {
            selection::deep_matches(self.source, pattern)
        } else {
            selection::shallow_matches(self.source, pattern)
        }?;
        let base = selection::literal_prefix(pattern);
        if matches.is_empty() {
            let absent = self.source.kind(&base)?.is_none().then(|| format!(": {}", self.source.not_found(&base)));
            return Err(invalid(format!("no file matches{}", absent.unwrap_or_default())));
        }
        matches.retain(|(found, _)| !self.excludes.cover(found, &base));
        if matches.is_empty() {
            return Err(invalid("every file that matches is excluded"));
        }
        for (found, kind) in &matches {
            let relative = pattern.strip_suffix("/**").and_then(|prefix| path::strip(prefix, found)).unwrap_or(found);
            let to = path::child(&self.destination, relative);
            match kind {
                _ if is_extract && is_archive(found) => self.extract(found)?,
                _ if is_extract => {}
                Kind::Directory => self.copy_directory(found, &to, &base)?,
                _ => self.copy_file(found, &to)?,
            }
        }
        Ok(())
    }

    /// The files inside a directory overwrite others even under the `Merge` strategy.
    fn copy_directory(&mut self, from: &str, to: &str, base: &str) -> Result<(), Error> {
        self.staging.create_directory(to)?;
        for entry in self.source.list(from)?.iter() {
            let (from, to) = (path::child(from, &entry.name), path::child(to, &entry.name));
            match entry.kind {
                _ if self.excludes.cover(&from, base) => {}
                Kind::Directory => self.copy_directory(&from, &to, base)?,
                Kind::File => self.staging.copy(&to, self.source, &from)?,
                Kind::Symlink => {}
            }
        }
        Ok(())
    }

    fn copy_file(&mut self, from: &str, to: &str) -> Result<(), Error> {
        if self.strategy != "Merge" || self.staging.kind(to)? != Some(Kind::File) {
            return Ok(self.staging.copy(to, self.source, from)?);
        }
        let mut merged = read_values(&self.staging.read(to)?, &self.staging.origin(to))?;
        merge(&mut merged, &read_values(&self.source.read(from)?, &self.source.origin(from))?);
        Ok(self.staging.write(to, forelook_yaml::to_yaml(&merged.into()))?)
    }

    fn extract(&mut self, from: &str) -> Result<(), Error> {
        self.staging.create_directory(&self.destination)?;
        for (file, content) in archive::unpack_tar_gz(&self.source.read(from)?)? {
            self.staging.write(&path::child(&self.destination, &file), content)?;
        }
        Ok(())
    }
}

/// All the documents of a file, merged.
fn read_values(content: &[u8], file: &str) -> Result<Map, Error> {
    let documents = forelook_yaml::parse_all(&String::from_utf8_lossy(content), Dialect::Kubernetes);
    let mut values = Map::new();
    for document in documents.map_err(|error| invalid(format!("`{file}`: {error}")))? {
        match &document.value {
            Value::Null => {}
            Value::Map(map) => merge(&mut values, map),
            other => return Err(invalid(format!("`{file}` holds {}, and only maps can be merged", other.kind()))),
        }
    }
    Ok(values)
}

fn merge(base: &mut Map, overlay: &Map) {
    for (key, value) in overlay.iter() {
        match (base.entry(key.clone()), value) {
            (Value::Map(inner), Value::Map(overlay)) => merge(inner, overlay),
            (slot, _) => *slot = value.clone(),
        }
    }
}
