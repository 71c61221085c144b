//! A Unit's data, history, blame and diffs.

use askama::Template;
use forelook_store::commands::{Blame, Data, Get, Revisions, Siblings, UnitData};
use serde_json::Value;

use super::layout::{Page, diff_frame};
use super::parts::{Cell, Facts, Frame, Notice, Pager, Table, text};
use super::{Asked, Reply, Visit, path, query, unit_path};
use crate::failure::Failure;

const TABS: [(&str, &str); 5] =
    [("Data", ""), ("History", "/history"), ("Blame", "/blame"), ("Diff", "/diff"), ("Conflicts", "/conflicts")];

impl Visit {
    pub(super) fn unit_page(&self, tab: &str) -> Page {
        let Asked { space, unit, .. } = &self.asked;
        self.page(unit).under("space", space).tabs(&unit_path(space, unit), &TABS, tab)
    }

    async fn data(&self, space: &str, revision: &str) -> Result<UnitData, Failure> {
        self.run(Data { space: space.into(), unit: self.asked.unit.clone(), revision: revision.trim().into() }).await
    }

    /// The Space and the data of each side. By default it is the last change or, with another Space, the two heads.
    async fn sides(&self) -> Result<[(&str, UnitData); 2], Failure> {
        let Asked { space, other, from, to, .. } = &self.asked;
        let new = self.data(space, to).await?;
        let from = if from.is_empty() && other.is_empty() { &(new.revision_num - 1).max(1).to_string() } else { from };
        let other = if other.is_empty() { space } else { other };
        Ok([(other, self.data(other, from).await?), (space, new)])
    }
}

fn lines(rows: impl IntoIterator<Item = Vec<Cell>>) -> Table {
    Table { class: "lines", ..Table::new(&[], rows, "It is empty.") }
}

fn line((line, number): (&str, usize)) -> Vec<Cell> {
    vec![Cell::text(number).class("number"), Cell::text(line)]
}

pub async fn data(visit: Visit) -> Reply {
    let Asked { space, unit, revision, .. } = &visit.asked;
    let head = visit.run(Get { space: space.clone(), reference: unit.clone(), ..Get::default() }).await?;
    let data = visit.data(space, revision).await?;
    let each = |field: &str, show: fn(&Value) -> String| {
        Vec::from_iter(head[field].as_array().into_iter().flatten().map(show))
    };
    let guards = each("Guards", |it| format!("{} ({}={})", text(it, "Path"), text(it, "Key"), text(it, "Value")));
    let (upstream, conflicts) = (text(&head, "UpstreamUnit"), each("Conflicts", |it| text(it, "Reason").into()));
    let facts = Facts(vec![
        ("Revision", Cell::text(format!("{} of {}", data.revision_num, head["HeadRevisionNum"]))),
        ("Format", Cell::text(&data.toolchain_type)),
        ("Source", Cell::of(&head["Upload"]["Source"])),
        ("File", Cell::of(&head["Upload"]["File"])),
        ("Clone of", Cell::link(upstream, unit_path(space, upstream))),
        ("Guards", Cell::text(guards.join(", "))),
        ("Conflicts", Cell::link(conflicts.join(", "), unit_path(space, unit) + "/conflicts").class("badge danger")),
    ]);
    Ok(visit.unit_page("Data").with(facts).with(lines(data.data.lines().zip(1..).map(line))).finish())
}

pub async fn history(visit: Visit) -> Reply {
    let Asked { space, unit, after, .. } = &visit.asked;
    let list = Revisions { space: space.clone(), unit: unit.clone(), after: after.clone(), ..Revisions::default() };
    let (found, own) = (visit.run(list).await?, unit_path(space, unit));
    let row = |revision: &Value| {
        let number = &revision["RevisionNum"];
        let change_set = path(&["space", space, "changeset", text(revision, "ChangeSetID")]);
        let is_own = |tag: &&Value| {
            let tag = tag.as_str().unwrap_or_default();
            let stem = tag.strip_suffix("-start").or(tag.strip_suffix("-end"));
            stem.is_none_or(|stem| found.items.iter().all(|it| text(it, "ChangeSet") != stem))
        };
        let tags = revision["Tags"].as_array().into_iter().flatten().filter(is_own).cloned().collect();
        vec![
            Cell::link(number, format!("{own}?revision={number}")),
            Cell::of(&revision["Description"]),
            Cell::of(&revision["User"]),
            Cell::time(text(revision, "CreatedAt")),
            Cell::link(text(revision, "ChangeSet"), change_set),
            Cell::of(&tags),
            if number == 1 { Cell::default() } else { Cell::link("diff", format!("{own}/diff?to={number}")) },
        ]
    };
    let table = Table::new(
        &["Revision", "Description", "By", "When", "ChangeSet", "Tags", ""],
        found.items.iter().map(row),
        "",
    );
    Ok(visit.unit_page("History").with(table).with(Pager::new(&visit.asked, &found.next)).finish())
}

pub async fn blame(visit: Visit) -> Reply {
    let Asked { space, unit, .. } = &visit.asked;
    let (all, mut last) = (visit.run(Blame { space: space.clone(), unit: unit.clone() }).await?, 0);
    let rows = all.iter().zip(1..).map(|(it, number): (_, usize)| {
        let href = format!("{}/diff?to={}", unit_path(space, unit), it.revision_num);
        let writer = [
            Cell::link(format!("revision {}", it.revision_num), href),
            Cell::text(&it.user),
            Cell::time(&it.created_at),
        ];
        let is_new = std::mem::replace(&mut last, it.revision_num) != it.revision_num;
        writer
            .map(|cell| if is_new { cell } else { Cell::default() })
            .into_iter()
            .chain(line((&it.line, number)))
            .collect()
    });
    Ok(visit.unit_page("Blame").with(lines(rows)).finish())
}

#[derive(Template)]
#[template(path = "compare.html")]
struct Compare<'c> {
    asked: &'c Asked,
    others: Vec<String>,
}

pub async fn diff(visit: Visit) -> Reply {
    let Asked { space, unit, from, to, other, .. } = &visit.asked;
    let others = visit.run(Siblings { space: space.clone() }).await?.into_iter().map(|space| space.slug).collect();
    let page = visit.unit_page("Diff").with(Compare { asked: &visit.asked, others });
    Ok(match visit.sides().await {
        // The form stays, to be corrected.
        Err(failure) => {
            let page = page.with(Notice::of_failure(&failure)).finish();
            axum::response::IntoResponse::into_response((failure.status(), page))
        }
        Ok(_) => {
            let fields = query(&[("from", from), ("to", to), ("other", other)]);
            page.with(Frame { src: format!("{}/diff/frame{fields}", unit_path(space, unit)) }).finish()
        }
    })
}

pub async fn frame(visit: Visit) -> Reply {
    let [(other, old), (space, new)] = visit.sides().await?;
    let headline = match (old.revision_num, new.revision_num) {
        (from, to) if other == space => format!("Revision {from} → {to}"),
        (from, to) => format!("{other}, revision {from} → {space}, revision {to}"),
    };
    Ok(diff_frame(&headline, space, &[(new.slug.clone(), [&old.data, &new.data])]))
}
