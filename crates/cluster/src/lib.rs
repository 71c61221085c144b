//! Read access to a live cluster.
//!
//! A [`Client`] blocks its caller, and may be used from many threads at once. It sends `GET` requests and, from
//! [`Client::dry_run_all`] alone, a `PATCH` that the server does not store.

mod client;
mod connector;
mod discovery;
mod dry_run;
mod error;
mod kubeconfig;
mod list;
mod login;
mod openapi;
mod plugin;
mod read;
pub mod records;
mod reply;
mod request;
mod selector;
mod tasks;
#[cfg(feature = "testing")]
pub mod testing;
mod transport;

pub use client::Client;
pub use discovery::Resource;
pub use dry_run::Apply;
pub use error::{Error, ErrorKind};
pub use kubeconfig::Connection;
pub use read::Wanted;
