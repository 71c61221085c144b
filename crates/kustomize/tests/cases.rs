//! Runs every case in `cases/*.txt`.
//!
//! A case is `== title`, then its files as `-- path`, then `-- output` with what kustomize prints, or `-- error`
//! with our message. scripts/record_kustomize_cases.py fills in the output.

use forelook_kustomize::{LocalOnly, Options, build};
use forelook_tree::Files;

/// The heading and the body of each section that starts with `mark`.
fn sections(text: &str, mark: &str) -> Vec<(String, String)> {
    let mut sections: Vec<(String, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        match line.strip_prefix(mark) {
            Some(heading) => sections.push((heading.trim().into(), String::new())),
            None => sections.last_mut().expect("a heading comes first").1.push_str(line),
        }
    }
    sections
}

fn outcome(files: Files) -> (&'static str, String) {
    match build(&files, "", &Options { root_only: true, legacy_order: true, ..Options::default() }, &LocalOnly) {
        Ok(objects) => (
            "output",
            objects.iter().map(|object| forelook_yaml::to_yaml(&object.value)).collect::<Vec<_>>().join("---\n"),
        ),
        Err(error) => {
            let notes = error.notes().iter().map(|note| format!("\n{} at {}", note.text, note.location));
            ("error", notes.fold(error.to_string(), |text, note| text + &note))
        }
    }
}

#[test]
fn every_case_gives_what_is_recorded() {
    let (mut count, mut failures) = (0, Vec::new());
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        for (title, body) in sections(&std::fs::read_to_string(entry.unwrap().path()).unwrap(), "== ") {
            let mut files = sections(&body, "-- ");
            let (expected_ending, expected) = files.pop().unwrap();
            let (ending, actual) = outcome(files.into_iter().collect());
            if (ending, actual.trim_end()) != (&expected_ending, expected.trim_end()) {
                failures.push(format!("== {title}\n-- expected {expected_ending}\n{expected}-- {ending}\n{actual}\n"));
            }
            count += 1;
        }
    }
    assert!(count > 0 && failures.is_empty(), "{} of {count} cases differ:\n{}", failures.len(), failures.concat());
}
