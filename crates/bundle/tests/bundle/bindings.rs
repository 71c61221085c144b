use forelook_bundle::{Format, bindings, placeholders, provided};
use forelook_yaml::Value;

use crate::{deployment, object};

fn bound(consumer: &str, producer: &str) -> Vec<(String, Value)> {
    bindings(consumer, producer).unwrap().into_iter().map(|(place, value)| (place.to_string(), value)).collect()
}

#[test]
fn a_producer_fills_only_the_placeholders_of_its_kind() {
    let pod =
        "volumes: [{name: etc, configMap: {name: confighubplaceholder}}], serviceAccountName: confighubplaceholder";
    let cart = deployment("confighubplaceholder/cart", "", pod);
    let volume = "spec.template.spec.volumes[etc].configMap.name";
    assert_eq!(bound(&cart, &object("v1/ConfigMap", "flags", "")), [(volume.into(), "flags".into())]);
    assert_eq!(bound(&cart, &object("v1/Namespace", "shop", "")), [("metadata.namespace".into(), "shop".into())]);
    assert_eq!(bound(&cart, &object("v1/Service", "till", "")), []);
    assert_eq!(bound(&cart, &object("v1/Namespace", "confighubplaceholder", "")), []);
}

#[test]
fn a_port_is_bound_only_if_the_service_has_one() {
    let backend = "spec: {defaultBackend: {service: {name: cart, port: {number: 999999999}}}}";
    let ingress = object("networking.k8s.io/v1/Ingress", "web", backend);
    let service = |name, ports| object("v1/Service", name, &format!("spec: {{ports: [{ports}]}}"));
    assert_eq!(bound(&ingress, &service("cart", "{port: 80}"))[0].1, Value::Int(80));
    assert_eq!(bound(&ingress, &service("cart", "{port: 80}, {port: 81}")), []);
    assert_eq!(bound(&ingress, &service("till", "{port: 80}")), []);
}

#[test]
fn a_bound_value_follows_its_producer() {
    let cart = |account| deployment("cart", "", &format!("serviceAccountName: {account}"));
    let account = |name| object("v1/ServiceAccount", name, "");
    let (place, _) = &bindings(&cart("confighubplaceholder"), &account("old")).unwrap()[0];
    assert_eq!(provided(&account("new"), &cart("old"), place), Some("new".into()));
    assert_eq!(provided("", &cart("old"), place), None);
}

#[test]
fn placeholders_are_values_not_comments_or_longer_numbers() {
    let found = |format, text| placeholders(format, text).iter().map(ToString::to_string).collect::<Vec<_>>();
    let text = "# confighubplaceholder\na: 999999999\nb: 9999999999\nc: http://confighubplaceholder/\n";
    assert_eq!(found(Format::Yaml, text), ["a", "c"]);
    assert_eq!(found(Format::Env, "A=1\nB=999999999\n"), ["B"]);
}
