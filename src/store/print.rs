//! The store's results, as text for people or as JSON or YAML.

use std::io::IsTerminal;

use forelook_diff::terminal_safe;
use forelook_store::ConflictView;
use forelook_store::commands::{Action, FieldDiff, UnitDiff, UnitReport, Written};
use forelook_store::model::Origin;
use serde::Serialize;
use serde_json::Value;

use crate::listing::aligned;
use crate::output;

/// Longer values are cut, and `-o json` has them whole.
const MAX_VALUE_LENGTH: usize = 160;
const DETAIL: &str = "            ";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[value(aliases = ["table", "human"])]
    Text,
    Json,
    Yaml,
    /// Of a list, only the names
    Name,
    /// Of a diff, each changed path; of a Unit, its guarded paths
    Mutations,
}

/// A heading, and where its cells are in a row, as a JSON pointer.
pub type Column = (&'static str, &'static str);

impl Format {
    /// `lines` gives the text for people.
    pub fn print<T: Serialize>(self, result: &T, lines: impl FnOnce(&T) -> Vec<String>) -> anyhow::Result<()> {
        match self {
            Self::Json => output::print(serde_json::to_string_pretty(result)? + "\n"),
            Self::Yaml => output::print(yaml(result)?),
            _ => print_lines(lines(result).iter().map(String::as_str)),
        }
    }

    pub fn print_record(self, record: &Value) -> anyhow::Result<()> {
        let text = yaml(record)?;
        self.print(record, |_| text.lines().map(String::from).collect())
    }

    pub fn print_table(self, rows: &[Value], columns: &[Column]) -> anyhow::Result<()> {
        self.print(&rows, |rows| {
            let columns = if self == Self::Name { &columns[..1] } else { columns };
            let header = (self != Self::Name).then(|| columns.iter().map(|(name, _)| name.to_string()).collect());
            let cells =
                |row: &Value| columns.iter().map(|(_, at)| row.pointer(at).map(cell).unwrap_or_default()).collect();
            aligned(&Vec::from_iter(header.into_iter().chain(rows.iter().map(cells))))
                .lines()
                .map(String::from)
                .collect()
        })
    }

    pub fn print_written(self, written: &Written) -> anyhow::Result<()> {
        self.print(written, written_lines)
    }

    pub fn print_diffs(self, diffs: &[UnitDiff]) -> anyhow::Result<()> {
        let lines = |diff: &UnitDiff| {
            let body = match self {
                Self::Name => return vec![diff.slug.clone()],
                Self::Mutations => diff.fields.iter().flat_map(field_lines).collect(),
                _ => diff.lines.clone(),
            };
            [vec![format!("--- {}", diff.from), format!("+++ {}", diff.to)], body].concat()
        };
        self.print(&diffs, |diffs| diffs.iter().flat_map(lines).collect())
    }
}

fn yaml(result: &impl Serialize) -> anyhow::Result<String> {
    Ok(forelook_yaml::to_yaml_unfolded(&forelook_yaml::json::parse(&serde_json::to_string(result)?)?))
}

fn print_lines<'l>(lines: impl Iterator<Item = &'l str>) -> anyhow::Result<()> {
    output::print(lines.fold(String::new(), |text, line| text + &terminal_safe(line) + "\n"))
}

/// Byte for byte, except on a terminal.
pub fn print_data(text: &str) -> anyhow::Result<()> {
    if std::io::stdout().is_terminal() { print_lines(text.lines()) } else { output::print(text) }
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_string) => Vec::from_iter(items.iter().map(cell)).join(","),
        Value::Array(items) => items.len().to_string(),
        Value::Object(entries) => {
            Vec::from_iter(entries.iter().map(|(key, value)| format!("{key}={}", cell(value)))).join(",")
        }
        other => other.to_string(),
    }
}

pub fn heading_lines(is_dry_run: bool, heading: String) -> Vec<String> {
    is_dry_run.then(|| "Dry run: nothing was written.".into()).into_iter().chain([heading]).collect()
}

pub fn written_lines(written: &Written) -> Vec<String> {
    let heading = heading_lines(written.dry_run, format!("Space {}", written.space));
    [heading, unit_lines(&written.units), conflict_advice(&written.space, &written.units)].concat()
}

pub fn unit_name(unit: &UnitReport) -> String {
    if unit.space.is_empty() { unit.slug.clone() } else { format!("{}/{}", unit.space, unit.slug) }
}

/// Units that did not change are only counted, unless they have conflicts.
pub fn unit_lines(units: &[UnitReport]) -> Vec<String> {
    let (quiet, shown): (Vec<_>, Vec<_>) =
        units.iter().partition(|unit| unit.action == Action::Unchanged && unit.conflicts.is_empty());
    let mut lines = Vec::new();
    for unit in shown {
        lines.push(format!("  {:<9} {}", format!("{:?}", unit.action), unit_name(unit)));
        let conflicts = unit.conflicts.iter().map(|conflict| format!("conflict {}", describe(conflict)));
        lines.extend(unit.fields.iter().flat_map(field_lines).chain(conflicts).map(|line| format!("{DETAIL}{line}")));
    }
    lines.extend((!quiet.is_empty()).then(|| format!("  Unchanged {} Unit(s)", quiet.len())));
    lines
}

pub fn conflict_advice(space: &str, units: &[UnitReport]) -> Vec<String> {
    match units.iter().map(|unit| unit.conflicts.len()).sum() {
        0usize => Vec::new(),
        count => {
            vec![format!("{count} conflict(s): `forelook unit conflicts --space {space}` applies or dismisses them.")]
        }
    }
}

fn shown(value: &Value) -> String {
    match value.to_string() {
        _ if value.is_null() => "nothing".into(),
        text if text.len() <= MAX_VALUE_LENGTH => text,
        text => format!("{}...", &text[..text.floor_char_boundary(MAX_VALUE_LENGTH)]),
    }
}

fn place(resource: &str, path: &str) -> String {
    match format!("{resource} {path}").trim() {
        "" => "the whole Unit".into(),
        place => place.into(),
    }
}

fn field_lines(field: &FieldDiff) -> Vec<String> {
    let place = place(&field.resource, &field.path);
    match (field.old.as_str(), field.new.as_str()) {
        (Some(old), Some(new)) if old.contains('\n') || new.len().max(old.len()) > MAX_VALUE_LENGTH => {
            let lines = forelook_diff::unified_lines(old, new).into_iter().map(|line| format!("  {line}"));
            [format!("{place}:")].into_iter().chain(lines).collect()
        }
        _ => vec![format!("{place}: {} -> {}", shown(&field.old), shown(&field.new))],
    }
}

pub fn describe(conflict: &ConflictView) -> String {
    let ConflictView { reason, guard, edits, local, withheld, .. } = conflict;
    if !edits.is_empty() {
        return format!("({reason}) edits that emptying puts aside: {}", edits.join(", "));
    }
    let guard = if guard.is_empty() { String::new() } else { format!("; --clearance {guard} would pass") };
    let place = place(&conflict.resource, &conflict.path);
    let (now, other) = (shown(local), shown(withheld));
    match conflict.origin {
        Origin::Emptied => format!("({reason}) {place}: is {now} now; --apply brings back the earlier edit, {other}"),
        _ if conflict.path.is_empty() && withheld.is_null() => {
            format!("({reason}) {place}: kept, and its removal withheld{guard}")
        }
        _ => format!("({reason}) {place}: kept {now}, withheld {other}{guard}"),
    }
}
