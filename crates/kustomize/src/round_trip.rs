//! The effects of kustomize's conversions to JSON and back, without the conversions.

use forelook_golang::float;
use forelook_yaml::{BAD_KEY, Dialect, Map, Value, json};

use crate::error::{Error, Result, fail};
use crate::scalar::{self, Scalar};

/// Gives every scalar its final type, and rejects what JSON cannot hold.
pub fn settle(value: &mut Value) -> Result<()> {
    settle_in(value, false)
}

/// Between braces, an empty scalar or a timestamp gets quotes when it is written, and is read back as a string.
fn is_quoted_in_flow(text: &str) -> bool {
    text.is_empty() || text.contains(':')
}

fn settle_in(value: &mut Value, in_flow: bool) -> Result<()> {
    match value {
        Value::Map(map) => {
            check_keys(map)?;
            let in_flow = std::mem::take(&mut map.flow) || in_flow;
            map.iter_mut().try_for_each(|(key, value)| settle_in(value, in_flow).map_err(|error| error.below(key)))?;
        }
        Value::List(items) => {
            let mut items = items.make_mut().iter_mut().enumerate();
            items.try_for_each(|(index, item)| {
                settle_in(item, in_flow).map_err(|error| error.below(&index.to_string()))
            })?;
        }
        Value::Null if in_flow => *value = "".into(),
        Value::Verbatim(_) => {
            let scalar = Scalar::of(value).expect("it is a scalar");
            *value =
                Scalar { quoted: scalar.quoted || (in_flow && is_quoted_in_flow(&scalar.text)), ..scalar }.settle()?;
            settle_in(value, false)?;
        }
        Value::Float(number) if !number.is_finite() => {
            fail!("infinity and NaN have no JSON form; put the value in quotes")
        }
        Value::Float(number) => *value = from_float(*number),
        _ => {}
    }
    Ok(())
}

fn check_keys(map: &Map) -> Result<()> {
    let faulty =
        map.as_slice().first().filter(|(marker, _)| marker == BAD_KEY).and_then(|(_, bad)| bad.entries().first());
    match faulty {
        Some((key, _)) if scalar::is_typed(key) => {
            let problem =
                "this key is not a string; it needs quotes, and in annotations and generators even those do not help";
            Err(Error::new(problem).below(key))
        }
        Some((key, _)) => Err(Error::new("this key is given twice").below(key)),
        None => Ok(()),
    }
}

/// The last step to kustomize's output reads JSON as YAML, in which some characters may not stand unescaped.
pub fn reread_strings(value: &mut Value) -> Result<()> {
    match value {
        Value::Map(map) => {
            map.iter_mut().try_for_each(|(key, value)| reread_strings(value).map_err(|error| error.below(key)))
        }
        Value::List(items) => items.make_mut().iter_mut().try_for_each(reread_strings),
        Value::Str(text) if text.bytes().fold(0, u8::max) >= 0x7f => {
            if let Some(control) =
                text.chars().find(|c| matches!(c, '\x7f'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'))
            {
                fail!("kustomize cannot write the control character U+{:04X}", u32::from(control));
            }
            if text.contains('\u{85}') {
                let as_json = json::to_string(value, json::Format::COMPACT);
                *value =
                    forelook_yaml::parse(&as_json, Dialect::Kubernetes).map_err(|error| Error::new(error.message()))?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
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

/// Marks the strings of a settled value that cannot have been written without quotes.
pub fn restore_quotes(value: &mut Value) {
    scalar::for_each(value, &mut |scalar| {
        if let Some(text) = scalar.as_str().filter(|text| needs_quotes(text)) {
            *scalar = Value::quoted(text);
        }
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
