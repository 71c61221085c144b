//! The cluster as it is, as it would be without the change under review, and as it will be, as producers to compare.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use forelook_diff::{Cluster, Observed, ProducerFilter};
use forelook_object::{Object, ObjectId, Producer, Release, Secrecy, State};
use forelook_render::kinds::ProducerKind;
use forelook_yaml::Value;

use crate::Input;
use crate::records::{Record, Records};
use crate::slots::Slot;
use crate::target::real_id;
use crate::veil::veiled;

#[derive(Default)]
pub struct Sides {
    live: Side,
    base: Side,
    head: Side,
    /// The producers as the cluster has them, under their real identity and their shown one.
    owners: HashMap<ObjectId, Producer>,
    has_base: bool,
    /// The producers of which it is not known what the base makes.
    failed_in_base: HashSet<ObjectId>,
    /// The objects that the change under review does not touch.
    untouched: BTreeSet<ObjectId>,
}

impl Sides {
    /// With every producer that has a part in the plan, and no object yet.
    pub fn new(input: &Input, active: &[&Producer], records: &Records, filter: &ProducerFilter) -> Self {
        let mut sides = Self { has_base: input.shows_drift, ..Self::default() };
        let in_base: HashMap<_, _> = input.base.iter().flatten().map(|it| (&it.id, it)).collect();
        let is_active: HashSet<_> = active.iter().map(|it| &it.id).collect();
        for producer in input.head.iter().filter(|it| filter.matches(&it.id)) {
            if is_active.contains(&producer.id) || matches!(producer.state, State::Failed(_) | State::Blocked(_)) {
                sides.head.declare(producer);
            }
        }
        let mut declared: HashMap<_, _> = active.iter().map(|it| (real_id(it), *it)).collect();
        for (id, record) in records {
            let new = declared.remove(id);
            let old = live_producer(id, record, new);
            let exists = record.live.is_some() || record.release.is_some() || id.kind == "Manifest";
            if exists {
                sides.live.declare(&old);
            }
            match in_base.get(&old.id) {
                Some(same) if same.state == State::Rendered => _ = sides.base.declare(same),
                Some(_) if exists => {
                    sides.base.declare(&old);
                    sides.failed_in_base.insert(old.id.clone());
                }
                None if exists && new.is_some() => _ = sides.base.declare(&old),
                _ => {}
            }
            sides.owners.extend([(id.clone(), old.clone()), (old.id.clone(), old)]);
        }
        sides
    }

    pub fn add(&mut self, slot: &Slot) {
        let renders = Vec::from_iter([&slot.head, &slot.base].into_iter().flatten().map(|(target, _)| &target.object));
        let object = |value: &Value| {
            let mut object = veiled(value.clone(), &renders);
            if slot.has_secret_name && object.secrecy == Secrecy::None {
                let mut twin = value.clone();
                twin.make_map().entry("metadata").make_map().insert("name", "");
                object.secrecy = Secrecy::DiffersFrom(twin);
            }
            object
        };
        slot.live.iter().for_each(|(owner, value)| self.live.add(&self.owners[*owner], object(value)));
        slot.head.iter().for_each(|(target, value)| self.head.add(target.producer, object(value)));
        match (&slot.live, &slot.base, &slot.head) {
            (_, Some((target, value)), head) => {
                self.base.add(target.producer, object(value));
                self.untouched.extend(head.as_ref().filter(|(_, new)| new == value).map(|(it, _)| it.shown.clone()));
            }
            (Some((owner, value)), None, head)
                if self.has_base && (head.is_some() || self.failed_in_base.contains(*owner)) =>
            {
                self.base.add(&self.owners[*owner], object(value))
            }
            // What the base lacks too is pruned whatever the change.
            _ => {}
        }
    }

    pub fn finish(self, name: &str, input: &Input, mut observed: Observed) -> Vec<Cluster> {
        let cluster =
            |name, base, head, observed| Cluster { name, base, head, bootstrap: input.bootstrap.clone(), observed };
        let [live, base, head] = [self.live, self.base, self.head].map(Side::finish);
        if !self.has_base {
            return vec![cluster(name.into(), live, head, observed)];
        }
        let is_drift = |subjects: &[ObjectId]| subjects.iter().all(|id| self.untouched.contains(id));
        let consequences = observed.consequences.extract_if(.., |it| is_drift(&it.subjects)).collect();
        let drift = Observed { is_drift: true, consequences, unchecked: BTreeMap::new(), ..observed.clone() };
        vec![cluster(name.into(), base.clone(), head, observed), cluster(format!("{name} (drift)"), live, base, drift)]
    }
}

/// Producers and their objects, in the order in which they are first named.
#[derive(Default)]
struct Side {
    producers: Vec<(Producer, Vec<Object>)>,
    positions: BTreeMap<ObjectId, usize>,
}

impl Side {
    /// Adds the producer, unless one of that name is there already.
    fn declare(&mut self, producer: &Producer) -> usize {
        if let Some(position) = self.positions.get(&producer.id) {
            return *position;
        }
        self.positions.insert(producer.id.clone(), self.producers.len());
        self.producers.push((Producer { changed_files: Vec::new(), ..producer.clone() }, Vec::new()));
        self.producers.len() - 1
    }

    fn add(&mut self, producer: &Producer, object: Object) {
        let position = self.declare(producer);
        self.producers[position].1.push(object);
    }

    fn finish(self) -> Vec<Producer> {
        let finish = |(producer, mut objects): (Producer, Vec<Object>)| {
            objects.sort_by_cached_key(|object| ObjectId::of(&object.value));
            Producer { objects: objects.into(), ..producer }
        };
        self.producers.into_iter().map(finish).collect()
    }
}

/// The producer as the cluster has it. `declared` is its new self, unless it is removed.
fn live_producer(id: &ObjectId, record: &Record, declared: Option<&Producer>) -> Producer {
    let release = record.release.as_ref().map(|recorded| {
        let version = recorded.chart_version.split('+').next().unwrap_or_default();
        let is_current =
            |new: &Arc<Release>| crate::release::installed(recorded).is_current(&new.chart, &new.version, &new.values);
        declared.and_then(|it| it.release.clone()).filter(is_current).unwrap_or_else(|| {
            let (chart, values) = (recorded.chart.clone(), recorded.values.clone());
            Arc::new(Release { chart, version: version.into(), values, ..Release::default() })
        })
    });
    let declaration = record.live.clone().map(Object::from).or_else(|| Some(declared?.declaration.clone()));
    Producer {
        id: declared.map_or(id, |declared| &declared.id).clone(),
        declaration: declaration.unwrap_or_default(),
        state: State::Rendered,
        children: record.applied.keys().filter(|id| ProducerKind::of(id).is_some()).cloned().collect(),
        objects: Arc::default(),
        release,
        changed_files: Vec::new(),
    }
}
