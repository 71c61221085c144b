//! Finished releases in the disk cache. A key holds everything that the result depends on, this program included.

use std::collections::BTreeSet;
use std::fmt::{Debug, Write};

use forelook_helm::Chart;
use forelook_object::{Object, Role};
use forelook_yaml::{List, Map, Str, Value};

use crate::Renderer;

const RELEASES: &str = "releases-v1";
const VERDICTS: &str = "chart-scans-v1";
const ROLES: [Role; 3] = [Role::Applied, Role::Hook, Role::ChartCrd];

pub(crate) struct Rendered {
    pub objects: Vec<Object>,
    pub chart: Str,
    pub version: Str,
    pub unread_values: Option<BTreeSet<Vec<Str>>>,
    /// What the chart asked `lookup` for.
    pub lookups: Vec<String>,
}

/// The key of a task on a chart with this `content`, or `None` if there is no cache.
/// A derived `Debug` leaves no field out, and can change only with the build.
pub(crate) fn key(renderer: &Renderer, task: &impl Debug, content: &str) -> Option<String> {
    let mut key = String::new();
    renderer
        .sources
        .cache()
        .is_enabled()
        .then(|| write!(key, "{} {:?} {content} {task:?}", renderer.build, renderer.purpose))?
        .ok()?;
    Some(key)
}

pub(crate) fn chart_digest(chart: &Chart) -> String {
    let mut hasher = blake3::Hasher::new();
    for file in chart.files() {
        hasher.update(format!("{:?} {}:", file.path, file.content.len()).as_bytes()).update(&file.content);
    }
    let subcharts: Vec<_> = chart.subcharts().iter().map(chart_digest).collect();
    hasher
        .update(format!("{subcharts:?} {} {:?}", chart.metadata().version, chart.default_values()).as_bytes())
        .finalize()
        .to_string()
}

/// Whether the chart with this digest names a Flux API.
pub(crate) fn verdict(renderer: &Renderer, digest: &str, scan: impl FnOnce() -> bool) -> bool {
    let (cache, key) = (renderer.sources.cache(), format!("{} {digest}", renderer.build));
    cache.get(VERDICTS, &key).map(|stored| stored[..] == [1]).unwrap_or_else(|| {
        let verdict = scan();
        cache.put(VERDICTS, &key, &[u8::from(verdict)]);
        verdict
    })
}

impl Rendered {
    pub fn put(&self, renderer: &Renderer, key: &str) {
        let role =
            |object: &Object| Value::Int(ROLES.iter().position(|role| *role == object.role).unwrap_or_default() as i64);
        let path = |path: &Vec<Str>| path.iter().cloned().map(Value::Str).collect::<Value>();
        let record = Map::from([
            ("objects", self.objects.iter().map(|object| object.value.clone()).collect()),
            ("roles", self.objects.iter().map(role).collect()),
            ("chart", self.chart.clone().into()),
            ("version", self.version.clone().into()),
            ("unread", self.unread_values.as_ref().map_or(Value::Null, |unread| unread.iter().map(path).collect())),
            ("lookups", self.lookups.iter().map(|lookup| lookup.as_str().into()).collect()),
        ]);
        let mut bytes = Vec::new();
        encode(&record.into(), &mut bytes);
        renderer.sources.cache().put(RELEASES, key, &bytes);
    }

    pub fn get(renderer: &Renderer, key: &str) -> Option<Self> {
        let record = decode(&mut &renderer.sources.cache().get(RELEASES, key)?[..])?;
        let object = |(value, role): (&Value, &Value)| {
            Some(Object { role: *ROLES.get(role.as_int()? as usize)?, ..value.clone().into() })
        };
        let path = |path: &Value| path.items().iter().map(|key| key.text().into()).collect();
        Some(Self {
            objects: record["objects"]
                .items()
                .iter()
                .zip(record["roles"].items())
                .map(object)
                .collect::<Option<_>>()?,
            chart: record["chart"].text().into(),
            version: record["version"].text().into(),
            unread_values: record["unread"].as_list().map(|unread| unread.iter().map(path).collect()),
            lookups: record["lookups"].items().iter().map(|lookup| lookup.text().into()).collect(),
        })
    }
}

/// A value is a tag, a number in base 128, and then that many bytes or children. JSON would lose a float's type.
fn encode(value: &Value, out: &mut Vec<u8>) {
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

fn decode(bytes: &mut &[u8]) -> Option<Value> {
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
