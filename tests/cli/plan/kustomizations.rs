//! A Flux repository's Kustomizations against a cluster.

use super::support::{CLEAN, Scene, assert_has, claim, config_map, deployment, kustomization, secret};

fn annotated(manifest: &str, annotation: &str) -> String {
    manifest.replace(
        "namespace: NS}",
        &format!("namespace: NS, annotations: {{kustomize.toolkit.fluxcd.io/{annotation}}}}}"),
    )
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_cluster_in_step_is_clean_and_says_its_revision() {
    let scene = Scene::with_repository("in-step", "");
    scene.write("apps/all.yaml", &deployment("", ""));
    scene.reconcile("");
    let outcome = scene.plan_repository("");
    assert_has(&outcome.stderr, &["Last applied by Kustomization in-step/in-step: main@sha1:5ca1ab1e"]);
    assert_eq!(outcome.succeeded(), CLEAN);
    scene.write("apps/all.yaml", &deployment("", "").replace("web:1", "web:2"));
    let changed = scene.plan_repository("").succeeded();
    assert_has(&changed, &["Manifest: Kustomization/in-step/apps\n  ~ Deployment/in-step/web\n    # restarts: image"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_cluster_that_follows_something_else_is_refused() {
    let scene = Scene::with_repository("followed", "");
    scene.write("apps/all.yaml", &config_map("a", ""));
    scene.reconcile("");
    scene.write("clusters/other/root.yaml", &kustomization("NS", "clusters/other", ""));
    assert_has(&scene.plan("-p clusters/other").failed(), &["\"test\" does not follow ./clusters/other"]);
    scene.write(".forelook.yaml", "clusters: [{path: clusters/NS, context: production}]");
    assert_has(&scene.plan_repository("").failed(), &["no context \"production\""]);
    assert_eq!(scene.plan_repository("--context test").succeeded(), CLEAN);
    scene.remove(".forelook.yaml");
    // Of several clusters, the one that is followed is chosen.
    assert_eq!(scene.plan("-p .").succeeded(), CLEAN);
    scene.kubectl(r#"patch gitrepository NS --type=merge --patch={"spec":{"url":"https://git.example/another"}}"#, "");
    assert_has(&scene.plan_repository("").failed(), &["does not follow ./clusters/followed of this repository"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn the_inventory_says_what_is_deleted_and_what_stays() {
    let scene = Scene::with_repository("pruned", "");
    let kept = annotated(&config_map("kept", ""), "prune: disabled");
    scene.write("apps/all.yaml", &[config_map("a", ""), config_map("gone", ""), kept, claim("data")].concat());
    scene.write("clusters/NS/more.yaml", &kustomization("more", "more", ""));
    scene.write("more/all.yaml", &config_map("of-more", ""));
    scene.reconcile("");
    scene.write("apps/all.yaml", &config_map("a", ""));
    scene.remove("clusters/NS/more.yaml");
    assert_has(
        &scene.plan_repository("").succeeded(),
        &[
            "- ConfigMap/pruned/gone (to be deleted)",
            "- ConfigMap/pruned/kept (no longer managed)\n    # stays in the cluster: kustomize.toolkit.fluxcd.io/prune",
            "- Kustomization/pruned/more (to be deleted)",
            "- ConfigMap/pruned/of-more (to be deleted)",
            "DATA LOSS    PVC pruned/data (1Gi) will be deleted",
        ],
    );
    scene.write("clusters/NS/apps.yaml", &kustomization("apps", "apps", "").replace("prune: true", "prune: false"));
    assert_has(
        &scene.plan_repository("").succeeded(),
        &["gone (no longer managed)\n    # stays in the cluster: prune is off"],
    );
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn renaming_a_kustomization_endangers_its_data() {
    let scene = Scene::with_repository("renamed", "");
    scene.write("apps/all.yaml", &claim("data"));
    scene.reconcile("");
    scene.write("clusters/NS/apps.yaml", &kustomization("workloads", "apps", ""));
    let plan = scene.plan_repository("").succeeded();
    assert_has(
        &plan,
        &["moved from Kustomization renamed/apps", "PVC renamed/data (1Gi) may be deleted and created again"],
    );
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn drift_is_shown_apart_from_what_the_branch_does() {
    let scene = Scene::with_repository("drifted", "");
    scene.write("apps/all.yaml", &(config_map("a", "own: '1', drifts: '1', mended: '1'") + &config_map("lost", "")));
    scene.reconcile("");
    scene.kubectl(r#"patch configmap a --patch={"data":{"drifts":"2","mended":"2","added":"2"}}"#, "");
    scene.kubectl("delete configmap lost", "");
    scene.write("apps/all.yaml", &(config_map("a", "own: '2', drifts: '1', mended: '2'") + &config_map("lost", "")));
    let plan = scene.plan_repository("--base main --unified 0").succeeded();
    let (own, drift) = plan.split_once("Drift that was already there:").expect(&plan);
    assert_has(own, &["From this change:", "+  own: \"2\""]);
    assert_has(drift, &["-  added: \"2\"", "+  drifts: \"1\"", "+ ConfigMap/drifted/lost (to be created)"]);
    assert!(
        !own.contains("drifts") && !own.contains("lost") && !drift.contains("own:") && !plan.contains("mended"),
        "{plan}"
    );
    assert_has(&scene.plan_repository("--base main -o markdown").succeeded(), &["drift that was already there"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn what_flux_passes_over_is_skipped_with_the_reason() {
    let scene = Scene::with_repository("skipped", "");
    let apps = |value| {
        annotated(&config_map("once", &format!("a: v{value}")), "ssa: IfNotPresent")
            + &deployment(&format!("replicas: {value}"), "")
    };
    scene.write("apps/all.yaml", &apps(1));
    scene.write("clusters/NS/apps.yaml", &kustomization("apps", "apps", ""));
    scene.write("clusters/NS/more.yaml", &kustomization("remote", "more", "kubeConfig: {secretRef: {name: other}}"));
    scene.write("more/all.yaml", &config_map("elsewhere", ""));
    scene.reconcile("");
    scene.kubectl("delete configmap elsewhere", "");
    scene.write("apps/all.yaml", &apps(2));
    let outcome = scene.plan_repository("");
    assert_has(
        &outcome.stderr,
        &["skipped/once: it differs, and is left alone", "skipped/remote: it is applied to another cluster"],
    );
    assert_has(&outcome.succeeded(), &["+  replicas: 2", "0 to create, 1 to change"]);

    scene.write(
        "clusters/NS/apps.yaml",
        &kustomization("apps", "apps", "ignore: [{paths: [/spec/replicas], target: {kind: Deployment}}]"),
    );
    scene.plan_repository("").assert_lacks(&["Deployment/skipped/web"]);

    scene.write("clusters/NS/apps.yaml", &kustomization("apps", "apps", ""));
    scene
        .kubectl(r#"patch kustomization apps --field-manager=flux --type=merge --patch={"spec":{"suspend":true}}"#, "");
    let suspended = scene.plan_repository("");
    assert_has(&suspended.stderr, &["skipped/apps: it is suspended in the cluster"]);
    assert_eq!(suspended.succeeded(), CLEAN);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn force_recreates_what_cannot_be_updated() {
    let scene = Scene::with_repository("forced", "force: true");
    scene.write("apps/all.yaml", &deployment("", ""));
    scene.reconcile("");
    scene.write("apps/all.yaml", &deployment("", "").replace("matchLabels: {app: web}", "matchLabels: {tier: front}"));
    assert_has(&scene.plan_repository("").succeeded(), &["RECREATE", "spec.selector"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn variables_that_the_repository_lacks_come_from_the_cluster() {
    let scene = Scene::with_repository(
        "variables",
        "postBuild: {substituteFrom: [{kind: ConfigMap, name: outside}, {kind: Secret, name: sops}]}",
    );
    let encrypted = secret("sops", "DOMAIN: 'ENC[AES256_GCM,data:abc]'") + "sops: {mac: 'ENC[AES256_GCM,data:x]'}\n";
    scene.apply(&config_map("outside", "ZONE: north"));
    scene.write("outside.yaml", &(config_map("outside", "ZONE: north") + &secret("sops", "DOMAIN: private.example")));
    scene.write("clusters/NS/sops.yaml", &secret("sops", "DOMAIN: private.example"));
    scene.write("apps/all.yaml", &config_map("a", "zone: '${ZONE}', host: 'shop.${DOMAIN}'"));
    scene.reconcile("--supply outside.yaml");
    scene.write("clusters/NS/sops.yaml", &encrypted);
    let outcome = scene.plan_repository("");
    assert_has(&outcome.stderr, &["ConfigMap variables/a: not known here: data.host"]);
    assert_eq!(outcome.succeeded(), CLEAN);

    scene.apply(&config_map("outside", "ZONE: south"));
    scene.write("apps/all.yaml", &config_map("a", "zone: '${ZONE}', host: 'till.${DOMAIN}'"));
    let outcome = scene.plan_repository("");
    outcome.assert_lacks(&["private.example"]);
    assert_has(&outcome.succeeded(), &["+  zone: south", "+  host: (secret, new)"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn what_a_branch_deletes_is_its_own_doing_even_if_the_base_fails() {
    let scene = Scene::with_repository("mended", "");
    scene.write("apps/all.yaml", &(config_map("a", "") + &config_map("b", "")));
    scene.reconcile("");
    scene.write("apps/all.yaml", "a: [");
    scene.git("commit --quiet --all --message=broken");
    scene.write("apps/all.yaml", &config_map("a", ""));
    let outcome = scene.plan_repository("--base main");
    outcome.assert_lacks(&["Drift that"]);
    assert_has(&outcome.stderr, &["the base cannot be rendered"]);
    assert_has(&outcome.succeeded(), &["From this change:", "- ConfigMap/mended/b"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_move_to_another_namespaces_kustomization_is_no_deletion() {
    let scene = Scene::with_repository("narrowed", "");
    scene.write("apps/all.yaml", &(config_map("a", "") + &config_map("b", "")));
    scene.reconcile("");
    let other = kustomization("other", "other", "").replace("namespace: NS", "namespace: default");
    scene.write("clusters/NS/other.yaml", &other.replace("name: NS}", "name: NS, namespace: NS}"));
    scene.write("apps/all.yaml", &config_map("a", ""));
    scene.write("other/all.yaml", &config_map("b", ""));
    let outcome = scene.plan_repository("-n NS");
    outcome.assert_lacks(&["to be deleted"]);
    assert_has(&outcome.stderr, &["moves to a producer in another namespace"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_suspended_parent_holds_back_its_childs_new_spec() {
    let scene = Scene::with_repository("held", "");
    let child = |value| kustomization("child", "child", &format!("postBuild: {{substitute: {{A: {value}}}}}"));
    scene.write("apps/all.yaml", &child("old"));
    scene.write("child/all.yaml", &config_map("a", "a: '${A}'"));
    scene.reconcile("");
    scene
        .kubectl(r#"patch kustomization apps --field-manager=flux --type=merge --patch={"spec":{"suspend":true}}"#, "");
    scene.write("child/all.yaml", &config_map("a", "a: '${A}', b: new"));
    assert_has(&scene.plan_repository("").succeeded(), &["+  b: new"]);
    scene.write("apps/all.yaml", &child("new"));
    let outcome = scene.plan_repository("");
    assert_has(&outcome.stderr, &["held/child: what applies it is suspended"]);
    assert_eq!(outcome.succeeded(), CLEAN);
}
