//! AWS Signature Version 4, for a GET from S3.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::hmac;
use url::{Position, Url};

use crate::{Secret, digest};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone)]
pub struct Keys {
    pub id: Secret,
    pub secret: Secret,
    /// Temporary keys come with one.
    pub token: Option<Secret>,
}

pub fn encode(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

/// The headers to add. The URL's path and query must already be in canonical form.
pub fn sign(url: &Url, keys: &Keys, region: &str, time: jiff::Timestamp) -> Vec<(&'static str, Secret)> {
    let stamp = format!("{time:.0}").replace(['-', ':'], "");
    let no_content = digest::sha256_hex(b"");
    let mut headers = vec![
        ("host", &url[Position::BeforeHost..Position::AfterPort]),
        ("x-amz-content-sha256", &no_content),
        ("x-amz-date", &stamp),
    ];
    headers.extend(keys.token.as_ref().map(|token| ("x-amz-security-token", token.reveal())));
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let request = ["GET", url.path(), url.query().unwrap_or_default(), &lines, &names, &no_content].join("\n");

    let scope = [&stamp[..8], region, "s3", "aws4_request"];
    let statement = ["AWS4-HMAC-SHA256", &stamp, &scope.join("/"), &digest::sha256_hex(request.as_bytes())].join("\n");
    let chain = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
    };
    let signature =
        scope.into_iter().chain([statement.as_str()]).fold(format!("AWS4{}", keys.secret.reveal()).into_bytes(), chain);
    let credential = format!("{}/{}", keys.id.reveal(), scope.join("/"));
    let authorization =
        format!("AWS4-HMAC-SHA256 Credential={credential},SignedHeaders={names},Signature={}", hex::encode(signature));
    headers
        .into_iter()
        .skip(1)
        .chain([("authorization", authorization.as_str())])
        .map(|(name, value)| (name, value.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_amazons_published_example_of_a_listing() {
        let keys = Keys {
            id: "AKIAIOSFODNN7EXAMPLE".into(),
            secret: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY".into(),
            token: None,
        };
        let url = "https://examplebucket.s3.amazonaws.com/?max-keys=2&prefix=J".parse().unwrap();
        let headers = sign(&url, &keys, "us-east-1", "2013-05-24T00:00:00.25Z".parse().unwrap());
        assert!(headers[2].1.reveal().ends_with("=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
    }
}
