//! A tazuna.yaml against a cluster.

use super::support::{CLEAN, Scene, assert_has, config_map};
use crate::support::Outcome;

const PROJECT: &str = "\
spec:
  context_matches: ['^never$']
  manifests:
  - {name: NS-web, type: kustomize, path: './web/{{ .Environment }}', tags: [web], kustomize: {defaultNamespace: NS}}
  - {name: NS-keys, type: genesissecret, path: keys.yaml}
  - name: NS-db
    type: helmfile
    path: helmfile.yaml
    helmfile: {defaultNamespace: NS, vars: {token: {from: env, env: TOKEN}}}
";

const CHART: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data:
  token: {{ .Values.token | b64enc }}
  made: {{ now | date \"2006\" | quote }}
  settings: |
    port={{ .Values.port }}
    password={{ randAlphaNum 12 }}
  cluster: {{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.APIVersions.Has \"apps/v1/Deployment\" }}
";

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn manifests_are_planned_in_file_order_with_their_state() {
    let scene = Scene::new("tazuna");
    let helmfile = |port: u16| {
        format!(
            "releases:\n- {{name: db, chart: ./chart, values: [{{port: {port}, token: '{{{{ .Values.token }}}}'}}]}}\n"
        )
    };
    scene.write("tazuna.yaml", PROJECT);
    scene.write("keys.yaml", "spec: {}");
    scene.write("web/live/kustomization.yaml", "resources: [all.yaml]");
    scene.write("web/live/all.yaml", &config_map("web", "a: b").replace(", namespace: NS", ""));
    scene.write("helmfile.yaml", &helmfile(5432));
    scene.write("chart/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
    scene.write("chart/templates/all.yaml", CHART);
    let plan = |token, flags| Outcome::of(scene.command(&format!("-e live {flags}")).env("TOKEN", token));
    let expected = "\
Manifest: tazuna-web
  + ConfigMap/tazuna/web (to be created)

Manifest: tazuna-db
  + ConfigMap/tazuna/db (to be created)
";
    assert_has(&plan("hunter2", "").succeeded(), &[expected]);

    let db = r#"token: aHVudGVyMg==, made: '2024', settings: "port=5432\npassword=generated-one\n", cluster: 34-true"#;
    scene.apply_as("tazuna", &[config_map("web", "a: b"), config_map("db", db), config_map("old", "")].concat());
    let clean = plan("hunter2", "");
    assert_has(&clean.stderr, &["not known here: data.made, data.settings"]);
    assert_eq!(clean.succeeded(), CLEAN);

    scene.write("helmfile.yaml", &helmfile(6432));
    let changed = plan("swordfish", "");
    changed.assert_lacks(&["hunter2", "aHVudGVyMg", "swordfish", "c3dvcmRmaXNo", "generated-one"]);
    assert_has(&changed.succeeded(), &["+    port=6432", "+  token: (secret, new)"]);

    scene.apply_as("tazuna", &config_map("web", "a: b, was: in-clear-123"));
    let dropped = plan("in-clear-123", "--tags web");
    dropped.assert_lacks(&["in-clear-123"]);
    assert_has(&dropped.succeeded(), &["-  was: (secret)"]);
    scene.apply_as("tazuna", &config_map("web", "a: b"));

    scene.apply(&config_map("tazuna-state-NS-web", "NS-web____v1__ConfigMap__NS__old: '{}', _metadata: '{}'"));
    let expected = "Manifest: tazuna-web\n  - ConfigMap/tazuna/old (to be deleted)\n\nPlan: 0 to create, 0 to change, 1 to delete.\n";
    assert_eq!(plan("hunter2", "--tags web").succeeded(), expected);

    scene.write("chart/templates/all.yaml", "{{ fail \"no good\" }}");
    let broken = plan("hunter2", "");
    assert_has(&broken.stdout, &["ConfigMap/tazuna/old", "cannot be rendered", "no good"]);
    broken.failed();
}
