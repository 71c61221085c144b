//! Where two trees differ.

use std::sync::Arc;

use foldhash::HashSet;

use crate::files::position;
use crate::{Bytes, ContentId, Entry, Error, Files, Kind, Listing, Tree, path};

#[derive(Debug, Default)]
pub struct Changes {
    files: Vec<String>,
    /// The paths that differ, and every directory above one.
    touched: HashSet<Box<str>>,
}

impl Changes {
    pub fn between(one: &Files, other: &Files) -> Result<Self, Error> {
        let trees = [&**one.tree(), &**other.tree()];
        let mut changes = Self::default();
        let mut pending = vec![(String::new(), trees.map(|tree| tree.kind("").ok().flatten()))];
        while let Some((path, kinds)) = pending.pop() {
            let is_file = kinds.iter().flatten().any(|kind| *kind != Kind::Directory);
            let is_same = |trees: [&dyn Tree; 2]| match is_file {
                true => is_same_content(trees[0], trees[1], &path),
                false => trees[0].content_id(&path).is_some_and(|id| trees[1].content_id(&path) == Some(id)),
            };
            if kinds[0] == kinds[1] && is_same(trees) {
                continue;
            }
            let list = |side: usize| match kinds[side] {
                // The other side's commit of a submodule need not have been fetched. Only reading it is an error.
                Some(Kind::Directory) if trees[side].is_submodule(&path) => Ok(trees[side].list(&path).ok()),
                Some(Kind::Directory) => trees[side].list(&path).map(Some),
                _ => Ok(Some(Listing::default())),
            };
            let listings = [list(0)?, list(1)?];
            if is_file || kinds[0] != kinds[1] || listings.contains(&None) {
                changes.touched.extend(path::ancestors(&path).map(Box::from));
            }
            let [one, other] = listings.map(Option::unwrap_or_default);
            let children = paired(&one, &other).filter(|(name, _)| *name != ".git");
            pending.extend(children.map(|(name, kinds)| (path::child(&path, name), kinds)));
            changes.files.extend(is_file.then_some(path));
        }
        changes.files.sort_unstable();
        Ok(changes)
    }

    /// Every file and link, in order, that only one tree has or that differs between them.
    pub fn files(&self) -> &[String] {
        &self.files
    }

    /// Whether anything differs at or below `path`.
    pub fn touch(&self, path: &str) -> bool {
        self.touched.contains(path)
    }

    /// The tree `own`, read from `other` wherever they are the same, so that no file is fetched or unpacked twice.
    pub fn sharing(self: &Arc<Self>, own: &Files, other: &Files) -> Files {
        Files::new(Shared { changes: self.clone(), own: own.tree().clone(), other: other.tree().clone() })
    }
}

struct Shared {
    changes: Arc<Changes>,
    own: Arc<dyn Tree>,
    other: Arc<dyn Tree>,
}

impl Shared {
    fn at(&self, path: &str) -> &dyn Tree {
        if self.changes.touch(path) { &*self.own } else { &*self.other }
    }
}

impl Tree for Shared {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        self.at(path).kind(path)
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.at(path).read(path)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        self.at(directory).list(directory)
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        self.at(path).content_id(path)
    }

    fn is_submodule(&self, directory: &str) -> bool {
        self.at(directory).is_submodule(directory)
    }

    fn why_absent(&self, path: &str) -> Option<String> {
        self.at(path).why_absent(path)
    }
}

/// Each name in either listing, with what it is in each.
pub(crate) fn paired<'l>(one: &'l [Entry], other: &'l [Entry]) -> impl Iterator<Item = (&'l str, [Option<Kind>; 2])> {
    let kind_in = |listing: &[Entry], name: &str| position(listing, name).map(|index| listing[index].kind);
    let only_in_other = other.iter().filter(move |entry| kind_in(one, &entry.name).is_none());
    let in_one = one.iter().map(move |entry| (&*entry.name, [Some(entry.kind), kind_in(other, &entry.name)]));
    in_one.chain(only_in_other.map(|entry| (&*entry.name, [None, Some(entry.kind)])))
}

pub(crate) fn is_same_content(one: &dyn Tree, other: &dyn Tree, path: &str) -> bool {
    match one.content_id(path).and_then(|id| Some((id, other.content_id(path)?))) {
        Some((one, other)) => one == other,
        None => one.read(path) == other.read(path),
    }
}
