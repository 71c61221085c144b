//! Base64, base32 and checksums. A decoder returns Go's complaint in place of what it cannot decode.

use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::*;
use ring::digest;

use crate::{Function, function};

const BASE32: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("b64enc", |text: &[u8]| BASE64_STANDARD.encode(text)),
    function!("b64dec", |text: &[u8]| decode_base64(text).unwrap_or_else(String::into_bytes)),
    function!("b32enc", |text: &[u8]| encode_base32(text)),
    function!("b32dec", |text: &[u8]| {
        decode_base32(text).unwrap_or_else(|at| format!("illegal base32 data at input byte {at}").into_bytes())
    }),
    function!("sha1sum", |text: &[u8]| hex::encode(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, text))),
    function!("sha256sum", |text: &[u8]| hex::encode(digest::digest(&digest::SHA256, text))),
    function!("sha512sum", |text: &[u8]| hex::encode(digest::digest(&digest::SHA512, text))),
    function!("adler32sum", |text: &[u8]| adler2::adler32_slice(text).to_string()),
];

fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn without_line_breaks(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| !is_line_break(byte)).collect()
}

pub(super) fn decode_base64(text: &[u8]) -> Result<Vec<u8>, String> {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireCanonical);
    let decoded = GeneralPurpose::new(&STANDARD, config).decode(without_line_breaks(text));
    decoded.map_err(|_| format!("illegal base64 data at input byte {}", base64_fault(text)))
}

/// Where Go says that invalid base64 goes wrong.
fn base64_fault(text: &[u8]) -> usize {
    let mut symbols = text.iter().copied().enumerate().filter(|&(_, byte)| !is_line_break(byte));
    let mut count = 0;
    while let Some((at, byte)) = symbols.next() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') {
            count += 1;
            continue;
        }
        if byte != b'=' || count % 4 < 2 {
            return at;
        }
        if count % 4 == 2 {
            match symbols.next() {
                Some((_, b'=')) => {}
                Some((at, _)) => return at - 1,
                None => return text.len(),
            }
        }
        return symbols.next().map_or(text.len(), |(at, _)| at);
    }
    text.len() - count % 4
}

fn encode_base32(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for group in text.chunks(5) {
        let bits = group.iter().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte)) << (8 * (5 - group.len()));
        let symbol = |index: usize| BASE32[(bits >> (35 - 5 * index)) as usize % 32];
        out.extend((0..8).map(|index| if 5 * index < 8 * group.len() { symbol(index) } else { b'=' }));
    }
    out
}

/// On failure, where Go says that the text goes wrong.
fn decode_base32(text: &[u8]) -> Result<Vec<u8>, usize> {
    let text = without_line_breaks(text);
    let (mut out, mut bits) = (Vec::new(), 0u64);
    for (at, byte) in text.iter().enumerate() {
        let (place, rest) = (at % 8, &text[at + 1..]);
        if *byte == b'=' && place >= 2 && rest.len() < 8 {
            let padding = rest.get(..7 - place).ok_or(text.len())?;
            return match padding.iter().position(|&byte| byte != b'=') {
                Some(offset) => Err(at + offset),
                None if matches!(place, 3 | 6) => Err(at),
                None => Ok(out),
            };
        }
        bits = bits << 5 | BASE32.iter().position(|symbol| symbol == byte).ok_or(at)? as u64;
        let spare = 5 * (place + 1) % 8;
        if spare < 5 {
            out.push((bits >> spare) as u8);
        }
    }
    if text.len().is_multiple_of(8) { Ok(out) } else { Err(text.len() - text.len() % 8) }
}
