//! One tree shown at a path of another.

use std::sync::Arc;

use forelook_tree::{Bytes, ContentId, Entry, Error, Files, Kind, Listing, Tree, path};

struct Mounted {
    base: Arc<dyn Tree>,
    at: String,
    other: Arc<dyn Tree>,
    from: String,
}

/// `base`, with the file or directory `from` of `other` in place of whatever is at `at`.
pub fn mount(base: &Files, at: String, other: &Files, from: String) -> Files {
    Files::new(Mounted { base: base.tree().clone(), at, other: other.tree().clone(), from })
}

impl Mounted {
    fn ask<T>(&self, path: &str, question: impl FnOnce(&dyn Tree, &str) -> T) -> T {
        match path::strip(&self.at, path) {
            Some(inside) => question(&*self.other, &path::child(&self.from, inside)),
            None => question(&*self.base, path),
        }
    }

    /// The next name on the way from `directory` down to the mount.
    fn step_from(&self, directory: &str) -> Option<&str> {
        path::strip(directory, &self.at)?.split('/').next().filter(|name| !name.is_empty())
    }
}

impl Tree for Mounted {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        if self.step_from(path).is_some() {
            Ok(Some(Kind::Directory))
        } else {
            self.ask(path, |tree, path| tree.kind(path))
        }
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.ask(path, |tree, path| tree.read(path))
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        let Some(name) = self.step_from(directory) else { return self.ask(directory, |tree, path| tree.list(path)) };
        let existing = if self.base.kind(directory)? == Some(Kind::Directory) {
            self.base.list(directory)?
        } else {
            Listing::default()
        };
        let mut entries: Vec<_> = existing.iter().filter(|entry| &*entry.name != name).cloned().collect();
        entries.extend(self.kind(&path::child(directory, name))?.map(|kind| Entry { name: name.into(), kind }));
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries.into())
    }

    fn may_have_links(&self) -> bool {
        self.base.may_have_links() || self.other.may_have_links()
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        self.ask(path, |tree, path| tree.content_id(path))
    }

    fn is_submodule(&self, directory: &str) -> bool {
        self.base.is_submodule(directory) || self.ask(directory, |tree, path| tree.is_submodule(path))
    }

    fn origin(&self, path: &str) -> String {
        self.base.origin(path)
    }

    fn why_absent(&self, path: &str) -> Option<String> {
        self.ask(path, |tree, path| tree.why_absent(path))
    }
}
