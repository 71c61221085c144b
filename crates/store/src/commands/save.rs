//! Creates and updates the entities that have no revisions.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{EntityType, Written};
use crate::error::{Result, invalid, refused, stale};
use crate::model::*;
use crate::names::{check_annotations, check_labels, check_slug};
use crate::sql::{Command, Session};
use crate::write::{WriteOptions, Writer, new_link};

/// Keys to set, or with no value to remove.
pub type Patch = BTreeMap<String, Option<String>>;

pub(super) fn check_patches(labels: &Patch, annotations: &Patch) -> Result<()> {
    let set = |patch: &Patch| {
        Labels::from_iter(patch.iter().map(|(key, value)| (key.clone(), value.clone().unwrap_or_default())))
    };
    check_labels(&set(labels)).and(check_annotations(&set(annotations)))
}

pub(super) fn patch(entries: &mut Labels, patch: &Patch) {
    for (key, value) in patch {
        _ = match value {
            Some(value) => entries.insert(key.clone(), value.clone()),
            None => entries.remove(key),
        };
    }
}

choice! {
    #[derive(Copy, Default, Eq)]
    pub enum Mode {
        #[default]
        Create,
        Update,
        Either,
    }
}

record! {
    /// A field that is `None` stays as it is, and an empty one is cleared.
    pub struct Save {
        pub entity_type: EntityType,
        pub mode: Mode,
        pub space: String,
        /// A new Link with none is named after its Units.
        pub slug: String,
        /// The `Version` that the change was made from, if it must still be that.
        pub expected_version: Option<i64>,
        pub labels: Patch,
        pub annotations: Patch,
        /// Of a Space.
        pub component: Option<String>,
        pub release_target: Option<String>,
        /// Of a Target.
        pub url: Option<String>,
        /// Of a ChangeSet.
        pub description: Option<String>,
        pub closes: bool,
        /// Of a Link.
        pub units: Option<[String; 2]>,
        pub auto_update: Option<bool>,
        /// Of a Tag: the Units whose head it is put on.
        pub marks: Vec<String>,
        /// For what a Link writes.
        pub options: WriteOptions,
    }

    pub struct Saved {
        pub entity: Value,
        /// What a Link wrote.
        pub written: Option<Written>,
    }

    pub struct DeleteLink {
        pub space: String,
        pub reference: String,
    }
}

impl Command for Save {
    type Output = Saved;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<Self::Output> {
        let space = if self.entity_type.is_in_a_space() { session.space_id(&self.space)? } else { String::new() };
        if self.entity_type != EntityType::Link {
            return Ok(Saved { entity: self.stage(session, &space)?, written: None });
        }
        let mut link = self.link(session, &space)?;
        let mut writer = Writer::new(session, &link.space, "ResolveLink", &self.options)?;
        writer.describe(format!("Fill in along the Link {}", link.slug));
        writer.follow(&mut link)?;
        let written = writer.report(&link.space, Vec::new(), false)?;
        Ok(Saved { entity: session.view(&link)?, written: Some(written) })
    }
}

impl Save {
    /// The entity with its new labels and annotations, not yet saved.
    fn entity<T: Fields>(&self, session: &mut Session, space: &str) -> Result<Entity<T>> {
        check_patches(&self.labels, &self.annotations)?;
        let mut entity = match (self.mode, session.find::<T>(space, &self.slug)?) {
            (Mode::Create, Some(_)) => return Err(refused(format!("there is a {} {} already", T::TYPE, self.slug))),
            (_, Some(entity)) => entity,
            (Mode::Update, None) => session.named(space, &self.slug)?,
            (_, None) => {
                let (space, slug) = match self.slug.split_once('/').filter(|_| self.entity_type.is_in_a_space()) {
                    Some((space, slug)) => (session.space(space)?.id, slug),
                    None if space.is_empty() && self.entity_type.is_in_a_space() => {
                        return session.named(space, &self.slug);
                    }
                    None => (space.into(), &*self.slug),
                };
                check_slug(&format!("the {}", T::TYPE), slug)?;
                Entity::new(&space, slug, T::default())
            }
        };
        if let Some(expected) = self.expected_version.filter(|it| *it != entity.version) {
            let moved = format!("{} has moved from version {expected} to {}", entity.slug, entity.version);
            return Err(stale(format!("{moved}, so nothing was written")));
        }
        patch(&mut entity.labels, &self.labels);
        patch(&mut entity.annotations, &self.annotations);
        Ok(entity)
    }

    pub(super) fn stage(&self, session: &mut Session, space: &str) -> Result<Value> {
        fn saved<T: Fields>(session: &mut Session, mut entity: Entity<T>) -> Result<Value> {
            session.save(&mut entity);
            session.view(&entity)
        }
        match self.entity_type {
            EntityType::Component => self.entity::<ComponentFields>(session, "").and_then(|it| saved(session, it)),
            EntityType::Link => self.link(session, space).and_then(|it| saved(session, it)),
            EntityType::Space => {
                let mut space: Space = self.entity(session, "")?;
                session.save(&mut space);
                if let Some(component) = &self.component {
                    let component = (!component.is_empty()).then(|| session.component(component)).transpose()?;
                    if space.labels.remove("Component").is_some() {
                        space.labels.extend(component.iter().map(|it| ("Component".into(), it.slug.clone())));
                    }
                    space.component = component.map(|it| it.id).unwrap_or_default();
                }
                if let Some(target) = &self.release_target {
                    space.release_target = if target.is_empty() {
                        String::new()
                    } else {
                        session.named::<TargetFields>(&space.id, target)?.id
                    };
                }
                saved(session, space)
            }
            EntityType::Target => {
                let mut target: Target = self.entity(session, space)?;
                target.url = self.url.clone().unwrap_or(target.fields.url.clone());
                super::releases::check_destination(&target.url)?;
                saved(session, target)
            }
            EntityType::Tag => {
                let tag: Tag = self.entity(session, space)?;
                for unit in &self.marks {
                    let unit: Unit = session.named(&tag.space, unit)?;
                    if tag.is_reserved || session.marks(&tag.id)?.contains_key(&unit.id) {
                        return Err(refused(format!(
                            "the Tag {} cannot be moved to the head of {}",
                            tag.slug, unit.slug
                        )));
                    }
                    session.mark(&tag.id, [(unit.id.clone(), unit.head_revision_num)]);
                }
                saved(session, tag)
            }
            EntityType::ChangeSet => {
                let mut change_set: ChangeSet = self.entity(session, space)?;
                change_set.description = self.description.clone().unwrap_or(change_set.fields.description.clone());
                crate::names::check_description(&change_set.description)?;
                if self.closes || change_set.state.is_empty() {
                    change_set.fields.state = if self.closes { "Closed" } else { "Open" }.into();
                }
                session.give_tags(&mut change_set)?;
                session.view(&change_set)
            }
            other => Err(invalid(format!("a {other:?} cannot be made or changed this way"))),
        }
    }

    fn link(&self, session: &mut Session, space: &str) -> Result<Link> {
        let units = self.units.as_ref().map(|[from, to]| {
            let from: Unit = session.named(space, from)?;
            session.named::<UnitFields>(&from.space, to).map(|to| (from, to))
        });
        let mut link: Link = match units.transpose()? {
            None => Self { mode: Mode::Update, ..self.clone() }.entity(session, space)?,
            Some((from, to)) if from.id == to.id => return Err(invalid("a Unit cannot be linked to itself")),
            Some((from, to)) => {
                let new = new_link(session, &from, &to, LinkFields { auto_update: true, ..LinkFields::default() })?;
                let slug = if self.slug.is_empty() { new.slug.clone() } else { self.slug.clone() };
                let link: Link = Self { slug, ..self.clone() }.entity(session, &from.space)?;
                let links = session.all::<LinkFields>(&from.space)?;
                if let Some(twin) = links.iter().find(|it| (&it.from, &it.to) == (&from.id, &to.id) && it.id != link.id)
                {
                    return Err(refused(format!("the Link {} joins them already", twin.slug)));
                }
                if (&link.from, &link.to) == (&from.id, &to.id) { link } else { Link { fields: new.fields, ..link } }
            }
        };
        link.auto_update = self.auto_update.unwrap_or(link.auto_update);
        session.save(&mut link);
        Ok(link)
    }
}

impl Session<'_> {
    /// It is made if it is absent.
    pub(super) fn component(&mut self, reference: &str) -> Result<Component> {
        if let Some(component) = self.find("", reference)? {
            return Ok(component);
        }
        check_slug("the Component", reference)?;
        let mut component = Component::new("", reference, ComponentFields {});
        self.save(&mut component);
        Ok(component)
    }
}

impl Command for DeleteLink {
    type Output = ();

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<()> {
        let space = session.space_id(&self.space)?;
        let link: Link = session.named(&space, &self.reference)?;
        if matches!(link.update_type, UpdateType::Upsert | UpdateType::UpgradeUnit) {
            return Err(refused(format!("the Link {} is where its Unit's data comes from", link.slug)));
        }
        session.delete(&link);
        Ok(())
    }
}
