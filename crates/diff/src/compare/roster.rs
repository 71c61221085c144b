//! The producers of one cluster on both sides, and which of them can be compared.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use forelook_object::{Object, ObjectId, Producer, State, schema};

use super::Cluster;
use crate::mask::public_id;

/// The producers of one side.
pub struct Revision<'c> {
    pub producers: &'c [Producer],
    by_id: HashMap<&'c ObjectId, &'c Producer>,
    parents: OnceCell<HashMap<&'c ObjectId, (&'c Producer, &'c Object)>>,
    by_identity: OnceCell<BTreeMap<ObjectId, &'c Object>>,
}

impl<'c> Revision<'c> {
    fn new(producers: &'c [Producer]) -> Self {
        let by_id = producers.iter().map(|producer| (&producer.id, producer)).collect();
        Self { producers, by_id, parents: OnceCell::new(), by_identity: OnceCell::new() }
    }

    pub fn producer(&self, id: &ObjectId) -> Option<&'c Producer> {
        self.by_id.get(id).copied()
    }

    /// Every rendered object of a kind, with its producer.
    pub fn objects(&self, kind: &str) -> impl Iterator<Item = (&'c Producer, &'c Object)> {
        self.producers
            .iter()
            .flat_map(move |producer| of_kind(producer, kind).iter().map(move |object| (producer, object)))
    }

    /// Without a namespace for the built-in kinds that have none. Of objects with one identity, the first counts.
    fn by_identity(&self) -> &BTreeMap<ObjectId, &'c Object> {
        let objects = || self.producers.iter().flat_map(|producer| producer.objects.iter()).rev();
        let identity = |object: &Object| {
            let id = ObjectId::of(&object.value);
            if schema::is_cluster_scoped(&id.group, &id.kind) { ObjectId { namespace: "".into(), ..id } } else { id }
        };
        self.by_identity.get_or_init(|| objects().map(|object| (identity(object), object)).collect())
    }

    pub fn find(&self, id: &ObjectId) -> Option<&'c Object> {
        self.by_identity().get(id).copied()
    }

    /// The objects of a kind, in order of namespace and name.
    pub fn all(&self, group: &str, kind: &str) -> impl Iterator<Item = &'c Object> {
        let from = self.by_identity().range(ObjectId::new(group, kind, "", "")..);
        from.take_while(move |(id, _)| id.kind == kind && id.group == group).map(|(_, object)| *object)
    }

    /// The producer that renders `child`, and the object that it renders. A root has none, even if it lists itself.
    pub fn parent(&self, child: &ObjectId) -> Option<(&'c Producer, &'c Object)> {
        let index = || {
            let links = self.producers.iter().flat_map(|parent| parent.children.iter().map(move |id| (id, parent)));
            let links = links.filter(|(id, parent)| **id != parent.id);
            links.filter_map(|(id, parent)| Some((id, (parent, &self.producer(id)?.declaration)))).collect()
        };
        self.parents.get_or_init(index).get(child).copied()
    }

    /// The parent of `child`, then its parent and so on. It ends even if producers render each other.
    pub fn ancestors(&self, child: &ObjectId) -> impl Iterator<Item = (&'c Producer, &'c Object)> {
        std::iter::successors(self.parent(child), |(parent, _)| self.parent(&parent.id)).take(self.producers.len())
    }
}

pub fn of_kind<'p>(producer: &'p Producer, kind: &str) -> &'p [Object] {
    let start = producer.objects.partition_point(|object| object.value["kind"].text() < kind);
    let rest = &producer.objects[start..];
    &rest[..rest.partition_point(|object| object.value["kind"].text() == kind)]
}

/// The identity of a producer as a report may show it.
pub fn shown_id(producer: &Producer) -> ObjectId {
    public_id(&producer.id, &producer.declaration)
}

pub fn is_same(old: &Object, new: &Object) -> bool {
    old.value == new.value && old.encrypted == new.encrypted
}

/// One producer on both sides.
pub struct Entry<'c> {
    pub sides: [Option<&'c Producer>; 2],
    /// The head, or the base if it is removed.
    pub latest: &'c Producer,
    /// An ancestor on the other side that gave no objects, if the producer is missing there for that reason.
    pub hidden_by: Option<&'c Producer>,
}

impl Entry<'_> {
    /// Whether both sides' objects are known, so that what one lacks is really added or removed.
    pub fn is_comparable(&self) -> bool {
        self.hidden_by.is_none() && self.sides.iter().flatten().all(|producer| producer.state == State::Rendered)
    }
}

pub struct Roster<'c> {
    pub base: Revision<'c>,
    pub head: Revision<'c>,
    /// The producers that differ or could not be rendered, in order of identity.
    pub entries: Vec<Entry<'c>>,
    /// The others.
    pub unaffected: Vec<&'c ObjectId>,
}

impl<'c> Roster<'c> {
    pub fn new(cluster: &'c Cluster) -> Self {
        let (base, head) = (Revision::new(&cluster.base), Revision::new(&cluster.head));
        let (mut entries, mut unaffected) = (Vec::new(), Vec::new());
        for new in head.producers {
            match base.producer(&new.id) {
                Some(old) if is_unaffected(old, new) => unaffected.push(&new.id),
                Some(old) => entries.push(Entry { sides: [Some(old), Some(new)], latest: new, hidden_by: None }),
                None => {
                    entries.push(Entry { sides: [None, Some(new)], latest: new, hidden_by: hider(new, &head, &base) });
                }
            }
        }
        for old in base.producers.iter().filter(|old| head.producer(&old.id).is_none()) {
            entries.push(Entry { sides: [Some(old), None], latest: old, hidden_by: hider(old, &base, &head) });
        }
        entries.sort_by_key(|entry| &entry.latest.id);
        Self { base, head, entries, unaffected }
    }
}

fn is_unaffected(old: &Producer, new: &Producer) -> bool {
    let chart = |producer: &Producer| producer.release.as_ref().map(|of| (of.chart.clone(), of.version.clone()));
    let have_same_objects = || {
        Arc::ptr_eq(&old.objects, &new.objects)
            || old.objects.len() == new.objects.len()
                && old.objects.iter().zip(&*new.objects).all(|(a, b)| is_same(a, b))
    };
    match (&old.state, &new.state) {
        (State::Unaffected, State::Unaffected | State::Rendered) | (State::Rendered, State::Unaffected) => true,
        (State::Rendered, State::Rendered) => {
            have_same_objects()
                && chart(old) == chart(new)
                && old.declaration.value["spec"] == new.declaration.value["spec"]
        }
        _ => false,
    }
}

/// The nearest ancestor of `producer` that is also on the other side, if it gave no objects there.
fn hider<'c>(producer: &Producer, own: &Revision<'c>, other: &Revision<'c>) -> Option<&'c Producer> {
    let counterpart = own.ancestors(&producer.id).find_map(|(ancestor, _)| other.producer(&ancestor.id))?;
    (counterpart.state != State::Rendered).then_some(counterpart)
}
