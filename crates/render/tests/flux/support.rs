//! Small manifests, a repository to put them in, and questions about what it rendered.
//!
//! A name is `namespace/name`. With no `/` it is in `flux-system`, and `/name` has no namespace.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelook_object::{Failure, Object, ObjectId, Producer, State};
use forelook_render::{Change, Cluster, Coverage, Options, Purpose, Renderer, Rendering, Revision, checks};
use forelook_source::{Settings, Sources};
use forelook_tree::Files;
use forelook_yaml::{Dialect, Value};

pub const OWN_URL: &str = "https://git.example.com/harbour/fleet";
pub const OWN_SOURCE: &str = "{kind: GitRepository, name: flux-system, namespace: flux-system}";

/// A template whose one ConfigMap, named after the release, shows what the chart was given.
pub const ECHO: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
  version: {{ quote .Chart.Version }}
"#;

pub const CIPHERTEXT: &str = "'ENC[AES256_GCM,data:c2VhbGVk,iv:aXY=,tag:dGFn,type:str]'";

pub fn yaml(text: &str) -> Value {
    forelook_yaml::parse(text, Dialect::Kubernetes).unwrap()
}

pub fn manifest(api_version: &str, kind: &str, name: &str, body: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap_or(("flux-system", name));
    let namespace = if namespace.is_empty() { String::new() } else { format!("  namespace: {namespace}\n") };
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{namespace}{body}\n")
}

/// Adds a line such as `labels: {a: b}` to a manifest's metadata.
pub fn with_metadata(manifest: String, line: &str) -> String {
    manifest.replacen("metadata:\n", &format!("metadata:\n  {line}\n"), 1)
}

/// Here and below, the last argument is the inside of a flow mapping.
pub fn config_map(name: &str, data: &str) -> String {
    manifest("v1", "ConfigMap", name, &format!("data: {{{data}}}"))
}

pub fn secret(name: &str, data: &str) -> String {
    manifest("v1", "Secret", name, &format!("stringData: {{{data}}}"))
}

/// Adds the block that SOPS appends.
pub fn encrypted(manifest: String) -> String {
    format!("{manifest}sops: {{mac: {CIPHERTEXT}, version: 3.9.0}}\n")
}

pub fn with_spec(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    manifest(api_version, kind, name, &format!("spec: {{{spec}}}"))
}

pub fn external_secret(name: &str, spec: &str) -> String {
    with_spec("external-secrets.io/v1", "ExternalSecret", name, spec)
}

pub fn source(kind: &str, name: &str, spec: &str) -> String {
    with_spec("source.toolkit.fluxcd.io/v1", kind, name, spec)
}

pub fn operator(kind: &str, name: &str, spec: &str) -> String {
    with_spec("fluxcd.controlplane.io/v1", kind, name, spec)
}

pub fn generator(name: &str, spec: &str) -> String {
    let sources = "sources: [{alias: repo, kind: GitRepository, name: flux-system}]";
    with_spec("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", name, &format!("{sources}, {spec}"))
}

/// One that builds `path` of the repository.
pub fn kustomization(name: &str, path: &str, spec: &str) -> String {
    kustomization_of(OWN_SOURCE, name, path, spec)
}

pub fn kustomization_of(source: &str, name: &str, path: &str, spec: &str) -> String {
    let spec = format!("path: './{path}', sourceRef: {source}, {spec}");
    with_spec("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, &spec)
}

/// One of the chart that [`Repo::chart`] adds.
pub fn release(name: &str, spec: &str) -> String {
    bare_release(name, &format!("chart: {{spec: {{chart: ./charts/app, sourceRef: {OWN_SOURCE}}}}}, {spec}"))
}

pub fn bare_release(name: &str, spec: &str) -> String {
    with_spec("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec)
}

/// The part of a Kustomization's spec that takes variables from one object.
pub fn variables_from(kind: &str, name: &str) -> String {
    format!("postBuild: {{substituteFrom: [{{kind: {kind}, name: {name}}}]}}")
}

pub fn component(body: &str) -> String {
    format!("apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n{body}")
}

#[derive(Clone)]
pub struct Repo {
    files: BTreeMap<String, String>,
    pub entry: String,
    pub options: Options,
    pub settings: Settings,
    pub purpose: Purpose,
}

impl Repo {
    /// With these manifests in its entry, which is `cluster`.
    pub fn new(manifests: impl IntoIterator<Item = String>) -> Self {
        Self::empty().file("cluster/all.yaml", String::from_iter(manifests))
    }

    pub fn empty() -> Self {
        let (options, settings) = Default::default();
        Self { files: BTreeMap::new(), entry: "cluster".into(), options, settings, purpose: Purpose::Check }
    }

    /// Adds or replaces a file.
    pub fn file(mut self, path: &str, content: impl Into<String>) -> Self {
        self.files.insert(path.into(), content.into());
        self
    }

    /// Adds a chart with one template, in `charts/app`.
    pub fn chart(self, template: &str) -> Self {
        self.file("charts/app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0")
            .file("charts/app/templates/all.yaml", template)
    }

    pub fn supply(self, manifest: String) -> Self {
        let object = yaml(&manifest);
        self.with(|repo| _ = repo.options.supplied.insert(ObjectId::of(&object), object))
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn files(&self) -> Files {
        self.files.clone().into_iter().collect()
    }

    pub fn revision(&self) -> Revision {
        Revision::new(self.files(), vec![OWN_URL.into()])
    }

    pub fn renderer(&self) -> Renderer {
        Renderer::new(Arc::new(Sources::new(self.settings.clone())), self.purpose, "test".into())
    }

    pub fn attempt_with(&self, renderer: &Renderer, revision: Revision) -> Outcome {
        Outcome(renderer.render(Arc::new(revision), self.cluster()))
    }

    /// Renders it as a change to `base`.
    pub fn attempt_against(&self, base: &Self) -> Outcome {
        let mut head = self.revision();
        let (_, head) = self.renderer().compare(&Change {
            base: Arc::new(head.base(&base.files()).unwrap()),
            head: Arc::new(head),
            base_cluster: Some(base.cluster()),
            head_cluster: Some(self.cluster()),
            coverage: Coverage::Everything,
            wanted: &|_| true,
        });
        Outcome(head)
    }

    fn cluster(&self) -> Arc<Cluster> {
        Arc::new(Cluster { entry: self.entry.clone(), options: self.options.clone() })
    }

    pub fn attempt(&self) -> Outcome {
        self.attempt_with(&self.renderer(), self.revision())
    }

    /// Like [`Self::attempt`], where nothing may fail.
    #[track_caller]
    pub fn render(&self) -> Outcome {
        let outcome = self.attempt();
        for Producer { id, state, .. } in &outcome.0.producers {
            assert!(matches!(state, State::Rendered | State::Suspended), "{id}: {state:?}");
        }
        outcome
    }
}

/// Objects are named as in messages, such as `ConfigMap shop/till`. A producer goes by its name alone.
pub struct Outcome(pub Rendering);

impl Outcome {
    pub fn producers(&self) -> Vec<String> {
        self.0.producers.iter().map(|producer| producer.id.to_string()).collect()
    }

    #[track_caller]
    pub fn producer(&self, name: &str) -> &Producer {
        let found = self.0.producers.iter().find(|producer| producer.id.name == name);
        let Some(found) = found else { panic!("no {name} in {:?}", self.producers()) };
        found
    }

    #[track_caller]
    pub fn state(&self, producer: &str) -> &State {
        &self.producer(producer).state
    }

    #[track_caller]
    pub fn failure(&self, producer: &str) -> &Failure {
        let State::Failed(failure) = self.state(producer) else { panic!("{producer} is {:?}", self.state(producer)) };
        failure
    }

    #[track_caller]
    pub fn blocker(&self, producer: &str) -> &str {
        let State::Blocked(cause) = self.state(producer) else { panic!("{producer} is {:?}", self.state(producer)) };
        &cause.name
    }

    /// The names of what a producer emits.
    #[track_caller]
    pub fn emitted(&self, producer: &str) -> Vec<String> {
        assert_eq!(self.state(producer), &State::Rendered);
        self.producer(producer).objects.iter().map(|object| ObjectId::of(&object.value).to_string()).collect()
    }

    pub fn objects(&self) -> Vec<&Object> {
        self.0.producers.iter().flat_map(|producer| producer.objects.iter()).collect()
    }

    #[track_caller]
    pub fn object(&self, name: &str) -> &Object {
        let name_of = |object: &Object| ObjectId::of(&object.value).to_string();
        let Some(found) = self.objects().into_iter().find(|object| name_of(object) == name) else {
            panic!("no {name} in {:?}", Vec::from_iter(self.objects().into_iter().map(name_of)))
        };
        found
    }

    /// The `data` of the ConfigMap `namespace/name`.
    #[track_caller]
    pub fn data(&self, name: &str) -> &Value {
        &self.object(&format!("ConfigMap {name}")).value["data"]
    }

    /// The values that [`ECHO`] saw.
    #[track_caller]
    pub fn values(&self, name: &str) -> Value {
        yaml(self.data(name)["values"].text())
    }

    pub fn warning_codes(&self) -> Vec<&str> {
        self.0.warnings.iter().map(|warning| warning.code).collect()
    }

    /// Each finding after its producer's name.
    pub fn findings(&self) -> Vec<String> {
        let findings = checks::findings(&self.0).into_iter();
        findings.map(|finding| format!("{}: {}", finding.producer.name, finding.message)).collect()
    }
}

pub const NONE: [&str; 0] = [];

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
}

/// The content of every file below `directory`, as one text.
pub fn everything_in(directory: &std::path::Path) -> String {
    let files = Files::directory(directory);
    let content = |file: &String| String::from_utf8_lossy(&files.read(file).unwrap()).into_owned();
    files.walk("").unwrap().iter().map(content).collect()
}
