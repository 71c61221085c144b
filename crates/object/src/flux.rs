//! What Flux's controllers make of an object's fields, where a render and a report must agree.

use forelook_yaml::Value;
use sha2::{Digest, Sha256};

use crate::ObjectId;

const MAX_RELEASE_NAME_LENGTH: usize = 53;

/// A label or annotation, and its value.
pub type Marker = (&'static str, &'static str);

pub const APPLY_IGNORED: Marker = ("kustomize.toolkit.fluxcd.io/ssa", "Ignore");
pub const APPLY_ONCE: Marker = ("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
pub const HELM_KEEP: Marker = ("helm.sh/resource-policy", "keep");

pub fn carries(object: &Value, (key, value): Marker) -> bool {
    // Helm reads annotations only.
    let places = if key == HELM_KEEP.0 { &["annotations"][..] } else { &["annotations", "labels"] };
    places.iter().any(|place| object["metadata"][place][key].text().trim().eq_ignore_ascii_case(value))
}

/// What Helm calls a HelmRelease's release.
pub fn release_name(id: &ObjectId, spec: &Value) -> String {
    let name = match (spec["releaseName"].text(), spec["targetNamespace"].text()) {
        ("", "") => id.name.to_string(),
        ("", target) => format!("{target}-{}", id.name),
        (given, _) => given.into(),
    };
    if name.len() <= MAX_RELEASE_NAME_LENGTH {
        return name;
    }
    let digits = hex::encode(&Sha256::digest(&name)[..6]);
    format!("{}-{digits}", &name[..name.floor_char_boundary(40)])
}
