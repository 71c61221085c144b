//! Go's view of text: bytes that are usually, but not always, UTF-8.

/// The first character and its width. A byte that starts none reads as U+FFFD of width 1.
#[inline]
pub fn first_char(text: &[u8]) -> Option<(char, usize)> {
    let &lead = text.first()?;
    if lead.is_ascii() {
        return Some((lead.into(), 1));
    }
    let valid = text[..text.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    Some(valid.map_or((char::REPLACEMENT_CHARACTER, 1), |c| (c, c.len_utf8())))
}

fn last_char(text: &[u8]) -> Option<(char, usize)> {
    let start = (text.len().saturating_sub(4)..text.len()).rev().find(|&at| text[at] & 0xC0 != 0x80);
    let whole = start.and_then(|at| first_char(&text[at..]).filter(|(_, width)| at + width == text.len()));
    whole.or((!text.is_empty()).then_some((char::REPLACEMENT_CHARACTER, 1)))
}

/// Each character with the bytes that spell it.
pub fn spelled_chars(mut text: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    std::iter::from_fn(move || {
        let (c, width) = first_char(text)?;
        Some((c, text.split_off(..width)?))
    })
}

/// The characters, as Go's `range` over a string gives them.
pub fn chars(text: &[u8]) -> impl Iterator<Item = char> {
    spelled_chars(text).map(|(c, _)| c)
}

/// The text with U+FFFD for each byte that is not UTF-8.
pub fn lossy(text: &[u8]) -> std::borrow::Cow<'_, str> {
    str::from_utf8(text).map_or_else(|_| chars(text).collect::<String>().into(), Into::into)
}

pub fn push_char(out: &mut Vec<u8>, c: char) {
    out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
}

pub fn trim_start(mut text: &[u8], unwanted: impl Fn(char) -> bool) -> &[u8] {
    while let Some((_, width)) = first_char(text).filter(|&(c, _)| unwanted(c)) {
        text = &text[width..];
    }
    text
}

pub fn trim_end(mut text: &[u8], unwanted: impl Fn(char) -> bool) -> &[u8] {
    while let Some((_, width)) = last_char(text).filter(|&(c, _)| unwanted(c)) {
        text = &text[..text.len() - width];
    }
    text
}

/// Like `strings.TrimSpace`.
pub fn trim_space(text: &[u8]) -> &[u8] {
    trim_end(trim_start(text, char::is_whitespace), char::is_whitespace)
}

/// Like `unicode.IsPrint`: letters, marks, numbers, punctuation, symbols and the ASCII space.
pub fn is_print(c: char) -> bool {
    if c.is_ascii() {
        return !c.is_ascii_control();
    }
    // Rust keeps the same table private. It shows in what `escape_debug` leaves alone after a first character.
    String::from_iter(['a', c]).escape_debug().nth(1) == Some(c)
}

/// Like `unicode.ToUpper`, which never turns one character into several.
pub fn to_upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(c) } else { c }
}

/// Like `unicode.ToLower`.
pub fn to_lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Like `unicode.ToTitle`.
pub fn to_title(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        '\u{10D0}'..='\u{10FF}' => c,
        _ => to_upper(c),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stray_byte_is_one_replacement_character() {
        assert_eq!(lossy(b"a\xE2\x82z\xC3\xA9"), "a\u{FFFD}\u{FFFD}zé");
    }

    #[test]
    fn trims_unicode_space_and_keeps_stray_bytes() {
        assert_eq!(trim_space("\u{A0} a\u{2003}\n".as_bytes()), b"a");
        assert_eq!(trim_space(b" \xA0 "), b"\xA0");
    }

    #[test]
    fn marks_are_printable_and_other_spaces_are_not() {
        assert_eq!(['é', '\u{301}', '😀', '\u{A0}', '\u{200B}'].map(is_print), [true, true, true, false, false]);
    }
}
