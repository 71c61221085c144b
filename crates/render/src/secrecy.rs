//! Values that are unknown or secret. To learn where a secret went, a step is run again with every secret altered.

use foldhash::HashMap;
pub use forelook_object::stand_ins::placeholders_in;
use forelook_object::stand_ins::{self, PLACEHOLDER_START, PLACEHOLDER_WORD};
use forelook_object::{Failure, Object, ObjectId, Secrecy};
use forelook_yaml::{Dialect, Str, Value};

use crate::flux::kinds;

const OTHER_WORD: &str = "another-STAND-IN-of_";

/// What stands for a value that cannot be known here. It is valid YAML wherever a plain string is.
pub fn placeholder(key: &str) -> String {
    format!("{PLACEHOLDER_START}{key}..")
}

pub(crate) fn is_placeholder(text: &str) -> bool {
    text.strip_prefix(PLACEHOLDER_START).and_then(|rest| rest.strip_suffix("..")).is_some_and(|key| !key.contains(' '))
}

pub fn holds_placeholder(value: &Value) -> bool {
    any_text(value, &|text| text.contains(PLACEHOLDER_START))
}

/// Whether any string in `value` passes `test`.
pub(crate) fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| any_text(item, test)),
        Value::Map(map) => map.values().any(|value| any_text(value, test)),
        scalar => test(scalar.text()),
    }
}

/// Another secret of the same shape, so that what reads it is likely to take the same path.
pub fn altered(secret: &str) -> Str {
    match forelook_yaml::parse(secret, Dialect::Kubernetes) {
        // One line such as `user: pass` may well be no document, and then its first word is secret too.
        Ok(mut document @ Value::Map(_)) if secret.contains('\n') || secret.starts_with('{') => {
            alter_leaves(&mut document);
            forelook_yaml::json::to_string(&document, forelook_yaml::json::Format::COMPACT).into()
        }
        _ => altered_text(secret),
    }
}

/// Like [`altered`], for a secret that is known to be a YAML document.
pub(crate) fn alter_leaves(value: &mut Value) {
    match value {
        Value::Str(text) => *text = altered_text(text),
        Value::Int(number) => *number = altered_number(*number),
        Value::Uint(number) => *value = Value::Int(altered_number(*number)),
        Value::Float(number) => *number = altered_number(*number) as f64,
        Value::List(items) => items.make_mut().iter_mut().for_each(alter_leaves),
        Value::Map(map) => map.iter_mut().for_each(|(_, value)| alter_leaves(value)),
        Value::Null | Value::Bool(_) | Value::Verbatim(_) => {}
    }
}

fn altered_number(number: impl ToString) -> i64 {
    let digits: String = number.to_string().chars().filter(char::is_ascii_digit).take(15).collect();
    altered_text(&digits).parse().unwrap_or_default()
}

/// Changes every letter and digit, so that any part of the text differs too. A hash of the whole text picks the new
/// ones: if the change could be undone, a chart could print the secret alike in both runs.
fn altered_text(text: &str) -> Str {
    if text.is_empty() || is_placeholder(text) {
        return text.into();
    }
    let mut noise = vec![0; text.len()];
    blake3::Hasher::new().update(text.as_bytes()).finalize_xof().fill(&mut noise);
    let other = |(character, noise): (char, u8)| {
        let (first, count) = match character {
            'a'..='z' => (b'a', 26),
            'A'..='Z' => (b'A', 26),
            '0'..='9' => (b'1', 9),
            _ if character.is_ascii() => return character,
            _ => return 'x',
        };
        let picked = first + noise % (count - 1);
        char::from(if picked == character as u8 { first + count - 1 } else { picked })
    };
    let altered: Str = text.chars().zip(noise).map(other).collect();
    if altered == text { format!("x{text}").into() } else { altered }
}

/// `value` with other placeholders, if it has any. To learn where they went, a step is run again with these.
pub fn with_other_placeholders(value: &Value) -> Option<Value> {
    fn replace(value: &mut Value) {
        match value {
            Value::Str(text) if placeholders_in(text).next().is_some() => {
                *text = text.replace(PLACEHOLDER_WORD, OTHER_WORD)
            }
            Value::List(items) => items.make_mut().iter_mut().for_each(replace),
            Value::Map(map) => map.iter_mut().for_each(|(_, value)| replace(value)),
            _ => {}
        }
    }
    let mut other = any_text(value, &|text| placeholders_in(text).next().is_some()).then(|| value.clone())?;
    replace(&mut other);
    Some(other)
}

/// Marks as unknown what differs in `again`, the run with other stand-ins, or everything if that failed.
pub fn mark_unknown(objects: &mut [Object], again: Option<&[Object]>) {
    let twins = twins(objects, again.unwrap_or_default());
    for (object, twin) in objects.iter_mut().zip(twins) {
        object.rerolled = (twin != Some(&object.value)).then(|| twin.cloned().unwrap_or_default());
    }
}

/// Names on each object the fields that another seed changes.
pub fn annotate_stand_ins(objects: &mut [Object], again: &[Object]) {
    fn differing(one: &Value, other: &Value, path: &str, paths: &mut Vec<String>) {
        let keys = |value: &Value| value.entries().iter().map(|(key, _)| key.clone()).collect::<Vec<_>>();
        match (one, other) {
            _ if one == other => {}
            (Value::Map(map), Value::Map(_)) if keys(one) == keys(other) => {
                map.iter().for_each(|(key, value)| differing(value, &other[key], &format!("{path}.{key}"), paths));
            }
            (Value::List(items), Value::List(others)) if items.len() == others.len() => {
                items
                    .iter()
                    .zip(others)
                    .enumerate()
                    .for_each(|(index, (one, other))| differing(one, other, &format!("{path}[{index}]"), paths));
            }
            _ => paths.push(path.strip_prefix('.').unwrap_or("*").into()),
        }
    }
    let twins = twins(objects, again);
    for (object, twin) in objects.iter_mut().zip(twins) {
        let mut paths = Vec::new();
        differing(&object.value, twin.unwrap_or(&Value::Null), "", &mut paths);
        if !paths.is_empty() {
            kinds::set_metadata(
                &mut object.value,
                "annotations",
                &[(stand_ins::ANNOTATION.into(), paths.join(",").into())],
            );
        }
    }
}

/// Pairs each object with itself in a second run: by identity or, if that is what changed, by place in the output.
fn twins<'o>(objects: &[Object], again: &'o [Object]) -> Vec<Option<&'o Value>> {
    let by_id: HashMap<_, _> = again.iter().map(|object| (ObjectId::of(&object.value), &object.value)).collect();
    let twin = |(index, object): (usize, &Object)| {
        let beside = again
            .get(index)
            .filter(|other| again.len() == objects.len() && other.value["kind"] == object.value["kind"]);
        by_id.get(&ObjectId::of(&object.value)).copied().or(beside.map(|other| &other.value))
    };
    objects.iter().enumerate().map(twin).collect()
}

/// Marks what differs in `again`, the run with altered secrets, or everything if there was none.
pub fn mark(objects: &mut [Object], again: Option<&[Object]>) {
    let twins = twins(objects, again.unwrap_or_default());
    for (object, twin) in objects.iter_mut().zip(twins) {
        object.secrecy = match twin {
            Some(twin) if *twin == object.value => Secrecy::None,
            Some(twin) => Secrecy::DiffersFrom(twin.clone()),
            None => Secrecy::Whole,
        };
    }
}

/// The object's identity, unless a secret went into that.
pub fn public_id(object: &Object) -> ObjectId {
    let id = ObjectId::of(&object.value);
    match &object.secrecy {
        Secrecy::None => id,
        Secrecy::DiffersFrom(other) if ObjectId::of(other) == id => id,
        _ => ObjectId::new("", &id.kind, "", "***"),
    }
}

/// `id`, unless a secret went into the name by which `referrer` asks for it.
pub(crate) fn as_named_by(id: &ObjectId, referrer: &Object) -> ObjectId {
    let is_public = |name: &str| match &referrer.secrecy {
        Secrecy::None => true,
        Secrecy::DiffersFrom(other) => name.is_empty() || any_text(other, &|text| text == name),
        Secrecy::Whole => false,
    };
    if is_public(&id.name) && is_public(&id.namespace) { id.clone() } else { ObjectId::new("", &id.kind, "", "***") }
}

/// Keeps of a failure only the words that the run with altered secrets also failed with.
pub fn scrubbed(mut failure: Failure, again: Option<&Failure>) -> Failure {
    let Some(again) = again else {
        let message = "it fails because of a secret value, so the message is withheld".into();
        return Failure { message, origin: failure.origin, ..Failure::default() };
    };
    let public: Vec<&str> = again.notes.iter().chain([&again.message]).flat_map(|text| text.split(' ')).collect();
    for text in failure.notes.iter_mut().chain([&mut failure.message]) {
        *text =
            text.split(' ').map(|word| if public.contains(&word) { word } else { "***" }).collect::<Vec<_>>().join(" ");
    }
    failure.excerpt.take_if(|excerpt| Some(&*excerpt) != again.excerpt.as_ref());
    failure
}
