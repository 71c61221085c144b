//! A Flux repository to objects. `graph` runs steps until they settle, and `flux` says what each step does.

#![allow(clippy::result_large_err, reason = "a step fails at most once, and its failure is then shared")]

mod cache;
pub mod checks;
pub mod discovery;
mod flux;
mod graph;
mod live;
mod options;
pub mod secrecy;

pub use flux::kinds;
pub use flux::sops::replace_ciphertexts;
use forelook_object::Failure;
pub use graph::data::entries as data_entries;
pub use graph::run::Renderer;
pub use graph::{Cause, Change, Coverage, Rendering};
pub use live::{Installed, Live};
pub use options::{Cluster, Options, Purpose, Revision, Warning};

/// What does not depend on Flux, for the other front ends.
pub mod parts {
    pub use crate::flux::chart::{Charts, dependency_request, helm_failure, read_chart};
    pub use crate::flux::check_identity;
    pub use crate::flux::kustomize_host::{RemoteResources, kustomize_failure};
    pub use crate::flux::release::read_crds;
    pub use crate::flux::source::source_failure;
}

fn failure(message: impl ToString) -> Failure {
    Failure { message: message.to_string(), ..Failure::default() }
}
