//! A blocking connection that takes and gives plain rows.

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::{AnyConnection, Arguments, AssertSqlSafe, Connection as _, FromRow};
use tokio::runtime::Runtime;

use crate::error::{Result, storage};

/// Statements of one size can be prepared once, and SQLite looks up each `$N` among all of a statement's.
const ROWS_PER_STATEMENT: usize = 32;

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

pub struct Connection {
    /// `None` only while it is dropped.
    inner: Option<AnyConnection>,
    runtime: Runtime,
}

fn arguments(cells: impl IntoIterator<Item = Cell>) -> Result<AnyArguments> {
    let mut arguments = AnyArguments::default();
    for cell in cells {
        match cell {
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

impl Connection {
    pub fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(storage)?;
        Ok(Self { inner: Some(runtime.block_on(AnyConnection::connect(url))?), runtime })
    }

    fn parts(&mut self) -> (&Runtime, &mut AnyConnection) {
        (&self.runtime, self.inner.as_mut().expect("it is open until dropped"))
    }

    /// SQL is only ever the program's own text. Values go in as parameters.
    pub fn script(&mut self, sql: &str) -> Result<()> {
        let (runtime, inner) = self.parts();
        Ok(runtime.block_on(sqlx::raw_sql(AssertSqlSafe(sql)).execute(inner)).map(drop)?)
    }

    pub fn execute(&mut self, sql: &str, cells: &[Cell]) -> Result<()> {
        self.execute_with(sql, cells.iter().cloned())
    }

    fn execute_with(&mut self, sql: &str, cells: impl Iterator<Item = Cell>) -> Result<()> {
        let (runtime, inner) = self.parts();
        Ok(runtime.block_on(sqlx::query_with(AssertSqlSafe(sql), arguments(cells)?).execute(inner)).map(drop)?)
    }

    pub fn rows<R: for<'r> FromRow<'r, AnyRow> + Send + Unpin>(&mut self, sql: &str, cells: &[Cell]) -> Result<Vec<R>> {
        let (runtime, inner) = self.parts();
        let query = sqlx::query_as_with(AssertSqlSafe(sql), arguments(cells.iter().cloned())?);
        Ok(runtime.block_on(query.fetch_all(inner))?)
    }

    /// `sql` ends in `IN`, and is run for a few of `keys` at a time.
    pub fn rows_in<R: for<'r> FromRow<'r, AnyRow> + Send + Unpin>(
        &mut self,
        sql: &str,
        keys: &[Cell],
    ) -> Result<Vec<R>> {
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
            self.execute_with(&full, rows.by_ref().take(ROWS_PER_STATEMENT).flatten())?;
        }
        if rows.len() == 0 { Ok(()) } else { self.execute_with(&statement(rows.len()), rows.flatten()) }
    }
}

/// SQLite folds its log into the file as the last connection closes, which leaves one file to copy.
impl Drop for Connection {
    fn drop(&mut self) {
        _ = self.inner.take().map(|inner| self.runtime.block_on(inner.close()));
    }
}
