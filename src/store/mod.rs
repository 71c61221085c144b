//! What the store's commands share: which store, their flags, and how results are printed.

mod chosen;
pub mod contexts;
pub mod flags;
pub mod print;

use std::ffi::OsString;

use anyhow::{Context, ensure};
pub use chosen::Chosen;
use etcetera::BaseStrategy;
use forelook_store::Location;
use forelook_store::commands::shell_word;

use self::contexts::{Contexts, LOCAL};

// Which store to use.
#[derive(clap::Args, Clone, Default)]
pub struct StoreOptions {
    /// A SQLite file or a postgres:// URL, to use with no server [default: forelook/store.db in the user's data folder]
    /// [env: FORELOOK_STORE]
    #[arg(long, value_name = "FILE|URL", global = true, help_heading = "Store")]
    pub store: Option<OsString>,

    /// The server to use, or `local` for none [default: that of `forelook context use`] [env: FORELOOK_CONTEXT]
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
    store: Option<OsString>,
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

/// The store that `named` names, or else the user's own.
pub fn location(named: Option<&OsString>) -> anyhow::Result<Location> {
    if let Some(named) = named.filter(|text| !text.is_empty()) {
        return Ok(Location::parse(named)?);
    }
    let folders = etcetera::choose_base_strategy().ok().context("there is no home folder for a store; give --store")?;
    Ok(Location::File(folders.data_dir().join("forelook").join("store.db")))
}

impl StoreOptions {
    /// A flag beats both variables, and those beat the current context.
    pub fn choose(self) -> anyhow::Result<Chosen> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let (store, context) = (self.store.filter(|it| !it.is_empty()), self.context.filter(|it| !it.is_empty()));
        let (store, context) = match (store, context) {
            (None, None) => {
                (variable("FORELOOK_STORE"), variable("FORELOOK_CONTEXT").map(|it| it.display().to_string()))
            }
            (None, Some(name)) if LOCAL.contains(&&*name) => (variable("FORELOOK_STORE"), Some(name)),
            flags => flags,
        };
        let context_flag = context.as_ref().map(|name| format!(" --context {}", shell_word(name))).unwrap_or_default();
        let is_local = context.as_ref().map_or(store.is_some(), |name| LOCAL.contains(&&**name));
        if !is_local {
            ensure!(store.is_none(), "both a store and a context are named; choose one, with --store or --context");
            if let Some(client) = Contexts::read()?.client(context.as_deref())? {
                return Ok(Chosen::remote(client, context_flag, self.debug));
            }
        }
        let location = location(store.as_ref())?;
        let flag =
            if store.is_some() { format!(" --store {}", shell_word(&location.to_string())) } else { context_flag };
        Ok(Chosen::local(location, flag, self.debug))
    }
}
