//! Registries, Helm repositories, Git remotes and buckets as trees, through a disk cache.
//!
//! [`flux`] turns a source object into a [`Request`], [`Sources`] fetches it, and [`artifact`] shows the files as
//! source-controller would hand them on. `kinds.rs` lists the kinds of source.

mod access;
mod address;
pub mod artifact;
mod bucket;
pub mod bundle;
mod cache;
mod digest;
mod environment;
mod error;
mod fetched;
mod fetcher;
pub mod flux;
pub mod git;
mod helm;
mod http;
mod kinds;
mod mirror;
mod oci;
mod once;
mod pool;
mod program;
mod request;
mod sources;
#[cfg(feature = "testing")]
pub mod testing;
mod versions;
mod watchdog;

pub use access::{Access, Credentials, Secret, Tls};
pub use address::printable;
pub use bucket::Bucket;
pub use cache::{Cache, Collected};
pub use environment::Environment;
pub use error::{Error, ErrorKind};
pub use fetched::{Fetched, Revision};
pub use git::{Git, GitRef};
pub use helm::{Chart, Dialect};
pub use http::tls::provider as crypto_provider;
pub use http::{WebFile, agent_for, is_loopback};
pub use kinds::Target;
pub use mirror::Mirror;
pub use oci::{Oci, OciRef, TagFilter, Tags};
pub use request::Request;
pub use sources::{Settings, Sources};
