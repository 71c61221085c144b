use std::sync::{Arc, Mutex};

use forelook_source::ErrorKind;
use forelook_source::artifact::{Include, Rules, include, view};
use forelook_tree::git::Repository;
use forelook_tree::{Bytes, Error, Files, Kind, Listing, Tree};

use crate::support::*;

fn rules(spec: &str) -> Rules {
    Rules::of(&yaml(&format!("{{kind: GitRepository, spec: {{{spec}}}}}")))
}

fn kept(ignore: &str, all: &str) -> String {
    paths(&view(&tree(&named(all)), &Rules { ignore: ignore.into(), ..Rules::default() }))
}

fn reason(files: &Files, path: &str) -> String {
    assert_eq!(files.kind(path).unwrap(), None);
    files.not_found(path).to_string()
}

#[test]
fn default_rules_apply_only_where_there_is_no_other_rule_anywhere() {
    let mut files = named(".github/ci.yml .gitignore a/.sops.yaml a/logo.png a/x.yaml");
    files.push(("z/.sourceignore", "# only a comment\n"));
    let plain = view(&tree(&files), &Rules::default());
    assert_eq!(paths(&plain), "a/x.yaml z/.sourceignore");
    assert!(reason(&plain, "a/logo.png").ends_with("excluded by Flux's default rule `*.png`"));

    let with_rule = ".github/ci.yml a/.sops.yaml a/logo.png a/x.yaml z/.sourceignore";
    assert_eq!(paths(&view(&tree(&files), &rules("ignore: other"))), with_rule);
    files.push(("z/.sourceignore", "other"));
    assert_eq!(paths(&view(&tree(&files), &Rules::default())), with_rule);
}

#[test]
fn patterns_match_as_in_go_git() {
    for (ignore, all, expected) in [
        ("/*\n!/k8s/apps", "README k8s/apps/a k8s/b", "k8s/apps/a"),
        ("docs/\n!docs/keep", "docs/drop docs/keep x/docs", "docs/keep x/docs"),
        ("a/b", "a/b x/a/b", "x/a/b"),
        ("a/**", "a x/a", "x/a"),
        ("**/a/b", "a/a/b x/a/b", "a/a/b"),
        ("a/**b\n[", "[ a/b", "[ a/b"),
        ("*.md  \r\n #x\n\\#y", "#y a.md b", "b"),
        ("!.gitignore", ".gitignore .gitmodules", ".gitignore"),
    ] {
        assert_eq!(kept(ignore, all), expected, "{ignore:?}");
    }
}

#[test]
fn deeper_files_and_then_the_spec_have_the_last_word() {
    let mut files = named("a/one.txt a/two.txt b/one.txt");
    files.extend([(".sourceignore", "*.txt\n.sourceignore"), ("a/.sourceignore", "!/*.txt")]);
    assert_eq!(paths(&view(&tree(&files), &rules("ignore: two.txt"))), "a/one.txt");
}

#[test]
fn a_directory_outside_an_allow_list_is_absent_and_the_rule_is_named() {
    let mut files = named("apps/a.yaml moved/b.yaml");
    files.push((".sourceignore", "# allow-list\n/*\n!/apps/"));
    let files = view(&tree(&files), &Rules::default());
    assert_eq!(
        reason(&files, "moved"),
        "`moved` does not exist: it is excluded by the rule `/*` on line 2 of `.sourceignore`"
    );
    assert_eq!(files.list("").unwrap().len(), 1);
}

#[test]
fn a_directory_that_the_rules_empty_stays() {
    let files = view(&tree(&named("docs/a.md")), &rules("ignore: '*.md'"));
    assert!(files.list("docs").unwrap().is_empty());
}

#[test]
#[cfg(unix)]
fn links_and_directories_that_git_would_not_store_are_left_out() {
    let home = Home::new();
    home.write("real/a.yaml", "a");
    home.write("rules", "*.txt");
    home.write("b.txt", "b");
    std::fs::create_dir_all(home.path("empty/inner")).unwrap();
    for (link, target) in
        [("linked", "real"), ("dangling", "nowhere"), ("loop", "loop"), ("out", "/"), (".sourceignore", "rules")]
    {
        std::os::unix::fs::symlink(target, home.path(link)).unwrap();
    }
    let files = view(&Files::directory(home.path("")), &Rules::default());
    assert_eq!(paths(&files), "real/a.yaml rules");
    assert_eq!(files.list("").unwrap().len(), 2);
    assert!(reason(&files, "linked/a.yaml").contains("`linked` is a symbolic link"));
    assert!(reason(&files, "loop").contains("`loop` is a symbolic link"));
    assert!(reason(&files, "empty").contains("no file that Git would store"));
}

#[test]
fn a_submodule_is_empty_unless_recursed() {
    let home = Home::new();
    home.commit("top/lib", &[("a.yaml", "a")]);
    home.commit("top", &[("b.yaml", "b")]);
    home.git("top", "add lib");
    let checkout = Repository::open(&home.path("top")).unwrap().checkout_files().unwrap();

    let files = view(&checkout, &Rules::default());
    assert!(files.list("lib").unwrap().is_empty());
    assert!(reason(&files, "lib/a.yaml").contains("recurseSubmodules"));
    assert!(files.tree().content_id("b.yaml").is_some_and(|id| Some(id) == checkout.tree().content_id("b.yaml")));
    assert_eq!(paths(&view(&checkout, &rules("recurseSubmodules: true"))), "b.yaml lib/a.yaml");
}

#[test]
fn a_sparse_checkout_goes_by_prefix_and_loses_the_roots_rules() {
    let mut files = named("k8s/app/a.txt k8s/apps/b k8s/other/c");
    files.push((".sourceignore", "*.txt"));
    let sparse = view(&tree(&files), &rules("sparseCheckout: [./k8s/app]"));
    assert_eq!(paths(&sparse), "k8s/app/a.txt k8s/apps/b");
    assert!(reason(&sparse, "k8s/other").contains("sparseCheckout"));
    fails(
        include(&tree(&files), &rules("sparseCheckout: [gone]"), &[]),
        ErrorKind::Invalid,
        "`gone` of `sparseCheckout`",
    );
}

#[test]
fn included_files_are_subject_to_the_including_repositorys_rules() {
    let (own, other) = (tree(&named("apps/a")), tree(&named("deploy/b deploy/c.md d")));
    let entry = |text| Include::of(&yaml(text), other.clone());
    let includes = [
        entry("{repository: {name: lib}}"),
        entry("{fromPath: ./deploy/, toPath: ../apps/x/y}"),
        entry("{fromPath: d, toPath: apps/a}"),
    ];
    let files = include(&own, &rules("ignore: '*.md'"), &includes).unwrap();
    assert_eq!(paths(&files), "apps/a apps/x/y/b lib/d lib/deploy/b");
    assert_eq!((text(&files, "apps/x/y/b"), text(&files, "apps/a")), ("deploy/b".into(), "d".into()));

    fails(include(&own, &Rules::default(), &[entry("{toPath: apps}")]), ErrorKind::Invalid, "already exists");
    fails(
        include(&own, &Rules::default(), &[entry("{fromPath: gone, toPath: x}")]),
        ErrorKind::Invalid,
        "`gone` does not exist",
    );
}

#[test]
fn buckets_and_copied_layers_have_no_default_rules() {
    let mut files = named("a.png b/c.txt d/e");
    files.extend([(".sourceignore", "*.txt"), ("d/.sourceignore", "e")]);
    let bucket = view(&tree(&files), &Rules::of(&yaml("kind: Bucket")));
    assert_eq!(paths(&bucket), "a.png d/.sourceignore d/e");
    assert_eq!(bucket.kind("b").unwrap(), None);
    let copied = Rules::of(&yaml("{kind: OCIRepository, spec: {layerSelector: {operation: copy}}}"));
    assert_eq!(paths(&view(&tree(&files), &copied)), paths(&tree(&files)));
}

struct Watched(Files, Arc<Mutex<Vec<String>>>);

impl Tree for Watched {
    fn kind(&self, path: &str) -> Result<Option<Kind>, Error> {
        self.0.kind(path)
    }

    fn read(&self, path: &str) -> Result<Bytes, Error> {
        self.0.read(path)
    }

    fn list(&self, directory: &str) -> Result<Listing, Error> {
        self.1.lock().unwrap().push(directory.into());
        self.0.list(directory)
    }
}

#[test]
fn only_what_is_asked_about_is_listed() {
    let listed = Arc::<Mutex<Vec<String>>>::default();
    let files = Files::new(Watched(tree(&named(".sops.yaml apps/a/x.yaml apps/b/y.yaml docs/z.png")), listed.clone()));
    let files = view(&files, &Rules::default());
    assert_eq!(text(&files, "apps/a/x.yaml"), "apps/a/x.yaml");
    assert_eq!(files.walk("apps/a").unwrap().len(), 1);
    assert!(listed.lock().unwrap().iter().all(|directory| directory == "apps/a"), "{listed:?}");
}
