//! Opens connections: over TCP, through the proxy if there is one, and with TLS.
//!
//! kube's own client leaves Nagle's algorithm on, which holds up each connection's first request by 40 ms. It also
//! refuses a client certificate of X.509 version 1, and sends no password to a SOCKS proxy.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::ExposeSecret;
use tower::BoxError;

const SOCKS_PORT: u16 = 1080;

pub(crate) fn client(mut config: kube::Config) -> Result<kube::Client, BoxError> {
    let tls = Tls::take_from(&mut config)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let Some(proxy) = config.proxy_url.clone() else { return layered(&config, tls.over(tcp)) };
    let login = proxy_login(&proxy);
    if matches!(proxy.scheme_str(), Some("http" | "https")) {
        let mut tunnel = Tunnel::new(proxy, tls.over(tcp));
        if let Some([user, password]) = login {
            tunnel =
                tunnel.with_auth(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))).parse()?);
        }
        return layered(&config, tls.over(tunnel));
    }
    let address = format!("socks5://{}:{}", proxy.host().unwrap_or_default(), proxy.port_u16().unwrap_or(SOCKS_PORT));
    let mut socks = SocksV5::new(address.parse()?, tcp);
    if let Some([user, password]) = login {
        socks = socks.with_auth(user, password);
    }
    layered(&config, tls.over(socks))
}

/// Adds the server's address and the login to each request.
fn layered(
    config: &kube::Config,
    connector: impl Connect + Clone + Send + Sync + 'static,
) -> Result<kube::Client, BoxError> {
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(hyper_util::client::legacy::Builder::new(TokioExecutor::new()).build(connector));
    Ok(kube::Client::new(service, &config.default_namespace))
}

fn proxy_login(proxy: &Uri) -> Option<[String; 2]> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    Some([user, password].map(|part| percent_decode_str(part).decode_utf8_lossy().into()))
}

struct Tls {
    config: ClientConfig,
    server_name: Option<ServerName<'static>>,
}

impl Tls {
    fn take_from(settings: &mut kube::Config) -> Result<Self, BoxError> {
        let (chain, key) =
            (settings.auth_info.client_certificate_data.take(), settings.auth_info.client_key_data.take());
        let mut config = settings.rustls_client_config()?;
        if let Some(chain) = chain {
            let key = key.ok_or("its user has a client-certificate and no client-key")?;
            let identity =
                identity(&BASE64_STANDARD.decode(chain)?, &BASE64_STANDARD.decode(key.expose_secret())?, &config)?;
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        let server_name = settings.tls_server_name.clone().map(ServerName::try_from).transpose();
        Ok(Self { config, server_name: server_name.map_err(|_| "its tls-server-name is not a host's name")? })
    }

    fn over<C>(&self, connector: C) -> HttpsConnector<C> {
        let mut builder = HttpsConnectorBuilder::new().with_tls_config(self.config.clone()).https_or_http();
        if let Some(name) = &self.server_name {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        builder.enable_http1().wrap_connector(connector)
    }
}

/// From PEM. `openssl x509 -req` makes certificates of version 1, which the server takes and rustls cannot look into.
fn identity(chain: &[u8], key: &[u8], config: &ClientConfig) -> Result<CertifiedKey, BoxError> {
    let chain = certificates(chain).ok_or("its client-certificate is not a certificate in PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "its client-key holds no unencrypted key in PEM")?;
    let key = config.crypto_provider().key_provider.load_private_key(key);
    let identity = CertifiedKey::new(chain, key.map_err(|error| format!("its client-key cannot be used: {error}"))?);
    if identity.keys_match() == Err(rustls::InconsistentKeys::KeyMismatch.into()) {
        return Err("its client-key does not belong to its client-certificate".into());
    }
    Ok(identity)
}

/// `None` if there is none, or one is damaged.
pub(crate) fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty())
}
