//! The effects of kustomize's conversions to JSON and back, without the conversions.

use forelook_golang::float;
use forelook_yaml::{BAD_KEY, Dialect, Map, Value, json};

use crate::error::{Error, Result, fail};
use crate::scalar::{self, Scalar, Style};

/// How a value gets to be typed.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// Written as YAML and read again, with each folded scalar refolded so many times.
    Block(usize),
    /// Likewise, but between braces, where an empty scalar or a time of day gets quotes and becomes a string.
    Flow,
    Decoded,
}

/// Gives every scalar its final type, and rejects what JSON cannot hold.
pub fn settle(value: &mut Value) -> Result<()> {
    settle_refolding(value, 1)
}

pub fn settle_refolding(value: &mut Value, times: usize) -> Result<()> {
    settle_by(value, Route::Block(times))
}

/// Like [`settle`], where kustomize does not write the value out on the way.
pub fn decode(value: &mut Value) -> Result<()> {
    settle_by(value, Route::Decoded)
}

fn settle_by(value: &mut Value, route: Route) -> Result<()> {
    match value {
        Value::Map(map) => {
            check_keys(map)?;
            let route = if std::mem::take(&mut map.flow) && route != Route::Decoded { Route::Flow } else { route };
            map.iter_mut().try_for_each(|(key, value)| settle_by(value, route).map_err(|error| error.below(key)))?;
        }
        Value::List(items) => {
            let mut items = items.make_mut().iter_mut().enumerate();
            items.try_for_each(|(index, item)| {
                settle_by(item, route).map_err(|error| error.below(&index.to_string()))
            })?;
        }
        Value::Null if route == Route::Flow => *value = "".into(),
        Value::Verbatim(_) => {
            let mut scalar = Scalar::of(value).expect("it is a scalar");
            if let (Style::Folded, Route::Block(times)) = (scalar.style, route) {
                (0..times).for_each(|_| scalar.text = refold(&scalar.text).into());
            }
            let gets_quotes = route == Route::Flow && (scalar.text.is_empty() || scalar.text.contains(':'));
            *value = scalar.quoted_if(gets_quotes).settle()?;
            settle_by(value, Route::Decoded)?;
        }
        Value::Float(number) if !number.is_finite() => {
            fail!("infinity and NaN have no JSON form; put the value in quotes")
        }
        Value::Float(number) => *value = from_float(*number),
        _ => {}
    }
    Ok(())
}

/// kustomize writes a folded scalar out and reads it back, and go-yaml 3 decides whether to double a line break
/// by looking at the start of the text instead of at the next line.
fn refold(text: &str) -> String {
    let is_writable = |c| matches!(c, '\n' | '\t' | ' '..='~' | '\u{a0}'..='\u{fffd}');
    if text.ends_with(' ') || text.contains(" \n") || !text.chars().all(is_writable) {
        return text.into();
    }
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let doubles = !is_indented(text.trim_start_matches('\n'));
    let mut rest = text.trim_start_matches('\n');
    let mut refolded = text[..text.len() - rest.len()].to_owned();
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after.trim_start_matches('\n');
        let breaks = 1 + after.len() - rest.len();
        let should_double = !is_indented(rest) && !rest.is_empty();
        let breaks = match (doubles, should_double) {
            _ if is_indented(line) || (rest.is_empty() && breaks == 1) => breaks,
            (true, false) => breaks + 1,
            (false, true) => breaks - 1,
            _ => breaks,
        };
        refolded.push_str(line);
        refolded.extend(std::iter::repeat_n('\n', breaks).chain((breaks == 0).then_some(' ')));
    }
    refolded + rest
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

/// `is_json` puts every map between braces. Otherwise only empty ones are.
fn respell(value: &mut Value, is_json: bool, spell: &impl Fn(&Value) -> Option<Value>) {
    match value {
        Value::Map(map) => {
            map.flow = is_json || map.is_empty();
            map.iter_mut().for_each(|(_, value)| respell(value, is_json, spell));
        }
        Value::List(items) => items.make_mut().iter_mut().for_each(|item| respell(item, is_json, spell)),
        Value::Null => *value = Value::Verbatim("null".into()),
        _ => {
            if let Some(spelled) = spell(value) {
                *value = spelled;
            }
        }
    }
}

/// A settled value as it is after being written as JSON and read as YAML.
pub fn spell_as_json(value: &mut Value) {
    respell(value, true, &|scalar| scalar.as_str().map(Value::quoted));
}

/// A settled value as it is after being decoded from JSON, where every number is a float, and written as YAML.
pub fn spell_as_yaml(value: &mut Value) {
    let number = |number: f64| Some(Value::Verbatim(float::shortest_g(number).into()));
    respell(value, false, &|scalar| match scalar {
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
