//! One object: what the cluster has, what it would have, and what is to be said of that.

use forelook_diff::{Consequence, ConsequenceKind, reason_passed_over};
use forelook_object::{FieldPath, Role};
use forelook_yaml::Value;

use crate::apply::{self, Applier, Type};
use crate::findings;
use crate::records::Record;
use crate::release::Action;
use crate::target::{FLUX_MARKS, HELM_MARKS, Target, is_helm};
use crate::unknown::Unknowns;

/// All that an object's fate depends on.
pub struct Case<'c> {
    pub target: &'c Target<'c>,
    /// For a hook, what Helm has on record.
    pub live: Option<&'c Value>,
    pub of_type: Type<'c>,
    pub is_served: bool,
    pub manager: &'c str,
    pub record: &'c Record,
    pub action: Action,
}

#[derive(Default)]
pub struct Assessment {
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// What a dry run would send, unless it holds a stand-in or is not applied.
    pub body: Option<Value>,
    pub unknown: Vec<FieldPath>,
    pub consequences: Vec<Consequence>,
    /// Each with its code.
    pub warnings: Vec<(&'static str, String)>,
    pub remark: Option<String>,
}

impl Assessment {
    pub fn is_change(&self) -> bool {
        self.before != self.after
    }
}

impl Case<'_> {
    pub fn assess(&self, dry_run: Option<&Value>) -> Assessment {
        let Target { object, id, .. } = self.target;
        let (mut config, unknowns) = Unknowns::fill(&object.value, object.rerolled.as_ref(), self.live);
        let mut assessment =
            Assessment { unknown: [&self.target.unknown[..], &unknowns.filled].concat(), ..Assessment::default() };
        if self.target.is_hook() {
            return Assessment { before: self.live.cloned(), after: Some(config), ..assessment };
        }
        self.keep_marks(&mut config);
        let is_server_side = self.is_server_side();
        let previous = (!is_server_side && self.record.release.is_some()).then(|| self.record.as_patched_from(id));
        let applier =
            Applier { manager: self.manager, previous: previous.as_ref(), is_upgrade: self.action == Action::Apply };
        let mut refusals = apply::problems(&config, self.of_type, is_server_side);
        match self.live {
            None => assessment.after = Some(apply::stripped(&config)),
            Some(live) => {
                let mut prediction = apply::predict(live, &config, self.of_type, applier, dry_run);
                self.undo_ignored(&prediction.before, &mut prediction.after);
                findings::of_update(self, &config, &prediction, &mut assessment);
                (assessment.before, assessment.after) = (Some(prediction.before), Some(prediction.after));
            }
        }
        if let Some(reason) = self.reason_passed_over() {
            let warning =
                assessment.is_change().then(|| ("Skipped", format!("it differs, and is left alone: {reason}")));
            let (before, after) = (assessment.before.clone(), assessment.before);
            return Assessment { before, after, warnings: Vec::from_iter(warning), ..Assessment::default() };
        }
        refusals.extend(findings::refusals(self, &assessment, refusals.is_empty()));
        if !refusals.is_empty() {
            assessment.consequences.push(self.refusal(&refusals));
        }
        match unknowns.has_stand_in {
            true => assessment.remark = Some("it holds values that are not known here".into()),
            false => assessment.body = Some(config),
        }
        assessment
    }

    fn managed_fields(&self) -> &[Value] {
        self.live.map_or(&[], |live| live["metadata"]["managedFields"].items())
    }

    /// Only Helm patches from the client, and it goes on as it began.
    fn is_server_side(&self) -> bool {
        let producer = self.target.producer;
        let own = self.managed_fields().iter().filter(|entry| entry["manager"].text() == self.manager);
        let so_far = self.record.release.as_ref().map(|release| release.is_server_side);
        let so_far = so_far.or(own.map(|entry| entry["operation"].text() == "Apply").max());
        match (so_far, producer.declaration.value["spec"]["upgrade"]["serverSideApply"].text()) {
            _ if producer.release.is_none() && !is_helm(self.manager) => true,
            (None, _) => producer.release.as_ref().is_none_or(|release| release.installs_server_side),
            (Some(_), "enabled") => true,
            (Some(_), "disabled") => false,
            (Some(so_far), _) => so_far,
        }
    }

    /// Helm and Flux mark what they apply, which plain manifests do not show.
    fn keep_marks(&self, config: &mut Value) {
        let producer = self.target.producer;
        let marks: &[_] = match self.manager {
            manager if is_helm(manager) && producer.release.is_none() => &HELM_MARKS,
            "kustomize-controller" if producer.id.kind == "Manifest" => &FLUX_MARKS,
            _ => &[],
        };
        for &(field, key) in marks {
            if let Some(mark) = self.live.and_then(|live| live["metadata"][field].get(key)) {
                config.make_map().entry("metadata").make_map().entry(field).make_map().insert(key, mark.clone());
            }
        }
    }

    /// Who has applied the live object, if this manager never has.
    pub fn other_applier(&self) -> Option<&str> {
        let managers = self.managed_fields().iter().map(|entry| (entry["manager"].text(), entry["operation"].text()));
        let is_applier = |(manager, operation): &(&str, &str)| *operation == "Apply" || is_helm(manager);
        let is_own = |(manager, _): (&str, &str)| manager == self.manager || manager == "kubectl-client-side-apply";
        managers.clone().find(is_applier).filter(|_| !managers.clone().any(is_own)).map(|(manager, _)| manager)
    }

    pub fn consequence(&self, kind: ConsequenceKind, predicate: &str, details: &[String]) -> Consequence {
        const MOST_DETAILS: usize = 8;
        let Target { shown, object, .. } = self.target;
        let details = details.iter().take(MOST_DETAILS).map(|detail| crate::veil::scrubbed(detail, object));
        Consequence {
            origin: object.origin.clone(),
            ..Consequence::new(kind, shown, format!("{shown} {predicate}")).with(details)
        }
    }

    pub fn refusal(&self, reasons: &[String]) -> Consequence {
        self.consequence(ConsequenceKind::Invalid, "will be refused, and the apply will fail", reasons)
    }

    fn reason_passed_over(&self) -> Option<String> {
        const NO_CORRECTION: &str = "helm.toolkit.fluxcd.io/driftDetection";
        let config = &self.target.object.value;
        let is_exempt =
            || ["annotations", "labels"].iter().any(|at| config["metadata"][at][NO_CORRECTION].text() == "disabled");
        match self.target.producer.id.kind.as_str() {
            "Kustomization" => {
                reason_passed_over(config, self.live.is_some()).or_else(|| reason_passed_over(self.live?, true))
            }
            _ if self.action == Action::CorrectDrift && self.target.object.role == Role::Applied && is_exempt() => {
                Some(format!("{NO_CORRECTION}: disabled"))
            }
            _ => None,
        }
    }

    /// Puts back the fields that the producer's ignore rules name.
    fn undo_ignored(&self, before: &Value, after: &mut Value) {
        let spec = &self.target.producer.declaration.value["spec"];
        let rules = match (self.target.producer.id.kind.as_str(), self.action) {
            // A CRD that is only ever created may have been so by anyone, with any labels.
            _ if self.target.object.role == Role::ChartCrd && spec["upgrade"]["crds"].text() != "CreateReplace" => {
                return restore(after, before, &["metadata".into()]);
            }
            ("Kustomization", _) => &spec["ignore"],
            (_, Action::CorrectDrift | Action::None(_)) => &spec["driftDetection"]["ignore"],
            _ => return,
        };
        let applies = |rule: &&Value| forelook_kustomize::selects(&rule["target"], before).unwrap_or(false);
        for pointer in rules.items().iter().filter(applies).flat_map(|rule| rule["paths"].items()) {
            let steps = pointer.text().split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
            restore(after, before, &steps.collect::<Vec<_>>());
        }
    }
}

fn restore(after: &mut Value, before: &Value, steps: &[String]) {
    let Some((step, rest)) = steps.split_first() else { return after.clone_from(before) };
    match after {
        Value::Map(map) if rest.is_empty() && before.get(step).is_none() => _ = map.remove(step),
        Value::Map(map) if rest.is_empty() || map.contains_key(step) => {
            restore(map.entry(step.as_str()), &before[step], rest)
        }
        Value::List(items) => {
            let pair = step.parse().ok().and_then(|at: usize| items.make_mut().get_mut(at).zip(before.items().get(at)));
            pair.into_iter().for_each(|(after, before)| restore(after, before, rest));
        }
        _ => {}
    }
}
