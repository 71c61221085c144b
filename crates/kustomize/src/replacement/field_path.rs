//! Dotted field paths, such as `spec.containers.[name=app].env.0.value`.

use forelook_yaml::{List, Map, Value};

use crate::error::{Result, fail};
use crate::pattern::Pattern;
use crate::scalar::{self, Scalar, Tag};

/// Splits at each `separator` that has no backslash before it.
pub fn split_at(path: &str, separator: char) -> Vec<String> {
    let mut steps: Vec<String> = Vec::new();
    for part in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match steps.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            None => steps.push(part.into()),
        }
    }
    steps
}

/// Splits at dots, but not inside brackets. `[a.b/c]` is the key `a.b/c`.
pub fn split(path: &str) -> Vec<String> {
    let (mut steps, mut parts) = (Vec::new(), split_at(path, '.').into_iter());
    while let Some(mut step) = parts.next() {
        if step.starts_with('[') && !step.ends_with(']') {
            while !step.ends_with(']')
                && let Some(part) = parts.next()
            {
                step = format!("{step}.{part}");
            }
            if !step.contains('=') {
                step = step.trim_matches(['[', ']']).into();
            }
        }
        steps.push(step);
    }
    steps
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
    Every,
    /// A field of an item and its value. An empty field stands for the item itself.
    Where(&'a str, &'a str),
}

impl<'a> Step<'a> {
    fn parse(step: &'a str) -> Result<Self> {
        Ok(match (step.parse(), step.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))) {
            (Ok(index), _) => Self::Index(index),
            (_, Some(test)) => match test.split_once('=') {
                Some((field, value)) => Self::Where(field, value),
                None => fail!("`{step}` must have the form `[field=value]`"),
            },
            _ if step == "*" => Self::Every,
            _ => Self::Key(step),
        })
    }
}

fn expect_kind(value: &Value, step: &Step, text: &str) -> Result<()> {
    match (value, step) {
        (Value::Map(_), Step::Key(_)) | (Value::List(_), Step::Index(_) | Step::Every | Step::Where(..)) => Ok(()),
        (_, Step::Key(_)) => fail!("`{text}` needs a map, but there is {}", value.kind()),
        _ => fail!("`{text}` needs a list, but there is {}", value.kind()),
    }
}

/// Where one step leads from a map or list, when values must be equal to match. `-` is the last item.
fn position(value: &Value, text: &str) -> Result<Option<usize>> {
    let step = if text == "-" { Step::Index(value.items().len().saturating_sub(1)) } else { Step::parse(text)? };
    expect_kind(value, &step, text)?;
    let has = |item: &Value, field: &str, wanted: &str| {
        if field.is_empty() { Some(item) } else { item.get(field) }.is_some_and(|value| scalar::text(value) == wanted)
    };
    Ok(match step {
        Step::Key(key) => value.entries().iter().position(|(other, _)| other == key),
        Step::Index(index) => Some(index).filter(|&index| index < value.items().len()),
        Step::Where(field, wanted) => value.items().iter().position(|item| has(item, field, wanted)),
        Step::Every => fail!("`*` can be used only in the targets of a replacement"),
    })
}

fn meaningful(steps: &[String]) -> impl Iterator<Item = &str> {
    steps.iter().map(|step| step.trim()).filter(|step| !step.is_empty())
}

/// The one value at a path.
pub fn find<'v>(mut value: &'v Value, steps: &[String]) -> Result<Option<&'v Value>> {
    for step in meaningful(steps) {
        let Some(index) = (if scalar::is_null(value) { None } else { position(value, step)? }) else { return Ok(None) };
        value = value.as_list().map_or_else(|| &value.entries()[index].1, |items| &items[index]);
    }
    Ok(Some(value))
}

/// The one scalar at a path, made empty if it was not there.
pub fn find_or_create<'v>(mut value: &'v mut Value, steps: &[String]) -> Result<&'v mut Value> {
    let steps: Vec<&str> = meaningful(steps).collect();
    crate::limits::check_nesting(steps.len())?;
    for (depth, text) in steps.iter().enumerate() {
        if scalar::is_null(value) {
            *value = Value::Map(Map::new());
        }
        value = match (position(value, text)?, Step::parse(text)?, value) {
            (Some(index), _, Value::List(items)) => &mut items.make_mut()[index],
            (Some(_), _, map) => map.make_map().entry(*text),
            (None, Step::Key(key), Value::Map(map)) => {
                map.insert(key, container_for(steps.get(depth + 1).copied(), &Value::Null));
                map.entry(key)
            }
            (None, Step::Where(field, wanted), Value::List(items)) => append(items, new_item(field, wanted)),
            _ => fail!("there is no item `{text}`"),
        };
    }
    Ok(value)
}

fn append(items: &mut List, item: Value) -> &mut Value {
    items.push(item);
    items.make_mut().last_mut().expect("an item was just added")
}

fn new_item(field: &str, wanted: &str) -> Value {
    let value = Scalar::plain(wanted, Tag::Open).to_value();
    if field.is_empty() { value } else { Map::from([(field, value)]).into() }
}

/// An empty value that `next_step` can go into, or at the end of a path one of the same sort as `leaf`.
fn container_for(next_step: Option<&str>, leaf: &Value) -> Value {
    match (next_step.map(Step::parse), leaf) {
        (Some(Ok(Step::Key(_) | Step::Every)), _) | (None, Value::Map(_)) => Map::new().into(),
        (Some(_), _) | (None, Value::List(_)) => List::new().into(),
        (None, _) => Scalar::plain("", Tag::Open).to_value(),
    }
}

/// Visits every field that a replacement's target path matches. Here `[field=value]` is a regular expression.
pub struct Matcher<'a> {
    /// The value to be written, if what is missing is to be created.
    pub create: Option<&'a Value>,
    pub visit: &'a mut dyn FnMut(&mut Value) -> Result<()>,
}

impl Matcher<'_> {
    /// Gives the number of fields visited.
    pub fn run(&mut self, value: &mut Value, steps: &[String]) -> Result<usize> {
        let Some((text, rest)) = steps.split_first() else { return (self.visit)(value).map(|()| 1) };
        let step = Step::parse(text)?;
        if scalar::is_null(value) {
            // What kustomize creates below a null is lost.
            return Ok(usize::from(self.create.is_some() && matches!(step, Step::Key(_))));
        }
        expect_kind(value, &step, text)?;
        let created = self.create.map(|leaf| container_for(rest.first().map(String::as_str), leaf));
        match (step, value) {
            (Step::Key(key), Value::Map(map)) => {
                if let Some(created) = created.filter(|_| !map.contains_key(key)) {
                    crate::resource::add_entry(map, key, created);
                }
                match map.get_mut(key) {
                    Some(text) if scalar::is_scalar(text) && !rest.is_empty() => {
                        self.run(&mut super::embedded::parse(text)?, rest)
                    }
                    Some(child) => self.run(child, rest),
                    None => Ok(0),
                }
            }
            (Step::Index(index), Value::List(items)) => {
                items.extend(created.filter(|_| index == items.len()));
                let length = items.len();
                let Some(item) = items.make_mut().get_mut(index) else {
                    fail!("there is no item {index} in a list of {length}")
                };
                self.run(item, rest)
            }
            (Step::Where(field, wanted), Value::List(items)) => self.run_where(items, field, wanted, rest),
            (_, list) => list.make_list().make_mut().iter_mut().map(|item| self.run(item, rest)).sum(),
        }
    }

    fn run_where(&mut self, items: &mut List, field: &str, wanted: &str, rest: &[String]) -> Result<usize> {
        let pattern = Pattern::within(wanted)?;
        let matches = |item: &Value| {
            if field.is_empty() { Some(item) } else { item.get(field) }
                .is_some_and(|value| pattern.matches(&as_written(value)))
        };
        if self.create.is_some() && !items.iter().any(matches) {
            items.push(new_item(field, wanted));
        }
        let rest = if field.is_empty() { &[] } else { rest };
        items.make_mut().iter_mut().filter(|item| matches(item)).map(|item| self.run(item, rest)).sum()
    }
}

/// kustomize matches against a value's YAML, quotes included.
fn as_written(value: &Value) -> std::borrow::Cow<'_, str> {
    match Scalar::of(value) {
        Some(scalar) if scalar.style != scalar::Style::Plain => format!("\"{}\"", scalar.text).into(),
        Some(scalar) => scalar.text,
        None => {
            let mut settled = value.clone();
            crate::round_trip::settle(&mut settled)
                .map(|()| forelook_yaml::to_yaml(&settled))
                .unwrap_or_default()
                .into()
        }
    }
}
