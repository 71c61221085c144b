use std::time::{Duration, SystemTime};

use forelook_source::testing::{Registry, Server, chart_archive};
use forelook_tree::Files;

use crate::support::{Outcome, Sandbox};

#[cfg(unix)]
mod hardship;

fn serve_chart() -> Server {
    let registry = Registry::default();
    let template = ("templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: fetched}\n");
    registry.add_chart("web", "1.0.0", chart_archive("web", "1.0.0", &[template]));
    registry.serve()
}

fn template(sandbox: &Sandbox, server: &Server, flags: &[&str]) -> Outcome {
    sandbox.run(&[&["template", "release", "web", "--repo", &server.url("/helm")], flags].concat())
}

#[test]
fn the_cache_is_on_by_default_and_serves_an_offline_run() {
    let (sandbox, server) = (Sandbox::new(&[]), serve_chart());
    let uncached = template(&sandbox, &server, &["--no-cache"]).succeeded();
    assert!(uncached.contains("name: fetched"));
    assert!(template(&sandbox, &server, &["--offline"]).failed().contains("not in the cache"));

    template(&sandbox, &server, &[]).succeeded();
    assert!(sandbox.path("../home/.cache/forelook").is_dir());
    server.take_paths();
    assert_eq!(template(&sandbox, &server, &["--offline"]).succeeded(), uncached);
    template(&sandbox, &server, &["--offline", "--cache-dir", "elsewhere"]).failed();
    assert!(server.take_paths().is_empty());
}

#[test]
fn variables_stand_in_for_flags_and_a_mirror_passes_restricted_egress() {
    let (sandbox, origin, mirror) = (Sandbox::new(&[]), serve_chart(), serve_chart());
    let mut command = sandbox.command(&["template", "release", "web", "--repo", &origin.url("/helm")]);
    assert!(Outcome::of(command.env("FORELOOK_RESTRICT_EGRESS", "1")).failed().contains("loopback"));
    Outcome::of(command.env("FORELOOK_MIRROR", format!("{}={}", origin.url(""), mirror.url("")))).succeeded();
    assert!(origin.take_paths().is_empty());

    let error = Outcome::of(command.env("FORELOOK_MIRROR", "https://me:hunter2@a.example")).failed();
    assert!(error.contains("expected FROM=TO") && !error.contains("hunter2"), "{error}");
}

#[test]
fn gc_removes_old_entries_and_leftovers_and_nothing_else() {
    let (sandbox, server) =
        (Sandbox::new(&[("cache/notes/mine.txt", ""), ("cache/blobs-v1/a.forelook-partial", "")]), serve_chart());
    template(&sandbox, &server, &["--cache-dir", "cache"]).succeeded();
    let files = || Files::directory(sandbox.path("cache")).walk("").unwrap();
    let gc = |flags: &[&str]| sandbox.run(&[&["cache", "gc", "--cache-dir", "cache"], flags].concat());
    assert!(gc(&[]).succeeded().starts_with("Removed 0 entries"));

    for file in files() {
        let file = std::fs::File::open(sandbox.path("cache").join(file)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(31 * 86400)).unwrap();
    }
    assert_eq!(
        gc(&["--dry-run"]).succeeded(),
        "Would remove 3 entries (0.0 MB) from cache, keeping 0 entries (0.0 MB)\n"
    );
    assert!(gc(&["--max-age", "0"]).succeeded().starts_with("Removed 1 entry"));
    assert!(gc(&["--max-age", "30d48h", "-o", "json"]).succeeded().contains("\"kept\": 2,"));
    gc(&[]).succeeded();
    assert_eq!(files(), ["notes/mine.txt"]);
    assert!(gc(&["--max-age", "soon"]).failed().contains("expected a duration"));
}
