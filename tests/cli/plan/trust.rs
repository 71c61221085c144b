//! A branch cannot get a cluster's Secret printed, cached or sent away.

use std::path::Path;

use forelook_source::testing::{Registry, Response, Server, chart_archive};

use super::support::{CLEAN, Scene, assert_has, config_map, kustomization, secret};

const FROM_SECRET: &str = "postBuild: {substituteFrom: [{kind: Secret, name: vault}]}";
/// The password, and it in base64, backwards and in capitals.
const FORMS: [&str; 4] = ["hunter2-x", "aHVudGVyMi14", "x-2retnuh", "HUNTER2-X"];

fn release(source: &str, more: &str) -> String {
    format!(
        "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web, namespace: NS}}\n\
         spec: {{interval: 1h, chart: {{spec: {source}}}, {more}}}\n"
    )
}

fn from_repository(url: &str, more: &str) -> String {
    format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {{name: charts, namespace: NS}}\n\
         spec: {{url: '{url}', {more}}}\n{}",
        release("{chart: web, sourceRef: {kind: HelmRepository, name: charts}}", "")
    )
}

fn assert_no_file_holds_it(path: &Path) {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| assert_no_file_holds_it(&entry.unwrap().path())),
        Err(_) => {
            let text = String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
            assert!(FORMS.iter().all(|form| !text.contains(form)), "{}", path.display());
        }
    }
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn no_encoding_gets_a_secret_printed_or_cached() {
    let scene = Scene::with_repository("printed", FROM_SECRET);
    scene.apply(&secret("vault", "PASSWORD: hunter2-x"));
    scene.write("apps/all.yaml", &config_map("a", ""));
    scene.reconcile("");
    let template = r#"{{- $it := (lookup "v1" "Secret" .Release.Namespace "vault").data.PASSWORD | b64dec }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.name }}}
data: {plain: {{ $it }}, coded: {{ b64enc $it }}, back: {{ splitList "" $it | reverse | join "" }}, {{ upper $it }}: a, open: visible}
"#;
    scene.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    scene.write("chart/templates/all.yaml", template);
    let web =
        release("{chart: ./chart, sourceRef: {kind: GitRepository, name: NS}}", "values: {name: 'of-${PASSWORD}'}");
    scene.write("apps/all.yaml", &(config_map("a", "copy: '${PASSWORD}', loud: '${PASSWORD^^}'") + &web));
    for flags in ["", "-o json", "-o html", "-o markdown", "--base main -o json"] {
        let outcome = scene.plan_repository(flags);
        outcome.assert_lacks(&FORMS);
        assert_has(&outcome.succeeded(), &["(secret"]);
    }
    assert_has(&scene.plan_repository("-o json").stdout, &["visible"]);

    scene.write("chart/templates/all.yaml", &format!("{template}{{{{ fail $it }}}}"));
    let failed = scene.plan_repository("");
    failed.assert_lacks(&FORMS);
    failed.failed();
    assert_no_file_holds_it(&scene.sandbox.path("../home"));
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn dropping_a_variable_does_not_show_what_it_was() {
    let mut scene = Scene::with_repository("dropped", FROM_SECRET);
    scene.write("../vault.yaml", &secret("vault", "PASSWORD: hunter2-x"));
    scene.apply(&secret("vault", "PASSWORD: hunter2-x"));
    scene.write(
        "apps/all.yaml",
        &(config_map("a", "url: 'db://me:${PASSWORD}@host'") + &config_map("'of-${PASSWORD}'", "")),
    );
    scene.reconcile("--supply ../vault.yaml");
    assert_eq!(scene.plan_repository("").succeeded(), CLEAN);
    scene.write("clusters/NS/apps.yaml", &kustomization("apps", "apps", ""));
    scene.write("apps/all.yaml", &config_map("a", "url: none"));
    for flags in ["-o json", "--base main -o json"] {
        let outcome = scene.plan_repository(flags);
        outcome.assert_lacks(&FORMS);
        assert_has(&outcome.succeeded(), &["data.url", "\"removed\""]);
    }
    // Nor to one who may not read the Secret, and so cannot know what to hide.
    let groups = "[kustomize.toolkit.fluxcd.io, source.toolkit.fluxcd.io]";
    scene.restrict(&format!("[{{apiGroups: {groups}, resources: ['*'], verbs: [get, list]}}, {{apiGroups: [''], resources: [configmaps], verbs: [get]}}]"));
    scene.kubectl("delete configmap of-hunter2-x", "");
    let outcome = scene.plan_repository("-o json");
    outcome.assert_lacks(&FORMS);
    assert_has(&outcome.succeeded(), &["(secret, old)"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_credential_goes_only_to_the_host_that_the_live_source_names() {
    let scene = Scene::with_repository("credentials", FROM_SECRET);
    let registry = Registry::default();
    registry.add_chart(
        "web",
        "1.0.0",
        chart_archive("web", "1.0.0", &[("templates/a.yaml", &scene.text(&config_map("web", "")))]),
    );
    let own = Server::start(move |request| match request.header("authorization") {
        "" => Response::status(401),
        _ => registry.answer(request),
    });
    let other = Server::start(|_| Response::status(401));
    scene.apply(&(secret("vault", "PASSWORD: hunter2-x") + &secret("login", "username: me, password: hunter2-x")));
    scene.write("apps/all.yaml", &from_repository(&own.url("/helm"), "secretRef: {name: login}"));
    scene.reconcile("");
    assert_has(&scene.plan_repository("--no-cache").succeeded(), &["+ ConfigMap/credentials/web"]);

    let copy = secret("copy", "username: me, password: '${PASSWORD}'");
    for manifests in [
        from_repository(&other.url("/helm"), "secretRef: {name: login}"),
        from_repository(&other.url("/helm"), "secretRef: {name: copy}") + &copy,
        from_repository(&other.url("/${PASSWORD}"), ""),
    ] {
        scene.write("apps/all.yaml", &manifests);
        for flags in ["--no-cache", "--no-cache --base main"] {
            scene.plan_repository(flags).failed();
        }
    }
    let received = other.take_requests();
    assert!(!received.is_empty());
    assert!(received.iter().all(|it| it.header("authorization").is_empty() && !it.path.contains("hunter2")));
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn renaming_an_encrypted_field_does_not_show_its_value() {
    let scene = Scene::with_repository("decrypted", "decryption: {provider: sops}");
    let encrypted = |key| config_map("a", &format!("{key}: 'ENC[AES256_GCM,data:abc]'")) + "sops: {mac: 'ENC[x]'}\n";
    scene.write("apps/all.yaml", &config_map("a", "token: hunter2-x"));
    scene.reconcile("");
    scene.write("apps/all.yaml", &encrypted("token"));
    scene.git("commit --quiet --all --amend --no-edit");
    for manifests in [encrypted("renamed"), config_map("other", "")] {
        scene.write("apps/all.yaml", &manifests);
        let outcome = scene.plan_repository("-o json");
        outcome.assert_lacks(&FORMS);
        assert_has(&outcome.succeeded(), &["(secret"]);
    }
    // With no base to tell which fields were encrypted, none is shown.
    scene.git("branch --move topic");
    let outcome = scene.plan_repository("-o json --offline");
    outcome.assert_lacks(&FORMS);
    assert_has(&outcome.succeeded(), &["(withheld)"]);
}
