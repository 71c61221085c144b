//! What the API server would make of an apply, worked out from the live object and the schema alone.

mod check;
mod defaults;
mod field_set;
mod merge;
mod schema;
mod service;
mod stored;
#[rustfmt::skip]
mod zero_values;

use forelook_object::{FieldPath, value_at};
use forelook_yaml::{Map, Str, Value};

use field_set::Claim;
pub use schema::Type;

const FLUX: &str = "kustomize-controller";

/// What the server keeps for itself in `metadata`.
const BOOKKEEPING: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];
const BOOKKEEPING_ANNOTATIONS: [&str; 3] = [
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// Fields that the server's schema has, and that it drops while their feature gate is off.
const GATED: [(&str, &str); 2] =
    [("spec.updateStrategy.rollingUpdate", "maxUnavailable"), ("spec.template.spec", "hostnameOverride")];

/// Who applies, and how.
#[derive(Clone, Copy)]
pub struct Applier<'a> {
    pub manager: &'a str,
    /// For Helm's patches from the client: what it applied last, which takes the place of `managedFields`.
    pub previous: Option<&'a Value>,
    /// An upgrade's patch of a custom resource takes no notice of the live object, so it corrects no drift.
    pub is_upgrade: bool,
}

impl Applier<'_> {
    fn is_own_apply(&self, entry: &Value) -> bool {
        entry["manager"].text() == self.manager && entry["operation"].text() == "Apply"
    }

    /// Whether the fields of this entry go unless they are applied again.
    fn answers_for(&self, entry: &Value, config: &Value) -> bool {
        let manager = entry["manager"].text();
        let merges = || {
            let marks = ["annotations", "labels"].map(|at| &config["metadata"][at]["kustomize.toolkit.fluxcd.io/ssa"]);
            marks.iter().any(|mark| mark.text().eq_ignore_ascii_case("merge"))
        };
        entry["subresource"].text().is_empty()
            && match self.manager {
                _ if self.is_own_apply(entry) => true,
                // Flux takes over what was edited by hand, so as to undo it.
                FLUX => {
                    (manager.starts_with("kubectl") || [FLUX, "before-first-apply"].contains(&manager)) && !merges()
                }
                "kubectl" => manager == "kubectl-client-side-apply",
                "helm" | "helm-controller" => manager == self.manager,
                _ => false,
            }
    }
}

#[derive(Default)]
pub struct Prediction {
    /// The live object and the applied one, in the form in which they are compared.
    pub before: Value,
    pub after: Value,
    /// The changed fields that others manage too.
    pub contested: Vec<Rival>,
    /// The fields that are no longer applied and that stay, each with the manager that holds it.
    pub survivors: Vec<(FieldPath, Str)>,
}

pub struct Rival {
    pub path: FieldPath,
    pub manager: Str,
    pub subresource: Str,
}

/// Applies `config` to `live`, taking over whatever others hold. With the server's own `dry_run`, all that is left
/// to predict is what the applier does besides.
pub fn predict(live: &Value, config: &Value, of_type: Type, applier: Applier, dry_run: Option<&Value>) -> Prediction {
    let (mut before, config) = (stripped(live), stripped(config));
    let entries = live["metadata"]["managedFields"].items().iter();
    let claims = entries.map(|entry| Claim { entry, set: &entry["fieldsV1"] });
    let (mut former, others): (Vec<_>, Vec<_>) = claims.partition(|claim| applier.answers_for(claim.entry, &config));
    let (claimed, previous) = (field_set::of(&config, of_type), applier.previous.map(|it| field_set::of(it, of_type)));
    let mut current = vec![Claim { entry: &Value::Null, set: &claimed }];
    match &previous {
        Some(set) => former = vec![Claim { entry: &Value::Null, set }],
        None => current.extend(&others),
    }
    let was_dropped = |(parent, name): &&(&str, &str)| {
        let is_claimed = |claim: &Claim| {
            parent
                .split('.')
                .chain([*name])
                .try_fold(claim.set, |set, name| set.get(&field_set::field_key(name)))
                .is_some()
        };
        of_type.is_built_in && value_at(live, parent).get(name).is_none() && former.iter().any(is_claimed)
    };
    let gated = Vec::from_iter(GATED.iter().filter(|_| dry_run.is_none()).filter(was_dropped));
    former.retain(|claim| dry_run.is_none() || !applier.is_own_apply(claim.entry));
    let mut pruner = merge::Pruner::default();
    let mut after = match applier.previous.filter(|_| applier.is_upgrade && !of_type.is_built_in) {
        Some(previous) => merge::merge_difference(&before, &stripped(previous), &config),
        None => {
            let mut after = dry_run.map_or_else(|| merge::merge(&before, &config, of_type), stripped);
            pruner.prune(&mut after, of_type, &former, &current);
            after
        }
    };
    for (parent, name) in gated {
        let parent = parent.split('.').try_fold(&mut after, |value, name| value.get_mut(name));
        parent.into_iter().for_each(|parent| _ = parent.make_map().remove(name));
    }
    let mut contested = Vec::new();
    if after != before {
        // The live object too, since an older server may lack a default.
        [&mut before, &mut after].into_iter().for_each(|object| normalise(object, of_type));
        if dry_run.is_none() {
            update(&before, &mut after, of_type);
        }
        let rival = |(path, entry): (FieldPath, &Value)| Rival {
            path,
            manager: entry["manager"].text().into(),
            subresource: entry["subresource"].text().into(),
        };
        contested.extend(merge::contested(&before, &after, of_type, &others).into_iter().map(rival));
    }
    Prediction { before, after, contested, survivors: pruner.survivors }
}

/// An object from the server, in the form in which a changed one is compared.
pub fn comparable(object: &Value, of_type: Type) -> Value {
    let mut object = stripped(object);
    normalise(&mut object, of_type);
    object
}

fn normalise(object: &mut Value, of_type: Type) {
    stored::normalise(object, of_type);
    // A schema may give it a default.
    object.make_map().remove("status");
}

/// Why the server would refuse `config`, as far as its shape shows.
pub fn problems(config: &Value, of_type: Type, is_server_side: bool) -> Vec<String> {
    check::problems(&stripped(config), of_type, is_server_side)
}

/// The object without its status and the server's bookkeeping.
pub fn stripped(object: &Value) -> Value {
    let mut object = object.clone();
    let fields = object.make_map();
    fields.remove("status");
    let metadata = fields.entry("metadata").make_map();
    metadata.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()));
    if let Some(Value::Map(annotations)) = metadata.get_mut("annotations")
        && BOOKKEEPING_ANNOTATIONS.iter().any(|key| annotations.contains_key(key))
    {
        annotations.retain(|key, _| !BOOKKEEPING_ANNOTATIONS.contains(&key.as_str()));
        metadata.retain(|key, value| key != "annotations" || !value.entries().is_empty());
    }
    object
}

/// What the server does to an update of some kinds, beyond defaults.
fn update(old: &Value, new: &mut Value, of_type: Type) {
    match (of_type.name, old["spec"].as_map()) {
        ("Service", Some(old)) => service::update(old, new.make_map().entry("spec").make_map()),
        // Its finalizers change only through a subresource.
        ("Namespace", Some(old)) => new.make_map().insert("spec", old.clone()),
        ("HorizontalPodAutoscaler", _) if old["apiVersion"].text() == "autoscaling/v2" => {
            metrics(old["spec"]["metrics"].items(), new.make_map().entry("spec").make_map());
        }
        _ => {}
    }
}

/// An autoscaler that has passed through `autoscaling/v1` has its CPU metric last, which makes no difference.
fn metrics(old: &[Value], spec: &mut Map) {
    let cpu =
        r#"[{"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":80}}}]"#;
    defaults::set(spec, "metrics", forelook_yaml::json::parse(cpu).unwrap_or_default());
    let mut converted = spec.entry("metrics").items().to_vec();
    converted.sort_by_key(|metric| {
        metric["resource"]["name"].text() == "cpu" && !metric["resource"]["target"]["averageUtilization"].is_null()
    });
    if converted == old {
        spec.insert("metrics", converted);
    }
}
