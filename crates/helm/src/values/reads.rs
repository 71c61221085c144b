//! Which values a render read.

use std::collections::BTreeMap;

use forelook_template::Reads;
use forelook_yaml::{Map, Str, Value};

/// Paths below `.Values`. It errs towards "read": ranging over a map, merging it or writing it out reads all of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ValuesRead {
    is_whole: bool,
    children: BTreeMap<Str, ValuesRead>,
}

impl ValuesRead {
    pub(crate) fn add_all(&mut self, reads: &Reads) {
        reads.for_each(&mut Vec::new(), &mut |path, is_whole| self.add(path, is_whole));
    }

    pub(crate) fn add(&mut self, path: &[impl AsRef<str>], is_whole: bool) {
        let node = path.iter().fold(self, |node, key| node.children.entry(key.as_ref().into()).or_default());
        node.is_whole |= is_whole;
    }

    /// A subchart's reading of `global` counts for its parent's too.
    pub(crate) fn credit_globals(&mut self, subchart_path: &[Str]) {
        let Some((name, parent_path)) = subchart_path.split_last() else { return };
        let Some(parent) = parent_path.iter().try_fold(self, |node, key| node.children.get_mut(key)) else { return };
        let Some(subchart) = parent.children.get(name) else { return };
        let whole = subchart.is_whole.then(|| Self { is_whole: true, ..Self::default() });
        if let Some(globals) = whole.or_else(|| subchart.children.get("global").cloned()) {
            parent.children.entry("global".into()).or_default().absorb(globals);
        }
    }

    fn absorb(&mut self, other: Self) {
        self.is_whole |= other.is_whole;
        other.children.into_iter().for_each(|(key, child)| self.children.entry(key).or_default().absorb(child));
    }

    /// The outermost paths in `values` of which nothing was read.
    pub fn unread(&self, values: &Map) -> Vec<Vec<Str>> {
        let below = |(key, value): &(Str, Value)| {
            let paths = match (self.children.get(key), value) {
                (None, _) => vec![Vec::new()],
                (Some(child), Value::Map(map)) => child.unread(map),
                (Some(_), _) => Vec::new(),
            };
            paths.into_iter().map(|path| [vec![key.clone()], path].concat()).collect::<Vec<_>>()
        };
        values.iter().filter(|_| !self.is_whole).flat_map(below).collect()
    }
}
