//! A whole pull-request comment: the summary and the dangers, then a fold for each object.

use super::batches::{self, Batch};
use super::budget::{Page, Rank};
use super::fenced::{excerpts, fence_line};
use super::safety::terminal_safe;
use super::summary::Alert;
use super::view::{View, notes};
use super::words::joined;
use super::{Style, excerpt};
use crate::report::{Change, Severity, Status};

/// Under GitHub's 65,536 characters, with room for the marker by which a bot finds its comment again.
const COMMENT_BYTES: usize = 65_000;

/// Lets a bot find this comment and update it.
const MARKER: &str = "<!-- forelook -->";

pub fn write(view: &View, style: &Style) -> String {
    let mut page = Page::default();
    page.push(Rank::Headline, format!("{MARKER}\n### {}\n", prose(&view.headline())));
    let title = view.title();
    if !title.is_empty() {
        page.push(Rank::Footer, format!("\n<sub>{}</sub>\n", prose(&title)));
    }
    page.push_under("\n".into(), view.alerts().iter().map(|it| (Rank::Alert, alert(it))));
    let versions = view.versions.iter().map(|shared| {
        let version = shared.item;
        let change =
            format!("{} {} {} → {}", version.artifact, code(&version.name), code(&version.old), code(&version.new));
        let marks = [(version.is_major, "**major**"), (version.is_downgrade, "**downgrade**")];
        let marks = marks.into_iter().filter(|mark| mark.0).map(|mark| mark.1.to_owned());
        let scope = view.scope(&shared.clusters).map(|scope| prose(&scope));
        (Rank::Detail, format!("- {}\n", joined([change].into_iter().chain(marks).chain(scope), " · ")))
    });
    page.push_under("\n**Versions**\n\n".into(), versions);
    let (sections, batches) = batches::condense(&view.sections);
    for section in &sections {
        let (group, scope) = (section.group, view.scope(&section.clusters).unwrap_or_default());
        let status = if group.status == Status::Changed { "" } else { group.status.name() };
        let name = format!("{} {}", prose(&group.parent.kind), code(&group.parent.qualified_name()));
        let heading = joined([name, status.into(), prose(&scope), prose(&section.reason())], " · ");
        let folds = section.changes.iter().map(|&(change, restart)| {
            let mut notes = notes(change, restart);
            notes.extend(section.predecessor(change).filter(|(_, fields)| fields.is_empty()).map(|(note, _)| note));
            fold(&section.label(&change.id), change, &notes, style)
        });
        let restarts = section.restarts.iter().map(|it| format!("{} {}", section.label(&it.workload), it.describe()));
        let item = |remark: String| format!("\n- {}\n", prose(&remark));
        let objects = folds.chain(restarts.map(item)).map(|text| (Rank::Object, text));
        let remarks = section.remarks().into_iter().map(|remark| (Rank::Remark, item(remark)));
        page.push_under(format!("\n#### {heading}\n"), objects.chain(remarks));
    }
    batches.iter().for_each(|it| page.push(Rank::Detail, batch(view, it, style)));
    let footer = view.footer().into_iter().map(|line| (Rank::Footer, format!("<sub>{}</sub><br>\n", prose(&line))));
    page.push_under("\n---\n\n".into(), footer);
    page.finish(style.limit_bytes.or(Some(COMMENT_BYTES)), |notice| format!("\n**{notice}**\n"))
}

fn alert(alert: &Alert) -> String {
    let symbol = match alert.severity {
        Severity::Danger => "🛑",
        Severity::Warning => "⚠️",
        Severity::Note => "ℹ️",
    };
    let details: String = alert.details.iter().map(|detail| format!("<br>{}", prose(detail))).collect();
    format!("- {symbol} **{}** {}{details}\n", alert.label, prose(&alert.message))
}

fn batch(view: &View, batch: &Batch, style: &Style) -> String {
    let scope = view.scope(&batch.clusters).unwrap_or_default();
    let heading = joined([batch.title(), scope, batch.reason.clone()].map(|part| prose(&part)), " · ");
    let names = joined(batch.names().iter().map(|name| html_code(name)), " ");
    let mut out = format!("\n#### {heading}\n\n<p>{names}</p>\n");
    out.extend(batch.remark().map(|remark| format!("\n- {remark}\n")));
    out.extend(batch.change.map(|(change, restart)| fold("each of them", change, &notes(change, restart), style)));
    out
}

fn fold(name: &str, change: &Change, notes: &[String], style: &Style) -> String {
    let mut lines: Vec<_> = change.summary.iter().map(|line| format!("# {line}")).collect();
    for (path, edit, excerpt) in excerpts(change, style) {
        if change.status == Status::Changed {
            let order = if matches!(edit, crate::Edit::Reordered(..)) { " order changed" } else { "" };
            lines.push(format!("@@ {} @@{order}", excerpt::short_path(&change.id.kind, &path, &edit)));
        }
        lines.extend(excerpt.iter().map(fence_line));
    }
    let label = format!("{} {name}", change.status.sign());
    if lines.is_empty() {
        return format!("\n- {}\n", joined([code(&label), prose(&notes.join("; "))], " "));
    }
    let body: String = lines.iter().map(|line| format!("{}\n", terminal_safe(line))).collect();
    let fence = "`".repeat(longest_backticks(&body).max(2) + 1);
    let notes = words(&notes.join("; "), html_code);
    let summary = joined([html_code(&label), notes], " ");
    format!("\n<details><summary>{summary}</summary>\n\n{fence}diff\n{body}{fence}\n\n</details>\n")
}

fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or_default()
}

/// A code span, in which no markup, link, mention or emoji takes effect.
fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backticks(text) + 1);
    let padding = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{ticks}{padding}{}{padding}{ticks}", terminal_safe(text))
}

/// The same inside an HTML block, where Markdown is not read.
fn html_code(text: &str) -> String {
    format!("<code>{}</code>", terminal_safe(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

/// Text for the middle of a line of Markdown.
fn prose(text: &str) -> String {
    words(text, code)
}

/// Leaves ordinary words as they are, and quotes every other.
fn words(text: &str, quote: fn(&str) -> String) -> String {
    let word = |word: &str| {
        let start = word.len() - word.trim_start_matches('(').len();
        let core = word[start..].trim_end_matches([')', ',', '.', ':', ';']);
        let is_version = core.trim_start_matches('v').chars().all(|c| c.is_ascii_digit() || c == '.');
        let is_ordinary = is_version || core.chars().all(|c| c.is_alphanumeric() || "-'→·…".contains(c));
        if is_ordinary {
            word.into()
        } else {
            format!("{}{}{}", &word[..start], quote(core), &word[start + core.len()..])
        }
    };
    joined(text.split(' ').map(word), " ")
}
