//! Files as people save them.

use super::*;

const SAMPLES: [(&str, &str); 9] = [
    ("map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  note: |\n    図書館\n    \tGröße\n"),
    ("map.json", "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"ConfigMap\",\n\t\"metadata\": {\"name\": \"a\"}\n}\n"),
    ("desk.yaml", "# Größe\nname: 図書館\n"),
    ("desk.json", "{\n\t\"name\": \"図書館\"\n}\n"),
    ("desk.toml", "[desk]\nname\t= \"図書館\"\n"),
    ("desk.ini", "[desk]\n\tname = 図書館\n"),
    ("desk.properties", "name\t図書\\\n  館\n"),
    ("desk.env", "# Größe\nNAME=図書館\n"),
    ("desk.txt", "Größe\n\t図書館\n"),
];

/// What PowerShell's `>` writes.
fn redirected(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn savings(text: &str) -> [Vec<u8>; 4] {
    [text.replace('\n', "\r\n").into(), format!("\u{feff}{text}").into(), text.trim_end().into(), redirected(text)]
}

/// In a folder with a space in its name, and with an upper-case extension.
fn odd_path(name: &str) -> String {
    let (stem, extension) = name.split_once('.').unwrap();
    format!("my files/{stem}.{}", extension.to_uppercase())
}

#[test]
fn an_upload_is_the_same_however_its_file_was_saved() {
    for (name, clean) in SAMPLES.iter().filter(|(name, _)| !name.ends_with(".txt")) {
        let (scene, path) = (Scene::new(), odd_path(name));
        scene.write(name, clean);
        let created = scene.actions(&format!("variant upload --component lib {name}"));
        let unchanged = [created[0].replace("Create", "Unchanged")];
        let mut inputs = vec![format!("'{path}'"), "'my files'".into()];
        inputs.extend(name.starts_with("map").then(|| format!("- < '{path}'")));
        for saved in savings(clean) {
            scene.0.write(&path, saved);
            for input in &inputs {
                assert_eq!(scene.actions(&format!("variant upload --component lib {input}")), unchanged, "{input}");
            }
        }
    }
}

#[test]
fn a_unit_is_the_same_however_its_file_was_saved() {
    let scene = Scene::with(&[SHELF]);
    for (name, clean) in SAMPLES {
        let (unit, path) = (format!("lib-base/{name}"), odd_path(name));
        scene.write(name, clean);
        scene.ok(&format!("unit create {unit} {name}"));
        for (saved, number) in savings(clean).into_iter().zip(1..) {
            scene.0.write(&path, saved);
            assert_eq!(scene.actions(&format!("unit update {unit} - < '{path}'")), [format!("Unchanged {name}")]);
            scene.ok(&format!("unit create {unit}{number} '{path}'"));
            let [made, model] =
                [format!("{unit}{number}"), unit.clone()].map(|it| scene.json(&format!("unit data {it}")));
            assert_eq!((&made["ToolchainType"], made["Data"].as_str()), (&model["ToolchainType"], Some(clean)));
        }
    }
}

#[test]
fn a_backup_is_the_same_however_it_was_saved() {
    let backup = Scene::with(&[SHELF, SAMPLES[0].1]).ok("store export");
    for (saved, input) in savings(&backup).into_iter().zip(["'my backup'", "- < 'my backup'"].iter().cycle()) {
        let scene = Scene::new();
        scene.0.write("my backup", saved);
        scene.ok(&format!("store import {input}"));
        assert_eq!(scene.ok("store export"), backup);
    }
}

#[test]
fn what_powershell_saves_of_a_failed_command_empties_nothing() {
    let scene = Scene::new();
    let line = format!("{} rendered.yaml --yes", scene.bundle(&[SERVICE]));
    scene.0.write("rendered.yaml", redirected(SHELF));
    scene.ok(&line);
    for saved in [redirected(""), redirected("\n"), "\u{feff}".into()] {
        scene.0.write("rendered.yaml", saved);
        scene.refuses(&line, "rendered.yaml holds no resource");
    }
}
