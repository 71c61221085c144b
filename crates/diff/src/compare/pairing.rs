//! Which object of the base became which object of the head.

use std::collections::BTreeMap;

use foldhash::HashSet;
use forelook_object::schema::{self, Scope};
use forelook_object::{Object, ObjectId, Producer, Role};

use super::roster::{Entry, is_same, of_kind};

/// The letters of the hash that kustomize appends to a generated name.
const HASH_ALPHABET: &str = "2456789bcdfghkmt";
const HASH_LENGTH: usize = 10;

/// An object and where it belongs.
#[derive(Clone)]
pub struct Placed<'c> {
    pub id: ObjectId,
    pub object: &'c Object,
    pub producer: &'c Producer,
}

/// The old and the new object. At least one is set.
pub type Pair<'c> = [Option<Placed<'c>>; 2];

/// The objects that are added, removed, moved or not equal.
pub fn pair<'c>(entries: &[&Entry<'c>]) -> Vec<Pair<'c>> {
    let scopes = Scopes::new(entries);
    let mut pairs = Vec::new();
    for entry in entries {
        let mut by_id: BTreeMap<_, Pair> = BTreeMap::new();
        for (side, producer) in entry.sides.into_iter().enumerate() {
            let Some(producer) = producer else { continue };
            for object in producer.objects.iter() {
                // A chart may have a hook and an ordinary object of one name. Of other duplicates the last wins.
                let id = scopes.identity(object);
                let pair = by_id.entry((id.clone(), object.role == Role::Hook)).or_default();
                pair[side] = Some(Placed { id, object, producer });
            }
        }
        let differs = |pair: &Pair| !matches!(pair, [Some(old), Some(new)] if is_same(old.object, new.object));
        pairs.extend(by_id.into_values().filter(differs));
    }
    join(&mut pairs, |placed| Some(placed.id.clone()));
    join(&mut pairs, |placed| Some((&placed.producer.id, without_hash(&placed.id)?)));
    pairs
}

/// Joins each removed object to the added one with the same key, where there is exactly one of each.
fn join<'c, K: Ord>(pairs: &mut Vec<Pair<'c>>, key: impl Fn(&Placed<'c>) -> Option<K>) {
    let mut candidates: BTreeMap<K, [Vec<usize>; 2]> = BTreeMap::new();
    for (index, pair) in pairs.iter().enumerate() {
        if let [Some(placed), None] | [None, Some(placed)] = pair
            && let Some(key) = key(placed)
        {
            candidates.entry(key).or_default()[usize::from(pair[0].is_none())].push(index);
        }
    }
    for [removed, added] in candidates.into_values() {
        if let ([removed], [added]) = (removed.as_slice(), added.as_slice()) {
            pairs[*added][0] = pairs[*removed][0].take();
        }
    }
    pairs.retain(|pair| pair.iter().any(Option::is_some));
}

/// The hash is not checked against the content, which substitution may have changed since it was taken.
fn without_hash(id: &ObjectId) -> Option<ObjectId> {
    let (stem, hash) = id.name.rsplit_once('-')?;
    let is_hash = hash.len() == HASH_LENGTH && hash.chars().all(|letter| HASH_ALPHABET.contains(letter));
    let is_generated = is_hash && id.group.is_empty() && matches!(id.kind.as_str(), "ConfigMap" | "Secret");
    is_generated.then(|| ObjectId { name: stem.into(), ..id.clone() })
}

/// Knows which kinds have no namespace. kustomize gives them one all the same, and the API server drops it.
struct Scopes<'c> {
    /// Group and kind. Only from producers that differ, so that the result is the same however much was rendered.
    defined: HashSet<((&'c str, &'c str), Scope)>,
}

impl<'c> Scopes<'c> {
    fn new(entries: &[&Entry<'c>]) -> Self {
        let producers = entries.iter().flat_map(|entry| entry.sides).flatten();
        let definitions = producers.flat_map(|it| of_kind(it, "CustomResourceDefinition"));
        Self { defined: definitions.filter_map(|crd| schema::defined_by(&crd.value)).collect() }
    }

    fn identity(&self, object: &Object) -> ObjectId {
        let mut id = ObjectId::of(&object.value);
        if schema::is_cluster_scoped(&id.group, &id.kind)
            || self.defined.contains(&((&*id.group, &*id.kind), Scope::Cluster))
        {
            id.namespace.clear();
        }
        if id.name.is_empty() {
            id.name = object.value["metadata"]["generateName"].text().into();
        }
        id
    }
}
