//! The usual ways to call `variant upload`, one for each sort of input.

use forelook_source::testing::{Registry, Server, archive, sha256};
use serde_json::json;

use super::*;

const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";

/// Two versions of a bundle, of which the first is `latest`, with the repository's URL and the first's digest.
fn published() -> (Server, String, String) {
    let registry = Registry::default();
    let first = archive(&[("shelf.yaml", SHELF), ("more/hours.yml", &hours(9)), ("LICENSE", "free: [")]);
    let second = archive(&[("shelf.yaml", &*shelf(2, 2)), ("service.yaml", SERVICE)]);
    let digest = registry.add_artifact("team/lib", "latest", &[(LAYER, &first)]);
    registry.add_artifact("team/lib", "v2", &[(LAYER, &second)]);
    let server = registry.serve();
    let url = format!("oci://{}/team/lib", server.host());
    (server, url, digest)
}

#[test]
fn a_kustomize_build_is_piped_into_a_space_named_after_it() {
    let scene = Scene::new();
    scene.write("overlay/kustomization.yaml", "resources: [all.yaml]\nnamePrefix: east-\n");
    scene.write("overlay/all.yaml", &[SHELF, SERVICE].join("---\n"));
    let report = scene.ok("kustomize overlay | forelook variant upload --component lib --variant base -");
    let change_set = &scene.rows("changeset list --space lib-base", &["Slug"])[0];
    assert_eq!(
        report,
        format!(
            "Space lib-base (Create)
  Create    east-shelf
  Create    east-shelf-service
  linked    east-shelf-service -> east-shelf (selector)

Revert this upload of lib-base with:
  forelook unit update --patch --space lib-base --restore Before:ChangeSet:{change_set} \
--where \"Labels.UploadSource = 'lib'\"
"
        )
    );
    let stored = [scene.data("east-shelf-service"), scene.data("east-shelf")].join("---\n");
    assert_eq!(stored, scene.ok("kustomize overlay"));
    assert_eq!(scene.rows("changeset list", &["State", "Description"]), ["Closed Upload from stdin"]);
}

#[test]
fn a_folder_goes_to_a_named_space_and_its_target() {
    let scene = Scene::new();
    scene.write("out/deep/shelf.YML", SHELF);
    scene.write("out/a.json", r#"{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "clerk"}}"#);
    scene.write("out/limits.toml", "loans = 5\n");
    scene.write("out/notes.txt", "not: [yaml");
    scene.ok("variant upload --component lib --variant prod --space town --target town/cluster ./out/");
    assert_eq!(
        scene.rows("unit list --space town", &["Slug", "ToolchainType", "Target"]),
        ["clerk-serviceaccount Kubernetes/YAML cluster", "limits AppConfig/TOML ", "shelf Kubernetes/YAML cluster"]
    );
    assert_eq!(scene.json("space get town")["Labels"], json!({"Component": "lib", "Variant": "prod"}));
    assert_eq!(scene.json("unit get town/shelf")["Annotations"]["UploadFile"], "deep/shelf.YML");
}

#[test]
fn a_chart_is_piped_in_with_its_namespace() {
    let scene = Scene::new();
    scene.write("chart/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0}");
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: site\ndata:\n  home: {{ .Release.Namespace }}\n";
    scene.write("chart/templates/site.yaml", map);
    scene.ok("template lib ./chart -n books | forelook variant upload \
              --component lib --variant prod --environment Prod --namespace books -");
    let labels = json!({"Component": "lib", "Environment": "Prod", "Namespace": "books", "Variant": "prod"});
    assert_eq!(scene.json("space get lib-prod")["Labels"], labels);
    let annotations = &scene.json("unit get lib-prod/site-configmap")["Annotations"];
    assert_eq!(annotations["UploadResource"], "/ConfigMap/books/site");
    assert_eq!(annotations["UploadFile"], "lib/templates/site.yaml");
    let text = map.replace("{{ .Release.Namespace }}", "books");
    assert_eq!(scene.data("lib-prod/site-configmap"), format!("# Source: lib/templates/site.yaml\n{text}"));
}

#[test]
fn a_bundle_seeds_a_base_and_a_newer_one_is_merged_in() {
    let (server, url, digest) = published();
    let scene = Scene::pulling_from(&[&server.host()]);
    let report = scene.ok(&format!("variant upload --component lib --variant base {url}"));
    assert!(report.starts_with(&format!("Pulled {url} ({digest})\nSpace lib-base (Create)\n")), "{report}");
    let recorded = json!({"ExternalSourceRef": url, "ExternalSourceDigest": digest});
    assert_eq!(scene.json("space get lib-base")["Annotations"], recorded);
    scene.ok("function set --space lib-base set-replicas 6");
    let actions = scene.actions(&format!("variant upload --component lib --variant base --yes {url}:v2"));
    assert_eq!(actions, ["Empty hours-configmap", "Update shelf", "Create shelf-service"]);
    assert_eq!([scene.data("shelf"), scene.data("hours-configmap")], [shelf(6, 2), String::new()]);
}

#[test]
fn a_bundle_may_have_a_layer_for_each_file() {
    let registry = Registry::default();
    let layer = |(name, text): (&str, &str)| {
        let digest = sha256(text.as_bytes());
        registry.add_file(&format!("/v2/lib/blobs/{digest}"), forelook_source::testing::Response::ok(text));
        let title = json!({"org.opencontainers.image.title": name});
        json!({"mediaType": "application/vnd.oci.image.layer.v1.tar", "digest": digest, "size": text.len(), "annotations": title})
    };
    let layers = [("shelf.yaml", SHELF), ("desk.env", "SEATS=4\n")].map(layer);
    registry.add_manifest("lib", "latest", &json!({"schemaVersion": 2, "layers": layers}).to_string());
    let server = registry.serve();
    let scene = Scene::pulling_from(&[&server.host()]);
    scene.ok(&format!("variant upload --component lib oci://{}/lib", server.host()));
    assert_eq!([scene.data("shelf"), scene.data("desk")], [SHELF, "SEATS=4\n"]);
}

#[test]
fn only_a_bundle_pulled_by_the_client_mixes_with_other_inputs() {
    let (server, url, _) = published();
    let scene = Scene::pulling_from(&[&server.host()]);
    let line = format!("{} {url}:v2", scene.bundle(&[&hours(9)]));
    scene.refuses(&line, "an oci:// input must be the only input, unless --client-pull is given");
    let actions = scene.actions(&format!("{line} --client-pull"));
    assert_eq!(actions, ["Create hours-configmap", "Create shelf", "Create shelf-service"]);
    scene.refuses(&format!("variant upload --component lib --yes {url}:v3"), "v3");
}

#[test]
fn a_release_is_tagged_and_takes_the_guarded_paths_it_is_cleared_for() {
    let (server, url, _) = published();
    let scene = Scene::pulling_from(&[&server.host()]);
    scene.ok(&format!("variant upload --component lib {url}"));
    scene.ok(&format!("unit set-guard lib-base/shelf --guard {ON_SHELF}:spec.template=owner=platform"));
    scene.ok("tag create lib-base/v2");
    scene.ok(&format!("variant upload --component lib --yes --tag lib-base/v2 --clearance owner=platform {url}:v2"));
    assert_eq!(scene.conflicts("lib-base"), [""; 0]);
    for (unit, data) in [("shelf", &*shelf(2, 2)), ("shelf-service", SERVICE), ("hours-configmap", "")] {
        assert_eq!(scene.data(&format!("{unit} --revision Tag:v2")), data);
    }
}

#[test]
fn a_dry_run_shows_fields_and_conflicts_and_writes_nothing() {
    let (server, url, _) = published();
    let scene = Scene::pulling_from(&[&server.host()]);
    scene.ok(&format!("variant upload --dry-run --component lib {url}"));
    assert!(!scene.0.path("../home/.local/share/forelook").exists());
    scene.ok(&format!("variant upload --component lib {url}"));
    let before = scene.contents();
    let preview = scene.ok(&format!("variant upload --dry-run --component lib --variant base {url}:v2"));
    assert_eq!(
        preview.split_once('\n').unwrap().1,
        r#"Dry run: nothing was written.
Space lib-base (Update)
  Empty     hours-configmap
  Update    shelf
            spec.template.spec.containers[main].image: "example.com/shelf:1" -> "example.com/shelf:2"
  Create    shelf-service
  linked    shelf-service -> shelf (selector)
"#
    );
    assert_eq!(scene.contents(), before);
    scene.edit("shelf", &shelf(5, 1), "");
    assert_has(
        &scene.upload(&[&shelf(3, 1)], "--dry-run"),
        "conflict (BothChanged) spec.replicas: kept 5, withheld 3\n",
    );
    assert_eq!(scene.conflicts("lib-base"), [""; 0]);
}

#[test]
fn the_store_is_chosen_before_or_after_the_command() {
    let scene = Scene::new();
    let outcome = scene.run(&format!("--context local --debug {} --store 'my store.db'", scene.bundle(&[SHELF])));
    assert_has(&outcome.stderr, "my store.db took");
    assert_eq!(scene.ok("space list -o name"), "");
    assert_eq!(scene.ok("--store 'my store.db' unit data lib-base/shelf"), SHELF);
    scene.revert(&outcome.succeeded());
    assert_eq!(scene.shell("FORELOOK_STORE='my store.db' forelook unit data lib-base/shelf").succeeded(), "");
    assert_has(&scene.run("space list --context far").stderr, "there is no context far");
}
