//! What Kubernetes objects mean: identity, field paths, scope and list keys.

pub mod hash;
mod id;
mod producer;
pub mod schema;

pub use id::{ObjectId, api_group, flatten_lists};
pub use producer::{Failure, Object, Origin, Producer, Release, Role, Secrecy, State, Unreachable};
