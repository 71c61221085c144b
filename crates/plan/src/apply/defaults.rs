//! The defaults that the API server's code fills in, and that its OpenAPI does not state.

use forelook_object::Image;
use forelook_yaml::{Map, Value};

use Fixed::{Bool, Empty, Int, Text};

#[derive(Clone, Copy)]
enum Fixed {
    Bool(bool),
    Int(i64),
    Text(&'static str),
    Empty,
}

const FILE_MODE: (&str, Fixed) = ("defaultMode", Int(0o644));
const HISTORY: (&str, Fixed) = ("revisionHistoryLimit", Int(10));
const TCP: (&str, Fixed) = ("protocol", Text("TCP"));
const MATCHING: [(&str, Fixed); 3] =
    [("matchPolicy", Text("Equivalent")), ("namespaceSelector", Empty), ("objectSelector", Empty)];
const RBAC: &str = "rbac.authorization.k8s.io";

/// By type, the defaults that depend on nothing.
fn fixed(type_name: &str) -> &'static [(&'static str, Fixed)] {
    match type_name {
        "CSIDriverSpec" => &[
            ("attachRequired", Bool(true)),
            ("fsGroupPolicy", Text("ReadWriteOnceWithFSType")),
            ("podInfoOnMount", Bool(false)),
            ("requiresRepublish", Bool(false)),
            ("seLinuxMount", Bool(false)),
            ("storageCapacity", Bool(false)),
        ],
        "ConfigMapVolumeSource" | "DownwardAPIVolumeSource" | "ProjectedVolumeSource" | "SecretVolumeSource" => {
            &[FILE_MODE]
        }
        "Container" | "EphemeralContainer" => {
            &[("terminationMessagePath", Text("/dev/termination-log")), ("terminationMessagePolicy", Text("File"))]
        }
        "CronJobSpec" => &[
            ("concurrencyPolicy", Text("Allow")),
            ("failedJobsHistoryLimit", Int(1)),
            ("successfulJobsHistoryLimit", Int(3)),
            ("suspend", Bool(false)),
        ],
        "CustomResourceConversion" => &[("strategy", Text("None"))],
        "CustomResourceDefinitionSpec" => &[("conversion", Empty)],
        "DaemonSetSpec" => &[HISTORY],
        "DaemonSetUpdateStrategy" | "DeploymentStrategy" => &[("type", Text("RollingUpdate"))],
        "DeploymentSpec" => &[("progressDeadlineSeconds", Int(600)), ("replicas", Int(1)), HISTORY],
        "EndpointPort" | "NetworkPolicyPort" => &[TCP],
        "FlowSchemaSpec" => &[("matchingPrecedence", Int(1000))],
        "HTTPGetAction" => &[("path", Text("/")), ("scheme", Text("HTTP"))],
        "HorizontalPodAutoscalerSpec" => &[("minReplicas", Int(1))],
        "HostPathVolumeSource" => &[("type", Text(""))],
        "IngressClassParametersReference" => &[("scope", Text("Cluster"))],
        "LimitedPriorityLevelConfiguration" => &[("lendablePercent", Int(0)), ("nominalConcurrencyShares", Int(30))],
        "MatchResources" => &MATCHING,
        "MutatingWebhook" => &[("reinvocationPolicy", Text("Never"))],
        "NamedRuleWithOperations" | "RuleWithOperations" => &[("scope", Text("*"))],
        "ObjectFieldSelector" => &[("apiVersion", Text("v1"))],
        "PersistentVolumeClaimSpec" => &[("volumeMode", Text("Filesystem"))],
        "PersistentVolumeSpec" => {
            &[("persistentVolumeReclaimPolicy", Text("Retain")), ("volumeMode", Text("Filesystem"))]
        }
        "PodFailurePolicyOnPodConditionsPattern" => &[("status", Text("True"))],
        "PodSpec" => &[
            ("dnsPolicy", Text("ClusterFirst")),
            ("restartPolicy", Text("Always")),
            ("schedulerName", Text("default-scheduler")),
            ("securityContext", Empty),
            ("terminationGracePeriodSeconds", Int(30)),
        ],
        "PriorityClass" => &[("preemptionPolicy", Text("PreemptLowerPriority"))],
        "Probe" => &[
            ("failureThreshold", Int(3)),
            ("periodSeconds", Int(10)),
            ("successThreshold", Int(1)),
            ("timeoutSeconds", Int(1)),
        ],
        "QueuingConfiguration" => &[("handSize", Int(8)), ("queueLengthLimit", Int(50)), ("queues", Int(64))],
        "ReplicaSetSpec" | "ReplicationControllerSpec" => &[("replicas", Int(1))],
        "ResourceFieldSelector" => &[("divisor", Text("0"))],
        "RollingUpdateDaemonSet" => &[("maxSurge", Int(0)), ("maxUnavailable", Int(1))],
        "RollingUpdateDeployment" => &[("maxSurge", Text("25%")), ("maxUnavailable", Text("25%"))],
        "RollingUpdateStatefulSetStrategy" => &[("partition", Int(0))],
        "Secret" => &[("type", Text("Opaque"))],
        "ServiceAccountTokenProjection" => &[("expirationSeconds", Int(3600))],
        "ServiceReference" => &[("port", Int(443))],
        "ServiceSpec" => &[("sessionAffinity", Text("None")), ("type", Text("ClusterIP"))],
        "StatefulSetPersistentVolumeClaimRetentionPolicy" => {
            &[("whenDeleted", Text("Retain")), ("whenScaled", Text("Retain"))]
        }
        "StatefulSetSpec" => &[
            ("persistentVolumeClaimRetentionPolicy", Empty),
            ("podManagementPolicy", Text("OrderedReady")),
            ("replicas", Int(1)),
            HISTORY,
        ],
        "StorageClass" => &[("reclaimPolicy", Text("Delete")), ("volumeBindingMode", Text("Immediate"))],
        "ValidatingAdmissionPolicySpec" => &[("failurePolicy", Text("Fail"))],
        _ => &[],
    }
}

/// Sets a field that is absent or, as Go would have it for a string, empty.
pub fn set(map: &mut Map, key: &str, default: impl Into<Value>) {
    if map.get(key).is_none_or(|value| value.is_null() || value.as_str() == Some("")) {
        map.insert(key, default);
    }
}

fn set_all(map: &mut Map, defaults: &[(&str, Fixed)]) {
    for (key, default) in defaults {
        match *default {
            Bool(flag) => set(map, key, flag),
            Int(number) => set(map, key, number),
            Text(text) => set(map, key, text),
            Empty => set(map, key, Map::new()),
        }
    }
}

fn field<'m>(map: &'m Map, key: &str) -> &'m Value {
    map.get(key).unwrap_or(&Value::Null)
}

/// Fills in one value of the type. Its own fields are filled in after it.
pub fn fill(type_name: &str, map: &mut Map) {
    set_all(map, fixed(type_name));
    match type_name {
        "CSIDriverSpec" => set(map, "volumeLifecycleModes", vec!["Persistent".into()]),
        "Container" | "EphemeralContainer" => set(map, "imagePullPolicy", pull_policy(field(map, "image"))),
        "CustomResourceDefinitionNames" => {
            set(map, "singular", field(map, "kind").text().to_lowercase());
            set(map, "listKind", format!("{}List", field(map, "kind").text()));
        }
        "DaemonSetUpdateStrategy" | "DeploymentStrategy" if field(map, "type").text() == "RollingUpdate" => {
            set(map, "rollingUpdate", Map::new());
        }
        "DeviceSubRequest" | "ExactDeviceRequest" if field(map, "allocationMode").text() != "All" => {
            set_all(map, &[("allocationMode", Text("ExactCount")), ("count", Int(1))]);
        }
        "HorizontalPodAutoscalerBehavior" => scaling_behaviour(map),
        "ImageVolumeSource" => set(map, "pullPolicy", pull_policy(field(map, "reference"))),
        "Job" => job(map),
        "LimitRangeItem" if field(map, "type").text() == "Container" => {
            for (from, to) in [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")] {
                inherit(&field(map, from).clone(), map.entry(to));
            }
        }
        "MutatingWebhook" | "ValidatingWebhook" => {
            set_all(map, &MATCHING);
            set_all(map, &[("failurePolicy", Text("Fail")), ("timeoutSeconds", Int(10))]);
        }
        "Namespace" => {
            let metadata = map.entry("metadata").make_map();
            let name = field(metadata, "name").clone();
            metadata.entry("labels").make_map().insert("kubernetes.io/metadata.name", name);
        }
        "NetworkPolicySpec" => {
            let egress = map.contains_key("egress").then(|| "Egress".into());
            set(map, "policyTypes", ["Ingress".into()].into_iter().chain(egress).collect::<Value>());
        }
        "Pod" => pod(map.entry("spec").make_map()),
        "PodSpec" => {
            if let Some(account) = map.get("serviceAccountName").or(map.get("serviceAccount")).cloned() {
                map.insert("serviceAccountName", account.clone());
                map.insert("serviceAccount", account);
            }
        }
        "RoleRef" => set(map, "apiGroup", RBAC),
        "ServicePort" if field(map, "targetPort").as_int() == Some(0) => {
            map.insert("targetPort", field(map, "port").clone());
        }
        "ServicePort" => set(map, "targetPort", field(map, "port").clone()),
        "ServiceSpec" => service(map),
        "StatefulSetSpec" => {
            let claims = map.get_mut("volumeClaimTemplates").and_then(Value::as_list_mut);
            for claim in claims.into_iter().flat_map(|claims| claims.make_mut()) {
                claim.make_map().retain(|key, _| key == "metadata" || key == "spec");
            }
        }
        "StatefulSetUpdateStrategy" if !map.contains_key("type") => {
            set_all(map, &[("type", Text("RollingUpdate")), ("rollingUpdate", Empty)]);
        }
        "Subject" if map.contains_key("name") && matches!(field(map, "kind").text(), "User" | "Group") => {
            set(map, "apiGroup", RBAC);
        }
        "Volume" if map.keys().all(|key| key == "name") => set(map, "emptyDir", Map::new()),
        _ => {}
    }
}

fn pull_policy(image: &Value) -> &'static str {
    let floats = |image: Image| image.tag == Some("latest") || (image.tag.is_none() && image.digest.is_none());
    let is_bare = !image.text().is_empty() && !image.text().contains([':', '@']);
    if is_bare || Image::parse(image.text()).is_some_and(floats) { "Always" } else { "IfNotPresent" }
}

/// Gives `to` the entries of `from` that it lacks.
fn inherit(from: &Value, to: &mut Value) {
    let to = to.make_map();
    from.entries().iter().for_each(|(key, value)| set(to, key, value.clone()));
}

fn pod(spec: &mut Map) {
    set(spec, "enableServiceLinks", true);
    for list in ["containers", "initContainers"] {
        for container in spec.get_mut(list).and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut()) {
            let limits = container["resources"]["limits"].clone();
            inherit(&limits, container.make_map().entry("resources").make_map().entry("requests"));
        }
    }
}

/// Unlike the others, a Job's defaults are not filled in where its spec is only a template.
fn job(job: &mut Map) {
    let labels = field(job, "spec")["template"]["metadata"]["labels"].clone();
    if field(job, "metadata")["labels"].entries().is_empty() {
        job.entry("metadata").make_map().insert("labels", labels);
    }
    let spec = job.entry("spec").make_map();
    if !spec.contains_key("parallelism") {
        set(spec, "completions", 1);
    }
    set(spec, "backoffLimit", if spec.contains_key("backoffLimitPerIndex") { i32::MAX.into() } else { 6_i64 });
    set(
        spec,
        "podReplacementPolicy",
        if spec.contains_key("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" },
    );
    set_all(spec, &[("completionMode", Text("NonIndexed")), ("parallelism", Int(1))]);
    set_all(spec, &[("manualSelector", Bool(false)), ("suspend", Bool(false))]);
}

fn scaling_behaviour(behaviour: &mut Map) {
    let policy = |kind: &str, value| {
        Value::from(Map::from([("periodSeconds", Value::Int(15)), ("type", kind.into()), ("value", Value::Int(value))]))
    };
    let up = behaviour.entry("scaleUp").make_map();
    set_all(up, &[("selectPolicy", Text("Max")), ("stabilizationWindowSeconds", Int(0))]);
    set(up, "policies", vec![policy("Pods", 4), policy("Percent", 100)]);
    let down = behaviour.entry("scaleDown").make_map();
    set(down, "selectPolicy", "Max");
    set(down, "policies", vec![policy("Percent", 100)]);
}

fn service(spec: &mut Map) {
    if field(spec, "sessionAffinity").text() == "ClientIP" {
        set(spec.entry("sessionAffinityConfig").make_map().entry("clientIP").make_map(), "timeoutSeconds", 10_800);
    } else {
        spec.remove("sessionAffinityConfig");
    }
    if super::service::is_reached_from_outside(spec) {
        set(spec, "externalTrafficPolicy", "Cluster");
    }
    if field(spec, "type").text() == "LoadBalancer" {
        set(spec, "allocateLoadBalancerNodePorts", true);
    }
    if field(spec, "type").text() != "ExternalName" {
        set(spec, "internalTrafficPolicy", "Cluster");
    }
}
