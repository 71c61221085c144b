//! A blocking connection that takes and gives plain rows.

use std::time::Duration;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{AnyConnection, Arguments, AssertSqlSafe, Connection as _, FromRow};
use tokio::runtime::Runtime;

use super::PATIENCE;
use crate::error::{Result, invalid, storage, unavailable};

/// Statements of one size can be prepared once, and SQLite looks up each `$N` among all of a statement's.
const ROWS_PER_STATEMENT: usize = 32;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than a wait for the lock, so that only a database that has gone silent reaches it.
const STATEMENT_TIMEOUT: Duration = PATIENCE.saturating_add(Duration::from_secs(30));

#[derive(Clone)]
pub enum Cell {
    Text(String),
    Number(i64),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

pub trait Row: for<'r> FromRow<'r, AnyRow> + Send + Unpin {}
impl<R: for<'r> FromRow<'r, AnyRow> + Send + Unpin> Row for R {}

pub struct Connection {
    /// `None` once it is lost.
    inner: Option<AnyConnection>,
    runtime: Runtime,
}

fn arguments(cells: impl IntoIterator<Item = Cell>) -> Result<AnyArguments> {
    let mut arguments = AnyArguments::default();
    for cell in cells {
        match cell {
            // PostgreSQL cannot hold it.
            Cell::Text(text) if text.contains('\0') => return Err(invalid("a name or a text holds a NUL character")),
            Cell::Text(text) => arguments.add(text),
            Cell::Number(number) => arguments.add(number),
        }
        .map_err(storage)?;
    }
    Ok(arguments)
}

/// Such as `($1, $2), ($3, $4)`.
fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row| Vec::from_iter((1..=columns).map(|column| format!("${}", row * columns + column))).join(", ");
    format!("({})", Vec::from_iter((0..rows).map(row)).join("), ("))
}

fn wait<T>(runtime: &Runtime, limit: Duration, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    let outcome = runtime.block_on(async { tokio::time::timeout(limit, work).await });
    Ok(outcome.map_err(|_| unavailable(format!("the store's database has not answered in {limit:?}")))??)
}

impl Connection {
    pub fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(storage)?;
        Ok(Self { inner: Some(wait(&runtime, CONNECT_TIMEOUT, AnyConnection::connect(url))?), runtime })
    }

    pub fn is_lost(&self) -> bool {
        self.inner.is_none()
    }

    /// A connection that has failed may be in the middle of a reply, so it is not used again.
    fn send<T>(&mut self, work: impl AsyncFnOnce(&mut AnyConnection) -> sqlx::Result<T>) -> Result<T> {
        let inner = self.inner.as_mut().ok_or_else(|| unavailable("the connection to the store's database is lost"))?;
        let outcome = wait(&self.runtime, STATEMENT_TIMEOUT, work(inner));
        outcome.inspect_err(|error| _ = self.inner.take_if(|_| error.kind == crate::ErrorKind::Unavailable))
    }

    /// SQL is only ever the program's own text. Values go in as parameters.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        self.send(async |inner| sqlx::raw_sql(AssertSqlSafe(sql)).execute(inner).await).map(drop)
    }

    pub fn execute(&mut self, sql: &str, cells: impl IntoIterator<Item = Cell>) -> Result<()> {
        let query = sqlx::query_with(AssertSqlSafe(sql), arguments(cells)?);
        self.send(async |inner| query.execute(inner).await).map(drop)
    }

    pub fn rows<R: Row>(&mut self, sql: &str, cells: &[Cell]) -> Result<Vec<R>> {
        let query = sqlx::query_as_with(AssertSqlSafe(sql), arguments(cells.iter().cloned())?);
        self.send(async |inner| query.fetch_all(inner).await)
    }

    /// `sql` ends in `IN`, and is run for a few of `keys` at a time.
    pub fn rows_in<R: Row>(&mut self, sql: &str, keys: &[Cell]) -> Result<Vec<R>> {
        let mut rows = Vec::new();
        for keys in keys.chunks(4 * ROWS_PER_STATEMENT) {
            rows.extend(self.rows(&format!("{sql} {}", placeholders(1, keys.len())), keys)?);
        }
        Ok(rows)
    }

    /// `on_conflict` is the clause for a row whose key is taken.
    pub fn insert<const COLUMNS: usize>(
        &mut self,
        table: &str,
        rows: Vec<[Cell; COLUMNS]>,
        on_conflict: &str,
    ) -> Result<()> {
        let mut rows = rows.into_iter();
        let statement = |count| format!("INSERT INTO {table} VALUES {} {on_conflict}", placeholders(count, COLUMNS));
        let full = statement(ROWS_PER_STATEMENT.min(rows.len()));
        while rows.len() >= ROWS_PER_STATEMENT {
            self.execute(&full, rows.by_ref().take(ROWS_PER_STATEMENT).flatten())?;
        }
        if rows.len() == 0 { Ok(()) } else { self.execute(&statement(rows.len()), rows.flatten()) }
    }
}

/// SQLite folds its log into the file as the last connection closes, which leaves one file to copy.
impl Drop for Connection {
    fn drop(&mut self) {
        _ = self.inner.take().map(|inner| wait(&self.runtime, STATEMENT_TIMEOUT, inner.close()));
    }
}
