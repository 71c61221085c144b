//! Bounds on a build, far above real use, so that a hostile kustomization ends in a quick refusal.

use std::cell::Cell;

use forelook_yaml::{Value, indentation_of};

use crate::error::{Result, fail};

/// Kustomizations within kustomizations.
pub const BASE_DEPTH: usize = 100;
/// Kustomizations read in one build, counting each time that a base is used.
const KUSTOMIZATIONS: usize = 20_000;
/// Objects and patches read or generated in one build.
pub const OBJECTS: usize = 100_000;
/// Levels of maps and lists in an object.
pub const NESTING: usize = 1_000;
/// Items in a list that a patch merges by key, where that takes quadratic time.
pub const MERGED_ITEMS: usize = 5_000;
/// The size in memory of all that a build reads, generates and copies.
const MEBIBYTES: usize = 384;
/// The spaces that would start its lines as YAML, which take no memory until then.
const INDENTATION_MEBIBYTES: usize = 192;

const ENTRY_SIZE: usize = 40;
const ALLOCATION_SIZE: usize = 32;

pub fn check_nesting(depth: usize) -> Result<()> {
    if depth > NESTING {
        fail!("an object passes the limit of {NESTING} levels of nesting");
    }
    Ok(())
}

/// Refuses a text whose tree could pass the limit by itself, before that tree is built.
pub fn check_before_parsing(text: &[u8]) -> Result<()> {
    let size = |byte: &u8| match byte {
        b',' | b'\n' => 2 * ENTRY_SIZE,
        b'{' | b'[' | b'-' | b':' => ENTRY_SIZE + ALLOCATION_SIZE,
        _ => 1,
    };
    if text.len() > 1 << 20 && text.iter().map(size).sum::<usize>() > MEBIBYTES << 20 {
        fail!("read as YAML, this file could pass the limit of {MEBIBYTES} MiB of data");
    }
    Ok(())
}

#[derive(Debug, Default)]
pub struct Budget {
    kustomizations: Cell<usize>,
    objects: Cell<usize>,
    bytes: Cell<usize>,
    indentation: Cell<usize>,
}

fn exceeds(counter: &Cell<usize>, amount: usize, limit: usize) -> bool {
    counter.set(counter.get().saturating_add(amount));
    counter.get() > limit
}

impl Budget {
    pub fn count_kustomization(&self) -> Result<()> {
        if exceeds(&self.kustomizations, 1, KUSTOMIZATIONS) {
            fail!("the build passes the limit of {KUSTOMIZATIONS} kustomizations; are bases included over and over?");
        }
        Ok(())
    }

    pub fn count_object(&self, object: &Value) -> Result<()> {
        if exceeds(&self.objects, 1, OBJECTS) {
            fail!("the build passes the limit of {OBJECTS} objects; are bases included over and over?");
        }
        self.spend_on(object, 0)
    }

    pub fn spend(&self, bytes: usize) -> Result<()> {
        if exceeds(&self.bytes, bytes, MEBIBYTES << 20) {
            fail!("the build passes the limit of {MEBIBYTES} MiB of data read, generated and copied");
        }
        Ok(())
    }

    /// Pays for a copy of `value` that is placed `depth` levels down.
    pub fn spend_on(&self, value: &Value, depth: usize) -> Result<()> {
        check_nesting(depth)?;
        self.count_indentation(value.text(), depth)?;
        match value {
            Value::Str(text) | Value::Verbatim(text) => self.spend(text.len()),
            Value::List(items) => {
                self.spend(ALLOCATION_SIZE + items.len() * ENTRY_SIZE)?;
                items.iter().try_for_each(|item| self.spend_on(item, depth + 1))
            }
            Value::Map(map) => {
                self.spend(ALLOCATION_SIZE + map.keys().map(|key| key.len() + ENTRY_SIZE).sum::<usize>())?;
                map.iter().try_for_each(|(key, value)| {
                    self.count_indentation(key, depth)?;
                    self.spend_on(value, depth + 1)
                })
            }
            _ => Ok(()),
        }
    }

    fn count_indentation(&self, text: &str, depth: usize) -> Result<()> {
        if exceeds(&self.indentation, indentation_of(text, depth), INDENTATION_MEBIBYTES << 20) {
            fail!("the output passes the limit of {INDENTATION_MEBIBYTES} MiB of indentation");
        }
        Ok(())
    }
}
