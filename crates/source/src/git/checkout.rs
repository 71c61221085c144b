//! Fetching into the user's own checkout, which a CI system may have cloned shallowly.

use std::path::Path;

use super::command::{self, FETCH};
use super::remote::{find_commit, parse_listing};
use super::target::is_commit_id;
use crate::http::with_retries;
use crate::{Error, ErrorKind, Settings, Sources};

/// Uses the checkout's own remotes and credentials. Its branches, index and files stay as they are.
/// Open the repository again afterwards to see the new history.
pub struct Checkout<'c> {
    settings: &'c Settings,
    work_tree: &'c Path,
}

impl<'c> Checkout<'c> {
    pub fn new(sources: &'c Sources, work_tree: &'c Path) -> Self {
        Self { settings: sources.settings(), work_tree }
    }

    /// Fetches a branch, a tag, `HEAD` or a commit, and gives the commit. A shallow checkout gets only that commit,
    /// and a complete one stays complete.
    pub fn fetch(&self, remote: &str, revision: &str) -> Result<String, Error> {
        // `--depth` would also cut off history that an earlier deepening brought.
        let is_shallow = self.is_shallow()?;
        let known = if is_shallow { self.known_tip(remote, revision)? } else { None };
        if let Some(commit) = known {
            return Ok(commit);
        }
        self.transfer(is_shallow.then(|| "--depth=1".into()), remote, &[revision])?;
        self.run(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])
    }

    /// Brings `count` more generations of the ancestors of `commits`, or with no count all of them.
    pub fn deepen(&self, remote: &str, commits: &[&str], count: Option<u32>) -> Result<(), Error> {
        if !self.is_shallow()? {
            return Ok(());
        }
        self.transfer(Some(count.map_or("--unshallow".into(), |count| format!("--deepen={count}"))), remote, commits)
    }

    /// Runs a command that needs no network, and gives its trimmed output.
    pub fn run(&self, arguments: &[&str]) -> Result<String, Error> {
        let output = command::run(self.settings, self.git().args(arguments), "", "");
        Ok(output.map_err(|failure| Error::invalid("", failure.error.cause))?.trim().into())
    }

    fn git(&self) -> std::process::Command {
        let mut git = command::git(self.settings);
        git.current_dir(self.work_tree);
        git
    }

    fn is_shallow(&self) -> Result<bool, Error> {
        Ok(self.run(&["rev-parse", "--is-shallow-repository"])? == "true")
    }

    /// The commit that `revision` names on the remote, if the checkout has it already.
    fn known_tip(&self, remote: &str, revision: &str) -> Result<Option<String>, Error> {
        let tip = if is_commit_id(revision) {
            Some(revision.into())
        } else {
            find_commit(&parse_listing(&self.contact(&["ls-remote"], remote, &[revision])?), revision)
        };
        Ok(tip.and_then(|tip| self.run(&["rev-parse", "--verify", &format!("{tip}^{{commit}}")]).ok()))
    }

    fn transfer(&self, depth: Option<String>, remote: &str, revisions: &[&str]) -> Result<(), Error> {
        let arguments: Vec<_> = FETCH.into_iter().chain(depth.as_deref()).collect();
        self.contact(&arguments, remote, revisions).map(drop)
    }

    fn contact(&self, arguments: &[&str], remote: &str, revisions: &[&str]) -> Result<String, Error> {
        let url = self.run(&["remote", "get-url", "--", remote])?;
        if self.settings.offline {
            return Err(Error::new(ErrorKind::Offline, url, "the run is offline")
                .hint("fetch the base first, or leave out --offline"));
        }
        revisions.iter().try_for_each(|revision| super::check_name(&url, revision))?;
        with_retries(|| {
            command::run(self.settings, self.git().args(arguments).args(["--", remote]).args(revisions), "", &url)
        })
    }
}
