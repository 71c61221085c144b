//! The handle that every engine reads through.

use std::borrow::Cow;
use std::sync::Arc;

use crate::reads::Question;
use crate::{Bytes, Error, Recorder, path};

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    /// Seen only in listings and by a [`Tree`]: [`Files`] follows links.
    Symlink,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: Box<str>,
    pub kind: Kind,
}

/// A directory's entries in byte order of their names.
pub type Listing = Arc<[Entry]>;

/// The Git object name of a file or directory. Equal names mean equal content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ContentId(pub(crate) gix::ObjectId);

impl std::fmt::Display for ContentId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// A store of files that does not change. No path given to it leads through a link.
pub trait Tree: Send + Sync {
    /// What is at `path`, without following a link there.
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error>;

    /// The content of a file, or the target of a link.
    fn read(&self, path: &str) -> Result<Bytes, Error>;

    fn list(&self, directory: &str) -> Result<Listing, Error>;

    fn may_have_links(&self) -> bool {
        true
    }

    /// Lets two files or directories be compared without reading both.
    fn content_id(&self, _path: &str) -> Option<ContentId> {
        None
    }

    /// Whether `directory` is another Git repository.
    fn is_submodule(&self, _directory: &str) -> bool {
        false
    }

    /// The path to show to the user: for a copied file, where it came from.
    fn origin(&self, path: &str) -> String {
        path.into()
    }

    /// Why something that the user can see at `path` is not in this tree.
    fn why_absent(&self, _path: &str) -> Option<String> {
        None
    }
}

/// A tree whose links are followed, though never out of it. Cloning is cheap.
#[derive(Clone)]
pub struct Files {
    tree: Arc<dyn Tree>,
    recorder: Option<Recorder>,
}

impl std::fmt::Debug for Files {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Files").finish_non_exhaustive()
    }
}

impl Files {
    pub fn new(tree: impl Tree + 'static) -> Self {
        Self { tree: Arc::new(tree), recorder: None }
    }

    /// The store itself, to build a view on. Reading it directly is not recorded.
    pub fn tree(&self) -> &Arc<dyn Tree> {
        &self.tree
    }

    /// The same files, with every read reported to `recorder`.
    pub fn recorded_by(&self, recorder: &Recorder) -> Self {
        Self { tree: self.tree.clone(), recorder: Some(recorder.clone()) }
    }

    fn ask(&self, question: Question, path: &str) -> &dyn Tree {
        if let Some(recorder) = &self.recorder {
            recorder.record(question, path);
        }
        &*self.tree
    }

    /// Where `path` leads once links are followed, and what is there.
    pub fn resolve<'p>(&self, path: &'p str) -> Result<Option<(Cow<'p, str>, Kind)>, Error> {
        if !self.tree.may_have_links() {
            return Ok(self.ask(Question::Kind, path).kind(path)?.map(|kind| (path.into(), kind)));
        }
        let mut resolved = String::with_capacity(path.len());
        let found = self.follow(&mut resolved, path, &mut 0, path)?;
        Ok(found.map(|kind| (resolved.into(), kind)))
    }

    /// Walks `rest` from the directory `at`, leaving `at` where it ends.
    fn follow(&self, at: &mut String, rest: &str, links: &mut usize, asked: &str) -> Result<Option<Kind>, Error> {
        let mut kind = Some(Kind::Directory);
        for name in rest.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if kind != Some(Kind::Directory) {
                return Ok(None);
            }
            let directory_length = at.len();
            if name == ".." {
                *at = path::join(at, name).ok_or_else(|| Error::OutsideRoot(self.origin(asked)))?;
                continue;
            }
            path::push(at, name);
            kind = self.ask(Question::Kind, at).kind(at)?;
            if kind == Some(Kind::Symlink) {
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(Error::LinkLoop(self.origin(asked)));
                }
                let target = self.ask(Question::Content, at).read(at)?;
                let target = String::from_utf8_lossy(&target);
                if target.starts_with('/') {
                    return Err(Error::OutsideRoot(self.origin(asked)));
                }
                at.truncate(directory_length);
                kind = self.follow(at, &target, links, asked)?;
            }
        }
        Ok(kind)
    }

    /// Whether `path` is a file or a directory, or `None` if nothing is there.
    pub fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        Ok(self.resolve(path)?.map(|(_, kind)| kind))
    }

    /// The error for a `path` that is not there, with the reason if the tree knows one.
    pub fn not_found(&self, path: &str) -> Error {
        Error::NotFound { path: self.origin(path), reason: self.tree.why_absent(path) }
    }

    pub fn read(&self, path: &str) -> Result<Bytes, Error> {
        match self.resolve(path)?.ok_or_else(|| self.not_found(path))? {
            (_, Kind::Directory) => Err(Error::IsDirectory(self.origin(path))),
            (file, _) => self.ask(Question::Content, &file).read(&file),
        }
    }

    pub fn list(&self, directory: &str) -> Result<Listing, Error> {
        match self.resolve(directory)?.ok_or_else(|| self.not_found(directory))? {
            (resolved, Kind::Directory) => self.ask(Question::Listing, &resolved).list(&resolved),
            _ => Err(Error::NotDirectory(self.origin(directory))),
        }
    }

    /// Every regular file under `directory`, depth first in name order. Links are left out.
    pub fn walk(&self, directory: &str) -> Result<Vec<String>, Error> {
        let mut found = Vec::new();
        let mut pending = vec![(directory.to_owned(), Kind::Directory)];
        while let Some((next, kind)) = pending.pop() {
            match kind {
                Kind::File => found.push(next),
                Kind::Directory => {
                    pending.extend(
                        self.list(&next)?.iter().rev().map(|entry| (path::child(&next, &entry.name), entry.kind)),
                    );
                }
                Kind::Symlink => {}
            }
        }
        Ok(found)
    }

    /// The path to show to the user.
    pub fn origin(&self, path: &str) -> String {
        self.tree.origin(path)
    }
}

/// Finds `name` in a listing.
pub(crate) fn position(listing: &[Entry], name: &str) -> Option<usize> {
    listing.binary_search_by(|entry| (*entry.name).cmp(name)).ok()
}
