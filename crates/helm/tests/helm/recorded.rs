//! Cases whose answers come from Helm 4.2. `scripts/record_helm_cases.py` records them, and describes the formats.

use base64::prelude::*;
use forelook_helm::{Chart, Error};
use forelook_template::limits::MAX_STACK_BYTES;
use forelook_tree::{Files, MemoryTree};
use forelook_yaml::json;

use crate::{CHART_YAML, chart, options, rendered, texts};

fn evaluate(template: &str) -> Result<String, Error> {
    let call = r#"{{ include "top/templates/_case" (omit . "") | b64enc | print "key: ." }}"#;
    let chart = chart(&[("templates/_case", template), ("templates/a.yaml", call)]);
    let rendered = rendered(&chart, include_str!("../cases/values.json"), &options())?;
    Ok(String::from_utf8_lossy(&BASE64_STANDARD.decode(&texts(&rendered)[0]["key: .".len()..]).unwrap()).into())
}

#[test]
fn expressions_give_what_helm_gives() {
    let lines =
        include_str!("../cases/expressions.txt").lines().filter(|line| !line.is_empty() && !line.starts_with("##"));
    let compare = |case: &[&str]| {
        let (expected, actual) = (json::parse(&case[1]["= ".len()..]).unwrap(), evaluate(case[0]));
        (actual.as_deref().ok() != expected.as_str()).then(|| format!("{}\n{}\ngave {actual:?}\n\n", case[0], case[1]))
    };
    let run = move || String::from_iter(Vec::from_iter(lines).chunks(2).filter_map(compare));
    let mismatches = std::thread::Builder::new().stack_size(2 * MAX_STACK_BYTES).spawn(run).unwrap().join().unwrap();
    assert!(mismatches.is_empty(), "{mismatches}");
}

fn output(files: &[(&str, String)]) -> Result<String, Error> {
    let mut tree = MemoryTree::default();
    tree.insert("chart/Chart.yaml", CHART_YAML);
    files.iter().for_each(|(path, text)| tree.insert(*path, text.clone()));
    let values = files.iter().find(|(path, _)| *path == "values.yaml").map_or("", |(_, text)| text);
    let rendered = rendered(&Chart::from_directory(&Files::new(tree), "chart")?, values, &options())?;
    let crds = rendered.crds.iter().map(|file| (file.path.as_str(), &file.content));
    let manifests =
        rendered.manifests.iter().chain(&rendered.hooks).map(|manifest| (manifest.template.as_str(), &manifest.text));
    Ok(crds
        .chain(manifests)
        .map(|(source, text)| format!("---\n# Source: {source}\n{}\n", String::from_utf8_lossy(text)))
        .collect())
}

#[test]
fn charts_give_what_helm_gives() {
    let content =
        |text: &str| Vec::from_iter(text.lines().map(str::trim_end).filter(|line| !line.is_empty())).join("\n");
    for case in include_str!("../cases/charts.txt").split("\n== ") {
        let mut parts =
            Vec::from_iter(case.split("\n-- ").map(|part| part.split_once('\n').unwrap_or((part, "")))).into_iter();
        let (title, (verdict, expected)) = (parts.next().unwrap().0, parts.next_back().unwrap());
        let actual = output(&Vec::from_iter(parts.map(|(path, text)| (path, format!("{text}\n")))));
        match verdict {
            "error" => assert!(actual.is_err(), "{title}: {actual:?}"),
            _ => assert_eq!(content(&actual.expect(title)), content(expected), "{title}"),
        }
    }
}
