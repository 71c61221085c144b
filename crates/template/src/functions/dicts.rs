//! Maps. Where Go's order is random, `keys` and `values` give key order.

use super::merge::merge_all;
use crate::value::to_str;
use crate::{Dict, Error, Function, List, Rest, Text, Value, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("dict", |pairs: &[Value]| {
        let entry =
            |pair: &[Value]| Ok((to_str(&pair[0].to_text()?), pair.get(1).cloned().unwrap_or_else(|| "".into())));
        pairs.chunks(2).map(entry).collect::<Result<Dict, Error>>()?
    }),
    function!("get", |dict: &Dict, key: &[u8]| dict.get(key).unwrap_or_else(|| "".into())),
    function!("hasKey", |dict: &Dict, key: &[u8]| dict.get(key).is_some()),
    function!("set", context, |dict: &Dict, key: &Text, value: &Value| {
        if dict.is_nil() {
            return Err(Error::new("assignment to entry in nil map"));
        }
        if dict.insert(to_str(key), value) {
            context.budget.account_entry()?;
        }
        dict.clone()
    }),
    function!("unset", |dict: &Dict, key: &[u8]| {
        dict.remove(key);
        dict.clone()
    }),
    function!("pluck", |key: &[u8], dicts: Rest<&Dict>| List::from_iter(
        dicts.into_iter().filter_map(|dict| dict.get(key))
    )),
    function!("keys", |dicts: Rest<&Dict>| {
        let dicts: Vec<_> = dicts.into_iter().collect();
        crate::limits::check_items(dicts.iter().map(|dict| dict.len()).sum())?;
        List::strings(dicts.into_iter().flat_map(Dict::entries).map(|(key, _)| key))
    }),
    function!("values", |dict: &Dict| List::from_iter(dict.entries().into_iter().map(|(_, value)| value))),
    function!("pick", |dict: &Dict, keys: Rest<&Text>| {
        Dict::from_iter(keys.into_iter().filter_map(|key| Some((to_str(key), dict.get(key)?))))
    }),
    function!("omit", |dict: &Dict, keys: Rest<&Text>| {
        let copy = dict.shallow_copy();
        keys.into_iter().for_each(|key| drop(copy.remove(key)));
        copy
    }),
    function!("dig", |arguments: &[Value]| dig(arguments)?),
    function!("merge" | "mustMerge", context, |target: &Dict, sources: Rest<&Dict>| {
        merge_all(context, target, sources, false)?
    }),
    function!("mergeOverwrite" | "mustMergeOverwrite", context, |target: &Dict, sources: Rest<&Dict>| {
        merge_all(context, target, sources, true)?
    }),
];

fn dig(arguments: &[Value]) -> Result<Value, Error> {
    let [keys @ .., fallback, start] = arguments else { return Err(Error::new("needs at least three arguments")) };
    let wrong_type =
        |value: &Value, wanted: &str| Error::new(format!("expected {wanted}, found {}", value.type_name()));
    let keys = keys.iter().map(|key| key.as_text().ok_or_else(|| wrong_type(key, "a string as key")));
    let keys = keys.collect::<Result<Vec<_>, _>>()?;
    if keys.is_empty() {
        return Err(Error::new("needs at least three arguments"));
    }
    let mut value = start.clone();
    for key in keys {
        // Unlike a parameter, a type assertion does not take `.Values` for a plain map.
        let plain = crate::DictType::ANY.name;
        let dict =
            value.as_dict().filter(|dict| dict.go_type().name == plain).ok_or_else(|| wrong_type(&value, plain))?;
        let Some(next) = dict.get(key) else { return Ok(fallback.clone()) };
        value = next;
    }
    Ok(value)
}
