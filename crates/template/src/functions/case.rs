//! Letter case and words.

use std::borrow::Cow;

use forelook_golang::unicode::{chars, to_lower, to_title, to_upper};

use crate::{Function, Value, function};

pub(super) const FUNCTIONS: &[Function] = &Function::costly([
    function!("upper", |text: &[u8]| chars(text).map(to_upper).collect::<String>()),
    function!("lower", |text: &[u8]| chars(text).map(to_lower).collect::<String>()),
    function!("title", |text: &[u8]| with_previous(text, |previous, c| {
        let separates =
            if previous.is_ascii() { !previous.is_alphanumeric() && previous != '_' } else { previous.is_whitespace() };
        if separates { to_title(c) } else { c }
    })),
    function!("untitle", |text: &[u8]| with_previous(text, |previous, c| {
        if previous.is_whitespace() { to_lower(c) } else { c }
    })),
    function!("swapcase", |text: &[u8]| with_previous(text, |previous, c| match c {
        _ if to_lower(c) != c => to_lower(c),
        _ if previous.is_whitespace() => to_title(c),
        _ => to_upper(c),
    })),
    // These two take each byte for a character, and so garble anything but ASCII, as Sprig does.
    function!("nospace", |text: &[u8]| {
        let kept: String = latin1(text).chars().filter(|c| !c.is_whitespace()).collect();
        if kept.chars().count() == text.len() { Value::from(text) } else { kept.into() }
    }),
    function!("initials", |text: &[u8]| {
        latin1(text).split_whitespace().filter_map(|word| word.chars().next()).collect::<String>()
    }),
    function!("camelcase", |text: Cow<str>| pascal_case(&text)),
    function!("snakecase", |text: Cow<str>| joined_lower_case(&text, '_')),
    function!("kebabcase", |text: Cow<str>| joined_lower_case(&text, '-')),
]);

fn latin1(text: &[u8]) -> String {
    text.iter().copied().map(char::from).collect()
}

/// Maps each character, given the one before it. The first follows a space.
fn with_previous(text: &[u8], map: impl Fn(char, char) -> char) -> String {
    [' '].into_iter().chain(chars(text)).zip(chars(text)).map(|(previous, c)| map(previous, c)).collect()
}

fn is_connector(c: char) -> bool {
    matches!(c, '-' | '_') || c.is_whitespace()
}

fn pascal_case(text: &str) -> String {
    let body = text.trim_start_matches(is_connector);
    let mut out = String::from(&text[..text.len() - body.len()]);
    if body.is_empty() {
        // Sprig doubles the last character of a text that has only connectors.
        out.extend(text.chars().last());
        return out;
    }
    let (mut previous, mut is_in_capitals) = (None::<char>, false);
    for c in body.chars() {
        if !previous.is_none_or(is_connector) {
            // A word's opening run of capitals is lowered: `ALL_CAPS` becomes `AllCaps`.
            is_in_capitals &= c.is_uppercase();
            out.push(if is_in_capitals { to_lower(c) } else { c });
        } else if is_connector(c) {
            out.push(c);
        } else {
            out.truncate(out.len() - previous.map_or(0, char::len_utf8));
            is_in_capitals = c.is_uppercase();
            out.push(to_upper(c));
        }
        previous = Some(c);
    }
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Connector,
    Punctuation,
    Upper,
    Lower,
    Number,
    Other,
}

fn is_punctuation(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c);
    }
    super::regex::cached_regex(r"\pP").is_ok_and(|punctuation| punctuation.is_match(c.encode_utf8(&mut [0; 4])))
}

fn classify(c: char) -> Word {
    let is_han = matches!(c, '\u{3400}'..='\u{4D85}' | '\u{4E00}'..='\u{9FCC}' | '\u{20000}'..='\u{2B81D}');
    match c {
        _ if is_connector(c) => Word::Connector,
        _ if c.is_numeric() => Word::Number,
        _ if c.is_uppercase() => Word::Upper,
        _ if c.is_alphabetic() && !is_han => Word::Lower,
        _ if is_punctuation(c) => Word::Punctuation,
        _ => Word::Other,
    }
}

/// Splits `HTTPServer2x` into `HTTP`, `Server`, `2` and `x`.
fn words(mut text: &str) -> Vec<(Word, &str)> {
    let run = |text: &str, word| {
        let belongs = |c| classify(c) == word || (word == Word::Punctuation && is_punctuation(c));
        text.find(|c| !belongs(c)).unwrap_or(text.len())
    };
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = classify(first);
        let mut end = run(text, word);
        if word == Word::Upper && run(&text[end..], Word::Lower) > 0 {
            let last_capital = text.floor_char_boundary(end - 1);
            end = if last_capital > 0 { last_capital } else { end + run(&text[end..], Word::Lower) };
        }
        words.push((word, &text[..end]));
        text = &text[end..];
    }
    words
}

fn joined_lower_case(text: &str, connector: char) -> String {
    let words = words(text);
    let kind = |index: usize| words.get(index).map(|word| word.0);
    let mut out = String::new();
    // Lower-case letters and digits after a number stay with it: `2xx`.
    let mut is_after_number = false;
    for (index, &(word, spelling)) in words.iter().enumerate() {
        let previous = index.checked_sub(1).and_then(kind);
        let is_break = |word| matches!(word, None | Some(Word::Connector | Word::Punctuation));
        let continues_number = is_after_number && matches!(word, Word::Lower | Word::Number);
        let ends_previous_word = word == Word::Number && kind(index + 1) != Some(Word::Lower);
        if !is_break(previous) && !is_break(Some(word)) && !continues_number && !ends_previous_word {
            out.push(connector);
        }
        is_after_number = continues_number || word == Word::Number;
        out.extend(spelling.chars().map(|c| match word {
            Word::Connector => connector,
            _ => to_lower(c),
        }));
    }
    out
}
