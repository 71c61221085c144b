//! What to fetch, as plain data.

use std::fmt;
use std::time::Duration;

use crate::{Access, Chart, Dialect, Git, GitRef, Target, WebFile, printable};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Request {
    pub target: Target,
    pub access: Access,
    /// How long an earlier run's answer stays fresh. A digest or a bare commit is fresh for good.
    pub interval: Duration,
}

impl Request {
    /// With the user's own credentials, and asked anew in every run.
    pub fn new(target: Target) -> Self {
        Self { target, access: Access::default(), interval: Duration::ZERO }
    }

    pub fn url(url: impl Into<String>) -> Self {
        Self::new(Target::Url(WebFile(url.into())))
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

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", printable(&self.kind().location()), self.kind().selection()).trim_end())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
