//! The workloads that replace their pods, and why.

use std::collections::{BTreeMap, BTreeSet};

use forelook_object::{Object, ObjectId, Role, Step};
use forelook_yaml::Value;

use super::effect::takes_effect;
use super::{Examiner, reloader};
use crate::FieldChange;
use crate::compare::delta::Delta;
use crate::compare::noise;
use crate::mask::public_id;
use crate::report::{Restart, Status};

const WORKLOADS: [&str; 4] = ["DaemonSet", "Deployment", "Rollout", "StatefulSet"];

/// In the order in which they are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Image,
    Template,
    /// The pods name a generated ConfigMap or Secret whose hash changes.
    Generated(String),
    Checksum,
    Reloader(String),
    VersionLabels,
}

impl Reason {
    fn text(&self) -> String {
        match self {
            Self::Image => "image".into(),
            Self::Template => "pod template".into(),
            Self::Generated(what) => what.clone(),
            Self::Checksum => "config checksum".into(),
            Self::Reloader(what) => format!("{what} (Reloader)"),
            Self::VersionLabels => "version labels".into(),
        }
    }
}

fn label(id: &ObjectId) -> String {
    format!("{} {}", id.kind, id.name)
}

impl<'c> Examiner<'_, 'c> {
    pub(super) fn restarts(&mut self, deltas: &mut [Delta<'c>]) {
        let renamed = deltas.iter().filter(|delta| delta.previous_name().is_some());
        let generated: BTreeMap<_, _> = renamed.map(|delta| (delta.id.name.to_string(), label(&delta.id))).collect();
        let mut restarts = BTreeMap::new();
        for delta in
            deltas.iter_mut().filter(|delta| delta.caveat.is_none() && rolls(&delta.id.kind, delta.latest.object))
        {
            let fields = delta.fields.iter().filter(|field| takes_effect(field));
            let reasons: BTreeSet<_> = fields.filter_map(|field| self.reason(field, &generated)).collect();
            if !reasons.is_empty() {
                delta.is_significant = true;
                let (producer, id) = (delta.latest.producer, &delta.latest.id);
                restarts.insert((&producer.id, id.clone()), (producer, delta.id.clone(), reasons));
            }
        }
        let is_reloadable = |delta: &&Delta| delta.caveat.is_none() && changes_data(delta);
        let configs: BTreeMap<_, _> = deltas.iter().filter(is_reloadable).map(|it| (&it.latest.id, it)).collect();
        let added: BTreeSet<_> =
            deltas.iter().filter(|it| it.status() == Status::Added).map(|it| &it.latest.id).collect();
        let kinds = WORKLOADS.iter().filter(|_| !configs.is_empty());
        for (producer, workload) in kinds.flat_map(|kind| self.roster.head.objects(kind)) {
            let reloading = reloader::watched_by(&workload.value, &configs);
            let id = ObjectId::of(&workload.value);
            if !reloading.is_empty() && rolls(&id.kind, workload) && !added.contains(&id) {
                let restart = restarts.entry((&producer.id, id.clone()));
                let reasons = reloading.iter().map(|config| Reason::Reloader(label(&config.id)));
                restart.or_insert((producer, public_id(&id, workload), BTreeSet::new())).2.extend(reasons);
            }
        }
        for (producer, workload, mut reasons) in restarts.into_values() {
            if reasons.len() > 1 {
                reasons.remove(&Reason::VersionLabels);
            }
            self.findings
                .restarts
                .push((producer, Restart { workload, reasons: reasons.iter().map(Reason::text).collect() }));
        }
    }

    fn reason(&self, field: &FieldChange, generated: &BTreeMap<String, String>) -> Option<Reason> {
        let value = field.edit.sides().into_iter().flatten().last()?;
        let of_attribute = |key: &str, value: &Value| {
            if noise::is_checksum(key, value) || key.starts_with("checksum/") {
                Reason::Checksum
            } else if noise::is_stripped(&self.options.strip_attrs, key, value) {
                Reason::VersionLabels
            } else {
                Reason::Template
            }
        };
        Some(match field.path.below("spec.template")? {
            [Step::Field(metadata), _, Step::Field(key)] if metadata == "metadata" => of_attribute(key, value),
            [Step::Field(metadata), _] if metadata == "metadata" => {
                value.entries().iter().map(|(key, value)| of_attribute(key, value)).min()?
            }
            [.., Step::Field(last)] if last == "image" => Reason::Image,
            _ => generated.get(value.text()).cloned().map_or(Reason::Template, Reason::Generated),
        })
    }
}

/// Whether this is a workload that has pods and replaces them by itself.
fn rolls(kind: &str, workload: &Object) -> bool {
    let spec = &workload.value["spec"];
    WORKLOADS.contains(&kind)
        && workload.role == Role::Applied
        && spec["replicas"].as_int() != Some(0)
        && spec["updateStrategy"]["type"].text() != "OnDelete"
        && !spec["paused"].is_true()
}

fn changes_data(delta: &Delta) -> bool {
    let is_data = |field: &FieldChange| ["data", "binaryData"].iter().any(|name| field.path.below(name).is_some());
    matches!((delta.id.group.as_str(), delta.id.kind.as_str()), ("", "ConfigMap" | "Secret"))
        && delta.previous_name().is_none()
        && delta.fields.iter().any(is_data)
}
