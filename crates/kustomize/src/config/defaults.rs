//! The fields that kustomize's transformers visit unless told otherwise.

use std::sync::{Arc, LazyLock};

use forelook_yaml::Str;

use super::{Config, Referable};
use crate::field_spec::FieldSpec;
use crate::id::Gvk;

pub static DEFAULTS: LazyLock<Arc<Config>> = LazyLock::new(|| {
    let mut config = Config {
        name_prefix: keep("", &["metadata/name"]),
        name_suffix: keep("", &["metadata/name"]),
        namespace: [
            create("Namespace", &["metadata/name"]),
            create("apiregistration.k8s.io//APIService", &["spec/service/namespace"]),
            keep(
                "apiextensions.k8s.io//CustomResourceDefinition",
                &["spec/conversion/webhook/clientConfig/service/namespace"],
            ),
        ]
        .concat(),
        common_labels: [selector_labels(), template_labels()].concat(),
        labels: Vec::new(),
        template_labels: template_labels(),
        common_annotations: annotations(),
        var_reference: var_references(),
        images: images(),
        replicas: create("Deployment ReplicationController ReplicaSet StatefulSet", &["spec/replicas"]),
        name_reference: name_references(),
    };
    config.sort();
    Arc::new(config)
});

/// `Kind` or `group/version/Kind`.
fn gvk(name: &str) -> Gvk {
    let mut parts = name.rsplitn(3, '/');
    let [kind, version, group] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    Gvk::new(group, version, kind)
}

/// Each path for each of the space-separated kinds.
fn specs(kinds: &str, paths: &[&str], create: bool, base: impl Fn(&str) -> &'static str) -> Vec<FieldSpec> {
    let mut specs = Vec::new();
    for gvk in kinds.split(' ').map(gvk) {
        let base = base(&gvk.kind);
        specs.extend(paths.iter().map(|path| {
            let mut joined = Str::with_capacity(base.len() + path.len());
            joined.push_str(base);
            joined.push_str(path);
            FieldSpec { gvk: gvk.clone(), path: joined, create }
        }));
    }
    specs
}

fn keep(kinds: &str, paths: &[&str]) -> Vec<FieldSpec> {
    specs(kinds, paths, false, |_| "")
}

fn create(kinds: &str, paths: &[&str]) -> Vec<FieldSpec> {
    specs(kinds, paths, true, |_| "")
}

/// Paths that start at the pod spec, wherever each kind keeps it.
fn in_pod(kinds: &str, paths: &[&str]) -> Vec<FieldSpec> {
    specs(kinds, paths, false, |kind| match kind {
        "Pod" => "spec/",
        "PodTemplate" => "template/spec/",
        "CronJob" => "spec/jobTemplate/spec/template/spec/",
        _ => "spec/template/spec/",
    })
}

fn selector_labels() -> Vec<FieldSpec> {
    let placement = [
        "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
        "affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
        "affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
        "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels",
        "topologySpreadConstraints/labelSelector/matchLabels",
    ];
    let peers = [
        "spec/podSelector/matchLabels",
        "spec/ingress/from/podSelector/matchLabels",
        "spec/egress/to/podSelector/matchLabels",
    ];
    [
        create("v1/Service v1/ReplicationController", &["spec/selector"]),
        create("Deployment ReplicaSet DaemonSet apps//StatefulSet", &["spec/selector/matchLabels"]),
        in_pod("apps//Deployment apps//StatefulSet", &placement),
        keep("batch//Job policy//PodDisruptionBudget", &["spec/selector/matchLabels"]),
        keep("batch//CronJob", &["spec/jobTemplate/spec/selector/matchLabels"]),
        keep("networking.k8s.io//NetworkPolicy", &peers),
    ]
    .concat()
}

fn template_labels() -> Vec<FieldSpec> {
    let workloads = "v1/ReplicationController Deployment ReplicaSet DaemonSet apps//StatefulSet batch//Job";
    [
        create("", &["metadata/labels"]),
        create(workloads, &["spec/template/metadata/labels"]),
        create("apps//StatefulSet", &["spec/volumeClaimTemplates[]/metadata/labels"]),
        create(
            "batch//CronJob",
            &["spec/jobTemplate/metadata/labels", "spec/jobTemplate/spec/template/metadata/labels"],
        ),
    ]
    .concat()
}

fn annotations() -> Vec<FieldSpec> {
    let workloads = "v1/ReplicationController Deployment ReplicaSet DaemonSet StatefulSet batch//Job";
    [
        create("", &["metadata/annotations"]),
        create(workloads, &["spec/template/metadata/annotations"]),
        create(
            "batch//CronJob",
            &["spec/jobTemplate/metadata/annotations", "spec/jobTemplate/spec/template/metadata/annotations"],
        ),
    ]
    .concat()
}

fn images() -> Vec<FieldSpec> {
    let paths = ["containers[]/image", "initContainers[]/image", "volumes[]/image/reference"];
    [specs("", &paths, true, |_| "spec/"), specs("", &paths, true, |_| "spec/template/spec/")].concat()
}

fn var_references() -> Vec<FieldSpec> {
    let in_containers = [
        "containers/args",
        "containers/command",
        "containers/env/value",
        "containers/volumeMounts/mountPath",
        "initContainers/args",
        "initContainers/command",
        "initContainers/env/value",
        "initContainers/volumeMounts/mountPath",
    ];
    [
        in_pod("CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet", &in_containers),
        in_pod("DaemonSet Deployment Job Pod ReplicaSet", &["volumes/nfs/server"]),
        keep("CronJob", &["spec/jobTemplate/spec/template/volumes/nfs/server"]),
        keep("Deployment", &["spec/template/metadata/annotations"]),
        keep("Ingress", &["spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"]),
        keep("Service", &["spec/ports/port", "spec/ports/targetPort"]),
        keep("StatefulSet", &["spec/volumeClaimTemplates/spec/nfs/server"]),
        keep("PersistentVolume", &["spec/nfs/server"]),
        keep("", &["metadata/labels", "metadata/annotations"]),
    ]
    .concat()
}

const WITH_CONFIG: &str = "v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";

fn config_map_referrers() -> Vec<Vec<FieldSpec>> {
    let paths = [
        "volumes/configMap/name",
        "containers/env/valueFrom/configMapKeyRef/name",
        "initContainers/env/valueFrom/configMapKeyRef/name",
        "containers/envFrom/configMapRef/name",
        "initContainers/envFrom/configMapRef/name",
        "volumes/projected/sources/configMap/name",
    ];
    vec![
        in_pod(WITH_CONFIG, &paths),
        keep("Node", &["spec/configSource/configMap"]),
        keep("Role ClusterRole", &["rules/resourceNames"]),
        keep("Ingress", &[r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap"]),
    ]
}

fn secret_referrers() -> Vec<Vec<FieldSpec>> {
    let paths = [
        "volumes/secret/secretName",
        "containers/env/valueFrom/secretKeyRef/name",
        "initContainers/env/valueFrom/secretKeyRef/name",
        "containers/envFrom/secretRef/name",
        "initContainers/envFrom/secretRef/name",
        "imagePullSecrets/name",
        "volumes/projected/sources/secret/name",
    ];
    let in_ingress = [
        "spec/tls/secretName",
        r"metadata/annotations/ingress.kubernetes.io\/auth-secret",
        r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret",
        r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
    ];
    vec![
        in_pod(WITH_CONFIG, &paths),
        keep("Ingress", &in_ingress),
        keep("ServiceAccount", &["imagePullSecrets/name"]),
        specs(
            "StorageClass",
            &["secretName", "adminSecretName", "userSecretName", "secretRef"],
            false,
            |_| "parameters/",
        ),
        keep("Role ClusterRole", &["rules/resourceNames"]),
        in_pod("serving.knative.dev/v1/Service", &["containers/env/valueFrom/secretKeyRef/name"]),
        keep("PersistentVolume", &["spec/azureFile/secretName"]),
    ]
}

fn service_referrers() -> Vec<Vec<FieldSpec>> {
    let backends = [
        "spec/rules/http/paths/backend/serviceName",
        "spec/backend/serviceName",
        "spec/rules/http/paths/backend/service/name",
        "spec/defaultBackend/service/name",
    ];
    vec![
        keep("apps//StatefulSet", &["spec/serviceName"]),
        keep("Ingress", &backends),
        keep("apiregistration.k8s.io//APIService", &["spec/service/name"]),
        keep("admissionregistration.k8s.io//ValidatingWebhookConfiguration", &["webhooks/clientConfig/service"]),
        keep("admissionregistration.k8s.io//MutatingWebhookConfiguration", &["webhooks/clientConfig/service"]),
    ]
}

fn name_references() -> Vec<Referable> {
    let workloads = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet";
    let bindings = "rbac.authorization.k8s.io//RoleBinding rbac.authorization.k8s.io//ClusterRoleBinding";
    let autoscaler = || vec![keep("HorizontalPodAutoscaler", &["spec/scaleTargetRef/name"])];
    let referables = [
        ("Deployment", autoscaler()),
        ("ReplicationController", autoscaler()),
        ("ReplicaSet", autoscaler()),
        ("StatefulSet", autoscaler()),
        ("v1/ConfigMap", config_map_referrers()),
        ("v1/Secret", secret_referrers()),
        ("v1/Service", service_referrers()),
        ("rbac.authorization.k8s.io//Role", vec![keep("rbac.authorization.k8s.io//RoleBinding", &["roleRef/name"])]),
        ("rbac.authorization.k8s.io//ClusterRole", vec![keep(bindings, &["roleRef/name"])]),
        ("v1/ServiceAccount", vec![keep(bindings, &["subjects"]), in_pod(workloads, &["serviceAccountName"])]),
        ("v1/PersistentVolumeClaim", vec![in_pod(workloads, &["volumes/persistentVolumeClaim/claimName"])]),
        (
            "v1/PersistentVolume",
            vec![keep("PersistentVolumeClaim", &["spec/volumeName"]), keep("ClusterRole", &["rules/resourceNames"])],
        ),
        (
            "storage.k8s.io/v1/StorageClass",
            vec![
                keep("PersistentVolume PersistentVolumeClaim", &["spec/storageClassName"]),
                keep("StatefulSet", &["spec/volumeClaimTemplates/spec/storageClassName"]),
            ],
        ),
        ("scheduling.k8s.io/v1/PriorityClass", vec![in_pod(workloads, &["priorityClassName"])]),
        // kustomize has a version in this group's name, so references to an IngressClass never follow a rename.
        ("networking.k8s.io/v1/v1/IngressClass", vec![keep("Ingress", &["spec/ingressClassName"])]),
        (
            "admissionregistration.k8s.io//ValidatingAdmissionPolicy",
            vec![keep("admissionregistration.k8s.io//ValidatingAdmissionPolicyBinding", &["spec/policyName"])],
        ),
    ];
    let referable = |(kind, specs): (&str, Vec<Vec<FieldSpec>>)| Referable {
        gvk: gvk(kind),
        referrers: specs.into_iter().flatten().collect(),
    };
    referables.into_iter().map(referable).collect()
}
