//! Content digests, written `ALGORITHM:HEX` as OCI does.

use ring::digest::{Algorithm, SHA256, SHA512};

use crate::Error;

pub fn sha256_hex(content: &[u8]) -> String {
    hex::encode(ring::digest::digest(&SHA256, content))
}

pub fn sha256(content: &[u8]) -> String {
    format!("sha256:{}", sha256_hex(content))
}

fn parse(digest: &str) -> Option<(&'static Algorithm, &str)> {
    let (algorithm, digits) = match digest.split_once(':')? {
        ("sha256", digits) => (&SHA256, digits),
        ("sha512", digits) => (&SHA512, digits),
        _ => return None,
    };
    let is_hex = digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    (is_hex && digits.len() == algorithm.output_len() * 2).then_some((algorithm, digits))
}

pub fn is_valid(digest: &str) -> bool {
    parse(digest).is_some()
}

pub fn verify(url: &str, content: &[u8], digest: &str) -> Result<(), Error> {
    if parse(digest).is_some_and(|(algorithm, digits)| hex::encode(ring::digest::digest(algorithm, content)) == digits)
    {
        return Ok(());
    }
    Err(Error::corrupt(url, format!("the download does not have the digest {digest}")))
}
