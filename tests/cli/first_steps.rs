//! What a new user meets: the wrong folder, typos, another program's flags, completions and manual pages.

use crate::support::{Outcome, Sandbox};

#[track_caller]
fn assert_fails_with(sandbox: &Sandbox, line: &str, expected: &str) {
    let message = sandbox.forelook(line).failed();
    assert!(message.contains(expected), "{line}: {message}");
}

#[test]
fn a_folder_with_no_manifests_passes_no_command() {
    let sandbox = Sandbox::new(&[("README.md", "")]);
    assert_fails_with(&sandbox, "diff", "this is no Git repository");
    sandbox.git("init -q -b trunk");
    assert_fails_with(&sandbox, "diff", "no commit yet");
    sandbox.commit();
    assert_fails_with(&sandbox, "diff", "no `main` or `master` to compare with; name another");
    for line in ["build", "get", "test", "init", "diff --base trunk"] {
        assert_fails_with(&sandbox, line, "there are no manifests in");
    }
}

#[test]
fn the_first_manifest_and_the_removal_of_the_last_are_changes() {
    let sandbox = Sandbox::new(&[("README.md", "")]);
    sandbox.git("init -q -b main");
    sandbox.commit();
    sandbox.write("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: first, namespace: shop}}");
    assert_eq!(sandbox.forelook("diff -o json").changes(), ["ConfigMap/first"]);
    sandbox.commit();
    sandbox.git("rm -q map.yaml");
    assert_eq!(sandbox.forelook("diff -o json").changes(), ["ConfigMap/first"]);
}

#[test]
fn a_chart_or_a_tazuna_project_is_sent_to_its_command() {
    let sandbox = Sandbox::example();
    for line in ["build", "test", "diff"] {
        assert_fails_with(&sandbox, &format!("{line} -p charts/web-service"), "`forelook template`");
    }
    let project = Sandbox::new(&[]);
    project.copy_example("standalone", "");
    assert_fails_with(&project, "build", "`forelook build -f`");
}

#[test]
fn a_mistake_is_answered_with_what_was_meant() {
    let sandbox = Sandbox::example();
    for (line, expected) in [
        ("build hr tilbox", "did you mean `tillbox`?"),
        ("build hr shop/tillbox", "give a namespace with -n"),
        ("build all ./apps", "a directory with -p"),
        ("test apps", "tip: give a directory with -p"),
        ("get -n shpo", "they are in flux-system, shop"),
        ("get --flux-version latest", "invalid --flux-version"),
        ("test -o json -o junit", "only one format can go to standard output"),
        ("test -o json=", "expected a file name"),
        ("diff ks --branch-orig=main", "tip: write `--base REV`"),
        ("--log-level DEBUG get ks", "tip: put it after the command"),
    ] {
        assert_fails_with(&sandbox, line, expected);
    }
    assert_eq!(sandbox.forelook("test -o json=-").json()["passed"], true.into());
}

#[test]
fn each_fault_in_the_settings_has_its_line() {
    let sandbox = Sandbox::example();
    let settings = "# Settings\nclusters:\n  - path: clusters/production\n    nmae: production\n  - name: lost\n\
        mirrors:\n  ghcr: a\n  ghcr.io: 1\nkubeVerison: '1.30'\n";
    sandbox.write(".forelook.yaml", settings);
    for expected in [
        ".forelook.yaml:4",
        "line 4: clusters[0].nmae",
        "line 5: clusters[1]",
        "line 8: mirrors.ghcr.io",
        "line 9: kubeV",
    ] {
        assert_fails_with(&sandbox, "get", expected);
    }
}

#[test]
fn a_variable_of_flate_is_named_until_it_is_replaced() {
    let sandbox = Sandbox::example();
    let warnings = |arguments: &[&str]| {
        let variables = [("FLATE_BASE", "main"), ("FLATE_SKIP_CRDS", "false"), ("FLATE_VERSION", "1")];
        let outcome = Outcome::of(sandbox.command(arguments).envs(variables));
        Vec::from_iter(outcome.stderr.lines().filter(|line| line.contains("FLATE_")).map(String::from))
    };
    let base = "warning[IgnoredVariable]: FLATE_BASE has no effect: set FORELOOK_BASE, or pass --base";
    assert!(matches!(&warnings(&["test"])[..], [one, other] if one == base && other.contains("--skip-kinds")));
    assert_eq!(warnings(&["diff", "images", "--base", "main"]).len(), 1);
    assert_eq!(warnings(&["test", "--log-level", "error"]).len(), 0);
}

#[test]
fn completions_know_the_flags_of_deferred_commands() {
    let sandbox = Sandbox::new(&[]);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = sandbox.run(&["completions", shell]).succeeded();
        assert!(["base-exact", "include-removed", "remove-guard"].iter().all(|flag| script.contains(flag)), "{shell}");
    }
    sandbox.write("script", sandbox.forelook("completions bash").succeeded());
    let ask = "source ./script; COMP_WORDS=(forelook unit set-guard --rem); COMP_CWORD=3; \
        _forelook forelook --rem set-guard; echo ${COMPREPLY[*]}";
    assert_eq!(Outcome::of(&mut sandbox.program("bash", &["-c", ask])).succeeded(), "--remove-guard\n");
}

#[test]
fn the_manual_has_a_page_for_each_command() {
    let sandbox = Sandbox::new(&[]);
    sandbox.forelook("manual man/man1").succeeded();
    let page =
        |name: &str| std::fs::read_to_string(sandbox.path(format!("man/man1/{name}.1"))).unwrap().replace('\\', "");
    assert!(page("forelook").contains("forelook-diff(1)"));
    assert!(page("forelook-diff").contains("--base-exact"));
    assert!(
        ["--remove-guard", "--store", "--otlp-endpoint"].iter().all(|it| page("forelook-unit-set-guard").contains(it))
    );
}
