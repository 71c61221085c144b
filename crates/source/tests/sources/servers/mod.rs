//! Tests against real servers. `scripts/test-with-servers` installs the programs and runs them.

mod bundle;
mod git_http;
mod git_ssh;
mod registry;
mod s3;
mod tls;

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use forelook_source::{Request, flux};

use crate::support::*;

/// A server program, which is killed when this is dropped.
struct Daemon(Child);

impl Daemon {
    /// Returns once the program listens on `port`.
    fn start(home: &Home, mut command: Command, port: u16) -> Self {
        let log = std::fs::File::create(home.path("server.log")).unwrap();
        let child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let mut daemon =
            Self(child.unwrap_or_else(|error| panic!("{command:?}: {error}; run scripts/test-with-servers")));
        wait_until(|| {
            assert!(daemon.0.try_wait().unwrap().is_none(), "{}", home.read("server.log"));
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn wait_until(mut is_ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_ready() {
        assert!(start.elapsed() < Duration::from_secs(120), "the server did not get ready");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|listener| listener.local_addr().unwrap().port())
}

/// Makes `NAME.crt` and `NAME.key` for 127.0.0.1 and gives both. With no issuer it is self-signed, and an authority.
fn certificate(home: &Home, name: &str, issuer: Option<&str>) -> (String, String) {
    let signing =
        issuer.map(|issuer| format!(" -CA {issuer}.crt -CAkey {issuer}.key -addext basicConstraints=CA:FALSE"));
    let line = format!(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN={name} \
         -addext subjectAltName=IP:127.0.0.1 -out {name}.crt -keyout {name}.key{}",
        signing.unwrap_or_default()
    );
    output_of(&mut home.command("", &line));
    (home.read(&format!("{name}.crt")), home.read(&format!("{name}.key")))
}

/// The request of a Flux source whose Secrets all hold `secret`.
fn source(kind: &str, spec: &str, secret: &[(&str, &str)]) -> Request {
    let source = yaml(&format!("{{kind: {kind}, spec: {{interval: 0s, secretRef: {{name: s}}, {spec}}}}}"));
    let data: BTreeMap<_, _> = secret.iter().map(|(key, value)| (key.to_string(), value.as_bytes().to_vec())).collect();
    flux::request(&source, &mut |_| Some(data.clone())).unwrap()
}
