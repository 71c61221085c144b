//! Clones Units, and merges into them what their originals have since become.

use std::collections::BTreeMap;

use forelook_merge::Format;

use super::Action;
use super::selection::Moment;
use crate::error::{Result, invalid};
use crate::guards::OVERRIDE;
use crate::model::*;
use crate::names::UPLOAD_SOURCE;
use crate::write::{Writer, new_link};

/// The annotation of a variant whose Units are moved to another namespace as they come.
pub(super) const SET_NAMESPACE: &str = "SetNamespace";

impl Writer<'_, '_> {
    /// Upgrades each clone to the upstream Space at `moment`, and clones what is new there.
    pub(super) fn take_from_upstream(&mut self, space: &Space, moment: &str) -> Result<Vec<(String, Action)>> {
        let originals = self.session.all::<UnitFields>(&space.upstream)?;
        let numbers = Moment::parse(self.session, &space.upstream, moment)?.snapshot(self.session, &originals)?;
        self.session.load_texts(originals.iter().map(|unit| &unit.state.data))?;
        let own = self.session.all::<UnitFields>(&space.id)?;
        self.session.all::<LinkFields>(&space.id)?;
        let mut clones: BTreeMap<String, Unit> =
            own.iter().map(|unit| (unit.upstream_unit.clone(), unit.clone())).collect();
        let mut handmade = self.by_identity(
            own.into_iter().filter(|it| it.upstream_unit.is_empty() && it.state.upload.is_none()),
            space,
        )?;
        let (mut actions, mut guarded) = (Vec::new(), BTreeMap::new());
        for (original, number) in originals.iter().zip(numbers) {
            let (mut unit, action) = match clones.remove(&original.id) {
                Some(clone) => (clone, None),
                None if self.session.state_at(original, number)?.data.is_empty() => continue,
                None => self.clone_of(original, number, space, &mut handmade)?,
            };
            if action.is_some() && unit.state.guards.is_empty() {
                let mut guards = self.session.state_at(original, number)?.guards;
                guards.retain(|guard| guard.key != OVERRIDE);
                guarded.extend((!guards.is_empty()).then(|| (unit.id.clone(), guards)));
            }
            let upgraded = self.upgrade(&mut unit, Some(number))?;
            actions.push((unit.id.clone(), action.unwrap_or(upgraded)));
            clones.insert(original.id.clone(), unit);
        }
        self.copy_links(space, &clones)?;
        self.inherit_guards(space, guarded)?;
        Ok(actions)
    }

    /// Gives new clones, by ID, their guards. Their Links go first, since the guards would withhold what those write.
    fn inherit_guards(&mut self, space: &Space, guarded: BTreeMap<String, Vec<Guard>>) -> Result<()> {
        if guarded.is_empty() {
            return Ok(());
        }
        let mut links = self.session.all::<LinkFields>(&space.id)?;
        links.retain(|it| it.auto_update && self.written.contains_key(&it.from));
        links.sort_by_key(|link| link.update_type != UpdateType::Upsert);
        links.iter_mut().try_for_each(|link| self.follow(link).map(drop))?;
        for (id, guards) in guarded {
            let mut unit: Unit = self.session.get(&id)?;
            let state = State { guards, ..unit.state.clone() };
            self.write(&mut unit, state)?;
        }
        Ok(())
    }

    fn identity(&mut self, data: &Digest, space: &Space) -> Result<Option<String>> {
        let objects = forelook_merge::parse(Format::Kubernetes, &self.session.text(data)?)?;
        Ok(objects
            .first()
            .filter(|_| objects.len() == 1)
            .map(|it| forelook_bundle::identity(it, space.label("Namespace"))))
    }

    fn by_identity(&mut self, units: impl Iterator<Item = Unit>, space: &Space) -> Result<BTreeMap<String, Unit>> {
        let mut found = BTreeMap::new();
        for unit in units.filter(|unit| unit.format() == Format::Kubernetes) {
            found.extend(self.identity(&unit.state.data, space)?.map(|identity| (identity, unit)));
        }
        Ok(found)
    }

    /// A Unit that was made here by hand for the same object becomes the clone, so that the object is not there twice.
    fn clone_of(
        &mut self,
        original: &Unit,
        number: i64,
        space: &Space,
        handmade: &mut BTreeMap<String, Unit>,
    ) -> Result<(Unit, Option<Action>)> {
        let mut twin = None;
        if !handmade.is_empty() && original.format() == Format::Kubernetes {
            let data = self.incoming(original, number, space, &[])?.data;
            twin = self.identity(&data, space)?.and_then(|identity| handmade.remove(&identity));
        }
        let action = if twin.is_some() { Action::Adopt } else { Action::Create };
        let mut unit = match twin {
            Some(twin) => twin,
            None => {
                let slug = self.session.free_slug::<UnitFields>(&space.id, &original.slug)?;
                let target =
                    if original.format() == Format::Kubernetes { space.release_target.clone() } else { String::new() };
                let mut unit = self.create(
                    &space.id,
                    &slug,
                    UnitFields { toolchain_type: original.toolchain_type.clone(), target, ..Default::default() },
                );
                unit.labels.extend(original.labels.clone().into_iter().filter(|(key, _)| key != UPLOAD_SOURCE));
                unit.annotations.extend(original.annotations.clone());
                unit
            }
        };
        unit.upstream_unit.clone_from(&original.id);
        self.session.save(&mut unit);
        let mut link = new_link(
            self.session,
            &unit,
            original,
            LinkFields { update_type: UpdateType::UpgradeUnit, ..Default::default() },
        )?;
        link.slug = self.session.free_slug::<LinkFields>(&space.id, &format!("upgrade-{}", unit.slug))?;
        self.session.save(&mut link);
        Ok((unit, Some(action)))
    }

    /// The IDs of the rendered ConfigMaps whose names Links keep up to date in the Unit.
    fn config_maps_of(&mut self, unit: &Unit) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for link in self.links_from(unit)? {
            let is_followed = link.auto_update && link.update_type == UpdateType::NeedsProvides;
            if is_followed && self.session.get::<UnitFields>(&link.to)?.state.rendering.is_some() {
                ids.push(link.fields.to);
            }
        }
        Ok(ids)
    }

    /// `data` with the hashes taken off the names of the ConfigMaps that are rendered for it. They are hashes of the
    /// upstream Space's data, and the variant's Links put its own there.
    fn with_bare_names(&mut self, data: &Digest, config_maps: &[String]) -> Result<Digest> {
        let mut text = self.session.text(data)?.to_string();
        for id in config_maps {
            text = self.with_bare_name(text, id)?;
        }
        Ok(self.session.add_text(&text))
    }

    /// The upstream Unit's state, in the variant's namespace and with the bare names of `config_maps`.
    fn incoming(&mut self, original: &Unit, number: i64, space: &Space, config_maps: &[String]) -> Result<State> {
        let mut state = self.session.state_at(original, number)?;
        if !config_maps.is_empty() {
            state.data = self.with_bare_names(&state.data, config_maps)?;
        }
        if let Some(namespace) =
            space.annotations.get(SET_NAMESPACE).filter(|_| original.format() == Format::Kubernetes)
        {
            let upstream: Space = self.session.get(&original.space)?;
            for digest in
                [Some(&mut state.data), state.rendering.as_mut().map(|it| &mut it.template)].into_iter().flatten()
            {
                let moved = moved(&self.session.text(digest)?, upstream.label("Namespace"), namespace);
                *digest = self.session.add_text(&moved.map_err(|error| error.about(&original.slug))?);
            }
        }
        Ok(state)
    }

    /// Merges a revision of the upstream Unit, by default its head, into a clone.
    pub(super) fn upgrade(&mut self, unit: &mut Unit, number: Option<i64>) -> Result<Action> {
        let original: Option<Unit> = self.session.with_id(&unit.upstream_unit)?;
        let original = original.ok_or_else(|| invalid(format!("{} is no clone of another Unit", unit.slug)))?;
        self.session.check_access(&original)?;
        let (revision_num, space) = (number.unwrap_or(original.head_revision_num), self.session.get(&unit.space)?);
        let config_maps = self.config_maps_of(&original)?;
        let State { data, rendering, .. } = self.incoming(&original, revision_num, &space, &config_maps)?;
        // A rendered ConfigMap goes only when the variant's own data does.
        let rendering = if data.is_empty() { unit.state.rendering.clone() } else { rendering };
        let (last, was_empty) = (unit.state.upstream.as_ref().map(|it| it.base.clone()), unit.state.data.is_empty());
        if last.as_ref() == Some(&data) && rendering == unit.state.rendering {
            return Ok(Action::Unchanged);
        }
        let base = last.clone().filter(|base| !base.is_empty()).or_else(|| was_empty.then(Digest::default));
        let mut state = match rendering.is_some() && (was_empty || unit.state.rendering.is_some()) {
            // Its Link renders it, from the variant's own data.
            true => unit.state.clone(),
            false => self.merged_source(unit, base.as_ref(), &data, Origin::Upstream)?,
        };
        (state.upstream, state.rendering) = (Some(Upstream { revision_num, base: data.clone() }), rendering);
        self.write(unit, state)?;
        let is_revived = was_empty && !data.is_empty() && last.is_none_or(|base| base.is_empty());
        Ok(if is_revived { Action::Revive } else { Action::Update })
    }

    /// Copies the upstream Links that have a written Unit at one end. `clones` is by the ID of the original.
    fn copy_links(&mut self, space: &Space, clones: &BTreeMap<String, Unit>) -> Result<()> {
        let own: foldhash::HashSet<_> =
            self.session.all::<LinkFields>(&space.id)?.into_iter().map(|it| (it.fields.from, it.fields.to)).collect();
        for link in self
            .session
            .all::<LinkFields>(&space.upstream)?
            .into_iter()
            .filter(|it| it.update_type != UpdateType::UpgradeUnit)
        {
            let Some(from) = clones.get(&link.from) else { continue };
            let to = match clones.get(&link.to) {
                Some(to) => to.clone(),
                None => match self.session.get::<UnitFields>(&link.to)? {
                    elsewhere if elsewhere.space != space.upstream => elsewhere,
                    _ => continue,
                },
            };
            if own.contains(&(from.id.clone(), to.id.clone()))
                || ![&from.id, &to.id].iter().any(|id| self.written.contains_key(*id))
            {
                continue;
            }
            let mut copy = new_link(self.session, from, &to, link.fields.clone())?;
            if let Some(original) = self.session.with_id::<InvocationFields>(&link.invocation)? {
                let slug = self.session.free_slug::<InvocationFields>(&space.id, &original.slug)?;
                let mut invocation = Invocation::new(&space.id, &slug, original.fields);
                self.session.save(&mut invocation);
                copy.invocation = invocation.id;
            }
            self.session.save(&mut copy);
        }
        Ok(())
    }
}

/// `text` in the namespace `to`. An object of another namespace than the release's, `from`, stays there, and only its
/// references move. With no `from`, that goes for those of Kubernetes' own namespaces.
fn moved(text: &str, from: &str, to: &str) -> Result<String> {
    let run = |text: &str| {
        forelook_bundle::functions::run("set-namespace", &[to.into()], Format::Kubernetes, text).map_err(invalid)
    };
    let is_other =
        |name: &str| !name.is_empty() && if from.is_empty() { name.starts_with("kube-") } else { name != from };
    let objects = forelook_merge::parse(Format::Kubernetes, text)?;
    let [object] = &objects[..] else { return run(text) };
    let own = &object["metadata"]["namespace"];
    if object["kind"].text() == "Namespace" && is_other(object["metadata"]["name"].text()) {
        return Ok(text.into());
    } else if !is_other(own.text()) {
        return run(text);
    }
    let subjects = object["subjects"].items().iter().map(|subject| subject["namespace"].text());
    let Some(from) = [from].into_iter().chain(subjects).find(|name| !name.is_empty() && !is_other(name)) else {
        return Ok(text.into());
    };
    let place = place_of("", &["metadata", "namespace"].map(|key| PathStep::Field(key.into())));
    let at_home = forelook_merge::set(Format::Kubernetes, text, &place, Some(&from.into()))?;
    Ok(forelook_merge::set(Format::Kubernetes, &run(&at_home)?, &place, Some(own))?)
}
