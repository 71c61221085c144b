//! `forelook cache`: upkeep of the disk cache.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use forelook_source::{Cache, Collected};
use forelook_yaml::{Map, Value, json};

use crate::output;
use crate::source_options::{CacheDir, parse_duration};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Remove what has not been used for a while
    Gc(Gc),
}

#[derive(clap::Args)]
pub struct Gc {
    /// Remove entries last used longer ago than this; 0 removes only what killed runs left behind
    #[arg(long, env = "FORELOOK_MAX_AGE", value_name = "DURATION", default_value = "720h", value_parser = parse_duration)]
    max_age: Duration,

    /// Say what would be removed, and remove nothing
    #[arg(long, env = "FORELOOK_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,

    /// The format of the summary
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t = Format::Human)]
    output: Format,

    #[command(flatten)]
    cache_dir: CacheDir,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

pub fn run(Command::Gc(gc): Command) -> anyhow::Result<ExitCode> {
    let directory = gc.cache_dir.path().context("there is no home folder to hold a cache: give --cache-dir")?;
    let collected = Cache::at(&directory).collect(Some(gc.max_age).filter(|age| !age.is_zero()), gc.dry_run);
    let directory = directory.display().to_string();
    let Collected { removed, removed_bytes, kept, kept_bytes } =
        collected.with_context(|| format!("cannot clean `{directory}`"))?;
    let summary = match gc.output {
        Format::Human => {
            let verb = if gc.dry_run { "Would remove" } else { "Removed" };
            format!("{verb} {} from {directory}, keeping {}", amount(removed, removed_bytes), amount(kept, kept_bytes))
        }
        Format::Json => {
            let count = |number: u64| Value::Int(number as i64);
            let summary = Map::from([
                ("directory", directory.into()),
                ("dryRun", gc.dry_run.into()),
                ("kept", count(kept)),
                ("keptBytes", count(kept_bytes)),
                ("removed", count(removed)),
                ("removedBytes", count(removed_bytes)),
            ]);
            json::to_string(&summary.into(), json::Format::PRETTY)
        }
    };
    output::print(summary + "\n")?;
    Ok(ExitCode::SUCCESS)
}

fn amount(entries: u64, bytes: u64) -> String {
    format!("{entries} {} ({:.1} MB)", if entries == 1 { "entry" } else { "entries" }, bytes as f64 / 1e6)
}
