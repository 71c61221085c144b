//! What has been read of the cluster, and what that says of each rendered object.

use foldhash::{HashMap, HashSet};
use forelook_object::{ObjectId, Role};
use forelook_yaml::Value;

use crate::apply::Type;
use crate::assess::Case;
use crate::catalogue::{Catalogue, Documents, Request};
use crate::notes::Notes;
use crate::records::{Record, Records};
use crate::release::Action;
use crate::target::{Target, real_id};
use crate::veil::scrubbed;

pub struct Survey<'s> {
    pub catalogue: &'s Catalogue<'s>,
    pub records: Records,
    pub actions: HashMap<&'s ObjectId, Action>,
    /// Each object that is rendered or on record.
    pub live: HashMap<ObjectId, Result<Option<Value>, String>>,
    documents: Documents,
    field_manager: Option<&'s str>,
}

impl<'s> Survey<'s> {
    pub fn read(
        catalogue: &'s Catalogue<'s>,
        field_manager: Option<&'s str>,
        records: Records,
        actions: HashMap<&'s ObjectId, Action>,
        targets: [&[Target]; 2],
    ) -> Self {
        let targets = || targets.into_iter().flatten().filter(|target| !target.is_hook());
        let desired = targets().filter(|it| !it.is_anonymous());
        let desired = desired.map(|it| (&it.id, it.api_version(), &it.object.value["metadata"]["labels"]));
        let applied = records.values().flat_map(|record| &record.applied);
        let applied = applied.map(|(id, (version, object))| (id, version.as_str(), &object["metadata"]["labels"]));
        let mut seen = HashSet::default();
        let requests: Vec<Request> = desired.chain(applied).filter(|(id, ..)| seen.insert(*id)).collect();
        let (found, documents) = std::thread::scope(|scope| {
            let documents = scope.spawn(|| catalogue.documents(targets().map(|it| (&it.id, it.api_version()))));
            (catalogue.read(&requests), documents.join().unwrap_or_default())
        });
        let live = requests.iter().map(|(id, ..)| (*id).clone()).zip(found).collect();
        Self { catalogue, records, actions, live, documents, field_manager }
    }

    /// An error is why the object cannot be compared, and `None` that it has no part in the plan.
    pub fn case<'c>(&'c self, target: &'c Target<'c>) -> Result<Option<Case<'c>>, String> {
        static NO_RECORD: Record = Record::NONE;
        let record = self.records.get(&real_id(target.producer)).unwrap_or(&NO_RECORD);
        let action = self.actions.get(&target.producer.id).copied().unwrap_or(Action::Apply);
        let live = match target.object.role {
            Role::Hook if record.unreadable.is_some() => return Ok(None),
            Role::Hook => record.hooks.get(&target.id),
            _ => self.live.get(&target.id).unwrap_or(&Ok(None)).as_ref().map_err(Clone::clone)?.as_ref(),
        };
        let (id, api_version) = (&target.id, target.api_version());
        let of_type =
            if target.is_hook() { Ok(Type::any()) } else { self.catalogue.type_of(id, api_version, &self.documents) };
        let of_type = if live.is_some() { of_type? } else { of_type.unwrap_or(Type::any()) };
        let (is_served, manager) = (self.catalogue.is_served(id, api_version), self.manager(&target.producer.id));
        Ok(Some(Case { target, live, of_type, is_served, manager, record, action }))
    }

    fn manager(&self, producer: &ObjectId) -> &str {
        self.field_manager.unwrap_or(match producer.kind.as_str() {
            "Kustomization" => "kustomize-controller",
            "HelmRelease" => "helm-controller",
            "Manifest" if producer.group.is_empty() => "kubectl",
            "Manifest" => "tazuna",
            _ => "flux-operator",
        })
    }

    /// An object whose name is not known is left out, unless its producer is new and so must create it.
    pub fn cases<'c>(&'c self, targets: &'c [Target<'c>], notes: &mut Notes) -> Vec<Case<'c>> {
        let mut cases = Vec::new();
        for target in targets {
            let Target { id, producer, .. } = target;
            let is_new = || producer.id.kind != "Manifest" && self.records[&real_id(producer)].applied.is_empty();
            if target.is_anonymous() && !id.name.is_empty() && !is_new() {
                let message = format!("the name of its {} is not known here, so that is left out", id.kind);
                if !target.is_hook() {
                    notes.warn("Unknown", &producer.id, &message);
                }
                continue;
            }
            match self.case(target) {
                Ok(case) => cases.extend(case),
                Err(why) => _ = notes.observed.unchecked.insert(target.shown.clone(), scrubbed(&why, &target.object)),
            }
        }
        cases
    }
}
