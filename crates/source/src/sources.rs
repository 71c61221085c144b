//! The handle through which a run fetches everything.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;

use crate::fetcher::{Fetcher, Outcome};
use crate::once::lock;
use crate::pool::Pool;
use crate::{Access, Cache, Environment, Error, Fetched, Mirror, Request, Target, helm};

/// The default has no cache and sees nothing of the user's set-up.
#[derive(Clone)]
pub struct Settings {
    pub cache: Cache,
    /// Takes everything from the cache, however old.
    pub offline: bool,
    /// Refuses loopback, private and link-local addresses, and local Git transports.
    pub restrict_egress: bool,
    /// Each `HOST` or `HOST:PORT` that it does not refuse. With no port, that is the scheme's own.
    pub allowed_hosts: Vec<String>,
    /// Allows asking a cloud's metadata service for credentials.
    pub cloud_metadata: bool,
    pub mirrors: Vec<Mirror>,
    /// Registry logins to use in place of Docker's and Helm's.
    pub registry_config: Option<PathBuf>,
    /// How many commits of a Git source to fetch; 0 is all.
    pub git_depth: u32,
    /// How long a host may stay silent.
    pub timeout: Duration,
    pub environment: Environment,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cache: Cache::default(),
            offline: false,
            restrict_egress: false,
            allowed_hosts: Vec::new(),
            cloud_metadata: false,
            mirrors: Vec::new(),
            registry_config: None,
            git_depth: 1,
            timeout: Duration::from_secs(30),
            environment: Environment::default(),
        }
    }
}

impl Settings {
    /// How long one download or program may take, however steadily it goes.
    pub(crate) fn total_timeout(&self) -> Duration {
        self.timeout * 20
    }
}

/// One per run; clones share everything. Creating it starts nothing and touches no file.
#[derive(Clone)]
pub struct Sources(Arc<Shared>);

struct Shared {
    fetcher: Fetcher,
    pool: Pool,
    /// The callbacks of each fetch under way, so that a popular chart takes one thread and not all of them.
    waiting: Mutex<HashMap<(Target, Access), Vec<Callback>>>,
}

type Callback = Box<dyn FnOnce(Outcome) + Send>;

impl Sources {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Shared { fetcher: Fetcher::new(settings), pool: Pool::default(), waiting: Mutex::default() }))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.fetcher.settings
    }

    pub(crate) fn fetcher(&self) -> &Fetcher {
        &self.0.fetcher
    }

    pub fn cache(&self) -> &Cache {
        &self.settings().cache
    }

    /// Blocks until the answer is known. Every caller in a run gets the same one, failures included.
    pub fn fetch(&self, request: &Request) -> Result<Arc<Fetched>, Error> {
        self.0.fetcher.fetch(request)
    }

    /// Like [`fetch`](Self::fetch), but returns at once. Unless the answer is known, it calls back from another thread.
    pub fn fetch_then(&self, request: Request, callback: impl FnOnce(Result<Arc<Fetched>, Error>) + Send + 'static) {
        let key = (request.target.clone(), request.access.clone());
        if let Some(outcome) = self.0.fetcher.outcomes.known(&key) {
            return callback(outcome);
        }
        let mut waiting = lock(&self.0.waiting);
        let callbacks = waiting.entry(key.clone()).or_default();
        callbacks.push(Box::new(callback));
        if callbacks.len() > 1 {
            return;
        }
        drop(waiting);
        let shared = self.0.clone();
        self.0.pool.run(move || {
            let outcome = shared.fetcher.fetch(&request);
            let callbacks = lock(&shared.waiting).remove(&key);
            callbacks.into_iter().flatten().for_each(|callback| callback(outcome.clone()));
        });
    }

    /// The URL of the repository that `helm repo add` knows as `name`. Fetches from it use its stored credentials.
    pub fn helm_repository(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(helm::known_repositories(&self.0.fetcher)?
            .iter()
            .find(|known| known.name == name)
            .map(|known| known.url.clone()))
    }
}
