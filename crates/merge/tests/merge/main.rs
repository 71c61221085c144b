mod edits;
mod formats;
mod kubernetes;
mod model;
mod properties;
mod selectors;

use forelook_merge::{Change, Format, Merge, Merged, Schemas};

fn merge_allowing(format: Format, [base, local, source]: [&str; 3], allows: &dyn Fn(&Change) -> bool) -> Merged {
    Merge { format, base: Some(base), local, source, schemas: &Schemas::default(), allows }.run().unwrap()
}

fn merge(format: Format, texts: [&str; 3]) -> Merged {
    merge_allowing(format, texts, &|_| true)
}

fn conflicts(merged: &Merged) -> Vec<String> {
    merged.conflicts.iter().map(|conflict| format!("{:?} {}", conflict.reason, conflict.change.place)).collect()
}

/// Each replacement must apply.
type Edits<'a> = &'a [(&'a str, &'a str)];

#[track_caller]
fn edited(text: &str, edits: Edits) -> String {
    edits.iter().fold(text.into(), |text, (old, new)| {
        assert!(text.contains(old), "no {old:?} in\n{text}");
        text.replacen(old, new, 1)
    })
}

/// Asserts that the merge is the base with both sides' edits.
#[track_caller]
fn both_apply(format: Format, base: &str, local: Edits, source: Edits) {
    gives(format, base, local, source, &edited(&edited(base, source), local));
}

#[track_caller]
fn gives(format: Format, base: &str, local: Edits, source: Edits, expected: &str) {
    let source = edited(base, source);
    let merged = merge(format, [base, &edited(base, local), &source]);
    assert_eq!((merged.text.as_str(), conflicts(&merged)), (expected, Vec::new()));
    assert_eq!(merge(format, [base, expected, &source]), merged, "a second merge differs");
}

/// Asserts that the local text stays, with one conflict.
#[track_caller]
fn clash(format: Format, base: &str, local: Edits, source: Edits, conflict: &str) {
    let local = edited(base, local);
    let merged = merge(format, [base, &local, &edited(base, source)]);
    assert_eq!((conflicts(&merged), merged.text), (vec![conflict.to_owned()], local));
}
