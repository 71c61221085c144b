//! A working tree, seen as Git would commit it.

use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use gix::ObjectId;
use gix::index::entry::{Flags, Mode};
use gix::objs::WriteTo;
use gix::objs::tree::EntryKind;

use super::{Repository, git_error};
use crate::directory::Directory;
use crate::files::position;
use crate::{Bytes, ContentId, Entry, Error, Kind, Listing, Memo, Tree, path};

pub(super) struct Checkout {
    repository: Repository,
    disk: Directory,
    index: gix::index::File,
    is_sparse: bool,
    /// Built when the first untracked file is met.
    ignores: Mutex<Option<gix::worktree::Stack>>,
    listings: Memo<Listing>,
    contents: Memo<(Bytes, ObjectId)>,
    tree_ids: Memo<Option<ObjectId>>,
    submodules: Memo<Option<Arc<Checkout>>>,
    submodule_paths: Vec<String>,
}

impl Checkout {
    pub fn new(repository: Repository) -> Result<Self, Error> {
        let root = repository.work_tree().ok_or_else(|| Error::Git("a bare repository has no working tree".into()))?;
        let index = {
            let git = repository.lock();
            gix::index::File::at_or_default(git.index_path(), git.object_hash(), true, Default::default())
        }
        .map_err(git_error)?;
        let submodules = index.entries().iter().filter(|entry| entry.mode.is_submodule());
        Ok(Self {
            disk: Directory::new(root.into()),
            is_sparse: index.entries().iter().any(|entry| entry.flags.contains(Flags::SKIP_WORKTREE)),
            submodule_paths: submodules.map(|entry| entry.path(&index).to_string()).collect(),
            repository,
            index,
            ignores: Mutex::default(),
            listings: Memo::default(),
            contents: Memo::default(),
            tree_ids: Memo::default(),
            submodules: Memo::default(),
        })
    }

    /// The submodule that holds `path`, if it has been initialised, and the path inside it.
    fn submodule<'p>(&self, path: &'p str) -> Result<Option<(Arc<Self>, &'p str)>, Error> {
        let found = self.submodule_paths.iter().find_map(|root| Some((root, path::strip(root, path)?)));
        let Some((root, inside)) = found else { return Ok(None) };
        let open =
            || self.repository.submodule(root)?.map(|repository| Self::new(repository).map(Arc::new)).transpose();
        Ok(self.submodules.get(root, open)?.map(|checkout| (checkout, inside)))
    }

    fn tracked(&self, path: &str) -> Option<&gix::index::Entry> {
        self.index.entry_by_path(path.into())
    }

    fn tracked_under(&self, directory: &str) -> &[gix::index::Entry] {
        let prefix = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        self.index.prefixed_entries(prefix.as_str().into()).unwrap_or_default()
    }

    fn is_ignored(&self, path: &str, kind: Kind) -> Result<bool, Error> {
        let git = self.repository.lock();
        let mut ignores = self.ignores.lock().unwrap_or_else(PoisonError::into_inner);
        let stack = match &mut *ignores {
            Some(stack) => stack,
            none => none.insert(git.excludes(&self.index, None, Default::default()).map_err(git_error)?.detach()),
        };
        let mode = if kind == Kind::Directory { Mode::DIR } else { Mode::FILE };
        Ok(stack.at_entry(path, Some(mode), &git.objects).map_err(git_error)?.is_excluded())
    }

    fn read_listing(&self, directory: &str) -> Result<Listing, Error> {
        let mut entries = Vec::new();
        if !self.is_sparse || self.disk.kind(directory)?.is_some() {
            for entry in self.disk.list(directory)?.iter().filter(|entry| &*entry.name != ".git") {
                let path = path::child(directory, &entry.name);
                let is_tracked = self.tracked(&path).is_some() || !self.tracked_under(&path).is_empty();
                if is_tracked || !self.is_ignored(&path, entry.kind)? {
                    entries.push(entry.clone());
                }
            }
        }
        if self.is_sparse {
            let left_out =
                self.tracked_under(directory).iter().filter(|entry| entry.flags.contains(Flags::SKIP_WORKTREE));
            for tracked in left_out {
                let full = tracked.path(&self.index).to_string();
                entries.push(match path::strip(directory, &full).unwrap_or_default().split_once('/') {
                    Some((name, _)) => Entry { name: name.into(), kind: Kind::Directory },
                    None if tracked.mode == Mode::SYMLINK => {
                        Entry { name: path::file_name(&full).into(), kind: Kind::Symlink }
                    }
                    None => Entry { name: path::file_name(&full).into(), kind: Kind::File },
                });
            }
            entries.sort_by(|a, b| a.name.cmp(&b.name));
            entries.dedup_by(|a, b| a.name == b.name);
        }
        Ok(entries.into())
    }

    /// The tracked content of a file that has not been written to since Git last looked. The time of the last status
    /// change is compared too, which a program cannot set, and a file as young as the index proves nothing.
    fn untouched(&self, path: &str) -> Option<ObjectId> {
        let entry = self.tracked(path)?;
        let metadata = gix::index::fs::Metadata::from_path_no_follow(&self.disk.root.join(path)).ok()?;
        let now = gix::index::entry::Stat::from_fs(&metadata).ok()?;
        let options = gix::index::entry::stat::Options { use_nsec: true, ..Default::default() };
        (now.matches(&entry.stat, options) && !now.is_racy(self.index.timestamp(), options)).then_some(entry.id)
    }

    fn content(&self, path: &str) -> Result<(Bytes, ObjectId), Error> {
        if let Some((submodule, inside)) = self.submodule(path)? {
            return submodule.content(inside);
        }
        self.contents.get(path, || {
            let tracked = self.tracked(path);
            if let Some(entry) = tracked.filter(|entry| entry.flags.contains(Flags::SKIP_WORKTREE)) {
                return Ok((self.repository.blob(entry.id)?, entry.id));
            }
            let hashed = |bytes: Bytes| {
                let id = gix::objs::compute_hash(self.index.object_hash(), gix::objs::Kind::Blob, &bytes);
                Ok((bytes, id.map_err(git_error)?))
            };
            if self.kind(path)? == Some(Kind::Symlink) {
                return hashed(self.disk.read(path)?);
            }
            let (bytes, id) = hashed(self.disk.read_file(path)?)?;
            match tracked {
                Some(entry) if entry.id == id => Ok((bytes, id)),
                Some(entry) if self.untouched(path).is_some() => Ok((self.repository.blob(entry.id)?, entry.id)),
                _ => hashed(self.cleaned(path, &bytes)?),
            }
        })
    }

    fn blob_id(&self, path: &str) -> Option<ObjectId> {
        let known = self.contents.known(path).map(|(_, id)| id).or_else(|| self.untouched(path));
        known.or_else(|| Some(self.content(path).ok()?.1))
    }

    /// The tree that a commit would store for a directory of tracked files. With it, a base need not be read there.
    fn tree_id(&self, directory: &str) -> Result<Option<ObjectId>, Error> {
        self.tree_ids.get(directory, || {
            if self.submodule_paths.iter().any(|root| path::contains(root, directory)) {
                return Ok(None);
            }
            let mut tree = gix::objs::Tree::empty();
            for entry in self.list(directory)?.iter() {
                let path = path::child(directory, &entry.name);
                let stored = match entry.kind {
                    Kind::Directory => self.tree_id(&path)?.map(|id| (EntryKind::Tree.into(), id)),
                    Kind::Symlink => self.blob_id(&path).map(|id| (EntryKind::Link.into(), id)),
                    Kind::File => (self.tracked(&path).filter(|tracked| tracked.mode != Mode::SYMLINK))
                        .and_then(|tracked| tracked.mode.to_tree_entry_mode().zip(self.blob_id(&path))),
                };
                let Some((mode, oid)) = stored else { return Ok(None) };
                tree.entries.push(gix::objs::tree::Entry { mode, filename: (*entry.name).into(), oid });
            }
            tree.entries.sort();
            let mut bytes = Vec::new();
            tree.write_to(&mut bytes).map_err(git_error)?;
            gix::objs::compute_hash(self.index.object_hash(), gix::objs::Kind::Tree, &bytes)
                .map(Some)
                .map_err(git_error)
        })
    }

    /// What `git add` would store for these bytes.
    fn cleaned(&self, path: &str, bytes: &[u8]) -> Result<Bytes, Error> {
        let git = self.repository.lock();
        let source = gix::worktree::stack::state::attributes::Source::WorktreeThenIdMapping;
        let attributes = git.attributes_only(&self.index, source).map_err(git_error)?.detach();
        let mut pipeline = gix::filter::Pipeline::new(&git, attributes).map_err(git_error)?;
        let mut cleaned = Vec::with_capacity(bytes.len());
        let mut outcome = pipeline.convert_to_git(bytes, Path::new(path), &self.index).map_err(git_error)?;
        outcome.read_to_end(&mut cleaned).map_err(|error| Error::io(path, error))?;
        Ok(cleaned.into())
    }
}

impl Tree for Checkout {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        if path.is_empty() {
            return Ok(Some(Kind::Directory));
        }
        let (directory, name) = path::split(path);
        let listing = self.list(directory)?;
        Ok(position(&listing, name).map(|index| listing[index].kind))
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        Ok(self.content(path)?.0)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        self.listings.get(directory, || match self.submodule(directory)? {
            Some((submodule, inside)) => submodule.list(inside),
            None if self.kind(directory)? == Some(Kind::Directory) => self.read_listing(directory),
            None => Ok(Listing::default()),
        })
    }

    fn content_id(&self, path: &str) -> Option<ContentId> {
        let id = if self.kind(path).ok()?? == Kind::Directory { self.tree_id(path).ok()? } else { self.blob_id(path) };
        id.map(ContentId)
    }

    fn is_submodule(&self, directory: &str) -> bool {
        self.submodule_paths.iter().any(|root| root == directory)
    }

    fn why_absent(&self, path: &str) -> Option<String> {
        let is_on_disk = self.disk.kind(path).ok()?.is_some() && self.kind(path).ok()?.is_none();
        is_on_disk.then(|| "Git ignores it, so it would not be committed".into())
    }
}
