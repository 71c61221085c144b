//! A small HTTP server on a loopback port of its own.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use crate::http::tls;
use crate::once::lock;

/// A request as the server got it.
#[derive(Debug, Clone, Default)]
pub struct Received {
    pub method: String,
    pub path: String,
    pub query: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Received {
    /// A header's value, or `""`.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// A decoded parameter of the query.
    pub fn parameter(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
    }
}

#[derive(Debug, Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Hangs up halfway through the body.
    pub is_cut_short: bool,
}

impl Response {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: Vec::new(), body: body.into(), is_cut_short: false }
    }

    pub fn status(status: u16) -> Self {
        Self { status, ..Self::ok("") }
    }

    pub fn redirect(location: impl Into<String>) -> Self {
        Self::status(307).header("location", location)
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// Stops accepting connections when it is dropped.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    handler: Box<dyn Fn(&Received) -> Response + Send + Sync>,
    tls: Option<Arc<rustls::ServerConfig>>,
    log: Mutex<Vec<Received>>,
    is_stopped: AtomicBool,
}

impl Server {
    pub fn start(handler: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Self {
        Self::start_with(None, handler)
    }

    /// Serves HTTPS with a certificate and key in PEM.
    pub fn start_tls(
        certificate: &str,
        key: &str,
        handler: impl Fn(&Received) -> Response + Send + Sync + 'static,
    ) -> Self {
        let chain = tls::certificates(&certificate.into()).expect("a certificate");
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).expect("a key");
        let builder =
            rustls::ServerConfig::builder_with_provider(tls::provider()).with_safe_default_protocol_versions();
        let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        Self::start_with(Some(config.expect("a matching pair")), handler)
    }

    fn start_with(
        tls: Option<rustls::ServerConfig>,
        handler: impl Fn(&Received) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let address = listener.local_addr().expect("a bound socket has an address");
        let shared = Arc::new(Shared {
            handler: Box::new(handler),
            tls: tls.map(Arc::new),
            log: Mutex::default(),
            is_stopped: false.into(),
        });
        let server = Self { address, shared: shared.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.is_stopped.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                std::thread::spawn(move || shared.accept(stream));
            }
        });
        server
    }

    /// `127.0.0.1:PORT`.
    pub fn host(&self) -> String {
        self.address.to_string()
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", if self.shared.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Received> {
        std::mem::take(&mut lock(&self.shared.log))
    }

    /// The paths asked for since the last call.
    pub fn take_paths(&self) -> Vec<String> {
        self.take_requests().into_iter().map(|request| request.path).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn accept(&self, stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        match self.tls.clone().map(rustls::ServerConnection::new) {
            Some(tls) => self.converse(rustls::StreamOwned::new(tls.map_err(io::Error::other)?, stream)),
            None => self.converse(stream),
        }
    }

    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        while let Some(request) = read_request(&mut stream)? {
            lock(&self.log).push(request.clone());
            let Response { status, headers, body, is_cut_short } = (self.handler)(&request);
            let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let head = format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
            let sent = if is_cut_short { &body[..body.len() / 2] } else { &body };
            let sent = if request.method == "HEAD" { &[] } else { sent };
            stream.get_mut().write_all(&[head.as_bytes(), sent].concat())?;
            stream.get_mut().flush()?;
            if is_cut_short {
                break;
            }
        }
        Ok(())
    }
}

/// `None` when the client has hung up or does not speak HTTP.
fn read_request(stream: &mut impl BufRead) -> io::Result<Option<Received>> {
    if !stream.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return Ok(None);
    }
    let head =
        stream.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect::<io::Result<Vec<_>>>()?;
    let mut words = head[0].split(' ');
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = head[1..]
        .iter()
        .filter_map(|line| line.split_once(':'))
        .map(|(name, value)| (name.to_lowercase(), value.trim().into()));
    let mut request = Received {
        method: method.into(),
        path: path.into(),
        query: query.into(),
        headers: headers.collect(),
        body: Vec::new(),
    };
    stream.take(request.header("content-length").parse().unwrap_or(0)).read_to_end(&mut request.body)?;
    Ok(Some(request))
}
