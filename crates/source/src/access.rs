//! How to reach a source and prove who we are.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// Text that cannot be printed by accident.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(String);

impl Secret {
    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// With none, the user's own set-up is tried, and then no credentials at all.
    pub credentials: Option<Credentials>,
    /// Sends a Helm repository's credentials to whichever host its index names for a chart.
    pub pass_credentials: bool,
    pub tls: Tls,
    /// A proxy's URL, which may hold a user name and password. With none, the environment's applies.
    pub proxy: Option<Secret>,
    /// Allows plain HTTP to a registry or bucket.
    pub insecure: bool,
}

/// Certificates and keys are in PEM.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    /// Authorities to trust besides the system's.
    pub ca: Option<Secret>,
    /// A certificate chain and its key.
    pub client: Option<(Secret, Secret)>,
    pub skip_verification: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Credentials {
    /// For a bucket, the access key and the secret key.
    Basic {
        username: Secret,
        password: Secret,
    },
    Bearer(Secret),
    /// The text of a Docker `config.json`. The helper programs that it names are never run.
    DockerConfig(Secret),
    Ssh {
        identity: Secret,
        passphrase: Option<Secret>,
        known_hosts: Secret,
    },
}

impl Credentials {
    pub fn basic(username: impl Into<Secret>, password: impl Into<Secret>) -> Self {
        Self::Basic { username: username.into(), password: password.into() }
    }

    /// The value of an `Authorization` header.
    pub(crate) fn authorization(&self) -> Option<Secret> {
        match self {
            Self::Basic { username, password } => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", username.0, password.0))).into())
            }
            Self::Bearer(token) => Some(format!("Bearer {}", token.0.trim()).into()),
            Self::DockerConfig(_) | Self::Ssh { .. } => None,
        }
    }

    /// Tells users apart in a cache key. No password goes in, since even its hash would let one test guesses.
    pub(crate) fn identity(&self) -> &str {
        match self {
            Self::Basic { username, .. } => &username.0,
            Self::Bearer(_) => "a token",
            Self::DockerConfig(_) => "a Docker configuration",
            Self::Ssh { .. } => "an SSH key",
        }
    }
}
