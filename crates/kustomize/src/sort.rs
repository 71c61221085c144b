//! The order of the output.

use std::cmp::Ordering;

use forelook_yaml::Value;

use crate::error::{Result, fail};
use crate::id::Gvk;
use crate::resource::Resource;

const FIRST: [&str; 22] = [
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

fn rank(kind: &str, first: &[&str], last: &[&str]) -> usize {
    let position = |kinds: &[&str]| kinds.iter().rposition(|&candidate| candidate == kind);
    position(last).map(|index| first.len() + 1 + index).or_else(|| position(first)).unwrap_or(first.len())
}

fn or<'a>(part: &'a str, placeholder: &'a str) -> &'a str {
    if part.is_empty() { placeholder } else { part }
}

/// kustomize compares the parts joined, so the separators take part in the order.
fn compare_joined<const N: usize>(a: [&str; N], b: [&str; N]) -> Ordering {
    a.into_iter().flat_map(str::bytes).cmp(b.into_iter().flat_map(str::bytes))
}

fn kind_parts(gvk: &Gvk) -> [&str; 5] {
    [or(&gvk.group, "~G"), "_", or(&gvk.version, "~V"), "_", or(&gvk.kind, "~K")]
}

/// The order of field specs.
pub fn compare_kinds(a: &Gvk, b: &Gvk) -> Ordering {
    if a == b {
        return Ordering::Equal;
    }
    let by_rank = rank(&a.kind, &FIRST, &LAST).cmp(&rank(&b.kind, &FIRST, &LAST));
    by_rank.then_with(|| compare_joined(kind_parts(a), kind_parts(b)))
}

/// Sorts by a kustomization's `sortOptions`, or without them in the legacy order if `by_default`.
pub fn sort(resources: &mut [Resource], options: &Value, by_default: bool) -> Result<()> {
    let custom = &options["legacySortOptions"];
    match options["order"].text() {
        _ if options.is_null() && !by_default => {}
        _ if options.is_null() => sort_legacy(resources, &FIRST, &LAST),
        "legacy" if custom.is_null() => sort_legacy(resources, &FIRST, &LAST),
        "legacy" => {
            let kinds = |field| custom[field].items().iter().map(Value::text).collect::<Vec<_>>();
            sort_legacy(resources, &kinds("orderFirst"), &kinds("orderLast"));
        }
        "fifo" if custom.is_null() => {}
        "fifo" => fail!("`legacySortOptions` needs `order: legacy`"),
        _ => fail!("`sortOptions.order` must be `legacy` or `fifo`"),
    }
    Ok(())
}

fn sort_legacy(resources: &mut [Resource], first: &[&str], last: &[&str]) {
    resources.sort_by_cached_key(|resource| {
        let id = resource.id();
        let is_core_namespace = id.kind == "Namespace" && id.group.is_empty();
        let name = [or(id.namespace, "~X"), "|", or(id.name, "~N")].concat();
        (rank(id.kind, first, last), !is_core_namespace, kind_parts(resource.gvk()).concat(), name)
    });
}
