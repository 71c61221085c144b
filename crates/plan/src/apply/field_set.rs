//! Sets of fields, in the form that `metadata.managedFields` has them.

use forelook_yaml::json::{self, Format};
use forelook_yaml::{Map, Str, Value};

use super::schema::{Items, Type};

/// Marks a map or an item as being in the set itself, and not only through what is in it.
const ITSELF: &str = ".";

pub fn field_key(name: &str) -> Str {
    let mut key = Str::from("f:");
    key.push_str(name);
    key
}

pub fn item_key(list: Type, item: &Value) -> Str {
    let mut key = String::from(if list.items() == Items::Set { "v:" } else { "k:" });
    json::write(&mut key, &list.identity(item), Format::COMPACT);
    key.into()
}

/// The fields that applying `value` claims.
pub fn of(value: &Value, of_type: Type) -> Value {
    let whole = |key: Str, value: &Value, of_type: Type| {
        let mut set = of(value, of_type);
        if !set.entries().is_empty() {
            set.make_map().insert(ITSELF, Map::new());
        }
        (key, set)
    };
    Value::Map(match value {
        Value::Map(map) if !of_type.is_atomic() => {
            let field = |(name, value): &(Str, Value)| {
                let (key, child) = (field_key(name), of_type.any_field(name));
                let is_vacuous = value.as_list() == Some(&[]) && child.items() != Items::Atomic;
                match of_type.declares(name) {
                    true => (!is_vacuous).then(|| (key, of(value, child))),
                    false => Some(whole(key, value, child)),
                }
            };
            map.iter().filter_map(field).collect()
        }
        Value::List(items) if of_type.items() != Items::Atomic => {
            items.iter().map(|item| whole(item_key(of_type, item), item, of_type.item())).collect()
        }
        _ => Map::new(),
    })
}

/// Whether the set at this place holds the place itself. A declared field counts as held with anything below it.
pub fn holds(set: &Value, is_declared: bool) -> bool {
    is_declared || set.entries().is_empty() || set.get(ITSELF).is_some()
}

/// One manager's fields at some place in an object.
#[derive(Clone, Copy)]
pub struct Claim<'v> {
    /// The entry of `managedFields`. It is null for the configuration that is being applied.
    pub entry: &'v Value,
    pub set: &'v Value,
}

/// The claims at the field or item `key`.
pub fn below<'v>(claims: &[Claim<'v>], key: &str) -> Vec<Claim<'v>> {
    claims.iter().filter_map(|claim| Some(Claim { set: claim.set.get(key)?, ..*claim })).collect()
}
