//! The value tree, and YAML and JSON read and written as Go's libraries do.

mod error;
pub mod json;
mod map;
mod node;
mod read;
mod resolve;
mod timestamp;
mod value;
mod write;

pub use error::{Error, Position, position};
pub use map::Map;
pub use node::{Content, Node, Style};
pub use read::{BAD_KEY, Document, Keep, MAX_DEPTH, decode, parse, parse_all, parse_nodes, parse_pruned};
pub use resolve::{Dialect, resolve_plain};
pub use value::{List, Str, Value};
pub use write::{
    indentation_of, node_to_yaml, node_to_yaml_with_comments, to_yaml, to_yaml_pretty, to_yaml_unfolded, write_yaml,
};
