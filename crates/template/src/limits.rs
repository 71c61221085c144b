//! The bounds that turn a runaway template into an error. All are far above what real templates need.

use std::cell::Cell;

use forelook_yaml as yaml;

use crate::{DictType, Error, ListType, Value};

/// Blocks, parentheses and pipeline stages within one another.
pub const MAX_SYNTAX_DEPTH: usize = 1_000;
/// `include`s of one template within one another. This one is Helm's.
pub const MAX_INCLUDE_RECURSION: usize = 1_001;
/// `include`, `template` and `tpl` calls within one another.
pub const MAX_CALL_DEPTH: usize = 10_000;
/// The stack that calls may use. A thread that renders needs twice this.
pub const MAX_STACK_BYTES: usize = 24 << 20;
/// Steps in one render. A step is a call, a turn of a loop, or the handling of [`BYTES_PER_STEP`] bytes.
pub const MAX_STEPS: u64 = 30_000_000;
pub const BYTES_PER_STEP: usize = 256;
pub(crate) const BYTES_PER_COSTLY_STEP: usize = 8;
const STEPS_PER_COSTLY_CALL: usize = 16;
/// One string, and all the output of one render.
pub const MAX_TEXT_BYTES: usize = 64 << 20;
/// The text given to a function that parses it.
pub const MAX_PARSED_BYTES: usize = 8 << 20;
/// The items of one list, and the nodes of a value that is printed, copied or compared.
pub const MAX_ITEMS: usize = 2_000_000;
/// Lists and maps within one another, in a value that is printed, copied or compared.
pub const MAX_VALUE_DEPTH: u32 = 1_000;
/// Strings, lists and maps that a render has made and still holds.
pub const MAX_HELD_BYTES: usize = 192 << 20;

/// What a render may make before anyone keeps track of what it holds.
const UNTRACKED_BYTES: usize = 32 << 20;
const BYTES_PER_ITEM: usize = size_of::<Value>();
const BYTES_PER_ENTRY: usize = 64;

pub(crate) fn check_text(bytes: usize) -> Result<(), Error> {
    if bytes > MAX_TEXT_BYTES {
        return Err(Error::limit(format!("output size: more than {} MiB of text", MAX_TEXT_BYTES >> 20)));
    }
    Ok(())
}

pub(crate) fn check_items(count: usize) -> Result<(), Error> {
    if count > MAX_ITEMS {
        return Err(Error::limit(format!("value size: more than {MAX_ITEMS} items")));
    }
    Ok(())
}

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

/// The work and memory that one render has used.
#[derive(Default)]
pub(crate) struct Budget {
    steps: u64,
    made_bytes: usize,
    held_bytes: usize,
    /// A second handle on each value made, to learn later whether the template still holds it.
    held: Vec<(Value, usize)>,
    next_sweep: usize,
}

impl Budget {
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.steps += steps as u64;
        if self.steps > MAX_STEPS {
            return Err(Error::limit(format!("template work: more than {MAX_STEPS} steps")));
        }
        Ok(())
    }

    pub fn spend_on_costly_call(&mut self, text_bytes: usize) -> Result<(), Error> {
        if text_bytes > MAX_PARSED_BYTES {
            return Err(Error::limit(format!("value size: more than {} MiB of text to parse", MAX_PARSED_BYTES >> 20)));
        }
        self.spend(STEPS_PER_COSTLY_CALL + text_bytes / BYTES_PER_COSTLY_STEP)
    }

    /// Accounts for a function's result. What it holds was made earlier, unless it is the pieces of a string.
    #[inline]
    pub fn account(&mut self, value: &mut Value) -> Result<(), Error> {
        let bytes = match value {
            Value::Text(text) if !text.is_inline() => {
                check_text(text.len())?;
                text.len()
            }
            Value::List(list) => {
                check_items(list.len())?;
                (list.len() + 4) * BYTES_PER_ITEM
                    + if list.go_type().name == ListType::STRINGS.name { text_bytes(list.iter()) } else { 0 }
            }
            Value::Dict(dict) if dict.go_type().name == DictType::STRINGS.name => {
                dict.len() * BYTES_PER_ENTRY + text_bytes(dict.unrecorded_entries().iter().map(|(_, text)| text))
            }
            Value::Dict(dict) => (dict.len() + 4) * BYTES_PER_ENTRY,
            _ => return self.spend(1),
        };
        if is_unique(value) { self.hold(value, bytes) } else { self.spend(1) }
    }

    /// Accounts for the nodes inside a value that was just parsed or copied.
    pub fn account_nodes(&mut self, value: &Value, nodes: usize) -> Result<(), Error> {
        self.spend(nodes)?;
        if matches!(value, Value::List(_) | Value::Dict(_)) {
            self.hold(value, nodes * BYTES_PER_ENTRY)
        } else {
            Ok(())
        }
    }

    /// Accounts for a key added to a map.
    pub fn account_entry(&mut self) -> Result<(), Error> {
        self.account_lasting(BYTES_PER_ENTRY)
    }

    /// Accounts for memory that lasts as long as the render.
    pub fn account_lasting(&mut self, bytes: usize) -> Result<(), Error> {
        self.held_bytes += bytes;
        self.check_held()
    }

    pub fn refund(&mut self, lasting_bytes: usize) {
        self.held_bytes -= lasting_bytes;
    }

    fn hold(&mut self, value: &Value, bytes: usize) -> Result<(), Error> {
        self.spend(1 + bytes / BYTES_PER_STEP)?;
        self.made_bytes += bytes;
        if self.made_bytes <= UNTRACKED_BYTES {
            return Ok(());
        }
        self.held.push((value.clone(), bytes + BYTES_PER_ENTRY));
        self.held_bytes += bytes + BYTES_PER_ENTRY;
        self.check_held()
    }

    fn check_held(&mut self) -> Result<(), Error> {
        if self.held_bytes <= self.next_sweep {
            return Ok(());
        }
        // Newest first, so that a container lets go of its contents before they are looked at.
        let mut kept = Vec::new();
        while let Some((mut value, bytes)) = self.held.pop() {
            if is_unique(&mut value) {
                self.held_bytes -= bytes;
            } else {
                kept.push((value, bytes));
            }
        }
        kept.reverse();
        self.held = kept;
        self.next_sweep = self.held_bytes + (self.held_bytes / 4).max(1 << 20);
        if self.held_bytes > MAX_HELD_BYTES {
            return Err(Error::limit(format!("template memory: more than {} MiB of values", MAX_HELD_BYTES >> 20)));
        }
        Ok(())
    }
}

pub(crate) fn text_bytes<'v>(values: impl Iterator<Item = &'v Value>) -> usize {
    values.filter_map(Value::as_text).map(|text| text.len()).sum()
}

fn is_unique(value: &mut Value) -> bool {
    match value {
        Value::Text(text) => {
            let mut bytes = ecow::EcoVec::from(std::mem::take(text));
            let is_unique = bytes.is_unique();
            *text = bytes.into();
            is_unique
        }
        Value::List(list) => list.is_unique(),
        Value::Dict(dict) => dict.is_unique(),
        _ => true,
    }
}
