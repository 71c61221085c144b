//! `--server-side`: lets the server's dry run correct the predictions.

use std::collections::BTreeSet;

use forelook_cluster::{Apply, ErrorKind};
use forelook_diff::ConsequenceKind;
use forelook_object::ObjectId;

use crate::assess::{Assessment, Case};
use crate::catalogue::{CRD, Catalogue};
use crate::namespaces::made_by_helm;
use crate::veil::scrubbed;

/// Gives the objects whose dry run failed through no fault of theirs, each with the reason.
pub fn confirm(catalogue: &Catalogue, cases: &[Case], assessments: &mut [Assessment]) -> Vec<(ObjectId, String)> {
    let changed = || cases.iter().zip(&*assessments).filter(|(_, assessment)| assessment.is_change());
    let created = changed().filter(|(case, _)| case.live.is_none() && case.target.id.kind == "Namespace");
    let mut new_namespaces: BTreeSet<&str> = created.map(|(case, _)| case.target.id.name.as_str()).collect();
    let crds = changed().map(|(case, _)| &case.target.id).filter(|id| id.kind == CRD);
    let new_crds: BTreeSet<&str> = crds.map(|id| id.name.as_str()).collect();
    new_namespaces.extend(made_by_helm(cases));

    let bodies: Vec<_> = assessments.iter_mut().map(|assessment| assessment.body.take()).collect();
    let (mut sent, mut applies) = (Vec::new(), Vec::new());
    for ((case, assessment), body) in cases.iter().zip(assessments).zip(&bodies) {
        let Some(object) = body else {
            assessment.remark.iter_mut().for_each(|why| *why = format!("not checked by the server: {why}"));
            continue;
        };
        let id = &case.target.id;
        let has_new_crd = catalogue.incoming(id).is_some_and(|crd| new_crds.contains(crd["metadata"]["name"].text()));
        match catalogue.client.resource(case.target.api_version(), &id.kind) {
            _ if has_new_crd => {
                assessment.remark = Some("not checked by the server: its CRD is part of this plan".into())
            }
            Some(resource) if resource.is_namespaced != id.namespace.is_empty() => {
                applies.push(Apply { resource, object, manager: case.manager });
                sent.push((case, assessment));
            }
            _ => {}
        }
    }
    let mut unchecked = Vec::new();
    for ((case, assessment), answer) in sent.into_iter().zip(catalogue.client.dry_run_all(&applies)) {
        let target = case.target;
        match answer.as_ref().map_err(|error| (&error.kind, &error.message)) {
            Ok(object) => {
                *assessment = case.assess(Some(object));
                assessment.consequences.retain(|consequence| consequence.kind != ConsequenceKind::Invalid);
            }
            Err((ErrorKind::NotFound, _)) if new_namespaces.contains(target.id.namespace.as_str()) => {
                assessment.remark = Some("not checked by the server: its namespace is yet to be created".into());
            }
            Err((ErrorKind::NotFound | ErrorKind::Rejected, message)) => {
                assessment.consequences.retain(|consequence| consequence.kind != ConsequenceKind::Invalid);
                assessment.consequences.push(case.refusal(std::slice::from_ref(message)));
            }
            Err((ErrorKind::Forbidden, _)) => {
                let why =
                    "its dry run is forbidden, since that needs the right to make this change; it is only predicted";
                unchecked.push((target.shown.clone(), why.into()));
            }
            Err((_, message)) => unchecked.push((target.shown.clone(), scrubbed(message, &target.object))),
        }
    }
    unchecked
}
