//! ResourceSets, their input providers, and FluxInstances.

use forelook_source::Cache;
use forelook_source::testing::Registry;

use crate::support::*;

/// A ResourceSet `set` that makes, for each input set, a ConfigMap in `shop` with this name and data.
fn set(inputs: &str, name: &str, data: &str) -> String {
    let resource =
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: '{name}', namespace: shop}}, data: {{{data}}}}}");
    operator("ResourceSet", "set", &format!("{inputs}, resources: [{resource}]"))
}

fn templated(name: &str, inputs: &str, template: &str) -> String {
    operator("ResourceSet", name, &format!("resourcesTemplate: {template:?}, {inputs}"))
}

fn provider(name: &str, spec: &str) -> String {
    operator("ResourceSetInputProvider", name, spec)
}

fn fixed(name: &str, values: &str) -> String {
    with_metadata(provider(name, &format!("type: Static, defaultValues: {{{values}}}")), "labels: {team: docks}")
}

#[test]
fn a_resource_set_emits_ordinary_objects_and_further_producers() {
    let template =
        config_map("shop/<< inputs.app >>-note", "") + &kustomization("<< inputs.app >>", "apps/<< inputs.app >>", "");
    let outcome = Repo::new([
        templated("set", "inputs: [{app: till}], inputsFrom: [{name: more}]", &template),
        fixed("more", "app: scale"),
    ])
    .file("apps/till/all.yaml", config_map("shop/till", ""))
    .file("apps/scale/all.yaml", config_map("shop/scale", ""))
    .render();
    assert_eq!(
        [outcome.emitted("till"), outcome.emitted("scale")].concat(),
        ["ConfigMap shop/till", "ConfigMap shop/scale"]
    );
    let labels = &outcome.object("ConfigMap shop/till-note").value["metadata"]["labels"];
    assert_eq!(labels["resourceset.fluxcd.controlplane.io/name"].text(), "set");
}

#[test]
fn inputs_that_only_a_forge_knows_are_reported_until_they_are_supplied() {
    let pulls = provider("pulls", "type: GitHubPullRequest, url: 'https://git.example.com/harbour/fleet'");
    let repo = Repo::new([pulls.clone(), set("inputsFrom: [{name: pulls}]", "pr-<< inputs.id >>", "")]);
    let outcome = repo.render();
    assert_eq!(outcome.emitted("set"), NONE);
    assert_eq!(outcome.warning_codes(), ["OfflineInputProvider"]);
    let supplied = repo.supply(pulls + "status: {exportedInputs: [{id: '12'}]}").render();
    assert_eq!(supplied.emitted("set"), ["ConfigMap shop/pr-12"]);
}

#[test]
fn a_selector_finds_providers_that_another_set_emits_or_that_are_supplied() {
    let selector = "inputsFrom: [{selector: {matchLabels: {team: docks}}}]";
    let outcome = Repo::new([
        set(selector, "<< inputs.app >>", "from: '<< inputs.provider.name >>'"),
        templated("z-maker", "", &fixed("made", "app: till")),
        provider("unlabelled", "type: Static, defaultValues: {app: other}"),
    ])
    .supply(fixed("live", "app: scale"))
    .render();
    assert_eq!(outcome.emitted("set"), ["ConfigMap shop/scale", "ConfigMap shop/till"]);
    assert_eq!(outcome.data("shop/till"), &yaml("from: made"));
}

#[test]
fn providers_count_in_order_of_name_and_the_first_of_two_objects_stays() {
    let outcome = Repo::new([
        fixed("b", "from: b"),
        fixed("a", "from: a"),
        set("inputsFrom: [{name: b}, {name: a}]", "one", "from: '<< inputs.from >>'"),
    ])
    .render();
    assert_eq!(outcome.emitted("set"), ["ConfigMap shop/one"]);
    assert_eq!(outcome.data("shop/one"), &yaml("from: a"));
}

#[test]
fn permuting_takes_the_product_of_the_providers() {
    let inputs = "inputStrategy: {name: Permute}, inputs: [{app: till}, {app: scale}], inputsFrom: [{name: home-port}]";
    let outcome = Repo::new([
        fixed("home-port", "name: dover"),
        set(inputs, "<< inputs.set.app >>-<< inputs.home_port.name >>", "id: 'is << inputs.id >>'"),
    ])
    .render();
    assert_eq!(outcome.emitted("set"), ["ConfigMap shop/scale-dover", "ConfigMap shop/till-dover"]);
    assert_eq!(outcome.data("shop/till-dover"), &yaml("id: is 935790115"));
}

#[test]
fn templates_have_the_operators_functions_and_a_missing_key_fails() {
    let data = "slug: << slugify inputs.title >>, yaml: << toYaml inputs.sizes | quote >>";
    let inputs = "inputs: [{title: 'Fix: High Tide!', sizes: {cpu: 2}}]";
    let outcome = Repo::new([
        templated("good", inputs, &config_map("shop/till", data)),
        templated("bad", inputs, &config_map("shop/<< inputs.absent >>", "")),
    ])
    .attempt();
    assert_eq!(outcome.data("shop/till"), &yaml(r#"{slug: fix-high-tide, yaml: "cpu: 2\n"}"#));
    assert_mentions(&outcome.failure("bad").message, &["resourcesTemplate", "absent"]);
}

#[test]
fn steps_may_not_share_an_object_and_a_disabled_one_is_dropped() {
    let steps = |second: String| {
        let spec = format!(
            "steps: [{{name: one, resourcesTemplate: {:?}}}, {{name: two, resourcesTemplate: {second:?}}}]",
            config_map("shop/till", "")
        );
        Repo::new([operator("ResourceSet", "set", &spec)]).attempt()
    };
    assert_mentions(
        &steps(config_map("shop/till", "")).failure("set").message,
        &["ConfigMap shop/till", "`one` and `two`"],
    );
    let disabled =
        with_metadata(config_map("shop/dropped", ""), "annotations: {fluxcd.controlplane.io/reconcile: disabled}");
    assert_eq!(
        steps(disabled + &config_map("shop/scale", "")).emitted("set"),
        ["ConfigMap shop/scale", "ConfigMap shop/till"]
    );
}

#[test]
fn a_copy_takes_the_data_of_the_object_that_it_names() {
    let copy = with_metadata(
        config_map("shop/copy", ""),
        "annotations: {fluxcd.controlplane.io/copyFrom: flux-system/original}",
    );
    let outcome = Repo::new([config_map("original", "port: dover"), templated("set", "", &copy)]).render();
    assert_eq!(outcome.data("shop/copy"), &yaml("port: dover"));
}

#[test]
fn a_resource_set_may_depend_on_any_kind() {
    let definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "/berths.example.com", "");
    let needs =
        "dependsOn: [{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: berths.example.com}]";
    let repo = Repo::new([set(needs, "till", "")]);
    assert_mentions(&repo.attempt().failure("set").message, &["CustomResourceDefinition berths.example.com"]);
    let allowed = repo.clone().with(|repo| repo.options.may_be_missing = vec!["CustomResourceDefinition".into()]);
    for repo in [allowed, repo.file("cluster/crd.yaml", definition)] {
        assert_eq!(repo.render().emitted("set"), ["ConfigMap shop/till"]);
    }
}

#[test]
fn a_registrys_tags_are_filtered_ordered_and_limited() {
    let registry = Registry::default();
    let tags = ["1.2.0", "1.9.0", "v1.10.0", "1.11.0-rc.1", "2.0.0", "edge"];
    let digests = tags.map(|tag| registry.add_artifact("till", tag, &[("text/plain", tag.as_bytes())]));
    let (server, cache) = (registry.serve(), tempfile::tempdir().unwrap());
    let repo = |filter: &str| {
        let url = format!("oci://{}/till", server.host());
        let spec = format!(
            "type: OCIArtifactTag, url: '{url}', defaultValues: {{tag: none, port: dover}}, filter: {{{filter}}}"
        );
        let data = "all: '<< inputs.id >> << inputs.port >> << inputs.digest >>'";
        Repo::new([provider("tags", &spec), set("inputsFrom: [{name: tags}]", "t<< inputs.tag >>", data)])
            .with(|repo| repo.settings.cache = Cache::at(cache.path()))
    };
    for (filter, expected) in [
        ("semver: 1.x, limit: 2", "v1.10.0, 1.9.0"),
        ("limit: 3", "v1.10.0, edge, 2.0.0"),
        ("includeTag: '^1', excludeTag: rc", "1.9.0, 1.2.0"),
        ("semver: 3.x", "no tag"),
    ] {
        let outcome = repo(filter).render();
        assert!(
            outcome.0.resolved.first().unwrap().ends_with(&format!(" lists {expected}")),
            "{:?}",
            outcome.0.resolved
        );
        assert_eq!(repo(filter).with(|repo| repo.settings.offline = true).render().objects(), outcome.objects());
    }
    let outcome = repo("semver: 2.x").render();
    assert_eq!(outcome.emitted("set"), ["ConfigMap shop/t2.0.0"]);
    assert_eq!(outcome.data("shop/t2.0.0")["all"].text(), format!("47382767 dover {}", digests[4]));

    let unlisted = repo("semver: 4.x").with(|repo| repo.settings.offline = true).attempt();
    assert_eq!(unlisted.failure("set").unreachable.as_ref().unwrap().host, server.host());
    assert_mentions(&repo("includeTag: '('").attempt().failure("set").message, &["/till"]);
}

#[test]
fn a_provider_may_list_the_artifacts_that_a_generator_makes() {
    let each = "pathPattern: '@repo/apps/{app}/{stage}', \
        artifacts: [{name: '{app}-{stage}', copy: [{from: '@repo/apps/{app}/{stage}/**', to: '@artifact/'}]}]";
    let template = kustomization_of("{kind: ExternalArtifact, name: << inputs.name >>}", "<< inputs.app >>", "", "");
    let outcome = Repo::new([
        kustomization("z-late", "late", ""),
        provider("live", "type: ExternalArtifact, selectors: [{namespace: '*', matchLabels: {stage: live}}]"),
        templated("set", "inputsFrom: [{name: live}]", &template),
    ])
    .file("late/all.yaml", generator("each", each))
    .file("apps/till/live/all.yaml", config_map("shop/till", ""))
    .file("apps/scale/trial/all.yaml", config_map("shop/scale", ""))
    .render();
    assert_eq!(outcome.emitted("set"), ["Kustomization flux-system/till"]);
    assert_eq!(outcome.emitted("till"), ["ConfigMap shop/till"]);
}

#[test]
fn an_instance_makes_the_root_and_its_source_is_the_working_tree() {
    for (kind, url) in
        [("OCIRepository", "oci://registry.example.com/fleet"), ("GitRepository", "https://git.example.com/fork")]
    {
        let patch = "{target: {kind: Kustomization}, patch: '- {op: add, path: /spec/postBuild, value: {substitute: {STAGE: live}}}'}";
        let sync = format!(
            "sync: {{kind: {kind}, name: fleet, url: '{url}', ref: latest, path: cluster}}, kustomize: {{patches: [{patch}]}}"
        );
        let instance = operator("FluxInstance", "flux", &sync);
        let apps = kustomization_of(&format!("{{kind: {kind}, name: fleet}}"), "apps", "${STAGE}", "");
        // The instance is declared outright, or comes out of a chart.
        for declared in [instance.clone(), release("installer", "")] {
            let outcome = Repo::new([declared, apps.clone()])
                .chart(&instance)
                .file("live/all.yaml", config_map("shop/till", ""))
                .with(|repo| repo.settings.offline = true)
                .render();
            let mut made = vec![format!("{kind} flux-system/fleet"), "Kustomization flux-system/fleet".into()];
            made.sort();
            assert_eq!(outcome.emitted("flux"), made);
            assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/till"]);
            assert_eq!(outcome.warning_codes(), NONE);
        }
    }
}

#[test]
fn the_root_artifact_may_be_pushed_from_a_subdirectory() {
    let sync = "sync: {kind: OCIRepository, url: 'oci://registry.example.com/fleet', ref: latest, path: cluster}";
    let apps = kustomization_of("{kind: OCIRepository, name: flux-system}", "apps", "apps", "");
    for instance in [operator("FluxInstance", "flux", sync), String::new()] {
        let outcome = Repo::empty()
            .file("deploy/cluster/all.yaml", instance + &apps)
            .file("deploy/apps/all.yaml", config_map("shop/till", ""))
            .with(|repo| (repo.entry, repo.settings.offline) = ("deploy/cluster".into(), true))
            .render();
        assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/till"]);
        assert_eq!(outcome.object("ConfigMap shop/till").origin.as_ref().unwrap().file, "deploy/apps/all.yaml");
        assert_eq!(outcome.findings(), NONE);
    }
}
