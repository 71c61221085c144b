//! The functions of Go's `text/template` and of Sprig 3.3.

mod builtin;
mod case;
mod compare;
mod crypto;
mod dicts;
mod encoding;
pub mod json;
mod lists;
mod logic;
mod merge;
mod numbers;
mod paths;
mod random;
pub(crate) mod regex;
mod semver;
mod strings;
pub(crate) mod time;

pub(crate) use builtin::FUNCTIONS as BUILTIN;

pub(crate) static SPRIG: &[&[crate::Function]] = &[
    case::FUNCTIONS,
    crypto::FUNCTIONS,
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    json::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    numbers::DECIMAL_FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    random::FUNCTIONS,
    regex::FUNCTIONS,
    semver::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
];
