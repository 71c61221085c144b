//! The command line: a module per command under `commands`.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod commands;
mod destination;
mod diagnostic;
#[cfg(test)]
mod docs;
mod flux;
mod input;
mod listing;
mod migration;
mod output;
mod project;
mod report_options;
mod source_options;
mod store;
mod traces;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for the deepest nesting that the engines' limits allow. Only the part in use takes memory.
const STACK_BYTES: usize = 64 << 20;

const FIRST_STEPS: &str = "Start with `forelook diff` on a branch of a Flux repository, or with `forelook build`. \
    `forelook COMMAND --help` has each command's flags.";

#[derive(Parser)]
#[command(version, about, after_help = FIRST_STEPS)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    #[command(flatten)]
    traces: traces::TraceOptions,

    #[command(flatten)]
    leading: store::LeadingOptions,
}

fn main() -> ExitCode {
    // A new stack on this thread: starting another thread for it would cost a third of a small run.
    stacker::grow(STACK_BYTES, run)
}

fn run() -> ExitCode {
    let fail = |error| {
        diagnostic::print_error(&error);
        ExitCode::FAILURE
    };
    let (name, cli) = match parse() {
        Ok(parsed) => parsed,
        Err(usage) if usage.use_stderr() => {
            _ = migration::with_advice(usage, std::env::args_os()).print();
            // Not clap's exit 2, which is reserved for "differences found".
            return ExitCode::FAILURE;
        }
        Err(help) => return output::check(help.print()).map_or_else(fail, |()| ExitCode::SUCCESS),
    };
    cli.traces.traced(&name, || cli.command.run(cli.leading).unwrap_or_else(fail)).unwrap_or_else(fail)
}

/// The command line, and the name of its command.
fn parse() -> Result<(String, Cli), clap::Error> {
    let mut matches = Cli::command().try_get_matches()?;
    migration::warn_of_variables(&matches);
    Ok((matches.subcommand_name().unwrap_or_default().into(), Cli::from_arg_matches_mut(&mut matches)?))
}

/// The whole command line, with the flags of every command set up. That is too slow for an ordinary run.
fn definition() -> clap::Command {
    let mut command = Cli::command();
    command.build();
    command
}

/// Starts the worker threads; 0 means one per core. A command that has parallel work calls this first.
fn start_workers(count: usize) -> anyhow::Result<()> {
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(count)
        .stack_size(STACK_BYTES)
        .use_current_thread()
        .build_global()?)
}

/// Freeing a whole render piece by piece costs more than some commands do, and the process is about to end.
fn leave_to_exit<T>(results: T) {
    std::mem::forget(results);
}
