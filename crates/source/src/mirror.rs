//! Other places to fetch from, chosen by the user.

use std::str::FromStr;

use url::Url;

use crate::address::printable;

/// `FROM=TO`: whatever lies under the first URL is fetched from under the second. One with no scheme is a registry.
#[derive(Clone, PartialEq, Eq)]
pub struct Mirror {
    from: String,
    to: String,
}

impl FromStr for Mirror {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = |side: &str| {
            let url = if side.contains("://") { side.into() } else { format!("oci://{side}") };
            Url::parse(&url).ok().filter(|url| url.has_host() || url.scheme() == "file")?;
            Some(url.trim_end_matches('/').to_owned())
        };
        let sides = text.split_once('=').and_then(|(from, to)| Some(Self { from: url(from)?, to: url(to)? }));
        sides.ok_or("expected FROM=TO, such as ghcr.io=registry.example.com/ghcr")
    }
}

impl std::fmt::Debug for Mirror {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", printable(&self.from), printable(&self.to))
    }
}

/// Where the mirror with the longest matching prefix has `url`.
pub fn rewrite(mirrors: &[Mirror], url: &str) -> Option<String> {
    // Parsing resolves `..`, which would otherwise climb out of the mirror's folder.
    let url = crate::address::without_user(Url::parse(url).ok()?.as_str());
    let matches = mirrors.iter().filter_map(|mirror| Some((mirror, url.strip_prefix(&mirror.from)?)));
    let whole_names = matches.filter(|(_, rest)| matches!(*rest, "" | ".git") || rest.starts_with('/'));
    whole_names.min_by_key(|(_, rest)| rest.len()).map(|(mirror, rest)| format!("{}{rest}", mirror.to))
}

/// Whether `url` is on a mirror's server, which the user vouches for.
pub fn serves(mirrors: &[Mirror], url: &Url) -> bool {
    let mut servers = mirrors.iter().filter_map(|mirror| Url::parse(&mirror.to).ok());
    servers.any(|server| server.host_str() == url.host_str() && server.port() == url.port())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_of_whole_names_wins() {
        let mirrors =
            ["a.example=m.example/a", "a.example/team=m.example/team", "https://b.example/x/=https://m.example/b"];
        let mirrors = mirrors.map(|text| text.parse().unwrap());
        for (url, expected) in [
            ("oci://a.example/app", Some("oci://m.example/a/app")),
            ("oci://a.example/team/app", Some("oci://m.example/team/app")),
            ("oci://a.example/teams", Some("oci://m.example/a/teams")),
            ("oci://a.example.org/app", None),
            ("https://me:pw@b.example/x/index.yaml", Some("https://m.example/b/index.yaml")),
            ("https://b.example/x/../private", None),
        ] {
            assert_eq!(rewrite(&mirrors, url).as_deref(), expected, "{url}");
        }
        assert!("a.example".parse::<Mirror>().is_err() && "a.example=".parse::<Mirror>().is_err());
    }
}
