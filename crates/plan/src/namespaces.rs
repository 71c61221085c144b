//! The namespaces that new objects go into.

use std::collections::{BTreeMap, BTreeSet};

use forelook_object::{ObjectId, Producer};

use crate::assess::Case;
use crate::catalogue::Catalogue;
use crate::notes::Notes;

/// Those that Helm creates for a release.
pub fn made_by_helm<'c>(cases: &[Case<'c>]) -> BTreeSet<&'c str> {
    let specs = cases.iter().map(|case| &case.target.producer.declaration.value["spec"]);
    let creating = specs.filter(|spec| spec["install"]["createNamespace"].is_true());
    creating.map(|spec| spec["targetNamespace"].text()).collect()
}

/// It is no refusal, since a flag such as `--create-namespace` or another repository may yet make the namespace.
pub fn warn_of_absent(catalogue: &Catalogue, producers: &[Producer], cases: &[Case], notes: &mut Notes) {
    let created = cases.iter().filter(|case| case.live.is_none()).map(|case| case.target);
    let mut needed: BTreeMap<&str, _> = created.map(|target| (target.id.namespace.as_str(), target)).rev().collect();
    let objects = producers.iter().flat_map(|producer| producer.objects.iter()).map(|object| &object.value);
    let rendered = objects.filter(|it| it["kind"].text() == "Namespace").map(|it| it["metadata"]["name"].text());
    let inhabited = cases.iter().filter(|case| case.live.is_some()).map(|case| case.target.id.namespace.as_str());
    for known in rendered.chain(inhabited).chain(made_by_helm(cases)).chain([""]) {
        needed.remove(known);
    }
    needed.retain(|_, target| !target.is_anonymous());
    let ids = Vec::from_iter(needed.keys().map(|name| ObjectId::new("", "Namespace", "", name)));
    for (target, _) in needed.values().zip(catalogue.read_ids(&ids)).filter(|(_, found)| *found == Ok(None)) {
        notes.warn("NoNamespace", &target.shown, "its namespace does not exist, and nothing in the plan creates it");
    }
}
