use std::process::Stdio;

use forelook_source::testing::{Registry, Response, chart_archive};

use crate::support::{Outcome, Sandbox};

const CHART_YAML: &str = "{apiVersion: v2, name: web, version: 1.0.0}";
const SHOW_VALUES: &str = "values: {{ toJson .Values }}\n";
const SHOW_VERSION: &[(&str, &str)] = &[("templates/a.yaml", "version: {{ .Chart.Version }}")];

fn with_template(template: &str) -> Sandbox {
    Sandbox::new(&[("web/Chart.yaml", CHART_YAML), ("web/templates/a.yaml", template)])
}

/// Runs `forelook template` with arguments that have no spaces in them.
fn template(sandbox: &Sandbox, arguments: &str) -> Outcome {
    sandbox.run(&Vec::from_iter(["template"].into_iter().chain(arguments.split(' '))))
}

#[track_caller]
fn last_line(sandbox: &Sandbox, arguments: &str) -> String {
    template(sandbox, arguments).succeeded().lines().last().unwrap().into()
}

fn with_every_sort_of_document() -> Sandbox {
    let sandbox = with_template("kind: Service\n---\nkind: Secret\n");
    sandbox.write("web/crds/c.yaml", "kind: CustomResourceDefinition\n");
    sandbox.write("web/templates/hook.yaml", "metadata: {annotations: {helm.sh/hook: pre-install}}");
    sandbox.write("web/templates/test.yaml", "metadata: {annotations: {helm.sh/hook: test}}");
    sandbox
}

#[test]
fn prints_crds_then_manifests_then_hooks() {
    let expected = "---\n# Source: web/crds/c.yaml\nkind: CustomResourceDefinition\n\n\
        ---\n# Source: web/templates/a.yaml\nkind: Secret\n\n\
        ---\n# Source: web/templates/a.yaml\nkind: Service\n\
        ---\n# Source: web/templates/hook.yaml\nmetadata: {annotations: {helm.sh/hook: pre-install}}\n";
    assert_eq!(template(&with_every_sort_of_document(), "web --include-crds --skip-tests").succeeded(), expected);
}

#[test]
fn show_only_picks_templates_and_must_find_one() {
    let sandbox = with_every_sort_of_document();
    let expected = "---\n# Source: web/templates/test.yaml\nmetadata: {annotations: {helm.sh/hook: test}}\n\n";
    assert_eq!(template(&sandbox, "web -s templates/t*").succeeded(), expected);
    assert!(template(&sandbox, "web -s templates/t* --no-hooks").failed().contains("templates/t*"));
}

#[test]
fn output_dir_gets_a_file_for_each_template() {
    let sandbox = with_every_sort_of_document();
    let log = template(&sandbox, "mine web --no-hooks --output-dir ./out/ --release-name").succeeded();
    assert_eq!(log, "wrote out/mine/web/templates/a.yaml\n".repeat(2) + "\n");
    let written = std::fs::read_to_string(sandbox.path("out/mine/web/templates/a.yaml")).unwrap();
    assert_eq!(written.matches("# Source: web/templates/a.yaml\n").count(), 2);
}

#[test]
fn flags_reach_the_templates() {
    let shown = r#"a: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.IsUpgrade }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "b/v1" }}"#;
    let sandbox = with_template(shown);
    assert_eq!(last_line(&sandbox, "web"), "a: release-name default false 36 false");
    assert_eq!(
        last_line(&sandbox, "mine -n ns web --is-upgrade --kube-version 1.30 -a a/v1,b/v1"),
        "a: mine ns true 30 true"
    );
}

#[test]
fn a_switch_can_be_given_a_value() {
    let sandbox = with_template("a: {{ .Release.IsUpgrade }}");
    assert_eq!(last_line(&sandbox, "--is-upgrade web"), "a: true");
    assert_eq!(last_line(&sandbox, "web --is-upgrade=T"), "a: true");
    assert_eq!(last_line(&sandbox, "web --is-upgrade --is-upgrade=false"), "a: false");
    assert!(template(&sandbox, "web --is-upgrade=yes").failed().contains("expected true or false"));
}

#[test]
fn empty_flags_and_those_for_installing_change_nothing() {
    let sandbox = with_template("a: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }}");
    let arguments =
        "web --namespace= --kube-version= --name-template= --values= --output-dir= -g --create-namespace --skip-crds";
    assert_eq!(last_line(&sandbox, arguments), "a: release-name default v1.36.0");
}

#[test]
fn a_template_can_give_the_name() {
    let sandbox = with_template("a: {{ .Release.Name }}");
    assert_eq!(last_line(&sandbox, "web --name-template={{`A`|lower}}-1"), "a: a-1");
    assert!(template(&sandbox, "mine web --name-template=a").failed().contains("both a name and a name template"));
}

#[test]
fn values_are_layered_by_the_kind_of_flag() {
    let sandbox = with_template(SHOW_VALUES);
    sandbox.write("one.yaml", "{a: one, b: one, c: one}");
    sandbox.write("two.yaml", "{b: two}");
    let arguments = "web --set-literal f=x,y --set-string d=1 --set d=2,e=3 --set-json c=[] -f one.yaml,two.yaml --set-file g=two.yaml";
    assert_eq!(
        last_line(&sandbox, arguments),
        r#"values: {"a":"one","b":"two","c":[],"d":"1","e":3,"f":"x,y","g":"{b: two}"}"#
    );
}

#[test]
fn values_come_from_standard_input_and_urls() {
    let (sandbox, registry) = (with_template(SHOW_VALUES), Registry::default());
    registry.add_file("/values.yaml", Response::ok("a: served"));
    sandbox.write("piped.yaml", "b: piped");
    let server = registry.serve();
    let mut command = sandbox.command(&["template", "web", "-f", &server.url("/values.yaml"), "-f", "-"]);
    let outcome = Outcome::of(command.stdin(Stdio::from(std::fs::File::open(sandbox.path("piped.yaml")).unwrap())));
    assert!(outcome.succeeded().ends_with("values: {\"a\":\"served\",\"b\":\"piped\"}\n"));
}

#[test]
fn only_a_deterministic_render_repeats() {
    let sandbox = with_template("a: {{ randAlphaNum 30 }} {{ now.Year }}");
    let fixed = last_line(&sandbox, "web --deterministic");
    assert_eq!(fixed, last_line(&sandbox, "web --deterministic"));
    let real = last_line(&sandbox, "web");
    assert!(fixed.ends_with(" 2020") && !real.ends_with(" 2020") && real != last_line(&sandbox, "web"));
}

#[test]
fn charts_come_from_archives_repositories_and_registries() {
    let (sandbox, registry) = (Sandbox::new(&[]), Registry::default());
    for version in ["1.0.0", "1.1.0", "2.0.0-rc.1"] {
        registry.add_chart("web", version, chart_archive("web", version, SHOW_VERSION));
    }
    let server = registry.serve();
    let (url, host) = (server.url("/helm"), server.host());
    sandbox.write("web.tgz", chart_archive("web", "0.1.0", SHOW_VERSION));
    sandbox.write("../home/.config/helm/repositories.yaml", format!("repositories: [{{name: known, url: '{url}'}}]"));
    for (arguments, version) in [
        ("web.tgz".into(), "0.1.0"),
        (format!("web --repo {url}"), "1.1.0"),
        (format!("web --repo {url} --devel"), "2.0.0-rc.1"),
        (format!("oci://{host}/charts/web --plain-http --version ~1.0"), "1.0.0"),
        ("known/web --version 1.0.0".into(), "1.0.0"),
    ] {
        assert_eq!(last_line(&sandbox, &arguments), format!("version: {version}"), "{arguments}");
    }
    assert!(template(&sandbox, "unknown/web").failed().contains("no repository `unknown`"));
}

#[test]
fn dependency_update_fetches_what_is_missing_and_writes_nothing() {
    let registry = Registry::default();
    registry.add_chart("far", "1.2.0", chart_archive("far", "1.2.0", SHOW_VERSION));
    let server = registry.serve();
    let sandbox = with_template("subcharts: {{ keys .Subcharts }}");
    let far = format!("{{name: far, version: 1.x, repository: '{}'}}", server.url("/helm"));
    let near = "{name: near, version: 1.x, repository: 'file://../near'}";
    sandbox.write(
        "web/Chart.yaml",
        format!("{{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{far}, {near}]}}"),
    );
    sandbox.write("near/Chart.yaml", "{name: near, version: 1.0.0}");
    assert!(template(&sandbox, "web").failed().contains("far, near; --dependency-update"));
    assert_eq!(last_line(&sandbox, "web --dependency-update"), "subcharts: [far near]");
    assert!(!sandbox.path("web/charts").exists());
}

#[test]
fn a_remote_schema_is_enforced_unless_skipped() {
    let (sandbox, registry) = (with_template(SHOW_VALUES), Registry::default());
    registry.add_file("/schema.json", Response::ok(r#"{"required": ["port"]}"#));
    let server = registry.serve();
    sandbox.write("web/values.schema.json", format!(r#"{{"$ref": "{}"}}"#, server.url("/schema.json")));
    assert!(template(&sandbox, "web").failed().contains(".Values must have `port`"));
    assert_eq!(last_line(&sandbox, "web --skip-schema-validation"), "values: {}");
}

#[test]
fn an_error_shows_the_line_the_nil_path_and_the_callers() {
    let sandbox = with_template("kind: Pod\nimage: {{ include \"image\" . }}\n");
    sandbox.write("web/templates/_helpers.tpl", "{{ define \"image\" }}{{ .Values.image.tag }}{{ end }}");
    let outcome = template(&sandbox, "web");
    assert_eq!(outcome.stdout, "");
    let message = outcome.failed();
    for part in [
        "web/templates/_helpers.tpl:1",
        "{{ .Values.image.tag }}",
        "`.Values.image` is not set",
        "from web/templates/a.yaml:2",
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_flag_that_is_not_honoured_is_refused_by_name() {
    for flag in ["--post-renderer", "--validate", "--verify"] {
        assert!(template(&with_template(""), &format!("web {flag}")).failed().contains(flag));
    }
}
