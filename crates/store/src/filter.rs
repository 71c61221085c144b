//! `--where`: comparisons of an entity's fields, joined by `AND`.

use std::cmp::Ordering;

use regex::{Regex, RegexBuilder};
use serde_json::Value;

use crate::error::{Result, invalid};

const MAX_BYTES: usize = 16 << 10;
const MAX_COMPARISONS: usize = 32;
const MAX_COMPILED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Filter(Vec<Comparison>);

struct Comparison {
    field: String,
    test: Test,
    is_negated: bool,
}

enum Test {
    Order(&'static [Ordering], String),
    Among(Vec<String>),
    Pattern(Regex),
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    Quoted(String),
}

fn tokens(text: &str) -> Result<Vec<Token>> {
    let token = Regex::new(r"^\s*(?:'((?:[^']|'')*)'|([!<>]=|!~|[=<>~(),]|[^\s'=<>!~(),]+))").map_err(invalid)?;
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let found =
            token.captures(rest).ok_or_else(|| invalid(format!("cannot read {rest:?}; is a quote missing?")))?;
        tokens.push(
            found
                .get(1)
                .map_or_else(|| Token::Word(found[2].into()), |it| Token::Quoted(it.as_str().replace("''", "'"))),
        );
        rest = &rest[found[0].len()..];
    }
    Ok(tokens)
}

fn literal(token: &Token) -> Result<String> {
    match token {
        Token::Quoted(text) => Ok(text.clone()),
        Token::Word(word) if word.parse::<i64>().is_ok() || word.parse::<bool>().is_ok() => Ok(word.clone()),
        Token::Word(word) => Err(invalid(format!("expected a number or text in single quotes, not {word}"))),
    }
}

fn pattern(text: &str) -> Result<Test> {
    RegexBuilder::new(text).size_limit(MAX_COMPILED_BYTES).build().map(Test::Pattern).map_err(invalid)
}

fn is_word(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Word(word) if word.eq_ignore_ascii_case(wanted))
}

impl Comparison {
    fn parse(tokens: &[Token]) -> Result<Self> {
        use Ordering::{Equal, Greater, Less};
        let malformed = || invalid("expected comparisons such as Labels.Tier = 'gold', joined by AND");
        let [Token::Word(field), rest @ ..] = tokens else { return Err(malformed()) };
        let is_negated = rest.first().is_some_and(|first| is_word(first, "NOT"));
        let [Token::Word(operator), operands @ ..] = &rest[usize::from(is_negated)..] else { return Err(malformed()) };
        let like = |flags: &str, pattern: String| {
            let pattern = regex::escape(&pattern).replace('%', ".*").replace('_', ".");
            self::pattern(&format!("(?s{flags})^{pattern}$"))
        };
        let test = match (operator.to_uppercase().as_str(), operands) {
            ("IN", [open, items @ .., close]) if is_word(open, "(") && is_word(close, ")") => {
                Test::Among(items.iter().filter(|it| !is_word(it, ",")).map(literal).collect::<Result<_>>()?)
            }
            ("=" | "!=", [value]) => Test::Order(&[Equal], literal(value)?),
            ("<", [value]) => Test::Order(&[Less], literal(value)?),
            (">", [value]) => Test::Order(&[Greater], literal(value)?),
            ("<=", [value]) => Test::Order(&[Less, Equal], literal(value)?),
            (">=", [value]) => Test::Order(&[Greater, Equal], literal(value)?),
            ("LIKE", [value]) => like("", literal(value)?)?,
            ("ILIKE", [value]) => like("i", literal(value)?)?,
            ("~" | "!~", [value]) => pattern(&literal(value)?)?,
            _ => return Err(malformed()),
        };
        Ok(Self { field: field.clone(), test, is_negated: is_negated != operator.starts_with('!') })
    }

    /// An absent label is the empty text. A list counts as its length.
    fn holds(&self, entity: &Value) -> Result<bool> {
        let (name, key) = self.field.split_once('.').map_or((&*self.field, None), |(name, key)| (name, Some(key)));
        let field = entity.get(name).ok_or_else(|| {
            let known =
                Vec::from_iter(entity.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str)));
            invalid(format!("--where: there is no field {name}; there are {}", known.join(", ")))
        })?;
        let (text, number) = match key.map_or(field, |key| &field[key]) {
            Value::String(text) => (text.clone(), None),
            Value::Null => (String::new(), None),
            Value::Array(items) => (items.len().to_string(), Some(items.len() as i64)),
            other => (other.to_string(), other.as_i64()),
        };
        let passes = match &self.test {
            Test::Order(wanted, other) => {
                wanted.contains(&number.zip(other.parse().ok()).map_or_else(|| text.cmp(other), |(a, b)| a.cmp(&b)))
            }
            Test::Among(values) => values.contains(&text),
            Test::Pattern(pattern) => pattern.is_match(&text),
        };
        Ok(passes != self.is_negated)
    }
}

fn comparisons(text: &str) -> Result<Vec<Comparison>> {
    let too_long = || invalid(format!("the limit is {MAX_COMPARISONS} comparisons and {MAX_BYTES} bytes"));
    if text.len() > MAX_BYTES {
        return Err(too_long());
    }
    let tokens = tokens(text)?;
    let each = Vec::from_iter(tokens.split(|it| is_word(it, "AND")));
    if each.len() > MAX_COMPARISONS {
        return Err(too_long());
    }
    each.into_iter().map(Comparison::parse).collect()
}

impl Filter {
    /// An empty one passes everything.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        comparisons(text).map(Self).map_err(|error| error.about("--where"))
    }

    pub fn retain<T: serde::Serialize>(&self, all: Vec<T>) -> Result<Vec<T>> {
        let mut kept = Vec::new();
        for entity in all {
            let fields = if self.0.is_empty() { Value::Null } else { serde_json::to_value(&entity)? };
            let verdicts = self.0.iter().map(|comparison| comparison.holds(&fields)).collect::<Result<Vec<_>>>()?;
            kept.extend((!verdicts.contains(&false)).then_some(entity));
        }
        Ok(kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(text: &str) -> Result<bool> {
        let entity = serde_json::json!({"Slug": "it's-a.b", "Number": 10, "Labels": {"a.b/c": "x"}, "Conflicts": [1]});
        Ok(!Filter::parse(text)?.retain(vec![entity])?.is_empty())
    }

    #[test]
    fn each_operator_compares() {
        let true_ones = "Slug = 'it''s-a.b'|Number > 9 and Number <= 10|Slug LIKE 'it%a_b'|Slug ILIKE 'IT%'|Slug ~ 'a\\.b$'|\
                         Labels.a.b/c IN ('w', 'x')|Labels.none != 'x'|Slug NOT LIKE 'x%'|Conflicts>0|";
        true_ones.split('|').for_each(|text| assert!(passes(text).unwrap(), "{text}"));
        let false_ones = "Slug LIKE 'IT%'|Number < 9|Labels.none = 'x'|Number = 10 AND Slug = 'AND'|Slug LIKE 'it.s%'";
        false_ones.split('|').for_each(|text| assert!(!passes(text).unwrap(), "{text}"));
    }

    #[test]
    fn a_filter_that_would_cost_too_much_is_refused() {
        for text in [
            ["Number > 1"; 33].join(" AND "),
            r"Slug ~ '\w{150}'".into(),
            format!("Slug = '{}'", "a".repeat(MAX_BYTES)),
        ] {
            assert!(passes(&text).unwrap_err().message.contains("limit"));
        }
    }

    #[test]
    fn a_mistake_is_an_error_and_never_a_wider_match() {
        for text in ["Slug", "Slug = x", "Slug = 'x", "Slgu != 'x'", "Slug = 'a' OR Slug = 'b'", "Slug ~ '('", "AND"] {
            assert!(passes(text).is_err(), "{text}");
        }
    }
}
