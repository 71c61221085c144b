//! One page with no outside resources. The report is embedded as JSON, which the script only ever shows as text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use forelook_yaml::{Value, json};
use sha2::{Digest, Sha256};

use super::json::{object, strings, to_safe_string};
use super::view::{Section, View, notes};
use super::words::short_kind;
use super::{Style, document, excerpt};
use crate::report::{Change, Restart};

const PAGE: &str = include_str!("../../page/report.html");
/// The colours, light and dark, for other pages to share.
pub const PAGE_THEME: &str = include_str!("../../page/theme.css");
const STYLE: &str = concat!(include_str!("../../page/theme.css"), "\n", include_str!("../../page/report.css"));
const SCRIPT: &str = include_str!("../../page/report.js");

/// How far context can be expanded. It keeps one edit to a huge file from making a huge page.
const EMBEDDED_CONTEXT: usize = 1000;

pub fn write(view: &View, style: &Style) -> String {
    let alerts = view.alerts().into_iter().map(|alert| {
        object! {
            "severity": alert.severity.name(),
            "label": alert.label,
            "message": alert.message,
            "details": strings(alert.details),
        }
    });
    let versions = view.versions.iter().map(|version| {
        view.scope(&version.clusters).map_or(version.item.to_string(), |scope| format!("{} {scope}", version.item))
    });
    let data = object! {
        "title": view.title(),
        "headline": view.headline(),
        "contextLines": style.context_lines.min(EMBEDDED_CONTEXT) as i64,
        "alerts": Value::from_iter(alerts),
        "versions": strings(versions),
        "sections": Value::from_iter(view.sections.iter().map(|it| section(view, it))),
        "footer": strings(view.footer()),
    };
    page("", &data)
}

/// The same page, made to go in a frame, for named pairs of texts of which the first or the second may be empty.
pub fn texts_page(headline: &str, section: &str, texts: &[(String, [&str; 2])]) -> String {
    let change = |(name, [old, new]): &(String, [&str; 2])| {
        let status = if old.is_empty() {
            "added"
        } else if new.is_empty() {
            "removed"
        } else {
            "changed"
        };
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
        let none = Value::from_iter([]);
        object! { "kind": "Unit", "name": name.as_str(), "status": status, "notes": none.clone(), "summary": none, "hunks": hunks(&old, &new) }
    };
    let (same, changed): (Vec<_>, Vec<_>) = texts.iter().partition(|(_, [old, new])| old == new);
    let class = if changed.len() < 2 { "framed short" } else { "framed" };
    let remarks = strings(same.iter().map(|(name, _)| format!("The data of {name} is the same.")));
    let (changes, none) = (Value::from_iter(changed.into_iter().map(change)), Value::from_iter([]));
    let section = object! { "name": section, "status": "changed", "scope": "", "reason": "", "remarks": remarks, "changes": changes };
    page(
        class,
        &object! {
            "title": "",
            "headline": headline,
            "contextLines": Style::default().context_lines as i64,
            "alerts": none.clone(),
            "versions": none.clone(),
            "sections": Value::from_iter([section]),
            "footer": none,
        },
    )
}

fn page(class: &str, data: &Value) -> String {
    let digest = |text: &str| format!("'sha256-{}'", BASE64.encode(Sha256::digest(text)));
    let policy = format!("default-src 'none'; style-src {}; script-src {}", digest(STYLE), digest(SCRIPT));
    // The data goes in last, so that nothing in it is taken for a slot.
    PAGE.replacen("{{class}}", class, 1)
        .replacen("{{policy}}", &policy, 1)
        .replacen("{{style}}", STYLE, 1)
        .replacen("{{script}}", SCRIPT, 1)
        .replacen("{{data}}", &to_safe_string(data, json::Format::COMPACT), 1)
}

fn section(view: &View, section: &Section) -> Value {
    let restarts = section.restarts.iter().map(|it| format!("{} {}", section.label(&it.workload), it.describe()));
    object! {
        "name": section.group.parent.to_string(),
        "status": section.group.status.name(),
        "scope": view.scope(&section.clusters).unwrap_or_default(),
        "reason": section.reason(),
        "remarks": strings(restarts.chain(section.remarks())),
        "changes": Value::from_iter(section.changes.iter().map(|(it, restart)| change(it, *restart))),
    }
}

fn change(change: &Change, restart: Option<&Restart>) -> Value {
    let [old, new] = document::of_change(change);
    object! {
        "kind": short_kind(&change.id.kind),
        "name": change.id.qualified_name(),
        "status": change.status.name(),
        "notes": strings(notes(change, restart)),
        "summary": strings(&change.summary),
        "hunks": hunks(&old, &new),
    }
}

fn hunks<T: AsRef<str> + Eq + std::hash::Hash>(old: &[T], new: &[T]) -> Value {
    let hunks = excerpt::hunks(old, new, EMBEDDED_CONTEXT).into_iter().map(|hunk| {
        object! {
            "start": Value::from_iter(hunk.start.map(|index| Value::Int(index as i64 + 1))),
            "lines": strings(hunk.lines.iter().map(|line| format!("{}{}", line.sign(), line.text))),
        }
    });
    Value::from_iter(hunks)
}
