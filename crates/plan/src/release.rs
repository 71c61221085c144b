//! Whether helm-controller will act on a release at all.

use forelook_cluster::records::HelmRelease;
use forelook_object::{Producer, Role};
use forelook_render::Installed;
use forelook_yaml::Value;

use crate::records::Record;
use crate::target::Target;
use crate::unknown::Unknowns;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// An install or an upgrade, or for any other producer an apply.
    Apply,
    CorrectDrift,
    /// Why nothing is done.
    None(&'static str),
}

pub fn installed(release: &HelmRelease) -> Installed {
    Installed {
        revision: release.revision,
        last_revision: release.last_revision,
        chart: release.chart.to_string(),
        version: release.chart_version.to_string(),
        values: release.values.clone(),
    }
}

/// A render that differs from Helm's record is taken for an upgrade, unless it is known to be none.
pub fn action(producer: &Producer, targets: &[Target], record: &Record) -> Action {
    let (Some(new), Some(old)) = (&producer.release, &record.release) else { return Action::Apply };
    let spec = &producer.declaration.value["spec"];
    let live = record.live.as_ref().map_or(&Value::Null, |live| &live["spec"]);
    let is_same = ["postRenderers", "commonMetadata", "releaseName", "targetNamespace", "storageNamespace"]
        .iter()
        .all(|field| live[field] == spec[field]);
    let is_settled = old.status == "deployed" && old.revision == old.last_revision && !live.is_null();
    if !is_same || !is_settled || !installed(old).is_current(&new.chart, &new.version, &new.values) {
        return Action::Apply;
    }
    let applied = || targets.iter().filter(|target| target.object.role == Role::Applied);
    let is_as_recorded = |target: &Target| {
        let recorded = record.applied.get(&target.id).map(|(_, object)| object);
        let config = || Unknowns::fill(&target.object.value, target.object.rerolled.as_ref(), recorded).0;
        target.is_anonymous() || recorded == Some(&config())
    };
    let chart = &spec["chart"]["spec"];
    let follows_version = !chart.is_null() && chart["reconcileStrategy"].text() != "Revision";
    if applied().count() != record.applied.len() || !applied().all(is_as_recorded) {
        let is_stale = new.is_local && follows_version && chart["valuesFiles"] == live["chart"]["spec"]["valuesFiles"];
        return if is_stale { Action::None("the chart's version has not changed") } else { Action::Apply };
    }
    match spec["driftDetection"]["mode"].text() {
        "enabled" => Action::CorrectDrift,
        _ => Action::None("no upgrade is due, and drift detection is off"),
    }
}
