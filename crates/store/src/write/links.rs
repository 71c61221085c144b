//! What flows along Links after a write: rendered ConfigMaps, their names, and bound values.

use std::collections::BTreeSet;

use forelook_merge::Format;

use super::Writer;
use crate::error::{Result, invalid};
use crate::model::{
    Binding, Digest, Fields, Link, LinkFields, Origin, State, Unit, UnitFields, UpdateType, place_of, steps_of, to_json,
};
use crate::sql::{Column, Session};

/// A value can pass along a chain of Links, and a cycle that keeps changing it must end.
const MAX_ROUNDS: usize = 50;

/// Not yet saved.
pub fn new_link(session: &mut Session, from: &Unit, to: &Unit, fields: LinkFields) -> Result<Link> {
    let slug = session.free_slug::<LinkFields>(&from.space, &format!("{}-to-{}", from.slug, to.slug))?;
    Ok(Link::new(&from.space, &slug, LinkFields { from: from.id.clone(), to: to.id.clone(), ..fields }))
}

impl Writer<'_, '_> {
    pub(super) fn follow_links(&mut self) -> Result<()> {
        let mut changed: BTreeSet<String> = self.written.keys().cloned().collect();
        for round in 0..MAX_ROUNDS {
            // A Unit that a Link has written has nothing more to take along its other Links.
            let ends: &[_] = if round == 0 { &[Column::BelongsTo, Column::RefersTo] } else { &[Column::RefersTo] };
            let mut links: Vec<Link> = self.session.having(ends, &changed.iter().map(String::as_str).collect())?;
            let is_held = |link: &Link| link.update_type == UpdateType::Upsert && self.settled.contains(&link.from);
            links.retain(|link| link.auto_update && !is_held(link));
            self.session.load_ids::<UnitFields>(links.iter().flat_map(|link| link.units()))?;
            // A ConfigMap must have its new name before anything follows that.
            links.sort_by_key(|link| link.update_type != UpdateType::Upsert);
            changed.clear();
            for mut link in links {
                if self.follow(&mut link)? {
                    changed.insert(link.from.clone());
                }
            }
            if changed.is_empty() {
                return Ok(());
            }
        }
        Err(invalid("Links keep changing each other's Units; turn off AutoUpdate on one of them"))
    }

    /// Brings the Unit that depends on another up to date, and says whether that changed it.
    pub fn follow(&mut self, link: &mut Link) -> Result<bool> {
        let (mut from, to) = (self.session.get::<UnitFields>(&link.from)?, self.session.get::<UnitFields>(&link.to)?);
        let outcome = match link.update_type {
            UpdateType::Upsert => self.render_again(&mut from, &to),
            UpdateType::NeedsProvides if [from.format(), to.format()] == [Format::Kubernetes; 2] => {
                self.bind(link, &mut from, &to)
            }
            _ => Ok(false),
        };
        outcome.map_err(|error| error.about(&format!("the Link {}", link.slug)))
    }

    /// As they were when the first Unit of its Space was asked about.
    pub fn links_from(&mut self, unit: &Unit) -> Result<Vec<Link>> {
        if !self.links.contains_key(&unit.space) {
            let by_unit = self.links.entry(unit.space.clone()).or_default();
            for link in self.session.all::<LinkFields>(&unit.space)? {
                by_unit.entry(link.from.clone()).or_default().push(link);
            }
        }
        Ok(self.links[&unit.space].get(&unit.id).cloned().unwrap_or_default())
    }

    /// A source's text with what the Unit's Links have written, so that a merge does not take that for an edit.
    pub(super) fn as_linked(&mut self, unit: &Unit, source: &Digest) -> Result<Digest> {
        let mut text = self.session.text(source)?.to_string();
        let links = if unit.format() == Format::Kubernetes { self.links_from(unit)? } else { Vec::new() };
        for link in links.iter().filter(|link| link.update_type == UpdateType::NeedsProvides) {
            let to = self.session.get(&link.to)?;
            text = self.with_current_name(&text, &self.before(&to))?;
            for binding in &link.bindings {
                let place = place_of(&binding.resource, &binding.path);
                let value =
                    forelook_merge::value_at(Format::Kubernetes, &self.session.text(&unit.state.data)?, &place)?;
                let is_bound = value.as_ref().is_some_and(|value| to_json(value) == binding.value);
                if is_bound && forelook_bundle::placeholders(Format::Kubernetes, &text).contains(&place) {
                    text = forelook_merge::set(Format::Kubernetes, &text, &place, value.as_ref())?;
                }
            }
        }
        Ok(self.session.add_text(&text))
    }

    /// What the Unit would hold if nothing but its Links had written to `base`. Any more is someone's edit.
    pub fn unedited(&mut self, unit: &Unit, base: &Digest) -> Result<Digest> {
        if unit.state.data == *base {
            return Ok(base.clone());
        }
        let upsert = self.links_from(unit)?.into_iter().find(|link| link.update_type == UpdateType::Upsert);
        let linked = match upsert.filter(|_| unit.state.rendering.is_some()) {
            Some(link) => self.session.get(&link.to).and_then(|data| self.rendered(unit, &self.before(&data)))?,
            None => self.as_linked(unit, base)?,
        };
        // The same values, written in another order, may be laid out otherwise.
        let is_same = linked != *base && self.changes(unit, &linked)?.is_empty();
        Ok(if is_same { unit.state.data.clone() } else { linked })
    }

    /// `text` with the hash taken off each name that the rendered ConfigMap has ever had.
    pub fn with_bare_name(&mut self, mut text: String, config_map: &str) -> Result<String> {
        let revisions = self.session.revisions(config_map, 1, i64::MAX)?;
        self.session.load_texts(revisions.iter().map(|it| &it.state.data))?;
        for state in revisions.into_iter().map(|revision| revision.state) {
            let Some(rendering) = state.rendering else { continue };
            let (hashed, bare) = (self.object(&state.data)?, self.object(&rendering.template)?);
            text = forelook_bundle::follow_config_map(&text, &hashed, &bare).map_err(invalid)?;
        }
        Ok(text)
    }

    fn object(&mut self, text: &Digest) -> Result<forelook_yaml::Value> {
        Ok(forelook_merge::parse(Format::Kubernetes, &self.session.text(text)?)?.pop().unwrap_or_default())
    }

    fn before(&self, unit: &Unit) -> Unit {
        self.written.get(&unit.id).unwrap_or(unit).clone()
    }

    fn rendered(&mut self, config_map: &Unit, data: &Unit) -> Result<Digest> {
        let Some(rendering) = config_map.state.rendering.as_ref().filter(|_| !data.state.data.is_empty()) else {
            return Ok(Digest::default());
        };
        let (template, content) = (self.session.text(&rendering.template)?, self.session.text(&data.state.data)?);
        let text = forelook_bundle::render_config_map(&rendering.arguments, &template, data.format(), &content);
        Ok(self.session.add_text(&text.map_err(invalid)?))
    }

    /// The data of `state`, named after that of `model` if it is a rendered ConfigMap with a hash in its name.
    pub(super) fn hashed_like(&mut self, state: &State, model: &Digest) -> Result<Digest> {
        let Some(rendering) = &state.rendering else { return Ok(state.data.clone()) };
        let [text, template, model] = [&state.data, &rendering.template, model].map(|it| self.session.text(it));
        Ok(self.session.add_text(&forelook_bundle::hashed_like(&text?, &template?, &model?)?))
    }

    /// The ConfigMap may have edits of its own, so the new render is merged in.
    fn render_again(&mut self, config_map: &mut Unit, data: &Unit) -> Result<bool> {
        if config_map.state.rendering.is_none() {
            return Ok(false);
        }
        let old = self.rendered(&self.before(config_map), &self.before(data))?;
        let new = self.rendered(config_map, data)?;
        // The name that edited data has led to is no edit itself.
        let mut edited = config_map.clone();
        edited.state.data = self.hashed_like(&config_map.state, &old)?;
        let state = self.merged(&edited, Some(&old), &new, Origin::Link)?;
        self.write(config_map, state)
    }

    fn bind(&mut self, link: &mut Link, consumer: &mut Unit, producer: &Unit) -> Result<bool> {
        let old = self.session.text(&consumer.state.data)?;
        let was_rendered = self.written.get(&producer.id).is_some_and(|before| before.state.rendering.is_some());
        let mut text = match () {
            () if old.is_empty() => return Ok(false),
            () if was_rendered && (producer.state.rendering.is_none() || producer.state.data.is_empty()) => {
                self.with_bare_name(old.to_string(), &producer.id)?
            }
            () => self.with_current_name(&old, producer)?,
        };
        let may_need =
            || !link.bindings.is_empty() || !forelook_bundle::placeholders(Format::Kubernetes, &old).is_empty();
        // Even a restored Unit must name the ConfigMap that there is.
        if producer.state.data.is_empty() || self.settled.contains(&consumer.id) || !may_need() {
            return Ok(text != *old && self.edit(consumer, &text, Origin::Link)?);
        }
        let provider = self.session.text(&producer.state.data)?;
        let mut updates = forelook_bundle::bindings(&text, &provider).map_err(invalid)?;
        for binding in &link.bindings {
            let place = place_of(&binding.resource, &binding.path);
            // A value that someone has since set by hand is theirs.
            let is_bound = forelook_merge::value_at(Format::Kubernetes, &text, &place)?
                .is_some_and(|it| to_json(&it) == binding.value);
            updates.extend(
                is_bound.then(|| forelook_bundle::provided(&provider, &text, &place)).flatten().map(|it| (place, it)),
            );
        }
        for (place, value) in updates {
            text = forelook_merge::set(Format::Kubernetes, &text, &place, Some(&value))?;
            let binding = Binding { path: steps_of(&place.path), resource: place.resource, value: to_json(&value) };
            match link.bindings.iter_mut().find(|old| (&old.resource, &old.path) == (&binding.resource, &binding.path))
            {
                Some(old) => *old = binding,
                None => link.bindings.push(binding),
            }
        }
        self.session.save(link);
        Ok(text != *old && self.edit(consumer, &text, Origin::Link)?)
    }

    /// `text` with its references to a rendered ConfigMap, by any name that it has had, brought up to date.
    fn with_current_name(&mut self, text: &str, config_map: &Unit) -> Result<String> {
        let rendering = config_map.state.rendering.as_ref().filter(|_| !config_map.state.data.is_empty());
        let Some(rendering) = rendering else { return Ok(text.into()) };
        let (bare, last) = (self.object(&rendering.template)?, self.object(&self.before(config_map).state.data)?);
        let new = self.object(&config_map.state.data)?;
        let follow = |text: &str, old| forelook_bundle::follow_config_map(text, old, &new).map_err(invalid);
        let text = follow(&follow(text, &bare)?, &last)?;
        // Only what looks like an older name is worth reading the history for.
        let [stem, name] = [&bare, &new].map(|it| it["metadata"]["name"].text());
        let is_older =
            |(at, _): (usize, &str)| text[at + stem.len()..].starts_with('-') && !text[at..].starts_with(name);
        if text.match_indices(stem).any(is_older) {
            follow(&self.with_bare_name(text, &config_map.id)?, &bare)
        } else {
            Ok(text)
        }
    }
}
