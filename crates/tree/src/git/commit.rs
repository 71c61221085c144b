//! The files of one commit.

use std::sync::Arc;

use gix::ObjectId;
use gix::object::tree::EntryKind;

use super::{Repository, git_error};
use crate::files::position;
use crate::{Bytes, ContentId, Entry, Error, Kind, Listing, Memo, Tree, path};

pub(super) struct Commit {
    root: Arc<Folder>,
    folders: Memo<Option<Arc<Folder>>>,
}

struct Folder {
    tree: ObjectId,
    /// Another one than the commit's inside a submodule.
    repository: Repository,
    listing: Listing,
    /// For each entry, its object and whether that is a submodule's commit.
    objects: Vec<(ObjectId, bool)>,
}

impl Folder {
    /// Reads a tree, or the tree of a commit.
    fn read(repository: Repository, id: ObjectId) -> Result<Arc<Self>, Error> {
        let mut entries = Vec::new();
        let git = repository.lock();
        let tree = git.find_object(id).map_err(git_error)?.peel_to_tree().map_err(git_error)?;
        for entry in tree.iter() {
            let entry = entry.map_err(git_error)?;
            let kind = match entry.kind() {
                EntryKind::Tree | EntryKind::Commit => Kind::Directory,
                EntryKind::Blob | EntryKind::BlobExecutable => Kind::File,
                EntryKind::Link => Kind::Symlink,
            };
            let name = String::from_utf8_lossy(entry.filename()).into();
            entries.push((Entry { name, kind }, (entry.object_id(), entry.kind() == EntryKind::Commit)));
        }
        // Git sorts a directory as if its name ended in `/`.
        entries.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let (listing, objects): (Vec<_>, _) = entries.into_iter().unzip();
        Ok(Arc::new(Self { tree: tree.id, repository: repository.clone(), listing: listing.into(), objects }))
    }
}

impl Commit {
    pub fn new(repository: Repository, id: ObjectId) -> Result<Self, Error> {
        Ok(Self { root: Folder::read(repository, id)?, folders: Memo::default() })
    }

    fn folder(&self, directory: &str) -> Result<Option<Arc<Folder>>, Error> {
        if directory.is_empty() {
            return Ok(Some(self.root.clone()));
        }
        self.folders.get(directory, || {
            let found = self.entry(directory)?.filter(|(parent, index)| parent.listing[*index].kind == Kind::Directory);
            let Some((parent, index)) = found else { return Ok(None) };
            let (id, is_submodule) = parent.objects[index];
            let repository =
                if is_submodule { self.root.repository.submodule(directory)? } else { Some(parent.repository.clone()) };
            repository.map(|repository| Folder::read(repository, id)).transpose()
        })
    }

    fn entry(&self, path: &str) -> Result<Option<(Arc<Folder>, usize)>, Error> {
        let (directory, name) = path::split(path);
        Ok(self.folder(directory)?.and_then(|folder| position(&folder.listing, name).map(|index| (folder, index))))
    }

    fn object(&self, path: &str) -> Option<(ObjectId, bool)> {
        self.entry(path).ok()?.map(|(folder, index)| folder.objects[index])
    }
}

impl Tree for Commit {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        if path.is_empty() {
            return Ok(Some(Kind::Directory));
        }
        Ok(self.entry(path)?.map(|(folder, index)| folder.listing[index].kind))
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        let (folder, index) = self.entry(path)?.ok_or_else(|| Error::not_found(path))?;
        folder.repository.blob(folder.objects[index].0)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        Ok(self.folder(directory)?.map(|folder| folder.listing.clone()).unwrap_or_default())
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        if path.is_empty() { Some(self.root.tree) } else { self.object(path).map(|(id, _)| id) }.map(ContentId)
    }

    fn is_submodule(&self, directory: &str) -> bool {
        self.object(directory).is_some_and(|(_, is_submodule)| is_submodule)
    }
}
