//! `forelook build -f tazuna.yaml`.

use forelook_source::testing::{Registry, chart_archive};

use crate::support::{Outcome, Sandbox};

const PROJECT: &str = "spec:
  manifests:
  - {name: web, type: kustomize, path: ../base, tags: [web], kustomize: {defaultNamespace: '{{ .Environment }}'}}
  - name: db
    type: helmfile
    path: .
    helmfile:
      vars:
        token: {from: env, env: TOKEN}
";
const TEMPLATE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {token: {{ .Values.token }}}}";
const BUILD: [&str; 3] = ["build", "-f", "live/tazuna.yaml"];

fn sandbox() -> Sandbox {
    Sandbox::new(&[
        ("live/tazuna.yaml", PROJECT),
        ("live/helmfile.yaml", "releases: [{name: db, chart: ./db, values: [{token: {{ .Values.token }}}]}]"),
        ("live/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("live/db/templates/a.yaml", TEMPLATE),
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}}"),
    ])
}

fn build(sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    Outcome::of(sandbox.command(&[&BUILD, flags].concat()).env("TOKEN", "hunter2"))
}

#[test]
fn prints_the_selected_manifests_in_builds_formats() {
    let sandbox = sandbox();
    let printed = build(&sandbox, &["-e", "shop", "--tags", "web,other"]).succeeded();
    assert_eq!(printed, "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  namespace: shop\n");
    let json = build(&sandbox, &["-o", "json", "--skip-kinds", "Service"]).succeeded();
    assert!(json.starts_with('[') && json.contains("ConfigMap") && !json.contains("Service"), "{json}");
    build(&sandbox, &["--output-dir", "out"]).succeeded();
    assert!(sandbox.path("out/Manifest/web/Service_web.yaml").exists());
}

#[test]
fn a_failure_prints_nothing_unless_told_to_keep_going() {
    let sandbox = sandbox();
    let failed = sandbox.run(&BUILD);
    assert_eq!(failed.stdout, "");
    let said = failed.failed();
    assert!(
        said.contains("Manifest db: the environment variable `TOKEN` is not set")
            && said.contains("live/tazuna.yaml:9")
    );
    let kept = sandbox.run(&[&BUILD[..], &["--keep-going"]].concat());
    assert!(kept.code == 1 && kept.stdout.contains("kind: Service"));
    assert!(sandbox.run(&["build", "-f", "none.yaml"]).failed().contains("cannot open the project `none.yaml`"));
}

#[test]
fn secret_vars_are_masked_unless_asked_for() {
    let sandbox = sandbox();
    let masked = build(&sandbox, &[]);
    assert!(masked.stderr.contains("--show-secret-vars") && masked.stdout.contains("token: ..PLACEHOLDER_secret.."));
    assert!(build(&sandbox, &["--show-secret-vars"]).succeeded().contains("token: hunter2"));
    assert!(build(&sandbox, &["--public-env", "TOKEN"]).succeeded().contains("token: hunter2"));
    let mut listed = sandbox.command(&[&BUILD[..], &["--show-secret-vars"]].concat());
    assert!(Outcome::of(listed.env("FORELOOK_VAR", "other=1\ndb.token=listed")).succeeded().contains("token: listed"));
    for var in ["hunter2", "-hunter2", "hunter2==", "db.token=hunter2"] {
        let Outcome { stdout, stderr, .. } = build(&sandbox, &["--var", var]);
        assert!(!(stdout + &stderr).contains("hunter2"), "{var}");
    }
}

#[test]
fn flags_for_the_other_kind_of_input_are_refused_by_name() {
    let sandbox = sandbox();
    assert!(build(&sandbox, &["--base", "main"]).failed().contains("--base"));
    assert!(build(&sandbox, &["-p", "."]).failed().contains("--path"));
    assert!(sandbox.run(&["build", "-e", "live"]).failed().contains("--environment"));
}

#[test]
fn outside_git_the_root_is_the_current_directory() {
    let sandbox = sandbox();
    let within = |flags: &[&str]| {
        let arguments = [&["build", "-f", "tazuna.yaml", "-t", "web"], flags].concat();
        Outcome::of(sandbox.command(&arguments).current_dir(sandbox.path("live")))
    };
    assert!(within(&[]).failed().contains("--project-root"));
    within(&["--project-root", ".."]).succeeded();
    assert!(sandbox.program("git", &["init", "-q"]).status().unwrap().success());
    within(&[]).succeeded();
}

#[cfg(unix)]
#[test]
fn a_project_reads_neither_gits_own_files_nor_ignored_ones_nor_through_links() {
    let sandbox = sandbox();
    assert!(sandbox.program("git", &["init", "-q"]).status().unwrap().success());
    for (file, content) in [(".gitignore", "ignored"), ("ignored", "hunter2"), ("../outside", "hunter2")] {
        sandbox.write(file, content);
    }
    std::os::unix::fs::symlink("../outside", sandbox.path("link")).unwrap();
    for (file, is_read) in [(".gitignore", true), (".git/config", false), ("ignored", false), ("link", false)] {
        let state = format!("releases: [{{name: db, chart: ./db, set: [{{name: token, file: ../{file}}}]}}]");
        sandbox.write("live/helmfile.yaml", state);
        assert_eq!(build(&sandbox, &[]).code == 0, is_read, "{file}");
    }
}

#[test]
fn the_cache_serves_an_offline_run_and_holds_no_secret() {
    let (sandbox, registry) = (sandbox(), Registry::default());
    registry.add_chart("db", "1.0.0", chart_archive("db", "1.0.0", &[("templates/a.yaml", TEMPLATE)]));
    let server = registry.serve();
    let state = "repositories: [{name: r, url: 'URL', username: me, password: {{ .Values.token }}}]
releases: [{name: db, chart: r/db, version: 1.0.0, values: [{token: {{ .Values.token }}}]}]";
    sandbox.write("live/helmfile.yaml", state.replace("URL", &server.url("/helm")));
    let flags = ["--cache-dir", "cache", "--credential-host", &server.host()];
    let printed = build(&sandbox, &flags).succeeded();
    assert!(server.take_requests().iter().all(|request| request.header("authorization") == "Basic bWU6aHVudGVyMg=="));
    assert_eq!(build(&sandbox, &[&flags[..], &["--offline"]].concat()).succeeded(), printed);
    let cache = forelook_tree::Files::directory(sandbox.path("cache"));
    for file in cache.walk("").unwrap() {
        let content = String::from_utf8_lossy(&cache.read(&file).unwrap()).into_owned();
        assert!(!content.contains("hunter2") && !content.contains("bWU6aHVudGVyMg"), "{file}");
    }
}
