//! Variants: clones of a Space that keep their own edits and take later ones from it.

use super::Written;
use super::clones::SET_NAMESPACE;
use super::space_name::{SpaceName, WELL_KNOWN_LABELS};
use crate::error::{Result, invalid, refused};
use crate::model::*;
use crate::names::check_labels;
use crate::sql::{Command, Session};
use crate::write::{WriteOptions, Writer};

record! {
    pub struct CreateVariant {
        pub name: String,
        pub upstream: String,
        pub space: String,
        pub space_pattern: String,
        /// Those that have flags of their own. A `Namespace` is also written into the Units.
        pub well_known_labels: Labels,
        pub target: String,
        pub options: WriteOptions,
    }

    pub struct Promote {
        pub space: String,
        /// The number of the upstream Space's Release to take, in place of its heads.
        pub release: String,
        pub options: WriteOptions,
        pub dry_run: bool,
    }
}

impl Command for CreateVariant {
    type Output = Written;

    fn writes(&self) -> bool {
        true
    }

    fn run(&self, session: &mut Session) -> Result<Written> {
        let upstream = session.space(&self.upstream)?;
        let component = session
            .with_id(&upstream.component)?
            .unwrap_or_else(|| Component::new("", &upstream.slug, Default::default()));
        let mut labels = upstream.labels.clone();
        let given = self
            .well_known_labels
            .iter()
            .filter(|(key, value)| WELL_KNOWN_LABELS.contains(&key.as_str()) && !value.is_empty());
        labels.extend(
            given.map(|(key, value)| (key.clone(), value.clone())).chain([("Variant".into(), self.name.clone())]),
        );
        check_labels(&labels)?;
        let slug =
            SpaceName { explicit: &self.space, pattern: &self.space_pattern, component: &component, labels: &labels }
                .slug()?;
        if session.with_slug::<SpaceFields>("", &slug)?.is_some() {
            return Err(refused(format!("there is a Space {slug} already")));
        }
        let fields =
            SpaceFields { component: upstream.component.clone(), upstream: upstream.id.clone(), ..Default::default() };
        let mut space = Space { labels, ..Space::new("", &slug, fields) };
        space.annotations.insert("UpstreamSpaceID".into(), upstream.id.clone());
        if let Some(namespace) = self.well_known_labels.get("Namespace").filter(|it| !it.is_empty()) {
            space.annotations.insert(SET_NAMESPACE.into(), namespace.clone());
        }
        session.save(&mut space);
        space.release_target = session.found_or_made::<TargetFields>(&space, &self.target, &mut Vec::new())?;
        session.save(&mut space);
        // An owner that it inherits is no one's choice.
        session.touched_owners.retain(|owner| owner != upstream.label("Owner"));
        let mut writer = Writer::new(session, &space.id, "CloneUnit", &self.options)?;
        writer.describe(format!("Clone from {}", upstream.slug));
        let actions = writer.take_from_upstream(&space, "")?;
        writer.report(&space.id, actions, false)
    }
}

impl Command for Promote {
    type Output = Written;

    fn writes(&self) -> bool {
        !self.dry_run
    }

    fn run(&self, session: &mut Session) -> Result<Written> {
        let space = session.space(&self.space)?;
        let upstream: Option<Space> = session.with_id(&space.upstream)?;
        let upstream = upstream.ok_or_else(|| {
            invalid(format!("{} is no clone of another Space; `variant create` makes one", space.slug))
        })?;
        session.check_access(&upstream)?;
        let (moment, what) = match self.release.as_str() {
            "" => (String::new(), upstream.slug),
            number => (format!("Release:{number}"), format!("Release {number} of {}", upstream.slug)),
        };
        let mut writer = Writer::new(session, &space.id, "UpgradeUnit", &self.options)?;
        writer.record_as(&space.id, "promote", format!("Promote from {what}"))?;
        let actions = writer.take_from_upstream(&space, &moment)?;
        writer.report(&space.id, actions, self.dry_run)
    }
}
