//! Values, names, post-rendering and what a chart sees of the cluster.

use forelook_object::Role;
use forelook_render::Purpose;
use forelook_source::Cache;
use forelook_source::testing::{Response, Server};

use crate::support::*;

/// A release `shop/till` with this spec, of a chart with this template.
fn till(spec: &str, template: &str) -> Repo {
    Repo::new([release("shop/till", spec)]).chart(template)
}

fn hook(name: &str, event: &str) -> String {
    with_metadata(config_map(name, "step: chart"), &format!("annotations: {{helm.sh/hook: {event}}}"))
}

#[test]
fn values_from_a_generator_are_found_under_its_final_name() {
    let own = "resources: [release.yaml]
namespace: shop
namePrefix: live-
configMapGenerator: [{name: values, files: [values.yaml]}]
configurations: [references.yaml]";
    let references = "nameReference:
- {kind: ConfigMap, version: v1, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}";
    let outcome = Repo::empty()
        .file("cluster/kustomization.yaml", own)
        .file("cluster/references.yaml", references)
        .file("cluster/values.yaml", "replicas: 2")
        .file("cluster/release.yaml", release("/till", "valuesFrom: [{kind: ConfigMap, name: values}]"))
        .chart(ECHO)
        .render();
    assert_eq!(outcome.values("shop/live-till"), yaml("replicas: 2"));
}

#[test]
fn values_are_layered_as_the_controller_layers_them() {
    let spec = "values: {c: inline, gone: null, db: {host: inline, port: 1}, hosts: [{name: inline, tls: true}], top: inline}, \
        valuesFrom: [{kind: ConfigMap, name: one}, {kind: ConfigMap, name: two, valuesKey: more}, \
        {kind: ConfigMap, name: two, valuesKey: word, targetPath: db.host}, \
        {kind: ConfigMap, name: two, valuesKey: word, targetPath: 'hosts[0].name'}, \
        {kind: ConfigMap, name: two, valuesKey: word, targetPath: top}]";
    let inputs = config_map("shop/one", "values.yaml: '{a: one, b: one, c: one}'")
        + &config_map("shop/two", "more: '{b: two, c: two}', word: path");
    let outcome = till(spec, ECHO)
        .file("cluster/inputs.yaml", inputs)
        .file("charts/app/values.yaml", "{a: chart, own: chart, gone: chart}")
        .render();
    let expected = "{own: chart, a: one, b: two, c: inline, db: {host: path, port: 1}, hosts: [{name: path, tls: true}], top: inline}";
    assert_eq!(outcome.values("shop/till"), yaml(expected));
}

#[test]
fn a_target_path_is_typed_unless_it_is_quoted_or_literal() {
    let entry = |key, more| format!("{{kind: ConfigMap, name: raw, valuesKey: {key}, targetPath: {key}, {more}}}");
    let entries = [entry("number", ""), entry("quoted", ""), entry("list", ""), entry("text", "literal: true")];
    let raw = config_map("shop/raw", r#"number: '7', quoted: '"7"', list: '{a,b}', text: '{a,b}'"#);
    let outcome = till(&format!("valuesFrom: [{}]", entries.join(", ")), ECHO).file("cluster/raw.yaml", raw).render();
    assert_eq!(outcome.values("shop/till"), yaml("{number: 7, quoted: '7', list: [a, b], text: '{a,b}'}"));
}

#[test]
fn missing_values_fail_unless_optional_or_allowed() {
    let required = till("valuesFrom: [{kind: ConfigMap, name: absent}]", ECHO);
    assert_mentions(&required.attempt().failure("till").message, &["ConfigMap shop/absent"]);
    let allowed = required.with(|repo| repo.options.may_be_missing = vec!["ConfigMap".into()]);
    assert_eq!(allowed.render().warning_codes(), ["OmittedValues"]);
    let optional = till("valuesFrom: [{kind: ConfigMap, name: absent, optional: true}]", ECHO);
    assert_eq!(optional.render().warning_codes(), NONE);
}

#[test]
fn values_files_replace_the_charts_own() {
    let chart = format!("chart: charts/app, sourceRef: {OWN_SOURCE}, valuesFiles: [live.yaml, gone.yaml]");
    let repo = |more| {
        Repo::new([bare_release("shop/till", &format!("chart: {{spec: {{{chart}, {more}}}}}"))])
            .chart(ECHO)
            .file("charts/app/values.yaml", "{own: chart, size: small}")
            .file("live.yaml", "size: large")
    };
    assert_eq!(repo("ignoreMissingValuesFiles: true").render().values("shop/till"), yaml("size: large"));
    assert_mentions(&repo("").attempt().failure("till").message, &["gone.yaml"]);
}

#[test]
fn a_long_integer_is_printed_in_exponent_form_as_helm_prints_it() {
    let template = config_map("/till", "all: 'is {{ .Values.own }} {{ .Values.inline }} {{ .Values.short }}'");
    let outcome = till("values: {inline: 20000000, short: 999999}", &template)
        .file("charts/app/values.yaml", "own: 1048576")
        .render();
    assert_eq!(outcome.data("shop/till")["all"].text(), "is 1.048576e+06 2e+07 999999");
}

#[test]
fn the_target_namespace_names_the_release_and_holds_what_is_namespaced() {
    let kinds = [
        ("rbac.authorization.k8s.io/v1", "ClusterRole"),
        ("cert-manager.io/v1", "ClusterIssuer"),
        ("cert-manager.io/v1", "Issuer"),
    ];
    let others = String::from_iter(kinds.map(|(api, kind)| manifest(api, kind, "/till", "")));
    let outcome = till("targetNamespace: docks", &format!("{ECHO}{others}{}", config_map("own/stated", ""))).render();
    assert_eq!(
        outcome.emitted("till"),
        [
            "ClusterIssuer till",
            "ClusterRole till",
            "ConfigMap docks/docks-till",
            "ConfigMap own/stated",
            "Issuer docks/till"
        ]
    );
    let labels = &outcome.object("Issuer docks/till").value["metadata"]["labels"];
    assert_eq!(labels["helm.toolkit.fluxcd.io/namespace"].text(), "shop");
}

#[test]
fn a_long_release_name_is_shortened_with_a_hash() {
    let outcome = till(&format!("targetNamespace: {}", "n".repeat(50)), ECHO).render();
    let name = outcome.producer("till").objects[0].value["metadata"]["name"].text();
    assert_eq!(name, format!("{}-4f98d786aba0", "n".repeat(40)));
}

#[test]
fn post_renderers_run_in_order_and_reach_hooks_as_the_flux_version_has_it() {
    let renderer = |patch| format!("{{kustomize: {{patches: [{{target: {{kind: ConfigMap}}, patch: '- {patch}'}}]}}}}");
    let renderers = [
        renderer("{op: replace, path: /data/step, value: first}"),
        renderer("{op: move, from: /data/step, path: /data/moved}"),
    ];
    let template = config_map("/plain", "step: chart") + &hook("/hook", "pre-install");
    for (version, strategy, expected) in [
        ("2.8.0", "", "moved: first"),
        ("2.7.5", "", "step: chart"),
        ("2.9.0", "postRenderStrategy: nohooks", "step: chart"),
        ("2.9.0", "postRenderStrategy: separate", "moved: first"),
    ] {
        let outcome = till(&format!("postRenderers: [{}], {strategy}", renderers.join(", ")), &template)
            .with(|repo| repo.options.flux_version = Some(version.into()))
            .render();
        assert_eq!(outcome.data("shop/plain"), &yaml("moved: first"));
        assert_eq!(outcome.data("shop/hook"), &yaml(expected), "{version} {strategy}");
    }
}

#[test]
fn the_helm_that_is_modelled_is_stated() {
    let assumptions = |version: &str| {
        let instance = operator("FluxInstance", "flux", &format!("distribution: {{version: {version}}}"));
        till("", ECHO).file("cluster/flux.yaml", instance).render().0.assumptions.join("; ")
    };
    assert_mentions(&assumptions("2.7.x"), &["Flux 2.7", "Helm 4.2", "hooks not post-rendered", "uses Helm 3"]);
    let current = assumptions("2.8.x");
    assert_mentions(&current, &["Flux 2.8", "Helm 4.2", "hooks post-rendered"]);
    assert!(!current.contains("Helm 3"));
}

#[test]
fn hooks_and_crds_follow_the_install_options_and_tests_are_left_out() {
    let repo = |spec| {
        let definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "/berths.example.com", "");
        till(spec, &(hook("/migrate", "pre-install") + &hook("/probe", "test")))
            .file("charts/app/crds/berths.yaml", definition)
    };
    let outcome = repo("").render();
    assert_eq!(outcome.emitted("till"), ["ConfigMap shop/migrate", "CustomResourceDefinition berths.example.com"]);
    assert_eq!(Vec::from_iter(outcome.producer("till").objects.iter().map(|it| it.role)), [Role::Hook, Role::ChartCrd]);
    assert_eq!(repo("install: {disableHooks: true, crds: Skip}").render().emitted("till"), NONE);
}

#[test]
fn a_post_renderers_patch_keeps_the_quotes_of_the_chart() {
    let patch = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {quoted: 5, bare: 5}}";
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {quoted: 'abc', bare: abc}}";
    let outcome =
        till(&format!("postRenderers: [{{kustomize: {{patches: [{{patch: '{patch}'}}]}}}}]"), template).render();
    assert_eq!(outcome.data("shop/plain"), &yaml("{quoted: '5', bare: 5}"));
}

#[test]
fn a_chart_is_read_by_kustomize_with_or_without_a_post_renderer() {
    let template = config_map("/plain", "audit: on, y: no, since: 2024-03-01, at: 2024-03-01 10:00:00, mode: 0644");
    let read = yaml("{audit: 'on', 'y': 'no', since: '2024-03-01T00:00:00Z', at: '2024-03-01 10:00:00', mode: 420}");
    for spec in ["", "postRenderers: [{kustomize: {images: [{name: absent, newTag: '2'}]}}]"] {
        assert_eq!(till(spec, &template).render().data("shop/plain"), &read, "{spec}");
    }
}

#[test]
fn a_key_that_a_chart_gives_twice_fails_where_it_is_post_rendered() {
    let twice = config_map("/plain", "step: one, step: two");
    let outcome = till("", &twice).attempt();
    assert_mentions(&outcome.failure("till").message, &["templates/", "data.step: this key is given twice", "Flux"]);
    let hook = with_metadata(twice, "annotations: {helm.sh/hook: pre-install}");
    assert_eq!(till("postRenderStrategy: nohooks", &hook).render().data("shop/plain"), &yaml("step: two"));
}

#[test]
fn a_chart_may_give_annotations_twice_if_one_is_empty() {
    for lines in ["annotations:\n  annotations: {team: till}", "annotations: {team: till}\n  annotations: {}"] {
        let outcome = till("", &with_metadata(config_map("/plain", ""), lines)).render();
        assert_eq!(outcome.object("ConfigMap shop/plain").value["metadata"]["annotations"], yaml("team: till"));
    }
}

#[test]
fn a_chart_may_print_utf_16() {
    let text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {a: b}}";
    let wide = String::from_iter(text.chars().flat_map(|letter| [letter, '\0']));
    let outcome = till("", &format!(r#"{{{{ b64dec "//4=" }}}}{wide}"#)).render();
    assert_eq!(outcome.data("shop/plain"), &yaml("a: b"));
}

#[test]
fn a_secret_may_hold_values_in_utf_16() {
    // `a: 1` after a byte-order mark.
    let saved = manifest("v1", "Secret", "shop/saved", "data: {values.yaml: //5hADoAIAAxAA==}");
    let outcome =
        Repo::new([saved, release("shop/till", "valuesFrom: [{kind: Secret, name: saved}]")]).chart(ECHO).render();
    assert_eq!(outcome.values("shop/till"), yaml("a: 1"));
}

#[test]
fn a_list_is_flattened_before_it_is_post_rendered() {
    let item = |name| format!("- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{}}}}\n");
    let patch = "{target: {name: two}, patch: '- {op: add, path: /data/seen, value: patched}'}";
    let template = format!("apiVersion: v1\nkind: List\nitems:\n{}{}", item("one"), item("two"));
    let outcome = till(&format!("postRenderers: [{{kustomize: {{patches: [{patch}]}}}}]"), &template).render();
    assert_eq!(outcome.emitted("till"), ["ConfigMap shop/one", "ConfigMap shop/two"]);
    assert_eq!(outcome.data("shop/two"), &yaml("seen: patched"));
}

#[test]
fn a_schemas_remote_reference_is_fetched_once_and_enforced() {
    let server = Server::start(|_| Response::ok(r#"{"type": "integer"}"#));
    let schema = format!(r#"{{"properties": {{"replicas": {{"$ref": "{}"}}}}}}"#, server.url("/count.json"));
    let outcome = Repo::new([
        release("good", "values: {replicas: 2}"),
        release("bad", "values: {replicas: many}"),
        release("unchecked", "values: {replicas: many}, install: {disableSchemaValidation: true}"),
    ])
    .chart(ECHO)
    .file("charts/app/values.schema.json", schema)
    .attempt();
    assert_eq!([outcome.emitted("good").len(), outcome.emitted("unchecked").len()], [1, 1]);
    assert_mentions(&format!("{:?}", outcome.failure("bad")), &["replicas"]);
    assert_eq!(server.take_paths(), ["/count.json"]);
}

#[test]
fn a_file_dependency_is_built_and_releases_that_share_it_do_not_affect_each_other() {
    let metadata = "apiVersion: v2\nname: app\nversion: 1.0.0
dependencies: [{name: cache, version: 2.x, repository: 'file://../cache', condition: cache.enabled}]";
    let mutating = r#"{{ $_ := set .Values.seen .Release.Name true }}"#;
    let one = |index: usize| {
        release(&format!("shop/r{index}"), &format!("values: {{cache: {{enabled: {}}}}}", index % 2 == 1))
    };
    let repo = Repo::new((0..16).map(one))
        .chart("")
        .file("charts/app/Chart.yaml", metadata)
        .file("charts/cache/Chart.yaml", "apiVersion: v2\nname: cache\nversion: 2.1.0")
        .file("charts/cache/values.yaml", "seen: {none: true}")
        .file("charts/cache/templates/all.yaml", format!("{mutating}{ECHO}"));
    let outcome = repo.render();
    for index in (0..16).step_by(2) {
        assert_eq!(outcome.emitted(&format!("r{index}")), NONE);
        let name = format!("r{}", index + 1);
        assert_eq!(outcome.values(&format!("shop/{name}"))["seen"], yaml(&format!("{{none: true, {name}: true}}")));
    }
    let outdated = repo.file("charts/cache/Chart.yaml", "apiVersion: v2\nname: cache\nversion: 3.0.0").attempt();
    assert_mentions(&outdated.failure("r1").message, &["`cache`", "3.0.0", "2.x"]);
}

#[test]
fn random_values_repeat_whatever_the_cache_holds_and_are_marked() {
    let template = r#"{{ $password := randAlphaNum 24 | shuffle }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  checksum: {{ sha256sum $password | quote }}
  id: {{ uuidv4 }}
  made: {{ now | date "2006-01-02 15:04 MST" | quote }}"#;
    let cache = tempfile::tempdir().unwrap();
    let repo = Repo::new([release("shop/one", ""), release("shop/two", "")])
        .chart(template)
        .with(|repo| repo.purpose = Purpose::Print);
    let uncached = repo.render();
    let repo = repo.with(|repo| repo.settings.cache = Cache::at(cache.path()));
    for _cold_then_warm in 0..2 {
        assert_eq!(repo.render().objects(), uncached.objects());
        assert_mentions(&everything_in(cache.path()), &[uncached.data("shop/one")["id"].text()]);
    }
    assert_ne!(uncached.data("shop/one")["checksum"], uncached.data("shop/two")["checksum"]);
    assert_eq!(uncached.data("shop/one")["made"].text(), "2020-01-01 00:00 UTC");
    let annotations = &uncached.object("ConfigMap shop/one").value["metadata"]["annotations"];
    assert_eq!(annotations["forelook/stand-ins"].text(), "data.checksum,data.id");
}

#[test]
fn a_generated_authority_is_the_same_wherever_it_is_copied_and_is_marked() {
    let template = r#"{{ $ca := genCA "hooks" 365 }}{{ $leaf := genSignedCert "till" nil nil 365 $ca }}"#.to_owned()
        + &config_map("/keys", "ca: {{ b64enc $ca.Cert }}, key: {{ b64enc $leaf.Key }}, plain: text")
        + &manifest(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "/till",
            "webhooks: [{clientConfig: {caBundle: {{ b64enc $ca.Cert }} }}]",
        );
    let repo = till("", &template).with(|repo| repo.purpose = Purpose::Print);
    let outcome = repo.render();
    assert_eq!(repo.render().objects(), outcome.objects());
    let webhook = &outcome.object("ValidatingWebhookConfiguration till").value;
    assert_eq!(webhook["webhooks"].items()[0]["clientConfig"]["caBundle"], outcome.data("shop/keys")["ca"]);
    let marks = outcome
        .producer("till")
        .objects
        .iter()
        .map(|it| it.value["metadata"]["annotations"]["forelook/stand-ins"].text());
    assert_eq!(Vec::from_iter(marks), ["data.ca,data.key", "webhooks[0].clientConfig.caBundle"]);
}

#[test]
fn a_cached_release_is_not_served_after_an_edit_deep_in_its_chart() {
    let cache = tempfile::tempdir().unwrap();
    let repo = till("", "")
        .file("charts/app/charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0")
        .file("charts/app/charts/sub/templates/all.yaml", config_map("/till", r#"text: {{ .Files.Get "a/b/c.txt" }} "#))
        .with(|repo| repo.settings.cache = Cache::at(cache.path()));
    for text in ["ebb", "top", "ebb"] {
        let outcome = repo.clone().file("charts/app/charts/sub/a/b/c.txt", text).render();
        assert_eq!(outcome.data("shop/till")["text"].text(), text);
    }
}

#[test]
fn capabilities_are_those_given_or_inferred_and_are_stated() {
    let data = r#"kube: {{ .Capabilities.KubeVersion.Version }}, has: is-{{ .Capabilities.APIVersions.Has "example.com/v1/Berth" }} "#;
    let spec = "group: example.com, names: {kind: Berth}, versions: [{name: v1, served: true}]";
    let definition = with_spec("apiextensions.k8s.io/v1", "CustomResourceDefinition", "/berths.example.com", spec);
    let repo = till("", &config_map("/till", data)).file("cluster/crd.yaml", definition);

    let bare = repo.render();
    assert_eq!(bare.data("shop/till")["has"].text(), "is-false");
    assert_mentions(&bare.0.assumptions[1], &["built-in APIs only"]);

    let given = repo.clone().with(|repo| {
        repo.options.kube_version = Some("1.31.2".into());
        repo.options.api_versions = vec!["example.com/v1/Berth".into()];
    });
    let given = given.render();
    assert_eq!(given.data("shop/till"), &yaml("{kube: v1.31.2, has: is-true}"));
    assert_mentions(&given.0.assumptions[1], &["Kubernetes 1.31.2", "those given"]);

    let inferred = repo.with(|repo| repo.options.infers_api_versions = true).render();
    assert_eq!(inferred.data("shop/till")["has"].text(), "is-true");
    assert_mentions(&inferred.0.assumptions[1], &["the CRDs in the render"]);
}

#[test]
fn a_failing_template_names_its_file_and_line() {
    let outcome = till("", "# one\n{{ required \"a berth is needed\" .Values.berth }}").attempt();
    let failure = outcome.failure("till");
    assert_mentions(&failure.message, &["a berth is needed"]);
    let origin = failure.origin.as_ref().unwrap();
    assert_eq!((origin.file.ends_with("templates/all.yaml"), origin.line), (true, Some(2)));
}
