//! Reports on small clusters. A test named for a row, such as `d8_…`, covers a failure that other tools have.

mod access;
mod changes;
mod clusters;
mod failures;
mod formats;
mod immutable;
mod releases;
mod removals;
mod restarts;
mod scale;
mod secrets;
mod support;
