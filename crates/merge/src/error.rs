//! Why a text cannot be read or edited.

use std::fmt;

/// The message never quotes a value, which could be a secret.
#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    pub line: Option<usize>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), line: None }
    }

    pub(crate) fn at(text: &str, offset: usize, message: &str) -> Self {
        Self { message: message.into(), line: Some(forelook_yaml::position(text, offset).line) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<forelook_yaml::Error> for Error {
    fn from(error: forelook_yaml::Error) -> Self {
        Self { message: error.message().into(), line: Some(error.position().line) }
    }
}
