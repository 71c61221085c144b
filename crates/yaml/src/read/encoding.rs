//! Bytes to text, in the encodings that YAML allows.

use std::borrow::Cow;

use crate::Error;

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| {
            let valid = String::from_utf8_lossy(&rest[..error.valid_up_to()]);
            Error::new(&valid, valid.len(), "the text is not UTF-8; save it as UTF-8")
        }),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).ok().filter(|_| odd.is_empty()).ok_or_else(|| Error::new("", 0, "invalid UTF-16"))
}

/// Refuses control characters, and says whether any line ends in something other than `\n`.
pub(super) fn check_characters(text: &str) -> Result<bool, Error> {
    // No early exit, so that the compiler vectorises it.
    let is_ordinary = |chunk: &[u8]| {
        chunk.iter().fold(true, |all, &byte| all & ((byte.wrapping_sub(b' ') < 95) | (byte == b'\n') | (byte == b'\t')))
    };
    const CHUNK: usize = 64;
    let mut has_other_breaks = false;
    for (index, chunk) in text.as_bytes().chunks(CHUNK).enumerate().filter(|(_, chunk)| !is_ordinary(chunk)) {
        let start = text.floor_char_boundary(index * CHUNK);
        for (at, character) in text[start..text.ceil_char_boundary(index * CHUNK + chunk.len())].char_indices() {
            match character {
                '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => has_other_breaks = true,
                '\t' | '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}' | '\u{10000}'.. => {}
                _ => {
                    let message = format!("the control character U+{:04X} is not allowed", u32::from(character));
                    return Err(Error::new(text, start + at, message));
                }
            }
        }
    }
    Ok(has_other_breaks)
}
