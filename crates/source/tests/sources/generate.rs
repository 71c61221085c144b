use std::collections::BTreeMap;

use forelook_source::artifact::{expand, generate};
use forelook_source::testing::archive;
use forelook_source::{Error, ErrorKind};
use forelook_tree::Files;

use crate::support::*;

fn copy(source: &Files, operations: &str) -> Result<Files, Error> {
    generate(&yaml(&format!("copy: [{operations}]")), &BTreeMap::from([("repo", source.clone())]))
}

fn apps() -> Files {
    tree(&named("apps/a.yaml apps/b.md apps/logo.png apps/web/c.yaml apps/web/tests/d.yaml top.yaml"))
}

#[test]
fn copies_go_where_cp_would_put_them() {
    for (from, to, expected) in [
        ("top.yaml", "x/new.yaml", "x/new.yaml"),
        ("top.yaml", "x/", "x/top.yaml"),
        ("apps/web", "x", "x/web/c.yaml x/web/tests/d.yaml"),
        ("apps/web/", "", "web/c.yaml web/tests/d.yaml"),
        ("apps/web/**", "x/", "x/c.yaml x/tests/d.yaml"),
        ("./*.yaml", "x/", "x/top.yaml"),
        ("apps/*.yaml", "x/", "x/apps/a.yaml"),
        ("apps/**/*.yaml", "", "apps/web/c.yaml"),
        ("*/web/**", "", "apps/web/c.yaml apps/web/tests/d.yaml"),
        ("**", "", "apps/a.yaml apps/b.md apps/web/c.yaml apps/web/tests/d.yaml top.yaml"),
    ] {
        let files = copy(&apps(), &format!("{{from: '@repo/{from}', to: '@artifact/{to}'}}")).unwrap();
        assert_eq!(paths(&files), expected, "{from} to {to}");
    }
}

#[test]
fn a_file_goes_into_a_directory_that_an_earlier_copy_made_and_keeps_its_origin() {
    let files =
        copy(&apps(), "{from: '@repo/apps/web/**', to: '@artifact/'}, {from: '@repo/top.yaml', to: '@artifact/tests'}")
            .unwrap();
    assert_eq!(paths(&files), "c.yaml tests/d.yaml tests/top.yaml");
    assert_eq!((files.origin("c.yaml"), text(&files, "c.yaml")), ("apps/web/c.yaml".into(), "apps/web/c.yaml".into()));
}

#[test]
fn excludes_match_by_name_from_the_root_or_from_the_copied_directory() {
    for (exclude, expected) in [
        ("'*.yaml'", "b.md"),
        ("'**/tests/**', '*.{md,txt}'", "a.yaml web/c.yaml"),
        ("apps/web", "a.yaml b.md"),
        ("web/*.yaml, tests", "a.yaml b.md"),
    ] {
        let files =
            copy(&apps(), &format!("{{from: '@repo/apps/**', to: '@artifact/', exclude: [{exclude}]}}")).unwrap();
        assert_eq!(paths(&files), expected, "{exclude}");
    }
}

#[test]
fn merging_joins_maps_and_replaces_the_rest() {
    let source = tree(&[
        ("a.yaml", "x: {keep: 1, list: [1]}\n---\nz: 1"),
        ("b.yaml", "x: {list: [2], new: null}"),
        ("c.yaml", "[1]"),
    ]);
    let merge = |file| format!("{{from: '@repo/{file}', to: '@artifact/values.yaml', strategy: Merge}}");
    let files = copy(&source, &format!("{}, {}", merge("a.yaml"), merge("b.yaml"))).unwrap();
    assert_eq!(text(&files, "values.yaml"), "x:\n  keep: 1\n  list:\n  - 2\n  new: null\nz: 1\n");
    fails(
        copy(&source, &format!("{}, {}", merge("a.yaml"), merge("c.yaml"))),
        ErrorKind::Invalid,
        "`c.yaml` holds a list",
    );
}

#[test]
fn extracting_finds_archives_at_any_depth() {
    let source = Files::from_iter([
        ("a/b/one.tgz", archive(&[("x/1", "1")])),
        ("two.TGZ", archive(&[("2", "2")])),
        ("a/c", vec![]),
    ]);
    let extract = |from| copy(&source, &format!("{{from: '@repo/{from}', to: '@artifact/out', strategy: Extract}}"));
    assert_eq!(paths(&extract("**").unwrap()), "out/2 out/x/1");
    assert_eq!(paths(&extract("a/**/*.tgz").unwrap()), "out/x/1");
    assert_eq!(paths(&extract("two.TGZ").unwrap()), "out/2");
    fails(extract("a/c"), ErrorKind::Invalid, "can be extracted");
}

#[test]
fn a_bad_copy_is_named_with_its_cause() {
    for (operation, cause) in [
        (
            "from: '@other/a', to: '@artifact/'",
            "cannot copy `@other/a` to `@artifact/`: no source has the alias `other`",
        ),
        ("from: '@repo/gone', to: '@artifact/'", "`gone` does not exist"),
        ("from: '@repo/*.json', to: '@artifact/'", "no file matches"),
        ("from: '@repo/*.yaml', to: '@artifact/', exclude: ['*']", "is excluded"),
        ("from: '@repo/[', to: '@artifact/'", "malformed"),
        ("from: '@repo/../a', to: '@artifact/'", "leads outside"),
        ("from: '@repo/top.yaml', to: '@artifact/../a'", "leads outside"),
        ("from: '@repo/top.yaml', to: '@artifact/a'}, {from: '@repo/apps', to: '@artifact/a'", "`a` is a file"),
    ] {
        fails(copy(&apps(), &format!("{{{operation}}}")), ErrorKind::Invalid, cause);
    }
}

#[test]
fn a_path_pattern_repeats_the_artifacts_for_each_directory() {
    let sources = BTreeMap::from([(
        "repo",
        tree(&named("apps/Web/env.prod/a apps/db/env.dev/b apps/db/env.file apps/db/envs/c")),
    )]);
    let run = |pattern: &str, name: &str| {
        let copy = "[{from: '@repo/apps/{app}/env.{env}/**', to: '@artifact/{app}/'}]";
        expand(&yaml(&format!("{{pathPattern: '{pattern}', artifacts: [{{name: '{name}', copy: {copy}}}]}}")), &sources)
    };
    let pattern = "@repo/apps/{app}/env.{env}";
    let expanded = run(pattern, "{app}-{env}").unwrap();
    assert_eq!(expanded.iter().map(|one| one.artifact["name"].text()).collect::<Vec<_>>(), ["web-prod", "db-dev"]);
    assert_eq!(expanded[0].labels, BTreeMap::from([("app".into(), "web".into()), ("env".into(), "prod".into())]));
    assert_eq!(paths(&generate(&expanded[0].artifact, &sources).unwrap()), "Web/a");
    assert_eq!(run("", "{kept}").unwrap()[0].artifact["name"].text(), "{kept}");
    for (pattern, name, cause) in [
        (pattern, "same", "two artifacts would be named `same`"),
        (pattern, "{other}", "does not capture `{other}`"),
        (pattern, "{app}_{env}", "`web_prod` cannot be"),
        ("@repo/{a}/{a}", "a", "used twice"),
        ("@repo/{a", "a", "malformed placeholder"),
    ] {
        fails(run(pattern, name), ErrorKind::Invalid, cause);
    }
}
