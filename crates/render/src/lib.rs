//! A Flux repository to objects. `graph` runs steps until they settle, and `flux` says what each step does.

#![allow(clippy::result_large_err, reason = "a step fails at most once, and its failure is then shared")]

mod cache;
pub mod checks;
pub mod discovery;
mod flux;
mod graph;
mod options;
pub mod secrecy;

pub use flux::kinds;
use forelook_object::Failure;
pub use graph::run::Renderer;
pub use graph::{Cause, Change, Coverage, Rendering};
pub use options::{Cluster, Options, Purpose, Revision, Warning};

fn failure(message: impl ToString) -> Failure {
    Failure { message: message.to_string(), ..Failure::default() }
}
