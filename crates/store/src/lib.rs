//! Spaces, Units and their revisions, in SQL.
//!
//! Each of the [`commands`] is plain data, and [`Store::run`] carries it out in one transaction. A command stages its
//! writes in a `Session`, which sends them to the database only at the end. So a dry run is the same code, unsent.

mod access;
pub mod commands;
mod error;
mod filter;
mod guards;
pub mod model;
mod names;
mod sql;
#[cfg(feature = "testing")]
pub mod testing;
mod write;

pub use access::{Access, Role};
pub use error::{Error, ErrorKind};
pub use sql::{Command, FORMAT_VERSION, Location, Store};
pub use write::{ConflictView, WriteOptions};
