//! Repositories in memory, a registry of small charts, and the comparison of two revisions.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelook_diff::{Format, Options, Style};
use forelook_object::{Producer, State};
use forelook_render::{Change, Cluster, Coverage, Purpose, Renderer, Revision};
use forelook_source::testing::{Registry, Server, chart_archive};
use forelook_source::{Settings, Sources};
use forelook_tree::Files;
use forelook_yaml::Value;

/// A ConfigMap that shows the chart's version and values.
pub const APP_TEMPLATE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n\
    data: {version: {{ .Chart.Version | quote }}, values: {{ toJson .Values | quote }}}\n";

#[derive(Clone, Default, Debug)]
pub struct Repo(pub BTreeMap<String, String>);

impl Repo {
    pub fn add(&mut self, path: impl Into<String>, text: impl Into<String>) {
        self.0.entry(path.into()).or_default().push_str(&text.into());
    }

    pub fn with(&self, path: &str, text: impl Into<String>) -> Self {
        let mut repo = self.clone();
        repo.add(path, text);
        repo
    }

    #[track_caller]
    pub fn without(&self, path: &str) -> Self {
        let mut repo = self.clone();
        repo.0.remove(path).unwrap();
        repo
    }

    #[track_caller]
    pub fn edited(&self, path: &str, old: &str, new: &str) -> Self {
        assert!(self.0[path].contains(old));
        self.without(path).with(path, self.0[path].replace(old, new))
    }

    fn files(&self) -> Files {
        self.0.clone().into_iter().collect()
    }
}

/// `name` may start with a namespace and `/`.
pub fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap_or(("flux-system", name));
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}, namespace: {namespace}}}\n{rest}\n"
    )
}

pub fn config_map(name: &str, data: &str) -> String {
    object("v1", "ConfigMap", name, &format!("data: {{{data}}}"))
}

pub fn kustomization(name: &str, path: &str, more: &str) -> String {
    let source = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}";
    let spec = format!("spec: {{path: {path}, prune: true, {source}, {more}}}");
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, &spec)
}

pub fn release(name: &str, spec: &str) -> String {
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, &format!("spec: {{{spec}}}"))
}

pub fn remote_chart(name: &str, version: &str) -> String {
    let source = "sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}";
    format!("chart: {{spec: {{chart: {name}, version: {version}, {source}}}}}")
}

pub fn local_chart(path: &str) -> String {
    format!(
        "chart: {{spec: {{chart: {path}, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}"
    )
}

pub const SHARED_CHART: &str = "chartRef: {kind: OCIRepository, name: shared, namespace: flux-system}";

pub struct Charts(pub Server);

impl Charts {
    /// `app` and `other` show their values in a ConfigMap, and `plain` in a Service. `maker` makes the ConfigMap `NAME-made`, whose `values.yaml` is its
    /// values. `spawner` emits a Kustomization of `spawned/NAME`, and `nester` a release of the shared chart.
    pub fn serve() -> Self {
        let made = object("v1", "ConfigMap", "{{ .Release.Namespace }}/{{ .Release.Name }}-made", "")
            + "data: {values.yaml: {{ toJson .Values | quote }}}";
        let templates = [
            ("app", APP_TEMPLATE.to_owned()),
            ("other", APP_TEMPLATE.to_owned()),
            ("plain", object("v1", "Service", "plain", "spec: {{ toJson .Values }}")),
            ("maker", made),
            ("spawner", kustomization("{{ .Release.Name }}-spawned", "spawned/{{ .Release.Name }}", "")),
            ("nester", release("{{ .Release.Name }}-nested", SHARED_CHART)),
        ];
        let registry = Registry::default();
        for (name, template) in &templates {
            for version in ["1.0.0", "1.1.0"] {
                registry.add_chart(name, version, chart_archive(name, version, &[("templates/all.yaml", template)]));
            }
        }
        Self(registry.serve())
    }

    pub fn repository(&self) -> String {
        let spec = format!("spec: {{url: '{}'}}", self.0.url("/helm"));
        object("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", &spec)
    }

    /// The source of [`SHARED_CHART`].
    pub fn shared(&self, version: &str) -> String {
        let spec =
            format!("spec: {{url: 'oci://{}/charts/app', insecure: true, ref: {{tag: {version}}}}}", self.0.host());
        object("source.toolkit.fluxcd.io/v1", "OCIRepository", "shared", &spec)
    }
}

pub struct Compared {
    /// As `Kind name`, without the namespace `flux-system`.
    pub selected: Vec<String>,
    pub release_runs: usize,
    pub unread_files: Vec<String>,
    pub report: Value,
    head: Vec<Producer>,
}

impl Compared {
    /// Such as `changed ConfigMap web`.
    pub fn changes(&self) -> Vec<String> {
        let line = |change: &Value| ["status", "kind", "name"].map(|field| change[field].text()).join(" ");
        let mut lines: Vec<_> = self.report["changes"].items().iter().map(line).collect();
        lines.sort();
        lines
    }

    /// Such as `broken web`.
    pub fn failures(&self) -> Vec<String> {
        let line = |failure: &Value| format!("{} {}", failure["status"].text(), failure["subject"]["name"].text());
        self.report["failures"].items().iter().map(line).collect()
    }

    pub fn outcome(&self) -> &str {
        self.report["verdict"]["outcome"].text()
    }
}

fn renderer() -> Renderer {
    Renderer::new(Arc::new(Sources::new(Settings::default())), Purpose::Compare, String::new())
}

fn cluster() -> Arc<Cluster> {
    Arc::new(Cluster { entry: "cluster".into(), ..Cluster::default() })
}

/// Compares the cluster whose entry is `cluster`.
pub fn compare(base: &Repo, head: &Repo, coverage: Coverage) -> Compared {
    let renderer = renderer();
    let mut head = Revision::new(head.files(), Vec::new());

    let (base, head) = renderer.compare(&Change {
        base: Arc::new(head.base(&base.files()).unwrap()),
        head: Arc::new(head),
        base_cluster: Some(cluster()),
        head_cluster: Some(cluster()),
        coverage,
        wanted: &|_| true,
    });
    let sides = forelook_diff::Cluster {
        name: "cluster".into(),
        bootstrap: base.bootstrap(),
        base: base.producers,
        head: head.producers.clone(),
        ..Default::default()
    };
    let report = forelook_diff::compare(&[sides], &Options::default()).render(Format::Json, &Style::default());
    Compared {
        selected: head.selected.iter().map(|id| id.to_string().replace("flux-system/", "")).collect(),
        release_runs: renderer.release_runs(),
        unread_files: head.unread_files,
        head: head.producers,
        report: forelook_yaml::json::parse(&report).unwrap(),
    }
}

/// The changed-only comparison, after checking it against the full one.
#[track_caller]
pub fn changed(base: &Repo, head: &Repo) -> Compared {
    let (changed, full) = (compare(base, head, Coverage::Changed), compare(base, head, Coverage::Everything));
    let context =
        || format!("selected {:?}, failing {:?} and {:?}", changed.selected, changed.failures(), full.failures());
    assert_eq!(changed.changes(), full.changes(), "changed-only, then full: {}", context());
    assert_eq!(changed.report["changes"], full.report["changes"]);
    assert_eq!(changed.outcome(), full.outcome(), "{}", context());
    // Even a full comparison shares a step between its sides by what it read, so the head is also rendered alone.
    // That says nothing of a suspended step, which stays as the base has it.
    if full.head.iter().all(|producer| producer.state != State::Suspended) {
        let alone = renderer().render(Arc::new(Revision::new(head.files(), Vec::new())), cluster());
        let is_rendered = |producer: &&Producer| producer.state == State::Rendered;
        for producer in full.head.iter().filter(is_rendered) {
            let own = alone.producers.iter().find(|own| own.id == producer.id).unwrap();
            assert!(own.objects == producer.objects || !is_rendered(&own), "{} differs alone", producer.id);
        }
    }
    changed
}
