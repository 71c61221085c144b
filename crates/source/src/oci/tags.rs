//! A repository's tags, filtered and ordered as the Flux Operator does it.

use std::cmp::Reverse;

use forelook_golang::regex;
use forelook_golang::semver::Constraint;
use forelook_tree::Bytes;

use super::registry::Repository;
use crate::fetcher::{Download, Fetcher};
use crate::{Access, Dialect, Error, Revision, TagFilter, Tags, digest, versions};

const MANIFESTS_AT_ONCE: usize = 8;

/// A line for each tag, with its digest after a space.
pub fn fetch_tags(fetcher: &Fetcher, Tags { url, filter }: &Tags, access: &Access) -> Result<Download, Error> {
    let repository = Repository::new(fetcher, url, access)?;
    let all = repository.tags()?;
    let tags = select(&all, filter).map_err(|cause| Error::invalid(url, cause))?;
    let lines = |tags: &[&str]| -> Result<String, Error> {
        tags.iter().map(|tag| Ok(format!("{tag} {}\n", repository.manifest(tag)?.digest))).collect()
    };
    let content: String = std::thread::scope(|scope| {
        let shares = tags.chunks(tags.len().div_ceil(MANIFESTS_AT_ONCE).max(1));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| lines(share))).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect::<Result<_, _>>()
    })?;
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
