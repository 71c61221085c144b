use forelook_render::Coverage;

use crate::support::*;

/// Two apps under one parent: `web` has two releases and a ConfigMap, `jobs` one release of the shared chart.
pub fn two_apps(charts: &Charts) -> Repo {
    let app = |version| remote_chart("app", version);
    Repo::default()
        .with("cluster/sources.yaml", charts.repository())
        .with("cluster/shared.yaml", charts.shared("1.0.0"))
        .with("cluster/apps.yaml", kustomization("apps", "apps", ""))
        .with("apps/kustomization.yaml", "resources: [web.yaml, jobs.yaml]\n")
        .with("apps/web.yaml", kustomization("web", "apps/web", ""))
        .with("apps/jobs.yaml", kustomization("jobs", "apps/jobs", ""))
        .with("apps/web/front.yaml", release("front", &format!("{}, values: {{size: 1}}", app("1.0.0"))))
        .with("apps/web/back.yaml", release("back", &remote_chart("other", "1.0.0")))
        .with("apps/web/notes.yaml", config_map("notes", "text: old"))
        .with("apps/jobs/worker.yaml", release("worker", SHARED_CHART))
}

fn resized(base: &Repo) -> Repo {
    base.edited("apps/web/front.yaml", "size: 1", "size: 2")
}

#[test]
fn the_owner_of_a_file_is_the_kustomization_that_reads_it() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    let compared = changed(&base, &base.edited("apps/web/notes.yaml", "old", "new"));
    assert_eq!(compared.selected, ["Kustomization web"]);
    assert_eq!(compared.changes(), ["changed ConfigMap notes"]);
}

#[test]
fn a_changed_release_is_rendered_twice_from_one_download_of_its_source() {
    let charts = Charts::serve();
    let base = two_apps(&charts).edited("apps/web/front.yaml", "chart: app", "chart: plain");
    let compared = compare(&base, &resized(&base), Coverage::Changed);
    assert_eq!(compared.changes(), ["changed HelmRelease front", "changed Service plain"]);
    assert_eq!(compared.release_runs, 2);
    assert_eq!(charts.0.take_paths(), ["/helm/index.yaml", "/helm/plain-1.0.0.tgz"]);
}

#[test]
fn siblings_are_covered_by_a_build_and_not_by_a_diff() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    assert_eq!(changed(&base, &resized(&base)).selected, ["HelmRelease front", "Kustomization web"]);
    assert_eq!(
        compare(&base, &resized(&base), Coverage::ChangedAndSiblings).selected,
        ["HelmRelease back", "HelmRelease front", "Kustomization web"]
    );
}

#[test]
fn ancestors_give_patches_and_variables_and_do_not_fan_out() {
    let charts = Charts::serve();
    let patch = "- {op: add, path: /spec/postBuild, value: {substitute: {WHO: parent}}}";
    let patches = format!("prune: true, patches: [{{target: {{kind: Kustomization}}, patch: '{patch}'}}]");
    let base = two_apps(&charts).edited("cluster/apps.yaml", "prune: true", &patches);
    let compared = changed(&base, &base.edited("apps/web/notes.yaml", "old", "'${WHO}'"));
    assert_eq!(compared.report["changes"].items()[0]["new"]["data"]["text"].text(), "parent");
    assert_eq!((compared.selected.len(), compared.release_runs), (1, 0));
}

#[test]
fn a_changed_source_selects_its_consumers_wherever_they_are() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    let compared = changed(&base, &base.edited("cluster/shared.yaml", "1.0.0", "1.1.0"));
    assert_eq!(compared.changes(), ["changed ConfigMap worker", "changed OCIRepository shared"]);
    assert_eq!(compared.release_runs, 2);
}

#[test]
fn a_source_that_is_only_needed_selects_no_other_consumer() {
    let charts = Charts::serve();
    let base = two_apps(&charts).with("apps/web/second.yaml", release("second", SHARED_CHART));
    let compared = changed(&base, &base.edited("apps/jobs/worker.yaml", "spec: {", "spec: {values: {a: 1}, "));
    assert_eq!(compared.selected, ["HelmRelease worker", "Kustomization jobs"]);
}

#[test]
fn a_child_that_exists_in_no_file_is_found_in_its_parents_output() {
    let charts = Charts::serve();
    let replacement = "kind: Component\nresources: [child.yaml]\nreplacements:\n\
        - source: {kind: ConfigMap, name: target, fieldPath: data.path}\n  \
        targets: [{select: {name: generated}, fieldPaths: [spec.path]}]\n";
    let base = two_apps(&charts)
        .with("apps/kustomization.yaml", "components: [../component]\n")
        .edited("apps/kustomization.yaml", "jobs.yaml", "jobs.yaml, target.yaml")
        .with("apps/target.yaml", config_map("target", "path: far/away"))
        .with("component/kustomization.yaml", replacement)
        .with("component/child.yaml", kustomization("generated", "replaced", ""))
        .with("far/away/map.yaml", config_map("far", "a: old"));
    let compared = changed(&base, &base.edited("far/away/map.yaml", "old", "new"));
    assert_eq!(compared.selected, ["Kustomization generated"]);
    assert_eq!(compared.changes(), ["changed ConfigMap far"]);
}

#[test]
fn a_kustomization_that_a_chart_emits_is_found_when_its_file_changes() {
    let charts = Charts::serve();
    let base = two_apps(&charts)
        .with("apps/jobs/tenant.yaml", release("tenant", &remote_chart("spawner", "1.0.0")))
        .with("spawned/tenant/map.yaml", config_map("spawned", "a: old"));
    let compared = changed(&base, &base.edited("spawned/tenant/map.yaml", "old", "new"));
    assert_eq!(compared.changes(), ["changed ConfigMap spawned"]);
    assert_eq!(compared.release_runs, 1);
}

#[test]
fn a_release_that_a_chart_emits_follows_a_changed_source() {
    let charts = Charts::serve();
    let base = two_apps(&charts).with("apps/jobs/outer.yaml", release("outer", &remote_chart("nester", "1.0.0")));
    let compared = changed(&base, &base.edited("cluster/shared.yaml", "1.0.0", "1.1.0"));
    assert!(compared.changes().contains(&"changed ConfigMap outer-nested".into()));
}

#[test]
fn the_producer_of_data_runs_although_it_is_unchanged() {
    let charts = Charts::serve();
    let base = two_apps(&charts)
        .with("apps/jobs/maker.yaml", release("maker", &(remote_chart("maker", "1.0.0") + ", values: {made: here}")))
        .edited("apps/web/front.yaml", "values:", "valuesFrom: [{kind: ConfigMap, name: maker-made}], values:");
    let compared = changed(&base, &resized(&base));
    assert_eq!(compared.selected, ["HelmRelease front", "Kustomization web"]);
    let changes = compared.report["changes"].items();
    assert!(changes.iter().any(|change| change["new"]["data"]["values"].text() == r#"{"made":"here","size":2}"#));
}

#[test]
fn a_release_that_waits_for_such_data_is_reached_through_its_chart_and_its_other_inputs() {
    let charts = Charts::serve();
    let from = "valuesFrom: [{kind: ConfigMap, name: maker-made}, {kind: ConfigMap, name: second}]";
    let base = two_apps(&charts)
        .with("apps/jobs/maker.yaml", release("maker", &remote_chart("maker", "1.0.0")))
        .with("apps/jobs/second.yaml", config_map("second", "values.yaml: 'a: old'"))
        .with("apps/jobs/own.yaml", release("own", &format!("{}, {from}", local_chart("charts/own"))))
        .with("charts/own/Chart.yaml", "apiVersion: v2\nname: own\nversion: 1.0.0\n")
        .with("charts/own/templates/map.yaml", APP_TEMPLATE);
    for head in [base.edited("apps/jobs/second.yaml", "old", "new"), base.with("charts/own/values.yaml", "b: 1")] {
        assert!(changed(&base, &head).changes().contains(&"changed ConfigMap own".into()));
    }
}

#[test]
fn changed_data_selects_those_that_look_it_up() {
    let charts = Charts::serve();
    let from_notes = "prune: true, postBuild: {substituteFrom: [{kind: ConfigMap, name: notes}]}";
    let base = two_apps(&charts).edited("apps/jobs.yaml", "prune: true", from_notes).edited(
        "apps/jobs/worker.yaml",
        "spec: {",
        "spec: {values: {text: '${text}'}, ",
    );
    let compared = changed(&base, &base.edited("apps/web/notes.yaml", "old", "new"));
    assert_eq!(compared.selected, ["HelmRelease worker", "Kustomization jobs", "Kustomization web"]);
}

#[test]
fn depends_on_pulls_nothing_in() {
    let charts = Charts::serve();
    let base = two_apps(&charts)
        .edited("apps/web.yaml", "prune: true", "prune: true, dependsOn: [{name: jobs}]")
        .edited("apps/web/front.yaml", "values:", "dependsOn: [{name: worker}], values:");
    let compared = changed(&base, &resized(&base));
    assert_eq!((compared.selected.len(), compared.release_runs, compared.outcome()), (2, 2, "changed"));
}

#[test]
fn the_same_name_in_another_namespace_is_another_producer() {
    let charts = Charts::serve();
    let base = two_apps(&charts).with("apps/jobs/front.yaml", release("elsewhere/front", SHARED_CHART));
    assert_eq!(changed(&base, &resized(&base)).selected, ["HelmRelease front", "Kustomization web"]);
}

#[test]
fn a_shared_base_or_component_selects_every_reader_at_any_depth() {
    let charts = Charts::serve();
    let base = two_apps(&charts)
        .with("apps/web/kustomization.yaml", "namespace: web\nresources: [../../.shared/middle]\n")
        .with("apps/jobs/kustomization.yaml", "namespace: jobs\ncomponents: [../../vendor/part]\n")
        .with(".shared/middle/kustomization.yaml", "components: [../../vendor/part]\n")
        .with("vendor/part/kustomization.yaml", "kind: Component\nresources: [map.yaml]\n")
        .with("vendor/part/map.yaml", config_map("part", "a: old"));
    let compared = changed(&base, &base.edited("vendor/part/map.yaml", "old", "new"));
    assert_eq!(compared.selected, ["Kustomization jobs", "Kustomization web"]);
    assert_eq!(compared.changes(), ["changed ConfigMap part"; 2]);
}

#[test]
fn a_file_that_nothing_reads_renders_and_fetches_nothing() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    let compared =
        compare(&base, &base.with("README.md", "text").with(".github/ci.yaml", "on: push"), Coverage::Changed);
    assert_eq!((compared.selected.len(), compared.release_runs, compared.outcome()), (0, 0, "unchanged"));
    assert_eq!(compared.unread_files, [".github/ci.yaml", "README.md"]);
    assert!(charts.0.take_paths().is_empty());
}

#[test]
fn a_file_that_appears_where_one_was_looked_for_is_a_change() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    let compared = changed(&base, &base.with("apps/jobs/kustomization.yaml", "resources: []\n"));
    assert_eq!(compared.changes(), ["removed ConfigMap worker", "removed HelmRelease worker"]);
}

#[test]
fn a_changed_ignore_rule_reaches_files_that_are_themselves_unchanged() {
    let charts = Charts::serve();
    let base = two_apps(&charts);
    assert_eq!(changed(&base, &base.with(".sourceignore", "notes.*\n")).changes(), ["removed ConfigMap notes"]);
}

#[test]
fn an_edit_to_a_local_charts_library_shows_and_warns_that_it_will_not_roll_out() {
    let charts = Charts::serve();
    let dependency = "dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]";
    let base = two_apps(&charts)
        .with("apps/jobs/own.yaml", release("own", &local_chart("charts/own")))
        .with("charts/own/Chart.yaml", format!("apiVersion: v2\nname: own\nversion: 1.0.0\n{dependency}\n"))
        .with("charts/own/templates/map.yaml", config_map("own", r#"a: {{ include "word" . }} "#))
        .with("charts/lib/Chart.yaml", "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n")
        .with("charts/lib/templates/_word.tpl", r#"{{ define "word" }}old{{ end }}"#);
    let compared = changed(&base, &base.edited("charts/lib/templates/_word.tpl", "old", "new"));
    assert_eq!(compared.changes(), ["changed ConfigMap own"]);
    assert_eq!(compared.report["consequences"].items()[0]["kind"].text(), "not-applied");
}

#[test]
fn a_new_app_is_all_additions_and_a_deleted_one_all_removals() {
    let charts = Charts::serve();
    let with = two_apps(&charts);
    let without = with.edited("apps/kustomization.yaml", ", jobs.yaml", "").without("apps/jobs/worker.yaml");
    let objects = ["ConfigMap worker", "HelmRelease worker", "Kustomization jobs"];
    assert_eq!(changed(&without, &with).changes(), objects.map(|object| format!("added {object}")));
    assert_eq!(changed(&with, &without).changes(), objects.map(|object| format!("removed {object}")));
}

#[test]
fn each_side_follows_its_own_flux_version() {
    let charts = Charts::serve();
    let instance =
        object("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "spec: {distribution: {version: 2.7.0}}");
    let hook = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}\n";
    let spec = local_chart("charts/own") + ", commonMetadata: {labels: {team: shop}}";
    let base = two_apps(&charts)
        .with("cluster/flux.yaml", instance)
        .with("apps/jobs/own.yaml", release("own", &spec))
        .with("charts/own/Chart.yaml", "apiVersion: v2\nname: own\nversion: 1.0.0\n")
        .with("charts/own/templates/hook.yaml", hook);
    let compared = changed(&base, &base.edited("cluster/flux.yaml", "2.7.0", "2.8.0"));
    assert_eq!(compared.changes(), ["changed FluxInstance flux", "changed Job migrate"]);
}
