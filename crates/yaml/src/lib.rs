//! The value tree, and YAML and JSON read and written as Go's libraries do.

mod map;
mod value;

pub use map::Map;
pub use value::{List, Str, Value};
