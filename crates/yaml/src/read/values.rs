//! Builds [`Value`]s: types scalars, follows aliases and merges `<<`.

use std::ops::Range;

use base64::Engine;
use foldhash::HashMap;
use forelook_golang::float;

use super::MAX_DEPTH;
use super::builder::{Builder, Leaf, Properties};
use super::spelling;
use crate::{Dialect, Error, Map, Str, Style, Value, resolve_plain, timestamp};

/// How much text the aliases of one stream may stand for.
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// The parts of a document to build.
#[derive(Debug)]
pub enum Keep<'k> {
    All,
    Nothing,
    /// These keys of a map, or of each map in a list. Other keys may be present too.
    Keys(&'k [(&'k str, Keep<'k>)]),
}

pub(super) struct ValueBuilder<'t> {
    text: &'t str,
    dialect: Dialect,
    /// What to keep of the next node.
    keep: &'t Keep<'t>,
    /// The children of all open collections, so that each is allocated once, at its final size.
    items: Vec<Value>,
    entries: Vec<(Str, Value)>,
    /// `None` while the anchored collection is still open.
    anchors: HashMap<&'t str, Option<Value>>,
    depth: usize,
    written_nodes: usize,
    aliased: Size,
}

pub(super) struct Open<'t> {
    anchor: &'t str,
    first_child: usize,
    keep: &'t Keep<'t>,
    outer_keep: &'t Keep<'t>,
    /// Where the pending key is, if it is `<<`.
    merge_key: Option<usize>,
    /// What `<<` brought in, for the dialect in which it never overrides.
    fallbacks: Vec<Map>,
    /// In the same dialect, the keys that are not strings.
    non_strings: Vec<Str>,
}

#[derive(Default)]
struct Size {
    nodes: usize,
    bytes: usize,
}

impl Size {
    /// Adds `value`, and gives its height.
    fn add(&mut self, value: &Value) -> usize {
        self.nodes += 1;
        let heights = match value {
            Value::List(items) => items.iter().map(|item| self.add(item)).max(),
            Value::Map(map) => {
                self.nodes += map.len();
                self.bytes += map.keys().map(Str::len).sum::<usize>();
                map.values().map(|value| self.add(value)).max()
            }
            scalar => {
                self.bytes += if let Value::Str(text) | Value::Verbatim(text) = scalar { text.len() } else { 0 };
                None
            }
        };
        heights.map_or(0, |height| height + 1)
    }
}

impl<'t> ValueBuilder<'t> {
    pub fn new(text: &'t str, dialect: Dialect, keep: &'t Keep<'t>) -> Self {
        let (items, entries, anchors, aliased) = Default::default();
        Self { text, dialect, keep, items, entries, anchors, depth: 0, written_nodes: 0, aliased }
    }

    #[inline]
    fn plain(&self, text: &str, at: usize) -> Result<Value, Error> {
        let typed = resolve_plain(text, self.dialect);
        if self.dialect == Dialect::Kubernetes {
            if matches!(typed, Some(Value::Float(number)) if !number.is_finite()) {
                return Err(Error::new(self.text, at, "infinity and NaN have no JSON form; quote the value"));
            }
            return Ok(typed.unwrap_or_else(|| text.into()));
        }
        let is_usual_spelling = match &typed {
            None => true,
            Some(Value::Null) => text.is_empty(),
            Some(Value::Bool(_)) => matches!(text, "true" | "false"),
            Some(Value::Int(_) | Value::Uint(_)) => {
                text == "0"
                    || (text.trim_start_matches('-').starts_with(|first| ('1'..='9').contains(&first))
                        && !text.contains('_'))
            }
            Some(_) => false,
        };
        Ok(if is_usual_spelling { typed.unwrap_or_else(|| text.into()) } else { Value::Verbatim(text.into()) })
    }

    #[cold]
    fn tagged(&self, tag: &str, text: &str, style: Style, at: usize) -> Result<Value, Error> {
        let long_form = || tag.strip_prefix("!<tag:yaml.org,2002:")?.strip_suffix('>');
        let name = tag.strip_prefix("!!").or_else(long_form).unwrap_or_default();
        match (name, resolve_plain(text, self.dialect)) {
            _ if tag == "!" && style == Style::Plain && self.dialect == Dialect::Kustomize => self.plain(text, at),
            ("null", Some(Value::Null)) => self.plain(text, at),
            ("bool", Some(value @ Value::Bool(_))) | ("int", Some(value @ (Value::Int(_) | Value::Uint(_)))) => {
                Ok(value)
            }
            ("float", Some(Value::Int(number))) => Ok(Value::Float(number as f64)),
            ("float", Some(Value::Float(_))) => self.plain(text, at),
            ("timestamp", _) if timestamp::normalize(text).is_some() => self.plain(text, at),
            ("null" | "bool" | "int" | "float" | "timestamp", _) => {
                Err(Error::new(self.text, at, format!("the value does not fit its tag `{tag}`")))
            }
            ("binary", _) => match base64::prelude::BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")) {
                Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).as_ref().into()),
                Err(_) => Err(Error::new(self.text, at, "a `!!binary` value must be base64")),
            },
            _ => Ok(text.into()),
        }
    }

    fn alias(&mut self, name: &str, at: usize) -> Result<Value, Error> {
        let error = |message: String| Err(Error::new(self.text, at, message));
        let value = match self.anchors.get(name) {
            Some(Some(value)) => value,
            Some(None) => return error(format!("the anchor `{name}` contains itself")),
            None => return error("this alias names no anchor above it; quote a value that starts with `*`".into()),
        };
        if self.depth + self.aliased.add(value) > MAX_DEPTH {
            return error(format!("nesting is deeper than the limit of {MAX_DEPTH} levels"));
        }
        // go-yaml's rule: aliases may make up 99% of a small document, falling to 10% of a huge one.
        let total = (self.written_nodes + self.aliased.nodes) as f64;
        let allowed_share = 0.99 - 0.89 * ((total - 4e5) / 3.6e6).clamp(0.0, 1.0);
        if (total > 1000.0 && self.aliased.nodes as f64 > allowed_share * total)
            || self.aliased.bytes > MAX_ALIASED_BYTES
        {
            return error("aliases expand past the limit on alias expansion".into());
        }
        Ok(value.clone())
    }

    #[inline]
    fn build_leaf(&mut self, properties: Properties<'t>, leaf: &Leaf, at: usize) -> Result<Value, Error> {
        let value = match *leaf {
            Leaf::Alias(name) => return self.alias(name, at),
            Leaf::Scalar(text, style) if !properties.tag.is_empty() => self.tagged(properties.tag, text, style, at)?,
            Leaf::Scalar(text, Style::Plain) => self.plain(text, at)?,
            Leaf::Scalar(text, _) if self.dialect == Dialect::Kubernetes => text.into(),
            Leaf::Scalar(text, Style::Folded) => spelling::marked('>', text),
            Leaf::Scalar(text, _) => Value::quoted(text),
        };
        Ok(self.anchored(properties.anchor, value))
    }

    #[inline]
    fn anchored(&mut self, anchor: &'t str, value: Value) -> Value {
        if !anchor.is_empty() {
            self.anchors.insert(anchor, Some(value.clone()));
        }
        value
    }

    /// A key as the string that JSON needs.
    fn key_text(&self, key: Value, at: usize) -> Result<Str, Error> {
        Ok(match key {
            Value::Str(text) => text,
            Value::Verbatim(text) => text.strip_prefix(['"', '>']).unwrap_or(&text).into(),
            Value::Bool(flag) => flag.to_string().into(),
            Value::Int(number) => number.to_string().into(),
            Value::Float(number) => float::shortest_g(number as f32).into(),
            other => return Err(Error::new(self.text, at, format!("{} cannot be a key; quote it", other.kind()))),
        })
    }

    #[inline]
    fn open(&mut self, properties: Properties<'t>, first_child: usize) -> Open<'t> {
        let outer_keep = self.keep;
        if !properties.anchor.is_empty() {
            self.anchors.insert(properties.anchor, None);
            self.keep = &Keep::All;
        }
        self.depth += 1;
        self.written_nodes += 1;
        let (anchor, keep) = (properties.anchor, self.keep);
        Open { anchor, first_child, keep, outer_keep, merge_key: None, fallbacks: Vec::new(), non_strings: Vec::new() }
    }

    #[inline]
    fn close(&mut self, open: &Open<'t>, value: Value) -> Value {
        self.keep = open.outer_keep;
        self.depth -= 1;
        // An anchor of the same name inside this collection is the later one, and stays.
        if !open.anchor.is_empty() && self.anchors.get(open.anchor) == Some(&None) {
            return self.anchored(open.anchor, value);
        }
        value
    }

    #[cold]
    fn merge(&mut self, map: &mut Open, source: &Value, at: usize) -> Result<(), Error> {
        // Of several maps, the first wins.
        for source in source.as_list().unwrap_or(std::slice::from_ref(source)).iter().rev() {
            let Some(source) = source.as_map() else {
                return Err(Error::new(self.text, at, "`<<` needs a map or a list of maps"));
            };
            match self.dialect {
                Dialect::Kubernetes => self.entries.extend(source.iter().cloned()),
                Dialect::Kustomize => map.fallbacks.push(source.clone()),
            }
        }
        Ok(())
    }
}

impl<'t> Builder<'t> for ValueBuilder<'t> {
    type Node = Value;
    type Open = Open<'t>;

    #[inline]
    fn wants_text(&self) -> bool {
        !matches!(self.keep, Keep::Nothing)
    }

    #[inline]
    fn leaf(&mut self, properties: Properties<'t>, leaf: Leaf, span: Range<usize>) -> Result<Value, Error> {
        self.written_nodes += 1;
        // Untagged, only the likes of `.inf` can be an error.
        let cannot_fail =
            matches!(leaf, Leaf::Scalar(text, _) if !matches!(text.as_bytes(), [b'.', ..] | [_, b'.', ..]));
        if !self.wants_text() && properties.is_empty() && cannot_fail {
            return Ok(Value::Null);
        }
        self.build_leaf(properties, &leaf, span.start)
    }

    #[inline]
    fn open_list(&mut self, properties: Properties<'t>, _: usize) -> Open<'t> {
        self.open(properties, self.items.len())
    }

    #[inline]
    fn item(&mut self, _: &mut Open, item: Value) {
        if self.wants_text() {
            self.items.push(item);
        }
    }

    fn close_list(&mut self, list: Open<'t>, flow_end: Option<usize>) -> Value {
        if flow_end.is_some() && self.dialect == Dialect::Kustomize {
            self.items[list.first_child..].iter_mut().for_each(spelling::quote_time_of_day);
        }
        let items = self.items.drain(list.first_child..).collect();
        self.close(&list, items)
    }

    #[inline]
    fn open_map(&mut self, properties: Properties<'t>, _: usize) -> Open<'t> {
        self.open(properties, self.entries.len())
    }

    #[inline]
    fn key(
        &mut self,
        map: &mut Open<'t>,
        properties: Properties<'t>,
        key: Leaf,
        span: Range<usize>,
    ) -> Result<(), Error> {
        self.written_nodes += 1;
        let built;
        let name = match key {
            Leaf::Scalar("<<", style)
                if (style == Style::Plain && properties.tag.is_empty()) || properties.tag == "!!merge" =>
            {
                map.merge_key = Some(span.start);
                self.keep = &Keep::All;
                return Ok(());
            }
            Leaf::Scalar(text, style)
                if properties.is_empty()
                    && (style != Style::Plain
                        || self.dialect == Dialect::Kustomize
                        || resolve_plain(text, self.dialect).is_none()) =>
            {
                if self.dialect == Dialect::Kustomize
                    && style == Style::Plain
                    && resolve_plain(text, self.dialect).is_some()
                {
                    map.non_strings.push(text.into());
                }
                text
            }
            _ => {
                let value = self.build_leaf(properties, &key, span.start)?;
                built = self.key_text(value, span.start)?;
                &built
            }
        };
        self.keep = match map.keep {
            Keep::Keys(keys) => {
                keys.iter().find(|(wanted, _)| *wanted == name).map_or(&Keep::Nothing, |(_, keep)| keep)
            }
            all_or_nothing => all_or_nothing,
        };
        if self.wants_text() {
            self.entries.push((name.into(), Value::Null));
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, map: &mut Open<'t>, value: Value) -> Result<(), Error> {
        if let Some(at) = map.merge_key.take() {
            return self.merge(map, &value, at);
        }
        if self.wants_text()
            && let Some((_, pending)) = self.entries.last_mut()
        {
            *pending = value;
        }
        Ok(())
    }

    fn close_map(&mut self, mut open: Open<'t>, flow_end: Option<usize>) -> Result<Value, Error> {
        let entries = &mut self.entries[open.first_child..];
        let mut has_repeats = false;
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            has_repeats = entries.windows(2).any(|pair| pair[0].0 == pair[1].0);
        }
        let mut map = if self.dialect == Dialect::Kustomize && (has_repeats || !open.non_strings.is_empty()) {
            open.non_strings.sort();
            spelling::map_with_bad_keys(self.entries.drain(open.first_child..).as_slice(), &open.non_strings)
        } else if has_repeats {
            self.entries.drain(open.first_child..).collect()
        } else {
            Map::from_sorted(self.entries.drain(open.first_child..).collect())
        };
        if !open.fallbacks.is_empty() {
            map = open.fallbacks.iter().flatten().cloned().chain(map).collect();
        }
        map.flow = flow_end.is_some() && self.dialect == Dialect::Kustomize;
        Ok(self.close(&open, map.into()))
    }
}
