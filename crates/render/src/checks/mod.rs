//! What renders and would still fail, or go wrong, once it is merged.

mod crd_schema;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use forelook_object::{Object, ObjectId, Origin, Producer, Role, Secrecy, State, references};
use forelook_yaml::Value;

use crate::kinds::SOURCE;
use crate::{Renderer, Rendering, Warning, secrecy};

/// A problem with what a producer emits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub producer: ObjectId,
    pub message: String,
    pub origin: Option<Origin>,
}

/// The problems of the selected producers.
pub fn findings(rendering: &Rendering) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |producer: &Producer, object: Option<&Object>, message: String| {
        let origin = object.and_then(|object| object.origin.clone()).or_else(|| producer.declaration.origin.clone());
        findings.push(Finding { producer: producer.id.clone(), message, origin });
    };
    let schemas = crd_schema::Schemas::of(all_objects(rendering).map(|(_, object)| &object.value));
    let mut owners: HashMap<ObjectId, Vec<&ObjectId>> = HashMap::default();
    for (producer, object) in all_objects(rendering).filter(|(_, object)| wants_sole_ownership(object)) {
        owners.entry(ObjectId::of(&object.value)).or_default().push(&producer.id);
    }
    for producer in rendering.selection() {
        let allows_missing = |id: &ObjectId| rendering.world.cluster.options.allows_missing(&id.kind);
        for missing in rendering
            .missing_inputs_of(&producer.id)
            .filter(|id| producer.state == State::Rendered && !allows_missing(id))
        {
            add(
                producer,
                None,
                format!("it needs {missing}, which is neither in the repository nor declared as made elsewhere"),
            );
        }
        let decrypts = producer.id.kind != "Kustomization"
            || producer.declaration.origin.is_none()
            || !producer.declaration.value["spec"]["decryption"].is_null();
        for object in producer.objects.iter() {
            let (id, name) = (ObjectId::of(&object.value), secrecy::public_id(object));
            let others = owners
                .get(&id)
                .into_iter()
                .flatten()
                .filter(|owner| ***owner != producer.id && wants_sole_ownership(object));
            others.for_each(|other| add(producer, Some(object), format!("{name} has a second owner, {other}")));
            if object.encrypted.is_some() && !decrypts {
                add(producer, Some(object), format!("{name} is encrypted, and there is no `spec.decryption`"));
            }
            for problem in schemas.problems(&object.value) {
                // A key can be secret too.
                let is_public = match &object.secrecy {
                    Secrecy::None => true,
                    Secrecy::DiffersFrom(other) => schemas.problems(other).contains(&problem),
                    Secrecy::Whole => false,
                };
                add(
                    producer,
                    Some(object),
                    format!(
                        "{name} breaks its CRD's schema: {}",
                        if is_public { &problem } else { "a secret value does not fit" }
                    ),
                );
            }
        }
    }
    let blanked = rendering.warnings.iter().filter(|warning| warning.code == "UndefinedVariable").cloned();
    findings.extend(
        blanked.filter_map(|Warning { subject, message, origin, .. }| {
            Some(Finding { producer: subject?, message, origin })
        }),
    );
    findings
}

fn all_objects(rendering: &Rendering) -> impl Iterator<Item = (&Producer, &Object)> {
    rendering.producers.iter().flat_map(|producer| producer.objects.iter().map(move |object| (producer, object)))
}

/// Hooks, a chart's CRDs and what is applied only if absent can be shared.
fn wants_sole_ownership(object: &Object) -> bool {
    let policy = object.value["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/ssa"].text().to_lowercase();
    object.role == Role::Applied && !matches!(policy.as_str(), "ifnotpresent" | "ignore")
}

/// ConfigMaps that workloads name and nothing declares. An operator may well make them, so these only warn.
pub fn unknown_config_maps(rendering: &Rendering) -> Vec<Warning> {
    if rendering.producers.iter().any(|producer| producer.state != State::Rendered) {
        return Vec::new();
    }
    let known: HashSet<ObjectId> = all_objects(rendering).map(|(_, object)| ObjectId::of(&object.value)).collect();
    let is_unknown = |id: &ObjectId| {
        id.kind == "ConfigMap"
            && id.name != "kube-root-ca.crt"
            && !known.contains(id)
            && !rendering.world.cluster.options.supplied.contains_key(id)
    };
    let mut warnings = Vec::new();
    for (producer, object) in all_objects(rendering).filter(|(_, object)| object.secrecy == Secrecy::None) {
        let unknown =
            references(&object.value).into_iter().filter(|id| is_unknown(id) && !is_optional(&object.value, &id.name));
        warnings.extend(unknown.map(|id| Warning {
            subject: Some(producer.id.clone()),
            origin: object.origin.clone(),
            ..Warning::new(
                "UnknownConfigMap",
                format!("{} uses {id}, which is not in the repository", ObjectId::of(&object.value)),
            )
        }));
    }
    warnings
}

fn is_optional(value: &Value, name: &str) -> bool {
    (value["name"].text() == name && crate::kinds::is_true(&value["optional"]))
        || value
            .items()
            .iter()
            .chain(value.entries().iter().map(|(_, child)| child))
            .any(|child| is_optional(child, name))
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum SourceStatus {
    /// No selected producer uses it, so it was not fetched.
    Unused,
    Fetched,
    Failed {
        message: String,
        is_excused: bool,
    },
}

/// Every source in the cluster, with where it is declared.
pub fn sources(rendering: &Rendering, renderer: &Renderer) -> Vec<(ObjectId, Option<Origin>, SourceStatus)> {
    let world = &rendering.world;
    let mut statuses: BTreeMap<&ObjectId, SourceStatus> = BTreeMap::new();
    for step in world.steps.values().filter(|step| step.run.is_some()) {
        let used: Vec<_> = step.lookups.asked.iter().filter(|id| id.group == SOURCE).collect();
        let requests = step.work.task.iter().flat_map(|task| task.requests()).filter(|_| step.has_failed());
        let error = requests.filter_map(|request| renderer.sources.fetch(&request).err()).next();
        let is_excused =
            step.run.as_ref().is_some_and(|run| run.result.as_ref().is_err_and(|failure| failure.is_excused));
        for id in &used {
            // A chart that a repository lacks is the release's fault, and of several sources any may be at fault.
            let own = error
                .as_ref()
                .filter(|error| used.len() == 1 && (id.kind != "HelmRepository" || error.is_hosts_fault()));
            let status = own
                .map_or(SourceStatus::Fetched, |error| SourceStatus::Failed { message: error.to_string(), is_excused });
            statuses.entry(id).and_modify(|known| *known = status.clone().max(known.clone())).or_insert(status);
        }
    }
    let declared = world.index.iter().filter(|(id, _)| id.group == SOURCE);
    declared
        .map(|(id, provided)| {
            (id.clone(), provided.object.origin.clone(), statuses.remove(id).unwrap_or(SourceStatus::Unused))
        })
        .collect()
}
