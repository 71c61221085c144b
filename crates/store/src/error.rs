//! Why a command did nothing.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    NotFound,
    /// The request is sound, and the store's state forbids it.
    Refused,
    Storage,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

pub fn invalid(message: impl ToString) -> Error {
    Error { kind: ErrorKind::Invalid, message: message.to_string() }
}

pub fn not_found(message: impl ToString) -> Error {
    Error { kind: ErrorKind::NotFound, message: message.to_string() }
}

pub fn refused(message: impl ToString) -> Error {
    Error { kind: ErrorKind::Refused, message: message.to_string() }
}

pub fn storage(message: impl ToString) -> Error {
    Error { kind: ErrorKind::Storage, message: message.to_string() }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let cause = error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().into());
        storage(format!("the store's database fails: {cause}"))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        storage(format!("a record in the store is damaged: {error}"))
    }
}

impl From<forelook_merge::Error> for Error {
    fn from(error: forelook_merge::Error) -> Self {
        invalid(error)
    }
}

impl Error {
    /// Says what it is about, such as a Unit.
    pub(crate) fn about(self, subject: &str) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}
