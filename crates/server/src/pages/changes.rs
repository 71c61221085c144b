//! ChangeSets and Releases.

use askama::Template;
use axum::http::HeaderMap;
use axum::http::header::HOST;
use axum::response::{IntoResponse, Redirect};
use forelook_store::WriteOptions;
use forelook_store::commands::{ChangedUnit, Changes, ChangesOf, EntityType, List, Selection, UnitEdit, UpdateUnits};
use serde_json::Value;

use super::layout::diff_frame;
use super::parts::{Cell, Facts, Frame, Notice, Pager, Table, text};
use super::{Asked, Form, Reply, Visit, path, query};
use crate::failure::Failure;
use crate::gate::header;

impl Visit {
    fn newest(&self, entity_type: EntityType) -> List {
        let Asked { space, after, .. } = &self.asked;
        List {
            entity_type,
            space: space.clone(),
            after: after.clone(),
            newest_first: true,
            limit: 50,
            ..List::default()
        }
    }

    async fn changes(&self) -> Result<Changes, Failure> {
        let Asked { space, change_set, after, .. } = &self.asked;
        self.run(ChangesOf { space: space.clone(), change_set: change_set.clone(), after: after.clone() }).await
    }

    fn change_set_path(&self) -> String {
        path(&["space", &self.asked.space, "changeset", &self.asked.change_set])
    }
}

pub async fn change_sets(visit: Visit) -> Reply {
    let found = visit.run(visit.newest(EntityType::ChangeSet)).await?;
    let row = |it: &Value| {
        let name = Cell::link(text(it, "Slug"), path(&["space", text(it, "Space"), "changeset", text(it, "Slug")]));
        vec![name, Cell::of(&it["Description"]), Cell::of(&it["State"]), Cell::time(text(it, "CreatedAt"))]
    };
    let if_empty = "There are no ChangeSets. Each upload and promotion makes one.";
    let table = Table::new(&["ChangeSet", "Description", "State", "When"], found.items.iter().map(row), if_empty);
    Ok(visit.space_page("ChangeSets").await?.with(table).with(Pager::new(&visit.asked, &found.next)).finish())
}

#[derive(Template)]
#[template(path = "revert.html")]
struct Revert {
    key: String,
    has_guards: bool,
}

fn some_of(slugs: &[&str]) -> String {
    match slugs {
        [first, _, _, _, ..] => format!("{first} and others"),
        few => few.join(", "),
    }
}

pub async fn change_set(visit: Visit) -> Reply {
    change_set_page(&visit, None).await
}

/// With why a revert was refused, if one was.
async fn change_set_page(visit: &Visit, refusal: Option<&Failure>) -> Reply {
    let (found, Asked { space, after, done, .. }) = (visit.changes().await?, &visit.asked);
    let has_moved = |it: &&ChangedUnit| it.unit.head_revision_num != it.after.revision_num;
    let moved = Vec::from_iter(found.units.iter().filter(has_moved).map(|it| it.unit.slug.as_str()));
    let has_conflicts = |it: &&ChangedUnit| !it.unit.state.conflicts.is_empty();
    let conflicted = Vec::from_iter(found.units.iter().filter(has_conflicts).map(|it| it.unit.slug.as_str()));
    let facts = Facts(vec![
        ("Description", Cell::text(&found.change_set.description)),
        ("By", Cell::text(found.units.first().map_or("", |it| &it.after.user))),
        ("When", Cell::time(&found.change_set.created_at)),
        ("State", Cell::text(&found.change_set.state)),
        ("Changed since", Cell::text(some_of(&moved))),
        ("In conflict", Cell::link(some_of(&conflicted), path(&["space", space, "conflicts"])).class("badge danger")),
    ]);
    let page = visit.page(&found.change_set.slug).under("space", space);
    let page = page.with_any(refusal.map(Notice::of_failure).or(Notice::of_done(done))).with(facts);
    if found.units.is_empty() {
        return Ok(page.with(Table::new(&[], [], "It has no writes.")).finish());
    }
    let has_guards = !found.next.is_empty() || found.units.iter().any(|it| !it.unit.state.guards.is_empty());
    let page = page.with_any(visit.form_key().filter(|_| done != "Revert").map(|key| Revert { key, has_guards }));
    let frame = Frame { src: format!("{}/frame{}", visit.change_set_path(), query(&[("after", after)])) };
    Ok(page.with(Pager::new(&visit.asked, &found.next)).with(frame).finish())
}

pub async fn frame(visit: Visit) -> Reply {
    let (found, space) = (visit.changes().await?, &visit.asked.space);
    let name = |it: &ChangedUnit| {
        if it.space == *space { it.unit.slug.clone() } else { format!("{}/{}", it.space, it.unit.slug) }
    };
    let texts = Vec::from_iter(found.units.iter().map(|it| (name(it), it.texts.each_ref().map(String::as_str))));
    let is_all = found.next.is_empty() && visit.asked.after.is_empty();
    let headline = match texts.len() {
        1 if is_all => "1 Unit".into(),
        count if is_all => format!("{count} Units"),
        count => format!("{count} of its Units; the others are on other pages"),
    };
    Ok(diff_frame(&headline, space, &texts))
}

#[derive(serde::Deserialize)]
pub struct RevertFields {
    #[serde(default)]
    takes_later_changes: bool,
    #[serde(default)]
    clearance: String,
}

pub async fn revert(visit: Visit, Form(fields): Form<RevertFields>) -> Reply {
    let Asked { space, change_set, .. } = &visit.asked;
    let expected_head = if fields.takes_later_changes { String::new() } else { format!("ChangeSet:{change_set}") };
    let clearance = fields.clearance.split_whitespace().map(String::from).collect();
    let update = UpdateUnits {
        selection: Selection {
            space: space.clone(),
            change_set: change_set.clone(),
            expected_head,
            ..Selection::default()
        },
        edit: UnitEdit::Restore(format!("Before:ChangeSet:{change_set}")),
        options: WriteOptions { clearance, ..WriteOptions::default() },
        ..UpdateUnits::default()
    };
    if let Err(refusal) = visit.run(update).await {
        // The form stays, to be sent again with its box ticked or with a clearance.
        return Ok((refusal.status(), change_set_page(&visit, Some(&refusal)).await?).into_response());
    }
    Ok(Redirect::to(&format!("{}?done=Revert", visit.change_set_path())).into_response())
}

pub async fn releases(visit: Visit, headers: HeaderMap) -> Reply {
    let (found, host) = (visit.run(visit.newest(EntityType::Release)).await?, header(&headers, HOST).unwrap_or("HOST"));
    let row = |it: &Value| {
        let (space, number, digest) = (text(it, "Space"), &it["ReleaseNum"], text(it, "Digest"));
        vec![
            Cell::link(space, path(&["space", space])),
            Cell::text(number),
            Cell::of(&it["Description"]),
            Cell::time(text(it, "CreatedAt")),
            Cell::text(format!("oci://{host}/space/{space}:{number}")).class("code"),
            Cell::text(digest.get(..19).unwrap_or(digest)).class("code muted"),
        ]
    };
    let if_empty = "There are no Releases. `forelook release publish` makes one.";
    let table = Table::new(
        &["Space", "Release", "Description", "When", "Bundle", "Digest"],
        found.items.iter().map(row),
        if_empty,
    );
    Ok(visit.space_page("Releases").await?.with(table).with(Pager::new(&visit.asked, &found.next)).finish())
}
