//! What a new user meets: a cluster without Flux, the wrong folder, and the manual's role.

use forelook_source::testing::{Response, Server};

use super::bad_input::{MANIFEST, kubeconfig};
use super::support::{CLUSTER, Scene, assert_has, config_map, eventually, kustomization, secret};
use crate::support::{Outcome, Sandbox};

/// Plans against a cluster that has ConfigMaps and the namespace `default`, and lists these API groups.
fn plan(groups: &'static str, files: &[(&str, &str)], arguments: &[&str]) -> Outcome {
    let server = Server::start(move |request| match request.path.as_str() {
        "/version" => Response::ok(r#"{"gitVersion": "v1.34.0"}"#),
        "/api" => Response::ok(r#"{"versions": ["v1"]}"#),
        "/api/v1" => Response::ok(
            r#"{"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true},
                {"name": "namespaces", "kind": "Namespace"}]}"#,
        ),
        "/apis" => Response::ok(format!(r#"{{"items": [{groups}]}}"#)),
        "/api/v1/namespaces/default" => Response::ok("{}"),
        _ => Response { status: 404, ..Response::ok(r#"{"kind": "Status", "details": {"name": "a"}}"#) },
    });
    let sandbox = Sandbox::new(files);
    sandbox.write("config", kubeconfig(&server.url("")));
    sandbox.run(&[&["plan", "--kubeconfig=config"], arguments].concat())
}

#[test]
fn an_empty_folder_is_not_a_repository_without_changes() {
    assert_has(&plan("", &[("empty/notes.txt", "")], &["-p", "empty"]).failed(), &["there are no manifests"]);
}

#[test]
fn a_cluster_without_flux_is_told_from_one_whose_api_is_down() {
    let root = kustomization("apps", "apps", "").replace("NS", "default");
    let files = [("cluster/root.yaml", root.as_str()), ("apps/a.yaml", MANIFEST)];
    assert_has(&plan("", &files, &["-p", "cluster"]).stderr, &["Flux is not installed in the cluster"]);
    let stale = r#"{"metadata": {"name": "kustomize.toolkit.fluxcd.io"},
        "versions": [{"version": "v1", "freshness": "Stale"}]}"#;
    let outcome = plan(stale, &files, &["-p", "cluster"]);
    outcome.assert_lacks(&["not installed"]);
    assert_has(&outcome.failed(), &["what it applied last is unknown: the API kustomize.toolkit.fluxcd.io is not"]);
}

#[test]
fn a_repository_that_is_given_as_manifests_points_to_the_flag() {
    let root = kustomization("apps", "apps", "");
    assert_has(&plan("", &[("cluster/root.yaml", &root)], &["cluster"]).stderr, &["[NotRendered]", "name it with -p"]);
    assert_has(&plan("", &[("chart/values.yaml", "a: b")], &["chart"]).failed(), &["values.yaml", "name it with -p"]);
    plan("", &[("all.yaml", &root)], &["all.yaml"]).assert_lacks(&["NotRendered"]);
}

#[test]
fn a_namespace_that_nothing_creates_is_warned_of() {
    let files = [("a.yaml", MANIFEST), ("shop.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")];
    let warning = "[NoNamespace]: ConfigMap shop/a: its namespace does not exist";
    assert_has(&plan("", &files, &["a.yaml", "-n", "shop"]).stderr, &[warning]);
    for arguments in [&["a.yaml"][..], &["a.yaml", "shop.yaml", "-n", "shop"]] {
        let outcome = plan("", &files, arguments);
        outcome.assert_lacks(&["NoNamespace"]);
        assert_has(&outcome.succeeded(), &["to be created"]);
    }
}

#[test]
fn a_projects_warning_has_its_place() {
    let project = "spec:\n  manifests:\n  - {name: a, type: genesissecret}\n  typo: 1\n";
    assert_has(
        &plan("", &[("tazuna.yaml", project)], &[]).stderr,
        &["`spec.typo` is not a known key", "(tazuna.yaml:4)"],
    );
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn the_account_in_the_manual_can_plan_a_repository() {
    let scene = Scene::with_repository("manual", "");
    scene.write("apps/all.yaml", &(config_map("a", "key: old") + &secret("b", "key: same")));
    scene.reconcile("");
    scene.write("apps/all.yaml", &(config_map("a", "key: new") + &secret("b", "key: same")));
    let manual = include_str!("../../../docs/plan.md");
    let account = manual.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    CLUSTER.kubectl(&["apply", "-f-"], account);
    let who = "system:serviceaccount:default:forelook";
    eventually(|| CLUSTER.try_kubectl(&["auth", "can-i", "get", "secrets", "--as", who], "").status.success());
    let admin = std::fs::read_to_string(CLUSTER.kubeconfig("admin")).unwrap();
    scene.sandbox.write("config", admin.replace("token:", &format!("as: '{who}', token:")));
    assert_has(&scene.plan_repository("--kubeconfig config").succeeded(), &["0 to create, 1 to change, 0 to delete."]);
}
