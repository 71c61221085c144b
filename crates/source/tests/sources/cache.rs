use std::fs;

use forelook_source::testing::{Registry, Response, Server, chart_archive};
use forelook_source::{Cache, ErrorKind, OciRef, Request, Settings, Sources};

use crate::support::*;

#[test]
fn an_entry_is_found_only_by_its_own_area_and_key() {
    let home = Home::new();
    let cache = Cache::at(home.path("cache"));
    assert_eq!(cache.get("a-v1", "key"), None);
    assert!(!home.path("cache").exists());
    cache.put("a-v1", "key", b"content");
    assert_eq!(cache.get("a-v1", "key").unwrap(), "content");
    assert_eq!((cache.get("a-v2", "key"), cache.get("a-v1", "other")), (None, None));
}

#[test]
fn an_entry_that_is_cut_changed_or_swapped_is_a_miss() {
    let home = Home::new();
    let cache = Cache::at(home.path("cache"));
    cache.put("a-v1", "key", b"content");
    let file = home.cache_entries().remove(0);
    let whole = fs::read(&file).unwrap();
    cache.put("a-v1", "other", b"content");
    let swapped = fs::read(home.cache_entries().into_iter().find(|other| *other != file).unwrap()).unwrap();

    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    let changed = (0..whole.len()).map(|at| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat());
    for damaged in cut.chain(changed).chain([swapped]) {
        fs::write(&file, damaged).unwrap();
        assert_eq!(cache.get("a-v1", "key"), None);
    }
}

#[test]
fn readers_see_whole_entries_while_others_write_and_collect() {
    let home = Home::new();
    let cache = &Cache::at(home.path("cache"));
    std::thread::scope(|scope| {
        for byte in 0..4 {
            scope.spawn(move || {
                for _ in 0..50 {
                    cache.put("a-v1", "key", &[byte; 50_000]);
                    let content = cache.get("a-v1", "key").expect("an entry is replaced in one step");
                    assert!(content == [content[0]; 50_000][..]);
                    cache.collect(Some(HOUR), false).unwrap();
                }
            });
        }
    });
    assert_eq!(home.cache_entries().len(), 1);
}

#[test]
fn a_cache_that_cannot_be_written_fails_nothing() {
    let home = Home::new();
    home.write("cache", "a file where the folder should be");
    let server = Server::start(|_| Response::ok("content"));
    assert_eq!(home.fetch(&Request::url(server.url("/a"))).unwrap().bytes(), "content");
}

#[test]
fn use_keeps_an_entry_from_being_collected() {
    let home = Home::new();
    let cache = Cache::at(home.path("cache"));
    cache.put("a-v1", "used", b"1");
    cache.put("a-v1", "idle", b"2");
    for file in home.cache_entries() {
        fs::File::open(file).unwrap().set_modified(std::time::SystemTime::now() - 2 * HOUR).unwrap();
    }
    cache.get("a-v1", "used").unwrap();
    assert_eq!(cache.collect(Some(HOUR), false).unwrap().removed, 1);
    assert_eq!((cache.get("a-v1", "used").is_some(), cache.get("a-v1", "idle").is_some()), (true, false));
}

#[test]
fn a_warm_run_asks_only_about_what_is_stale() {
    let (home, registry) = (Home::new(), Registry::default());
    let digest = registry.add_chart("web", "1.0.0", chart_archive("web", "1.0.0", &[]));
    let server = registry.serve();
    let pinned = artifact(&server.host(), "charts/web", OciRef::Digest(digest));
    let stale = Request::chart(server.url("/helm"), "web", "1.x");
    let fresh = Request { interval: HOUR, ..stale.clone() };
    let cold = [&pinned, &fresh].map(|request| home.fetch(request).unwrap());
    server.take_paths();

    for (request, cold) in [&pinned, &fresh].into_iter().zip(cold) {
        let warm = home.fetch(request).unwrap();
        assert_eq!(
            (&warm.revision, warm.bytes(), warm.resolution()),
            (&cold.revision, cold.bytes(), cold.resolution())
        );
    }
    assert!(server.take_paths().is_empty());
    home.fetch(&stale).unwrap();
    assert_eq!(server.take_paths(), ["/helm/index.yaml"]);

    registry.add_chart("web", "1.1.0", chart_archive("web", "1.1.0", &[]));
    assert_eq!(home.fetch(&fresh).unwrap().flux_revision(), "1.0.0");
    assert_eq!(home.fetch(&stale).unwrap().flux_revision(), "1.1.0");
}

#[test]
fn whichever_entry_is_damaged_the_source_is_fetched_again() {
    let home = Home::new();
    let server = Server::start(|_| Response::ok("content"));
    let request = Request { interval: HOUR, ..Request::url(server.url("/a")) };
    home.fetch(&request).unwrap();
    for entry in home.cache_entries() {
        server.take_paths();
        fs::write(entry, "damaged").unwrap();
        assert_eq!(home.fetch(&request).unwrap().bytes(), "content");
        assert_eq!(server.take_paths(), ["/a"]);
    }
}

#[test]
fn offline_takes_what_is_stale_and_asks_for_nothing() {
    let home = Home::new();
    let server = Server::start(|_| Response::ok("content"));
    home.fetch(&Request::url(server.url("/a"))).unwrap();
    server.take_paths();
    let offline = Sources::new(Settings { offline: true, ..home.settings() });
    assert_eq!(offline.fetch(&Request::url(server.url("/a"))).unwrap().bytes(), "content");
    let error = fails(offline.fetch(&Request::url(server.url("/b"))), ErrorKind::Offline, "without --offline");
    assert!(error.is_hosts_fault() && error.host() == server.host());
    assert!(server.take_paths().is_empty());
}

#[test]
fn an_answer_given_to_one_user_is_not_served_to_another_and_holds_no_credential() {
    let home = Home::new();
    let server = Server::start(|request| {
        if request.header("authorization") == BASIC {
            Response::ok("private").header("etag", "1")
        } else {
            Response::status(401)
        }
    });
    let request = Request { interval: HOUR, ..Request::url(server.url("/a?token=hunter3")) };
    home.fetch(&with_password(request.clone(), "hunter2")).unwrap();
    fails(home.fetch(&request), ErrorKind::Refused, "401");
    home.assert_cache_lacks(&["hunter", &BASIC[6..]]);
}
