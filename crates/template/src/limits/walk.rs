//! The size and depth of one value.

use std::cell::Cell;

use forelook_yaml as yaml;

use super::{BYTES_PER_ENTRY, MAX_VALUE_DEPTH, check_items, check_text};
use crate::Error;

/// Bounds a walk over a value, which may hold itself, or one part many times over.
#[derive(Default)]
pub(crate) struct Walk {
    depth: Cell<u32>,
    nodes: Cell<usize>,
    bytes: Cell<usize>,
    indentation: Cell<usize>,
}

pub(crate) struct Level<'w>(&'w Walk);

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.depth.update(|depth| depth - 1);
    }
}

impl Walk {
    /// Counts a node, which stays open until the result is dropped.
    pub fn enter(&self) -> Result<Level<'_>, Error> {
        if self.depth.get() == MAX_VALUE_DEPTH {
            let problem = format!("value nesting: more than {MAX_VALUE_DEPTH} levels, or a map that holds itself");
            return Err(Error::limit(problem));
        }
        self.nodes.update(|nodes| nodes + 1);
        check_items(self.nodes.get())?;
        // Indentation makes the written form of a node grow with its depth.
        self.count_bytes(self.depth.get() as usize)?;
        self.depth.update(|depth| depth + 1);
        Ok(Level(self))
    }

    pub fn count_bytes(&self, count: usize) -> Result<(), Error> {
        self.bytes.update(|bytes| bytes + count);
        check_text(self.bytes.get())
    }

    /// Counts a string or key of the open node, as it would be written.
    pub fn count_text(&self, text: &str) -> Result<(), Error> {
        self.count_bytes(text.len())?;
        self.indentation.update(|bytes| bytes + yaml::indentation_of(text, self.depth.get() as usize));
        check_text(self.indentation.get())
    }

    pub fn count_tree(&self, map: &yaml::Map) -> Result<(), Error> {
        map.iter().try_for_each(|(key, value)| self.count_text(key).and_then(|()| self.count_node(value)))
    }

    pub fn count_node(&self, node: &yaml::Value) -> Result<(), Error> {
        let _level = self.enter()?;
        match node {
            yaml::Value::Map(map) => self.count_tree(map),
            yaml::Value::List(items) => items.iter().try_for_each(|item| self.count_node(item)),
            _ => self.count_text(node.text()),
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes.get()
    }

    /// The size of all that was walked, in nodes.
    pub fn weight(&self) -> usize {
        self.nodes.get() + self.bytes.get() / BYTES_PER_ENTRY
    }
}
