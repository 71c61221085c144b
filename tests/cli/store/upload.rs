//! What `variant upload` makes of a bundle: Units, labels, Links, and a way back.

use serde_json::json;

use super::*;

#[test]
fn a_unit_is_created_left_updated_emptied_and_revived() {
    let scene = Scene::new();
    let upload = |documents: &[&str]| scene.actions(&format!("{} --yes", scene.bundle(documents)));
    assert_eq!(upload(&[SHELF, SERVICE]), ["Create shelf", "Create shelf-service"]);
    let (id, contents) = (scene.json("unit get lib-base/shelf-service")["ID"].clone(), scene.contents());
    assert_eq!(scene.upload(&[SERVICE, SHELF], ""), "Space lib-base (Unchanged)\n  Unchanged 2 Unit(s)\n");
    assert_eq!(scene.contents(), contents);
    assert_eq!(upload(&[&shelf(2, 2)]), ["Update shelf", "Empty shelf-service"]);
    assert_eq!(scene.data("shelf-service"), "");
    assert_eq!(scene.ok("link list -o name"), "shelf-service-to-shelf\n");
    assert_eq!(upload(&[&shelf(2, 2), SERVICE]), ["Unchanged shelf", "Revive shelf-service"]);
    let revived = scene.json("unit get lib-base/shelf-service");
    assert_eq!((&revived["ID"], &revived["HeadRevisionNum"]), (&id, &json!(4)));
    assert_eq!(scene.data("shelf-service"), SERVICE);
}

#[test]
fn a_handmade_unit_is_adopted_with_its_slug_and_its_values() {
    let scene = Scene::new();
    scene.ok("space create lib-base");
    scene.feed(&shelf(7, 1), "unit create lib-base/mine -").succeeded();
    let id = scene.json("unit get lib-base/mine")["ID"].clone();
    assert_eq!(scene.actions(scene.bundle(&[SHELF])), ["Adopt mine"]);
    let unit = scene.json("unit get lib-base/mine");
    assert_eq!((&unit["ID"], &unit["Labels"]), (&id, &json!({"UploadSource": "lib"})));
    assert_eq!(scene.conflicts("lib-base"), ["mine Adopted spec.replicas 7 2"]);
}

#[test]
fn sources_and_handmade_units_share_a_space() {
    let scene = Scene::with(&[SHELF]);
    scene.feed(SERVICE, "unit create lib-base/mine -").succeeded();
    let upload = |documents: &[&str]| scene.upload(documents, "--source-name extras --yes");
    upload(&[&hours(9)]);
    let report = upload(&[&shelf(4, 1)]);
    assert_has(&report, "  Empty     hours-configmap\n  Create    shelf-deployment\n");
    assert_has(&report, "the Unit shelf holds apps/Deployment/books/shelf too");
    scene.revert(&report);
    let data = ["shelf", "mine", "hours-configmap", "shelf-deployment"].map(|unit| scene.data(unit));
    assert_eq!(data, [SHELF, SERVICE, &hours(9), ""]);
}

#[test]
fn emptying_is_asked_about() {
    let scene = Scene::with(&[SHELF, SERVICE]);
    let (line, before) = (scene.bundle(&[&shelf(2, 2)]), scene.contents());
    for answer in ["n\n", "\n", "", "yesterday\n"] {
        assert_has(&scene.feed(answer, line).failed(), "  Empty     shelf-service\nContinue? [y/N]: ");
    }
    let piped = scene.feed(SHELF, "variant upload --component lib -").failed();
    assert_has(&piped, "confirm with --yes");
    assert!(!piped.contains("Continue?"), "{piped}");
    assert_eq!(scene.contents(), before);
    for answer in ["y\n", "YES\n"] {
        let report = scene.feed(answer, line).succeeded();
        assert_eq!([scene.data("shelf"), scene.data("shelf-service")], [shelf(2, 2), String::new()]);
        scene.revert(&report);
    }
}

#[test]
fn the_printed_command_undoes_all_of_an_upload() {
    let scene = Scene::with(&[SHELF, SERVICE]);
    scene.edit("shelf", &shelf(5, 1), "");
    scene.ok(&format!("unit set-guard lib-base/shelf --guard {ON_SHELF}:spec.template=team=desk"));
    let upload = || scene.upload(&[&shelf(3, 2), &hours(9)], "--yes --clearance 'team=desk;stacks'");
    let state =
        || (["shelf", "shelf-service", "hours-configmap"].map(|it| scene.data(it)), scene.conflicts("lib-base"));
    let (report, uploaded) = (upload(), state());
    assert_eq!(uploaded.0, [shelf(5, 2), String::new(), hours(9)]);
    scene.revert(&report);
    assert_eq!(state(), ([shelf(5, 1), SERVICE.into(), String::new()], vec![]));
    upload();
    assert_eq!(state(), uploaded);
}

#[test]
fn secrets_are_listed_and_not_stored() {
    let scene = Scene::new();
    let secret = object("v1/Secret", "door", "stringData: {code: hunter2}\n");
    assert_has(&scene.upload(&[SHELF, &secret], ""), "apply these another way:\n  - Secret/books/door\n");
    assert!(!scene.contents().contains("hunter2"));
    scene.refuses(&format!("{} --yes", scene.bundle(&[&secret])), "the input holds only Secrets");
    scene.refuses("unit create lib-base/door all.yaml", "the store holds no Secrets");
}

#[test]
fn flags_label_the_space_and_every_written_unit() {
    let scene = Scene::with(&[SERVICE]);
    let labels = "--stage Canary --environment Prod --region north --layer App --space-label Floor=2,Wing=east";
    scene.upload(
        &[SERVICE],
        &format!("{labels} --space-pattern 'template:{{{{.Labels.Wing}}}} {{{{.Component.Slug}}}}'"),
    );
    let expected = json!({
        "Component": "lib", "Variant": "base", "Stage": "Canary", "Environment": "Prod", "Region": "north",
        "Layer": "App", "Floor": "2", "Wing": "east"
    });
    assert_eq!(scene.json("space get east-lib")["Labels"], expected);
    let flags = "--unit-label Tier=gold --unit-annotation 'Size=5\" wide' --unit-annotation A=1,B=2";
    scene.upload(&[SERVICE, SHELF], &format!("{flags} --change-desc 'More shelves' --subgroup spring --tag v1"));
    let (unit, revision) = (scene.json("unit get lib-base/shelf"), scene.json("revision get lib-base/shelf v1"));
    assert_eq!(unit["Labels"], json!({"Tier": "gold", "UploadSource": "lib"}));
    assert_eq!(rows(&json!([unit["Annotations"]]), &["Size", "A", "B"]), ["5\" wide 1 2"]);
    let fields = ["RevisionNum", "Source", "Description", "Subgroup", "User"];
    assert_eq!(rows(&json!([revision]), &fields), ["2 MergeExternal More shelves spring ada"]);
    assert_eq!(scene.json("unit get lib-base/shelf-service")["Labels"], json!({"UploadSource": "lib"}));
    scene.refuses("revision get lib-base/shelf-service v1", "names no revision of shelf-service");
    scene.refuses(
        &format!("{} --tag v1", scene.bundle(&[SERVICE, &shelf(3, 1)])),
        "v1 already marks revision 2 of shelf",
    );
}

#[test]
fn the_owner_belongs_to_the_component() {
    let scene = Scene::with(&[SHELF]);
    let labels = || scene.json("component get lib")["Labels"].clone();
    assert_has(&scene.upload(&[SHELF], "--owner Desk --dry-run"), "Component label Owner=Desk\n");
    assert_eq!(labels(), json!({}));
    scene.ok("space update lib-base --label Owner=Desk");
    let other = format!("{} --owner 'Night Staff'", scene.bundle(&[&shelf(3, 1)]));
    scene.refuses(&other, "is owned by Desk, not Night Staff");
    scene.ok("variant upload --component lib --variant two --owner Desk all.yaml");
    assert_eq!(labels(), json!({"Owner": "Desk"}));
    assert_eq!(scene.json("space get lib-two")["Labels"]["Owner"], Value::Null);
    scene.refuses(&format!("{other} --dry-run"), "forelook component update --patch lib --label 'Owner=Night Staff'");
    scene.shell(scene.run(&other).failed().split_once("run: ").unwrap().1).succeeded();
    assert!(!scene.ok(&other).contains("Owner="));
    assert_eq!(labels(), json!({"Owner": "Night Staff"}));
}

#[test]
fn the_namespace_is_made_only_when_asked_for_and_lacking() {
    let scene = Scene::new();
    let line = format!("{} --namespace books", scene.bundle(&[SHELF]));
    assert_eq!(scene.actions(&line), ["Create shelf"]);
    assert_eq!(scene.actions(&format!("{line} --create-namespace")), ["Create namespace", "Unchanged shelf"]);
    let bare = scene.data("namespace");
    assert_eq!(bare, "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: books\n");
    let report = scene.upload(&[SHELF, &bare], "--namespace books --create-namespace");
    assert_has(&report, "  Unchanged 2 Unit(s)\nNote: --create-namespace was not needed");
}

#[test]
fn links_come_from_references_selectors_and_crds() {
    let scene = Scene::new();
    let reader = format!("{SHELF}        envFrom: [configMapRef: {{name: hours}}, secretRef: {{name: door}}]\n");
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
               metadata: {name: loans.lib.example}\nspec: {group: lib.example, names: {kind: Loan}}\n";
    let expression = "spec: {selector: {matchExpressions: [{key: app, operator: In, values: [shelf]}]}}\n";
    let (loan, budget) =
        (object("lib.example/v1/Loan", "one", ""), object("policy/v1/PodDisruptionBudget", "shelf", expression));
    let elsewhere = SERVICE.replace("{name: shelf, namespace: books}", "{name: far, namespace: films}");
    let report = scene.upload(&[&reader, &hours(9), SERVICE, crd, &loan, &budget, &elsewhere], "");
    assert_has(&report, "References to what the bundle lacks:\n  - shelf -> v1/Secret \"door\"\n");
    assert_eq!(
        scene.rows("link list --where \"Labels.UploadSource = 'lib'\"", &["Slug", "Reason"]),
        [
            "one-loan-to-loans.lib.example-crd crd",
            "shelf-pdb-to-shelf selector",
            "shelf-service-to-shelf selector",
            "shelf-to-hours-configmap reference:v1/ConfigMap"
        ]
    );
}

#[test]
fn a_cycle_loses_its_selector_every_time() {
    let scene = Scene::new();
    let set = SHELF.replace("Deployment", "StatefulSet") + "  serviceName: shelf\n";
    for _ in 0..2 {
        let broke = "broke selector link shelf-service -> shelf to resolve cycle: shelf -> shelf-service\n";
        assert_has(&scene.upload(&[&set, SERVICE], ""), broke);
        assert_eq!(scene.ok("link list -o name"), "shelf-to-shelf-service\n");
    }
}

#[test]
fn documents_describe_entities_and_keep_what_was_changed_in_the_store() {
    let scene = Scene::new();
    let target = "EntityType: Target\nSlug: town\nURL: oci://registry.example/lib\n";
    let space = |labels: &str| format!("EntityType: Space\nReleaseTarget: town\nLabels: {{{labels}}}\n");
    let line = scene.bundle(&[&space("Floor: two, Wing: east"), target, SHELF]);
    scene.refuses(line, "all.yaml:1: a Space document needs --backing-unit-space");
    scene.ok("space create admin");
    scene.ok(&format!("{line} --backing-unit-space admin"));
    assert_eq!(scene.rows("unit list --space admin", &["Slug", "ToolchainType"]), ["lib-base-space ConfigHub/YAML"]);
    assert_eq!(scene.rows("target list", &["Slug", "URL"]), ["town oci://registry.example/lib"]);
    scene.ok("space update lib-base --label Wing=west");
    let report = scene.upload(&[&space("Wing: east"), target, &shelf(3, 1)], "--backing-unit-space admin");
    assert_eq!(
        scene.json("space get lib-base")["Labels"],
        json!({"Component": "lib", "Variant": "base", "Wing": "west"})
    );
    scene.revert(&report);
    assert_eq!([scene.data("admin/lib-base-space"), scene.data("shelf")], [&space("Floor: two, Wing: east"), SHELF]);
}

#[test]
fn another_release_namespace_keeps_the_units_of_objects_that_name_none() {
    let homeless = SHELF.replace("  namespace: books\n", "");
    let scene = Scene::with(&[&homeless]);
    assert_eq!(scene.actions(&format!("{} --namespace books", scene.bundle(&[&homeless]))), ["Unchanged shelf"]);
}

#[test]
fn an_upload_into_a_large_space_sees_what_other_sources_have_there() {
    let others = Vec::from_iter((0..2100).map(|number| object("v1/ConfigMap", &format!("a{number}"), "")));
    let scene = Scene::with(&Vec::from_iter(others.iter().map(String::as_str).chain([SHELF, SERVICE])));
    let elsewhere = SHELF.replace("namespace: books", "namespace: maps");
    let report = scene.upload(&[&elsewhere, SERVICE], "--source-name other");
    assert_has(&report, "Create    shelf-deployment\n");
    assert_has(&report, "the Unit shelf-service holds /Service/books/shelf too, as shelf-books-service does");
}
