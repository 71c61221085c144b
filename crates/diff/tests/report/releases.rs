//! Versions, values, hooks and CRDs of Helm releases.

use forelook_object::{Origin, Producer, Role};

use crate::support::*;

fn hook(events: &str, image: &str) -> String {
    let spec = format!("spec: {{template: {{spec: {{containers: [{{image: {image}}}]}}}}}}");
    annotated("batch/v1/Job", "migrate", &format!("annotations: {{helm.sh/hook: '{events}'}}"), &spec)
}

#[test]
fn major_bumps_and_downgrades_of_charts_are_marked() {
    let bump = |old, new| diff([release(old, "", "")], [release(new, "", "")]);
    assert_eq!(bump("4.9.2", "5.0.0").consequences(), ["major: chart till 4.9.2 → 5.0.0 in HelmRelease shop/till"]);
    assert_eq!(
        bump("4.10.0", "4.9.2").consequences(),
        ["downgrade: chart till 4.10.0 → 4.9.2 in HelmRelease shop/till"]
    );
    assert_eq!(bump("4.9.2", "4.10.0").consequences(), NONE);
    bump("4.9.2", "4.10.0").assert_shows("~ HelmRelease shop/till   chart 4.9.2 → 4.10.0");
}

#[test]
fn image_tags_are_read_as_versions_only_where_they_are() {
    let cases = [
        ("v1.9.0", "v2.0.0", "major"),
        ("16-alpine", "17-alpine", "major"),
        ("4.0.9.2244", "4.0.8.1000", "downgrade"),
        ("2024.12.1", "2025.1.0", ""),
        ("16.4", "16", ""),
        ("9876543", "1234567", ""),
        ("latest", "v3", ""),
    ];
    for (old, new, expected) in cases {
        let report =
            edit(&deployment(&format!("image: 'a/till:{old}'")), &deployment(&format!("image: 'a/till:{new}'")));
        assert_eq!(report.listed("consequences", |it| it["kind"].text().into()).concat(), expected, "{old} to {new}");
        report.assert_shows(&format!("containers[app].image   a/till {old} → {new}\n"));
    }
}

#[test]
fn a_new_digest_under_one_tag_is_shown_short() {
    let pinned = |digit: &str| deployment(&format!("image: 'a/till:v1@sha256:{}'", digit.repeat(64)));
    edit(&pinned("a"), &pinned("b")).assert_shows("a/till v1@sha256:aaaaaaaaaaaa → v1@sha256:bbbbbbbbbbbb\n");
}

#[test]
fn a_value_that_only_the_old_chart_read_is_named_with_its_place() {
    let path = |dotted: &str| dotted.split('.').map(Into::into).collect::<Vec<_>>();
    let side = |version, values: &str, unread: &[&str]| {
        [release(version, &format!("values: {{replicaCount: 3, stale: {{a: 1}}, {values}}}"), "").chart(|release| {
            release.unread_values = Some(unread.iter().map(|it| path(it)).collect());
            release.value_origins = vec![(path("replicaCount"), Origin { file: "till.yaml".into(), line: Some(21) })];
        })]
    };
    let report = diff(side("1.0.0", "", &["stale"]), side("1.1.0", "new: 1", &["stale.a", "replicaCount", "new"]));
    report.assert_shows("! IGNORED  shop/till no longer reads your value replicaCount\n           till.yaml:21\n\n");
}

#[test]
fn upgrade_hooks_are_named_when_the_release_is_upgraded() {
    let upgrade = |spec, events| {
        diff([release("1.0.0", spec, &hook(events, "a"))], [release("1.1.0", spec, &hook(events, "a"))]).consequences()
    };
    assert_eq!(upgrade("", "pre-install, pre-upgrade"), ["hook: HelmRelease shop/till runs upgrade hook Job migrate"]);
    assert_eq!(upgrade("upgrade: {disableHooks: true}", "post-upgrade"), NONE);
    assert_eq!(upgrade("", "pre-delete"), NONE);
    let side = |spec| [release("1.0.0", spec, &hook("pre-upgrade", "a"))];
    assert_eq!(diff(side("interval: 1h"), side("interval: 2h")).consequences(), NONE);
    assert_eq!(diff(side("values: {a: 1}"), side("values: {a: 2}")).consequences().len(), 1);
}

#[test]
fn a_changed_install_hook_is_not_applied() {
    let side = |image| [release("1.0.0", "", &hook("post-install", image))];
    assert_eq!(
        diff(side("a"), side("b")).consequences(),
        ["not-applied: Job shop/migrate of HelmRelease shop/till will not be applied: the hook runs on install only"]
    );
}

#[test]
fn a_charts_crds_follow_the_releases_policy() {
    let side = |spec, manifests: &str| [release("1.0.0", spec, manifests).each_object(|it| it.role = Role::ChartCrd)];
    let is_skipped = |spec, old: &str| !diff(side(spec, old), side(spec, &crd("{name: v1}"))).consequences().is_empty();
    assert!(is_skipped("", &crd("")) && is_skipped("", "") && is_skipped("upgrade: {crds: Create}", &crd("")));
    assert!(!is_skipped("upgrade: {crds: CreateReplace}", &crd("")) && !is_skipped("upgrade: {crds: Create}", ""));
    assert_eq!(diff([], side("", &crd(""))).consequences(), NONE);
    diff(side("", &crd("")), side("", &crd("{name: v1}"))).assert_shows("not applied: upgrade.crds is Skip");
}

#[test]
fn an_object_that_flux_creates_only_once_is_not_updated() {
    let once = |image| workload("annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}", "", image);
    let report = edit(&once("image: a"), &once("image: b"));
    assert_contains(&report.consequences()[0], "not-applied");
    assert_eq!(report.restarts(), NONE);
}

#[test]
fn another_chart_or_release_name_reinstalls_the_release() {
    let till = |spec| release("1.0.0", spec, &claim("", ""));
    let renamed = |spec| [till(spec).chart(|release| release.chart = "register".into())];
    let consequences = diff([till("")], renamed("")).consequences();
    assert_contains(&consequences[0], "data-loss: PVC shop/data (50Gi) will be deleted and created again");
    assert_eq!(
        consequences[1],
        "reinstall: HelmRelease shop/till will be uninstalled and installed again | new chart name"
    );
    assert_eq!(diff([till("")], renamed("upgrade: {chartNameChangeStrategy: InPlaceUpdate}")).consequences(), NONE);
    assert_contains(&diff([till("")], [till("releaseName: other")]).consequences()[1], "new release name");
    assert_eq!(diff([till("")], [till("releaseName: till, storageNamespace: shop")]).consequences(), NONE);
}

#[test]
fn stating_the_shortened_name_that_a_release_already_has_reinstalls_nothing() {
    let target = "targetNamespace: a-target-namespace-with-a-name-that-is-long-enough";
    let till = |spec: &str| [release("1.0.0", spec, &claim("", ""))];
    let named = format!("{target}, releaseName: a-target-namespace-with-a-name-that-is-l-245e784c5d3e");
    assert_eq!(diff(till(target), till(&named)).consequences(), NONE);
}

#[test]
fn an_edit_to_a_local_chart_needs_a_new_version_to_roll_out() {
    let local = |version, strategy: &str, image| -> [Producer; 1] {
        let spec = format!("chart: {{spec: {{chart: ./charts/till, {strategy}}}}}");
        [release(version, &spec, &deployment(image)).chart(|it| it.is_local = true).edited("charts/till/values.yaml")]
    };
    let report = diff(local("1.0.0", "", "image: a"), local("1.0.0", "", "image: b"));
    report.assert_shows("NOT APPLIED  Flux will not roll out the edit to the chart of HelmRelease shop/till");
    report.assert_shows("containers[app].image   a → b");
    assert_eq!(report.restarts(), NONE);
    assert_eq!(diff(local("1.0.0", "", "image: a"), local("1.0.1", "", "image: b")).consequences(), NONE);
    let by_revision = |image| local("1.0.0", "reconcileStrategy: Revision", image);
    assert_eq!(diff(by_revision("image: a"), by_revision("image: b")).consequences(), NONE);
}
