//! Picking a version from a range.

use forelook_golang::semver::{Constraint, Version};

use crate::{Dialect, Error};

pub fn parse(text: &str, dialect: Dialect) -> Option<Version> {
    Version::parse(text).ok().filter(|_| dialect == Dialect::Helm || text.matches('.').count() >= 2)
}

/// The candidates that share the highest version in `range`. There are several only if they differ in spelling or
/// build metadata.
pub fn highest<T>(
    url: &str,
    range: &str,
    candidates: impl IntoIterator<Item = T>,
    version_of: impl Fn(&T) -> Option<Version>,
) -> Result<Vec<T>, Error> {
    let range =
        Constraint::parse(if range.is_empty() { "*" } else { range }).map_err(|error| Error::invalid(url, error))?;
    let versioned = candidates.into_iter().filter_map(|candidate| Some((version_of(&candidate)?, candidate)));
    let matching: Vec<_> = versioned.filter(|(version, _)| range.matches(version)).collect();
    let top = matching.iter().map(|(version, _)| version).max().cloned();
    Ok(matching
        .into_iter()
        .filter(|(version, _)| Some(version) == top.as_ref())
        .map(|(_, candidate)| candidate)
        .collect())
}
