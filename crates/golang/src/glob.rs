//! Shell patterns as `filepath.Match` reads them: `*`, `?`, `[a-z]`, `[^a-z]` and `\` escapes.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("malformed pattern `{0}`")]
pub struct Error(pub String);

#[derive(Debug, Clone)]
pub struct Glob {
    terms: Vec<Term>,
    /// What `*` and `?` do not match.
    separator: Option<char>,
}

#[derive(Debug, Clone)]
enum Term {
    Literal(char),
    One,
    Many,
    Class { negated: bool, ranges: Vec<(char, char)> },
}

impl Glob {
    /// A pattern for paths, whose wildcards stop at `/`.
    pub fn new(pattern: &str) -> Result<Self, Error> {
        let terms = parse(&mut pattern.chars().peekable()).ok_or_else(|| Error(pattern.into()))?;
        Ok(Self { terms, separator: Some('/') })
    }

    /// The same pattern with `/` as a character like any other.
    pub fn across_separators(self) -> Self {
        Self { separator: None, ..self }
    }

    pub fn matches(&self, text: &str) -> bool {
        let (mut terms, mut rest) = (self.terms.as_slice(), text);
        // Only the latest `*` ever needs to take more, which keeps matching polynomial.
        let mut retry: Option<(&[Term], &str)> = None;
        loop {
            let mut chars = rest.chars();
            match (terms.split_first(), chars.next()) {
                (None, None) => return true,
                (Some((Term::Many, after)), _) => {
                    terms = after;
                    retry = Some((after, rest));
                }
                (Some((term, after)), Some(next)) if self.accepts(term, next) => {
                    (terms, rest) = (after, chars.as_str())
                }
                _ => {
                    let Some((after, skipped)) = retry else { return false };
                    let mut chars = skipped.chars();
                    if !chars.next().is_some_and(|next| self.accepts(&Term::One, next)) {
                        return false;
                    }
                    (terms, rest) = (after, chars.as_str());
                    retry = Some((terms, rest));
                }
            }
        }
    }

    fn accepts(&self, term: &Term, next: char) -> bool {
        match term {
            Term::Literal(expected) => *expected == next,
            Term::One | Term::Many => Some(next) != self.separator,
            Term::Class { negated, ranges } => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&next)) != *negated
            }
        }
    }
}

type Pattern<'a> = std::iter::Peekable<std::str::Chars<'a>>;

fn parse(pattern: &mut Pattern) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    while let Some(next) = pattern.next() {
        terms.push(match next {
            '*' => Term::Many,
            '?' => Term::One,
            '\\' => Term::Literal(pattern.next()?),
            '[' => {
                let negated = pattern.next_if_eq(&'^').is_some();
                let mut ranges = Vec::new();
                while ranges.is_empty() || pattern.next_if_eq(&']').is_none() {
                    let low = class_member(pattern)?;
                    let high = if pattern.next_if_eq(&'-').is_some() { class_member(pattern)? } else { low };
                    ranges.push((low, high));
                }
                Term::Class { negated, ranges }
            }
            literal => Term::Literal(literal),
        });
    }
    Some(terms)
}

fn class_member(pattern: &mut Pattern) -> Option<char> {
    match pattern.next()? {
        '-' | ']' => None,
        '\\' => pattern.next(),
        member => Some(member),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_stop_at_a_slash() {
        for (pattern, text, expected) in [
            ("*.yaml", "app.yaml", true),
            ("*.yaml", "apps/app.yaml", false),
            ("*/*.y?ml", "apps/app.yaml", true),
            ("a*b*c", "abxbxc", true),
            ("[^a-c]x", "bx", false),
            ("[a-cé]x", "éx", true),
            ("\\*", "*", true),
            ("", "a", false),
        ] {
            assert_eq!(Glob::new(pattern).unwrap().matches(text), expected, "{pattern} on {text}");
        }
        assert!(Glob::new("a*c").unwrap().across_separators().matches("a/b/c"));
    }

    #[test]
    fn unfinished_patterns_are_refused() {
        for pattern in ["[", "[]", "[a-]", "a\\"] {
            assert!(Glob::new(pattern).is_err(), "{pattern}");
        }
    }
}
