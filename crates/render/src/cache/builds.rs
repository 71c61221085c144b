//! Local builds. Each is cheap, but together they are most of a run whose releases are cached.
//!
//! A cluster has one entry for its base and one for runs without a base, which the next such run replaces. It is the
//! name of a Git tree, then a list of records, each after the hash of its task. A record serves any files that answer
//! its reads as they were answered, and that tree without being asked.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use forelook_object::{Failure, Object, Origin, decode_base64};
use forelook_tree::{Bytes, Files, Reads};
use forelook_yaml::Value;

use super::encoding::{decode, encode};
use crate::flux::Task;
use crate::graph::run::{Context, Draft, Footprint};
use crate::secrecy::is_placeholder;
use crate::{Renderer, Revision};

const BUILDS: &str = "builds-v2";

/// Those of one cluster.
pub(crate) struct Builds {
    stored: HashMap<Bytes, Bytes>,
    /// Whether they were stored for the very tree that is rendered now.
    are_current: bool,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    records: Vec<[Bytes; 2]>,
    has_new: bool,
}

impl Builds {
    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `render` with the stored builds of the cluster at `entry`, and then stores those that it used.
    pub fn with_cluster<T>(renderer: &Renderer, of: &Revision, entry: &str, render: impl FnOnce(&Self) -> T) -> T {
        let cache = renderer.sources.cache();
        let name = format!("{:?}", (&renderer.build, renderer.purpose, &of.remotes, entry, of.tree.is_some()));
        let tree = of.tree.map(|tree| tree.to_string()).unwrap_or_default();
        let mut parts = cache.get_parts(BUILDS, &name);
        let is_same_tree = parts.next().is_some_and(|stored| stored == tree);
        let stored = std::iter::from_fn(|| parts.next().zip(parts.next())).collect();
        let builds = Self { stored, are_current: is_same_tree && of.tree.is_some(), used: Mutex::default() };
        let rendered = render(&builds);
        let Used { records, has_new } = &*builds.used();
        if *has_new || !(is_same_tree || records.is_empty()) {
            let records = records.iter().flatten().map(|part| &part[..]);
            cache.put_parts(BUILDS, &name, [tree.as_bytes()].into_iter().chain(records));
        }
        rendered
    }

    /// Runs `task`, unless it is a build that is stored. Of a head with a base, few builds run, and none is stored.
    pub fn run(&self, task: &Task, context: &mut Context) -> Result<Draft, Failure> {
        let is_kept = matches!(task, Task::Build(_)) && context.is_cacheable && !context.revision.has_base;
        let source = task.local_source().filter(|source| is_kept && source.is_commit_alone());
        let key = source.and_then(|_| super::key(context.renderer, task, ""));
        let Some((source, key)) = source.zip(key) else { return task.run(context) };
        let key = Bytes::copy_from_slice(blake3::hash(key.as_bytes()).as_bytes());
        let files = source.open(context)?;
        if let Some(record) = self.stored.get(&key)
            && let Some((objects, reads)) = read(record, (!self.are_current).then_some(&files))
        {
            context.footprint = Some(Arc::new(Footprint { files, reads }));
            self.used().records.push([key, record.clone()]);
            return Ok(Draft { objects, ..Draft::default() });
        }
        let draft = task.run(context)?;
        let is_plain = draft.output.warnings.is_empty() && draft.output.undefined.is_empty();
        if let Some(footprint) = context.footprint.as_ref().filter(|_| context.is_cacheable && is_plain)
            && !draft.objects.iter().any(is_clear_secret)
            && let Some(record) = write(&draft.objects, footprint)
        {
            let mut used = self.used();
            used.records.push([key, record]);
            used.has_new = true;
        }
        Ok(draft)
    }
}

fn is_clear_secret(Object { value, .. }: &Object) -> bool {
    let values = |field| value[field].entries().iter().map(|(_, it)| it.text());
    // What is not base64 may well be the password itself.
    let is_clear = |encoded| decode_base64(encoded).is_none_or(|it| !str::from_utf8(&it).is_ok_and(is_placeholder));
    value["kind"].text() == "Secret" && (values("data").any(is_clear) || !values("stringData").all(is_placeholder))
}

/// The hash of the reads' answers, the reads, and the objects.
fn write(objects: &[Object], Footprint { files, reads }: &Footprint) -> Option<Bytes> {
    let fields = |object: &Object| {
        let origin = object.origin.as_ref();
        let file = origin.map_or(Value::Null, |origin| origin.file.clone().into());
        let line = origin.and_then(|origin| origin.line).map_or(Value::Null, |line| Value::Int(line as i64));
        Value::from(vec![object.value.clone(), object.encrypted.clone().unwrap_or_default(), file, line])
    };
    let mut bytes = blake3::hash(&reads.answers(files)?).as_bytes().to_vec();
    encode(&reads.to_text().into(), &mut bytes);
    encode(&objects.iter().map(fields).collect(), &mut bytes);
    Some(bytes.into())
}

/// `None` unless the files, if given, answer the reads as they were answered.
fn read(record: &[u8], files: Option<&Files>) -> Option<(Vec<Object>, Reads)> {
    let (answers, mut rest) = record.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    let reads = Reads::from_text(decode(&mut rest)?.text())?;
    if files.is_some_and(|files| reads.answers(files).is_none_or(|now| blake3::hash(&now) != *answers)) {
        return None;
    }
    let object = |fields: &Value| {
        let [value, encrypted, file, line] = fields.items() else { return None };
        let origin = file.as_str().map(|file| Origin { file: file.into(), line: line.as_int().map(|it| it as usize) });
        Some(Object { origin, encrypted: Some(encrypted.clone()).filter(|it| !it.is_null()), ..value.clone().into() })
    };
    Some((decode(&mut rest)?.items().iter().map(object).collect::<Option<_>>()?, reads))
}
