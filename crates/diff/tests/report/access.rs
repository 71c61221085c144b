//! Permissions that a change grants.

use crate::support::*;

fn role(rules: &str) -> String {
    manifest("rbac.authorization.k8s.io/v1/ClusterRole", "reader", &format!("rules: [{rules}]"))
}

fn grants(old: &str, new: &str) -> String {
    edit(old, new).consequences().concat().replace("rbac: Kustomization shop/till widens access | ", "")
}

#[test]
fn a_role_is_widened_by_what_its_old_rules_did_not_allow() {
    let pods = "{apiGroups: [''], resources: [pods], verbs: [get, list]}";
    let wider = role(
        "{apiGroups: [''], resources: [pods, secrets], verbs: [get]}, {nonResourceURLs: [/metrics], verbs: [get]}",
    );
    assert_eq!(grants(&role(pods), &wider), "ClusterRole reader gains get on /metrics, secrets");
    assert_eq!(grants(&role("{apiGroups: ['*'], resources: ['*'], verbs: ['*']}"), &role(pods)), "");
    let named = role(&pods.replace("verbs", "resourceNames: [one], verbs"));
    assert_eq!(grants(&named, &role(pods)), "ClusterRole reader gains get, list on pods");
    assert_eq!(grants(&role(pods), &named), "");
}

#[test]
fn a_binding_is_widened_by_a_new_subject() {
    let binding = |subjects: &str| {
        let rest = format!("roleRef: {{kind: ClusterRole, name: cluster-admin}}, subjects: [{subjects}]");
        manifest("rbac.authorization.k8s.io/v1/ClusterRoleBinding", "admins", &rest)
    };
    let (one, two) = (
        binding("{kind: Group, name: ops}"),
        binding("{kind: Group, name: ops}, {kind: ServiceAccount, namespace: ci, name: bot}"),
    );
    assert_eq!(
        grants(&one, &two),
        "ClusterRole cluster-admin is granted to ServiceAccount ci/bot in the whole cluster"
    );
    assert_eq!(grants("", &one), "ClusterRole cluster-admin is granted to Group ops in the whole cluster");
    assert_eq!(grants(&two, &one), "");
}

#[test]
fn a_new_role_grants_nothing_unless_it_is_aggregated() {
    assert_eq!(grants("", &role("{apiGroups: [''], resources: [pods], verbs: [get]}")), "");
    let label = "labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}";
    let aggregated = annotated("rbac.authorization.k8s.io/v1/ClusterRole", "reader", label, "");
    assert_eq!(grants("", &aggregated), "ClusterRole reader is aggregated to view");
}
