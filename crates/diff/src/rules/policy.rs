//! When Flux's controllers delete, skip or force an object.

use forelook_object::flux::{APPLY_IGNORED, APPLY_ONCE, HELM_KEEP, Marker, carries};
use forelook_object::{Object, Producer, Role};
use forelook_yaml::Value;

use crate::compare::roster::{Roster, shown_id};

const PRUNE_DISABLED: Marker = ("kustomize.toolkit.fluxcd.io/prune", "disabled");
const RECONCILE_DISABLED: Marker = ("kustomize.toolkit.fluxcd.io/reconcile", "disabled");
const FORCE_ENABLED: Marker = ("kustomize.toolkit.fluxcd.io/force", "enabled");
const OPERATOR_PRUNE_DISABLED: Marker = ("fluxcd.controlplane.io/prune", "disabled");
const OPERATOR_FORCE_ENABLED: Marker = ("fluxcd.controlplane.io/force", "enabled");

/// The first of `markers` that the object carries, as `key: value`.
fn marked(object: &Value, markers: &[Marker]) -> Option<String> {
    markers.iter().find(|marker| carries(object, **marker)).map(|(key, value)| format!("{key}: {value}"))
}

/// The annotation that stops `owner` from deleting an object.
pub fn keep_annotation(owner: &Producer) -> Option<String> {
    let (key, value) = match owner.id.kind.as_str() {
        "Manifest" => return None,
        "Kustomization" => PRUNE_DISABLED,
        "HelmRelease" => HELM_KEEP,
        _ => OPERATOR_PRUNE_DISABLED,
    };
    Some(format!("{key}: {value}"))
}

/// Why an object that `owner` no longer renders stays in the cluster, or `None` if it is deleted.
///
/// If `owner` is removed too, it deletes nothing unless it is deleted itself, and so on upwards.
pub fn reason_kept<'c>(roster: &Roster<'c>, owner: &'c Producer, object: &'c Object) -> Option<String> {
    let mut child = None;
    let ancestors = roster.base.ancestors(&owner.id);
    for (owner, object) in std::iter::once((owner, object)).chain(ancestors) {
        let successor = roster.head.producer(&owner.id);
        if let Some(reason) = reason_kept_by(owner, successor, object) {
            return Some(child.map_or(reason.clone(), |child| format!("{} stays ({reason})", shown_id(child))));
        }
        if successor.is_some() {
            break;
        }
        child = Some(owner);
    }
    None
}

/// `successor` is `owner` after the change, unless it is removed.
pub fn reason_kept_by(owner: &Producer, successor: Option<&Producer>, object: &Object) -> Option<String> {
    let spec = &successor.unwrap_or(owner).declaration.value["spec"];
    match (owner.id.kind.as_str(), object.role) {
        ("Kustomization" | "HelmRelease", _) if spec["suspend"].is_true() => Some("its owner is suspended".into()),
        ("HelmRelease", Role::ChartCrd) => Some("Helm never deletes a chart's crds/".into()),
        ("HelmRelease", Role::Hook) => Some("Helm does not track hooks".into()),
        ("HelmRelease", Role::Applied) => marked(&object.value, &[HELM_KEEP]),
        ("Kustomization", _) => {
            marked(&object.value, &[PRUNE_DISABLED, RECONCILE_DISABLED, APPLY_IGNORED]).or_else(|| {
                match if successor.is_some() { "" } else { spec["deletionPolicy"].text() } {
                    "Delete" | "WaitForTermination" => None,
                    "Orphan" => Some("deletionPolicy is Orphan".into()),
                    _ => (!spec["prune"].is_true()).then(|| "prune is off".into()),
                }
            })
        }
        _ => marked(&object.value, &[OPERATOR_PRUNE_DISABLED]),
    }
}

/// Why `owner` deletes an object that it no longer renders.
pub fn reason_deleted(roster: &Roster, owner: &Producer) -> String {
    let is_removed = roster.head.producer(&owner.id).is_none();
    match (owner.id.kind.as_str(), owner.declaration.value["spec"]["deletionPolicy"].text()) {
        ("Manifest", _) => "only `tazuna apply --sync --prune` deletes it".into(),
        ("HelmRelease", _) if is_removed => format!("{} is uninstalled", shown_id(owner)),
        ("HelmRelease", _) => format!("{} no longer renders it", shown_id(owner)),
        (_, "Delete") if is_removed => "deletionPolicy is Delete".into(),
        (_, "WaitForTermination") if is_removed => "deletionPolicy is WaitForTermination".into(),
        _ => "prune is on".into(),
    }
}

/// Why `owner` does not apply an object that is new or, if it `exists`, changed.
pub fn reason_skipped(owner: &Producer, is_upgrade: bool, object: &Object, exists: bool) -> Option<String> {
    let (action, default_policy) = if is_upgrade { ("upgrade", "Skip") } else { ("install", "Create") };
    let settings = &owner.declaration.value["spec"][action];
    match (owner.id.kind.as_str(), object.role) {
        ("HelmRelease", Role::ChartCrd) => {
            let is_skipped = settings["skipCRDs"].is_true();
            match settings["crds"].as_str().unwrap_or(if is_skipped { "Skip" } else { default_policy }) {
                "Skip" => Some(format!("{action}.crds is Skip")),
                "Create" if exists => Some(format!("{action}.crds is Create")),
                _ => None,
            }
        }
        ("HelmRelease", Role::Hook) if settings["disableHooks"].is_true() => {
            Some(format!("{action}.disableHooks is set"))
        }
        ("HelmRelease", Role::Hook) if is_upgrade && runs_on(object, "install") && !runs_on(object, "upgrade") => {
            Some("the hook runs on install only".into())
        }
        ("Kustomization", _) => reason_passed_over(&object.value, exists),
        _ => None,
    }
}

/// The mark for which a Kustomization leaves an object alone.
pub fn reason_passed_over(object: &Value, exists: bool) -> Option<String> {
    marked(object, &[RECONCILE_DISABLED, APPLY_IGNORED]).or_else(|| marked(object, &[APPLY_ONCE]).filter(|_| exists))
}

/// Whether a hook runs before or after `action`.
pub fn runs_on(hook: &Object, action: &str) -> bool {
    hook.value["metadata"]["annotations"]["helm.sh/hook"].text().split(',').any(|event| event.trim().ends_with(action))
}

/// Whether `owner` deletes and recreates an object that cannot be updated. Helm's own `force` only replaces it.
pub fn is_forced(owner: &Producer, object: &Value) -> bool {
    match owner.id.kind.as_str() {
        "HelmRelease" => false,
        "Kustomization" => {
            owner.declaration.value["spec"]["force"].is_true() || marked(object, &[FORCE_ENABLED]).is_some()
        }
        _ => marked(object, &[OPERATOR_FORCE_ENABLED]).is_some(),
    }
}
