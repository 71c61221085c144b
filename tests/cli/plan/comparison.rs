//! What counts as a change, for plain manifests.

use super::support::{CLEAN, CLUSTER, Scene, assert_has, await_kind, config_map, deployment, secret};

pub fn crd(group: &str, versions: &[&str], spec: &str) -> String {
    let version = |name: &&str| {
        let schema = format!("{{type: object, properties: {{spec: {{type: object, {spec}}}}}}}");
        format!(
            "{{name: {name}, served: true, storage: {}, schema: {{openAPIV3Schema: {schema}}}}}",
            *name == versions[0]
        )
    };
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: routes.{group}}}\n\
         spec: {{group: {group}, scope: Namespaced, names: {{kind: Route, plural: routes}}, versions: [{}]}}\n",
        versions.iter().map(version).collect::<Vec<_>>().join(", ")
    )
}

fn route(group: &str, spec: &str) -> String {
    format!("---\napiVersion: {group}/v1\nkind: Route\nmetadata: {{name: web}}\nspec: {{{spec}}}\n")
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn the_frame_has_creations_then_changes_then_totals() {
    let scene = Scene::new("frame");
    scene.apply(&config_map("flags", "beta: 'off', other: same"));
    let manifests = config_map("flags", "beta: 'on', other: same") + &config_map("new", "");
    let expected = "\
Manifest: all.yaml
  + ConfigMap/frame/new (to be created)
  ~ ConfigMap/frame/flags
     apiVersion: v1
     data:
    -  beta: \"off\"
    +  beta: \"on\"
       other: same
     kind: ConfigMap
     metadata:

Plan: 1 to create, 1 to change, 0 to delete.
";
    let outcome = scene.plan_of(&manifests, "");
    assert_has(&outcome.stderr, &["Context: test", "an estimate from reads alone"]);
    assert_eq!(outcome.succeeded(), expected);
    assert_eq!(scene.plan_of(&manifests, "--exit-code").code, 2);
    for format in ["brief", "markdown", "html", "json", "diff", "github"] {
        let wanted = if format == "brief" { "1 changed, 1 added" } else { "beta" };
        assert_has(&scene.plan_of(&manifests, &format!("-o {format}")).succeeded(), &[wanted]);
    }
    scene.apply(&manifests);
    assert_eq!(scene.plan_of(&manifests, "--exit-code").succeeded(), CLEAN);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn what_the_server_fills_in_is_no_change() {
    let scene = Scene::new("defaults");
    let set = "---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {a: b}}, \
        updateStrategy: {rollingUpdate: {maxUnavailable: 1}}, \
        template: {metadata: {labels: {a: b}}, spec: {hostNetwork: false, containers: [{name: db, image: db}]}}, \
        volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}\n";
    let job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: once}, \
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}\n";
    let service =
        "---\n{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: NodePort, ports: [{port: 80}]}}\n";
    let all = [set, job, service].concat();
    scene.apply(&all);
    assert_eq!(scene.plan_of(&all, "").succeeded(), CLEAN);
    assert_eq!(
        scene.changed_fields(&service.replace("NodePort", "ClusterIP")),
        ["spec.externalTrafficPolicy", "spec.ports[80/TCP].nodePort", "spec.type"]
    );
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn amounts_and_empty_maps_are_compared_as_the_server_stores_them() {
    let scene = Scene::new("amounts");
    let web = |cpu, memory, text| {
        deployment(
            "",
            &format!("resources: {{limits: {{cpu: {cpu}, memory: {memory}}}}}, env: [{{name: A, value: {text}}}]"),
        )
    };
    scene.apply(&web("1", "3Gi", "'1'"));
    assert_eq!(scene.plan_of(&web("1000m", "3072Mi", "'1'").replace("env:", "args: [], env:"), "").succeeded(), CLEAN);
    assert_eq!(scene.changed_fields(&web("1", "3Gi", "1000m")), ["spec.template.spec.containers[main].env[A].value"]);

    let budget =
        |spec| format!("---\n{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: a, {spec}}}}}\n");
    scene.apply(&budget("}, spec: {minAvailable: 1"));
    assert_eq!(scene.plan_of(&budget("labels: {}}, spec: {minAvailable: 1"), "").succeeded(), CLEAN);
    assert_eq!(scene.changed_fields(&budget("}, spec: {minAvailable: 1, selector: {}")), ["spec.selector"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_custom_resource_gets_the_defaults_and_amounts_of_its_schema() {
    let scene = Scene::new("custom");
    let size = r"size: {x-kubernetes-int-or-string: true, pattern: '^[0-9.]+([KMGTPE]i|m)?$'}";
    let backends = "backends: {type: array, items: {type: object, properties: {name: {type: string}, weight: {type: integer, default: 1}}}}";
    scene.apply(&crd("custom.example", &["v1"], &format!("properties: {{{size}, {backends}}}")));
    await_kind(&CLUSTER, "custom.example/v1", "Route");
    scene.apply(&route("custom.example", "size: 3Gi, backends: [{name: a}]"));
    assert_eq!(scene.plan_of(&route("custom.example", "size: 3072Mi, backends: [{name: a}]"), "").succeeded(), CLEAN);
    assert_eq!(
        scene.changed_fields(&route("custom.example", "size: 3Gi, backends: [{name: a, weight: 2}]")),
        ["spec.backends[a].weight"]
    );
    let dropped = scene.plan_of(&crd("custom.example", &["v2"], ""), "");
    assert_has(&dropped.failed(), &["Failing on: invalid"]);
    assert_has(
        &scene.plan_of(&crd("custom.example", &["v2"], ""), "").stdout,
        &["drops v1, which status.storedVersions"],
    );
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_custom_resource_that_comes_with_its_crd_is_checked_against_it() {
    let scene = Scene::new("arriving");
    let definition = crd("arriving.example", &["v1"], "required: [host], properties: {host: {type: string}}");
    let good = scene.plan_of(&(definition.clone() + &route("arriving.example", "host: a")), "").succeeded();
    assert_has(
        &good,
        &["+ Route/arriving/web (to be created)", "its CRD routes.arriving.example is yet to be created"],
    );
    for (manifests, problem) in [
        (definition.clone() + &route("arriving.example", "hots: a"), "spec.hots is not a field"),
        (definition + &route("arriving.example", ""), "host"),
        (route("arriving.example", "host: a"), "no CRD in the plan"),
    ] {
        let outcome = scene.plan_of(&manifests, "");
        assert_has(&outcome.stdout, &["INVALID", problem]);
        outcome.failed();
    }
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn replicas_belong_to_the_autoscaler_once_it_has_scaled() {
    let scene = Scene::new("scaled");
    scene.apply(&deployment("replicas: 2", ""));
    let handed_over = scene.plan_of(&deployment("", ""), "").succeeded();
    assert_has(&handed_over, &["SCALE DOWN", "drops from 2 replicas to 1"]);
    scene.kubectl("scale deployment web --replicas=5", "");
    assert_eq!(scene.plan_of(&deployment("", ""), "").succeeded(), CLEAN);
    let reset = scene.plan_of(&deployment("replicas: 2", ""), "").succeeded();
    assert_has(&reset, &["-  replicas: 5", "+  replicas: 2", "CONFLICT", "keep undoing each other"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn order_counts_except_for_metrics_that_the_server_has_moved() {
    let scene = Scene::new("order");
    let metric = |name| {
        format!("{{type: Resource, resource: {{name: {name}, target: {{type: Utilization, averageUtilization: 80}}}}}}")
    };
    let scaler = |first, second| {
        format!(
            "---\n{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: web}}, spec: {{maxReplicas: 3, \
             scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}, metrics: [{}, {}]}}}}\n",
            metric(first),
            metric(second)
        )
    };
    scene.apply(&(scaler("memory", "cpu") + &deployment("", "args: [a, b], env: [{name: A}, {name: B}]")));
    assert_eq!(scene.plan_of(&scaler("cpu", "memory"), "").succeeded(), CLEAN);
    assert_eq!(
        scene.changed_fields(&deployment("", "args: [b, a], env: [{name: B}, {name: A}]")),
        ["spec.template.spec.containers[main].args", "spec.template.spec.containers[main].env"]
    );
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_field_goes_when_its_last_manager_lets_go() {
    let scene = Scene::new("managers");
    scene.apply(&config_map("a", "own: '1', shared: '1', kept: '1'"));
    scene.apply_as("injector", &config_map("a", "shared: '1', injected: '1'"));
    let outcome = scene.plan_of(&config_map("a", "kept: '1'"), "");
    assert_has(&outcome.stderr, &["data.shared is no longer applied, and stays: injector"]);
    assert_eq!(scene.changed_fields(&config_map("a", "kept: '1'")), ["data.own"]);
    assert_eq!(scene.plan_of(&config_map("a", "kept: '1'"), "--field-manager=other").succeeded(), CLEAN);
    let taken = scene.plan_of(&config_map("a", "own: '1', shared: '1', kept: '1', injected: '2'"), "").succeeded();
    assert_has(&taken, &["data.injected is managed by injector", "--force-conflicts"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn what_kubectl_applied_from_the_client_is_taken_over() {
    let scene = Scene::new("migration");
    scene.kubectl("apply -f-", &config_map("a", "one: '1', two: '2'"));
    assert_eq!(scene.plan_of(&config_map("a", "one: '1', two: '2'"), "").succeeded(), CLEAN);
    assert_eq!(scene.changed_fields(&config_map("a", "one: '1'")), ["data.two"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn an_update_that_the_server_would_refuse_fails_the_plan() {
    let scene = Scene::new("refused");
    scene.apply(&deployment("", ""));
    for (edited, wanted) in [
        (deployment("", "").replace("matchLabels: {app: web}", "matchLabels: {tier: front}"), "spec.selector"),
        (deployment("strategy: {type: Recreate}", ""), "cannot go with Recreate"),
        (deployment("replicas: two", ""), "spec.replicas is a string, not a whole number"),
        (deployment("", "env: [{name: A}, {name: A}]"), "the same key"),
    ] {
        let outcome = scene.plan_of(&edited, "");
        assert_has(&outcome.stdout, &[wanted, "the apply fails"]);
        outcome.failed();
        let arguments = ["apply", "--server-side", "--dry-run=server", "-f-"];
        assert!(!CLUSTER.try_kubectl(&arguments, &scene.text(&edited)).status.success(), "{wanted}");
    }
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_secret_shows_as_changed_keys() {
    let scene = Scene::new("secrets");
    scene.apply(&secret("login", "user: admin-user, password: hunter2"));
    assert_eq!(scene.plan_of(&secret("login", "user: admin-user, password: hunter2"), "").succeeded(), CLEAN);
    let edited = secret("login", "user: admin-user, password: swordfish");
    assert_eq!(scene.changed_fields(&edited), ["data.password"]);
    for format in ["human", "json", "markdown", "html", "diff"] {
        let hidden = ["hunter2", "aHVudGVyMg", "swordfish", "c3dvcmRmaXNo", "admin-user", "YWRtaW4tdXNlcg"];
        scene.plan_of(&edited, &format!("-o {format}")).assert_lacks(&hidden);
    }
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn what_build_marks_as_a_stand_in_is_unknown() {
    let scene = Scene::new("piped");
    scene.apply(&secret("login", "user: admin, password: the-real-one"));
    let marked = |user| {
        let built = secret("login", &format!("user: {user}, password: made-up"));
        built.replace("namespace: NS", "annotations: {forelook/stand-ins: stringData.password}")
    };
    let outcome = scene.plan_of(&marked("admin"), "");
    assert_has(&outcome.stderr, &["Secret piped/login: not known here: data.password"]);
    assert_eq!(outcome.succeeded(), CLEAN);
    assert_eq!(scene.changed_fields(&marked("root")), ["data.user"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn the_output_of_helm_template_is_planned_as_helm_would_apply_it() {
    let scene = Scene::new("templated");
    let web = |more| deployment("", &format!("env: [{{name: A}}, {{name: A}}{more}]"));
    scene.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    scene.write("chart/templates/all.yaml", &(config_map("a", "one: '1', two: '2'") + &web("")));
    scene.helm("install web ./chart --server-side=false");
    let hook = "---\n{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}\n";
    let same = config_map("a", "one: '1', two: '2'") + hook;
    assert_eq!(scene.plan_of(&same, "--field-manager helm").succeeded(), CLEAN);
    let fewer = config_map("a", "one: '1'");
    assert_has(&scene.plan_of(&fewer, "").stderr, &["--field-manager helm shows them"]);
    assert_has(&scene.plan_of(&fewer, "--field-manager helm").succeeded(), &["-  two:"]);
    assert_has(&scene.plan_of(&web(", {name: B}"), "--field-manager helm").succeeded(), &["name: B"]);
    assert_has(&scene.plan_of(&(fewer.clone() + &fewer), "").stderr, &["has ConfigMap templated/a twice"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn equal_keys_are_allowed_where_the_server_has_no_schema() {
    let scene = Scene::new("atomic");
    let rules = "properties: {all: {type: array, items: {type: object, \
        x-kubernetes-validations: [{rule: 'true', message: a}, {rule: 'true', message: b}]}}}";
    let claims = "---\n{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, \
        spec: {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gpu.example}}]}}}}\n";
    let manifests = crd("atomic.example", &["v1"], rules) + claims;
    scene.plan_of(&manifests, "").succeeded();
    scene.apply(&manifests);
    assert_eq!(scene.plan_of(&manifests, "").succeeded(), CLEAN);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn what_the_server_prunes_from_a_custom_resource_is_no_change() {
    let scene = Scene::new("unstored");
    let preserves = "x-kubernetes-preserve-unknown-fields: true";
    let tls = "tls: {type: object, properties: {host: {type: string}}}";
    let fields = format!(
        "bare: {{type: object}}, open: {{type: object, {preserves}, properties: {{{tls}}}}}, \
         steps: {{type: array, {preserves}, items: {{type: object}}}}"
    );
    scene.apply(&crd("unstored.example", &["v1"], &format!("properties: {{{fields}}}")));
    await_kind(&CLUSTER, "unstored.example/v1", "Route");
    let all = |value: u32| {
        let open = format!("open: {{kept: {value}, tls: {{host: a, lost: {value}}}}}");
        route("unstored.example", &format!("bare: {{lost: {value}}}, {open}, steps: [{{kept: {value}}}]"))
    };
    scene.apply(&all(1));
    let stored = forelook_yaml::to_yaml(&scene.live("routes.unstored.example web")["spec"]);
    assert_eq!((stored.matches("kept").count(), stored.matches("lost").count()), (2, 0));
    assert_eq!(scene.plan_of(&all(1), "").succeeded(), CLEAN);
    assert_eq!(scene.changed_fields(&all(2)), ["spec.open.kept", "spec.steps[0].kept"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn an_autoscalers_target_stays_if_it_was_applied_in_another_version() {
    let scene = Scene::new("converted");
    let scaler = |version, more| {
        format!(
            "---\n{{apiVersion: autoscaling/{version}, kind: HorizontalPodAutoscaler, metadata: {{name: web}}, \
             spec: {{maxReplicas: 3, scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web}}, {more}}}}}\n"
        )
    };
    scene.apply(&scaler("v1", "targetCPUUtilizationPercentage: 50"));
    assert_eq!(scene.plan_of(&scaler("v2", ""), "").succeeded(), CLEAN);
    scene.apply(&scaler("v2", ""));
    let target = &scene.live("hpa web")["spec"]["metrics"].items()[0]["resource"]["target"].clone();
    assert_eq!(target["averageUtilization"].as_int(), Some(50));
}
