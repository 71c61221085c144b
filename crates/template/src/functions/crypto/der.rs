//! As much of DER and PEM as keys and certificates need.

use base64::prelude::*;

use crate::functions::encoding::decode_base64;

pub const BOOLEAN: u8 = 0x01;
pub const INTEGER: u8 = 0x02;
pub const BIT_STRING: u8 = 0x03;
pub const OCTET_STRING: u8 = 0x04;
pub const OID: u8 = 0x06;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;

/// The tag of `[number] EXPLICIT`.
pub const fn explicit(number: u8) -> u8 {
    0xA0 | number
}

/// The tag of `[number] IMPLICIT`, on a primitive type.
pub const fn implicit(number: u8) -> u8 {
    0x80 | number
}

pub fn element(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    let length = content.len().to_be_bytes();
    let length = &length[(content.len().leading_zeros() as usize / 8).min(length.len() - 1)..];
    let long_form: &[u8] = if content.len() < 0x80 { &[] } else { &[0x80 | length.len() as u8] };
    [&[tag], long_form, length, &content].concat()
}

pub fn sequence(parts: &[&[u8]]) -> Vec<u8> {
    element(SEQUENCE, parts)
}

/// A number that is not negative, from its big-endian bytes.
pub fn integer(bytes: &[u8]) -> Vec<u8> {
    let digits = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
    let sign: &[u8] = if digits.first().is_none_or(|&first| first >= 0x80) { &[0] } else { &[] };
    element(INTEGER, &[sign, digits])
}

pub fn bit_string(bytes: &[u8]) -> Vec<u8> {
    element(BIT_STRING, &[&[0], bytes])
}

/// Takes an element with this tag off the front, and returns its content.
pub fn take<'d>(input: &mut &'d [u8], tag: u8) -> Option<&'d [u8]> {
    let (&first, mut rest) = input.strip_prefix(&[tag])?.split_first()?;
    let length = match first {
        0..=0x7F => first.into(),
        0x81..=0x84 => {
            rest.split_off(..usize::from(first & 0x7F))?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
        }
        _ => return None,
    };
    let content = rest.split_off(..length)?;
    *input = rest;
    Some(content)
}

pub fn to_pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

/// The label and content of the first block.
pub fn from_pem(text: &[u8]) -> Option<(&str, Vec<u8>)> {
    let (label, rest) = str::from_utf8(text).ok()?.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
    Some((label, decode_base64(body.replace([' ', '\t'], "").as_bytes()).ok()?))
}
