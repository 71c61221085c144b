//! What Go's libraries do with numbers, regular expressions and versions.

pub mod regex;
pub mod semver;
