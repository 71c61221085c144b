//! `forelook revision`: a Unit's history.

use anyhow::Context;
use forelook_store::commands::Revisions;

use super::Setting;
use crate::store::flags::{InSpace, Where};
use crate::store::print::Column;

const COLUMNS: [Column; 8] = [
    ("NUM", "/RevisionNum"),
    ("UNIT", "/Unit"),
    ("SOURCE", "/Source"),
    ("CHANGESET", "/ChangeSet"),
    ("TAGS", "/Tags"),
    ("USER", "/User"),
    ("CREATED", "/CreatedAt"),
    ("DESCRIPTION", "/Description"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a Unit's revisions, newest first
    List {
        /// The Unit, as slug, space/slug or ID
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        unit: String,
        #[command(flatten)]
        space: InSpace,
        #[command(flatten)]
        filter: Where,
    },
    /// Show one revision
    Get(One),
    /// Print one revision's data
    Data(One),
}

#[derive(clap::Args)]
pub struct One {
    /// The Unit, as slug, space/slug or ID
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    unit: String,
    /// Its number, or any other name that `unit update --restore` takes
    #[arg(allow_negative_numbers = true)]
    revision: String,
    #[command(flatten)]
    space: InSpace,
}

pub fn run(command: Command, setting: &Setting) -> anyhow::Result<()> {
    let Setting { store, format } = setting;
    match command {
        Command::List { unit, space, filter } => {
            let list = Revisions { space: space.space, unit, filter: filter.text(), ..Revisions::default() };
            format.print_table(&store.all(|after, limit| Revisions { after, limit, ..list.clone() })?, &COLUMNS)
        }
        Command::Get(One { unit, revision, space }) => {
            let found = store.run(&Revisions { space: space.space, unit, revision, ..Revisions::default() })?;
            format.print_record(found.items.first().context("there is no such revision")?)
        }
        Command::Data(One { unit, revision, space }) => super::unit::print_unit_data(space, unit, revision, setting),
    }
}
