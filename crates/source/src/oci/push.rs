//! The pushing side of the OCI distribution protocol.

use forelook_tree::Bytes;
use ureq::http::Method;

use super::registry::Repository;
use crate::http::{Call, Reply};
use crate::{Error, ErrorKind};

impl Repository<'_> {
    /// Uploads a blob in one piece, unless the repository has it.
    pub fn put_blob(&self, digest: &str, content: &Bytes) -> Result<(), Error> {
        let is_held = self.ask(&format!("blobs/{digest}"), |url| {
            let reply = self.send(Call { method: Method::HEAD, ..Call::get(url) })?;
            if reply.status == 404 { Ok(false) } else { reply.successful().map(|_| true) }
        })?;
        if is_held {
            return Ok(());
        }
        self.ask("blobs/uploads/", |url| {
            let session = accepted(self.send(Call::upload(Method::POST, url, Bytes::new()))?)?;
            let location = session.header("location").and_then(|location| session.url.join(location).ok());
            let mut location = location
                .filter(|location| matches!(location.scheme(), "http" | "https"))
                .ok_or_else(|| Error::corrupt(&self.url, "the registry gave no HTTP URL to upload to"))?;
            location.query_pairs_mut().append_pair("digest", digest);
            let call = Call::upload(Method::PUT, location, content.clone());
            accepted(self.send(call.header("content-type", "application/octet-stream"))?).map(drop)
        })
    }

    pub fn put_manifest(&self, reference: &str, media_type: &str, manifest: &Bytes) -> Result<(), Error> {
        self.ask(&format!("manifests/{reference}"), |url| {
            let call = Call::upload(Method::PUT, url, manifest.clone()).header("content-type", media_type);
            accepted(self.send(call)?).map(drop)
        })
        .map_err(|error| Error { cause: format!("`{reference}` was not set: {}", error.cause), ..error })
    }
}

fn accepted(reply: Reply) -> Result<Reply, Error> {
    if reply.status.is_success() {
        return Ok(reply);
    }
    let mut error = reply.error();
    // Of the body only a code such as TAG_INVALID is shown, since free text could quote a credential.
    let body = reply.json().unwrap_or_default();
    let codes = body["errors"].items().iter().map(|error| error["code"].text());
    let is_code = |code: &&str| !code.is_empty() && code.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'_'));
    error.cause.extend(codes.filter(is_code).take(1).map(|code| format!(" ({code})")));
    if error.kind == ErrorKind::Unreachable && reply.status.is_client_error() {
        let hint = "check that the registry takes OCI artifacts, and that neither it nor the tag is read-only";
        error = Error { kind: ErrorKind::Invalid, ..error }.hint(hint);
    }
    Err(error)
}
