//! Open conflicts, each with its two ways out.

use askama::Template;
use axum::response::{IntoResponse, Redirect};
use forelook_store::ConflictView;
use forelook_store::commands::{ConflictedUnit, Conflicts, OpenConflicts, Resolution, Selection};
use forelook_store::model::Origin;
use serde_json::Value;

use super::parts::{Cell, Notice, Pager, Table, visible};
use super::{Asked, Form, Reply, Visit, path, unit_path};

const UNITS_PER_PAGE: usize = 25;

/// Whose conflicts a page lists.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
enum Scope {
    Store,
    Space,
    Unit,
}

#[derive(Template)]
#[template(path = "conflict.html")]
struct Conflict<'c> {
    unit: &'c ConflictedUnit,
    name: Cell,
    position: usize,
    place: String,
    reason: String,
    /// Each under what it is.
    values: [(&'static str, String); 3],
    key: Option<String>,
    back: Scope,
}

fn shown(value: &Value) -> String {
    visible(&match value {
        Value::Null => "(nothing)".into(),
        Value::String(text) if text.contains('\n') => text.clone(),
        other => format!("{other:#}"),
    })
}

pub async fn list(visit: Visit) -> Reply {
    let Asked { space, unit, after, done, .. } = &visit.asked;
    let open = OpenConflicts { space: space.clone(), unit: unit.clone(), after: after.clone(), limit: UNITS_PER_PAGE };
    let found = visit.run(open).await?;
    let (back, page) = match unit.is_empty() {
        true => (if space.is_empty() { Scope::Store } else { Scope::Space }, visit.space_page("Conflicts").await?),
        false => (Scope::Unit, visit.unit_page("Conflicts")),
    };
    let mut page = page.with_any(Notice::of_done(done));
    for unit in &found.items {
        for (position, conflict) in unit.conflicts.iter().enumerate() {
            let ConflictView { reason, guard, resource, path, base, local, withheld, origin, .. } = conflict;
            let withheld_as = if *origin == Origin::Emptied {
                "The earlier edit: Apply brings it back"
            } else {
                "Withheld: Apply writes it"
            };
            page = page.with(Conflict {
                unit,
                name: Cell::link(format!("{}/{}", unit.space, unit.slug), unit_path(&unit.space, &unit.slug)),
                position,
                place: visible(format!("{resource} {path}").trim()),
                reason: visible(format!("{reason} {guard}").trim()),
                values: [
                    ("Before", shown(base)),
                    ("Now: Dismiss keeps it", shown(local)),
                    (withheld_as, shown(withheld)),
                ],
                key: visit.form_key(),
                back,
            });
        }
    }
    let nothing = found.items.is_empty().then(|| Table::new(&[], [], "No conflict is open."));
    Ok(page.with_any(nothing).with(Pager::new(&visit.asked, &found.next)).finish())
}

#[derive(serde::Deserialize)]
pub struct Fields {
    space: String,
    unit: String,
    /// The revision that the page showed, of whose conflicts `position` is one.
    head: u64,
    position: usize,
    resolution: Resolution,
    back: Scope,
}

pub async fn settle(visit: Visit, Form(fields): Form<Fields>) -> Reply {
    let Fields { space, unit, head, position, resolution, back } = fields;
    let back = match back {
        Scope::Store => String::new(),
        Scope::Space => path(&["space", &space]),
        Scope::Unit => unit_path(&space, &unit),
    };
    let selection = Selection { space, units: vec![unit], expected_head: head.to_string(), ..Selection::default() };
    visit
        .run(Conflicts { selection, position: Some(position), resolution: Some(resolution), ..Conflicts::default() })
        .await?;
    Ok(Redirect::to(&format!("{back}/conflicts?done={resolution:?}")).into_response())
}
