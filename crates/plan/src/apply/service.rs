//! What the API server allocates for a Service, keeps through an update, and drops when its type changes.

use forelook_yaml::{Map, Value};

use super::defaults::set;

/// Stands for an address or a port that is yet to be picked.
const ALLOCATED: &str = "(allocated by the server)";

fn text<'m>(spec: &'m Map, key: &str) -> &'m str {
    spec.get(key).map_or("", Value::text)
}

fn has_cluster_ip(spec: &Map) -> bool {
    text(spec, "type") != "ExternalName"
}

fn is_load_balancer(spec: &Map) -> bool {
    text(spec, "type") == "LoadBalancer"
}

fn has_node_ports(spec: &Map) -> bool {
    text(spec, "type") == "NodePort" || is_load_balancer(spec)
}

fn has_health_check(spec: &Map) -> bool {
    is_load_balancer(spec) && text(spec, "externalTrafficPolicy") == "Local"
}

pub fn is_reached_from_outside(spec: &Map) -> bool {
    has_node_ports(spec) || (text(spec, "type") == "ClusterIP" && spec.contains_key("externalIPs"))
}

type Test = fn(&Map) -> bool;

/// Fields that only some Services have.
const DEPENDENT: [(Test, &[&str]); 4] = [
    (has_cluster_ip, &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "internalTrafficPolicy"]),
    (has_health_check, &["healthCheckNodePort"]),
    (is_load_balancer, &["allocateLoadBalancerNodePorts", "loadBalancerClass"]),
    (is_reached_from_outside, &["externalTrafficPolicy"]),
];

pub fn update(old: &Map, new: &mut Map) {
    for (applies, fields) in DEPENDENT {
        if applies(old) && !applies(new) {
            new.retain(|key, value| !fields.contains(&key.as_str()) || old.get(key) != Some(value));
        }
    }
    let keep = |new: &mut Map, key, default: Value| set(new, key, old.get(key).cloned().unwrap_or(default));
    if has_cluster_ip(new) {
        keep(new, "clusterIP", ALLOCATED.into());
        keep(new, "clusterIPs", vec![text(new, "clusterIP").into()].into());
        keep(new, "ipFamilies", vec![ALLOCATED.into()].into());
        keep(new, "ipFamilyPolicy", "SingleStack".into());
    }
    if has_health_check(new) {
        keep(new, "healthCheckNodePort", ALLOCATED.into());
    }
    node_ports(old, new);
}

/// A port keeps the node port of the old one with its name.
fn node_ports(old: &Map, new: &mut Map) {
    let old_ports = old.get("ports").map_or(&[][..], Value::items);
    let (had, has) = (has_node_ports(old), has_node_ports(new));
    let allocates = has && new.get("allocateLoadBalancerNodePorts").and_then(Value::as_bool) != Some(false);
    let Some(Value::List(ports)) = new.get_mut("ports") else { return };
    let taken: Vec<i64> = ports.iter().filter_map(|port| port["nodePort"].as_int()).collect();
    let are_all_old = taken.iter().all(|taken| old_ports.iter().any(|port| port["nodePort"].as_int() == Some(*taken)));
    for port in ports.make_mut() {
        let namesake = old_ports.iter().find(|old| old["name"] == port["name"]);
        let earlier = namesake.and_then(|old| old["nodePort"].as_int()).filter(|number| !taken.contains(number));
        match earlier.filter(|_| had && has) {
            Some(number) => set(port.make_map(), "nodePort", number),
            None if allocates => set(port.make_map(), "nodePort", ALLOCATED),
            None if had && !has && are_all_old => _ = port.make_map().remove("nodePort"),
            None => {}
        }
    }
}
