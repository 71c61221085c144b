//! The gRPC connection to a collector.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use h2::client::SendRequest;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Uri};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::UnboundedReceiver;

use super::otlp::{self, Span};

const EXPORT: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";

pub struct Collector {
    /// An IPv6 address keeps its brackets.
    host: String,
    port: u16,
    uses_tls: bool,
}

impl Collector {
    /// Reads `HOST:PORT` or a URL. `https` turns TLS on, and `http` does not turn it off.
    pub fn at(endpoint: &str, wants_tls: bool) -> Option<Self> {
        let uri: Uri = endpoint.parse().ok()?;
        let (usual_port, is_https) = match uri.scheme_str() {
            None => (None, false),
            Some("http") => (Some(80), false),
            Some("https") => (Some(443), true),
            Some(_) => return None,
        };
        let host = uri.host().filter(|host| !host.is_empty())?;
        let port = if uri.authority()? == host { usual_port } else { uri.port_u16() }?;
        let is_bare = matches!(uri.path(), "" | "/") && !endpoint.contains(['@', '?', '#']);
        (is_bare && port != 0).then(|| Self { host: host.into(), port, uses_tls: wants_tls || is_https })
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// Connects at once, and exports each batch until the channel closes or an export fails.
    pub fn deliver(&self, headers: &str, mut batches: UnboundedReceiver<Vec<Span>>) -> anyhow::Result<()> {
        let mut headers = parse_headers(headers).context("OTEL_EXPORTER_OTLP_HEADERS must be KEY=VALUE,KEY=VALUE")?;
        headers.insert("content-type", HeaderValue::from_static("application/grpc"));
        headers.insert("te", HeaderValue::from_static("trailers"));
        tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
            let mut connection = self.connect().await?;
            while let Some(spans) = batches.recv().await {
                // A collector may hang up on a connection that a long command leaves idle.
                connection = match connection.ready().await {
                    Ok(connection) => connection,
                    Err(_) => self.connect().await?,
                };
                self.export(&mut connection, &headers, &spans).await?;
            }
            Ok(())
        })
    }

    async fn connect(&self) -> anyhow::Result<SendRequest<Bytes>> {
        let host = self.host.trim_matches(['[', ']']);
        let stream = tokio::net::TcpStream::connect((host, self.port)).await?;
        stream.set_nodelay(true)?;
        if !self.uses_tls {
            return start_http2(stream).await;
        }
        #[allow(deprecated, reason = "rustls prefers aws-lc, which this project does not build")]
        let provider = forelook_source::crypto_provider();
        let builder = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let mut config = builder.with_platform_verifier()?.with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
        start_http2(connector.connect(host.to_owned().try_into()?, stream).await?).await
    }

    async fn export(
        &self,
        connection: &mut SendRequest<Bytes>,
        headers: &HeaderMap,
        spans: &[Span],
    ) -> anyhow::Result<()> {
        let scheme = if self.uses_tls { "https" } else { "http" };
        let mut request = Request::post(format!("{scheme}://{}{EXPORT}", self.address())).body(())?;
        request.headers_mut().clone_from(headers);
        let message = otlp::export_request(spans);
        // gRPC's frame: not compressed, and this long.
        let frame = [&[0][..], &u32::try_from(message.len())?.to_be_bytes(), &message].concat();
        let (response, mut upload) = connection.send_request(request, false)?;
        upload.send_data(frame.into(), true)?;

        let (head, mut body) = response.await?.into_parts();
        ensure!(head.status.is_success(), "it answered with HTTP status {}", head.status);
        while let Some(data) = body.data().await {
            body.flow_control().release_capacity(data?.len())?;
        }
        // A refusal may have no body, and then has its status among the headers. Its message could quote ours.
        let trailers = body.trailers().await?.unwrap_or(head.headers);
        match trailers.get("grpc-status").and_then(|code| code.to_str().ok()?.parse::<u8>().ok()) {
            Some(0) => Ok(()),
            Some(7 | 16) => bail!("it wants other credentials, which OTEL_EXPORTER_OTLP_HEADERS supplies"),
            Some(code) => bail!("it answered with gRPC status {code}"),
            None => bail!("its answer is not gRPC"),
        }
    }
}

async fn start_http2(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
) -> anyhow::Result<SendRequest<Bytes>> {
    let (requests, connection) = h2::client::handshake(stream).await?;
    tokio::spawn(connection);
    Ok(requests)
}

/// Pairs between commas, with percent-encoded values.
fn parse_headers(text: &str) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
        let (name, value) = pair.split_once('=')?;
        let value = Vec::from_iter(percent_encoding::percent_decode_str(value.trim()));
        headers.try_append(HeaderName::try_from(name.trim()).ok()?, value.try_into().ok()?).ok()?;
    }
    Some(headers)
}
