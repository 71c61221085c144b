//! Why a source could not be had, and whose fault that is.

use std::fmt;

use crate::address::{host_of, printable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The host is down, slow, overloaded or not trusted.
    Unreachable,
    /// The host wants credentials, or other ones.
    Refused,
    /// The download is cut short, fails its digest, or is not what the protocol calls for.
    Corrupt,
    /// The run is offline and the cache has no copy.
    Offline,
    /// The address is one that this run may not reach.
    Blocked,
    /// The host has no such chart, version, tag or file.
    NotFound,
    /// The source is declared wrongly, or holds something that Flux would reject.
    Invalid,
}

/// Holds no credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    /// Empty if the error is not about a download.
    pub url: String,
    pub cause: String,
    /// What to try, such as the command to log in. It is not part of the displayed text.
    pub hint: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, url: impl AsRef<str>, cause: impl fmt::Display) -> Self {
        Self { kind, url: printable(url.as_ref()), cause: cause.to_string(), hint: None }
    }

    pub(crate) fn invalid(url: impl AsRef<str>, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, url, cause)
    }

    pub(crate) fn not_found(url: impl AsRef<str>, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NotFound, url, cause)
    }

    pub(crate) fn corrupt(url: impl AsRef<str>, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Corrupt, url, cause).hint("try again; if it persists, tell the host's operator")
    }

    pub(crate) fn offline(url: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Offline, url, "it is not in the cache").hint("run once without --offline")
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Adds a hint to a refusal, and leaves any other error alone.
    pub(crate) fn if_refused(self, hint: impl FnOnce() -> String) -> Self {
        if self.kind == ErrorKind::Refused { self.hint(hint()) } else { self }
    }

    /// Whether the source could not be checked from here, as opposed to being broken in the cluster too.
    pub fn is_hosts_fault(&self) -> bool {
        !matches!(self.kind, ErrorKind::NotFound | ErrorKind::Invalid)
    }

    /// The host, with its port if the URL gives one.
    pub fn host(&self) -> &str {
        host_of(&self.url)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.url.is_empty() {
            write!(f, "cannot fetch {}: ", self.url)?;
        }
        f.write_str(&self.cause)
    }
}

impl From<forelook_tree::Error> for Error {
    fn from(error: forelook_tree::Error) -> Self {
        Self::invalid("", error)
    }
}
