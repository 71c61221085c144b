//! The fields of an object that must not be stored: those whose value is unknown, and those that a secret went into.

use std::collections::BTreeMap;

use forelook_object::{FieldPath, Object, Secrecy, Step};
use forelook_render::data_entries;
use forelook_render::secrecy::{holds_placeholder, placeholders_in};
use forelook_yaml::Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Placeholder,
    StandIn,
    Secret,
}

impl Flaw {
    pub fn description(self) -> &'static str {
        match self {
            Self::Placeholder => "a placeholder for a value that cannot be read here is in",
            Self::StandIn => "a random value, the time or an encoded placeholder is in",
            Self::Secret => "a secret value went into",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Placeholder => "give the value with --supply or, for a tazuna.yaml, with --var",
            Self::StandIn => "set the value that the chart would make up, or supply the one that it lacks",
            Self::Secret => "refer to a Secret there, or pass --allow-secret-values to print it",
        }
    }
}

/// The paths that have each flaw, as they are once `view` has been applied. No path holds a secret.
pub fn find(object: &Object, allows_secrets: bool, view: impl Fn(&Value) -> Value) -> BTreeMap<Flaw, Vec<String>> {
    let (value, rerolled) = (view(&object.value), object.rerolled.as_ref().map(&view));
    let altered = match &object.secrecy {
        Secrecy::DiffersFrom(altered) if !allows_secrets => view(altered),
        Secrecy::Whole if !allows_secrets => Value::Null,
        _ => value.clone(),
    };
    let mut search = Search::default();
    search.visit(&value, rerolled.as_ref().unwrap_or(&value), &altered);
    if value["kind"].text() == "Secret" && search.found.is_empty() && holds_placeholder(&data_entries(&value).into()) {
        search.found.insert(Flaw::Placeholder, vec!["data".into()]);
    }
    search.found
}

#[derive(Default)]
struct Search {
    path: FieldPath,
    found: BTreeMap<Flaw, Vec<String>>,
}

impl Search {
    /// `rerolled` had other stand-ins and placeholders, and `altered` other secrets.
    fn visit(&mut self, value: &Value, rerolled: &Value, altered: &Value) {
        let (is_unknown, is_secret) = (!has_same_shape(value, rerolled), !has_same_shape(value, altered));
        if is_secret {
            self.note(Flaw::Secret);
        }
        if has_placeholder(value.text()) || value.entries().iter().any(|(key, _)| has_placeholder(key)) {
            self.note(Flaw::Placeholder);
        } else if is_unknown {
            self.note(Flaw::StandIn);
        }
        if is_secret || is_unknown {
            return;
        }
        for (key, child) in value.entries() {
            self.below(Step::Field(key.clone()), child, &rerolled[key], &altered[key]);
        }
        for (at, item) in value.items().iter().enumerate() {
            self.below(Step::Index(at), item, &rerolled.items()[at], &altered.items()[at]);
        }
    }

    fn below(&mut self, step: Step, value: &Value, rerolled: &Value, altered: &Value) {
        self.path.0.push(step);
        self.visit(value, rerolled, altered);
        self.path.0.pop();
    }

    fn note(&mut self, flaw: Flaw) {
        let path = if self.path.0.is_empty() { "the object as a whole".into() } else { self.path.to_string() };
        self.found.entry(flaw).or_default().push(path);
    }
}

fn has_placeholder(text: &str) -> bool {
    placeholders_in(text).next().is_some()
}

/// Whether two maps have the same keys, two lists the same length, or two scalars the same value.
fn has_same_shape(value: &Value, other: &Value) -> bool {
    match (value, other) {
        (Value::Map(map), Value::Map(other)) => {
            map.len() == other.len() && map.iter().all(|(key, _)| other.contains_key(key))
        }
        (Value::List(items), Value::List(others)) => items.len() == others.len(),
        _ => value == other,
    }
}
