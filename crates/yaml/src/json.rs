//! JSON as Go's `encoding/json` reads and writes it.

use std::fmt::Write;

use crate::{Error, MAX_DEPTH, Str, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    /// One entry a line, indented by two spaces.
    pub pretty: bool,
    /// Writes `<`, `>` and `&` as `\u` escapes, as Go does unless told not to.
    pub escape_html: bool,
}

impl Format {
    pub const COMPACT: Self = Self { pretty: false, escape_html: true };
    pub const PRETTY: Self = Self { pretty: true, escape_html: true };
}

pub fn to_string(value: &Value, format: Format) -> String {
    let mut out = String::new();
    write(&mut out, value, format);
    out
}

/// Appends `value`. A float that is not finite, which JSON cannot hold, is written as null.
pub fn write(out: &mut String, value: &Value, format: Format) {
    write_at_depth(out, value, format, 0);
}

/// Like [`write`], for a value inside `depth` collections that the caller writes.
pub fn write_at_depth(out: &mut String, value: &Value, format: Format, depth: usize) {
    match value {
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Int(number) => _ = write!(out, "{number}"),
        Value::Uint(number) => _ = write!(out, "{number}"),
        Value::Float(number) if number.is_finite() => out.push_str(&forelook_golang::float::json(*number)),
        Value::Null | Value::Float(_) => out.push_str("null"),
        Value::Str(text) => write_string(out, text, format),
        Value::Verbatim(_) => {
            let mut settled = value.clone();
            settled.settle();
            write(out, &settled, format);
        }
        Value::List(items) => write_collection(out, ['[', ']'], items, format, depth, |out, item| {
            write_at_depth(out, item, format, depth + 1);
        }),
        Value::Map(map) => write_collection(out, ['{', '}'], map.as_slice(), format, depth, |out, (key, value)| {
            write_string(out, key, format);
            out.push_str(if format.pretty { ": " } else { ":" });
            write_at_depth(out, value, format, depth + 1);
        }),
    }
}

fn write_collection<T>(
    out: &mut String,
    [open, close]: [char; 2],
    children: &[T],
    format: Format,
    depth: usize,
    write_child: impl Fn(&mut String, &T),
) {
    let new_line = |out: &mut String, depth: usize| {
        if format.pretty && !children.is_empty() {
            out.push('\n');
            crate::write::push_spaces(out, 2 * depth);
        }
    };
    out.push(open);
    for (index, child) in children.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        new_line(out, depth + 1);
        write_child(out, child);
    }
    new_line(out, depth);
    out.push(close);
}

static MAY_NEED_ESCAPE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, ..0x20 | b'"' | b'\\' | b'<' | b'>' | b'&' | 0xE2);
        byte += 1;
    }
    table
};

pub fn write_string(out: &mut String, text: &str, format: Format) {
    out.push('"');
    let mut rest = text;
    while let Some(at) = rest.bytes().position(|byte| MAY_NEED_ESCAPE[usize::from(byte)]) {
        out.push_str(&rest[..at]);
        let mut characters = rest[at..].chars();
        match characters.next().unwrap_or_default() {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            html @ ('<' | '>' | '&') if !format.escape_html => out.push(html),
            special @ (..='>' | '\u{2028}' | '\u{2029}') => _ = write!(out, "\\u{:04x}", u32::from(special)),
            ordinary => out.push(ordinary),
        }
        rest = characters.as_str();
    }
    out.push_str(rest);
    out.push('"');
}

/// Reads one JSON value. Whole numbers that fit are integers, and the last of two equal keys wins.
pub fn parse(text: &str) -> Result<Value, Error> {
    let mut reader = Reader { text, at: 0 };
    let value = reader.value(0)?;
    match reader.next_token() {
        None => Ok(value),
        Some(_) => Err(reader.error("unexpected text after the JSON value")),
    }
}

struct Reader<'t> {
    text: &'t str,
    at: usize,
}

impl Reader<'_> {
    fn error(&self, message: &'static str) -> Error {
        Error::new(self.text, self.at, if self.at < self.text.len() { message } else { "unexpected end of JSON input" })
    }

    fn skip(&mut self, accept: impl Fn(u8) -> bool) -> usize {
        let count = self.text.as_bytes()[self.at..].iter().take_while(|byte| accept(**byte)).count();
        self.at += count;
        count
    }

    fn next_token(&mut self) -> Option<u8> {
        self.skip(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.text.as_bytes().get(self.at).copied()
    }

    fn take(&mut self, word: &str) -> bool {
        let found = self.text[self.at..].starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn value(&mut self, depth: usize) -> Result<Value, Error> {
        match self.next_token() {
            Some(b'[' | b'{') if depth == MAX_DEPTH => {
                Err(Error::new(self.text, self.at, format!("nesting is deeper than the limit of {MAX_DEPTH} levels")))
            }
            Some(b'[') => Ok(self.children(b']', |reader| reader.value(depth + 1))?.into()),
            Some(b'{') => Ok(Value::Map(self.children(b'}', |reader| reader.entry(depth + 1))?.into_iter().collect())),
            Some(b'"') => self.string().map(Value::Str),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.take("null") => Ok(Value::Null),
            _ if self.take("true") => Ok(Value::Bool(true)),
            _ if self.take("false") => Ok(Value::Bool(false)),
            _ => Err(self.error("expected a JSON value")),
        }
    }

    fn children<T>(&mut self, closer: u8, child: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.at += 1;
        let mut children = Vec::new();
        while self.next_token() != Some(closer) {
            if !children.is_empty() && !self.take(",") {
                return Err(self.error("expected `,` or a closing bracket"));
            }
            children.push(child(self)?);
        }
        self.at += 1;
        Ok(children)
    }

    fn entry(&mut self, depth: usize) -> Result<(Str, Value), Error> {
        if self.next_token() != Some(b'"') {
            return Err(self.error("expected a key in double quotes"));
        }
        let key = self.string()?;
        self.next_token();
        if !self.take(":") {
            return Err(self.error("expected `:` after the key"));
        }
        Ok((key, self.value(depth)?))
    }

    fn number(&mut self) -> Result<Value, Error> {
        let start = self.at;
        let digits = |reader: &mut Self| reader.skip(|byte| byte.is_ascii_digit()) > 0;
        self.take("-");
        let mut is_valid = self.take("0") || digits(self);
        if self.take(".") {
            is_valid &= digits(self);
        }
        if self.take("e") || self.take("E") {
            _ = self.take("+") || self.take("-");
            is_valid &= digits(self);
        }
        let text = &self.text[start..self.at];
        let float = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
        let number = text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Uint)).ok().or_else(float);
        number.filter(|_| is_valid).ok_or_else(|| Error::new(self.text, start, "invalid number"))
    }

    fn string(&mut self) -> Result<Str, Error> {
        self.at += 1;
        let mut unescaped = String::new();
        loop {
            let start = self.at;
            self.skip(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            let piece = &self.text[start..self.at];
            if self.take("\"") {
                return Ok(if unescaped.is_empty() { piece.into() } else { (unescaped + piece).into() });
            }
            unescaped.push_str(piece);
            if self.text[self.at..].starts_with("\\u") {
                let mut units = Vec::new();
                while self.take("\\u") {
                    let hex = self.text.get(self.at..self.at + 4).filter(|hex| !hex.starts_with('+'));
                    units.push(
                        hex.and_then(|hex| u16::from_str_radix(hex, 16).ok())
                            .ok_or_else(|| self.error("invalid `\\u` escape"))?,
                    );
                    self.at += 4;
                }
                unescaped.push_str(&String::from_utf16_lossy(&units));
                continue;
            }
            unescaped.push(match self.text.as_bytes()[self.at..] {
                [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => same as char,
                [b'\\', b'n', ..] => '\n',
                [b'\\', b'r', ..] => '\r',
                [b'\\', b't', ..] => '\t',
                [b'\\', b'b', ..] => '\x08',
                [b'\\', b'f', ..] => '\x0c',
                _ => return Err(self.error("invalid character or escape in a string")),
            });
            self.at += 2;
        }
    }
}
