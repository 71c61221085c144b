//! The regular expressions of selectors, matched directly when they are as simple as most are.

use forelook_golang::regex::{self, Regex, is_special};
use forelook_yaml::Str;
use regex_syntax::hir::{Hir, HirKind};

use crate::error::{Error, Result};
use crate::index::Query;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Piece {
    Char(char),
    AnyChar,
    AnyRun,
}

impl Piece {
    fn as_char(&self) -> Option<char> {
        if let Self::Char(c) = self { Some(*c) } else { None }
    }
}

#[derive(Debug)]
pub enum Pattern {
    Anything,
    Exactly(Str),
    /// Alternatives made of characters, `.` and `.*`. Compiling these would cost more than a whole small build.
    Simple(Vec<Vec<Piece>>),
    Regex(Regex),
}

impl Pattern {
    /// Matches a whole string, or anything if `source` is empty.
    pub fn whole(source: &str) -> Result<Self> {
        if source.is_empty() {
            return Ok(Self::Anything);
        }
        if !source.contains(is_special) {
            return Ok(Self::Exactly(source.into()));
        }
        let bare = source.strip_prefix('^').unwrap_or(source);
        let bare = bare.strip_suffix('$').unwrap_or(bare);
        let bare = bare.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(bare);
        match bare.split('|').map(pieces).collect() {
            Some(alternatives) => Ok(Self::Simple(alternatives)),
            None => Self::regex(&format!("^(?:{source})$")),
        }
    }

    /// Matches any part of a string.
    pub fn within(source: &str) -> Result<Self> {
        match pieces(source) {
            Some(middle) => Ok(Self::Simple(vec![[&[Piece::AnyRun], &middle[..], &[Piece::AnyRun]].concat()])),
            None => Self::regex(source),
        }
    }

    pub fn regex(source: &str) -> Result<Self> {
        regex::compile(source).map(Self::Regex).map_err(Error::new)
    }

    /// The only string that matches, if there is just one.
    pub fn literal(&self) -> Option<&str> {
        if let Self::Exactly(text) = self { Some(text) } else { None }
    }

    /// The text that a name must hold to match.
    pub fn name_query(&self) -> Query {
        let runs = |pieces: &Vec<Piece>| {
            let runs = pieces.split(|piece| piece.as_char().is_none());
            let texts = runs.map(|run| String::from_iter(run.iter().filter_map(Piece::as_char)));
            Query::All(texts.map(|text| Query::name_containing(text.as_bytes())).collect())
        };
        match self {
            Self::Anything => Query::ANYTHING,
            Self::Exactly(text) => Query::name_containing(text.as_bytes()),
            Self::Simple(alternatives) => Query::Any(alternatives.iter().map(runs).collect()),
            Self::Regex(regex) => regex_syntax::parse(regex.as_str()).as_ref().map_or(Query::ANYTHING, required_text),
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Anything => true,
            Self::Exactly(expected) => expected == text,
            Self::Simple(alternatives) => alternatives.iter().any(|pieces| matches_pieces(pieces, text)),
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

fn required_text(expression: &Hir) -> Query {
    match expression.kind() {
        HirKind::Literal(text) => Query::name_containing(&text.0),
        HirKind::Capture(group) => required_text(&group.sub),
        HirKind::Concat(parts) => Query::All(parts.iter().map(required_text).collect()),
        HirKind::Alternation(choices) => Query::Any(choices.iter().map(required_text).collect()),
        _ => Query::ANYTHING,
    }
}

fn pieces(source: &str) -> Option<Vec<Piece>> {
    let mut pieces = Vec::with_capacity(source.len());
    let mut chars = source.chars().peekable();
    while let Some(c) = chars.next() {
        pieces.push(match c {
            '.' if chars.next_if_eq(&'*').is_some() => Piece::AnyRun,
            '.' => Piece::AnyChar,
            '\\' => Piece::Char(chars.next().filter(|&escaped| is_special(escaped) || escaped == '-')?),
            _ if is_special(c) => return None,
            _ => Piece::Char(c),
        });
    }
    Some(pieces)
}

/// Wildcard matching that only ever goes back to the latest run.
fn matches_pieces<'a>(mut pieces: &'a [Piece], mut text: &'a str) -> bool {
    let mut retry = None;
    loop {
        let mut chars = text.chars();
        match (pieces.split_first(), chars.next()) {
            (None, None) => return true,
            (Some((Piece::AnyRun, rest)), _) => (pieces, retry) = (rest, Some((rest, text))),
            (Some((&piece, rest)), Some(c)) if piece == Piece::AnyChar || piece == Piece::Char(c) => {
                (pieces, text) = (rest, chars.as_str());
            }
            _ => {
                let Some((after_run, tried)) = retry else { return false };
                let Some(skipped) = tried.chars().next() else { return false };
                (pieces, text) = (after_run, &tried[skipped.len_utf8()..]);
                retry = Some((pieces, text));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortcuts_agree_with_the_regex_engine() {
        let sources = ["a.c", "a.*", ".*b.*c", "(ab|c)", "^a|b$", r"a\.c", "(a)|(b)", "a.*?", "ab*", r"a\$", "a|"];
        for source in sources {
            let whole = (Pattern::whole(source).unwrap(), Pattern::regex(&format!("^(?:{source})$")).unwrap());
            let within = (Pattern::within(source).unwrap(), Pattern::regex(source).unwrap());
            for text in ["", "a", "b", "c", "ab", "abc", "a.c", "xabcbc", "a$", "aéc"] {
                assert_eq!(whole.0.matches(text), whole.1.matches(text), "{source} on all of {text}");
                assert_eq!(within.0.matches(text), within.1.matches(text), "{source} within {text}");
            }
        }
    }
}
