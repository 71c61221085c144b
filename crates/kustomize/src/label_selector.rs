//! Kubernetes' selector syntax, such as `tier in (web, api), !canary`, for labels and annotations.

use std::iter::Peekable;

use forelook_yaml::{Str, Value};

use crate::error::{Result, fail};
use crate::index::{Facet, Query};
use crate::scalar;

#[derive(Debug)]
enum Test {
    Present,
    Absent,
    In(Vec<Str>),
    NotIn(Vec<Str>),
    Above(i64),
    Below(i64),
}

#[derive(Debug, Default)]
pub struct LabelSelector(Vec<(Str, Test)>);

impl LabelSelector {
    pub fn parse(source: &str) -> Result<Self> {
        let mut tokens = tokens(source).peekable();
        let mut requirements = Vec::new();
        while tokens.peek().is_some() {
            let separated = requirements.is_empty() || tokens.next() == Some(",");
            match requirement(&mut tokens) {
                Some(requirement) if separated => requirements.push(requirement),
                _ => {
                    fail!("`{source}` is not a valid selector; expected terms such as `app=web,tier in (a,b),!canary`")
                }
            }
        }
        Ok(Self(requirements))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys and values that every match has, given the indexes of the keys alone and of both.
    pub fn query(&self, keys: Facet, pairs: Facet) -> Query {
        let required = self.0.iter().map(|(key, test)| match test {
            Test::In(values) => {
                Query::Any(values.iter().map(|value| Query::Has(pairs.pair(key.as_str(), value))).collect())
            }
            Test::Present | Test::Above(_) | Test::Below(_) => Query::Has(keys.key(key.as_str())),
            Test::Absent | Test::NotIn(_) => Query::ANYTHING,
        });
        Query::All(required.collect())
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key).map(scalar::text);
            let among =
                |values: &[Str]| value.as_deref().is_some_and(|value| values.iter().any(|other| other == value));
            let number = || value.as_deref()?.parse::<i64>().ok();
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => among(values),
                Test::NotIn(values) => !among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn is_symbol(c: char) -> bool {
    matches!(c, '=' | '!' | '(' | ')' | ',' | '>' | '<')
}

fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let length = match rest.chars().next()? {
            _ if rest.starts_with("==") || rest.starts_with("!=") => 2,
            c if is_symbol(c) => 1,
            _ => rest.find(|c: char| is_symbol(c) || c.is_ascii_whitespace()).unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

fn requirement<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Option<(Str, Test)> {
    let negated = tokens.next_if_eq(&"!").is_some();
    let key = tokens.next().filter(|key| is_key(key))?;
    let test = match tokens.next_if(|&token| !negated && token != ",") {
        None if negated => Test::Absent,
        None => Test::Present,
        Some("=" | "==") => Test::In(vec![value(tokens)?]),
        Some("!=") => Test::NotIn(vec![value(tokens)?]),
        Some(">") => Test::Above(value(tokens)?.parse().ok()?),
        Some("<") => Test::Below(value(tokens)?.parse().ok()?),
        Some("in") => Test::In(values(tokens)?),
        Some("notin") => Test::NotIn(values(tokens)?),
        Some(_) => return None,
    };
    Some((key.into(), test))
}

/// A value may be empty.
fn value<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Option<Str> {
    tokens
        .next_if(|token| !token.starts_with(is_symbol))
        .map_or(Some(Str::new()), |word| is_name(word).then(|| word.into()))
}

fn values<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Option<Vec<Str>> {
    tokens.next_if_eq(&"(")?;
    let mut values = vec![value(tokens)?];
    while tokens.next_if_eq(&",").is_some() {
        values.push(value(tokens)?);
    }
    tokens.next_if_eq(&")").map(|_| values)
}

fn is_key(key: &str) -> bool {
    let is_dns_label = |label: &str| is_word(label, "-") && !label.contains(|c: char| c.is_ascii_uppercase());
    match key.split_once('/') {
        Some((domain, name)) => domain.len() <= 253 && domain.split('.').all(is_dns_label) && is_name(name),
        None => is_name(key),
    }
}

fn is_name(name: &str) -> bool {
    name.len() <= 63 && is_word(name, "-_.")
}

/// Letters and digits, with `inner` characters allowed between them.
fn is_word(word: &str, inner: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    word.starts_with(alphanumeric)
        && word.ends_with(alphanumeric)
        && word.chars().all(|c| alphanumeric(c) || inner.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;
    use forelook_yaml::Map;

    #[test]
    fn operators_follow_kubernetes() {
        let labels = Value::from(Map::from([("app", "web".into()), ("a.io/size", Value::Int(3))]));
        let matches = |source| LabelSelector::parse(source).unwrap().matches(&labels);
        for source in ["", "app", "app==web, !x", "app in (a,web)", "x notin (a)", "x!=y", "a.io/size>2"] {
            assert!(matches(source), "{source}");
        }
        for source in ["app=", "!app", "app notin (web)", "a.io/size<3", "app=web,x"] {
            assert!(!matches(source), "{source}");
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for source in ["app=web,", "app in web", "a b", "app=w*", "=x", "!a=b", "a>b", "A.io/x"] {
            assert!(LabelSelector::parse(source).is_err(), "{source}");
        }
    }
}
