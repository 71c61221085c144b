//! The Space of an upload, with its Component, labels, owner, Target and Tag.

use super::{Upload, UploadReport};
use crate::commands::Action;
use crate::commands::space_name::{SpaceName, WELL_KNOWN_LABELS};
use crate::error::{Result, invalid, refused};
use crate::model::{Component, Entity, Fields, Labels, Space, SpaceFields, TagFields, TargetFields};
use crate::names::{check_annotations, check_labels, check_slug, shell_word};
use crate::sql::{Column, Session};

impl Upload {
    pub(super) fn space(&self, session: &mut Session, report: &mut UploadReport) -> Result<Space> {
        if let Some(key) = self.space_labels.keys().find(|key| WELL_KNOWN_LABELS.contains(&key.as_str())) {
            return Err(invalid(format!("--space-label cannot set {key}; use --{}", key.to_lowercase())));
        }
        let is_unknown =
            |key: &&String| !["Environment", "Layer", "Region", "Stage", "Variant"].contains(&key.as_str());
        if let Some(key) = self.well_known_labels.keys().find(is_unknown) {
            return Err(invalid(format!("{key} cannot be among the WellKnownLabels of an upload")));
        }
        check_annotations(&Labels::from([("Digest".into(), self.digest.clone())]))?;
        let is_dns_label = |name: &str| {
            name.len() <= 63
                && name.trim_matches('-') == name
                && name.chars().all(|it| matches!(it, 'a'..='z' | '0'..='9' | '-'))
        };
        if !is_dns_label(&self.namespace) {
            return Err(invalid(format!("--namespace {:?} is not a valid name for a namespace", self.namespace)));
        }
        let mut component = session.component(&self.component)?;
        let mut labels =
            Labels::from([("Component".into(), component.slug.clone()), ("Namespace".into(), self.namespace.clone())]);
        labels.extend(self.well_known_labels.clone().into_iter().chain(self.space_labels.clone()));
        labels.retain(|key, value| !value.is_empty() || self.space_labels.contains_key(key));
        let has_variant = labels.contains_key("Variant");
        labels.entry("Variant".into()).or_insert_with(|| "base".into());
        check_labels(&labels)?;

        let slug =
            SpaceName { explicit: &self.space, pattern: &self.space_pattern, component: &component, labels: &labels }
                .slug()?;
        let existing: Option<Space> = session.with_slug("", &slug)?;
        let mut space = existing.clone().unwrap_or_else(|| Space::new("", &slug, SpaceFields::default()));
        if !space.component.is_empty() && space.component != component.id {
            let other: Component = session.get(&space.component)?;
            return Err(refused(format!(
                "the Space {slug} is a variant of the Component {}, not of {}",
                other.slug, component.slug
            )));
        }
        // The default must not relabel a Space that was named outright.
        labels.retain(|key, _| key != "Variant" || has_variant || !space.labels.contains_key(key));
        space.labels.extend(labels);
        space.component.clone_from(&component.id);
        self.set_owner(session, &mut component, report)?;
        let action = if existing.is_none() { Action::Create } else { Action::Update };
        (report.space, report.space_action) = (slug, if session.save(&mut space) { action } else { Action::Unchanged });
        Ok(space)
    }

    fn set_owner(&self, session: &mut Session, component: &mut Component, report: &mut UploadReport) -> Result<()> {
        if self.owner.is_empty() {
            return Ok(());
        }
        check_labels(&Labels::from([("Owner".into(), self.owner.clone())])).map_err(|error| error.about("--owner"))?;
        let spaces = session.having::<SpaceFields>(&[Column::BelongsTo], &[&*component.id].into())?;
        let shared = spaces
            .first()
            .map(|first| first.label("Owner"))
            .filter(|owner| spaces.iter().all(|it| it.label("Owner") == *owner));
        let current = component.labels.get("Owner").map(String::as_str).or(shared).unwrap_or_default();
        if !current.is_empty() && current != self.owner {
            let label = shell_word(&format!("Owner={}", self.owner));
            let command = format!("forelook component update --patch {} --label {label}", component.slug);
            return Err(refused(format!(
                "the Component {} is owned by {current}, not {}; to change that, run: {command}",
                component.slug, self.owner
            )));
        }
        if component.labels.insert("Owner".into(), self.owner.clone()).is_none() {
            session.save(component);
            report.owner.clone_from(&self.owner);
        }
        Ok(())
    }

    /// Gives the Target's ID. Either is made if it is to be in the upload's own Space, which may be new itself.
    pub(super) fn target_and_tag(
        &self,
        session: &mut Session,
        space: &mut Space,
        notes: &mut Vec<String>,
    ) -> Result<String> {
        session.found_or_made::<TagFields>(space, &self.options.tag, notes)?;
        let target = session.found_or_made::<TargetFields>(space, &self.target, notes)?;
        if !target.is_empty() {
            space.release_target.clone_from(&target);
            session.save(space);
        }
        Ok(space.release_target.clone())
    }

    /// A new digest is recorded even if the bundle changes no Unit.
    pub(super) fn record_input(
        &self,
        session: &mut Session,
        space: &str,
        inputs: String,
        report: &mut UploadReport,
    ) -> Result<()> {
        let mut space: Space = session.get(space)?;
        let has_written = report.units.iter().any(|unit| unit.action != Action::Unchanged);
        if has_written || !self.digest.is_empty() {
            space.annotations.insert("ExternalSourceRef".into(), inputs);
            space.annotations.insert("ExternalSourceDigest".into(), self.digest.clone());
            space.annotations.retain(|key, value| key != "ExternalSourceDigest" || !value.is_empty());
        }
        if (session.save(&mut space) || has_written) && report.space_action == Action::Unchanged {
            report.space_action = Action::Update;
        }
        Ok(())
    }
}

impl Session<'_> {
    /// The ID of what `reference` names, which is made if it is lacking from `space`. Empty if nothing is named.
    pub(in crate::commands) fn found_or_made<T: Fields>(
        &mut self,
        space: &Space,
        reference: &str,
        notes: &mut Vec<String>,
    ) -> Result<String> {
        let slug = reference.strip_prefix(&format!("{}/", space.slug)).unwrap_or(reference);
        if reference.is_empty() {
            return Ok(String::new());
        }
        if slug.contains('/') || uuid::Uuid::try_parse(slug).is_ok() || self.with_slug::<T>(&space.id, slug)?.is_some()
        {
            return Ok(self.named::<T>(&space.id, slug)?.id);
        }
        check_slug(&format!("the {}", T::TYPE), slug)?;
        let mut entity = Entity::new(&space.id, slug, T::default());
        self.save(&mut entity);
        notes.push(format!("the {} {}/{slug} is new", T::TYPE, space.slug));
        Ok(entity.id)
    }
}
