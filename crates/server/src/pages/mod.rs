//! Pages for people. They have no script, but for the diff, which is the HTML report in a frame that can reach nothing.

mod changes;
mod conflicts;
mod graph;
mod layout;
mod parts;
pub mod sign_in;
mod spaces;
mod units;

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::{get, post};
use forelook_store::model::Digest;
use forelook_store::{ErrorKind, Role};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::layout::Page;
use crate::App;
use crate::failure::{Failure, malformed};
use crate::gate::Caller;
use crate::limits::read_body;

const MAX_FORM_BYTES: usize = 16 << 10;

type Reply = Result<Response, Failure>;

pub fn router() -> Router<Arc<App>> {
    Router::new()
        .route(sign_in::PATH, get(sign_in::show).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/", get(spaces::components))
        .route("/component/{component}", get(spaces::side_by_side))
        .route("/conflicts", get(conflicts::list).post(conflicts::settle))
        .route("/releases", get(changes::releases))
        .route("/space/{space}", get(spaces::units))
        .route("/space/{space}/conflicts", get(conflicts::list))
        .route("/space/{space}/releases", get(changes::releases))
        .route("/space/{space}/changesets", get(changes::change_sets))
        .route("/space/{space}/changeset/{change_set}", get(changes::change_set).post(changes::revert))
        .route("/space/{space}/changeset/{change_set}/frame", get(changes::frame))
        .route("/space/{space}/unit/{unit}", get(units::data))
        .route("/space/{space}/unit/{unit}/history", get(units::history))
        .route("/space/{space}/unit/{unit}/blame", get(units::blame))
        .route("/space/{space}/unit/{unit}/conflicts", get(conflicts::list))
        .route("/space/{space}/unit/{unit}/diff", get(units::diff))
        .route("/space/{space}/unit/{unit}/diff/frame", get(units::frame))
}

pub fn error_page(failure: &Failure, caller: Option<&Caller>) -> Response {
    let title = failure.status().canonical_reason().unwrap_or_default();
    let home = parts::Cell::link("Go to the Components", "/".into());
    Page::new(caller, title).with(parts::Notice::of_failure(failure)).with(home).finish()
}

/// All that a page's path and query may say.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    component: String,
    space: String,
    unit: String,
    change_set: String,
    search: String,
    after: String,
    revision: String,
    from: String,
    to: String,
    /// A Space to compare with.
    other: String,
    /// What the form that led here has done.
    done: String,
}

/// A request of someone who is signed in.
struct Visit {
    app: Arc<App>,
    caller: Caller,
    asked: Asked,
}

impl FromRequestParts<Arc<App>> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Failure> {
        let path = axum::extract::RawPathParams::from_request_parts(parts, app).await.map_err(malformed)?;
        let query = parts.uri.query().unwrap_or_default().to_owned();
        let fields = url::form_urlencoded::Serializer::new(query).extend_pairs(&path).finish();
        let caller = parts.extensions.get::<Caller>().cloned().ok_or_else(|| malformed("it has no caller"))?;
        Ok(Self { app: app.clone(), caller, asked: serde_urlencoded::from_str(&fields).map_err(malformed)? })
    }
}

impl Visit {
    async fn run<C: crate::pool::Job>(&self, command: C) -> Result<C::Output, Failure> {
        Ok(self.app.pool.run(&self.caller.access, command).await?)
    }

    fn page(&self, title: &str) -> Page {
        Page::new(Some(&self.caller), title)
    }

    /// What a form that writes must send back, or `None` for someone who may not write.
    fn form_key(&self) -> Option<String> {
        (self.caller.access.role >= Role::Write).then(|| form_key(&self.caller))
    }
}

/// Another site cannot work it out, since it cannot read the cookie.
fn form_key(caller: &Caller) -> String {
    Digest::of(&format!("form {}", caller.secret)).0
}

/// A form that was sent. That of someone who is signed in must have their key.
struct Form<T>(T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Form<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self, Failure> {
        let expected = request.extensions().get::<Caller>().map(|caller| Digest::of(&form_key(caller)));
        let body = read_body(request, MAX_FORM_BYTES).await?;
        // Digests are compared, so that the time which that takes says nothing of the key.
        let sent = url::form_urlencoded::parse(&body).find(|(name, _)| name == "key").map(|(_, key)| Digest::of(&key));
        if expected.is_some() && sent != expected {
            return Err(Failure::new(ErrorKind::Forbidden, "the form is not from this sign-in; load its page again"));
        }
        Ok(Self(serde_urlencoded::from_bytes(&body).map_err(malformed)?))
    }
}

/// A path of these segments.
fn path(segments: &[&str]) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    segments.iter().fold(String::new(), |path, segment| format!("{path}/{}", utf8_percent_encode(segment, ESCAPED)))
}

/// A query of the fields that are not empty.
fn query(fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    format!("?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

fn unit_path(space: &str, unit: &str) -> String {
    let (space, unit) = unit.split_once('/').unwrap_or((space, unit));
    path(&["space", space, "unit", unit])
}
