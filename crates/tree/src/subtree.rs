//! One directory of a tree as a tree of its own.

use std::sync::Arc;

use crate::{Bytes, ContentId, Error, Files, Kind, Listing, Tree, path};

struct Subtree {
    whole: Arc<dyn Tree>,
    root: String,
}

impl Files {
    /// The files under `directory`, which no path or link can then leave. Reads of it are not recorded.
    pub fn subtree(&self, directory: &str) -> Self {
        if directory.is_empty() {
            return self.clone();
        }
        Self::new(Subtree { whole: self.tree().clone(), root: directory.into() })
    }
}

impl Tree for Subtree {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        self.whole.kind(&path::child(&self.root, path))
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.whole.read(&path::child(&self.root, path))
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        self.whole.list(&path::child(&self.root, directory))
    }

    fn may_have_links(&self) -> bool {
        self.whole.may_have_links()
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        self.whole.content_id(&path::child(&self.root, path))
    }

    fn is_submodule(&self, directory: &str) -> bool {
        !directory.is_empty() && self.whole.is_submodule(&path::child(&self.root, directory))
    }

    fn why_absent(&self, path: &str) -> Option<String> {
        self.whole.why_absent(&path::child(&self.root, path))
    }
}
