//! Clones of a Space, Releases, and backups.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use forelook_source::testing::{Registry, Response, Server};
use serde_json::json;

use super::*;

/// Gives `lib-base` a registry to publish to, and its URL.
fn target(scene: &Scene) -> (Server, String) {
    let server = Registry::default().serve();
    let url = format!("oci://{}/team/lib", server.host());
    scene.ok(&format!("target create lib-base/town --url {url}"));
    scene.ok("space update lib-base --release-target town");
    (server, url)
}

#[test]
fn a_clone_keeps_its_edits_and_namespace_through_promotions() {
    let scene = Scene::with(&[SHELF, &hours(9)]);
    let moved = |text: &str| text.replace("books", "live");
    let created = scene.actions("variant create prod lib-base --namespace live --region north");
    assert_eq!(created, ["Create hours-configmap", "Create shelf"]);
    let labels = json!({"Component": "lib", "Namespace": "live", "Region": "north", "Variant": "prod"});
    assert_eq!(scene.json("space get lib-prod")["Labels"], labels);
    scene.ok("function set --space lib-prod set-replicas 9");
    scene.upload(&[&shelf(2, 2), SERVICE], "--yes");
    let expected = ["Empty hours-configmap", "Update shelf", "Create shelf-service"];
    assert_eq!(scene.actions("variant promote lib-prod --dry-run"), expected);
    let data = || ["shelf", "shelf-service", "hours-configmap"].map(|unit| scene.data(&format!("lib-prod/{unit}")));
    for _ in 0..2 {
        let report = scene.ok("variant promote lib-prod");
        assert_eq!(data(), [&shelf(9, 2), SERVICE, ""].map(moved));
        assert_eq!(scene.ok("variant promote lib-prod"), "Space lib-prod\n  Unchanged 3 Unit(s)\n");
        scene.revert(&report);
        assert_eq!(data(), [&shelf(9, 1), "", &hours(9)].map(moved));
    }
    let links = scene.ok("link list --space lib-prod -o name");
    assert_eq!(links, "shelf-service-to-shelf\nupgrade-hours-configmap\nupgrade-shelf\nupgrade-shelf-service\n");
    scene.upload(&[&shelf(3, 2), SERVICE], "");
    scene.ok("unit update lib-prod/shelf --upgrade");
    assert_eq!(scene.conflicts("lib-prod"), ["shelf BothChanged spec.replicas 9 3"]);
    scene.refuses("variant create prod lib-base", "there is a Space lib-prod already");
    scene.refuses("variant create '' lib-base", "<NAME>");
    scene.refuses("variant promote lib-base", "is no clone of another Space");
}

#[test]
fn a_promotion_can_take_a_release_in_place_of_the_heads() {
    let scene = Scene::with(&[SHELF]);
    let _registry = target(&scene);
    scene.ok("variant create prod lib-base");
    scene.upload(&[&shelf(2, 2)], "");
    scene.ok("release publish lib-base");
    scene.upload(&[&shelf(2, 3), SERVICE], "");
    scene.refuses("variant promote lib-prod --release 2", "release-2");
    assert_eq!(scene.actions("variant promote lib-prod --release 1"), ["Update shelf"]);
    assert_eq!(scene.data("lib-prod/shelf"), shelf(2, 2));
}

#[test]
fn a_space_is_compared_with_another_or_with_its_past() {
    let scene = Scene::new();
    scene.upload(&[SHELF, SERVICE], "--tag v1");
    scene.ok("variant create prod lib-base");
    assert_eq!(scene.ok("variant diff lib-base lib-prod"), "");
    scene.upload(&[&shelf(3, 1), SERVICE], "--tag v2");
    scene.upload(&[&shelf(3, 1), SERVICE, &hours(9)], "");
    let change = "spec.replicas: 2 -> 3\n";
    let between_tags = scene.ok("variant diff lib-base v1 v2 -o mutations");
    assert_eq!(between_tags, format!("--- lib-base/shelf@2\n+++ lib-base/shelf@3\n{change}"));
    assert_eq!(scene.ok("variant diff lib-base v2 -o name"), "hours-configmap\n");
    assert_eq!(
        scene.rows("variant diff lib-prod lib-base", &["From", "To"]),
        ["/dev/null lib-base/hours-configmap@2", "lib-prod/shelf@2 lib-base/shelf@3"]
    );
    assert_has(&scene.ok("unit diff lib-prod/shelf --with-unit lib-base/shelf -o mutations"), change);
}

#[test]
fn a_release_is_reproducible_and_is_read_back_by_upload() {
    let scene = Scene::with(&[SHELF, SERVICE, &hours(9)]);
    scene.upload(&[SHELF, SERVICE], "--yes");
    let (_registry, url) = target(&scene);
    let elsewhere = Scene::with(&[SERVICE, SHELF]).json(&format!("release publish lib-base --to {url} --dry-run"));
    let digest = elsewhere["Digest"].as_str().unwrap();
    for state in ["New", "Unchanged"] {
        let expected = format!("Release 1 of lib-base ({state}): {digest}\nPushed {url}:1 and {url}:latest\n");
        assert_eq!(scene.ok("release publish lib-base"), expected);
    }
    assert_eq!(scene.json("release get --space lib-base 1")["Digest"], digest);
    assert_eq!(scene.json("release get lib-base/1")["Digest"], digest);
    let read = scene.json(&format!("variant upload --component copy --client-pull {url}"));
    assert_eq!(read["SourceDigest"], digest);
    assert_eq!(rows(&read["Units"], &["Slug"]), ["shelf", "shelf-service"]);
    assert_eq!(scene.ok("variant diff lib-base copy-base"), "");
}

#[test]
fn a_rollback_publishes_an_earlier_bundle_and_changes_no_unit() {
    let scene = Scene::with(&[SHELF]);
    let (_registry, url) = target(&scene);
    let first = scene.json("release publish lib-base")["Digest"].clone();
    scene.refuses("release rollback lib-base", "has no earlier Release");
    scene.upload(&[&shelf(2, 2), SERVICE], "");
    scene.ok("release publish lib-base --description Second");
    let back = scene.json("release rollback lib-base");
    assert_eq!((&back["Digest"], &back["Withdrawn"]), (&first, &json!(["Service books/shelf"])));
    assert_eq!(scene.json(&format!("variant upload --component copy --client-pull {url}"))["SourceDigest"], first);
    assert_eq!(scene.data("shelf"), shelf(2, 2));
    scene.refuses("release rollback lib-base", "has no earlier Release");
    scene.refuses("release rollback lib-base 9", "release-9");
    scene.ok("release rollback lib-base 2 --description 'False alarm'");
    let listed = scene.rows("release list --space lib-base", &["ReleaseNum", "Description"]);
    assert_eq!(listed, ["1 ", "2 Second", "3 Back to Release 1", "4 False alarm"]);
}

#[test]
fn what_is_not_ready_is_not_published() {
    let (scene, publish) = (Scene::with(&[SHELF]), "release publish lib-base");
    assert_has(&scene.ok(&format!("{publish} --dry-run")), "Release 1 of lib-base (New)");
    let (registry, url) = target(&scene);
    scene.refuses(&format!("{publish} --to {url}:v1"), "with no tag or digest");
    scene.ok("changeset create lib-base/spring");
    scene.refuses(publish, "a ChangeSet is open");
    scene.ok("changeset update lib-base/spring --close");
    scene.edit("shelf", &shelf(999_999_999, 1), "");
    scene.refuses(publish, "placeholders are not filled in: shelf spec.replicas");
    scene.edit("shelf", &shelf(5, 1), "");
    scene.upload(&[&shelf(3, 1)], "");
    scene.refuses(publish, "conflicts are open");
    scene.ok("unit conflicts --space lib-base --dismiss");
    scene.ok("unit create lib-base/twin all.yaml");
    scene.refuses(publish, "the Units shelf and twin both hold Deployment books/shelf");
    scene.ok("unit update --patch --space lib-base --restore 1");
    scene.refuses(&format!("{publish} --allow-removal"), "has nothing to release");
    assert_eq!(registry.take_paths(), [""; 0]);
}

#[test]
fn withdrawing_data_or_everything_takes_a_flag() {
    let scene = Scene::with(&[SHELF, &object("v1/PersistentVolumeClaim", "scans", "")]);
    let (_registry, publish) = (target(&scene), "release publish lib-base");
    scene.ok(publish);
    scene.upload(&[SHELF], "--yes");
    scene.refuses(publish, "takes --allow-removal: PersistentVolumeClaim books/scans");
    assert_has(&scene.ok(&format!("{publish} --allow-removal")), "  withdraws PersistentVolumeClaim books/scans\n");
    scene.ok("unit update lib-base/shelf --restore 1");
    scene.refuses(publish, "--allow-removal withdraws everything");
    assert_has(&scene.ok(&format!("{publish} --allow-removal")), "  withdraws Deployment books/shelf\n");
    assert_has(&scene.ok(publish), "Release 3 of lib-base (Unchanged)");
}

#[test]
fn a_failed_push_says_how_to_try_again() {
    let (scene, registry, is_down) = (Scene::new(), Registry::default(), Arc::new(AtomicBool::new(true)));
    let fails = is_down.clone();
    let server = Server::start(move |it| if fails.load(SeqCst) { Response::status(400) } else { registry.answer(it) });
    let url = format!("oci://{}/lib", server.host());
    scene.upload(&[SHELF], "--store other.db");
    let error = scene.run(&format!("release publish lib-base --store other.db --to {url}")).failed();
    scene.edit("shelf", &shelf(5, 1), "--store other.db");
    is_down.store(false, SeqCst);
    assert_has(&scene.shell(error.split('`').nth(1).unwrap()).succeeded(), "Release 1 of lib-base (Unchanged)");
    scene.ok(&format!("variant upload --component lib --client-pull {url}"));
    assert_eq!(scene.data("shelf"), SHELF);
}

#[test]
fn a_backup_restores_the_whole_store() {
    let (scene, other) = (Scene::with(&[SHELF, SERVICE]), Scene::new());
    other.refuses("store export --context local", "there is no store at");
    let _registry = target(&scene);
    scene.ok("release publish lib-base && forelook variant create prod lib-base");
    scene.feed("  indented \r\n\x1b\tno end", "unit create lib-base/note - -t AppConfig/Text").succeeded();
    scene.edit("shelf", &shelf(5, 1), "--protect");
    scene.upload(&[&shelf(3, 1), SERVICE], "--tag v2");
    let backup = scene.ok("store export");
    assert_has(&backup, "  replicas: 5 # enough for weekdays\n");
    for (damaged, message) in [
        (backup[..backup.rfind("\n---\n").unwrap()].into(), "records"),
        (backup.replace("replicas: 5", "replicas: 6"), "does not have its hash"),
        (SHELF.into(), "it is no output of `forelook store export`"),
    ] {
        other.write("backup", &damaged);
        other.refuses("store import backup", message);
    }
    other.feed(&backup, "store import -").succeeded();
    assert_eq!(other.ok("store export"), backup);
    assert_eq!(other.conflicts("lib-base"), ["shelf ProtectedPath spec.replicas 5 3"]);
    other.refuses("store import piped", "the store is not empty");
}

#[test]
fn a_clone_leaves_an_object_of_another_namespace_there() {
    let binding = "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n\
                   metadata: {name: reader, namespace: kube-system}\n\
                   subjects: [{kind: ServiceAccount, name: shelf, namespace: books}]\n";
    for flags in ["", "--namespace books"] {
        let scene = Scene::new();
        scene.upload(&[SHELF, binding], flags);
        scene.ok("variant create prod lib-base --namespace annex");
        assert_eq!(scene.data("lib-prod/reader-rolebinding"), binding.replace("books", "annex"));
        assert_eq!(scene.data("lib-prod/shelf"), SHELF.replace("books", "annex"));
    }
}
