//! Arithmetic, and the conversions that Sprig applies to its operands. Integers wrap, as in Go.

use std::borrow::Cow;
use std::num::IntErrorKind;

use forelook_golang::strconv::{parse_float, parse_int};
use forelook_golang::unicode::lossy;
use num_bigint::{BigInt, Sign};

use super::lists::integers;
use crate::{Error, Function, IntType, Rest, Value, format, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("int", |value: &Value| Value::int(to_int(value))),
    function!("int64", |value: &Value| Value::int64(to_int(value))),
    function!("float64", |value: &Value| to_float(value)),
    function!("atoi", |text: Cow<str>| Value::int(atoi(&text))),
    function!("toDecimal", |value: &Value| Value::int64(
        i64::from_str_radix(&lossy(&value.to_text()?), 8).unwrap_or(0)
    )),
    function!("add1", |value: &Value| Value::int64(to_int(value).wrapping_add(1))),
    function!("add", |values: &[Value]| fold_ints(&Value::Nil, values, i64::wrapping_add)),
    function!("sub", |a: &Value, b: &Value| Value::int64(to_int(a).wrapping_sub(to_int(b)))),
    function!("mul", |first: &Value, others: &[Value]| fold_ints(first, others, i64::wrapping_mul)),
    function!("div", |a: &Value, b: &Value| Value::int64(to_int(a).wrapping_div(divisor(b)?))),
    function!("mod", |a: &Value, b: &Value| Value::int64(to_int(a).wrapping_rem(divisor(b)?))),
    function!("max" | "biggest", |first: &Value, others: &[Value]| fold_ints(first, others, i64::max)),
    function!("min", |first: &Value, others: &[Value]| fold_ints(first, others, i64::min)),
    function!("maxf", |first: &Value, others: &[Value]| extreme(first, others, 1.0)),
    function!("minf", |first: &Value, others: &[Value]| extreme(first, others, -1.0)),
    function!("floor", |value: &Value| to_float(value).floor()),
    function!("ceil", |value: &Value| to_float(value).ceil()),
    function!("round", |value: &Value, places: i64, threshold: Rest<f64>| {
        let scale = 10f64.powi(places.clamp(-400, 400) as i32);
        let scaled = scale * to_float(value);
        let rounds_up = scaled.fract() >= threshold.into_iter().next().unwrap_or(0.5);
        (if rounds_up { scaled.ceil() } else { scaled.floor() }) / scale
    }),
    function!("seq", |bounds: Rest<i64>| sequence(&Vec::from_iter(bounds))?),
];

pub(super) const DECIMAL_FUNCTIONS: &[Function] = &Function::costly([
    function!("add1f", |value: &Value| fold_decimals(value, &[Value::int(1)], Decimal::plus)?),
    function!("addf", |values: &[Value]| fold_decimals(&Value::Nil, values, Decimal::plus)?),
    function!("subf", |first: &Value, others: &[Value]| fold_decimals(first, others, Decimal::minus)?),
    function!("mulf", |first: &Value, others: &[Value]| fold_decimals(first, others, Decimal::times)?),
    function!("divf", |first: &Value, others: &[Value]| fold_decimals(first, others, Decimal::over)?),
]);

/// Anything that is not a number is 0.
pub(super) fn to_int(value: &Value) -> i64 {
    match value {
        Value::Int(_, IntType::Duration) => 0,
        Value::Int(number, _) => *number,
        // What amd64 gives for a float that does not fit.
        Value::Float(number) if number.is_nan() || number.abs() >= i64::MAX as f64 => i64::MIN,
        Value::Float(number) => *number as i64,
        Value::Bool(truth) => (*truth).into(),
        Value::Text(text) => {
            let text = lossy(text);
            let whole = text.trim_end_matches('0').strip_suffix('.').filter(|_| text.ends_with('0'));
            parse_int(whole.unwrap_or(&text)).and_then(|number| number.try_into().ok()).unwrap_or(0)
        }
        _ => 0,
    }
}

fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Text(text) => parse_float(&lossy(text)).unwrap_or(0.0),
        _ => to_int(value) as f64,
    }
}

/// A decimal integer, clamped to 64 bits, or 0.
pub(super) fn atoi(text: &str) -> i64 {
    text.parse().unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow => i64::MAX,
        IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

fn divisor(value: &Value) -> Result<i64, Error> {
    Some(to_int(value)).filter(|&number| number != 0).ok_or_else(|| Error::new("integer divide by zero"))
}

fn fold_ints(first: &Value, others: &[Value], combine: fn(i64, i64) -> i64) -> Value {
    Value::int64(others.iter().map(to_int).fold(to_int(first), combine))
}

/// The number furthest in `direction`. As in Go, only infinity beats NaN.
fn extreme(first: &Value, others: &[Value], direction: f64) -> f64 {
    let greater = |a: f64, b: f64| match a.max(b) {
        greatest if greatest != f64::INFINITY && (a.is_nan() || b.is_nan()) => f64::NAN,
        _ if a == b => std::cmp::max_by(a, b, f64::total_cmp),
        greatest => greatest,
    };
    direction * others.iter().map(|other| direction * to_float(other)).fold(direction * to_float(first), greater)
}

fn sequence(bounds: &[i64]) -> Result<Vec<u8>, Error> {
    let (start, step, end) = match *bounds {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return Ok(Vec::new()),
    };
    let direction = if end < start { -1 } else { 1 };
    format::join(&*integers(start, end.wrapping_add(direction), step.unwrap_or(direction))?, b" ", format::write)
}

fn fold_decimals(
    first: &Value,
    others: &[Value],
    combine: fn(Decimal, Decimal) -> Option<Decimal>,
) -> Result<f64, Error> {
    let fold = || {
        let result =
            others.iter().try_fold(Decimal::of(first)?, |result, other| combine(result, Decimal::of(other)?))?;
        let nearest: f64 = format!("{}e{}", result.digits, result.exponent).parse().ok()?;
        Some(nearest)
    };
    fold().ok_or_else(|| Error::new("division by zero, or a number that is not finite"))
}

/// `digits` times ten to the `exponent`. Sprig computes in decimal, so that `addf 0.1 0.2` is `0.3`.
struct Decimal {
    digits: BigInt,
    exponent: i32,
}

impl Decimal {
    const DIVISION_PLACES: i32 = 16;
    /// Far outside the range of a float, and a bound on the cost of an operation.
    const MAX_BITS: u64 = 100_000;

    fn of(value: &Value) -> Option<Self> {
        let text = format!("{:e}", to_float(value));
        let (mantissa, exponent) = text.split_once('e')?;
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        Some(Self { digits: mantissa.replace('.', "").parse().ok()?, exponent: exponent.parse::<i32>().ok()? - places })
    }

    fn shifted(digits: BigInt, places: i32) -> BigInt {
        digits * BigInt::from(10).pow(places.max(0) as u32)
    }

    fn plus(self, other: Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        let [a, b] = [self, other].map(|term| Self::shifted(term.digits, term.exponent - exponent));
        Some(Self { digits: a + b, exponent })
    }

    fn minus(self, other: Self) -> Option<Self> {
        self.plus(Self { digits: -other.digits, ..other })
    }

    fn times(self, other: Self) -> Option<Self> {
        let product = Self { digits: self.digits * other.digits, exponent: self.exponent.checked_add(other.exponent)? };
        Some(product).filter(|product| product.digits.bits() < Self::MAX_BITS)
    }

    /// Rounds half away from zero.
    fn over(self, other: Self) -> Option<Self> {
        if other.digits.sign() == Sign::NoSign || self.digits.bits() > Self::MAX_BITS {
            return None;
        }
        let shift = self.exponent - other.exponent + Self::DIVISION_PLACES;
        let twice: BigInt = Self::shifted(self.digits, shift) * 2 / Self::shifted(other.digits, -shift);
        let away = if twice.sign() == Sign::Minus { -1 } else { 1 };
        Some(Self { digits: (twice + away) / 2, exponent: -Self::DIVISION_PLACES })
    }
}
