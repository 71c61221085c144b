//! Booleans, numbers and strings under each verb. Each method says whether the verb suits its type.

use std::io::Write;

use forelook_golang::strconv::{format_float, write_quoted};
use forelook_golang::unicode::{self, is_print};

use super::{Flags, Printer};

impl Printer<'_> {
    /// Writes the text, filled out to the width.
    pub(super) fn pad(&mut self, text: &[u8]) {
        self.pad_with(text, if self.flags.zero { b'0' } else { b' ' });
    }

    fn pad_with(&mut self, text: &[u8], filler: u8) {
        let missing = self.flags.width - unicode::chars(text).take(self.flags.width).count();
        let (before, after) = if self.flags.minus { (0, missing) } else { (missing, 0) };
        self.out.extend(std::iter::repeat_n(filler, before));
        self.out.extend_from_slice(text);
        self.out.extend(std::iter::repeat_n(b' ', after));
    }

    fn truncated<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        let Some(precision) = self.flags.precision else { return text };
        &text[..unicode::spelled_chars(text).take(precision).map(|(_, bytes)| bytes.len()).sum()]
    }

    pub(super) fn string(&mut self, text: &[u8]) {
        self.pad(self.truncated(text));
    }

    fn quoted(&mut self, text: &[u8], mark: u8) {
        let mut quoted = Vec::with_capacity(text.len() + 2);
        write_quoted(&mut quoted, text, mark, self.flags.plus);
        self.pad(&quoted);
    }

    pub(super) fn boolean(&mut self, truth: bool, verb: char) -> bool {
        let suits = matches!(verb, 't' | 'v');
        if suits {
            self.pad(if truth { b"true" } else { b"false" });
        }
        suits
    }

    pub(super) fn text(&mut self, text: &[u8], verb: char) -> bool {
        let needs_escape = |c: char| matches!(c, '`' | '\u{FEFF}') || (c.is_ascii_control() && c != '\t');
        let shown = self.truncated(text);
        match verb {
            'v' if self.flags.go_syntax => self.quoted(shown, b'"'),
            'v' | 's' => self.pad(shown),
            'q' if self.flags.sharp && str::from_utf8(shown).is_ok_and(|text| !text.contains(needs_escape)) => {
                self.pad(&[b"`", shown, b"`"].concat());
            }
            'q' => self.quoted(shown, b'"'),
            'x' | 'X' => {
                let Flags { sharp, space, precision, .. } = self.flags;
                let mut digits = Vec::new();
                for (index, byte) in text.iter().take(precision.unwrap_or(usize::MAX)).enumerate() {
                    let gap = if space && index > 0 { " " } else { "" };
                    let prefix = if sharp && (space || index == 0) { "0x" } else { "" };
                    let _ = write!(digits, "{gap}{prefix}{byte:02x}");
                }
                self.pad(&if verb == 'X' { digits.to_ascii_uppercase() } else { digits });
            }
            _ => return false,
        }
        true
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match self.flags {
            _ if is_negative => "-",
            Flags { plus: true, .. } => "+",
            Flags { space: true, .. } => " ",
            _ => "",
        }
    }

    pub(super) fn integer(&mut self, number: i128, is_unsigned: bool, verb: char) -> bool {
        let Flags { sharp, go_syntax, precision, width, zero, minus, .. } = self.flags;
        let magnitude = number.unsigned_abs() as u64;
        let character = u32::try_from(number).ok().and_then(char::from_u32);
        let spelling = character.unwrap_or(char::REPLACEMENT_CHARACTER).to_string();
        let (prefix, digits) = match verb {
            'v' if go_syntax && is_unsigned => ("0x", format!("{magnitude:x}")),
            'v' | 'd' => ("", magnitude.to_string()),
            'b' => (if sharp { "0b" } else { "" }, format!("{magnitude:b}")),
            'o' => ("", format!("{magnitude:o}")),
            'O' => ("0o", format!("{magnitude:o}")),
            'x' => (if sharp { "0x" } else { "" }, format!("{magnitude:x}")),
            'X' => (if sharp { "0X" } else { "" }, format!("{magnitude:X}")),
            'c' | 'q' | 'U' => {
                match verb {
                    'c' => self.pad(spelling.as_bytes()),
                    'q' => self.quoted(spelling.as_bytes(), b'\''),
                    _ => {
                        let digits = zero_filled(format!("{:X}", number as u64), precision.unwrap_or(0).max(4));
                        let shown = character.filter(|&c| sharp && is_print(c)).map(|c| format!(" '{c}'"));
                        self.pad_with(format!("U+{digits}{}", shown.unwrap_or_default()).as_bytes(), b' ');
                    }
                }
                return true;
            }
            _ => return false,
        };
        let sign = self.sign(number < 0);
        let least_digits = precision.unwrap_or(if zero && !minus { width.saturating_sub(sign.len()) } else { 0 });
        let digits = zero_filled(digits, least_digits);
        let octal_mark = if sharp && matches!(verb, 'o' | 'O') && !digits.starts_with('0') { "0" } else { "" };
        let is_blank = precision == Some(0) && number == 0;
        self.pad_with(
            if is_blank { String::new() } else { [sign, prefix, octal_mark, &digits].concat() }.as_bytes(),
            b' ',
        );
        true
    }

    pub(super) fn float(&mut self, number: f64, verb: char) -> bool {
        let Flags { sharp, precision, width, zero, minus, plus, space, .. } = self.flags;
        let (verb, precision) = match verb {
            'v' => ('g', precision),
            'b' | 'g' | 'G' | 'x' | 'X' => (verb, precision),
            'F' => ('f', precision.or(Some(6))),
            'e' | 'E' | 'f' => (verb, precision.or(Some(6))),
            _ => return false,
        };
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        if !number.is_finite() {
            let unsigned = if number.is_nan() { "NaN" } else { "Inf" };
            let sign = if number == f64::INFINITY && !plus && !space { "+" } else { sign };
            self.pad_with([sign, unsigned].concat().as_bytes(), b' ');
            return true;
        }
        let mut digits = format_float(number.abs(), verb, precision);
        if sharp && verb != 'b' {
            digits =
                keep_point(&digits, verb, if matches!(verb, 'g' | 'G' | 'x') { precision.unwrap_or(6) } else { 0 });
        }
        let digits = zero_filled(digits, if zero && !minus { width.saturating_sub(sign.len()) } else { 0 });
        self.pad([sign, &digits].concat().as_bytes());
        true
    }

    pub(super) fn complex(&mut self, real: f64, imaginary: f64, verb: char) -> bool {
        let (start, had_plus) = (self.out.len(), self.flags.plus);
        self.put("(");
        if !self.float(real, verb) {
            self.out.truncate(start);
            return false;
        }
        self.flags.plus = true;
        self.float(imaginary, verb);
        self.flags.plus = had_plus;
        self.put("i)");
        true
    }
}

fn zero_filled(digits: String, length: usize) -> String {
    if digits.len() < length { "0".repeat(length - digits.len()) + &digits } else { digits }
}

/// The `#` flag: a decimal point always, and trailing zeros up to so many significant digits.
fn keep_point(number: &str, verb: char, significant: usize) -> String {
    let marks = if matches!(verb, 'x' | 'X') { ['p', 'P'] } else { ['e', 'E'] };
    let (mantissa, exponent) = number.split_at(number.find(marks).unwrap_or(number.len()));
    let present = if mantissa == "0" { 1 } else { mantissa.replace('.', "").trim_start_matches('0').len() };
    let point = if mantissa.contains('.') { "" } else { "." };
    [mantissa, point, &"0".repeat(significant.saturating_sub(present)), exponent].concat()
}
