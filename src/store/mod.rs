//! What the store's commands share: which store, their flags, and how results are printed.

pub mod flags;
pub mod print;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, ensure};
use etcetera::BaseStrategy;
use forelook_diff::terminal_safe;
use forelook_store::commands::shell_word;
use forelook_store::{Command, Store};

// Which store to use.
#[derive(clap::Args, Clone, Default)]
pub struct StoreOptions {
    /// The store's SQLite file [default: forelook/store.db in the user's data folder]
    #[arg(long, env = "FORELOOK_STORE", value_name = "FILE", global = true, help_heading = "Store")]
    pub store: Option<PathBuf>,

    /// Accepted as in cub; the local store is used whatever it names
    #[arg(long, value_name = "NAME", global = true, help_heading = "Store")]
    pub context: Option<String>,

    /// Say which store is used, and how long each step takes
    #[arg(long, global = true, help_heading = "Store")]
    pub debug: bool,
}

// The same flags, before the name of the command.
#[derive(clap::Args)]
pub struct LeadingOptions {
    #[arg(long, hide = true, id = "leading_store")]
    store: Option<PathBuf>,
    #[arg(long, hide = true, id = "leading_context")]
    context: Option<String>,
    #[arg(long, hide = true, id = "leading_debug")]
    debug: bool,
}

impl LeadingOptions {
    pub fn are_given(&self) -> bool {
        self.store.is_some() || self.context.is_some() || self.debug
    }

    pub fn over(self, own: StoreOptions) -> StoreOptions {
        let Self { store, context, debug } = self;
        StoreOptions { store: store.or(own.store), context: context.or(own.context), debug: debug || own.debug }
    }
}

/// A line on standard error, for what is no result.
pub fn say(line: &str) {
    _ = writeln!(std::io::stderr(), "{}", terminal_safe(line));
}

impl StoreOptions {
    /// The file that was named, if one was.
    pub fn named_file(&self) -> Option<&Path> {
        self.store.as_deref().filter(|file| !file.as_os_str().is_empty())
    }

    /// What a command that is printed to be run needs to reach the same store: nothing, or a space and a flag.
    pub fn flag(&self) -> String {
        let file = self.named_file().map(|file| std::path::absolute(file).unwrap_or(file.into()));
        file.map(|file| format!(" --store {}", shell_word(&file.to_string_lossy()))).unwrap_or_default()
    }

    pub fn file(&self) -> anyhow::Result<PathBuf> {
        if let Some(file) = self.named_file() {
            ensure!(!file.to_string_lossy().contains("://"), "--store takes the path of a file, not a URL");
            return Ok(std::path::absolute(file)?);
        }
        let folders = etcetera::choose_base_strategy().context("there is no home folder for a store: give --store")?;
        Ok(folders.data_dir().join("forelook").join("store.db"))
    }

    pub fn run<C: Command>(&self, command: &C) -> anyhow::Result<C::Output> {
        let (file, start) = (self.file()?, Instant::now());
        if self.named_file().is_some() && !command.writes() && !file.exists() {
            say(&format!("There is no store at {} yet.", file.display()));
        }
        let mut store = open(&file, command.writes()).with_context(|| format!("cannot open {}", file.display()))?;
        let user = ["FORELOOK_USER", "USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        store.user = user.unwrap_or_default();
        let output = store.run(command);
        if self.debug {
            let name = std::any::type_name::<C>().rsplit("::").next().unwrap_or_default();
            say(&format!("debug: {name} on {} took {:.1?}", file.display(), start.elapsed()));
        }
        Ok(output?)
    }

    pub fn warn_of_context(&self) {
        if let Some(name) = self.context.as_deref().filter(|name| !["", "default", "local"].contains(name)) {
            say(&format!("warning: there is no context {name}, so the local store is used"));
        }
    }
}

/// Only a write makes a store, and then for its owner's eyes alone.
fn open(file: &Path, will_write: bool) -> anyhow::Result<Store> {
    if !file.try_exists()? {
        if !will_write {
            return Ok(Store::in_memory()?);
        }
        fs_err::create_dir_all(file.parent().unwrap_or(file))?;
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(file)?;
    }
    Ok(Store::open(file)?)
}
