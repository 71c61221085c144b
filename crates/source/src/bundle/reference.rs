//! `oci://HOST/REPOSITORY[:TAG][@DIGEST]`, as a user writes it.

use crate::address::printable;
use crate::{Error, digest, http, oci};

pub struct Reference<'t> {
    /// `oci://HOST/REPOSITORY`.
    pub repository: &'t str,
    pub tag: Option<&'t str>,
    pub digest: Option<&'t str>,
}

impl<'t> Reference<'t> {
    pub fn parse(text: &'t str) -> Result<Self, Error> {
        Self::read(text).map_err(|cause| {
            Error::invalid("", format!("`{}` is not a valid reference: {cause}", printable(text)))
                .hint("write oci://HOST/REPOSITORY[:TAG][@DIGEST]")
        })
    }

    fn read(text: &'t str) -> Result<Self, String> {
        let path = text.strip_prefix("oci://").ok_or("it must start with oci://")?;
        let (host, rest) = path.split_once('/').filter(|(_, rest)| !rest.is_empty()).ok_or("it names no repository")?;
        // Docker would take such a name to mean its own registry, which is no place to publish to by a slip.
        if !oci::is_host(host) {
            return Err("the host must have a dot or a port, or be localhost".into());
        }
        http::parse_url(&format!("https://{host}")).map_err(|_| "the host or its port is not valid")?;
        let (rest, digest) = split_off(rest, '@');
        let (name, tag) = split_off(rest, ':');
        let repository = &text[.."oci://".len() + host.len() + 1 + name.len()];
        oci::split_host(text, &repository["oci://".len()..]).map_err(|error| error.cause)?;
        tag.map(check_tag).transpose()?;
        if digest.is_some_and(|digest| !digest::is_valid(digest)) {
            return Err("a digest is `sha256:` and 64 lower-case hexadecimal digits".into());
        }
        Ok(Self { repository, tag, digest })
    }
}

pub fn check_tag(tag: &str) -> Result<(), String> {
    let rule = "a tag has 1 to 128 letters, digits, `_`, `.` and `-`, and starts with neither `.` nor `-`";
    if oci::is_tag(tag) { Ok(()) } else { Err(format!("the tag `{tag}` is not valid: {rule}")) }
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}
