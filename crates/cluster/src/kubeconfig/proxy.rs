//! Which proxy a server is reached through, by the rules of Go's `http.ProxyFromEnvironment`.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

pub(super) fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>, String> {
    let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
    let (name, usual_port) =
        if server.scheme_str() == Some("https") { ("HTTPS_PROXY", 443) } else { ("HTTP_PROXY", 80) };
    let (host, port) = (host_of(server), server.port_u16().unwrap_or(usual_port));
    let exceptions = either_case("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_loopback(server) || exceptions.split(',').any(|exception| covers(exception.trim(), &host, port)) {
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
    let host = host_of(server);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn host_of(server: &Uri) -> String {
    server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
}

fn covers(exception: &str, host: &str, port: u16) -> bool {
    let name = exception.strip_suffix(&format!(":{port}")).filter(|_| exception.parse::<IpAddr>().is_err());
    let name = name.unwrap_or(exception).trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        _ if exception == "*" => true,
        Ok(address) => name.parse() == Ok(address) || exception.parse().is_ok_and(|net: IpNet| net.contains(&address)),
        // With a dot in front, a domain stands for its subdomains alone.
        Err(_) => match name.strip_prefix("*.").or(name.strip_prefix('.')) {
            Some(domain) => host.ends_with(&format!(".{domain}")),
            None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
        },
    }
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
