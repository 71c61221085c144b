//! The roster of `forelook test`, for people and for CI systems.

use std::fmt::Write;
use std::time::Duration;

use forelook_diff::{AnnotationLevel, github_annotation};
use forelook_object::Origin;
use forelook_yaml::{Map, Value, json};

use super::{Row, Status};
use crate::listing::{aligned, one_line};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Human,
    Json,
    Junit,
    Github,
}

impl Status {
    const ALL: [Self; 4] = [Self::Passed, Self::Failed, Self::Blocked, Self::Skipped];

    fn name(self) -> &'static str {
        ["passed", "failed", "blocked", "skipped"][self as usize]
    }

    fn mark(self) -> &'static str {
        ["✓", "✗", "⊘", "·"][self as usize]
    }
}

fn count(rows: &[Row], status: Status) -> usize {
    rows.iter().filter(|row| row.status == status).count()
}

pub(super) fn has_passed(rows: &[Row]) -> bool {
    count(rows, Status::Failed) + count(rows, Status::Blocked) == 0
}

impl Row {
    fn label(&self) -> String {
        if self.cluster.is_empty() { self.id.to_string() } else { format!("{}: {}", self.cluster, self.id) }
    }

    fn reason_lines(&self) -> impl Iterator<Item = String> {
        self.reasons.iter().map(|(reason, origin)| match origin {
            Some(origin) if self.status == Status::Failed => format!("{reason} ({origin})"),
            _ => reason.clone(),
        })
    }
}

impl Format {
    pub const ALL: &[(&str, Self)] =
        &[("human", Self::Human), ("json", Self::Json), ("junit", Self::Junit), ("github", Self::Github)];

    pub(super) fn write(self, rows: &[Row], elapsed: Option<Duration>) -> String {
        match self {
            Self::Human => human(rows, elapsed),
            Self::Json => json::to_string(&tree(rows), json::Format::PRETTY) + "\n",
            Self::Junit => junit(rows),
            Self::Github => rows
                .iter()
                .filter(|row| row.status == Status::Failed)
                .flat_map(annotations)
                .map(|line| line + "\n")
                .collect(),
        }
    }
}

fn human(rows: &[Row], elapsed: Option<Duration>) -> String {
    let mut lines = Vec::new();
    for row in rows {
        let cluster = if row.cluster.is_empty() { String::new() } else { format!("{}: ", row.cluster) };
        let mut names = vec![format!("{} {cluster}{}", row.status.mark(), row.id.kind), row.id.qualified_name()];
        // Further reasons go under the first.
        for reason in row.reason_lines().chain(row.reasons.is_empty().then(String::new)) {
            lines.push([std::mem::replace(&mut names, vec![String::new(); 2]), vec![reason]].concat());
        }
    }
    let counts = Status::ALL.into_iter().filter(|status| *status == Status::Passed || count(rows, *status) > 0);
    let counts: Vec<_> = counts.map(|status| format!("{} {}", count(rows, status), status.name())).collect();
    let verdict = if has_passed(rows) { Status::Passed } else { Status::Failed };
    // Only a person gets the time, so that the same input gives the same bytes everywhere else.
    let time = elapsed
        .filter(|_| std::io::IsTerminal::is_terminal(&std::io::stdout()))
        .map(|time| format!("   {:.1}s", time.as_secs_f32()));
    format!("{}\n{} {}{}\n", aligned(&lines), verdict.mark(), counts.join(" · "), time.unwrap_or_default())
}

fn tree(rows: &[Row]) -> Value {
    let reason = |(message, origin): &(String, Option<Origin>)| {
        let file = origin.as_ref().map_or(Value::Null, |origin| origin.file.clone().into());
        let line = origin.as_ref().and_then(|origin| origin.line).map_or(Value::Null, |line| Value::Int(line as i64));
        Value::from(Map::from([("message", message.as_str().into()), ("file", file), ("line", line)]))
    };
    let result = |row: &Row| {
        let texts = [
            ("cluster", row.cluster.as_str()),
            ("kind", &row.id.kind),
            ("namespace", &row.id.namespace),
            ("name", &row.id.name),
            ("status", row.status.name()),
        ];
        let reasons = ("reasons", row.reasons.iter().map(reason).collect());
        Value::Map(texts.into_iter().map(|(key, text)| (key, text.into())).chain([reasons]).collect())
    };
    Map::from([
        ("version", Value::Int(1)),
        ("passed", has_passed(rows).into()),
        ("results", rows.iter().map(result).collect()),
    ])
    .into()
}

fn junit(rows: &[Row]) -> String {
    let escaped = |text: &str| {
        one_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    };
    let [_, failures, errors, skipped] = Status::ALL.map(|status| count(rows, status));
    let totals = format!(
        r#"name="forelook" tests="{}" failures="{failures}" errors="{errors}" skipped="{skipped}""#,
        rows.len()
    );
    let mut xml =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n  <testsuite {totals}>\n");
    for row in rows {
        let class =
            if row.cluster.is_empty() { row.id.kind.to_string() } else { format!("{}.{}", row.cluster, row.id.kind) };
        _ = write!(
            xml,
            r#"    <testcase classname="{}" name="{}""#,
            escaped(&class),
            escaped(&row.id.qualified_name())
        );
        let reasons: Vec<String> = row.reason_lines().map(|reason| escaped(&reason)).collect();
        _ = match ["", "failure", "error", "skipped"][row.status as usize] {
            "" => writeln!(xml, "/>"),
            tag => writeln!(
                xml,
                ">\n      <{tag} message=\"{}\">{}</{tag}>\n    </testcase>",
                reasons[0],
                reasons.join("\n")
            ),
        };
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

fn annotations(row: &Row) -> impl Iterator<Item = String> {
    row.reasons.iter().map(|(reason, origin)| {
        let (file, line) =
            (origin.as_ref().map(|origin| origin.file.as_str()), origin.as_ref().and_then(|origin| origin.line));
        github_annotation(AnnotationLevel::Error, &row.label(), reason, file, line)
    })
}
