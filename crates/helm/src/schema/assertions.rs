//! The keywords that look at one value and hold no further schemas.

use std::hash::{BuildHasher, Hash, Hasher};

use forelook_template::cached_regex;
use forelook_yaml::Value;
use forelook_yaml::json::{self, Format};

use super::formats;
use super::keywords::Draft;

pub(super) const TYPES: [&str; 7] = ["object", "string", "boolean", "array", "integer", "number", "null"];

pub(super) fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Uint(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}

/// As JSON sees it, where `1` and `1.0` are one number.
fn are_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_equal(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && are_equal(&a.1, &b.1))
        }
        _ => number(a).map_or_else(|| a == b, |a| Some(a) == number(b)),
    }
}

fn digest(value: &Value, hasher: &mut impl Hasher) {
    match value {
        Value::List(items) => items.iter().for_each(|item| digest(item, hasher)),
        Value::Map(map) => map.iter().for_each(|(key, value)| (key.hash(hasher), digest(value, hasher)).1),
        _ => (value.text(), number(value).map(|number| (number + 0.0).to_bits())).hash(hasher),
    }
}

pub(super) fn are_unique(items: &[Value]) -> bool {
    let mut digests = Vec::from_iter(items.iter().map(|item| {
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        digest(item, &mut hasher);
        (hasher.finish(), item)
    }));
    digests.sort_unstable_by_key(|(digest, _)| *digest);
    let differ =
        |alike: &[(u64, &Value)]| (1..alike.len()).all(|at| alike[..at].iter().all(|a| !are_equal(a.1, alike[at].1)));
    digests.chunk_by(|a, b| a.0 == b.0).all(differ)
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Str(_) | Value::Verbatim(_) => name == "string",
        Value::List(_) => name == "array",
        Value::Map(_) => name == "object",
        _ => name == "number" || (name == "integer" && number(value).is_some_and(|number| number.fract() == 0.0)),
    }
}

/// Exact for the decimals as they were written: 0.3 is a multiple of 0.1.
fn is_multiple(number: f64, unit: f64) -> bool {
    let decimal = |number: f64| {
        let text = format!("{:e}", number.abs());
        let (mantissa, exponent) = text.split_once('e')?;
        Some((
            mantissa.replace('.', "").parse::<u128>().ok()?,
            exponent.parse::<i32>().ok()? - mantissa.len().saturating_sub(2) as i32,
        ))
    };
    decimal(number).zip(decimal(unit)).is_some_and(|((digits, exponent), (unit, unit_exponent))| {
        let remainder = |unit| (unit_exponent..exponent).fold(digits % unit, |rest, _| rest * 10 % unit);
        digits == 0 || (unit > 0 && exponent >= unit_exponent && remainder(unit) == 0)
    })
}

pub(super) fn matches(pattern: &str, text: &str) -> bool {
    cached_regex(pattern).is_ok_and(|regex| regex.is_match(text))
}

/// Whether the value passes. A keyword about another type of value, or about subschemas, always holds.
pub(super) fn holds(keyword: &str, operand: &Value, schema: &Value, value: &Value, draft: Draft) -> bool {
    let compare = |actual: Option<f64>, is_within: fn(&f64, &f64) -> bool| {
        actual.zip(number(operand)).is_none_or(|(actual, bound)| is_within(&actual, &bound))
    };
    let size = || match (value, &keyword[3..]) {
        (Value::Str(text), "Length") => Some(text.chars().count() as f64),
        (Value::List(items), "Items") => Some(items.len() as f64),
        (Value::Map(map), "Properties") => Some(map.len() as f64),
        _ => None,
    };
    let is_set = |keyword: &str| schema[keyword].is_true();
    match keyword {
        "type" => {
            operand.as_list().unwrap_or(std::slice::from_ref(operand)).iter().any(|name| has_type(value, name.text()))
        }
        "enum" => operand.items().iter().any(|choice| are_equal(choice, value)),
        "const" => are_equal(operand, value),
        "pattern" => value.as_str().is_none_or(|text| matches(operand.text(), text)),
        "format" => draft >= Draft::V2019 || value.as_str().is_none_or(|text| formats::is_valid(operand.text(), text)),
        "minimum" => compare(number(value), if is_set("exclusiveMinimum") { f64::gt } else { f64::ge }),
        "maximum" => compare(number(value), if is_set("exclusiveMaximum") { f64::lt } else { f64::le }),
        "exclusiveMinimum" => compare(number(value), f64::gt),
        "exclusiveMaximum" => compare(number(value), f64::lt),
        "multipleOf" => compare(number(value), |number, unit| is_multiple(*number, *unit)),
        "minLength" | "minItems" | "minProperties" => compare(size(), f64::ge),
        "maxLength" | "maxItems" | "maxProperties" => compare(size(), f64::le),
        "uniqueItems" => !is_set(keyword) || are_unique(value.items()),
        _ => true,
    }
}

/// Says what a value that does not pass should be like.
pub(super) fn complaint(keyword: &str, operand: &Value, value: &Value) -> String {
    let wanted = json::to_string(operand, Format { pretty: false, escape_html: false });
    match keyword {
        "type" => format!("must be of type {wanted}, not {}", value.kind()),
        "enum" => format!("must be one of {wanted}"),
        "const" => format!("must be {wanted}"),
        "pattern" => format!("must match `{}`", operand.text()),
        "format" => format!("must be a valid {}", operand.text()),
        "uniqueItems" => "must not repeat an item".into(),
        _ => format!("must meet `{keyword}: {wanted}`"),
    }
}
