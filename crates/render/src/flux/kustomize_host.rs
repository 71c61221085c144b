//! What a kustomize build asks of the world, and why it failed.

use std::cell::RefCell;
use std::sync::Arc;

use forelook_kustomize::{self as kustomize, GitBase};
use forelook_object::{Failure, Origin};
use forelook_source::{Fetched, Git, GitRef, Target};
use forelook_tree::Files;

use crate::failure;

/// Fetches the remote files and bases that a kustomization names.
pub struct RemoteResources<F> {
    fetch: RefCell<F>,
    failure: RefCell<Option<Failure>>,
}

impl<F: FnMut(Target) -> Result<Arc<Fetched>, Failure>> RemoteResources<F> {
    pub fn new(fetch: F) -> Self {
        Self { fetch: RefCell::new(fetch), failure: RefCell::default() }
    }

    /// The build's failure, with the host that could not be reached.
    pub fn explain(&self, failure: Failure) -> Failure {
        Failure { unreachable: self.failure.take().and_then(|failure| failure.unreachable), ..failure }
    }

    fn fetch(&self, target: Target) -> Result<Arc<Fetched>, String> {
        self.fetch.borrow_mut()(target).map_err(|failure| self.failure.borrow_mut().insert(failure).message.clone())
    }
}

impl<F: FnMut(Target) -> Result<Arc<Fetched>, Failure>> kustomize::Host for RemoteResources<F> {
    fn remote_file(&self, url: &str) -> Result<Vec<u8>, String> {
        Ok(self.fetch(Target::Url(url.into()))?.bytes().to_vec())
    }

    fn git_repository(&self, base: &GitBase) -> Result<Files, String> {
        let reference = GitRef::Name(if base.reference.is_empty() { "HEAD".into() } else { base.reference.clone() });
        let git = Git { url: base.repository.clone(), reference, submodules: base.submodules, allow_local: false };
        self.fetch(Target::Git(git))?.files().map_err(|error| error.to_string())
    }
}

/// `origin` names a line of one of `files` for the user.
pub fn kustomize_failure(error: &kustomize::Error, files: &Files, origin: impl Fn(&str, usize) -> Origin) -> Failure {
    // A generated kustomization is in no file.
    let is_written = |file: &str| files.kind(file).is_ok_and(|kind| kind.is_some());
    let notes = error
        .notes()
        .iter()
        .filter(|note| is_written(&note.location.file) || note.location.file.contains("//"))
        .map(|note| format!("{} at {}:{}", note.text, files.origin(&note.location.file), note.location.line));
    let mut failure = Failure { notes: notes.collect(), ..failure(error.message()) };
    let Some(place) = error.location().filter(|place| is_written(&place.file)) else {
        return failure;
    };
    failure.origin = Some(origin(&place.file, place.line));
    let text = files.read(&place.file).ok().and_then(|bytes| Some(forelook_yaml::decode(&bytes).ok()?.into_owned()));
    let is_safe = |text: &String| text.contains("apiVersion") && !text.to_lowercase().contains("secret");
    failure.excerpt = text.filter(is_safe).map(|text| {
        let line_start: usize = text.split_inclusive('\n').take(place.line - 1).map(str::len).sum();
        let at = line_start + text[line_start..].chars().take(place.column - 1).map(char::len_utf8).sum::<usize>();
        (text, at..at)
    });
    failure
}
