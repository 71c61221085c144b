use forelook_source::testing::Registry;
use forelook_source::{ErrorKind, Settings, Sources};

use super::registry::{PASSWORDS, start};
use super::*;
use crate::bundle::{image, listed, log_in};

/// Has `flux` and `oras` read what we push, and reads what they push.
fn exchange_with_peers(home: &Home, host: &str, sources: &Sources) {
    let run = |directory: &str, line: String| output_of(&mut home.command(directory, &line));
    let (repository, long) = (format!("oci://{host}/team/web"), format!("{}.yaml", "long".repeat(40)));
    let ours = image(&format!("a.yaml {long}"));
    for _ in 0..2 {
        sources.push_bundle(&repository, &["v1", "latest"], &ours).unwrap();
    }
    assert_eq!(sources.pull_bundle(&repository, false).unwrap().digest, ours.digest);
    run("by-flux", format!("flux pull artifact {repository}:v1 --output ."));
    run("by-oras", format!("oras pull --plain-http {host}/team/web@{}", ours.digest));
    run("by-oras", "tar -xzf web.tar.gz".into());
    for folder in ["by-flux", "by-oras"] {
        assert_eq!([home.read(&format!("{folder}/a.yaml")), home.read(&format!("{folder}/{long}"))], ["a.yaml", &long]);
    }

    for path in ["a.yaml", "app.env", "more/b.yaml"] {
        home.write(&format!("files/{path}"), path);
    }
    run("files", format!("flux push artifact {repository}:flux --path . --source test --revision main"));
    run("files", format!("oras push --plain-http {host}/team/web:files a.yaml app.env more/b.yaml"));
    run("files", format!("oras push --plain-http {host}/team/web:mixed more app.env a.yaml:application/yaml"));
    for tag in ["flux", "files", "mixed"] {
        assert_eq!(listed(sources.pull_bundle(&format!("{repository}:{tag}"), false)), "a.yaml app.env more/b.yaml");
    }
}

#[test]
#[ignore = "needs docker-registry, flux and oras"]
fn bundles_are_exchanged_through_an_open_registry() {
    let home = Home::new();
    let (_registry, host) = start(&home, "");
    exchange_with_peers(&home, &host, &Sources::new(home.settings()));
}

#[test]
#[ignore = "needs docker-registry, flux and oras"]
fn bundles_are_exchanged_with_a_password() {
    let home = Home::new();
    home.write("htpasswd", PASSWORDS);
    let (_registry, host) = start(&home, "auth: {htpasswd: {realm: test, path: htpasswd}}");
    let repository = format!("oci://{host}/team/web");
    for sources in [Sources::new(Settings::default()), log_in(&home, &host, "hunter3")] {
        fails(sources.push_bundle(&repository, &["v1"], &image("a")), ErrorKind::Refused, "docker login");
    }
    std::fs::remove_file(home.path(".docker/config.json")).unwrap();
    output_of(&mut home.command("", &format!("oras login --plain-http -u me -p hunter2 {host}")));
    let sources = Sources::new(home.settings());
    exchange_with_peers(&home, &host, &sources);
    fails(sources.pull_bundle(&repository, true), ErrorKind::Refused, "401");
}

#[test]
#[ignore = "needs docker-registry and openssl"]
fn bundles_reach_a_registry_with_tls_on_loopback() {
    const HOST: &str = "FORELOOK_TEST_REGISTRY";
    if let Ok(host) = std::env::var(HOST) {
        let (sources, repository) = (Sources::new(Settings::default()), format!("oci://{host}/web"));
        sources.push_bundle(&repository, &["latest"], &image("a")).unwrap();
        return assert_eq!(listed(sources.pull_bundle(&repository, true)), "a");
    }
    let home = Home::new();
    certificate(&home, "ca", None);
    let (chain, key) = certificate(&home, "server", Some("ca"));
    let (_registry, host) = start(&home, "  tls: {certificate: server.crt, key: server.key}");
    // Unlike Go's servers, this one hangs up on plain HTTP.
    let registry = Registry::default();
    let mock = forelook_source::testing::Server::start_tls(&chain, &key, move |request| registry.answer(request));
    for host in [host, mock.host()] {
        // The system's authorities come from the process's environment, so the test runs itself again.
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--ignored", "bundles_reach_a_registry_with_tls"]);
        assert!(output_of(again.env(HOST, host).env("SSL_CERT_FILE", home.path("ca.crt"))).contains("1 passed"));
    }
}
