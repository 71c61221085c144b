//! What Kubernetes objects mean: identity, field paths, scope and list keys.

pub mod hash;
mod id;
mod images;
mod path;
mod producer;
mod quantity;
mod references;
pub mod schema;

pub use id::{ObjectId, api_group, flatten_lists};
pub use images::{Image, images};
pub use path::{FieldPath, FieldPattern, InvalidPattern, Step, value_at};
pub use producer::{Failure, Object, Origin, Producer, Release, Role, Secrecy, State, Unreachable};
pub use quantity::{Quantity, canonical_quantity};
pub use references::{pod_template_path, references};
