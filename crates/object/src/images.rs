//! The container images that an object names.

use std::collections::BTreeSet;

use forelook_yaml::Value;

/// A registry allows 255 bytes of name, 128 of tag, and a digest.
const LONGEST_REFERENCE: usize = 528;

/// A reference such as `registry.example/shop/till:2.3@sha256:…`, in its parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Image<'t> {
    /// With the registry, if one is written.
    pub repository: &'t str,
    pub tag: Option<&'t str>,
    pub digest: Option<&'t str>,
}

impl<'t> Image<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        if text.len() > LONGEST_REFERENCE {
            return None;
        }
        let (name, digest) = text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
        let (repository, tag) = match name.rsplit_once(':') {
            Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
            _ => (name, None),
        };
        let path = repository.split_once('/').filter(|(host, _)| is_host(host)).map_or(repository, |(_, path)| path);
        let is_valid = path.split('/').all(is_component) && tag.is_none_or(is_tag) && digest.is_none_or(is_digest);
        is_valid.then_some(Self { repository, tag, digest })
    }
}

fn is_word(text: &str, is_allowed: impl Fn(char) -> bool) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_allowed)
}

fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "0"));
    is_word(name, |c| c.is_ascii_alphanumeric() || ".-".contains(c)) && port.parse::<u16>().is_ok()
}

fn is_component(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c))
}

fn is_tag(text: &str) -> bool {
    is_word(text.trim_start_matches('_'), |c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, hex)| {
        is_component(algorithm) && hex.len() >= 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// The images in any field of an object, as written.
///
/// A container's `image` always counts, and another field named for an image counts if it has a tag. Elsewhere,
/// as in a variable or a `--flag=value`, a reference also needs a `/` or a digest, which rules out `host:8080`.
pub fn images(object: &Value) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    if !matches!(object["kind"].text(), "Secret" | "CustomResourceDefinition") {
        collect(object, "", false, &mut found);
    }
    found
}

fn collect<'v>(value: &'v Value, key: &str, in_container: bool, found: &mut BTreeSet<&'v str>) {
    match value {
        Value::Map(map) => {
            let is_container = key.ends_with("ontainers");
            map.iter().for_each(|(key, entry)| collect(entry, key, is_container, found));
        }
        Value::List(items) => items.iter().for_each(|item| collect(item, key, false, found)),
        Value::Str(text) if in_container && key == "image" => found.extend(Image::parse(text).map(|_| text.as_str())),
        Value::Str(text) if text.len() <= LONGEST_REFERENCE && text.contains(':') => {
            let text = text.strip_prefix("--").and_then(|flag| flag.split_once('=')).map_or(text.as_str(), |f| f.1);
            let Some(image) = Image::parse(text) else { return };
            let is_named = || ["image", "imagename", "images"].iter().any(|end| key.to_lowercase().ends_with(end));
            if image.digest.is_some() || image.tag.is_some() && (image.repository.contains('/') || is_named()) {
                found.insert(text);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use forelook_yaml::{Dialect, parse};

    use super::*;

    #[test]
    fn a_port_is_not_a_tag() {
        let image = Image::parse("localhost:5000/shop/till").unwrap();
        assert_eq!((image.repository, image.tag), ("localhost:5000/shop/till", None));
    }

    #[test]
    fn finds_images_wherever_they_are_but_not_addresses() {
        let text = "
            containers:
            - image: busybox
              args: [--sidecar=registry.example/sidecar:v2, --listen=localhost:8080]
              env: [{value: 'cache:6379'}, {value: 'tools/helper:1.0'}, {value: 'https://a.example/b:c'}]
            imageName: postgres:17
            role: system:auth-delegator";
        let object = parse(text, Dialect::Kubernetes).unwrap();
        assert_eq!(
            Vec::from_iter(images(&object)),
            ["busybox", "postgres:17", "registry.example/sidecar:v2", "tools/helper:1.0"]
        );
    }
}
