//! Number and character literals.

use forelook_golang::strconv::{self, Unquoted};

use super::cursor::Cursor;
use crate::{Error, Value};

/// An untyped constant. It takes the type of the parameter that it is written for, if it fits.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Int(i64),
    /// Fits only a `uint64`.
    Large(u64),
    Float(f64),
    Complex(f64, f64),
}

impl Number {
    /// The value where nothing asks for a type.
    pub fn value(self) -> Result<Value, Error> {
        match self {
            Self::Int(number) => Ok(Value::int(number)),
            Self::Large(number) => Err(Error::new(format!("{number} overflows int"))),
            Self::Float(number) => Ok(Value::Float(number)),
            Self::Complex(real, imaginary) => Ok(Value::Complex(real, imaginary)),
        }
    }

    pub fn as_float(self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(number as f64),
            Self::Large(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            Self::Complex(real, imaginary) => (imaginary == 0.0).then_some(real),
        }
    }

    pub fn as_int(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            _ => self.as_float().filter(|f| f.fract() == 0.0 && f.abs() < i64::MAX as f64).map(|whole| whole as i64),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        if let Some(imaginary) = text.strip_suffix('i') {
            return Some(Self::Complex(0.0, strconv::parse_float(imaginary)?));
        }
        match strconv::parse_int(text) {
            Some(whole) => {
                let large = u64::try_from(whole).ok().filter(|_| !text.starts_with('+')).map(Self::Large);
                let number = i64::try_from(whole).ok().map(Self::Int).or(large)?;
                // Go tells `0x1E` from a float by its first two characters, and so misjudges `-0x1E`.
                let looks_like_float = !text.starts_with('0') && text.contains(['e', 'E']);
                if looks_like_float { number.as_float().map(Self::Float) } else { Some(number) }
            }
            None if text.contains(['.', 'e', 'E', 'p', 'P']) => strconv::parse_float(text).map(Self::Float),
            None => None,
        }
    }
}

impl Cursor<'_> {
    pub fn number(&mut self) -> Result<Number, Error> {
        let start = self.at;
        let first = self.scan_number();
        let number = if matches!(self.peek(), Some(b'+' | b'-')) {
            match (first, self.scan_number()) {
                (Some(Number::Complex(..)), _) => None,
                (real, Some(Number::Complex(_, imaginary))) => {
                    real.and_then(Number::as_float).map(|real| Number::Complex(real, imaginary))
                }
                _ => None,
            }
        } else {
            first
        };
        number.filter(|_| self.word_char().is_none()).ok_or_else(|| self.error_since(start, "bad number syntax"))
    }

    fn scan_number(&mut self) -> Option<Number> {
        let start = self.at;
        self.eat_any(b"+-");
        let (radix, exponent_marks): (u32, &[u8]) = match self.rest() {
            [b'0', b'x' | b'X', ..] => (16, b"pP"),
            [b'0', b'o' | b'O', ..] => (8, b""),
            [b'0', b'b' | b'B', ..] => (2, b""),
            _ => (10, b"eE"),
        };
        self.at += if radix == 10 { 0 } else { 2 };
        self.skip_digits(radix);
        if self.eat(b".") {
            self.skip_digits(radix);
        }
        if self.eat_any(exponent_marks) {
            self.eat_any(b"+-");
            self.skip_digits(10);
        }
        self.eat(b"i");
        Number::parse(str::from_utf8(&self.source[start..self.at]).ok()?)
    }

    fn eat_any(&mut self, choices: &[u8]) -> bool {
        choices.iter().any(|&choice| self.eat(&[choice]))
    }

    fn skip_digits(&mut self, radix: u32) {
        self.at += self.rest().iter().take_while(|&&byte| byte == b'_' || char::from(byte).is_digit(radix)).count();
    }

    pub fn character(&mut self) -> Result<Number, Error> {
        let start = self.at;
        let mut inside = self.quoted(b'\'')?;
        match strconv::unquote_char(&mut inside, b'\'').filter(|_| inside.is_empty()) {
            Some(Unquoted::Char(c)) => Ok(Number::Int(u32::from(c).into())),
            Some(Unquoted::Byte(byte)) => Ok(Number::Int(byte.into())),
            None => Err(self.error_since(start, "malformed character constant")),
        }
    }
}
