//! Every request that can be sent. Names come from untrusted manifests, so each stays one path segment or query value.

use std::fmt::Write;

use forelook_yaml::{Value, json};
use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use crate::{Error, ErrorKind, Resource};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// Far above any real name, and below what a server takes in a request line.
const MAX_NAME: usize = 2048;

pub(crate) struct Request {
    /// The path and query.
    target: String,
    accept: &'static str,
    /// Only [`Request::dry_run`] sets this, and nothing else makes the method other than `GET`.
    applied: Option<String>,
}

impl Request {
    pub fn get<'a>(segments: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let mut target = String::new();
        for segment in segments {
            // The API server's own rule for names.
            if matches!(segment, "" | "." | "..") || segment.contains(['/', '%']) || segment.len() > MAX_NAME {
                let shown = &segment[..segment.floor_char_boundary(100)];
                return Err(Error::new(ErrorKind::Rejected, format!("{shown:?} is not a valid name or namespace")));
            }
            _ = write!(target, "/{}", encode(segment));
        }
        Ok(Self { target, accept: "application/json", applied: None })
    }

    /// All objects of a namespace or, without one, of the cluster.
    pub fn list(resource: &Resource, namespace: &str) -> Result<Self, Error> {
        Self::get(collection(resource, Some(namespace).filter(|namespace| !namespace.is_empty())))
    }

    pub fn object(resource: &Resource, namespace: &str, name: &str) -> Result<Self, Error> {
        Self::get(collection(resource, Some(namespace)).chain([name]))
    }

    pub fn dry_run(resource: &Resource, object: &Value, manager: &str) -> Result<Self, Error> {
        let request =
            Self::object(resource, object["metadata"]["namespace"].text(), object["metadata"]["name"].text())?;
        let request = request.with("dryRun", "All").with("force", "true").with("fieldManager", manager);
        Ok(Self { applied: Some(json::to_string(object, json::Format::COMPACT)), ..request })
    }

    /// Adds a query parameter, unless its value is empty.
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        if !value.is_empty() {
            let separator = if self.target.contains('?') { '&' } else { '?' };
            _ = write!(self.target, "{separator}{name}={}", encode(value));
        }
        self
    }

    pub fn has_selector(&self) -> bool {
        self.target.contains("?labelSelector=")
    }

    pub fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub fn to_http(&self) -> Result<http::Request<kube::client::Body>, Error> {
        let builder = http::Request::builder().uri(&self.target).header(ACCEPT, self.accept);
        let builder = builder.header(USER_AGENT, concat!("forelook/", env!("CARGO_PKG_VERSION")));
        let request = match &self.applied {
            None => builder.method(Method::GET).body(kube::client::Body::empty()),
            Some(object) => builder
                .method(Method::PATCH)
                .header(CONTENT_TYPE, "application/apply-patch+yaml")
                .body(object.clone().into_bytes().into()),
        };
        request.map_err(|error| Error::new(ErrorKind::Rejected, format!("the request cannot be sent: {error}")))
    }
}

/// `api/v1` or `apis/GROUP/VERSION`.
pub(crate) fn api_path(api_version: &str) -> impl Iterator<Item = &str> {
    [if api_version.contains('/') { "apis" } else { "api" }].into_iter().chain(api_version.splitn(2, '/'))
}

fn collection<'a>(resource: &'a Resource, namespace: Option<&'a str>) -> impl Iterator<Item = &'a str> {
    let scope =
        namespace.filter(|_| resource.is_namespaced).into_iter().flat_map(|namespace| ["namespaces", namespace]);
    api_path(&resource.api_version).chain(scope).chain([resource.plural.as_str()])
}

fn encode(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}
