use forelook_project::{Capabilities, Options};
use forelook_render::Purpose;
use forelook_source::testing::{Registry, chart_archive};

use crate::support::*;

const ONE: &str = "releases: [{name: one, chart: ./echo}]";
const SHOWING_VARS: &str = "releases: [{name: one, chart: ./echo, values: [{{ toJson .Values }}]}]";

#[test]
fn values_are_merged_in_order_and_only_gotmpl_files_are_templates() {
    let settings = "extraValueFiles: [extra.yaml], vars: {who: {from: static, static: me}, \
        all: {from: static, staticSlice: [a, 1]}, by: {from: static, staticMap: {k: v}}}";
    let state = "releases:
- name: one
  chart: ./echo
  values: [plain.yaml, {m: {b: {{ .StateValues.who }}}, l: [2], extra: 1}, more.yaml.gotmpl]
  set: [{name: set, value: 3}]";
    let more = [
        ("app/plain.yaml", "{m: {a: '{{ kept }}', b: 1}, l: [1, 1]}"),
        (
            "app/more.yaml.gotmpl",
            "env: {{ .Environment.Name }}\nall:\n{{ toYaml .Values.all }}\nk: {{ .Values.by.k }}{{ .Values.none | default 0 }}",
        ),
        ("app/extra.yaml", "{extra: 2, set: 2}"),
    ];
    let expected = "{m: {a: '{{ kept }}', b: me}, l: [2], extra: 2, set: 3, env: default, all: [a, '1'], k: v0}";
    assert_eq!(values(&helmfile(settings, state, &more, &plan())), yaml(expected));
}

/// The expected values are what helmfile 1.5 gives.
#[test]
fn set_is_applied_as_helmfile_applies_it() {
    let state = r#"releases:
- name: one
  chart: ./echo
  set:
  - {name: a.b, value: 1}
  - {name: s, value: "x,y{z}"}
  - {name: fl, value: 1.10}
  - {name: y, value: yes}
  - {name: l, values: [1, b]}
  - {name: f, file: f.txt}
  - {name: e, value: ""}
  - {name: 'd\.e', value: true}
  setString: [{name: st, value: 1}]"#;
    let expected = r#"{a: {b: 1}, s: "x,y{z}", fl: "1.10", "y": "yes", l: [1, b], f: "hello\n", d.e: true, st: "1"}"#;
    assert_eq!(values(&helmfile("", state, &[("app/f.txt", "hello\n")], &plan())), yaml(expected));
}

#[test]
fn installed_and_condition_choose_the_releases() {
    let state = "values: [{a: {enabled: true}, b: {enabled: true}, c: {enabled: false}}]
environments:
  live: {values: [live.yaml]}
  other: {secrets: [unread.yaml]}
---
releases:
- {name: a-{{ .Values.suffix }}, chart: ./echo, condition: a.enabled}
- {name: b, chart: ./echo, condition: b.enabled}
- {name: c, chart: ./echo, condition: c.enabled}
- {name: d, chart: ./missing, installed: false, secrets: [unread.yaml]}";
    let (settings, live) =
        ("vars: {c: {from: static, staticMap: {enabled: 'true'}}}", "{b: {enabled: false}, suffix: 1000000}");
    let rendering =
        helmfile(settings, state, &[("app/live.yaml", live)], &Options { environment: "live".into(), ..plan() });
    assert_eq!(ids(&rendering), ["ConfigMap a-1000000", "ConfigMap c"]);
}

#[test]
fn a_key_is_refused_by_name_unless_it_cannot_matter() {
    let harmless = "helmDefaults: {wait: true, timeout: 600}
templates: {usual: &usual {chart: ./echo}}
bases: []
releases: [{<<: *usual, name: one, labels: {a: b}, needs: [two], createNamespace: true, devel: false}]";
    assert_eq!(ids(&helmfile("", harmless, &[], &plan())), ["ConfigMap one"]);
    for (state, expected) in [
        ("\n", "the helmfile is empty"),
        ("a: []\n---\nbases: [x]", "app/helmfile.yaml:3: `bases` is not supported"),
        ("helmDefaults: {postRenderer: x}", "`helmDefaults.postRenderer` is not supported"),
        ("environments: {default: {secrets: [x]}}", "`environments.default.secrets` is not supported"),
        ("releases:\n- name: a\n  jsonPatches: [x]", "app/helmfile.yaml:3: `releases[0].jsonPatches` is not supported"),
        ("releases: []\n---\nreleases: []", "app/helmfile.yaml:3: `releases` is in two parts"),
        ("releases: [{name: a, condition: a.enabled}]", "needs the map `a`"),
        ("releases: [{name: a, chart: ./echo, version: 1.10}]", "`releases[0].version` is read as a number"),
        ("releases: [{name: a, chart: repo/x}]", "`app/repo/x` does not exist\n`repositories` has no `repo` either"),
        ("releases: [{name: a, chart: ./echo, values: [../../x]}]", "`releases[0].values[0]` leads outside the root"),
        ("releases: [{name: a, chart: ./echo, values: [x.yaml]}]", "`app/x.yaml` does not exist"),
        ("a: {{ exec \"id\" }}", "app/helmfile.yaml:1: function \"exec\" not defined"),
    ] {
        assert_has(&failure(&helmfile("", state, &[], &plan())), expected);
    }
}

#[test]
fn a_var_that_is_printed_and_not_set_is_warned_of() {
    let rendering = helmfile("", "releases: [{name: a, chart: ./echo, values: [{a: {{ .Values.a }}}]}]", &[], &plan());
    assert_eq!((values(&rendering), rendering.warnings[0].code), (yaml("a: <no value>"), "MissingVar"));
}

#[test]
fn hooks_are_left_out_and_definitions_are_asked_for() {
    let hook = "{apiVersion: v1, kind: Pod, metadata: {name: h, annotations: {helm.sh/hook: pre-install}}}";
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: d}}";
    let more = [("app/echo/templates/hook.yaml", hook), ("app/echo/crds/d.yaml", crd)];
    let state = "releases: [{name: one, namespace: own, chart: ./echo}]";
    assert_eq!(ids(&helmfile("", state, &more, &plan())), ["ConfigMap own/one"]);
    let rendering = helmfile("includeCRDs: true, defaultNamespace: shop", state, &more, &plan());
    assert_eq!(ids(&rendering), ["CustomResourceDefinition d", "ConfigMap shop/one"]);
    assert_eq!(objects(&rendering)[1].value["data"]["namespace"].text(), "own");
    assert_has(&rendering.assumptions.join(";"), "hooks");
}

#[test]
fn the_manifests_kubernetes_version_overrides_the_clusters() {
    let options =
        Options { capabilities: Capabilities { kube_version: Some("1.31.0".into()), ..Default::default() }, ..plan() };
    for (settings, expected) in [("", "v1.31.0"), ("kubeVersion: 1.29.1", "v1.29.1")] {
        assert_eq!(objects(&helmfile(settings, ONE, &[], &options))[0].value["data"]["version"].text(), expected);
    }
}

#[test]
fn a_fault_in_a_local_chart_is_placed_in_the_project() {
    let rendering = helmfile("", ONE, &[("app/echo/templates/echo.yaml", "\n{{ fail \"no\" }}")], &plan());
    assert_has(&failure(&rendering), "app/echo/templates/echo.yaml:2: the release `one`: no");
}

#[test]
fn charts_come_from_repositories_and_registries() {
    let registry = Registry::default();
    registry.add_chart("web", "1.2.0", chart_archive("web", "1.2.0", &[("templates/a.yaml", ECHO)]));
    let server = registry.serve();
    let (url, host) = (server.url("/helm"), server.host());
    let state = format!(
        "repositories: [{{name: plain, url: '{url}'}}, {{name: oci, url: '{host}/charts', oci: true, plainHttp: true}}]
releases: [{{name: a, chart: plain/web, version: 1.x}}, {{name: b, chart: oci/web, version: 1.2.0}}, {{name: c, chart: ./top}}]"
    );
    let top = format!(
        "{{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{{name: web, version: 1.2.0, repository: '{url}'}}]}}"
    );
    let rendering = helmfile("", &state, &[("app/top/Chart.yaml", &top)], &plan());
    assert_eq!(ids(&rendering), ["ConfigMap a", "ConfigMap b", "ConfigMap c"]);
    assert_eq!(Vec::from_iter(rendering.resolved), [format!("{url} web 1.x is 1.2.0")]);
}

#[test]
fn a_hint_file_in_either_place_gives_defaults() {
    let hint = "vars: {a: {type: string, required: true, format: cidr}, b: {type: string, default: x}, c: {type: slice}, d: {type: map}}";
    for place in ["tazuna.hint.yaml", "app/tazuna.hint.yaml"] {
        let rendering =
            helmfile("vars: {a: {from: static, static: 10.0.0.0/8}}", SHOWING_VARS, &[(place, hint)], &plan());
        assert_eq!(values(&rendering), yaml("{a: 10.0.0.0/8, b: x, c: [], d: {}}"));
    }
}

#[test]
fn a_hint_file_constrains_the_vars() {
    for (hint, expected) in [
        ("vars:\n  b: {type: string, required: true}", "app/tazuna.hint.yaml:2: the var `b` is required"),
        ("vars: {a: {type: map}}", "the var `a` must be a map, not a string"),
        ("vars: {a: {type: string, format: ip}}", "the var `a` does not have the format `ip`"),
        ("vars: {a: {type: string}, b: {type: map, required_with: [a]}}", "`b` is required, since `a` is given"),
        ("vars: {b: {type: map, requiredWithout: [c]}, c: {type: string, default: x}}", "since none of `c` is given"),
        ("vars: {a: {type: string, required: true, default: x}}", "`vars.a.required` excludes `default`"),
        ("vars: {a: {type: string, required_with: [z]}}", "names `z`, which is not in `vars`"),
        (
            "vars: {b: {type: map}, c: {type: map}}\nrules: [{type: oneof_required, vars: [b, c], message: pick}]",
            "is required\npick",
        ),
    ] {
        let rendering =
            helmfile("vars: {a: {from: static, static: x}}", ONE, &[("app/tazuna.hint.yaml", hint)], &plan());
        assert_has(&failure(&rendering), expected);
    }
}

#[test]
fn stand_ins_are_traced_for_a_plan_and_annotated_for_a_print() {
    let settings = "vars: {key: {from: op, op: {key: label, vault: v, item: i, field: f}}}";
    let state = "releases:
- {name: known, chart: ./echo}
- {name: op, chart: ./echo, values: [{a: {{ b64enc .Values.key }}}]}
- {name: random, chart: ./echo, values: [{a: {{ randAlpha 9 }}}]}
- {name: clock, chart: ./clock}";
    let clock = [
        ("app/clock/Chart.yaml", "{apiVersion: v2, name: clock, version: 1.0.0}"),
        (
            "app/clock/templates/a.yaml",
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {at: '{{ now }}'}}",
        ),
    ];
    let planned = helmfile(settings, state, &clock, &plan());
    assert_eq!(
        Vec::from_iter(objects(&planned).iter().map(|object| object.rerolled.is_some())),
        [false, true, true, true]
    );
    assert_has(&planned.warnings[0].message, "--var app.key=VALUE");
    let printed = helmfile(settings, state, &clock, &Options::new(Purpose::Print));
    let marks = objects(&printed)
        .into_iter()
        .map(|object| object.value["metadata"]["annotations"]["forelook/stand-ins"].text());
    assert_eq!(Vec::from_iter(marks), ["", "data.values", "data.values", ""]);
}

#[test]
fn a_given_var_is_taken_by_manifest_before_by_name() {
    let from_op = "{from: op, op: {key: id, vault: v, item: i, field: f}}";
    let settings = format!("vars: {{a: {from_op}, b: {from_op}, c: {{from: static, static: own}}}}");
    let vars = ["app.a=x=1", "a=other", "b=second", "c=ignored"].map(|var| var.parse().unwrap()).into();
    let rendering = helmfile(&settings, SHOWING_VARS, &[], &Options { vars, ..plan() });
    assert_eq!(values(&rendering), yaml("{a: x=1, b: second, c: own}"));
    assert_eq!(Vec::from_iter(rendering.warnings.iter().map(|warning| warning.code)), ["UnusedVar"; 2]);
}
