//! What `plan` asks of the server, and what it does when it may not.

use super::support::{CLUSTER, Scene, assert_has, config_map, deployment, eventually, secret};

fn verbs(user: &str) -> Vec<String> {
    let verbs = CLUSTER.audit_events(user).into_iter().map(|event| event["verb"].text().to_owned());
    verbs.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn only_get_and_list_are_sent_even_by_one_who_may_write() {
    let mut scene = Scene::new("verbs");
    scene.restrict("[{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]");
    let many = |value: u8| String::from_iter((0..40).map(|n| config_map(&format!("map-{n}"), &format!("a: v{value}"))));
    scene.apply(&many(1));
    assert_has(&scene.plan_of(&(many(2) + &deployment("", "")), "").succeeded(), &["1 to create, 40 to change"]);
    assert_eq!(verbs(&scene.user), ["get", "list"]);

    assert_has(
        &scene.plan_of(&(many(2) + &deployment("", "")), "--server-side").succeeded(),
        &["1 to create, 40 to change"],
    );
    let writes =
        CLUSTER.audit_events(&scene.user).into_iter().filter(|it| !matches!(it["verb"].text(), "get" | "list"));
    let uris: Vec<_> = writes.map(|event| event["requestURI"].text().to_owned()).collect();
    assert!(uris.len() == 41 && uris.iter().all(|uri| uri.contains("dryRun=All")), "{uris:?}");
    assert_eq!(scene.live("configmap map-0")["data"]["a"].text(), "v1");
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_forbidden_read_is_unknown_and_the_rest_goes_on() {
    let mut scene = Scene::new("forbidden");
    scene.restrict("[{apiGroups: [''], resources: [configmaps], verbs: [get]}]");
    scene.apply(&(config_map("a", "key: old") + &secret("login", "a: b")));
    let outcome = scene.plan_of(&(config_map("a", "key: new") + &secret("login", "a: b")), "");
    assert_has(&outcome.stdout, &["+  key: new", "NOT CHECKED  Secret forbidden/login", "forbidden", "1 not checked"]);
    outcome.assert_lacks(&["to be created"]);
    outcome.failed();

    let alone = scene.plan_of(&secret("login", "a: b"), "");
    alone.assert_lacks(&["No changes detected"]);
    alone.failed();
    let dry_run = scene.plan_of(&config_map("a", "key: new"), "--server-side");
    assert_has(&dry_run.stdout, &["+  key: new", "its dry run is forbidden"]);
    dry_run.failed();
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_dry_run_shows_admission_and_one_refusal_loses_nothing() {
    let mut scene = Scene::new("admission");
    scene.user = "admin".into();
    let policy = "---\n{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NS}, spec: {\
        matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, \
        validations: [{expression: \"object.metadata.name != 'banned'\", message: that name is banned}]}}\n\
        ---\n{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NS}, \
        spec: {policyName: NS, validationActions: [Deny]}}\n";
    scene.apply(policy);
    let create = ["create", "configmap", "banned", "--dry-run=server"];
    eventually(|| !CLUSTER.try_kubectl(&create, "").status.success());
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: NS-next}}\n";
    let inside = config_map("inside", "").replace("NS", "NS-next");
    let outcome = scene
        .plan_of(&[&config_map("banned", ""), &config_map("fine", ""), namespace, &inside].concat(), "--server-side");
    assert_has(
        &outcome.stdout,
        &[
            "that name is banned",
            "+ ConfigMap/admission/fine (to be created)",
            "+ ConfigMap/admission-next/inside (to be created)\n    # not checked by the server: its namespace",
        ],
    );
    outcome.failed();
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn an_encrypted_value_is_unknown_and_is_never_sent() {
    let mut scene = Scene::new("encrypted");
    scene.restrict("[{apiGroups: [''], resources: ['*'], verbs: [get, list, patch, create]}]");
    let encrypted =
        |name| secret(name, "password: 'ENC[AES256_GCM,data:abc]'") + "sops: {mac: 'ENC[AES256_GCM,data:x]'}\n";
    scene.apply(&secret("known", "password: hunter2"));
    let outcome = scene.plan_of(&(encrypted("known") + &encrypted("new")), "--server-side");
    assert_has(&outcome.stderr, &["Secret encrypted/known: not known here: data.password"]);
    assert_has(&outcome.succeeded(), &["not checked by the server: it holds values", "1 to create, 0 to change"]);
    let patched = CLUSTER.audit_events(&scene.user).into_iter().filter(|event| event["verb"].text() == "patch");
    assert_eq!(Vec::from_iter(patched.map(|event| event["objectRef"]["name"].clone())), ["known".into()]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_role_that_the_user_may_not_grant_is_not_called_invalid() {
    let mut scene = Scene::new("escalated");
    let roles = "{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [get, create, patch]}";
    scene.restrict(&format!("[{roles}, {{apiGroups: [''], resources: [configmaps], verbs: [get]}}]"));
    let role = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, \
                rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]}\n";
    let outcome = scene.plan_of(role, "--server-side");
    assert_has(&outcome.all(), &["NOT CHECKED"]);
    outcome.assert_lacks(&["INVALID"]);
}
