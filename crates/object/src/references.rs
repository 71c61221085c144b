//! The objects that an object names, and where a workload keeps its pods.

mod table;

use forelook_yaml::Value;
use table::{Form, Rule};

use crate::{ObjectId, split_api_version, value_at};

/// A field that names another object. The values are those inside the referring object, or null.
#[derive(Debug, Clone, Copy)]
pub struct Reference<'v> {
    pub group: &'v str,
    /// Empty if it is not known.
    pub version: &'v str,
    pub kind: &'v str,
    pub name: &'v Value,
    /// The map around the name, if the reference is one. It may state a `namespace` or a `port`.
    pub holder: &'v Value,
    /// The object runs with the target, or is built from it.
    pub is_input: bool,
}

impl<'v> Reference<'v> {
    /// The namespace that the reference states, or else `own`.
    pub fn namespace_or(&self, own: &'v str) -> &'v str {
        self.holder["namespace"].as_str().filter(|stated| !stated.is_empty()).unwrap_or(own)
    }
}

/// Where a kind keeps the template of its pods.
pub fn pod_template_path(kind: &str) -> Option<&'static str> {
    match kind {
        "CronJob" => Some("spec.jobTemplate.spec.template"),
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "ReplicationController" | "Rollout" | "StatefulSet" => {
            Some("spec.template")
        }
        _ => None,
    }
}

/// A Pod itself, or the template of a workload's pods.
pub fn pod_of(object: &Value) -> Option<&Value> {
    let kind = object["kind"].text();
    if kind == "Pod" { Some(object) } else { pod_template_path(kind).map(|at| value_at(object, at)) }
}

/// What a workload's pods use, or what a Flux object is built from, in order of identity.
pub fn references(object: &Value) -> Vec<ObjectId> {
    let own = object["metadata"]["namespace"].text();
    let inputs = all_references(object).into_iter().filter(|it| it.is_input);
    let mut found: Vec<_> =
        inputs.map(|it| ObjectId::new(it.group, it.kind, it.namespace_or(own), it.name.text())).collect();
    found.sort();
    found.dedup();
    found
}

/// Every field that is known to name another object, but for those that name a Namespace.
pub fn all_references(object: &Value) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut follow = |within, rules: &[Rule], is_input| {
        for rule in rules {
            each_at(within, rule.0, &mut |value| read(value, rule, is_input, &mut found));
        }
    };
    if let Some(spec) = pod_of(object).map(|pod| &pod["spec"]) {
        follow(spec, table::POD.inputs, true);
        follow(spec, table::POD.others, false);
        for (list, is_input) in [("initContainers", true), ("containers", true), ("ephemeralContainers", false)] {
            spec[list].items().iter().for_each(|container| follow(container, table::CONTAINER, is_input));
        }
    }
    let rules = table::of_kind(object["kind"].text());
    follow(object, rules.inputs, true);
    follow(object, rules.others, false);
    found
}

fn read<'v>(value: &'v Value, &(_, form, target): &Rule, is_input: bool, found: &mut Vec<Reference<'v>>) {
    let (api_version, kind) = target.rsplit_once('/').unwrap_or_default();
    let (group, version) = split_api_version(api_version);
    let plain = Reference { group, version, kind, name: value, holder: &Value::Null, is_input };
    let kind = value["kind"].as_str().unwrap_or(kind);
    let kinded = Reference { kind, name: &value["name"], holder: value, ..plain };
    match form {
        Form::Name => found.push(plain),
        // The other subjects of a binding are no objects.
        Form::Kinded if plain.kind == "ServiceAccount" && kind != plain.kind => {}
        Form::Kinded => found.push(kinded),
        Form::Typed => {
            let other_group = value["group"].as_str().filter(|stated| *stated != group).map(|stated| (stated, ""));
            let (group, version) =
                value["apiVersion"].as_str().map(split_api_version).or(other_group).unwrap_or((group, version));
            found.push(Reference { group, version, ..kinded });
        }
        Form::Granted(resource) if value["resources"].items().iter().any(|listed| listed.text() == resource) => {
            found.extend(value["resourceNames"].items().iter().map(|name| Reference { name, ..plain }));
        }
        Form::Granted(_) => {}
    }
}

fn each_at<'v>(value: &'v Value, dotted: &str, visit: &mut impl FnMut(&'v Value)) {
    match value {
        Value::Null => {}
        Value::List(items) => items.iter().for_each(|item| each_at(item, dotted, visit)),
        _ if dotted.is_empty() => visit(value),
        _ => {
            let (field, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
            each_at(&value[field], rest, visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use forelook_yaml::{Dialect, parse};

    use super::*;

    fn targets(text: &str) -> Vec<String> {
        references(&parse(text, Dialect::Kubernetes).unwrap()).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_workload_refers_to_what_its_pods_use() {
        let text = "{kind: Deployment, metadata: {namespace: shop}, spec: {template: {spec: {
            volumes: [{projected: {sources: [{configMap: {name: settings}}]}}, {emptyDir: {}}],
            initContainers: [{envFrom: [{secretRef: {name: login}}]}]}}}}";
        assert_eq!(targets(text), ["ConfigMap shop/settings", "Secret shop/login"]);
    }

    #[test]
    fn a_release_refers_to_its_source_and_values() {
        let text = "{kind: HelmRelease, metadata: {namespace: shop}, spec: {
            chartRef: {kind: OCIRepository, name: till, namespace: charts}, valuesFrom: [{kind: Secret, name: till}]}}";
        assert_eq!(targets(text), ["OCIRepository charts/till", "Secret shop/till"]);
    }
}
