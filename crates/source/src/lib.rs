//! Registries, Helm repositories, Git remotes and buckets as trees, through a disk cache.
//!
//! [`flux`] turns a source object into a [`Request`], [`Sources`] fetches it, and [`artifact`] shows the files as
//! source-controller would hand them on.

mod access;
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

pub use access::{Access, Credentials, Secret, Tls};
pub use cache::{Cache, Collected};
pub use environment::Environment;
pub use error::{Error, ErrorKind};
pub use fetched::{Fetched, Revision};
pub use http::tls::provider as crypto_provider;
pub use http::{agent_for, is_loopback};
pub use mirror::Mirror;
pub use request::{Bucket, Chart, Dialect, Git, GitRef, Oci, OciRef, Request, TagFilter, Tags, Target, printable};
pub use sources::{Settings, Sources};
