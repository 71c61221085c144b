//! Connection pools, one for each way of connecting.

use std::net::{IpAddr, ToSocketAddrs};

use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, NextTimeout, SocksConnector, TcpConnector};
use ureq::{Agent, Proxy};
use url::Url;

use super::Egress;
use super::tls::TlsConnector;
use crate::once::OnceMap;
use crate::{Access, Environment, Error, Secret, Settings, Tls};

#[derive(Default)]
pub struct Agents(OnceMap<Route, Result<Agent, &'static str>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    tls: Tls,
    proxy: Option<Secret>,
    /// For the first hop: the proxy if there is one, else the host.
    egress: Egress,
}

impl Agents {
    pub fn get(&self, settings: &Settings, url: &Url, access: &Access, egress: Egress) -> Result<Agent, Error> {
        let (proxy, first_hop) = match (&access.proxy, users_proxy(&settings.environment, url)) {
            (Some(proxy), _) => (Some(proxy.clone()), Egress::default_of(settings)),
            (None, Some(proxy)) => (Some(proxy.into()), Egress::Anywhere),
            (None, None) => (None, egress),
        };
        if proxy.is_some() {
            egress.check_host(url)?;
        }
        let route = Route { tls: access.tls.clone(), proxy, egress: first_hop };
        self.0.get(route.clone(), || route.agent(settings)).map_err(|cause| Error::invalid(url, cause))
    }
}

impl Route {
    fn agent(&self, settings: &Settings) -> Result<Agent, &'static str> {
        let proxy = self.proxy.as_ref().map(|proxy| Proxy::new(proxy.reveal())).transpose();
        let config = Agent::config_builder()
            .user_agent(concat!("forelook/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(proxy.map_err(|_| "the proxy's address is not a valid URL")?)
            .timeout_connect(Some(settings.timeout / 3))
            .timeout_per_read(Some(settings.timeout))
            .timeout_per_write(Some(settings.timeout))
            .timeout_global(Some(settings.total_timeout()))
            .output_buffer_size(32 << 10)
            .max_idle_connections(64)
            .max_idle_connections_per_host(16);
        let connector = ().chain(SocksConnector::default()).chain(ConnectProxyConnector::default());
        let connector = connector.chain(TcpConnector::default()).chain(TlsConnector::new(&self.tls)?);
        Ok(Agent::with_parts(config.build(), connector, CheckingResolver(self.egress)))
    }
}

/// Checks the very addresses that are then connected to, so a name cannot change its answer in between.
#[derive(Debug)]
struct CheckingResolver(Egress);

impl Resolver for CheckingResolver {
    fn resolve(
        &self,
        uri: &ureq::http::Uri,
        _: &ureq::config::Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let server =
            uri.scheme().zip(uri.authority()).and_then(|(scheme, host)| DefaultResolver::host_and_port(scheme, host));
        let found = server.and_then(|server| server.to_socket_addrs().ok()).ok_or(ureq::Error::HostNotFound)?;
        let mut addresses = self.empty();
        for address in found.take(8) {
            self.0.check(address.ip()).map_err(|forbidden| ureq::Error::Other(forbidden.into()))?;
            addresses.push(address);
        }
        Ok(addresses)
    }
}

/// The proxy that Go's programs would take from the environment.
fn users_proxy<'e>(environment: &'e Environment, url: &Url) -> Option<&'e str> {
    let variable = |name: &str| environment.get(&name.to_uppercase()).or_else(|| environment.get(name));
    let proxy = variable(&format!("{}_proxy", url.scheme()))?;
    let host = url.host_str()?.trim_matches(['[', ']']);
    let is_metadata = host.parse::<IpAddr>().is_ok_and(|address| Egress::NotMetadata.check(address).is_err());
    let (port, exceptions) = (url.port_or_known_default()?, variable("no_proxy").unwrap_or_default());
    (!is_metadata && !forelook_golang::proxy::is_exempt(host, port, exceptions)).then_some(proxy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environments_proxy_has_gos_exceptions() {
        let exceptions = "a.example, .b.example,c.example:8443,10.0.0.0/8";
        let environment = Environment::from_iter([("https_proxy", "proxy:3128"), ("NO_PROXY", exceptions)]);
        let is_proxied = |url: &str| users_proxy(&environment, &url.parse().unwrap()).is_some();
        for host in ["xa.example", "b.example", "c.example", "11.0.0.1"] {
            assert!(is_proxied(&format!("https://{host}")), "{host}");
        }
        for host in ["a.example", "x.a.example", "x.b.example", "c.example:8443", "10.2.3.4", "localhost", "[::1]"] {
            assert!(!is_proxied(&format!("https://{host}")), "{host}");
        }
        assert!(!is_proxied("http://xa.example"));
    }
}
