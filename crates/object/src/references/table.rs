//! Which field of which kind names what.

use Form::{Granted, Kinded, Name, Typed};

/// What a rule's path leads to.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// The name itself.
    Name,
    /// A map of `name` and perhaps `namespace` and `kind`.
    Kinded,
    /// The same, but it may also state a group.
    Typed,
    /// An RBAC rule, whose `resourceNames` count if it lists this resource.
    Granted(&'static str),
}

/// A path, which passes through lists; what it leads to; and the target's `apiVersion/Kind` unless that says otherwise.
pub(super) type Rule = (&'static str, Form, &'static str);

/// The rules for one place. `inputs` are what the object runs with or is built from.
pub(super) struct Rules {
    pub inputs: &'static [Rule],
    pub others: &'static [Rule],
}

const CONFIG_MAP: &str = "v1/ConfigMap";
const SECRET: &str = "v1/Secret";
const SERVICE: &str = "v1/Service";
const ACCOUNT: &str = "v1/ServiceAccount";
const VOLUME: &str = "v1/PersistentVolume";
const STORAGE_CLASS: &str = "storage.k8s.io/v1/StorageClass";
const FLUX_SOURCE: &str = "source.toolkit.fluxcd.io/v1/";
const FLUX_VALUES: &str = "v1/";

pub(super) const POD: Rules = Rules {
    inputs: &[
        ("volumes.configMap.name", Name, CONFIG_MAP),
        ("volumes.projected.sources.configMap.name", Name, CONFIG_MAP),
        ("volumes.persistentVolumeClaim.claimName", Name, "v1/PersistentVolumeClaim"),
        ("volumes.secret.secretName", Name, SECRET),
        ("volumes.projected.sources.secret.name", Name, SECRET),
        ("imagePullSecrets.name", Name, SECRET),
        ("serviceAccountName", Name, ACCOUNT),
    ],
    others: &[
        ("priorityClassName", Name, "scheduling.k8s.io/v1/PriorityClass"),
        ("runtimeClassName", Name, "node.k8s.io/v1/RuntimeClass"),
    ],
};

pub(super) const CONTAINER: &[Rule] = &[
    ("env.valueFrom.configMapKeyRef.name", Name, CONFIG_MAP),
    ("envFrom.configMapRef.name", Name, CONFIG_MAP),
    ("env.valueFrom.secretKeyRef.name", Name, SECRET),
    ("envFrom.secretRef.name", Name, SECRET),
];

pub(super) fn of_kind(kind: &str) -> Rules {
    Rules { inputs: inputs(kind), others: others(kind) }
}

fn inputs(kind: &str) -> &'static [Rule] {
    match kind {
        "HelmChart" => &[("spec.sourceRef", Kinded, FLUX_SOURCE)],
        "HelmRelease" => &[
            ("spec.chart.spec.sourceRef", Kinded, FLUX_SOURCE),
            ("spec.chartRef", Kinded, FLUX_SOURCE),
            ("spec.valuesFrom", Kinded, FLUX_VALUES),
        ],
        "Kustomization" => {
            &[("spec.sourceRef", Kinded, FLUX_SOURCE), ("spec.postBuild.substituteFrom", Kinded, FLUX_VALUES)]
        }
        _ => &[],
    }
}

fn others(kind: &str) -> &'static [Rule] {
    match kind {
        "StatefulSet" => &[
            ("spec.serviceName", Name, SERVICE),
            ("spec.volumeClaimTemplates.spec.storageClassName", Name, STORAGE_CLASS),
        ],
        "PersistentVolumeClaim" => &[("spec.storageClassName", Name, STORAGE_CLASS), ("spec.volumeName", Name, VOLUME)],
        "PersistentVolume" => &[("spec.storageClassName", Name, STORAGE_CLASS)],
        "ServiceAccount" => &[("imagePullSecrets.name", Name, SECRET)],
        "RoleBinding" | "ClusterRoleBinding" => {
            &[("roleRef", Kinded, "rbac.authorization.k8s.io/v1/ClusterRole"), ("subjects", Kinded, ACCOUNT)]
        }
        "Role" | "ClusterRole" => &[
            ("rules", Granted("configmaps"), CONFIG_MAP),
            ("rules", Granted("secrets"), SECRET),
            ("rules", Granted("persistentvolumes"), VOLUME),
        ],
        "Ingress" => &[
            ("spec.rules.http.paths.backend.service", Kinded, SERVICE),
            ("spec.defaultBackend.service", Kinded, SERVICE),
            ("spec.ingressClassName", Name, "networking.k8s.io/v1/IngressClass"),
            ("spec.tls.secretName", Name, SECRET),
        ],
        "HorizontalPodAutoscaler" | "ScaledObject" => &[("spec.scaleTargetRef", Typed, "apps/v1/Deployment")],
        "VerticalPodAutoscaler" => &[("spec.targetRef", Typed, "apps/v1/Deployment")],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            &[("webhooks.clientConfig.service", Kinded, SERVICE)]
        }
        "ValidatingAdmissionPolicyBinding" => {
            &[("spec.policyName", Name, "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy")]
        }
        "APIService" => &[("spec.service", Kinded, SERVICE)],
        "HTTPRoute" | "GRPCRoute" | "TCPRoute" | "TLSRoute" | "UDPRoute" => &[
            ("spec.rules.backendRefs", Typed, SERVICE),
            ("spec.parentRefs", Typed, "gateway.networking.k8s.io/v1/Gateway"),
        ],
        "Gateway" => &[
            ("spec.gatewayClassName", Name, "gateway.networking.k8s.io/v1/GatewayClass"),
            ("spec.listeners.tls.certificateRefs", Typed, SECRET),
        ],
        "Certificate" => &[("spec.issuerRef", Typed, "cert-manager.io/v1/Issuer"), ("spec.secretName", Name, SECRET)],
        "ExternalSecret" => {
            &[("spec.secretStoreRef", Kinded, "external-secrets.io/v1/SecretStore"), ("spec.target.name", Name, SECRET)]
        }
        "HelmRelease" => &[
            ("spec.dependsOn", Kinded, "helm.toolkit.fluxcd.io/v2/HelmRelease"),
            ("spec.serviceAccountName", Name, ACCOUNT),
            ("spec.kubeConfig.secretRef.name", Name, SECRET),
        ],
        "Kustomization" => &[
            ("spec.dependsOn", Kinded, "kustomize.toolkit.fluxcd.io/v1/Kustomization"),
            ("spec.serviceAccountName", Name, ACCOUNT),
            ("spec.kubeConfig.secretRef.name", Name, SECRET),
            ("spec.decryption.secretRef.name", Name, SECRET),
        ],
        "Bucket" | "GitRepository" | "HelmRepository" | "OCIRepository" => {
            &[("spec.secretRef.name", Name, SECRET), ("spec.certSecretRef.name", Name, SECRET)]
        }
        _ => &[],
    }
}
