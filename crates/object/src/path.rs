//! Where a field lies in an object, and patterns that select fields.

use std::fmt;
use std::str::FromStr;

use forelook_yaml::{Str, Value};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Field(Str),
    /// A list item, by position.
    Index(usize),
    /// A list item, by the names and values of the fields that identify it.
    Item(Vec<(Str, Str)>),
}

/// Written as `spec.containers[app].args[0]`, or `metadata.labels["example.com/tier"]`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    pub fn of_fields(names: impl IntoIterator<Item = impl Into<Str>>) -> Self {
        Self(names.into_iter().map(|name| Step::Field(name.into())).collect())
    }

    /// The steps that follow the fields of `dotted`, if the path starts with them.
    pub fn below(&self, dotted: &str) -> Option<&[Step]> {
        dotted.split('.').try_fold(self.0.as_slice(), |steps, name| match steps {
            [Step::Field(field), rest @ ..] if field == name => Some(rest),
            _ => None,
        })
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_/".contains(c));
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Field(name) if !is_bare(name) => write!(f, "[\"{name}\"]")?,
                Step::Field(name) if position == 0 => f.write_str(name)?,
                Step::Field(name) => write!(f, ".{name}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Item(keys) => {
                    write!(f, "[{}]", keys.iter().map(|(_, value)| value.as_str()).collect::<Vec<_>>().join("/"))?;
                }
            }
        }
        Ok(())
    }
}

/// The value at a path of plain field names, such as `spec.template`, or null.
pub fn value_at<'v>(value: &'v Value, dotted: &str) -> &'v Value {
    dotted.split('.').fold(value, |value, name| &value[name])
}

/// Selects fields. It is written as a [`FieldPath`] is, where `*` stands for any field or item, and an item is
/// picked by its position or its `name`. A key that holds dots needs no quotes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldPattern(Vec<Str>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected a field path such as spec.replicas or spec.containers[*].env")]
pub struct InvalidPattern;

impl FromStr for FieldPattern {
    type Err = InvalidPattern;

    fn from_str(text: &str) -> Result<Self, InvalidPattern> {
        let mut parts = Vec::new();
        let mut rest = text;
        loop {
            let (part, after) = match rest.strip_prefix('[') {
                Some(inner) => inner.strip_prefix('"').map_or_else(|| inner.split_once(']'), |q| q.split_once("\"]")),
                None => Some(rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()))),
            }
            .filter(|(part, _)| !part.is_empty())
            .ok_or(InvalidPattern)?;
            parts.push(part.into());
            if after.is_empty() {
                return Ok(Self(parts));
            }
            rest = after.strip_prefix('.').unwrap_or(after);
        }
    }
}

impl FieldPattern {
    /// Removes what the pattern selects, and any map that this leaves empty.
    pub fn remove_from(&self, value: &mut Value) {
        remove(value, &self.0);
    }
}

/// Returns whether `value` is to be removed from its parent.
fn remove(value: &mut Value, parts: &[Str]) -> bool {
    let Some((first, rest)) = parts.split_first() else { return true };
    match value {
        Value::Map(map) if !map.is_empty() => {
            map.retain(|key, entry| !after_key(key, parts).is_some_and(|rest| remove(entry, rest)));
            map.is_empty()
        }
        Value::List(items) => {
            let mut positions = 0_usize..;
            items.retain(|item| {
                let is_at_position = positions.next() == first.parse().ok();
                let is_selected = first == "*" || is_at_position || item["name"].text() == first.as_str();
                !(is_selected && remove(item, rest))
            });
            false
        }
        _ => false,
    }
}

/// The parts that are left once those that spell `key` are taken.
fn after_key<'p>(key: &str, parts: &'p [Str]) -> Option<&'p [Str]> {
    let (first, rest) = parts.split_first()?;
    if first == "*" || first == key {
        return Some(rest);
    }
    after_key(key.strip_prefix(first.as_str())?.strip_prefix('.')?, rest)
}

#[cfg(test)]
mod tests {
    use forelook_yaml::json;

    use super::*;

    fn without(pattern: &str, text: &str) -> String {
        let mut value = json::parse(text).unwrap();
        pattern.parse::<FieldPattern>().unwrap().remove_from(&mut value);
        json::to_string(&value, json::Format::COMPACT)
    }

    #[test]
    fn paths_quote_only_the_keys_that_need_it() {
        let mut path = FieldPath::of_fields(["spec", "a.b/c"]);
        path.0.extend([
            Step::Item(vec![("port".into(), "53".into()), ("protocol".into(), "UDP".into())]),
            Step::Index(2),
        ]);
        assert_eq!(path.to_string(), r#"spec["a.b/c"][53/UDP][2]"#);
    }

    #[test]
    fn patterns_select_keys_with_dots_whether_quoted_or_not() {
        for pattern in [r#"labels["a.b/c"]"#, "labels.a.b/c", "*[a.b/c]"] {
            assert_eq!(without(pattern, r#"{"labels":{"a.b/c":1,"a":2}}"#), r#"{"labels":{"a":2}}"#);
        }
    }

    #[test]
    fn patterns_select_items_by_name_position_or_star() {
        let text = r#"{"l":[{"name":"a","x":1},{"name":"b","x":2}]}"#;
        assert_eq!(without("l[b]", text), r#"{"l":[{"name":"a","x":1}]}"#);
        assert_eq!(without("l[0].x", text), r#"{"l":[{"name":"a"},{"name":"b","x":2}]}"#);
        assert_eq!(without("l[*].x", text), r#"{"l":[{"name":"a"},{"name":"b"}]}"#);
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in ["", "a..b", "a.", "a[", "a[]", r#"a["b]"#] {
            assert_eq!(pattern.parse::<FieldPattern>(), Err(InvalidPattern), "{pattern}");
        }
    }
}
