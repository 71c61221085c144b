//! One remote, and the scratch repository that it is fetched into.

use std::collections::BTreeMap;
use std::process::Command;

use forelook_tree::git::Repository;
use url::Url;

use super::command::{self, FETCH, REDIRECTED};
use super::scratch::{Scratch, local_failure};
use super::store;
use super::transport::Transport;
use crate::fetcher::{Download, Fetcher};
use crate::http::{self, Call, with_retries};
use crate::{Access, Credentials, Error, Git, Revision, mirror};

/// Object names by reference, with an annotated tag's commit under `NAME^{}`.
pub type References = BTreeMap<String, String>;

pub struct Remote<'f> {
    pub fetcher: &'f Fetcher,
    /// The one that is really asked.
    pub url: String,
    access: Access,
    transport: Transport,
    scratch: Scratch,
}

impl<'f> Remote<'f> {
    pub fn new(fetcher: &'f Fetcher, git: &Git, access: &Access) -> Result<Self, Error> {
        let mirrored = mirror::rewrite(&fetcher.settings.mirrors, &git.url);
        let is_mirrored = mirrored.is_some();
        let (url, mut access) =
            mirrored.map_or_else(|| (git.url.clone(), access.clone()), |url| (url, Access::default()));
        let with_password = http::parse_url(&url).ok().filter(|url| url.password().is_some());
        access.credentials = access.credentials.or_else(|| http::credentials_in(&with_password?));
        let scratch = Scratch::new().map_err(local_failure(&url))?;
        let transport = Transport::new(&fetcher.settings, &url, &access, git.allow_local, is_mirrored, scratch.path())?;
        Ok(Self { fetcher, url, access, transport, scratch })
    }

    fn git(&self) -> Command {
        let mut git = command::git(&self.fetcher.settings);
        git.current_dir(self.scratch.path()).env("GIT_DIR", self.scratch.path());
        git
    }

    /// Runs a command against the remote. `after` follows the remote's name.
    fn contact(&mut self, before: &[&str], after: &[String]) -> Result<String, Error> {
        let attempt = |remote: &Self| {
            with_retries(|| {
                let mut git = remote.git();
                remote.transport.apply(&remote.fetcher.settings, git.args(before));
                command::run(&remote.fetcher.settings, git.args(after), "", &remote.url)
            })
        };
        match attempt(self) {
            Err(error) if error.cause.contains(REDIRECTED) => self.follow_redirect().and_then(|()| attempt(self)),
            outcome => outcome,
        }
    }

    /// `git` would take our credentials along and skip the address check, so we find the new place ourselves.
    fn follow_redirect(&mut self) -> Result<(), Error> {
        let old = http::parse_url(&format!("{}/info/refs?service=git-upload-pack", self.url.trim_end_matches('/')))?;
        let authorization = self.access.credentials.as_ref().and_then(Credentials::authorization);
        let call = Call::get(old.clone()).header("git-protocol", "version=2").authorized(authorization);
        let mut new: Url = call.send(self.fetcher, &self.access)?.url;
        self.access.credentials.take_if(|_| !http::is_same_server(&old, &new));
        new.set_query(None);
        let url = new.as_str().strip_suffix("/info/refs");
        self.url = url
            .ok_or_else(|| Error::corrupt(&self.url, "it redirects to something that is not a Git repository"))?
            .into();
        self.transport =
            Transport::new(&self.fetcher.settings, &self.url, &self.access, false, false, self.scratch.path())?;
        Ok(())
    }

    pub fn list(&mut self, options: &[&str]) -> Result<References, Error> {
        Ok(parse_listing(&self.contact(&[&["ls-remote"], options].concat(), &[])?))
    }

    /// Asks where a reference points, which costs far less than fetching it.
    pub fn current_commit(&mut self, reference: &str) -> Result<Option<String>, Error> {
        let options: &[&str] = match reference {
            _ if reference.starts_with("refs/heads/") => &["--heads"],
            _ if reference.starts_with("refs/tags/") => &["--tags"],
            _ if reference.contains('/') || reference == "HEAD" => &[],
            _ => &["--heads", "--tags"],
        };
        Ok(find_commit(&self.list(options)?, reference))
    }

    /// A depth of 0 is the whole history.
    pub fn fetch(&mut self, refspecs: &[String], depth: u32) -> Result<(), Error> {
        let depth = (depth > 0).then(|| format!("--depth={depth}"));
        let arguments: Vec<_> = FETCH.into_iter().chain(["--keep"]).chain(depth.as_deref()).collect();
        self.contact(&arguments, refspecs).map(drop)
    }

    /// The commit that a fetched name stands for.
    pub fn resolve(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(Repository::open(self.scratch.path())?.resolve(name).map(|commit| commit.to_string()))
    }

    pub fn commit_time(&self, name: &str) -> Option<i64> {
        self.run(&["rev-list", "--timestamp", "--max-count=1", name], "").ok()?.split(' ').next()?.parse().ok()
    }

    fn run(&self, arguments: &[&str], input: &str) -> Result<String, Error> {
        command::run(&self.fetcher.settings, self.git().args(arguments), input, &self.url)
            .map_err(|failure| failure.error)
    }

    /// Stores a fetched commit. Unless it came alone, it is first packed again without the rest.
    pub fn keep(&self, revision: Revision, came_alone: bool) -> Result<Download, Error> {
        let pack = match store::only_pack(&self.scratch.path().join("objects/pack")).filter(|_| came_alone) {
            Some(pack) => pack,
            None => {
                let commit = revision.commit.as_deref().unwrap_or_default();
                let name = self
                    .run(&["pack-objects", "--quiet", "--revs", "alone"], &format!("--shallow {commit}\n{commit}\n"))?;
                self.scratch.path().join(format!("alone-{}.pack", name.trim()))
            }
        };
        let content = store::read(&self.url, &pack)?;
        self.fetcher.store_blob(&revision.digest, &content);
        Ok((revision, content))
    }
}

pub fn parse_listing(output: &str) -> References {
    output.lines().filter_map(|line| line.split_once('\t')).map(|(id, name)| (name.into(), id.into())).collect()
}

/// Completes a short name in the order that `git fetch` does.
pub fn find_commit(references: &References, name: &str) -> Option<String> {
    let mut full_names = ["", "refs/", "refs/tags/", "refs/heads/"].iter().map(|prefix| format!("{prefix}{name}"));
    full_names.find_map(|full| references.get(&format!("{full}^{{}}")).or_else(|| references.get(&full)).cloned())
}
