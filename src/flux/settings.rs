//! `.forelook.yaml`, which `schemas/forelook.schema.json` describes.

use forelook_diff::IgnoredField;
use forelook_object::ObjectId;
use forelook_render::secrecy::placeholder;
use forelook_render::{Options, kinds};
use forelook_source::Mirror;
use forelook_tree::{Files, path};
use forelook_yaml::{Content, Dialect, Map, Node, Value};

use crate::diagnostic::{Diagnostic, Place};

pub const FILE: &str = ".forelook.yaml";
pub const SCHEMA: &str = include_str!("../../schemas/forelook.schema.json");

/// The settings by which a change could hide itself, pass a check or redirect a fetch.
const GUARDED: [&str; 3] = ["ignoreFields", "madeElsewhere", "mirrors"];

#[derive(Default, PartialEq)]
pub struct Settings(Value);

pub fn marks_root(files: &Files, directory: &str) -> bool {
    let bytes = files.read(&path::child(directory, FILE));
    bytes.is_ok_and(|bytes| parse(&bytes).is_ok_and(|settings| settings["root"].is_true()))
}

fn parse(bytes: &[u8]) -> Result<Value, forelook_yaml::Error> {
    forelook_yaml::parse(&forelook_yaml::decode(bytes)?, Dialect::Kubernetes)
}

/// Where the field is that `problem` starts with, as in `clusters[0].name is…`, or else its nearest parent.
fn start_of(node: &Node, problem: &str) -> usize {
    let children: Vec<(String, &Node, &Node)> = match &node.content {
        Content::Map { entries, .. } => {
            entries.iter().map(|(key, value)| (key.text().unwrap_or_default().into(), key, value)).collect()
        }
        _ => node.items().iter().enumerate().map(|(index, item)| (format!("[{index}]"), item, item)).collect(),
    };
    let named = children.iter().filter_map(|(name, label, child)| {
        Some((problem.strip_prefix(name).filter(|rest| rest.starts_with([' ', '.', '[']))?, label, child))
    });
    // A key may itself hold a dot, so the longest one is meant.
    match named.min_by_key(|(rest, ..)| rest.len()) {
        Some((rest, label, _)) if rest.starts_with(' ') => label.span.start,
        Some((rest, _, child)) => start_of(child, rest.trim_start_matches('.')),
        None => node.span.start,
    }
}

impl Settings {
    pub fn read(files: &Files) -> anyhow::Result<Option<Self>> {
        if files.kind(FILE)?.is_none() {
            return Ok(None);
        }
        let place = |line| Some(Place { file: FILE.into(), line, excerpt: None });
        let invalid = |error: forelook_yaml::Error| Diagnostic {
            place: place(Some(error.position().line)),
            ..Diagnostic::new(error.message())
        };
        let bytes = files.read(FILE)?;
        let value = parse(&bytes).map_err(invalid)?;
        let problems =
            if value.is_null() { Vec::new() } else { forelook_helm::Schema::new(SCHEMA.into()).problems(&value)? };
        if !problems.is_empty() {
            let text = forelook_yaml::decode(&bytes)?;
            let documents = forelook_yaml::parse_nodes(&text)?;
            let line = |problem: &str| {
                forelook_yaml::position(&text, documents.first().map_or(0, |root| start_of(root, problem))).line
            };
            let mut problems = Vec::from_iter(problems.iter().map(|problem| (line(problem), problem)));
            problems.sort();
            let notes = problems.iter().map(|(line, problem)| format!("line {line}: {problem}"));
            let notes = notes.chain(["`forelook init --schema` describes the settings".into()]).collect();
            return Err(
                Diagnostic { message: "invalid settings".into(), place: place(Some(problems[0].0)), notes }.into()
            );
        }
        Ok(Some(Self(value)))
    }

    /// The settings for judging a change: the base's, so that the change cannot set its own terms.
    /// The head can only add clusters and kinds that hold data.
    pub fn for_change(base: Option<Self>, head: Option<Self>) -> Self {
        let unguarded = |value: &Value| {
            let entries =
                value.entries().iter().filter(|(key, _)| !GUARDED.contains(&key.as_str()) && key != "clusters");
            Value::Map(entries.cloned().collect())
        };
        let head = head.unwrap_or_default();
        let mut settings = base.unwrap_or_else(|| Self(unguarded(&head.0)));
        let is_listed = !settings.listed_paths().is_empty();
        let added: Vec<_> = head.0["clusters"]
            .items()
            .iter()
            .filter(|cluster| settings.cluster(&path_of(cluster)).is_null())
            .map(unguarded)
            .collect();
        let fields = settings.0.make_map();
        fields.entry("dataKinds").make_list().extend(head.0["dataKinds"].items().iter().cloned());
        fields.entry("clusters").make_list().extend(added);
        fields.insert("searches", !is_listed);
        settings
    }

    /// Whether clusters are searched for besides any that are listed.
    pub fn searches(&self) -> bool {
        self.0["searches"].is_true() || self.listed_paths().is_empty()
    }

    pub fn listed_paths(&self) -> Vec<String> {
        self.0["clusters"].items().iter().map(path_of).collect()
    }

    fn cluster(&self, entry: &str) -> &Value {
        self.0["clusters"].items().iter().find(|cluster| path_of(cluster) == entry).unwrap_or(&Value::Null)
    }

    pub fn cluster_name(&self, entry: &str) -> String {
        kinds::text_or(&self.cluster(entry)["name"], if entry.is_empty() { "." } else { entry }).into()
    }

    pub fn cluster_context(&self, entry: &str) -> Option<&str> {
        self.cluster(entry)["context"].as_str()
    }

    /// A cluster's own settings replace the file's, or add to them where they are lists.
    pub fn options(&self, entry: &str) -> Options {
        let layers = [&self.0, self.cluster(entry)];
        let single = |field: &str| layers.iter().rev().find_map(|layer| layer.get(field)).unwrap_or(&Value::Null);
        let list = |field: &'static str| layers.into_iter().flat_map(move |layer| layer[field].items());
        Options {
            kube_version: single("kubeVersion").as_str().map(String::from),
            flux_version: single("fluxVersion").as_str().map(String::from),
            infers_api_versions: single("inferApiVersions").is_true(),
            api_versions: list("apiVersions").map(|api| api.text().into()).collect(),
            supplied: list("madeElsewhere").map(stand_in).map(|object| (ObjectId::of(&object), object)).collect(),
            ..Options::default()
        }
    }

    pub fn mirrors(&self) -> anyhow::Result<Vec<Mirror>> {
        let mirror = |(from, to): &(_, Value)| {
            format!("{from}={}", to.text()).parse().map_err(|error| anyhow::anyhow!("{FILE}: invalid mirror: {error}"))
        };
        self.0["mirrors"].entries().iter().map(mirror).collect()
    }

    pub fn add_to(&self, options: &mut forelook_diff::Options) -> anyhow::Result<()> {
        for ignored in self.0["ignoreFields"].items() {
            let field = ignored["path"]
                .text()
                .parse()
                .map_err(|error| anyhow::anyhow!("{FILE}: invalid field to ignore: {error}"))?;
            options.ignored_fields.push(IgnoredField { field, kind: ignored["kind"].as_str().map(String::from) });
        }
        options.data_kinds.extend(self.0["dataKinds"].items().iter().map(|kind| kind.text().to_owned()));
        Ok(())
    }
}

fn path_of(cluster: &Value) -> String {
    path::join("", cluster["path"].text()).unwrap_or_default()
}

/// An entry of `madeElsewhere` as the object that it stands for.
fn stand_in(entry: &Value) -> Value {
    let kind = entry["kind"].text();
    let usual = kinds::usual_group(kind).map_or("v1".into(), |group| format!("{group}/v1"));
    let metadata = Map::from(["name", "namespace"].map(|field| (field, entry[field].clone())));
    let unknown = entry["keys"].items().iter().map(|key| (key.text().into(), placeholder(key.text()).into()));
    let data: Map = unknown.chain(entry["data"].entries().iter().cloned()).collect();
    let fields = [
        ("apiVersion", kinds::text_or(&entry["apiVersion"], &usual).into()),
        ("kind", kind.into()),
        ("metadata", metadata.into()),
        ("spec", entry["spec"].clone()),
        (if kind == "Secret" { "stringData" } else { "data" }, data.into()),
    ];
    Map::from(fields).into()
}
