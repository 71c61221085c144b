//! Guards, which give reasons why a path must not be written, and the clearances that pass them.

use std::collections::BTreeMap;
use std::fmt;

use forelook_merge::{Change, Selector};
use forelook_yaml::Value;

use crate::error::{Result, invalid};
use crate::model::{Guard, Origin};

/// The key of the guard that `--protect` sets. It holds a path against merges, and against nothing else.
pub const OVERRIDE: &str = "Override";
const MAX_LENGTH: usize = 128;
const MAX_PER_PATH: usize = 32;
const MAX_PATHS: usize = 1000;

fn check_key(key: &str) -> Result<()> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
    if !key.starts_with(|it: char| it.is_ascii_alphanumeric()) || !key.chars().all(is_allowed) || key.len() > MAX_LENGTH
    {
        return Err(invalid(format!("the guard key {key:?} must have 1 to {MAX_LENGTH} letters, digits, `-` and `_`")));
    }
    match key.to_lowercase().starts_with("confighub-") {
        true => Err(invalid("guard keys that start with confighub- are reserved")),
        false => Ok(()),
    }
}

fn check_value(value: &str) -> Result<()> {
    match value.len() <= MAX_LENGTH && value.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it)) {
        true => Ok(()),
        false => {
            Err(invalid(format!("the guard value {value:?} may have up to {MAX_LENGTH} letters, digits and `-_.`")))
        }
    }
}

/// `KEY=VALUE`.
pub fn parse_reason(text: &str) -> Result<(&str, &str)> {
    let (key, value) = text.split_once('=').ok_or_else(|| invalid(format!("expected KEY=VALUE, not {text:?}")))?;
    check_key(key).and(check_value(value)).map(|()| (key, value))
}

/// The two parts of an object's name in a guard. What is no Kubernetes object has `*` for both.
pub fn names_of(document: &Value) -> [String; 2] {
    let metadata = &document["metadata"];
    match [&document["apiVersion"], &document["kind"], &metadata["namespace"], &metadata["name"]].map(Value::text) {
        ["", ..] | [_, "", ..] => ["*".into(), "*".into()],
        [version, kind, namespace, name] => [format!("{version}/{kind}"), format!("{namespace}/{name}")],
    }
}

impl Guard {
    /// `TYPE:NAME:PATH`, and then as many `=PART`s as `parts`: none, the key, or the key and the value.
    pub(crate) fn parse(text: &str, parts: usize) -> Result<Self> {
        let malformed =
            || invalid(format!("expected TYPE:NAME:PATH{}, not {text:?}", &"=KEY=VALUE"[..[0, 4, 10][parts]]));
        let &[resource_type, name, rest] = &Vec::from_iter(text.splitn(3, ':'))[..] else { return Err(malformed()) };
        // A path has `=` of its own, so these are counted from the end.
        let mut rest = Vec::from_iter(rest.rsplitn(parts + 1, '='));
        if rest.len() <= parts {
            return Err(malformed());
        }
        let [path, key, value] = [(); 3].map(|()| rest.pop().unwrap_or_default().to_owned());
        path.parse::<Selector>().map_err(|error| invalid(format!("the path {path:?} is not valid: {error}")))?;
        if parts > 0 {
            check_key(&key).and(check_value(&value))?;
        }
        Ok(Self { resource_type: resource_type.into(), resource_name: name.into(), path, key, value })
    }

    /// `KEY=VALUE`, which is also the clearance that passes it.
    pub(crate) fn reason(&self) -> String {
        format!("{}={}", self.key, self.value)
    }

    pub(crate) fn selector(&self) -> Option<Selector> {
        self.path.parse().ok()
    }

    /// Whether it is the same guard, whatever its value.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.resource_type, &self.resource_name, &self.key)
            == (&other.resource_type, &other.resource_name, &other.key)
            && self.selector() == other.selector()
    }

    /// The version is left out, so that a new `apiVersion` does not shed a guard.
    pub(crate) fn is_about(&self, document: &Value) -> bool {
        let [resource_type, name] = names_of(document);
        let kind = |resource_type: &str| resource_type.rsplit('/').next().map(String::from);
        (self.resource_type == "*" || kind(&self.resource_type) == kind(&resource_type))
            && (self.resource_name == "*" || self.resource_name == name)
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}={}", self.resource_type, self.resource_name, self.path, self.reason())
    }
}

/// Adds a guard, or gives the one that is there its value.
pub fn add(guards: &mut Vec<Guard>, guard: Guard) -> Result<()> {
    match guards.iter_mut().find(|old| old.is_like(&guard)) {
        Some(old) => *old = guard,
        None => guards.push(guard),
    }
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    guards.iter().for_each(|it| *counts.entry((&it.resource_name, &it.path)).or_default() += 1);
    match counts.len() > MAX_PATHS || counts.values().any(|count| *count > MAX_PER_PATH) {
        true => Err(invalid(format!("a Unit may have {MAX_PER_PATH} guards on each of {MAX_PATHS} paths"))),
        false => Ok(()),
    }
}

enum Entry {
    Exists,
    In(Vec<String>),
    NotIn(Vec<String>),
    DoesNotExist,
}

#[derive(Default)]
pub struct Clearance(Vec<(String, Entry)>);

impl Clearance {
    pub fn parse(texts: &[String]) -> Result<Self> {
        let entry = |text: &String| {
            let values =
                |list: &str| list.split(';').map(|it| check_value(it).map(|()| it.into())).collect::<Result<_>>();
            let (key, entry) = match (text.strip_prefix('!'), text.split_once('=')) {
                (Some(key), None) => (key, Entry::DoesNotExist),
                (_, Some((key, list))) if let Some(key) = key.strip_suffix('!') => (key, Entry::NotIn(values(list)?)),
                (_, Some((key, list))) => (key, Entry::In(values(list)?)),
                (None, None) => (text.as_str(), Entry::Exists),
            };
            check_key(key).map(|()| (key.to_owned(), entry))
        };
        texts.iter().map(entry).collect::<Result<_>>().map(Self).map_err(|error| error.about("--clearance"))
    }

    /// The position of the first entry that would clear something which `widest` does not.
    pub fn first_beyond(&self, widest: &Self) -> Option<usize> {
        let is_within = |(key, entry): &(String, Entry)| match entry {
            Entry::DoesNotExist => true,
            Entry::In(values) => values.iter().all(|value| {
                widest.clears(&Guard { key: key.clone(), value: value.clone(), ..Guard::default() }, Origin::Upload)
            }),
            Entry::Exists | Entry::NotIn(_) => {
                let own = || widest.0.iter().filter(|(own, _)| own == key).map(|(_, entry)| entry);
                let covers = |wide: &Entry| match (wide, entry) {
                    (Entry::NotIn(barred), Entry::NotIn(spared)) => barred.iter().all(|it| spared.contains(it)),
                    (wide, _) => matches!(wide, Entry::Exists),
                };
                own().any(covers) && !own().any(|wide| matches!(wide, Entry::DoesNotExist))
            }
        };
        self.0.iter().position(|entry| !is_within(entry))
    }

    /// `origin` is that of the write: only uploads and promotions are held by protection.
    pub fn clears(&self, guard: &Guard, origin: Origin) -> bool {
        let entries = || self.0.iter().filter(|(key, _)| *key == guard.key).map(|(_, entry)| entry);
        let clears = |entry: &Entry| match entry {
            Entry::Exists => true,
            Entry::In(values) => values.contains(&guard.value),
            Entry::NotIn(values) => !values.contains(&guard.value),
            Entry::DoesNotExist => false,
        };
        let is_exempt = guard.key == OVERRIDE && !matches!(origin, Origin::Upload | Origin::Upstream);
        !entries().any(|entry| matches!(entry, Entry::DoesNotExist)) && (is_exempt || entries().any(clears))
    }

    /// A guard that withholds the change. In a Unit of one object, each guard is that object's, even after a rename.
    pub fn obstacle<'g>(&self, guards: &'g [Guard], change: &Change, origin: Origin) -> Option<&'g Guard> {
        let own = guards.iter().filter(|guard| change.place.resource.is_empty() || guard.is_about(&change.document));
        let mut touched =
            Vec::from_iter(own.filter_map(|it| Some((it, it.selector().filter(|it| it.is_touched_by(change))?))));
        touched.sort_by_key(|(_, selector)| selector.depth());
        // Of those above the change with one key, the nearest counts. Those below it all do.
        let (above, below): (Vec<_>, Vec<_>) =
            touched.iter().partition(|it| it.1.covers(&change.place.path, &change.document));
        let nearest: BTreeMap<_, _> = above.iter().map(|(guard, _)| (&guard.key, *guard)).collect();
        nearest.into_values().chain(below.iter().map(|(guard, _)| *guard)).find(|guard| !self.clears(guard, origin))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_is_split_at_its_last_equals_signs() {
        let guard = Guard::parse("apps/v1/Deployment:shop/cart:spec.containers.?name=app.image=team=sre", 2).unwrap();
        assert_eq!([&guard.path, &guard.key, &guard.value], ["spec.containers.?name=app.image", "team", "sre"]);
        for text in ["a:b", "a:b:c=key", "a:b:c=confighub-x=y", "a:b:c=-x=y", "a:b:c=x=no spaces"] {
            assert!(Guard::parse(text, 2).is_err(), "{text}");
        }
    }

    #[test]
    fn a_clearance_is_within_another_only_if_it_clears_no_more() {
        let parse = |list: &str| Clearance::parse(&Vec::from_iter(list.split(' ').map(String::from))).unwrap();
        let is_within = |asked: &str| parse(asked).first_beyond(&parse("any team=db;sre zone!=eu")).is_none();
        assert!(["any", "any!=x", "team=sre", "!other", "zone=us", "zone!=eu;us"].into_iter().all(is_within));
        assert!(
            !["team", "team!=db", "team=db;web", "other=x", "zone", "zone=eu", "zone!=us"].into_iter().any(is_within)
        );
    }

    #[test]
    fn each_form_of_clearance_clears_what_it_says() {
        let guard = Guard { key: "team".into(), value: "sre".into(), ..Guard::default() };
        let clears = |list: &str| {
            let texts = Vec::from_iter(list.split_whitespace().map(String::from));
            Clearance::parse(&texts).unwrap().clears(&guard, Origin::Edit)
        };
        assert!(["team", "team=db;sre", "team!=db", "other team"].into_iter().all(clears));
        assert!(!["", "other", "team=db", "team!=db;sre", "team !team", "!other"].into_iter().any(clears));
    }
}
