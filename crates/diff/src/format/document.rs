//! Values as lines of YAML to read. Unlike go-yaml, it writes every multi-line string as a block.

use forelook_yaml::{Value, to_yaml_unfolded};

use crate::compare::crd;
use crate::report::Change;

pub fn lines(value: &Value) -> Vec<String> {
    let mut out = Vec::new();
    write(&mut out, value, String::new(), 0);
    out
}

/// The old and the new object, with digests for a CRD's schemas.
pub fn of_change(change: &Change) -> [Vec<String>; 2] {
    change.objects.each_ref().map(|object| match object {
        Some(object) if change.id.kind == crd::KIND => lines(&crd::outline(object)),
        Some(object) => lines(object),
        None => Vec::new(),
    })
}

/// The value as one line, if it is a scalar or empty.
pub fn inline(value: &Value) -> Option<String> {
    let is_block = !value.items().is_empty() || !value.entries().is_empty() || value.text().contains('\n');
    (!is_block).then(|| to_yaml_unfolded(value).trim_end_matches('\n').replace('\n', " "))
}

/// `lead` is what the first line starts with, and `indent` is the column of further lines.
fn write(out: &mut Vec<String>, value: &Value, mut lead: String, indent: usize) {
    let margin = " ".repeat(indent);
    if let Some(text) = inline(value) {
        out.push(lead + &text);
    } else if let Some(text) = value.as_str() {
        out.push(lead + if text.ends_with('\n') { "|" } else { "|-" });
        let margin = if indent == 0 { "  " } else { &margin };
        out.extend(
            text.split_terminator('\n').map(|line| format!("{}{line}", if line.is_empty() { "" } else { margin })),
        );
    } else {
        if lead.ends_with(": ") {
            out.push(lead.trim_end().into());
            lead.clone_from(&margin);
        }
        let items = value.items().iter().map(|item| ("- ".to_owned(), item));
        let key = |key: &str| inline(&key.into()).unwrap_or_else(|| format!("{key:?}"));
        for (label, inner) in items.chain(value.entries().iter().map(|(name, entry)| (key(name) + ": ", entry))) {
            write(out, inner, std::mem::replace(&mut lead, margin.clone()) + &label, indent + 2);
        }
    }
}
