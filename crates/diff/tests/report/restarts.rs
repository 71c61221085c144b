//! The workloads that restart, and why.

use crate::support::*;

#[test]
fn a_workload_restarts_when_its_pod_template_changes() {
    let restarts = |old, new| edit(&deployment(old), &deployment(new)).restarts();
    assert_eq!(restarts("image: a", "image: b, args: [x]"), ["till: image, pod template"]);
    assert_eq!(restarts("resources: {limits: {cpu: 1000m}}", "resources: {limits: {cpu: 1}}, args: []"), NONE);
    let scaled = |replicas: &str, image| deployment(image).replacen("spec: {", &format!("spec: {{{replicas}, "), 1);
    assert_eq!(edit(&scaled("replicas: 1", "image: a"), &scaled("replicas: 2", "image: a")).restarts(), NONE);
    for idle in ["replicas: 0", "paused: true", "updateStrategy: {type: OnDelete}"] {
        assert_eq!(edit(&scaled(idle, "image: a"), &scaled(idle, "image: b")).restarts(), NONE, "{idle}");
    }
}

#[test]
fn a_changed_checksum_is_a_restart_without_its_hashes() {
    for key in ["checksum/config", "configmap-checksum", "shop.example/config-hash"] {
        let hashes = ["a", "b"].map(|digit| digit.repeat(64));
        let [old, new] = hashes.each_ref().map(|hash| workload("", &format!("annotations: {{{key}: {hash}}}"), ""));
        let report = edit(&old, &new);
        report.assert_shows("    ~ Deployment till   restarts: config checksum\n\n");
        assert_contains(&report.text(forelook_diff::Format::Diff), "# Deployment shop/till: restarts: config checksum");
        assert_never_shows(&report, &[&hashes[0], &hashes[1]]);
    }
}

#[test]
fn a_version_label_on_the_pods_restarts_them() {
    let labelled = |version| workload("", &format!("labels: {{helm.sh/chart: till-{version}}}"), "");
    assert_eq!(edit(&labelled(1), &labelled(2)).restarts(), ["till: version labels"]);
}

#[test]
fn reloader_restarts_a_workload_of_another_producer() {
    let (auto, uses) = ("reloader.stakater.com/auto: 'true'", "envFrom: [{secretRef: {name: login}}]");
    let cases = [
        (auto, uses, "", true),
        (auto, "", "", false),
        ("", uses, "", false),
        (auto, uses, "reloader.stakater.com/ignore: 'true'", false),
        (&format!("{auto}, secrets.exclude.reloader.stakater.com/reload: login"), uses, "", false),
        ("configmap.reloader.stakater.com/auto: 'true'", uses, "", false),
        ("secret.reloader.stakater.com/reload: 'other, log.*'", "", "", true),
        ("reloader.stakater.com/search: 'true'", uses, "", false),
        ("reloader.stakater.com/search: 'true'", uses, "reloader.stakater.com/match: 'true'", true),
    ];
    for (annotations, container, own, restarts) in cases {
        let till = release("1.0.0", "", &workload(&format!("annotations: {{{annotations}}}"), "", container));
        let side = |data| {
            [till.clone(), kustomization("a", &annotated("Secret", "login", &format!("annotations: {{{own}}}"), data))]
        };
        let human = diff(side("stringData: {a: b}"), side("stringData: {a: c}")).human();
        let expected = "~ HelmRelease shop/till\n    ↻ Deployment till   restarts: Secret login (Reloader)\n";
        assert_eq!(human.contains(expected), restarts, "{annotations}, {own}: {human}");
    }
}
