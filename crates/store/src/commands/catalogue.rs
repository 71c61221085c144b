//! Reads an entity of any type.

use serde_json::Value;

use crate::error::Result;
use crate::model::*;
use crate::sql::{Command, Session};

choice! {
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    pub enum EntityType {
        // In an order in which each refers only to those before it, but for the Spaces that they are in.
        Target,
        Tag,
        ChangeSet,
        #[default]
        Unit,
        Invocation,
        Link,
        Release,
        Component,
        Space,
    }
}

/// Calls a function that is generic over an entity's fields.
macro_rules! for_type {
    ($entity_type:expr, $($function:ident)::+ ($($argument:expr),*)) => {
        match $entity_type {
            EntityType::Component => $($function)::+::<ComponentFields>($($argument),*),
            EntityType::Space => $($function)::+::<SpaceFields>($($argument),*),
            EntityType::Unit => $($function)::+::<UnitFields>($($argument),*),
            EntityType::Link => $($function)::+::<LinkFields>($($argument),*),
            EntityType::Invocation => $($function)::+::<InvocationFields>($($argument),*),
            EntityType::ChangeSet => $($function)::+::<ChangeSetFields>($($argument),*),
            EntityType::Tag => $($function)::+::<TagFields>($($argument),*),
            EntityType::Target => $($function)::+::<TargetFields>($($argument),*),
            EntityType::Release => $($function)::+::<ReleaseFields>($($argument),*),
        }
    };
}
pub(super) use for_type;

impl EntityType {
    pub(super) fn is_in_a_space(self) -> bool {
        !matches!(self, Self::Component | Self::Space)
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

record! {
    pub struct Get {
        pub entity_type: EntityType,
        pub space: String,
        pub reference: String,
    }
}

impl Session<'_> {
    /// With its Space, unless that is `own_space`.
    pub(super) fn slug_of<T: Fields>(&mut self, id: &str, own_space: &str) -> Result<String> {
        Ok(match self.with_id::<T>(id)? {
            None => String::new(),
            Some(it) if it.space.is_empty() || it.space == own_space => it.slug,
            Some(it) => format!("{}/{}", self.space_slug(&it.space)?, it.slug),
        })
    }

    pub(super) fn view<T: Fields>(&mut self, entity: &Entity<T>) -> Result<Value> {
        let (mut view, space) =
            (serde_json::to_value(entity)?, if T::TYPE == "Space" { &entity.id } else { &entity.space });
        let ids = view
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(key, id)| Some((key.strip_suffix("ID")?, id.as_str()?)));
        for (name, id) in Vec::from_iter(ids.map(|(name, id)| (name.to_owned(), id.to_owned()))) {
            let types = ["Component", "Invocation", "Space", "Tag", "Target", "Unit"];
            if let Some(of_type) = types.into_iter().find(|it| name.ends_with(it)).and_then(EntityType::named) {
                view[name] = for_type!(of_type, Session::slug_of(self, &id, space))?.into();
            }
        }
        if let Some(digest) = view["DataHash"].as_str() {
            view["IsEmpty"] = Digest(digest.into()).is_empty().into();
        }
        Ok(view)
    }
}

impl Command for Get {
    type Output = Value;

    fn run(&self, session: &mut Session) -> Result<Value> {
        fn view<T: Fields>(session: &mut Session, space: &str, reference: &str) -> Result<Value> {
            let entity = session.named::<T>(space, reference)?;
            session.view(&entity)
        }
        let space = if self.entity_type.is_in_a_space() { session.space_id(&self.space)? } else { String::new() };
        let (prefix, name) = self.reference.split_at(self.reference.find('/').map_or(0, |slash| slash + 1));
        let number = name.parse().ok().filter(|_| self.entity_type == EntityType::Release);
        let reference = number.map_or(self.reference.clone(), |it| format!("{prefix}{}", super::releases::slug_of(it)));
        for_type!(self.entity_type, view(session, &space, &reference))
    }
}
