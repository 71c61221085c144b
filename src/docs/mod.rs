//! Tests that hold the docs to the code. Those that run the docs' commands are in `tests/cli/docs.rs`.

mod commands;
mod limits;
mod links;
mod migrating;
mod page;
mod reference;

use clap::Parser;

/// What the real command line says against some arguments, if anything.
fn refusal(arguments: &[String]) -> Option<clap::Error> {
    crate::Cli::try_parse_from(arguments).err().filter(clap::Error::use_stderr)
}
