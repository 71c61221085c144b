//! A plan for a terminal: a section for each producer, a line for each object, and a diff under each that changes.

use forelook_object::ObjectId;

use super::budget::{Page, Rank};
use super::excerpt::{self, Line, Mark};
use super::human::{BOLD, CYAN, DIM, Writer, finish, ink_of, ink_of_line, write_alerts};
use super::view::{View, notes};
use super::words::{joined, phrase};
use super::{Style, document};
use crate::Outcome;
use crate::report::{Change, Group, Status};

const LINES_PER_OBJECT: usize = 400;

pub fn write(view: &View, style: &Style) -> String {
    if view.report.verdict().outcome == Outcome::Unchanged {
        return "No changes detected.\n".into();
    }
    let (writer, mut page) = (Writer { style }, Page::default());
    for cluster in &view.report.clusters {
        let sections = cluster.groups.iter().map(|group| (group, objects(&writer, group)));
        let mut preface = match (view.drift(), cluster.is_drift) {
            (None, _) => String::new(),
            (Some(_), false) => writer.line(0, &[(BOLD, "From this change:")]) + "\n",
            (Some(_), true) => writer.line(0, &[(BOLD, "Drift that was already there:")]) + "\n",
        };
        for (group, mut blocks) in sections.filter(|(_, blocks)| !blocks.is_empty()) {
            let is_manifest = group.parent.kind == "Manifest";
            let name = if is_manifest { group.parent.name.to_string() } else { key(&group.parent) };
            let heading = std::mem::take(&mut preface) + &writer.line(0, &[(BOLD, &format!("Manifest: {name}"))]);
            blocks.last_mut().into_iter().for_each(|last| last.push('\n'));
            page.push_under(heading, blocks.into_iter().map(|text| (Rank::Object, text)));
        }
    }
    let alerts = write_alerts(&view.alerts(), style);
    let gap = if alerts.is_empty() { "" } else { "\n" };
    alerts.into_iter().for_each(|text| page.push(Rank::Alert, text));
    page.push(Rank::Headline, gap.to_owned() + &writer.line(0, &[(BOLD, &totals(view))]));
    finish(page, style)
}

/// `Kind/namespace/name`, or `Kind/name`.
fn key(id: &ObjectId) -> String {
    format!("{}/{}", id.kind, id.qualified_name())
}

/// What is created, then what changes, then what goes.
fn objects(writer: &Writer, group: &Group) -> Vec<String> {
    let remark = |indent, text: &str| writer.line(indent, &[(CYAN, &format!("# {text}"))]);
    let restart_of = |id: &ObjectId| group.restarts.iter().find(|restart| restart.workload == *id);
    let mut changes = Vec::from_iter(&group.changes);
    changes.sort_by_cached_key(|it| (it.status != Status::Added, it.status == Status::Removed, key(&it.id)));
    let change = |change: &Change| {
        let fate = match (change.status, &change.caveat) {
            (Status::Added, _) => " (to be created)",
            (Status::Removed, None) => " (to be deleted)",
            (Status::Removed, Some(_)) => " (no longer managed)",
            (Status::Changed, _) => "",
        };
        let line = format!("{} {}{fate}", change.status.sign(), key(&change.id));
        let mut out = writer.line(2, &[(ink_of(change.status), &line)]);
        out.extend(notes(change, restart_of(&change.id)).iter().chain(&change.summary).map(|note| remark(4, note)));
        let lines = if change.status == Status::Changed { diff(change, writer.style) } else { Vec::new() };
        out.extend(lines.iter().map(|it| writer.line(4, &[(ink_of_line(it), &format!("{}{}", it.sign(), it.text))])));
        out
    };
    let is_unchanged = |id: &ObjectId| group.changes.iter().all(|change| change.id != *id);
    let restarts = group.restarts.iter().filter(|restart| is_unchanged(&restart.workload));
    let folded =
        group.folded.iter().map(|id| writer.line(2, &[(DIM, &format!("~ {} (version labels only)", key(id)))]));
    (group.chart.iter().map(|chart| remark(2, &chart.to_string())))
        .chain(changes.into_iter().map(change))
        .chain(folded)
        .chain(restarts.map(|it| remark(2, &format!("{} {}", key(&it.workload), it.describe()))))
        .collect()
}

fn diff(change: &Change, style: &Style) -> Vec<Line> {
    let [old, new] = document::of_change(change);
    let mut lines = Vec::new();
    for hunk in excerpt::hunks(&old, &new, style.context_lines) {
        lines.extend((!lines.is_empty()).then(|| Line::new(Mark::Gap, "…")));
        lines.extend(hunk.lines);
    }
    excerpt::limited(lines, LINES_PER_OBJECT)
}

fn totals(view: &View) -> String {
    let clusters = &view.report.clusters;
    let groups = || clusters.iter().flat_map(|cluster| &cluster.groups);
    let objects = |is_counted: &dyn Fn(&Change) -> bool| {
        let counted = groups().flat_map(|group| &group.changes).filter(|change| is_counted(change));
        counted.map(|change| &change.id).collect::<std::collections::BTreeSet<_>>().len()
    };
    let to_be = |status| objects(&|change| change.status == status && change.caveat.is_none());
    let changed = to_be(Status::Changed) + groups().map(|group| group.folded.len()).sum::<usize>();
    let counts = [
        format!("{} to create, {changed} to change, {} to delete", to_be(Status::Added), to_be(Status::Removed)),
        phrase(objects(&|change| change.caveat.is_some()), "not applied"),
        phrase(view.problems.iter().filter(|it| it.item.fails_the_run()).count(), "not checked"),
    ];
    format!("Plan: {}.", joined(counts, ", "))
}
