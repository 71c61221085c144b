//! The socket: connections, TLS, and a clean stop.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use forelook_store::commands::FirstToken;
use forelook_store::{Error, ErrorKind, Store};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::pool::Pool;
use crate::{App, Settings};

/// For a handshake, for a request's headers, and for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// Within the 30 seconds that Kubernetes gives a pod to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(25);
/// Room for the deepest nesting that a file may have. Only the part in use takes memory.
const STACK_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Tls(TlsAcceptor);

impl Tls {
    /// Both are PEM.
    pub fn new(chain: &[u8], key: &[u8]) -> Result<Self, String> {
        let chain =
            CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "the key is no private key in PEM")?;
        let builder = rustls::ServerConfig::builder_with_provider(forelook_source::crypto_provider());
        let config = builder
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_no_client_auth().with_single_cert(chain, key));
        Ok(Self(Arc::new(config.map_err(|error| error.to_string())?).into()))
    }
}

/// It is bound, and answers once it is run.
pub struct Server {
    pub address: SocketAddr,
    /// The secret of the token `admin`, if this start has made it.
    pub first_token: Option<String>,
    listener: TcpListener,
    stop: std::pin::Pin<Box<dyn Future<Output = ()>>>,
    runtime: Runtime,
    app: Arc<App>,
}

impl Server {
    pub fn bind(settings: Settings) -> Result<Self, Error> {
        let failed =
            |error: io::Error| Error::new(ErrorKind::Invalid, format!("cannot listen on {}: {error}", settings.listen));
        let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build();
        let runtime = runtime.map_err(failed)?;
        let listener = runtime.block_on(TcpListener::bind(&settings.listen)).map_err(failed)?;
        let (address, stop) = (listener.local_addr().map_err(failed)?, stop_signal(&runtime).map_err(failed)?);
        let mut store = Store::open(&settings.location)
            .map_err(|error| Error::new(error.kind, format!("cannot open {}: {error}", settings.location)))?;
        // It comes last, since a start that failed after it would never show the token.
        let first_token = store.run(&FirstToken)?.map(|made| made.secret);
        let (rates, metrics, pulls, images) = Default::default();
        let app = App { pool: Pool::new(settings.location.clone(), store), settings, rates, metrics, pulls, images };
        Ok(Self { address, first_token, listener, stop: Box::pin(stop), runtime, app: Arc::new(app) })
    }

    /// Returns after SIGTERM or Ctrl-C, once the requests in hand are answered.
    pub fn run(self) {
        let Self { listener, mut stop, runtime, app, .. } = self;
        let (router, connections) = (crate::router(app.clone()), GracefulShutdown::new());
        runtime.block_on(async {
            loop {
                let (stream, peer) = tokio::select! {
                    () = &mut stop => break,
                    accepted = listener.accept() => match accepted {
                        Ok(accepted) => accepted,
                        // Most likely there are too many open files, and some will close.
                        Err(_) => {
                            tokio::time::sleep(Duration::from_millis(100)).await;
                            continue;
                        }
                    },
                };
                _ = stream.set_nodelay(true);
                let (tls, router, watcher) = (app.settings.tls.clone(), router.clone(), connections.watcher());
                tokio::spawn(async move {
                    let Some(Tls(tls)) = tls else { return converse(stream, peer, router, watcher).await };
                    if let Ok(Ok(stream)) = tokio::time::timeout(HEADER_TIMEOUT, tls.accept(stream)).await {
                        converse(stream, peer, router, watcher).await;
                    }
                });
            }
            drop(listener);
            _ = tokio::time::timeout(STOP_TIMEOUT, connections.shutdown()).await;
        });
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    router: Router,
    watcher: Watcher,
) {
    let service = TowerToHyperService::new(tower::Layer::layer(&Extension(peer), router));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
}

/// It listens from now on, so that no signal comes too early.
#[cfg(unix)]
fn stop_signal(runtime: &Runtime) -> io::Result<impl Future<Output = ()> + use<>> {
    use tokio::signal::unix::{SignalKind, signal};
    let _inside = runtime.enter();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal(_: &Runtime) -> io::Result<impl Future<Output = ()> + use<>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
