//! The user's environment variables, as the command line handed them over.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

/// Says where the user's Docker, Helm, Git, SSH, AWS and proxy set-up is. The default is empty, and finds none.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Environment {
    /// A variable that is set and not empty.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    pub(crate) fn in_home(&self, relative: &str) -> Option<PathBuf> {
        Some(self.path("HOME").or_else(|| self.path("USERPROFILE"))?.join(relative))
    }

    /// One of Helm's configuration files, unless `variable` names another place for it.
    pub(crate) fn helm_file(&self, variable: &str, name: &str) -> Option<PathBuf> {
        let system_default = || match std::env::consts::OS {
            "macos" => self.in_home("Library/Preferences"),
            "windows" => self.path("APPDATA"),
            _ => self.in_home(".config"),
        };
        let default_folder = || Some(self.path("XDG_CONFIG_HOME").or_else(system_default)?.join("helm"));
        self.path(variable).or_else(|| Some(self.path("HELM_CONFIG_HOME").or_else(default_folder)?.join(name)))
    }

    /// A program that is to see these variables and no others.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.0);
        command
    }
}
