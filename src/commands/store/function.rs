//! `forelook function`: edits that keep comments and order.

use forelook_bundle::functions::USAGE;
use forelook_store::commands::{Action, RunFunction};

use super::Setting;
use crate::output::say;
use crate::store::flags::{EditFlags, Units};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a function on some Units or, with none chosen, on all of a Space
    #[command(alias = "do")]
    Set(Box<Set>),
    /// List the functions and their arguments
    List,
}

#[derive(clap::Args)]
pub struct Set {
    /// One of those in `forelook function list`
    function: String,
    /// Its arguments; put -- before one that starts with a dash
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    #[command(flatten)]
    units: Units,
    #[command(flatten)]
    edit: EditFlags,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(command: Command, Setting { store, format }: &Setting) -> anyhow::Result<()> {
    match command {
        Command::Set(set) => {
            let Set { function: name, arguments, units, edit, dry_run } = *set;
            let (selection, options) = (units.selection(None), edit.options());
            let written = store.run(&RunFunction { selection, name, arguments, options, dry_run })?;
            if written.units.iter().all(|unit| unit.action == Action::Unchanged) {
                say("Nothing changes: each Unit has the value already, or lacks the container, type or path.");
            }
            format.print_written(&written)
        }
        Command::List => {
            let rows = USAGE.iter().map(|(name, arguments)| serde_json::json!({"Name": name, "Arguments": arguments}));
            format.print_table(&Vec::from_iter(rows), &[("NAME", "/Name"), ("ARGUMENTS", "/Arguments")])
        }
    }
}
