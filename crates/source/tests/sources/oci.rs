use forelook_source::testing::{CHART_LAYER, Received, Registry, Response, Server, archive, chart_archive, sha256};
use forelook_source::{Credentials, ErrorKind, OciRef, Request, Settings, Sources, Target};

use crate::support::*;

/// The repository `app`, whose artifact under each tag holds that tag.
fn registry_with(tags: &str) -> Registry {
    let registry = Registry::default();
    for tag in tags.split(' ') {
        registry.add_artifact("app", tag, &[(CHART_LAYER, tag.as_bytes())]);
    }
    registry
}

fn semver(range: &str, filter: Option<&str>) -> OciRef {
    OciRef::Semver { range: range.into(), filter: filter.map(String::from) }
}

fn with_layer(mut request: Request, media_type: &str) -> Request {
    let Target::Oci(oci) = &mut request.target else { unreachable!() };
    oci.media_type = Some(media_type.into());
    request
}

/// A registry that wants a token, and the service that gives one for a password, a refresh token or, if `is_public`,
/// for nothing.
fn with_token_service(registry: Registry, is_public: bool) -> (Server, Server) {
    let tokens = Server::start(move |request| {
        let form = Received { query: String::from_utf8(request.body.clone()).unwrap(), ..Received::default() };
        let is_anonymous = request.method == "GET" && request.header("authorization").is_empty();
        let is_known =
            request.header("authorization") == BASIC || form.parameter("refresh_token").as_deref() == Some("hunter4");
        let has_scope =
            request.parameter("scope").or(form.parameter("scope")).as_deref() == Some("repository:app:pull");
        if has_scope && (is_known || (is_public && is_anonymous)) {
            Response::ok(r#"{"access_token":"hunter5"}"#)
        } else {
            Response::status(401)
        }
    });
    let challenge = Response::status(401)
        .header("www-authenticate", format!(r#"Bearer realm="{}",service="test""#, tokens.url("/token")));
    (
        Server::start(move |request| {
            if request.header("authorization") == "Bearer hunter5" {
                registry.answer(request)
            } else {
                challenge.clone()
            }
        }),
        tokens,
    )
}

#[test]
fn a_tag_or_digest_is_fetched_without_listing_tags() {
    let (home, server) = (Home::new(), registry_with("v1.0.0 1.0.0").serve());
    let fetched = home.fetch(&artifact(&server.host(), "app", tag("v1.0.0"))).unwrap();
    assert_eq!(
        server.take_paths(),
        ["/v2/app/manifests/v1.0.0".into(), format!("/v2/app/blobs/{}", sha256(b"v1.0.0"))]
    );
    let digest = fetched.revision.manifest_digest.clone().unwrap();
    assert_eq!(fetched.flux_revision(), format!("v1.0.0@{digest}"));
    assert_eq!(home.fetch(&artifact(&server.host(), "app", tag("1.0.0"))).unwrap().bytes(), "1.0.0");

    let pinned = home.fetch(&artifact(&server.host(), "app", OciRef::Digest(digest.clone()))).unwrap();
    assert_eq!((pinned.bytes(), pinned.flux_revision(), pinned.resolution()), (fetched.bytes(), digest, None));
}

#[test]
fn a_range_searches_every_page_of_tags() {
    let registry = registry_with("1.0.0 v1.1.0 1.2.0-rc.1 1.2.0-beta.1 1.3.0_build");
    let server = Server::start(move |request| match (request.path.ends_with("list"), request.parameter("last")) {
        (true, None) => Response::ok(r#"{"tags":["1.0.0","1.9","latest"]}"#)
            .header("link", r#"</v2/app/tags/list?last=latest>; rel="next""#),
        _ => registry.answer(request),
    });
    let request = |reference| artifact(&server.host(), "app", reference);
    assert_eq!(fetch(&request(semver("1.x", None))).unwrap().bytes(), "v1.1.0");
    assert_eq!(fetch(&request(semver(">=1.0.0-0", Some("beta")))).unwrap().bytes(), "1.2.0-beta.1");
    assert_eq!(fetch(&with_layer(request(semver("1.x", None)), CHART_LAYER)).unwrap().bytes(), "1.3.0_build");
    fails(fetch(&request(semver("2.x", None))), ErrorKind::NotFound, "no tag matches `2.x`");
    fails(fetch(&request(semver("1.x", Some("(")))), ErrorKind::Invalid, "regular expression");
}

#[test]
fn a_chart_is_picked_as_helms_client_picks_it() {
    let registry = registry_with("1.0.0 1.1.0_a v1.2.0");
    let digest = registry.add_artifact(
        "app",
        "0.1.0",
        &[("application/vnd.cncf.helm.chart.provenance.v1.prov", b"signature"), (CHART_LAYER, b"chart")],
    );
    let server = registry.serve();
    let chart =
        |name: &str, version| fetch(&over_http(Request::chart(format!("oci://{}/", server.host()), name, version)));
    assert_eq!(chart("app", "1.x").unwrap().flux_revision(), "1.1.0+a");
    assert_eq!(chart("app", "1.1.0+a").unwrap().bytes(), "1.1.0_a");
    assert_eq!(chart("app", "v1.2.0").unwrap().bytes(), "v1.2.0");
    for name in ["app:0.1.0".into(), format!("app@{digest}"), format!("app:0.1.0@{digest}")] {
        assert_eq!(chart(&name, "").unwrap().bytes(), "chart");
    }
    fails(chart(&format!("app@{digest}"), "1.0.0"), ErrorKind::Invalid, "does not have the digest");
    fails(chart("app:1.0.0", "0.1.0"), ErrorKind::Invalid, "differ");
    fails(chart("app", "9.0.0"), ErrorKind::NotFound, "it has no `9.0.0`");
}

#[test]
fn the_layer_is_the_first_or_the_one_selected_even_behind_an_index() {
    let registry = Registry::default();
    let image = registry.add_artifact("app", "image", &[("one", b"1"), ("two", &archive(&[("./a/b.yaml", "b")]))]);
    let other = r#"{"digest":"none","platform":{"os":"linux","architecture":"arm64"}}"#;
    let index = registry.add_manifest("app", "index", &format!(r#"{{"manifests":[{other},{{"digest":"{image}"}}]}}"#));
    let server = registry.serve();
    let request = artifact(&server.host(), "app", tag("index"));
    let first = fetch(&request).unwrap();
    assert_eq!((first.bytes().as_ref(), first.revision.manifest_digest.as_ref()), (&b"1"[..], Some(&index)));
    fails(first.files(), ErrorKind::Invalid, "invalid archive");
    assert_eq!(paths(&fetch(&with_layer(request.clone(), "two")).unwrap().files().unwrap()), "a/b.yaml");
    fails(fetch(&with_layer(request, "three")), ErrorKind::Invalid, "no layer of the type three");
}

#[test]
fn an_entry_that_leaves_its_archive_is_refused() {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..4].copy_from_slice(b"../a");
    header.set_size(0);
    header.set_cksum();
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    tar.append(&header, std::io::empty()).unwrap();
    let registry = Registry::default();
    registry.add_artifact("app", "1", &[("any", &tar.into_inner().unwrap().finish().unwrap())]);
    let (home, server) = (Home::new(), registry.serve());
    let fetched = home.fetch(&artifact(&server.host(), "app", tag("1"))).unwrap();
    fails(fetched.files(), ErrorKind::Invalid, "`../a` leads outside");
    assert!(home.cache_entries().is_empty());
}

#[test]
fn content_that_fails_its_digest_is_refused_and_not_cached() {
    let (home, registry) = (Home::new(), registry_with("1"));
    let digest = sha256(b"some manifest");
    registry.add_file(&format!("/v2/app/manifests/{digest}"), Response::ok("{}"));
    registry.add_file(&format!("/v2/app/blobs/{}", sha256(b"1")), Response::ok("2"));
    let server = registry.serve();
    for reference in [tag("1"), OciRef::Digest(digest)] {
        fails(home.fetch(&artifact(&server.host(), "app", reference)), ErrorKind::Corrupt, "does not have the digest");
    }
    assert!(home.cache_entries().is_empty());
}

#[test]
fn a_malformed_reference_is_never_sent() {
    let server = registry_with("1").serve();
    for (repository, name, cause) in [
        ("app:1", "1", "must not hold a tag"),
        ("a/../b", "1", "may hold only"),
        ("app", "../x?y", "neither a valid tag"),
    ] {
        fails(fetch(&artifact(&server.host(), repository, tag(name))), ErrorKind::Invalid, cause);
    }
    assert!(server.take_paths().is_empty());
}

#[test]
fn plain_http_must_be_allowed() {
    let server = registry_with("1").serve();
    let mut request = artifact(&server.host(), "app", tag("1"));
    request.access.insecure = false;
    fails(fetch(&request), ErrorKind::Unreachable, &server.host());
    assert!(server.take_paths().is_empty());
}

#[test]
fn one_token_serves_a_repository_and_does_not_follow_a_blob_elsewhere() {
    let storage = Server::start(|_| Response::ok("1"));
    let registry = registry_with("1");
    registry.add_file(&format!("/v2/app/blobs/{}", sha256(b"1")), Response::redirect(storage.url("/blob")));
    let (home, (server, tokens)) = (Home::new(), with_token_service(registry, false));
    let request = artifact(&server.host(), "app", tag("1"));
    fails(home.fetch(&request), ErrorKind::Refused, &format!("run `docker login {}`", server.host()));
    tokens.take_paths();

    assert_eq!(home.fetch(&with_password(request, "hunter2")).unwrap().bytes(), "1");
    assert_eq!(tokens.take_paths(), ["/token"]);
    assert_eq!(storage.take_requests()[0].header("authorization"), "");
    home.assert_cache_lacks(&["hunter"]);
}

#[test]
fn a_server_that_a_registry_redirects_to_is_asked_without_its_password() {
    for is_public in [false, true] {
        let (other, tokens) = with_token_service(registry_with("1"), is_public);
        let root = other.url("");
        let server = Server::start(move |request| Response::redirect(format!("{root}{}", request.path)));
        let fetched = fetch(&with_password(artifact(&server.host(), "app", tag("1")), "hunter2"));
        if is_public {
            assert_eq!(fetched.unwrap().bytes(), "1");
        } else {
            fails(fetched, ErrorKind::Refused, "401");
        }
        let asked = [tokens.take_requests(), server.take_requests()].concat();
        assert!(asked.iter().all(|request| request.header("authorization").is_empty()));
    }
}

#[test]
fn a_token_is_asked_for_the_scope_that_the_challenge_names() {
    let tokens = Server::start(|request| {
        Response::ok(format!(r#"{{"token":"{}"}}"#, request.parameter("scope").unwrap_or_default()))
    });
    let challenge = format!(r#"Bearer realm="{}",scope="repository:upstream/app:pull""#, tokens.url("/token"));
    let registry = registry_with("1");
    let server = Server::start(move |request| match request.header("authorization") {
        "Bearer repository:upstream/app:pull" => registry.answer(request),
        _ => Response::status(401).header("www-authenticate", &challenge),
    });
    assert_eq!(fetch(&artifact(&server.host(), "app", tag("1"))).unwrap().bytes(), "1");
}

#[test]
fn dockers_variable_comes_before_its_file() {
    let (home, (server, _tokens)) = (Home::new(), with_token_service(registry_with("1"), false));
    let config = |auth: &str| format!(r#"{{"auths":{{"{}":{{"auth":"{auth}"}}}}}}"#, server.host());
    home.write(".docker/config.json", config("bWU6b2xk"));
    let sources = Sources::new(home.settings_with(&[("DOCKER_AUTH_CONFIG", &config(&BASIC[6..]))]));
    assert_eq!(sources.fetch(&artifact(&server.host(), "app", tag("1"))).unwrap().bytes(), "1");
}

#[test]
fn the_users_logins_are_found_where_docker_and_helm_keep_them() {
    let (server, _tokens) = with_token_service(registry_with("1"), false);
    let (host, request) = (server.host(), artifact(&server.host(), "app", tag("1")));
    for (file, config) in [
        (".docker/config.json", format!(r#"{{"auths":{{"https://{host}":{{"auth":"{}"}}}}}}"#, &BASIC[6..])),
        (".docker/config.json", format!(r#"{{"auths":{{"{host}":{{"identitytoken":"hunter4"}}}}}}"#)),
        (".docker/config.json", format!(r#"{{"credsStore":"absent","credHelpers":{{"{host}":"test"}}}}"#)),
        (
            ".docker/config.json",
            format!(
                r#"{{"auths":{{"https://{host}":{{"auth":"bWU6b2xk"}},"{host}":{{"auth":"bWU6aHVu\ndGVyMg=="}}}}}}"#
            ),
        ),
        ("helm/registry/config.json", r#"{"credsStore":"test"}"#.into()),
    ] {
        let home = Home::new();
        home.install(
            "docker-credential-test",
            &format!(r#"[ "$1 $(cat)" = "get {host}" ] && echo '{{"Username":"me","Secret":"hunter2"}}'"#),
        );
        home.write(file, &config);
        let settings = home.settings_with(&[("HELM_CONFIG_HOME", home.path("helm").to_str().unwrap())]);
        let elsewhere = Settings { registry_config: Some(home.write("other.json", "{}")), ..settings.clone() };
        fails(Sources::new(elsewhere).fetch(&request), ErrorKind::Refused, "docker login");
        assert_eq!(Sources::new(settings).fetch(&request).expect(&config).bytes(), "1");
    }
}

#[test]
fn a_lapsed_login_falls_back_on_none_but_a_secret_does_not_and_runs_no_helper() {
    let (home, (server, _tokens)) = (Home::new(), with_token_service(registry_with("1"), true));
    home.install("docker-credential-test", r#"touch "$HOME/ran"; echo '{"Username":"me","Secret":"lapsed"}'"#);
    let config = r#"{"credsStore":"test","auths":{}}"#;
    home.write(".docker/config.json", config);
    let request = artifact(&server.host(), "app", tag("1"));
    let with_secret = |config: &str| {
        let mut request = request.clone();
        request.access.credentials = Some(Credentials::DockerConfig(config.into()));
        home.fetch(&request)
    };
    fails(home.fetch(&with_password(request.clone(), "hunter9")), ErrorKind::Refused, "credentials given");
    fails(with_secret("{hunter2"), ErrorKind::Invalid, "not valid JSON");
    with_secret(config).unwrap();
    assert!(!home.path("ran").exists());
    home.fetch(&request).unwrap();
    assert!(home.path("ran").exists());
}

#[test]
fn a_mirror_stands_in_for_a_registry() {
    let (origin, registry) = (Registry::default().serve(), Registry::default());
    registry.add_chart("web", "1.0.0", chart_archive("web", "1.0.0", &[]));
    let mirror = registry.serve();
    let mirrors = vec![format!("{}/team={}", origin.host(), mirror.url("/charts")).parse().unwrap()];
    let sources = Sources::new(Settings { mirrors, restrict_egress: true, ..Settings::default() });
    let fetched = sources.fetch(&Request::chart(format!("oci://{}/team", origin.host()), "web", "*")).unwrap();
    assert_eq!(fetched.flux_revision(), "1.0.0");
    assert!(origin.take_paths().is_empty());
}
