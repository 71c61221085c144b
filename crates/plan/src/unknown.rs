//! Fields that hold a stand-in for a value that cannot be known. They are taken to be what the cluster has.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use forelook_diff::counterparts;
use forelook_object::{FieldPath, ObjectId, Step};
use forelook_render::secrecy::{self, placeholders_in};
use forelook_yaml::{Map, Value, json};

use crate::target::is_secret;

/// `object` with other placeholders, if it has any, even in a Secret's encoded data.
pub fn with_other_placeholders(object: &Value) -> Option<Value> {
    let mut other = secrecy::with_other_placeholders(object);
    for (key, value) in object["data"].entries().iter().filter(|_| is_secret(&ObjectId::of(object))) {
        if let Some(text) = decoded(value).and_then(|text| secrecy::with_other_placeholders(&text.into())) {
            let data = other.get_or_insert_with(|| object.clone()).make_map().entry("data").make_map();
            data.insert(key.clone(), BASE64_STANDARD.encode(text.text()));
        }
    }
    other
}

fn decoded(value: &Value) -> Option<String> {
    String::from_utf8(forelook_object::decode_base64(value.as_str()?)?).ok()
}

#[derive(Default)]
pub struct Unknowns {
    path: FieldPath,
    is_secret: bool,
    /// The fields that were taken from the live object.
    pub filled: Vec<FieldPath>,
    /// Whether a stand-in is left, because the live object lacks its field or plainly has something else there.
    pub has_stand_in: bool,
}

impl Unknowns {
    /// `config` with what `live` has wherever `twin`, its second render, differs.
    pub fn fill(config: &Value, twin: Option<&Value>, live: Option<&Value>) -> (Value, Self) {
        let mut unknowns = Self { is_secret: is_secret(&ObjectId::of(config)), ..Self::default() };
        (unknowns.value(config, twin.unwrap_or(config), live), unknowns)
    }

    fn below(&mut self, step: Step, config: &Value, twin: &Value, live: Option<&Value>) -> Value {
        self.path.0.push(step);
        let value = self.value(config, twin, live);
        self.path.0.pop();
        value
    }

    fn value(&mut self, config: &Value, twin: &Value, live: Option<&Value>) -> Value {
        match (config, twin, live) {
            _ if config == twin && !has_unknown_key(config) => config.clone(),
            (Value::Map(map), Value::Map(_), _) => self.map(map, twin, live.unwrap_or(&Value::Null)).into(),
            (Value::List(items), Value::List(twins), _) if items.len() == twins.len() => {
                let live = live.map_or(&[][..], Value::items);
                let pairs = items.iter().zip(twins).zip(counterparts(items, live)).enumerate();
                pairs
                    .map(|(at, ((item, twin), own))| self.below(Step::Index(at), item, twin, own.map(|at| &live[at])))
                    .collect()
            }
            (_, _, Some(live)) if self.might_be(config, twin, live) => {
                self.filled.push(self.path.clone());
                live.clone()
            }
            _ => {
                self.has_stand_in = true;
                config.clone()
            }
        }
    }

    fn map(&mut self, config: &Map, twin: &Value, live: &Value) -> Map {
        let field = |(key, value): &(forelook_yaml::Str, Value)| {
            let mut others = live.entries().iter().map(|(key, _)| key).filter(|key| !config.contains_key(key));
            let is_unknown = placeholders_in(key).next().is_some();
            let name = is_unknown.then(|| others.find(|other| matches(&around_placeholders(key), other))).flatten();
            self.has_stand_in |= is_unknown && name.is_none();
            let name = name.unwrap_or(key);
            (name.clone(), self.below(Step::Field(key.clone()), value, &twin[key], live.get(name)))
        };
        config.iter().map(field).collect()
    }

    /// Whether the known parts of a text are those of the live one.
    fn might_be(&self, config: &Value, twin: &Value, live: &Value) -> bool {
        let is_encoded = self.is_secret && self.path.below("data").is_some();
        let text = |value: &Value| if is_encoded { decoded(value) } else { value.as_str().map(String::from) };
        let Some((config, twin)) = text(config).zip(text(twin)) else { return true };
        let live = text(live).unwrap_or_else(|| json::to_string(live, json::Format::COMPACT));
        matches(&known_pieces(&config, &twin), &live)
    }
}

fn has_unknown_key(value: &Value) -> bool {
    let in_entry =
        |(key, value): &(forelook_yaml::Str, Value)| placeholders_in(key).next().is_some() || has_unknown_key(value);
    value.entries().iter().any(in_entry) || value.items().iter().any(has_unknown_key)
}

/// What lies between the unknown parts of a text. The first piece starts it and the last ends it; either may be empty.
fn known_pieces(text: &str, twin: &str) -> Vec<String> {
    let [lines, twins] = [text, twin].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    if lines.len() != twins.len() {
        return vec![String::new(); 2];
    }
    let mut pieces = vec![String::new()];
    // A stand-in key is of another type than the real one, so even the lines that its twin shares say nothing.
    let mut is_in_pem = false;
    for (index, (line, twin)) in lines.iter().zip(&twins).enumerate() {
        if line.contains("-----BEGIN") {
            let length = lines[index..].iter().position(|line| line.contains("-----END")).unwrap_or_default();
            is_in_pem = lines[index..=index + length] != twins[index..=index + length];
        }
        let is_by_placeholders =
            || secrecy::with_other_placeholders(&(*line).into()).is_some_and(|it| it.text() == *twin);
        let own = match () {
            () if is_in_pem => vec![String::new(); 2],
            () if line == twin => vec![line.to_string()],
            () if is_by_placeholders() => around_placeholders(line),
            () => {
                let name = line.find([':', '=']).map(|at| &line[..=at]).filter(|name| twin.starts_with(name));
                vec![name.unwrap_or_default().into(), String::new()]
            }
        };
        is_in_pem &= !line.contains("-----END");
        let mut own = own.into_iter();
        pieces.last_mut().into_iter().zip(own.next()).for_each(|(last, first)| last.push_str(&first));
        pieces.extend(own);
    }
    pieces
}

/// The real value may be quoted where its placeholder is not, and the other way round.
fn around_placeholders(text: &str) -> Vec<String> {
    const QUOTES: [char; 2] = ['"', '\''];
    let (mut pieces, mut end) = (Vec::new(), 0);
    for range in placeholders_in(text).chain(std::iter::once(text.len()..text.len())) {
        let piece = text.get(end..range.start).unwrap_or_default();
        let piece = if end > 0 { piece.trim_start_matches(QUOTES) } else { piece };
        pieces.push(if range.is_empty() { piece } else { piece.trim_end_matches(QUOTES) }.to_owned());
        end = range.end;
    }
    pieces
}

fn matches(pieces: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else { return pieces.concat() == text };
    let inner = text.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
    inner
        .and_then(|inner| middle.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece.as_str())?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn might_be(config: &str, twin: Option<&str>, live: &str) -> bool {
        let other = secrecy::with_other_placeholders(&config.into());
        matches(&known_pieces(config, twin.or(other.as_ref().map(Value::text)).unwrap()), live)
    }

    #[test]
    fn the_text_around_a_placeholder_still_counts() {
        assert!(might_be("shop...PLACEHOLDER_DOMAIN..", None, "shop.example.com"));
        assert!(might_be("a: '..PLACEHOLDER_A..'\nb: 1\n", None, "a: text\nb: 1\n"));
        assert!(!might_be("till...PLACEHOLDER_DOMAIN..", None, "shop.example.com"));
        assert!(!might_be("a: ..PLACEHOLDER_A..\nb: 2\n", None, "a: text\nb: 1\n"));
    }

    #[test]
    fn only_the_lines_with_something_random_are_unknown() {
        let (config, twin) = ("user=a\npassword=abc\nport=1\n", Some("user=a\npassword=axy\nport=1\n"));
        assert!(might_be(config, twin, "user=a\npassword=real\nport=1\n"));
        assert!(!might_be(config, twin, "user=a\npassword=real\nport=2\n"));
        assert!(might_be("abc=", Some("axy="), "anything"));
    }

    #[test]
    fn a_generated_key_may_be_of_any_type() {
        let key = |label, body| format!("-----BEGIN {label}-----\nMC4C\n{body}\n-----END {label}-----\n");
        assert!(might_be(&key("PRIVATE KEY", "a"), Some(&key("PRIVATE KEY", "b")), &key("RSA PRIVATE KEY", "c\nd")));
    }
}
