//! The patterns of `.Files.Glob`: `*`, `**`, `?`, `[a-z]`, `[!abc]` and `{a,b}`.

use std::iter::Peekable;
use std::str::Chars;

const MAX_NESTING: usize = 100;

pub(super) struct Glob(Vec<Part>);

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

impl Glob {
    pub fn parse(pattern: &str) -> Option<Self> {
        sequence(&mut pattern.chars().peekable(), 0).map(Self)
    }

    pub fn matches(&self, name: &str) -> bool {
        let name: Vec<char> = name.chars().collect();
        if let Some((prefix, suffix)) = self.around_double_star() {
            // Helm's library lets the two ends overlap here, so `a/**/b` matches `a/b`.
            return name.starts_with(&prefix) && name.ends_with(&suffix);
        }
        let mut start = vec![false; name.len() + 1];
        start[0] = true;
        advance(&self.0, &name, start)[name.len()]
    }

    /// The two plain texts of a pattern that has nothing else but a `**` between them.
    fn around_double_star(&self) -> Option<(Vec<char>, Vec<char>)> {
        let plain = |parts: &[Part]| {
            parts.iter().map(|part| if let Part::Char(c) = part { Some(*c) } else { None }).collect::<Option<_>>()
        };
        let at = self.0.iter().position(|part| matches!(part, Part::Run(true)))?;
        plain(&self.0[..at]).zip(plain(&self.0[at + 1..]))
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
