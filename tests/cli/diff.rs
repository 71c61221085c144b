//! `diff`, `why` and `test`.

use crate::example::{IMAGE_BUMP, RELEASE};
use crate::support::Sandbox;

const FORMATS: [&str; 9] = ["human", "brief", "markdown", "html", "json", "diff", "github", "gitlab", "gitea"];

#[test]
fn exit_codes_tell_no_change_a_change_and_a_failure_apart() {
    let sandbox = Sandbox::example();
    assert_eq!(sandbox.forelook("diff --exit-code").succeeded(), "");
    sandbox.edit("apps/kustomization.yaml", "  - quillpad/flux.yaml\n", "");
    assert_eq!(sandbox.forelook("diff --exit-code").code, 2);
    sandbox.forelook("diff --fail-on immutable").succeeded();
    assert!(sandbox.forelook("diff --fail-on data-loss").stdout.contains("DATA LOSS"));
    sandbox.forelook("diff --fail-on data-loss").failed();
    sandbox.edit(RELEASE, "web-service", "nowhere");
    assert!(sandbox.forelook("diff --exit-code -o json").failed().contains("nowhere"));
    sandbox.forelook("diff --no-such-flag").failed();
}

#[test]
fn a_secret_reaches_no_format_wherever_it_flows() {
    let sandbox = Sandbox::example();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: flux-system}\n";
    sandbox.write("infrastructure/login.yaml", format!("{secret}stringData: {{TOKEN: first-hidden-word}}\n"));
    sandbox.edit("clusters/production/apps.yaml", "From:\n", "From:\n              - {kind: Secret, name: login}\n");
    sandbox.edit(RELEASE, "  values:\n", "  values:\n    token: ${TOKEN}\n");
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n";
    sandbox.write(
        "charts/web-service/templates/map.yaml",
        format!("{map}data: {{a: '{{{{ .Values.token | default \"\" | upper }}}}'}}"),
    );
    sandbox.commit();
    sandbox.edit("infrastructure/login.yaml", "first", "second");

    let outputs = FORMATS.map(|format| format!("-o {format}=../{format}")).join(" ");
    let outcome = sandbox.forelook(&format!("diff --base change --log-level debug {outputs}"));
    let reports = FORMATS.map(|format| std::fs::read_to_string(sandbox.path(format!("../{format}"))).unwrap());
    for text in reports.iter().chain([&outcome.stderr, &outcome.stdout]) {
        assert!(!text.to_lowercase().contains("hidden-word"), "{text}");
    }
    assert!(reports[0].contains("TOKEN") && reports[0].contains("ConfigMap tillbox"), "{}", reports[0]);
    assert!(!outcome.stderr.contains('\r'), "a pipe gets no progress line");
    let cache = forelook_tree::Files::directory(sandbox.path("../home"));
    for entry in cache.walk("").unwrap_or_default() {
        assert!(!String::from_utf8_lossy(&cache.read(&entry).unwrap()).to_lowercase().contains("hidden-word"));
    }
}

#[test]
fn images_are_those_that_the_change_starts_to_use() {
    let sandbox = Sandbox::example();
    sandbox.bump_image();
    assert_eq!(sandbox.forelook("diff images").succeeded(), "registry.example.com/tillbox:2.3.1\n");
    assert_eq!(sandbox.forelook("diff images --include-removed -o json").json().items().len(), 2);
}

#[test]
fn a_change_cannot_hide_itself_through_the_settings() {
    let sandbox = Sandbox::example();
    sandbox.bump_image();
    sandbox.write(".forelook.yaml", "ignoreFields: [{path: spec}]\n");
    assert_eq!(sandbox.forelook("diff -o json").changes(), IMAGE_BUMP);
    sandbox.commit();
    sandbox.edit(RELEASE, "2.3.1", "2.3.2");
    assert_eq!(sandbox.forelook("diff -o json --base change").changes(), [""; 0]);
}

#[test]
fn clusters_are_found_and_a_change_that_they_share_is_said_once() {
    let sandbox = Sandbox::example();
    for file in ["apps", "flux-system", "infrastructure", "settings"] {
        let text = std::fs::read_to_string(sandbox.path(format!("clusters/production/{file}.yaml"))).unwrap();
        sandbox.write(&format!("clusters/staging/{file}.yaml"), text.replace("production", "staging"));
    }
    sandbox.commit();
    sandbox.bump_image();
    let report = sandbox.forelook("diff --base change").succeeded();
    assert!(report.contains("same in both clusters"), "{report}");
    assert_eq!(report.matches("~ Deployment tillbox").count(), 1);
    assert_eq!(sandbox.forelook("diff --base change -o json --cluster stag*").changes(), IMAGE_BUMP);
    assert!(sandbox.forelook("diff --cluster test").failed().contains("clusters/production, clusters/staging"));
}

#[test]
fn why_follows_a_file_to_an_object_and_back() {
    let sandbox = Sandbox::example();
    sandbox.edit("clusters/production/settings.yaml", "shop.example.com", "store.example.com");
    let chain = sandbox.forelook("why Ingress/tillbox").succeeded();
    let links =
        ["reads clusters/production/settings.yaml", "cluster-settings → Kustomization", "→ HelmRelease shop/tillbox"];
    let places = links.map(|link| chain.find(link).unwrap_or_else(|| panic!("{link} in {chain}")));
    assert!(places.is_sorted());
    assert!(sandbox.forelook("why StorageClass/fast").succeeded().contains("is not reached by the change"));

    let fed = sandbox.forelook("why charts/web-service/values.yaml").succeeded();
    assert!(fed.contains("HelmRelease shop/catalog reads") && fed.contains("HelmRelease shop/tillbox reads"), "{fed}");
    sandbox.write("README.md", "");
    assert_eq!(sandbox.forelook("why README.md").succeeded(), "README.md feeds nothing\n");
    assert!(sandbox.forelook("why Pod/nobody").failed().contains("no file or object"));
}

#[test]
fn test_reports_to_people_junit_and_github() {
    let sandbox = Sandbox::example();
    sandbox.forelook("test").succeeded();
    sandbox.edit(RELEASE, "replicas: 2", "replicas: 2\n    note: a${UNDEFINED}");
    let outcome = sandbox.forelook("test -o junit=../junit.xml -o github");
    assert_eq!(outcome.code, 1);
    assert!(outcome.stdout.contains(&format!("::error file={RELEASE},line=1")), "{}", outcome.stdout);
    let junit = std::fs::read_to_string(sandbox.path("../junit.xml")).unwrap();
    assert!(junit.contains("failures=\"1\"") && junit.contains("UNDEFINED"), "{junit}");
}

#[test]
fn a_warm_diff_equals_a_cold_one_and_follows_the_base() {
    let sandbox = Sandbox::example();
    sandbox.copy_example("after", "");
    let diff = |flags: &str| sandbox.forelook(&format!("diff -o json --base {flags}")).succeeded();
    let uncached = diff("main --no-cache");
    assert_eq!([diff("main"), diff("main")], [uncached.as_str(); 2]);
    assert!(sandbox.path("../home/.cache/forelook/builds-v1").is_dir());

    sandbox.commit();
    sandbox.edit("clusters/production/settings.yaml", "shop.example.com", "store.example.com");
    assert_eq!([diff("change"), diff("change")], [diff("change --no-cache").as_str(); 2]);
}
