//! A base commit's local builds. Each is cheap, but together they are most of a diff whose releases are cached.
//!
//! A cluster has one entry, which the next base replaces. It is a list of records, each under a hash of its tree and task.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use forelook_object::{Object, Origin};
use forelook_tree::{Bytes, Reads};
use forelook_yaml::{Map, Value};

use super::encoding::{decode, encode};
use crate::flux::Task;
use crate::graph::inputs::entries;
use crate::graph::run::{Context, Draft, Footprint};
use crate::secrecy::is_placeholder;
use crate::{Renderer, Revision};

const BUILDS: &str = "builds-v1";

type Key = [u8; blake3::OUT_LEN];

#[derive(Default)]
pub(crate) struct Builds(Mutex<Records>);

#[derive(Default)]
struct Records {
    stored: HashMap<Key, Bytes>,
    used: Vec<(Key, Bytes)>,
}

impl Builds {
    fn records(&self) -> MutexGuard<'_, Records> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `render` with the stored builds of the cluster at `entry`, and then stores those that it used.
    pub fn with_cluster<T>(&self, renderer: &Renderer, base: &Revision, entry: &str, render: impl FnOnce() -> T) -> T {
        let (cache, name) = (renderer.sources.cache(), format!("{} {:?} {entry}", renderer.build, base.remotes));
        let mut rest = base.tree.and_then(|_| cache.get(BUILDS, &name)).unwrap_or_default();
        let next = || {
            let (key, after) = rest.split_first_chunk()?;
            let (length, after) = after.split_first_chunk()?;
            let (record, after) = after.split_at_checked(usize::from_le_bytes(*length))?;
            let found = (*key, rest.slice_ref(record));
            rest = rest.slice_ref(after);
            Some(found)
        };
        self.records().stored = std::iter::from_fn(next).collect();
        let rendered = render();
        let Records { stored, used } = std::mem::take(&mut *self.records());
        if used.iter().any(|(key, _)| !stored.contains_key(key)) {
            let parts = used.iter().map(|(key, record)| [key, &record.len().to_le_bytes()[..], record].concat());
            cache.put(BUILDS, name, &parts.collect::<Vec<_>>().concat());
        }
        rendered
    }

    /// Runs `task`, unless it is a build that is stored.
    pub fn run(&self, task: &Task, context: &mut Context) -> Result<Draft, forelook_object::Failure> {
        let source = task.local_source().filter(|source| source.is_commit_alone() && matches!(task, Task::Build(_)));
        let tree = context.revision.tree.filter(|_| context.is_cacheable);
        let key = source.and(tree).and_then(|tree| super::key(context.renderer, task, &tree.to_string()));
        let Some((source, key)) = source.zip(key) else { return task.run(context) };
        let key = *blake3::hash(key.as_bytes()).as_bytes();
        let stored = self.records().stored.get(&key).cloned();
        if let Some(((objects, reads), record)) = stored.as_deref().and_then(read).zip(stored) {
            context.footprint = Some(Arc::new(Footprint { files: source.open(context)?, reads }));
            self.records().used.push((key, record));
            return Ok(Draft { objects, ..Draft::default() });
        }
        let draft = task.run(context)?;
        let is_plain = draft.output.warnings.is_empty() && draft.output.undefined.is_empty();
        if let Some(footprint) = context.footprint.as_ref().filter(|_| context.is_cacheable && is_plain)
            && !draft.objects.iter().any(is_clear_secret)
        {
            let record = write(&draft.objects, &footprint.reads);
            self.records().used.push((key, record));
        }
        Ok(draft)
    }
}

fn is_clear_secret(object: &Object) -> bool {
    object.value["kind"].text() == "Secret" && entries(&object.value).values().any(|it| !is_placeholder(it.text()))
}

fn write(objects: &[Object], reads: &Reads) -> Bytes {
    let fields = |object: &Object| {
        let origin = object.origin.as_ref();
        let file = origin.map_or(Value::Null, |origin| origin.file.clone().into());
        let line = origin.and_then(|origin| origin.line).map_or(Value::Null, |line| Value::Int(line as i64));
        Value::from(vec![object.value.clone(), object.encrypted.clone().unwrap_or_default(), file, line])
    };
    let record = Map::from([("objects", objects.iter().map(fields).collect()), ("reads", reads.to_text().into())]);
    let mut bytes = Vec::new();
    encode(&record.into(), &mut bytes);
    bytes.into()
}

fn read(mut record: &[u8]) -> Option<(Vec<Object>, Reads)> {
    let record = decode(&mut record)?;
    let object = |fields: &Value| {
        let [value, encrypted, file, line] = fields.items() else { return None };
        let origin = file.as_str().map(|file| Origin { file: file.into(), line: line.as_int().map(|it| it as usize) });
        Some(Object { origin, encrypted: Some(encrypted.clone()).filter(|it| !it.is_null()), ..value.clone().into() })
    };
    let objects = record["objects"].items().iter().map(object).collect::<Option<_>>()?;
    Some((objects, Reads::from_text(record["reads"].text())?))
}
