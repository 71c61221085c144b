//! Go's regular expressions, translated for the regex crate.
//!
//! The two agree on matching but not on syntax: in Go `\d`, `\w`, `\s` and `\b` are ASCII, a stray `{` is a literal,
//! `\Q…\E` quotes, and brackets neither nest nor have set operators.

use std::fmt::Write;

pub use ::regex::{Captures, Regex};

const MAX_REPEAT_COUNT: u32 = 1000;
const MAX_COMPILED_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid regular expression `{pattern}`: {problem}")]
pub struct Error {
    pub pattern: String,
    pub problem: String,
}

/// Whether the character means something other than itself, outside brackets.
pub fn is_special(c: char) -> bool {
    matches!(c, '\\' | '.' | '+' | '*' | '?' | '(' | ')' | '|' | '[' | ']' | '{' | '}' | '^' | '$')
}

/// Like Go's `regexp.Compile`.
pub fn compile(pattern: &str) -> Result<Regex, Error> {
    ::regex::RegexBuilder::new(&translate(pattern)?).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| {
        // The rest of the message quotes the translation, which nobody wrote.
        let problem = error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").into();
        Error { pattern: pattern.into(), problem }
    })
}

/// The pattern in the regex crate's syntax. This checks Go's syntax at a small part of the cost of compiling.
pub fn translate(pattern: &str) -> Result<String, Error> {
    let mut translator = Translator { rest: pattern, out: String::with_capacity(pattern.len() * 2), names: Vec::new() };
    match translator.run() {
        Ok(()) => Ok(translator.out),
        Err(problem) => Err(Error { pattern: pattern.into(), problem: problem.into() }),
    }
}

type Step<T = ()> = Result<T, &'static str>;

/// What a repetition operator would apply to.
#[derive(PartialEq)]
enum Previous {
    Nothing,
    Operand,
    Repetition,
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    names: Vec<&'a str>,
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn run(&mut self) -> Step {
        let (mut previous, mut open_groups) = (Previous::Nothing, 0_usize);
        while !self.rest.is_empty() {
            if self.repetition()? {
                previous = match previous {
                    Previous::Nothing => return Err("missing argument to repetition operator"),
                    Previous::Repetition => return Err("invalid nested repetition operator"),
                    Previous::Operand => Previous::Repetition,
                };
                continue;
            }
            previous = Previous::Operand;
            if self.class_escape()? {
                continue;
            }
            match self.next().unwrap_or_default() {
                '(' => {
                    open_groups += usize::from(self.group()?);
                    previous = Previous::Nothing;
                }
                ')' => {
                    open_groups = open_groups.checked_sub(1).ok_or("unexpected )")?;
                    self.out.push(')');
                }
                '|' => {
                    self.out.push('|');
                    previous = Previous::Nothing;
                }
                '[' => self.class()?,
                '\\' => self.escape()?,
                special @ ('.' | '^' | '$') => self.out.push(special),
                other => self.literal(other),
            }
        }
        if open_groups > 0 { Err("missing closing )") } else { Ok(()) }
    }

    fn literal(&mut self, character: char) {
        if r"\.+*?()|[]{}^$#&-~".contains(character) {
            self.out.push('\\');
        }
        self.out.push(character);
    }

    fn repetition(&mut self) -> Step<bool> {
        let length = match self.rest.as_bytes()[0] {
            b'*' | b'+' | b'?' => 1,
            b'{' => match repeat_counts(self.rest) {
                Some((length, least, most)) if least <= most && most <= MAX_REPEAT_COUNT => length,
                Some(_) => return Err("invalid repeat count"),
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        let operator;
        (operator, self.rest) = self.rest.split_at(length + usize::from(self.rest[length..].starts_with('?')));
        self.out.push_str(operator);
        Ok(true)
    }

    /// Reads what follows `(`, and says whether it opens a group or only sets flags.
    fn group(&mut self) -> Step<bool> {
        if self.eat("?P<") || self.eat("?<") {
            let name;
            (name, self.rest) = self.rest.split_once('>').ok_or("invalid named capture")?;
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return Err("invalid named capture");
            }
            // Go allows these names and the regex crate does not; the group keeps its number.
            if self.names.contains(&name) || name.starts_with(|c: char| c.is_ascii_digit()) {
                self.out.push('(');
            } else {
                self.names.push(name);
                let _ = write!(self.out, "(?P<{name}>");
            }
            return Ok(true);
        }
        if !self.eat("?") {
            self.out.push('(');
            return Ok(true);
        }
        let flags;
        (flags, self.rest) = self.rest.split_at(self.rest.find(|c| !"imsU-".contains(c)).unwrap_or(self.rest.len()));
        let end = self.next().filter(|end| matches!(end, ':' | ')') && !flags.ends_with('-'));
        let end = end.ok_or("invalid or unsupported Perl syntax")?;
        if end == ':' || !flags.is_empty() {
            let _ = write!(self.out, "(?{flags}{end}");
        }
        Ok(end == ':')
    }

    fn escape(&mut self) -> Step {
        if self.eat("Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|character| self.literal(character));
            return Ok(());
        }
        let assertions = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        match assertions.iter().find(|(letter, _)| self.eat(letter)) {
            Some((_, assertion)) => self.out.push_str(assertion),
            None => {
                let character = self.escaped_character()?;
                self.literal(character);
            }
        }
        Ok(())
    }

    fn escaped_character(&mut self) -> Step<char> {
        const INVALID: &str = "invalid escape sequence";
        let octal_digits = self.rest.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
        let (digits, radix);
        // A lone digit other than zero would be a backreference.
        if octal_digits > 1 || self.rest.starts_with('0') {
            ((digits, self.rest), radix) = (self.rest.split_at(octal_digits), 8);
        } else if self.eat("x{") {
            ((digits, self.rest), radix) = (self.rest.split_once('}').ok_or(INVALID)?, 16);
        } else if self.eat("x") {
            ((digits, self.rest), radix) = (self.rest.split_at_checked(2).ok_or(INVALID)?, 16);
        } else {
            return match self.next().ok_or("trailing backslash at end of expression")? {
                'a' => Ok('\x07'),
                'f' => Ok('\x0c'),
                'n' => Ok('\n'),
                'r' => Ok('\r'),
                't' => Ok('\t'),
                'v' => Ok('\x0b'),
                other if other.is_ascii() && !other.is_ascii_alphanumeric() => Ok(other),
                _ => Err(INVALID),
            };
        }
        let code = u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
        code.and_then(char::from_u32).ok_or(INVALID)
    }

    /// `\d`, `\pL` and their like, which read the same inside and outside brackets.
    fn class_escape(&mut self) -> Step<bool> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(false) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b'w' => "0-9A-Za-z_",
            b's' => r"\t\n\f\r ",
            b'p' => "",
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        let negated = letter.is_ascii_uppercase();
        if !members.is_empty() {
            let _ = write!(self.out, "[{}{members}]", if negated { "^" } else { "" });
            return Ok(true);
        }
        let name;
        let split = if self.eat("{") { self.rest.split_once('}') } else { self.rest.split_at_checked(1) };
        (name, self.rest) = split.ok_or("invalid character class range")?;
        let letter = if negated == name.starts_with('^') { 'p' } else { 'P' };
        let _ = write!(self.out, r"\{letter}{{{}}}", name.trim_start_matches('^'));
        Ok(true)
    }

    fn class(&mut self) -> Step {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            if !self.named_class()? && !self.class_escape()? {
                self.class_range()?;
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn named_class(&mut self) -> Step<bool> {
        const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let Some((name, rest)) = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) else {
            return Ok(false);
        };
        if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
            return Err("invalid character class range");
        }
        self.rest = rest;
        let _ = write!(self.out, "[:{name}:]");
        Ok(true)
    }

    fn class_range(&mut self) -> Step {
        let low = self.class_character()?;
        self.literal(low);
        if !self.rest.starts_with("-]") && self.eat("-") {
            let high = self.class_character()?;
            if high < low {
                return Err("invalid character class range");
            }
            self.out.push('-');
            self.literal(high);
        }
        Ok(())
    }

    fn class_character(&mut self) -> Step<char> {
        match self.next().ok_or("missing closing ]")? {
            '\\' => self.escaped_character(),
            other => Ok(other),
        }
    }
}

/// The length and bounds of a leading `{n}`, `{n,}` or `{n,m}`.
fn repeat_counts(text: &str) -> Option<(usize, u32, u32)> {
    let inside = &text[1..text.find('}')?];
    let count = |digits: &str| {
        let is_number =
            digits == "0" || (digits.starts_with(|c| c != '0') && digits.bytes().all(|b| b.is_ascii_digit()));
        is_number.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    Some((inside.len() + 2, count(least)?, count(if most.is_empty() { least } else { most })?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_go() {
        for (pattern, text, expected) in [
            (r"\d+", "٣42", "42"),
            (r"\w+\b", "aé", "a"),
            (r"{(v[0-9])*[^}]*}}$", "x{v1 a}}", "{v1 a}}"),
            (r"a{,2}", "aa{,2}", "a{,2}"),
            (r"a{2,}?", "aaa", "aa"),
            (r"\Qa.b\E+", "axb a.bb", "a.bb"),
            (r"[[a]+", "]a[", "a["),
            (r"[]a&&b]+", "c]&b", "]&b"),
            (r"[\w-\.]+", " a-b.c ", "a-b.c"),
            (r"[^[:alpha:]\s]+", "ab 12", "12"),
            (r"(?i)\p{^Greek}\101\x42\<", "αxab<", "xab<"),
            (r"(?P<n>a)(?P<n>b)", "ab", "ab"),
        ] {
            assert_eq!(compile(pattern).unwrap().find(text).map(|found| found.as_str()), Some(expected), "{pattern}");
        }
    }

    #[test]
    fn what_go_rejects_is_rejected() {
        for pattern in ["(", ")", "[a", "*", "a**", "a{1001}", "a{2,1}", r"\1", r"\e", "(?=a)", "(?x)a", "[z-a]", r"\"]
        {
            assert!(compile(pattern).is_err(), "{pattern}");
        }
    }
}
