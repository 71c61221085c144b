//! What renders and would still fail, or go wrong, once it is merged.

mod crd_schema;
mod sources;

use foldhash::{HashMap, HashSet};
use forelook_object::flux::{APPLY_IGNORED, APPLY_ONCE, carries};
use forelook_object::schema::{self, Scope};
use forelook_object::{Object, ObjectId, Origin, Producer, Role, Secrecy, State, references};
use forelook_yaml::Value;
pub(crate) use sources::misnamed_sources;
pub use sources::{SourceStatus, sources};

pub use self::crd_schema::CrdSchema;
use self::crd_schema::Schemas;
use crate::{Options, Rendering, Warning, kinds, secrecy};

/// A problem with what a producer emits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub producer: ObjectId,
    pub message: String,
    pub origin: Option<Origin>,
}

/// The problems of the selected producers.
pub fn findings(rendering: &Rendering) -> Vec<Finding> {
    let (checker, misnamed) = (Checker::new(rendering), misnamed_sources(&rendering.world));
    let mut findings = Vec::new();
    for producer in rendering.selection().filter(|producer| producer.state == State::Rendered) {
        let finding = |origin: Option<&Origin>, message| Finding {
            producer: producer.id.clone(),
            message,
            origin: origin.or(producer.declaration.origin.as_ref()).cloned(),
        };
        let missing = rendering
            .missing_inputs_of(&producer.id)
            .into_iter()
            .filter(|id| !checker.options.allows_missing(&id.kind));
        let misnamed = misnamed.iter().filter(|(user, _)| **user == producer.id).map(|(_, source)| *source);
        findings.extend(missing.chain(misnamed).map(|id| {
            let id = secrecy::as_named_by(id, &producer.declaration);
            finding(None, format!("it needs {id}, which is neither in the repository nor declared as made elsewhere"))
        }));
        for object in producer.objects.iter() {
            let problems = checker.problems(producer, object).into_iter();
            findings.extend(
                problems.map(|problem| {
                    finding(object.origin.as_ref(), format!("{} {problem}", secrecy::public_id(object)))
                }),
            );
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

struct Checker<'r> {
    options: &'r Options,
    schemas: Schemas<'r>,
    /// Who wants each object to itself.
    owners: HashMap<ObjectId, Vec<&'r Producer>>,
}

impl<'r> Checker<'r> {
    fn new(rendering: &'r Rendering) -> Self {
        let schemas = Schemas::of(all_objects(rendering).map(|(_, object)| &object.value));
        let mut checker = Self { options: &rendering.world.cluster.options, schemas, owners: HashMap::default() };
        for (producer, object) in all_objects(rendering).filter(|(_, object)| wants_sole_ownership(object)) {
            checker.owners.entry(checker.stored_id(object)).or_default().push(producer);
        }
        checker
    }

    fn scope(&self, id: &ObjectId) -> Option<Scope> {
        let is_flux = id.group.contains("fluxcd.") && kinds::usual_group(&id.kind) == Some(&id.group);
        schema::scope(&id.group, &id.kind).or(self.schemas.scope(id)).or(is_flux.then_some(Scope::Namespaced))
    }

    /// The API server drops the namespace that kustomize gives to an object of a cluster-scoped kind.
    fn stored_id(&self, object: &Object) -> ObjectId {
        let id = ObjectId::of(&object.value);
        if self.scope(&id) == Some(Scope::Cluster) { ObjectId { namespace: "".into(), ..id } } else { id }
    }

    /// Each goes on a sentence that starts with the object's name.
    fn problems(&self, producer: &Producer, object: &'r Object) -> Vec<String> {
        let (id, spec) = (self.stored_id(object), &producer.declaration.value["spec"]);
        let is_rival =
            |other: &&&Producer| other.id != producer.id && target_cluster(other) == target_cluster(producer);
        let rivals =
            self.owners.get(&id).filter(|_| wants_sole_ownership(object)).into_iter().flatten().filter(is_rival);
        let mut problems: Vec<_> = rivals.map(|other| format!("has a second owner, {}", other.id)).collect();
        // The spec of a root that is not in the repository is not known.
        if producer.id.kind == "Kustomization" && producer.declaration.origin.is_some() {
            if object.encrypted.is_some() && spec["decryption"].is_null() {
                problems.push("is encrypted, and there is no `spec.decryption`".into());
            }
            if id.namespace.is_empty() && self.scope(&id) == Some(Scope::Namespaced) {
                problems.push("has no namespace, and Flux gives it none".into());
            }
        }
        // A chart may pick its version by `.Capabilities`, which lacks the cluster's CRDs unless they are asked for.
        let knows_apis = self.options.infers_api_versions || !self.options.api_versions.is_empty();
        if self.schemas.is_unserved(&object.value) && (knows_apis || producer.id.kind != "HelmRelease") {
            problems.push(format!("uses `{}`, which is not served by its CRD", object.value["apiVersion"].text()));
        }
        for problem in self.schemas.problems(&object.value) {
            // A key can be secret too.
            let is_public = match &object.secrecy {
                Secrecy::None => true,
                Secrecy::DiffersFrom(other) => self.schemas.problems(other).contains(&problem),
                Secrecy::Whole => false,
            };
            let problem = if is_public { &problem } else { "a secret value does not fit" };
            problems.push(format!("breaks its CRD's schema: {problem}"));
        }
        problems
    }
}

/// The `kubeConfig` by which it applies to another cluster, and the namespace that it is resolved in.
pub fn target_cluster(producer: &Producer) -> Option<(&Value, &str)> {
    Some((producer.declaration.value["spec"].get("kubeConfig")?, &producer.id.namespace))
}

fn all_objects(rendering: &Rendering) -> impl Iterator<Item = (&Producer, &Object)> {
    rendering.producers.iter().flat_map(|producer| producer.objects.iter().map(move |object| (producer, object)))
}

/// Hooks, a chart's CRDs and what is applied only if absent can be shared.
pub fn wants_sole_ownership(object: &Object) -> bool {
    object.role == Role::Applied && !carries(&object.value, APPLY_ONCE) && !carries(&object.value, APPLY_IGNORED)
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
    (value["name"].text() == name && value["optional"].is_true())
        || value
            .items()
            .iter()
            .chain(value.entries().iter().map(|(_, child)| child))
            .any(|child| is_optional(child, name))
}
