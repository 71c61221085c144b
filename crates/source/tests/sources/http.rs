use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use forelook_source::testing::{Response, Server};
use forelook_source::{ErrorKind, Request, Settings, Sources};

use crate::support::*;

/// Gives the responses in turn, and the last one from then on.
fn scripted(responses: Vec<Response>) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |_| responses[count.fetch_add(1, Ordering::SeqCst).min(responses.len() - 1)].clone())
}

fn get(server: &Server) -> Request {
    Request::url(server.url("/a"))
}

#[test]
fn a_url_is_fetched_once_however_many_ask() {
    let server = scripted(vec![Response::ok("first"), Response::ok("second")]);
    let sources = Sources::new(Settings::default());
    let (sender, receiver) = std::sync::mpsc::channel();
    for seconds in 0..100 {
        let sender = sender.clone();
        sources.fetch_then(Request { interval: Duration::from_secs(seconds), ..get(&server) }, move |fetched| {
            sender.send(fetched).unwrap()
        });
    }
    assert_eq!(receiver.iter().take(100).filter(|fetched| fetched.as_ref().unwrap().bytes() == "first").count(), 100);
    assert_eq!(server.take_paths(), ["/a"]);
    assert_eq!(sources.fetch(&with_password(get(&server), "other")).unwrap().bytes(), "first");
}

#[test]
fn transient_failures_are_retried_and_retry_after_is_honoured() {
    let cut_short = Response { is_cut_short: true, ..Response::ok("content") };
    let server = scripted(vec![Response::status(429).header("retry-after", "1"), cut_short, Response::ok("content")]);
    let start = Instant::now();
    assert_eq!(fetch(&get(&server)).unwrap().bytes(), "content");
    assert!(start.elapsed() >= Duration::from_millis(1600));
}

#[test]
fn a_failure_says_whose_fault_it_is_and_leaves_nothing_in_the_cache() {
    for (response, kind, words, tries) in [
        (Response::status(404), ErrorKind::NotFound, "404 Not Found", 1),
        (Response::status(403), ErrorKind::Refused, "helm repo add", 1),
        (Response::status(503), ErrorKind::Unreachable, "503", 3),
        (
            Response::status(429).header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
            ErrorKind::Unreachable,
            "limits requests",
            1,
        ),
        (Response { is_cut_short: true, ..Response::ok("content") }, ErrorKind::Corrupt, "cut short", 3),
        (Response::redirect("/a"), ErrorKind::Corrupt, "more than 10 times", 11),
        (Response::redirect("file:///a"), ErrorKind::Corrupt, "not an HTTP URL", 1),
    ] {
        let (home, server) = (Home::new(), scripted(vec![response]));
        let error = fails(home.fetch(&get(&server)), kind, words);
        assert_eq!((error.url.as_str(), error.is_hosts_fault()), (&*server.url("/a"), kind != ErrorKind::NotFound));
        assert_eq!((server.take_paths().len(), home.cache_entries().len()), (tries, 0), "{error}");
    }
}

#[test]
fn a_silent_host_times_out() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let sources = Sources::new(Settings { timeout: Duration::from_millis(300), ..Settings::default() });
    let request = Request::url(format!("http://me:hunter2@{}/a", silent.local_addr().unwrap()));
    fails(sources.fetch(&request), ErrorKind::Unreachable, "took too long");
}

#[test]
fn a_url_that_is_not_http_is_refused() {
    fails(fetch(&Request::url("file:///a")), ErrorKind::Invalid, "must start with http");
    fails(fetch(&Request::url("https://me:hunter2@/a")), ErrorKind::Invalid, "not valid");
}

#[test]
fn a_credential_follows_a_redirect_only_on_its_own_server() {
    let other = scripted(vec![Response::ok("content")]);
    let own = scripted(vec![Response::redirect("/b"), Response::redirect(other.url("/c"))]);
    fetch(&Request::url(format!("http://me:hunter%32@{}/a", own.host()))).unwrap();
    let sent = |server: &Server| {
        server.take_requests().iter().map(|request| request.header("authorization").to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(sent(&own), [BASIC, BASIC]);
    assert_eq!(sent(&other), [""]);
}

#[test]
fn text_is_inflated_and_an_archive_is_not() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(b"content").unwrap();
    let compressed = encoder.finish().unwrap();
    let server = scripted(vec![Response::ok(compressed.clone()).header("content-encoding", "gzip")]);
    assert_eq!(fetch(&get(&server)).unwrap().bytes(), "content");
    assert_eq!(fetch(&Request::url(server.url("/a.tgz"))).unwrap().bytes(), &compressed);
}

#[test]
fn a_file_that_has_not_changed_is_not_downloaded_again() {
    let home = Home::new();
    let server = scripted(vec![Response::ok("content").header("etag", "\"7\""), Response::status(304)]);
    home.fetch(&get(&server)).unwrap();
    assert_eq!(home.fetch(&get(&server)).unwrap().bytes(), "content");
    assert_eq!(server.take_requests()[1].header("if-none-match"), "\"7\"");
}

#[test]
fn a_sources_proxy_carries_the_request() {
    let (proxy, host) = (scripted(vec![Response::ok("by proxy")]), scripted(vec![Response::ok("direct")]));
    let mut request = get(&host);
    request.access.proxy = Some(format!("http://me:hunter2@{}", proxy.host()).into());
    assert_eq!(fetch(&request).unwrap().bytes(), "by proxy");
    let seen = proxy.take_requests().remove(0);
    assert_eq!((seen.header("proxy-authorization"), &seen.path), (BASIC, &host.url("/a")));
}

#[test]
fn restricted_egress_reaches_a_mirror_and_nothing_else_on_loopback() {
    let (home, inner) = (Home::new(), scripted(vec![Response::ok("inner")]));
    home.fetch(&get(&inner)).unwrap();
    inner.take_paths();
    let mirror = scripted(vec![Response::ok("mirrored"), Response::redirect(inner.url("/a"))]);
    let mirrors = vec![format!("{}={}", inner.url("/public"), mirror.url("/copy")).parse().unwrap()];
    let sources = Sources::new(Settings { restrict_egress: true, mirrors, ..home.settings() });

    let mirrored = with_password(Request::url(inner.url("/public/a")), "hunter2");
    assert_eq!(sources.fetch(&mirrored).unwrap().bytes(), "mirrored");
    let seen = mirror.take_requests().remove(0);
    assert_eq!((seen.header("authorization"), &*seen.path), ("", "/copy/a"));

    let by_name = Request::url(inner.url("/a").replace("127.0.0.1", "localhost"));
    let mut by_proxy = Request::url(mirror.url("/a"));
    by_proxy.access.proxy = Some(inner.url("").into());
    for request in
        [Request { interval: HOUR, ..get(&inner) }, by_name, by_proxy, Request::url(inner.url("/public/redirected"))]
    {
        fails(sources.fetch(&request), ErrorKind::Blocked, "is a loopback address");
    }
    assert!(inner.take_paths().is_empty());
}
