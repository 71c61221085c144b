//! Where a store is, and the few statements in which its two databases differ.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Connection, PATIENCE};
use crate::error::{Error, Result, invalid, storage};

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
            Some((url, "postgres" | "postgresql")) => checked(url)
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
        let (mut connection, patience) = (Connection::open(&url)?, PATIENCE.as_millis());
        connection.script(&match self {
            // A replica that is cut off while it holds the lock must not keep it.
            Self::Postgres(_) => {
                format!("SET lock_timeout = {patience}; SET idle_in_transaction_session_timeout = {patience}")
            }
            _ => format!("PRAGMA busy_timeout = {patience}; PRAGMA synchronous = FULL"),
        })?;
        Ok(connection)
    }

    pub(super) fn tables_query(&self) -> &'static str {
        match self {
            Self::Postgres(_) => "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()",
            _ => "SELECT name FROM sqlite_master WHERE type = 'table'",
        }
    }

    /// A read sees one moment. A write must see what the writer before it did, whose lock it has waited for.
    pub(super) fn begin(&self, writes: bool) -> &'static str {
        match self {
            Self::Postgres(_) if writes => "BEGIN ISOLATION LEVEL READ COMMITTED",
            Self::Postgres(_) => "BEGIN ISOLATION LEVEL REPEATABLE READ",
            _ => "BEGIN",
        }
    }

    /// Starts a transaction that no other migration runs beside.
    pub(super) fn begin_migration(&self, connection: &mut Connection) -> Result<()> {
        if let Self::Postgres(_) = self {
            let lock = "DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('forelook')); END $$";
            let encoding = connection.rows::<(String,)>("SELECT current_setting('server_encoding')", &[])?.pop();
            if let Some((other,)) = encoding.filter(|(name,)| !["UTF8", "SQL_ASCII"].contains(&name.as_str())) {
                return Err(invalid(format!("the database's encoding is {other}, and must be UTF8")));
            }
            return connection.script(&format!("{}; {lock}", self.begin(true)));
        }
        // With a write-ahead log, readers never wait. SQLite does not wait for the lock that switching to one takes.
        let start = Instant::now();
        while let Err(error) = connection.script("PRAGMA journal_mode = WAL") {
            if !error.message.contains("locked") || start.elapsed() > PATIENCE {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(5));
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

/// The driver passes over an option that it does not know, such as a misspelt demand for TLS.
fn checked(text: &str) -> std::result::Result<url::Url, String> {
    const OPTIONS: [&str; 12] = [
        "application_name",
        "dbname",
        "host",
        "hostaddr",
        "options",
        "password",
        "port",
        "sslcert",
        "sslkey",
        "sslmode",
        "sslrootcert",
        "user",
    ];
    let url = url::Url::parse(text).map_err(|error| error.to_string())?;
    if url.fragment().is_some() || url.path().contains('@') {
        Err("write a password's `#`, `/` and `?` as %23, %2F and %3F".into())
    } else if url.query_pairs().any(|(key, _)| !OPTIONS.contains(&&*key)) {
        Err(format!("its options may be {}", OPTIONS.join(", ")))
    } else {
        Ok(url)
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
            Self::Postgres(url) => {
                let mut shown = url.clone();
                _ = shown.set_password(None);
                shown.set_query(None);
                for (key, value) in url.query_pairs().filter(|(key, _)| !key.contains("password")) {
                    shown.query_pairs_mut().append_pair(&key, &value);
                }
                shown.fmt(f)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_would_be_misread_is_refused_and_not_quoted() {
        for url in ["u:#hunter2@db/a", "u:1/hunter2@db/a", "db/a?Password=hunter2", "db/a?ssl_mode=verify-full"] {
            let error = Location::parse(format!("postgres://{url}").as_ref()).err().expect(url);
            assert!(!error.message.contains("hunter2"));
        }
    }
}
