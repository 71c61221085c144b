//! An error, in the form that its part of the server speaks.

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use forelook_store::{Error, ErrorKind};
use serde_json::json;

use crate::gate::Caller;
use crate::{api, pages};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Api,
    /// With its code for what is not there.
    Registry(&'static str),
    Pages,
}

impl Area {
    pub fn of(uri: &Uri) -> Self {
        match uri.path().split('/').nth(1) {
            Some("api" | "metrics") => Self::Api,
            Some("v2") => Self::Registry(match uri.path().split('/').nth(4) {
                Some("manifests") => "MANIFEST_UNKNOWN",
                Some("blobs") => "BLOB_UNKNOWN",
                _ => "NAME_UNKNOWN",
            }),
            _ => Self::Pages,
        }
    }
}

/// A handler's error. The gate, which knows the area and the caller, gives it its body.
#[derive(Clone)]
pub struct Failure(pub Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status(), axum::Extension(self)).into_response()
    }
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self(Error::new(kind, message))
    }

    pub fn status(&self) -> StatusCode {
        match self.0.kind {
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::Unauthenticated => StatusCode::UNAUTHORIZED,
            ErrorKind::Forbidden => StatusCode::FORBIDDEN,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Refused | ErrorKind::Stale => StatusCode::CONFLICT,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::TooMany => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Storage => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    pub fn reply(&self, area: Area, caller: Option<&Caller>) -> Response {
        let Error { kind, message } = &self.0;
        let mut reply = match area {
            Area::Api => api::json(json!(self.0).to_string()),
            Area::Registry(unknown) => {
                api::json(json!({"errors": [{"code": oci_code(*kind, unknown), "message": message}]}).to_string())
            }
            Area::Pages => pages::error_page(self, caller),
        };
        *reply.status_mut() = self.status();
        let header = match (kind, area) {
            (ErrorKind::Unauthenticated, Area::Registry(_)) => Some((WWW_AUTHENTICATE, r#"Basic realm="forelook""#)),
            (ErrorKind::Unauthenticated, _) => Some((WWW_AUTHENTICATE, "Bearer")),
            (ErrorKind::TooMany | ErrorKind::Unavailable, _) => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        reply.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        reply
    }
}

pub fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("the request is not valid: {cause}"))
}

fn oci_code(kind: ErrorKind, unknown: &str) -> &str {
    match kind {
        ErrorKind::Unauthenticated => "UNAUTHORIZED",
        ErrorKind::Forbidden => "DENIED",
        ErrorKind::NotFound => unknown,
        ErrorKind::TooMany => "TOOMANYREQUESTS",
        _ => "UNSUPPORTED",
    }
}

pub async fn no_such_route(uri: Uri) -> Failure {
    Failure::new(ErrorKind::NotFound, format!("there is nothing at {}", uri.path()))
}
