//! What `plan` refuses, which needs no cluster to show.

use forelook_source::testing::{Response, Server};

use super::support::assert_has;
use crate::support::{Outcome, Sandbox};

pub const MANIFEST: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";

pub fn kubeconfig(server: &str) -> String {
    format!(
        "current-context: staging\ncontexts: [{{name: staging, context: {{cluster: c, user: u}}}}]\n\
         clusters: [{{name: c, cluster: {{server: '{server}'}}}}]\nusers: [{{name: u, user: {{token: hunter2}}}}]\n"
    )
}

#[test]
fn no_kubeconfig_is_an_error() {
    let error = Sandbox::new(&[("a.yaml", MANIFEST)]).run(&["plan", "a.yaml", "--context=staging"]).failed();
    assert_has(&error, &["kubeconfig", "staging"]);
}

#[test]
fn an_expired_login_names_the_context_and_not_the_token() {
    let server = Server::start(|_| Response::status(401));
    let sandbox = Sandbox::new(&[("a.yaml", MANIFEST), ("config", &kubeconfig(&server.url("")))]);
    let outcome = sandbox.run(&["plan", "a.yaml", "--kubeconfig=config"]);
    outcome.assert_lacks(&["hunter2", "No changes"]);
    assert_has(&outcome.failed(), &["staging"]);
}

#[test]
fn input_that_is_no_manifest_is_refused_with_its_place() {
    let broken = format!("{MANIFEST}\n---\nkind: Secret\n");
    let sandbox = Sandbox::new(&[("a.yaml", &broken), ("b.yaml", "a: [1"), ("empty.yaml", "# nothing\n")]);
    assert_has(&sandbox.run(&["plan", "a.yaml"]).failed(), &["a.yaml: line 3", "needs an apiVersion"]);
    assert_has(&sandbox.run(&["plan", "-f", "b.yaml"]).failed(), &["b.yaml", "line"]);
    assert_has(&sandbox.run(&["plan", "empty.yaml"]).failed(), &["holds no object"]);
    assert_has(
        &Outcome::of(sandbox.command(&["plan", "-"]).stdin(std::process::Stdio::null())).failed(),
        &["no object"],
    );
    assert_has(&sandbox.run(&["plan", "absent.yaml"]).failed(), &["absent.yaml"]);
}

#[test]
fn flags_of_another_input_are_refused() {
    let sandbox = Sandbox::new(&[("a.yaml", MANIFEST)]);
    assert_has(&sandbox.run(&["plan"]).failed(), &["no tazuna.yaml", "-p"]);
    assert_has(&sandbox.run(&["plan", "a.yaml", "--tags=web"]).failed(), &["--tags"]);
    assert_has(&sandbox.run(&["plan", "a.yaml", "--base=main"]).failed(), &["--base"]);
}
