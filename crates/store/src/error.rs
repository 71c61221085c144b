//! Why a command did nothing.

pub type Result<T> = std::result::Result<T, Error>;

crate::model::choice! {
    #[derive(Copy, Eq)]
    pub enum ErrorKind {
        Invalid,
        /// The token is missing, unknown, expired or revoked.
        Unauthenticated,
        /// The token does not allow it.
        Forbidden,
        NotFound,
        /// The request is sound, and the store's state forbids it.
        Refused,
        /// What the write was made from has changed since.
        Stale,
        TooLarge,
        TooMany,
        /// The database cannot be reached. A write may or may not have been made.
        Unavailable,
        Storage,
    }
}

#[derive(Debug, Clone, thiserror::Error, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

pub fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

pub fn forbidden(message: impl ToString) -> Error {
    Error::new(ErrorKind::Forbidden, message)
}

pub fn not_found(message: impl ToString) -> Error {
    Error::new(ErrorKind::NotFound, message)
}

pub fn refused(message: impl ToString) -> Error {
    Error::new(ErrorKind::Refused, message)
}

pub fn stale(message: impl ToString) -> Error {
    Error::new(ErrorKind::Stale, message)
}

pub fn unavailable(message: impl ToString) -> Error {
    Error::new(ErrorKind::Unavailable, message)
}

pub fn storage(message: impl ToString) -> Error {
    Error::new(ErrorKind::Storage, message)
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let Some(reply) = error.as_database_error() else {
            let is_lost = matches!(error, sqlx::Error::Io(_) | sqlx::Error::Protocol(_) | sqlx::Error::Tls(_));
            let message = format!("the store's database fails: {error}");
            return if is_lost { unavailable(message) } else { storage(message) };
        };
        // PostgreSQL's codes for a lost connection, too many, a standby, timeouts, and a shutdown or a start.
        let is_passing =
            |code: &str| ["08", "53300", "25006", "25P03", "55P03", "57"].iter().any(|it| code.starts_with(it));
        // SQLite's for a lock that is still held, alone and during a recovery.
        let is_busy = |code: &str| ["5", "261"].contains(&code);
        let kind =
            if reply.code().is_some_and(|code| is_passing(&code) || is_busy(&code)) { unavailable } else { storage };
        kind(format!("the store's database fails: {}", reply.message()))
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
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    /// Says what it is about, such as a Unit.
    pub(crate) fn about(self, subject: &str) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}
