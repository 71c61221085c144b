//! A tree put together in memory, from bytes and from the files of other trees.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use crate::{Bytes, ContentId, Entry, Error, Files, Kind, Listing, Tree, path};

/// Directories exist by holding files.
#[derive(Clone, Default)]
pub struct MemoryTree {
    files: BTreeMap<String, Content>,
}

#[derive(Clone)]
enum Content {
    Bytes(Bytes),
    /// A file of another tree, read only when asked for.
    Copy(Arc<dyn Tree>, String),
}

impl MemoryTree {
    /// Adds or replaces a file.
    pub fn insert(&mut self, path: impl Into<String>, content: impl Into<Bytes>) {
        self.files.insert(path.into(), Content::Bytes(content.into()));
    }

    /// Adds or replaces a file with the regular file `from` of `source`.
    pub fn insert_copy(&mut self, path: impl Into<String>, source: &Files, from: impl Into<String>) {
        self.files.insert(path.into(), Content::Copy(source.tree().clone(), from.into()));
    }

    fn first_from(&self, start: &str) -> Option<&str> {
        self.files.range::<str, _>((Bound::Included(start), Bound::Unbounded)).next().map(|(path, _)| path.as_str())
    }
}

impl Tree for MemoryTree {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        if self.files.contains_key(path) {
            return Ok(Some(Kind::File));
        }
        let prefix = format!("{path}/");
        let is_directory = path.is_empty() || self.first_from(&prefix).is_some_and(|first| first.starts_with(&prefix));
        Ok(is_directory.then_some(Kind::Directory))
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        match self.files.get(path).ok_or_else(|| Error::not_found(path))? {
            Content::Bytes(bytes) => Ok(bytes.clone()),
            Content::Copy(tree, from) => tree.read(from),
        }
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        let prefix = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let mut entries = Vec::new();
        let mut start = prefix.clone();
        while let Some(rest) = self.first_from(&start).and_then(|next| next.strip_prefix(&prefix)) {
            // `0` follows `/`, so a directory's files are skipped in one step.
            let (name, kind, after) = match rest.split_once('/') {
                Some((name, _)) => (name, Kind::Directory, '0'),
                None => (rest, Kind::File, '\0'),
            };
            start = format!("{prefix}{name}{after}");
            entries.push(Entry { name: name.into(), kind });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        Ok(entries.into())
    }

    fn may_have_links(&self) -> bool {
        false
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        let Content::Copy(tree, from) = self.files.get(path)? else { return None };
        tree.content_id(from)
    }

    fn origin(&self, path: &str) -> String {
        match self.files.get(path) {
            Some(Content::Copy(tree, from)) => tree.origin(from),
            _ => path.into(),
        }
    }
}

/// Paths are cleaned, and one that climbs out of the root is left out.
impl<P: AsRef<str>, B: Into<Bytes>> FromIterator<(P, B)> for Files {
    fn from_iter<I: IntoIterator<Item = (P, B)>>(files: I) -> Self {
        let files = files
            .into_iter()
            .filter_map(|(name, content)| Some((path::join("", name.as_ref())?, Content::Bytes(content.into()))));
        Self::new(MemoryTree { files: files.collect() })
    }
}
