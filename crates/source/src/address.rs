//! URLs as text, which need not be valid and may hold a password.

/// A URL without its user name and password. It need not be a valid one.
pub(crate) fn without_user(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let mut end = rest.find('/').unwrap_or(rest.len());
    // A password with a bare `/` in it makes what looks like a host with a malformed port.
    let port = rest[..end].rsplit(['@', ']']).next().and_then(|host| host.split_once(':'));
    if port.is_some_and(|(_, port)| port.parse::<u16>().is_err()) {
        end = rest.len();
    }
    format!("{scheme}://{}", rest[..end].rfind('@').map_or(rest, |at| &rest[at + 1..]))
}

/// A URL without the parts that may hold a credential: its user and its query.
pub fn printable(url: &str) -> String {
    let mut url = without_user(url);
    url.truncate(url.find('?').unwrap_or(url.len()));
    url
}

/// The host and port of a printable URL, or the host of `user@host:path`.
pub(crate) fn host_of(url: &str) -> &str {
    match url.split_once("://") {
        Some((_, rest)) => rest.split('/').next(),
        None => url.split(':').next().and_then(|authority| authority.rsplit('@').next()),
    }
    .unwrap_or_default()
}

/// Whether two Git URLs name one repository, whatever their transport, user, port, case or `.git` ending.
pub fn is_same_repository(one: &str, other: &str) -> bool {
    let normalised = |url: &str| {
        let url = printable(url.trim()).to_lowercase();
        let (host, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
            None => url.split_once(':').map_or(("", &*url), |(_, path)| (host_of(&url), path)),
        };
        let host = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(host, _)| host);
        let path = path.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        // These hosts serve SSH under another name.
        match host {
            "ssh.github.com" => format!("github.com/{path}"),
            "altssh.gitlab.com" => format!("gitlab.com/{path}"),
            "ssh.dev.azure.com" => format!("dev.azure.com/{}", path.trim_start_matches("v3/")),
            "dev.azure.com" => format!("{host}/{}", path.replace("/_git/", "/")),
            _ => format!("{host}/{path}"),
        }
    };
    !one.trim().is_empty() && normalised(one) == normalised(other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Request;

    #[test]
    fn a_printed_url_holds_no_credential() {
        for (url, printed) in [
            ("https://me:hunter2@example.com:8443/a?token=hunter2", "https://example.com:8443/a"),
            ("https://me:hun/ter2@example.com/a", "https://example.com/a"),
            ("https://hunter2@[::1]/a", "https://[::1]/a"),
            ("oci://example.com/a@sha256:00", "oci://example.com/a@sha256:00"),
            ("git@example.com:a/b", "git@example.com:a/b"),
        ] {
            assert_eq!(printable(url), printed);
            assert!(!format!("{:?}", Request::url(url)).contains("ter2"));
        }
    }
}
