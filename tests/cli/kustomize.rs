use forelook_source::testing::{Registry, Response, chart_archive};

use crate::support::{Outcome, Sandbox};

const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n";
const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: apps\n";
const TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n\
    data:\n  all: {{ .Values.a }}-{{ .Values.b }}-{{ .Release.Namespace }}\n";

fn two_objects() -> Sandbox {
    let objects = format!("{SERVICE}---\n{NAMESPACE}");
    Sandbox::new(&[("kustomization.yaml", "resources: [all.yaml]"), ("all.yaml", &objects)])
}

#[test]
fn prints_objects_in_the_legacy_order_unless_told_not_to() {
    let sandbox = two_objects();
    assert_eq!(sandbox.run(&["kustomize"]).succeeded(), format!("{NAMESPACE}---\n{SERVICE}"));
    assert_eq!(sandbox.run(&["kustomize", ".", "--reorder=none"]).succeeded(), format!("{SERVICE}---\n{NAMESPACE}"));
}

#[test]
fn writes_to_a_file_or_into_a_directory() {
    let sandbox = two_objects();
    let read = |path| std::fs::read_to_string(sandbox.path(path)).unwrap();
    assert_eq!(sandbox.run(&["kustomize", "-o", "out.yaml"]).succeeded(), "");
    assert_eq!(read("out.yaml"), format!("{NAMESPACE}---\n{SERVICE}"));
    sandbox.write("out/keep", "");
    sandbox.run(&["kustomize", "-o", "out"]).succeeded();
    assert_eq!((&*read("out/v1_service_web.yaml"), &*read("out/v1_namespace_apps.yaml")), (SERVICE, NAMESPACE));
}

#[test]
fn reads_outside_its_directory_only_when_allowed() {
    let sandbox = Sandbox::new(&[("app/kustomization.yaml", "resources: [../web.yaml]"), ("web.yaml", SERVICE)]);
    assert!(sandbox.run(&["kustomize", "app"]).failed().contains("--load-restrictor"));
    assert_eq!(sandbox.run(&["kustomize", "app", "--load-restrictor", "LoadRestrictionsNone"]).succeeded(), SERVICE);
}

#[test]
fn an_error_shows_its_line_and_how_it_was_reached() {
    let files =
        [("kustomization.yaml", "resources:\n- base\n"), ("base/kustomization.yaml", "resources: []\nnamePrefx: a\n")];
    let message = Sandbox::new(&files).run(&["kustomize"]).failed();
    for part in [
        "did you mean `namePrefix`?",
        "base/kustomization.yaml:2:1",
        "2 | namePrefx: a",
        "included at kustomization.yaml:2",
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn an_error_shows_no_secret() {
    let files = [
        ("literal/kustomization.yaml", "secretGenerator:\n- name: s\n  literals:\n  - hunter2\n"),
        ("env/kustomization.yaml", "secretGenerator: [{name: s, envs: [a.env]}]"),
        ("env/a.env", "A=1\nA=hunter2\n"),
        ("object/kustomization.yaml", "resources: [s.yaml]"),
        ("object/s.yaml", "kind: Secret\nstringData:\n  a: hunter2: x\n"),
    ];
    let sandbox = Sandbox::new(&files);
    for (directory, place) in [("literal", "kustomization.yaml:4"), ("env", "a.env:2"), ("object", "s.yaml:3")] {
        let message = sandbox.run(&["kustomize", directory]).failed();
        assert!(message.contains(place) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn renders_a_local_chart_with_its_values_and_namespace() {
    let sandbox = Sandbox::new(&[
        (
            "kustomization.yaml",
            "namespace: ns\nhelmCharts: [{name: app, nameTemplate: '{{ lower \"R\" }}', valuesInline: {b: 2}}]",
        ),
        ("charts/app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
        ("charts/app/values.yaml", "{a: 1, b: 1}"),
        ("charts/app/templates/a.yaml", TEMPLATE),
    ]);
    assert!(sandbox.run(&["kustomize"]).failed().contains("--enable-helm"));
    assert!(sandbox.run(&["kustomize", "--enable-helm=false"]).failed().contains("--enable-helm"));
    let expected = "apiVersion: v1\ndata:\n  all: 1-2-ns\nkind: ConfigMap\nmetadata:\n  name: r\n";
    assert_eq!(sandbox.run(&["kustomize", "--enable-helm"]).succeeded(), expected);
}

#[test]
fn fetches_charts_and_files() {
    let registry = Registry::default();
    let chart = [("values.yaml", "{a: 1, b: 1}"), ("templates/a.yaml", TEMPLATE)];
    registry.add_chart("app", "1.2.0", chart_archive("app", "1.2.0", &chart));
    registry.add_file("/web.yaml", Response::ok(SERVICE));
    let server = registry.serve();
    let (file, repository) = (server.url("/web.yaml"), server.url("/helm"));
    let kustomization =
        format!("resources: ['{file}']\nhelmCharts: [{{name: app, version: 1.2.0, repo: '{repository}'}}]");
    let output =
        Sandbox::new(&[("kustomization.yaml", &kustomization)]).run(&["kustomize", "--enable-helm"]).succeeded();
    assert!(output.contains("all: 1-1-default") && output.ends_with(SERVICE), "{output}");
}

#[test]
fn builds_a_base_from_a_git_repository() {
    let sandbox =
        Sandbox::new(&[("remote/base/kustomization.yaml", "resources: [web.yaml]"), ("remote/base/web.yaml", SERVICE)]);
    for command in ["init -q", "add .", "commit -qm base", "tag v1"] {
        let line = format!("-C remote -c user.name=a -c user.email=a@example.com {command}");
        Outcome::of(&mut sandbox.program("git", &line.split(' ').collect::<Vec<_>>())).succeeded();
    }
    let address = format!("file://{}//base?ref=v1", sandbox.path("remote").display());
    assert_eq!(sandbox.run(&["kustomize", &address]).succeeded(), SERVICE);
    sandbox.write("app/kustomization.yaml", format!("resources: ['{address}']\nbuildMetadata: [originAnnotations]"));
    let output = sandbox.run(&["kustomize", "app"]).succeeded();
    assert!(output.contains("path: base/web.yaml") && output.contains("ref: v1"), "{output}");
}
