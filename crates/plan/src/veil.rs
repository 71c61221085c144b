//! Carries over which fields are secret, from a rendered object to the live and the predicted one.

use std::collections::BTreeSet;

use forelook_diff::counterparts;
use forelook_object::{Object, ObjectId, Secrecy};
use forelook_render::data_entries;
use forelook_render::secrecy::holds_placeholder;
use forelook_yaml::{Value, json};

use crate::target::is_secret;

/// Shorter words are too common to be told from the message around them.
const SHORTEST_SCRUBBED: usize = 4;
const LONGEST_MESSAGE: usize = 600;

/// `value`, secret wherever one of `renders` has a secret or a stand-in, since the real value may be a secret too.
pub fn veiled(value: Value, renders: &[&Object]) -> Object {
    let mut twin = value.clone();
    let mut object = Object { value, ..renders.first().map(|it| (*it).clone()).unwrap_or_default() };
    (object.secrecy, object.rerolled) = (Secrecy::None, None);
    for render in renders {
        let secret = match &render.secrecy {
            Secrecy::None => None,
            Secrecy::DiffersFrom(other) => Some(other),
            Secrecy::Whole => return Object { secrecy: Secrecy::Whole, ..object },
        };
        for other in secret.into_iter().chain(render.rerolled.iter().filter(|it| !it.is_null())) {
            alter(&mut twin, &object.value, &render.value, other);
        }
    }
    if twin != object.value {
        object.secrecy = Secrecy::DiffersFrom(twin);
    }
    object
}

/// Makes `twin` differ from `value` wherever `other` differs from `render`.
fn alter(twin: &mut Value, value: &Value, render: &Value, other: &Value) {
    match (twin, render, other) {
        _ if render == other => {}
        (Value::Map(twins), Value::Map(fields), Value::Map(others)) => {
            let has_secret_key = fields.keys().any(|key| !others.contains_key(key));
            twins.retain(|key, twin| {
                let both = fields.get(key).zip(others.get(key));
                both.inspect(|(render, other)| alter(twin, &value[key], render, other)).is_some() || !has_secret_key
            });
        }
        (Value::List(twins), Value::List(items), Value::List(others)) if items.len() == others.len() => {
            let pairs = twins.make_mut().iter_mut().zip(value.items()).zip(counterparts(value.items(), items));
            for ((twin, value), at) in pairs.filter_map(|(pair, at)| Some((pair, at?))) {
                alter(twin, value, &items[at], &others[at]);
            }
        }
        (Value::Str(twin), ..) => {
            let shared = render.text().split('\n').zip(other.text().split('\n')).filter(|(a, b)| a == b);
            let public: BTreeSet<&str> = shared.map(|(line, _)| line).collect();
            let is_file = twin.contains('\n');
            let line = |line: &str| if is_file && public.contains(line) { line.into() } else { format!("{line}*") };
            *twin = twin.split('\n').map(line).collect::<Vec<_>>().join("\n").into();
        }
        (twin, ..) => *twin = "*".into(),
    }
}

/// A message about `object`, without the words that came from a secret.
pub fn scrubbed(message: &str, object: &Object) -> String {
    let (mut secret, mut public) = (BTreeSet::new(), BTreeSet::new());
    match &object.secrecy {
        Secrecy::None => {}
        Secrecy::DiffersFrom(other) => {
            words(&object.value, &mut secret);
            words(other, &mut public);
        }
        Secrecy::Whole => words(&object.value, &mut secret),
    }
    let mut secret = &secret - &public;
    if is_secret(&ObjectId::of(&object.value)) {
        let data = object.value["data"].entries().iter().cloned().chain(data_entries(&object.value));
        data.filter(|(_, value)| !holds_placeholder(value)).for_each(|(_, value)| words(&value, &mut secret));
    }
    let mut secret = Vec::from_iter(secret);
    secret.sort_by_key(|word| std::cmp::Reverse(word.len()));
    let hide = |message: String, word: &String| match word.len() {
        SHORTEST_SCRUBBED.. => message.replace(word, "***"),
        _ => message.replace(&format!("\"{word}\""), "\"***\"").replace(&format!(": {word}:"), ": ***:"),
    };
    let message = secret.iter().fold(message.to_owned(), hide);
    let end = message.floor_char_boundary(LONGEST_MESSAGE);
    format!("{}{}", &message[..end], if end < message.len() { "…" } else { "" })
}

/// A message may escape any punctuation, so a text is looked for piece by piece.
fn words(value: &Value, found: &mut BTreeSet<String>) {
    let mut add = |text: &str| {
        let pieces = text.split(|it: char| !it.is_alphanumeric()).chain([text]);
        found.extend(pieces.filter(|piece| !piece.is_empty()).map(String::from));
    };
    match value {
        Value::Str(text) => add(text),
        Value::Map(map) => map.keys().for_each(|key| add(key)),
        Value::List(_) => {}
        scalar => add(&json::to_string(scalar, json::Format::COMPACT)),
    }
    value.items().iter().chain(value.entries().iter().map(|(_, value)| value)).for_each(|value| words(value, found));
}
