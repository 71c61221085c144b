//! Replacements whose path goes on inside a string that holds YAML or JSON.

use forelook_yaml::json::{self, Format};
use forelook_yaml::{Content, Dialect, Node, Style, Value};

use super::field_path::{self, Matcher};
use crate::error::{Error, Result, fail};
use crate::limits::Budget;
use crate::round_trip;
use crate::scalar::{self, Scalar, Tag};

pub fn parse(text: &Value) -> Result<Value> {
    let text = scalar::text(text);
    if text.trim().is_empty() {
        fail!("the path goes on below a field that has no value");
    }
    forelook_yaml::parse(&text, Dialect::Kustomize)
        .map_err(|error| Error::new(format_args!("the path goes on inside a string that is not YAML or JSON: {error}")))
}

/// Whether the path led into a string and matched there. A `delimiter` has no effect in that case.
pub fn write(
    object: &mut Value,
    steps: &[String],
    value: &Value,
    create: Option<&Value>,
    budget: &Budget,
) -> Result<bool> {
    let holder = |length: usize| Some((length, field_path::find(object, &steps[..length]).ok()??));
    let Some((length, text)) = (1..steps.len()).map_while(holder).find(|(_, found)| scalar::is_scalar(found)) else {
        return Ok(false);
    };
    let Ok(original) = parse(text) else { return Ok(false) };
    let mut edited = original.clone();
    let visit = &mut |place: &mut Value| {
        super::set(place, value);
        budget.spend_on(place, steps.len())
    };
    if !matches!(Matcher { create, visit }.run(&mut edited, &steps[length..]), Ok(1..)) {
        return Ok(false);
    }
    let Some(rewritten) = rewrite(&scalar::text(text), &original, edited) else { return Ok(false) };
    budget.spend(rewritten.len())?;
    super::set(field_path::find_or_create(object, &steps[..length])?, &rewritten.into());
    Ok(true)
}

fn rewrite(text: &str, original: &Value, mut edited: Value) -> Option<String> {
    if text.trim_start().starts_with(['{', '[']) {
        round_trip::settle(&mut edited).ok()?;
        let is_indented = text.contains('\n') && text.contains("  ");
        return Some(json::to_string(&edited, if is_indented { Format::PRETTY } else { Format::COMPACT }));
    }
    let mut node = forelook_yaml::parse_nodes(text).ok()?.into_iter().next()?;
    update(&mut node, original, &edited);
    Some(forelook_yaml::node_to_yaml_with_comments(&node, text).trim().into())
}

/// Carries the differences between `old` and `new` into the node that `old` was read from.
fn update(node: &mut Node, old: &Value, new: &Value) {
    match (&mut node.content, new) {
        _ if old == new => {}
        (Content::Map { entries, .. }, Value::Map(map))
            if old.entries().iter().all(|(key, _)| map.contains_key(key)) =>
        {
            for (key, value) in map.iter().filter(|(key, value)| old.get(key) != Some(value)) {
                match entries.iter_mut().find(|(other, _)| other.text() == Some(key)) {
                    Some((_, child)) => update(child, &old[key], value),
                    None => entries.push((new_node(&key.clone().into()), new_node(value))),
                }
            }
        }
        (Content::List { items, .. }, Value::List(values)) if values.len() >= items.len() => {
            items.iter_mut().zip(old.items()).zip(values).for_each(|((item, old), new)| update(item, old, new));
            items.extend(values[items.len()..].iter().map(new_node));
        }
        (content, _) => {
            let replacement = new_node(new);
            match (content, replacement.content) {
                (Content::Scalar { text, style }, Content::Scalar { text: new_text, .. }) if *style != Style::Plain => {
                    *text = new_text
                }
                (content, new_content) => *content = new_content,
            }
            node.tag = replacement.tag;
        }
    }
}

fn new_node(value: &Value) -> Node {
    let (content, tag) = match (Scalar::of(value), value) {
        (Some(scalar), _) => {
            let is_misread = scalar.tag == Tag::Str && scalar::is_typed(&scalar.text);
            let style = match scalar.text.contains('\n') {
                true => Style::Literal,
                false if scalar.style != scalar::Style::Plain || is_misread => Style::DoubleQuoted,
                false => Style::Plain,
            };
            (Content::Scalar { text: scalar.text.as_ref().into(), style }, scalar.explicit_tag())
        }
        (None, Value::List(items)) => {
            (Content::List { items: items.iter().map(new_node).collect(), flow: false }, None)
        }
        (None, map) => {
            let entry = |(key, value): &(forelook_yaml::Str, Value)| (new_node(&key.clone().into()), new_node(value));
            (
                Content::Map {
                    entries: map.entries().iter().map(entry).collect(),
                    flow: map.as_map().is_some_and(|map| map.flow),
                },
                None,
            )
        }
    };
    Node { span: 0..0, anchor: None, tag: tag.map(Into::into), content }
}
