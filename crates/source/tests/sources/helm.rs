use std::sync::{Arc, Barrier};

use forelook_source::testing::{Registry, Response, Server, chart_archive};
use forelook_source::{Dialect, ErrorKind, Request, Settings, Sources, Target};

use crate::support::*;

fn registry_with(versions: &str) -> Registry {
    let registry = Registry::default();
    for version in versions.split(' ') {
        registry.add_chart("web", version, chart_archive("web", version, &[]));
    }
    registry
}

/// Serves `index` at any `index.yaml`, and a chart at any other path.
fn serve_index(index: impl Into<String>) -> Server {
    let index = index.into();
    Server::start(move |request| {
        Response::ok(if request.path.ends_with("index.yaml") {
            index.clone().into()
        } else {
            chart_archive("web", "1.0.0", &[])
        })
    })
}

fn web(server: &Server, version: &str) -> Request {
    Request::chart(server.url("/helm"), "web", version)
}

#[test]
fn an_exact_version_wins_and_else_the_highest_in_range() {
    let server = registry_with("1.2.0 1.10.0 1.10.0+a v2.0.0 2.1 3.0.0-rc.1").serve();
    for (range, by_helm, by_flux) in [
        ("1.10.0+a", "1.10.0+a", "1.10.0+a"),
        ("<1.10", "1.2.0", "1.2.0"),
        ("2.0.0", "v2.0.0", "v2.0.0"),
        ("", "2.1", "v2.0.0"),
        (">=0.0.0-0", "3.0.0-rc.1", "3.0.0-rc.1"),
    ] {
        let mut request = web(&server, range);
        assert_eq!(fetch(&request).unwrap().flux_revision(), by_helm);
        let Target::Chart(chart) = &mut request.target else { unreachable!() };
        chart.dialect = Dialect::Flux;
        assert_eq!(fetch(&request).unwrap().flux_revision(), by_flux);
    }
    assert_eq!(fetch(&web(&server, "1.2.0")).unwrap().resolution(), None);
    assert_eq!(
        fetch(&web(&server, "<= 1.2.0")).unwrap().resolution().unwrap(),
        format!("{} web <= 1.2.0 is 1.2.0", server.url("/helm"))
    );
}

#[test]
fn a_missing_chart_or_version_is_the_repositorys_fault() {
    let server = registry_with("1.0.0").serve();
    fails(fetch(&web(&server, "2.x")), ErrorKind::NotFound, "no version matching `2.x` (its highest version is 1.0.0)");
    fails(fetch(&web(&server, "soon")), ErrorKind::Invalid, "not a version range");
    fails(fetch(&Request::chart(server.url("/helm"), "we", "")), ErrorKind::NotFound, "no chart named `we`");
}

#[test]
fn an_index_may_be_laid_out_in_any_way() {
    for index in [
        "entries:\r\n    other:\r\n        - description: |\r\n            web:\r\n    # note\r\n    'web':\r\n\r\n    -\r\n      name: web\r\n      urls: [right.tgz]\r\n      version: 1.0.0\r\napiVersion: v1",
        "---\napiVersion: v1\nextra:\n  web: []\nentries:\n  web:\n  - {name: web, version: 1.0.0, urls: [right.tgz]}\nother:\n  web: []\n",
        "apiVersion: v1\nentries:\n  a:\n  - urls: &shared [right.tgz]\n  web:\n  - {name: web, version: 1.0.0, urls: *shared}\n",
        r#"{"apiVersion":"v1","entries":{"web":[{"name":"web","version":"1.0.0","urls":[".\/right.tgz"]}]}}"#,
        "apiVersion: v1\nentries:\n  web:\n  - null\n  - {version: 9.0.0, urls: [nameless.tgz]}\n  - {name: web, version: 1, urls: [right.tgz]}",
    ] {
        let server = serve_index(index);
        fetch(&Request::chart(server.url("/x?key=1"), "web", "*")).unwrap();
        let asked: Vec<_> =
            server.take_requests().iter().map(|request| format!("{}?{}", request.path, request.query)).collect();
        assert_eq!(asked, ["/x/index.yaml?key=1", "/x/right.tgz?key=1"], "{index}");
    }
}

#[test]
fn something_that_is_no_index_is_reported() {
    fails(fetch(&web(&serve_index("<html>"), "")), ErrorKind::Invalid, "not a Helm index");
    fails(
        fetch(&web(&serve_index("apiVersion: v1\nentries:\n  web:\n  - name: 'we"), "")),
        ErrorKind::Corrupt,
        "not valid YAML",
    );
}

#[test]
fn only_the_charts_own_section_of_an_index_is_parsed() {
    let server = serve_index(
        "apiVersion: v1\nentries:\n  a:\n  - ]\n  web:\n  - {name: web, version: 1.0.0, urls: [a.tgz]}\n  z:\n  - ]",
    );
    assert_eq!(fetch(&web(&server, "")).unwrap().flux_revision(), "1.0.0");
}

#[test]
fn a_chart_that_fails_its_digest_fails_alone_and_is_not_cached() {
    let (home, registry) = (Home::new(), registry_with("1.0.0 2.0.0"));
    registry.add_file("/helm/web-2.0.0.tgz", Response::ok(chart_archive("web", "6.6.6", &[])));
    let (server, sources) = (registry.serve(), Sources::new(home.settings()));
    fails(
        sources.fetch(&web(&server, "2.0.0")),
        ErrorKind::Corrupt,
        "web-2.0.0.tgz: the download does not have the digest",
    );
    assert!(home.cache_entries().is_empty());
    assert_eq!(paths(&sources.fetch(&web(&server, "1.0.0")).unwrap().files().unwrap()), "web/Chart.yaml");
}

#[test]
fn an_index_and_an_archive_are_downloaded_once_per_run() {
    let (server, sources) = (registry_with("1.0.0").serve(), Sources::new(Settings::default()));
    for range in ["1.0.0", "1.x", "*"] {
        sources.fetch(&web(&server, range)).unwrap();
    }
    assert_eq!(server.take_paths(), ["/helm/index.yaml", "/helm/web-1.0.0.tgz"]);
}

#[test]
fn forty_repositories_are_asked_at_once() {
    let (registry, all_have_asked) = (registry_with("1.0.0"), Arc::new(Barrier::new(40)));
    let server = Server::start(move |request| {
        if request.path.ends_with("index.yaml") {
            all_have_asked.wait();
        }
        let path = format!("/helm/{}", request.path.rsplit('/').next().unwrap());
        registry.answer(&forelook_source::testing::Received { path, ..request.clone() })
    });
    let (sources, (sender, receiver)) = (Sources::new(Settings::default()), std::sync::mpsc::channel());
    for number in 0..40 {
        let sender = sender.clone();
        sources.fetch_then(Request::chart(server.url(&format!("/{number}")), "web", ""), move |fetched| {
            sender.send(fetched).unwrap()
        });
    }
    assert!(receiver.iter().take(40).all(|fetched| fetched.is_ok()));
}

#[test]
fn credentials_reach_another_host_only_when_passed() {
    let storage = serve_index("");
    let server = serve_index(format!(
        "{{apiVersion: v1, entries: {{web: [{{name: web, version: 1.0.0, urls: ['{}']}}]}}}}",
        storage.url("/a.tgz")
    ));
    let mut request = with_password(web(&server, ""), "hunter2");
    for (is_passed, expected) in [(false, ""), (true, BASIC)] {
        request.access.pass_credentials = is_passed;
        fetch(&request).unwrap();
        assert_eq!(server.take_requests()[0].header("authorization"), BASIC);
        assert_eq!(storage.take_requests()[0].header("authorization"), expected);
    }

    // A repository cannot pass on the user's own password.
    let home = Home::new();
    home.write(
        "helm/repositories.yaml",
        format!("repositories: [{{name: own, url: '{}', username: me, password: hunter2}}]", server.url("/helm/")),
    );
    let sources = Sources::new(home.settings_with(&[("HELM_CONFIG_HOME", home.path("helm").to_str().unwrap())]));
    request.access.credentials = None;
    sources.fetch(&request).unwrap();
    assert_eq!(server.take_requests()[0].header("authorization"), BASIC);
    assert_eq!(storage.take_requests()[0].header("authorization"), "");

    sources.fetch(&Request::chart(server.url("/helmet"), "web", "")).unwrap();
    assert_eq!(server.take_requests()[0].header("authorization"), "");
    assert_eq!(
        (sources.helm_repository("own"), sources.helm_repository("no")),
        (Ok(Some(server.url("/helm/"))), Ok(None))
    );
}

#[test]
fn of_equal_versions_flux_takes_the_newest_and_helm_the_first() {
    let server = serve_index(
        "apiVersion: v1\nentries:\n  web:\n  - {name: web, version: 1.0.0+a, urls: [a.tgz], created: 2020-01-01T12:00:00+09:00}\n  \
         - {name: web, version: 1.0.0+b, urls: [b.tgz], created: '2020-01-01T06:00:00Z'}",
    );
    for (dialect, expected) in [(Dialect::Flux, "1.0.0+b"), (Dialect::Helm, "1.0.0+a")] {
        let mut request = web(&server, "*");
        let Target::Chart(chart) = &mut request.target else { unreachable!() };
        chart.dialect = dialect;
        assert_eq!(fetch(&request).unwrap().flux_revision(), expected);
    }
}
