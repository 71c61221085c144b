//! The effects of kustomize's conversions to JSON and back, without the conversions.

use forelook_golang::float;
use forelook_yaml::{BAD_KEY, Value};

use crate::error::{Error, Result, fail};
use crate::scalar::{self, Scalar};

/// Gives every scalar its final type, and rejects what JSON cannot hold.
pub fn settle(value: &mut Value) -> Result<()> {
    match value {
        Value::Map(map) => {
            if let Some((marker, bad)) = map.as_slice().first()
                && marker == BAD_KEY
                && let Some((key, _)) = bad.entries().first()
            {
                let problem = if scalar::is_typed(key) {
                    "a key must be a string; put it in quotes"
                } else {
                    "this key is given twice"
                };
                return Err(Error::new(problem).below(key));
            }
            map.iter_mut().try_for_each(|(key, value)| settle(value).map_err(|error| error.below(key)))?;
        }
        Value::List(items) => {
            let mut items = items.make_mut().iter_mut().enumerate();
            items.try_for_each(|(index, item)| settle(item).map_err(|error| error.below(&index.to_string())))?;
        }
        Value::Verbatim(spelling) if spelling.is_empty() => *value = "".into(),
        Value::Verbatim(_) => {
            *value = Scalar::of(value).expect("it is a scalar").settle()?;
            settle(value)?;
        }
        Value::Float(number) if !number.is_finite() => {
            fail!("infinity and NaN have no JSON form; put the value in quotes")
        }
        Value::Float(number) => *value = from_float(*number),
        _ => {}
    }
    Ok(())
}

/// JSON writes a whole number without a point, and it is read back as an integer if it fits one.
fn from_float(number: f64) -> Value {
    if number.fract() != 0.0 || number.abs() >= 1e21 {
        return Value::Float(number);
    }
    let digits = number.to_string();
    digits.parse().map(Value::Int).or_else(|_| digits.parse().map(Value::Uint)).unwrap_or(Value::Float(number))
}

fn respell(value: &mut Value, spell: impl Fn(&Value) -> Option<Value>) {
    scalar::for_each(value, &mut |scalar| {
        let spelled = if scalar.is_null() { Some(Value::Verbatim("null".into())) } else { spell(scalar) };
        if let Some(spelled) = spelled {
            *scalar = spelled;
        }
    });
}

/// A settled value as it is after being written as JSON and read as YAML.
pub fn spell_as_json(value: &mut Value) {
    respell(value, |scalar| scalar.as_str().map(Value::quoted));
}

/// A settled value as it is after being decoded from JSON, where every number is a float, and written as YAML.
pub fn spell_as_yaml(value: &mut Value) {
    let number = |number: f64| Some(Value::Verbatim(float::shortest_g(number).into()));
    respell(value, |scalar| match scalar {
        Value::Str(text) => needs_quotes(text).then(|| Value::quoted(text)),
        Value::Int(integer) if integer.unsigned_abs() >= 1_000_000 => number(*integer as f64),
        Value::Uint(integer) => number(*integer as f64),
        Value::Float(float) => number(*float),
        _ => None,
    });
}

fn needs_quotes(text: &str) -> bool {
    let bytes = text.as_bytes();
    matches!(bytes, [b'-' | b'?' | b':'] | [b'-' | b'?', b' ', ..] | [.., b' ' | b':'] | [b'-', b'-', b'-', ..])
        || bytes.first().is_some_and(|first| b" #,[]{}&*!|>'\"%@`".contains(first))
        || scalar::looks_typed(text)
        || scalar::is_typed(text)
        || memchr::memchr_iter(b' ', bytes).any(|at| bytes[at - 1] == b':' || bytes[at + 1] == b'#')
}
