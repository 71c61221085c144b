//! Read-only files from a directory, a Git commit or an archive, with a record of what was read.
//!
//! Paths are relative to a tree's root, separated by `/`, and free of `.` and `..`; the root is `""`.

pub mod archive;
mod changes;
mod directory;
mod error;
mod files;
pub mod git;
mod memo;
mod memory;
pub mod path;
mod reads;
mod subtree;

pub use bytes::Bytes;
pub use changes::Changes;
pub use error::Error;
pub use files::{ContentId, Entry, Files, Kind, Listing, Tree};
pub use memo::Memo;
pub use memory::MemoryTree;
pub use reads::{Reads, Recorder};
