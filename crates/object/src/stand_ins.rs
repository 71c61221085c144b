//! How a preview marks the values that it made up or could not know.

/// Lists the fields of an object that hold a stand-in for a random value.
pub const ANNOTATION: &str = "forelook/stand-ins";

pub const PLACEHOLDER_START: &str = "..PLACEHOLDER_";

/// What is left of a placeholder even after `${NAME//./-}`.
pub const PLACEHOLDER_WORD: &str = "PLACEHOLDER_";

/// Where `text` has placeholders, even those whose dots have become dashes.
pub fn placeholders_in(text: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    text.match_indices(PLACEHOLDER_WORD).filter_map(|(at, _)| {
        let start =
            at.checked_sub(2).filter(|start| text.as_bytes()[*start..at].iter().all(|it| b".-".contains(it)))?;
        let length = text[at..].find(if text[..at].ends_with('.') { ".." } else { "--" });
        Some(start..length.map_or(text.len(), |length| at + length + 2))
    })
}
