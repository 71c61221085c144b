use std::sync::Arc;

use forelook_source::testing::{Received, Response, Server};
use forelook_source::{ErrorKind, Settings, Sources};

use super::*;

/// Hands a request to `git http-backend`, as a web server would.
fn backend(home: &Home, request: &Received) -> Response {
    let mut body = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut body, &request.body).and_then(|()| std::io::Seek::rewind(&mut body)).unwrap();
    let mut command = home.command("", "git http-backend");
    command.stdin(body).env("GIT_PROJECT_ROOT", home.path("")).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", &request.path),
        ("QUERY_STRING", &request.query),
        ("CONTENT_TYPE", request.header("content-type")),
        ("GIT_PROTOCOL", request.header("git-protocol")),
    ]);
    let output = command.output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let head = String::from_utf8_lossy(&output[..end]);
    head.lines().filter_map(|line| line.split_once(": ")).fold(Response::ok(&output[end + 4..]), |response, header| {
        match header {
            ("Status", status) => Response { status: status[..3].parse().unwrap(), ..response },
            (name, value) => response.header(name, value),
        }
    })
}

fn locked_backend(home: &Home, request: &Received) -> Response {
    match request.path.strip_prefix("/moved") {
        Some(rest) => Response::redirect(format!("/origin{rest}?{}", request.query)),
        None if [BASIC, "Bearer hunter4"].contains(&request.header("authorization")) => backend(home, request),
        None => Response::status(401).header("www-authenticate", "Basic realm=\"test\""),
    }
}

fn main_of(url: &str, secret: &[(&str, &str)]) -> Request {
    source("GitRepository", &format!("url: '{url}', ref: {{branch: main}}"), secret)
}

const PASSWORD: [(&str, &str); 2] = [("username", "me"), ("password", "hunter2")];

#[test]
#[ignore = "needs git http-backend and openssl"]
fn fetches_over_https_with_a_secret_or_the_users_helper() {
    let home = Arc::new(Home::new());
    let commit = home.commit("origin", &[("a", "a")]);
    let ca = certificate(&home, "ca", None).0;
    let (chain, key) = certificate(&home, "server", Some("ca"));
    let served = home.clone();
    let server = Server::start_tls(&chain, &key, move |request| locked_backend(&served, request));
    let (url, trust) = (server.url("/origin"), [("ca.crt", &*ca)]);
    let fetch = |url: &str, secret: &[(&str, &str)]| home.fetch(&main_of(url, &[&trust, secret].concat()));

    fails(home.fetch(&main_of(&url, &PASSWORD)), ErrorKind::Unreachable, "certificate");
    fails(fetch(&url, &[]), ErrorKind::Refused, "git ls-remote");
    fails(fetch(&url.replace("//", "//hunter6@"), &[]), ErrorKind::Refused, &url);
    fails(fetch(&server.url("/gone"), &PASSWORD), ErrorKind::NotFound, "not found");
    assert!(home.cache_entries().is_empty());
    for (url, secret) in [
        (&url, &PASSWORD[..]),
        (&url, &[("bearerToken", "hunter4\n")]),
        (&url.replace("//", "//me:hunter2@"), &[]),
        (&server.url("/moved"), &PASSWORD),
    ] {
        assert_eq!(fetch(url, secret).unwrap().flux_revision(), format!("main@sha1:{commit}"));
    }

    server.take_requests();
    assert_eq!(paths(&fetch(&url, &PASSWORD).unwrap().files().unwrap()), "a");
    assert!(
        !server.take_requests().iter().any(|request| String::from_utf8_lossy(&request.body).contains("command=fetch"))
    );

    home.install("git-credential-test", "echo username=me; echo password=hunter2");
    home.write(".gitconfig", "[credential]\nhelper = test");
    fetch(&url, &[]).unwrap();
    fails(fetch(&url, &[("username", "me"), ("password", "hunter3")]), ErrorKind::Refused, &url);
    home.assert_cache_lacks(&["hunter", &BASIC[6..]]);
}

#[test]
#[ignore = "needs git http-backend"]
fn neither_a_redirect_nor_a_submodule_takes_a_password_or_a_restricted_run_elsewhere() {
    let home = Arc::new(Home::new());
    let (served, lib) = (home.clone(), home.commit("lib", &[("b", "b")]));
    let public = Server::start(move |request| backend(&served, request));
    home.commit(
        "origin",
        &[(".gitmodules", &format!("[submodule \"lib\"]\npath = lib\nurl = {}", public.url("/lib")))],
    );
    home.git("origin", &format!("update-index --add --cacheinfo 160000,{lib},lib"));
    home.commit("origin", &[]);
    let (served, elsewhere) = (home.clone(), public.url("/lib"));
    let own = Server::start(move |request| match request.path.strip_prefix("/away") {
        Some(rest) => Response::redirect(format!("{elsewhere}{rest}?{}", request.query)),
        None => locked_backend(&served, request),
    });

    assert_eq!(paths(&home.fetch(&main_of(&own.url("/away"), &PASSWORD)).unwrap().files().unwrap()), "b");
    let spec = format!("url: '{}', ref: {{branch: main}}, recurseSubmodules: true", own.url("/origin"));
    assert_eq!(
        paths(&home.fetch(&source("GitRepository", &spec, &PASSWORD)).unwrap().files().unwrap()),
        ".gitmodules lib/b"
    );
    assert!(public.take_requests().iter().all(|request| request.header("authorization").is_empty()));

    let mirrors = vec![format!("{}={}", own.url("/x"), own.url("/away")).parse().unwrap()];
    let restricted = Sources::new(Settings { restrict_egress: true, mirrors, ..home.settings() });
    fails(restricted.fetch(&main_of(&own.url("/x"), &[])), ErrorKind::Blocked, "loopback");
    assert!(public.take_requests().is_empty());
}
