//! A project's files, as editors and shells save them.

use forelook_project::Rendering;
use forelook_source::{Settings, Sources};
use forelook_tree::Files;

use crate::support::*;

const PROJECT: [(&str, &str); 7] = [
    ("tazuna.yaml", "spec:\n  manifests:\n  - name: all\n    includes: [{path: MORE.YAML}]\n"),
    (
        "MORE.YAML",
        "spec:\n  manifests:\n  - name:\tapp\n    type: helmfile\n    path: my app\n    helmfile:\n      vars:\n        \
         greeting: {from: static, static: こんにちは}\n",
    ),
    ("my app/tazuna.hint.yaml", "vars:\n  color:\n    type: string\n    default: kırmızı\n"),
    (
        "my app/helmfile.yaml",
        "values: [state.yaml]\n---\nreleases:\n- name: web\n  chart: ../echo\n  set: [{name: note, file: ../note}]\n  \
         values:\n  - plain.yaml\n  - more.yaml.gotmpl\n  - size: {{ .Values.size }}\n",
    ),
    ("my app/state.yaml", "size: large\n"),
    ("my app/plain.yaml", "lines: |-\n  a\n  b\n"),
    ("my app/more.yaml.gotmpl", "vars: |-\n  {{ .Values.greeting }}\n  {{ .Values.color }}\n"),
];

fn render(save: fn(&str) -> Vec<u8>, more: &[(&str, &str)]) -> Rendering {
    let chart = [("echo/Chart.yaml", "{apiVersion: v2, name: echo, version: 1.0.0}"), ("echo/templates/a.yaml", ECHO)];
    let as_they_are = chart.iter().chain(more).map(|(path, text)| (*path, text.as_bytes().to_vec()));
    let files = Files::from_iter(PROJECT.iter().map(|(path, text)| (*path, save(text))).chain(as_they_are));
    forelook_project::render(&files, "tazuna.yaml", &Sources::new(Settings::default()), &plan()).unwrap()
}

fn from_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn every_file_gives_what_a_clean_one_does() {
    let ways: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| text.trim_end().into(),
        |text| from_windows(text).into(),
        |text| from_windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let expected = yaml(r#"{size: large, lines: "a\nb", vars: "こんにちは\nkırmızı", note: a}"#);
    for save in ways {
        assert_eq!(values(&render(save, &[("note", "a")])), expected);
    }
}

#[test]
fn a_file_that_is_set_as_a_value_keeps_every_byte() {
    let note = from_windows("a\nb\n");
    assert_eq!(values(&render(|text| text.into(), &[("note", &note)]))["note"].text(), note);
}

#[test]
fn an_include_that_was_left_empty_is_warned_of() {
    let warnings = render(|text| text.into(), &[("MORE.YAML", "")]).warnings;
    let places = warnings.iter().map(|warning| (warning.code, warning.origin.as_ref().unwrap().file.as_str()));
    assert_eq!(Vec::from_iter(places), [("EmptyInclude", "MORE.YAML")]);
}
