//! What is deleted, what stays, and what changes owner.

use forelook_diff::Options;
use forelook_object::Role;

use crate::support::*;

const KEEP: &str = "to keep it, first merge kustomize.toolkit.fluxcd.io/prune: disabled";

fn class(policy: &str) -> String {
    let default = "annotations: {storageclass.kubernetes.io/is-default-class: 'true'}";
    annotated("storage.k8s.io/v1/StorageClass", "fast", default, &format!("reclaimPolicy: {policy}"))
}

#[test]
fn a_deleted_claim_loses_data_unless_its_class_retains_the_volume() {
    let removal = |policy, spec| edit(&(class(policy) + &claim("", spec)), &class(policy)).consequences();
    assert_eq!(
        removal("Delete", "storageClassName: fast"),
        [format!(
            "data-loss: PVC shop/data (50Gi) will be deleted | prune is on; reclaim policy Delete (StorageClass fast) | {KEEP}"
        )]
    );
    assert_eq!(
        removal("Retain", ""),
        [
            "orphan: PVC shop/data (50Gi) will be deleted, but its volume stays | reclaim policy Retain (StorageClass fast)"
        ]
    );
    assert_contains(&removal("Retain", "storageClassName: slow")[0], "reclaim policy unknown (StorageClass slow)");
    assert_contains(&removal("Retain", "storageClassName: ''")[0], "data-loss");
}

#[test]
fn an_object_is_deleted_orphaned_or_kept_by_an_annotation() {
    let removal =
        |spec, metadata| diff([kustomization("till", &claim(metadata, ""))], [kustomization_with("till", spec, "")]);
    assert_contains(&removal("prune: true", "").consequences()[0], "data-loss");
    assert_eq!(
        removal("prune: false", "").consequences(),
        ["orphan: PVC shop/data will stay in the cluster: prune is off"]
    );
    for place in [
        "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}",
        "labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}",
    ] {
        removal("prune: true", place)
            .assert_shows("- PVC data   stays in the cluster: kustomize.toolkit.fluxcd.io/prune: disabled");
    }
}

#[test]
fn a_removed_kustomization_follows_its_deletion_policy() {
    let cases = [
        ("prune: true", "data-loss"),
        ("prune: false", "orphan"),
        ("prune: true, deletionPolicy: Orphan", "orphan"),
        ("prune: false, deletionPolicy: Delete", "data-loss"),
    ];
    for (spec, expected) in cases {
        let report = diff(under_root([kustomization_with("till", spec, &claim("", ""))]), under_root([]));
        assert_eq!(report.listed("consequences", |it| it["kind"].text().into()), [expected], "{spec}");
    }
}

#[test]
fn a_release_whose_parent_does_not_prune_is_not_uninstalled() {
    let (till, root) = (release("1.0.0", "", &claim("", "")), kustomization_with("root", "prune: false", ""));
    let report = diff([root.clone().parent_of(&till), till], [root]);
    report.assert_shows("- PVC data   stays in the cluster: HelmRelease shop/till stays (prune is off)");
    assert!(report.verdict().is_safe());
}

#[test]
fn helm_keeps_annotated_objects_and_a_charts_crds() {
    let uninstall = |release| diff(under_root([release]), under_root([])).consequences().concat();
    assert_contains(&uninstall(release("1.0.0", "", &claim("", ""))), "HelmRelease shop/till is uninstalled");
    assert_contains(
        &uninstall(release("1.0.0", "", &claim("annotations: {helm.sh/resource-policy: keep}", ""))),
        "orphan",
    );
    assert_contains(&uninstall(release("1.0.0", "", &crd(""))), "data-loss: CRD tills.shop.example will be deleted");
    assert_contains(&uninstall(release("1.0.0", "", &crd("")).each_object(|it| it.role = Role::ChartCrd)), "orphan");
}

#[test]
fn namespaces_databases_buckets_and_chosen_kinds_hold_data() {
    let options = Options { data_kinds: vec!["Ledger.shop.example".into()], ..Options::default() };
    let is_loss =
        |kind, rest| edit_with(&manifest(kind, "a", rest), "", &options).consequences().concat().contains("data-loss");
    for kind in ["Namespace", "postgresql.cnpg.io/v1/Cluster", "s3.aws.upbound.io/v1/Bucket", "shop.example/v1/Ledger"]
    {
        assert!(is_loss(kind, ""), "{kind}");
    }
    for kind in ["source.toolkit.fluxcd.io/v1/Bucket", "other.example/v1/Ledger", "ConfigMap", "apps/v1/StatefulSet"] {
        assert!(!is_loss(kind, ""), "{kind}");
    }
    assert!(!is_loss("s3.aws.upbound.io/v1/Bucket", "spec: {deletionPolicy: Orphan}"));
}

#[test]
fn a_stateful_set_loses_data_as_its_retention_policy_says() {
    let set = |replicas, when| {
        let policy = format!("persistentVolumeClaimRetentionPolicy: {{{when}: Delete}}");
        manifest(
            "apps/v1/StatefulSet",
            "db",
            &format!("spec: {{replicas: {replicas}, volumeClaimTemplates: [{{}}], {policy}}}"),
        )
    };
    assert_contains(&edit(&set(3, "whenDeleted"), "").consequences()[0], "its PVCs go too");
    assert_contains(&edit(&set(3, "whenScaled"), &set(1, "whenScaled")).consequences()[0], "scales from 3 to 1");
    assert_eq!(edit(&set(3, "whenDeleted"), &set(1, "whenDeleted")).consequences(), NONE);
}

#[test]
fn objects_that_change_owner_are_one_change_with_a_warning() {
    let side = |name, spec| {
        let labels = format!("labels: {{kustomize.toolkit.fluxcd.io/name: {name}}}");
        under_root([kustomization_with(name, spec, &(claim(&labels, "") + &annotated("Service", "till", &labels, "")))])
    };
    let report = diff(side("old", "prune: true"), side("new", "prune: true"));
    report.assert_shows("    ~ PVC data   moved from Kustomization shop/old\n    ~ Service till   moved from");
    let consequences = report.consequences();
    assert_contains(&consequences[0], "data-loss: PVC shop/data (50Gi) may be deleted and created again");
    assert_contains(
        &consequences[1],
        "owner-change: 2 objects will move from Kustomization shop/old to Kustomization shop/new",
    );
    assert_eq!(diff(side("old", "prune: false"), side("new", "prune: true")).consequences().len(), 1);
}

#[test]
fn a_release_that_changes_owner_endangers_its_volumes() {
    let till = release("1.0.0", "", &claim("", ""));
    let side = |name| [kustomization(name, "").parent_of(&till), till.clone()];
    assert_contains(
        &diff(side("old"), side("new")).consequences()[0],
        "data-loss: PVC shop/data (50Gi) may be deleted",
    );
}
