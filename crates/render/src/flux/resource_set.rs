//! A ResourceSet of the Flux Operator: its templates, once for each input set.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashMap;
use forelook_object::{Failure, ObjectId, flatten_lists};
use forelook_template::{
    self as template, Evaluator, Function, Functions, MissingKey, Set, Settings, Syntax, Template, function,
};
use forelook_yaml::{Dialect, Map, Value};
use sha2::{Digest, Sha256};

use super::kinds::{self, OPERATOR};
use super::{Expansion, input_sets};
use crate::failure;
use crate::graph::data;
use crate::graph::inputs::{Inputs, Need};
use crate::secrecy::placeholder;

const MAX_SLUG_LENGTH: usize = 63;

static FUNCTIONS: &[Function] = &[
    function!("inputs", context, || context.ask_host("inputs", &[])?),
    function!("toYaml" | "mustToYaml", |value: &template::Value| forelook_yaml::to_yaml(&value.to_tree()?)),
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

pub(super) fn expand(id: &ObjectId, declaration: &Value, inputs: &mut Inputs) -> Result<Expansion, Failure> {
    let (spec, mut resolved) = (&declaration["spec"], Vec::new());
    let sets = input_sets::collect(id, spec, inputs, &mut resolved)?.unwrap_or_else(|| vec![Map::new()]);
    if !spec["steps"].items().is_empty() && !templates(spec).is_empty() {
        return Err(failure("`steps` cannot be used together with `resources` or `resourcesTemplate`"));
    }
    let (mut objects, mut steps) = (Vec::new(), HashMap::default());
    for step in [spec].into_iter().chain(spec["steps"].items()) {
        for (name, text) in templates(step) {
            for object in render(&name, text, &sets)? {
                super::check_identity(&object).map_err(|problem| failure(format!("{name}: {problem}")))?;
                if object["metadata"]["annotations"]["fluxcd.controlplane.io/reconcile"].text() == "disabled" {
                    continue;
                }
                let (id, step) = (ObjectId::of(&object), step["name"].text());
                match steps.insert(id.clone(), step) {
                    None => objects.push(object),
                    Some(earlier) if earlier == step => {}
                    Some(earlier) => return Err(failure(format!("{id} is in two steps, `{earlier}` and `{step}`"))),
                }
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
    Ok(Expansion { objects, resolved, rerolled: None })
}

/// The name and text of each template in a spec or a step.
fn templates(step: &Value) -> Vec<(String, String)> {
    let listed = step["resources"].items().iter().enumerate();
    let whole = step["resourcesTemplate"].as_str().filter(|text| !text.is_empty());
    listed
        .map(|(index, resource)| (format!("resources[{index}]"), forelook_yaml::to_yaml_unfolded(resource)))
        .chain(whole.map(|text| ("resourcesTemplate".into(), text.into())))
        .collect()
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
        let sibling = siblings.iter().find(|sibling| ObjectId::of(sibling) == id).map(data::entries);
        let entries = sibling.or_else(|| Some(inputs.data(&id, Need::Optional)?.entries)).unwrap_or_default();
        hasher.update(forelook_yaml::to_yaml(&entries.into()));
    }
    let digits = hex::encode(hasher.finalize());
    map.insert("fluxcd.controlplane.io/checksum", format!("sha256:{digits}"));
}
