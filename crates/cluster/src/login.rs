//! Turns a context's settings into an HTTP client that is logged in.

use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use kube::client::{AuthError, ConfigExt};
use secrecy::ExposeSecret;

use crate::{Error, ErrorKind, plugin};

/// Must be called within a runtime.
pub(crate) fn log_in(mut config: kube::Config, timeout: Duration) -> Result<kube::Client, Error> {
    plugin::log_in(&mut config.auth_info, timeout)?;
    if let Some(token) = &mut config.auth_info.token {
        *token = token.expose_secret().trim().into();
        // kube would panic.
        if http::HeaderValue::from_str(token.expose_secret()).is_err() {
            return Err(Error::new(ErrorKind::Config, "the token holds a control character"));
        }
    }
    let client = if config.proxy_url.is_some() { kube::Client::try_from(config) } else { direct(config) };
    client.map_err(|error| match error {
        // These would quote a program's output or a proxy's password.
        kube::Error::Auth(AuthError::AuthExecRun { cmd, .. }) => {
            Error::new(ErrorKind::Unauthorized, format!("the credential helper {cmd:?} failed"))
        }
        kube::Error::ProxyProtocolUnsupported { .. } => {
            Error::new(ErrorKind::Config, "the proxy's address must start with http://, https:// or socks5://")
        }
        other => Error::new(ErrorKind::Config, other.to_string()),
    })
}

/// kube's own client leaves Nagle's algorithm on, which holds up each connection's first request by 40 ms.
fn direct(config: kube::Config) -> kube::Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let tls = config.rustls_https_connector_with_connector(tcp)?;
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(hyper_util::client::legacy::Builder::new(TokioExecutor::new()).build(tls));
    Ok(kube::Client::new(service, config.default_namespace))
}
