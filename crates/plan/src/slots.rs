//! Each object as the cluster has it, as the base would leave it, and as the head will.

use foldhash::{HashMap, HashSet};
use forelook_object::{ObjectId, State};
use forelook_render::kinds;
use forelook_yaml::{Map, Value};
use rayon::prelude::*;

use crate::assess::{Assessment, Case};
use crate::notes::Notes;
use crate::release::Action;
use crate::secrets::{self, Secrets};
use crate::survey::Survey;
use crate::target::{Target, real_id};
use crate::{Input, apply};

/// Each side has the object with the producer that applies it.
pub struct Slot<'s> {
    id: &'s ObjectId,
    pub live: Option<(&'s ObjectId, Value)>,
    pub base: Option<(&'s Target<'s>, Value)>,
    pub head: Option<(&'s Target<'s>, Value)>,
    /// Whether its name is known to hold a secret although no render says so.
    pub has_secret_name: bool,
}

impl Slot<'_> {
    fn is_change(&self) -> bool {
        self.live.as_ref().map(|it| &it.1) != self.head.as_ref().map(|it| &it.1)
    }
}

/// A live object is listed under the producer that applied it, so that a move shows as one.
pub fn rendered<'c>(survey: &'c Survey, cases: &[Case<'c>], assessments: Vec<Assessment>) -> Vec<Slot<'c>> {
    let desired: HashSet<_> = cases.iter().map(|case| (real_id(case.target.producer), &case.target.id)).collect();
    let applied = survey.records.iter().flat_map(|(owner, record)| record.applied.keys().map(move |id| (id, owner)));
    let left: HashMap<_, _> = applied.filter(|(id, owner)| !desired.contains(&((*owner).clone(), *id))).collect();
    let slot = |(case, Assessment { before, after, .. }): (&Case<'c>, Assessment)| {
        let (target, id) = (case.target, &case.target.id);
        let former = left.get(id).copied().filter(|_| !target.is_hook() && !case.record.applied.contains_key(id));
        let live = before.map(|before| (former.unwrap_or(&target.producer.id), before));
        Slot { id, live, has_secret_name: false, base: None, head: after.map(|after| (target, after)) }
    };
    cases.iter().zip(assessments).map(slot).collect()
}

/// What is on record, still exists, and is rendered no more. What has `moved` is rendered outside the plan.
pub fn dropped<'c>(survey: &'c Survey, head: &[Target], moved: &HashSet<ObjectId>, notes: &mut Notes) -> Vec<Slot<'c>> {
    let desired: HashSet<_> = head.iter().filter(|it| !it.is_hook()).map(|target| &target.id).collect();
    let anonymous = head.iter().filter(|target| target.is_anonymous() && !target.is_hook());
    let anonymous: HashSet<_> = anonymous.map(|it| (real_id(it.producer), it.id.kind.clone())).collect();
    let mut slots = Vec::new();
    for (owner, record) in &survey.records {
        notes.observed.unchecked.extend(record.unreadable.clone().map(|why| (owner.clone(), why)));
        let is_dropped =
            |id: &&ObjectId| !desired.contains(id) && !anonymous.contains(&(owner.clone(), id.kind.clone()));
        for id in record.applied.keys().filter(is_dropped) {
            // Flux prunes only what still bears its labels.
            let is_owned = |live: &Value| {
                owner.kind != "Kustomization" || kinds::owner(live, &owner.group, &owner.kind).as_ref() == Some(owner)
            };
            match &survey.live[id] {
                _ if moved.contains(id) => {
                    notes.warn(
                        "Skipped",
                        owner,
                        &format!("a {} of its moves to a producer in another namespace", id.kind),
                    );
                }
                Err(why) => _ = notes.observed.unchecked.insert(id.clone(), why.clone()),
                Ok(Some(live)) if is_owned(live) => {
                    if let Some(Action::None(reason)) = survey.actions.get(owner) {
                        notes.observed.caveats.insert(id.clone(), format!("not applied: {reason}"));
                    }
                    slots.push(Slot {
                        id,
                        live: Some((owner, apply::stripped(live))),
                        has_secret_name: false,
                        base: None,
                        head: None,
                    });
                }
                Ok(_) => {}
            }
        }
    }
    slots
}

/// Fills in what applying the base would make of each object.
pub fn add_base<'c>(survey: &'c Survey, slots: &mut [Slot<'c>], base: &'c [Target<'c>]) {
    let mut by_id: HashMap<_, Vec<&Target>> = HashMap::default();
    base.iter().for_each(|target| by_id.entry((&target.id, target.is_hook())).or_default().push(target));
    slots.par_iter_mut().for_each(|slot| {
        let head = slot.head.as_ref();
        let Some(all) = by_id.get(&(slot.id, head.is_some_and(|(it, _)| it.is_hook()))) else { return };
        let is_beside = |old: &&&Target| head.is_some_and(|(new, _)| new.producer.id == old.producer.id);
        let old = *all.iter().find(is_beside).unwrap_or(&all[0]);
        let case = || survey.case(old).ok().flatten();
        let value = match (slot.live.as_ref().map(|(_, live)| live), head) {
            (_, Some((new, after))) if new.object.value == old.object.value => Some(after.clone()),
            (Some(live), None) => Some(live.clone()),
            (Some(live), Some((_, head))) if live == head => Some(live.clone()),
            (Some(live), Some((_, head))) => case().and_then(|case| {
                let after = case.assess(None).after?;
                let base = if old.is_hook() { after } else { apply::comparable(&after, case.of_type) };
                Some(without_the_change(live, &base, head))
            }),
            (None, _) => case().and_then(|case| case.assess(None).after),
        };
        slot.base = value.map(|value| (old, value));
    });
}

/// What applying the base gives, less the drift that the head has no need to undo.
fn without_the_change(live: &Value, base: &Value, head: &Value) -> Value {
    match (live, base, head) {
        _ if live == head => live.clone(),
        _ if live == base || base == head => base.clone(),
        (Value::Map(_), Value::Map(_), Value::Map(_)) => {
            let keys = [live, base, head].into_iter().flat_map(Value::entries).map(|(key, _)| key);
            let fields = keys.map(|key| (key.clone(), without_the_change(&live[key], &base[key], &head[key])));
            fields.filter(|(key, value)| !value.is_null() || base.get(key) == Some(value)).collect::<Map>().into()
        }
        (Value::List(live), Value::List(base), Value::List(head))
            if live.len() == base.len() && base.len() == head.len() =>
        {
            live.iter().zip(base).zip(head).map(|((live, base), head)| without_the_change(live, base, head)).collect()
        }
        _ => base.clone(),
    }
}

/// Keeps the secret values in live objects from being shown as old ones.
pub fn protect_secrets(survey: &Survey, input: &Input, slots: &mut [Slot], notes: &mut Notes) {
    let changed = slots.iter().filter(|slot| slot.is_change()).filter_map(|slot| slot.live.as_ref());
    let mut secrets = Secrets::behind(changed.map(|(_, live)| live), survey.catalogue, &survey.records);
    secrets.values.extend(input.secrets.iter().cloned());
    // Only the base's render can say which fields were decrypted, looked up or generated.
    let failed = input.base.iter().flatten().filter(|it| matches!(it.state, State::Failed(_) | State::Blocked(_)));
    let failed: HashSet<_> = failed.map(real_id).collect();
    for (id, record) in survey.records.iter().filter(|(id, _)| input.lacks_base || failed.contains(*id)) {
        if id.kind == "HelmRelease" || record.live.as_ref().is_some_and(|it| !it["spec"]["decryption"].is_null()) {
            secrets.opaque.insert(id.clone());
        }
    }
    for Slot { id, live, base, head, has_secret_name } in slots.iter_mut().filter(|slot| slot.is_change()) {
        *has_secret_name = head.is_none() && secrets.is_in_name(&id.name);
        let Some((owner, live)) = live.as_mut().filter(|(_, live)| id.kind != "Secret" && secrets.might_miss(live))
        else {
            continue;
        };
        let mut identity = live.clone();
        let is_identity = |key: &str| ["apiVersion", "kind"].contains(&key) || (key == "metadata" && head.is_none());
        identity.make_map().retain(|key, _| is_identity(key));
        let public = [head.as_ref().map(|it| &it.1), base.as_ref().map(|it| &it.0.object.value), Some(&identity)];
        secrets::withhold(live, &Vec::from_iter(public.into_iter().flatten()));
        notes.warn("Withheld", owner, "old values are withheld, since it is not known which of them are secret");
    }
    notes.observed.secrets = secrets.values;
}
