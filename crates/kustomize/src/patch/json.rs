//! JSON Patch (RFC 6902) as the library in kustomize applies it.
//!
//! It is more lenient than the RFC: `replace` may add a key, indexes may be negative, and a missing key reads
//! as null.

use forelook_yaml::{List, Value};

use crate::error::{Error, Result, fail};
use crate::limits::Budget;

/// Applies operations to a settled object.
pub fn apply(object: &mut Value, operations: &[Value], budget: &Budget) -> Result<()> {
    for (index, operation) in operations.iter().enumerate() {
        apply_one(object, operation, budget).map_err(|error| {
            error.about(format_args!(
                "operation {} ({} {})",
                index + 1,
                operation["op"].text(),
                operation["path"].text()
            ))
        })?;
    }
    if object.as_map().is_none() {
        fail!("the patch leaves {} in place of the object", object.kind());
    }
    Ok(())
}

fn apply_one(object: &mut Value, operation: &Value, budget: &Budget) -> Result<()> {
    let pointer = |field| operation[field].as_str().ok_or_else(|| Error::new(format_args!("`{field}` is missing")));
    let (path, value) = (pointer("path")?, &operation["value"]);
    let add = |object: &mut Value, value: Value| {
        budget.spend_on(&value, path.matches('/').count())?;
        Place::find(object, path)?.add(value)
    };
    match operation["op"].text() {
        "add" => add(object, value.clone()),
        "remove" => Place::find(object, path)?.remove().map(drop),
        "replace" => {
            budget.spend_on(value, path.matches('/').count())?;
            *if path.is_empty() { object } else { Place::find(object, path)?.entry()? } = value.clone();
            Ok(())
        }
        "move" => {
            let moved = Place::find(object, pointer("from")?)?.remove()?;
            add(object, moved)
        }
        "copy" => {
            let copied = Place::find(object, pointer("from")?)?.get()?;
            add(object, copied)
        }
        "test" => {
            let actual = if path.is_empty() { object.clone() } else { Place::find(object, path)?.get()? };
            if actual == *value { Ok(()) } else { fail!("the value differs from the one tested for") }
        }
        _ => fail!("`op` must be one of add, remove, replace, move, copy and test"),
    }
}

/// A key or index in a map or list that exists.
struct Place<'a> {
    parent: &'a mut Value,
    key: String,
}

impl<'a> Place<'a> {
    fn find(mut parent: &'a mut Value, pointer: &str) -> Result<Self> {
        let mut keys = pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let Some(mut key) = keys.next() else { fail!("a path starts with `/`") };
        for next in keys {
            let child = match parent {
                Value::List(items) => Some(item(items, &key)?),
                _ => parent.get_mut(&key),
            };
            parent = match child {
                Some(child @ (Value::Map(_) | Value::List(_))) => child,
                None | Some(Value::Null) => fail!("`{key}` does not exist"),
                Some(other) => fail!("`{key}` is {}, not a map or a list", other.kind()),
            };
            key = next;
        }
        Ok(Self { parent, key })
    }

    fn get(self) -> Result<Value> {
        match self.parent {
            Value::List(items) => item(items, &self.key).cloned(),
            map => Ok(map[&self.key].clone()),
        }
    }

    fn entry(self) -> Result<&'a mut Value> {
        match self.parent {
            Value::List(items) => item(items, &self.key),
            map => Ok(map.make_map().entry(self.key)),
        }
    }

    fn add(self, value: Value) -> Result<()> {
        match self.parent {
            Value::List(items) if self.key == "-" => items.push(value),
            Value::List(items) => items.insert(index(&self.key, items.len() + 1)?, value),
            map => map.make_map().insert(self.key, value),
        }
        Ok(())
    }

    fn remove(self) -> Result<Value> {
        match self.parent {
            Value::List(items) => Ok(items.remove(index(&self.key, items.len())?)),
            map => map
                .make_map()
                .remove(&self.key)
                .ok_or_else(|| Error::new(format_args!("`{}` does not exist", self.key))),
        }
    }
}

fn item<'a>(items: &'a mut List, key: &str) -> Result<&'a mut Value> {
    let index = index(key, items.len())?;
    Ok(&mut items.make_mut()[index])
}

fn index(key: &str, length: usize) -> Result<usize> {
    let Ok(index) = key.parse::<isize>() else { fail!("`{key}` is not an index, but the value there is a list") };
    let from_start = if index < 0 { length.checked_add_signed(index) } else { Some(index.unsigned_abs()) };
    from_start
        .filter(|&index| index < length)
        .ok_or_else(|| Error::new(format_args!("index {key} is outside the list")))
}
