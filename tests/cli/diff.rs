//! `diff`, `why` and `test`.

use crate::example::{IMAGE_BUMP, RELEASE};
use crate::support::Sandbox;

#[test]
fn exit_codes_tell_no_change_a_change_and_a_failure_apart() {
    let sandbox = Sandbox::example();
    assert_eq!(sandbox.forelook("diff --exit-code").succeeded(), "");
    sandbox.edit("apps/kustomization.yaml", "  - quillpad/flux.yaml\n", "");
    assert_eq!(sandbox.forelook("diff --exit-code").code, 2);
    sandbox.forelook("diff --fail-on immutable").succeeded();
    assert!(sandbox.forelook("diff --fail-on data-loss").stdout.contains("DATA LOSS"));
    sandbox.forelook("diff --fail-on data-loss").failed();
    sandbox.edit(RELEASE, "web-service", "nowhere");
    assert!(sandbox.forelook("diff --exit-code -o json").failed().contains("nowhere"));
    sandbox.forelook("diff --no-such-flag").failed();
}

#[test]
fn images_are_those_that_the_change_starts_to_use() {
    let sandbox = Sandbox::example();
    sandbox.bump_image();
    assert_eq!(sandbox.forelook("diff images").succeeded(), "registry.example.com/tillbox:2.3.1\n");
    assert_eq!(sandbox.forelook("diff images --include-removed -o json").json().items().len(), 2);
}

#[test]
fn a_change_cannot_hide_itself_through_the_settings() {
    let sandbox = Sandbox::example();
    sandbox.bump_image();
    sandbox.write(".forelook.yaml", "ignoreFields: [{path: spec}]\n");
    assert_eq!(sandbox.forelook("diff -o json").changes(), IMAGE_BUMP);
    sandbox.commit();
    sandbox.edit(RELEASE, "2.3.1", "2.3.2");
    assert_eq!(sandbox.forelook("diff -o json --base change").changes(), [""; 0]);
}

#[test]
fn clusters_are_found_and_a_change_that_they_share_is_said_once() {
    let sandbox = Sandbox::example();
    for file in ["apps", "flux-system", "infrastructure", "settings"] {
        let text = std::fs::read_to_string(sandbox.path(format!("clusters/production/{file}.yaml"))).unwrap();
        sandbox.write(&format!("clusters/staging/{file}.yaml"), text.replace("production", "staging"));
    }
    sandbox.commit();
    sandbox.bump_image();
    let report = sandbox.forelook("diff --base change").succeeded();
    assert!(report.contains("same in both clusters"), "{report}");
    assert_eq!(report.matches("~ Deployment tillbox").count(), 1);
    assert_eq!(sandbox.forelook("diff --base change -o json --cluster stag*").changes(), IMAGE_BUMP);
    assert!(sandbox.forelook("diff --cluster test").failed().contains("clusters/production, clusters/staging"));
}

#[test]
fn why_follows_a_file_to_an_object_and_back() {
    let sandbox = Sandbox::example();
    sandbox.edit("clusters/production/settings.yaml", "shop.example.com", "store.example.com");
    let chain = sandbox.forelook("why Ingress/tillbox").succeeded();
    let links =
        ["reads clusters/production/settings.yaml", "cluster-settings → Kustomization", "→ HelmRelease shop/tillbox"];
    let places = links.map(|link| chain.find(link).unwrap_or_else(|| panic!("{link} in {chain}")));
    assert!(places.is_sorted());
    assert!(sandbox.forelook("why StorageClass/fast").succeeded().contains("is not reached by the change"));

    let fed = sandbox.forelook("why charts/web-service/values.yaml").succeeded();
    assert!(fed.contains("HelmRelease shop/catalog reads") && fed.contains("HelmRelease shop/tillbox reads"), "{fed}");
    sandbox.write("README.md", "");
    assert_eq!(sandbox.forelook("why README.md").succeeded(), "README.md feeds nothing\n");
    assert!(sandbox.forelook("why Pod/nobody").failed().contains("no file or object"));
}

#[test]
fn test_reports_to_people_junit_and_github() {
    let sandbox = Sandbox::example();
    sandbox.forelook("test").succeeded();
    sandbox.edit(RELEASE, "replicas: 2", "replicas: 2\n    note: a${UNDEFINED}");
    let outcome = sandbox.forelook("test -o junit=../junit.xml -o github");
    assert_eq!(outcome.code, 1);
    let annotation = outcome.stdout.lines().next().unwrap();
    assert!(annotation.starts_with(&format!("::error file={RELEASE},line=1")), "{annotation}");
    assert!(annotation.ends_with("becomes empty"), "{annotation}");
    let junit = std::fs::read_to_string(sandbox.path("../junit.xml")).unwrap();
    assert!(junit.contains("failures=\"1\"") && junit.contains("UNDEFINED"), "{junit}");
}

#[test]
fn a_warm_diff_equals_a_cold_one_and_follows_the_base() {
    let sandbox = Sandbox::example();
    sandbox.copy_example("after", "");
    let diff = |flags: &str| sandbox.forelook(&format!("diff -o json --base {flags}")).succeeded();
    let uncached = diff("main --no-cache");
    assert_eq!([diff("main"), diff("main")], [uncached.as_str(); 2]);
    assert!(sandbox.path("../home/.cache/forelook/builds-v2").is_dir());

    sandbox.commit();
    sandbox.edit("clusters/production/settings.yaml", "shop.example.com", "store.example.com");
    assert_eq!([diff("change"), diff("change")], [diff("change --no-cache").as_str(); 2]);
}

#[test]
fn a_stored_build_serves_only_while_all_that_it_read_is_the_same() {
    let sandbox = Sandbox::example();
    let extra = "{apiVersion: v1, kind: Namespace, metadata: {name: extra}}";
    let edits: [&dyn Fn(); 6] = [
        &|| {},
        &|| sandbox.write("infrastructure/extra.yaml", extra),
        &|| sandbox.edit("infrastructure/extra.yaml", "extra", "other"),
        &|| sandbox.write(".sourceignore", "extra.yaml"),
        &|| sandbox.write("infrastructure/kustomization.yaml", "resources: [namespaces.yaml]"),
        &|| sandbox.edit("infrastructure/namespaces.yaml", "name: shop", "name: mall"),
    ];
    let mut last = String::new();
    for edit in edits {
        edit();
        let uncached = sandbox.forelook("build --no-cache").succeeded();
        assert_ne!(uncached, last);
        assert_eq!([(); 2].map(|()| sandbox.forelook("build").succeeded()), [uncached.as_str(); 2]);
        sandbox.commit();
        assert_eq!(sandbox.forelook("diff --base HEAD").succeeded(), "");
        last = uncached;
    }
}

#[test]
fn a_build_with_a_clear_secret_is_not_stored() {
    for data in ["stringData: {password: swordfish}", "data: {password: swordfish-is-no-base64}"] {
        let sandbox = Sandbox::example();
        let secret = format!("{{apiVersion: v1, kind: Secret, metadata: {{name: db, namespace: shop}}, {data}}}");
        sandbox.write("infrastructure/secret.yaml", secret);
        sandbox.forelook("build").succeeded();
        let entries = std::fs::read_dir(sandbox.path("../home/.cache/forelook/builds-v2")).unwrap();
        let stored = Vec::from_iter(entries.flat_map(|entry| std::fs::read(entry.unwrap().path()).unwrap()));
        let stored = String::from_utf8_lossy(&stored);
        assert!(stored.contains("tillbox") && !stored.contains("swordfish"));
    }
}

#[test]
fn a_change_cannot_hide_itself_by_moving_the_root() {
    let sandbox = Sandbox::example();
    sandbox.write("clusters/.forelook.yaml", "root: true\n");
    assert!(sandbox.forelook("diff -p clusters/production").failed().contains("`root: true`"));
}

#[test]
fn a_namespace_without_producers_is_an_error_and_not_an_empty_diff() {
    assert!(Sandbox::example().forelook("diff -n notes").failed().contains("there is none in `notes`"));
}

#[test]
fn a_cluster_whose_directory_moves_is_one_cluster() {
    let sandbox = Sandbox::example();
    sandbox.git("mv clusters/production clusters/live");
    sandbox.edit("clusters/live/flux-system.yaml", "clusters/production", "clusters/live");
    assert_eq!(sandbox.forelook("diff -o json").changes(), ["Kustomization/flux-system"]);
}

#[test]
fn repointing_or_deleting_what_flux_follows_is_a_danger() {
    let sandbox = Sandbox::example();
    let file = "clusters/production/flux-system.yaml";
    sandbox.edit(file, "interval: 1m", "interval: 2m");
    sandbox.forelook("diff --fail-on danger").succeeded();
    sandbox.edit(file, "branch: main", "branch: other");
    assert!(sandbox.forelook("diff").succeeded().contains("will follow other content"));
    std::fs::remove_file(sandbox.path(file)).unwrap();
    assert_eq!(sandbox.forelook("diff --fail-on bootstrap").code, 1);
}

#[test]
fn losing_the_key_to_an_encrypted_secret_breaks_its_kustomization() {
    let sandbox = Sandbox::example();
    sandbox.edit("clusters/production/apps.yaml", "          decryption:\n            provider: sops\n", "");
    assert!(sandbox.forelook("diff").failed().contains("no `spec.decryption`"));
}

#[test]
fn a_volume_that_a_second_owner_keeps_is_only_at_risk() {
    let sandbox = Sandbox::example();
    let claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: quillpad-data, namespace: notes}\n";
    sandbox.write("infrastructure/claim.yaml", claim);
    sandbox.commit();
    sandbox.git("rm -q infrastructure/claim.yaml");
    assert!(sandbox.forelook("diff --base change").succeeded().contains("may be deleted and created again"));
}

#[test]
fn a_root_that_breaks_adds_nothing() {
    let sandbox = Sandbox::example();
    sandbox.edit("clusters/production/flux-system.yaml", "clusters/production", "clusters/prodution");
    let outcome = sandbox.forelook("diff");
    assert!(outcome.code == 1 && !outcome.stdout.contains("added"), "{}", outcome.stdout);
}
