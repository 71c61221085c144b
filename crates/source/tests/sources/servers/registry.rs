use forelook_source::testing::{CHART_LAYER, chart_archive, sha256};
use forelook_source::{Access, ErrorKind, Request, Tls};

use super::*;

/// The user `me` with the password `hunter2`.
pub const PASSWORDS: &str = "me:$2b$04$forelookforelookforelu/P1qy6X0UyKXG2Cpvuab3XZ5yHIbXEW";

/// Starts the registry on the test's storage, with more lines of configuration. Gives its host.
pub fn start(home: &Home, more: &str) -> (Daemon, String) {
    let [port] = free_ports();
    home.write(
        "registry.yml",
        format!(
            "version: 0.1\nstorage: {{filesystem: {{rootdirectory: storage}}}}\nhttp:\n  addr: 127.0.0.1:{port}\n{more}"
        ),
    );
    (Daemon::start(home, home.command("", "docker-registry serve registry.yml"), port), format!("127.0.0.1:{port}"))
}

/// Pushes a chart over plain HTTP, and gives the digest that the registry reports.
fn push(host: &str, version: &str) -> String {
    let upload = |media_type: &str, blob: &[u8]| {
        let started = ureq::post(format!("http://{host}/v2/charts/web/blobs/uploads/")).send_empty().unwrap();
        ureq::put(format!("{}&digest={}", started.headers()["location"].to_str().unwrap(), sha256(blob)))
            .send(blob)
            .unwrap();
        format!(r#"{{"mediaType":"{media_type}","digest":"{}","size":{}}}"#, sha256(blob), blob.len())
    };
    let (config, layer) = (
        upload("application/vnd.cncf.helm.config.v1+json", b"{}"),
        upload(CHART_LAYER, &chart_archive("web", version, &[])),
    );
    let put = ureq::put(format!("http://{host}/v2/charts/web/manifests/{version}"))
        .content_type("application/vnd.oci.image.manifest.v1+json");
    let stored = put.send(format!(r#"{{"schemaVersion":2,"config":{config},"layers":[{layer}]}}"#)).unwrap();
    stored.headers()["docker-content-digest"].to_str().unwrap().into()
}

#[test]
#[ignore = "needs docker-registry and openssl"]
fn pulls_with_tls_a_client_certificate_and_a_password() {
    let home = Home::new();
    let digests = {
        let (_open, host) = start(&home, "");
        ["1.0.0", "1.1.0", "2.0.0"].map(|version| push(&host, version))
    };
    let ca = certificate(&home, "ca", None).0;
    let (client, key) = certificate(&home, "client", Some("ca"));
    certificate(&home, "server", Some("ca"));
    home.write("htpasswd", PASSWORDS);
    let locks = "  tls: {certificate: server.crt, key: server.key, clientcas: [ca.crt]}\nauth: {htpasswd: {realm: test, path: htpasswd}}";
    let (_locked, host) = start(&home, locks);

    let config = |password: &str| format!(r#"{{"auths":{{"{host}":{{"username":"me","password":"{password}"}}}}}}"#);
    let pull = |reference: &str, secret: &[(&str, &str)]| {
        let spec = format!("url: 'oci://{host}/charts/web', ref: {{{reference}}}, certSecretRef: {{name: s}}");
        home.fetch(&source("OCIRepository", &spec, secret))
    };
    let (right, wrong) = (config("hunter2"), config("hunter3"));
    let secret = [("ca.crt", &*ca), ("tls.crt", &client), ("tls.key", &key), (".dockerconfigjson", &right)];
    fails(pull("tag: 1.0.0", &[]), ErrorKind::Unreachable, "UnknownIssuer");
    fails(pull("tag: 1.0.0", &secret[..1]), ErrorKind::Unreachable, &host);
    fails(pull("tag: 1.0.0", &secret[..3]), ErrorKind::Refused, &format!("docker login {host}"));
    fails(pull("tag: 1.0.0", &[&secret[..3], &[(".dockerconfigjson", &wrong)]].concat()), ErrorKind::Refused, "401");
    fails(pull("tag: 3.0.0", &secret), ErrorKind::NotFound, "it has no `3.0.0`");
    assert!(home.cache_entries().is_empty());

    assert_eq!(pull("semver: 1.x", &secret).unwrap().flux_revision(), format!("1.1.0@{}", digests[1]));
    let pinned = pull(&format!("digest: '{}'", digests[0]), &secret).unwrap();
    assert!(text(&pinned.files().unwrap(), "web/Chart.yaml").contains("1.0.0"));

    home.write(".docker/config.json", &right);
    let tls = Tls { ca: Some(ca.into()), client: Some((client.into(), key.into())), skip_verification: false };
    let chart = Request {
        access: Access { tls, ..Access::default() },
        ..Request::chart(format!("oci://{host}/charts"), "web", "")
    };
    assert_eq!(home.fetch(&chart).unwrap().flux_revision(), "2.0.0");
    home.assert_cache_lacks(&["hunter", "PRIVATE KEY"]);
}
