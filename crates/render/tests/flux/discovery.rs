//! Finding the clusters of a repository, and starting from an entry.

use forelook_render::discovery::Finder;
use forelook_tree::Files;

use crate::support::*;

pub fn entries_of(files: &Files) -> Vec<String> {
    Finder::default().entries(files, "").unwrap()
}

fn entries(repo: &Repo) -> Vec<String> {
    entries_of(&repo.files())
}

/// Two bootstrapped clusters, each with a Kustomization `apps` of one shared directory.
fn fleet() -> Repo {
    let shared = Repo::empty()
        .file("apps/all.yaml", config_map("shop/till", "stage: '${STAGE}'") + &release("shop/scale", ""))
        .chart(ECHO);
    ["live", "trial"].into_iter().fold(shared, |repo, stage| {
        let entry = format!("clusters/{stage}");
        let variables = format!("postBuild: {{substitute: {{STAGE: {stage}}}}}");
        repo.file(&format!("{entry}/flux-system/sync.yaml"), kustomization("flux-system", &entry, ""))
            .file(&format!("{entry}/apps.yaml"), kustomization("apps", "apps", &variables))
    })
}

#[test]
fn clusters_that_reuse_names_stay_apart_and_share_what_is_the_same() {
    let repo = fleet();
    assert_eq!(entries(&repo), ["clusters/live", "clusters/trial"]);
    let renderer = repo.renderer();
    for stage in ["live", "trial"] {
        let repo = repo.clone().with(|repo| repo.entry = format!("clusters/{stage}"));
        let outcome = repo.attempt_with(&renderer, repo.revision());
        assert_eq!(outcome.data("shop/till")["stage"].text(), stage);
        assert_eq!(outcome.objects(), repo.render().objects());
    }
    assert_eq!(renderer.release_runs(), 1);
}

#[test]
fn a_cluster_not_yet_bootstrapped_is_found_beside_the_others() {
    let repo = fleet()
        .file("clusters/new/apps.yaml", kustomization("apps", "apps", ""))
        .file("docs/sample/apps.yaml", kustomization("apps", "apps", ""));
    assert_eq!(entries(&repo), ["clusters/live", "clusters/new", "clusters/trial"]);
}

#[test]
fn with_no_root_an_entry_is_where_kustomizations_start() {
    let repo = Repo::empty()
        .file("kubernetes/flux/cluster/apps.yaml", kustomization("apps", "kubernetes/apps", ""))
        .file("kubernetes/apps/till/flux.yaml", kustomization("till", "kubernetes/apps/till/app", ""))
        .file("kubernetes/apps/till/app/all.yaml", config_map("shop/till", ""));
    assert_eq!(entries(&repo), ["kubernetes/flux/cluster"]);
}

#[test]
fn an_instances_sync_path_is_an_entry() {
    let values = "values:\n    instance:\n      sync: {path: sites/dover}";
    let repo = Repo::empty()
        .file(
            "setup/instance.yaml",
            manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-instance", &format!("spec:\n  {values}")),
        )
        .file("sites/dover/all.yaml", config_map("shop/till", ""));
    assert_eq!(entries(&repo), ["sites/dover"]);
}

#[test]
fn a_root_that_its_own_kustomization_leaves_out_still_applies() {
    let root = kustomization("root", "cluster", &variables_from("ConfigMap", "by-hand"))
        + &config_map("by-hand", "STAGE: live");
    let repo = Repo::new([kustomization("apps", "${STAGE}", "")])
        .file("cluster/kustomization.yaml", "resources: [all.yaml]")
        .file("cluster/root.yaml", root)
        .file("cluster/retired.yaml", kustomization("retired", "nowhere", ""))
        .file("live/all.yaml", config_map("shop/till", ""));
    assert_eq!(entries(&repo), ["cluster"]);
    let outcome = repo.render();
    assert_eq!(outcome.producers(), ["Kustomization flux-system/apps", "Kustomization flux-system/root"]);
    assert_eq!(outcome.emitted("apps"), ["ConfigMap shop/till"]);
}

#[test]
fn krmignore_narrows_the_search_and_the_entry() {
    let patterns = "**/drafts/\n*.old.yaml\n!kept.old.yaml";
    let sample = kustomization("flux-system", "docs/drafts/site", "");
    let repo = fleet().file("docs/drafts/site/sync.yaml", sample);
    assert_eq!(entries(&repo).len(), 3);
    assert_eq!(entries(&repo.file(".krmignore", patterns)), ["clusters/live", "clusters/trial"]);

    let outcome = Repo::new([config_map("shop/till", "")])
        .file("cluster/.krmignore", patterns)
        .file("cluster/a/drafts/b/all.yaml", "broken: [")
        .file("cluster/a/drafts/own/kustomization.yaml", "broken: [")
        .file("cluster/gone.old.yaml", config_map("shop/gone", ""))
        .file("cluster/kept.old.yaml", config_map("shop/kept", ""))
        .render();
    assert_eq!(outcome.emitted("flux-system"), ["ConfigMap shop/kept", "ConfigMap shop/till"]);
}

#[test]
fn a_guessed_entry_passes_over_what_is_no_manifest_but_not_broken_yaml() {
    let repo = Repo::new([config_map("shop/till", "")]).file("cluster/notes.yaml", "owner: docks");
    assert_eq!(repo.render().warning_codes(), ["InputParseFailed"]);
    let outcome = repo.file("cluster/broken.yaml", "kind: ConfigMap\ndata: [").attempt();
    assert_eq!(outcome.failure("flux-system").origin.as_ref().unwrap().file, "cluster/broken.yaml");
}

#[test]
fn an_entry_may_be_an_overlay_that_patches_a_shared_root() {
    let root = kustomization_of("{kind: GitRepository, name: fork}", "flux-system", "unset", "");
    let shared = Repo::empty()
        .file("base/kustomization.yaml", "resources: [all.yaml]")
        .file("base/all.yaml", root + &source("GitRepository", "fork", "url: 'https://git.example.com/fork'"))
        .with(|repo| (repo.entry, repo.settings.offline) = ("sites/dover".into(), true));
    let repo = ["calais", "dover"].into_iter().fold(shared, |repo, site| {
        let overlay = format!("resources: [../../base]\npatches: [{{path: ../../patches/{site}.yaml}}]");
        let patch =
            with_spec("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", &format!("path: sites/{site}"));
        repo.file(&format!("sites/{site}/kustomization.yaml"), overlay).file(&format!("patches/{site}.yaml"), patch)
    });
    assert_eq!(entries(&repo), ["sites/calais", "sites/dover"]);
    assert_eq!(repo.render().producers(), ["Kustomization flux-system/flux-system"]);
}

#[test]
fn a_leftover_that_declares_its_own_directory_is_no_cluster() {
    let repo = fleet().file("old/crds/sync.yaml", kustomization("crds", "old/crds", ""));
    assert_eq!(entries(&repo), ["clusters/live", "clusters/trial"]);
}
