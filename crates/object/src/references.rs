//! The objects that an object names, and where a workload keeps its pods.

use forelook_yaml::Value;

use crate::ObjectId;

const FLUX_SOURCES: &str = "source.toolkit.fluxcd.io";

/// The kind of the target, and the path to its name. A path passes through lists.
const POD_REFERENCES: &[(&str, &str)] = &[
    ("ConfigMap", "volumes.configMap.name"),
    ("ConfigMap", "volumes.projected.sources.configMap.name"),
    ("PersistentVolumeClaim", "volumes.persistentVolumeClaim.claimName"),
    ("Secret", "volumes.secret.secretName"),
    ("Secret", "volumes.projected.sources.secret.name"),
    ("Secret", "imagePullSecrets.name"),
    ("ServiceAccount", "serviceAccountName"),
];

const CONTAINER_REFERENCES: &[(&str, &str)] = &[
    ("ConfigMap", "env.valueFrom.configMapKeyRef.name"),
    ("ConfigMap", "envFrom.configMapRef.name"),
    ("Secret", "env.valueFrom.secretKeyRef.name"),
    ("Secret", "envFrom.secretRef.name"),
];

/// The kind that refers, the target's group, and the path to a map of `kind`, `name` and perhaps `namespace`.
const TYPED_REFERENCES: &[(&str, &str, &str)] = &[
    ("HelmChart", FLUX_SOURCES, "spec.sourceRef"),
    ("HelmRelease", FLUX_SOURCES, "spec.chart.spec.sourceRef"),
    ("HelmRelease", FLUX_SOURCES, "spec.chartRef"),
    ("HelmRelease", "", "spec.valuesFrom"),
    ("Kustomization", FLUX_SOURCES, "spec.sourceRef"),
    ("Kustomization", "", "spec.postBuild.substituteFrom"),
];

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

/// What a workload's pods use, or what a Flux object is built from, in order of identity.
pub fn references(object: &Value) -> Vec<ObjectId> {
    let (kind, namespace) = (object["kind"].text(), object["metadata"]["namespace"].text());
    let mut found = Vec::new();
    let mut collect_names = |within: &Value, table: &[(&str, &str)]| {
        for (kind, path) in table {
            each_at(within, path, &mut |name| found.push(ObjectId::new("", kind, namespace, name.text())));
        }
    };
    let pod = if kind == "Pod" { Some(object) } else { pod_template_path(kind).map(|at| crate::value_at(object, at)) };
    if let Some(spec) = pod.map(|pod| &pod["spec"]) {
        collect_names(spec, POD_REFERENCES);
        for container in spec["initContainers"].items().iter().chain(spec["containers"].items()) {
            collect_names(container, CONTAINER_REFERENCES);
        }
    }
    for (_, group, path) in TYPED_REFERENCES.iter().filter(|row| row.0 == kind) {
        each_at(object, path, &mut |target| {
            let namespace = target["namespace"].as_str().filter(|stated| !stated.is_empty()).unwrap_or(namespace);
            found.push(ObjectId::new(group, target["kind"].text(), namespace, target["name"].text()));
        });
    }
    found.sort();
    found.dedup();
    found
}

fn each_at(value: &Value, dotted: &str, visit: &mut impl FnMut(&Value)) {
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
