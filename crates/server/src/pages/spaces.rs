//! Components, their variants, and a Space's Units.

use askama::Template;
use forelook_store::commands::{EntityType, Get, Overview, SearchUnits, SideBySide};
use forelook_store::model::{Space, Unit};

use super::graph::Graph;
use super::layout::{Page, html};
use super::parts::{Cell, Pager, Table, labels, text};
use super::{Asked, Reply, Visit, path, unit_path};
use crate::failure::Failure;

const TABS: [(&str, &str); 4] =
    [("Units", ""), ("ChangeSets", "/changesets"), ("Conflicts", "/conflicts"), ("Releases", "/releases")];

/// A Component with a card for each variant.
#[derive(Template)]
#[template(path = "variants.html")]
struct Variants {
    name: Cell,
    labels: Vec<String>,
    cards: Vec<Card>,
}

struct Card {
    name: Cell,
    labels: Vec<String>,
    state: String,
}

impl Variants {
    fn new(name: Cell, labels: Vec<String>, spaces: &[Space]) -> Self {
        let card = |space: &Space| {
            let upstream = spaces.iter().find(|it| it.id == space.upstream).map(|it| format!("From {} · ", it.slug));
            let release = match space.last_release_num {
                0 => "Not released".into(),
                number => format!("Release {number}"),
            };
            Card {
                name: Cell::link(&space.slug, path(&["space", &space.slug])),
                labels: self::labels(&space.labels, &["Component"]),
                state: upstream.unwrap_or_default() + &release,
            }
        };
        Self { name, labels, cards: spaces.iter().map(card).collect() }
    }
}

pub async fn components(visit: Visit) -> Reply {
    let found = visit.run(Overview { after: visit.asked.after.clone() }).await?;
    let own = found.components.iter().map(|(it, spaces)| {
        Variants::new(Cell::link(&it.slug, path(&["component", &it.slug])), labels(&it.labels, &[]), spaces)
    });
    let others =
        (!found.others.is_empty()).then(|| Variants::new(Cell::text("In no Component"), Vec::new(), &found.others));
    let all = Vec::from_iter(own.chain(others));
    let advice = "There are no Components yet. `forelook variant upload` makes the first.";
    let nothing = all.is_empty().then(|| Table::new(&[], [], advice));
    Ok(visit.page("Components").with_any(all).with_any(nothing).with(Pager::new(&visit.asked, &found.next)).finish())
}

fn state_of(space: &str, unit: &Unit) -> Cell {
    let href = unit_path(space, &unit.slug);
    match unit.state.conflicts.len() {
        0 if unit.state.data.is_empty() => Cell::link("empty", href).class("badge"),
        0 => Cell::default(),
        1 => Cell::link("1 conflict", href + "/conflicts").class("badge danger"),
        count => Cell::link(format!("{count} conflicts"), href + "/conflicts").class("badge danger"),
    }
}

pub async fn side_by_side(visit: Visit) -> Reply {
    let Asked { component, after, .. } = &visit.asked;
    let found = visit.run(SideBySide { component: component.clone(), after: after.clone() }).await?;
    let row = |(slug, units): &(String, Vec<Option<Unit>>)| {
        let all = Vec::from_iter(found.spaces.iter().zip(units));
        let first = all.iter().find_map(|(space, unit)| Some((&space.slug, unit.as_ref()?)));
        let cell = |(space, unit): &(&Space, &Option<Unit>)| {
            let (Some(unit), Some((first_space, first))) = (unit, first) else {
                return Cell::text("–").class("muted");
            };
            let (href, state) = (unit_path(&space.slug, slug), state_of(&space.slug, unit));
            let diff = format!("{href}/diff{}", super::query(&[("other", first_space)]));
            match () {
                () if !state.text.is_empty() => state,
                () if unit.id == first.id => Cell::link(format!("revision {}", unit.head_revision_num), href),
                () if unit.state.data == first.state.data => Cell::link("same", href).class("muted"),
                () if found.only_moved.contains(&unit.id) => Cell::link("same but for namespace", diff).class("muted"),
                () => Cell::link("differs", diff).class("badge changed"),
            }
        };
        [Cell::text(slug)].into_iter().chain(all.iter().map(cell)).collect()
    };
    let mut table = Table::new(&["Unit"], found.units.iter().map(row), "Its Spaces have no Units.");
    table.columns.extend(found.spaces.iter().map(|space| Cell::link(&space.slug, path(&["space", &space.slug]))));
    let cards = Variants::new(Cell::default(), labels(&found.component.labels, &[]), &found.spaces);
    Ok(visit.page(&found.component.slug).with(cards).with(table).with(Pager::new(&visit.asked, &found.next)).finish())
}

impl Visit {
    /// The page of one of a Space's tabs or, if no Space is asked for, one with the tab's name.
    pub(super) async fn space_page(&self, tab: &str) -> Result<Page, Failure> {
        if self.asked.space.is_empty() {
            return Ok(self.page(tab));
        }
        let get = Get { entity_type: EntityType::Space, reference: self.asked.space.clone(), ..Get::default() };
        let space = self.run(get).await?;
        let page = self.page(text(&space, "Slug")).under("component", text(&space, "Component"));
        Ok(page.tabs(&path(&["space", &self.asked.space]), &TABS, tab))
    }
}

#[derive(Template)]
#[template(path = "units.html")]
struct UnitsAndLinks<'u> {
    search: &'u str,
    table: String,
    graph: Option<Graph>,
}

pub async fn units(visit: Visit) -> Reply {
    let Asked { space, search, after, .. } = &visit.asked;
    let found =
        visit.run(SearchUnits { space: space.clone(), search: search.trim().into(), after: after.clone() }).await?;
    let row = |unit: &Unit| {
        let resource = unit.state.upload.as_ref().and_then(|upload| upload.resource.split('/').nth(1));
        let kind = resource.filter(|_| unit.toolchain_type == "Kubernetes/YAML").unwrap_or(&unit.toolchain_type);
        let name = Cell::link(&unit.slug, unit_path(space, &unit.slug));
        vec![name, Cell::text(kind), Cell::text(unit.head_revision_num), state_of(space, unit)]
    };
    let if_empty = if search.is_empty() { "This Space has no Units." } else { "No Unit has that in its name." };
    let table = html(Table::new(&["Unit", "Kind", "Revision", "State"], found.units.iter().map(row), if_empty));
    // Nearly everything depends on its Namespace, which would hide all other lines.
    let links = found.links.iter().filter(|(link, _)| link.reason != "reference:v1/Namespace");
    let links = links.map(|(link, [from, to])| [from, to, &link.reason].map(String::as_str));
    let graph = Graph::new(space, links, &found.conflicted);
    let page = visit.space_page("Units").await?.with(UnitsAndLinks { search, table, graph });
    Ok(page.with(Pager::new(&visit.asked, &found.next)).finish())
}
