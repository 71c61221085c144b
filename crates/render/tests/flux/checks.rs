//! What renders here and would fail in the cluster.

use forelook_render::checks::{self, SourceStatus};

use crate::support::*;

fn definition(scope: &str) -> String {
    let fields = "depth: {type: integer, minimum: 1}, side: {type: string, enum: [east, west], default: east}, \
        notes: {type: object, x-kubernetes-preserve-unknown-fields: true, \
        properties: {crane: {type: object, properties: {name: {type: string}}}}}";
    let schema = format!(
        "{{type: object, properties: {{spec: {{type: object, required: [depth, side], properties: {{{fields}}}}}}}}}"
    );
    let versions = format!(
        "[{{name: v1, served: true, schema: {{openAPIV3Schema: {schema}}}}}, {{name: v1alpha1, served: false}}]"
    );
    let spec = format!("group: example.com, scope: {scope}, names: {{kind: Berth}}, versions: {versions}");
    with_spec("apiextensions.k8s.io/v1", "CustomResourceDefinition", "/berths.example.com", &spec)
}

fn berth(version: &str, spec: &str) -> String {
    with_spec(&format!("example.com/{version}"), "Berth", "shop/one", spec)
}

/// A Kustomization `apps` with this spec and content, beside the CRD of Berth.
fn apps(spec: &str, content: String) -> Repo {
    Repo::new([definition("Namespaced"), kustomization("apps", "apps", spec)]).file("apps/all.yaml", content)
}

#[track_caller]
fn assert_one_finding(repo: &Repo, parts: &[&str]) {
    let findings = repo.render().findings();
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert_mentions(&findings[0], parts);
}

#[test]
fn a_custom_resource_must_fit_the_schema_of_its_crd() {
    for valid in
        ["depth: 3", "depth: 3, side: null, notes: {any: thing, crane: {any: thing}}", "depth: ..PLACEHOLDER_DEPTH.."]
    {
        assert_eq!(apps("", berth("v1", valid)).render().findings(), NONE);
    }
    for (invalid, field) in [("depth: deep", "spec.depth"), ("side: west", "depth"), ("depth: 3, dpeth: 3", "dpeth")] {
        assert_one_finding(&apps("", berth("v1", invalid)), &["apps: Berth shop/one breaks", field]);
    }
}

#[test]
fn a_charts_unserved_version_counts_only_when_the_apis_are_known() {
    assert_one_finding(&apps("", berth("v1alpha1", "")), &["`example.com/v1alpha1`", "not served"]);

    let repo = apps("", release("till", ""));
    let branching =
        berth(r#"{{ .Capabilities.APIVersions.Has "example.com/v1" | ternary "v1" "v1alpha1" }}"#, "depth: 3");
    let inferring = repo.clone().with(|repo| repo.options.infers_api_versions = true);
    let given = repo.clone().with(|repo| repo.options.api_versions = vec!["example.com/v1".into()]);
    assert_eq!(repo.chart(&branching).render().findings(), NONE);
    for repo in [inferring, given] {
        assert_eq!(repo.clone().chart(&branching).render().findings(), NONE);
        assert_one_finding(&repo.chart(&berth("v1alpha1", "")), &["till: Berth shop/one", "not served"]);
    }
}

#[test]
fn an_object_has_one_owner_in_each_cluster() {
    let findings = |content: String, spec: &str| {
        let both = [definition("Cluster"), kustomization("a", "apps", ""), kustomization("b", "apps", spec)];
        Repo::new(both).file("apps/all.yaml", content).render().findings()
    };
    let till = config_map("shop/till", "");
    assert_eq!(
        findings(till.clone(), ""),
        [
            "a: ConfigMap shop/till has a second owner, Kustomization flux-system/b",
            "b: ConfigMap shop/till has a second owner, Kustomization flux-system/a"
        ]
    );
    assert_eq!(findings(berth("v1", "depth: 3"), "targetNamespace: docks").len(), 2);
    assert_eq!(findings(till.clone(), "targetNamespace: docks"), NONE);
    assert_eq!(findings(till.clone(), "kubeConfig: {secretRef: {name: other}}"), NONE);
    assert_eq!(findings(with_metadata(till, "annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}"), ""), NONE);
}

#[test]
fn a_source_of_variables_must_exist_or_be_declared() {
    let repo = apps(&variables_from("Secret", "outputs"), config_map("shop/till", "port: '${PORT}'"));
    assert_one_finding(&repo, &["apps: it needs Secret flux-system/outputs"]);
    let missing = repo.render().0.missing_inputs();
    assert_eq!(
        Vec::from_iter(missing.iter().map(|(id, keys)| format!("{id} {keys:?}"))),
        [r#"Secret flux-system/outputs {"PORT"}"#]
    );
    assert_eq!(repo.clone().supply(secret("outputs", "")).render().findings(), NONE);
    assert_eq!(repo.with(|repo| repo.options.may_be_missing = vec!["Secret".into()]).render().findings(), NONE);
}

#[test]
fn a_misspelt_git_repository_is_found_and_the_uncommitted_root_is_not() {
    let user = |name: &str, source: &str| {
        kustomization_of(&format!("{{kind: GitRepository, name: {source}}}"), name, "empty", "")
    };
    let repo = |users: &[String]| Repo::new(users.to_vec()).file("empty/kustomization.yaml", "resources: []");
    assert_eq!(repo(&[user("a", "fleet"), user("b", "fleet")]).render().findings(), NONE);
    for root in ["fleet", "flux-system"] {
        let repo = repo(&[user("a", root), user("b", root), user("c", "feet")]);
        assert_one_finding(&repo, &["c: it needs GitRepository flux-system/feet"]);
    }
}

#[test]
fn a_variable_that_flux_would_blank_is_a_finding() {
    let repo = apps("postBuild: {substitute: {PORT: dover}}", config_map("shop/till", "at: '${PORT} ${BERTH}'"));
    assert_one_finding(&repo, &["apps: ConfigMap shop/till", "`BERTH`"]);
}

#[test]
fn an_encrypted_object_needs_decryption() {
    let login = encrypted(secret("shop/login", &format!("password: {CIPHERTEXT}")));
    assert_one_finding(&apps("", login.clone()), &["Secret shop/login", "`spec.decryption`"]);
    assert_eq!(apps("decryption: {provider: sops}", login).render().findings(), NONE);
}

#[test]
fn a_namespaced_object_needs_a_namespace() {
    let others = manifest("v1", "Namespace", "/shop", "") + &manifest("other.example.com/v1", "Unknown", "/one", "");
    let content = config_map("/till", "") + &others;
    assert_one_finding(&apps("", content.clone()), &["apps: ConfigMap till has no namespace"]);
    assert_eq!(apps("targetNamespace: shop", content).render().findings(), NONE);
}

#[test]
fn a_finding_does_not_quote_a_secret() {
    let repo = apps(&variables_from("Secret", "settings"), berth("v1", "depth: 3, '${KEY}': x"))
        .file("cluster/settings.yaml", secret("settings", "KEY: swordfish"));
    assert_eq!(repo.render().findings(), ["apps: Berth shop/one breaks its CRD's schema: a secret value does not fit"]);
}

#[test]
fn a_workloads_unknown_config_map_is_a_warning() {
    let volumes =
        "[{configMap: {name: known}}, {configMap: {name: absent}}, {configMap: {name: spare, optional: true}}]";
    let workload =
        with_spec("apps/v1", "Deployment", "shop/till", &format!("template: {{spec: {{volumes: {volumes}}}}}"));
    let warnings = checks::unknown_config_maps(&apps("", workload + &config_map("shop/known", "")).render().0);
    assert_eq!(warnings.len(), 1);
    assert_mentions(&warnings[0].message, &["Deployment shop/till uses ConfigMap shop/absent"]);
}

#[test]
fn each_source_is_fetched_failed_or_unused() {
    let (_, _server, chart) = crate::sources::published("1.0.0");
    let renamed = |name: &str| chart.replace("name: chart", &format!("name: {name}"));
    let user = |name: &str| bare_release(name, &format!("chartRef: {{kind: OCIRepository, name: {name}}}"));
    let repo = Repo::new([renamed("a"), user("a"), renamed("b").replace("1.0.0", "9.0.0"), user("b"), renamed("c")]);
    let renderer = repo.renderer();
    let statuses = checks::sources(&repo.attempt_with(&renderer, repo.revision()).0, &renderer);
    let statuses = Vec::from_iter(statuses.into_iter().map(|(.., status)| status));
    assert!(
        matches!(
            statuses[..],
            [SourceStatus::Fetched, SourceStatus::Failed { is_excused: false, .. }, SourceStatus::Unused]
        ),
        "{statuses:?}"
    );
}

#[test]
fn an_input_that_is_asked_for_twice_is_one_finding() {
    let reference = "{kind: ConfigMap, name: outputs}";
    let repo = apps(&format!("postBuild: {{substituteFrom: [{reference}, {reference}]}}"), config_map("shop/till", ""));
    assert_one_finding(&repo, &["ConfigMap flux-system/outputs"]);
}

#[test]
fn a_kube_config_of_the_same_name_in_another_namespace_is_another_cluster() {
    let spoke = |name| kustomization(name, "apps", "kubeConfig: {secretRef: {name: spoke}}");
    let findings = |names: [&'static str; 2]| {
        Repo::new(names.map(spoke)).file("apps/all.yaml", config_map("shop/till", "")).render().findings()
    };
    assert_eq!(findings(["east/a", "west/b"]), NONE);
    assert_eq!(findings(["east/a", "east/b"]).len(), 2);
}
