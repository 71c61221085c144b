//! From rendered producers to the two sides of a report.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use forelook_cluster::Client;
use forelook_diff::{Cluster, Consequence, ConsequenceKind, Observed, ProducerFilter, Warning};
use forelook_object::{Object, ObjectId, Producer, Role, State};
use forelook_render::kinds;
use forelook_yaml::Value;
use rayon::prelude::*;

use crate::apply::{self, Applier, Type};
use crate::assess::{Assessment, Case};
use crate::catalogue::{Catalogue, Documents, Request};
use crate::dry_run;
use crate::records::{self, Record, Records};
use crate::release::{self, Action};
use crate::secrets::{self, Secrets};
use crate::sides::{self, Side};
use crate::target::{Stamp, Target, real_id};
use crate::veil::{scrubbed, veiled};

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
    /// With one, what it would change too is told apart as drift.
    pub base: Option<Vec<Producer>>,
    /// The objects by which the cluster follows the repository.
    pub bootstrap: Vec<ObjectId>,
    /// What could not be read so far, and why.
    pub unreadable: BTreeMap<ObjectId, String>,
}

pub struct Plan {
    /// The change itself and, with a base, the drift.
    pub clusters: Vec<Cluster>,
    pub warnings: Vec<Warning>,
}

/// What has been read of the cluster, and what has come to light.
struct Survey<'s> {
    planner: &'s Planner<'s>,
    catalogue: &'s Catalogue<'s>,
    records: Records,
    actions: HashMap<&'s ObjectId, Action>,
    live: HashMap<ObjectId, Result<Option<Value>, String>>,
    documents: Documents,
}

/// One object on each side, each with the producer that has it there.
struct Slot<'s> {
    id: &'s ObjectId,
    live: Option<(&'s ObjectId, Value)>,
    base: Option<(&'s Target<'s>, Value)>,
    head: Option<(&'s Target<'s>, Value)>,
}

#[derive(Default)]
struct Notes {
    observed: Observed,
    warnings: Vec<Warning>,
}

impl Notes {
    fn warn(&mut self, code: &str, subject: &ObjectId, message: &str) {
        self.warnings.push(Warning { code: code.into(), message: format!("{subject}: {message}") });
    }
}

impl Planner<'_> {
    pub fn plan(&self, input: &Input) -> Plan {
        let catalogue = Catalogue::new(self.client, &input.head);
        let mut notes = Notes::default();
        notes.observed.unchecked.clone_from(&input.unreadable);
        let mut active = self.active(&input.head, &mut notes);
        let declared: HashSet<_> = input.head.iter().map(real_id).collect();
        let mut records = records::read(&catalogue, &active, |id| declared.contains(id));
        active.retain(|producer| {
            let is_suspended = is_suspended_by_hand(producer, &records[&real_id(producer)]);
            if is_suspended {
                notes.warn("Skipped", &producer.id, "it is suspended in the cluster");
                records.remove(&real_id(producer));
            }
            !is_suspended
        });
        let in_base = input.base.as_ref().map(|base| self.active(base, &mut Notes::default())).unwrap_or_default();
        let [head, base] = [&active, &in_base].map(|producers| self.targets(producers, &catalogue));
        let action = |(producer, targets): (&&'_ Producer, &Vec<Target>)| {
            release::action(producer, targets, &records[&real_id(producer)])
        };
        let actions = active.iter().map(|it| &it.id).zip(active.iter().zip(&head).map(action)).collect();
        let [head, base] = [head, base].map(|targets| targets.into_iter().flatten().collect::<Vec<_>>());

        let mut survey = Survey {
            planner: self,
            catalogue: &catalogue,
            records,
            actions,
            live: HashMap::default(),
            documents: Documents::default(),
        };
        survey.read(&head, &base);
        let cases = survey.cases(&head, &mut notes);
        let mut assessments: Vec<_> = cases.par_iter().map(|case| case.assess(None)).collect();
        if self.is_server_side {
            notes.observed.unchecked.extend(dry_run::confirm(&catalogue, &cases, &mut assessments));
        }
        survey.note(&cases, &assessments, &mut notes);
        let mut slots = survey.slots(&cases, assessments);
        slots.extend(survey.removals(&head, &mut notes));
        survey.add_base(&mut slots, &base);
        survey.finish(slots, input, &active, notes)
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
            let skips_hooks = producer.id.kind == "Manifest" && self.field_manager == Some("helm");
            let is_sent = |it: &&Object| !skips_hooks || it.value["metadata"]["annotations"]["helm.sh/hook"].is_null();
            producer.objects.par_iter().filter(is_sent).map(|object| Target::new(producer, object, &stamp)).collect()
        };
        producers.par_iter().map(of_producer).collect()
    }

    fn manager(&self, producer: &ObjectId) -> &str {
        self.field_manager.unwrap_or(match producer.kind.as_str() {
            "Kustomization" => "kustomize-controller",
            "HelmRelease" => "helm-controller",
            "Manifest" if producer.group.is_empty() => "kubectl",
            "Manifest" => "tazuna",
            _ => "flux-operator",
        })
    }
}

/// `flux suspend` sets the field under a manager of its own, so applying the repository does not undo it.
fn is_suspended_by_hand(producer: &Producer, record: &Record) -> bool {
    let applier = Applier { manager: "kustomize-controller", previous: None };
    let after = |live: &Value| apply::predict(live, &producer.declaration.value, Type::any(), applier, None).after;
    let is_suspended = |object: &Value| kinds::is_true(&object["spec"]["suspend"]);
    record.live.as_ref().is_some_and(|live| is_suspended(live) && is_suspended(&after(live)))
}

impl<'s> Survey<'s> {
    fn read(&mut self, head: &[Target], base: &[Target]) {
        let targets = || head.iter().chain(base).filter(|target| !target.is_hook());
        let desired = targets().filter(|it| !it.is_anonymous());
        let desired = desired.map(|it| (&it.id, it.api_version(), &it.object.value["metadata"]["labels"]));
        let applied = self.records.values().flat_map(|record| &record.applied);
        let applied = applied.map(|(id, (version, object))| (id, version.as_str(), &object["metadata"]["labels"]));
        let mut seen = HashSet::default();
        let requests: Vec<Request> = desired.chain(applied).filter(|(id, ..)| seen.insert(*id)).collect();
        let (found, documents) = std::thread::scope(|scope| {
            let documents = scope.spawn(|| self.catalogue.documents(targets().map(|it| (&it.id, it.api_version()))));
            (self.catalogue.read(&requests), documents.join().unwrap_or_default())
        });
        self.live = requests.iter().map(|(id, ..)| (*id).clone()).zip(found).collect();
        self.documents = documents;
    }

    /// An error is why the object cannot be compared, and `None` that it has no part in the plan.
    fn case<'c>(&'c self, target: &'c Target<'c>) -> Result<Option<Case<'c>>, String> {
        static NO_RECORD: Record = Record::NONE;
        let record = self.records.get(&real_id(target.producer)).unwrap_or(&NO_RECORD);
        let action = self.actions.get(&target.producer.id).copied().unwrap_or(Action::Apply);
        let live = match target.object.role {
            Role::Hook | Role::ChartCrd if action != Action::Apply => return Ok(None),
            Role::Hook if record.unreadable.is_some() => return Ok(None),
            Role::Hook => record.hooks.get(&target.id),
            _ => self.live.get(&target.id).unwrap_or(&Ok(None)).as_ref().map_err(Clone::clone)?.as_ref(),
        };
        let (id, api_version) = (&target.id, target.api_version());
        let of_type =
            if target.is_hook() { Ok(Type::any()) } else { self.catalogue.type_of(id, api_version, &self.documents) };
        let of_type = if live.is_some() { of_type? } else { of_type.unwrap_or(Type::any()) };
        let (is_served, manager) =
            (self.catalogue.is_served(id, api_version), self.planner.manager(&target.producer.id));
        Ok(Some(Case { target, live, of_type, is_served, manager, record, action }))
    }

    fn cases<'c>(&'c self, targets: &'c [Target<'c>], notes: &mut Notes) -> Vec<Case<'c>> {
        let mut cases = Vec::new();
        for target in targets {
            let is_first = self.records.get(&real_id(target.producer)).is_some_and(|it| it.applied.is_empty());
            if target.is_anonymous()
                && !target.id.name.is_empty()
                && !(is_first && target.producer.id.kind != "Manifest")
            {
                let message = format!("its {} has a name that is not known here, and is left out", target.id.kind);
                notes.warnings.extend((!target.is_hook()).then(|| Warning {
                    code: "Unknown".into(),
                    message: format!("{}: {message}", target.producer.id),
                }));
                continue;
            }
            match self.case(target) {
                Ok(case) => cases.extend(case),
                Err(why) => _ = notes.observed.unchecked.insert(target.shown.clone(), scrubbed(&why, &target.object)),
            }
        }
        cases
    }

    fn note(&self, cases: &[Case], assessments: &[Assessment], notes: &mut Notes) {
        let mut idle: BTreeMap<_, Vec<ObjectId>> = BTreeMap::new();
        for (case, assessment) in cases.iter().zip(assessments) {
            let Target { id, shown, object, producer } = case.target;
            let paths = Vec::from_iter(assessment.unknown.iter().map(ToString::to_string));
            let unknown = (!paths.is_empty()).then(|| ("Unknown", format!("not known here: {}", paths.join(", "))));
            for (code, message) in assessment.warnings.iter().chain(&unknown) {
                notes.warn(code, shown, &scrubbed(message, object));
            }
            notes.observed.consequences.extend(assessment.consequences.iter().cloned());
            notes.observed.remarks.extend(assessment.remark.clone().map(|remark| (shown.clone(), remark)));
            if case.live.is_none() && !case.target.is_hook() {
                if self.catalogue.is_namespaced(id) == Some(true) && id.namespace.is_empty() {
                    notes.observed.consequences.push(case.refusal(&["it has no namespace".into()]));
                }
                if let Some(crd) = self.catalogue.incoming(id).filter(|_| self.catalogue.resource(id, "").is_none()) {
                    let remark = format!("its CRD {} is yet to be created", crd["metadata"]["name"].text());
                    notes.observed.remarks.entry(shown.clone()).or_insert(remark);
                }
            }
            if let (Action::None(reason), true) = (case.action, assessment.is_change()) {
                notes.observed.caveats.insert(shown.clone(), format!("not applied: {reason}"));
                idle.entry((&producer.id, reason)).or_default().push(shown.clone());
            }
        }
        for ((release, reason), subjects) in idle {
            let message = format!("{release} differs from the cluster, and Flux will leave it so: {reason}");
            notes
                .observed
                .consequences
                .push(Consequence { subjects, ..Consequence::new(ConsequenceKind::NotApplied, release, message) });
        }
    }

    /// A live object is listed under the producer that applied it, so that a move shows as one.
    fn slots<'c>(&'c self, cases: &[Case<'c>], assessments: Vec<Assessment>) -> Vec<Slot<'c>> {
        let desired: HashSet<_> = cases.iter().map(|case| (real_id(case.target.producer), &case.target.id)).collect();
        let applied = self.records.iter().flat_map(|(owner, record)| record.applied.keys().map(move |id| (id, owner)));
        let left: HashMap<_, _> = applied.filter(|(id, owner)| !desired.contains(&((*owner).clone(), *id))).collect();
        let slot = |(case, Assessment { before, after, .. }): (&Case<'c>, Assessment)| {
            let (target, id) = (case.target, &case.target.id);
            let former = left.get(id).copied().filter(|_| !target.is_hook() && !case.record.applied.contains_key(id));
            let live = before.map(|before| (former.unwrap_or(&target.producer.id), before));
            Slot { id, live, base: None, head: after.map(|after| (target, after)) }
        };
        cases.iter().zip(assessments).map(slot).collect()
    }

    /// What is on record, still exists, and is rendered no more.
    fn removals<'c>(&'c self, head: &[Target], notes: &mut Notes) -> Vec<Slot<'c>> {
        let desired: HashSet<_> = head.iter().filter(|it| !it.is_hook()).map(|target| &target.id).collect();
        let anonymous = head.iter().filter(|target| target.is_anonymous() && !target.is_hook());
        let anonymous: HashSet<_> = anonymous.map(|it| (real_id(it.producer), it.id.kind.clone())).collect();
        let mut slots = Vec::new();
        for (owner, record) in &self.records {
            notes.observed.unchecked.extend(record.unreadable.clone().map(|why| (owner.clone(), why)));
            let is_dropped =
                |id: &&ObjectId| !desired.contains(id) && !anonymous.contains(&(owner.clone(), id.kind.clone()));
            for id in record.applied.keys().filter(is_dropped) {
                // Flux prunes only what still bears its labels.
                let is_owned = |live: &Value| {
                    owner.kind != "Kustomization"
                        || kinds::owner(live, &owner.group, &owner.kind).as_ref() == Some(owner)
                };
                match &self.live[id] {
                    Err(why) => _ = notes.observed.unchecked.insert(id.clone(), why.clone()),
                    Ok(Some(live)) if is_owned(live) => {
                        if let Some(Action::None(reason)) = self.actions.get(owner) {
                            notes.observed.caveats.insert(id.clone(), format!("not applied: {reason}"));
                        }
                        slots.push(Slot { id, live: Some((owner, apply::stripped(live))), base: None, head: None });
                    }
                    Ok(_) => {}
                }
            }
        }
        slots
    }

    /// Says what applying the base would make of each object.
    fn add_base<'c>(&'c self, slots: &mut [Slot<'c>], base: &'c [Target<'c>]) {
        let mut by_id: HashMap<_, Vec<&Target>> = HashMap::default();
        base.iter().for_each(|target| by_id.entry((&target.id, target.is_hook())).or_default().push(target));
        slots.par_iter_mut().for_each(|slot| {
            let head = slot.head.as_ref();
            let Some(all) = by_id.get(&(slot.id, head.is_some_and(|(it, _)| it.is_hook()))) else { return };
            let is_beside = |old: &&&Target| head.is_some_and(|(new, _)| new.producer.id == old.producer.id);
            let old = *all.iter().find(is_beside).unwrap_or(&all[0]);
            let (live, after) = (slot.live.as_ref().map(|(_, live)| live), || self.case(old).ok()??.assess(None).after);
            let value = match (live, head) {
                (_, Some((new, after))) if new.object.value == old.object.value => Some(after.clone()),
                (Some(live), None) => Some(live.clone()),
                (Some(live), Some((new, head))) => after().map(|base| {
                    // Where the head changes nothing, the live object is not in its compared form.
                    let of_type =
                        self.catalogue.type_of(slot.id, new.api_version(), &self.documents).unwrap_or(Type::any());
                    if live == head {
                        live.clone()
                    } else {
                        sides::without_the_change(live, &apply::comparable(&base, of_type), head)
                    }
                }),
                (None, _) => after(),
            };
            slot.base = value.map(|value| (old, value));
        });
    }

    fn finish(&self, mut slots: Vec<Slot>, input: &Input, active: &[&Producer], mut notes: Notes) -> Plan {
        let is_changed = |slot: &Slot| slot.live.as_ref().map(|it| &it.1) != slot.head.as_ref().map(|it| &it.1);
        let changed = slots.iter().filter(|slot| is_changed(slot)).filter_map(|slot| slot.live.as_ref());
        let secrets = Secrets::behind(changed.map(|(_, live)| live), self.catalogue, &self.records);
        for slot in slots.iter_mut().filter(|slot| is_changed(slot) && slot.id.kind != "Secret") {
            let Some((owner, live)) = slot.live.as_mut().filter(|(_, live)| secrets.might_miss(live)) else { continue };
            let mut identity = live.clone();
            identity.make_map().retain(|key, _| {
                ["apiVersion", "kind"].contains(&key.as_str()) || (key == "metadata" && slot.head.is_none())
            });
            let public =
                [slot.head.as_ref().map(|it| &it.1), slot.base.as_ref().map(|it| &it.0.object.value), Some(&identity)];
            secrets::withhold(live, &Vec::from_iter(public.into_iter().flatten()));
            notes.warn(
                "Withheld",
                owner,
                "old values are withheld, since they may come from a Secret that cannot be read",
            );
        }
        notes.observed.secrets = secrets.values;

        let declared: HashMap<_, _> = active.iter().map(|it| (real_id(it), *it)).collect();
        let live_producer = |(id, record)| sides::live_producer(id, record, declared.get(id).copied());
        let mut owners: HashMap<ObjectId, Producer> =
            self.records.keys().cloned().zip(self.records.iter().map(live_producer)).collect();
        owners.extend(Vec::from_iter(owners.values().map(|it| (it.id.clone(), it.clone()))));
        let [mut live, mut base, mut head] = <[Side; 3]>::default();
        let in_base: HashMap<_, _> = input.base.iter().flatten().map(|it| (&it.id, it)).collect();
        for producer in input.head.iter().filter(|it| self.planner.filter.matches(&it.id)) {
            if !declared.contains_key(&real_id(producer)) {
                if matches!(producer.state, State::Failed(_) | State::Blocked(_)) {
                    head.declare(producer);
                }
                continue;
            }
            head.declare(producer);
            let (record, old) = (&self.records[&real_id(producer)], &owners[&producer.id]);
            let exists = record.live.is_some() || record.release.is_some() || producer.id.kind == "Manifest";
            if exists {
                live.declare(old);
            }
            match in_base.get(&producer.id).filter(|it| it.state == State::Rendered) {
                Some(same) => _ = base.declare(same),
                None if exists => _ = base.declare(old),
                None => {}
            }
        }
        for id in
            self.records.iter().filter(|(id, it)| !declared.contains_key(id) && it.live.is_some()).map(|(id, _)| id)
        {
            live.declare(&owners[id]);
            if in_base.contains_key(id) {
                base.declare(&owners[id]);
            }
        }
        let mut drifted = BTreeSet::new();
        for slot in slots {
            let renders =
                Vec::from_iter([&slot.head, &slot.base].into_iter().flatten().map(|(target, _)| &target.object));
            let object = |value: &Value| veiled(value.clone(), &renders);
            let head_of_base = slot
                .head
                .as_ref()
                .is_none_or(|(it, _)| in_base.get(&it.producer.id).is_none_or(|it| it.state == State::Rendered));
            slot.live.iter().for_each(|(owner, value)| live.add(&owners[*owner], object(value)));
            slot.head.iter().for_each(|(target, value)| head.add(target.producer, object(value)));
            match (&slot.base, &slot.live) {
                (Some((target, value)), _) => base.add(target.producer, object(value)),
                // What the base lacks too is pruned whatever the change.
                (None, Some((owner, value))) if slot.head.is_some() || !head_of_base => {
                    base.add(&owners[*owner], object(value))
                }
                (None, _) => {}
            }
            if let (Some((_, old)), Some((target, new))) = (&slot.base, &slot.head) {
                drifted.extend((old == new).then(|| target.shown.clone()));
            }
        }
        let Notes { mut observed, mut warnings } = notes;
        warnings.sort_by(|a, b| (&a.code, &a.message).cmp(&(&b.code, &b.message)));
        warnings.dedup();
        let cluster = |name: &str, base, head, observed| Cluster {
            name: name.into(),
            base,
            head,
            bootstrap: input.bootstrap.clone(),
            observed,
        };
        let (name, [live, base, head]) = (self.planner.client.context(), [live, base, head].map(Side::finish));
        if input.base.is_none() {
            return Plan { clusters: vec![cluster(name, live, head, observed)], warnings };
        }
        let consequences =
            observed.consequences.extract_if(.., |it| it.subjects.iter().all(|id| drifted.contains(id))).collect();
        let drift = Observed { is_drift: true, consequences, unchecked: BTreeMap::new(), ..observed.clone() };
        let clusters =
            vec![cluster(name, base.clone(), head, observed), cluster(&format!("{name} (drift)"), live, base, drift)];
        Plan { clusters, warnings }
    }
}
