//! No format shows a secret, and masking hides no change.

use forelook_diff::{Options, Outcome, Report};
use forelook_object::{Producer, Secrecy};

use crate::support::*;

fn secret(rest: &str) -> String {
    manifest("Secret", "login", rest)
}

/// A Kustomization whose one object is `template` with `secret` substituted for `$SECRET`.
fn substituted(template: &str, secret: &str) -> Producer {
    let other: String = secret.chars().map(|it| if it.is_alphabetic() && it != 'n' { 'z' } else { it }).collect();
    kustomization("till", &template.replace("$SECRET", secret))
        .each_object(|object| object.secrecy = Secrecy::DiffersFrom(yaml(&template.replace("$SECRET", &other))))
}

fn rotate(template: &str) -> Report {
    diff([substituted(template, "hunter")], [substituted(template, "swordfish")])
}

#[test]
fn a_secret_shows_its_keys_and_no_value() {
    let old = secret("data: {password: aHVudGVy, gone: Z29uZXI=, same: c3RlYWR5}");
    let new = secret("data: {password: c3dvcmRmaXNo, url: ZnJlc2g=, same: c3RlYWR5}");
    let report = edit(&old, &new);
    report.assert_shows("    ~ Secret login   - gone   ~ password   + url\n");
    edit("", &new).assert_shows("+ Secret login   keys: password, same, url\n");
    for report in [report, edit(&old, ""), edit("", &new)] {
        assert_never_shows(
            &report,
            &["aHVudGVy", "hunter", "c3dvcmRmaXNo", "swordfish", "Z29uZXI", "ZnJlc2g", "c3RlYWR5"],
        );
    }
}

#[test]
fn a_change_to_string_data_survives_masking() {
    let report =
        edit(&secret("stringData: {a: hunter, b: swordfish}"), &secret("stringData: {a: swordfish, b: hunter}"));
    assert_eq!(report.verdict().outcome, Outcome::Changed);
    report.assert_shows("~ Secret login   ~ a   ~ b\n");
    assert_never_shows(&report, &["hunter", "aHVudGVy"]);
    assert_eq!(edit(&secret("stringData: {a: hunter}"), &secret("data: {a: aHVudGVy}")).human(), "");
}

#[test]
fn annotations_that_copy_a_secret_are_dropped_or_masked() {
    let copied = |value: &str| {
        let copy = format!(r#"'{{"data":{{"a":"{value}"}},"kind":"Secret"}}'"#);
        let metadata = format!(
            "annotations: {{kubectl.kubernetes.io/last-applied-configuration: {copy}, other.example/copy: {copy}}}"
        );
        annotated("Secret", "login", &metadata, &format!("data: {{a: {value}}}"))
    };
    assert_never_shows(
        &edit(&copied("aHVudGVy"), &copied("c3dvcmRmaXNo")),
        &["aHVudGVy", "c3dvcmRmaXNo", "last-applied"],
    );
}

#[test]
fn a_malformed_secret_is_named_by_its_keys_only() {
    let report =
        edit("", &secret("data: {bad: hunter!, deep: {swordfish: 1}, fine: ZmluZQ==}, stringData: {pin: 918273}"));
    assert_eq!(
        report.consequences(),
        [
            "invalid: Secret shop/login will be refused, and the apply will fail | not a string, or not base64: bad, deep, pin"
        ]
    );
    assert_never_shows(&report, &["hunter", "swordfish", "918273"]);
    assert_never_shows(&edit(&secret("data: hunter"), &secret("stringData: [swordfish]")), &["hunter", "swordfish"]);
}

#[test]
fn a_secret_is_masked_wherever_it_lands() {
    let report = rotate(&deployment("env: [{name: URL, value: 'db://app:$SECRET@db'}], args: [--token=$SECRET]"));
    report.assert_shows("containers[app].env[URL].value   secret value changed");
    assert_never_shows(&report, &["hunter", "swordfish"]);
    let places = [
        config_map("a", "$SECRET: value"),
        config_map("$SECRET/a", ""),
        config_map("a-$SECRET", "k: v"),
        deployment("image: 'registry.example/$SECRET:1.0', env: [{name: $SECRET}]"),
        claim("", "storageClassName: $SECRET"),
        manifest("Secret", "a", "data: {$SECRET: bad!}"),
        manifest("rbac.authorization.k8s.io/v1/RoleBinding", "a", "subjects: [{kind: User, name: $SECRET}]"),
    ];
    for place in places {
        let side = [substituted(&place, "hunter")];
        let empty = || [kustomization("till", "")];
        for report in [rotate(&place), diff(side.clone(), empty()), diff(empty(), side)] {
            assert_eq!(report.verdict().outcome, Outcome::Changed, "{place}");
            assert_never_shows(&report, &["hunter", "swordfish"]);
        }
    }
}

#[test]
fn only_the_secret_lines_of_a_file_are_masked() {
    let file = |level| config_map("a", &format!(r#"conf: "level={level}\n  $SECRET\nport=80\n""#));
    let report = diff([substituted(&file("info"), "hu\\nter")], [substituted(&file("debug"), "hu\\nter")]);
    report.assert_shows(
        "- level=info\n          + level=debug\n              (secret)\n            (secret)\n            port=80",
    );
    rotate(&file("info")).assert_shows("-   (secret, old)\n          +   (secret, new)\n");
}

#[test]
fn a_value_that_becomes_secret_is_masked_on_both_sides() {
    let template = config_map("a", "url: 'db://$SECRET', level: info");
    let clear = kustomization("till", &template.replace("$SECRET", "hunter").replace("info", "debug"));
    let report = diff([clear], [substituted(&template, "hunter")]);
    report.assert_shows("~ ConfigMap a\n        data.level   debug → info\n\n");
    assert_never_shows(&report, &["hunter"]);
}

#[test]
fn every_value_is_masked_when_the_secret_ones_are_not_known() {
    let side = |value| [kustomization("till", &config_map("a", value)).each_object(|it| it.secrecy = Secrecy::Whole)];
    let report = diff(side("k: hunter"), side("k: swordfish"));
    report.assert_shows("data.k   secret value changed");
    assert_never_shows(&report, &["hunter", "swordfish"]);
}

#[test]
fn a_changed_ciphertext_is_a_changed_key() {
    let side = |ciphertext: &str| {
        let encrypted = yaml(&secret(&format!("stringData: {{password: 'ENC[{ciphertext}]', user: 'ENC[same]'}}")));
        let placeholders = secret("stringData: {password: ..PLACEHOLDER_password.., user: ..PLACEHOLDER_user..}");
        [kustomization("till", &placeholders).each_object(|object| object.encrypted = Some(encrypted.clone()))]
    };
    let report = diff(side("before"), side("after"));
    report.assert_shows("~ Secret login   ~ password (ciphertext changed)\n");
    assert_never_shows(&report, &["ENC["]);
    assert_eq!(diff(side("before"), side("before")).human(), "");
}

#[test]
fn a_password_in_a_releases_values_is_masked_if_the_chart_puts_it_in_a_secret() {
    let side = |password: &str| {
        let objects = secret(&format!("stringData: {{db-password: {password}}}"))
            + &deployment(&format!("env: [{{name: URL, value: 'db://app:{password}@db'}}]"));
        under_root([release("1.0.0", &format!("values: {{auth: {{password: {password}}}}}"), &objects)])
    };
    let report = diff(side("hunter"), side("correct-horse-battery"));
    report.assert_shows("spec.values.auth.password   secret value changed");
    assert_never_shows(&report, &["hunter", "correct-horse"]);
}

#[test]
fn a_password_in_wrapped_base64_is_masked_where_it_is_repeated() {
    let stored = secret(r#"data: {password: "Y29ycmVjdC1o\nb3JzZS1iYXR0ZXJ5\n"}"#);
    let side = |word| stored.clone() + &config_map("settings", &format!("login: {word}"));
    let report = edit(&side("none"), &side("correct-horse-battery"));
    report.assert_shows("data.login");
    assert_never_shows(&report, &["correct-horse"]);
}

#[test]
fn a_secret_inside_another_object_or_a_patch_is_masked() {
    let holders = [
        "resources: [{kind: Secret, stringData: {a: $SECRET}}]",
        r#"patches: [{patch: "kind: Secret\nstringData:\n  a: |\n    $SECRET\ntype: Opaque\n"}]"#,
        r#"patches: [{patch: "kind: Secret\nstringData: {\na: $SECRET}\n"}]"#,
        "patches: [{target: {kind: Secret}, patch: '[{op: add, path: /data/a, value: $SECRET}]'}]",
    ];
    for holder in holders {
        let side = |value| manifest("shop.example/v1/Holder", "a", &holder.replace("$SECRET", value));
        let report = edit(&side("hunter"), &side("swordfish"));
        assert_eq!(report.changes(), ["changed Holder a"]);
        assert_never_shows(&report, &["hunter", "swordfish"]);
    }
}

#[test]
fn ignoring_a_field_cannot_unmask_a_secret() {
    let nested =
        |value| manifest("shop.example/v1/Holder", "a", &format!("inner: {{kind: Secret, data: {{a: {value}}}}}"));
    let ignored_fields =
        ["kind", "inner.kind"].map(|path| path.parse::<forelook_object::FieldPattern>().unwrap().into());
    let options = Options { ignored_fields: ignored_fields.into(), ..Options::default() };
    let side = |value| secret(&format!("data: {{a: {value}}}")) + &nested(value);
    assert_never_shows(&edit_with(&side("aHVudGVy"), &side("c3dvcmRmaXNo"), &options), &["aHVudGVy", "c3dvcmRmaXNo"]);
}
