//! Lists. Each function has a `must` twin that differs only in how Go reports its errors.

use foldhash::HashSet;

use super::logic::contains;
use super::numbers::to_int;
use super::strings::to_strings;
use crate::function::Action;
use crate::limits::check_items;
use crate::{Context, Error, Function, List, ListType, Param, Value, function};

pub(super) const FUNCTIONS: &[Function] = &[
    function!("list" | "tuple", |items: &[Value]| List::from_iter(items)),
    Function::special(&["append", "push", "mustAppend", "mustPush"], &[Param::Any, Param::Any], Action::Append),
    function!("prepend" | "mustPrepend", |list: &Value, item: &Value| {
        List::from_iter([item].into_iter().chain(list.to_list()?.iter()))
    }),
    function!("concat", |lists: &[Value]| concat(lists)?),
    function!("first" | "mustFirst", |list: &Value| list.to_list()?.first().cloned()),
    function!("last" | "mustLast", |list: &Value| list.to_list()?.last().cloned()),
    function!("rest" | "mustRest", |list: &Value| or_nil(list.to_list()?.split_first().map(|(_, rest)| rest))),
    function!("initial" | "mustInitial", |list: &Value| or_nil(list.to_list()?.split_last().map(|(_, rest)| rest))),
    function!("reverse" | "mustReverse", |list: &Value| List::from_iter(list.to_list()?.iter().rev())),
    function!("compact" | "mustCompact", |list: &Value| List::from_iter(
        list.to_list()?.iter().filter(|item| item.is_true())
    )),
    function!("uniq" | "mustUniq", context, |list: &Value| unique(context, &list.to_list()?)?),
    function!("without" | "mustWithout", context, |list: &Value, unwanted: &[Value]| {
        let mut kept = Vec::new();
        for item in list.to_list()?.iter() {
            kept.extend((!contains(context, unwanted, item)?).then(|| item.clone()));
        }
        List::typed(ListType::ANY, kept)
    }),
    function!("has" | "mustHas", context, |wanted: &Value, list: &Value| {
        !list.is_nil() && contains(context, &list.to_list()?, wanted)?
    }),
    function!("slice" | "mustSlice", |list: &Value, bounds: &[Value]| {
        let bounds: Vec<_> = bounds.iter().take(2).map(|bound| Value::int(to_int(bound))).collect();
        if list.to_list()?.is_empty() { Value::Nil } else { super::builtin::slice(list, &bounds)? }
    }),
    function!("chunk" | "mustChunk", |size: i64, list: &Value| chunk(size, &list.to_list()?)?),
    function!("sortAlpha", |list: &Value| {
        let strings = if list.is_nil() { List::strings(["<nil>"]) } else { to_strings(list)? };
        strings.sort_in_place();
        strings
    }),
    function!("until", |count: i64| integers(0, count, if count < 0 { -1 } else { 1 })?),
    function!("untilStep", |start: i64, stop: i64, step: i64| integers(start, stop, step)?),
];

fn or_nil(items: Option<&[Value]>) -> List {
    items.map_or_else(|| List::nil_if_empty(ListType::ANY, Vec::new()), List::from_iter)
}

fn concat(lists: &[Value]) -> Result<List, Error> {
    let mut items = Vec::new();
    for list in lists {
        items.extend_from_slice(&list.to_list()?);
        check_items(items.len())?;
    }
    Ok(List::nil_if_empty(ListType::ANY, items))
}

fn unique(context: &mut Context, items: &[Value]) -> Result<List, Error> {
    let (mut kept, mut texts, mut numbers) = (Vec::new(), HashSet::default(), HashSet::default());
    for item in items {
        let is_new = match item {
            Value::Text(text) => texts.insert(text),
            Value::Int(number, _) => numbers.insert((item.type_name(), number.cast_unsigned())),
            // Adding zero makes `-0` equal `0`.
            Value::Float(number) => number.is_nan() || numbers.insert((item.type_name(), (number + 0.0).to_bits())),
            _ => !contains(context, &kept, item)?,
        };
        kept.extend(is_new.then(|| item.clone()));
    }
    Ok(List::typed(ListType::ANY, kept))
}

fn chunk(size: i64, items: &[Value]) -> Result<List, Error> {
    let size =
        usize::try_from(size).ok().filter(|&size| size > 0).ok_or_else(|| Error::new("size must be positive"))?;
    Ok(List::typed(ListType::LISTS, items.chunks(size).map(|chunk| List::from_iter(chunk).into()).collect()))
}

/// From `start` up to or down to `stop`, which is left out. A step that leads away gives none.
pub(super) fn integers(start: i64, stop: i64, step: i64) -> Result<List, Error> {
    let leads_there = if stop < start { step < 0 } else { step > 0 };
    let count = if leads_there { start.abs_diff(stop).div_ceil(step.unsigned_abs()) } else { 0 };
    check_items(count as usize)?;
    let numbers = (0..count as i64).map(|index| Value::int(start.wrapping_add(index.wrapping_mul(step))));
    Ok(List::typed(ListType::INTS, numbers.collect()))
}
