//! Go's spelling of numbers and quoted strings.

use std::io::Write;

use crate::unicode::{first_char, is_print, push_char, spelled_chars};

const NAMED_ESCAPES: [(u8, u8); 7] =
    [(b'a', 7), (b'b', 8), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'v', 11)];

/// Like `strconv.ParseBool`.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Writes `text` as a Go literal between two `mark`s.
pub fn write_quoted(out: &mut Vec<u8>, text: &[u8], mark: u8, ascii_only: bool) {
    out.push(mark);
    let plain = text.iter().take_while(|&&byte| matches!(byte, b' '..=b'~') && byte != mark && byte != b'\\').count();
    out.extend_from_slice(&text[..plain]);
    for (c, spelling) in spelled_chars(&text[plain..]) {
        let is_stray_byte = !c.is_ascii() && spelling.len() == 1;
        if spelling[0] == mark || c == '\\' {
            out.extend([b'\\', spelling[0]]);
        } else if !is_stray_byte && is_print(c) && (c.is_ascii() || !ascii_only) {
            out.extend_from_slice(spelling);
        } else if let Some(&(name, _)) = NAMED_ESCAPES.iter().find(|(_, byte)| *byte == spelling[0]) {
            out.extend([b'\\', name]);
        } else {
            let _ = match spelling.len() {
                1 => write!(out, "\\x{:02x}", spelling[0]),
                2 | 3 => write!(out, "\\u{:04x}", c as u32),
                _ => write!(out, "\\U{:08x}", c as u32),
            };
        }
    }
    out.push(mark);
}

/// One unit of a quoted literal.
pub enum Unquoted {
    Char(char),
    /// From `\x41` or `\101`.
    Byte(u8),
}

/// Takes one character or escape off the front of a literal that is quoted with `mark`.
pub fn unquote_char(text: &mut &[u8], mark: u8) -> Option<Unquoted> {
    let (c, width) = first_char(text).filter(|_| text[0] != mark)?;
    *text = &text[width..];
    if c != '\\' {
        return Some(Unquoted::Char(c));
    }
    let escape = *text.first()?;
    let (skip, digits, radix) = match escape {
        b'x' => (1, 2, 16),
        b'u' => (1, 4, 16),
        b'U' => (1, 8, 16),
        b'0'..=b'7' => (0, 3, 8),
        _ => {
            *text = &text[1..];
            let named = NAMED_ESCAPES.iter().find(|(name, _)| *name == escape).map(|&(_, byte)| byte);
            return named.or((escape == mark || escape == b'\\').then_some(escape)).map(Unquoted::Byte);
        }
    };
    let digits = &text.split_off(..skip + digits)?[skip..];
    let code = digits.iter().try_fold(0, |code, &digit| Some(code * radix + char::from(digit).to_digit(radix)?))?;
    if digits.len() > 3 { char::from_u32(code).map(Unquoted::Char) } else { code.try_into().ok().map(Unquoted::Byte) }
}

/// The bytes that the inside of a double-quoted literal stands for.
pub fn unquote(mut inside: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(inside.len());
    while !inside.is_empty() {
        match unquote_char(&mut inside, b'"')? {
            Unquoted::Char(c) => push_char(&mut out, c),
            Unquoted::Byte(byte) => out.push(byte),
        }
    }
    Some(out)
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

fn split_radix(text: &str) -> Option<(u32, &str)> {
    match text.as_bytes() {
        [b'0', b'x' | b'X', _, ..] => Some((16, &text[2..])),
        [b'0', b'o' | b'O', _, ..] => Some((8, &text[2..])),
        [b'0', b'b' | b'B', _, ..] => Some((2, &text[2..])),
        _ => None,
    }
}

/// An underscore may stand only between two digits, or between a radix prefix and a digit.
fn underscores_separate_digits(text: &str) -> bool {
    let radix = split_radix(text).map(|(radix, _)| radix);
    let is_digit =
        |at: usize| text.as_bytes().get(at).is_some_and(|&c| char::from(c).is_digit(radix.unwrap_or(0).max(10)));
    text.match_indices('_')
        .all(|(at, _)| at > 0 && (is_digit(at - 1) || (at == 2 && radix.is_some())) && is_digit(at + 1))
}

/// Like `strconv.ParseInt` with base 0, but wide enough for both `int64` and `uint64`.
pub fn parse_int(text: &str) -> Option<i128> {
    let (negative, unsigned) = split_sign(text);
    if unsigned.is_empty() || !underscores_separate_digits(unsigned) {
        return None;
    }
    let (radix, digits) = split_radix(unsigned).unwrap_or((if unsigned.starts_with('0') { 8 } else { 10 }, unsigned));
    let add_digit = |sum: u64, digit: char| sum.checked_mul(radix.into())?.checked_add(digit.to_digit(radix)?.into());
    let magnitude = i128::from(digits.chars().filter(|&c| c != '_').try_fold(0, add_digit)?);
    Some(if negative { -magnitude } else { magnitude })
}

/// Like `strconv.ParseFloat`. A number too large for `float64` is an error.
pub fn parse_float(text: &str) -> Option<f64> {
    let (negative, unsigned) = split_sign(text);
    if !underscores_separate_digits(unsigned) || unsigned.starts_with(['+', '-']) {
        return None;
    }
    let digits = unsigned.replace('_', "").to_ascii_lowercase();
    let magnitude = match digits.as_str() {
        "inf" | "infinity" => f64::INFINITY,
        "nan" => return (unsigned == text).then_some(f64::NAN),
        _ => {
            digits.strip_prefix("0x").map_or_else(|| digits.parse().ok(), parse_hex_float).filter(|f| f.is_finite())?
        }
    };
    Some(if negative { -magnitude } else { magnitude })
}

fn parse_hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok().filter(|_| !mantissa.starts_with('+'))?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32);
    Some(digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// Like `strconv.FormatFloat`, for a number that is finite and not negative. No precision asks for the fewest digits
/// that identify it.
pub fn format_float(number: f64, verb: char, precision: Option<usize>) -> String {
    // A float64 has no digits but zeros beyond this, and Rust refuses very large precisions.
    const EXACT_DIGITS: usize = 1100;
    let scientific = |decimals: Option<usize>| {
        let text = decimals.map_or_else(|| format!("{number:e}"), |n| format!("{number:.*e}", n.min(EXACT_DIGITS)));
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        (mantissa.to_owned(), exponent.parse::<i32>().unwrap_or_default())
    };
    let beyond_exact = "0".repeat(precision.unwrap_or(0).saturating_sub(EXACT_DIGITS));
    let text = match (verb.to_ascii_lowercase(), precision) {
        ('f', None) => number.to_string(),
        ('f', Some(decimals)) => format!("{number:.*}{beyond_exact}", decimals.min(EXACT_DIGITS)),
        ('e', _) => {
            let (mantissa, exponent) = scientific(precision);
            format!("{mantissa}{beyond_exact}e{exponent:+03}")
        }
        ('g', None) => crate::float::shortest_g(number),
        ('g', Some(significant)) => {
            let significant = significant.clamp(1, EXACT_DIGITS);
            let (mantissa, exponent) = scientific(Some(significant - 1));
            let mantissa =
                if significant > 1 { mantissa.trim_end_matches('0').trim_end_matches('.') } else { &mantissa };
            if exponent < -4 || exponent >= significant as i32 {
                format!("{mantissa}e{exponent:+03}")
            } else {
                let decimals = mantissa.len().saturating_sub(2) as i32 - exponent;
                format!("{number:.*}", decimals.max(0) as usize)
            }
        }
        ('b', _) => {
            let (mantissa, exponent) = binary_parts(number);
            format!("{mantissa}p{exponent:+}")
        }
        _ => format_hex_float(number, precision),
    };
    if verb.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
}

/// The whole number and the power of two whose product is `number`.
fn binary_parts(number: f64) -> (u64, i32) {
    let (fraction, biased) = (number.to_bits() & ((1 << 52) - 1), (number.to_bits() >> 52) as i32);
    if biased == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased - 1075) }
}

fn format_hex_float(number: f64, precision: Option<usize>) -> String {
    const FRACTION_DIGITS: usize = 13;
    let (mantissa, exponent) = binary_parts(number);
    let shift = if mantissa == 0 { 0 } else { mantissa.leading_zeros() - 11 };
    let (mut mantissa, mut exponent) =
        (mantissa << shift, if mantissa == 0 { 0 } else { exponent + 52 - shift as i32 });
    if let Some(digits) = precision.filter(|&digits| digits < FRACTION_DIGITS) {
        let unit = (1u64 << (4 * (FRACTION_DIGITS - digits))) as f64;
        mantissa = ((mantissa as f64 / unit).round_ties_even() * unit) as u64;
        if mantissa >> 53 == 1 {
            (mantissa, exponent) = (mantissa >> 1, exponent + 1);
        }
    }
    let digits = format!("{mantissa:014x}");
    let fraction = digits[1..].trim_end_matches('0');
    let fraction = fraction.to_owned() + &"0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    format!("0x{}{}{fraction}p{exponent:+03}", &digits[..1], if fraction.is_empty() { "" } else { "." })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_round_trips() {
        let text = b"a\"\\\n\x00\x7f\xff\xC3\xA9\xC2\xA0";
        let mut quoted = Vec::new();
        write_quoted(&mut quoted, text, b'"', false);
        assert_eq!(str::from_utf8(&quoted).unwrap(), r#""a\"\\\n\x00\x7f\xffé\u00a0""#);
        assert_eq!(unquote(&quoted[1..quoted.len() - 1]).unwrap(), text);
    }

    #[test]
    fn floats_are_written_under_each_verb() {
        let written = [('e', Some(2)), ('f', Some(0)), ('g', Some(3)), ('G', Some(9)), ('x', None), ('b', None)]
            .map(|(verb, precision)| format_float(1234.5, verb, precision));
        assert_eq!(written, ["1.23e+03", "1234", "1.23e+03", "1234.5", "0x1.34ap+10", "5429388417957888p-42"]);
    }

    #[test]
    fn integers_take_prefixes_and_separators() {
        let read = ["0x_1f", "-017", "1_000", "0", "08", "1__0", "_1", "0x", ""].map(parse_int);
        assert_eq!(read, [Some(31), Some(-15), Some(1000), Some(0), None, None, None, None, None]);
    }

    #[test]
    fn floats_take_hexadecimal_and_refuse_overflow() {
        let read = ["0x1.8p1", "-.5", "1_0", "0x10", "1e999", "+nan", "--1"].map(parse_float);
        assert_eq!(read, [Some(3.0), Some(-0.5), Some(10.0), None, None, None, None]);
    }
}
