//! The folder in which an ArtifactGenerator puts an artifact together.

use std::collections::{BTreeMap, BTreeSet};

use forelook_tree::{Bytes, ContentId, Entry, Error, Files, Kind, Listing, MemoryTree, Tree, path};

/// Unlike a bare [`MemoryTree`], it can hold an empty directory, and no path is both a file and a directory.
#[derive(Default)]
pub struct Staging {
    files: MemoryTree,
    /// Each directory's subdirectories.
    directories: BTreeMap<String, BTreeSet<Box<str>>>,
}

impl Staging {
    pub fn is_directory(&self, path: &str) -> bool {
        path.is_empty() || self.directories.contains_key(path)
    }

    pub fn create_directory(&mut self, directory: &str) -> Result<(), Error> {
        if self.is_directory(directory) {
            return Ok(());
        }
        if self.files.kind(directory)?.is_some() {
            return Err(Error::NotDirectory(directory.into()));
        }
        let (parent, name) = path::split(directory);
        self.create_directory(parent)?;
        self.directories.entry(parent.into()).or_default().insert(name.into());
        self.directories.insert(directory.into(), BTreeSet::new());
        Ok(())
    }

    pub fn write(&mut self, file: &str, content: impl Into<Bytes>) -> Result<(), Error> {
        self.make_room(file).map(|()| self.files.insert(file, content))
    }

    pub fn copy(&mut self, file: &str, source: &Files, from: &str) -> Result<(), Error> {
        self.make_room(file).map(|()| self.files.insert_copy(file, source, from))
    }

    fn make_room(&mut self, file: &str) -> Result<(), Error> {
        if self.is_directory(file) {
            Err(Error::IsDirectory(file.into()))
        } else {
            self.create_directory(path::parent(file))
        }
    }
}

impl Tree for Staging {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        if self.is_directory(path) { Ok(Some(Kind::Directory)) } else { self.files.kind(path) }
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.files.read(path)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        let directories = self.directories.get(directory).into_iter().flatten();
        let mut entries: Vec<_> = directories.map(|name| Entry { name: name.clone(), kind: Kind::Directory }).collect();
        entries.extend(self.files.list(directory)?.iter().filter(|entry| entry.kind == Kind::File).cloned());
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries.into())
    }

    fn may_have_links(&self) -> bool {
        false
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        self.files.content_id(path)
    }

    fn origin(&self, path: &str) -> String {
        self.files.origin(path)
    }
}
