//! Go's `path` package, which works on the text alone.

/// The shortest equivalent path.
pub fn clean(path: &str) -> String {
    let is_rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && !is_rooted) {
            parts.push(part);
        }
    }
    match (is_rooted, parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".into(),
        (false, joined) => joined,
    }
}

/// Both parts as one clean path. Two empty ones give an empty one.
pub fn join(base: &str, relative: &str) -> String {
    match (base, relative) {
        ("", "") => String::new(),
        ("", _) => clean(relative),
        _ => clean(&format!("{base}/{relative}")),
    }
}

/// The last element.
pub fn base(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

/// All but the last element.
pub fn dir(path: &str) -> String {
    clean(&path[..path.rfind('/').map_or(0, |slash| slash + 1)])
}

/// The last element from its last dot on.
pub fn ext(path: &str) -> &str {
    path.rfind(['.', '/']).map(|at| &path[at..]).filter(|tail| tail.starts_with('.')).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_resolve_as_far_as_the_text_allows() {
        assert_eq!(["a//b/./c/..", "/../a", "a/../../b", ""].map(clean), ["a/b", "/a", "../b", "."]);
    }

    #[test]
    fn splits_off_the_last_element() {
        assert_eq!((base("a/b.c/"), dir("a/b.c").as_str(), ext("a/b.c.d"), ext("a.b/c")), ("b.c", "a", ".d", ""));
    }
}
