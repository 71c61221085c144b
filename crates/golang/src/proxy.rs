//! The hosts for which `http.ProxyFromEnvironment` uses no proxy.

use std::net::IpAddr;

use ipnet::IpNet;

/// `exceptions` is the value of `NO_PROXY`. `host` is in lower case, and has no brackets.
pub fn is_exempt(host: &str, port: u16, exceptions: &str) -> bool {
    is_loopback(host) || exceptions.to_lowercase().split(',').any(|exception| covers(exception.trim(), host, port))
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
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
