//! Lists, a page at a time.

use serde_json::Value;

use super::catalogue::{EntityType, for_type};
use crate::error::{Result, invalid};
use crate::filter::Filter;
use crate::model::*;
use crate::sql::{Command, Order, Range, Session};

const DEFAULT_PAGE: usize = 100;
pub const MAX_PAGE: usize = 1000;
/// How many entities one page may look at. A filter that passes few gives a short page, and not a slow one.
const MAX_SCANNED: usize = 5 * MAX_PAGE;
const SPACES_AT_ONCE: usize = 16;

record! {
    /// Beside each ID that an entity holds is the slug, under the same name without `ID`.
    pub struct List {
        pub entity_type: EntityType,
        /// With none, those of every Space.
        pub space: String,
        /// Comparisons, as in `Labels.Tier = 'gold' AND Slug LIKE 'web%'`.
        pub filter: String,
        /// In place of the order of their slugs, or of Releases' numbers.
        pub newest_first: bool,
        /// The `Next` of the page before.
        pub after: String,
        /// Up to 1,000, and by default 100.
        pub limit: usize,
    }

    pub struct Page {
        pub items: Vec<Value>,
        /// Empty on the last page. Any other page may be short, or even have no items.
        pub next: String,
    }
}

pub(super) fn page_size(limit: usize) -> Result<usize> {
    match limit {
        0 => Ok(DEFAULT_PAGE),
        1..=MAX_PAGE => Ok(limit),
        _ => Err(invalid(format!("the limit of a page is {MAX_PAGE} items"))),
    }
}

struct Scan {
    filter: Filter,
    order: Order,
    limit: usize,
    scanned: usize,
    items: Vec<Value>,
}

impl Scan {
    fn is_full(&self) -> bool {
        self.items.len() == self.limit || self.scanned >= MAX_SCANNED
    }
}

/// Gives the key to go on after, unless it has come to the Space's end. That is never one that the caller may not see.
fn scan<T: Fields>(session: &mut Session, scan: &mut Scan, space: &str, after: &str) -> Result<Option<String>> {
    let (mut read_to, mut shown_to) = (after.to_owned(), after.to_owned());
    loop {
        let limit = scan.limit.max(DEFAULT_PAGE) + 1;
        let chunk = session.range::<T>(Range { space, order: scan.order, search: "", after: &read_to, limit })?;
        session.load_ids::<UnitFields>(chunk.iter().flat_map(|entity| entity.units()))?;
        session.load_ids::<SpaceFields>(chunk.iter().map(|entity| &*entity.space))?;
        for entity in &chunk {
            read_to = scan.order.key(entity).into();
            if !session.may_see(entity)? {
                continue;
            } else if scan.is_full() {
                return Ok(Some(shown_to));
            }
            scan.items.extend(scan.filter.retain(vec![session.view(entity)?])?);
            scan.scanned += 1;
            shown_to.clone_from(&read_to);
        }
        if chunk.len() < limit {
            return Ok(None);
        }
    }
}

impl List {
    /// Its keys are a Space's slug, a slash, and a key within that Space.
    fn scan_every_space(&self, session: &mut Session, state: &mut Scan) -> Result<Option<String>> {
        let (first, mut after) = self.after.split_once('/').unwrap_or_default();
        let (mut spaces, mut read_to) =
            (Vec::from_iter(session.with_slug::<SpaceFields>("", first)?), first.to_owned());
        loop {
            for space in &spaces {
                read_to.clone_from(&space.slug);
                if !session.may_see(space)? {
                    continue;
                } else if state.scanned >= MAX_SCANNED {
                    return Ok(Some(format!("{}/", space.slug)));
                }
                state.scanned += 1;
                if let Some(key) =
                    for_type!(self.entity_type, scan(session, state, &space.id, std::mem::take(&mut after)))?
                {
                    return Ok(Some(format!("{}/{key}", space.slug)));
                }
            }
            spaces = session.spaces_with(&format!("{:?}", self.entity_type), &read_to, SPACES_AT_ONCE)?;
            if spaces.is_empty() {
                return Ok(None);
            }
        }
    }
}

impl Command for List {
    type Output = Page;

    fn run(&self, session: &mut Session) -> Result<Page> {
        let order = match self.entity_type {
            _ if self.newest_first => Order::Newest,
            EntityType::Release => Order::Oldest,
            _ => Order::Slug,
        };
        let (filter, limit) = (Filter::parse(&self.filter)?, page_size(self.limit)?);
        let state = &mut Scan { filter, order, limit, scanned: 0, items: Vec::new() };
        let space = match self.space.as_str() {
            _ if !self.entity_type.is_in_a_space() => String::new(),
            "" | "*" => "*".into(),
            space => session.space(space)?.id,
        };
        let next = match space == "*" && !self.newest_first {
            true => self.scan_every_space(session, state)?,
            false => for_type!(self.entity_type, scan(session, state, &space, &self.after))?,
        };
        Ok(Page { items: std::mem::take(&mut state.items), next: next.unwrap_or_default() })
    }
}
