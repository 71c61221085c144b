//! The pieces that several pages are made of.

use askama::Template;
use forelook_store::model::Labels;
use serde_json::Value;

use super::query;
use crate::failure::Failure;

/// With an escape in place of each character that would hide text or change its direction.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match forelook_diff::is_active(character) && !matches!(character, '\n' | '\t') {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

#[derive(Template, Clone, Default)]
#[template(path = "cell.html")]
pub struct Cell {
    pub text: String,
    pub href: String,
    pub class: &'static str,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: visible(&text.to_string()), ..Self::default() }
    }

    pub fn link(text: impl ToString, href: String) -> Self {
        Self { href, ..Self::text(text) }
    }

    /// A field of an entity's JSON.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::default(),
            Value::String(text) => Self::text(text),
            Value::Array(items) => Self::text(Vec::from_iter(items.iter().map(|it| Self::of(it).text)).join(", ")),
            other => Self::text(other),
        }
    }

    pub fn time(time: &str) -> Self {
        Self::text(time.replace('T', " ").replace('Z', " UTC")).class("time")
    }

    pub fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }
}

pub fn text<'v>(entity: &'v Value, field: &str) -> &'v str {
    entity[field].as_str().unwrap_or_default()
}

pub fn labels(labels: &Labels, except: &[&str]) -> Vec<String> {
    let shown = labels.iter().filter(|(key, _)| !except.contains(&key.as_str()));
    shown.map(|(key, value)| visible(&format!("{key}: {value}"))).collect()
}

#[derive(Template, Default)]
#[template(path = "table.html")]
pub struct Table {
    pub class: &'static str,
    pub columns: Vec<Cell>,
    pub rows: Vec<Vec<Cell>>,
    /// What it says if there are no rows.
    pub if_empty: &'static str,
}

impl Table {
    pub fn new(columns: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>, if_empty: &'static str) -> Self {
        Self { class: "", columns: columns.iter().map(Cell::text).collect(), rows: Vec::from_iter(rows), if_empty }
    }
}

#[derive(Template)]
#[template(path = "pager.html")]
pub struct Pager {
    first: Option<String>,
    next: Option<String>,
}

impl Pager {
    pub fn new(asked: &super::Asked, next: &str) -> Self {
        let to = |after| query(&[("search", &asked.search), ("after", after)]);
        Self { first: (!asked.after.is_empty()).then(|| to("")), next: (!next.is_empty()).then(|| to(next)) }
    }
}

#[derive(Template)]
#[template(source = r#"<p class="notice {{ class }}" role="status">{{ self::visible(text) }}</p>"#, ext = "html")]
pub struct Notice<'n> {
    pub class: &'static str,
    pub text: &'n str,
}

impl<'n> Notice<'n> {
    pub fn of_failure(failure: &'n Failure) -> Self {
        Self { class: "danger", text: &failure.0.message }
    }

    /// The query only chooses the text, so that a link cannot put words on the page.
    pub fn of_done(done: &str) -> Option<Self> {
        let text = match done {
            "Apply" => "The conflict is applied.",
            "Dismiss" => "The conflict is dismissed.",
            "Revert" => "The ChangeSet is reverted.",
            _ => return None,
        };
        Some(Self { class: "good", text })
    }
}

/// Names with their values. Those that have none are left out.
#[derive(Template)]
#[template(path = "facts.html")]
pub struct Facts(pub Vec<(&'static str, Cell)>);

#[derive(Template)]
#[template(source = r#"<iframe title="The diff" sandbox="allow-scripts" src="{{ src }}"></iframe>"#, ext = "html")]
pub struct Frame {
    pub src: String,
}
