//! Whether an edit changes what the API server stores, which fills in defaults and reads amounts as numbers.

use forelook_object::{Quantity, Step};
use forelook_yaml::Value;

use crate::FieldChange;

/// Defaults of pod templates and of immutable fields, by the name of the field.
const DEFAULTS: &[(&str, &str)] = &[
    ("apiGroup", "rbac.authorization.k8s.io"),
    ("apiVersion", "v1"),
    ("completionMode", "NonIndexed"),
    ("dnsPolicy", "ClusterFirst"),
    ("kind", "PersistentVolumeClaim"),
    ("podManagementPolicy", "OrderedReady"),
    ("protocol", "TCP"),
    ("reclaimPolicy", "Delete"),
    ("schedulerName", "default-scheduler"),
    ("scheme", "HTTP"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("type", "Opaque"),
    ("volumeBindingMode", "Immediate"),
    ("volumeMode", "Filesystem"),
];

/// Fields that are stored alike whether they are absent, empty or false.
const OMITTED_WHEN_ZERO: &[&str] =
    &["annotations", "hostIPC", "hostNetwork", "hostPID", "labels", "nodeSelector", "readOnly", "resources", "value"];

pub fn takes_effect(change: &FieldChange) -> bool {
    let is_field = |step: &Step, wanted: &str| matches!(step, Step::Field(name) if name == wanted);
    let Some((Step::Field(name), parents)) = change.path.0.split_last() else { return true };
    let is_in = |field| parents.iter().any(|step| is_field(step, field));
    match change.edit.sides() {
        [Some(old), Some(new)] if is_in("resources") && Quantity::of(old).is_some() => {
            Quantity::of(old) != Quantity::of(new)
        }
        _ if ["labels", "annotations", "matchLabels", "parameters", "data"].into_iter().any(is_in) => true,
        sides => !sides.into_iter().flatten().all(|value| is_default(name, value)),
    }
}

fn is_default(field: &str, value: &Value) -> bool {
    let is_zero_omitted = OMITTED_WHEN_ZERO.contains(&field);
    match value {
        Value::Null => true,
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty() && is_zero_omitted,
        Value::Bool(flag) => !flag && is_zero_omitted,
        Value::Str(text) => text.is_empty() && is_zero_omitted || DEFAULTS.contains(&(field, text)),
        other => (field, other) == ("terminationGracePeriodSeconds", &Value::Int(30)),
    }
}
