//! What is on disk once source-controller has cloned a repository.

use std::sync::Arc;

use forelook_tree::{Bytes, ContentId, Error, Files, Kind, Listing, Memo, Tree, path};

use super::Rules;

pub struct Cloned {
    tree: Arc<dyn Tree>,
    recurse_submodules: bool,
    sparse_checkout: Vec<String>,
    /// Whether a directory's entries can be reached without passing a link or a submodule that is left empty.
    is_open: Memo<bool>,
    has_content: Memo<bool>,
}

impl Cloned {
    pub fn view(files: &Files, rules: &Rules) -> Files {
        Files::new(Self {
            tree: files.tree().clone(),
            recurse_submodules: rules.recurse_submodules,
            sparse_checkout: rules.sparse_checkout.clone(),
            is_open: Memo::default(),
            has_content: Memo::default(),
        })
    }

    fn is_open(&self, directory: &str) -> Result<bool, Error> {
        if directory.is_empty() {
            return Ok(true);
        }
        self.is_open.get(directory, || {
            Ok(self.is_open(path::parent(directory))?
                && self.tree.kind(directory)? == Some(Kind::Directory)
                && (self.recurse_submodules || !self.tree.is_submodule(directory)))
        })
    }

    /// go-git compares text and not whole names, so `app` also checks out `apps`.
    fn is_checked_out(&self, path: &str) -> bool {
        self.sparse_checkout.is_empty() || self.sparse_checkout.iter().any(|prefix| path.starts_with(prefix))
    }

    fn exists(&self, path: &str, kind: Kind) -> Result<bool, Error> {
        if path::file_name(path) == ".git" {
            return Ok(false);
        }
        if kind != Kind::Directory {
            return Ok(self.is_checked_out(path));
        }
        self.has_content.get(path, || {
            if self.tree.is_submodule(path) {
                return Ok(self.is_checked_out(path));
            }
            if !self.is_checked_out(path) && !self.sparse_checkout.iter().any(|prefix| path::contains(path, prefix)) {
                return Ok(false);
            }
            super::any_entry(&self.tree.list(path)?, path, &|child, kind| self.exists(child, kind))
        })
    }
}

impl Tree for Cloned {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        if path.is_empty() {
            return Ok(Some(Kind::Directory));
        }
        let kind = if self.is_open(path::parent(path))? { self.tree.kind(path)? } else { None };
        Ok(if kind.map_or(Ok(false), |kind| self.exists(path, kind))? { kind } else { None })
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.tree.read(path)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        if !self.is_open(directory)? {
            return Ok(Listing::default());
        }
        super::retain_entries(self.tree.list(directory)?, directory, &|child, kind| self.exists(child, kind))
    }

    fn may_have_links(&self) -> bool {
        self.tree.may_have_links()
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        self.tree.content_id(path)
    }

    fn origin(&self, path: &str) -> String {
        self.tree.origin(path)
    }

    fn why_absent(&self, path: &str) -> Option<String> {
        for ancestor in path.match_indices('/').map(|(end, _)| &path[..end]) {
            if self.tree.kind(ancestor).ok()? == Some(Kind::Symlink) {
                return Some(super::left_out_as_link(&self.origin(ancestor)));
            }
            if !self.recurse_submodules && self.tree.is_submodule(ancestor) {
                return Some(format!("`{ancestor}` is a submodule, and the source does not set `recurseSubmodules`"));
            }
        }
        match self.tree.kind(path).ok()? {
            None => self.tree.why_absent(path),
            Some(kind) if self.exists(path, kind).ok()? => None,
            Some(_) if !self.is_checked_out(path) => Some("it is outside the source's `sparseCheckout`".into()),
            Some(_) => Some("it holds no file that Git would store".into()),
        }
    }
}
