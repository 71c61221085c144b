//! What Go's libraries do with numbers, regular expressions and versions.

pub mod float;
pub mod glob;
pub mod regex;
pub mod semver;
