//! The report for a terminal.

use anstyle::{AnsiColor, Style as Ink};
use forelook_object::{Image, Step, images};
use forelook_yaml::Value;

use super::batches::{self, Batch};
use super::budget::{Page, Rank};
use super::excerpt::{self, Line, Mark};
use super::safety::terminal_safe;
use super::summary::Alert;
use super::view::{Section, View, notes};
use super::words::some_of;
use super::{Style, document};
use crate::compare::{crd, noise};
use crate::mask::{ENCRYPTED, SECRET};
use crate::report::{Change, Restart, Severity, Status};
use crate::{Edit, FieldChange};

pub const PLAIN: Ink = Ink::new();
pub const BOLD: Ink = Ink::new().bold();
pub const DIM: Ink = Ink::new().dimmed();
const RED: Ink = AnsiColor::Red.on_default();
const GREEN: Ink = AnsiColor::Green.on_default();
const YELLOW: Ink = AnsiColor::Yellow.on_default();
pub const CYAN: Ink = AnsiColor::Cyan.on_default();

const GAP: (Ink, &str) = (PLAIN, "   ");
/// Paths up to this long have their values aligned.
const PATH_COLUMN: usize = 44;
/// The longest `old → new` that stays on the line of its path.
const INLINE_WIDTH: usize = 100;
const NAMES_WIDTH: usize = 100;
const LINES_PER_FIELD: usize = 200;
const LINES_PER_NEW_OBJECT: usize = 60;

pub fn write(view: &View, style: &Style) -> String {
    let writer = Writer { style };
    let mut page = top(view, style);
    let (sections, batches) = batches::condense(&view.sections);
    for section in &sections {
        let Section { group, clusters, .. } = section;
        let heading = writer.row(
            0,
            [
                (ink_of(group.status).bold(), format!("{} {}", group.status.sign(), group.parent)),
                (CYAN, view.scope(clusters).unwrap_or_default()),
                (DIM, section.reason()),
            ],
        );
        let objects = section.changes.iter().map(|(change, restart)| writer.change(section, change, *restart));
        let restarts = section.restarts.iter().map(|restart| {
            writer.row(4, [(PLAIN, format!("↻ {}", section.label(&restart.workload))), (CYAN, restart.describe())])
        });
        let remarks: String = section.remarks().iter().map(|remark| writer.line(4, &[(DIM, remark)])).collect();
        let blocks = objects.chain(restarts).map(|text| (Rank::Object, text)).chain([(Rank::Remark, remarks)]);
        page.push_under(format!("\n{heading}"), blocks);
    }
    batches.iter().for_each(|batch| page.push(Rank::Detail, writer.batch(view, batch)));
    page.push_under("\n".into(), view.footer().iter().map(|line| (Rank::Footer, writer.line(0, &[(DIM, line)]))));
    finish(page, style)
}

/// The headline, the alerts and the versions, without the objects.
pub fn write_brief(view: &View, style: &Style) -> String {
    let writer = Writer { style };
    let mut page = top(view, style);
    let versions = view.versions.iter().map(|version| {
        let scope = view.scope(&version.clusters).unwrap_or_default();
        (Rank::Detail, writer.row(0, [(PLAIN, version.item.to_string()), (CYAN, scope)]))
    });
    page.push_under("\n".into(), versions);
    finish(page, style)
}

pub fn write_alerts(alerts: &[Alert], style: &Style) -> Vec<String> {
    let width = alerts.iter().map(|alert| alert.label.len()).max().unwrap_or_default() + 2;
    let writer = Writer { style };
    let write = |alert: &Alert| {
        let ink = match alert.severity {
            Severity::Danger => RED.bold(),
            Severity::Warning => YELLOW.bold(),
            Severity::Note => CYAN,
        };
        let label = format!("{} {:width$}", alert.symbol(), alert.label);
        let details = alert.details.iter().map(|detail| writer.line(width + 2, &[(PLAIN, detail)]));
        [writer.line(0, &[(ink, &label), (PLAIN, &alert.message)])].into_iter().chain(details).collect()
    };
    alerts.iter().map(write).collect()
}

fn top(view: &View, style: &Style) -> Page {
    let (writer, title) = (Writer { style }, view.title());
    let mut page = Page::default();
    let title = if title.is_empty() { title } else { writer.line(0, &[(DIM, &title)]) };
    page.push(Rank::Headline, title + &writer.line(0, &[(BOLD, &view.headline())]));
    page.push_under("\n".into(), write_alerts(&view.alerts(), style).into_iter().map(|text| (Rank::Alert, text)));
    page
}

pub fn finish(page: Page, style: &Style) -> String {
    page.finish(style.limit_bytes, |notice| format!("\n{notice}\n"))
}

pub fn ink_of(status: Status) -> Ink {
    match status {
        Status::Changed => YELLOW,
        Status::Removed => RED,
        Status::Added => GREEN,
    }
}

pub fn ink_of_line(line: &Line) -> Ink {
    match line.mark {
        Mark::Removed => RED,
        Mark::Added => GREEN,
        Mark::Context | Mark::Gap => DIM,
    }
}

pub struct Writer<'s> {
    pub style: &'s Style,
}

impl Writer<'_> {
    pub fn line(&self, indent: usize, pieces: &[(Ink, &str)]) -> String {
        let mut line = " ".repeat(indent);
        for (ink, text) in pieces {
            let ink = if self.style.color { *ink } else { PLAIN };
            line += &format!("{ink}{}{ink:#}", terminal_safe(text));
        }
        line.truncate(line.trim_end_matches(' ').len());
        line + "\n"
    }

    /// A line of the cells that are not empty, with gaps between them.
    fn row(&self, indent: usize, cells: impl IntoIterator<Item = (Ink, String)>) -> String {
        let cells: Vec<_> = cells.into_iter().filter(|(_, text)| !text.is_empty()).collect();
        let pieces: Vec<_> = cells.iter().flat_map(|(ink, text)| [GAP, (*ink, text)]).skip(1).collect();
        self.line(indent, &pieces)
    }

    fn excerpt(&self, indent: usize, lines: Vec<Line>, most: usize) -> String {
        let write = |line: &Line| self.line(indent, &[(ink_of_line(line), &format!("{} {}", line.sign(), line.text))]);
        excerpt::limited(lines, most).iter().map(write).collect()
    }

    fn change(&self, section: &Section, change: &Change, restart: Option<&Restart>) -> String {
        let (keys, fields): (Vec<_>, Vec<_>) = change.fields.iter().partition(|it| secret_key(change, it).is_some());
        let (likeness, differences) = section.predecessor(change).unzip();
        // A new release is told by its values, which its parent shows.
        let is_spelled_out = change.status == Status::Added
            && likeness.is_none()
            && !matches!(change.id.kind.as_str(), "Secret" | crd::KIND)
            && (section.group.status, section.group.parent.kind.as_str()) != (Status::Added, "HelmRelease");
        let mut cells =
            vec![(ink_of(change.status), format!("{} {}", change.status.sign(), section.label(&change.id)))];
        cells.extend(keys.iter().filter_map(|field| secret_key(change, field)).map(|key| (PLAIN, key)));
        if change.status == Status::Added && !is_spelled_out {
            cells.push((DIM, likeness.unwrap_or_else(|| gist(change))));
        }
        cells.push((CYAN, notes(change, restart).join("; ")));
        let mut out = self.row(4, cells);
        out.extend(change.summary.iter().map(|line| self.line(8, &[(PLAIN, line)])));
        if is_spelled_out {
            let body = document::lines(&without_identity(change.latest())).into_iter().filter(|line| line != "{}");
            out += &self.excerpt(6, body.map(|line| Line::new(Mark::Context, line)).collect(), LINES_PER_NEW_OBJECT);
        }
        out + &self.fields(&change.id.kind, fields.into_iter().chain(differences.iter().flatten()).collect())
    }

    fn batch(&self, view: &View, batch: &Batch) -> String {
        let notes = batch.change.map(|(change, restart)| notes(change, restart).join("; "));
        let cells = [
            (YELLOW.bold(), format!("~ {}", batch.title())),
            (CYAN, view.scope(&batch.clusters).unwrap_or_default()),
            (DIM, batch.reason.clone()),
            (CYAN, notes.unwrap_or_default()),
        ];
        let mut lines: Vec<String> = Vec::new();
        for name in batch.names() {
            match lines.last_mut().filter(|line| line.len() + name.len() < NAMES_WIDTH) {
                Some(line) => *line += &format!("  {name}"),
                None => lines.push(name),
            }
        }
        let mut out = format!("\n{}", self.row(0, cells));
        out.extend(lines.iter().map(|line| self.line(4, &[(YELLOW, line)])));
        out.extend(batch.remark().map(|remark| self.line(4, &[(DIM, &remark)])));
        if let Some((change, _)) = batch.change {
            out.extend(change.summary.iter().map(|line| self.line(8, &[(PLAIN, line)])));
            out += &self.fields(&change.id.kind, change.fields.iter().collect());
        }
        out
    }

    fn fields(&self, kind: &str, fields: Vec<&FieldChange>) -> String {
        let row = |field: &&FieldChange| (excerpt::short_path(kind, &field.path, &field.edit), inline(&field.edit));
        let rows: Vec<_> = fields.iter().map(row).collect();
        let widths = rows.iter().filter(|(_, inline)| inline.is_some()).map(|(path, _)| path.chars().count());
        let width = widths.filter(|width| *width <= PATH_COLUMN).max().unwrap_or_default();
        let mut out = String::new();
        for ((path, inline), field) in rows.iter().zip(fields) {
            if let Some(inline) = inline {
                let path = format!("{path:width$}");
                let pieces = [(PLAIN, path.as_str()), GAP].into_iter().chain(inline.iter().map(|it| (it.0, &*it.1)));
                out += &self.line(8, &pieces.collect::<Vec<_>>());
            } else {
                let order = if matches!(field.edit, Edit::Reordered(..)) { "order changed" } else { "" };
                out += &self.row(8, [(PLAIN, path.clone()), (DIM, order.into())]);
                out += &self.excerpt(10, excerpt::of_edit(&field.edit, self.style.context_lines), LINES_PER_FIELD);
            }
        }
        out
    }
}

/// An edit in a few words, if it fits.
fn inline(edit: &Edit) -> Option<Vec<(Ink, String)>> {
    let arrow = |shared: &str, old: &str, new: &str| {
        vec![(PLAIN, shared.into()), (RED, old.into()), (PLAIN, " → ".into()), (GREEN, new.into())]
    };
    let pieces = match edit {
        Edit::Added(new) => vec![(GREEN, format!("+ {}", document::inline(new)?))],
        Edit::Removed(old) => vec![(RED, format!("- {}", document::inline(old)?))],
        Edit::Replaced(old, new) => match [old, new].map(|side| Image::parse(side.text())) {
            [Some(old), Some(new)] if old.repository == new.repository && old.repository.contains('/') => {
                let [from, to] = crate::rules::image_versions(old, new);
                return Some(arrow(&format!("{} ", old.repository), &from, &to));
            }
            _ if [old.text(), new.text()] == SECRET.changed => vec![(YELLOW, "secret value changed".into())],
            _ if [old.text(), new.text()] == ENCRYPTED.changed => vec![(YELLOW, "ciphertext changed".into())],
            _ => {
                let texts = [document::inline(old)?, document::inline(new)?];
                let short = texts.each_ref().map(|text| with_short_digest(text));
                let [old, new] = if short[0] == short[1] { texts.each_ref().map(String::as_str) } else { short };
                arrow("", old, new)
            }
        },
        Edit::Reordered(old, new) => {
            let list = |side: &Value| side.items().iter().map(document::inline).collect::<Option<Vec<_>>>();
            arrow("order: ", &list(old)?.join(", "), &list(new)?.join(", "))
        }
    };
    (pieces.iter().map(|(_, text)| text.len()).sum::<usize>() <= INLINE_WIDTH).then_some(pieces)
}

/// Cuts a digest that ends the text, as in a pinned tag, to twelve digits.
fn with_short_digest(text: &str) -> &str {
    let digest = text.rsplit_once("sha256:").map(|(_, hex)| hex).filter(|hex| hex.len() == 64 && hex.is_ascii());
    digest.map_or(text, |hex| &text[..text.len() - hex.len() + 12])
}

/// Such as `~ password`, if the field is one key of a Secret.
fn secret_key(change: &Change, field: &FieldChange) -> Option<String> {
    let Some([Step::Field(key)]) = field.path.below("data").filter(|_| change.id.kind == "Secret") else { return None };
    Some(match field.edit.sides().map(|side| side.map(|value| value.text().starts_with("(encrypted"))) {
        [None, _] => format!("+ {key}"),
        [_, None] => format!("- {key}"),
        [Some(true), Some(true)] => format!("~ {key} (ciphertext changed)"),
        [Some(false), Some(true)] => format!("~ {key} (now encrypted)"),
        [Some(true), Some(false)] => format!("~ {key} (no longer encrypted)"),
        [Some(false), Some(false)] => format!("~ {key}"),
    })
}

/// What tells most about a new object in a few words.
fn gist(change: &Change) -> String {
    let object = change.latest();
    let (label, names): (_, Vec<_>) = match change.id.kind.as_str() {
        "Secret" => ("keys: ", object["data"].entries().iter().map(|(key, _)| key.as_str()).collect()),
        crd::KIND => ("versions: ", crd::versions(object).iter().map(|version| version["name"].text()).collect()),
        _ => ("", images(object).into_iter().collect()),
    };
    if names.is_empty() { String::new() } else { format!("{label}{}", some_of(&names, 20)) }
}

/// The object without what its heading says.
fn without_identity(object: &Value) -> Value {
    let mut body = object.clone();
    noise::remove_attributes(&mut body, "labels", &|key, _| noise::is_owner_label(key));
    body.make_map().entry("metadata").make_map().retain(|key, _| key != "name" && key != "namespace");
    body.make_map().retain(|key, value| match key.as_str() {
        "metadata" => !value.entries().is_empty(),
        key => key != "apiVersion" && key != "kind",
    });
    body
}
