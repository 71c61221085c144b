//! Finished steps in the disk cache. A key holds everything that the result depends on, this program included.

mod builds;
mod encoding;

use std::collections::BTreeSet;
use std::fmt::{Debug, Write};

use forelook_helm::Chart;
use forelook_object::{Object, Role};
use forelook_yaml::{Map, Str, Value};

pub(crate) use self::builds::Builds;
use self::encoding::{decode, encode};
use crate::Renderer;

const RELEASES: &str = "releases-v1";
const VERDICTS: &str = "chart-scans-v1";
const ROLES: [Role; 3] = [Role::Applied, Role::Hook, Role::ChartCrd];

pub(crate) struct Rendered {
    pub objects: Vec<Object>,
    pub chart: Str,
    pub version: Str,
    pub unread_values: Option<BTreeSet<Vec<Str>>>,
    /// What the chart asked `lookup` for.
    pub lookups: Vec<String>,
}

/// The key of a task on a chart or tree with this `content`, or `None` if there is no cache.
/// A derived `Debug` leaves no field out, and can change only with the build.
pub(crate) fn key(renderer: &Renderer, task: &impl Debug, content: &str) -> Option<String> {
    let mut key = String::new();
    renderer
        .sources
        .cache()
        .is_enabled()
        .then(|| write!(key, "{} {:?} {content} {task:?}", renderer.build, renderer.purpose))?
        .ok()?;
    Some(key)
}

pub(crate) fn chart_digest(chart: &Chart) -> String {
    let mut hasher = blake3::Hasher::new();
    for file in chart.files() {
        hasher.update(format!("{:?} {}:", file.path, file.content.len()).as_bytes()).update(&file.content);
    }
    let subcharts: Vec<_> = chart.subcharts().iter().map(chart_digest).collect();
    hasher
        .update(format!("{subcharts:?} {} {:?}", chart.metadata().version, chart.default_values()).as_bytes())
        .finalize()
        .to_string()
}

/// Whether the chart with this digest names a Flux API.
pub(crate) fn verdict(renderer: &Renderer, digest: &str, scan: impl FnOnce() -> bool) -> bool {
    let (cache, key) = (renderer.sources.cache(), format!("{} {digest}", renderer.build));
    cache.get(VERDICTS, &key).map(|stored| stored[..] == [1]).unwrap_or_else(|| {
        let verdict = scan();
        cache.put(VERDICTS, &key, &[u8::from(verdict)]);
        verdict
    })
}

impl Rendered {
    pub fn put(&self, renderer: &Renderer, key: &str) {
        let role =
            |object: &Object| Value::Int(ROLES.iter().position(|role| *role == object.role).unwrap_or_default() as i64);
        let path = |path: &Vec<Str>| path.iter().cloned().map(Value::Str).collect::<Value>();
        let record = Map::from([
            ("objects", self.objects.iter().map(|object| object.value.clone()).collect()),
            ("roles", self.objects.iter().map(role).collect()),
            ("chart", self.chart.clone().into()),
            ("version", self.version.clone().into()),
            ("unread", self.unread_values.as_ref().map_or(Value::Null, |unread| unread.iter().map(path).collect())),
            ("lookups", self.lookups.iter().map(|lookup| lookup.as_str().into()).collect()),
        ]);
        let mut bytes = Vec::new();
        encode(&record.into(), &mut bytes);
        renderer.sources.cache().put(RELEASES, key, &bytes);
    }

    pub fn get(renderer: &Renderer, key: &str) -> Option<Self> {
        let record = decode(&mut &renderer.sources.cache().get(RELEASES, key)?[..])?;
        let object = |(value, role): (&Value, &Value)| {
            Some(Object { role: *ROLES.get(role.as_int()? as usize)?, ..value.clone().into() })
        };
        let path = |path: &Value| path.items().iter().map(|key| key.text().into()).collect();
        Some(Self {
            objects: record["objects"]
                .items()
                .iter()
                .zip(record["roles"].items())
                .map(object)
                .collect::<Option<_>>()?,
            chart: record["chart"].text().into(),
            version: record["version"].text().into(),
            unread_values: record["unread"].as_list().map(|unread| unread.iter().map(path).collect()),
            lookups: record["lookups"].items().iter().map(|lookup| lookup.text().into()).collect(),
        })
    }
}
