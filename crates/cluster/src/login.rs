//! Turns a context's settings into an HTTP client that is logged in.

use std::time::Duration;

use kube::client::AuthError;
use secrecy::ExposeSecret;

use crate::{Error, ErrorKind, connector, plugin};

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
    connector::client(config).map_err(|error| match error.downcast_ref() {
        // This would quote the program's output.
        Some(kube::Error::Auth(AuthError::AuthExecRun { cmd, .. })) => {
            Error::new(ErrorKind::Unauthorized, format!("the credential helper {cmd:?} failed"))
        }
        _ => Error::new(ErrorKind::Config, error.to_string()),
    })
}
