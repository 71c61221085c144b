//! What Kubernetes objects mean: identity, field paths, scope and list keys.

pub mod schema;
