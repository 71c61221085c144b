use forelook_source::git::Checkout;
use forelook_source::testing::{Response, Server};
use forelook_source::{ErrorKind, Git, GitRef, Request, Settings, Sources, Target};

use crate::support::*;

fn origin(home: &Home, reference: GitRef) -> Git {
    Git { url: file_url(&home.path("origin")), reference, submodules: false, allow_local: true }
}

fn request(home: &Home, reference: GitRef) -> Request {
    Request::new(Target::Git(origin(home, reference)))
}

fn branch(name: &str) -> GitRef {
    GitRef::Branch(name.into())
}

fn commit(id: &str, branch: Option<&str>) -> GitRef {
    GitRef::Commit { id: id.into(), branch: branch.map(String::from) }
}

#[test]
fn every_kind_of_reference_leads_to_its_commit() {
    let home = Home::new();
    let ids = ["0", "1", "2", "3"].map(|content| home.commit("origin", &[("dir/a", content)]));
    for command in [
        "tag --annotate --message=m v1.0.0 HEAD~2",
        "tag 1.1.0 HEAD~",
        "tag 1.9 HEAD",
        "update-ref refs/pull/7/head HEAD~2",
        "branch 1.1.0 HEAD~2",
        "branch v1./x HEAD~",
    ] {
        home.git("origin", command);
    }
    for (reference, label, index) in [
        (branch("main"), "main@", 3),
        (branch("1.1.0"), "1.1.0@", 1),
        (branch("v1./x"), "v1./x@", 2),
        (GitRef::Tag("v1.0.0".into()), "v1.0.0@", 1),
        (GitRef::Semver("1.x".into()), "1.1.0@", 2),
        (GitRef::Name("refs/pull/7/head".into()), "refs/pull/7/head@", 1),
        (GitRef::Name("refs/tags/v1.0.0^{}".into()), "refs/tags/v1.0.0^{}@", 1),
        (GitRef::Name("1.1.0".into()), "1.1.0@", 2),
        (GitRef::Name("HEAD".into()), "HEAD@", 3),
        (GitRef::Name(ids[2].clone()), "", 2),
        (commit(&ids[0], None), "", 0),
        (commit(&ids[1], Some("main")), "main@", 1),
    ] {
        for run in ["cold", "warm"] {
            let fetched = home.fetch(&request(&home, reference.clone())).unwrap();
            assert_eq!(fetched.flux_revision(), format!("{label}sha1:{}", ids[index]), "{run} {reference:?}");
            assert_eq!(text(&fetched.files().unwrap(), "dir/a"), index.to_string());
        }
    }
    for (reference, kind, cause) in [
        (branch("gone"), ErrorKind::NotFound, "refs/heads/gone"),
        (GitRef::Semver("2.x".into()), ErrorKind::NotFound, "no tag matches"),
        (commit(&ids[3], Some("1.1.0")), ErrorKind::NotFound, "the branch `1.1.0` has no commit"),
        (commit(&"1".repeat(40), None), ErrorKind::NotFound, "it has no commit"),
        (commit(&ids[0][..7], None), ErrorKind::Invalid, "40 hexadecimal digits"),
        (GitRef::Name("--help".into()), ErrorKind::Invalid, "not a valid name"),
        (branch("*"), ErrorKind::Invalid, "not a valid name"),
    ] {
        fails(home.fetch(&request(&home, reference)), kind, cause);
    }
}

#[test]
fn of_equal_versions_the_latest_commit_wins() {
    let home = Home::new();
    home.commit("origin", &[]);
    for (tag, year) in [("a", 2001), ("b", 2003), ("c", 2002)] {
        output_of(
            home.git_command("origin", "commit --allow-empty --message=m")
                .env("GIT_COMMITTER_DATE", format!("{year}-01-01T00:00:00Z")),
        );
        home.git("origin", &format!("tag 1.0.0+{tag}"));
    }
    assert_eq!(
        home.fetch(&request(&home, GitRef::Semver("*".into()))).unwrap().revision.tag.as_deref(),
        Some("1.0.0+b")
    );
}

#[test]
fn a_server_that_hands_out_only_tips_still_gives_an_older_commit() {
    let home = Home::new();
    let old = home.commit("origin", &[("a", "old")]);
    home.commit("origin", &[("a", "new")]);
    home.write(".gitconfig", "[protocol]\nversion = 0");
    assert_eq!(text(&home.fetch(&request(&home, commit(&old, None))).unwrap().files().unwrap(), "a"), "old");
}

#[test]
fn a_moved_branch_is_noticed_and_a_commit_needs_no_remote() {
    let home = Home::new();
    let old = home.commit("origin", &[("a", "old")]);
    let (floating, pinned) = (request(&home, branch("main")), request(&home, commit(&old, None)));
    assert_eq!(home.fetch(&floating).unwrap().resolution().unwrap(), format!("{} is main@sha1:{old}", floating.target));
    home.fetch(&pinned).unwrap();
    home.commit("origin", &[("a", "new")]);
    let whole_history = Sources::new(Settings { git_depth: 0, ..home.settings() });
    assert_eq!(text(&whole_history.fetch(&floating).unwrap().files().unwrap(), "a"), "new");

    std::fs::remove_dir_all(home.path("origin")).unwrap();
    assert_eq!(text(&home.fetch(&pinned).unwrap().files().unwrap(), "a"), "old");
    fails(home.fetch(&floating), ErrorKind::NotFound, "does not appear to be a git repository");
}

#[test]
fn submodules_are_fetched_at_their_commits_to_any_depth() {
    let home = Home::new();
    let add = |repository, name: &str, id: &str| {
        home.git(repository, "init --quiet --initial-branch=main");
        home.git(repository, &format!("update-index --add --cacheinfo 160000,{id},vendor/{name}"));
        home.commit(
            repository,
            &[(".gitmodules", &format!("[submodule \"x\"]\n\tpath = \"vendor/{name}\"\n\turl = ../{name}\n"))],
        )
    };
    let inner = home.commit("inner", &[("a", "pinned")]);
    home.commit("inner", &[("a", "later")]);
    add("origin", "lib", &add("lib", "inner", &inner));

    let plain = home.fetch(&request(&home, branch("main"))).unwrap();
    assert_eq!(paths(&plain.files().unwrap()), ".gitmodules");
    let recursed =
        home.fetch(&Request::new(Target::Git(Git { submodules: true, ..origin(&home, branch("main")) }))).unwrap();
    let rules = forelook_source::artifact::Rules { recurse_submodules: true, ..Default::default() };
    let files = forelook_source::artifact::view(&recursed.files().unwrap(), &rules);
    assert_eq!(
        (paths(&files), text(&files, "vendor/lib/vendor/inner/a")),
        ("vendor/lib/vendor/inner/a".into(), "pinned".into())
    );
    assert_ne!(recursed.revision.digest, plain.revision.digest);
}

#[test]
fn local_and_unknown_transports_are_refused() {
    let home = Home::new();
    home.commit("origin", &[]);
    home.install("git-remote-test", "touch \"$HOME/ran\"");
    for url in [
        file_url(&home.path("origin")),
        home.path("origin").display().to_string(),
        "test::a".into(),
        "test://a".into(),
        "--help".into(),
    ] {
        fails(home.fetch(&Request::git(url, branch("main"))), ErrorKind::Invalid, "must use HTTPS, HTTP or SSH");
    }
    assert!(!home.path("ran").exists());

    let server = Server::start(|_| Response::status(404));
    let restricted = Sources::new(Settings { restrict_egress: true, ..home.settings() });
    fails(restricted.fetch(&request(&home, branch("main"))), ErrorKind::Blocked, "forbids a local repository");
    for url in [server.url("/a"), format!("ssh://git@{}/a", server.host())] {
        fails(restricted.fetch(&Request::git(url, branch("main"))), ErrorKind::Blocked, "loopback");
    }
    assert!(server.take_paths().is_empty());
}

#[test]
fn mirrors_and_the_users_rewrites_apply_and_a_hooks_variables_do_not() {
    let home = Home::new();
    home.commit("origin", &[("a", "a")]);
    let (server, local) = (Server::start(|_| Response::status(404)), file_url(&home.path("origin")));
    home.write(".gitconfig", format!("[url \"{local}\"]\ninsteadOf = {}", server.url("/rewritten")));
    let objects = home.path("origin/.git/objects");
    let mirrors = vec![format!("{}={local}", server.url("/mirrored")).parse().unwrap()];
    let sources = Sources::new(Settings {
        mirrors,
        ..home.settings_with(
            &["GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH"].map(|name| (name, objects.to_str().unwrap())),
        )
    });
    for path in ["/mirrored", "/rewritten"] {
        assert_eq!(
            paths(&sources.fetch(&Request::git(server.url(path), branch("main"))).unwrap().files().unwrap()),
            "a"
        );
    }
}

#[test]
fn a_shallow_checkout_is_deepened_until_it_has_the_merge_base() {
    let home = Home::new();
    let fork = home.commit("origin", &[("a", "fork")]);
    home.git("origin", "branch feature");
    let base = home.commit("origin", &[("a", "base")]);
    home.git("origin", "switch --quiet feature");
    let head = ["1", "2", "3"].map(|content| home.commit("origin", &[("b", content)]))[2].clone();
    let url = file_url(&home.path("origin"));
    home.git("", &format!("clone --quiet --depth=1 {url} shallow"));
    home.git("", &format!("clone --quiet --single-branch {url} whole"));

    let (sources, shallow, whole) = (Sources::new(home.settings()), home.path("shallow"), home.path("whole"));
    let checkout = Checkout::new(&sources, &shallow);
    assert_eq!(checkout.fetch("origin", "main").unwrap(), base);
    checkout.deepen("origin", &[&head, &base], Some(1)).unwrap();
    assert!(checkout.run(&["merge-base", &head, &base]).is_err());
    checkout.deepen("origin", &[&head, &base], Some(2)).unwrap();
    for revision in ["main", &base] {
        assert_eq!(checkout.fetch("origin", revision).unwrap(), base);
        assert_eq!(checkout.run(&["merge-base", &head, &base]).unwrap(), fork);
    }
    checkout.deepen("origin", &[&head, &base], None).unwrap();
    fails(checkout.fetch("origin", "gone"), ErrorKind::NotFound, "gone");

    assert_eq!(Checkout::new(&sources, &whole).fetch("origin", "main").unwrap(), base);
    assert_eq!(["shallow", "whole"].map(|clone| home.git(clone, "rev-parse --is-shallow-repository")), ["false"; 2]);
    let offline = Sources::new(Settings { offline: true, ..home.settings() });
    fails(Checkout::new(&offline, &whole).fetch("origin", "main"), ErrorKind::Offline, "--offline");
}

#[test]
fn a_repository_of_sha256_names_is_the_sources_fault() {
    let home = Home::new();
    home.git("origin", "init --quiet --initial-branch=main --object-format=sha256");
    home.git("origin", "commit --quiet --allow-empty --message=m");
    for version in [0, 2] {
        home.write(".gitconfig", format!("[protocol]\nversion = {version}"));
        fails(home.fetch(&request(&home, branch("main"))), ErrorKind::Invalid, "uses SHA-256");
    }
}

#[test]
fn a_program_that_runs_out_of_time_is_asked_to_stop_with_all_that_it_started() {
    let home = Home::new();
    home.install("git", r#"(trap 'touch "$HOME/stopped"; exit' TERM; sleep 60 & wait) & wait"#);
    let sources = Sources::new(Settings { timeout: std::time::Duration::from_millis(100), ..home.settings() });
    fails(sources.fetch(&request(&home, branch("main"))), ErrorKind::Unreachable, "did not end within");
    assert!(home.path("stopped").exists());
}
