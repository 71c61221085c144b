//! All that a plan says besides which fields change.

use std::collections::BTreeMap;

use foldhash::HashSet;
use forelook_diff::{Consequence, ConsequenceKind, Observed, Warning};
use forelook_object::ObjectId;

use crate::assess::{Assessment, Case};
use crate::catalogue::Catalogue;
use crate::release::Action;
use crate::target::Target;
use crate::veil::scrubbed;

#[derive(Default)]
pub struct Notes {
    pub observed: Observed,
    warnings: Vec<Warning>,
}

impl Notes {
    pub fn warn(&mut self, code: &str, subject: &ObjectId, message: &str) {
        self.warnings.push(Warning { code: code.into(), message: format!("{subject}: {message}") });
    }

    pub fn add_findings(&mut self, catalogue: &Catalogue, cases: &[Case], assessments: &[Assessment]) {
        let mut idle: BTreeMap<_, Vec<ObjectId>> = BTreeMap::new();
        let mut rendered = HashSet::default();
        for (case, assessment) in cases.iter().zip(assessments) {
            let Target { id, shown, object, producer, .. } = case.target;
            if producer.id.kind == "Manifest" {
                if !rendered.insert((&producer.id, id)) {
                    self.warn("DuplicateDocument", &producer.id, &format!("it has {shown} twice, and the last counts"));
                }
                if let Some(other) = case.other_applier() {
                    let advice = format!(
                        "{other} applied some of its objects, so fields that {other} would remove are not shown; --field-manager {other} shows them"
                    );
                    self.warn("OtherManager", &producer.id, &advice);
                }
            }
            let paths = Vec::from_iter(assessment.unknown.iter().map(ToString::to_string));
            let unknown = (!paths.is_empty()).then(|| ("Unknown", format!("not known here: {}", paths.join(", "))));
            for (code, message) in assessment.warnings.iter().chain(&unknown) {
                self.warn(code, shown, &scrubbed(message, object));
            }
            self.observed.consequences.extend(assessment.consequences.iter().cloned());
            self.observed.remarks.extend(assessment.remark.clone().map(|remark| (shown.clone(), remark)));
            if case.live.is_none() && !case.target.is_hook() {
                if catalogue.is_namespaced(id) == Some(true) && id.namespace.is_empty() {
                    self.observed.consequences.push(case.refusal(&["it has no namespace".into()]));
                }
                if let Some(crd) = catalogue.incoming(id).filter(|_| catalogue.resource(id, "").is_none()) {
                    let remark = format!("its CRD {} is yet to be created", crd["metadata"]["name"].text());
                    self.observed.remarks.entry(shown.clone()).or_insert(remark);
                }
            }
            if let (Action::None(reason), true) = (case.action, assessment.is_change()) {
                self.observed.caveats.insert(shown.clone(), format!("not applied: {reason}"));
                idle.entry((&producer.id, reason)).or_default().push(shown.clone());
            }
        }
        for ((release, reason), subjects) in idle {
            let message = format!("{release} differs from the cluster, and Flux will leave it so: {reason}");
            self.observed
                .consequences
                .push(Consequence { subjects, ..Consequence::new(ConsequenceKind::NotApplied, release, message) });
        }
    }

    pub fn finish(mut self) -> (Observed, Vec<Warning>) {
        self.warnings.sort_by(|a, b| (&a.code, &a.message).cmp(&(&b.code, &b.message)));
        self.warnings.dedup();
        (self.observed, self.warnings)
    }
}
