//! Runs commands on a server.

use std::io::{BufReader, Read};
use std::time::Duration;

use forelook_store::{Error, ErrorKind};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::http::{Request, StatusCode};
use url::Url;

use crate::endpoint::{Endpoint, has_body, path_of};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The server may first pull a bundle, and then wait its turn to write.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);
/// How many seconds to wait out the server's limit on the rate.
const RATE_TRIES: usize = 30;
/// A larger body waits for the server's word, so that a refusal is heard and not only a closed connection.
const EAGER_BODY_BYTES: usize = 256 << 10;

const MAX_TARGET_BYTES: usize = 60_000;

pub struct Client {
    url: Url,
    token: String,
    agent: ureq::Agent,
}

fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

impl Client {
    /// `ca` has authorities to trust beside the system's, and `environment` may name a proxy.
    pub fn new(
        url: &str,
        token: &str,
        ca: Option<&str>,
        environment: forelook_source::Environment,
    ) -> Result<Self, Error> {
        let url = Url::parse(url).map_err(|error| invalid(format!("the server's URL is not valid: {error}")))?;
        match url.scheme() {
            _ if url.authority().contains('@') || url.query().or(url.fragment()).is_some() => {
                return Err(invalid("the server's URL may have no user, password or query"));
            }
            "http" if !forelook_source::is_loopback(&url) => {
                return Err(invalid(format!(
                    "a token goes over plain HTTP only to this machine, not to {url}; use https://"
                )));
            }
            "http" | "https" => {}
            _ => return Err(invalid("the server's URL must start with https://")),
        }
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(invalid("a token is one word, such as `forelook token create` prints"));
        }
        let settings = forelook_source::Settings { timeout: SILENCE_TIMEOUT, environment, ..Default::default() };
        let agent = forelook_source::agent_for(&settings, &url, ca).map_err(invalid)?;
        Ok(Self { url, token: token.into(), agent })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn run<C: Endpoint>(&self, command: &C) -> Result<C::Output, Error> {
        let (target, body) = encode(command).map_err(invalid)?;
        if target.len() > MAX_TARGET_BYTES {
            return Err(invalid(format!(
                "the filter and the names are over the limit of {MAX_TARGET_BYTES} bytes in a URL"
            )));
        }
        let lost = |cause: &dyn std::fmt::Display, is_sent: bool| {
            let doubt = if is_sent && command.writes() { "; the write may or may not have been made" } else { "" };
            Error::new(ErrorKind::Unavailable, format!("no answer from {}: {cause}{doubt}", self.url))
        };
        let mut tries = 1..RATE_TRIES;
        loop {
            let reply = self.send::<C>(&target, &body).map_err(|error| lost(&error, !is_unsent(&error)))?;
            let (status, mut text) = (reply.status(), Vec::new());
            BufReader::new(reply.into_body().into_reader())
                .read_to_end(&mut text)
                .map_err(|error| lost(&error, true))?;
            let foreign = |_| lost(&format!("what answered {status} is not this version of forelook"), true);
            match status {
                StatusCode::OK => return serde_json::from_slice(&text).map_err(foreign),
                StatusCode::TOO_MANY_REQUESTS if tries.next().is_some() => std::thread::sleep(Duration::from_secs(1)),
                _ => return Err(serde_json::from_slice(&text).unwrap_or_else(foreign)),
            }
        }
    }

    fn send<C: Endpoint>(&self, target: &str, body: &[u8]) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let mut request = Request::builder()
            .method(C::METHOD)
            .uri(format!("{}{target}", self.url.as_str().trim_end_matches('/')))
            .header("authorization", format!("Bearer {}", self.token));
        if body.len() > EAGER_BODY_BYTES {
            request = request.header("expect", "100-continue");
        }
        if has_body(&C::METHOD) {
            self.exchange(request.header("content-type", "application/json").body(body)?)
        } else {
            self.exchange(request.body(())?)
        }
    }

    fn exchange(
        &self,
        request: Request<impl ureq::AsSendBody>,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        self.agent.run(self.agent.configure_request(request).timeout_connect(Some(CONNECT_TIMEOUT)).build())
    }
}

fn is_unsent(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(error) => {
            error.kind() == std::io::ErrorKind::ConnectionRefused
                || error.get_ref().is_some_and(|it| it.is::<rustls::Error>())
        }
        other => matches!(other, ureq::Error::HostNotFound | ureq::Error::Timeout(ureq::Timeout::Connect)),
    }
}

/// The path with its query, and the body.
fn encode<C: Endpoint>(command: &C) -> serde_json::Result<(String, Vec<u8>)> {
    let mut path = path_of::<C>(command.entity_type());
    if has_body(&C::METHOD) {
        return Ok((path, serde_json::to_vec(command)?));
    }
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    for (name, value) in serde_json::to_value(command)?.as_object().into_iter().flatten() {
        let (slot, text) =
            (format!("{{{name}}}"), value.as_str().map_or_else(|| Value::to_string(value), String::from));
        if path.contains(&slot) {
            path = path.replace(&slot, &utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string());
        } else if !text.is_empty() && name != "EntityType" {
            query.append_pair(name, &text);
        }
    }
    Ok((format!("{path}?{}", query.finish()), Vec::new()))
}
