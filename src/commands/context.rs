//! `forelook context`: which server the store's commands go to.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::ensure;
use forelook_store::ErrorKind;
use forelook_store::commands::WhoAmI;
use serde_json::json;

use crate::output::say;
use crate::store::contexts::{Context, Contexts, LOCAL};
use crate::store::print::Format;
use crate::{input, output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Keep a server's URL and token under a name, in place of any that has it
    Add {
        /// The name, such as team
        name: String,
        /// Where `forelook serve` answers, such as https://forelook.example.com
        url: String,
        /// The token, or - to read it from standard input, where other users cannot see it
        #[arg(long, env = "FORELOOK_TOKEN", hide_env_values = true)]
        token: String,
        /// Authorities to trust beside the system's, in PEM
        #[arg(long, value_name = "FILE")]
        ca_file: Option<PathBuf>,
    },
    /// Send the store's commands to a server or, with `local`, to none
    Use {
        /// A context's name, or local
        name: String,
    },
    /// List the contexts
    List {
        /// The format of the result
        #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t = Format::Text)]
        output: Format,
    },
    /// Forget a context; its token stays good until it is revoked
    Remove {
        /// Its name
        name: String,
    },
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Add { name, url, token, ca_file } => {
            ensure!(!LOCAL.contains(&&*name), "the name {name} stands for the local store");
            ensure!(forelook_bundle::slug(&name) == name, "a context's name has letters, digits and `-_.`");
            let token = if token == "-" { read_token()? } else { token };
            let ca = ca_file.as_deref().map(input::read_text).transpose()?;
            let context = Context { url, token: token.trim().into(), ca };
            match context.client()?.run(&WhoAmI {}) {
                Err(error) if error.kind == ErrorKind::Unavailable => say(&format!("warning: {error}")),
                outcome => _ = outcome?,
            }
            Contexts::update(|all| Ok(_ = all.contexts.insert(name.clone(), context)))?;
            output::print(format!(
                "Added the context {name}. `forelook context use {name}` makes it the current one.\n"
            ))
        }
        Command::Use { name } => {
            let server = Some(name.clone()).filter(|name| !LOCAL.contains(&&**name));
            Contexts::update(|all| {
                server.iter().try_for_each(|name| all.get(name).map(drop))?;
                all.current = server;
                Ok(())
            })?;
            output::print(format!("The current context is {name}.\n"))
        }
        Command::List { output } => {
            let all = Contexts::read()?;
            let current = all.current.as_deref().unwrap_or(LOCAL[0]);
            let servers = all.contexts.iter().map(|(name, context)| (name.as_str(), context.url.as_str()));
            let row = |(name, url)| json!({"Name": name, "URL": url, "IsCurrent": name == current});
            let rows = Vec::from_iter([(LOCAL[0], "")].into_iter().chain(servers).map(row));
            output.print_table(&rows, &[("NAME", "/Name"), ("CURRENT", "/IsCurrent"), ("URL", "/URL")])
        }
        Command::Remove { name } => {
            Contexts::update(|all| {
                all.get(&name)?;
                all.contexts.remove(&name);
                all.current.take_if(|current| *current == name);
                Ok(())
            })?;
            output::print(format!("Removed the context {name}.\n"))
        }
    }
}

/// At a terminal, Enter ends it.
fn read_token() -> anyhow::Result<String> {
    if !std::io::stdin().is_terminal() {
        return input::read_text("-".as_ref());
    }
    _ = write!(std::io::stderr(), "Token: ");
    Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default())
}
