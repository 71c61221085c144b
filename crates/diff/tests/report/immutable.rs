//! Updates that the API server refuses.

use crate::support::*;

fn selecting(app: &str) -> String {
    manifest("apps/v1/Deployment", "till", &format!("spec: {{selector: {{matchLabels: {{app: {app}}}}}}}"))
}

#[test]
fn an_immutable_field_is_named_and_fails_the_apply() {
    assert_eq!(
        edit(&selecting("a"), &selecting("b")).consequences(),
        [
            "immutable: Deployment shop/till cannot be updated, so the apply will fail | spec.selector.matchLabels.app: a → b"
        ]
    );
}

#[test]
fn force_recreates_the_object_and_so_loses_a_claims_data() {
    let forced = |old: String, new: String| {
        let [old, new] = [old, new].map(|manifests| [kustomization_with("till", "force: true", &manifests)]);
        diff(old, new).listed("consequences", |it| it["kind"].text().into())
    };
    assert_eq!(forced(selecting("a"), selecting("b")), ["recreate"]);
    assert_eq!(forced(claim("", "storageClassName: a"), claim("", "storageClassName: b")), ["data-loss", "recreate"]);
}

#[test]
fn a_version_label_in_a_claim_template_is_not_folded_away() {
    let set = |chart| {
        let templates = format!("[{{metadata: {{name: data, labels: {{helm.sh/chart: {chart}}}}}}}]");
        manifest("apps/v1/StatefulSet", "db", &format!("spec: {{volumeClaimTemplates: {templates}}}"))
    };
    let report = edit(&set("db-1"), &set("db-2"));
    report.assert_shows(r#"spec.volumeClaimTemplates[0].metadata.labels["helm.sh/chart"]: db-1 → db-2"#);
    assert_eq!(report.changes(), ["changed StatefulSet db"]);
}

#[test]
fn only_real_changes_to_immutable_fields_count() {
    let storage = |size| format!("spec: {{resources: {{requests: {{storage: {size}}}}}}}");
    let cases = [
        ("PersistentVolumeClaim", &*storage("2Gi"), &*storage("1Gi"), true),
        ("PersistentVolumeClaim", &*storage("1Gi"), &*storage("2Gi"), false),
        ("PersistentVolumeClaim", &*storage("1Gi"), &*storage("1024Mi"), false),
        ("PersistentVolumeClaim", "spec: {}", "spec: {volumeMode: Filesystem, storageClassName: fast}", false),
        ("Service", "spec: {}", "spec: {clusterIP: None}", true),
        ("Service", "spec: {clusterIP: 10.0.0.9}", "spec: {}", false),
        ("Secret", "", "type: Opaque", false),
        ("Secret", "", "type: kubernetes.io/tls", true),
        ("ConfigMap", "immutable: true, data: {a: b}", "immutable: true, data: {a: c}", true),
        ("ConfigMap", "data: {a: b}", "immutable: true, data: {a: c}", false),
        ("batch/v1/Job", "spec: {template: {spec: {a: b}}}", "spec: {template: {spec: {a: c}}}", true),
        ("shop.example/v1/Job", "spec: {template: {spec: {a: b}}}", "spec: {template: {spec: {a: c}}}", false),
    ];
    for (kind, old, new, is_refused) in cases {
        let consequences = edit(&manifest(kind, "a", old), &manifest(kind, "a", new)).consequences();
        assert_eq!(consequences.concat().starts_with("immutable"), is_refused, "{kind}: {old} to {new}");
    }
}

#[test]
fn dropping_the_stored_version_of_a_crd_is_a_rejected_apply() {
    let stored = crd("{name: v1beta1, served: true, storage: true}");
    assert_eq!(
        edit(&stored, &crd("{name: v1, served: true, storage: true}")).consequences(),
        [
            "crd-version: CRD tills.shop.example drops version v1beta1 | objects are stored in it, so the apply will be rejected"
        ]
    );
    assert_contains(
        &edit(&stored, &crd("{name: v1beta1, served: false}")).consequences()[0],
        "stops serving version v1beta1",
    );
}
