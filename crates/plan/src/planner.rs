//! From rendered producers to the two sides of a report.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use forelook_cluster::Client;
use forelook_diff::{Cluster, ProducerFilter, Warning};
use forelook_object::{Object, ObjectId, Producer, State};
use forelook_yaml::Value;
use rayon::prelude::*;

use crate::apply::{self, Applier, Prediction, Type};
use crate::catalogue::Catalogue;
use crate::notes::Notes;
use crate::records::{self, Record, Records};
use crate::sides::Sides;
use crate::survey::Survey;
use crate::target::{Stamp, Target, is_helm, real_id};
use crate::{dry_run, namespaces, release, slots};

pub struct Planner<'p> {
    pub client: &'p Client,
    /// By default, that of each producer's own tool.
    pub field_manager: Option<&'p str>,
    /// Also asks the server for a dry run of each object.
    pub is_server_side: bool,
    /// For plain manifests that name none.
    pub namespace: &'p str,
    pub filter: ProducerFilter,
}

#[derive(Default)]
pub struct Input {
    pub head: Vec<Producer>,
    /// It says which of the live values are secret.
    pub base: Option<Vec<Producer>>,
    /// What the base would change too is told apart as drift.
    pub shows_drift: bool,
    /// There is a base, which could not be had.
    pub lacks_base: bool,
    /// Values that are masked wherever a live object has them.
    pub secrets: Vec<String>,
    /// The objects by which the cluster follows the repository.
    pub bootstrap: Vec<ObjectId>,
    /// Where plain manifests belong that name no namespace, if the input says.
    pub namespace: Option<String>,
    /// What was applied before the plain manifests, and is pruned if they lack it.
    pub released: Vec<Object>,
    /// What could not be read so far, and why.
    pub unreadable: BTreeMap<ObjectId, String>,
}

pub struct Plan {
    /// The change itself and, with a base, the drift.
    pub clusters: Vec<Cluster>,
    pub warnings: Vec<Warning>,
}

impl Planner<'_> {
    pub fn plan(&self, input: &Input) -> Plan {
        let catalogue = Catalogue::new(self.client, &input.head);
        let mut notes = Notes::default();
        notes.observed.unchecked.clone_from(&input.unreadable);
        let mut active = self.active(&input.head, &mut notes);
        let declared: HashSet<_> = input.head.iter().map(real_id).collect();
        let mut records = records::read(&catalogue, &active, |id| declared.contains(id));
        if let Some(producer) = active.first().filter(|_| !input.released.is_empty()) {
            let id = real_id(producer);
            let stamp = Stamp::new(&catalogue, &id, &Value::Null, self.namespace);
            let released = input.released.iter().map(|object| Target::new(producer, object, &stamp));
            let applied = released.map(|target| (target.id.clone(), (target.api_version().into(), Value::Null)));
            records.entry(id.clone()).or_default().applied.extend(applied);
        }
        leave_out_suspended(&input.head, &mut active, &mut records, &mut notes);
        let in_base = input.base.as_ref().map(|base| self.active(base, &mut Notes::default())).unwrap_or_default();
        let (mut head, mut base, mut actions) = (Vec::new(), Vec::new(), HashMap::default());
        for (producer, mut targets) in active.iter().zip(self.targets(&active, &catalogue)) {
            actions.insert(&producer.id, release::action(producer, &mut targets, &records[&real_id(producer)]));
            head.extend(targets);
        }
        for (producer, mut targets) in in_base.iter().zip(self.targets(&in_base, &catalogue)) {
            records.get(&real_id(producer)).inspect(|record| _ = release::action(producer, &mut targets, record));
            base.extend(targets);
        }

        let survey = Survey::read(&catalogue, self.field_manager, records, actions, [&head, &base]);
        let cases = survey.cases(&head, &mut notes);
        let mut assessments: Vec<_> = cases.par_iter().map(|case| case.assess(None)).collect();
        if self.is_server_side {
            notes.observed.unchecked.extend(dry_run::confirm(&catalogue, &cases, &mut assessments));
        } else {
            namespaces::warn_of_absent(&catalogue, &input.head, &cases, &mut notes);
        }
        notes.add_findings(&catalogue, &cases, &assessments);

        let mut slots = slots::rendered(&survey, &cases, assessments);
        let others = input.head.iter().filter(|it| !self.filter.matches(&it.id)).flat_map(|it| it.objects.iter());
        let moved = others.map(|object| ObjectId::of(&object.value)).collect();
        slots.extend(slots::dropped(&survey, &head, &moved, &mut notes));
        slots::add_base(&survey, &mut slots, &base);
        slots::protect_secrets(&survey, input, &mut slots, &mut notes);
        for failed in input.base.iter().flatten().filter(|it| input.shows_drift && matches!(it.state, State::Failed(_)))
        {
            notes.warn("BaseFailed", &failed.id, "the base cannot be rendered, so drift counts as part of this change");
        }
        let mut sides = Sides::new(input, &active, &survey.records, &self.filter);
        slots.iter().for_each(|slot| sides.add(slot));
        let (observed, warnings) = notes.finish();
        Plan { clusters: sides.finish(self.client.context(), input, observed), warnings }
    }

    /// The producers whose objects are compared with this cluster.
    fn active<'i>(&self, producers: &'i [Producer], notes: &mut Notes) -> Vec<&'i Producer> {
        let by_id: HashMap<_, _> = producers.iter().map(|producer| (&producer.id, producer)).collect();
        let mut pending: Vec<_> =
            producers.iter().filter(|it| !it.declaration.value["spec"]["kubeConfig"].is_null()).collect();
        let mut elsewhere = HashSet::default();
        while let Some(producer) = pending.pop() {
            if elsewhere.insert(&producer.id) {
                pending.extend(producer.children.iter().filter_map(|child| by_id.get(child)));
            }
        }
        let mut is_active = |producer: &&Producer| {
            let reason = match &producer.state {
                _ if elsewhere.contains(&producer.id) => "it is applied to another cluster, through kubeConfig",
                State::Suspended => "it is suspended",
                State::Rendered if producer.id.kind == "FluxInstance" => {
                    "what the operator installs for it is not known here"
                }
                State::Rendered => return true,
                _ => return false,
            };
            notes.warn("Skipped", &producer.id, reason);
            false
        };
        producers.iter().filter(|producer| self.filter.matches(&producer.id)).filter(&mut is_active).collect()
    }

    fn targets<'t>(&self, producers: &[&'t Producer], catalogue: &Catalogue) -> Vec<Vec<Target<'t>>> {
        let of_producer = |producer: &&'t Producer| {
            let id = real_id(producer);
            let stamp = Stamp::new(catalogue, &id, &producer.declaration.value["spec"], self.namespace);
            let skips_hooks = producer.id.kind == "Manifest" && self.field_manager.is_some_and(is_helm);
            let is_sent = |it: &&Object| !skips_hooks || it.value["metadata"]["annotations"]["helm.sh/hook"].is_null();
            producer.objects.par_iter().filter(is_sent).map(|object| Target::new(producer, object, &stamp)).collect()
        };
        producers.par_iter().map(of_producer).collect()
    }
}

/// Leaves out the producers that are suspended in the cluster, and those whose new spec a suspended one holds back.
fn leave_out_suspended(all: &[Producer], active: &mut Vec<&Producer>, records: &mut Records, notes: &mut Notes) {
    // `flux suspend` sets the field under a manager of its own, so applying the repository does not undo it.
    let is_suspended = |producer: &&Producer| {
        let is_set = |object: &Value| object["spec"]["suspend"].is_true();
        let record = records.get(&real_id(producer));
        producer.state == State::Suspended
            || record.and_then(|it| predicted(producer, it)).is_some_and(|it| is_set(&it.before) && is_set(&it.after))
    };
    let suspended: HashMap<_, _> = all.iter().filter(is_suspended).map(|it| (&it.id, it)).collect();
    let mut held: HashSet<&ObjectId> = HashSet::default();
    let by_id: HashMap<_, _> = all.iter().map(|producer| (&producer.id, producer)).collect();
    let mut pending: Vec<_> = suspended.values().flat_map(|producer| &producer.children).collect();
    while let Some(id) = pending.pop() {
        let Some(child) = by_id.get(id) else { continue };
        let prediction = records.get(&real_id(child)).and_then(|record| predicted(child, record));
        if prediction.is_none_or(|it| it.before["spec"] != it.after["spec"]) && held.insert(&child.id) {
            pending.extend(&child.children);
        }
    }
    active.retain(|producer| {
        let reason = match () {
            () if suspended.contains_key(&producer.id) => "it is suspended in the cluster",
            () if held.contains(&producer.id) => "what applies it is suspended, so it keeps its old spec",
            () => return true,
        };
        notes.warn("Skipped", &producer.id, reason);
        records.remove(&real_id(producer));
        false
    });
}

/// What applying its declaration makes of a live producer, roughly.
fn predicted(producer: &Producer, record: &Record) -> Option<Prediction> {
    let applier = Applier { manager: "kustomize-controller", previous: None, is_upgrade: false };
    Some(apply::predict(record.live.as_ref()?, &producer.declaration.value, Type::any(), applier, None))
}
