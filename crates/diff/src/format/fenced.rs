//! The formats that are read as a diff: unified, and by field for the code fences of GitHub, GitLab and Gitea.

use forelook_object::FieldPath;
use forelook_yaml::Value;

use super::budget::{Page, Rank};
use super::excerpt::{self, Line};
use super::safety::push_line;
use super::text::hunk_header;
use super::view::{Section, View, notes};
use super::words::count;
use super::{Style, document};
use crate::compare::crd;
use crate::report::{Change, Status};
use crate::{Edit, FieldChange};

/// How lines start that a forge's highlighter shows as a path, as a label and as a remark.
pub struct Prefixes {
    path: &'static str,
    label: &'static str,
    remark: &'static str,
}

pub const GITHUB: Prefixes = Prefixes { path: "@@", label: "#", remark: "!" };
pub const GITLAB: Prefixes = Prefixes { path: "=", label: "=", remark: "#" };
pub const GITEA: Prefixes = Prefixes { path: "@@", label: "=", remark: "!" };
const UNIFIED: Prefixes = Prefixes { remark: "#", ..GITHUB };

const LINES_PER_FIELD: usize = 400;

pub fn write_unified(view: &View, style: &Style) -> String {
    write(view, style, &UNIFIED, |section, change, remarks| {
        let path = &section.group.path;
        let name = if path.is_empty() { change.id.to_string() } else { format!("{} ({path})", change.id) };
        let mut lines = remarks;
        let [old, new] = document::of_change(change);
        let hunks = excerpt::hunks(&old, &new, style.context_lines);
        lines.extend(if hunks.is_empty() { vec![] } else { vec![format!("--- {name}"), format!("+++ {name}")] });
        for hunk in hunks {
            lines.push(hunk_header(&hunk));
            lines.extend(hunk.lines.iter().map(|line| format!("{}{}", line.sign(), line.text)));
        }
        lines
    })
}

pub fn write_by_field(view: &View, style: &Style, prefixes: &Prefixes) -> String {
    write(view, style, prefixes, |_, change, mut lines| {
        let (id, api_version) = (&change.id, change.latest()["apiVersion"].text());
        for (path, edit, excerpt) in excerpts(change, style) {
            let path = if path.0.is_empty() { "(root level)".into() } else { path.to_string() };
            let what = match edit {
                Edit::Added(_) => "+ added",
                Edit::Removed(_) => "- removed",
                Edit::Replaced(..) => "± value change",
                Edit::Reordered(..) => "⇆ order changed",
            };
            lines.extend((!lines.is_empty()).then(String::new));
            lines.push(format!("{0} {path} {0}", prefixes.path));
            lines.push(format!("{} {api_version}/{}/{}", prefixes.label, id.kind, id.qualified_name()));
            lines.push(format!("{} {what}", prefixes.remark));
            lines.extend(excerpt.iter().map(fence_line));
        }
        lines
    })
}

pub fn fence_line(line: &Line) -> String {
    format!("{} {}", line.sign(), line.text)
}

/// The path, the edit and the lines of each changed field, or of the whole object.
pub fn excerpts(change: &Change, style: &Style) -> Vec<(FieldPath, Edit, Vec<Line>)> {
    let whole = |edit: fn(Value) -> Edit| {
        let object = if change.id.kind == crd::KIND { crd::outline(change.latest()) } else { change.latest().clone() };
        vec![FieldChange { path: FieldPath::default(), edit: edit(object) }]
    };
    let fields = match change.status {
        Status::Changed => change.fields.clone(),
        Status::Added => whole(Edit::Added),
        Status::Removed => whole(Edit::Removed),
    };
    let with_lines = |FieldChange { path, edit }| {
        let lines = excerpt::limited(excerpt::of_edit(&edit, style.context_lines), LINES_PER_FIELD);
        (path, edit, lines)
    };
    fields.into_iter().map(with_lines).collect()
}

/// `object` is given the remarks on a change, and returns all its lines.
fn write(
    view: &View,
    style: &Style,
    prefixes: &Prefixes,
    object: impl Fn(&Section, &Change, Vec<String>) -> Vec<String>,
) -> String {
    let mut page = Page::default();
    let mut push = |rank, lines: Vec<String>| {
        let mut text = String::new();
        lines.iter().for_each(|line| push_line(&mut text, line));
        page.push(rank, text + "\n");
    };
    let remark = |text: String| format!("{} {text}", prefixes.remark);
    for alert in view.alerts() {
        let details = alert.details.iter().map(|detail| remark(format!("  {detail}")));
        push(Rank::Alert, [remark(format!("{}: {}", alert.label, alert.message))].into_iter().chain(details).collect());
    }
    for section in &view.sections {
        let is_one_of_several = view.report.clusters.len() > 1;
        let clusters = is_one_of_several.then(|| remark(format!("in {}", section.clusters.join(", "))));
        for (change, restart) in &section.changes {
            let notes = notes(change, *restart).into_iter().chain(change.summary.iter().cloned());
            let remarks =
                clusters.clone().into_iter().chain(notes.map(|note| remark(format!("{}: {note}", change.id))));
            let mut lines = object(section, change, remarks.collect());
            if lines.len() == clusters.iter().len() {
                lines.push(remark(format!("{}: only stripped attributes change", change.id)));
            }
            push(Rank::Object, lines);
        }
        let restarts = section.restarts.iter().map(|it| format!("{}: {}", it.workload, it.describe()));
        let chart = section.group.chart.iter().filter(|_| section.changes.is_empty()).map(ToString::to_string);
        let of_producer = chart.chain(section.remarks()).map(|text| format!("{}: {text}", section.group.parent));
        let remarks: Vec<_> = restarts.chain(of_producer).map(remark).collect();
        if !remarks.is_empty() {
            push(Rank::Detail, clusters.into_iter().chain(remarks).collect());
        }
    }
    let mut text = page.finish(style.limit_bytes, |notice| format!("{} {notice}\n", prefixes.remark));
    text.truncate(text.len() - usize::from(text.ends_with("\n\n")));
    // An empty report would say that nothing happened.
    if text.is_empty() && style.limit_bytes != Some(0) {
        push_line(&mut text, &remark(format!("{}: {}", count(view.report.clusters.len(), "cluster"), view.headline())));
    }
    text
}
