//! Finding the base, and what counts as the head.

use crate::example::{IMAGE_BUMP, RELEASE};
use crate::support::{Outcome, Sandbox};

const DIFF: &str = "diff -o json";

fn diff_in(sandbox: &Sandbox, directory: &str, flags: &[&str]) -> Outcome {
    Outcome::of(sandbox.command(&[&["diff", "-o", "json"], flags].concat()).current_dir(sandbox.path(directory)))
}

/// `change` bumps an image, and `main` has moved on by three commits.
fn diverged() -> Sandbox {
    let sandbox = Sandbox::example();
    sandbox.bump_image();
    sandbox.commit();
    sandbox.git("checkout -q main");
    sandbox.edit("clusters/production/settings.yaml", "shop.example.com", "store.example.com");
    (0..3).for_each(|_| sandbox.commit());
    sandbox.git("checkout -q change");
    sandbox
}

#[test]
fn other_peoples_merges_are_no_reverts() {
    let sandbox = diverged();
    assert_eq!(sandbox.forelook(DIFF).changes(), IMAGE_BUMP);
    let merge_base = sandbox.git("rev-parse --short=7 change~1");
    let label = format!("merge base with main {}", merge_base.trim());
    assert_eq!(sandbox.forelook(DIFF).json()["context"]["base"].text(), label);
    assert!(sandbox.forelook("diff -o json --base-exact").changes().contains(&"ConfigMap/cluster-settings".into()));
}

#[test]
fn a_clone_needs_no_local_main() {
    let sandbox = diverged();
    sandbox.git("clone -q . ../clone");
    assert_eq!(diff_in(&sandbox, "../clone", &["--base", "main", "--offline"]).changes(), IMAGE_BUMP);
}

#[test]
fn a_shallow_clone_is_deepened_unless_offline() {
    let sandbox = diverged();
    sandbox.git(&format!("clone -q --depth 1 --no-single-branch file://{} ../clone", sandbox.path("").display()));
    assert!(diff_in(&sandbox, "../clone", &["--base", "main", "--offline"]).failed().contains("git fetch --unshallow"));
    assert_eq!(diff_in(&sandbox, "../clone", &["--base", "main"]).changes(), IMAGE_BUMP);
}

#[test]
fn a_base_that_a_single_branch_clone_lacks_is_fetched() {
    let sandbox = diverged();
    sandbox.git(&format!("clone -q --depth 1 file://{} ../clone", sandbox.path("").display()));
    assert_eq!(diff_in(&sandbox, "../clone", &["--base", "main"]).changes(), IMAGE_BUMP);
    assert!(diff_in(&sandbox, "../clone", &["--base", "nowhere"]).failed().contains("`nowhere` is not in this clone"));
}

#[test]
fn a_linked_worktree_and_a_subdirectory_are_like_any_clone() {
    let sandbox = diverged();
    sandbox.git("worktree add -q --detach ../linked change");
    assert_eq!(diff_in(&sandbox, "../linked/apps", &[]).changes(), IMAGE_BUMP);
}

#[test]
fn uncommitted_and_untracked_files_count_and_ignored_ones_do_not() {
    let sandbox = Sandbox::example();
    let map = |name: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n");
    sandbox.write(".git/info/exclude", "*.local.yaml\n");
    sandbox.write("infrastructure/mine.local.yaml", map("ignored"));
    let report = sandbox.forelook(DIFF).json();
    assert_eq!(report["verdict"]["outcome"].text(), "unchanged");
    assert_eq!(report["context"]["warnings"].items()[0]["code"].text(), "BaseIsHead");

    sandbox.write("infrastructure/new.yaml", map("untracked"));
    assert_eq!(sandbox.forelook(DIFF).changes(), ["ConfigMap/untracked"]);
}

#[test]
fn a_rewrite_with_the_same_size_and_time_is_seen_with_a_warm_cache() {
    let sandbox = Sandbox::example();
    let time = sandbox.path(RELEASE).metadata().unwrap().modified().unwrap();
    sandbox.forelook("build").succeeded();
    sandbox.bump_image();
    std::fs::File::options().write(true).open(sandbox.path(RELEASE)).unwrap().set_modified(time).unwrap();
    assert_eq!(sandbox.forelook(DIFF).changes(), IMAGE_BUMP);
}

#[test]
fn converted_line_endings_are_no_change() {
    let sandbox = Sandbox::example();
    sandbox.git("clone -q -c core.autocrlf=true . ../clone");
    assert!(std::fs::read(sandbox.path("../clone").join(RELEASE)).unwrap().contains(&b'\r'));
    assert_eq!(diff_in(&sandbox, "../clone", &[]).json()["context"]["changedFiles"].as_int(), Some(0));
}

#[test]
fn sibling_copies_are_compared_beyond_the_path() {
    let sandbox = Sandbox::new(&[]);
    ["old", "new"].into_iter().for_each(|directory| sandbox.copy_example("before", directory));
    sandbox.edit(&format!("new/{RELEASE}"), "2.3.0", "2.3.1");
    let line = "diff -o json -p new/clusters/production -P old/clusters/production";
    assert_eq!(sandbox.forelook(line).changes(), IMAGE_BUMP);
    assert!(sandbox.forelook("diff -p new").failed().contains("no Git repository"));
    assert!(sandbox.forelook("diff -p new -P gone").failed().contains("`gone`"));
}

#[test]
fn a_base_narrows_build_get_and_test() {
    let sandbox = Sandbox::example();
    sandbox.bump_image();
    for command in ["build", "get all", "test"] {
        assert!(sandbox.forelook(command).succeeded().contains("catalog"));
        let narrowed = sandbox.forelook(&format!("{command} --base main")).succeeded();
        assert!(narrowed.contains("tillbox") && !narrowed.contains("catalog"), "{narrowed}");
    }
}

#[test]
fn a_source_with_this_repositorys_url_is_each_sides_own_files() {
    let sandbox = Sandbox::example();
    sandbox.git("remote add origin git@git.example.com:platform/fleet.git");
    let spec = "spec: {url: 'ssh://git@git.example.com/platform/fleet', secretRef: {name: encrypted-deploy-key}}";
    let source =
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {name: own, namespace: flux-system}";
    sandbox.write("clusters/production/own.yaml", format!("{source}\n{spec}\n"));
    sandbox.edit("apps/tillbox/flux.yaml", "    name: flux-system", "    name: own");
    sandbox.commit();
    sandbox.bump_image();
    assert_eq!(sandbox.forelook("diff -o json --base change --offline").changes(), IMAGE_BUMP);
}

#[test]
fn a_copy_in_an_ignored_folder_is_read_although_it_marks_its_root() {
    let sandbox = Sandbox::example();
    sandbox.write(".git/info/exclude", "/copy\n");
    sandbox.copy_example_whole("before", "copy");
    sandbox.bump_image();
    assert_eq!(sandbox.forelook("diff -P copy -o json").changes(), IMAGE_BUMP);
}
