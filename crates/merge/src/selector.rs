//! The paths that users type.

use std::fmt;
use std::str::FromStr;

use forelook_object::{FieldPath, Step};
use forelook_yaml::{Str, Value};

use crate::place::{child, descendant, has_keys, key_text, position, scalar_text};
use crate::schema::Shape;
use crate::{Change, Error};

const MAX_STEPS: usize = 100;

/// Names places in a document, as `spec.containers.?name=app.env.*.value` or `spec.containers[app].args[0]` do.
/// A dot in a key is `~1`, or the key is quoted: `labels["example.com/tier"]`.
#[derive(Clone, Debug)]
pub struct Selector {
    text: String,
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Any,
    /// A field, or in a list a position.
    Name(Str),
    /// `?key=value`
    Keys(Vec<(Str, Str)>),
    /// `[text]`: an item by the values of its keys, or failing that by its position.
    Label(Str),
}

impl PartialEq for Selector {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::new("expected a path such as spec.replicas or spec.containers.?name=app.image");
        let mut parts = Vec::new();
        let mut rest = if text == "." { "" } else { text };
        while !rest.is_empty() {
            let (part, after) = Part::first_of(rest).ok_or_else(invalid)?;
            parts.push(part);
            if parts.len() > MAX_STEPS {
                return Err(Error::new(format!("a path may have up to {MAX_STEPS} steps")));
            }
            rest = match after.strip_prefix('.') {
                Some(next) if !next.is_empty() => next,
                None if after.is_empty() || after.starts_with('[') => after,
                _ => return Err(invalid()),
            };
        }
        Ok(Self { text: text.into(), parts })
    }
}

impl Part {
    fn first_of(text: &str) -> Option<(Self, &str)> {
        if let Some(quoted) = text.strip_prefix("[\"") {
            return quoted.split_once("\"]").map(|(name, rest)| (Self::Name(name.into()), rest));
        }
        if text.starts_with('[') {
            let mut depth = 0;
            let end = text.find(|c| {
                depth += i32::from(c == '[') - i32::from(c == ']');
                depth == 0
            })?;
            let part = match &text[1..end] {
                "" => return None,
                "*" => Self::Any,
                label => Self::Label(label.into()),
            };
            return Some((part, &text[end + 1..]));
        }
        let unescape = |text: &str| Str::from(text.replace("~1", ".").replace("~0", "~"));
        let (word, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        let part = match word.strip_prefix('?') {
            Some(keys) => {
                let pair = |pair: &str| pair.split_once('=').map(|(key, value)| (unescape(key), unescape(value)));
                let keys = keys.split_once(";@").map_or(keys, |(keys, _position_hint)| keys);
                Self::Keys(keys.split(',').map(pair).collect::<Option<_>>()?)
            }
            None if word.is_empty() => return None,
            None if word == "*" => Self::Any,
            None => Self::Name(unescape(word)),
        };
        Some((part, rest))
    }

    /// Whether it names `step`, which leads from `parent` to `item`. Either may be null, if it does not exist.
    fn names(&self, step: &Step, parent: &Value, item: &Value) -> bool {
        let is_at = |text: &Str| {
            let at = || if let Step::Index(index) = step { Some(*index) } else { position(parent, step) };
            text.parse().is_ok_and(|index| at() == Some(index))
        };
        match (self, step) {
            (Self::Any, _) => true,
            (Self::Name(name) | Self::Label(name), Step::Field(field)) => name == field,
            (Self::Keys(_), Step::Field(_)) => false,
            (Self::Name(name), _) => is_at(name),
            (Self::Keys(wanted), Step::Item(keys)) if wanted.iter().all(|key| keys.contains(key)) => true,
            (Self::Keys(wanted), _) => !item.is_null() && has_keys(item, wanted),
            (Self::Label(label), Step::Item(keys)) => {
                let is_first_key = |item: &Value| keys.first().is_some_and(|(key, _)| key_text(item, key) == *label);
                keys.iter().map(|(_, value)| value.as_str()).collect::<Vec<_>>().join("/") == label.as_str()
                    || keys.first().is_some_and(|(_, value)| value == label)
                    || item["name"].text() == label.as_str()
                    || (is_at(label) && !parent.items().iter().any(is_first_key))
            }
            (Self::Label(label), Step::Index(_)) if label.parse::<usize>().is_ok() => is_at(label),
            (Self::Label(label), Step::Index(_)) => {
                // The keys are unknown, so without a name any fields may be the ones that the label spells.
                let has = |text: &str| item.entries().iter().any(|(_, it)| scalar_text(it).as_deref() == Some(text));
                match item["name"].text() == label.as_str() {
                    true => true,
                    false if label.contains('/') => has(label) || label.split('/').all(|it| it == "TCP" || has(it)),
                    false => item.get("name").is_none() && has(label),
                }
            }
        }
    }
}

impl Selector {
    /// The places that it names. Fields at its end may be missing, and so may a `?key=` item that comes last.
    pub fn expand(&self, document: &Value) -> Vec<FieldPath> {
        let mut found = Vec::new();
        expand(&self.parts, document, Shape::built_in(document), &mut Vec::new(), &mut found);
        found
    }

    /// Whether the change is at or below a place that it names, or above one whose value it alters.
    pub fn is_touched_by(&self, change: &Change) -> bool {
        let path = &change.place.path.0;
        let sides = [&change.old, &change.new].map(|side| side.as_ref().unwrap_or(&Value::Null));
        if !sides.iter().any(|side| self.leads_along(path, &change.document, Some(side))) {
            return false;
        }
        let Some(rest) = self.parts.get(path.len()..).filter(|rest| !rest.is_empty()) else { return true };
        let shape =
            path.iter().zip(0..).fold(Shape::built_in(&change.document), |it, (step, at)| it.below(step, at == 0));
        let [old, new] = sides.map(|side| {
            let mut found = Vec::new();
            expand(rest, side, shape, &mut path.clone(), &mut found);
            found.sort();
            Vec::from_iter(found.iter().filter_map(|place| descendant(side, &place.0[path.len()..])))
        });
        old != new
    }

    /// Whether the path is at or below a place that it names.
    pub fn covers(&self, path: &FieldPath, document: &Value) -> bool {
        path.0.len() >= self.parts.len() && self.leads_along(&path.0, document, None)
    }

    /// Whether, in some document, `other` would name a place at or below one that this names.
    pub fn may_cover(&self, other: &Self) -> bool {
        let is_word = |text: &Str| text.parse::<usize>().is_err();
        let may_meet = |pair: (&Part, &Part)| match pair {
            (Part::Name(a), Part::Name(b)) if is_word(a) || is_word(b) => a == b,
            (Part::Keys(a), Part::Keys(b)) => !a.iter().any(|a| b.iter().any(|b| a.0 == b.0 && a.1 != b.1)),
            // An item has many names: its position, its name, and its keys.
            _ => true,
        };
        self.depth() <= other.depth() && self.parts.iter().zip(&other.parts).all(may_meet)
    }

    /// How many steps it has.
    pub fn depth(&self) -> usize {
        self.parts.len()
    }

    /// Whether it agrees with `path` as far as both go. `last` stands in for the value at the path's end.
    fn leads_along(&self, path: &[Step], document: &Value, last: Option<&Value>) -> bool {
        let mut parent = document;
        self.parts.iter().zip(path).zip(1..).all(|((part, step), depth)| {
            let item = last.filter(|_| depth == path.len()).or_else(|| child(parent, step)).unwrap_or(&Value::Null);
            part.names(step, std::mem::replace(&mut parent, item), item)
        })
    }
}

fn expand(parts: &[Part], value: &Value, shape: Shape, path: &mut Vec<Step>, found: &mut Vec<FieldPath>) {
    let Some((part, rest)) = parts.split_first() else { return found.push(FieldPath(path.clone())) };
    let mut children: Vec<(Step, &Value)> = match value {
        Value::List(items) => {
            let steps = shape.steps(items).unwrap_or_else(|| (0..items.len()).map(Step::Index).collect());
            steps.into_iter().zip(items).collect()
        }
        _ => value.entries().iter().map(|(key, entry)| (Step::Field(key.clone()), entry)).collect(),
    };
    children.retain(|(step, item)| part.names(step, value, item));
    let missing = match (part, value) {
        (Part::Name(name), Value::Map(_)) => Some(Step::Field(name.clone())),
        (Part::Name(name), Value::Null) if name.parse::<usize>().is_err() => Some(Step::Field(name.clone())),
        (Part::Keys(keys), Value::List(_) | Value::Null) if rest.is_empty() => Some(Step::Item(keys.clone())),
        (Part::Label(name), Value::List(_) | Value::Null)
            if rest.is_empty() && shape.keys() == ["name"] && name.parse::<usize>().is_err() =>
        {
            Some(Step::Item(vec![("name".into(), name.clone())]))
        }
        _ => None,
    };
    if children.is_empty() {
        children.extend(missing.map(|step| (step, &Value::Null)));
    }
    for (step, item) in children {
        let shape = shape.below(&step, path.is_empty());
        path.push(step);
        expand(rest, item, shape, path, found);
        path.pop();
    }
}
