//! What Go's libraries do with numbers, regular expressions and versions.

pub mod duration;
pub mod float;
pub mod glob;
pub mod json_syntax;
pub mod path;
pub mod proxy;
pub mod regex;
pub mod semver;
pub mod strconv;
pub mod unicode;
pub mod url;
