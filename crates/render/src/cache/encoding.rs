//! A value is a tag, a number in base 128, and then that many bytes or children. JSON would lose a float's type.

use forelook_yaml::{List, Map, Value};

pub fn encode(value: &Value, out: &mut Vec<u8>) {
    let mut head = |tag: u8, mut number: u64| {
        out.push(tag);
        while number >= 0x80 {
            out.push(number as u8 | 0x80);
            number >>= 7;
        }
        out.push(number as u8);
    };
    match value {
        Value::Null => head(0, 0),
        Value::Bool(flag) => head(1, u64::from(*flag)),
        Value::Int(number) => head(2, number.cast_unsigned()),
        Value::Uint(number) => head(3, *number),
        Value::Float(number) => head(4, number.to_bits()),
        Value::Str(text) | Value::Verbatim(text) => {
            head(5, text.len() as u64);
            out.extend_from_slice(text.as_bytes());
        }
        Value::List(items) => {
            head(6, items.len() as u64);
            items.iter().for_each(|item| encode(item, out));
        }
        Value::Map(map) => {
            head(7, map.len() as u64);
            for (key, value) in map {
                encode(&Value::Str(key.clone()), out);
                encode(value, out);
            }
        }
    }
}

pub fn decode(bytes: &mut &[u8]) -> Option<Value> {
    let tag = *bytes.split_off_first()?;
    let digits = bytes.split_off(..=bytes.iter().position(|digit| *digit < 0x80)?)?;
    let number = digits.iter().rev().fold(0, |number, digit| number << 7 | u64::from(digit & 0x7F));
    let count = (number as usize).min(bytes.len());
    Some(match tag {
        0 => Value::Null,
        1 => Value::Bool(number == 1),
        2 => Value::Int(number.cast_signed()),
        3 => Value::Uint(number),
        4 => Value::Float(f64::from_bits(number)),
        5 => str::from_utf8(bytes.split_off(..number as usize)?).ok()?.into(),
        6 => {
            let mut items = List::with_capacity(count);
            (0..count).try_for_each(|_| decode(bytes).map(|item| items.push(item)))?;
            items.into()
        }
        _ => {
            let mut entries = ecow::EcoVec::with_capacity(count);
            for _ in 0..count {
                let Value::Str(key) = decode(bytes)? else { return None };
                entries.push((key, decode(bytes)?));
            }
            Map::from_sorted(entries).into()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_comes_back_as_it_was() {
        let text = format!(
            r#"{{"a": [null, true, -1, 300, 18446744073709551615, 1.0], "é": "{}", "z": {{}}}}"#,
            "x".repeat(200)
        );
        let (value, mut bytes) = (forelook_yaml::json::parse(&text).unwrap(), Vec::new());
        encode(&value, &mut bytes);
        assert_eq!(decode(&mut &bytes[..]), Some(value));
        assert_eq!(decode(&mut &bytes[..20]), None);
    }
}
