//! Paths inside a tree.

/// `relative` as seen from the directory `base`, or `None` if it climbs above the root.
/// A leading `/` means the tree's root.
pub fn join(base: &str, relative: &str) -> Option<String> {
    let mut joined = String::with_capacity(base.len() + relative.len() + 1);
    if !relative.starts_with('/') {
        joined.push_str(base);
    }
    for component in relative.split('/') {
        match component {
            "" | "." => {}
            ".." if joined.is_empty() => return None,
            ".." => joined.truncate(parent(&joined).len()),
            name => push(&mut joined, name),
        }
    }
    Some(joined)
}

/// The entry `name` of `directory`.
pub fn child(directory: &str, name: &str) -> String {
    let mut path = String::with_capacity(directory.len() + name.len() + 1);
    path.push_str(directory);
    push(&mut path, name);
    path
}

pub(crate) fn push(path: &mut String, name: &str) {
    if !path.is_empty() && !name.is_empty() {
        path.push('/');
    }
    path.push_str(name);
}

/// The directory and the name. The root is its own directory.
pub fn split(path: &str) -> (&str, &str) {
    // Names are short, so a plain loop beats a call to `memrchr`.
    path.bytes().rposition(|byte| byte == b'/').map_or(("", path), |slash| (&path[..slash], &path[slash + 1..]))
}

/// `path` itself, and each directory above it up to the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |below| (!below.is_empty()).then(|| parent(below)))
}

pub fn parent(path: &str) -> &str {
    split(path).0
}

pub fn file_name(path: &str) -> &str {
    split(path).1
}

/// `path` as seen from `directory`, if it is that directory or lies under it.
pub fn strip<'p>(directory: &str, path: &'p str) -> Option<&'p str> {
    let rest = path.strip_prefix(directory)?;
    if directory.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether `path` is `directory` or lies under it.
pub fn contains(directory: &str, path: &str) -> bool {
    strip(directory, path).is_some()
}

/// A relative path of the operating system as a path in a tree.
pub fn from_native(path: &std::path::Path) -> String {
    let names = path.components().filter(|component| matches!(component, std::path::Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joining_cleans_and_stays_inside() {
        assert_eq!(join("a/b", "./../c//d/").as_deref(), Some("a/c/d"));
        assert_eq!(join("a", "/b").as_deref(), Some("b"));
        assert_eq!(join("a", "..").as_deref(), Some(""));
        assert_eq!(join("a", "../../a"), None);
    }

    #[test]
    fn containment_is_by_whole_names() {
        assert!(contains("", "a") && contains("a", "a") && contains("a", "a/b"));
        assert!(!contains("a", "ab"));
    }
}
