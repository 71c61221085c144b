//! The addresses of remote bases, such as `github.com/org/repo/path?ref=v1`.

use forelook_golang::strconv::parse_bool;
use forelook_tree::path;

/// A directory in a Git repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitBase {
    /// What to give to `git fetch`.
    pub repository: String,
    /// A branch, tag or commit. Empty for the default branch.
    pub reference: String,
    /// Relative to the repository's root, and empty for the root itself.
    pub directory: String,
    pub submodules: bool,
}

impl GitBase {
    /// `None` if kustomize would take `address` for a local path.
    pub fn parse(address: &str) -> Option<Self> {
        let (location, query) = address.split_once('?').unwrap_or((address, ""));
        let (host, rest) = split_host(strip_prefix_in_any_case(location, "git::").unwrap_or(location))?;
        let (repository, directory) = split_repository(rest, host == "file://")?;
        let parameter = |name: &str| {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).filter(|value| !value.is_empty())
        };
        Some(Self {
            repository: host + Some(repository).filter(|repository| !repository.is_empty())?,
            reference: parameter("ref").or_else(|| parameter("version")).unwrap_or_default(),
            directory: path::join("", directory.trim_start_matches('/'))?,
            submodules: parameter("submodules").and_then(|flag| parse_bool(&flag)).unwrap_or(true),
        })
    }
}

pub fn strip_prefix_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

/// The scheme, user and host with the separator after it, and the rest.
fn split_host(location: &str) -> Option<(String, &str)> {
    let mut schemes = ["ssh://", "https://", "http://", "file://"].into_iter();
    let (scheme, rest) = schemes
        .find_map(|scheme| Some((scheme, strip_prefix_in_any_case(location, scheme)?)))
        .unwrap_or(("", location));
    if scheme == "file://" {
        return Some((scheme.into(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let (user, rest) = rest.split_at(rest.find('@').filter(|&at| is_user(&rest[..at])).map_or(0, |at| at + 1));
    let is_github = strip_prefix_in_any_case(rest, "github.com").is_some_and(|after| after.starts_with(['/', ':']));
    if scheme.is_empty() && user.is_empty() && !is_github {
        return None;
    }
    let (host, rest) = rest.split_at(rest.find(|c| c == '/' || (c == ':' && scheme.is_empty()))? + 1);
    let host = match is_github {
        true if scheme == "ssh://" || !user.is_empty() => format!("{user}github.com:"),
        true => "https://github.com/".into(),
        false => [scheme, user, host].concat(),
    };
    Some((host, rest))
}

/// The repository ends after `_git/NAME`, at `//`, after `.git`, or else after two segments.
fn split_repository(path: &str, is_local: bool) -> Option<(&str, &str)> {
    let segment_end = |start: usize| path[start..].find('/').map_or(path.len(), |slash| start + slash);
    let end = (path.find("_git/").map(|marker| segment_end(marker + 5)))
        .or_else(|| path.find("//"))
        .or_else(|| path.find(".git").map(|suffix| suffix + 4))
        .or_else(|| if is_local { Some(path.len()) } else { path.find('/').map(|slash| segment_end(slash + 1)) })?;
    Some(path.split_at(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_split_into_repository_directory_and_reference() {
        let cases = [
            ("github.com/o/r/a/b?ref=v1", "https://github.com/o/r", "a/b", "v1"),
            ("git@example.com:o/r.git/a?version=x%2Fy", "git@example.com:o/r.git", "a", "x/y"),
            ("ssh://git@github.com/o/r", "git@github.com:o/r", "", ""),
            ("git::https://example.com:8443/g/s/r//a?timeout=9", "https://example.com:8443/g/s/r", "a", ""),
            ("https://example.com/o/p/_git/r/a", "https://example.com/o/p/_git/r", "a", ""),
            ("file:///srv/r//a", "file:///srv/r", "a", ""),
        ];
        for (address, repository, directory, reference) in cases {
            let base = GitBase::parse(address).unwrap();
            assert_eq!((&*base.repository, &*base.directory, &*base.reference), (repository, directory, reference));
        }
    }

    #[test]
    fn paths_and_escapes_are_not_addresses() {
        for address in ["../base", "/a/b", "example.com/o/r", "https://example.com/r", "github.com/o/r//../x"] {
            assert_eq!(GitBase::parse(address), None, "{address}");
        }
    }
}
