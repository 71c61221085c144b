//! What only the live object can tell of an apply.

use forelook_diff::ConsequenceKind;
use forelook_render::checks::CrdSchema;
use forelook_yaml::Value;

use crate::apply::{Prediction, Rival};
use crate::assess::{Assessment, Case};
use crate::catalogue::CRD;

pub fn of_update(case: &Case, config: &Value, prediction: &Prediction, assessment: &mut Assessment) {
    let Prediction { before, after, contested, survivors } = prediction;
    let stays = |(path, manager): &(_, _)| {
        ("FieldStays", format!("{path} is no longer applied, and stays: {manager} manages it too"))
    };
    assessment.warnings.extend(survivors.iter().map(stays));
    if before == after {
        return;
    }
    let describe = |Rival { path, manager, subresource }: &Rival| match subresource.as_str() {
        "scale" => {
            format!("{path} was scaled by {manager}; an autoscaler and this apply would keep undoing each other")
        }
        _ => format!("{path} is managed by {manager}"),
    };
    let mut details: Vec<_> = contested.iter().map(describe).collect();
    if !details.is_empty() {
        let is_unforced = matches!(case.manager, "kubectl" | "helm");
        details.extend(is_unforced.then(|| format!("{} needs --force-conflicts for this", case.manager)));
        assessment.consequences.push(case.consequence(
            ConsequenceKind::Conflict,
            "overwrites what others have set",
            &details,
        ));
    }
    if let [Some(from @ 2..), Some(1), None] = [before, after, config].map(|it| it["spec"]["replicas"].as_int()) {
        let why = "spec.replicas is no longer applied and nothing else manages it, not even an autoscaler".into();
        let predicate = format!("drops from {from} replicas to 1");
        assessment.consequences.push(case.consequence(ConsequenceKind::ScaleDown, &predicate, &[why]));
    }
}

/// Why the server would refuse the change. Values are checked only in an object that `is_well_formed`.
pub fn refusals(case: &Case, assessment: &Assessment, is_well_formed: bool) -> Vec<String> {
    let Some(after) = assessment.after.as_ref().filter(|_| assessment.is_change()) else { return Vec::new() };
    let (id, spec) = (&case.target.id, &after["spec"]);
    let mut refusals = Vec::new();
    if !case.is_served {
        let api_version = case.target.api_version();
        refusals.push(format!("the cluster does not serve {} in {api_version}, and no CRD in the plan does", id.kind));
    }
    let strategy = &spec["strategy"];
    if case.of_type.name == "Deployment"
        && strategy["type"].text() == "Recreate"
        && !strategy["rollingUpdate"].is_null()
    {
        refusals.push("spec.strategy.rollingUpdate stays in the live object, and cannot go with Recreate".into());
    }
    let stored =
        case.live.filter(|_| id.kind == CRD).into_iter().flat_map(|live| live["status"]["storedVersions"].items());
    let dropped = stored.filter(|name| spec["versions"].items().iter().all(|version| version["name"] != **name));
    refusals.extend(dropped.map(|name| format!("it drops {}, which status.storedVersions still lists", name.text())));
    if is_well_formed && !case.of_type.is_built_in && !case.of_type.open_api().is_null() {
        let schema = CrdSchema::new(case.of_type.open_api());
        // The server lets pass what was invalid already.
        let earlier = assessment.before.as_ref().map(|before| schema.problems(before)).unwrap_or_default();
        refusals.extend(schema.problems(after).into_iter().filter(|problem| !earlier.contains(problem)));
    }
    refusals
}
