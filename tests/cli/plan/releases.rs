//! HelmReleases against what the real Helm has installed.

use forelook_source::testing::{Registry, Server, chart_archive};

use super::comparison::crd;
use super::support::{CLEAN, CLUSTER, Scene, assert_has, await_kind};

const LABELS: &str = "labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: NS}";

const TEMPLATES: &str = r#"
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login, LABELS}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, LABELS}
data:
  state: "{{ .Release.IsUpgrade }} {{ .Release.Revision }}"
  checksum: {{ if $old }}{{ sha256sum $old.data.password }}{{ else }}first{{ end }}
  {{- range $key, $value := .Values.data }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra, LABELS}
{{- end }}
{{- with .Values.route }}
---
apiVersion: NS.example/v1
kind: Route
metadata: {name: web, LABELS}
spec: {{ toJson . }}
---
apiVersion: v1
kind: Secret
metadata: {name: route, LABELS}
stringData: {{ toJson . }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: set-up, annotations: {helm.sh/hook: pre-install}}
data: {version: "{{ .Chart.Version }}"}
"#;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: things.NS.example}\n\
    spec: {group: NS.example, scope: Namespaced, names: {kind: Thing, plural: things}, versions: \
    [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: vVERSION}}}]}\n";

struct Release {
    scene: Scene,
    server: Server,
}

impl Release {
    /// The chart `web` 1.0.0, installed with `flags` from a repository that also has 2.0.0, and `shop` 1.0.0.
    fn installed(namespace: &'static str, flags: &str) -> Self {
        let (scene, registry) = (Scene::with_repository(namespace, ""), Registry::default());
        let templates = scene.text(&TEMPLATES.replace("LABELS", LABELS));
        for (name, version) in [("web", "1.0.0"), ("web", "2.0.0"), ("shop", "1.0.0")] {
            let crd = scene.text(&CRD.replace("VERSION", version));
            let archive =
                chart_archive(name, version, &[("templates/all.yaml", &templates), ("crds/thing.yaml", &crd)]);
            scene.sandbox.write(&format!("../{name}-{version}.tgz"), &archive);
            registry.add_chart(name, version, archive);
        }
        let release = Self { scene, server: registry.serve() };
        release.declare("chart: web, version: 1.0.0", "values: {extra: true, data: {a: one, b: two}}");
        release.scene.reconcile("");
        release.scene.helm(&format!("install web ../web-1.0.0.tgz --set=extra=true,data.a=one,data.b=two {flags}"));
        release
    }

    fn declare(&self, chart: &str, more: &str) {
        let manifests = format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {{name: charts, namespace: NS}}\n\
             spec: {{url: '{}'}}\n---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
             metadata: {{name: web, namespace: NS}}\n\
             spec: {{interval: 1h, chart: {{spec: {{{chart}, sourceRef: {{kind: HelmRepository, name: charts}}}}}}, {more}}}\n",
            self.server.url("/helm")
        );
        self.scene.write("apps/all.yaml", &manifests);
    }
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn an_upgrade_is_rendered_as_one_with_the_clusters_answers() {
    for (namespace, flags) in [("upgraded", "--server-side=true"), ("patched", "--server-side=false")] {
        let release = Release::installed(namespace, flags);
        let scene = &release.scene;
        assert_eq!(scene.plan_repository("").succeeded(), CLEAN);
        release.declare("chart: web, version: 1.0.0", "values: {data: {a: three}}");
        let outcome = scene.plan_repository("");
        outcome.assert_lacks(&["Secret/", "set-up", scene.live("secret login")["data"]["password"].text()]);
        let deleted = scene.text("- ConfigMap/NS/extra (to be deleted)");
        assert_has(
            &outcome.succeeded(),
            &["+  a: three", "-  b: two", "+  state: true 2", "+  checksum: (secret, new)", &deleted],
        );

        scene.reconcile("");
        scene.helm("upgrade web ../web-1.0.0.tgz --set=data.a=three");
        assert_eq!(scene.plan_repository("").succeeded(), CLEAN);
    }
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_patch_from_the_client_leaves_drift_in_a_custom_resource_and_keys_of_string_data() {
    let release = Release::installed("two-way", "--server-side=false");
    let scene = &release.scene;
    scene.apply(&crd("two-way.example", &["v1"], "additionalProperties: {type: string}"));
    await_kind(&CLUSTER, "two-way.example/v1", "Route");
    scene.helm("upgrade web ../web-1.0.0.tgz --set=route.same=one,route.changed=two,route.dropped=three");
    scene.kubectl(r#"patch routes.NS.example web --type=merge --patch={"spec":{"same":"edited"}}"#, "");

    release.declare("chart: web, version: 1.0.0", "values: {route: {same: one, changed: four}}");
    let report = forelook_yaml::json::parse(&scene.plan_repository("-o json").succeeded()).unwrap();
    let fields_of = |kind: &str| {
        let changes = report["changes"].items().iter().filter(|change| change["kind"].text() == kind);
        Vec::from_iter(changes.flat_map(|change| change["fields"].items()).map(|field| field["path"].text()))
    };
    assert_eq!(fields_of("Route"), ["spec.changed", "spec.dropped"]);
    assert_eq!(fields_of("Secret"), ["data.changed"]);

    scene.helm("upgrade web ../web-1.0.0.tgz --set=route.same=one,route.changed=four");
    assert_eq!(forelook_yaml::to_yaml(&scene.live("routes.NS.example web")["spec"]), "changed: four\nsame: edited\n");
    assert_eq!(scene.live("secret route")["data"]["dropped"].text(), "dGhyZWU=");
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn an_upgrade_applies_neither_install_hooks_nor_the_charts_crds() {
    let release = Release::installed("unapplied", "--server-side=true");
    release.declare("chart: web, version: 2.0.0", "values: {extra: true}");
    assert_has(
        &release.scene.plan_repository("").succeeded(),
        &[
            "# chart web 1.0.0 → 2.0.0",
            "set-up\n    # not applied: the hook runs on install only",
            "things.unapplied.example\n    # not applied: upgrade.crds is Skip",
        ],
    );
    release.declare("chart: web, version: 2.0.0", "values: {extra: true}, upgrade: {crds: CreateReplace}");
    release.scene.plan_repository("").assert_lacks(&["upgrade.crds is"]);
    release.declare("chart: shop, version: 1.0.0", "");
    assert_has(&release.scene.plan_repository("").succeeded(), &["REINSTALL", "new chart name"]);
    release.scene.write("apps/all.yaml", &super::support::config_map("other", ""));
    assert_has(&release.scene.plan_repository("").succeeded(), &["- Secret/unapplied/login (to be deleted)"]);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn drift_is_corrected_only_under_drift_detection() {
    let release = Release::installed("detected", "--server-side=true");
    let (scene, chart, values) =
        (&release.scene, "chart: web, version: 1.0.0", "values: {extra: true, data: {a: one, b: two}}");
    scene.kubectl(r#"patch configmap web --patch={"data":{"a":"edited"}}"#, "");
    assert_has(&scene.plan_repository("").succeeded(), &["-  a: edited", "# not applied: no upgrade is due"]);
    release.declare(chart, &format!("{values}, driftDetection: {{mode: enabled}}"));
    scene.reconcile("");
    assert_has(
        &scene.plan_repository("").succeeded(),
        &["-  a: edited", "Plan: 0 to create, 1 to change, 0 to delete."],
    );
    release.declare(chart, &format!("{values}, driftDetection: {{mode: enabled, ignore: [{{paths: [/data/a]}}]}}"));
    scene.reconcile("");
    assert_eq!(scene.plan_repository("").succeeded(), CLEAN);
}

#[test]
#[ignore = "needs a real API server; see scripts/test-with-servers"]
fn a_release_whose_secrets_cannot_be_read_is_not_checked() {
    let mut release = Release::installed("unread", "--server-side=true");
    let groups = "[kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io, source.toolkit.fluxcd.io]";
    let rules = format!(
        "[{{apiGroups: {groups}, resources: ['*'], verbs: [get, list]}}, {{apiGroups: [''], resources: [configmaps], verbs: [get]}}]"
    );
    release.scene.restrict(&rules);
    let outcome = release.scene.plan_repository("");
    assert_has(&outcome.stdout, &["NOT CHECKED  HelmRelease unread/web", "looks up a Secret: reading it is forbidden"]);
    outcome.assert_lacks(&["to be created", "to be deleted"]);
    outcome.failed();
}
