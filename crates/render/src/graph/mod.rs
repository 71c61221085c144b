//! A render as a graph of pure steps, one for each producer.

mod breakage;
pub(crate) mod data;
mod explain;
pub(crate) mod index;
pub(crate) mod inputs;
mod missing;
mod outcome;
pub(crate) mod run;
mod selection;
mod warnings;
pub(crate) mod world;

pub use explain::Cause;
pub use outcome::Rendering;
pub use selection::{Change, Coverage};
