//! The type of an unquoted scalar.

use crate::{Value, timestamp};

/// Whose reading of YAML to follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `sigs.k8s.io/yaml`, as in Helm, Flux and kubectl: `yes` and `off` are booleans, dates stay strings, and the
    /// last of two equal keys wins.
    Kubernetes,
    /// kustomize's resources: `yes` is a string, dates are timestamps, faulty keys are noted under
    /// [`BAD_KEY`](crate::BAD_KEY), and quotes and unusual spellings are kept as [`Value::Verbatim`].
    Kustomize,
}

/// What an unquoted `text` means, or `None` if it is just that string.
#[inline]
pub fn resolve_plain(text: &str, dialect: Dialect) -> Option<Value> {
    match text.as_bytes().first() {
        None => Some(Value::Null),
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text).or_else(|| match dialect {
            Dialect::Kubernetes => None,
            Dialect::Kustomize => timestamp::normalize(text).map(Value::from),
        }),
        Some(_) if text.len() > 5 => None,
        Some(_) => match text {
            "~" | "null" | "Null" | "NULL" => Some(Value::Null),
            "true" | "True" | "TRUE" => Some(Value::Bool(true)),
            "false" | "False" | "FALSE" => Some(Value::Bool(false)),
            _ if dialect == Dialect::Kubernetes => old_bool(text).map(Value::Bool),
            _ => None,
        },
    }
}

/// The booleans that YAML 1.2 dropped.
fn old_bool(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    match text {
        ".nan" | ".NaN" | ".NAN" => return Some(Value::Float(f64::NAN)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Some(Value::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => return Some(Value::Float(f64::NEG_INFINITY)),
        _ => {}
    }
    if text.starts_with('.') || !text.contains('_') {
        return integer(text).or_else(|| float(text));
    }
    let digits = text.replace('_', "");
    integer(&digits).or_else(|| float(&digits))
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') {
        return 0i64.checked_sub_unsigned(magnitude).map(Value::Int);
    }
    match i64::try_from(magnitude) {
        Ok(value) => Some(Value::Int(value)),
        Err(_) => (!text.starts_with('+')).then_some(Value::Uint(magnitude)),
    }
}

fn float(text: &str) -> Option<Value> {
    // Rust's grammar is go-yaml's but for `inf` and `nan`, which are not finite.
    text.parse::<f64>().ok().filter(|value| value.is_finite()).map(Value::Float)
}

/// Whether a string has to be quoted to be read back as one, by any YAML 1.1 reader.
pub(crate) fn needs_quotes(text: &str) -> bool {
    resolve_plain(text, Dialect::Kubernetes).is_some()
        || (text.starts_with(|first: char| first.is_ascii_digit() || first == '+' || first == '-')
            && (is_sexagesimal(text) || timestamp::normalize(text).is_some()))
}

/// Such as `1:30` or `-190:20:30.15`.
fn is_sexagesimal(text: &str) -> bool {
    let all_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    first.starts_with(|digit: char| digit.is_ascii_digit())
        && all_digits(first)
        && all_digits(fraction)
        && rest.split(':').all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

impl Value {
    /// Gives every [`Value::Verbatim`] in this tree its type. Subtrees without one stay shared.
    pub fn settle(&mut self) {
        if let Some(settled) = self.settled() {
            *self = settled;
        }
    }

    fn settled(&self) -> Option<Value> {
        let mut copy: Option<Value> = None;
        match self {
            Self::Verbatim(text) if text.starts_with(['"', '>']) => return Some(text[1..].into()),
            Self::Map(map) if map.contains_key(crate::BAD_KEY) => {
                let mut healed = self.clone();
                healed.make_map().remove(crate::BAD_KEY);
                return healed.settled().or(Some(healed));
            }
            Self::Verbatim(text) => {
                return Some(resolve_plain(text, Dialect::Kustomize).unwrap_or_else(|| text.clone().into()));
            }
            Self::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    if let Some(settled) = item.settled() {
                        copy.get_or_insert_with(|| self.clone()).make_list().make_mut()[index] = settled;
                    }
                }
            }
            Self::Map(map) => {
                for (key, value) in map {
                    if let Some(settled) = value.settled() {
                        copy.get_or_insert_with(|| self.clone()).make_map().insert(key.clone(), settled);
                    }
                }
            }
            _ => {}
        }
        copy
    }
}
