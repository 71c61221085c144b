//! Application configuration, in files of its own and in ConfigMaps.

use super::*;

#[test]
fn a_file_of_each_format_is_merged_with_its_edits_and_comments() {
    for (extension, toolchain, pattern) in [
        ("properties", "Properties", "# NOTE\nloan.days=DAYS\nloan.most=MOST\n"),
        ("env", "Env", "# NOTE\nLOAN_D=DAYS\nLOAN_M=MOST\n"),
        ("toml", "TOML", "[loan]\n# NOTE\ndays = DAYS\nmost = MOST\n"),
        ("ini", "INI", "[loan]\n; NOTE\ndays = DAYS\nmost = MOST\n"),
        ("yaml", "YAML", "loan:\n  # NOTE\n  days: DAYS\n  most: MOST\n"),
        ("json", "JSON", "{\n  \"days\": DAYS,\n  \"most\": MOST\n}\n"),
    ] {
        let scene = Scene::new();
        let text = |note, days, most| pattern.replace("NOTE", note).replace("DAYS", days).replace("MOST", most);
        let upload = |text: String| {
            scene.write(&format!("in/rules/desk.{extension}"), &text);
            scene.ok("variant upload --component lib --target cluster in");
        };
        upload(text("theirs", "14", "5"));
        let listed = scene.rows("unit list", &["Slug", "ToolchainType", "Target"]);
        assert_eq!(listed, [format!("rules-desk AppConfig/{toolchain} ")]);
        scene.edit("rules-desk", &text("ours", "21", "5"), "");
        upload(text("theirs", "14", "8"));
        assert_eq!(scene.data("rules-desk"), text("ours", "21", "8"));
        upload(text("theirs", "28", "8"));
        assert_eq!(scene.data("rules-desk"), text("ours", "21", "8"));
        scene.ok("unit conflicts lib-base/rules-desk --apply");
        assert_eq!(scene.data("rules-desk"), text("ours", "28", "8"));
    }
}

#[test]
fn a_file_may_name_its_unit() {
    let scene = Scene::new();
    scene.write("a.properties", "configHub.configName=fines\ndaily=2\n");
    assert_eq!(scene.actions("variant upload --component lib a.properties"), ["Create fines"]);
}

fn desk(annotations: &str, data: &str) -> String {
    let annotation = |entry: &str| format!("    installer.confighub.com/{entry}\n");
    let annotations = String::from_iter(annotations.split(", ").map(annotation));
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: desk\n  namespace: books\n  annotations:\n{annotations}\
         data: {{{data}}}\n"
    )
}

fn reader_of(name: &str) -> String {
    format!("{SHELF}        envFrom:\n        - configMapRef:\n            name: {name}\n")
}

/// The rendered ConfigMap's name and data, after checking that the workload names it.
#[track_caller]
fn rendered(scene: &Scene, space: &str) -> (String, String) {
    let map = scene.data(&format!("{space}/desk-rendered"));
    let map = forelook_yaml::parse(&map, forelook_yaml::Dialect::Kubernetes).unwrap();
    let name = map["metadata"]["name"].text();
    assert_eq!(scene.data(&format!("{space}/shelf")), reader_of(name));
    (name.into(), forelook_yaml::json::to_string(&map["data"], forelook_yaml::json::Format::COMPACT))
}

const VARIABLES: &str = "toolchain: AppConfig/Env, appconfig-mode: env";

#[test]
fn a_config_map_and_its_workload_follow_the_data() {
    let scene = Scene::with(&[&desk(VARIABLES, "SEATS: '4', LAMPS: '2'"), &reader_of("desk")]);
    assert_eq!(scene.ok("unit list -o name"), "desk\ndesk-rendered\nshelf\n");
    assert_eq!(scene.data("desk"), "LAMPS=2\nSEATS=4\n");
    let owned = "--where \"Labels.UploadSource = 'lib'\"";
    assert_eq!(
        scene.rows(&format!("invocation list {owned}"), &["Slug", "FunctionName"]),
        ["desk-render render-configmap"]
    );
    assert_eq!(
        scene.rows(&format!("link list {owned}"), &["Slug", "UpdateType"]),
        ["desk-rendered-to-desk Upsert", "shelf-to-desk-rendered NeedsProvides"]
    );
    let first = rendered(&scene, "lib-base");
    scene.edit("desk", "LAMPS=2\nSEATS=6\n", "");
    let edited = rendered(&scene, "lib-base");
    assert!(first.0.starts_with("desk-") && edited.0 != first.0, "{first:?} {edited:?}");
    assert_eq!(edited.1, r#"{"LAMPS":"2","SEATS":"6"}"#);
    let report = scene.upload(&[&desk(VARIABLES, "SEATS: '4', LAMPS: '3'"), &reader_of("desk")], "");
    assert_eq!(rendered(&scene, "lib-base").1, r#"{"LAMPS":"3","SEATS":"6"}"#);
    assert_eq!(scene.conflicts("lib-base"), [""; 0]);
    scene.revert(&report);
    assert_eq!(rendered(&scene, "lib-base"), edited);
    scene.ok("unit update lib-base/desk --restore 2");
    assert_eq!(rendered(&scene, "lib-base"), first);
}

#[test]
fn an_immutable_config_map_s_name_follows_a_direct_edit_of_its_data() {
    let name_for = |data: &str| rendered(&Scene::with(&[&desk(VARIABLES, data), &reader_of("desk")]), "lib-base");
    let scene = Scene::with(&[&desk(VARIABLES, "SEATS: '4'"), &reader_of("desk")]);
    let (first, set) = (rendered(&scene, "lib-base"), "function set --unit lib-base/desk-rendered");
    scene.ok(&format!("{set} set-label lamp on"));
    assert_eq!(rendered(&scene, "lib-base"), first);
    scene.ok(&format!("{set} set-string-path '*' data.LAMPS 2"));
    assert_eq!(rendered(&scene, "lib-base"), name_for("SEATS: '4', LAMPS: '2'"));
    scene.edit("desk", "SEATS=6\n", "");
    assert_eq!(rendered(&scene, "lib-base"), name_for("SEATS: '6', LAMPS: '2'"));
    assert_eq!(scene.conflicts("lib-base"), [""; 0]);
    scene.edit("desk", "SEATS=6\nLAMPS=3\n", "");
    assert_eq!(scene.conflicts("lib-base"), ["desk-rendered BothChanged data.LAMPS 2 3"]);
    scene.ok("unit conflicts lib-base/desk-rendered --apply");
    assert_eq!(rendered(&scene, "lib-base"), name_for("SEATS: '6', LAMPS: '3'"));
}

#[test]
fn the_line_ends_of_a_config_map_s_file_outlast_an_editor() {
    let file = "toolchain: AppConfig/Text, appconfig-mode: file, appconfig-source-key: run.bat";
    let scene = Scene::with(&[&desk(file, r#"run.bat: "one\r\ntwo""#), &reader_of("desk")]);
    assert_has(&scene.shell("EDITOR=true forelook unit edit lib-base/desk").succeeded(), "Unchanged 1 Unit(s)");
}

#[test]
fn a_variant_renders_its_own_data() {
    let scene = Scene::with(&[&desk(VARIABLES, "SEATS: '4', LAMPS: '2'"), &reader_of("desk")]);
    scene.ok("variant create prod lib-base");
    assert_eq!(rendered(&scene, "lib-prod"), rendered(&scene, "lib-base"));
    scene.edit("lib-prod/desk", "LAMPS=2\nSEATS=9\n", "");
    scene.edit("desk", "LAMPS=3\nSEATS=4\n", "");
    scene.ok("variant promote lib-prod");
    assert_eq!(rendered(&scene, "lib-prod").1, r#"{"LAMPS":"3","SEATS":"9"}"#);
    assert_eq!(scene.conflicts("lib-prod"), [""; 0]);
}

#[test]
fn a_clone_is_rendered_before_its_guards_hold() {
    let scene = Scene::with(&[&desk(VARIABLES, "SEATS: '4'"), &reader_of("desk")]);
    for unit in ["shelf", "desk-rendered"] {
        scene.ok(&format!("unit set-guard lib-base/{unit} --guard '*:*:=team=desk'"));
    }
    scene.ok("variant create prod lib-base");
    assert_eq!(rendered(&scene, "lib-prod"), rendered(&scene, "lib-base"));
    assert_eq!(scene.conflicts("lib-prod"), [""; 0]);
    scene.refuses("unit update lib-prod/shelf --restore 1", "it takes --clearance team=desk");
}

#[test]
fn a_promoted_release_s_new_workload_names_the_variant_s_config_map() {
    let map = desk(VARIABLES, "SEATS: '4'");
    let scene = Scene::with(&[&map]);
    scene.ok("variant create prod lib-base");
    scene.edit("lib-prod/desk", "SEATS=9\n", "");
    scene.upload(&[&map, &reader_of("desk")], "--target town");
    scene.ok("release publish lib-base");
    scene.edit("desk", "SEATS=5\n", "");
    scene.ok("variant promote lib-prod --release 1");
    assert_eq!(rendered(&scene, "lib-prod").1, r#"{"SEATS":"9"}"#);
}

#[test]
fn a_mutable_config_map_keeps_its_name() {
    let file =
        "toolchain: AppConfig/TOML, appconfig-mode: file, appconfig-source-key: a.toml, appconfig-mutable: 'true'";
    let scene = Scene::with(&[&desk(file, r#"a.toml: "seats = 4\n""#), &reader_of("desk")]);
    scene.ok("function set --unit lib-base/desk set-int-path '*' seats 6");
    assert_eq!(rendered(&scene, "lib-base"), ("desk".into(), r#"{"a.toml":"seats = 6\n"}"#.into()));
    scene.refuses(scene.bundle(&[&desk(file, "b.toml: ''")]), "all.yaml:1: ConfigMap books/desk: its data has no text");
}

#[test]
fn what_a_link_wrote_is_no_edit_when_its_unit_is_emptied() {
    let (desk, reader) = (desk(VARIABLES, "SEATS: '4'"), reader_of("desk"));
    let scene = Scene::with(&[&desk, &reader, SERVICE]);
    scene.ok("variant create prod lib-base");
    scene.upload(&[SERVICE], "--yes");
    let emptied = ["Empty desk", "Empty desk-rendered", "Empty shelf", "Unchanged shelf-service"];
    assert_eq!(scene.actions("variant promote lib-prod"), emptied);
    assert_eq!([scene.conflicts("lib-base"), scene.conflicts("lib-prod")].concat(), [""; 0]);
}

#[test]
fn an_edit_of_a_rendered_config_map_outlasts_its_emptying() {
    let desk = desk(VARIABLES, "SEATS: '4'");
    let scene = Scene::with(&[&desk, SERVICE]);
    scene.ok("variant create prod lib-base");
    scene.ok("function set --unit lib-base/desk-rendered set-label lamp on");
    scene.edit("lib-prod/desk", "SEATS=9\n", "");
    assert_has(&scene.upload(&[SERVICE], "--yes"), "edits that emptying puts aside: metadata.labels");
    scene.ok("variant promote lib-prod");
    assert_has(&scene.data("lib-prod/desk-rendered"), "SEATS: \"9\"");
    scene.upload(&[&desk, SERVICE], "");
    scene.ok("unit conflicts lib-base/desk-rendered --apply");
    assert_has(&scene.data("desk-rendered"), "lamp: ");
}

#[test]
fn a_workload_names_the_config_map_that_there_is() {
    let (four, reader) = (desk(VARIABLES, "SEATS: '4'"), reader_of("desk"));
    let scene = Scene::with(&[&four, &reader]);
    scene.edit("desk", "SEATS=5\n", "");
    scene.edit("desk", "SEATS=6\n", "");
    scene.ok("unit update lib-base/shelf --restore 3");
    assert_eq!(rendered(&scene, "lib-base").1, r#"{"SEATS":"6"}"#);
    scene.upload(&[&reader], "--yes");
    assert_eq!(scene.data("shelf"), reader);
    scene.upload(&[&four, &reader], "");
    assert_eq!(rendered(&scene, "lib-base").1, r#"{"SEATS":"4"}"#);
}

#[test]
fn a_change_beside_a_hashed_name_is_no_conflict() {
    let (desk, more) = (desk(VARIABLES, "SEATS: '4'"), "        - secretRef: {name: key}\n");
    let scene = Scene::with(&[&desk, &reader_of("desk")]);
    scene.ok("variant create prod lib-base");
    let (name, _) = rendered(&scene, "lib-base");
    scene.upload(&[&desk, &(reader_of("desk") + more)], "");
    scene.ok("variant promote lib-prod");
    for space in ["lib-base", "lib-prod"] {
        assert_eq!(scene.data(&format!("{space}/shelf")), reader_of(&name) + more);
        assert_eq!(scene.conflicts(space), [""; 0]);
    }
}
