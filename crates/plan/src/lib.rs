//! What applying a render would make of a live cluster.
//!
//! A [`Planner`] reads what each producer applied last (`records`) and the live objects, and predicts each apply
//! (`assess`, on top of `apply`). The live and the predicted objects are then the two sides of an ordinary diff.

mod apply;
mod assess;
mod catalogue;
mod dry_run;
mod findings;
mod host;
mod manifests;
mod namespaces;
mod notes;
mod planner;
mod records;
mod release;
mod root;
mod secrets;
mod sides;
mod slots;
mod survey;
mod target;
mod unknown;
mod veil;

pub use host::Host;
pub use manifests::{manifests, read_manifests};
pub use planner::{Input, Plan, Planner};
pub use root::{Roots, Synced};
