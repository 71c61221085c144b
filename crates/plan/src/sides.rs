//! The cluster as it is, as it would be without the change under review, and as it will be.

use std::collections::BTreeMap;
use std::sync::Arc;

use forelook_object::{Object, ObjectId, Producer, Release, State};
use forelook_render::kinds::ProducerKind;
use forelook_yaml::{Map, Value};

use crate::records::Record;

/// Producers and their objects, in the order in which they are first named.
#[derive(Default)]
pub struct Side {
    producers: Vec<(Producer, Vec<Object>)>,
    positions: BTreeMap<ObjectId, usize>,
}

impl Side {
    /// Adds the producer, unless one of that name is there already.
    pub fn declare(&mut self, producer: &Producer) -> usize {
        if let Some(position) = self.positions.get(&producer.id) {
            return *position;
        }
        self.positions.insert(producer.id.clone(), self.producers.len());
        self.producers.push((Producer { changed_files: Vec::new(), ..producer.clone() }, Vec::new()));
        self.producers.len() - 1
    }

    pub fn add(&mut self, producer: &Producer, object: Object) {
        let position = self.declare(producer);
        self.producers[position].1.push(object);
    }

    pub fn finish(self) -> Vec<Producer> {
        let finish = |(producer, mut objects): (Producer, Vec<Object>)| {
            objects.sort_by_cached_key(|object| ObjectId::of(&object.value));
            Producer { objects: objects.into(), ..producer }
        };
        self.producers.into_iter().map(finish).collect()
    }
}

/// The producer as the cluster has it. `declared` is its new self, unless it is removed.
pub fn live_producer(id: &ObjectId, record: &Record, declared: Option<&Producer>) -> Producer {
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

/// What applying the base gives, less the drift that the head has no need to undo.
pub fn without_the_change(live: &Value, base: &Value, head: &Value) -> Value {
    match (live, base, head) {
        _ if live == head => live.clone(),
        _ if live == base || base == head => base.clone(),
        (Value::Map(_), Value::Map(_), Value::Map(_)) => {
            let keys = [live, base, head].into_iter().flat_map(Value::entries).map(|(key, _)| key);
            let fields = keys.map(|key| (key.clone(), without_the_change(&live[key], &base[key], &head[key])));
            fields.filter(|(key, value)| !value.is_null() || base.get(key) == Some(value)).collect::<Map>().into()
        }
        (Value::List(live), Value::List(base), Value::List(head))
            if live.len() == base.len() && base.len() == head.len() =>
        {
            live.iter().zip(base).zip(head).map(|((live, base), head)| without_the_change(live, base, head)).collect()
        }
        _ => base.clone(),
    }
}
