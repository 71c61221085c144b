//! Which proxy a server is reached through, by the rules of Go's `http.ProxyFromEnvironment`.

use forelook_golang::proxy;
use http::Uri;

pub(super) fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>, String> {
    let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
    let (name, usual_port) =
        if server.scheme_str() == Some("https") { ("HTTPS_PROXY", 443) } else { ("HTTP_PROXY", 80) };
    let (host, port) = (host_of(server), server.port_u16().unwrap_or(usual_port));
    if proxy::is_exempt(&host, port, &either_case("NO_PROXY").unwrap_or_default()) {
        return Ok(None);
    }
    either_case(name).map(|address| parse(&address)).transpose()
}

/// The error leaves the address out, since it may hold a password.
pub(super) fn parse(address: &str) -> Result<Uri, String> {
    let url = if address.contains("://") { address.parse() } else { format!("http://{address}").parse() };
    let url = url.ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")));
    url.ok_or_else(|| "the proxy is not an http://, https:// or socks5:// address".into())
}

pub(super) fn is_loopback(server: &Uri) -> bool {
    proxy::is_loopback(&host_of(server))
}

fn host_of(server: &Uri) -> String {
    server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_read_as_go_reads_them() {
        for (server, exceptions, is_proxied) in [
            ("https://api.shop.test", "", true),
            ("https://api.shop.test", "other.test, ,", true),
            ("https://api.shop.test", "other.test, Shop.test,", false),
            ("https://api.shop.test", "hop.test", true),
            ("https://api.shop.test", "*.shop.test", false),
            ("https://shop.test", ".shop.test", true),
            ("https://shop.test", "shop.test:443", false),
            ("https://shop.test:6443", "shop.test:443", true),
            ("https://shop.test", "a,*", false),
            ("https://192.0.2.7:6443", "192.0.2.0/24", false),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", false),
            ("https://192.0.2.7:6443", "192.0.2.8,2.7", true),
            ("https://[2001:db8::7]", "2001:db8::7", false),
            ("https://[2001:db8::7]", "2001:db8::7:443", true),
            ("https://localhost:6443", "", false),
            ("http://shop.test", "", false),
        ] {
            let variable = |name: &str| match name {
                "https_proxy" => Some("proxy.test:3128".into()),
                "NO_PROXY" => Some(exceptions.into()),
                _ => None,
            };
            let expected = is_proxied.then(|| Uri::from_static("http://proxy.test:3128"));
            assert_eq!(from_environment(&server.parse().unwrap(), variable), Ok(expected), "{server} {exceptions}");
        }
    }
}
