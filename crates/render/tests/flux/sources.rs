//! Which files and charts a reference leads to.

use forelook_render::Revision;
use forelook_source::testing::{CHART_LAYER, Registry, Response, Server, archive, chart_archive};
use forelook_tree::Files;

use crate::support::*;

const FROM_CHART: &str = "chartRef: {kind: OCIRepository, name: chart}";

fn echo_chart(version: &str) -> Vec<u8> {
    chart_archive("echo", version, &[("templates/all.yaml", ECHO)])
}

fn oci_chart(server: &Server, name: &str, reference: &str) -> String {
    source("OCIRepository", name, &format!("url: 'oci://{}/charts/echo', ref: {{{reference}}}", server.host()))
}

/// A registry with the chart `echo`, and an OCIRepository `chart` for it.
pub fn published(version: &str) -> (Registry, Server, String) {
    let registry = Registry::default();
    registry.add_chart("echo", version, echo_chart(version));
    let server = registry.serve();
    let source = oci_chart(&server, "chart", &format!("tag: {version}"));
    (registry, server, source)
}

/// The chart's version less its build metadata, as the release `namespace/name` saw it.
fn version<'o>(outcome: &'o Outcome, release: &str) -> &'o str {
    outcome.data(release)["version"].text().split('+').next().unwrap()
}

fn helm_repository(server: &Server, spec: &str) -> String {
    source("HelmRepository", "charts", &format!("url: '{}', {spec}", server.url("/helm")))
}

const IN_REPOSITORY: &str = "chart: echo, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}";

fn from_repository(name: &str) -> String {
    bare_release(name, &format!("chart: {{spec: {{{IN_REPOSITORY}}}}}"))
}

/// A Kustomization `apps` of the GitRepository `fleet`, whose files are in `apps`.
fn of_fleet(source: String) -> Repo {
    Repo::new([source, kustomization_of("{kind: GitRepository, name: fleet}", "apps", "apps", "")])
        .file("apps/all.yaml", config_map("shop/till", ""))
        .with(|repo| repo.settings.offline = true)
}

#[test]
fn a_source_stamped_into_every_namespace_is_downloaded_once() {
    let (_, server, _) = published("1.0.0");
    let mut repo = Repo::empty()
        .file("shared/kustomization.yaml", component("resources: [chart.yaml]"))
        .file("shared/chart.yaml", oci_chart(&server, "/chart", "tag: 1.0.0"));
    for namespace in ["east", "west"] {
        let own = format!("namespace: {namespace}\nresources: [release.yaml]\ncomponents: [../../shared]");
        repo = repo
            .file(&format!("cluster/{namespace}/kustomization.yaml"), own)
            .file(&format!("cluster/{namespace}/release.yaml"), bare_release("/till", FROM_CHART));
    }
    let outcome = repo.render();
    assert_eq!([version(&outcome, "east/till"), version(&outcome, "west/till")], ["1.0.0"; 2]);
    assert_eq!(server.take_paths().len(), 2);
}

#[test]
fn a_source_is_not_asked_before_its_variables_are_substituted() {
    let (_, server, _) = published("1.0.0");
    let outcome = Repo::new([
        kustomization("flux-system", "cluster", "postBuild: {substitute: {TAG: 1.0.0}}"),
        oci_chart(&server, "chart", "tag: '${TAG}'"),
        bare_release("till", FROM_CHART),
    ])
    .render();
    assert_eq!(version(&outcome, "flux-system/till"), "1.0.0");
    let paths = server.take_paths();
    assert_eq!((paths.len(), paths[0].as_str()), (2, "/v2/charts/echo/manifests/1.0.0"));
}

#[test]
fn a_digest_beats_a_tag_and_two_tags_stay_apart() {
    let (registry, server, _) = published("1.0.0");
    let digest = registry.add_chart("echo", "2.0.0", echo_chart("2.0.0"));
    registry.add_artifact("charts/echo", "v3.0.0", &[(CHART_LAYER, &echo_chart("3.0.0"))]);
    let cache = tempfile::tempdir().unwrap();
    let references = [
        ("old", "tag: 1.0.0".into()),
        ("pinned", format!("tag: 1.0.0, digest: '{digest}'")),
        ("new", "tag: v3.0.0".into()),
    ];
    let pair = |(name, reference): (&str, String)| {
        oci_chart(&server, name, &reference)
            + &bare_release(name, &format!("chartRef: {{kind: OCIRepository, name: {name}}}"))
    };
    let repo =
        Repo::new(references.map(pair)).with(|repo| repo.settings.cache = forelook_source::Cache::at(cache.path()));
    for offline in [false, true] {
        let outcome = repo.clone().with(|repo| repo.settings.offline = offline).render();
        assert_eq!(["flux-system/old", "flux-system/new"].map(|name| version(&outcome, name)), ["1.0.0", "3.0.0"]);
        assert_eq!(outcome.data("flux-system/pinned")["version"].text(), format!("2.0.0+{}", &digest[7..19]));
    }
    assert!(server.take_paths().iter().all(|path| !path.ends_with("tags/list")));
}

#[test]
fn the_charts_layer_is_taken_from_beside_its_provenance() {
    let (registry, server, _) = published("0.1.0");
    let provenance = ("application/vnd.cncf.helm.chart.provenance.v1.prov", &b"signed"[..]);
    registry.add_artifact("charts/echo", "1.0.0", &[provenance, (CHART_LAYER, &echo_chart("1.0.0"))]);
    let url = format!("oci://{}/charts", server.host());
    let selected =
        format!("url: '{url}/echo', ref: {{tag: 1.0.0}}, layerSelector: {{mediaType: {CHART_LAYER}, operation: copy}}");
    let outcome = Repo::new([
        source("OCIRepository", "chart", &selected),
        bare_release("direct", FROM_CHART),
        source("HelmRepository", "charts", &format!("url: '{url}', type: oci, insecure: true")),
        from_repository("listed"),
    ])
    .render();
    assert_eq!(["flux-system/direct", "flux-system/listed"].map(|name| version(&outcome, name)), ["1.0.0"; 2]);
}

#[test]
fn a_tag_that_is_not_the_charts_version_is_refused() {
    let (registry, _server, chart) = published("1.0.0");
    registry.add_artifact("charts/echo", "1.0.0", &[(CHART_LAYER, &echo_chart("1.1.0"))]);
    let outcome = Repo::new([chart, bare_release("till", FROM_CHART)]).attempt();
    assert_mentions(&outcome.failure("till").message, &["tag 1.0.0", "version 1.1.0"]);
}

#[test]
fn a_chart_reference_may_name_a_helm_chart_and_its_range_is_reported() {
    let (registry, server, _) = published("1.0.0");
    registry.add_chart("echo", "1.4.0", echo_chart("1.4.0"));
    registry.add_chart("echo", "2.0.0", echo_chart("2.0.0"));
    let outcome = Repo::new([
        helm_repository(&server, ""),
        source("HelmChart", "echo", IN_REPOSITORY),
        bare_release("shop/till", "chartRef: {kind: HelmChart, name: echo, namespace: flux-system}"),
    ])
    .render();
    assert_eq!(version(&outcome, "shop/till"), "1.4.0");
    assert_eq!(Vec::from_iter(outcome.0.resolved), [format!("{} echo 1.x is 1.4.0", server.url("/helm"))]);
}

#[test]
fn a_chart_may_emit_the_source_of_another_release() {
    let (_, _server, chart) = published("1.0.0");
    let outcome = Repo::new([bare_release("a-user", FROM_CHART), release("z-maker", "")]).chart(&chart).render();
    assert_eq!(version(&outcome, "flux-system/a-user"), "1.0.0");
}

#[test]
fn each_alias_of_a_dependency_gets_its_own_locked_version() {
    let registry = Registry::default();
    let named = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Chart.Name }}'}, data: {version: '{{ .Chart.Version }}'}}";
    for version in ["1.0.0", "1.1.0", "2.0.0", "2.1.0"] {
        registry.add_chart("echo", version, chart_archive("echo", version, &[("templates/all.yaml", named)]));
    }
    let server = registry.serve();
    let listed = |entries: [&str; 2]| {
        let entries =
            entries.map(|entry| format!("- {{name: echo, repository: '{}', {entry}}}\n", server.url("/helm")));
        format!("dependencies:\n{}", entries.concat())
    };
    let declared = listed(["alias: old, version: 1.x", "alias: new, version: 2.x"]);
    let outcome = Repo::new([release("shop/till", "")])
        .chart("")
        .file("charts/app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: 1.0.0\n{declared}"))
        .file("charts/app/Chart.lock", listed(["version: 1.0.0", "version: 2.0.0"]))
        .render();
    assert_eq!([version(&outcome, "shop/old"), version(&outcome, "shop/new")], ["1.0.0", "2.0.0"]);
}

#[test]
fn a_chart_in_git_gets_its_remote_dependency_at_the_locked_version() {
    let (registry, server, _) = published("1.0.0");
    registry.add_chart("echo", "1.4.0", echo_chart("1.4.0"));
    let dependency =
        |version| format!("dependencies: [{{name: echo, version: {version}, repository: '{}'}}]", server.url("/helm"));
    let repo = Repo::new([release("shop/till", "")])
        .chart("")
        .file("charts/app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: 1.0.0\n{}", dependency("1.x")));
    assert_eq!(version(&repo.render(), "shop/till"), "1.4.0");
    assert_eq!(version(&repo.file("charts/app/Chart.lock", dependency("1.0.0")).render(), "shop/till"), "1.0.0");
}

#[test]
fn a_remote_dependency_uses_the_credentials_of_the_helm_repository_beside_the_source() {
    let (registry, ..) = published("1.0.0");
    let server = Server::start(move |request| match request.header("authorization") {
        "Basic bWU6aHVudGVyMg==" => registry.answer(request),
        _ => Response::status(401),
    });
    let dependencies = format!("dependencies: [{{name: echo, version: 1.x, repository: '{}'}}]", server.url("/helm/"));
    let repo = |namespace: &str| {
        let spec = format!("url: '{}', secretRef: {{name: login}}", server.url("/helm"));
        Repo::new([release("shop/till", ""), kustomization("later", "later", "")])
            .file("later/charts.yaml", source("HelmRepository", &format!("{namespace}/charts"), &spec))
            .file("later/login.yaml", secret(&format!("{namespace}/login"), "username: me, password: hunter2"))
            .chart("")
            .file("charts/app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: 1.0.0\n{dependencies}"))
    };
    assert_eq!(version(&repo("flux-system").render(), "shop/till"), "1.0.0");
    assert_mentions(&repo("shop").attempt().failure("till").message, &["401"]);
}

#[test]
fn a_source_that_fails_takes_only_its_own_consumers_with_it() {
    let (_, server, chart) = published("1.0.0");
    let outcome = Repo::new([
        chart,
        bare_release("fine", FROM_CHART),
        oci_chart(&server, "future", "tag: 9.0.0"),
        bare_release("early", "chartRef: {kind: OCIRepository, name: future}"),
        from_repository("lost"),
    ])
    .attempt();
    assert_eq!(outcome.emitted("fine").len(), 1);
    assert_mentions(&outcome.failure("early").message, &[&server.host(), "9.0.0"]);
    assert_mentions(&outcome.failure("lost").message, &["HelmRepository flux-system/charts is not in the repository"]);
}

#[test]
fn credentials_come_from_the_repository_or_are_supplied_or_their_lack_is_excused() {
    let (registry, ..) = published("1.0.0");
    let server = Server::start(move |request| match request.header("authorization") {
        "Basic ZmVycnk6c3dvcmRmaXNo" => registry.answer(request),
        _ => Response::status(401),
    });
    let login = secret("login", "username: ferry, password: swordfish");
    let repo = Repo::new([helm_repository(&server, "secretRef: {name: login}"), from_repository("till")]);
    let with_file = |content: String| repo.clone().file("cluster/login.yaml", content);
    assert_eq!(with_file(login.clone()).render().emitted("till").len(), 1);

    let external = with_file(external_secret("login", "data: [{secretKey: username}, {secretKey: password}]"));
    let sealed = with_file(encrypted(secret("login", &format!("username: {CIPHERTEXT}, password: {CIPHERTEXT}"))));
    for repo in [external, sealed] {
        assert!(repo.attempt().failure("till").is_excused);
        assert_eq!(repo.supply(login.clone()).render().emitted("till").len(), 1);
    }
    for repo in [repo.clone(), with_file(secret("login", "username: ferry, password: sailfish"))] {
        let outcome = repo.attempt();
        let failure = outcome.failure("till");
        assert!(!failure.is_excused && !format!("{failure:?}").contains("sailfish"));
        assert_eq!(failure.unreachable.as_ref().unwrap().host, server.host());
    }
}

#[test]
fn a_resource_at_a_url_is_fetched_once_and_an_error_status_fails() {
    let server = Server::start(|request| match request.path.as_str() {
        "/till.yaml" => Response::ok(config_map("/till", "")),
        _ => Response::status(404),
    });
    let names = [("east", "good"), ("west", "good"), ("lost", "bad")];
    let outcome = Repo::new(names.map(|(name, path)| kustomization(name, path, &format!("targetNamespace: {name}"))))
        .file("good/kustomization.yaml", format!("resources: ['{}']", server.url("/till.yaml")))
        .file("bad/kustomization.yaml", format!("resources: ['{}']", server.url("/gone.yaml")))
        .attempt();
    assert_eq!(
        [outcome.emitted("east"), outcome.emitted("west")].concat(),
        ["ConfigMap east/till", "ConfigMap west/till"]
    );
    assert_mentions(&outcome.failure("lost").message, &["/gone.yaml"]);
    assert_eq!(server.take_paths().iter().filter(|path| *path == "/till.yaml").count(), 1);
}

#[test]
fn a_kustomization_builds_from_an_oci_artifact() {
    let (registry, server, _) = published("1.0.0");
    let files = archive(&[("deploy/all.yaml", config_map("shop/remote", ""))]);
    registry.add_artifact("bundle", "latest", &[("application/vnd.cncf.flux.content.v1.tar+gzip", &files)]);
    let outcome = Repo::new([
        source("OCIRepository", "bundle", &format!("url: 'oci://{}/bundle'", server.host())),
        kustomization_of("{kind: OCIRepository, name: bundle}", "apps", "deploy", ""),
    ])
    .file("deploy/all.yaml", config_map("shop/local", ""))
    .render();
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/remote"]);
    assert_eq!(outcome.object("ConfigMap shop/remote").origin.as_ref().unwrap().file, "bundle:deploy/all.yaml");
}

#[test]
fn a_source_with_the_checkouts_url_is_the_working_tree_unless_it_is_pinned() {
    let key = encrypted(secret("deploy-key", &format!("identity: {CIPHERTEXT}, known_hosts: {CIPHERTEXT}")));
    let fleet = |reference: &str| {
        let url = "ssh://git@git.example.com/harbour/fleet.git";
        let spec = format!("url: '{url}', secretRef: {{name: deploy-key}}, ref: {{{reference}}}");
        of_fleet(source("GitRepository", "fleet", &spec) + &key)
    };
    for floating in ["", "branch: main", "name: refs/heads/main"] {
        assert_eq!(fleet(floating).render().emitted("apps"), ["ConfigMap shop/till"]);
    }
    for pinned in ["tag: v1.0.0", "semver: 1.x", "name: refs/tags/v1"] {
        assert_mentions(&fleet(pinned).attempt().failure("apps").message, &["not in the cache"]);
    }
}

#[test]
fn another_branch_than_the_roots_is_not_the_working_tree() {
    let own = |name, reference| source("GitRepository", name, &format!("url: {OWN_URL}, ref: {{{reference}}}"));
    let repo = |reference| of_fleet(own("flux-system", "name: refs/heads/main") + &own("fleet", reference));
    assert_eq!(repo("branch: main").render().emitted("apps"), ["ConfigMap shop/till"]);
    assert_mentions(&repo("branch: tenants").attempt().failure("apps").message, &["not in the cache"]);
}

#[test]
fn with_no_root_source_a_missing_directory_tells_of_another_branch() {
    let own = source("GitRepository", "fleet", &format!("url: {OWN_URL}, ref: {{branch: tenants}}"));
    let elsewhere = kustomization("tenant", "only/there", "")
        .replace("GitRepository, name: flux-system", "GitRepository, name: fleet");
    let outcome = of_fleet(own + &elsewhere).attempt();
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/till"]);
    assert_mentions(&outcome.failure("tenant").message, &["not in the cache"]);
}

#[test]
fn an_undeclared_git_repository_is_the_working_tree() {
    let repo = of_fleet(String::new());
    assert_mentions(&repo.render().0.assumptions[1], &["GitRepository flux-system/fleet", "is this repository"]);
    let declared = repo.supply(source("GitRepository", "fleet", "")).render();
    assert_eq!(declared.emitted("apps"), ["ConfigMap shop/till"]);
    assert_eq!(declared.0.assumptions.len(), 1);
}

#[test]
fn a_remote_source_that_is_only_named_asks_for_its_address() {
    let outcome = Repo::new([from_repository("till")]).supply(source("HelmRepository", "charts", "")).attempt();
    assert_mentions(&outcome.failure("till").message, &["HelmRepository flux-system/charts", "no address"]);
}

#[test]
fn flux_may_run_in_another_namespace_with_its_source_uncommitted() {
    let outcome = Repo::new([kustomization_of("{kind: GitRepository, name: gitops}", "gitops/apps", "apps", "")])
        .file("apps/all.yaml", config_map("shop/till", ""))
        .render();
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/till"]);
    assert_eq!(outcome.findings(), NONE);
}

#[test]
fn a_directory_may_be_put_in_place_of_a_source() {
    let tenant = source("GitRepository", "fleet", "url: 'https://git.example.com/tenant'");
    let repo = of_fleet(
        tenant + &source("HelmRepository", "charts", "url: 'https://charts.example.com'") + &from_repository("till"),
    );
    let mut revision = repo.revision();
    revision.replace_source(
        "flux-system/fleet".into(),
        Files::from_iter([("apps/all.yaml", config_map("shop/tenant", ""))]),
    );
    revision.replace_source(
        "charts".into(),
        Files::from_iter([("Chart.yaml", "apiVersion: v2\nname: echo\nversion: 7.0.0"), ("templates/all.yaml", ECHO)]),
    );
    let outcome = repo.attempt_with(&repo.renderer(), revision);
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/tenant"]);
    assert_eq!(version(&outcome, "flux-system/till"), "7.0.0");
}

#[test]
fn a_path_that_the_ignore_rules_remove_fails_with_the_rule() {
    let by_file = of_fleet(String::new()).file(".sourceignore", "/*\n!/cluster/");
    assert_mentions(&by_file.attempt().failure("apps").message, &[".sourceignore", "`/*`"]);
    let by_spec = of_fleet(source("GitRepository", "fleet", &format!("url: {OWN_URL}, ignore: /apps")));
    assert_mentions(&by_spec.attempt().failure("apps").message, &["spec.ignore", "`/apps`"]);
    let by_default = of_fleet(String::new())
        .file("apps/kustomization.yaml", "configMapGenerator: [{name: logo, files: [logo.png]}]")
        .file("apps/logo.png", "");
    assert_mentions(&by_default.attempt().failure("apps").message, &["`*.png`"]);
}

#[test]
fn an_included_repository_is_copied_in() {
    let spec =
        format!("url: {OWN_URL}, include: [{{repository: {{name: flux-system}}, fromPath: base, toPath: apps/base}}]");
    let outcome =
        of_fleet(source("GitRepository", "fleet", &spec)).file("base/all.yaml", config_map("shop/base", "")).render();
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/base", "ConfigMap shop/till"]);
}

#[cfg(unix)]
#[test]
fn links_are_left_out_as_in_the_artifact_and_one_that_is_needed_is_named() {
    let root = tempfile::tempdir().unwrap();
    let at = |path: &str| root.path().join(path);
    let entry = kustomization("apps", "apps", "") + &kustomization("linked", "shortcut", "");
    for (directory, content) in [("cluster", entry), ("apps", config_map("shop/till", ""))] {
        std::fs::create_dir(at(directory)).unwrap();
        std::fs::write(at(directory).join("all.yaml"), content).unwrap();
    }
    for (link, target) in
        [("shortcut", "apps"), ("apps/dangling.yaml", "gone.yaml"), ("apps/loop", "."), ("cluster/out", "../..")]
    {
        std::os::unix::fs::symlink(target, at(link)).unwrap();
    }
    let (repo, files) = (Repo::empty(), Files::directory(root.path()));
    assert_eq!(crate::discovery::entries_of(&files), ["cluster"]);
    let outcome = repo.attempt_with(&repo.renderer(), Revision::new(files, Vec::new()));
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/till"]);
    assert_mentions(&outcome.failure("linked").message, &["`shortcut`", "link"]);
}

#[test]
fn a_generator_makes_artifacts_by_name_or_for_each_directory() {
    let named = "artifacts: [{name: both, copy: [{from: '@repo/apps/**', to: '@artifact/'}]}]";
    let each = "pathPattern: '@repo/apps/{app}', artifacts: [{name: 'app-{app}', copy: [{from: '@repo/apps/{app}/**', to: '@artifact/'}]}]";
    let user = |name| kustomization_of(&format!("{{kind: ExternalArtifact, name: {name}}}"), name, "", "");
    let outcome = Repo::new([
        generator("named", named),
        generator("each", each),
        user("both"),
        user("app-till"),
        user("app-gone"),
    ])
    .file("apps/till/all.yaml", config_map("shop/till", ""))
    .file("apps/scale/all.yaml", config_map("shop/scale", ""))
    .attempt();
    assert_eq!(outcome.emitted("both"), ["ConfigMap shop/scale", "ConfigMap shop/till"]);
    assert_eq!(outcome.emitted("app-till"), ["ConfigMap shop/till"]);
    assert_mentions(&outcome.failure("app-gone").message, &["ExternalArtifact flux-system/app-gone is not in"]);
}
