//! The one interface that commands talk to, be the store here or behind a server.

use std::cell::RefCell;
use std::time::Instant;

use anyhow::Context;
use forelook_server::{Client, Endpoint};
use forelook_store::commands::{MAX_PAGE, Page};
use forelook_store::{Access, Location, Store};
use serde_json::Value;

use crate::output::say;

pub struct Chosen {
    backend: Backend,
    /// What a command that is printed to be run needs to reach the same store: nothing, or a space and a flag.
    pub flag: String,
    debug: bool,
}

enum Backend {
    Local(Location, RefCell<Option<Store>>),
    Remote(Client),
}

impl Chosen {
    pub fn local(location: Location, flag: String, debug: bool) -> Self {
        Self { backend: Backend::Local(location, RefCell::default()), flag, debug }
    }

    pub fn remote(client: Client, flag: String, debug: bool) -> Self {
        Self { backend: Backend::Remote(client), flag, debug }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.backend, Backend::Remote(_))
    }

    /// Its file, if that is yet to be made.
    pub fn absent_file(&self) -> Option<&Location> {
        match &self.backend {
            Backend::Local(location @ Location::File(file), _) if matches!(file.try_exists(), Ok(false)) => {
                Some(location)
            }
            _ => None,
        }
    }

    pub fn run<C: Endpoint>(&self, command: &C) -> anyhow::Result<C::Output> {
        let start = Instant::now();
        let (output, place): (_, &dyn std::fmt::Display) = match &self.backend {
            Backend::Remote(client) => (client.run(command), client.url()),
            // Only a write makes a store.
            Backend::Local(location, _) if !command.writes() && self.absent_file().is_some() => {
                if self.flag.starts_with(" --store") {
                    say(&format!("There is no store at {location} yet."));
                }
                (Store::open(&Location::Memory)?.run_as(&own_access(), command), location)
            }
            Backend::Local(location, open) => {
                let store = open.take().map_or_else(|| Store::open(location), Ok);
                let advice = if self.flag.starts_with(" --store") { "" } else { " (--store names another)" };
                let mut store = store.with_context(|| format!("cannot open {location}{advice}"))?;
                let output = store.run_as(&own_access(), command);
                open.replace(Some(store));
                (output, location)
            }
        };
        if self.debug {
            say(&format!("debug: {} on {place} took {:.1?}", C::schema_name(), start.elapsed()));
        }
        Ok(output?)
    }

    /// The items of every page. `command` takes where to start, and how many to give.
    pub fn all<C: Endpoint<Output = Page>>(&self, command: impl Fn(String, usize) -> C) -> anyhow::Result<Vec<Value>> {
        let (mut all, mut after) = (Vec::new(), String::new());
        loop {
            let Page { items, next } = self.run(&command(after, MAX_PAGE))?;
            all.extend(items);
            if next.is_empty() {
                return Ok(all);
            }
            after = next;
        }
    }
}

fn own_access() -> Access {
    let user = ["FORELOOK_USER", "USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    Access::full(&user.unwrap_or_default())
}
