//! Builds producers from a few lines of YAML, and reads their report.

use std::sync::Arc;

use forelook_diff::{Cluster, Format, Options, Report, Style, compare};
use forelook_object::{Failure, Object, ObjectId, Producer, Release, Role, State, Unreachable, flatten_lists};
use forelook_yaml::{Dialect, Value, json, parse, parse_all};

pub fn yaml(text: &str) -> Value {
    parse(text, Dialect::Kubernetes).unwrap_or_else(|error| panic!("{error:?} in {text}"))
}

/// One document. `kind` may be `Kind` or `group/version/Kind`, and `rest` is the inside of a flow map.
pub fn manifest(kind: &str, name: &str, rest: &str) -> String {
    annotated(kind, name, "", rest)
}

pub fn annotated(kind: &str, name: &str, metadata: &str, rest: &str) -> String {
    let (version, kind) = kind.rsplit_once('/').unwrap_or(("v1", kind));
    let (namespace, name) = name.split_once('/').unwrap_or(("shop", name));
    format!(
        "---\n{{apiVersion: {version}, kind: {kind}, metadata: {{name: {name}, namespace: {namespace}, {metadata}}}, {rest}}}\n"
    )
}

pub fn config_map(name: &str, data: &str) -> String {
    manifest("ConfigMap", name, &format!("data: {{{data}}}"))
}

pub fn claim(metadata: &str, spec: &str) -> String {
    annotated(
        "PersistentVolumeClaim",
        "data",
        metadata,
        &format!("spec: {{resources: {{requests: {{storage: 50Gi}}}}, {spec}}}"),
    )
}

/// A Deployment `till` with one container `app`.
pub fn deployment(container: &str) -> String {
    workload("", "", container)
}

pub fn workload(metadata: &str, pod_metadata: &str, container: &str) -> String {
    let spec = format!(
        "spec: {{template: {{metadata: {{{pod_metadata}}}, spec: {{containers: [{{name: app, {container}}}]}}}}}}"
    );
    annotated("apps/v1/Deployment", "till", metadata, &spec)
}

pub fn crd(versions: &str) -> String {
    let spec =
        format!("spec: {{group: shop.example, names: {{kind: Till}}, scope: Namespaced, versions: [{versions}]}}");
    manifest("apiextensions.k8s.io/v1/CustomResourceDefinition", "tills.shop.example", &spec)
}

fn sorted(mut objects: Vec<Object>) -> Arc<[Object]> {
    objects.sort_by_key(|object| ObjectId::of(&object.value));
    objects.into()
}

fn producer(declaration: &str, manifests: &str) -> Producer {
    let mut objects = Vec::new();
    for document in parse_all(manifests, Dialect::Kubernetes).unwrap_or_else(|error| panic!("{error:?} in {manifests}"))
    {
        flatten_lists(document.value, &mut |value| {
            let is_hook = value["metadata"]["annotations"].get("helm.sh/hook").is_some();
            objects.push(Object { role: if is_hook { Role::Hook } else { Role::Applied }, ..value.into() });
        });
    }
    let declaration = yaml(declaration);
    Producer {
        id: ObjectId::of(&declaration),
        declaration: declaration.into(),
        state: State::Rendered,
        children: Vec::new(),
        objects: sorted(objects),
        release: None,
        changed_files: Vec::new(),
    }
}

/// A Kustomization that prunes.
pub fn kustomization(name: &str, manifests: &str) -> Producer {
    kustomization_with(name, "prune: true", manifests)
}

pub fn kustomization_with(name: &str, spec: &str, manifests: &str) -> Producer {
    let spec = format!("spec: {{path: ./apps/{name}, {spec}}}");
    producer(&manifest("kustomize.toolkit.fluxcd.io/v1/Kustomization", name, &spec), manifests)
}

/// A HelmRelease `till` of a chart `till`.
pub fn release(version: &str, spec: &str, manifests: &str) -> Producer {
    let declaration = manifest("helm.toolkit.fluxcd.io/v2/HelmRelease", "till", &format!("spec: {{{spec}}}"));
    let mut producer = producer(&declaration, manifests);
    let values = producer.declaration.value["spec"]["values"].as_map().cloned().unwrap_or_default();
    producer.release =
        Some(Arc::new(Release { chart: "till".into(), version: version.into(), values, ..Release::default() }));
    producer
}

pub trait Adjust: Sized {
    fn each_object(self, edit: impl Fn(&mut Object)) -> Self;
    fn chart(self, edit: impl FnOnce(&mut Release)) -> Self;
    /// Makes it render the declaration of `child`.
    fn parent_of(self, child: &Producer) -> Self;
    fn edited(self, file: &str) -> Self;
    fn in_state(self, state: State) -> Self;

    fn failing(self, message: &str) -> Self {
        self.in_state(State::Failed(Arc::new(Failure { message: message.into(), ..Failure::default() })))
    }

    fn unreachable(self, host: &str) -> Self {
        let unreachable = Some(Unreachable { host: host.into(), advice: format!("try `helm registry login {host}`") });
        let failure = Failure { message: "401 Unauthorized".into(), unreachable, ..Failure::default() };
        self.in_state(State::Failed(Arc::new(failure)))
    }
}

impl Adjust for Producer {
    fn each_object(mut self, edit: impl Fn(&mut Object)) -> Self {
        Arc::make_mut(&mut self.objects).iter_mut().for_each(edit);
        self
    }

    fn chart(mut self, edit: impl FnOnce(&mut Release)) -> Self {
        edit(Arc::make_mut(self.release.as_mut().unwrap()));
        self
    }

    fn parent_of(mut self, child: &Producer) -> Self {
        self.children.push(child.id.clone());
        Self { objects: sorted(self.objects.iter().chain([&child.declaration]).cloned().collect()), ..self }
    }

    fn edited(self, file: &str) -> Self {
        Self { changed_files: vec![file.into()], ..self }
    }

    fn in_state(self, state: State) -> Self {
        Self { state, objects: Arc::default(), release: None, ..self }
    }
}

/// The producers, and a Kustomization `root` that renders them.
pub fn under_root(children: impl IntoIterator<Item = Producer>) -> Vec<Producer> {
    let mut producers = Vec::from_iter(children);
    let root = producers.iter().fold(kustomization("root", ""), Producer::parent_of);
    producers.push(root);
    producers
}

pub fn cluster(name: &str, base: impl Into<Vec<Producer>>, head: impl Into<Vec<Producer>>) -> Cluster {
    Cluster { name: name.into(), base: base.into(), head: head.into(), ..Cluster::default() }
}

pub fn diff(base: impl Into<Vec<Producer>>, head: impl Into<Vec<Producer>>) -> Report {
    compare(&[cluster("main", base, head)], &Options::default())
}

/// The report on one Kustomization whose manifests change.
pub fn edit(old: &str, new: &str) -> Report {
    edit_with(old, new, &Options::default())
}

pub fn edit_with(old: &str, new: &str, options: &Options) -> Report {
    compare(&[cluster("main", [kustomization("till", old)], [kustomization("till", new)])], options)
}

pub trait Read {
    fn text(&self, format: Format) -> String;

    fn human(&self) -> String {
        self.text(Format::Human)
    }

    fn json(&self) -> Value {
        json::parse(&self.text(Format::Json)).unwrap()
    }

    /// Such as `changed ConfigMap settings`.
    fn changes(&self) -> Vec<String> {
        self.listed("changes", |it| ["status", "kind", "name"].map(|key| it[key].text()).join(" "))
    }

    /// Such as `data-loss: message | detail`.
    fn consequences(&self) -> Vec<String> {
        self.listed("consequences", |it| {
            let lines = [&it["message"]].into_iter().chain(it["details"].items()).map(Value::text);
            format!("{}: {}", it["kind"].text(), lines.collect::<Vec<_>>().join(" | "))
        })
    }

    /// Such as `till: image`.
    fn restarts(&self) -> Vec<String> {
        self.listed("restarts", |it| {
            format!(
                "{}: {}",
                it["name"].text(),
                it["reasons"].items().iter().map(Value::text).collect::<Vec<_>>().join(", ")
            )
        })
    }

    fn listed(&self, list: &str, describe: impl Fn(&Value) -> String) -> Vec<String> {
        self.json()[list].items().iter().map(describe).collect()
    }

    #[track_caller]
    fn assert_shows(&self, expected: &str) {
        assert_contains(&self.human(), expected);
    }
}

impl Read for Report {
    fn text(&self, format: Format) -> String {
        self.render(format, &Style::default())
    }
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected\n{expected}\nin\n{text}");
}

#[track_caller]
pub fn assert_never_shows(report: &Report, hidden: &[&str]) {
    let texts = Format::ALL.iter().map(|(_, format)| report.text(*format)).chain([format!("{report:?}")]);
    for text in texts {
        hidden.iter().for_each(|hidden| assert!(!text.contains(hidden), "found {hidden} in\n{text}"));
    }
}

pub const NONE: [&str; 0] = [];
