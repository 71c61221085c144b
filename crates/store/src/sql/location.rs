//! Where a store is, and the few statements in which its two databases differ.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Connection, PATIENCE, postgres_url};
use crate::error::{Error, ErrorKind, Result, invalid, storage};

/// While a server holds SQLite's log open, it would otherwise stay as large as the largest write.
const MAX_IDLE_LOG_BYTES: usize = 8 << 20;

#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    /// An empty store that keeps nothing.
    Memory,
    Postgres(url::Url),
}

impl Location {
    /// A `postgres://` URL, or else the path of a SQLite file.
    pub fn parse(text: &std::ffi::OsStr) -> std::result::Result<Self, Error> {
        match text.to_str().and_then(|text| Some((text, text.split_once("://")?.0))) {
            Some((url, "postgres" | "postgresql")) => postgres_url::parse(url)
                .map(Self::Postgres)
                .map_err(|cause| invalid(format!("the store's URL is not valid: {cause}"))),
            Some(_) => Err(invalid("a store is a file or a postgres:// URL; for a server, see `forelook context add`")),
            None => std::path::absolute(text).map(Self::File).map_err(invalid),
        }
    }

    pub(crate) fn connect(&self) -> Result<Connection> {
        let url = match self {
            Self::File(file) => {
                create_privately(file).map_err(storage)?;
                let path = file.to_str().ok_or_else(|| invalid("the store's path is not valid UTF-8"))?;
                format!("sqlite:{}", utf8_percent_encode(path, NON_ALPHANUMERIC))
            }
            Self::Memory => "sqlite::memory:".into(),
            Self::Postgres(url) => url.to_string(),
        };
        let mut connection = Connection::open(&url)?;
        if !matches!(self, Self::Postgres(_)) {
            // Without `fullfsync`, a sync on macOS stops at the drive's cache.
            connection.script(&format!(
                "PRAGMA busy_timeout = {}; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
                 PRAGMA journal_size_limit = {MAX_IDLE_LOG_BYTES}",
                PATIENCE.as_millis()
            ))?;
        }
        Ok(connection)
    }

    pub(super) fn tables_query(&self) -> &'static str {
        match self {
            Self::Postgres(_) => "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()",
            _ => "SELECT name FROM sqlite_master WHERE type = 'table'",
        }
    }

    /// A read sees one moment. A write must see what the writer before it did, whose lock it has waited for.
    pub(super) fn begin(&self, writes: bool) -> String {
        let Self::Postgres(_) = self else { return "BEGIN".into() };
        let (level, patience) = (if writes { "READ COMMITTED" } else { "REPEATABLE READ" }, PATIENCE.as_millis());
        // A replica that is cut off must not keep the lock. A pooler may hand the session on, so nothing is set on that.
        format!(
            "BEGIN ISOLATION LEVEL {level}; SET LOCAL lock_timeout = {patience}; \
             SET LOCAL idle_in_transaction_session_timeout = {patience}"
        )
    }

    /// Starts a transaction that no other migration runs beside.
    pub(super) fn begin_migration(&self, connection: &mut Connection) -> Result<()> {
        if let Self::Postgres(_) = self {
            let lock = "DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('forelook')); END $$";
            connection.script(&format!("{}; {lock}", self.begin(true)))?;
            let encoding = connection.rows::<(String,)>("SELECT current_setting('server_encoding')", &[])?.pop();
            if let Some((other,)) = encoding.filter(|(name,)| !["UTF8", "SQL_ASCII"].contains(&name.as_str())) {
                return Err(invalid(format!("the database's encoding is {other}, and must be UTF8")));
            }
            return Ok(());
        }
        // With a write-ahead log, readers never wait. SQLite does not wait for the lock that switching to one takes.
        let start = Instant::now();
        while let Err(error) = connection.script("PRAGMA journal_mode = WAL") {
            if error.kind != ErrorKind::Unavailable || start.elapsed() > PATIENCE {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(5));
            *connection = self.connect()?;
        }
        connection.script("BEGIN IMMEDIATE")
    }

    /// Text sorts by its bytes in both databases, so that lists are in the same order.
    pub(super) fn adapt(&self, migration: &str) -> String {
        match self {
            Self::Postgres(_) => migration.replace(" TEXT ", r#" TEXT COLLATE "C" "#),
            _ => migration.into(),
        }
    }
}

fn create_privately(file: &std::path::Path) -> std::io::Result<()> {
    // Opening and closing a file that SQLite has open in this process would release its locks.
    if file.try_exists()? {
        return Ok(());
    }
    std::fs::create_dir_all(file.parent().unwrap_or(file))?;
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(file).map(drop)
}

/// Without a password.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => file.display().fmt(f),
            Self::Memory => f.write_str("a store in memory"),
            Self::Postgres(url) => postgres_url::without_password(url).fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Store;
    use crate::commands::{Export, FirstToken};

    fn first_text(connection: &mut Connection, sql: &str) -> String {
        connection.rows::<(String,)>(sql, &[]).unwrap().remove(0).0
    }

    #[test]
    fn a_write_that_has_waited_in_vain_may_be_tried_again() {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::File(folder.path().join("store.db"));
        let [mut first, mut second] = [(); 2].map(|()| Store::open(&location).unwrap());
        first.connection.script("BEGIN IMMEDIATE").unwrap();
        second.connection.script("PRAGMA busy_timeout = 1").unwrap();
        assert_eq!(second.run(&FirstToken).unwrap_err().kind, ErrorKind::Unavailable);
        first.connection.script("ROLLBACK").unwrap();
        assert!(second.run(&FirstToken).unwrap().is_some());
    }

    #[test]
    fn sqlite_syncs_each_commit_to_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let connection = &mut Store::open(&Location::File(folder.path().join("store.db"))).unwrap().connection;
        let mut number = |name| connection.rows::<(i64,)>(&format!("PRAGMA {name}"), &[]).unwrap()[0].0;
        assert_eq!([number("synchronous"), number("fullfsync")], [2, 1]);
        assert_eq!(first_text(connection, "PRAGMA journal_mode"), "wal");
    }

    #[test]
    #[ignore = "needs PostgreSQL; see scripts/test-with-servers"]
    fn nothing_is_left_on_a_session_that_a_pooler_may_hand_on() {
        let postgres = crate::testing::Postgres::start();
        let url = format!("{}?statement-cache-capacity=0", postgres.new_database());
        let location = Location::parse(url.as_ref()).unwrap();
        let mut store = Store::open(&location).unwrap();
        store.run(&FirstToken).and_then(|_| store.run(&Export {})).unwrap();
        let left = "SELECT concat_ws(' ', current_setting('lock_timeout'), (SELECT count(*) FROM pg_prepared_statements), \
                    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'))";
        assert_eq!(first_text(&mut store.connection, left), "0 0 0");
        store.connection.script(&location.begin(true)).unwrap();
        assert_eq!(first_text(&mut store.connection, left), "2min 0 0");
    }
}
