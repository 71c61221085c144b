//! What the server answered.

use std::io::{self, Read};
use std::time::Duration;

use forelook_yaml::{Value, json};
use http::header::{CONTENT_ENCODING, RETRY_AFTER};

use crate::tasks::in_background;
use crate::{Error, ErrorKind};

pub(crate) const MAX_REPLY: usize = 512 << 20;
/// A longer reply is parsed on another thread.
const MAX_PARSED_IN_PLACE: usize = 64 << 10;

pub(crate) struct Reply {
    pub code: u16,
    pub retry_after: Option<Duration>,
    body: String,
}

impl Reply {
    pub async fn new(head: http::response::Parts, mut body: Vec<u8>) -> Result<Self, String> {
        if head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
            let inflated = in_background(move || inflate(&body, MAX_REPLY)).await;
            body = inflated.map_err(|error| format!("a reply is damaged: {error}"))?;
        }
        if body.len() >= MAX_REPLY {
            return Err(format!("a reply is larger than {} MiB", MAX_REPLY >> 20));
        }
        let body = String::from_utf8(body).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Ok(Self { code: head.status.as_u16(), retry_after: seconds.map(Duration::from_secs), body })
    }

    /// The `Status` that explains a refusal, or null.
    pub fn status(&self) -> Value {
        json::parse(&self.body).ok().filter(|status| status["kind"].text() == "Status").unwrap_or_default()
    }

    pub fn text(self) -> Result<String, Error> {
        if (200..300).contains(&self.code) { Ok(self.body) } else { Err(Error::refusal(self.code, &self.status())) }
    }

    pub async fn json(self) -> Result<Value, Error> {
        let text = self.text()?;
        if text.len() <= MAX_PARSED_IN_PLACE { parse(&text) } else { in_background(move || parse(&text)).await }
    }
}

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    json::parse(text).map_err(|error| Error::new(ErrorKind::Other, format!("the server's reply is not JSON: {error}")))
}

/// Stops at `limit` bytes.
pub(crate) fn inflate(gzipped: &[u8], limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    flate2::bufread::GzDecoder::new(gzipped).take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
