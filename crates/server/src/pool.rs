//! Connections to the store, whose commands block and so run on threads of their own.

use std::sync::{Arc, Mutex, PoisonError};

use forelook_store::{Access, Command, Error, Location, Store};
use tokio::sync::Semaphore;

const READERS: usize = 8;
/// Writers take turns in the database anyway. Those that wait here hold no connection that a read could use.
const WRITERS: usize = 2;

/// For tokens and probes, which slow reads must not hold up.
const LOOKUPS: usize = 2;

pub struct Pool {
    location: Location,
    idle: Arc<Mutex<Vec<Store>>>,
    readers: Arc<Semaphore>,
    writers: Arc<Semaphore>,
    lookups: Arc<Semaphore>,
}

pub trait Job: Command<Output: Send + 'static> + Send + 'static {}
impl<C: Command<Output: Send + 'static> + Send + 'static> Job for C {}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The server is stopping, and drops this task too.
        Err(Err(_cancelled)) => std::future::pending().await,
    }
}

impl Pool {
    pub fn new(location: Location, first: Store) -> Self {
        let [readers, writers, lookups] = [READERS, WRITERS, LOOKUPS].map(|count| Arc::new(Semaphore::new(count)));
        Self { location, idle: Arc::new(Mutex::new(vec![first])), readers, writers, lookups }
    }

    pub async fn run<C: Job>(&self, access: &Access, command: C) -> Result<C::Output, Error> {
        self.run_among(if command.writes() { &self.writers } else { &self.readers }, access, command).await
    }

    /// For a read that is always quick, and needs no rights.
    pub async fn look_up<C: Job>(&self, command: C) -> Result<C::Output, Error> {
        self.run_among(&self.lookups, &Access::default(), command).await
    }

    /// Once it has started, the command runs to its end even if its caller has gone.
    async fn run_among<C: Job>(
        &self,
        others: &Arc<Semaphore>,
        access: &Access,
        command: C,
    ) -> Result<C::Output, Error> {
        let turn = others.clone().acquire_owned().await;
        let (idle, location, access) = (self.idle.clone(), self.location.clone(), access.clone());
        blocking(move || {
            let (_turn, idle) = (turn, || idle.lock().unwrap_or_else(PoisonError::into_inner));
            let found = idle().pop();
            let mut store = found.map_or_else(|| Store::open(&location), Ok)?;
            let output = store.run_as(&access, &command);
            idle().push(store);
            output
        })
        .await
    }
}
