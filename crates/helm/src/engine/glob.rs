//! The patterns of `.Files.Glob`: `*`, `**`, `?`, `[a-z]`, `[!abc]` and `{a,b}`.

use std::iter::Peekable;
use std::str::Chars;

const MAX_NESTING: usize = 100;

pub(super) struct Glob {
    parts: Vec<Part>,
    /// The plain text that every match starts with.
    pub prefix: String,
    suffix: String,
}

enum Part {
    Char(char),
    /// `?`
    One,
    /// `*`, or with `true` the `**` that also passes `/`.
    Run(bool),
    Class {
        is_negated: bool,
        ranges: Vec<(char, char)>,
    },
    Alternatives(Vec<Vec<Part>>),
}

impl Part {
    fn as_char(&self) -> Option<char> {
        if let Self::Char(c) = self { Some(*c) } else { None }
    }
}

impl Glob {
    pub fn parse(pattern: &str) -> Option<Self> {
        let parts = sequence(&mut pattern.chars().peekable(), 0)?;
        let last_run = parts.rsplit(|part| part.as_char().is_none()).next().unwrap_or_default();
        let [prefix, suffix] = [&parts[..], last_run].map(|parts| parts.iter().map_while(Part::as_char).collect());
        Some(Self { parts, prefix, suffix })
    }

    pub fn matches(&self, name: &str) -> bool {
        if !name.starts_with(&self.prefix) || !name.ends_with(&self.suffix) {
            return false;
        }
        let mut wildcards = self.parts.iter().filter(|part| part.as_char().is_none());
        if let (Some(Part::Run(true)), None) = (wildcards.next(), wildcards.next()) {
            // Helm's library lets the two ends overlap around a lone `**`, so `a/**/b` matches `a/b`.
            return true;
        }
        let name: Vec<char> = name.chars().collect();
        let mut start = vec![false; name.len() + 1];
        start[0] = true;
        advance(&self.parts, &name, start)[name.len()]
    }
}

fn sequence(pattern: &mut Peekable<Chars>, depth: usize) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    while let Some(c) = pattern.next_if(|c| depth == 0 || !matches!(c, ',' | '}')) {
        parts.push(match c {
            '*' => Part::Run(pattern.next_if_eq(&'*').is_some()),
            '?' => Part::One,
            '[' => class(pattern)?,
            '{' if depth == MAX_NESTING => return None,
            '{' => {
                let mut alternatives = vec![sequence(pattern, depth + 1)?];
                while pattern.next() == Some(',') {
                    alternatives.push(sequence(pattern, depth + 1)?);
                }
                Part::Alternatives(alternatives)
            }
            '\\' => match pattern.next() {
                Some(escaped) => Part::Char(escaped),
                None => break,
            },
            _ => Part::Char(c),
        });
    }
    Some(parts)
}

/// A class is one range or a list of characters, never both.
fn class(pattern: &mut Peekable<Chars>) -> Option<Part> {
    let is_negated = pattern.next_if_eq(&'!').is_some();
    let mut ranges = Vec::new();
    if pattern.peek() != Some(&']') && pattern.clone().nth(1) == Some('-') {
        ranges.push((pattern.next()?, pattern.nth(1)?));
    } else {
        while let Some(c) = pattern.next_if(|&c| c != ']') {
            let c = if c == '\\' { pattern.next()? } else { c };
            ranges.push((c, c));
        }
    }
    (pattern.next()? == ']' && ranges.first().is_some_and(|(low, high)| low <= high))
        .then_some(Part::Class { is_negated, ranges })
}

/// From the positions where `parts` may start, those where they may end.
fn advance(parts: &[Part], name: &[char], mut reached: Vec<bool>) -> Vec<bool> {
    for part in parts {
        let accepts = |c: char| match part {
            Part::Char(expected) => c == *expected,
            Part::Class { is_negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *is_negated
            }
            _ => c != '/' || matches!(part, Part::Run(true)),
        };
        match part {
            Part::Run(_) => (0..name.len()).for_each(|at| reached[at + 1] |= reached[at] && accepts(name[at])),
            Part::Alternatives(alternatives) => {
                let start = std::mem::replace(&mut reached, vec![false; name.len() + 1]);
                for ends in alternatives.iter().map(|parts| advance(parts, name, start.clone())) {
                    reached.iter_mut().zip(ends).for_each(|(any, end)| *any |= end);
                }
            }
            _ => {
                (0..name.len()).rev().for_each(|at| reached[at + 1] = reached[at] && accepts(name[at]));
                reached[0] = false;
            }
        }
        if !reached.contains(&true) {
            break;
        }
    }
    reached
}
