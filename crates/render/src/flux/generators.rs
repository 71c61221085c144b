//! The ExternalArtifacts that ArtifactGenerators make.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use forelook_object::{Failure, ObjectId};
use forelook_source::artifact::{self, Expanded};
use forelook_yaml::{Map, Value};

use super::kinds::{EXTENSIONS, SOURCE};
use super::source::{Source, source_failure};
use super::source_planner::Planner;
use crate::graph::inputs::Inputs;

/// The `pathPattern`s of one revision that have been expanded, since each of many consumers asks for the whole list.
#[derive(Default)]
pub(crate) struct Patterns(Mutex<Vec<Matched>>);

/// A generator's spec, the source that it matches in, and its artifacts.
type Matched = (Value, Source, Arc<[Expanded]>);

/// The generator in the namespace of `id` whose `pathPattern` makes it, and the entry for it.
pub(super) fn by_pattern<'w>(
    id: &ObjectId,
    planner: &mut Planner<'_, 'w>,
) -> Result<Option<(&'w Value, Value)>, Failure> {
    let mut first_failure = None;
    for generator in planner.inputs.all(ObjectId::new(EXTENSIONS, "ArtifactGenerator", &id.namespace, "")) {
        match artifacts(generator, planner) {
            Ok(made) => {
                if let Some(found) = made.iter().find(|one| one.artifact["name"].text() == id.name) {
                    return Ok(Some((&generator["spec"], found.artifact.clone())));
                }
            }
            Err(failure) => first_failure = first_failure.or(Some(failure)),
        }
    }
    first_failure.map_or(Ok(None), Err)
}

/// Every ExternalArtifact in `namespace`, or with none in the cluster, and its labels.
pub(super) fn labelled(namespace: &str, inputs: &mut Inputs) -> Result<Vec<(ObjectId, Value)>, Failure> {
    let declared = inputs.all(ObjectId::new(SOURCE, "ExternalArtifact", namespace, "")).into_iter();
    let mut found: Vec<_> = declared
        .filter(|object| object["kind"].text() == "ExternalArtifact")
        .map(|object| (ObjectId::of(object), object["metadata"]["labels"].clone()))
        .collect();
    for generator in inputs.all(ObjectId::new(EXTENSIONS, "ArtifactGenerator", namespace, "")) {
        for Expanded { artifact, labels } in artifacts(generator, &mut Planner::new(inputs, ""))?.iter() {
            let common = generator["spec"]["commonMetadata"]["labels"].entries().iter().cloned();
            let mut all: Map =
                common.chain(labels.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into()))).collect();
            all.insert("app.kubernetes.io/managed-by", "source-watcher");
            let namespace = generator["metadata"]["namespace"].text();
            found.push((ObjectId::new(SOURCE, "ExternalArtifact", namespace, artifact["name"].text()), all.into()));
        }
    }
    Ok(found)
}

/// A `pathPattern` is matched while planning, so that a new directory is a change to those who ask.
fn artifacts(generator: &Value, planner: &mut Planner) -> Result<Arc<[Expanded]>, Failure> {
    let (id, spec) = (ObjectId::of(generator), &generator["spec"]);
    let expand = |sources: BTreeMap<&str, _>| {
        let named = |error| Failure { message: format!("{id}: {error}"), ..source_failure(error) };
        artifact::expand(spec, &sources).map(Arc::from).map_err(named)
    };
    let is_matched = |source: &&Value| spec["pathPattern"].text().starts_with(&format!("@{}/", source["alias"].text()));
    let Some(reference) = spec["sources"].items().iter().find(is_matched) else { return expand(BTreeMap::new()) };
    let first_asked = planner.inputs.lookups.asked.len();
    let source = planner.part(reference, &id.namespace)?;
    let inputs = &planner.inputs;
    let mut context = inputs.context_for(&inputs.lookups.asked[first_asked..])?;
    let known = || inputs.world.revision.opened.patterns.0.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((.., made)) = known().iter().find(|(other, of, _)| other == spec && *of == source) {
        return Ok(made.clone());
    }
    let made: Arc<[Expanded]> = expand(BTreeMap::from([(reference["alias"].text(), source.open(&mut context)?)]))?;
    known().push((spec.clone(), source, made.clone()));
    Ok(made)
}
