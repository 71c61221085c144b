//! Git remotes, fetched by the `git` program so that the user's SSH, credential helpers and URL rewrites apply.

mod checkout;
mod command;
mod remote;
mod scratch;
mod store;
mod submodules;
mod target;
mod transport;

pub use checkout::Checkout;
pub(crate) use submodules::with_submodules;
pub(crate) use target::from_flux;
pub use target::{Git, GitRef};

use self::remote::Remote;
use self::target::is_commit_id;
use crate::fetcher::{Download, Fetcher};
use crate::{Access, Dialect, Error, ErrorKind, Revision, versions};

/// With `was_fetched`, the remote is first asked whether the reference has moved.
fn fetch(fetcher: &Fetcher, git: &Git, access: &Access, was_fetched: bool) -> Result<Download, Error> {
    let mut remote = Remote::new(fetcher, git, access)?;
    let choices = match &git.reference {
        GitRef::Commit { id, branch } => return fetch_commit(&mut remote, id, branch.as_deref()),
        GitRef::Name(id) if is_commit_id(id) => return fetch_commit(&mut remote, id, None),
        GitRef::Branch(branch) => vec![Choice::new(branch, format!("refs/heads/{branch}"))],
        GitRef::Tag(tag) => vec![Choice::new(tag, format!("refs/tags/{tag}"))],
        GitRef::Name(name) => vec![Choice::new(name, name.trim_end_matches("^{}").into())],
        GitRef::Semver(range) => highest_tags(&mut remote, range)?,
    };
    for choice in &choices {
        check_name(&git.url, &choice.reference)?;
    }
    if let ([choice], true) = (&choices[..], was_fetched)
        && let Some(commit) = remote.current_commit(&choice.reference)?
        && let revision = revision(commit, Some(&choice.label))
        && let Some(content) = fetcher.cached_blob(&revision.digest)
    {
        return Ok((revision, content));
    }

    let depth = fetcher.settings.git_depth;
    let local_name = |index| format!("refs/choices/{index}");
    let refspecs: Vec<_> = choices
        .iter()
        .enumerate()
        .map(|(index, choice)| format!("+{}:{}", choice.reference, local_name(index)))
        .collect();
    remote.fetch(&refspecs, depth)?;
    // Of tags that differ only in build metadata, Flux takes the one with the latest commit.
    let latest =
        (0..choices.len()).max_by_key(|index| (choices.len() > 1).then(|| remote.commit_time(&local_name(*index))));
    let latest = latest.unwrap_or_default();
    let commit = remote.resolve(&local_name(latest))?;
    let commit =
        commit.ok_or_else(|| Error::invalid(&git.url, format!("`{}` is not a commit", choices[latest].label)))?;
    remote.keep(revision(commit, Some(&choices[latest].label)), depth == 1 && choices.len() == 1)
}

/// A reference that may be the one to check out.
struct Choice {
    /// What the revision calls it.
    label: String,
    reference: String,
}

impl Choice {
    fn new(label: &str, reference: String) -> Self {
        Self { label: label.into(), reference }
    }
}

fn revision(commit: String, label: Option<&str>) -> Revision {
    Revision {
        digest: format!("sha1:{commit}"),
        manifest_digest: None,
        tag: label.map(String::from),
        commit: Some(commit),
    }
}

fn highest_tags(remote: &mut Remote, range: &str) -> Result<Vec<Choice>, Error> {
    let references = remote.list(&["--tags"])?;
    let tags = references.keys().filter_map(|name| name.strip_prefix("refs/tags/"));
    let best = versions::highest(&remote.url, range, tags, |tag| versions::parse(tag, Dialect::Flux))?;
    if best.is_empty() {
        return Err(Error::not_found(&remote.url, format!("no tag matches `{range}`")));
    }
    Ok(best.into_iter().map(|tag| Choice::new(tag, format!("refs/tags/{tag}"))).collect())
}

fn fetch_commit(remote: &mut Remote, id: &str, branch: Option<&str>) -> Result<Download, Error> {
    if !is_commit_id(id) {
        return Err(Error::invalid(
            &remote.url,
            format!("`{id}` is not a commit's full name of 40 hexadecimal digits"),
        ));
    }
    let depth = remote.fetcher.settings.git_depth;
    let is_alone = match branch {
        Some(branch) => {
            check_name(&remote.url, branch)?;
            remote.fetch(&[format!("+refs/heads/{branch}:refs/heads/{branch}")], 0).map(|()| false)
        }
        // Some servers hand out only what a reference names.
        None => match remote.fetch(&[format!("+{id}:refs/commit")], depth) {
            Err(error) if error.kind == ErrorKind::NotFound => remote
                .fetch(&["+refs/heads/*:refs/heads/*".into(), "+refs/tags/*:refs/tags/*".into()], 0)
                .map(|()| false),
            fetched => fetched.map(|()| depth == 1),
        },
    }?;
    let commit = remote.resolve(&id.to_lowercase())?.ok_or_else(|| {
        let place = branch.map_or("it".into(), |branch| format!("the branch `{branch}`"));
        Error::not_found(&remote.url, format!("{place} has no commit {id}"))
    })?;
    remote.keep(revision(commit, branch), is_alone)
}

/// Keeps a name from being read as an option, a pattern or a second half of a refspec.
fn check_name(url: &str, name: &str) -> Result<(), Error> {
    if name.starts_with(['-', '+']) || gix::validate::reference::name_partial(name.into()).is_err() {
        return Err(Error::invalid(url, format!("`{name}` is not a valid name for a Git reference")));
    }
    Ok(())
}
