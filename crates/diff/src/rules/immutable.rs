//! Updates that the API server refuses, or that cost data.

use forelook_object::{Quantity, Role, value_at};
use forelook_yaml::Value;

use super::effect::takes_effect;
use super::{Examiner, MOST_NAMED, data, policy};
use crate::compare::crd;
use crate::compare::delta::Delta;
use crate::format::words::{first_lines, short_id, some_of};
use crate::report::{Consequence, ConsequenceKind};
use crate::{Edit, FieldChange};

const RBAC: &str = "rbac.authorization.k8s.io";
const CLAIM_SIZE: &str = "spec.resources.requests.storage";

/// Group, kind, and the fields that cannot change once the object exists.
const IMMUTABLE: &[(&str, &str, &[&str])] = &[
    ("", "PersistentVolume", &["spec.csi", "spec.hostPath", "spec.local", "spec.nfs", "spec.volumeMode"]),
    ("", "PersistentVolumeClaim", &["spec.accessModes", "spec.selector", "spec.volumeMode"]),
    ("", "PersistentVolumeClaim", &["spec.dataSource", "spec.dataSourceRef"]),
    ("", "Secret", &["type"]),
    ("apiextensions.k8s.io", crd::KIND, &["spec.scope", "spec.names.kind"]),
    ("apps", "DaemonSet", &["spec.selector"]),
    ("apps", "Deployment", &["spec.selector"]),
    ("apps", "ReplicaSet", &["spec.selector"]),
    ("apps", "StatefulSet", &["spec.selector", "spec.serviceName"]),
    ("apps", "StatefulSet", &["spec.podManagementPolicy", "spec.volumeClaimTemplates"]),
    ("batch", "Job", &["spec.template", "spec.selector", "spec.completionMode", "spec.podFailurePolicy"]),
    ("networking.k8s.io", "IngressClass", &["spec.controller"]),
    ("node.k8s.io", "RuntimeClass", &["handler"]),
    (RBAC, "ClusterRoleBinding", &["roleRef"]),
    (RBAC, "RoleBinding", &["roleRef"]),
    ("scheduling.k8s.io", "PriorityClass", &["value"]),
    ("storage.k8s.io", "StorageClass", &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]),
];

/// Core kinds' fields that the cluster fills in, so that only two stated values are known to differ.
const IMMUTABLE_ONCE_SET: &[(&str, &str)] = &[
    ("PersistentVolumeClaim", "spec.storageClassName"),
    ("PersistentVolumeClaim", "spec.volumeName"),
    ("Service", "spec.clusterIP"),
    ("Service", "spec.loadBalancerClass"),
];

impl Examiner<'_, '_> {
    pub(super) fn refusals(&mut self, delta: &mut Delta) {
        if delta.caveat.is_some() {
            return;
        }
        if !delta.malformed_keys.is_empty() {
            let message = format!("{} will be refused, and the apply will fail", delta.id);
            let keys = format!("not a string, or not base64: {}", some_of(&delta.malformed_keys, MOST_NAMED));
            self.report(Consequence::new(ConsequenceKind::Invalid, &delta.id, message).with([keys]));
        }
        // Helm deletes a hook before it creates it again.
        let Some([old, new]) = delta.both().filter(|_| delta.role() != Role::Hook && delta.previous_name().is_none())
        else {
            return;
        };
        if delta.id.kind == crd::KIND {
            self.lost_versions(delta, old, new);
        }
        self.scale_down(delta, old, new);
        let frozen = delta.fields.iter().filter(|field| is_immutable(delta, field, [old, new]) && takes_effect(field));
        let fields = first_lines(frozen.map(describe).collect(), MOST_NAMED);
        if !fields.is_empty() {
            self.immutable_fields(delta, fields);
            delta.is_significant = true;
        }
    }

    fn immutable_fields(&mut self, delta: &mut Delta, fields: Vec<String>) {
        let (owner, name) = (delta.latest.producer, short_id(&delta.id));
        if policy::is_forced(owner, &delta.latest.object.value) {
            let message =
                format!("{name} will be deleted and created again: force is on and an immutable field changes");
            self.report(Consequence::new(ConsequenceKind::Recreate, &delta.id, message).with(fields));
            if let Some(Some(stake)) = delta.pair[0].as_ref().map(|old| self.stake(&delta.id, old.object))
                && stake.is_lost
            {
                let message = format!("{} will be deleted and created again", stake.label);
                let why = ["force is on and an immutable field changes".into()].into_iter().chain(stake.detail);
                self.report(Consequence::new(ConsequenceKind::DataLoss, &delta.id, message).with(why));
            }
        } else {
            let expires = !delta.latest.object.value["spec"]["ttlSecondsAfterFinished"].is_null();
            let message = format!("{name} cannot be updated, so the apply will fail");
            let exception = expires.then(|| "unless the Job has already expired".into());
            self.report(Consequence::new(ConsequenceKind::Immutable, &delta.id, message).with(fields).with(exception));
            delta.caveat = Some("the apply fails".into());
        }
    }

    fn lost_versions(&mut self, delta: &Delta, old: &Value, new: &Value) {
        for version in crd::versions(old) {
            let (what, outcome) = match crd::version(new, &version["name"]) {
                None if version["storage"].is_true() => {
                    ("drops", "objects are stored in it, so the apply will be rejected")
                }
                None => ("drops", "the apply will be rejected if status.storedVersions still lists it"),
                Some(now) if version["served"].is_true() && !now["served"].is_true() => {
                    ("stops serving", "manifests and clients that use it will fail")
                }
                Some(_) => continue,
            };
            let message = format!("{} {what} version {}", short_id(&delta.id), version["name"].text());
            self.report(Consequence::new(ConsequenceKind::CrdVersion, &delta.id, message).with([outcome.into()]));
        }
    }

    fn scale_down(&mut self, delta: &Delta, old: &Value, new: &Value) {
        if let [Some(from), Some(to)] = [old, new].map(|side| side["spec"]["replicas"].as_int())
            && to < from
            && data::deletes_claims(new, "whenScaled")
        {
            let message = format!("{} scales from {from} to {to} and deletes the other replicas' PVCs", delta.id);
            let why = "persistentVolumeClaimRetentionPolicy.whenScaled is Delete".into();
            self.report(Consequence::new(ConsequenceKind::DataLoss, &delta.id, message).with([why]));
        }
    }
}

fn is_immutable(delta: &Delta, field: &FieldChange, [old, new]: [&Value; 2]) -> bool {
    let (group, kind) = (delta.id.group.as_str(), delta.id.kind.as_str());
    let is_under = |path: &&str| field.path.below(path).is_some();
    if IMMUTABLE.iter().any(|row| (row.0, row.1) == (group, kind) && row.2.iter().any(is_under)) {
        return true;
    }
    let stated = field.edit.sides().map(|side| side.and_then(Value::as_str).filter(|text| !text.is_empty()));
    match (group, kind) {
        ("", "ConfigMap" | "Secret") => {
            old["immutable"].is_true() && ["data", "binaryData", "immutable"].iter().any(is_under)
        }
        ("", "PersistentVolumeClaim") if is_under(&CLAIM_SIZE) => {
            matches!([old, new].map(|claim| Quantity::of(value_at(claim, CLAIM_SIZE))), [Some(a), Some(b)] if b < a)
        }
        ("", "Service") if [old, new].iter().any(|it| it["spec"]["type"].text() == "ExternalName") => false,
        ("", "Service") if is_under(&"spec.clusterIP") && stated[1] == Some("None") => true,
        ("", _) => {
            stated.iter().all(Option::is_some) && IMMUTABLE_ONCE_SET.iter().any(|row| row.0 == kind && is_under(&row.1))
        }
        _ => false,
    }
}

fn describe(field: &FieldChange) -> String {
    match &field.edit {
        Edit::Replaced(Value::Str(old), Value::Str(new)) if old.len() + new.len() < 100 => {
            format!("{}: {old} → {new}", field.path)
        }
        _ => field.path.to_string(),
    }
}
