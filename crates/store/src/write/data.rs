//! The text that a Unit may hold.

use forelook_bundle::MAX_PART_SIZE;
use forelook_merge::Format;

use crate::error::{Result, invalid};

/// Refuses text that a Unit of this format cannot hold.
pub fn check_data(format: Format, text: &str) -> Result<()> {
    if text.len() > MAX_PART_SIZE || text.contains('\0') {
        return Err(invalid(format!("a Unit holds up to {} MiB of text, with no NUL", MAX_PART_SIZE >> 20)));
    }
    for document in &forelook_merge::parse(format, text)? {
        forelook_bundle::check_storable(document, text).map_err(|flaw| invalid(format!("it {flaw}")))?;
        let identity = [&document["apiVersion"], &document["kind"], &document["metadata"]["name"]];
        if format == Format::Kubernetes && identity.iter().any(|field| field.text().is_empty()) {
            return Err(invalid("each object needs an apiVersion, a kind and a name"));
        }
    }
    Ok(())
}
