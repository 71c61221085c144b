//! Checks configuration against the fields that it may have, as Go's JSON decoder would.

use forelook_golang::float;
use forelook_yaml::{Map, Value};

use crate::error::{Error, Result, fail};

#[derive(Debug, Clone, Copy)]
pub enum Shape {
    Text,
    Flag,
    Integer,
    /// A map from strings to strings.
    Pairs,
    /// A map with anything in it.
    Values,
    List(&'static Shape),
    /// A record's own fields, and those of the records that it embeds.
    Record(Fields, &'static [Fields]),
}

pub type Fields = &'static [(&'static str, Shape)];

/// kustomize decodes each sort of file with different settings.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub allow_unknown: bool,
    /// A number or boolean is accepted for a string, except in the fields of embedded records.
    pub stringify: bool,
}

impl Rules {
    pub const KUSTOMIZATION: Self = Self { allow_unknown: false, stringify: false };
    pub const CONFIGURATIONS: Self = Self { allow_unknown: false, stringify: true };
    pub const PLUGIN: Self = Self { allow_unknown: true, stringify: true };
}

/// Afterwards every field has its usual capitals and the right type, and none is null.
pub fn check(value: &mut Value, shape: Shape, rules: Rules) -> Result<()> {
    match (shape, &mut *value) {
        (Shape::Text, Value::Null) => *value = "".into(),
        (_, Value::Null)
        | (Shape::Text, Value::Str(_))
        | (Shape::Flag, Value::Bool(_))
        | (Shape::Integer, Value::Int(_))
        | (Shape::Values, Value::Map(_)) => {}
        (Shape::Integer, Value::Float(number)) if number.fract() == 0.0 => *value = Value::Int(*number as i64),
        (Shape::Text, Value::Float(number)) if rules.stringify => *value = float::shortest_g(*number as f32).into(),
        (Shape::Text, Value::Bool(_) | Value::Int(_) | Value::Uint(_)) if rules.stringify => {
            *value = crate::scalar::text(value).as_ref().into();
        }
        (Shape::Text, Value::Bool(_) | Value::Int(_) | Value::Uint(_) | Value::Float(_)) => {
            fail!("expected a string, found {}; put it in quotes", value.kind())
        }
        (Shape::Pairs, Value::Map(map)) => {
            map.iter_mut()
                .try_for_each(|(key, value)| check(value, Shape::Text, rules).map_err(|error| error.in_field(key)))?;
        }
        (Shape::List(shape), Value::List(items)) => {
            let mut items = items.make_mut().iter_mut().enumerate();
            items.try_for_each(|(index, item)| check(item, *shape, rules).map_err(|error| error.in_field(index)))?;
        }
        (Shape::Record(own, embedded), Value::Map(map)) => check_record(map, own, embedded, rules)?,
        (_, found) => {
            let expected = match shape {
                Shape::Text => "a string",
                Shape::Flag => "true or false",
                Shape::Integer => "a whole number",
                Shape::List(_) => "a list",
                Shape::Pairs | Shape::Values | Shape::Record(..) => "a map",
            };
            fail!("expected {expected}, found {}", found.kind())
        }
    }
    Ok(())
}

fn check_record(map: &mut Map, own: Fields, embedded: &[Fields], rules: Rules) -> Result<()> {
    let known = || {
        let inherited =
            embedded.iter().flat_map(|fields| fields.iter()).map(|field| (field, Rules { stringify: false, ..rules }));
        own.iter().map(|field| (field, rules)).chain(inherited)
    };
    let mut misspelled = Vec::new();
    for (key, value) in map.iter_mut() {
        match known().find(|((name, _), _)| name.eq_ignore_ascii_case(key)) {
            Some(_) if value.is_null() => {}
            Some((&(name, shape), rules)) => {
                check(value, shape, rules).map_err(|error| error.in_field(key))?;
                if key != name {
                    misspelled.push((name, std::mem::take(value)));
                }
            }
            None if rules.allow_unknown => {}
            None => return Err(unknown_field(key, known().map(|((name, _), _)| *name)).in_field(key)),
        }
    }
    map.retain(|_, value| !value.is_null());
    for (name, value) in misspelled {
        if !map.contains_key(name) {
            map.insert(name, value);
        }
    }
    Ok(())
}

fn unknown_field<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let closest = known.map(|name| (strsim::damerau_levenshtein(name, key), name)).min();
    match closest.filter(|(distance, name)| distance * 3 <= name.len()) {
        Some((_, name)) => Error::new(format_args!("unknown field `{key}`; did you mean `{name}`?")),
        None => Error::new(format_args!("unknown field `{key}`")),
    }
}
