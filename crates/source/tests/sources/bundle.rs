use std::io::Read;

use forelook_source::bundle::{Image, Pulled, check_reference, pack};
use forelook_source::testing::{Received, Registry, Response, Server, archive, sha256};
use forelook_source::{Error, ErrorKind, Settings, Sources};

use crate::support::*;

const TAR: &str = "application/vnd.oci.image.layer.v1.tar";
const TAR_GZIP: &str = "application/vnd.oci.image.layer.v1.tar+gzip";

pub fn image(paths: &str) -> Image {
    pack("web", &Vec::from_iter(paths.split(' ').map(|path| (path.to_owned(), path))))
}

/// The paths, after checking that each file holds its own.
pub fn listed(pulled: Result<Pulled, Error>) -> String {
    let files = pulled.unwrap().files;
    assert!(files.iter().all(|(path, content)| path == content), "{files:?}");
    Vec::from_iter(files.into_iter().map(|(path, _)| path)).join(" ")
}

pub fn log_in(home: &Home, host: &str, password: &str) -> Sources {
    home.write(
        ".docker/config.json",
        format!(r#"{{"auths":{{"{host}":{{"username":"me","password":"{password}"}}}}}}"#),
    );
    Sources::new(home.settings())
}

fn stranger() -> Sources {
    Sources::new(Settings::default())
}

fn web(server: &Server) -> String {
    format!("oci://{}/team/web", server.host())
}

/// Pulls layers that are given by their media types, titles and contents.
fn pull_layers(layers: &[(&str, &str, &[u8])]) -> Result<Pulled, Error> {
    let registry = Registry::default();
    let describe = |(media_type, title, blob): &(&str, &str, &[u8])| {
        let digest = sha256(blob);
        registry.add_file(&format!("/v2/team/web/blobs/{digest}"), Response::ok(*blob));
        let annotations = format!(r#"{{"org.opencontainers.image.title":{title:?}}}"#);
        format!(r#"{{"mediaType":"{media_type}","digest":"{digest}","annotations":{annotations}}}"#)
    };
    let layers = Vec::from_iter(layers.iter().map(describe)).join(",");
    registry.add_manifest("team/web", "latest", &format!(r#"{{"layers":[{layers}]}}"#));
    let server = registry.serve();
    stranger().pull_bundle(&web(&server), true)
}

fn plain_tar(paths: &str) -> Vec<u8> {
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(&archive(&named(paths))[..]).read_to_end(&mut tar).unwrap();
    tar
}

#[test]
fn an_image_depends_only_on_its_name_and_files() {
    assert_eq!(image("a.yaml b.yaml"), image("b.yaml a.yaml"));
    // Stored releases are known by their digests, so this must never change.
    assert_eq!(
        image("a.yaml b.yaml").digest,
        "sha256:b5a70992073449cf28500801dc7aa2bfe7233094388b4c8ed6edf38080b2ef82"
    );
    assert_ne!(pack("web", &[]).digest, pack("api", &[]).digest);
}

#[test]
fn a_push_skips_held_blobs_and_a_pull_follows_the_moved_tag() {
    let (server, sources) = (Registry::default().serve(), stranger());
    let (repository, long) = (web(&server), format!("{}.yaml", "é".repeat(90)));
    let first = image(&format!("{long} a.yaml"));
    sources.push_bundle(&repository, &["v1", "latest"], &first).unwrap();
    assert_eq!(listed(sources.pull_bundle(&repository, true)), format!("a.yaml {long}"));

    server.take_requests();
    sources.push_bundle(&repository, &["v2", "latest"], &pack("web", &[])).unwrap();
    let requests = server.take_requests();
    let methods = Vec::from_iter(requests.iter().map(|request| request.method.as_str()));
    assert_eq!(methods, ["HEAD", "HEAD", "POST", "PUT", "PUT", "PUT"]);
    assert!(requests[4].path.ends_with("/v2") && requests[5].path.ends_with("/latest"));
    assert_eq!(listed(sources.pull_bundle(&repository, true)), "");
    for suffix in [":v1".into(), format!(":v2@{}", first.digest)] {
        assert_eq!(sources.pull_bundle(&format!("{repository}{suffix}"), true).unwrap().digest, first.digest);
    }
    fails(sources.pull_bundle(&format!("{repository}:v3"), true), ErrorKind::NotFound, "it has no `v3`");
}

#[test]
fn layers_of_every_form_may_be_mixed() {
    let pulled = pull_layers(&[
        (TAR, "z/plain.yaml", b"z/plain.yaml"),
        (TAR_GZIP, "folder", &archive(&named("folder/a.yaml"))),
        ("application/vnd.cncf.flux.content.v1.tar+gzip", "", &archive(&named("b.yaml"))),
        (TAR, "", &plain_tar("c.yaml")),
        (TAR, "more.tgz", &archive(&named("d.yaml"))),
        ("application/vnd.oci.empty.v1+json", "", b"{}"),
    ]);
    assert_eq!(listed(pulled), "b.yaml c.yaml d.yaml folder/a.yaml z/plain.yaml");
}

#[test]
fn a_bundle_that_is_ambiguous_or_leads_out_is_refused() {
    let refused = |layers: &[(&str, &str, &[u8])], words| fails(pull_layers(layers), ErrorKind::Invalid, words);
    for title in ["../a.yaml", "/a.yaml", "..\\a.yaml", "."] {
        refused(&[(TAR, title, b"a")], "leads outside");
    }
    refused(&[(TAR, "./a.yaml", b"a"), (TAR, "", &plain_tar("a.yaml"))], "holds `a.yaml` twice");
    refused(&[(TAR, "", b"a: 1")], "neither a tar");
    refused(&[(TAR_GZIP, "", &archive(&named("a.yaml"))[..30])], "the layer sha256:");
}

#[test]
fn a_bad_reference_is_explained_before_anything_is_sent() {
    for (reference, words) in [
        ("registry.example/a", "start with oci://"),
        ("oci://registry.example", "names no repository"),
        ("oci://registry/a", "a dot or a port"),
        ("oci://registry.example:port/a", "port is not valid"),
        ("oci://me:hunter2@registry.example/a", "a host and perhaps a port"),
        ("oci://registry.example/Web", "lower-case"),
        ("oci://registry.example/a:1+2", "the tag `1+2`"),
        ("oci://registry.example/a@sha256:12", "64 lower-case"),
    ] {
        fails(check_reference(reference), ErrorKind::Invalid, words);
    }
    check_reference(&format!("oci://[::1]:5000/a/b:v1@{}", sha256(b""))).unwrap();

    let server = Registry::default().serve();
    let (repository, image) = (web(&server), image("a"));
    fails(stranger().push_bundle(&format!("{repository}:v1"), &[], &image), ErrorKind::Invalid, "no tag or digest");
    fails(stranger().push_bundle(&repository, &["v1", "a/b"], &image), ErrorKind::Invalid, "cannot push to oci://");
    let offline = Sources::new(Settings { offline: true, ..Settings::default() });
    fails(offline.pull_bundle(&repository, true), ErrorKind::Offline, "--offline");
    assert!(server.take_requests().is_empty());
}

#[test]
fn a_token_has_the_scope_it_needs_and_an_anonymous_pull_uses_no_login() {
    let tokens = Server::start(|request| match request.header("authorization") {
        BASIC => Response::ok(format!(r#"{{"token":"{}"}}"#, request.parameter("scope").unwrap())),
        _ => Response::status(401),
    });
    let (registry, challenge) = (Registry::default(), format!(r#"Bearer realm="{}""#, tokens.url("/token")));
    let server = Server::start(move |request| match (request.method.as_str(), request.header("authorization")) {
        ("GET", "Bearer repository:team/web:pull") | (_, "Bearer repository:team/web:pull,push") => {
            registry.answer(request)
        }
        _ => Response::status(401).header("www-authenticate", &challenge),
    });
    let (home, repository) = (Home::new(), web(&server));
    let wrong = log_in(&home, &server.host(), "hunter3").push_bundle(&repository, &["latest"], &image("a"));
    fails(wrong, ErrorKind::Refused, "may write");
    let sources = log_in(&home, &server.host(), "hunter2");
    sources.push_bundle(&repository, &["latest"], &image("a")).unwrap();
    assert_eq!(listed(sources.pull_bundle(&repository, false)), "a");
    fails(sources.pull_bundle(&repository, true), ErrorKind::Refused, "public");
    assert!(home.cache_entries().is_empty());
}

#[test]
fn a_password_does_not_follow_an_upload_to_another_server() {
    let registry = Registry::default();
    let storage = registry.serve();
    let location = storage.url("/v2/team/web/blobs/uploads/1?state=open");
    let server = Server::start(move |request: &Received| match request.method.as_str() {
        _ if request.header("authorization") != BASIC => Response::status(401).header("www-authenticate", "Basic"),
        "POST" => Response::status(202).header("location", &location),
        _ => registry.answer(request),
    });
    log_in(&Home::new(), &server.host(), "hunter2").push_bundle(&web(&server), &["v1"], &image("a")).unwrap();
    let uploads = storage.take_requests();
    assert!(uploads.len() == 2 && uploads.iter().all(|upload| upload.header("authorization").is_empty()));
}

#[test]
fn a_mirror_serves_pulls_and_gets_no_push() {
    let (origin, mirror) = (Registry::default().serve(), Registry::default().serve());
    stranger().push_bundle(&web(&mirror), &["latest"], &image("mirrored")).unwrap();
    let mirrors = vec![format!("{}={}", origin.host(), mirror.url("")).parse().unwrap()];
    let sources = Sources::new(Settings { mirrors, ..Settings::default() });
    sources.push_bundle(&web(&origin), &["latest"], &image("original")).unwrap();
    assert_eq!(listed(sources.pull_bundle(&web(&origin), false)), "mirrored");
    assert_eq!(listed(stranger().pull_bundle(&web(&origin), false)), "original");
}

#[test]
fn a_refused_manifest_names_its_tag_and_the_registrys_code() {
    let (server, image) = (Registry::default().serve(), Image { blobs: Vec::new(), ..image("a") });
    let words = "`v1` was not set: the host answered 400 Bad Request (MANIFEST_BLOB_UNKNOWN)";
    fails(stranger().push_bundle(&web(&server), &["v1"], &image), ErrorKind::Invalid, words);
}
