//! Reads and writes one place.

use forelook_object::Step;
use forelook_yaml::{Map, Str, Value};

use crate::place::{child, descendant, key_default, position, scalar_text};
use crate::text::Rewrite;
use crate::{Error, Format, Place, objects};

/// The value at `place`. That of a whole text of several documents is a list of them.
pub fn value_at(format: Format, text: &str, place: &Place) -> Result<Option<Value>, Error> {
    let objects = objects::parse(format, text)?;
    if *place == Place::default() {
        return Ok(objects::whole(&objects));
    }
    Ok(objects::find(&objects, &place.resource)?.and_then(|at| descendant(&objects[at], &place.path.0)).cloned())
}

/// Writes `value` at `place`, or removes what is there. Missing parents and keyed items are made. In a format that
/// has only strings, numbers and booleans become strings.
pub fn set(format: Format, text: &str, place: &Place, value: Option<&Value>) -> Result<String, Error> {
    let before = objects::read(format, text)?;
    let value = value.map(|value| as_stored(format, value));
    let mut objects = before.clone();
    match (value, *place == Place::default()) {
        (None, true) => return Ok(String::new()),
        (Some(Value::List(documents)), true) if before.len() > 1 => objects = documents.to_vec(),
        (Some(document), true) => objects = vec![document],
        (value, false) => _ = put_in_text(&mut objects, place, value, None)?,
    }
    if objects == before {
        return Ok(text.into());
    }
    Rewrite { format, base: None, local: text, source: None, taken: None }.to(&objects)
}

/// Makes `place` as it is in the text `from`, with its spelling and comments, and with such parents as it needs.
pub fn take(format: Format, text: &str, from: &str, place: &Place) -> Result<String, Error> {
    let models = objects::read(format, from)?;
    if *place == Place::default() {
        return Ok(from.into());
    }
    let model = objects::find(&models, &place.resource)?.map(|at| &models[at]);
    let Some(value) = model.and_then(|model| descendant(model, &place.path.0)) else {
        return set(format, text, place, None);
    };
    let mut objects = objects::read(format, text)?;
    let taken = put_in_text(&mut objects, place, Some(value.clone()), model)?;
    // With `from` as the base too, it seems to have changed nothing but what is taken.
    Rewrite { format, base: Some(from), local: text, source: Some(from), taken: Some(taken) }.to(&objects)
}

fn as_stored(format: Format, value: &Value) -> Value {
    match value {
        Value::Map(map) => Value::Map(map.iter().map(|(key, entry)| (key.clone(), as_stored(format, entry))).collect()),
        _ if format == Format::Toml => value.clone(),
        _ => {
            let mut value = value.clone();
            value.settle();
            scalar_text(&value).filter(|_| format.is_flat() || format == Format::Text).map_or(value, Value::Str)
        }
    }
}

/// Returns the position of the object, and the way to the value by fields and positions.
fn put_in_text(
    objects: &mut Vec<Value>,
    place: &Place,
    value: Option<Value>,
    model: Option<&Value>,
) -> Result<(usize, Vec<Step>), Error> {
    let (path, mut way) = (place.path.0.as_slice(), Vec::new());
    let found = objects::find(objects, &place.resource)?;
    let at = found.unwrap_or(objects.len());
    match value {
        None if found.is_none() => {}
        None if path.is_empty() => _ = objects.remove(at),
        None => remove(&mut objects[at], path),
        Some(_) if found.is_none() && model.is_none() && !path.is_empty() && !place.resource.is_empty() => {
            return Err(Error::new(format!("there is no {}", place.resource)));
        }
        Some(value) => {
            if found.is_none() {
                objects.push(model.map(identifying_fields).unwrap_or_default());
            }
            put(&mut objects[at], path, value, model, &mut way)
                .map_err(|cause| Error::new(format!("cannot set {place}: {cause}")))?;
        }
    }
    Ok((at, way))
}

fn only<'k>(map: &Value, keys: impl IntoIterator<Item = &'k str>) -> Map {
    keys.into_iter().filter_map(|key| Some((key, map.get(key)?.clone()))).collect()
}

fn identifying_fields(object: &Value) -> Value {
    if object.get("apiVersion").is_none() {
        return Value::Null;
    }
    let mut fields = only(object, ["apiVersion", "kind"]);
    fields.insert("metadata", only(&object["metadata"], ["name", "namespace"]));
    fields.into()
}

fn remove(parent: &mut Value, path: &[Step]) {
    let Some((step, rest)) = path.split_first() else { return };
    match (position(parent, step), parent, step) {
        (_, Value::Map(map), Step::Field(name)) if rest.is_empty() => _ = map.remove(name),
        (_, Value::Map(map), Step::Field(name)) => map.get_mut(name).into_iter().for_each(|it| remove(it, rest)),
        (Some(at), Value::List(items), _) if rest.is_empty() => _ = items.remove(at),
        (Some(at), Value::List(items), _) => remove(&mut items.make_mut()[at], rest),
        _ => {}
    }
}

/// `model` is the same parent in the text that the value comes from.
fn put(
    parent: &mut Value,
    path: &[Step],
    value: Value,
    model: Option<&Value>,
    way: &mut Vec<Step>,
) -> Result<(), String> {
    let Some((step, rest)) = path.split_first() else {
        *parent = value;
        return Ok(());
    };
    let needed = if let Step::Field(_) = step { "a map" } else { "a list" };
    if model.is_none() && !parent.is_null() && parent.kind() != needed {
        return Err(format!("expected {needed} on the way there, found {}", parent.kind()));
    }
    let inner_model = model.and_then(|model| child(model, step));
    if let Step::Field(name) = step {
        way.push(step.clone());
        return put(parent.make_map().entry(name.clone()), rest, value, inner_model, way);
    }
    let found = position(parent, step);
    let items = parent.make_list();
    let at = match (found, step) {
        (Some(at), _) => at,
        (None, Step::Item(keys)) => {
            let at = model.and_then(|model| beside_neighbour(items, model, keys)).unwrap_or(items.len());
            let copied = inner_model.map(|item| only(item, keys.iter().map(|(key, _)| key.as_str())));
            items.insert(at, copied.unwrap_or_else(|| new_item(keys)).into());
            at
        }
        (None, _) if *step == Step::Index(items.len()) => {
            items.push(Value::Null);
            items.len() - 1
        }
        (None, _) => return Err(format!("the list has only {} items", items.len())),
    };
    way.push(Step::Index(at));
    put(&mut items.make_mut()[at], rest, value, inner_model, way)
}

/// The position after the nearest item that comes before this one in `model`.
fn beside_neighbour(items: &[Value], model: &Value, keys: &[(Str, Str)]) -> Option<usize> {
    let earlier = &model.items()[..position(model, &Step::Item(keys.to_vec()))?];
    let is_same = |a: &Value, b: &Value| keys.iter().all(|(key, _)| a[key] == b[key]);
    let neighbour = earlier.iter().rev().find_map(|earlier| items.iter().position(|item| is_same(item, earlier)));
    Some(neighbour.map_or(0, |at| at + 1))
}

fn new_item(keys: &[(Str, Str)]) -> Map {
    let typed = |key: &str, text: &Str| match text.parse() {
        Ok(number) if key.to_lowercase().ends_with("port") => Value::Int(number),
        _ => text.clone().into(),
    };
    keys.iter()
        .filter(|(key, text)| text != key_default(key))
        .map(|(key, text)| (key.clone(), typed(key, text)))
        .collect()
}
