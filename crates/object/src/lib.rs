//! What Kubernetes objects mean: identity, field paths, scope and list keys.

pub mod flux;
pub mod hash;
mod id;
mod images;
mod labels;
mod path;
mod producer;
mod quantity;
mod references;
pub mod schema;
mod secret_data;
pub mod stand_ins;

pub use id::{ObjectId, api_group, flatten_lists, split_api_version};
pub use images::{Image, images};
pub use labels::selects;
pub use path::{FieldPath, FieldPattern, InvalidPattern, Step, value_at};
pub use producer::{Failure, Object, Origin, Producer, Release, Role, Secrecy, State, Unreachable};
pub use quantity::{Quantity, canonical_quantity};
pub use references::{Reference, all_references, pod_of, pod_template_path, references};
pub use secret_data::decode_base64;
