//! What a page for people shows, each in one read. Each takes the `next` of the page before as `after`.

use std::collections::{BTreeMap, BTreeSet};

use super::list::{MAX_PAGE, page_size};
use crate::error::Result;
use crate::model::*;
use crate::sql::{Column, Command, Range, Session};
use crate::write::ConflictView;

const COMPONENTS_PER_PAGE: usize = 20;
const UNITS_PER_PAGE: usize = 50;

/// Takes the one too many off `read`, and gives the key to go on after if it was there.
fn cut<T>(read: &mut Vec<T>, limit: usize, key: impl Fn(&T) -> &str) -> String {
    let next = if read.len() > limit { key(&read[limit - 1]).into() } else { String::new() };
    read.truncate(limit);
    next
}

pub struct Overview {
    pub after: String,
}

pub struct Components {
    /// Each with its Spaces.
    pub components: Vec<(Component, Vec<Space>)>,
    /// On the last page, the Spaces of no Component.
    pub others: Vec<Space>,
    pub next: String,
}

impl Command for Overview {
    type Output = Components;

    fn run(&self, session: &mut Session) -> Result<Components> {
        let (own, range) = (&session.access.components, Range { after: &self.after, ..Range::default() });
        let mut components: Vec<Component> = match own.is_empty() {
            true => session.range(Range { limit: COMPONENTS_PER_PAGE + 1, ..range })?,
            false => {
                let slugs = BTreeSet::from_iter(own.iter().filter(|slug| **slug > self.after));
                slugs.into_iter().filter_map(|slug| session.with_slug("", slug).transpose()).collect::<Result<_>>()?
            }
        };
        let next = cut(&mut components, COMPONENTS_PER_PAGE, |it| &it.slug);
        let spaces: Vec<Space> =
            session.having(&[Column::BelongsTo], &components.iter().map(|it| &*it.id).collect())?;
        let with_spaces = |component: Component| {
            let own = spaces.iter().filter(|space| space.component == component.id).cloned().collect();
            (component, own)
        };
        let sql = "SELECT id, body FROM entities WHERE type = 'Space' AND space = '' AND belongs_to = '' \
                   ORDER BY slug LIMIT $1";
        let has_others = next.is_empty() && own.is_empty();
        let others = if has_others { session.select(sql, &[(MAX_PAGE as i64).into()])? } else { Vec::new() };
        Ok(Components { components: components.into_iter().map(with_spaces).collect(), others, next })
    }
}

pub struct SideBySide {
    pub component: String,
    pub after: String,
}

pub struct Variants {
    pub component: Component,
    /// Those that are no clones come first.
    pub spaces: Vec<Space>,
    /// By slug, the Unit of each Space.
    pub units: Vec<(String, Vec<Option<Unit>>)>,
    /// The IDs of those that differ from the first of their slug only in that each names its own Space's namespace.
    pub only_moved: BTreeSet<String>,
    pub next: String,
}

impl Command for SideBySide {
    type Output = Variants;

    fn run(&self, session: &mut Session) -> Result<Variants> {
        let component: Component = session.named("", &self.component)?;
        let mut spaces: Vec<Space> = session.having(&[Column::BelongsTo], &BTreeSet::from([&*component.id]))?;
        spaces.sort_by_key(|space| !space.upstream.is_empty());
        let mut rows = BTreeMap::new();
        for (at, space) in spaces.iter().enumerate() {
            let range = Range { space: &space.id, after: &self.after, limit: UNITS_PER_PAGE + 1, ..Range::default() };
            for unit in session.range::<UnitFields>(range)? {
                let row = rows.entry(unit.slug.clone()).or_insert_with(|| vec![None; spaces.len()]);
                row[at] = Some(unit);
            }
        }
        let mut units = Vec::from_iter(rows);
        let next = cut(&mut units, UNITS_PER_PAGE, |(slug, _)| slug);
        let mut pairs = Vec::new();
        for (_, row) in &units {
            let mut all =
                row.iter().zip(&spaces).filter_map(|(unit, it)| Some((unit.as_ref()?, it.labels.get("Namespace"))));
            let Some((first, Some(from))) = all.next() else { continue };
            let moved = all.filter_map(|(unit, to)| Some([(first, from), (unit, to.filter(|to| *to != from)?)]));
            pairs.extend(moved.filter(|[_, (unit, _)]| unit.state.data != first.state.data));
        }
        session.load_texts(pairs.iter().flatten().map(|(unit, _)| &unit.state.data))?;
        let mut only_moved = BTreeSet::new();
        for [(first, from), (unit, to)] in pairs {
            if is_only_moved([&session.text(&first.state.data)?, &session.text(&unit.state.data)?], [from, to]) {
                only_moved.insert(unit.id.clone());
            }
        }
        Ok(Variants { next, component, spaces, units, only_moved })
    }
}

fn is_only_moved([old, new]: [&str; 2], [from, to]: [&str; 2]) -> bool {
    let is_alike = |(old, new): (&str, &str)| {
        let sides = old.split_once("namespace:").zip(new.split_once("namespace:"));
        old == new
            || sides
                .is_some_and(|(old, new)| old.0 == new.0 && unquoted(old.1).replacen(from, to, 1) == unquoted(new.1))
    };
    old.lines().count() == new.lines().count() && old.lines().zip(new.lines()).all(is_alike)
}

fn unquoted(text: &str) -> &str {
    text.trim_matches([' ', '"', '\''])
}

/// The other Spaces of a Space's Component.
pub struct Siblings {
    pub space: String,
}

impl Command for Siblings {
    type Output = Vec<Space>;

    fn run(&self, session: &mut Session) -> Result<Vec<Space>> {
        let own = session.space(&self.space)?;
        let all: Vec<Space> = session.having(&[Column::BelongsTo], &BTreeSet::from([&*own.component]))?;
        Ok(all.into_iter().filter(|space| space.id != own.id).collect())
    }
}

pub struct SearchUnits {
    pub space: String,
    /// A part of their slugs.
    pub search: String,
    pub after: String,
}

pub struct Units {
    pub units: Vec<Unit>,
    /// Those that lead from the Units, but not to their originals. Each has the two slugs, the second with its Space
    /// if that is another.
    pub links: Vec<(Link, [String; 2])>,
    /// Those of the Links' slugs whose Units have conflicts.
    pub conflicted: BTreeSet<String>,
    pub next: String,
}

impl Command for SearchUnits {
    type Output = Units;

    fn run(&self, session: &mut Session) -> Result<Units> {
        let (space, search, after) = (&session.space(&self.space)?.id, &self.search, &self.after);
        let mut units = session.range(Range { space, search, after, limit: UNITS_PER_PAGE + 1, ..Range::default() })?;
        let next = cut(&mut units, UNITS_PER_PAGE, |unit: &Unit| &unit.slug);
        let mut links: Vec<Link> = session.having(&[Column::BelongsTo], &units.iter().map(|it| &*it.id).collect())?;
        links.retain(|link| link.update_type != UpdateType::UpgradeUnit);
        session.load_ids::<UnitFields>(links.iter().map(|link| &*link.to))?;
        let mut conflicted = BTreeSet::new();
        let named = |link: Link| {
            let ends =
                [session.slug_of::<UnitFields>(&link.from, space)?, session.slug_of::<UnitFields>(&link.to, space)?];
            for (id, slug) in [&link.from, &link.to].into_iter().zip(&ends) {
                let unit: Unit = session.get(id)?;
                if !unit.state.conflicts.is_empty() && session.may_see(&unit)? {
                    conflicted.insert(slug.clone());
                }
            }
            Ok((link, ends))
        };
        let links = links.into_iter().map(named).collect::<Result<_>>()?;
        Ok(Units { units, links, conflicted, next })
    }
}

pub struct ChangesOf {
    pub space: String,
    pub change_set: String,
    pub after: String,
}

pub struct Changes {
    pub change_set: ChangeSet,
    pub units: Vec<ChangedUnit>,
    pub next: String,
}

pub struct ChangedUnit {
    pub unit: Unit,
    pub space: String,
    pub before: Revision,
    pub after: Revision,
    /// The data of those two.
    pub texts: [String; 2],
}

impl Command for ChangesOf {
    type Output = Changes;

    fn run(&self, session: &mut Session) -> Result<Changes> {
        let space = session.space(&self.space)?.id;
        let change_set: ChangeSet = session.named(&space, &self.change_set)?;
        let mut ends = Vec::new();
        for tag in [&change_set.start_tag, &change_set.end_tag] {
            let sql = "SELECT body FROM (SELECT unit, number FROM marks WHERE tag = $1 AND unit > $2 ORDER BY unit LIMIT $3) \
                       AS marked JOIN revisions USING (unit, number) ORDER BY unit";
            let cells = [tag.as_str().into(), self.after.as_str().into(), (UNITS_PER_PAGE as i64 + 1).into()];
            let rows: Vec<(String,)> = session.connection.rows(sql, &cells)?;
            ends.push(rows.iter().map(|(body,)| Ok(serde_json::from_str(body)?)).collect::<Result<Vec<Revision>>>()?);
        }
        let mut pairs = Vec::from_iter(ends.remove(0).into_iter().zip(ends.remove(0)));
        let next = cut(&mut pairs, UNITS_PER_PAGE, |(before, _)| &before.unit);
        session.load_ids::<UnitFields>(pairs.iter().map(|(before, _)| &*before.unit))?;
        session.load_texts(pairs.iter().flat_map(|(before, after)| [&before.state.data, &after.state.data]))?;
        let mut units = Vec::new();
        for (before, after) in pairs {
            let unit: Unit = session.get(&before.unit)?;
            if session.may_see(&unit)? {
                let texts =
                    [session.text(&before.state.data)?.to_string(), session.text(&after.state.data)?.to_string()];
                units.push(ChangedUnit { space: session.space_slug(&unit.space)?, unit, before, after, texts });
            }
        }
        Ok(Changes { change_set, units, next })
    }
}

record! {
    /// The Units that have conflicts.
    pub struct OpenConflicts {
        /// With none, those of every Space.
        pub space: String,
        /// Only this Unit of the Space, by slug.
        pub unit: String,
        /// The `Next` of the page before.
        pub after: String,
        /// Up to 1,000, and by default 100.
        pub limit: usize,
    }

    pub struct ConflictPage {
        pub items: Vec<ConflictedUnit>,
        /// Empty on the last page. Any other page may be short, or even have no items.
        pub next: String,
    }

    pub struct ConflictedUnit {
        pub space: String,
        pub slug: String,
        pub head_revision_num: i64,
        pub conflicts: Vec<ConflictView>,
    }
}

impl Command for OpenConflicts {
    type Output = ConflictPage;

    fn run(&self, session: &mut Session) -> Result<ConflictPage> {
        let (space, limit) = (session.space_id(&self.space)?, page_size(self.limit)?);
        let sql = "SELECT id, body FROM entities WHERE refers_to <> '' AND refers_to = $1 AND $2 IN ('', space) \
                   AND (id || '') > $3 ORDER BY (id || '') LIMIT $4";
        let (mut units, mut after) = (Vec::<Unit>::new(), self.after.clone());
        if !self.unit.is_empty() {
            units.extend(
                Some(session.named::<UnitFields>(&space, &self.unit)?).filter(|it| !it.state.conflicts.is_empty()),
            );
        }
        let mut is_last = !self.unit.is_empty();
        while !is_last && units.len() <= limit {
            let cells = [HAS_CONFLICTS.into(), space.as_str().into(), after.into(), (limit as i64 + 1).into()];
            let chunk: Vec<Unit> = session.select(sql, &cells)?;
            is_last = chunk.len() <= limit;
            after = chunk.last().map(|unit| unit.id.clone()).unwrap_or_default();
            for unit in chunk {
                units.extend(session.may_see(&unit)?.then_some(unit));
            }
        }
        let next = cut(&mut units, limit, |unit| &unit.id);
        let of_conflicts = |unit: &'_ Unit| {
            Vec::from_iter(unit.state.conflicts.iter().flat_map(|it| [it.from.clone(), it.base.clone()]))
        };
        let texts = Vec::from_iter(
            units.iter().flat_map(|unit| of_conflicts(unit).into_iter().chain([unit.state.data.clone()])),
        );
        session.load_texts(&texts)?;
        let item = |unit: Unit| {
            let (space, conflicts) = (session.space_slug(&unit.space)?, session.view_conflicts(&unit)?);
            Ok(ConflictedUnit { space, head_revision_num: unit.head_revision_num, slug: unit.slug, conflicts })
        };
        Ok(ConflictPage { items: units.into_iter().map(item).collect::<Result<_>>()?, next })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_changes_nothing_but_the_namespace() {
        let is_moved = |old, new| is_only_moved([old, new], ["shop", "prod"]);
        assert!(is_moved("name: shop\nnamespace: \"shop\"", "name: shop\nnamespace: prod"));
        assert!(is_moved("metadata: {name: shop, namespace: shop}", "metadata: {name: shop, namespace: prod}"));
        assert!(!is_moved("name: shop", "name: prod"));
        assert!(!is_moved("namespace: shop", "namespace: other"));
        assert!(!is_moved("namespace: shop", "namespace: prod\nreplicas: 2"));
    }
}
