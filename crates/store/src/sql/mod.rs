//! The database: opening it, its migrations, and a transaction for each command.

mod connection;
mod location;
mod postgres_url;
mod queries;
mod session;
pub(crate) mod table;

use std::time::Duration;

pub(crate) use self::connection::{Cell, Connection};
pub use self::location::Location;
pub(crate) use self::queries::{Column, Order, Range};
pub use self::session::Session;
use crate::access::{Access, Role};
use crate::error::{Error, Result, refused};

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
    location: Location,
    connection: Connection,
}

fn check_version(version: i64) -> Result<i64> {
    if version > FORMAT_VERSION {
        let message = format!("its format is version {version}, and this forelook knows only up to {FORMAT_VERSION}");
        return Err(refused(format!("{message}; upgrade forelook")));
    }
    Ok(version)
}

impl Store {
    /// Makes it if it is absent, and brings it to the current format.
    pub fn open(location: &Location) -> std::result::Result<Self, Error> {
        let mut store = Self { connection: location.connect()?, location: location.clone() };
        store.connection.script(&location.begin(false))?;
        let version = store.version();
        if store.end(version)? < FORMAT_VERSION {
            location.begin_migration(&mut store.connection)?;
            let migrated = store.migrate();
            store.end(migrated)?;
        }
        Ok(store)
    }

    /// 0 for an empty database.
    fn version(&mut self) -> Result<i64> {
        let tables: Vec<(String,)> = self.connection.rows(self.location.tables_query(), &[])?;
        if !tables.iter().any(|(name,)| name == "store") {
            return if tables.is_empty() { Ok(0) } else { Err(refused("it is a database of some other program")) };
        }
        check_version(self.connection.rows::<(i64,)>("SELECT version FROM store", &[])?.pop().unwrap_or_default().0)
    }

    fn migrate(&mut self) -> Result<()> {
        // Another process may have done it while this one waited.
        for migration in &MIGRATIONS[self.version()? as usize..] {
            self.connection.script(&self.location.adapt(migration))?;
        }
        self.connection.execute("UPDATE store SET version = $1", [FORMAT_VERSION.into()])
    }

    /// With every right, and under no name.
    pub fn run<C: Command>(&mut self, command: &C) -> std::result::Result<C::Output, Error> {
        self.run_as(&Access::full(""), command)
    }

    /// All of the command's writes are made, or none.
    pub fn run_as<C: Command>(&mut self, access: &Access, command: &C) -> std::result::Result<C::Output, Error> {
        let writes = command.writes();
        access.require(if writes { Role::Write } else { Role::Read })?;
        self.begin(writes)?;
        let attempt = |connection: &mut Connection| {
            if writes {
                // It takes the lock that puts writers in line, before anything is read.
                let versions = connection.rows("UPDATE store SET writes = writes + 1 RETURNING version", &[])?;
                versions.into_iter().try_for_each(|(version,)| check_version(version).map(drop))?;
            }
            let mut session = Session::new(connection, access);
            let output = command.run(&mut session)?;
            session.check_what_is_staged()?;
            Ok((output, writes && session.flush()?))
        };
        match attempt(&mut self.connection) {
            Ok((output, false)) => self.connection.script("ROLLBACK").map(|()| output),
            outcome => self.end(outcome.map(|(output, _)| output)),
        }
    }

    /// The database may have restarted since the last command.
    fn begin(&mut self, writes: bool) -> Result<()> {
        match self.connection.script(&self.location.begin(writes)) {
            Err(_) if self.connection.is_lost() => {
                *self = Self::open(&self.location)?;
                self.connection.script(&self.location.begin(writes))
            }
            outcome => outcome,
        }
    }

    fn end<T>(&mut self, outcome: Result<T>) -> Result<T> {
        let outcome = outcome.and_then(|output| self.connection.script("COMMIT").map(|()| output));
        // After some errors, such as a full disk, the database has rolled back by itself.
        outcome.inspect_err(|_| _ = self.connection.script("ROLLBACK"))
    }
}
