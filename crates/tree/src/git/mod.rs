//! Git repositories: their commits and their working trees as files.

mod checkout;
mod commit;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use gix::ObjectId;

use crate::{Bytes, Error, Files};

/// An open repository. Cloning is cheap.
#[derive(Clone)]
pub struct Repository {
    shared: Arc<Mutex<gix::Repository>>,
    work_tree: Option<Arc<Path>>,
}

/// Git's errors say what was tried, and their sources say why it failed.
fn git_error(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    Error::Git(causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}")))
}

impl Repository {
    /// The repository at `path`: a working tree's root or a bare repository.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let repository = gix::open(path).map_err(git_error)?;
        Ok(Self { work_tree: repository.workdir().map(Arc::from), shared: Arc::new(Mutex::new(repository)) })
    }

    /// The repository whose working tree holds the real path `inside`, if any.
    pub fn enclosing(inside: &Path) -> Result<Option<Self>, Error> {
        inside.ancestors().find(|directory| directory.join(".git").exists()).map(Self::open).transpose()
    }

    fn lock(&self) -> MutexGuard<'_, gix::Repository> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn work_tree(&self) -> Option<&Path> {
        self.work_tree.as_deref()
    }

    /// The commit that a revision such as `main~2` names, if there is one.
    pub fn resolve(&self, revision: &str) -> Option<ObjectId> {
        Some(self.lock().rev_parse_single(revision).ok()?.object().ok()?.peel_to_commit().ok()?.id)
    }

    /// The best common ancestor; of several, the one with the smallest name.
    pub fn merge_base(&self, one: ObjectId, other: ObjectId) -> Result<Option<ObjectId>, Error> {
        Ok(self.lock().merge_bases_many(one, &[other]).map_err(git_error)?.into_iter().map(|id| id.detach()).min())
    }

    pub fn is_shallow(&self) -> bool {
        self.lock().is_shallow().unwrap_or(false)
    }

    /// The short name of what a symbolic reference points to, such as `origin/main` for `origin/HEAD`.
    pub fn symbolic_target(&self, name: &str) -> Option<String> {
        Some(self.lock().find_reference(name).ok()?.target().try_name()?.shorten().to_string())
    }

    /// Each remote's name and URLs: as configured, and as rewritten by `insteadOf`.
    pub fn remotes(&self) -> Vec<(String, Vec<String>)> {
        let repository = self.lock();
        let urls = |name: &gix::bstr::BStr| {
            let remotes = [repository.try_find_remote_without_url_rewrite(name), repository.try_find_remote(name)];
            let url = |remote: gix::Remote| Some(remote.url(gix::remote::Direction::Fetch)?.to_bstring().to_string());
            remotes.into_iter().flatten().flatten().filter_map(url).collect()
        };
        repository.remote_names().iter().map(|name| (name.to_string(), urls(name.as_ref()))).collect()
    }

    /// The files of a commit, read from Git's objects.
    pub fn commit_files(&self, commit: ObjectId) -> Result<Files, Error> {
        Ok(Files::new(commit::Commit::new(self.clone(), commit)?))
    }

    /// The working tree as a commit of it would be: tracked files and untracked ones that are not ignored,
    /// with line endings and filters applied.
    pub fn checkout_files(&self) -> Result<Files, Error> {
        Ok(Files::new(checkout::Checkout::new(self.clone())?))
    }

    fn blob(&self, id: ObjectId) -> Result<Bytes, Error> {
        Ok(self.lock().find_blob(id).map_err(git_error)?.take_data().into())
    }

    /// The repository of the submodule at `path`, if it has been initialised.
    fn submodule(&self, path: &str) -> Result<Option<Self>, Error> {
        let root = self.work_tree().map(|root| root.join(path));
        root.filter(|root| root.join(".git").exists()).map(|root| Self::open(&root)).transpose()
    }
}
