//! The servers that a user knows, with their tokens, in a file that only the user can read.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context as _;
use etcetera::BaseStrategy;
use forelook_server::Client;
use serde::{Deserialize, Serialize};

/// The names that stand for no server. The second is cub's.
pub const LOCAL: [&str; 2] = ["local", "default"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Contexts {
    pub current: Option<String>,
    pub contexts: BTreeMap<String, Context>,
}

#[derive(Serialize, Deserialize)]
pub struct Context {
    pub url: String,
    pub token: String,
    /// Authorities to trust beside the system's, in PEM.
    pub ca: Option<String>,
}

impl Context {
    pub fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::new(&self.url, &self.token, self.ca.as_deref(), std::env::vars_os().collect())?)
    }
}

/// `None` for a user with no home folder.
fn file() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("forelook").join("contexts.json"))
}

impl Contexts {
    pub fn read() -> anyhow::Result<Self> {
        let Some(file) = file().filter(|file| file.exists()) else { return Ok(Self::default()) };
        // The parser's own message could quote a token.
        let damaged = |error: serde_json::Error| anyhow::anyhow!("{}:{} is not valid", file.display(), error.line());
        serde_json::from_str(&crate::input::read_text(&file)?).map_err(damaged)
    }

    /// Changes the file in one step, and after any other process that is changing it.
    pub fn update(change: impl FnOnce(&mut Self) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let file = file().context("there is no home folder to keep contexts in")?;
        let folder = file.parent().unwrap_or(&file);
        fs_err::create_dir_all(folder)?;
        let lock = fs_err::File::create(file.with_extension("lock"))?;
        lock.file().lock()?;
        let (mut contexts, mut new) = (Self::read()?, tempfile::NamedTempFile::new_in(folder)?);
        change(&mut contexts)?;
        writeln!(new, "{}", serde_json::to_string_pretty(&contexts)?)?;
        new.as_file().sync_all()?;
        Ok(new.persist(&file).map(drop)?)
    }

    pub fn get(&self, name: &str) -> anyhow::Result<&Context> {
        self.contexts.get(name).with_context(|| format!("there is no context {name}; `forelook context add` makes one"))
    }

    /// For that context, or else for the current one if there is one.
    pub fn client(&self, name: Option<&str>) -> anyhow::Result<Option<Client>> {
        name.or(self.current.as_deref()).map(|name| self.get(name)?.client()).transpose()
    }
}
