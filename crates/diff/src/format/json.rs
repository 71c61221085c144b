//! The report for programs. `docs/reports.md` describes every field.

use forelook_object::{ObjectId, Origin};
use forelook_yaml::{Value, json};

use super::safety::is_active;
use crate::report::{Change, ClusterReport, Consequence, Group, Problem, Status, Suppression, VersionChange};
use crate::{Context, Edit, Outcome, Report};

/// Raised only when a field is removed or changes its meaning.
const VERSION: i64 = 1;

macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        forelook_yaml::Value::Map(forelook_yaml::Map::from([$(($key, forelook_yaml::Value::from($value))),*]))
    };
}
pub(super) use object;

pub fn write(report: &Report) -> String {
    let changes = |group: &Group| group.changes.iter().map(|it| change(group, it)).collect();
    let folded = |group: &Group| group.folded.iter().map(|it| under(group, id(it))).collect();
    let restarts = |group: &Group| {
        let restarts =
            group.restarts.iter().map(|it| with(id(&it.workload), object! {"reasons": strings(&it.reasons)}));
        restarts.map(|restart| under(group, restart)).collect()
    };
    let suppressed = |group: &Group| group.suppression.iter().map(|it| under(group, suppression(it))).collect();
    let per_group = |entries: &dyn Fn(&Group) -> Vec<Value>| {
        per_cluster(report, |cluster| cluster.groups.iter().flat_map(entries).collect())
    };
    let document = object! {
        "version": VERSION,
        "verdict": verdict(report),
        "context": context(&report.context),
        "clusters": per_cluster(report, |it| vec![cluster(it)]),
        "changes": per_group(&changes),
        "folded": per_group(&folded),
        "restarts": per_group(&restarts),
        "suppressed": per_group(&suppressed),
        "consequences": per_cluster(report, |cluster| cluster.consequences.iter().map(consequence).collect()),
        "versions": per_cluster(report, |cluster| cluster.versions.iter().map(version).collect()),
        "failures": per_cluster(report, |cluster| cluster.problems.iter().map(problem).collect()),
        "images": object! {
            "added": strings(report.images(false)),
            "removed": strings(report.removed_images()),
        },
    };
    to_safe_string(&document, json::Format::PRETTY) + "\n"
}

/// JSON in which whatever could steer a terminal or a CI runner is escaped.
pub fn to_safe_string(value: &Value, format: json::Format) -> String {
    let text = json::to_string(value, format).replace("##[", r"##\u005b").replace("##vso[", r"##vso\u005b");
    let mut safe = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, found) in text.match_indices(|character| character != '\n' && is_active(character)) {
        safe.push_str(&text[copied..at]);
        safe.extend(found.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        copied = at + found.len();
    }
    safe + &text[copied..]
}

pub fn strings(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Value {
    texts.into_iter().map(|text| Value::from(text.as_ref())).collect()
}

fn or_null(value: Option<impl Into<Value>>) -> Value {
    value.map(Into::into).unwrap_or_default()
}

fn with(entry: Value, more: Value) -> Value {
    Value::Map(entry.entries().iter().chain(more.entries()).cloned().collect())
}

fn per_cluster(report: &Report, entries: impl Fn(&ClusterReport) -> Vec<Value>) -> Value {
    let named = |cluster: &ClusterReport| {
        let name = object! {"cluster": cluster.name.as_str()};
        entries(cluster).into_iter().map(move |entry| with(entry, name.clone()))
    };
    report.clusters.iter().flat_map(named).collect()
}

fn under(group: &Group, entry: Value) -> Value {
    with(entry, object! {"parent": with(id(&group.parent), object! {"path": group.path.as_str()})})
}

fn id(id: &ObjectId) -> Value {
    object! {"kind": id.kind.clone(), "namespace": id.namespace.clone(), "name": id.name.clone()}
}

fn origin(origin: &Option<Origin>) -> Value {
    or_null(origin.as_ref().map(|at| object! {"file": at.file.clone(), "line": or_null(at.line.map(|n| n as i64))}))
}

fn verdict(report: &Report) -> Value {
    let verdict = report.verdict();
    object! {
        "outcome": match verdict.outcome {
            Outcome::Unchanged => "unchanged",
            Outcome::Changed => "changed",
            Outcome::Failed => "failed",
        },
        "safe": verdict.is_safe(),
        "complete": verdict.is_complete,
        "severity": verdict.severity().map_or("none", |severity| severity.name()),
        "consequences": strings(verdict.consequences.iter().map(|kind| kind.name())),
        "failedOn": strings(verdict.failed_on.iter().map(|kind| kind.name())),
    }
}

fn context(context: &Context) -> Value {
    let resolved = context.resolved.iter().map(|it| object! {"reference": &*it.reference, "revision": &*it.revision});
    let warnings = context.warnings.iter().map(|it| object! {"code": &*it.code, "message": &*it.message});
    object! {
        "base": context.base.as_str(),
        "head": context.head.as_str(),
        "changedFiles": or_null(context.changed_files.map(|files| files as i64)),
        "unreadFiles": strings(&context.unread_files),
        "assumptions": strings(&context.assumptions),
        "resolved": Value::from_iter(resolved),
        "warnings": Value::from_iter(warnings),
    }
}

fn cluster(cluster: &ClusterReport) -> Value {
    object! {
        "drift": cluster.is_drift,
        "added": cluster.status == Status::Added,
        "removed": cluster.status == Status::Removed,
        "unaffected": cluster.unaffected.iter().sum::<usize>() as i64,
    }
}

fn change(group: &Group, change: &Change) -> Value {
    let [old, new] = change.objects.each_ref().map(|object| or_null(object.as_deref().cloned()));
    let fields = change.fields.iter().map(|field| {
        let [old, new] = field.edit.sides().map(|side| or_null(side.cloned()));
        let status = match field.edit {
            Edit::Added(_) => "added",
            Edit::Removed(_) => "removed",
            Edit::Replaced(..) => "changed",
            Edit::Reordered(..) => "reordered",
        };
        object! {"path": field.path.to_string(), "status": status, "old": old, "new": new}
    });
    let details = object! {
        "apiVersion": change.latest()["apiVersion"].text(),
        "status": change.status.name(),
        "old": old,
        "new": new,
        "oldChart": change.chart_labels[0].clone(),
        "newChart": change.chart_labels[1].clone(),
        "fields": Value::from_iter(fields),
        "summary": strings(&change.summary),
        "caveat": or_null(change.caveat.as_deref()),
        "previousName": or_null(change.previous_name.clone()),
        "previousParent": or_null(change.previous_parent.as_ref().map(id)),
        "origin": origin(&change.origin),
    };
    under(group, with(id(&change.id), details))
}

fn suppression(suppression: &Suppression) -> Value {
    object! {
        "side": match suppression.sides {
            [true, true] => "both",
            [true, false] => "orig",
            [false, _] => "current",
        },
        "count": suppression.count as i64,
        "reason": suppression.reason.as_str(),
        "changed": suppression.is_changed,
    }
}

fn consequence(consequence: &Consequence) -> Value {
    object! {
        "kind": consequence.kind.name(),
        "severity": consequence.kind.severity().name(),
        "message": consequence.message.as_str(),
        "details": strings(&consequence.details),
        "subjects": Value::from_iter(consequence.subjects.iter().map(id)),
        "origin": origin(&consequence.origin),
    }
}

fn version(version: &VersionChange) -> Value {
    object! {
        "artifact": version.artifact,
        "name": version.name.as_str(),
        "old": version.old.as_str(),
        "new": version.new.as_str(),
        "major": version.is_major,
        "downgrade": version.is_downgrade,
    }
}

fn problem(problem: &Problem) -> Value {
    object! {
        "status": problem.class.name(),
        "subject": id(&problem.subject),
        "message": problem.message.as_str(),
        "notes": strings(&problem.notes),
        "origin": origin(&problem.origin),
        "host": or_null(problem.unreachable.as_ref().map(|cause| cause.host.as_str())),
        "advice": or_null(problem.unreachable.as_ref().map(|cause| cause.advice.as_str())),
        "blocks": Value::from_iter(problem.blocks.iter().map(id)),
        "changed": problem.is_changed,
        "fails": problem.fails_the_run(),
    }
}
