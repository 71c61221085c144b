//! What a step asked of its files, so that the same can be asked of another revision.

use std::sync::{Arc, Mutex, PoisonError};

use crate::files::position;
use crate::{Entry, Error, Files, Kind, Listing, Tree, path};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Question {
    Kind,
    Content,
    Listing,
}

type Read = (Box<str>, Question);

/// Collects reads; see [`Files::recorded_by`].
#[derive(Debug, Clone, Default)]
pub struct Recorder(Arc<Mutex<Vec<Read>>>);

impl Recorder {
    pub(crate) fn record(&self, question: Question, path: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((path.into(), question));
    }

    /// What has been read so far.
    pub fn take(&self) -> Reads {
        let mut reads = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        reads.sort_unstable();
        reads.dedup();
        Reads(reads)
    }
}

/// Each file read, directory listed and path looked for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reads(Vec<Read>);

impl Reads {
    /// The files whose content was read.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, question)| *question == Question::Content).map(|(path, _)| &**path)
    }

    /// Every path that was asked about.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| &**path)
    }

    /// The paths, in order, for which `other` would give another answer than `read` did.
    /// With none, whatever made these reads would do exactly the same on `other`.
    pub fn differences(&self, read: &Files, other: &Files) -> Vec<String> {
        if Arc::ptr_eq(read.tree(), other.tree()) {
            return Vec::new();
        }
        let (read, other) = (&**read.tree(), &**other.tree());
        let mut differences = Vec::new();
        for (path, question) in &self.0 {
            // The kind of each path is asked before its content, so a difference there is already listed.
            let is_same_kind = read.kind(path) == other.kind(path);
            match question {
                Question::Kind if !is_same_kind => differences.push(path.to_string()),
                Question::Content if is_same_kind && !is_same_content(read, other, path) => {
                    differences.push(path.to_string());
                }
                Question::Listing if is_same_kind => differences.extend(unshared_entries(read, other, path)),
                _ => {}
            }
        }
        differences.sort_unstable();
        differences.dedup();
        differences
    }
}

/// Every file and link, in order, that only one of two trees has or that differs between them.
pub fn changed_files(one: &Files, other: &Files) -> Result<Vec<String>, Error> {
    let trees = [&**one.tree(), &**other.tree()];
    let mut changed = Vec::new();
    let mut pending = vec![(String::new(), trees.map(|tree| tree.kind("").ok().flatten()))];
    while let Some((path, kinds)) = pending.pop() {
        let list = |side: usize| match kinds[side] {
            Some(Kind::Directory) => trees[side].list(&path),
            _ => Ok(Listing::default()),
        };
        if kinds.contains(&Some(Kind::Directory)) {
            let (one, other) = (list(0)?, list(1)?);
            let children = paired(&one, &other).filter(|(name, _)| *name != ".git");
            pending.extend(children.map(|(name, kinds)| (path::child(&path, name), kinds)));
        }
        let is_file = kinds.iter().flatten().any(|kind| *kind != Kind::Directory);
        if is_file && (kinds[0] != kinds[1] || !is_same_content(trees[0], trees[1], &path)) {
            changed.push(path);
        }
    }
    changed.sort_unstable();
    Ok(changed)
}

/// Each name in either listing, with what it is in each.
fn paired<'l>(one: &'l [Entry], other: &'l [Entry]) -> impl Iterator<Item = (&'l str, [Option<Kind>; 2])> {
    let kind_in = |listing: &[Entry], name: &str| position(listing, name).map(|index| listing[index].kind);
    let only_in_other = other.iter().filter(move |entry| kind_in(one, &entry.name).is_none());
    let in_one = one.iter().map(move |entry| (&*entry.name, [Some(entry.kind), kind_in(other, &entry.name)]));
    in_one.chain(only_in_other.map(|entry| (&*entry.name, [None, Some(entry.kind)])))
}

fn is_same_content(one: &dyn Tree, other: &dyn Tree, path: &str) -> bool {
    match one.content_id(path).and_then(|id| Some((id, other.content_id(path)?))) {
        Some((one, other)) => one == other,
        None => one.read(path) == other.read(path),
    }
}

fn unshared_entries(one: &dyn Tree, other: &dyn Tree, directory: &str) -> Vec<String> {
    let (Ok(one), Ok(other)) = (one.list(directory), other.list(directory)) else { return vec![directory.into()] };
    if one == other {
        return Vec::new();
    }
    paired(&one, &other).filter(|(_, [a, b])| a != b).map(|(name, _)| path::child(directory, name)).collect()
}
