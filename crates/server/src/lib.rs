//! The store over HTTP, its client, and the pages.
//!
//! Nothing here knows what a command does. A request becomes one of `forelook_store::commands`, which the store runs
//! with the rights of the request's token, and the [`Client`] sends the very same commands.

mod api;
mod client;
mod endpoint;
mod failure;
mod gate;
mod limits;
mod listen;
mod observe;
mod openapi;
mod pages;
mod pool;
mod pull;
mod registry;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Router, middleware};
pub use client::Client;
pub use endpoint::Endpoint;
use forelook_store::Location;
use forelook_store::commands::WhoAmI;
pub use listen::{Server, Tls};

/// A probe must get its answer even from a database that has gone silent.
const READY_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Settings {
    pub location: Location,
    /// `HOST:PORT`.
    pub listen: String,
    pub tls: Option<Tls>,
    pub max_body_bytes: usize,
    /// For each token.
    pub requests_per_second: u32,
    /// For pulling bundles. Whatever it says, only public addresses and its `allowed_hosts` are reached.
    pub pulls: forelook_source::Settings,
    /// Takes a line for each request.
    pub log: fn(&str),
}

struct App {
    settings: Settings,
    pool: pool::Pool,
    rates: limits::Rates,
    metrics: observe::Metrics,
    pulls: pull::Pulls,
    images: registry::Images,
}

type Shared = State<Arc<App>>;

fn router(app: Arc<App>) -> Router {
    let own = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(observe::metrics));
    (own.merge(api::router()).merge(registry::router()).merge(pages::router()))
        .fallback(failure::no_such_route)
        .layer(middleware::from_fn_with_state(app.clone(), gate::admit))
        .layer(middleware::from_fn_with_state(app.clone(), observe::record))
        .with_state(app)
}

async fn readiness(State(app): Shared) -> (StatusCode, &'static str) {
    match tokio::time::timeout(READY_TIMEOUT, app.pool.look_up(WhoAmI {})).await {
        Ok(Ok(_)) => (StatusCode::OK, "ok\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the store's database does not answer\n"),
    }
}
