//! `forelook build --for-apply`.

use crate::support::Sandbox;

const ROOT: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./apps
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}
";
const RELEASE: &str = "apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: shop}
spec:
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  values: {word: plain}
";
const VARS: &str = "apiVersion: v1
kind: Secret
metadata: {name: vars, namespace: flux-system}
stringData: {CLEAR: hunter2, SEALED: 'ENC[AES256_GCM,data:AA==]'}
sops: {mac: 'ENC[AES256_GCM,data:AA==]'}
";
const CRD: &str =
    "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b.example}}";
const EXTRAS: &str = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: {{ randAlpha 9 }} }}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: 'j{{ randNumeric 5 }}', annotations: {helm.sh/hook: pre-install}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: probe, annotations: {helm.sh/hook: test}}}
";

fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: shop}}\ndata:\n  word: {value}\n")
}

fn repository() -> Sandbox {
    Sandbox::new(&[
        (".forelook.yaml", "clusters: [{path: clusters/one}]"),
        ("clusters/one/apps.yaml", ROOT),
        ("clusters/one/vars.yaml", VARS),
        ("apps/release.yaml", RELEASE),
        ("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("chart/crds/a.yaml", CRD),
        ("chart/templates/map.yaml", &config_map("web", "{{ .Values.word | b64enc }}")),
        ("chart/templates/extras.yaml", EXTRAS),
    ])
}

/// Standard error, after checking that the build fails, prints nothing and gives away no secret.
#[track_caller]
fn refusal(sandbox: &Sandbox, flags: &str) -> String {
    let outcome = sandbox.forelook(format!("build --for-apply {flags}").trim());
    assert!(outcome.stdout.is_empty() && !outcome.stderr.contains("hunter"), "{}{}", outcome.stdout, outcome.stderr);
    outcome.failed()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[track_caller]
fn kinds(sandbox: &Sandbox, flags: &str) -> String {
    let objects = sandbox.forelook(format!("build --for-apply -o json {flags}").trim()).json();
    Vec::from_iter(objects.items().iter().map(|object| object["kind"].text())).join(" ")
}

#[test]
fn keeps_crds_and_counts_what_it_leaves_out() {
    let sandbox = repository();
    assert_eq!(kinds(&sandbox, ""), "ConfigMap CustomResourceDefinition");
    let outcome = sandbox.forelook("build --for-apply --skip-kinds=");
    assert_says(&outcome.stderr, &["Left out: 1 Helm hook, 1 Helm test, 1 HelmRelease, 1 Kustomization, 2 Secret."]);
    let printed = outcome.succeeded();
    assert!(!printed.contains("labels") && !printed.contains("Secret"), "{printed}");
    assert_says(&sandbox.forelook("build ks --for-apply").stderr, &["ProducersNotRendered", "HelmRelease shop/web"]);
}

#[test]
fn a_random_value_or_the_time_is_refused_even_with_a_warm_cache() {
    let sandbox = repository();
    sandbox.write("chart/templates/extras.yaml", "");
    for template in ["x{{ randAlpha 9 }}", "x{{ now | unixEpoch }}"] {
        sandbox.write("chart/templates/map.yaml", config_map("web", template));
        for _ in 0..2 {
            assert_says(&refusal(&sandbox, ""), &["HelmRelease shop/web: ConfigMap shop/web", "in: data.word"]);
        }
    }
}

#[test]
fn a_placeholder_is_refused_however_it_was_changed() {
    let sandbox = repository();
    sandbox.edit("apps/release.yaml", "plain", "'${SEALED}'");
    sandbox.write("apps/cut.yaml", config_map("cut", "x${SEALED:3:4}"));
    let set = "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: set, namespace: shop}\n";
    let template = config_map("slug", "<< inputs.a | slugify >>");
    sandbox.write(
        "apps/set.yaml",
        format!("{set}spec: {{inputs: [{{a: '${{SEALED}}'}}], resourcesTemplate: {template:?}}}"),
    );
    let said = refusal(&sandbox, "");
    assert_says(&said, &["ConfigMap shop/web", "ConfigMap shop/cut", "apps/cut.yaml", "ConfigMap shop/slug"]);
    assert!(!said.contains("STAND-IN"), "{said}");

    sandbox.write("given.yaml", VARS.split("stringData").next().unwrap().to_owned() + "stringData: {SEALED: opened}");
    assert_says(
        &sandbox.forelook("build --for-apply --supply given.yaml --allow-secret-values").succeeded(),
        &["xned"],
    );
}

#[test]
fn a_variable_whose_source_cannot_be_read_is_refused() {
    let sandbox = repository();
    sandbox.write("apps/map.yaml", config_map("own", "a-${ABSENT:=guess}"));
    assert_says(&sandbox.forelook("build --for-apply").succeeded(), &["a-guess"]);
    sandbox.edit("clusters/one/apps.yaml", "name: vars}", "name: vars}, {kind: ConfigMap, name: elsewhere}");
    assert_says(&refusal(&sandbox, ""), &["ConfigMap shop/own", "in: data.word"]);
}

#[test]
fn encrypted_values_are_refused() {
    let sandbox = repository();
    sandbox.write("apps/values.yaml", VARS.replace("flux-system", "shop").replace("SEALED", "values.yaml"));
    sandbox.edit("apps/release.yaml", "  values:", "  valuesFrom: [{kind: Secret, name: vars}]\n  values:");
    assert_says(&refusal(&sandbox, ""), &["error: HelmRelease shop/web", "`values.yaml` of Secret shop/vars"]);
}

#[test]
fn a_secret_is_printed_only_on_request() {
    let sandbox = repository();
    assert_says(&refusal(&sandbox, "--only-kinds Secret"), &["Secret shop/key", "stringData.a", "stringData.SEALED"]);
    sandbox.write("apps/map.yaml", config_map("'${CLEAR}'", "a\n  ${CLEAR}: b"));
    sandbox.edit("apps/release.yaml", "plain", "'${CLEAR}'");
    assert_says(&refusal(&sandbox, ""), &["ConfigMap shop/web holds a secret", "into: data.word", "metadata.name"]);
    assert_says(&sandbox.forelook("build --for-apply --allow-secret-values").succeeded(), &["word: aHVudGVyMg=="]);
}

#[test]
fn an_object_that_is_emitted_twice_must_be_the_same() {
    let sandbox = repository();
    sandbox.write("apps/map.yaml", config_map("web", "cGxhaW4="));
    sandbox.write("apps/crd.yaml", CRD.replace("}}", "}, spec: {group: newer}}"));
    assert_eq!(kinds(&sandbox, ""), "ConfigMap CustomResourceDefinition");
    assert_says(&sandbox.forelook("build --for-apply").succeeded(), &["group: newer"]);
    sandbox.write("apps/map.yaml", config_map("web", "other"));
    assert_says(&refusal(&sandbox, ""), &["error: Kustomization flux-system/apps: ConfigMap shop/web is also emitted"]);
}

#[test]
fn a_suspended_or_remote_producer_must_be_skipped_by_name() {
    for (field, words) in [("suspend: true", "it is suspended"), ("kubeConfig: {secretRef: {name: a}}", "`kubeConfig`")]
    {
        let sandbox = repository();
        sandbox.write("apps/map.yaml", config_map("own", "a"));
        sandbox.edit("apps/release.yaml", "  values:", &format!("  {field}\n  values:"));
        assert_says(&refusal(&sandbox, ""), &[words, "--skip-producer shop/web"]);
        assert_eq!(kinds(&sandbox, "--skip-producer shop/web"), "ConfigMap");
        assert_eq!(sandbox.forelook("build hr web --for-apply").code, i32::from(field.starts_with("suspend")));
    }
}

#[test]
fn several_clusters_need_a_choice_or_a_directory() {
    let sandbox = repository();
    sandbox.write(".forelook.yaml", "clusters: [{path: clusters/one, name: one}, {path: clusters/two, name: two}]");
    sandbox.write("clusters/two/map.yaml", config_map("own", "a"));
    assert_says(&refusal(&sandbox, ""), &["clusters/one, clusters/two", "--cluster"]);
    assert_eq!(kinds(&sandbox, "--cluster two"), "ConfigMap");
    sandbox.forelook("build --for-apply --output-dir ../out").succeeded();
    assert!(sandbox.path("../out/one/HelmRelease/shop/web/ConfigMap_shop_web.yaml").exists());
}

#[test]
fn a_project_needs_its_vars_and_leave_to_print_them() {
    let sandbox = repository();
    let vars = "{word: {from: op, op: {key: id, vault: a, item: b, field: c}}}";
    let manifest = format!("{{name: web, type: helmfile, path: ., helmfile: {{includeCRDs: true, vars: {vars}}}}}");
    sandbox.write("tazuna.yaml", format!("spec: {{manifests: [{manifest}]}}"));
    sandbox.write("helmfile.yaml", "releases: [{name: web, chart: ./chart, values: [{word: '{{ .Values.word }}'}]}]");
    assert_says(&refusal(&sandbox, "-f tazuna.yaml"), &["ConfigMap shop/web holds an unknown value", "data.word"]);
    assert_says(&refusal(&sandbox, "-f tazuna.yaml --var word=hunter2"), &["ConfigMap shop/web holds a secret"]);
    for leave in ["--allow-secret-values", "--show-secret-vars"] {
        let flags = format!("-f tazuna.yaml --var word=hunter2 {leave}");
        assert_eq!(kinds(&sandbox, &flags), "CustomResourceDefinition ConfigMap");
    }
}
