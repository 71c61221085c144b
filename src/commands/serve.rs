//! `forelook serve`: one store for a team.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use forelook_server::{Server, Settings, Tls};

use crate::output::say;
use crate::store::location;
use crate::{input, output};

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen; the port 0 takes any that is free
    #[arg(long, env = "FORELOOK_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:7480")]
    listen: String,

    /// A SQLite file, or a postgres:// URL that replicas may share [default: forelook/store.db in the user's data folder]
    #[arg(long, env = "FORELOOK_STORE", hide_env_values = true, value_name = "FILE|URL")]
    store: Option<OsString>,

    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, env = "FORELOOK_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// Its private key, in PEM
    #[arg(long, env = "FORELOOK_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// A registry to pull from although its address is loopback, private or link-local; may be repeated
    #[arg(long, env = "FORELOOK_ALLOW_REGISTRY", value_name = "HOST[:PORT]", value_delimiter = ',')]
    allow_registry: Vec<String>,

    /// The largest request, in MiB
    #[arg(long, env = "FORELOOK_MAX_BODY", value_name = "MIB", default_value_t = 128)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=2048))]
    max_body: u16,

    /// How many requests a second each token may send, in bursts of twice as many
    #[arg(long, env = "FORELOOK_MAX_RATE", value_name = "COUNT", default_value_t = 200)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_rate: u32,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let read_tls = |(chain, key): (PathBuf, PathBuf)| {
        let tls = Tls::new(input::read_text(&chain)?.as_bytes(), input::read_text(&key)?.as_bytes());
        tls.map_err(anyhow::Error::msg).context("invalid --tls-cert or --tls-key")
    };
    for host in &args.allow_registry {
        let is_host =
            !host.contains('/') && forelook_source::bundle::check_reference(&format!("oci://{host}/a")).is_ok();
        anyhow::ensure!(is_host, "--allow-registry takes HOST or HOST:PORT, not {host}");
    }
    let (tls, location) = (args.tls_cert.zip(args.tls_key).map(read_tls).transpose()?, location(args.store.as_ref())?);
    let (scheme, shown) = (if tls.is_some() { "https" } else { "http" }, location.to_string());
    let environment = std::env::vars_os().collect();
    let server = Server::bind(Settings {
        location,
        listen: args.listen.strip_prefix(':').map_or(args.listen.clone(), |port| format!("0.0.0.0:{port}")),
        tls,
        max_body_bytes: usize::from(args.max_body) << 20,
        requests_per_second: args.max_rate,
        pulls: forelook_source::Settings { allowed_hosts: args.allow_registry, environment, ..Default::default() },
        log: say,
    })?;
    let url = format!("{scheme}://{}", server.address);
    if scheme == "http" && !server.address.ip().is_loopback() {
        say("warning: this is plain HTTP, which clients and browsers use only through a proxy that adds TLS");
    }
    let token = server.first_token.iter().map(|token| {
        format!("Admin token, which is shown only this once: {token}\nTo use it: forelook context add team {url} --token -\n")
    });
    output::print(format!("{}Serving {shown} at {url}\n", String::from_iter(token)))?;
    server.run();
    say("Stopped.");
    Ok(())
}
