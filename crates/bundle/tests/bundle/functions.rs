use forelook_bundle::{Format, functions};
use forelook_object::{pod_of, value_at};

use crate::{object, value};

const CART: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  replicas: 2 # for now
  template:
    spec:
      containers:
      - name: app
        image: localhost:5000/cart:1 # pinned
        env:
        - name: MODE
          valueFrom: {configMapKeyRef: {name: flags, key: mode}}
      - name: proxy
        image: proxy:1
";

fn run_on(format: Format, text: &str, command: &str) -> Result<String, String> {
    let words: Vec<String> = command.split(' ').map(Into::into).collect();
    functions::run(&words[0], &words[1..], format, text)
}

fn run(text: &str, command: &str) -> String {
    run_on(Format::Kubernetes, text, command).unwrap()
}

#[test]
fn a_setter_changes_only_its_field() {
    for (command, old, new) in [
        ("set-replicas 5", "replicas: 2", "replicas: 5"),
        ("set-int-path apps/v1/Deployment spec.replicas 5", "replicas: 2", "replicas: 5"),
        ("set-container-image proxy envoy:2", "proxy:1", "envoy:2"),
        ("set-string-path * spec.template.spec.containers.?name=proxy.image envoy:2", "proxy:1", "envoy:2"),
        ("set-container-image-reference app :2", "cart:1", "cart:2"),
        ("set-container-image-reference * :2", ":1", ":2"),
        ("set-env-var app MODE fast", "valueFrom: {configMapKeyRef: {name: flags, key: mode}}", "value: fast"),
        ("set-env-var app PORT 80", "mode}}\n", "mode}}\n        - name: PORT\n          value: \"80\"\n"),
        ("set-label a.b/tier gold", "name: cart\n", "name: cart\n  labels:\n    a.b/tier: gold\n"),
        ("set-annotation owner true", "name: cart\n", "name: cart\n  annotations:\n    owner: \"true\"\n"),
        ("set-namespace shop", "name: cart\n", "name: cart\n  namespace: shop\n"),
    ] {
        assert_eq!(run(CART, command), CART.replace(old, new), "{command}");
    }
}

#[test]
fn what_does_not_match_stays_the_same() {
    for command in ["set-container-image other a:1", "set-bool-path v1/Service spec.paused true", "set-replicas 2"] {
        assert_eq!(run(CART, command), CART);
    }
    assert_eq!(run("", "set-label a b"), "");
    assert_eq!(run_on(Format::Yaml, "a: 1\n", "set-label a b").unwrap(), "a: 1\n");
}

#[test]
fn containers_are_found_in_every_workload() {
    let pod = "spec: {initContainers: [{name: app, image: old}]}";
    for (kind, rest) in [
        ("v1/Pod", pod.into()),
        ("apps/v1/DaemonSet", format!("spec: {{template: {{{pod}}}}}")),
        ("batch/v1/CronJob", format!("spec: {{jobTemplate: {{spec: {{template: {{{pod}}}}}}}}}")),
    ] {
        let text = object(kind, "a", &rest);
        assert_eq!(run(&text, "set-container-image app new"), text.replace("old", "new"));
    }
}

#[test]
fn resources_are_set_capped_or_raised() {
    let resources = |text: &str| pod_of(&value(text)).unwrap()["spec"]["containers"].items()[0]["resources"].clone();
    let set = run(CART, "set-container-resources app all 500m 1.5Gi 2");
    assert_eq!(resources(&set), value("{requests: {cpu: 500m, memory: 1.5Gi}, limits: {cpu: '1', memory: 3Gi}}"));
    let capped = run(&set, "set-container-resources app cap 250m 4Gi 2");
    assert_eq!(resources(&capped), value("{requests: {cpu: 250m, memory: 1.5Gi}, limits: {cpu: 500m, memory: 3Gi}}"));
    let raised = run(&set, "set-container-resources app floor 250m 4Gi 0");
    assert_eq!(resources(&raised), value("{requests: {cpu: 500m, memory: 4Gi}, limits: {cpu: '1'}}"));
}

#[test]
fn set_namespace_moves_references_into_the_old_one_too() {
    let subjects =
        "subjects:\n- {kind: ServiceAccount, name: a, namespace: old}\n- {kind: ServiceAccount, name: b, namespace: ";
    let texts = [
        object("v1/Namespace", "old", ""),
        object("rbac.authorization.k8s.io/v1/RoleBinding", "old/a", &format!("{subjects}metrics}}")),
        object("rbac.authorization.k8s.io/v1/ClusterRoleBinding", "a", &format!("{subjects}kube-system}}")),
    ];
    let text = texts.join("---\n");
    assert_eq!(run(&text, "set-namespace new"), text.replace("old", "new"));
}

#[test]
fn paths_are_set_in_settings_too() {
    let toml = run_on(Format::Toml, "[db]\nport = 1 # ours\n", "set-int-path AppConfig/TOML db.port 2");
    assert_eq!(toml.unwrap(), "[db]\nport = 2 # ours\n");
    assert_eq!(run_on(Format::Properties, "db.port=1\n", "set-int-path * db.port 2").unwrap(), "db.port=2\n");
    assert_eq!(run_on(Format::Env, "A=1\n", "set-bool-path * B true").unwrap(), "A=1\nB=true\n");
    let added = run_on(Format::Json, "{\"a\": 1}\n", "set-string-path * b.c d").unwrap();
    assert_eq!(value_at(&value(&added), "b.c").text(), "d");
}

#[test]
fn bad_calls_are_refused() {
    for (command, expected) in [
        ("set-yq .a", "set-yq is not supported"),
        ("set-nothing", "there is no function"),
        ("set-replicas", "set-replicas: expected the arguments REPLICAS"),
        ("set-replicas -1", "a number of replicas"),
        ("set-namespace Shop", "a namespace's name"),
        ("set-label a b/c", "a label's value"),
        ("set-container-image-reference app 2", "a tag such as"),
        ("set-container-resources app all lots 1Gi 2", "an amount"),
        ("set-bool-path * a maybe", "true or false"),
        ("set-int-path * a..b 1", "expected a path"),
        ("set-int-path * . 1", "a field"),
    ] {
        let message = run_on(Format::Kubernetes, CART, command).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
