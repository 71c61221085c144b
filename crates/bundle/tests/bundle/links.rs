use forelook_bundle::links::{Edge, Inferred, infer};
use forelook_yaml::Value;

use crate::{deployment, object, value};

fn inferred(texts: &[String], namespace: &str) -> Inferred {
    let values: Vec<Value> = texts.iter().map(|text| value(text)).collect();
    infer(&values.iter().collect::<Vec<_>>(), namespace)
}

fn links(texts: &[String]) -> Vec<String> {
    inferred(texts, "shop").links.iter().map(|it| format!("{} {} {}", it.from, it.to, it.reason)).collect()
}

fn depending(name: usize, others: &[usize]) -> String {
    let others: String = others.iter().map(|other| format!("{{name: k{other}}},")).collect();
    let spec = format!("spec: {{dependsOn: [{others}]}}");
    object("kustomize.toolkit.fluxcd.io/v1/Kustomization", &format!("k{name}"), &spec)
}

#[test]
fn references_stay_within_their_namespace() {
    let cart = deployment("cart", "", "ephemeralContainers: [{envFrom: [{configMapRef: {name: flags}}]}]");
    let [ours, theirs] = ["shop/flags", "bank/flags"].map(|name| object("v1/ConfigMap", name, ""));
    let expected = ["0 1 reference:v1/ConfigMap", "0 3 reference:v1/Namespace", "1 3 reference:v1/Namespace"];
    assert_eq!(links(&[cart, ours, theirs, object("v1/Namespace", "shop", "")]), expected);
}

#[test]
fn without_a_release_namespace_the_only_stated_one_is_assumed() {
    let texts = [deployment("cart", "", "serviceAccountName: cart"), object("v1/ServiceAccount", "shop/cart", "")];
    assert_eq!(inferred(&texts, "").links.len(), 1);
}

#[test]
fn each_kind_of_reference_finds_its_target() {
    let rbac = "rbac.authorization.k8s.io/v1";
    let (route, gateway) = ("gateway.networking.k8s.io/v1/HTTPRoute", "gateway.networking.k8s.io/v1/Gateway");
    for (kind, rest, target, name) in [
        ("RoleBinding", "roleRef: {kind: Role, name: a}", &*format!("{rbac}/Role"), "a"),
        ("ClusterRoleBinding", "subjects: [{kind: ServiceAccount, name: a, namespace: b}]", "v1/ServiceAccount", "b/a"),
        ("ClusterRole", "rules: [{resources: [configmaps], resourceNames: [a]}]", "v1/ConfigMap", "b/a"),
        ("v1/PersistentVolumeClaim", "spec: {storageClassName: a}", "storage.k8s.io/v1/StorageClass", "a"),
        ("networking.k8s.io/v1/Ingress", "spec: {defaultBackend: {service: {name: a}}}", "v1/Service", "a"),
        (
            "autoscaling/v2/HorizontalPodAutoscaler",
            "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: a}}",
            "apps/v1/StatefulSet",
            "a",
        ),
        (route, "spec: {rules: [{backendRefs: [{group: '', name: a}]}]}", "v1/Service", "a"),
        (route, "spec: {parentRefs: [{name: a, namespace: b}]}", gateway, "b/a"),
        (
            "cert-manager.io/v1/Certificate",
            "spec: {issuerRef: {kind: ClusterIssuer, name: a}}",
            "cert-manager.io/v1/ClusterIssuer",
            "a",
        ),
        (
            "helm.toolkit.fluxcd.io/v2/HelmRelease",
            "spec: {chartRef: {kind: OCIRepository, name: a}}",
            "source.toolkit.fluxcd.io/v1/OCIRepository",
            "a",
        ),
    ] {
        let kind = if kind.contains('/') { kind.into() } else { format!("{rbac}/{kind}") };
        assert_eq!(links(&[object(&kind, "x", rest), object(target, name, "")]), [format!("0 1 reference:{target}")]);
    }
}

#[test]
fn a_custom_resource_depends_on_its_definition() {
    let spec = "spec: {group: shop.example, names: {kind: Cart}}";
    let crd = object("apiextensions.k8s.io/v1/CustomResourceDefinition", "carts.shop.example", spec);
    assert_eq!(
        links(&[object("shop.example/v1/Cart", "a", ""), crd, object("b.example/v1/Cart", "a", "")]),
        ["0 1 crd"]
    );
}

#[test]
fn selectors_respect_namespaces_and_expressions() {
    let pods = [("a", "app: a, tier: web"), ("b", "app: b, tier: web"), ("bank/c", "app: a, tier: web")];
    for (selector, expected) in [
        ("matchLabels: {tier: web}", &[0, 1][..]),
        ("matchLabels: {tier: web}, matchExpressions: [{key: app, operator: NotIn, values: [a]}]", &[1]),
        ("matchExpressions: [{key: app, operator: In, values: [a, c]}]", &[0]),
        ("matchExpressions: [{key: app, operator: Exists}]", &[0, 1]),
        ("matchExpressions: [{key: app, operator: DoesNotExist}]", &[]),
        ("", &[]),
    ] {
        let mut texts = pods.map(|(name, labels)| deployment(name, labels, "")).to_vec();
        texts.push(object("policy/v1/PodDisruptionBudget", "x", &format!("spec: {{selector: {{{selector}}}}}")));
        assert_eq!(links(&texts), expected.iter().map(|to| format!("3 {to} selector")).collect::<Vec<_>>());
    }
}

#[test]
fn a_service_monitor_selects_services_where_it_looks() {
    let spec = "spec: {selector: {matchLabels: {app: a}}, namespaceSelector: {matchNames: [bank]}}";
    let [ours, theirs] = ["a", "bank/a"].map(|name| object("v1/Service", name, "  labels: {app: a}"));
    assert_eq!(links(&[object("monitoring.coreos.com/v1/ServiceMonitor", "x", spec), ours, theirs]), ["0 2 selector"]);
}

#[test]
fn misses_are_reported_unless_every_cluster_has_the_target() {
    let cart = deployment("cart", "", "imagePullSecrets: [{name: token}, {name: token}], serviceAccountName: default");
    let rest = "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: User, name: ann}]";
    let texts = [cart, object("rbac.authorization.k8s.io/v1/RoleBinding", "a", rest), "null".into()];
    assert_eq!(inferred(&texts, "shop").unresolved, [(0, "v1/Secret \"token\"".into())]);
}

#[test]
fn a_cycle_loses_its_selector_before_its_reference() {
    let set = object("apps/v1/StatefulSet", "db", "spec: {serviceName: db, template: {metadata: {labels: {app: db}}}}");
    let service = object("v1/Service", "db", "spec: {selector: {app: db}}");
    for (texts, from, to) in [([set.clone(), service.clone()], 1, 0), ([service, set], 0, 1)] {
        let found = inferred(&texts, "");
        assert_eq!(found.links, [Edge { from: to, to: from, reason: "reference:v1/Service".into() }]);
        assert_eq!(found.broken, [(Edge { from, to, reason: "selector".into() }, vec![to, from])]);
    }
}

#[test]
fn no_cycle_is_left_and_no_edge_is_lost() {
    let mut seed = 1_usize;
    let mut draw = || {
        seed = seed * 48_271 % 2_147_483_647;
        seed % 12
    };
    for _ in 0..200 {
        let graph: Vec<_> = (0..12).map(|_| [draw(), draw()]).collect();
        let found = inferred(&graph.iter().enumerate().map(|(at, to)| depending(at, to)).collect::<Vec<_>>(), "");
        let all: Vec<_> =
            found.links.iter().chain(found.broken.iter().map(|it| &it.0)).map(|it| (it.from, it.to)).collect();
        assert!((0..12).all(|from| graph[from].iter().all(|&to| from == to || all.contains(&(from, to)))));
        assert!(found.broken.iter().all(|(_, cycle)| cycle.windows(2).all(|step| graph[step[0]].contains(&step[1]))));
        let mut left = found.links;
        for _ in 0..12 {
            let sources: Vec<_> = left.iter().map(|it| it.from).collect();
            left.retain(|it| sources.contains(&it.to));
        }
        assert_eq!(left, []);
    }
}

#[test]
fn very_many_long_cycles_cost_little() {
    let count = 20_000;
    let texts: Vec<_> = (0..count).map(|at| depending(at, &[at + 1, count - 1 - at])).collect();
    let found = inferred(&texts, "");
    assert!(found.broken.iter().map(|(_, cycle)| cycle.len()).sum::<usize>() < 300 * count);
}

#[test]
fn a_selector_that_matches_everything_gives_no_links() {
    let spec = "spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}}}";
    let texts: Vec<_> = (0..2000).map(|at| object("apps/v1/Deployment", &format!("d{at}"), spec)).collect();
    assert_eq!(inferred(&texts, ""), Inferred::default());
}
