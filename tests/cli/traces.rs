//! Traces, as a gRPC receiver on loopback decodes them with OpenTelemetry's own schema.

use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, mpsc};

use bytes::Bytes;
use forelook_source::testing::{Response, Server};
use http::HeaderMap;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::{Span, status::StatusCode};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;

use crate::example::RELEASE;
use crate::support::{Outcome, Sandbox};

const OK: u8 = 0;
const UNAUTHENTICATED: u8 = 16;

struct Export {
    head: http::request::Parts,
    message: Vec<u8>,
}

impl Export {
    fn request(&self) -> ExportTraceServiceRequest {
        ExportTraceServiceRequest::decode(&*self.message).unwrap()
    }

    fn spans(&self) -> Vec<Span> {
        self.request().resource_spans.remove(0).scope_spans.remove(0).spans
    }
}

struct Receiver {
    address: String,
    exports: mpsc::Receiver<Export>,
}

impl Receiver {
    /// Answers every call with this gRPC status.
    fn start(status: u8, tls: Option<TlsAcceptor>) -> Self {
        let (listener, address) = listen();
        listener.set_nonblocking(true).unwrap();
        let (sender, exports) = mpsc::channel();
        let accept = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            while let Ok((stream, _)) = listener.accept().await {
                match &tls {
                    None => _ = serve(stream, status, &sender).await,
                    Some(tls) => {
                        let Ok(stream) = tls.accept(stream).await else { continue };
                        assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
                        _ = serve(stream, status, &sender).await;
                    }
                }
            }
        };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(accept)
        });
        Self { address, exports }
    }

    /// A command line in which `@` stands for this receiver. It waits long, so that a busy machine loses no span.
    fn command(&self, sandbox: &Sandbox, line: &str) -> Command {
        let mut command = sandbox.command(&Vec::from_iter(line.replace('@', &self.address).split(' ')));
        command.env("OTEL_EXPORTER_OTLP_TIMEOUT", "60000");
        command
    }

    fn run(&self, sandbox: &Sandbox, line: &str) -> Outcome {
        Outcome::of(&mut self.command(sandbox, line))
    }

    /// What has arrived since the last call. A root span comes last.
    fn take_spans(&self) -> Vec<Span> {
        self.exports.try_iter().flat_map(|export| export.spans()).collect()
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    status: u8,
    exports: &mpsc::Sender<Export>,
) -> Result<(), h2::Error> {
    let mut connection = h2::server::handshake(stream).await?;
    while let Some(call) = connection.accept().await {
        let (request, mut reply) = call?;
        let exports = exports.clone();
        tokio::spawn(async move {
            let (head, mut body) = request.into_parts();
            let mut frame = Vec::new();
            while let Some(Ok(data)) = body.data().await {
                body.flow_control().release_capacity(data.len()).unwrap();
                frame.extend(data);
            }
            let message = frame.split_off(5);
            assert_eq!(frame, (message.len() as u64).to_be_bytes()[3..]);
            _ = exports.send(Export { head, message });
            let response = http::Response::builder().header("content-type", "application/grpc");
            if status != OK {
                let refusal = response.header("grpc-status", u16::from(status)).body(()).unwrap();
                return reply.send_response(refusal, true).map(drop);
            }
            let mut answer = reply.send_response(response.body(()).unwrap(), false)?;
            answer.send_data(Bytes::from_static(&[0; 5]), false)?;
            answer.send_trailers(HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]))
        });
    }
    Ok(())
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

fn text<'a>(attributes: &'a [KeyValue], key: &str) -> &'a str {
    match attributes.iter().find(|it| it.key == key).and_then(|it| it.value.as_ref()?.value.as_ref()) {
        Some(any_value::Value::StringValue(text)) => text,
        _ => "",
    }
}

fn has_failed(span: &Span) -> bool {
    span.status.as_ref().is_some_and(|status| status.code() == StatusCode::Error)
}

fn named<'a>(spans: &'a [Span], name: &str) -> Vec<&'a Span> {
    spans.iter().filter(|span| span.name == name).collect()
}

fn kustomization() -> Sandbox {
    Sandbox::new(&[("kustomization.yaml", "configMapGenerator: [{name: settings}]\n")])
}

#[test]
fn a_diff_is_one_trace_with_its_steps_and_its_comparison() {
    let (sandbox, receiver) = (Sandbox::example(), Receiver::start(OK, None));
    sandbox.bump_image();
    let mut command = receiver.command(&sandbox, "diff --exit-code --otlp-endpoint @");
    let outcome = Outcome::of(command.env("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20YQ==, x-team = shop"));
    assert_eq!((outcome.code, outcome.stdout), (2, sandbox.forelook("diff").stdout));
    assert!(!outcome.stderr.contains("traces"), "{}", outcome.stderr);

    let export = receiver.exports.try_recv().unwrap();
    assert_eq!(export.head.uri.path(), "/opentelemetry.proto.collector.trace.v1.TraceService/Export");
    let headers = ["content-type", "authorization", "x-team"].map(|name| &export.head.headers[name]);
    assert_eq!(headers, ["application/grpc", "Basic YQ==", "shop"]);
    let resource = export.request().resource_spans.remove(0).resource.unwrap().attributes;
    assert_eq!(text(&resource, "service.name"), "forelook");
    assert_eq!(text(&resource, "service.version"), env!("CARGO_PKG_VERSION"));

    let mut spans = export.spans();
    let root = spans.pop().unwrap();
    assert_eq!((&*root.name, root.trace_id.len(), root.parent_span_id.len()), ("forelook.diff", 16, 0));
    assert!(!has_failed(&root), "differences are no failure");
    for span in &spans {
        assert!(["render.step", "diff.compare"].contains(&&*span.name), "{span:?}");
        assert_eq!((&span.trace_id, &span.parent_span_id), (&root.trace_id, &root.span_id));
        let times = [root.start_time_unix_nano, span.start_time_unix_nano, span.end_time_unix_nano];
        assert!(times.is_sorted() && span.end_time_unix_nano <= root.end_time_unix_nano, "{span:?}");
    }
    let is_release = |span: &&Span| text(&span.attributes, "producer").starts_with("HelmRelease ");
    assert_eq!(spans.iter().filter(is_release).count(), 2, "one for each side");
    assert_eq!(named(&spans, "diff.compare").len(), 1);
}

#[test]
fn the_endpoint_is_a_flag_on_either_side_of_the_command_or_a_variable() {
    let (sandbox, receiver) = (kustomization(), Receiver::start(OK, None));
    for line in ["--otlp-endpoint @ --otlp-insecure kustomize .", "kustomize --otlp-endpoint=http://@/ ."] {
        receiver.run(&sandbox, line).succeeded();
        assert_eq!(receiver.take_spans()[0].name, "forelook.kustomize");
    }
    let with_variable =
        |line| Outcome::of(receiver.command(&sandbox, line).env("FORELOOK_OTLP_ENDPOINT", &receiver.address));
    with_variable("cache gc").succeeded();
    assert_eq!(receiver.take_spans()[0].name, "forelook.cache");
    for line in ["--otlp-endpoint= kustomize .", "kustomize . --otlp-endpoint="] {
        with_variable(line).succeeded();
        assert_eq!(receiver.take_spans(), []);
    }
}

#[test]
fn a_malformed_endpoint_is_a_usage_error() {
    let (sandbox, receiver) = (kustomization(), Receiver::start(OK, None));
    for endpoint in ["127.0.0.1", ":1", "@0000", "http://@0000", "ftp://@", "http://@/v1/traces", "http://@?hunter2"] {
        let error = receiver.run(&sandbox, &format!("kustomize . --otlp-endpoint {endpoint}")).failed();
        assert!(error.contains("must be HOST:PORT") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn it_joins_the_trace_of_its_caller() {
    let (sandbox, receiver) = (kustomization(), Receiver::start(OK, None));
    let under = |traceparent: &str| {
        let mut command = receiver.command(&sandbox, "kustomize . --otlp-endpoint @");
        Outcome::of(command.env("TRACEPARENT", traceparent)).succeeded();
        receiver.take_spans().pop()
    };
    let caller = format!("00-{}01-{}02", "ab".repeat(15), "cd".repeat(7));
    let root = under(&format!("{caller}-01")).unwrap();
    assert_eq!((&root.trace_id[14..], &root.parent_span_id[6..]), (&[0xab, 1][..], &[0xcd, 2][..]));
    assert_eq!(under(&format!("{caller}-00")), None, "not sampled");
    assert!(under("00-nonsense").unwrap().parent_span_id.is_empty());
}

#[test]
fn a_long_trace_arrives_whole_in_batches() {
    let (sandbox, receiver) = (Sandbox::example(), Receiver::start(OK, None));
    let release = std::fs::read_to_string(sandbox.path(RELEASE)).unwrap();
    let copy = |index| release.replacen("  name: tillbox", &format!("  name: copy-{index}"), 1);
    sandbox.write(RELEASE, Vec::from_iter((0..600).map(copy)).join("---\n"));
    receiver.run(&sandbox, "build --no-cache --otlp-endpoint @").succeeded();
    let exports = Vec::from_iter(receiver.exports.try_iter());
    let is_copy = |span: &Span| text(&span.attributes, "producer").contains("/copy-");
    assert_eq!((exports.len(), exports.iter().flat_map(Export::spans).filter(is_copy).count()), (2, 600));
}

#[test]
fn a_failure_sets_the_status_and_no_secret_is_sent() {
    let (sandbox, receiver) = (Sandbox::example(), Receiver::start(OK, None));
    let without_leak = || {
        let export = receiver.exports.try_recv().unwrap();
        assert!(!String::from_utf8_lossy(&export.message).contains("hidden-word"));
        export.spans()
    };
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: flux-system}\n";
    sandbox.write("infrastructure/login.yaml", format!("{secret}stringData: {{TOKEN: hidden-word}}\n"));
    sandbox.edit("clusters/production/apps.yaml", "From:\n", "From:\n              - {kind: Secret, name: login}\n");
    sandbox.edit(RELEASE, "  name: tillbox", "  name: t-${TOKEN}");
    sandbox.write("charts/web-service/templates/fail.yaml", "{{ fail .Release.Name }}");
    receiver.run(&sandbox, "build --otlp-endpoint @").failed();
    let spans = without_leak();
    let step = spans.iter().find(|span| text(&span.attributes, "producer").starts_with("HelmRelease (secret"));
    assert!(has_failed(step.unwrap()) && has_failed(named(&spans, "forelook.build")[0]));

    let error = receiver.run(&sandbox, "template hidden-word charts/web-service --otlp-endpoint @").failed();
    assert!(error.contains("hidden-word") && has_failed(named(&without_leak(), "forelook.template")[0]));

    let server = Server::start(|_| Response::status(404));
    let chart = format!("http://me:hidden-word@{}/web.tgz?token=hidden-word", server.host());
    Outcome::of(receiver.command(&sandbox, "template --otlp-endpoint @ web").arg(chart)).failed();
    let spans = without_leak();
    let fetch = named(&spans, "source.fetch")[0];
    assert_eq!((text(&fetch.attributes, "address"), has_failed(fetch)), (&*server.url("/web.tgz"), true));
    assert_eq!(fetch.parent_span_id, named(&spans, "forelook.template")[0].span_id);
}

#[test]
fn a_collector_that_fails_costs_one_warning() {
    let sandbox = kustomization();
    let expected = sandbox.forelook("kustomize .").succeeded();
    let warns = |command: &mut Command, cause: &str| {
        let Outcome { code, stdout, stderr } = Outcome::of(command);
        assert_eq!((code, &stdout, stderr.lines().count()), (0, &expected, 1), "{stderr}");
        assert!(stderr.starts_with("warning: cannot send traces to 127.0.0.1:") && stderr.contains(cause), "{stderr}");
        assert!(!stderr.contains("hunter2"), "{stderr}");
    };
    let (_silent, address) = listen();
    warns(&mut sandbox.command(&["kustomize", ".", "--otlp-endpoint", &address]), "no answer within 500 ms");

    // Bound, so that nothing else takes the port, but not listening.
    let down = tokio::net::TcpSocket::new_v4().unwrap();
    down.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let refusing = Receiver::start(UNAUTHENTICATED, None);
    let to = |endpoint: &str| refusing.command(&sandbox, &format!("kustomize . --otlp-endpoint {endpoint}"));
    warns(&mut to(&down.local_addr().unwrap().to_string()), "refused");
    warns(&mut to("@"), "other credentials");
    warns(to("@").env("OTEL_EXPORTER_OTLP_HEADERS", "hunter2"), "KEY=VALUE");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs SSL_CERT_FILE to name the system's authorities")]
fn tls_needs_a_trusted_certificate() {
    let sandbox = kustomization();
    let [own, stranger] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    sandbox.write("own.pem", own.cert.pem());
    sandbox.write("stranger.pem", stranger.cert.pem());
    #[allow(deprecated, reason = "rustls prefers aws-lc, which this project does not build")]
    let builder = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = own.signing_key.serialize_der().try_into().unwrap();
    let mut config = builder.with_single_cert(vec![own.cert.der().clone()], key).unwrap();
    config.alpn_protocols = vec![b"h2".into()];
    let receiver = Receiver::start(OK, Some(Arc::new(config).into()));

    for (flags, trusted, arrives) in [
        ("--otlp-endpoint @ --otlp-insecure=false", "own.pem", true),
        ("--otlp-endpoint https://@", "own.pem", true),
        ("--otlp-endpoint https://@", "stranger.pem", false),
        ("--otlp-endpoint @", "own.pem", false),
    ] {
        let mut command = receiver.command(&sandbox, &format!("{flags} kustomize ."));
        let Outcome { code, stderr, .. } = Outcome::of(command.env("SSL_CERT_FILE", trusted));
        assert_eq!((code, stderr.is_empty(), !receiver.take_spans().is_empty()), (0, arrives, arrives), "{stderr}");
    }
}
