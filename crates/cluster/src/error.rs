//! Why a request failed.

use forelook_yaml::Value;

/// Its message never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The kubeconfig is missing or wrong.
    Config,
    Unreachable,
    /// The login failed or has expired.
    Unauthorized,
    /// The user's roles do not allow the request.
    Forbidden,
    NotFound,
    /// The object is at fault: its name, its fields, or what admission makes of it.
    Rejected,
    Other,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn in_context(self, context: &str) -> Self {
        Self::new(self.kind, format!("context {context:?}: {self}"))
    }

    /// From a reply's code and its `Status`. Any other body may be a proxy's page that echoes our headers.
    pub(crate) fn refusal(code: u16, status: &Value) -> Self {
        let message = status["message"].text();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        let kind = match code {
            401 => ErrorKind::Unauthorized,
            403 => ErrorKind::Forbidden,
            404 => ErrorKind::NotFound,
            400 | 409 | 413 | 422 => ErrorKind::Rejected,
            // A webhook picks its own code, and a field of the wrong type comes back as an internal error.
            _ if says(&["denied the request", "failed to create typed patch object"]) => ErrorKind::Rejected,
            _ => ErrorKind::Other,
        };
        match message {
            "" => Self::new(kind, format!("the server answered with HTTP status {code}")),
            _ => Self::new(kind, message),
        }
    }
}

/// The innermost cause, which is the one that says what happened.
pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
