//! Go's words for a JSON syntax error. Templates can print them, so they must match.

use crate::strconv::write_quoted;

/// What `encoding/json` would say is wrong with the text, if anything is.
pub fn explain(text: &[u8]) -> Option<String> {
    let mut scanner = Scanner { rest: text };
    let context = scanner.document().err()?;
    // Go feeds its scanner a space at the end, which is an error in the middle of a literal.
    let inside_literal = context.contains("literal") && context != IN_STRING || context.contains("escape");
    let Some(byte) = scanner.rest.first().copied().or(inside_literal.then_some(b' ')) else {
        return Some("unexpected end of JSON input".into());
    };
    let mut quoted = Vec::new();
    write_quoted(&mut quoted, char::from(byte).to_string().as_bytes(), b'\'', false);
    Some(format!("invalid character {} {context}", String::from_utf8_lossy(&quoted)))
}

/// The length of the JSON value that the text starts with.
pub fn first_value_length(text: &[u8]) -> Option<usize> {
    let mut scanner = Scanner { rest: text };
    scanner.document().err().is_none_or(|context| context == AFTER_VALUE).then_some(text.len() - scanner.rest.len())
}

const AFTER_VALUE: &str = "after top-level value";
const IN_STRING: &str = "in string literal";

/// On failure, `rest` starts at the offending byte.
struct Scanner<'t> {
    rest: &'t [u8],
}

impl Scanner<'_> {
    fn eat(&mut self, accept: impl Fn(u8) -> bool) -> bool {
        self.rest.first().is_some_and(|&byte| accept(byte)) && self.rest.split_off_first().is_some()
    }

    fn require(&mut self, accept: impl Fn(u8) -> bool, context: &str) -> Result<(), String> {
        if self.eat(accept) { Ok(()) } else { Err(context.into()) }
    }

    fn token(&mut self, expected: u8) -> bool {
        while self.eat(|byte| b" \t\r\n".contains(&byte)) {}
        self.eat(|byte| byte == expected)
    }

    fn document(&mut self) -> Result<(), String> {
        let mut closers = Vec::new();
        loop {
            if closers.last() == Some(&b'}') {
                self.key()?;
            }
            match [*b"{}", *b"[]"].into_iter().find(|[open, _]| self.token(*open)) {
                Some([_, close]) if !self.token(close) => {
                    closers.push(close);
                    continue;
                }
                Some(_) => {}
                None => self.scalar()?,
            }
            while closers.pop_if(|close| self.token(*close)).is_some() {}
            match closers.last() {
                Some(_) if self.token(b',') => {}
                Some(b'}') => return Err("after object key:value pair".into()),
                Some(_) => return Err("after array element".into()),
                None => {
                    self.token(b' ');
                    return if self.rest.is_empty() { Ok(()) } else { Err(AFTER_VALUE.into()) };
                }
            }
        }
    }

    fn key(&mut self) -> Result<(), String> {
        if !self.token(b'"') {
            return Err("looking for beginning of object key string".into());
        }
        self.string()?;
        if self.token(b':') { Ok(()) } else { Err("after object key".into()) }
    }

    fn scalar(&mut self) -> Result<(), String> {
        if self.token(b'"') {
            return self.string();
        }
        match ["true", "false", "null"].into_iter().find(|word| word.as_bytes().first() == self.rest.first()) {
            Some(word) => word.chars().try_for_each(|letter| {
                self.require(|byte| char::from(byte) == letter, &format!("in literal {word} (expecting '{letter}')"))
            }),
            None => self.number(),
        }
    }

    fn digits(&mut self, context: &str) -> Result<(), String> {
        self.require(|byte| byte.is_ascii_digit(), context)?;
        while self.eat(|byte| byte.is_ascii_digit()) {}
        Ok(())
    }

    fn number(&mut self) -> Result<(), String> {
        let context =
            if self.eat(|byte| byte == b'-') { "in numeric literal" } else { "looking for beginning of value" };
        if !self.eat(|byte| byte == b'0') {
            self.digits(context)?;
        }
        if self.eat(|byte| byte == b'.') {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.eat(|byte| matches!(byte, b'e' | b'E')) {
            self.eat(|byte| matches!(byte, b'+' | b'-'));
            self.digits("in exponent of numeric literal")?;
        }
        Ok(())
    }

    fn string(&mut self) -> Result<(), String> {
        while !self.eat(|byte| byte == b'"') {
            if !self.eat(|byte| byte == b'\\') {
                self.require(|byte| byte >= b' ', IN_STRING)?;
            } else if self.eat(|byte| byte == b'u') {
                (0..4).try_for_each(|_| {
                    self.require(|byte| byte.is_ascii_hexdigit(), "in \\u hexadecimal character escape")
                })?;
            } else {
                self.require(|byte| b"bfnrt\\/\"".contains(&byte), "in string escape code")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_byte_and_what_was_expected() {
        let said = |text: &str| explain(text.as_bytes()).unwrap_or_default();
        assert_eq!(said(r#" {"a": [1.5e3, {}, "\u00e9"]} "#), "");
        assert_eq!(said("[1"), "unexpected end of JSON input");
        assert_eq!(said("[1 2]"), "invalid character '2' after array element");
        assert_eq!(said("tru"), "invalid character ' ' in literal true (expecting 'e')");
        assert_eq!(said("'a'"), r"invalid character '\'' looking for beginning of value");
    }
}
