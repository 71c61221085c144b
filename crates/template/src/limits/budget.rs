//! The work and memory of a whole render.

use super::{BYTES_PER_COSTLY_STEP, BYTES_PER_ENTRY, BYTES_PER_STEP, MAX_HELD_BYTES, MAX_PARSED_BYTES, MAX_STEPS};
use super::{check_items, check_text};
use crate::{Dict, DictType, Error, ListType, Value};

const STEPS_PER_COSTLY_CALL: usize = 16;
/// What a render may make before anyone keeps track of what it holds.
const UNTRACKED_BYTES: usize = 32 << 20;
const BYTES_PER_ITEM: usize = size_of::<Value>();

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

    /// Accounts for an item added to a list where it stands.
    pub fn account_item(&mut self) -> Result<(), Error> {
        self.spend(1)?;
        self.account_lasting(BYTES_PER_ITEM)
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
        let (mut kept, mut newer_handles) =
            (Vec::<(Value, usize)>::new(), foldhash::HashMap::<usize, usize>::default());
        while let Some((mut value, mut bytes)) = self.held.pop() {
            // Each merge into a map adds a handle, and two of those would keep each other for ever.
            let address = value.as_dict().map(Dict::address);
            if let Some(newer) = address.and_then(|address| newer_handles.remove(&address)) {
                let (_, more_bytes) = std::mem::take(&mut kept[newer]);
                bytes += more_bytes;
            }
            if is_unique(&mut value) {
                self.held_bytes -= bytes;
            } else {
                newer_handles.extend(address.map(|address| (address, kept.len())));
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
