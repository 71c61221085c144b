//! Lays a configuration over a live object, and then removes what its manager has let go of.

use foldhash::{HashMap, HashSet};
use forelook_object::{FieldPath, Step};
use forelook_yaml::{Map, Str, Value};

use super::field_set::{self, Claim, field_key, item_key};
use super::schema::{Items, Type};

/// What is in `config` wins. A null or an empty collection takes nothing away from one that merges.
pub fn merge(live: &Value, config: &Value, of_type: Type) -> Value {
    match (live, config) {
        _ if live == config => live.clone(),
        (Value::Map(old), Value::Map(_) | Value::Null) if !old.is_empty() && !of_type.is_atomic() => {
            let mut merged = old.clone();
            for (key, value) in config.entries() {
                let value = merge(&live[key], value, of_type.any_field(key));
                if old.get(key) != Some(&value) {
                    merged.insert(key.clone(), value);
                }
            }
            merged.into()
        }
        (Value::List(old), Value::List(_) | Value::Null) if !old.is_empty() && of_type.items() != Items::Atomic => {
            merge_items(old, config.items(), of_type).into()
        }
        _ => config.clone(),
    }
}

/// `live` after the JSON merge patch that turns `old` into `new`. What those two share is left as it is found.
pub fn merge_difference(live: &Value, old: &Value, new: &Value) -> Value {
    let Value::Map(fields) = new else { return new.clone() };
    let mut merged = live.as_map().cloned().unwrap_or_default();
    merged.retain(|key, _| old.get(key).is_none() || fields.contains_key(key));
    for (key, value) in fields.iter().filter(|(key, value)| old.get(key) != Some(value)) {
        match value {
            Value::Null => _ = merged.remove(key),
            _ => merged.insert(key.clone(), merge_difference(&live[key], &old[key], value)),
        }
    }
    merged.into()
}

/// The configured items come in their own order. Each of the others stays ahead of the first configured item that it
/// was ahead of and that has not moved.
fn merge_items(live: &[Value], config: &[Value], list: Type) -> Vec<Value> {
    let [live_keys, config_keys] =
        [live, config].map(|items| Vec::from_iter(items.iter().map(|it| item_key(list, it))));
    let configured: HashSet<&Str> = config_keys.iter().collect();
    let mut existing: HashMap<&Str, &Value> = HashMap::default();
    for (key, item) in live_keys.iter().zip(live) {
        // Items that share a key are replaced, not merged.
        existing.entry(key).and_modify(|shared| *shared = &Value::Null).or_insert(item);
    }
    let mut merged = Vec::with_capacity(live.len().max(config.len()));
    let mut unpassed = live_keys.iter().zip(live).peekable();
    let mut next_shared = config_keys.iter().filter(|key| existing.contains_key(key)).peekable();
    for (key, item) in config_keys.iter().zip(config) {
        let stop = next_shared.peek().copied();
        while let Some((other_key, other)) = unpassed.next_if(|(other_key, _)| Some(*other_key) != stop) {
            merged.extend((!configured.contains(other_key)).then(|| other.clone()));
        }
        if next_shared.next_if_eq(&key).is_some() {
            unpassed.next();
        }
        merged.push(merge(existing.get(key).unwrap_or(&&Value::Null), item, list.item()));
    }
    merged.extend(unpassed.filter(|(key, _)| !configured.contains(key)).map(|(_, item)| item.clone()));
    merged
}

/// Walks an object beside its managers' claims.
#[derive(Default)]
pub struct Pruner {
    path: FieldPath,
    /// The fields that were let go of and that stay, each with the manager that holds it.
    pub survivors: Vec<(FieldPath, Str)>,
}

impl Pruner {
    /// Removes what is in one of the `former` claims and in none of the `current` ones.
    pub fn prune(&mut self, value: &mut Value, of_type: Type, former: &[Claim], current: &[Claim]) {
        let is_claimed_again = |old: &Claim| current.iter().any(|new| new.entry.is_null() && new.set == old.set);
        if former.iter().all(|old| old.set.entries().is_empty() || is_claimed_again(old)) {
            return;
        }
        let is_emptied = match value {
            Value::Map(map) if !map.is_empty() && !of_type.is_atomic() => {
                map.retain(|name, field| {
                    let step = (Step::Field(name.clone()), field_key(name), of_type.declares(name));
                    self.keeps(field, of_type.any_field(name), step, former, current)
                });
                map.is_empty()
            }
            Value::List(items) if !items.is_empty() && of_type.items() != Items::Atomic => {
                items.retain(|item| {
                    let step = (item_step(of_type, item), item_key(of_type, item), false);
                    self.keeps(item, of_type.item(), step, former, current)
                });
                items.is_empty()
            }
            _ => false,
        };
        if is_emptied {
            *value = Value::Null;
        }
    }

    fn keeps(
        &mut self,
        value: &mut Value,
        of_type: Type,
        (step, key, is_declared): (Step, Str, bool),
        former: &[Claim],
        current: &[Claim],
    ) -> bool {
        let (former, current) = (field_set::below(former, &key), field_set::below(current, &key));
        let holds = |claim: &&Claim| field_set::holds(claim.set, is_declared);
        let keeper = current.iter().find(holds);
        if keeper.is_none() && former.iter().any(|claim| holds(&claim)) {
            return false;
        }
        self.path.0.push(step);
        let is_leaf = !former.is_empty() && former.iter().all(|claim| claim.set.entries().is_empty());
        if let Some(other) = keeper.filter(|keeper| is_leaf && !keeper.entry.is_null()) {
            self.survivors.push((self.path.clone(), other.entry["manager"].text().into()));
        }
        self.prune(value, of_type, &former, &current);
        self.path.0.pop();
        true
    }
}

/// The fields that change although another manager holds them, each with that manager's entry.
pub fn contested<'v>(live: &Value, after: &Value, of_type: Type, others: &[Claim<'v>]) -> Vec<(FieldPath, &'v Value)> {
    let mut found = Vec::new();
    let mut descend = |step: Step, key: Str, [old, new]: [&Value; 2], of_type: Type| {
        for (mut path, entry) in contested(old, new, of_type, &field_set::below(others, &key)) {
            path.0.insert(0, step.clone());
            found.push((path, entry));
        }
    };
    match (live, after) {
        _ if others.is_empty() || live == after => {}
        (Value::Map(old), Value::Map(_)) if !of_type.is_atomic() => {
            for (name, field) in old {
                descend(Step::Field(name.clone()), field_key(name), [field, &after[name]], of_type.any_field(name));
            }
        }
        (Value::List(old), Value::List(new)) if of_type.items() != Items::Atomic => {
            let new: HashMap<_, _> = new.iter().map(|item| (item_key(of_type, item), item)).collect();
            for (key, item) in old.iter().map(|item| (item_key(of_type, item), item)) {
                if let Some(new) = new.get(&key) {
                    descend(item_step(of_type, item), key, [item, new], of_type.item());
                }
            }
        }
        _ => {
            let holders = others.iter().filter(|claim| claim.set.entries().is_empty());
            found.extend(holders.map(|claim| (FieldPath::default(), claim.entry)));
        }
    }
    found
}

pub fn item_step(list: Type, item: &Value) -> Step {
    let text = |value: &Value| value.as_int().map_or_else(|| value.text().into(), |number| number.to_string().into());
    let identity = list.identity(item);
    let keys = identity.as_map().cloned().unwrap_or_else(|| Map::from([("", identity.clone())]));
    Step::Item(keys.iter().map(|(name, value)| (name.clone(), text(value))).collect())
}
