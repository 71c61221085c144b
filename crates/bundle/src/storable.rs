//! What no Unit may hold: a Secret, and what a preview has made up.

use forelook_object::ObjectId;
use forelook_object::stand_ins::{self, placeholders_in};
use forelook_yaml::{Dialect, Value};

use crate::names::is_secret;

pub(crate) const FROM_A_PREVIEW: &str =
    "from `forelook build`, which must not reach a cluster; render with `--for-apply`";
const NO_SECRETS: &str = "and the store holds no Secrets";

/// Refuses a document of `text` that may not be stored. The error has no subject.
pub fn check_storable(document: &Value, text: &str) -> Result<(), String> {
    if is_secret(document) {
        return Err(format!("is the {}, {NO_SECRETS}", ObjectId::of(document)));
    }
    if is_anywhere(document, &|value| is_filled_secret(value) || spells_a_secret(value.text())) {
        return Err(format!("has a Secret inside, {NO_SECRETS}; take it out, and apply it another way"));
    }
    if let Some(paths) = document["metadata"]["annotations"].get(stand_ins::ANNOTATION) {
        return Err(format!("holds a stand-in ({}) {FROM_A_PREVIEW}", paths.text()));
    }
    let is_marked = |text: &str| placeholders_in(text).next().is_some();
    let has_mark = |value: &Value| is_marked(value.text()) || value.entries().iter().any(|(key, _)| is_marked(key));
    if text.contains(stand_ins::PLACEHOLDER_WORD) && is_anywhere(document, &has_mark) {
        return Err(format!("holds a placeholder {FROM_A_PREVIEW}"));
    }
    Ok(())
}

fn is_anywhere(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    test(value)
        || value.items().iter().any(|item| is_anywhere(item, test))
        || value.entries().iter().any(|(_, entry)| is_anywhere(entry, test))
}

/// A reference to a Secret has its kind too, but no data.
fn is_filled_secret(value: &Value) -> bool {
    is_secret(value) && ["data", "stringData"].iter().any(|key| !value[key].entries().is_empty())
}

/// A ConfigMap or a patch may carry a manifest as text.
fn spells_a_secret(text: &str) -> bool {
    let documents = || forelook_yaml::parse_all(text, Dialect::Kubernetes).unwrap_or_default();
    text.contains("Secret") && documents().iter().any(|document| is_anywhere(&document.value, &is_filled_secret))
}
