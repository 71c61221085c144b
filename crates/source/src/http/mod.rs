//! HTTP, for every kind of source.

mod agents;
mod call;
mod egress;
mod file;
pub mod tls;

pub use agents::Agents;
pub use call::{Call, Failure, MAX_DOWNLOAD_BYTES, Reply, is_loopback, is_same_server, with_retries};
pub use egress::Egress;
pub use file::{WebFile, get_archive, get_text};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::{Access, Credentials, Error, Settings, Tls};

pub fn parse_url(text: &str) -> Result<Url, Error> {
    let url = Url::parse(text).map_err(|error| Error::invalid(text, format!("the URL is not valid: {error}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err(Error::invalid(text, "the URL must start with http:// or https://")),
    }
}

/// For a server that the user named, with the environment's proxy and, beside the system's, the authorities in `ca`.
/// It follows no redirect.
pub fn agent_for(settings: &Settings, url: &Url, ca: Option<&str>) -> Result<ureq::Agent, Error> {
    let access = Access { tls: Tls { ca: ca.map(|pem| pem.to_owned().into()), ..Tls::default() }, ..Access::default() };
    Agents::default().get(settings, url, &access, Egress::Anywhere)
}

/// The user name and password that are written in a URL.
pub fn credentials_in(url: &Url) -> Option<Credentials> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!url.username().is_empty())
        .then(|| Credentials::basic(decoded(url.username()), decoded(url.password().unwrap_or_default())))
}
