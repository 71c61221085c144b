//! The bounds that turn a runaway template into an error. All are far above what real templates need.

mod budget;
mod walk;

pub(crate) use budget::{Budget, text_bytes};
pub(crate) use walk::Walk;

use crate::Error;

/// Blocks, parentheses and pipeline stages within one another.
pub(crate) const MAX_SYNTAX_DEPTH: usize = 1_000;
/// `include`s of one template within one another. This one is Helm's.
pub(crate) const MAX_INCLUDE_RECURSION: usize = 1_001;
/// `include`, `template` and `tpl` calls within one another.
pub(crate) const MAX_CALL_DEPTH: usize = 10_000;
/// The stack that calls may use. A thread that renders needs twice this.
pub const MAX_STACK_BYTES: usize = 24 << 20;
/// Steps in one render. A step is a call, a turn of a loop, or the handling of [`BYTES_PER_STEP`] bytes.
const MAX_STEPS: u64 = 30_000_000;
pub(crate) const BYTES_PER_STEP: usize = 256;
pub(crate) const BYTES_PER_COSTLY_STEP: usize = 8;
/// One string, and all the output of one render.
const MAX_TEXT_BYTES: usize = 64 << 20;
/// The text given to a function that parses it.
const MAX_PARSED_BYTES: usize = 8 << 20;
/// The items of one list, and the nodes of a value that is printed, copied or compared.
const MAX_ITEMS: usize = 2_000_000;
/// Lists and maps within one another, in a value that is printed, copied or compared.
const MAX_VALUE_DEPTH: u32 = 1_000;
/// Strings, lists and maps that a render has made and still holds.
const MAX_HELD_BYTES: usize = 192 << 20;

/// About what an entry of a map takes in memory.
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
