//! Versions and version ranges in the dialect of Masterminds/semver, which Helm and Flux use.

use std::cmp::Ordering;
use std::fmt;

const MAX_VERSION_LENGTH: usize = 256;
const MAX_CONSTRAINT_LENGTH: usize = 512;
const MAX_CONSTRAINT_ALTERNATIVES: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a semantic version")]
    Version(String),
    #[error("{0:?} is not a version range")]
    Constraint(String),
}

/// A semantic version. Build metadata takes no part in comparisons.
#[derive(Debug, Clone, Default)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    pub prerelease: String,
    pub metadata: String,
}

impl Version {
    /// Also accepts a leading `v`, leading zeros, and a missing minor or patch number.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let version = Spelling::whole(text).and_then(|spelling| spelling.version(3));
        version.ok_or_else(|| Error::Version(text.into()))
    }

    /// Accepts only what semver.org does.
    pub fn parse_strict(text: &str) -> Result<Self, Error> {
        let is_plain = |number: &&str| !number.is_empty() && !has_leading_zero(number);
        let spelling =
            Spelling::whole(text).filter(|parts| !text.starts_with('v') && parts.numbers.iter().all(is_plain));
        spelling.and_then(|spelling| spelling.version(3)).ok_or_else(|| Error::Version(text.into()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        if !self.prerelease.is_empty() {
            write!(f, "-{}", self.prerelease)?;
        }
        if !self.metadata.is_empty() {
            write!(f, "+{}", self.metadata)?;
        }
        Ok(())
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |version: &Self| (version.major, version.minor, version.patch, version.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| identifiers(&self.prerelease).cmp(identifiers(&other.prerelease)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

/// The parts of a prerelease. `Ok` sorts before `Err`, as numbers must before words.
fn identifiers(prerelease: &str) -> impl Iterator<Item = Result<u64, &str>> {
    prerelease.split('.').map(|part| part.parse().map_err(|_| part))
}

fn has_leading_zero(part: &str) -> bool {
    part.len() > 1 && part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit())
}

/// A version as written, in which a number may be absent (empty) or a wildcard.
struct Spelling<'a> {
    numbers: [&'a str; 3],
    prerelease: &'a str,
    metadata: &'a str,
}

impl<'a> Spelling<'a> {
    fn whole(mut text: &'a str) -> Option<Self> {
        if text.len() > MAX_VERSION_LENGTH {
            return None;
        }
        Self::take(&mut text).filter(|_| text.is_empty())
    }

    fn take(text: &mut &'a str) -> Option<Self> {
        let is_number = |c: char| c.is_ascii_digit() || matches!(c, 'x' | 'X' | '*');
        let is_label = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
        *text = text.strip_prefix('v').unwrap_or(text);
        let numbers =
            [take_run(text, is_number)?, take_optional(text, '.', is_number)?, take_optional(text, '.', is_number)?];
        let (prerelease, metadata) = (take_optional(text, '-', is_label)?, take_optional(text, '+', is_label)?);
        let is_well_formed = |label: &str| label.is_empty() || label.split('.').all(|part| !part.is_empty());
        (is_well_formed(prerelease) && is_well_formed(metadata)).then_some(Self { numbers, prerelease, metadata })
    }

    /// The version made of the first `given` numbers, and zeros.
    fn version(&self, given: usize) -> Option<Version> {
        let number = |index: usize| match self.numbers[index] {
            digits if index < given && !digits.is_empty() => digits.parse().ok(),
            _ => Some(0),
        };
        if self.prerelease.split('.').any(has_leading_zero) {
            return None;
        }
        let (prerelease, metadata) = (self.prerelease.into(), self.metadata.into());
        Some(Version { major: number(0)?, minor: number(1)?, patch: number(2)?, prerelease, metadata })
    }
}

fn take_run<'a>(text: &mut &'a str, belongs: impl Fn(char) -> bool) -> Option<&'a str> {
    let run;
    (run, *text) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
    (!run.is_empty()).then_some(run)
}

/// Empty without the `introducer`; `None` if nothing follows it.
fn take_optional<'a>(text: &mut &'a str, introducer: char, belongs: impl Fn(char) -> bool) -> Option<&'a str> {
    let Some(rest) = text.strip_prefix(introducer) else { return Some("") };
    *text = rest;
    take_run(text, belongs)
}

fn skip_space(text: &mut &str) -> bool {
    take_run(text, |c| c.is_ascii_whitespace()).is_some()
}

/// A version range, such as `>=1.2 <2 || ~3.1.x`.
#[derive(Debug, Clone)]
pub struct Constraint {
    alternatives: Vec<Vec<Comparison>>,
}

impl Constraint {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let alternatives: Option<Vec<_>> = text.split("||").map(parse_comparisons).collect();
        alternatives
            .filter(|all| text.len() <= MAX_CONSTRAINT_LENGTH && all.len() <= MAX_CONSTRAINT_ALTERNATIVES)
            .map(|alternatives| Self { alternatives })
            .ok_or_else(|| Error::Constraint(text.into()))
    }

    /// A prerelease matches only an alternative that itself names a prerelease.
    pub fn matches(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|comparisons| {
            (version.prerelease.is_empty() || comparisons.iter().any(|each| !each.bound.prerelease.is_empty()))
                && comparisons.iter().all(|each| each.matches(version))
        })
    }
}

fn parse_comparisons(mut text: &str) -> Option<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    // `A - B` may not follow a plain comparison without a comma.
    let mut span_may_start = true;
    skip_space(&mut text);
    loop {
        let (symbol, operator) = *OPERATORS.iter().find(|(symbol, _)| text.starts_with(symbol))?;
        text = &text[symbol.len()..];
        skip_space(&mut text);
        let first = Spelling::take(&mut text)?;
        let mut separated = skip_space(&mut text);
        if let Some(rest) = text.strip_prefix('-').filter(|_| separated && span_may_start && symbol.is_empty()) {
            text = rest;
            let last = skip_space(&mut text).then(|| Spelling::take(&mut text))??;
            comparisons
                .extend([Comparison::new(Operator::AtLeast, &first)?, Comparison::new(Operator::AtMost, &last)?]);
            skip_space(&mut text);
            separated = true;
        } else {
            comparisons.push(Comparison::new(operator, &first)?);
            span_may_start = false;
        }
        if let Some(rest) = text.strip_prefix(',') {
            text = rest;
            skip_space(&mut text);
            span_may_start = true;
        } else if text.is_empty() {
            return Some(comparisons);
        } else if !separated {
            return None;
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    Below,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// Longest first.
const OPERATORS: [(&str, Operator); 12] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Equal),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    ("", Operator::Equal),
];

#[derive(Debug, Clone)]
struct Comparison {
    operator: Operator,
    bound: Version,
    /// How many of the three numbers precede the first wildcard or omission.
    given: usize,
}

impl Comparison {
    fn new(operator: Operator, spelling: &Spelling) -> Option<Self> {
        let given = spelling.numbers.iter().take_while(|number| !matches!(**number, "" | "x" | "X" | "*")).count();
        Some(Self { operator, bound: spelling.version(given)?, given })
    }

    /// Some answers for a bare wildcard are odd (`<=*` stops at 0.0.x), and are the original's.
    fn matches(&self, version: &Version) -> bool {
        let Self { operator, bound, given } = self;
        let series = |version: &Version| (version.major, if *given == 1 { 0 } else { version.minor });
        let by_series = series(version).cmp(&series(bound));
        match (operator, given) {
            (Operator::Equal, 3) => version == bound,
            (Operator::NotEqual, 1) => by_series.is_ne(),
            (Operator::NotEqual, 2) => by_series.is_ne() || version.prerelease != bound.prerelease,
            (Operator::NotEqual, _) => version != bound,
            (Operator::Above, 1 | 2) => by_series.is_gt(),
            (Operator::Above, _) => version > bound,
            (Operator::Below, _) => version < bound,
            (Operator::AtLeast, _) => version >= bound,
            (Operator::AtMost, 3) => version <= bound,
            (Operator::AtMost, _) => by_series.is_le(),
            (Operator::Equal | Operator::Tilde, _) => {
                let is_open = matches!(given, 0 | 3) && (bound.major, bound.minor, bound.patch) == (0, 0, 0);
                version >= bound && (is_open || by_series.is_eq())
            }
            (Operator::Caret, _) if version < bound => false,
            (Operator::Caret, _) if bound.major > 0 => version.major == bound.major,
            (Operator::Caret, 0 | 3) if bound.minor == 0 => by_series.is_eq() && version.patch == bound.patch,
            (Operator::Caret, _) => by_series.is_eq(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_versions_are_completed() {
        assert_eq!(Version::parse("v01.2-rc.1+b.07").unwrap().to_string(), "1.2.0-rc.1+b.07");
        for bad in ["", "1.", "1.2.3.4", "1.x", "1.2.3-01", "1.2.3-a..b", " 1", "V1"] {
            assert!(Version::parse(bad).is_err(), "{bad}");
        }
        for loose in ["v1.2.3", "1.2", "01.2.3"] {
            assert!(Version::parse_strict(loose).is_err(), "{loose}");
        }
    }

    #[test]
    fn prereleases_sort_before_their_release() {
        let ascending = ["1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0-a.b", "1.0.0", "1.0.1"];
        assert!(ascending.map(|text| Version::parse_strict(text).unwrap()).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn ranges_match() {
        for (range, inside, outside) in [
            ("1.2.x", "1.2.9", "1.3.0"),
            ("*", "7.0.0", "7.0.0-rc.1"),
            (">=1.19-0", "v1.30.2-gke.1", "1.18.9"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("^1.2", "1.9.0", "2.0.0"),
            ("~1", "1.9.0", "2.0.0"),
            (">1.2", "1.3.0", "1.2.9"),
            ("<=1.2", "1.2.9", "1.3.0"),
            ("!=1.x", "2.0.0", "1.5.0"),
            ("1.2 - 1.4, != 1.3.1", "1.4.7", "1.3.1"),
            ("<1 || >=2 <3", "2.5.0", "1.0.0"),
        ] {
            let matches = |version| Constraint::parse(range).unwrap().matches(&Version::parse(version).unwrap());
            assert!(matches(inside) && !matches(outside), "{range}");
        }
        for bad in ["", "1 ||", ">=1,", "1.2.3.4", ">1<2", "latest", ">1 - 2"] {
            assert!(Constraint::parse(bad).is_err(), "{bad}");
        }
    }
}
