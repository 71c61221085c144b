//! Which addresses a repository may make us connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use url::Url;

use crate::{Error, ErrorKind, Settings, mirror};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Egress {
    /// For a server that the user named.
    Anywhere,
    NotMetadata,
    PublicOnly,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{address} is {what}")]
pub struct Forbidden {
    address: IpAddr,
    what: &'static str,
}

const METADATA: &str = "a cloud's metadata service";
const LOOPBACK: &str = "a loopback address";
const PRIVATE: &str = "a private address";
const LINK_LOCAL: &str = "a link-local address";
const RESERVED: &str = "a reserved address";

impl Forbidden {
    pub fn at(self, url: &str) -> Error {
        let error = Error::new(ErrorKind::Blocked, url, self);
        if self.what == METADATA {
            error
        } else {
            error.hint("--restrict-egress forbids it; name the host as a --mirror to allow it")
        }
    }
}

impl Egress {
    pub fn of(settings: &Settings, url: &Url) -> Self {
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or(0));
        let is_it = |listed: &String| {
            listed.eq_ignore_ascii_case(&with_port) || url.port().is_none() && listed.eq_ignore_ascii_case(host)
        };
        match () {
            () if mirror::serves(&settings.mirrors, url) => Self::Anywhere,
            () if settings.allowed_hosts.iter().any(is_it) => Self::NotMetadata,
            () => Self::default_of(settings),
        }
    }

    pub fn default_of(settings: &Settings) -> Self {
        if settings.restrict_egress { Self::PublicOnly } else { Self::NotMetadata }
    }

    pub fn check(self, address: IpAddr) -> Result<(), Forbidden> {
        let what = match address {
            IpAddr::V4(address) => describe_v4(address),
            IpAddr::V6(address) => describe_v6(address),
        };
        match (self, what) {
            (Self::PublicOnly, Some(what)) | (Self::NotMetadata, Some(what @ METADATA)) => {
                Err(Forbidden { address, what })
            }
            _ => Ok(()),
        }
    }

    /// Checks a host that a proxy or another program will connect to, and gives the addresses that were checked.
    /// A name that does not resolve here passes.
    pub fn check_host(self, url: &Url) -> Result<Vec<SocketAddr>, Error> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if self != Self::PublicOnly && host.parse::<IpAddr>().is_err() {
            return Ok(Vec::new());
        }
        let addresses = (host, url.port_or_known_default().unwrap_or(0)).to_socket_addrs().into_iter().flatten();
        let checked = addresses.map(|address| self.check(address.ip()).map(|()| address));
        checked.collect::<Result<_, _>>().map_err(|forbidden| forbidden.at(url.as_str()))
    }
}

/// What is special about an address, or `None` for a public one.
fn describe_v4(address: Ipv4Addr) -> Option<&'static str> {
    match address.octets() {
        // Most clouds; AWS's containers and pods; Alibaba; Azure's host agent; Oracle.
        [169, 254, 169, 254]
        | [169, 254, 170, 2 | 23]
        | [100, 100, 100, 200]
        | [168, 63, 129, 16]
        | [192, 0, 0, 192] => Some(METADATA),
        [127 | 0, ..] => Some(LOOPBACK),
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] | [100, 64..=127, ..] => Some(PRIVATE),
        [169, 254, ..] => Some(LINK_LOCAL),
        [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..] => Some(RESERVED),
        _ => None,
    }
}

fn describe_v6(address: Ipv6Addr) -> Option<&'static str> {
    match address.segments() {
        [0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254 | 0x23] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Some(METADATA),
        // An IPv4 address inside: mapped, compatible (which covers `::` and `::1`), NAT64 and 6to4.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            describe_v4(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)))
        }
        [0xfc00..=0xfdff, ..] => Some(PRIVATE),
        [0xfe80..=0xfebf, ..] => Some(LINK_LOCAL),
        // Teredo tunnels to an address that it hides.
        [0x2001, 0, ..] => Some(RESERVED),
        [0x2000..=0x3fff, ..] => None,
        _ => Some(RESERVED),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(egress: Egress, addresses: &str) -> Vec<Option<&'static str>> {
        let mut verdicts: Vec<_> =
            addresses.split(' ').map(|text| egress.check(text.parse().unwrap()).err().map(|no| no.what)).collect();
        verdicts.dedup();
        verdicts
    }

    #[test]
    fn restricted_egress_allows_only_public_addresses() {
        for (addresses, verdict) in [
            ("127.0.0.1 127.255.0.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1", Some(LOOPBACK)),
            ("10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 fc00::1 fd12::1 2002:a00:1::", Some(PRIVATE)),
            ("169.254.0.1 fe80::1 febf::1", Some(LINK_LOCAL)),
            ("224.0.0.1 255.255.255.255 198.18.0.1 ff02::1 fec0::1 2001::1 64:ff9b:1::1", Some(RESERVED)),
            ("172.15.255.255 172.32.0.0 100.128.0.0 203.0.113.7 2001:db8::1 ::ffff:203.0.113.7", None),
        ] {
            assert_eq!(verdicts(Egress::PublicOnly, addresses), [verdict], "{addresses}");
            assert_eq!(verdicts(Egress::NotMetadata, addresses), [None], "{addresses}");
        }
    }

    #[test]
    fn only_the_listed_host_and_port_escape_the_restriction() {
        let allowed_hosts = ["Registry.internal", "10.0.0.1:5000"].map(String::from).into();
        let settings = Settings { restrict_egress: true, allowed_hosts, ..Settings::default() };
        let of = |urls: &str| Vec::from_iter(urls.split(' ').map(|url| Egress::of(&settings, &url.parse().unwrap())));
        assert_eq!(of("https://registry.internal/v2/ http://10.0.0.1:5000"), [Egress::NotMetadata; 2]);
        let others = "https://registry.internal:22 https://a.registry.internal https://10.0.0.1 http://10.0.0.1:50001";
        assert_eq!(of(others), [Egress::PublicOnly; 4]);
    }

    #[test]
    fn metadata_services_are_refused_even_without_restriction() {
        let addresses = "169.254.169.254 169.254.170.2 100.100.100.200 fd00:ec2::254 ::ffff:169.254.169.254";
        assert_eq!(verdicts(Egress::NotMetadata, addresses), [Some(METADATA)]);
        assert_eq!(verdicts(Egress::PublicOnly, addresses), [Some(METADATA)]);
        assert_eq!(verdicts(Egress::Anywhere, addresses), [None]);
    }
}
