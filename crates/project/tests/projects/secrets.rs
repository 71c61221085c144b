//! A project may ask for an environment variable, but cannot get it shown or sent.

use forelook_object::Secrecy;
use forelook_project::{Options, Rendering, masked};
use forelook_render::Purpose;
use forelook_source::testing::{Registry, Response, Server, chart_archive};

use crate::support::*;

const VARS: &str = "vars: {token: {from: env, env: TOKEN}}";

fn with_token() -> Options<'static> {
    Options { read_env: &|name| (name == "TOKEN").then(|| "hunter2".into()), ..plan() }
}

/// All that could be shown of a render.
fn shown(rendering: &Rendering) -> String {
    let objects = rendering.producers.iter().flat_map(|producer| &*producer.objects);
    let objects = Vec::from_iter(objects.map(|object| masked(object).unwrap_or_else(|| object.value.clone())));
    let states = Vec::from_iter(rendering.producers.iter().map(|producer| &producer.state));
    format!("{objects:?} {states:?} {:?} {:?} {:?}", rendering.warnings, rendering.resolved, rendering.assumptions)
}

/// A Helm repository that wants `me` and `hunter2`, unless it is open.
fn repository(is_open: bool) -> Server {
    let registry = Registry::default();
    registry.add_chart("web", "1.0.0", chart_archive("web", "1.0.0", &[("templates/a.yaml", ECHO)]));
    Server::start(move |request| match request.header("authorization") {
        given if is_open || given == "Basic bWU6aHVudGVyMg==" => registry.answer(request),
        _ => Response::status(401),
    })
}

#[test]
fn only_what_a_secret_went_into_is_marked() {
    let state =
        "releases: [{name: a, chart: ./echo}, {name: b, chart: ./echo, values: [{t: {{ b64enc .Values.token }}}]}]";
    let rendering = helmfile(VARS, state, &[], &with_token());
    let objects = objects(&rendering);
    assert_eq!(objects[0].secrecy, Secrecy::None);
    assert_has(objects[1].value["data"]["values"].text(), "aHVudGVyMg==");
    let masked = masked(objects[1]).unwrap();
    assert_eq!((masked["data"]["values"].text(), masked["metadata"]["name"].text()), ("..PLACEHOLDER_secret..", "b"));
    assert_has(&failure(&helmfile(VARS, state, &[], &plan())), "the environment variable `TOKEN` is not set");
}

#[test]
fn no_route_shows_a_secret() {
    let keyed = "{apiVersion: v1, kind: {{ .Values.t }}, metadata: {name: a}, {{ .Values.t }}: {a: {{ randAlpha 4 }}}}";
    let more = [
        ("app/keyed/Chart.yaml", "{apiVersion: v2, name: keyed, version: 1.0.0}"),
        ("app/keyed/templates/a.yaml", keyed),
        ("app/failing/Chart.yaml", "{apiVersion: v2, name: failing, version: 1.0.0}"),
        ("app/failing/templates/a.yaml", "{{ fail (b64enc .Values.t) }}"),
        ("app/hunter2.yaml", "a: ["),
    ];
    for state in [
        "{{ fail .Values.token }}",
        "{{ if eq .Values.token \"hunter2\" }}{{ fail (b64enc .Values.token) }}{{ end }}",
        "{{ .Values.token }}: true",
        "a: [{{ .Values.token }}",
        "releases: [{name: {{ .Values.token }}, chart: ./echo}]",
        "releases: [{name: {{ upper .Values.token }}, chart: ./echo}]",
        "releases: [{name: a, namespace: {{ .Values.token }}, chart: ./echo}]",
        "releases: [{name: a, chart: ./{{ .Values.token }}}]",
        "releases: [{name: a, chart: ./echo, kubeVersion: {{ .Values.token }}}]",
        "releases: [{name: a, chart: ./echo, values: [{{ .Values.token }}.yaml]}]",
        "releases: [{name: a, chart: ./failing, values: [{t: {{ .Values.token }}}]}]",
        "releases: [{name: a, chart: ./keyed, values: [{t: {{ .Values.token }}}]}]",
        "{{ if eq .Values.token \"hunter2\" }}releases: [{name: a, chart: ./keyed, values: [{t: hunter2}]}]{{ end }}",
    ] {
        for purpose in [Purpose::Plan, Purpose::Print] {
            let shown = shown(&helmfile(VARS, state, &more, &Options { purpose, ..with_token() })).to_lowercase();
            assert!(!shown.contains("hunter2") && !shown.contains("ahvudgvymg"), "{state}\n{shown}");
        }
    }
    assert_has(
        &failure(&helmfile(VARS, "bases: [a]", &[], &with_token())),
        "helmfile.yaml:1: `bases` is not supported",
    );
}

#[test]
fn no_request_depends_on_a_secret() {
    let server = repository(true);
    let url = server.url("");
    for (repository, release) in [
        ("/{{ .Values.token }}", "chart: r/web"),
        ("/helm?t={{ b64enc .Values.token }}", "chart: r/web"),
        ("/helm", "chart: r/{{ .Values.token }}"),
        ("/helm", "chart: r/web, version: 1.0.0-{{ .Values.token }}"),
        ("/{{ len .Values.token }}", "chart: r/web"),
        // An altered secret starts with a small letter too.
        ("/helm", "chart: r/web, installed: {{ regexMatch \"^[a-z]\" .Values.token }}"),
    ] {
        let state =
            format!("repositories: [{{name: r, url: '{url}{repository}'}}]\nreleases: [{{name: a, {release}}}]");
        assert_has(&failure(&helmfile(VARS, &state, &[], &with_token())), "is not fetched");
        assert_eq!(server.take_paths(), [""; 0], "{state}");
    }
    let state = format!(
        "repositories: [{{name: r, url: '{url}/helm'}}]\nreleases: [{{name: a, chart: r/web}}]
{{{{ if eq .Values.token \"hunter2\" }}}}{{{{ fail \"a guess\" }}}}{{{{ end }}}}"
    );
    failure(&helmfile(VARS, &state, &[], &with_token()));
    assert_eq!(server.take_paths().len(), 2, "a request that is left out would confirm the guess");
}

#[test]
fn a_remote_schema_is_fetched_only_with_no_secret_about() {
    let schemas = Server::start(|_| Response::ok(r#"{"required": ["a"]}"#));
    let schema = format!(r#"{{"$ref": "{}"}}"#, schemas.url("/schema.json"));
    let (state, more) = ("releases: [{name: a, chart: ./echo}]", [("app/echo/values.schema.json", &*schema)]);
    assert_eq!(ids(&helmfile(VARS, state, &more, &with_token())), ["ConfigMap a"]);
    assert!(schemas.take_paths().is_empty());
    assert_has(&failure(&helmfile("", state, &more, &plan())), "schema");
}

#[test]
fn a_public_variable_may_choose_a_chart() {
    let server = repository(true);
    let state = format!(
        "repositories: [{{name: r, url: '{}'}}]\nreleases: [{{name: a, chart: r/web, version: {{{{ .Values.token }}}}}}]",
        server.url("/helm")
    );
    let options = Options { read_env: &|_| Some("1.0.0".into()), public_env: vec!["TOKEN".into()], ..plan() };
    assert_eq!(objects(&helmfile(VARS, &state, &[], &options))[0].secrecy, Secrecy::None);
}

#[test]
fn a_secret_login_goes_only_to_a_host_that_the_user_vouches_for() {
    let render = |server: &Server, password: &str, credential_hosts| {
        let state = format!(
            "repositories: [{{name: r, url: '{}', username: me, password: {password}}}]\nreleases: [{{name: a, chart: r/web}}]",
            server.url("/helm")
        );
        helmfile(VARS, &state, &[], &Options { credential_hosts, ..with_token() })
    };
    let (open, closed, secret) = (repository(true), repository(false), "{{ .Values.token }}");
    assert_eq!(ids(&render(&open, secret, vec![closed.host()])), ["ConfigMap a"]);
    assert_has(
        &failure(&render(&closed, secret, vec![open.host()])),
        &format!("`--credential-host {}`", closed.host()),
    );
    let requests = open.take_requests().into_iter().chain(closed.take_requests());
    assert_eq!(Vec::from_iter(requests.map(|request| request.header("authorization").len())), [0; 3]);

    let vouched = render(&closed, secret, vec![closed.host()]);
    assert_eq!(objects(&vouched)[0].secrecy, Secrecy::None);
    assert_eq!(ids(&render(&closed, "hunter2", vec![])), ["ConfigMap a"]);
}

#[test]
fn a_secret_login_does_not_follow_an_index_to_another_host() {
    let other = repository(true);
    let index = format!(
        "apiVersion: v1\nentries:\n  web:\n  - name: web\n    version: 1.0.0\n    urls:\n    - {}\n",
        other.url("/helm/web-1.0.0.tgz")
    );
    let vouched = Server::start(move |_| Response::ok(index.clone()));
    let state = format!(
        "repositories: [{{name: r, url: '{}', username: me, password: {{{{ .Values.token }}}}, passCredentials: true}}]
releases: [{{name: a, chart: r/web}}]",
        vouched.url("/helm")
    );
    let options = Options { credential_hosts: vec![vouched.host()], ..with_token() };
    assert_eq!(ids(&helmfile(VARS, &state, &[], &options)), ["ConfigMap a"]);
    assert_eq!(other.take_requests()[0].header("authorization"), "");
}
