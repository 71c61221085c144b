//! What to fetch from a Git remote, and how a GitRepository says it.

use forelook_tree::{Bytes, Files};

use crate::fetcher::{Download, Fetcher};
use crate::flux::{Keys, Reader};
use crate::kinds::Fetchable;
use crate::{Access, Credentials, Error, Revision, Target, http};

/// The files of a commit. A sparse checkout is a view of them: see [`Rules`](crate::artifact::Rules).
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Git {
    pub url: String,
    pub reference: GitRef,
    pub submodules: bool,
    /// Allows a `file://` URL or a path. Leave it off for a URL that comes from an untrusted repository.
    pub allow_local: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum GitRef {
    Branch(String),
    Tag(String),
    Semver(String),
    /// Whatever `git fetch` takes: a full name such as `refs/pull/1/head`, a short one, `HEAD` or a commit.
    Name(String),
    /// A commit, which must be on `branch` if one is given.
    Commit {
        id: String,
        branch: Option<String>,
    },
}

impl Fetchable for Git {
    fn location(&self) -> String {
        self.url.clone()
    }

    fn selection(&self) -> String {
        match &self.reference {
            GitRef::Branch(text) | GitRef::Tag(text) | GitRef::Semver(text) | GitRef::Name(text) => text.clone(),
            GitRef::Commit { id, .. } => id.clone(),
        }
    }

    fn identity(&self) -> String {
        format!("git {:?}", (&self.reference, self.allow_local))
    }

    fn is_pinned(&self) -> bool {
        match &self.reference {
            GitRef::Commit { branch, .. } => branch.is_none(),
            GitRef::Name(name) => is_commit_id(name),
            _ => false,
        }
    }

    fn download(&self, fetcher: &Fetcher, access: &Access, earlier: Option<&Revision>) -> Result<Download, Error> {
        super::fetch(fetcher, self, access, earlier.is_some())
    }

    fn open(&self, revision: &Revision, content: &Bytes) -> Result<Option<Files>, Error> {
        super::store::open(&self.url, revision.commit.as_deref().unwrap_or_default(), content.clone()).map(Some)
    }
}

pub fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn from_flux(reader: &mut Reader) -> Result<(Target, Access), Error> {
    reader.require_scheme(&["https", "http", "ssh"])?;
    let [commit, name, tag, semver, branch] = reader.reference(["commit", "name", "tag", "semver", "branch"])?;
    if let Some(name) = name.as_ref().filter(|name| commit.is_none() && *name != "HEAD" && !name.starts_with("refs/")) {
        let error = Error::invalid(reader.url, format!("`spec.ref.name` must be a full name, and `{name}` is not"));
        return Err(error.hint("start it with refs/heads/ or refs/tags/, or use `branch`, `tag` or `commit`"));
    }
    // source-controller's documentation puts `semver` before `tag`; its Git client does not.
    let named = name.map(GitRef::Name).or(tag.map(GitRef::Tag)).or(semver.map(GitRef::Semver));
    let reference = match commit {
        Some(id) => GitRef::Commit { id, branch },
        None => named.unwrap_or_else(|| GitRef::Branch(branch.unwrap_or_else(|| "master".into()))),
    };
    let mut access = reader.access()?;
    if let Some(keys) = reader.keys("secretRef") {
        if reader.url.starts_with("ssh://") {
            let (identity, known_hosts) = (keys.required("identity")?, keys.required("known_hosts")?);
            access.credentials = Some(Credentials::Ssh { identity, passphrase: keys.get("password"), known_hosts });
        } else {
            access.tls = keys.tls()?;
            access.credentials = http_credentials(reader.url, &keys)?;
        }
    }
    let submodules = reader.spec["recurseSubmodules"].is_true();
    Ok((Target::Git(Git { url: reader.url.into(), reference, submodules, allow_local: false }), access))
}

/// A user name or password that the Secret lacks is taken from the URL.
fn http_credentials(url: &str, keys: &Keys) -> Result<Option<Credentials>, Error> {
    if let Some(token) = keys.get("bearerToken") {
        return Ok(Some(Credentials::Bearer(token)));
    }
    let (username, password) = match http::parse_url(url).ok().and_then(|url| http::credentials_in(&url)) {
        Some(Credentials::Basic { username, password }) => (Some(username), password),
        _ => (None, "".into()),
    };
    let (username, password) = match (keys.get("username"), keys.get("password")) {
        (None, None) => return Ok(None),
        (own_name, own_password) => (own_name.or(username), own_password.unwrap_or(password)),
    };
    Ok(Some(Credentials::Basic { username: username.map_or_else(|| keys.required("username"), Ok)?, password }))
}
