//! One HTTP request, with its retries and redirects.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::time::Duration;

use forelook_tree::Bytes;
use ureq::http::{HeaderMap, Method, Request, StatusCode};
use url::{Host, Url};

use super::egress::{Egress, Forbidden};
use crate::fetcher::Fetcher;
use crate::{Access, Error, ErrorKind, Secret};

pub const MAX_DOWNLOAD_BYTES: u64 = 256 << 20;
const MAX_REDIRECTS: usize = 10;
const TRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Call {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    /// Headers that no other server than that of `url` may see.
    pub credentials: Vec<(&'static str, Secret)>,
    /// A form to send. A call that has one follows no redirect.
    pub form: Option<Secret>,
    /// Content to send. It goes over plain HTTP only to this machine.
    pub body: Option<Bytes>,
    /// Whether to ask for compression. An archive must arrive as stored, whatever encoding its server claims.
    pub is_text: bool,
    /// In place of the run's own rule.
    pub egress: Option<Egress>,
}

pub struct Reply {
    /// Where the redirects ended.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    asked: Url,
}

/// A failure, and whether another try might end differently.
pub struct Failure {
    pub error: Error,
    pub is_transient: bool,
    /// How long the server asked us to wait.
    pub pause: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, is_transient: false, pause: None }
    }
}

/// Tries again after a transient failure, with growing pauses.
pub fn with_retries<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Error> {
    let mut tries = 0;
    loop {
        tries += 1;
        match attempt() {
            Err(Failure { is_transient: true, pause, .. }) if tries < TRIES => {
                let jitter = Duration::from_millis(RandomState::new().hash_one(tries) % 50);
                std::thread::sleep(pause.unwrap_or(FIRST_PAUSE * 3_u32.pow(tries - 1)) + jitter);
            }
            outcome => return outcome.map_err(|failure| failure.error),
        }
    }
}

/// Whether a credential for `own` may go to `other`: the same server, or its HTTPS side.
pub fn is_same_server(own: &Url, other: &Url) -> bool {
    own.host() == other.host()
        && own.port() == other.port()
        && (own.scheme() == other.scheme() || other.scheme() == "https")
}

pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

impl Call {
    pub fn get(url: Url) -> Self {
        let (headers, credentials) = (Vec::new(), Vec::new());
        Self { method: Method::GET, url, headers, credentials, form: None, body: None, is_text: false, egress: None }
    }

    pub fn post(url: Url, fields: &[(&str, &str)]) -> Self {
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let call = Self { method: Method::POST, form: Some(form.into()), ..Self::get(url) };
        call.header("content-type", "application/x-www-form-urlencoded")
    }

    pub fn upload(method: Method, url: Url, body: Bytes) -> Self {
        Self { method, body: Some(body), ..Self::get(url) }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn authorized(mut self, authorization: Option<Secret>) -> Self {
        self.credentials.extend(authorization.map(|value| ("authorization", value)));
        self
    }

    /// Gives a reply of any status but one that means "try later".
    pub fn send(&self, fetcher: &Fetcher, access: &Access) -> Result<Reply, Error> {
        with_retries(|| {
            let reply = self.follow_redirects(fetcher, access)?;
            if !matches!(reply.status.as_u16(), 408 | 429 | 500 | 502..=504) {
                return Ok(reply);
            }
            let pause = reply.retry_after();
            let is_transient = pause.is_none_or(|pause| pause <= fetcher.settings.timeout);
            Err(Failure { error: reply.error(), is_transient, pause })
        })
    }

    fn follow_redirects(&self, fetcher: &Fetcher, access: &Access) -> Result<Reply, Failure> {
        let mut url = self.url.clone();
        let mut is_at_home = true;
        for _ in 0..=MAX_REDIRECTS {
            is_at_home &= is_same_server(&self.url, &url);
            let reply = self.exchange(fetcher, access, url, is_at_home)?;
            let is_redirect = match reply.status.as_u16() {
                301..=303 => self.form.is_none() && self.body.is_none(),
                307 | 308 => self.form.is_none(),
                _ => false,
            };
            let Some(location) = reply.header("location").filter(|_| is_redirect) else { return Ok(reply) };
            let next = reply.url.join(location).ok().filter(|next| matches!(next.scheme(), "http" | "https"));
            url = next.ok_or_else(|| Error::corrupt(&self.url, "it redirects to something that is not an HTTP URL"))?;
        }
        Err(Error::corrupt(&self.url, format!("it redirects more than {MAX_REDIRECTS} times")).into())
    }

    fn exchange(&self, fetcher: &Fetcher, access: &Access, mut url: Url, is_at_home: bool) -> Result<Reply, Failure> {
        _ = url.set_username("").and_then(|()| url.set_password(None));
        url.set_fragment(None);
        if self.body.is_some() && url.scheme() == "http" && !is_loopback(&url) {
            return Err(Error::corrupt(&url, "the host asks for an upload over plain HTTP").into());
        }
        let egress = self.egress.filter(|_| is_at_home).unwrap_or_else(|| Egress::of(&fetcher.settings, &url));
        let agent = fetcher.agents.get(&fetcher.settings, &url, access, egress)?;
        let mut request = Request::builder().method(&self.method).uri(url.as_str());
        let credentials = self.credentials.iter().filter(|_| is_at_home).map(|(name, value)| (*name, value.reveal()));
        let compression = self.is_text.then_some(("accept-encoding", "gzip"));
        let headers = self.headers.iter().map(|(name, value)| (*name, value.as_str()));
        for (name, value) in headers.chain(credentials).chain(compression) {
            request = request.header(name, value);
        }
        let unsendable = |_| Error::invalid(&url, "the URL or a credential holds a character that HTTP does not allow");
        let response = match self.form.as_ref().map(|form| form.reveal().as_bytes()).or(self.body.as_deref()) {
            Some(body) => agent.run(request.body(body).map_err(unsendable)?),
            None => agent.run(request.body(()).map_err(unsendable)?),
        };
        let (head, body) = response.map_err(|error| failure(&url, error))?.into_parts();
        let is_compressed = self.is_text
            && head.status == StatusCode::OK
            && head.headers.get("content-encoding").is_some_and(|name| name == "gzip");
        let body = read_body(body, is_compressed).map_err(|error| match error.into() {
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Failure { is_transient: true, ..Error::corrupt(&url, "the download was cut short").into() }
            }
            error => failure(&url, error),
        })?;
        Ok(Reply { url, status: head.status, headers: head.headers, body, asked: self.url.clone() })
    }
}

fn read_body(body: ureq::Body, is_compressed: bool) -> io::Result<Bytes> {
    let too_large = || ureq::Error::BodyExceedsLimit(MAX_DOWNLOAD_BYTES).into_io();
    let stated = Some(body.content_length().unwrap_or(0)).filter(|length| *length <= MAX_DOWNLOAD_BYTES);
    let mut bytes = Vec::with_capacity(stated.ok_or_else(too_large)? as usize);
    let reader: Box<dyn Read> = if is_compressed {
        Box::new(flate2::read::MultiGzDecoder::new(body.into_reader()))
    } else {
        Box::new(body.into_reader())
    };
    if reader.take(MAX_DOWNLOAD_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_DOWNLOAD_BYTES {
        return Err(too_large());
    }
    Ok(bytes.into())
}

fn failure(url: &Url, error: ureq::Error) -> Failure {
    let unreachable =
        |cause: &dyn std::fmt::Display, hint: &str| Error::new(ErrorKind::Unreachable, url, cause).hint(hint);
    let transient = |cause: &dyn std::fmt::Display| Failure {
        is_transient: true,
        ..unreachable(cause, "check the network and any proxy, or use --offline if the cache has it").into()
    };
    let untrusted = |cause: &dyn std::fmt::Display| {
        unreachable(&format!("TLS failed: {cause}"), "give the host's CA in `certSecretRef` or SSL_CERT_FILE").into()
    };
    match error {
        ureq::Error::Other(ref other) if let Some(forbidden) = other.downcast_ref::<Forbidden>() => {
            forbidden.at(url.as_str()).into()
        }
        ureq::Error::Io(error) if error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>()) => untrusted(&error),

        ureq::Error::Io(error) => transient(&error),
        ureq::Error::Timeout(_) => unreachable(&"the host took too long", "try again, or raise --fetch-timeout").into(),
        ureq::Error::HostNotFound => transient(&"the host's name does not resolve"),
        ureq::Error::BodyExceedsLimit(limit) => {
            Error::invalid(url, format!("it is over the limit of {} MiB", limit >> 20)).into()
        }
        // Its own message would quote the query.
        ureq::Error::BadUri(_) => Error::invalid(url, "the URL is not valid").into(),
        other => transient(&other),
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub fn json(&self) -> Result<forelook_yaml::Value, Error> {
        forelook_yaml::json::parse(&self.text()).map_err(|_| Error::corrupt(&self.asked, "the answer is not JSON"))
    }

    pub fn successful(self) -> Result<Self, Error> {
        if self.status == StatusCode::OK { Ok(self) } else { Err(self.error()) }
    }

    /// The body is left out, because some servers quote the request's headers in it.
    pub fn error(&self) -> Error {
        let error = |kind| Error::new(kind, &self.asked, format!("the host answered {}", self.status));
        match self.status.as_u16() {
            404 | 410 => error(ErrorKind::NotFound),
            401 | 403 | 407 => error(ErrorKind::Refused),
            429 => error(ErrorKind::Unreachable).hint("the host limits requests: wait, log in, or use a --mirror"),
            _ => error(ErrorKind::Unreachable).hint("try again later, or use --offline if the cache has it"),
        }
    }

    fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?;
        value.parse().ok().map(Duration::from_secs).or_else(|| {
            let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
            Some(time.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
        })
    }
}
