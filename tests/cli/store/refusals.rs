//! What `variant upload` refuses, with the store left as it was.

use super::*;

#[test]
fn a_bad_file_is_named_with_its_line() {
    let scene = Scene::with(&[SHELF]);
    scene.write("in/a.yaml", &shelf(3, 1));
    let marked = |from: &str, to: &str| hours(9).replace(from, to);
    for (second, message) in [
        ("a: 1\n b: 2\n".into(), "in/b.yaml:9: "),
        ("seats: 4\n".into(), "in/b.yaml:8: this document has no apiVersion and kind"),
        ("apiVersion: v1\nkind: Pod\n".into(), "in/b.yaml:8: the Pod has no metadata.name"),
        (SHELF.into(), "in/b.yaml:8: Deployment books/shelf is also defined at in/a.yaml:1"),
        (marked("'9'", "..PLACEHOLDER_opens.."), "in/b.yaml:8: ConfigMap books/hours holds a placeholder"),
        (
            marked("books}", "books, annotations: {forelook/stand-ins: data.opens}}"),
            "in/b.yaml:8: ConfigMap books/hours holds a stand-in (data.opens)",
        ),
        ("EntityType: Tag\nSlug: a\nColour: red\n".into(), "in/b.yaml:8: a Tag has no field Colour"),
    ] {
        scene.write("in/b.yaml", &format!("{SERVICE}---\n{second}"));
        scene.refuses("variant upload --component lib --yes in", message);
    }
    scene.write("bad.toml", "a = 1\nb =\n");
    scene.refuses("variant upload --component lib --yes in/a.yaml bad.toml", "bad.toml:2: ");
    scene.refuses("variant upload --component lib --yes in/a.yaml gone.yaml", "gone.yaml");
}

#[test]
fn the_output_of_a_failed_command_empties_nothing() {
    let scene = Scene::with(&[SHELF]);
    for input in ["", "\n---\n# nothing\n", "Error: boom\n"] {
        scene.write("piped", input);
        for flags in ["", "--namespace books --create-namespace"] {
            let line = format!("variant upload --component lib --yes {flags} - < piped");
            scene.refuses(&line, "did the command that made it fail?");
        }
    }
    scene.write("hollow/notes.txt", "");
    scene.refuses("variant upload --component lib --yes hollow", "the input holds nothing");
}

#[test]
fn a_failed_command_beside_a_file_empties_nothing() {
    let scene = Scene::new();
    let line = format!("{} --yes -", scene.bundle(&[SERVICE]));
    scene.feed(SHELF, &line).succeeded();
    for input in ["", "Error: boom\n"] {
        scene.write("piped", input);
        scene.refuses(&format!("{line} < piped"), "did the command that made it fail?");
    }
}

#[test]
fn a_bad_flag_is_explained() {
    let scene = Scene::with(&[SHELF]);
    let line = scene.bundle(&[&shelf(3, 1)]);
    scene.refuses("variant upload all.yaml", "--component");
    scene.refuses("variant upload --component lib", "<INPUT>");
    scene.refuses("variant upload --component other --space lib-base all.yaml", "of the Component lib, not of other");
    for (flags, message) in [
        ("--space-label Component=x", "--space-label cannot set Component"),
        ("--space-label Region=x", "use --region"),
        ("--space-label Owner=x", "use --owner"),
        ("--unit-label gold", "--unit-label takes KEY=VALUE"),
        ("--unit-label UploadSource=x", "UploadSource is set by uploads alone"),
        ("--space 'a b'", "is not a valid slug"),
        ("--space-pattern lib", "must start with template:"),
        ("--space-pattern 'template:{{.Labels.Wing}}'", "Wing"),
        ("--subgroup a-b", "--subgroup may have up to 64"),
        (&format!("--subgroup {}", "a".repeat(65)), "--subgroup may have up to 64"),
        ("--clearance =x", "--clearance: the guard key"),
        ("--owner ' Desk'", "--owner"),
        ("--namespace Books", "not a valid name for a namespace"),
        ("--create-namespace", "it needs --namespace"),
        ("--target nowhere/cluster", "there is no Space \"nowhere\""),
        ("--tag nowhere/v1", "there is no Space \"nowhere\""),
        ("- -", "standard input can be read only once"),
    ] {
        scene.refuses(&format!("{line} {flags}"), message);
    }
}

#[test]
fn a_secret_does_not_get_in_as_settings() {
    let scene = Scene::new();
    scene.refuses(scene.bundle(&["items: [{apiVersion: v1, kind: Secret, data: {a: YQ==}}]\n"]), "has a Secret inside");
}

#[test]
fn a_secret_does_not_get_in_inside_another_object() {
    const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: door}, stringData: {code: hunter2}}";
    let scene = Scene::with(&[SHELF]);
    for (kind, rest) in [
        ("template.openshift.io/v1/Template", format!("objects: [{SECRET}]\n")),
        ("v1/ConfigMap", format!("data:\n  all.yaml: |\n    a: 1\n    ---\n    {SECRET}\n")),
    ] {
        let line = scene.bundle(&[SHELF, &object(kind, "lock", &rest)]);
        scene.refuses(line, "books/lock has a Secret inside");
        scene.refuses("unit update lib-base/shelf all.yaml", "has a Secret inside");
        assert!(!scene.run(line).stderr.contains("hunter2"));
    }
    scene.write("door.txt", SECRET);
    scene.refuses("unit create lib-base/door door.txt --toolchain AppConfig/Text", "has a Secret inside");
    let reference = object("example.com/v1/Door", "front", "spec: {from: {kind: Secret, name: door, data: [code]}}\n");
    assert_has(&scene.upload(&[SHELF, &reference], ""), "Create    front-door");
}

#[test]
fn what_is_in_no_space_has_no_flag_for_one() {
    let scene = Scene::with(&[SHELF]);
    for line in ["space get lib-base", "space list", "component create a", "component update lib"] {
        scene.refuses(&format!("{line} --space lib-base"), "unexpected argument '--space'");
    }
}

#[test]
fn what_would_keep_other_writers_waiting_is_refused() {
    let scene = Scene::with(&[SHELF]);
    scene
        .refuses(&format!("function set --space lib-base set-string-path '*' {} x", ["a"; 101].join(".")), "100 steps");
    for (pattern, message) in [
        ("{{range until 9999999}}{{end}}", "more than"),
        (r#"{{define "a"}}{{template "a"}}{{end}}{{template "a"}}"#, "depth"),
        (r#"{{$a:=derivePassword 1 "long" "a" "b" "c"}}"#, "derivePassword"),
        (&"a".repeat(513), "up to 512 bytes"),
    ] {
        scene.refuses(&format!("{} --space-pattern 'template:{pattern}'", scene.bundle(&[SHELF])), message);
    }
    scene.refuses("function set --space lib-base --if-head 9 set-replicas 1", "has moved from revision 9 to 2");
}

#[test]
fn a_backup_whose_records_do_not_fit_together_is_refused() {
    let scene = Scene::with(&[SHELF]);
    scene.ok("release publish lib-base");
    let backup = scene.ok("store export");
    let (header, records) =
        backup.split_once("Records: ").map(|(head, rest)| (head, rest.split("---\n").skip(1))).unwrap();
    let without = |kind: &str| Vec::from_iter(records.clone().filter(|it| !it.starts_with(kind)).map(String::from));
    let twice = records.clone().chain(records.clone().take(1)).map(String::from).collect();
    let huge = records.clone().map(|it| it.replace(" ReleaseNum: 1", " ReleaseNum: 999999999999")).collect();
    let long = records.clone().map(|it| it.replace("Slug: shelf", &format!("Slug: {}", "a".repeat(3000)))).collect();
    let lacking = "lacks a record";
    for (records, message) in [
        (without("Mark:"), lacking),
        (without("Space:"), lacking),
        (twice, "twice"),
        (huge, "out of range"),
        (long, "not a valid slug"),
    ] {
        let other = Scene::new();
        other.write("backup", &format!("{header}Records: {}\n---\n{}", records.len(), records.join("---\n")));
        other.refuses("store import backup", message);
    }
}
