//! What a fetch gives.

use std::sync::OnceLock;

use forelook_tree::{Bytes, Files, archive};

use crate::fetcher::Entries;
use crate::{Error, Target};

/// Exactly which content a request led to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Revision {
    /// `ALGORITHM:HEX`. Equal digests mean equal content, so this can key a cache.
    pub digest: String,
    /// The digest of an OCI manifest, or of a bucket's listing.
    pub manifest_digest: Option<String>,
    /// The OCI tag, the Git branch or tag, or the chart's version.
    pub tag: Option<String>,
    pub commit: Option<String>,
}

#[derive(Debug)]
pub struct Fetched {
    pub revision: Revision,
    target: Target,
    bytes: Bytes,
    files: OnceLock<Result<Files, Error>>,
    /// The cache entries to withdraw if the archive proves unusable.
    entries: Option<Entries>,
}

impl Fetched {
    pub(crate) fn file(target: &Target, revision: Revision, bytes: Bytes, entries: Entries) -> Self {
        Self { revision, target: target.clone(), bytes, files: OnceLock::new(), entries: Some(entries) }
    }

    pub(crate) fn tree(target: &Target, revision: Revision, files: Files) -> Self {
        Self { revision, target: target.clone(), bytes: Bytes::new(), files: Ok(files).into(), entries: None }
    }

    /// The file at a URL, a chart's archive or an OCI layer. It is empty for Git and buckets.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The files of a commit or a bucket, or else of the gzipped tar archive in [`bytes`](Self::bytes), which is
    /// unpacked at the first call. [`view`](crate::artifact::view) shows what Flux keeps of them.
    pub fn files(&self) -> Result<Files, Error> {
        let unpack = || {
            archive::unpack_tar_gz(&self.bytes).map_err(|error| {
                self.entries.iter().for_each(|entries| entries.remove(&self.revision));
                Error::invalid(self.target.kind().location(), error)
            })
        };
        self.files.get_or_init(|| unpack().map(Files::from_iter)).clone()
    }

    /// The answer to a [`Target::Tags`]: each tag with its manifest's digest.
    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        str::from_utf8(&self.bytes).unwrap_or_default().lines().filter_map(|line| line.split_once(' '))
    }

    /// The revision as source-controller states it, such as `main@sha1:…`, `1.2.3@sha256:…` or a chart's version.
    pub fn flux_revision(&self) -> String {
        let Revision { digest, manifest_digest, tag, commit } = &self.revision;
        let id = commit.as_ref().map(|commit| format!("sha1:{commit}"));
        let id = id.as_ref().or(manifest_digest.as_ref()).unwrap_or(digest);
        match (tag, &self.target) {
            (Some(version), Target::Chart(_)) => version.clone(),
            (Some(tag), _) => format!("{tag}@{id}"),
            (None, _) => id.clone(),
        }
    }

    /// A line that says what a floating reference resolved to. A request that names its content, a URL or a whole
    /// version has none.
    pub fn resolution(&self) -> Option<String> {
        let asked_for = match &self.target {
            Target::Tags(_) => {
                let tags: Vec<_> = self.tags().map(|(tag, _)| tag).collect();
                let list = if tags.is_empty() { "no tag".into() } else { tags.join(", ") };
                return Some(format!("{} lists {list}", self.target));
            }
            Target::Chart(chart) => chart.version.clone(),
            other => other.kind().selection(),
        };
        let version = self.revision.tag.as_ref().filter(|tag| **tag == asked_for);
        let is_exact = version.is_some_and(|tag| crate::versions::parse(tag, crate::Dialect::Flux).is_some());
        let floats = !is_exact && !self.target.kind().is_pinned() && !matches!(self.target, Target::Url(_));
        floats.then(|| format!("{} is {}", self.target, self.flux_revision()))
    }
}
