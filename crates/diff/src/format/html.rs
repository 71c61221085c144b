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
const STYLE: &str = include_str!("../../page/report.css");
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
    let digest = |text: &str| format!("'sha256-{}'", BASE64.encode(Sha256::digest(text)));
    let policy = format!("default-src 'none'; style-src {}; script-src {}", digest(STYLE), digest(SCRIPT));
    // The data goes in last, so that nothing in it is taken for a slot.
    PAGE.replacen("{{policy}}", &policy, 1).replacen("{{style}}", STYLE, 1).replacen("{{script}}", SCRIPT, 1).replacen(
        "{{data}}",
        &to_safe_string(&data, json::Format::COMPACT),
        1,
    )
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
    let hunks = excerpt::hunks(&old, &new, EMBEDDED_CONTEXT).into_iter().map(|hunk| {
        object! {
            "start": Value::from_iter(hunk.start.map(|index| Value::Int(index as i64 + 1))),
            "lines": strings(hunk.lines.iter().map(|line| format!("{}{}", line.sign(), line.text))),
        }
    });
    object! {
        "kind": short_kind(&change.id.kind),
        "name": change.id.qualified_name(),
        "status": change.status.name(),
        "notes": strings(notes(change, restart)),
        "summary": strings(&change.summary),
        "hunks": Value::from_iter(hunks),
    }
}
