//! The database: opening it, its migrations, and a transaction for each command.

mod connection;
mod session;
mod table;

use std::path::Path;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

pub(crate) use self::connection::{Cell, Connection};
pub use self::session::Session;
use crate::error::{Error, Result, invalid, refused};

/// Each takes the store from the version before it. The first makes version 1.
const MIGRATIONS: [&str; 1] = [include_str!("../../migrations/1.sql")];
pub const FORMAT_VERSION: i64 = MIGRATIONS.len() as i64;

/// How long a write waits for another process's.
const PATIENCE: Duration = Duration::from_secs(120);

/// One thing to do to the store.
pub trait Command {
    type Output;

    /// False for a read and for a dry run.
    fn writes(&self) -> bool {
        false
    }

    fn run(&self, session: &mut Session) -> Result<Self::Output>;
}

pub struct Store {
    connection: Connection,
    /// Recorded on each revision.
    pub user: String,
}

impl Store {
    /// Opens the SQLite file, making it if it is absent, and brings it to the current format.
    pub fn open(file: &Path) -> std::result::Result<Self, Error> {
        let path = file.to_str().ok_or_else(|| invalid("the store's path is not valid UTF-8"))?;
        Self::connect(&format!("sqlite:{}?mode=rwc", utf8_percent_encode(path, NON_ALPHANUMERIC)))
    }

    /// An empty store that keeps nothing.
    pub fn in_memory() -> std::result::Result<Self, Error> {
        Self::connect("sqlite::memory:")
    }

    fn connect(url: &str) -> Result<Self> {
        let mut store = Self { connection: Connection::open(url)?, user: String::new() };
        store
            .connection
            .script(&format!("PRAGMA busy_timeout = {}; PRAGMA synchronous = FULL", PATIENCE.as_millis()))?;
        if store.version()? < FORMAT_VERSION {
            store.log_ahead()?;
            store.connection.script("BEGIN IMMEDIATE")?;
            let migrated = store.migrate();
            store.end(migrated)?;
        }
        Ok(store)
    }

    /// 0 for an empty database.
    fn version(&mut self) -> Result<i64> {
        let tables: Vec<(String,)> =
            self.connection.rows("SELECT name FROM sqlite_master WHERE type = 'table'", &[])?;
        if !tables.iter().any(|(name,)| name == "store") {
            return if tables.is_empty() { Ok(0) } else { Err(refused("it is a database of some other program")) };
        }
        let version = self.connection.rows::<(i64,)>("SELECT version FROM store", &[])?.pop().unwrap_or_default().0;
        if version > FORMAT_VERSION {
            let message =
                format!("its format is version {version}, and this forelook knows only up to {FORMAT_VERSION}");
            return Err(refused(format!("{message}; upgrade forelook")));
        }
        Ok(version)
    }

    /// With a write-ahead log, readers never wait. SQLite does not wait for the lock that switching to one takes.
    fn log_ahead(&mut self) -> Result<()> {
        let start = Instant::now();
        loop {
            match self.connection.script("PRAGMA journal_mode = WAL") {
                Err(error) if error.message.contains("locked") && start.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                outcome => return outcome,
            }
        }
    }

    fn migrate(&mut self) -> Result<()> {
        // Another process may have done it while this one waited.
        for migration in &MIGRATIONS[self.version()? as usize..] {
            self.connection.script(migration)?;
        }
        self.connection.execute("UPDATE store SET version = $1", &[FORMAT_VERSION.into()])
    }

    /// All of the command's writes are made, or none.
    pub fn run<C: Command>(&mut self, command: &C) -> std::result::Result<C::Output, Error> {
        self.connection.script("BEGIN")?;
        let attempt = |connection: &mut Connection| {
            if command.writes() {
                // It takes the lock that puts writers in line, before anything is read.
                connection.execute("UPDATE store SET writes = writes + 1", &[])?;
            }
            let mut session = Session::new(connection, &self.user);
            let output = command.run(&mut session)?;
            Ok((output, command.writes() && session.flush()?))
        };
        match attempt(&mut self.connection) {
            Ok((output, false)) => self.connection.script("ROLLBACK").map(|()| output),
            outcome => self.end(outcome.map(|(output, _)| output)),
        }
    }

    fn end<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let outcome = outcome.and_then(|output| self.connection.script("COMMIT").map(|()| output));
        // After some errors, such as a full disk, the database has rolled back by itself.
        outcome.inspect_err(|_| _ = self.connection.script("ROLLBACK"))
    }
}
