//! What the server pulls, and what it refuses to. Every registry here is one that the test starts.

use std::io::{Read, Write};
use std::process::Stdio;

use forelook_source::testing::{Registry, Response, Server, archive};

use super::Served;
use super::user::{User, assert_has, column, deployment};
use crate::support::{Outcome, Sandbox};

/// Moves the tag `shop:v1` to a bundle of these Deployments, and gives its digest.
fn publish(registry: &Registry, names: &[&str], replicas: u32) -> String {
    let files = Vec::from_iter(names.iter().map(|name| (format!("{name}.yaml"), deployment(name, replicas))));
    registry.add_artifact("shop", "v1", &[("application/vnd.oci.image.layer.v1.tar+gzip", &archive(&files))])
}

fn registry() -> (Registry, Server, String) {
    let registry = Registry::default();
    let (digest, server) = (publish(&registry, &["db", "web"], 1), registry.serve());
    (registry, server, digest)
}

fn upload_from(host: &str) -> String {
    format!("variant upload --component shop oci://{host}/shop:v1")
}

fn allowing(server: &Server) -> (Served, User) {
    let served = Served::start(&["--allow-registry", &server.host()]);
    let user = served.user(&served.admin);
    (served, user)
}

fn recorded_digest(user: &User) -> String {
    user.json("space get shop-base")["Annotations"]["ExternalSourceDigest"].as_str().unwrap().into()
}

#[test]
fn loopback_is_refused_by_address_and_by_name_unless_the_client_pulls() {
    let ((_, server, digest), served) = (registry(), Served::start(&[]));
    let user = served.user(&served.admin);
    for host in [server.host(), server.host().replace("127.0.0.1", "localhost")] {
        let advice = "is a loopback address; use --client-pull, or have the server started with --allow-registry\n";
        user.is_refused(&served, &upload_from(&host), advice);
    }
    assert_eq!(server.take_paths(), [""; 0]);
    user.ok(&format!("{} --client-pull", upload_from(&server.host())));
    assert_eq!(recorded_digest(&user), digest);
}

#[test]
fn a_listed_registry_is_pulled_from_and_the_digest_recorded() {
    let (_, server, digest) = registry();
    let (served, user) = allowing(&server);
    let line = upload_from(&server.host());
    served.user(&served.token("reader")).is_refused(&served, &line, "has the role read");
    served.user(&served.token("other --role write --component bank")).is_refused(&served, &line, "is only for");
    assert_eq!(server.take_paths(), [""; 0]);
    assert_has(&user.ok(&line), &format!("Pulled oci://{}/shop:v1 ({digest})\n", server.host()));
    assert_eq!(recorded_digest(&user), digest);
    assert_eq!(column(&user.json("unit list"), "Slug"), ["db", "web"]);
}

#[test]
fn a_token_s_component_may_be_named_by_its_id() {
    let (_, server, _) = registry();
    let (served, admin) = allowing(&server);
    let [own, other] = ["shop", "bank"].map(|slug| {
        let id = admin.json(&format!("component create {slug}"))["ID"].as_str().unwrap().to_owned();
        upload_from(&server.host()).replace("--component shop", &format!("--component {id}"))
    });
    let user = served.user(&served.token("ci --role write --component shop"));
    user.is_refused(&served, &other, "is only for");
    assert_eq!(server.take_paths(), [""; 0]);
    assert_has(&user.ok(&own), "Space shop-base (Create)");
}

#[test]
fn a_listed_registry_cannot_lead_to_one_that_is_not() {
    let (_, unlisted, _) = registry();
    let challenge = format!(r#"Bearer realm="{}",service="shop""#, unlisted.url("/token"));
    let redirect = Response::redirect(unlisted.url("/v2/shop/manifests/v1"));
    for answer in [redirect, Response::status(401).header("www-authenticate", challenge)] {
        let listed = Server::start(move |_| answer.clone());
        let (served, user) = allowing(&listed);
        user.is_refused(&served, &upload_from(&listed.host()), "127.0.0.1 is a loopback address");
        assert_ne!(listed.take_paths(), [""; 0]);
        assert_eq!(unlisted.take_paths(), [""; 0]);
    }
}

#[test]
fn the_servers_own_login_is_not_sent() {
    const LOGIN: &str = "YWRhOm9wZW4=";
    let (registry, ..) = registry();
    let private = Server::start(move |request| match request.header("authorization").strip_prefix("Basic ") {
        Some(LOGIN) => registry.answer(request),
        _ => Response::status(401).header("www-authenticate", r#"Basic realm="shop""#),
    });
    let logins = serde_json::json!({"auths": {private.host(): {"auth": LOGIN}}}).to_string();
    let home = Sandbox::new(&[("../home/.docker/config.json", &logins)]);
    let location = forelook_store::testing::new_location(&home.path(""));
    let served = Served::on(home, location, "127.0.0.1:0", &["--allow-registry", &private.host()]);
    let (user, line) = (served.user(&served.admin), upload_from(&private.host()));
    user.is_refused(&served, &line, "the server pulls with no login, so use --client-pull");
    let requests = private.take_requests();
    assert!(!requests.is_empty() && requests.iter().all(|it| it.header("authorization").is_empty()), "{requests:?}");
    user.0.write("../home/.docker/config.json", logins);
    user.ok(&format!("{line} --client-pull"));
}

#[test]
fn a_confirmed_upload_is_of_the_digest_that_was_previewed() {
    let (registry, server, _) = registry();
    let ((_served, user), line) = (allowing(&server), upload_from(&server.host()));
    user.ok(&line);
    let previewed = publish(&registry, &["web"], 2);
    let mut command = user.command(&format!("forelook {line}"));
    let mut upload = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut said, mut byte) = (Vec::new(), [0]);
    while !said.ends_with(b"[y/N]: ") {
        upload.stderr.as_mut().unwrap().read_exact(&mut byte).expect("a question");
        said.extend(byte);
    }
    publish(&registry, &["web"], 9);
    upload.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert_has(&String::from_utf8(upload.wait_with_output().unwrap().stdout).unwrap(), &previewed);
    assert_eq!(recorded_digest(&user), previewed);
    let data = ["web", "db"].map(|unit| user.run(&format!("unit data shop-base/{unit}"))).map(Outcome::succeeded);
    assert_eq!(data, [&deployment("web", 2), ""]);
}
