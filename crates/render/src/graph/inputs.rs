//! What a step may ask about its cluster. Every question is recorded.

use std::collections::BTreeMap;

use forelook_object::{Failure, Object, ObjectId, Secrecy};
use forelook_yaml::Value;

use super::data::{Data, entries, merged};
use super::index::{Provided, Standing, is_among};
use super::run::Context;
use super::world::World;
use crate::secrecy::{altered, is_placeholder, placeholder};
use crate::{Options, Renderer, Warning};

/// What a source tells the host that it is fetched from.
const ADDRESS_FIELDS: [&str; 8] = ["url", "ref", "endpoint", "bucketName", "region", "prefix", "chart", "version"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Optional,
    Required,
}

impl Need {
    pub fn of(reference: &Value) -> Self {
        if reference["optional"].is_true() { Self::Optional } else { Self::Required }
    }
}

/// The questions that a step asked, and what came of them.
#[derive(Debug, Default)]
pub(crate) struct Lookups {
    /// An identity without a name stands for all objects of its kind in its namespace, or with none, anywhere.
    pub asked: Vec<ObjectId>,
    pub absent: Vec<(ObjectId, Need)>,
    pub warnings: Vec<Warning>,
    /// Whether something came from outside the repository, and so must stay out of the disk cache.
    pub used_supplied: bool,
    pub exposure: Exposure,
    /// What the cluster has yet to be asked for.
    pub awaited: Vec<ObjectId>,
    /// What the cluster did not let be read, and why.
    pub unreadable: Vec<(ObjectId, String)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exposure {
    #[default]
    None,
    /// Some answers were secret, and asking again with [`Inputs::alters_secrets`] gives others.
    Traceable,
    Untraceable,
}

pub(crate) struct Inputs<'w> {
    pub world: &'w World,
    pub renderer: &'w Renderer,
    pub alters_secrets: bool,
    pub lookups: Lookups,
}

impl<'w> Inputs<'w> {
    pub fn options(&self) -> &'w Options {
        &self.world.cluster.options
    }

    pub fn warn(&mut self, code: &'static str, message: String) {
        self.lookups.warnings.push(Warning::new(code, message));
    }

    /// The object, or its other form while secrets are being traced.
    pub fn view<'o>(&mut self, object: &'o Object) -> &'o Value {
        let (exposure, other) = match &object.secrecy {
            Secrecy::None => (Exposure::None, None),
            Secrecy::DiffersFrom(other) => (Exposure::Traceable, Some(other)),
            Secrecy::Whole => (Exposure::Untraceable, None),
        };
        self.lookups.exposure = self.lookups.exposure.max(exposure);
        other.filter(|_| self.alters_secrets).unwrap_or(&object.value)
    }

    fn find(&mut self, id: &ObjectId, need: Option<Need>) -> (Option<&'w Provided>, Option<&'w Value>) {
        self.lookups.asked.push(id.clone());
        let found = (self.world.index.get(id), self.options().supplied.get(id));
        if let ((None, None), Some(need)) = (found, need) {
            self.lookups.absent.push((id.clone(), need));
        }
        found
    }

    /// An object of the repository or a supplied one. Without a `need`, its absence is nothing to wait for.
    pub fn object(&mut self, id: &ObjectId, need: Option<Need>) -> Option<&'w Value> {
        let (provided, supplied) = self.find(id, need);
        provided.map(|provided| self.view(&provided.object)).or(supplied)
    }

    /// Every object of the kind of `pattern` in its namespace.
    pub fn all(&mut self, pattern: ObjectId) -> Vec<&'w Value> {
        let supplied = self.options().supplied.iter().filter(|(id, _)| is_among(id, &pattern));
        let mut found: BTreeMap<_, _> = supplied.collect();
        found.extend(self.world.index.matching(&pattern).map(|(id, provided)| (id, self.view(&provided.object))));
        self.lookups.asked.push(pattern);
        found.into_values().collect()
    }

    /// For the few plans that depend on a download. Refused if a secret went into where one of `sources` points.
    pub fn context_for(&self, sources: &[ObjectId]) -> Result<Context<'w>, Failure> {
        let is_secret = |object: &Object| match &object.secrecy {
            Secrecy::None => false,
            Secrecy::DiffersFrom(other) => {
                ADDRESS_FIELDS.iter().any(|field| other["spec"][field] != object.value["spec"][field])
                    || other["status"] != object.value["status"]
            }
            Secrecy::Whole => true,
        };
        match sources.iter().filter_map(|id| self.world.index.get(id)).any(|provided| is_secret(&provided.object)) {
            true => Err(crate::failure("its source's address holds a secret value, so it is not fetched")),
            false => Ok(self.renderer.context(&self.world.revision)),
        }
    }

    /// Where an absent input was looked for.
    pub fn nowhere(&self) -> &'static str {
        if self.renderer.live.is_some() { "in neither the repository nor the cluster" } else { "not in the repository" }
    }

    /// The cluster's copy of an object, in a plan, once the cluster has been asked.
    pub fn live_object(&mut self, id: &ObjectId) -> Option<&'w Value> {
        self.renderer.live.as_ref()?;
        self.lookups.asked.push(id.clone());
        match self.world.from_cluster.get(id) {
            Some(Ok(found)) => return found.as_ref(),
            Some(Err(why)) => self.lookups.unreadable.push((id.clone(), why.clone())),
            None => self.lookups.awaited.push(id.clone()),
        }
        None
    }

    /// One value of the cluster's copy of a ConfigMap or Secret that the repository has encrypted.
    pub fn live_entry(&mut self, id: &ObjectId, key: &str) -> Option<String> {
        let text = entries(self.live_object(id)?).remove(key)?;
        self.lookups.exposure = self.lookups.exposure.max(Exposure::Traceable);
        Some(if self.alters_secrets { altered(text.text()).into() } else { text.text().into() })
    }

    /// The data of a ConfigMap or Secret, to be used in a render.
    pub fn data(&mut self, id: &ObjectId, need: Need) -> Option<Data> {
        let (provided, mut supplied) = self.find(id, Some(need));
        let is_lacking = provided.is_none_or(|it| it.standing == Standing::Promised || it.object.rerolled.is_some());
        if is_lacking && supplied.is_none_or(|it| entries(it).values().all(|value| is_placeholder(value.text()))) {
            // What the repository has dropped is about to be pruned.
            let live = self.live_object(id).filter(|live| provided.is_some() || !self.world.has_applied(live));
            if live.is_some() || self.lookups.unreadable.iter().any(|(unread, _)| unread == id) {
                self.lookups.absent.retain(|(absent, _)| absent != id);
                match (provided, live) {
                    (None, None) => return Some(Data { is_open: true, ..Data::default() }),
                    (None, Some(live)) if entries(live).is_empty() => return Some(Data::default()),
                    _ => supplied = live,
                }
            }
        }
        self.lookups.used_supplied |= supplied.is_some();
        // Where it is not known which values are secret, all are, as in a Secret.
        let is_whole = provided.is_some_and(|provided| provided.object.secrecy == Secrecy::Whole);
        let seen = provided.map(|Provided { standing, object, .. }| {
            (*standing, if is_whole { &object.value } else { self.view(object) })
        });
        let rerolled = provided.and_then(|it| Some([&it.object.value, it.object.rerolled.as_ref()?].map(entries)));
        let mut data = merged(seen, supplied)?;
        if let Some([own, other]) = rerolled {
            let live = supplied.map(entries).unwrap_or_default();
            for (key, value) in data.entries.iter_mut().filter(|(key, _)| own.get(key) != other.get(key)) {
                *value = live.get(key).cloned().unwrap_or_else(|| placeholder(key).into());
            }
        }
        data.is_open &= supplied.is_none_or(|it| it["metadata"]["uid"].is_null()) || self.renderer.live.is_none();
        if id.kind == "Secret" || is_whole {
            for (_, value) in data.entries.iter_mut().filter(|(_, value)| !is_placeholder(value.text())) {
                self.lookups.exposure = self.lookups.exposure.max(Exposure::Traceable);
                if self.alters_secrets {
                    *value = altered(value.text()).into();
                }
            }
        }
        Some(data)
    }

    /// The readable keys of a Secret that only opens a source. Supplied ones are given only with `trusts_supplied`.
    pub fn credentials(&mut self, id: &ObjectId, trusts_supplied: bool) -> Option<Data> {
        let (provided, mut supplied) = self.find(id, None);
        // A supplied value can reach a Secret of the repository through a variable or a chart's `lookup`.
        if !trusts_supplied && provided.is_some_and(|provided| provided.object.secrecy != Secrecy::None) {
            return Some(Data { is_open: true, ..Data::default() });
        }
        let mut provided = provided.map(|provided| (provided.standing, &provided.object.value));
        let is_complete = |data: Data| !data.is_open && !data.entries.values().any(crate::secrecy::holds_placeholder);
        if trusts_supplied
            && !merged(provided, supplied).is_some_and(is_complete)
            && let Some(live) = self.live_object(id)
        {
            (provided, supplied) = (None, Some(live));
        }
        let mut data = merged(provided, supplied.filter(|_| trusts_supplied))?;
        let count = data.entries.len();
        data.entries.retain(|_, value| !crate::secrecy::holds_placeholder(value));
        data.is_open |= data.entries.len() < count;
        Some(data)
    }
}
