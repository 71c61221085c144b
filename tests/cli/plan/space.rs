//! A Space of the store against a cluster.

use super::support::{CLEAN, Scene, assert_has, config_map, deployment};

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_space_is_planned_as_flux_would_apply_its_next_release() {
    let scene = Scene::new("stored");
    let forelook = |line: &str| scene.sandbox.forelook(line).succeeded();
    let all = deployment("replicas: 2", "") + &config_map("hours", "opens: nine");
    scene.write("all.yaml", &all);
    forelook("variant upload --component lib --target town all.yaml");
    forelook("release publish lib-base");
    let labels = "labels: {kustomize.toolkit.fluxcd.io/name: lib, kustomize.toolkit.fluxcd.io/namespace: NS}";
    scene.apply_as("kustomize-controller", &all.replace("namespace: NS}", &format!("namespace: NS, {labels}}}")));
    assert_eq!(scene.plan("--space lib-base --context test --store-context local").succeeded(), CLEAN);

    forelook("function set --space lib-base set-replicas 3");
    let edited = scene.plan("--space lib-base");
    edited.assert_lacks(&["ConfigMap", "kustomize.toolkit"]);
    assert_has(&edited.succeeded(), &["  ~ Deployment/stored/web\n", "-  replicas: 2\n    +  replicas: 3\n"]);

    scene.write("all.yaml", &deployment("replicas: 2", ""));
    forelook("variant upload --component lib --yes all.yaml");
    assert_has(&scene.plan("--space lib-base").succeeded(), &["  - ConfigMap/stored/hours (to be deleted)\n"]);
    assert_has(&scene.plan("--space nowhere").failed(), &["there is no Space \"nowhere\""]);
}
