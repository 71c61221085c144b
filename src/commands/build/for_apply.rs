//! `build --for-apply`: the objects that can be stored and later applied as they are.
//!
//! An upload withdraws whatever its input lacks. So where some objects cannot be known, none is printed.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use annotate_snippets::Level;
use forelook_object::{Object, ObjectId, Producer, Role, State};
use forelook_render::Warning;
use forelook_render::checks::wants_sole_ownership;
use forelook_render::kinds::{self, ProducerKind};
use forelook_render::secrecy::{public_id, with_other_placeholders};
use forelook_yaml::Value;

use super::flaws::{self, Flaw};
use crate::diagnostic::{Diagnostic, Place};
use crate::flux::LogLevel;
use crate::flux::problems::{print_warning, some_of};

const HEADING: &str = "For applying";
const OWNER_PREFIXES: [&str; 4] =
    [kinds::KUSTOMIZE, kinds::HELM, kinds::OPERATOR, "resourceset.fluxcd.controlplane.io"];

#[derive(clap::Args)]
pub struct ApplyOptions {
    /// Print what can be uploaded: with CRDs, without Flux's producers and sources or Helm's hooks, and only if every
    /// value is known
    #[arg(long, conflicts_with = "keep_going", help_heading = HEADING)]
    pub for_apply: bool,

    /// Leave out the objects of the producers of this name; may be repeated
    #[arg(long, requires = "for_apply", value_name = "[NAMESPACE/]NAME", value_delimiter = ',', help_heading = HEADING)]
    skip_producer: Vec<String>,

    /// Print the fields that a secret value went into, although whoever reads the output can then read the secret
    #[arg(long, requires = "for_apply", help_heading = HEADING)]
    allow_secret_values: bool,
}

/// One cluster's render.
pub struct Input<'r> {
    /// What names the cluster in a message.
    pub prefix: String,
    pub all: &'r [Producer],
    pub selected: Vec<&'r Producer>,
    pub warnings: &'r [Warning],
}

struct Kept<'r> {
    producer: &'r ObjectId,
    object: &'r Object,
    value: Value,
}

struct Sieve<'r> {
    input: &'r Input<'r>,
    allows_secrets: bool,
    kept: Vec<Kept<'r>>,
    /// Places in `kept`.
    places: BTreeMap<ObjectId, usize>,
    /// How many were left out, by what they are.
    left_out: BTreeMap<&'r str, usize>,
    /// The producers that were left out as objects.
    declared: Vec<(ObjectId, &'r Object)>,
    errors: Vec<Diagnostic>,
}

impl ApplyOptions {
    /// Each object to print with its producer, or `None` once the reasons why there are none have been printed.
    pub fn sift<'r>(&self, input: &'r Input<'r>, args: &super::Args) -> Option<Vec<(&'r ObjectId, Value)>> {
        let mut sieve = Sieve {
            input,
            allows_secrets: self.allow_secret_values || args.show_secret_vars,
            kept: Vec::new(),
            places: BTreeMap::new(),
            left_out: BTreeMap::new(),
            declared: Vec::new(),
            errors: Vec::new(),
        };
        let mut targets = BTreeMap::new();
        for producer in input.selected.iter().filter(|producer| !self.skips(&producer.id)) {
            sieve.check_completeness(producer);
            for object in producer.objects.iter() {
                let id = ObjectId::of(&object.value);
                sieve.declared.extend(ProducerKind::of(&id).map(|_| (id.clone(), object)));
                match reason_to_leave_out(object, &id, &args.only_kinds) {
                    Some(what) => *sieve.left_out.entry(what).or_default() += 1,
                    None if args.prints(&id.kind) => {
                        targets.entry(&producer.id).or_insert_with(|| (*producer, target_cluster(producer, input.all)));
                        sieve.keep(producer, object, id);
                    }
                    None => {}
                }
            }
        }
        if targets.values().any(|(_, target)| targets.values().next().is_some_and(|(_, first)| first != target)) {
            for (producer, _) in targets.values().filter(|(_, target)| target.is_some()) {
                sieve.refuse(producer, "a `kubeConfig` sends its objects to another cluster; build it on its own");
            }
        }
        if !sieve.errors.is_empty() {
            sieve.errors.iter().for_each(|error| error.print(Level::ERROR));
            return None;
        }
        sieve.print_omissions(args.flux.log_level);
        Some(sieve.kept.into_iter().map(|kept| (kept.producer, kept.value)).collect())
    }

    fn skips(&self, producer: &ObjectId) -> bool {
        self.skip_producer.iter().any(|name| producer.name == **name || producer.qualified_name() == **name)
    }
}

impl<'r> Sieve<'r> {
    fn fail(&mut self, message: String, object: &Object, notes: Vec<String>) {
        let place = object.origin.as_ref().map(|it| Place { file: it.file.to_string(), line: it.line, excerpt: None });
        self.errors.push(Diagnostic { message: format!("{}{message}", self.input.prefix), place, notes });
    }

    fn refuse(&mut self, producer: &Producer, why: &str) {
        let advice = format!("`--skip-producer {}` goes on without its objects", producer.id.qualified_name());
        self.fail(format!("{}: {why}", producer.id), &producer.declaration, vec![advice]);
    }

    /// Refuses a producer that may have other objects in the cluster than it has here.
    fn check_completeness(&mut self, producer: &Producer) {
        let declaration = &producer.declaration;
        match producer.state {
            State::Rendered => {}
            State::Suspended => return self.refuse(producer, "it is suspended, so what it has applied is not known"),
            _ => return self.refuse(producer, "it could not be rendered"),
        }
        // Placeholders are traced through a producer, but a random value that a chart wrote into it is not.
        let spec = &declaration.value["spec"];
        let traced = || with_other_placeholders(spec).unwrap_or_else(|| spec.clone());
        if declaration.rerolled.as_ref().is_some_and(|other| other["spec"] != *spec && other["spec"] != traced()) {
            self.refuse(producer, "its `spec` holds a random value, the time or an encoded placeholder");
        }
        for warning in self.input.warnings.iter().filter(|warning| warning.subject.as_ref() == Some(&producer.id)) {
            let copies_secret = producer.id.kind == "ResourceSet" && warning.message.starts_with("Secret ");
            if matches!(warning.code, "OmittedValues" | "OfflineInputProvider") && !copies_secret {
                self.refuse(producer, &format!("any of its objects may be wrong, since {}", warning.message));
            }
        }
    }

    fn keep(&mut self, producer: &'r Producer, object: &'r Object, id: ObjectId) {
        // A chart's objects have no place in the repository but their release's.
        let (located, producer) = (if object.origin.is_some() { object } else { &producer.declaration }, &producer.id);
        let value = without_owner(&object.value);
        let found = flaws::find(object, self.allows_secrets, without_owner);
        if !found.is_empty() {
            let notes = found.iter().map(|(flaw, fields)| format!("{}: {}", flaw.description(), fields.join(", ")));
            let notes = notes.chain(found.keys().map(|flaw| flaw.advice().into()));
            let problem = if found.keys().all(|flaw| *flaw == Flaw::Secret) { "a secret" } else { "an unknown value" };
            self.fail(format!("{producer}: {} holds {problem}", public_id(object)), located, notes.collect());
        }
        let new = Kept { producer, object, value };
        let earlier = match self.places.entry(id) {
            Entry::Occupied(place) => &mut self.kept[*place.get()],
            Entry::Vacant(place) => {
                place.insert(self.kept.len());
                return self.kept.push(new);
            }
        };
        *self.left_out.entry("repeated").or_default() += 1;
        if earlier.value == new.value || !wants_sole_ownership(object) {
            return;
        }
        if !wants_sole_ownership(earlier.object) {
            *earlier = new;
        } else {
            let message =
                format!("{producer}: {} is also emitted, differently, by {}", public_id(object), earlier.producer);
            self.fail(message, located, vec!["make the two alike, or build their producers apart".into()]);
        }
    }

    fn print_omissions(&self, level: LogLevel) {
        // A producer whose name is secret goes by another, and is known by its declaration.
        let rendered: BTreeSet<_> = self.input.selected.iter().map(|it| ObjectId::of(&it.declaration.value)).collect();
        let absent = self.declared.iter().filter(|(id, _)| !rendered.contains(id));
        let absent = Vec::from_iter(absent.map(|(_, object)| public_id(object)));
        let prefix = &self.input.prefix;
        if !absent.is_empty() && level >= LogLevel::Warn {
            let text = format!("{prefix}the output has neither these nor their objects: {}", some_of(&absent));
            print_warning("ProducersNotRendered", &text);
        }
        let counts = Vec::from_iter(self.left_out.iter().map(|(what, count)| format!("{count} {what}")));
        if !counts.is_empty() && level >= LogLevel::Info {
            crate::output::say(&format!("{prefix}Left out: {}.", counts.join(", ")));
        }
    }
}

/// What the object is counted as, if it has no place in the output.
fn reason_to_leave_out<'o>(object: &'o Object, id: &ObjectId, only_kinds: &[String]) -> Option<&'o str> {
    let events = object.value["metadata"]["annotations"]["helm.sh/hook"].text();
    let is_wanted = match (id.group.as_str(), id.kind.as_str()) {
        _ if object.role == Role::Hook && events.contains("test") => return Some("Helm test"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => true,
        _ if object.role == Role::Hook => return Some("Helm hook"),
        ("", "Secret") => only_kinds.iter().any(|kind| kind == "Secret"),
        ("", _) => true,
        _ => ProducerKind::of(id).is_none() && !kinds::is_input(id),
    };
    (!is_wanted).then(|| object.value["kind"].text())
}

/// The `kubeConfig` of the producer or of its nearest ancestor that has one, with the namespace that it is read in.
fn target_cluster<'r>(producer: &'r Producer, all: &'r [Producer]) -> Option<(&'r Value, &'r str)> {
    let parent = |child: &&Producer| all.iter().find(|it| it.id != child.id && it.children.contains(&child.id));
    std::iter::successors(Some(producer), parent).take(all.len()).find_map(forelook_render::checks::target_cluster)
}

/// Whatever applies the object later sets its own owner, and Flux would take these labels to mean that it still is.
fn without_owner(object: &Value) -> Value {
    let is_owner = |key: &str| matches!(key.split_once('/'), Some((prefix, "name" | "namespace")) if OWNER_PREFIXES.contains(&prefix));
    let mut object = object.clone();
    if object["metadata"]["labels"].entries().iter().any(|(key, _)| is_owner(key)) {
        let metadata = object.make_map().entry("metadata").make_map();
        let labels = metadata.entry("labels").make_map();
        labels.retain(|key, _| !is_owner(key));
        if labels.is_empty() {
            metadata.remove("labels");
        }
    }
    object
}
