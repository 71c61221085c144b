//! What the commands that render a Flux repository share.

mod base;
mod checkout;
mod options;
pub mod problems;
mod progress;
mod project;
pub mod settings;
mod supply;

pub use options::{FluxOptions, LogLevel, Producers, Selector};
pub use project::{Baseline, Depth, Project, RenderedCluster};
