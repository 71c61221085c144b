//! Edits of Units, what holds them back, and their history.

use serde_json::json;

use super::*;

fn in_conflict() -> Scene {
    let scene = Scene::with(&[SHELF]);
    scene.edit("shelf", &shelf(5, 1), "");
    assert_has(&scene.upload(&[&shelf(3, 1)], ""), "conflict (BothChanged) spec.replicas: kept 5, withheld 3\n");
    scene
}

#[test]
fn a_conflict_lasts_until_the_sides_agree() {
    let scene = in_conflict();
    assert_has(&scene.upload(&[&shelf(3, 1)], ""), "1 conflict(s)");
    scene.upload(&[&shelf(3, 2)], "");
    assert_eq!(scene.conflicts("lib-base"), ["shelf BothChanged spec.replicas 5 3"]);
    scene.upload(&[&shelf(4, 2)], "");
    assert_eq!(scene.conflicts("lib-base"), ["shelf BothChanged spec.replicas 5 4"]);
    scene.upload(&[&shelf(5, 2)], "");
    assert_eq!(scene.ok("unit conflicts lib-base/shelf"), "No conflicts.\n");
    assert_eq!(scene.data("shelf"), shelf(5, 2));
}

#[test]
fn a_conflict_is_applied_or_dismissed() {
    for (flag, replicas) in [("--apply", 3), ("--dismiss", 5)] {
        let (scene, line) = (in_conflict(), format!("unit conflicts lib-base/shelf {flag}"));
        scene.refuses(&format!("{line} --reason Guarded"), "there is no such conflict");
        scene.refuses(&format!("{line} --path spec.template"), "there is no such conflict");
        scene.ok(&format!("{line} --dry-run"));
        scene.ok(&format!("{line} --path spec --resource books/shelf"));
        scene.upload(&[&shelf(3, 2)], "");
        assert_eq!((scene.data("shelf"), scene.conflicts("lib-base")), (shelf(replicas, 2), vec![]));
    }
}

#[test]
fn edits_outlive_the_emptying_of_their_unit() {
    let scene = Scene::with(&[SHELF, SERVICE]);
    scene.edit("shelf", &shelf(5, 1), "");
    assert_has(&scene.feed("y\n", scene.bundle(&[SERVICE])).stderr, "edits that emptying puts aside: spec.replicas\n");
    assert_eq!(scene.data("shelf"), "");
    scene.upload(&[&shelf(2, 2), SERVICE], "");
    assert_eq!(scene.conflicts("lib-base"), ["shelf DeleteShadowed spec.replicas 2 5"]);
    scene.ok("unit conflicts --space lib-base --apply");
    assert_eq!(scene.data("shelf"), shelf(5, 2));
}

#[test]
fn a_guard_yields_only_to_its_clearance() {
    let scene = Scene::with(&[SHELF]);
    scene.ok(&format!("unit set-guard lib-base/shelf --guard {ON_SHELF}:spec.replicas=team=desk"));
    for (flags, replicas) in [
        ("", 2),
        ("--clearance team", 3),
        ("--clearance 'team=stacks;desk'", 3),
        ("--clearance team=stacks", 2),
        ("--clearance team!=stacks", 3),
        ("--clearance team!=desk", 2),
        ("--clearance team --clearance '!team'", 2),
    ] {
        let report = scene.upload(&[&shelf(3, 2)], flags);
        assert_eq!(scene.data("shelf"), shelf(replicas, 2), "{flags}");
        assert_eq!(report.contains("conflict (Guarded) spec.replicas: kept 2, withheld 3"), replicas == 2, "{report}");
        scene.revert(&report);
    }
    assert_has(&scene.edit("shelf", &shelf(4, 3), ""), "withheld 4; --clearance team=desk would pass");
    assert_eq!(scene.data("shelf"), shelf(2, 3));
    scene.refuses("unit update lib-base/shelf --restore 1", "it takes --clearance team=desk");
    let remove = format!("unit set-guard lib-base/shelf --remove-guard {ON_SHELF}:spec.replicas=team");
    scene.refuses(&remove, "it takes --clearance team=desk");
    scene.ok(&format!("{remove} --clearance team"));
    scene.edit("shelf", &shelf(4, 3), "");
    assert_eq!((scene.data("shelf"), scene.conflicts("lib-base")), (shelf(4, 3), vec![]));
}

#[test]
fn a_guard_is_removed_by_any_spelling_of_its_path() {
    let scene = Scene::with(&[SHELF]);
    scene.edit("shelf", &shelf(2, 2), "--guard team=desk");
    let remove = |container: &str| {
        let path = format!("spec.template.spec.containers.{container}.image");
        format!("unit set-guard lib-base/shelf --remove-guard '{ON_SHELF}:{path}=team'")
    };
    scene.refuses(&remove("?name=main"), "it takes --clearance team=desk");
    scene.refuses(&format!("{} --clearance team", remove("?name=other")), "has no guard team");
    scene.ok(&format!("{} --clearance team", remove("?name=main")));
    assert_eq!(scene.json("unit get lib-base/shelf")["Guards"], json!([]));
}

#[test]
fn a_space_moves_to_another_component_with_its_label() {
    let scene = Scene::with(&[SHELF]);
    scene.ok("space update lib-base --component archive");
    assert_eq!(scene.json("space get lib-base")["Labels"], json!({"Component": "archive", "Variant": "base"}));
}

#[test]
fn a_guard_holds_against_emptying() {
    let scene = Scene::with(&[SHELF, SERVICE]);
    scene.ok("function set --space lib-base set-replicas 5 --guard team=desk");
    assert_has(&scene.upload(&[SERVICE], "--yes"), "conflict (Guarded) the whole Unit");
    assert_eq!(scene.data("shelf"), shelf(5, 1));
    scene.upload(&[SERVICE], "--yes --clearance team");
    assert_eq!(scene.data("shelf"), "");
}

#[test]
fn a_withheld_emptying_ends_when_the_resource_is_back() {
    let scene = Scene::with(&[SHELF, SERVICE]);
    scene.ok("function set --space lib-base set-replicas 5 --guard team=desk");
    scene.upload(&[SERVICE], "");
    scene.refuses("unit conflicts --space lib-base --apply", "it takes --clearance team=desk");
    scene.upload(&[&shelf(2, 2), SERVICE], "");
    assert_eq!((scene.data("shelf"), scene.conflicts("lib-base").len()), (shelf(5, 2), 0));
}

#[test]
fn a_preview_s_placeholder_cannot_be_put_in_by_hand() {
    let scene = Scene::with(&[SHELF]);
    scene.write("edited", &SHELF.replace("example.com", "..PLACEHOLDER_HOST.."));
    scene.refuses("unit update lib-base/shelf edited", "holds a placeholder");
}

#[test]
fn protection_holds_against_uploads_and_not_edits() {
    let scene = Scene::with(&[SHELF]);
    scene.ok(&format!("unit set-protection lib-base/shelf --protect {ON_SHELF}:spec.replicas"));
    scene.upload(&[&shelf(3, 1)], "");
    scene.edit("shelf", &shelf(4, 1), "");
    assert_eq!(scene.conflicts("lib-base"), ["shelf ProtectedPath spec.replicas 4 3"]);
    scene.ok("unit conflicts lib-base/shelf --apply");
    scene.upload(&[&shelf(6, 1)], "");
    assert_eq!(scene.data("shelf"), shelf(6, 1));
    scene.edit("shelf", &shelf(7, 1), "--protect");
    let guards = || rows(&scene.json("unit get lib-base/shelf")["Guards"], &["Path", "Key", "Value"]);
    assert_eq!(guards(), ["spec.replicas Override External"]);
    scene.ok(&format!("unit set-protection lib-base/shelf --unprotect {ON_SHELF}:spec.replicas"));
    assert_eq!(guards(), [""; 0]);
}

#[test]
fn a_unit_is_made_and_changed_by_hand() {
    let scene = Scene::with(&[SHELF]);
    scene.write("a.toml", "seats = 4\n");
    assert_eq!(
        scene.ok("unit create --space lib-base desk a.toml --label Tier=gold"),
        "Space lib-base\n  Create    desk\n"
    );
    assert_eq!(scene.json("unit get lib-base/desk")["ToolchainType"], "AppConfig/TOML");
    assert_eq!(scene.actions("unit update lib-base/desk a.toml"), ["Unchanged desk"]);
    assert_eq!(scene.actions("unit update lib-base/desk --label Tier=-"), ["Update desk"]);
    scene.write("bad.yaml", "a: 1\n b: 2\n");
    for (line, message) in [
        ("create lib-base/desk a.toml", "already has a Unit desk"),
        ("create desk2 a.toml", "name the Space"),
        ("create lib-base/other a.toml --toolchain Word", "there is no toolchain"),
        ("update lib-base/shelf bad.yaml", "line 2"),
        ("update lib-base/shelf -", "standard input is empty"),
        ("update lib-base/shelf", "give a file"),
        ("update lib-base/shelf --restore 1 --protect", "--guard and --protect go with a file"),
        ("update lib-base/desk a.toml --if-head 1", "has moved from revision 1 to 2"),
        ("data lib-base/nothing", "there is no Unit \"lib-base/nothing\""),
    ] {
        scene.refuses(&format!("unit {line}"), message);
    }
}

#[test]
fn an_editor_s_work_is_saved_or_kept() {
    let scene = Scene::with(&[SHELF]);
    scene.write("editor", "sed \"$1\" \"$2\" > next && cat next > \"$2\"");
    let edit = |editor: &str| scene.shell(&format!("EDITOR='{editor}' forelook unit edit lib-base/shelf"));
    assert_has(&edit("true").succeeded(), "Unchanged 1 Unit(s)");
    edit("sh editor s/shelf:1/shelf:2/").succeeded();
    assert_has(&edit("false").failed(), "false ended with");
    let error = edit("sh editor s/^kind/sort/").failed();
    let kept = error.split_once("is kept in ").unwrap().1.split([':', '\n']).next().unwrap();
    assert_eq!(std::fs::read_to_string(kept).unwrap(), shelf(2, 2).replace("kind", "sort"));
    assert_eq!(scene.data("shelf"), shelf(2, 2));
}

#[test]
fn history_is_listed_compared_and_blamed() {
    let scene = Scene::with(&[SHELF]);
    scene.ok("function set --space lib-base set-replicas 5");
    assert_eq!(
        scene.rows("revision list lib-base/shelf", &["RevisionNum", "Source", "Description"]),
        ["3 Invoke set-replicas 5", "2 MergeExternal Upload from all.yaml", "1 MergeExternal Upload from all.yaml"]
    );
    let diff = scene.ok("unit diff lib-base/shelf -u");
    assert_has(&diff, "-  replicas: 2 # enough for weekdays\n+  replicas: 5 # enough for weekdays\n");
    let fields = scene.ok("unit diff lib-base/shelf HeadRevisionNum -1 -o mutations");
    assert_eq!(fields, "--- lib-base/shelf@3\n+++ lib-base/shelf@2\nspec.replicas: 5 -> 2\n");
    assert_eq!(scene.rows("unit blame lib-base/shelf", &["RevisionNum"]).concat(), "22222232222222");
    assert_eq!(scene.ok("revision data lib-base/shelf -1"), SHELF);
}

#[test]
fn a_revision_is_restored_by_any_of_its_names() {
    let scene = Scene::with(&[SHELF]);
    scene.ok("changeset create lib-base/spring");
    scene.edit("shelf", &shelf(3, 1), "--changeset spring");
    scene.edit("shelf", &shelf(4, 1), "--changeset spring");
    scene.ok("changeset update lib-base/spring --close");
    scene.edit("shelf", &shelf(5, 1), "");
    scene.ok("tag create lib-base/good --unit shelf");
    scene.edit("shelf", &shelf(6, 1), "");
    scene.ok("target create lib-base/town && forelook space update lib-base --release-target town");
    scene.ok("release publish lib-base");
    let id = scene.rows("revision list lib-base/shelf --where 'RevisionNum = 3'", &["ID"]).concat();
    for (name, replicas) in [
        ("-2", 4),
        ("2", 2),
        (&id, 3),
        ("good", 5),
        (&format!("Revision:{id}"), 3),
        ("Before:Tag:lib-base/good", 4),
        ("Before:ChangeSet:spring", 2),
        ("ChangeSet:spring", 4),
        ("Release:1", 6),
        ("Before:LastReleasedRevisionNum", 5),
        ("Before:HeadRevisionNum", 6),
    ] {
        scene.ok(&format!("unit update lib-base/shelf --restore {name}"));
        assert_eq!(scene.data("shelf"), shelf(replicas, 1), "{name}");
    }
    for (line, message) in [
        ("unit update lib-base/shelf --restore 99", "shelf has no revision 99"),
        ("unit update lib-base/shelf --restore Day:1", "is no way to name a revision"),
        ("unit update lib-base/shelf --restore 2 --changeset spring", "the ChangeSet spring is closed"),
        ("unit update lib-base/shelf --restore 2 --tag spring-end", "belongs to a ChangeSet"),
        ("tag update lib-base/good --unit shelf", "cannot be moved"),
        ("tag create lib-base/good", "there is a Tag lib-base/good already"),
    ] {
        scene.refuses(line, message);
    }
}

#[test]
fn a_filter_chooses_units() {
    let scene = Scene::with(&[SHELF, SERVICE, &hours(9)]);
    scene.ok("unit update --patch --space lib-base --where \"Slug LIKE 'shelf%'\" --label Tier=gold");
    for (filter, slugs) in [
        ("Labels.Tier = 'gold'", "shelf shelf-service"),
        ("Labels.Tier = 'gold' AND Slug != 'shelf'", "shelf-service"),
        ("Slug ILIKE 'HOURS%'", "hours-configmap"),
        ("Slug ~ 'f$'", "shelf"),
        ("Slug IN ('shelf', 'other')", "shelf"),
        ("HeadRevisionNum > 10", ""),
    ] {
        assert_eq!(scene.rows(&format!("unit list --where \"{filter}\""), &["Slug"]).join(" "), slugs, "{filter}");
    }
    scene.refuses("unit update --patch --space lib-base --restore 1 --where \"Slgu != 'shelf'\"", "Slgu");
    scene.refuses("unit update --patch --space lib-base --restore 1 --where ''", "--where");
}

#[test]
fn each_setter_changes_its_field_alone() {
    let scene = Scene::with(&[SHELF]);
    let resources = ":1\n        resources:\n          requests:\n            cpu: 100m\n            memory: 1Gi\n";
    let setters = [
        ("set-annotation desk front", "books\n", "books\n  annotations:\n    desk: front\n"),
        ("set-bool-path apps/v1/Deployment spec.paused true", ":1\n", ":1\n  paused: true\n"),
        ("set-container-image main example.com/case:3", "shelf:1", "case:3"),
        ("set-container-image-reference main :4", ":1", ":4"),
        ("set-container-resources main all 100m 1Gi 0", ":1\n", resources),
        ("set-env-var main WING east", ":1\n", ":1\n        env:\n        - name: WING\n          value: east\n"),
        ("set-int-path apps/v1/Deployment spec.replicas 8", ": 2", ": 8"),
        ("set-label wing east", "books\n", "books\n  labels:\n    wing: east\n"),
        ("set-namespace films", "books", "films"),
        ("set-replicas 0", ": 2", ": 0"),
        ("set-string-path '*' 'spec.template.spec.containers.?name=main.image' x", "example.com/shelf:1", "x"),
    ];
    assert_eq!(scene.rows("function list", &["Name"]), setters.map(|it| it.0.split(' ').next().unwrap()));
    for (call, old, new) in setters {
        scene.ok(&format!("function set --space lib-base --unit shelf {call}"));
        assert_eq!(scene.data("shelf"), SHELF.replace(old, new), "{call}");
        scene.ok("unit update lib-base/shelf --restore 2");
    }
    scene.refuses("function set --space lib-base set-yq .a", "set-yq is not supported");
    scene.refuses("function set set-replicas 1", "name a Unit, or a Space");
}

#[test]
fn a_link_fills_a_placeholder_and_keeps_it_up_to_date() {
    let scene = Scene::with(&[&SHELF.replace("books", "confighubplaceholder")]);
    let namespace = |name: &str| format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: {name}}}\n");
    scene.ok("space create site");
    scene.feed(&namespace("books"), "unit create site/home -").succeeded();
    assert_has(&scene.ok("link create --space lib-base - shelf home site"), "Created Link shelf-to-home\n");
    assert_eq!(scene.data("shelf"), SHELF);
    scene.upload(&[&shelf(3, 1).replace("books", "confighubplaceholder")], "");
    scene.edit("site/home", &namespace("films"), "");
    assert_eq!(scene.data("shelf"), shelf(3, 1).replace("books", "films"));
    scene.refuses("link create --space lib-base again shelf site/home", "joins them already");
    scene.refuses("link create --space lib-base - shelf shelf", "cannot be linked to itself");
    scene.ok("link delete lib-base/shelf-to-home");
    scene.edit("site/home", &namespace("maps"), "");
    assert_eq!(scene.data("shelf"), shelf(3, 1).replace("books", "films"));
    assert_eq!(scene.json("link list"), json!([]));
}

#[test]
fn stored_control_characters_do_not_reach_the_terminal() {
    let scene = Scene::new();
    let map =
        |value: &str| object("v1/ConfigMap", "sign", &format!("data: {{\"k\\e[2J\\nForged\": \"\\e\\x9b{value}\"}}\n"));
    let upload = |value: &str, flags: &str| {
        scene.write("in/sign.yaml", &map(value));
        scene.write("in/desk.env", &format!("A=\x1b[31m{value}\n"));
        scene.ok(&format!("variant upload --component lib in --change-desc 'a\x1b[2J\rb\nForged' {flags}"))
    };
    upload("a", "");
    scene.edit("sign-configmap", &map("b"), "");
    let reads = [
        "unit conflicts --space lib-base",
        "unit get lib-base/desk",
        "unit blame lib-base/desk",
        "unit diff lib-base/desk",
        "unit diff lib-base/sign-configmap 2 -o mutations",
        "revision list lib-base/desk",
    ];
    for text in [upload("c", "--dry-run"), upload("c", "")].into_iter().chain(reads.map(|line| scene.ok(line))) {
        assert!(!text.contains(|it: char| it.is_control() && it != '\n') && !text.contains("\nForged"), "{text:?}");
    }
    assert_eq!(scene.data("desk"), "A=\x1b[31mc\n");
}

#[test]
fn applying_one_alternative_keeps_the_edits_beside_it() {
    let probed = |fields: &str| format!("{SHELF}        readinessProbe: {{{fields}}}\n");
    let scene = Scene::with(&[&probed("exec: {}, timeoutSeconds: 1")]);
    scene.edit("shelf", &probed("tcpSocket: {}, timeoutSeconds: 9"), "");
    scene.upload(&[&probed("grpc: {}, timeoutSeconds: 1")], "");
    scene.ok("unit conflicts lib-base/shelf --apply");
    assert_eq!(scene.data("shelf"), probed("grpc: {}, timeoutSeconds: 9"));
}

#[test]
fn a_revert_takes_back_what_a_document_did_to_its_entity() {
    let target = |name| format!("{{EntityType: Target, Slug: out, URL: 'oci://registry.example/{name}'}}\n");
    let scene = Scene::with(&[SHELF, &target("good")]);
    scene.revert(&scene.upload(&[SHELF, &target("bad")], ""));
    assert_eq!(scene.rows("target list", &["URL"]), ["oci://registry.example/good"]);
}

#[test]
fn a_guard_cannot_be_overridden_ahead_of_time() {
    let (scene, containers) =
        (Scene::with(&[SHELF]), "unit set-guard lib-base/shelf --guard '*:*:spec.template.spec.containers");
    scene.ok(&format!("{containers}.*.image=team=desk'"));
    for item in [".1", ".?name=other", "[other]"] {
        scene.refuses(&format!("{containers}{item}.image=team=yard'"), "it takes --clearance team=desk");
    }
    scene.ok(&format!("{containers}.*.env=team=yard'"));
}
