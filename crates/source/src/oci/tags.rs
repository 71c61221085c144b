//! A repository's tags, filtered and ordered as the Flux Operator does it.

use std::cmp::Reverse;

use forelook_golang::regex;
use forelook_golang::semver::Constraint;
use forelook_tree::Bytes;

use super::registry::Repository;
use crate::fetcher::{Download, Fetcher};
use crate::kinds::Fetchable;
use crate::{Access, Dialect, Error, Revision, digest, pool, versions};

const MANIFESTS_AT_ONCE: usize = 8;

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

impl Fetchable for Tags {
    fn location(&self) -> String {
        self.url.clone()
    }

    fn selection(&self) -> String {
        self.filter.range.clone().unwrap_or_default()
    }

    fn identity(&self) -> String {
        format!("tags {:?}", self.filter)
    }

    fn download(&self, fetcher: &Fetcher, access: &Access, _: Option<&Revision>) -> Result<Download, Error> {
        fetch_tags(fetcher, self, access)
    }
}

/// A line for each tag, with its digest after a space.
fn fetch_tags(fetcher: &Fetcher, Tags { url, filter }: &Tags, access: &Access) -> Result<Download, Error> {
    let repository = Repository::new(fetcher, url, access)?;
    let all = repository.tags()?;
    let tags = select(&all, filter).map_err(|cause| Error::invalid(url, cause))?;
    let line = |tag: &&str| Ok(format!("{tag} {}\n", repository.manifest(tag)?.digest));
    let content = pool::try_map(&tags, MANIFESTS_AT_ONCE, line)?.concat();
    let revision = Revision { digest: digest::sha256(content.as_bytes()), ..Revision::default() };
    fetcher.store_blob(&revision.digest, content.as_bytes());
    Ok((revision, Bytes::from(content)))
}

fn select<'t>(all: &'t [String], filter: &TagFilter) -> Result<Vec<&'t str>, String> {
    let mut tags: Vec<&str> = all.iter().map(String::as_str).collect();
    for (pattern, keeps_matches) in [(&filter.include, true), (&filter.exclude, false)] {
        if let Some(pattern) = pattern {
            let pattern = regex::compile(pattern).map_err(|error| error.to_string())?;
            tags.retain(|tag| pattern.is_match(tag) == keeps_matches);
        }
    }
    match &filter.range {
        Some(range) => {
            let range = Constraint::parse(range).map_err(|error| error.to_string())?;
            tags.retain(|tag| versions::parse(tag, Dialect::Flux).is_some_and(|version| range.matches(&version)));
            tags.sort_by_cached_key(|tag| Reverse(versions::parse(tag, Dialect::Flux)));
        }
        None => tags.sort_by_key(|tag| Reverse(*tag)),
    }
    tags.truncate(filter.limit);
    Ok(tags)
}
