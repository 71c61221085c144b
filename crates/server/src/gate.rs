//! What every request passes: its token, its rate and its origin. A route is closed unless it is listed here.

use std::net::SocketAddr;

use axum::extract::{Request, State};
use axum::http::header::{ALLOW, AUTHORIZATION, CACHE_CONTROL, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use forelook_store::commands::Authenticate;
use forelook_store::{Access, ErrorKind};

use crate::failure::{Area, Failure};
use crate::pages::sign_in;
use crate::{App, Shared};

const PROBES: [&str; 2] = ["/healthz", "/readyz"];
const OPEN: [&str; 2] = ["/openapi.json", sign_in::PATH];

#[derive(Clone)]
pub struct Caller {
    pub access: Access,
    /// The token, or a sign-in's secret.
    pub secret: String,
}

pub fn header(headers: &HeaderMap, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub async fn admit(State(app): Shared, mut request: Request, next: Next) -> Response {
    let (area, uri, method) = (Area::of(request.uri()), request.uri().clone(), request.method().clone());
    let peer = request.extensions().get::<SocketAddr>().map(|peer| peer.ip().to_string()).unwrap_or_default();
    let (caller, mut reply) = match identify(&app, area, &uri, &method, request.headers(), &peer).await {
        Ok(caller) if matches!(area, Area::Registry(_)) && !method.is_safe() => {
            let refusal = "the registry is read-only; `forelook release publish` makes a Release";
            let reply = Failure::new(ErrorKind::Invalid, refusal).reply(area, None);
            (caller, (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET,HEAD")], reply).into_response())
        }
        Ok(caller) => {
            caller.iter().for_each(|caller| _ = request.extensions_mut().insert(caller.clone()));
            (caller, next.run(request).await)
        }
        Err(failure)
            if area == Area::Pages && method == Method::GET && failure.0.kind == ErrorKind::Unauthenticated =>
        {
            (None, sign_in::redirect(&uri))
        }
        Err(failure) => (None, failure.into_response()),
    };
    if let Some(failure) = reply.extensions_mut().remove::<Failure>() {
        reply = failure.reply(area, caller.as_ref());
        reply.extensions_mut().insert(failure);
    } else if reply.status() == StatusCode::METHOD_NOT_ALLOWED && !matches!(area, Area::Registry(_)) {
        let failure = Failure::new(ErrorKind::Invalid, format!("{} does not take {method}", uri.path()));
        reply = (reply.status(), failure.reply(area, caller.as_ref())).into_response();
    }
    let headers = [(X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")];
    reply.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    caller.into_iter().for_each(|caller| _ = reply.extensions_mut().insert(caller));
    reply
}

/// `None` for a route that is open to all.
async fn identify(
    app: &App,
    area: Area,
    uri: &axum::http::Uri,
    method: &Method,
    headers: &HeaderMap,
    peer: &str,
) -> Result<Option<Caller>, Failure> {
    let rate = app.settings.requests_per_second;
    if PROBES.contains(&uri.path()) {
        return Ok(None);
    } else if area == Area::Pages && !method.is_safe() && is_cross_site(headers) {
        return Err(Failure::new(ErrorKind::Forbidden, "the request comes from another site"));
    } else if OPEN.contains(&uri.path()) {
        return app.rates.take(&format!("address {peer}"), rate).map(|()| None);
    }
    let outcome = match credential(area, headers) {
        None => Err(Failure::new(ErrorKind::Unauthenticated, "this needs a token, as `Authorization: Bearer TOKEN`")),
        Some(credential) => {
            let (Authenticate::Token(secret) | Authenticate::SignIn(secret)) = &credential;
            let secret = secret.clone();
            app.pool.look_up(credential).await.map(|access| Caller { access, secret }).map_err(Failure)
        }
    };
    // Strangers have a rate of their own, so that one behind the same proxy cannot lock a user out.
    let key = outcome.as_ref().map_or_else(|_| format!("address {peer}"), |it| format!("token {}", it.access.user));
    app.rates.take(&key, rate).and(outcome).map(Some)
}

/// A browser sends a cookie or a remembered password unasked, so each is good only where it has to be.
fn credential(area: Area, headers: &HeaderMap) -> Option<Authenticate> {
    match header(headers, AUTHORIZATION).and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            Some(Authenticate::Token(token.trim().into()))
        }
        Some((scheme, login)) if scheme.eq_ignore_ascii_case("basic") && matches!(area, Area::Registry(_)) => {
            let login = String::from_utf8(BASE64.decode(login.trim()).ok()?).ok()?;
            Some(Authenticate::Token(login.split_once(':')?.1.into()))
        }
        _ => sign_in::cookie(headers).filter(|_| area == Area::Pages).map(|secret| Authenticate::SignIn(secret.into())),
    }
}

fn is_cross_site(headers: &HeaderMap) -> bool {
    match (header(headers, HeaderName::from_static("sec-fetch-site")), header(headers, ORIGIN)) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").map(|(_, host)| host) != header(headers, HOST),
        (None, None) => false,
    }
}
