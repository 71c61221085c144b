//! The six actions: what becomes of each Unit, by what its source supplied before and supplies now.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use forelook_bundle::{Part, PartKind, toolchain};
use forelook_merge::Format;

use super::entities::described_space;
use crate::commands::Action;
use crate::error::{Result, invalid, refused};
use crate::model::{Conflict, Digest, Origin, Rendering, Space, State, Unit, UnitFields, Upload};
use crate::write::{Writer, check_data};

/// A part, with the Unit that holds it. A ConfigMap's data has a second, which holds the rendered ConfigMap.
pub struct Placed<'p> {
    pub part: &'p Part,
    pub unit: Unit,
    pub rendered: Option<Unit>,
}

/// One Unit's worth of a bundle.
struct Supply<'s> {
    part: &'s Part,
    space: &'s str,
    identity: String,
    toolchain: &'static str,
    base: Digest,
    rendering: Option<Rendering>,
}

fn is_withheld_emptying(conflict: &Conflict) -> bool {
    conflict.origin == Origin::Upload && conflict.is_whole() && conflict.from.is_empty()
}

/// What the source last supplied, unless the Unit has since been emptied for the lack of it.
fn last_supplied(state: &State) -> Option<&Digest> {
    let withheld = || state.conflicts.iter().find(|it| is_withheld_emptying(it)).map(|it| &it.base);
    state.upload.as_ref().map(|upload| &upload.base).filter(|base| !base.is_empty()).or_else(withheld)
}

pub struct Supplier<'s, 'w, 'c> {
    writer: &'s mut Writer<'w, 'c>,
    source: &'s str,
    space: &'s Space,
    namespace: &'s str,
    target: String,
    /// By identity, this source's Units that the bundle has not yet named.
    owned: BTreeMap<String, Unit>,
    /// By identity, the other Units that hold something which the bundle has too.
    foreign: HashMap<String, Vec<(Unit, bool)>>,
    actions: Vec<(String, Action)>,
    notes: Vec<String>,
}

impl<'s, 'w, 'c> Supplier<'s, 'w, 'c> {
    pub fn new(
        writer: &'s mut Writer<'w, 'c>,
        source: &'s str,
        space: &'s Space,
        namespace: &'s str,
        target: String,
        parts: &[Part],
    ) -> Result<Self> {
        let supplied: HashSet<&str> = parts.iter().map(|part| &*part.identity).collect();
        let matters = |upload: &Upload| upload.source == source || supplied.contains(&*upload.resource);
        let (mut owned, mut others) = (BTreeMap::new(), Vec::new());
        for unit in writer.session.units_by_source(&space.id, matters)? {
            match unit.state.upload.as_ref().filter(|upload| upload.source == source) {
                Some(upload) => _ = owned.insert(upload.resource.clone(), unit),
                None => others.push(unit),
            }
        }
        // An object that names no namespace is the same one under another `--namespace`.
        let lacking = Vec::from_iter(owned.keys().filter(|it| !supplied.contains(it.as_str())).cloned());
        for old in lacking {
            let unit: &Unit = &owned[&old];
            let Some(base) = last_supplied(&unit.state).filter(|_| unit.format() == Format::Kubernetes) else {
                continue;
            };
            let object =
                forelook_merge::parse(Format::Kubernetes, &writer.session.text(base)?)?.pop().unwrap_or_default();
            let identity = forelook_bundle::identity(&object, namespace);
            if unit.state.rendering.is_none() && supplied.contains(&*identity) && !owned.contains_key(&identity) {
                let moved = owned.remove(&old);
                owned.extend(moved.map(|unit| (identity, unit)));
            }
        }
        let new: HashSet<&str> =
            parts.iter().map(|part| &*part.identity).filter(|it| !owned.contains_key(*it)).collect();
        others.retain(|unit| !new.is_empty() && !unit.state.data.is_empty());
        writer.session.load_texts(others.iter().filter(|it| it.state.upload.is_none()).map(|unit| &unit.state.data))?;
        let mut foreign: HashMap<_, Vec<_>> = HashMap::default();
        for unit in others {
            let identities = match (&unit.state.upload, unit.format()) {
                (Some(upload), _) => vec![upload.resource.clone()],
                (None, Format::Kubernetes) => {
                    let objects = forelook_merge::parse(Format::Kubernetes, &writer.session.text(&unit.state.data)?)?;
                    objects.iter().map(|object| forelook_bundle::identity(object, namespace)).collect()
                }
                (None, _) => vec![format!("AppConfig/{}", unit.slug)],
            };
            let is_adoptable = unit.state.upload.is_none() && identities.len() == 1;
            for identity in identities.into_iter().filter(|it| new.contains(it.as_str())) {
                foreign.entry(identity).or_default().push((unit.clone(), is_adoptable));
            }
        }
        Ok(Self { writer, source, space, namespace, target, owned, foreign, actions: Vec::new(), notes: Vec::new() })
    }

    pub fn supply_all<'p>(&mut self, parts: &'p [Part], backing_space: &str) -> Result<Vec<Placed<'p>>> {
        let bases = Vec::from_iter(parts.iter().map(|part| self.writer.session.add_text(&part.text)));
        let changed = parts.iter().zip(&bases).filter_map(|(part, base)| {
            let state = &self.owned.get(&part.identity)?.state;
            state
                .upload
                .as_ref()
                .filter(|upload| upload.base != *base && upload.base != state.data)
                .map(|upload| [&upload.base, &state.data])
        });
        self.writer.session.load_texts(changed.flatten())?;
        // Slugs go to the workloads first, so that the order of the input does not decide them.
        let mut order = Vec::from_iter(parts.iter().zip(bases));
        order.sort_by_key(|(part, _)| (!matches!(part.kind, PartKind::Resource), &part.identity));
        let mut placed = Vec::new();
        for (part, base) in order {
            let at = |error: crate::Error| error.about(&format!("{}:{}", part.shown, part.line));
            placed.push(self.place(part, base, backing_space).map_err(at)?);
        }
        Ok(placed)
    }

    fn place<'p>(&mut self, part: &'p Part, base: Digest, backing_space: &str) -> Result<Placed<'p>> {
        let (own_space, identity) = (&*self.space.id, part.identity.clone());
        let supply =
            Supply { part, space: own_space, identity, toolchain: toolchain(part.format), base, rendering: None };
        let (unit, rendered) = match &part.kind {
            PartKind::Resource => (self.supply(supply)?, None),
            PartKind::AppConfig => (check_data(part.format, &part.text).and_then(|()| self.supply(supply))?, None),
            PartKind::ConfigMapData { arguments, template } => {
                let text = forelook_bundle::render_config_map(arguments, template, part.format, &part.text)
                    .map_err(invalid)?;
                let (base, template) = (self.writer.session.add_text(&text), self.writer.session.add_text(template));
                let identity = forelook_bundle::identity(&part.value, self.namespace);
                let rendering = Some(Rendering { arguments: arguments.clone(), template });
                let config_map =
                    Supply { identity, toolchain: toolchain(Format::Kubernetes), base, rendering, ..supply };
                (self.supply(supply)?, Some(self.supply(config_map)?))
            }
            PartKind::Entity { entity_type, .. } if matches!(entity_type.as_str(), "Space" | "Component") => {
                if backing_space.is_empty() {
                    return Err(invalid(format!("a {entity_type} document needs --backing-unit-space")));
                }
                let space = self.writer.session.space(backing_space)?.id;
                // One Space may back the documents of many.
                let identity = format!("Entity/{entity_type}/{}", self.space.slug);
                let is_it = |it: &Unit| {
                    it.state.upload.as_ref().is_some_and(|it| it.source == self.source && it.resource == identity)
                };
                let earlier = self.writer.session.all::<UnitFields>(&space)?.into_iter().find(is_it);
                self.owned.extend(earlier.map(|unit| (identity.clone(), unit)));
                (self.supply(Supply { space: &space, identity, toolchain: "ConfigHub/YAML", ..supply })?, None)
            }
            PartKind::Entity { .. } => (self.supply(Supply { toolchain: "ConfigHub/YAML", ..supply })?, None),
        };
        Ok(Placed { part, unit, rendered })
    }

    fn supply(&mut self, supply: Supply) -> Result<Unit> {
        let mut upload = Upload {
            source: self.source.into(),
            resource: supply.identity.clone(),
            file: supply.part.file.clone(),
            base: Digest::default(),
        };
        let (mut unit, action) = match self.owned.remove(&supply.identity) {
            None => self.adopt_or_create(&supply, &upload)?,
            Some(unit) => {
                let (state, last) = (&unit.state, unit.state.upload.as_ref().map(|upload| &upload.base));
                let action = match () {
                    () if last == Some(&supply.base) && state.rendering == supply.rendering => Action::Unchanged,
                    () if last.is_some_and(Digest::is_empty) && state.data.is_empty() => Action::Revive,
                    () => Action::Update,
                };
                (unit, action)
            }
        };
        self.actions.push((unit.id.clone(), action));
        if action == Action::Unchanged {
            return Ok(unit);
        }
        if unit.toolchain_type != supply.toolchain {
            let message =
                format!("the Unit {} is {}, and cannot become {}", unit.slug, unit.toolchain_type, supply.toolchain);
            return Err(refused(format!("{message}; give the file another name")));
        }
        let mut state = match action {
            // Its Link renders it, from data that may have edits.
            Action::Revive if supply.rendering.is_some() => self.revived(&unit, &Digest::default())?,
            _ if supply.rendering.is_some() && (unit.state.rendering.is_some() || unit.state.data.is_empty()) => {
                unit.state.clone()
            }
            Action::Create => State { data: supply.base.clone(), ..State::default() },
            Action::Revive => self.revived(&unit, &supply.base)?,
            _ => {
                let mut wanted_again = unit.clone();
                wanted_again.state.conflicts.retain(|it| !is_withheld_emptying(it));
                self.writer.merged_source(&wanted_again, last_supplied(&unit.state), &supply.base, Origin::Upload)?
            }
        };
        upload.base = supply.base;
        (state.upload, state.rendering) = (Some(upload), supply.rendering);
        self.writer.write(&mut unit, state)?;
        Ok(unit)
    }

    fn adopt_or_create(&mut self, supply: &Supply, upload: &Upload) -> Result<(Unit, Action)> {
        let mut holders = self.foreign.remove(&supply.identity).unwrap_or_default();
        if let Some(at) =
            holders.iter().position(|(unit, is_adoptable)| *is_adoptable && unit.toolchain_type == supply.toolchain)
        {
            return Ok((holders.swap_remove(at).0, Action::Adopt));
        }
        let (session, part) = (&mut *self.writer.session, supply.part);
        let slug = match &part.kind {
            _ if supply.rendering.is_some() => session
                .free_slug::<UnitFields>(supply.space, &format!("{}-rendered", part.value["metadata"]["name"].text())),
            PartKind::Entity { entity_type, .. } if supply.identity != part.identity => session
                .free_slug::<UnitFields>(supply.space, &format!("{}-{}", self.space.slug, entity_type.to_lowercase())),
            _ => session.first_free::<UnitFields>(supply.space, part.slugs(self.namespace)),
        }?;
        let is_deployed = supply.toolchain == toolchain(Format::Kubernetes);
        let twins = holders.iter().filter(|_| is_deployed);
        self.notes.extend(
            twins.map(|(other, _)| format!("the Unit {} holds {} too, as {slug} does", other.slug, supply.identity)),
        );
        // Even its first revision is this source's, so that undoing the upload does not leave a stray.
        let state = State { upload: Some(upload.clone()), ..State::default() };
        let target = if is_deployed { self.target.clone() } else { String::new() };
        let fields = UnitFields { toolchain_type: supply.toolchain.into(), target, state, ..UnitFields::default() };
        Ok((self.writer.create(supply.space, &slug, fields), Action::Create))
    }

    /// The edits that the emptying put aside can now be told apart, path by path.
    fn revived(&mut self, unit: &Unit, incoming: &Digest) -> Result<State> {
        let mut state = self.writer.merged(unit, Some(&Digest::default()), incoming, Origin::Upload)?;
        for conflict in std::mem::take(&mut state.conflicts) {
            match conflict.origin == Origin::Emptied && conflict.is_whole() {
                true => state.conflicts.extend(self.writer.session.edits_in(unit.format(), &conflict)?),
                false => state.conflicts.push(conflict),
            }
        }
        Ok(state)
    }

    /// Empties the Units whose resources the bundle no longer has.
    pub fn empty_the_rest(&mut self) -> Result<()> {
        // The documents of other Spaces are theirs to drop.
        let is_backing = |identity: &str| described_space(identity).is_some_and(|slug| slug != self.space.slug);
        let gone =
            Vec::from_iter(std::mem::take(&mut self.owned).into_iter().filter(|(identity, _)| !is_backing(identity)));
        for (_, mut unit) in gone {
            let Some((upload, base)) = unit.state.upload.clone().zip(last_supplied(&unit.state)) else { continue };
            let (mut state, nothing) = (unit.state.clone(), Digest::default());
            let unedited = self.writer.unedited(&unit, base)?;
            let conflict = |reason: &str, origin, from: &Digest| Conflict {
                reason: reason.into(),
                origin,
                from: from.clone(),
                base: unedited.clone(),
                ..Conflict::default()
            };
            let obstacle = self.writer.obstacle(&unit, &nothing, Origin::Upload)?;
            // Whatever is written makes it an update.
            let action = if obstacle.is_some() { Action::Unchanged } else { Action::Empty };
            if let Some(guard) = obstacle {
                state.conflicts.retain(|it| it.origin != Origin::Upload);
                state
                    .conflicts
                    .push(Conflict { guard: guard.reason(), ..conflict("Guarded", Origin::Upload, &nothing) });
            } else {
                // Those of an earlier emptying are edits that still wait.
                state.conflicts.retain(|it| it.origin == Origin::Emptied);
                if state.data != unedited {
                    state.conflicts.push(conflict("DeleteShadowed", Origin::Emptied, &state.data));
                }
                (state.data, state.rendering) = (nothing.clone(), None);
            }
            state.upload = Some(Upload { base: nothing, ..upload });
            self.writer.write(&mut unit, state)?;
            self.actions.push((unit.id, action));
        }
        Ok(())
    }

    /// Each Unit's ID with its action, and the notes.
    pub fn finish(self) -> (Vec<(String, Action)>, Vec<String>) {
        (self.actions, self.notes)
    }
}
