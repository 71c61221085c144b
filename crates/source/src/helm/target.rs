//! Which chart to fetch.

use crate::fetcher::{Download, Fetcher};
use crate::kinds::Fetchable;
use crate::{Access, Error, Revision, oci};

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

impl Chart {
    fn is_in_registry(&self) -> bool {
        self.repository.starts_with("oci://")
    }
}

impl Fetchable for Chart {
    fn location(&self) -> String {
        self.repository.clone()
    }

    fn selection(&self) -> String {
        format!("{} {}", self.name, self.version).trim_end().into()
    }

    fn identity(&self) -> String {
        format!("chart {:?}", (&self.name, &self.version, self.dialect))
    }

    fn is_pinned(&self) -> bool {
        self.is_in_registry() && self.name.contains('@')
    }

    fn download(&self, fetcher: &Fetcher, access: &Access, _: Option<&Revision>) -> Result<Download, Error> {
        let fetch = if self.is_in_registry() { oci::fetch_chart } else { super::fetch_chart };
        fetch(fetcher, self, access)
    }
}
