//! What to fetch, as plain data.

use std::fmt;
use std::time::Duration;

use crate::Access;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Request {
    pub target: Target,
    pub access: Access,
    /// How long an earlier run's answer stays fresh. A digest or a bare commit is fresh for good.
    pub interval: Duration,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    /// One file over HTTP or HTTPS.
    Url(String),
    Chart(Chart),
    Oci(Oci),
    Git(Git),
    Bucket(Bucket),
    Tags(Tags),
}

/// A chart archive in a Helm repository.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Chart {
    /// An `http://`, `https://` or `oci://` URL.
    pub repository: String,
    /// In a registry it may end in `:TAG` or `@DIGEST`.
    pub name: String,
    /// A version or a range. Empty means the latest that is no prerelease.
    pub version: String,
    pub dialect: Dialect,
}

/// Whose rules pick a version: Flux passes over those such as `1.2` that lack a part, and Helm does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    Flux,
    Helm,
}

/// One layer of an OCI artifact.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Oci {
    /// `oci://HOST/REPOSITORY`.
    pub url: String,
    pub reference: OciRef,
    /// The media type of the layer to take. With none, the first layer is taken.
    pub media_type: Option<String>,
    /// Refuses an artifact that has more layers.
    pub has_one_layer: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum OciRef {
    Tag(String),
    /// The highest version in `range`, among the tags that the regular expression `filter` matches.
    Semver {
        range: String,
        filter: Option<String>,
    },
    Digest(String),
}

/// The tags of an OCI repository that pass a filter, highest first. See [`Fetched::tags`](crate::Fetched::tags).
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Tags {
    /// `oci://HOST/REPOSITORY`.
    pub url: String,
    pub filter: TagFilter,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TagFilter {
    /// A regular expression, as is `exclude`.
    pub include: Option<String>,
    pub exclude: Option<String>,
    /// With a range, tags are ordered as versions; without, as text.
    pub range: Option<String>,
    pub limit: usize,
}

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

/// The objects of a bucket that speaks S3.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bucket {
    /// A host, perhaps with a port.
    pub endpoint: String,
    pub name: String,
    pub region: Option<String>,
    pub prefix: String,
    /// Rules to add to the bucket's own `.sourceignore`. What they exclude is not downloaded.
    pub ignore: String,
}

impl Request {
    /// With the user's own credentials, and asked anew in every run.
    pub fn new(target: Target) -> Self {
        Self { target, access: Access::default(), interval: Duration::ZERO }
    }

    pub fn url(url: impl Into<String>) -> Self {
        Self::new(Target::Url(url.into()))
    }

    /// A chart as `helm` would pick it. For `oci://HOST/PATH/NAME`, the repository is all but `/NAME`.
    pub fn chart(repository: impl Into<String>, name: impl Into<String>, version: impl Into<String>) -> Self {
        let (repository, name, version) = (repository.into(), name.into(), version.into());
        Self::new(Target::Chart(Chart { repository, name, version, dialect: Dialect::Helm }))
    }

    pub fn git(url: impl Into<String>, reference: GitRef) -> Self {
        Self::new(Target::Git(Git { url: url.into(), reference, submodules: false, allow_local: false }))
    }
}

impl Target {
    /// Where it is. This may hold a password.
    pub(crate) fn location(&self) -> String {
        match self {
            Self::Url(url) | Self::Oci(Oci { url, .. }) | Self::Git(Git { url, .. }) => url.clone(),
            Self::Tags(tags) => tags.url.clone(),
            Self::Chart(chart) => chart.repository.clone(),
            Self::Bucket(bucket) => format!("s3://{}/{}/{}", bucket.endpoint, bucket.name, bucket.prefix),
        }
    }

    /// Which of the things at its location it is.
    pub(crate) fn selection(&self) -> String {
        match self {
            Self::Url(_) | Self::Bucket(_) => String::new(),
            Self::Tags(tags) => tags.filter.range.clone().unwrap_or_default(),
            Self::Chart(chart) => format!("{} {}", chart.name, chart.version).trim_end().into(),
            Self::Oci(oci) => match &oci.reference {
                OciRef::Tag(text) | OciRef::Digest(text) | OciRef::Semver { range: text, filter: None } => text.clone(),
                OciRef::Semver { range, filter: Some(filter) } => format!("{range} matching {filter}"),
            },
            Self::Git(git) => match &git.reference {
                GitRef::Branch(text) | GitRef::Tag(text) | GitRef::Semver(text) | GitRef::Name(text) => text.clone(),
                GitRef::Commit { id, .. } => id.clone(),
            },
        }
    }

    /// Whether it names its content, and so can never change.
    pub fn is_pinned(&self) -> bool {
        match self {
            Self::Chart(chart) => chart.repository.starts_with("oci://") && chart.name.contains('@'),
            Self::Oci(oci) => matches!(oci.reference, OciRef::Digest(_)),
            Self::Git(git) => match &git.reference {
                GitRef::Commit { branch, .. } => branch.is_none(),
                GitRef::Name(name) => is_commit_id(name),
                _ => false,
            },
            Self::Url(_) | Self::Bucket(_) | Self::Tags(_) => false,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", printable(&self.location()), self.selection()).trim_end())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub(crate) fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A URL without its user name and password. It need not be a valid one.
pub(crate) fn without_user(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let mut end = rest.find('/').unwrap_or(rest.len());
    // A password with a bare `/` in it makes what looks like a host with a malformed port.
    let port = rest[..end].rsplit(['@', ']']).next().and_then(|host| host.split_once(':'));
    if port.is_some_and(|(_, port)| port.parse::<u16>().is_err()) {
        end = rest.len();
    }
    format!("{scheme}://{}", rest[..end].rfind('@').map_or(rest, |at| &rest[at + 1..]))
}

/// A URL without the parts that may hold a credential: its user and its query.
pub fn printable(url: &str) -> String {
    let mut url = without_user(url);
    url.truncate(url.find('?').unwrap_or(url.len()));
    url
}

/// The host and port of a printable URL, or the host of `user@host:path`.
pub(crate) fn host_of(url: &str) -> &str {
    match url.split_once("://") {
        Some((_, rest)) => rest.split('/').next(),
        None => url.split(':').next().and_then(|authority| authority.rsplit('@').next()),
    }
    .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_url_holds_no_credential() {
        for (url, printed) in [
            ("https://me:hunter2@example.com:8443/a?token=hunter2", "https://example.com:8443/a"),
            ("https://me:hun/ter2@example.com/a", "https://example.com/a"),
            ("https://hunter2@[::1]/a", "https://[::1]/a"),
            ("oci://example.com/a@sha256:00", "oci://example.com/a@sha256:00"),
            ("git@example.com:a/b", "git@example.com:a/b"),
        ] {
            assert_eq!(printable(url), printed);
            assert!(!format!("{:?}", Request::url(url)).contains("ter2"));
        }
    }
}
