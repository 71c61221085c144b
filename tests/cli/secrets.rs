//! A Secret's value reaches no report, list, error or cache entry.

use forelook_tree::Files;

use crate::example::RELEASE;
use crate::support::Sandbox;

const FORMATS: [&str; 9] = ["human", "brief", "markdown", "html", "json", "diff", "github", "gitlab", "gitea"];

/// The example, where every app can use the secret variable `TOKEN`.
fn with_token() -> Sandbox {
    let sandbox = Sandbox::example();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: flux-system}\n";
    sandbox.write("infrastructure/login.yaml", format!("{secret}stringData: {{TOKEN: first-hidden-word}}\n"));
    sandbox.edit("clusters/production/apps.yaml", "From:\n", "From:\n              - {kind: Secret, name: login}\n");
    sandbox.commit();
    sandbox
}

/// Checks all that the commands write, and gives the `human` report.
#[track_caller]
fn report_without_leak(sandbox: &Sandbox) -> String {
    let outputs = FORMATS.map(|format| format!("-o {format}=../home/{format}")).join(" ");
    sandbox.write("../home/human", "");
    let diff = format!("diff --base change --log-level debug {outputs}");
    let mut texts = Vec::new();
    for line in [&diff, "test", "get all -o yaml", "get images", &format!("why {RELEASE}")] {
        let outcome = sandbox.forelook(line);
        assert!(!outcome.stderr.contains('\r'), "a pipe gets no progress line");
        texts.extend([outcome.stdout, outcome.stderr]);
    }
    let home = Files::directory(sandbox.path("../home"));
    let read = |file: &str| String::from_utf8_lossy(&home.read(file).unwrap()).into_owned();
    for text in texts.into_iter().chain(home.walk("").unwrap().iter().map(|file| read(file))) {
        assert!(!text.to_lowercase().contains("hidden-word"), "{text}");
    }
    read("human")
}

#[test]
fn it_stays_hidden_through_values_and_a_charts_functions() {
    let sandbox = with_token();
    sandbox.edit(RELEASE, "2.3.0", "${TOKEN}");
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n";
    sandbox
        .write("charts/web-service/templates/map.yaml", format!("{map}data: {{a: '{{{{ upper .Values.image }}}}'}}"));
    sandbox.commit();
    sandbox.edit("infrastructure/login.yaml", "first", "second");
    let report = report_without_leak(&sandbox);
    assert!(report.contains("TOKEN") && report.contains("ConfigMap tillbox"), "{report}");
}

#[test]
fn it_stays_hidden_in_a_releases_name() {
    let sandbox = with_token();
    sandbox.edit(RELEASE, "  name: tillbox", "  name: t-${TOKEN}");
    assert!(report_without_leak(&sandbox).contains("+ HelmRelease (secret"));
}

#[test]
fn it_stays_hidden_in_a_dependencys_name() {
    let sandbox = with_token();
    sandbox.edit(RELEASE, "  values:", "  dependsOn: [{name: '${TOKEN}'}]\n  values:");
    assert!(report_without_leak(&sandbox).contains("it depends on HelmRelease ***"));
}

#[test]
fn it_stays_hidden_when_a_replacement_copies_it() {
    let sandbox = Sandbox::example();
    sandbox.commit();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {dsn: some-hidden-word}\n";
    sandbox.write("apps/quillpad/app/db.yaml", secret);
    let replacement = "replacements:\n- source: {kind: Secret, fieldPath: stringData.dsn}\n  targets:\n  \
        - {select: {kind: Deployment}, fieldPaths: [metadata.annotations.dsn], options: {create: true}}\n\
        resources:\n  - db.yaml";
    sandbox.edit("apps/quillpad/app/kustomization.yaml", "resources:", replacement);
    assert!(report_without_leak(&sandbox).contains("~ Deployment notes/quillpad"));
}
