//! A ResourceSet of the Flux Operator: its templates, once for each input set.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashSet;
use forelook_object::{Failure, ObjectId, flatten_lists};
use forelook_template::{
    self as template, Evaluator, Function, Functions, MissingKey, Set, Settings, Syntax, Template, function,
};
use forelook_yaml::{Dialect, Map, Value};
use sha2::{Digest, Sha256};

use super::input_sets;
use super::kinds::{self, OPERATOR};
use crate::graph::inputs::{self, Inputs, Need};
use crate::{failure, placeholder};

const MAX_SLUG_LENGTH: usize = 63;

static FUNCTIONS: &[Function] = &[
    function!("inputs", context, || context.ask_host("inputs", &[])?),
    function!("toYaml" | "mustToYaml", |value: &template::Value| forelook_yaml::to_yaml(&value.to_tree()?)
        .trim_end_matches('\n')
        .to_owned()),
    function!("slugify", |text: Cow<str>| slug(&text)),
];

/// The operator leaves out what would differ from run to run.
static SYNTAX: LazyLock<Syntax> = LazyLock::new(|| {
    let unrepeatable =
        ["date", "date_in_zone", "date_modify", "dateInZone", "dateModify", "now", "htmlDate", "htmlDateInZone"];
    let random = ["randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "uuidv4"];
    Syntax {
        left: "<<",
        right: ">>",
        functions: Functions::sprig().without(&unrepeatable).without(&random).with(FUNCTIONS),
    }
});

/// As many whole words as fit in a label value.
fn slug(text: &str) -> String {
    let slug = input_sets::words(text).join("-");
    match slug.get(..=MAX_SLUG_LENGTH) {
        Some(over) => over[..over.rfind('-').unwrap_or(MAX_SLUG_LENGTH)].into(),
        None => slug,
    }
}

struct InputSet(template::Value);

impl template::Host for InputSet {
    fn call(&self, _: &str, _: &[template::Value]) -> Result<template::Value, template::Error> {
        Ok(self.0.clone())
    }
}

pub(super) fn expand(id: &ObjectId, declaration: &Value, inputs: &mut Inputs) -> Result<Vec<Value>, Failure> {
    let spec = &declaration["spec"];
    let sets = input_sets::collect(id, spec, inputs)?.unwrap_or_else(|| vec![Map::new()]);
    let mut texts = Vec::new();
    for group in [spec].into_iter().chain(spec["steps"].items()) {
        let listed = group["resources"].items().iter().enumerate();
        texts.extend(
            listed.map(|(index, resource)| (format!("resources[{index}]"), forelook_yaml::to_yaml_unfolded(resource))),
        );
        texts.extend(group["resourcesTemplate"].as_str().map(|text| ("resourcesTemplate".into(), text.into())));
    }
    let (mut objects, mut seen) = (Vec::new(), HashSet::default());
    for (name, text) in texts {
        for object in render(&name, text, &sets)? {
            super::check_identity(&object).map_err(|problem| failure(format!("{name}: {problem}")))?;
            let is_disabled =
                object["metadata"]["annotations"]["fluxcd.controlplane.io/reconcile"].text() == "disabled";
            if !is_disabled && seen.insert((object["apiVersion"].text().to_owned(), ObjectId::of(&object))) {
                objects.push(object);
            }
        }
    }
    objects.iter_mut().try_for_each(|object| copy_data(object, inputs))?;
    let siblings = objects.clone();
    let labels = kinds::owner_labels(&format!("resourceset.{OPERATOR}"), id);
    for object in &mut objects {
        add_checksums(object, &siblings, inputs);
        kinds::set_common_metadata(object, spec);
        kinds::set_metadata(object, "labels", &labels);
    }
    Ok(objects)
}

fn render(name: &str, text: String, sets: &[Map]) -> Result<Vec<Value>, Failure> {
    let failed = |error: template::Error| {
        let line = error.trace().first().map(|place| format!(", line {}", place.line())).unwrap_or_default();
        failure(format!("{name}{line}: {}", error.message()))
    };
    let template = Template::parse(text.into(), &SYNTAX).map_err(failed)?;
    let mut templates = Set::default();
    templates.add(name, &template);
    let mut objects = Vec::new();
    for set in sets {
        let host = InputSet(template::Value::from(&Value::Map(set.clone())));
        let settings = Settings { missing_key: MissingKey::Error, host: Some(&host), ..Settings::default() };
        let mut evaluator = Evaluator::new(&templates, &SYNTAX, settings);
        let output = evaluator.render(name, &template::Value::Nil).map_err(failed)?;
        let documents =
            forelook_yaml::decode(output).and_then(|text| forelook_yaml::parse_all(&text, Dialect::Kubernetes));
        for document in
            documents.map_err(|error| failure(format!("the output of {name} is not valid YAML: {error}")))?
        {
            flatten_lists(document.value, &mut |object| objects.extend((!object.is_null()).then_some(object)));
        }
    }
    Ok(objects)
}

/// Fills a ConfigMap or Secret from the one that its annotations name.
fn copy_data(object: &mut Value, inputs: &mut Inputs) -> Result<(), Failure> {
    let (kind, annotations) = (object["kind"].text().to_owned(), object["metadata"]["annotations"].clone());
    if kind == "ConfigMap" && !annotations["fluxcd.controlplane.io/convertKubeConfigFrom"].is_null() {
        // A kubeconfig is made in the cluster.
        for key in ["address", "ca.crt"].into_iter().filter(|key| object["data"].get(key).is_none()).collect::<Vec<_>>()
        {
            object.make_map().entry("data").make_map().insert(key, placeholder(key));
        }
    }
    let Some(from) =
        annotations["fluxcd.controlplane.io/copyFrom"].as_str().filter(|_| kind == "ConfigMap" || kind == "Secret")
    else {
        return Ok(());
    };
    let (namespace, name) = from.split_once('/').ok_or_else(|| failure("`copyFrom` must be `namespace/name`"))?;
    let source = ObjectId::new("", &kind, namespace, name);
    let Some(data) = inputs.data(&source, Need::Required) else {
        inputs.warn("OmittedValues", format!("{source}, which it copies, is not in the repository"));
        return Ok(());
    };
    let stored = |value: Value| if kind == "Secret" { BASE64_STANDARD.encode(value.text()).into() } else { value };
    object
        .make_map()
        .insert("data", data.entries.into_iter().map(|(key, value)| (key, stored(value))).collect::<Map>());
    Ok(())
}

/// Puts a checksum beside each `checksumFrom`. It changes when the operator's would, but is not the same number.
fn add_checksums(value: &mut Value, siblings: &[Value], inputs: &mut Inputs) {
    let Value::Map(map) = value else { return };
    map.iter_mut().for_each(|(_, child)| add_checksums(child, siblings, inputs));
    let Some(references) = map.get("fluxcd.controlplane.io/checksumFrom").and_then(Value::as_str) else { return };
    let mut hasher = Sha256::new();
    for reference in references.split(',') {
        let [kind, namespace, name] = reference.trim().split('/').collect::<Vec<_>>()[..] else { continue };
        let id = ObjectId::new("", kind, namespace, name);
        let sibling = siblings.iter().find(|sibling| ObjectId::of(sibling) == id).map(inputs::entries);
        let entries = sibling.or_else(|| Some(inputs.data(&id, Need::Optional)?.entries)).unwrap_or_default();
        hasher.update(forelook_yaml::to_yaml(&entries.into()));
    }
    let digits: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    map.insert("fluxcd.controlplane.io/checksum", format!("sha256:{digits}"));
}
