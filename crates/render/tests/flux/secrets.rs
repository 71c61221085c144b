//! Values that cannot be read here, and values that must not be shown.

use forelook_object::Secrecy;
use forelook_render::Purpose;
use forelook_source::Cache;
use forelook_source::testing::{Response, Server};

use crate::support::*;

fn sealed_settings() -> String {
    encrypted(secret("settings", &format!("DOMAIN: {CIPHERTEXT}, PORTS: {CIPHERTEXT}")))
}

/// A Kustomization that builds `content` with the variables of the Secret `settings`.
fn with_settings(settings: String, content: String) -> Repo {
    Repo::new([settings, kustomization("apps", "apps", &variables_from("Secret", "settings"))])
        .file("apps/all.yaml", content)
}

/// Reuses the password in the Secret `shop/db`, or makes one.
const REUSING: &str = r#"{{ $old := lookup "v1" "Secret" "shop" "db" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: till
data:
  plain: text
  password: {{ if $old }}{{ b64dec $old.data.password }}{{ else }}fresh{{ end }}"#;

fn looking_up(template: &str) -> Repo {
    Repo::new([release("shop/till", "")]).chart(template)
}

#[test]
fn an_encrypted_variable_is_a_placeholder_and_its_neighbours_survive() {
    let generator = "resources: [all.yaml]
configMapGenerator: [{name: values, namespace: shop, files: [values.yaml], options: {disableNameSuffixHash: true}}]";
    let repo = with_settings(sealed_settings(), release("shop/till", "valuesFrom: [{kind: ConfigMap, name: values}]"))
        .file("apps/kustomization.yaml", generator)
        .file("apps/values.yaml", "host: till.${DOMAIN}\nreplicas: 2\nports: ${PORTS}\n")
        .file("charts/app/values.schema.json", r#"{"properties": {"ports": {"type": "array"}}}"#)
        .chart(ECHO);
    let expected = "{host: till...PLACEHOLDER_DOMAIN.., replicas: 2, ports: ..PLACEHOLDER_PORTS..}";
    let outcome = repo.render();
    assert_eq!(outcome.values("shop/till"), yaml(expected));
    assert!(outcome.objects().iter().all(|object| !format!("{:?}", object.value).contains("ENC[")));

    let supplied = repo.supply(secret("settings", "PORTS: '[80, 443]'")).render();
    assert_eq!(supplied.values("shop/till")["ports"], yaml("[80, 443]"));
}

#[test]
fn a_config_map_may_be_encrypted_in_part() {
    let settings = encrypted(config_map("settings", &format!("DOMAIN: {CIPHERTEXT}, PORT: dover")));
    let outcome = Repo::new([settings, kustomization("apps", "apps", &variables_from("ConfigMap", "settings"))])
        .file("apps/all.yaml", config_map("shop/till", "at: '${PORT} ${DOMAIN}'"))
        .supply(config_map("settings", "PORT: calais"))
        .render();
    assert_eq!(outcome.data("shop/till"), &yaml("at: dover ..PLACEHOLDER_DOMAIN.."));
    assert!(outcome.object("ConfigMap flux-system/settings").value["sops"].is_null());
}

#[test]
fn an_external_secret_has_the_keys_that_it_lists() {
    let content = config_map("shop/till", "a: 'x${A:=}', b: 'x${B:=}'");
    let data = |spec| with_settings(external_secret("maker", spec), content.clone()).render().data("shop/till").clone();
    let listed = "data: [{secretKey: A}], target: {name: settings}";
    assert_eq!(data(listed), yaml("{a: x..PLACEHOLDER_A.., b: x}"));
    let templated = "data: [{secretKey: A}], target: {name: settings, template: {data: {B: b}}}";
    assert_eq!(data(templated), yaml("{a: x, b: x..PLACEHOLDER_B..}"));
}

#[test]
fn defaults_apply_when_no_key_of_the_variables_can_be_listed() {
    let maker = external_secret("settings", "dataFrom: [{extract: {key: settings}}]");
    let outcome = with_settings(maker, config_map("shop/till", "at: '${PORT:=dover} ${BERTH}'"))
        .with(|repo| repo.options.strict_substitutions = Some(true))
        .render();
    assert_eq!(outcome.data("shop/till"), &yaml("at: dover ${BERTH}"));
    assert_eq!(outcome.warning_codes(), ["UnresolvedSubstitution"]);
}

#[test]
fn an_encrypted_values_file_is_left_out_with_a_warning() {
    let values = encrypted(secret("shop/values", &format!("values.yaml: {CIPHERTEXT}")));
    let spec = "valuesFrom: [{kind: Secret, name: values}], values: {replicas: 2}";
    let outcome = Repo::new([values, release("shop/till", spec)]).chart(ECHO).render();
    assert_eq!(outcome.values("shop/till"), yaml("replicas: 2"));
    assert_eq!(outcome.warning_codes(), ["OmittedValues"]);
}

#[test]
fn a_clear_secret_is_traced_through_every_step_and_never_cached() {
    let cache = tempfile::tempdir().unwrap();
    let outcome =
        with_settings(secret("settings", "TOKEN: swordfish"), release("shop/till", "values: {token: '${TOKEN}'}"))
            .chart(&config_map("/till", "coded: {{ upper .Values.token }}, plain: text"))
            .with(|repo| repo.settings.cache = Cache::at(cache.path()))
            .render();
    let Secrecy::DiffersFrom(other) = &outcome.object("ConfigMap shop/till").secrecy else { panic!("not traced") };
    assert_eq!(outcome.data("shop/till"), &yaml("{coded: SWORDFISH, plain: text}"));
    assert_ne!(other["data"]["coded"].text(), "SWORDFISH");
    assert_eq!(other["data"]["plain"].text(), "text");
    assert_eq!(everything_in(cache.path()), "");
}

#[test]
fn an_error_does_not_quote_a_secret() {
    let outcome = with_settings(secret("settings", "TOKEN: swordfish"), release("till", "values: {token: '${TOKEN}'}"))
        .chart(r#"{{ fail (print "refused " .Values.token) }}"#)
        .attempt();
    assert_mentions(&outcome.failure("till").message, &["refused ***"]);
    assert!(!format!("{:?}", outcome.failure("till")).contains("swordfish"));
}

#[test]
fn an_address_that_holds_a_secret_is_not_fetched() {
    let server = Server::start(|_| Response::status(404));
    let url = format!("url: 'oci://{}/${{TOKEN}}'", server.host());
    let content = [
        source("OCIRepository", "chart", &url),
        bare_release("till", "chartRef: {kind: OCIRepository, name: chart}"),
        operator("ResourceSetInputProvider", "tags", &format!("type: OCIArtifactTag, {url}")),
        operator("ResourceSet", "set", "inputsFrom: [{name: tags}]"),
    ];
    let outcome = with_settings(secret("settings", "TOKEN: swordfish"), content.concat()).attempt();
    for name in ["till", "set"] {
        assert_mentions(&outcome.failure(name).message, &["holds a secret value"]);
    }
    assert_eq!(server.take_paths(), NONE);
}

#[test]
fn a_release_may_take_values_from_one_that_used_a_secret() {
    let (_registry, _server, chart) = crate::sources::published("1.0.0");
    let from = |kind, name| format!("valuesFrom: [{{kind: {kind}, name: {name}}}]");
    let user = format!("chartRef: {{kind: OCIRepository, name: chart}}, {}", from("ConfigMap", "made"));
    let repo = Repo::new([
        secret("login", "values.yaml: 'token: swordfish'"),
        release("maker", &from("Secret", "login")),
        chart,
        bare_release("user", &user),
    ])
    .chart(&config_map("/made", "values.yaml: 'got: {{ .Values.token }}'"));
    for purpose in [Purpose::Print, Purpose::Compare] {
        let outcome = repo.clone().with(|repo| repo.purpose = purpose).render();
        assert_eq!(outcome.values("flux-system/user"), yaml("got: swordfish"));
        assert_ne!(outcome.object("ConfigMap flux-system/user").secrecy, Secrecy::None);
    }
}

#[test]
fn a_lookup_that_finds_nothing_is_named() {
    let outcome = looking_up(REUSING).supply(secret("shop/db", "")).supply(secret("docks/db", "password: x")).render();
    assert_eq!(outcome.data("shop/till")["password"].text(), "fresh");
    assert_eq!(outcome.warning_codes(), ["EmptyLookup"]);
    assert_mentions(&outcome.0.warnings[0].message, &["Secret shop/db"]);

    let outcome = looking_up(r#"{{ (lookup "v1" "Secret" "shop" "db").data.password }}"#).attempt();
    assert_mentions(&outcome.failure("till").notes.concat(), &["`lookup` found nothing for Secret shop/db"]);
}

#[test]
fn a_lookup_finds_what_is_supplied_and_that_is_secret() {
    for supplied in [
        secret("shop/db", "password: swordfish"),
        manifest("v1", "Secret", "shop/db", "data: {password: c3dvcmRmaXNo}"),
    ] {
        let outcome = looking_up(REUSING).supply(supplied).render();
        assert_eq!(outcome.data("shop/till"), &yaml("{plain: text, password: swordfish}"));
        let Secrecy::DiffersFrom(other) = &outcome.object("ConfigMap shop/till").secrecy else { panic!("not traced") };
        assert_eq!(other["data"]["plain"].text(), "text");
        assert_ne!(other["data"]["password"].text(), "swordfish");
        assert_eq!(outcome.warning_codes(), NONE);
    }
    let failing = looking_up(r#"{{ fail (print "saw " (lookup "v1" "ConfigMap" "shop" "db").data.host) }}"#);
    let outcome = failing.supply(config_map("shop/db", "host: swordfish")).attempt();
    assert_mentions(&outcome.failure("till").message, &["saw ***"]);
}

#[test]
fn a_lookup_without_a_name_lists_and_a_cluster_scoped_kind_has_no_namespace() {
    let names = |namespace| {
        format!(
            r#"x{{{{ range (lookup "v1" "Service" "{namespace}" "").items }}}}-{{{{ .metadata.name }}}}{{{{ end }}}}"#
        )
    };
    let node = r#"{{ (lookup "v1" "Node" "shop" "one").metadata.name }}"#;
    let data = format!("here: {}, all: {}, none: {}, node: {node} ", names("shop"), names(""), names("bare"));
    let supplied = [("Service", "shop/a"), ("Service", "docks/b"), ("Node", "/one")];
    let repo = supplied.iter().fold(looking_up(&config_map("/till", &data)), |repo, (kind, name)| {
        repo.supply(manifest("v1", kind, name, ""))
    });
    let outcome = repo.with(|repo| repo.purpose = Purpose::Print).render();
    assert_eq!(outcome.data("shop/till"), &yaml("{here: x-a, all: x-b-a, none: x, node: one}"));
    assert_mentions(&outcome.0.warnings[0].message, &["for Service bare/*;"]);
}

#[test]
fn only_a_release_whose_lookups_found_nothing_is_cached() {
    let cache = tempfile::tempdir().unwrap();
    let repo = looking_up(REUSING).with(|repo| repo.settings.cache = Cache::at(cache.path()));
    let password = |supplied: String| repo.clone().supply(supplied).render().data("shop/till")["password"].clone();
    assert_eq!(password(secret("shop/other", "password: swordfish")).text(), "fresh");
    for supplied in ["swordfish", "sailfish"] {
        assert_eq!(password(secret("shop/db", &format!("password: {supplied}"))).text(), supplied);
    }
    let stored = everything_in(cache.path());
    assert!(stored.contains("fresh") && !stored.contains("fish"));
}

#[test]
fn a_change_cannot_send_a_supplied_secret_to_a_new_host() {
    let server = Server::start(|_| Response::status(401));
    let user = |secret_name: &str| {
        let spec = format!("url: '{}', secretRef: {{name: {secret_name}}}", server.url("/helm"));
        let chart = "chart: {spec: {chart: echo, sourceRef: {kind: HelmRepository, name: charts}}}";
        source("HelmRepository", "charts", &spec) + &bare_release("till", chart)
    };
    let by_lookup =
        r#"username: ferry, password: {{ b64dec (lookup "v1" "Secret" "flux-system" "settings").data.password }} "#;
    let base = with_settings(String::new(), config_map("shop/other", ""))
        .chart(&secret("copy", by_lookup))
        .supply(secret("settings", "username: ferry, password: swordfish"));
    for content in [
        user("settings"),
        user("copy") + &secret("copy", "username: ferry, password: '${password}'"),
        user("copy") + &release("copier", ""),
    ] {
        let head = base.clone().file("apps/all.yaml", content);
        let was_sent = || server.take_requests().iter().any(|request| !request.header("authorization").is_empty());
        assert!(head.attempt_against(&base).failure("till").unreachable.is_some());
        assert!(!was_sent());
        // With no base, the repository is the user's own word.
        head.attempt();
        assert!(was_sent());
    }
}
