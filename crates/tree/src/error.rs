/// Why a file could not be read. Paths are as the user would name them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{path}` does not exist{}", reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default())]
    NotFound {
        path: String,
        /// Why a file that is on disk is not in the tree.
        reason: Option<String>,
    },
    #[error("`{0}` is a directory, not a file")]
    IsDirectory(String),
    #[error("`{0}` is a file, not a directory")]
    NotDirectory(String),
    #[error("`{0}` leads outside the root of its source")]
    OutsideRoot(String),
    #[error("`{0}` is a loop of symbolic links")]
    LinkLoop(String),
    #[error("cannot read `{path}`: {cause}")]
    Io { path: String, cause: String },
    #[error("invalid archive: {0}")]
    Archive(String),
    #[error("{0}")]
    Git(String),
}

impl Error {
    pub(crate) fn io(path: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::Io { path: path.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn not_found(path: &str) -> Self {
        Self::NotFound { path: path.into(), reason: None }
    }
}
