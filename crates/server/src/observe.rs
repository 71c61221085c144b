//! A log line for each request, and Prometheus metrics of them all.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::SocketAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use axum::Extension;
use axum::extract::{MatchedPath, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use forelook_store::Role;

use crate::Shared;
use crate::failure::Failure;
use crate::gate::Caller;

/// In seconds.
const BUCKETS: [f64; 10] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0];
const METHODS: [&str; 5] = ["GET", "HEAD", "POST", "PATCH", "DELETE"];

/// By method, route and status. No label is a caller's own text, so there are only so many.
#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<(&'static str, String, u16), Times>>);

#[derive(Default)]
struct Times {
    count: u64,
    sum: f64,
    within: [u64; BUCKETS.len()],
}

/// In a task of its own, since a write goes on when its client hangs up, and must still be logged.
pub async fn record(app: Shared, request: Request, next: Next) -> Response {
    tokio::spawn(answer(app, request, next)).await.unwrap_or_else(|_| StatusCode::SERVICE_UNAVAILABLE.into_response())
}

async fn answer(State(app): Shared, request: Request, next: Next) -> Response {
    let (start, path, extensions) = (Instant::now(), request.uri().path().to_owned(), request.extensions());
    let method = METHODS.into_iter().find(|it| *it == request.method()).unwrap_or("other");
    let route = extensions.get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let peer = extensions.get::<SocketAddr>().copied();
    let reply = next.run(request).await;
    let (status, seconds) = (reply.status().as_u16(), start.elapsed().as_secs_f64());
    // Only the server's own faults are quoted. The query and other errors may hold a user's data.
    let error = reply.extensions().get::<Failure>().filter(|_| status >= 500).map(|failure| &failure.0.message);
    let line = serde_json::json!({
        "time": format!("{:.3}", jiff::Timestamp::now()),
        "peer": peer,
        "user": reply.extensions().get::<Caller>().map(|caller| &caller.access.user),
        "method": method,
        // Someone may give a token's secret in place of its name.
        "path": if path.starts_with("/api/token/") { &route } else { &path },
        "status": status,
        "ms": (seconds * 1e4).round() / 10.0,
        "error": error,
    });
    (app.settings.log)(&line.to_string());
    let mut all = app.metrics.0.lock().unwrap_or_else(PoisonError::into_inner);
    let times = all.entry((method, route, status)).or_default();
    (times.count, times.sum) = (times.count + 1, times.sum + seconds);
    times.within.iter_mut().zip(BUCKETS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
    reply
}

pub async fn metrics(State(app): Shared, Extension(caller): Extension<Caller>) -> Result<Response, Failure> {
    const NAME: &str = "forelook_http_request_duration_seconds";
    caller.access.require_whole_store(Role::Read)?;
    let mut text = format!("# HELP {NAME} How long requests took to answer.\n# TYPE {NAME} histogram\n");
    for ((method, route, status), times) in &*app.metrics.0.lock().unwrap_or_else(PoisonError::into_inner) {
        let labels = format!(r#"method="{method}",route="{route}",status="{status}""#);
        let buckets = BUCKETS.iter().map(f64::to_string).zip(times.within).chain([("+Inf".into(), times.count)]);
        buckets.for_each(|(bound, count)| _ = writeln!(text, r#"{NAME}_bucket{{{labels},le="{bound}"}} {count}"#));
        _ = writeln!(text, "{NAME}_sum{{{labels}}} {}\n{NAME}_count{{{labels}}} {}", times.sum, times.count);
    }
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}
