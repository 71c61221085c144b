//! Files as people save them. Where one does not give the result of a clean file, it does not in Helm, kustomize or
//! Flux either.

use forelook_yaml::{Dialect, json};

use self::Then::{Gains, Loses, Refused, Same};
use crate::support::{Outcome, Sandbox};

const SOURCE: &str = "  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}\n";

const TEMPLATE: &[&str] = &["template", "web", "my chart", "-f", "значения 1.YAML"];
const KUSTOMIZE: &[&str] = &["kustomize", "my app"];
const BUILD: &[&str] = &["build", "--supply", "made elsewhere.YAML"];
const DIFF: &[&str] = &["diff", "--base", "main", "--exit-code", "--supply", "made elsewhere.YAML"];

type Save = fn(&str) -> Vec<u8>;

const FORMS: [(&str, Save); 6] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("a byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("UTF-16", utf16),
    ("no final newline", |text| text.trim_end().into()),
    ("tabs after colons", |text| text.replace(": ", ":\t").into()),
    ("tabs for indentation", |text| text.replace("\n  ", "\n\t").into()),
];

/// As PowerShell's `>` writes it.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// How the result differs from that of the clean file.
#[derive(Clone, Copy)]
enum Then {
    Same,
    Gains(&'static str),
    Loses(&'static str),
    Refused(&'static str),
}

const TAB: Then = Refused("tab");

/// A file, the commands that read it, and what comes of each of [`FORMS`].
type Row<'a> = (&'a str, &'a [&'a [&'a str]], [Then; 6]);

#[rustfmt::skip]
const MATRIX: &[Row] = &[
    ("my chart/Chart.yaml", &[TEMPLATE, BUILD], [Same, Same, Same, Same, Same, TAB]),
    ("my chart/values.yaml", &[TEMPLATE, BUILD], [Same, Same, Refused("UTF-16"), Same, Same, TAB]),
    ("my chart/values.schema.json", &[TEMPLATE, BUILD], [Same, Same, Refused("invalid JSON"), Same, Same, Same]),
    ("my chart/templates/設定 1.YAML", &[TEMPLATE, BUILD], [Same, Same, Refused("設定 1.YAML"), Same, Same, TAB]),
    ("my chart/.helmignore", &[TEMPLATE, BUILD], [Same, Same, Gains("draft"), Same, Same, Same]),
    ("значения 1.YAML", &[TEMPLATE], [Same, Same, Loses("вторая"), Same, Same, TAB]),
    ("my app/kustomization.yaml", &[KUSTOMIZE, BUILD], [Same, Same, Same, Same, Same, TAB]),
    ("my app/объекты 1.YAML", &[KUSTOMIZE, BUILD], [Same, Same, Loses("second"), Same, Same, TAB]),
    ("my app/merge.yaml", &[KUSTOMIZE, BUILD], [Same, Same, Same, Same, Same, TAB]),
    ("my app/operations.json", &[KUSTOMIZE, BUILD], [Same, Same, Same, Same, Same, Same]),
    ("my app/vars.env", &[KUSTOMIZE, BUILD], [Same, Same, Refused("UTF-8"), Same, Same, Same]),
    ("my app/motd.txt", &[KUSTOMIZE, BUILD], [Gains("\\r"), Gains("\u{feff}"), Gains("binaryData"), Loses("γεια\\n"), Same, Same]),
    ("cluster/app.yaml", &[BUILD], [Same, Same, Same, Same, Same, TAB]),
    ("cluster/release.yaml", &[BUILD], [Same, Same, Same, Same, Same, TAB]),
    ("more values.yaml", &[BUILD], [Same, Same, Same, Loses(r"שלום\\n"), Same, TAB]),
    (".sourceignore", &[BUILD], [Same, Gains("unwanted"), Gains("unwanted"), Same, Same, Same]),
    ("cluster/.krmignore", &[BUILD], [Same, Same, Same, Same, Same, Same]),
    (".forelook.yaml", &[BUILD], [Same, Same, Same, Same, Same, TAB]),
    ("made elsewhere.YAML", &[BUILD], [Same, Same, Same, Same, Same, TAB]),
];

fn config_map(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: flux-system\ndata:\n  {data}\n")
}

fn flux_object(group: &str, kind: &str, name: &str, spec: &str) -> String {
    format!("apiVersion: {group}\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: flux-system\nspec:\n{spec}")
}

fn flux_kustomization(name: &str, spec: &str) -> String {
    flux_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, &format!("{SOURCE}{spec}"))
}

/// Committed, with spaces, capitals and other scripts in names and contents.
fn repository() -> Sandbox {
    let kustomization = "resources:\n  - объекты 1.YAML\nconfigMapGenerator:\n  - {name: made, envs: [vars.env], files: [motd.txt]}\n\
        patches:\n  - path: merge.yaml\n  - {path: operations.json, target: {name: first}}\n";
    let variables =
        "  postBuild: {substituteFrom: [{kind: ConfigMap, name: supplied}, {kind: ConfigMap, name: set}]}\n";
    let chart = format!("  chart:\n   spec:\n    chart: my chart\n  {SOURCE}    valuesFiles: [more values.yaml]\n");
    let template = config_map("chart", "all: {{ toJson .Values | quote }}\n  about: {{ .Chart.Annotations.about }}");
    let settings = "madeElsewhere:\n  - {kind: ConfigMap, namespace: flux-system, name: set, data: {B: สวัสดี}}\n";
    let sandbox = Sandbox::new(&[
        ("my chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\nannotations:\n  about: مرحبا\n"),
        ("my chart/values.yaml", "own:\n  text: |\n    你好\n"),
        ("my chart/values.schema.json", "{\n  \"type\": \"object\"\n}\n"),
        ("my chart/templates/設定 1.YAML", &template),
        ("my chart/templates/черновик.yaml", &config_map("draft", "a: b")),
        ("my chart/.helmignore", "черновик.*\n"),
        ("значения 1.YAML", "given:\n  text: первая\n---\nlater: вторая\n"),
        ("more values.yaml", "more:\n  text: |\n    שלום\n"),
        ("my app/kustomization.yaml", kustomization),
        ("my app/объекты 1.YAML", &[config_map("first", "a: ${A} ${B}"), config_map("second", "a: b")].join("---\n")),
        ("my app/merge.yaml", &config_map("first", "merged: 안녕")),
        ("my app/operations.json", "[\n  {\"op\": \"add\", \"path\": \"/data/added\", \"value\": \"héllo\"}\n]\n"),
        ("my app/vars.env", "ONE=こんにちは\nTWO=2\n"),
        ("my app/motd.txt", "γεια\n"),
        ("cluster/app.yaml", &flux_kustomization("app", &format!("  path: ./my app\n{variables}"))),
        ("cluster/release.yaml", &flux_object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", &chart)),
        ("cluster/其他 1.yaml", &flux_kustomization("loose", "  path: ./loose\n")),
        ("cluster/hidden.yaml", &config_map("hidden", "a: b")),
        ("cluster/.krmignore", "hidden.yaml\n"),
        ("loose/wanted 一.yml", &config_map("kept", "a: नमस्ते")),
        ("loose/not this.yaml", &config_map("unwanted", "a: b")),
        ("loose/capitals.YAML", &config_map("capitals", "a: b")),
        (".sourceignore", "not this.yaml\n"),
        (".forelook.yaml", settings),
        ("made elsewhere.YAML", &config_map("supplied", "A: Բարեւ")),
    ]);
    sandbox.git("init -q -b main");
    sandbox.commit();
    sandbox
}

/// The objects as JSON, in which line endings and quoting do not show.
#[track_caller]
fn objects(outcome: Outcome) -> String {
    let documents = forelook_yaml::parse_all(&outcome.succeeded(), Dialect::Kubernetes).unwrap();
    json::to_string(&documents.into_iter().map(|document| document.value).collect(), json::Format::COMPACT)
}

#[test]
fn names_and_text_may_be_in_any_script() {
    let sandbox = repository();
    let (from_chart, from_app) = ("مرحبا 你好 первая вторая", "안녕 héllo こんにちは γεια");
    let from_all = format!("مرحبا שלום {from_app} Բարեւ สวัสดี नमस्ते");
    for (command, words) in [(TEMPLATE, from_chart), (KUSTOMIZE, from_app), (BUILD, &from_all)] {
        let printed = objects(sandbox.run(command));
        assert!(words.split(' ').all(|word| printed.contains(word)), "{printed}");
        assert!(!["draft", "hidden", "unwanted", "capitals"].iter().any(|name| printed.contains(name)), "{printed}");
    }
    sandbox.edit("loose/wanted 一.yml", "नमस्ते", "வணக்கம்");
    let report = sandbox.run(DIFF).stdout;
    assert!(report.contains("नमस्ते → வணக்கம்"), "{report}");
}

#[test]
fn each_way_to_save_a_file_gives_what_the_original_program_gives() {
    let (sandbox, mut faults) = (repository(), Vec::new());
    for (file, commands, expectations) in MATRIX {
        let text = std::fs::read_to_string(sandbox.path(file)).unwrap();
        for command in *commands {
            let clean = objects(sandbox.run(command));
            for ((form, save), &then) in FORMS.iter().zip(expectations) {
                sandbox.write(file, save(&text));
                let outcome = sandbox.run(command);
                let (code, printed) = (outcome.code, if outcome.code == 0 { objects(outcome) } else { outcome.stderr });
                let (is_right, exit_code_of_diff) = match then {
                    Same => (printed == clean, 0),
                    Gains(part) => (code == 0 && printed.contains(part) && !clean.contains(part), 2),
                    Loses(part) => (code == 0 && !printed.contains(part) && clean.contains(part), 2),
                    Refused(cause) => (code == 1 && printed.contains(cause), 1),
                };
                if !is_right {
                    faults.push(format!("{} of {file} with {form}: {printed}", command[0]));
                } else if *command == BUILD && sandbox.run(DIFF).code != exit_code_of_diff {
                    faults.push(format!("diff of {file} with {form} does not exit with {exit_code_of_diff}"));
                }
            }
            sandbox.write(file, &text);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn flux_reads_only_the_first_document_of_values() {
    let sandbox = repository();
    sandbox.write("more values.yaml", "a: from-file\n---\nb: passed-over\n");
    sandbox.write("cluster/values.yaml", config_map("values", r#"values.yaml: "c: from-map\n---\nd: passed-over\n""#));
    sandbox.edit("cluster/release.yaml", "  chart:\n", "  valuesFrom: [{kind: ConfigMap, name: values}]\n  chart:\n");
    let printed = sandbox.run(&[BUILD, &["hr"]].concat()).succeeded();
    assert!(printed.contains(r#"{"a":"from-file","c":"from-map"}"#), "{printed}");
}

#[test]
fn set_file_refuses_what_it_would_garble() {
    let sandbox = repository();
    sandbox.write("key.txt", utf16("text"));
    let refusal = sandbox.run(&[TEMPLATE, &["--set-file", "key=key.txt"]].concat()).failed();
    assert!(refusal.contains("`key.txt` is not UTF-8"), "{refusal}");
}
