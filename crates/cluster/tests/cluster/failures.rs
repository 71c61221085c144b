//! Servers that are busy, flaky or gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use forelook_cluster::{Client, Connection, ErrorKind};

use crate::support::*;

fn failing_twice(failure: Response) -> Server {
    let count = AtomicUsize::new(0);
    api_server(move |_| if count.fetch_add(1, SeqCst) < 2 { failure.clone() } else { reply(200, "a: b") })
}

#[test]
fn a_busy_server_is_asked_again_when_it_says() {
    let server = failing_twice(Response::status(429).header("retry-after", "1"));
    let (client, start) = (connect(&server), Instant::now());
    assert_eq!(get_numbered(&client, 1, 1, ""), [Ok(Some(yaml("a: b")))]);
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn a_failure_of_the_server_is_tried_again_only_if_it_says_when() {
    let told = failing_twice(Response::status(500).header("retry-after", "0"));
    assert_eq!(get_numbered(&connect(&told), 1, 1, ""), [Ok(Some(yaml("a: b")))]);
    assert!(get_numbered(&connect(&failing_twice(Response::status(500))), 1, 1, "")[0].is_err());
}

#[test]
fn a_dropped_connection_is_tried_again() {
    let server = failing_twice(Response { is_cut_short: true, ..reply(200, "a: b") });
    assert_eq!(get_numbered(&connect(&server), 1, 1, ""), [Ok(Some(yaml("a: b")))]);
}

#[test]
fn a_server_that_stays_busy_is_given_up() {
    let server = api_server(|_| Response::status(429).header("retry-after", "0"));
    let results = get_numbered(&connect(&server), 2000, 1, "");
    assert!(results.iter().all(|result| result.as_ref().unwrap_err().message.contains("429")));
    assert!(server.take_requests().len() < 200);
}

#[test]
fn reads_do_not_each_wait_for_a_server_that_fell_silent() {
    let is_silent = Arc::new(AtomicBool::new(false));
    let server = Server::start({
        let is_silent = is_silent.clone();
        move |request| {
            std::thread::sleep(Duration::from_secs(if is_silent.load(SeqCst) { 60 } else { 0 }));
            discovery(request).unwrap()
        }
    });
    let home = Home::new();
    let connection = Connection { timeout: Some(Duration::from_secs(2)), ..home.connection_to(&server.url(""), "") };
    let client = Client::connect(&connection).unwrap();
    is_silent.store(true, SeqCst);
    let start = Instant::now();
    let results = get_numbered(&client, 5000, 1000, "");
    assert!(results.iter().all(|result| result.as_ref().unwrap_err().kind == ErrorKind::Unreachable));
    assert!(start.elapsed() < Duration::from_secs(15));
}

#[test]
fn one_object_that_hangs_or_fails_does_not_lose_the_rest() {
    let server = api_server(|request| match request.path.rsplit('/').next().unwrap() {
        "n0" => {
            std::thread::sleep(Duration::from_secs(60));
            not_found()
        }
        "n1" => Response { is_cut_short: true, ..reply(200, "a: b") },
        _ => not_found(),
    });
    let home = Home::new();
    let connection = Connection { timeout: Some(Duration::from_secs(2)), ..home.connection_to(&server.url(""), "") };
    let client = Client::connect(&connection).unwrap();
    for _ in 0..2 {
        let kinds = get_numbered(&client, 3, 1, "").into_iter().map(|result| result.map_err(|error| error.kind));
        assert_eq!(Vec::from_iter(kinds), [Err(ErrorKind::Unreachable), Err(ErrorKind::Unreachable), Ok(None)]);
    }
}

#[test]
fn only_the_servers_own_word_makes_an_object_absent() {
    for (response, kind) in [
        (Response::status(404), ErrorKind::NotFound),
        (reply(404, "{kind: Status, reason: NotFound, details: {}}"), ErrorKind::NotFound),
        (reply(403, "{kind: Status, reason: Forbidden}"), ErrorKind::Forbidden),
        (Response::redirect("/elsewhere"), ErrorKind::Other),
        (Response::ok("<html>"), ErrorKind::Other),
    ] {
        let server = api_server(move |_| response.clone());
        let results = get_numbered(&connect(&server), 20, 1, "");
        assert!(results.iter().all(|result| result.as_ref().unwrap_err().kind == kind), "{results:?}");
    }
}

#[test]
fn a_list_that_the_watch_cache_refuses_does_not_end_other_reads() {
    let server = api_server(|request| match request.parameter("labelSelector") {
        Some(_) => Response::status(429).header("retry-after", "0"),
        None => reply(200, "a: b"),
    });
    let client = connect(&server);
    assert!(client.list(client.resource("v1", "ConfigMap").unwrap(), "", "app=web").is_err());
    assert_eq!(get_numbered(&client, 1, 1, ""), [Ok(Some(yaml("a: b")))]);
}
