//! What the commands that render a Flux repository share.

mod base;
mod checkout;
mod clusters;
mod merge_base;
mod mistakes;
mod options;
pub mod problems;
mod progress;
mod project;
pub mod settings;
mod supply;

pub use base::Baseline;
pub use options::{FluxOptions, LogLevel, Producers, Selector};
pub use project::{Depth, Project, RenderedCluster};
