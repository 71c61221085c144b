//! Signing in with a token, which the browser then does not keep.

use askama::Template;
use axum::extract::{Query, State};
use axum::http::header::{COOKIE, HOST, SET_COOKIE};
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use forelook_store::commands::{Authenticate, SIGN_IN_LIFETIME, SignIn, SignOut};
use forelook_store::{Access, ErrorKind};
use serde::Deserialize;

use super::layout::Page;
use super::parts::Notice;
use super::{Form, Reply, Visit, query};
use crate::failure::Failure;
use crate::gate::header;
use crate::{App, Shared};

pub const PATH: &str = "/sign-in";
/// With the prefix, a browser takes it only over HTTPS, and lets no other host set it.
const SECURE_NAME: &str = "__Host-forelook";
const LOOPBACK_NAME: &str = "forelook";

#[derive(Template, Default, Deserialize)]
#[template(path = "sign_in.html")]
#[serde(default)]
pub struct Fields {
    token: String,
    next: String,
}

fn is_loopback(headers: &HeaderMap) -> bool {
    let url = header(headers, HOST).and_then(|host| format!("http://{host}").parse().ok());
    url.is_some_and(|url| forelook_source::is_loopback(&url))
}

pub fn cookie(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut all = lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    all.find(|(name, _)| *name == SECURE_NAME || *name == LOOPBACK_NAME && is_loopback(headers)).map(|(_, value)| value)
}

/// Any host but loopback must be reached over HTTPS, be it the server's own or a proxy's.
fn with_cookie(app: &App, headers: &HeaderMap, secret: &str, seconds: i64, next: &str) -> Response {
    let is_plain = app.settings.tls.is_none() && is_loopback(headers);
    let (name, secure) = if is_plain { (LOOPBACK_NAME, "") } else { (SECURE_NAME, "; Secure") };
    let cookie = format!("{name}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}

pub fn redirect(from: &Uri) -> Response {
    let next = from.path_and_query().map_or("", |target| target.as_str());
    Redirect::to(&format!("{PATH}{}", query(&[("next", next)]))).into_response()
}

/// `next`, unless a browser could take it for another site.
fn local_path(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

pub async fn show(Query(fields): Query<Fields>) -> Response {
    Page::new(None, "Sign in").with(fields).finish()
}

pub(super) async fn sign_in(State(app): Shared, headers: HeaderMap, Form(fields): Form<Fields>) -> Reply {
    let token = fields.token.trim().to_owned();
    // It is tried with a read first, so that a stranger never takes the writers' lock.
    match app.pool.look_up(Authenticate::Token(token.clone())).await.map_err(Failure) {
        Err(failure) if failure.0.kind == ErrorKind::Unauthenticated => {
            let page = Page::new(None, "Sign in").with(Notice::of_failure(&failure));
            return Ok((failure.status(), page.with(fields).finish()).into_response());
        }
        outcome => _ = outcome?,
    }
    let secret = app.pool.run(&Access::full(""), SignIn(token)).await?;
    Ok(with_cookie(&app, &headers, &secret, SIGN_IN_LIFETIME.as_secs(), local_path(&fields.next)))
}

pub(super) async fn sign_out(visit: Visit, headers: HeaderMap, _: Form<Fields>) -> Reply {
    visit.app.pool.run(&Access::full(""), SignOut(visit.caller.secret)).await?;
    Ok(with_cookie(&visit.app, &headers, "", 0, PATH))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_leads_to_no_other_site() {
        assert_eq!(local_path("/space/a?search=b"), "/space/a?search=b");
        for next in ["//far.example", "/\\far.example", "/\t/far.example", "https://far.example", "", "/ä"] {
            assert_eq!(local_path(next), "/");
        }
    }
}
