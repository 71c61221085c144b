//! Builds, the spec's own transformations, and substitution.

use forelook_yaml::Value;

use crate::support::*;

/// A Kustomization `apps` with this spec, which builds one file.
fn apps(spec: &str, content: String) -> Repo {
    Repo::new([kustomization("apps", "apps", spec)]).file("apps/all.yaml", content)
}

fn deployment(name: &str, pod: &str) -> String {
    with_spec("apps/v1", "Deployment", name, &format!("template: {{spec: {{{pod}}}}}"))
}

const TIDE: &str = "postBuild: {substitute: {TIDE: high}}";

#[test]
fn a_child_runs_as_its_parent_patched_it() {
    let patch = "{op: add, path: /spec/postBuild, value: {substituteFrom: [{kind: ConfigMap, name: settings}]}}";
    let patches = format!("patches: [{{target: {{kind: Kustomization}}, patch: '- {patch}'}}]");
    let outcome = apps(&patches, kustomization("till", "till", "") + &config_map("settings", "PORT: dover"))
        .file("till/all.yaml", config_map("shop/till", "port: '${PORT}'"))
        .render();
    assert_eq!(outcome.data("shop/till"), &yaml("port: dover"));
}

#[test]
fn a_kustomization_may_exist_only_as_a_components_output() {
    let replacements = "resources: [flux.yaml]
replacements:
- source: {kind: ConfigMap, name: app, fieldPath: data.name}
  targets:
  - select: {kind: Kustomization}
    fieldPaths: [metadata.name, spec.path]";
    let outcome = apps("", config_map("app", "name: till"))
        .file("apps/kustomization.yaml", "resources: [all.yaml]\ncomponents: [../parts]")
        .file("parts/kustomization.yaml", component(replacements))
        .file("parts/flux.yaml", kustomization("template", "nowhere", ""))
        .file("till/all.yaml", config_map("shop/till", ""))
        .render();
    assert_eq!(outcome.emitted("till"), ["ConfigMap shop/till"]);
    assert_eq!(outcome.producers().len(), 3);
}

#[test]
fn variables_come_from_a_components_generator_with_its_patches() {
    let settings = "configMapGenerator:
- {name: settings, namespace: flux-system, literals: [PORT=dover], options: {disableNameSuffixHash: true}}";
    let patch = "patches: [{target: {name: settings}, patch: '- {op: add, path: /data/BERTH, value: east}'}]";
    let outcome = apps(
        &format!("components: [../settings], {patch}"),
        kustomization("till", "till", &variables_from("ConfigMap", "settings")),
    )
    .file("settings/kustomization.yaml", component(settings))
    .file("till/all.yaml", config_map("shop/till", "at: '${PORT} ${BERTH}'"))
    .render();
    assert_eq!(outcome.data("shop/till"), &yaml("at: dover east"));
}

#[test]
fn variables_from_another_kustomization_arrive_whichever_comes_first() {
    for (maker, user) in [("a", "z"), ("z", "a")] {
        let from =
            "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings, optional: true}], substitute: {X: x}}";
        let outcome = Repo::new([kustomization(user, "user", from), kustomization(maker, "outer", "")])
            .file("outer/all.yaml", kustomization("inner", "inner", ""))
            .file("inner/all.yaml", config_map("settings", "PORT: dover"))
            .file("user/all.yaml", config_map("shop/till", "port: '${PORT:=none}'"))
            .render();
        assert_eq!(outcome.data("shop/till"), &yaml("port: dover"));
        assert_eq!(outcome.warning_codes(), NONE);
    }
}

#[test]
fn variables_made_outside_git_take_their_defaults_until_they_are_supplied() {
    let content = config_map("shop/till", "port: '${PORT:=none}', berth: 'at ${BERTH}'");
    let repo = apps(&variables_from("ConfigMap", "outputs"), content);
    let unsupplied = repo.render();
    assert_eq!(unsupplied.data("shop/till"), &yaml("{port: none, berth: 'at ${BERTH}'}"));
    assert_eq!(unsupplied.warning_codes(), ["UnresolvedSubstitution"; 2]);

    let only_named = repo.clone().supply(config_map("outputs", "")).render();
    assert_eq!(only_named.data("shop/till"), unsupplied.data("shop/till"));
    assert_mentions(&only_named.0.warnings[0].message, &["`BERTH`", "stays as it is written"]);

    let supplied = repo.supply(config_map("outputs", "PORT: dover, BERTH: east")).render();
    assert_eq!(supplied.data("shop/till"), &yaml("{port: dover, berth: at east}"));
    assert_eq!(supplied.emitted("flux-system"), ["Kustomization flux-system/apps"]);
}

#[test]
fn later_sources_of_variables_win_and_inline_ones_beat_them() {
    let from = "postBuild: {substitute: {C: inline}, substituteFrom: [{kind: ConfigMap, name: one}, {kind: Secret, name: two}]}";
    let inputs = config_map("one", r#"A: "o\nne", B: one, C: one"#) + &secret("two", "B: two, C: two");
    let outcome =
        apps(from, config_map("shop/till", "all: '${A} ${B} ${C}'")).file("cluster/inputs.yaml", inputs).render();
    assert_eq!(outcome.data("shop/till"), &yaml("all: one two inline"));
}

#[test]
fn names_and_references_are_substituted_before_they_are_followed() {
    let child = kustomization("${APP:=till}", "${APP:=till}", &variables_from("ConfigMap", "'${APP:=till}-${TIDE}'"));
    let outcome = apps(TIDE, child + &config_map("till-${TIDE}", "PORT: dover"))
        .file("till/all.yaml", config_map("shop/till", "port: '${PORT}'"))
        .render();
    assert_eq!(outcome.emitted("till"), ["ConfigMap shop/till"]);
    assert_eq!(outcome.data("shop/till"), &yaml("port: dover"));
}

#[test]
fn without_a_variable_there_is_no_pass_unless_it_is_asked_for() {
    let text = |spec| apps(spec, config_map("shop/till", "a: 'x${A:=d}'")).render().data("shop/till")["a"].clone();
    assert_eq!(text("").text(), "x${A:=d}");
    assert_eq!(text("postBuild: {substitute: {}}").text(), "x${A:=d}");
    assert_eq!(text("postBuild: {substituteStrategy: Always}").text(), "xd");
}

#[test]
fn an_undefined_variable_is_blanked_or_rejected_as_the_clusters_flux_would() {
    let repo = apps(TIDE, config_map("shop/till", "run: 'cd ${HOME}; echo $${USER}'"));
    let instance = |spec: &str| repo.clone().file("cluster/flux.yaml", operator("FluxInstance", "flux", spec));
    let gate_off = "kustomize: {patches: [{patch: --feature-gates=StrictPostBuildSubstitutions=false}]}";
    let old = instance("distribution: {version: 2.8.x}");
    for lenient in [&repo, &old, &instance(&format!("distribution: {{version: 2.x}}, {gate_off}"))] {
        let outcome = lenient.render();
        assert_eq!(outcome.data("shop/till")["run"].text(), "cd ; echo ${USER}");
        let [warning] = &outcome.0.warnings[..] else { panic!("{:?}", outcome.0.warnings) };
        assert_mentions(&warning.message, &["ConfigMap shop/till", "`HOME`", "becomes empty"]);
        assert_eq!(warning.origin.as_ref().unwrap().file, "apps/all.yaml");
    }
    let controller =
        with_metadata(deployment("kustomize-controller", ""), "labels: {app.kubernetes.io/version: v2.9.1}");
    for strict in [
        instance("distribution: {version: 2.x}"),
        repo.clone().file("cluster/flux.yaml", controller),
        old.with(|repo| repo.options.strict_substitutions = Some(true)),
    ] {
        let outcome = strict.attempt();
        assert_mentions(&outcome.failure("apps").message, &["ConfigMap shop/till", "`HOME`"]);
        assert_mentions(&outcome.0.assumptions[0], &["strict substitution"]);
    }
}

#[test]
fn a_shell_array_fails_unless_its_object_opts_out() {
    let script = config_map("shop/backup", "run: 'tar c ${PATHS[@]}'");
    let outcome = apps(TIDE, script.clone()).attempt();
    assert_mentions(&outcome.failure("apps").message, &["ConfigMap shop/backup", "${PATHS"]);
    for field in ["labels", "annotations"] {
        let exempt =
            with_metadata(script.clone(), &format!("{field}: {{kustomize.toolkit.fluxcd.io/substitute: disabled}}"));
        assert_eq!(apps(TIDE, exempt).render().data("shop/backup")["run"].text(), "tar c ${PATHS[@]}");
    }
}

#[test]
fn a_variable_with_a_bad_name_fails_even_if_unused() {
    let outcome = apps("postBuild: {substitute: {high-tide: x}}", config_map("shop/till", "")).attempt();
    assert_mentions(&outcome.failure("apps").message, &["`high-tide`"]);
}

#[test]
fn a_generators_data_files_are_no_manifests() {
    let generator = "configMapGenerator: [{name: routes, namespace: shop, files: [routes.yaml, sample.yaml]}]";
    let outcome = Repo::empty()
        .file("cluster/shop/kustomization.yaml", generator)
        .file("cluster/shop/routes.yaml", "- dover\n- calais")
        .file("cluster/shop/sample.yaml", kustomization("sample", "nowhere", ""))
        .render();
    assert_eq!(outcome.objects().len(), 1);
    assert_eq!(outcome.objects()[0].value["data"]["routes.yaml"].text(), "- dover\n- calais");
    assert_eq!(outcome.warning_codes(), NONE);
}

#[test]
fn a_components_fragments_are_no_objects_and_another_groups_component_is_one() {
    let fragment = bare_release("shop/till", "values: {replicas: 2}");
    let content = release("shop/till", "") + &with_spec("dapr.io/v1alpha1", "Component", "shop/queue", "type: pubsub");
    let outcome = apps("components: [../parts]", content)
        .file("parts/kustomization.yaml", component("patches: [{path: fragment.yaml}]"))
        .file("parts/fragment.yaml", fragment)
        .chart(ECHO)
        .render();
    assert_eq!(outcome.emitted("apps"), ["Component shop/queue", "HelmRelease shop/till"]);
    assert_eq!(outcome.values("shop/till"), yaml("replicas: 2"));
}

#[test]
fn an_app_that_is_commented_out_is_not_rendered() {
    let outcome = apps("", config_map("shop/till", ""))
        .file("apps/kustomization.yaml", "resources:\n- all.yaml\n# - old/flux.yaml")
        .file("apps/old/flux.yaml", kustomization("old", "apps/old/app", ""))
        .file("apps/old/app/release.yaml", "broken: [")
        .render();
    assert_eq!(outcome.producers(), ["Kustomization flux-system/apps", "Kustomization flux-system/flux-system"]);
    assert_eq!(outcome.warning_codes(), NONE);
}

#[test]
fn a_shared_transformer_may_set_the_target_namespace() {
    let transformer = "apiVersion: builtin
kind: NamespaceTransformer
metadata: {name: target, namespace: unset}
setRoleBindingSubjects: none
fieldSpecs:
- {path: metadata/namespace, create: true}
- {kind: Kustomization, path: spec/targetNamespace, create: true}";
    let outcome = apps("", kustomization("/till-app", "till", ""))
        .file("apps/kustomization.yaml", "resources: [all.yaml]\ntransformers: [target]")
        .file("apps/target/kustomization.yaml", "namespace: shop\nresources: [../../shared/target.yaml]")
        .file("shared/target.yaml", transformer)
        .file("till/release.yaml", release("/till", ""))
        .chart(ECHO)
        .render();
    assert_eq!(outcome.emitted("till-app"), ["HelmRelease shop/till"]);
    assert_eq!(outcome.emitted("till"), ["ConfigMap shop/till"]);
    assert_eq!(outcome.producers().len(), 4);
}

#[test]
fn a_path_is_taken_from_the_sources_root_wherever_it_is_declared() {
    let outcome = apps("", kustomization("till", "far/till", ""))
        .file("far/till/all.yaml", config_map("shop/far", ""))
        .file("apps/kustomization.yaml", "resources: [all.yaml]")
        .file("apps/far/till/all.yaml", config_map("shop/near", ""))
        .render();
    assert_eq!(outcome.emitted("till"), ["ConfigMap shop/far"]);
}

#[test]
fn kustomizations_may_share_a_name_across_namespaces() {
    let outcome = Repo::new(["east", "west"].map(|side| kustomization(&format!("{side}/app"), side, "")))
        .file("east/all.yaml", config_map("east/till", ""))
        .file("west/all.yaml", config_map("west/till", ""))
        .render();
    for side in ["east", "west"] {
        let labels = &outcome.object(&format!("ConfigMap {side}/till")).value["metadata"]["labels"];
        assert_eq!(labels["kustomize.toolkit.fluxcd.io/namespace"].text(), side);
    }
}

#[test]
fn a_directory_without_a_kustomization_is_walked() {
    let repo = apps("", config_map("shop/top", ""))
        .file("apps/deep/er/one.yml", config_map("shop/deep", ""))
        .file("apps/skipped.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}"#)
        .file("apps/own/kustomization.yaml", "resources: [listed.yaml]")
        .file("apps/own/listed.yaml", config_map("shop/listed", ""))
        .file("apps/own/unlisted.yaml", config_map("shop/unlisted", ""));
    assert_eq!(repo.render().emitted("apps"), ["ConfigMap shop/deep", "ConfigMap shop/listed", "ConfigMap shop/top"]);
    let outcome = repo.file("apps/values.yaml", "replicas: 2").attempt();
    assert_eq!(outcome.failure("apps").origin.as_ref().unwrap().file, "apps/values.yaml");
}

#[test]
fn the_specs_fields_are_merged_into_the_kustomization_and_do_not_wrap_it() {
    let spec = "targetNamespace: shop, namePrefix: new-, images: [{name: till, newTag: '3'}], \
        commonMetadata: {labels: {tier: front}}";
    let own = "resources: [all.yaml]\nnamespace: old\nnamePrefix: old-\nimages: [{name: till, newName: mirror/till, newTag: '2'}]";
    let outcome = apps(spec, deployment("/till", "containers: [{name: till, image: 'till:1'}]"))
        .file("apps/kustomization.yaml", own)
        .render();
    let till = &outcome.object("Deployment shop/new-till").value;
    assert_eq!(till["spec"]["template"], yaml("spec: {containers: [{name: till, image: 'mirror/till:3'}]}"));
    assert_eq!(till["metadata"]["labels"]["tier"].text(), "front");
}

#[test]
fn a_missing_component_fails_unless_that_is_allowed() {
    let outcome = apps("components: [../gone]", config_map("shop/till", "")).attempt();
    assert_mentions(&outcome.failure("apps").message, &["gone"]);
    let lenient = apps("components: [../gone], ignoreMissingComponents: true", config_map("shop/till", ""));
    assert_eq!(lenient.render().emitted("apps"), ["ConfigMap shop/till"]);
}

#[test]
fn an_octal_mode_is_the_number_that_kubernetes_reads() {
    let pod = "volumes: [{name: '${TIDE}', configMap: {name: scripts, defaultMode: 0755}}]";
    for spec in ["", TIDE] {
        let outcome = apps(spec, deployment("shop/till", pod)).render();
        let volumes = &outcome.object("Deployment shop/till").value["spec"]["template"]["spec"]["volumes"];
        assert_eq!(volumes.items()[0]["configMap"]["defaultMode"], Value::Int(493));
    }
}
