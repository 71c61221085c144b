use forelook_render::Coverage;
use forelook_source::testing::{Response, Server};

use crate::selection::two_apps;
use crate::support::*;

#[test]
fn a_chart_that_the_head_cannot_have_breaks_the_release_and_deletes_nothing() {
    let charts = Charts::serve();
    let good = two_apps(&charts);
    let bad = good.edited("apps/web/front.yaml", "1.0.0", "9.9.9");
    let broken = changed(&good, &bad);
    assert_eq!((broken.outcome(), broken.failures()), ("failed", vec!["broken front".into()]));
    assert_eq!(broken.changes(), ["changed HelmRelease front"]);

    let fixed = changed(&bad, &good);
    assert_eq!((fixed.outcome(), fixed.failures()), ("changed", vec!["fixed front".into()]));
    assert_eq!(fixed.changes(), ["changed HelmRelease front"]);
}

#[test]
fn what_was_already_broken_does_not_fail_the_run() {
    let charts = Charts::serve();
    let base = two_apps(&charts).with("apps/jobs/bad.yaml", "kind: [");
    let compared = changed(&base, &base.edited("apps/web/notes.yaml", "old", "new"));
    assert_eq!((compared.outcome(), compared.failures()), ("changed", vec!["already-broken jobs".into()]));
}

#[test]
fn a_broken_parent_withholds_all_that_is_beneath_it() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    let compared = changed(&base, &base.without("apps/jobs.yaml"));
    assert_eq!((compared.changes().len(), compared.failures()), (0, vec!["broken apps".into()]));
}

#[test]
fn a_host_that_refuses_fails_the_run_only_for_a_release_that_the_change_reaches() {
    let (charts, refusing) = (Charts::serve(), Server::start(|_| Response::status(401)));
    let base = two_apps(&charts).edited("cluster/sources.yaml", &charts.0.host(), &refusing.host());
    let reached = changed(&base, &base.edited("apps/web/front.yaml", "size: 1", "size: 2"));
    assert_eq!((reached.outcome(), reached.failures()), ("failed", vec!["not-checked front".into()]));
    assert_eq!(reached.changes(), ["changed HelmRelease front"]);
    assert!(reached.report["failures"].items()[0]["host"].text().contains(&refusing.host()));

    let elsewhere = compare(&base, &base.edited("apps/web/notes.yaml", "old", "new"), Coverage::Everything);
    assert_eq!((elsewhere.outcome(), elsewhere.failures().len()), ("changed", 2));
}

#[test]
fn removing_what_an_unchanged_release_needs_breaks_it() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    assert_eq!(changed(&base, &base.without("cluster/shared.yaml")).failures(), ["broken worker"]);

    let base = base.edited("apps/jobs/worker.yaml", "spec: {", "spec: {dependsOn: [{name: back}], ");
    assert_eq!(changed(&base, &base.without("apps/web/back.yaml")).failures(), ["broken worker"]);
}

#[test]
fn what_lies_beneath_a_suspended_kustomization_is_not_deleted_with_it() {
    let charts = Charts::serve();
    let base = two_apps(&charts).edited("apps/jobs.yaml", "prune: true", "prune: true, suspend: true");
    assert_eq!(changed(&base, &base.without("apps/jobs.yaml")).changes(), [""; 0]);

    let removed = changed(&base, &base.edited("apps/kustomization.yaml", ", jobs.yaml", ""));
    let changes = removed.report["changes"].items();
    let worker = changes.iter().find(|change| change["kind"].text() == "ConfigMap").unwrap();
    assert!(worker["caveat"].text().contains("suspended"), "{worker:?}");
}

#[test]
fn a_gap_that_the_change_opens_breaks_what_would_still_render() {
    let charts = Charts::serve();
    let from_notes = "prune: true, postBuild: {substituteFrom: [{kind: ConfigMap, name: notes}]}";
    let base = two_apps(&charts).edited("apps/jobs.yaml", "prune: true", from_notes);
    assert_eq!(changed(&base, &base.without("apps/web/notes.yaml")).failures(), ["broken jobs"]);

    let misspelt = base.edited("apps/jobs.yaml", "GitRepository, name: flux-system", "GitRepository, name: flux-sytem");
    assert_eq!(changed(&base, &misspelt).failures(), ["broken jobs"]);
    assert_eq!(changed(&misspelt, &misspelt.edited("apps/web/notes.yaml", "old", "new")).outcome(), "changed");

    let miscased = changed(&base, &base.edited("apps/jobs.yaml", "kind: Kustomization", "kind: kustomization"));
    assert_eq!((miscased.changes().len(), miscased.failures()), (0, vec!["broken apps".into()]));
}

#[test]
fn an_edit_under_a_suspended_kustomization_is_not_clean_and_shows_when_it_resumes() {
    let charts = Charts::serve();
    let running = two_apps(&charts);
    let base = running.edited("apps/web.yaml", "prune: true", "prune: true, suspend: true");
    let verdict = &changed(&base, &base.without("apps/web/notes.yaml")).report["verdict"];
    assert_eq!((verdict["outcome"].text(), verdict["safe"].as_bool()), ("changed", Some(false)));

    let resumed = changed(&base, &running.without("apps/web/notes.yaml"));
    assert_eq!(resumed.changes(), ["changed Kustomization web", "removed ConfigMap notes"]);
    assert_eq!(resumed.report["consequences"].items()[0]["kind"].text(), "resume");
}

#[test]
fn an_edit_beneath_what_cannot_be_built_is_not_clean() {
    let (charts, refusing) = (Charts::serve(), Server::start(|_| Response::status(403)));
    let base = two_apps(&charts)
        .edited("apps/kustomization.yaml", "jobs.yaml", &format!("jobs.yaml, '{}'", refusing.url("/crd.yaml")))
        .edited("apps/jobs.yaml", "apps/jobs", "elsewhere")
        .with("elsewhere/map.yaml", config_map("far", "a: old"));
    for file in ["apps/web/notes.yaml", "elsewhere/map.yaml"] {
        let compared = changed(&base, &base.edited(file, "old", "new"));
        assert_eq!((compared.outcome(), compared.failures()), ("failed", vec!["not-checked apps".into()]));
    }
    assert_eq!(changed(&base, &base.with("apps/README.md", "")).outcome(), "unchanged");
}
