//! `forelook store`: a backup that a person can read.

use std::path::PathBuf;

use anyhow::{Context, bail};
use forelook_store::commands::{Export, Import};

use super::Setting;
use crate::input;
use crate::store::print::print_data;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the whole store, history included, as YAML
    Export,
    /// Fill an empty store from what `export` printed
    Import {
        /// The backup, or - for standard input
        file: PathBuf,
    },
}

pub fn run(command: Command, Setting { store, format }: &Setting) -> anyhow::Result<()> {
    match command {
        Command::Export => {
            if let Some(file) = store.absent_file() {
                bail!("there is no store at {file}");
            }
            print_data(&store.run(&Export {})?)
        }
        Command::Import { file } => {
            let import = Import { backup: input::read_text(&file)? };
            let records = store.run(&import).with_context(|| format!("cannot import {}", input::name_of(&file)))?;
            format.print(&serde_json::json!({"Records": records}), |_| vec![format!("Imported {records} records")])
        }
    }
}
