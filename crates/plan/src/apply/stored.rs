//! A value as the API server stores it: defaults filled in, and spellings that it cannot tell apart made one.

use forelook_object::canonical_quantity;
use forelook_yaml::{Map, Value};

use super::defaults;
use super::schema::Type;

pub fn normalise(value: &mut Value, of_type: Type) {
    match value {
        _ if of_type.open_api().is_null() => {}
        Value::Map(map) if of_type.is_built_in => built_in_map(map, of_type),
        Value::Map(map) => custom_map(map, of_type),
        Value::List(items) => {
            let of_type = of_type.item();
            items.make_mut().iter_mut().for_each(|item| normalise_element(item, of_type));
        }
        _ if of_type.is_quantity() => *value = canonical_quantity(value).map_or_else(|| value.clone(), Value::from),
        Value::Str(text) if of_type.is_built_in && of_type.get("format").text() == "byte" => {
            *text = text.replace("\n", "").replace("\r", "");
        }
        _ => {}
    }
}

/// An item of a list or a value of a map, where Go decodes a null as a zero.
fn normalise_element(value: &mut Value, of_type: Type) {
    if value.is_null() && of_type.is_built_in {
        *value = match of_type.get("type").text() {
            _ if of_type.is_quantity() => "0".into(),
            "string" => "".into(),
            "object" => Map::new().into(),
            _ => Value::Null,
        };
    }
    normalise(value, of_type);
}

fn is_zero(value: &Value) -> bool {
    matches!(value, Value::Bool(false) | Value::Int(0)) || value.as_str() == Some("")
}

fn built_in_map(map: &mut Map, of_type: Type) {
    if !of_type.has_fields() {
        return map.iter_mut().for_each(|(key, value)| normalise_element(value, of_type.any_field(key)));
    }
    let omitted = of_type.omitted_when_zero();
    map.retain(|key, value| match value {
        Value::Null => false,
        _ if !of_type.declares(key) => false,
        Value::List(items) => !items.is_empty() || of_type.any_field(key).name == "JSON",
        _ => !is_zero(value) || !omitted.contains(&key.as_str()),
    });
    // A field that is no pointer has its zero as its default, and is the same as absent when it has that value.
    let is_blank = |value: &Value| is_zero(value) || value.as_map().is_some_and(Map::is_empty);
    for (key, default) in of_type.defaults() {
        if !map.contains_key(key) && !is_zero(default) {
            map.insert(key, default.clone());
        }
    }
    defaults::fill(of_type.name, map);
    map.retain(|key, value| {
        let field = of_type.any_field(key);
        normalise(value, field);
        let is_open_map = || field.name.is_empty() && field.get("type").text() == "object" && !field.has_fields();
        !(is_blank(value) && (field.get("default") == value || is_open_map()))
    });
}

fn custom_map(map: &mut Map, of_type: Type) {
    map.retain(|key, value| {
        let is_null_kept = |field: Type| field.open_api().is_null() || field.get("nullable").is_true();
        of_type.stores(key) && (!value.is_null() || is_null_kept(of_type.any_field(key)))
    });
    for (key, default) in of_type.defaults() {
        if !map.contains_key(key) {
            map.insert(key, default.clone());
        }
    }
    map.iter_mut().for_each(|(key, value)| normalise(value, of_type.any_field(key)));
}
