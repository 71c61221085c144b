//! `set` and `take`.

use forelook_merge::Format::{self, Env, Ini, Json, Kubernetes, Properties, Toml, Yaml};
use forelook_merge::{Error, Place, Selector, parse, set, take};
use forelook_yaml::json;

use crate::edited;
use crate::kubernetes::CART;

fn place(format: Format, text: &str, selector: &str) -> Place {
    let document = parse(format, text).unwrap().pop().unwrap_or_default();
    Place { path: selector.parse::<Selector>().unwrap().expand(&document).remove(0), ..Place::default() }
}

/// An empty `value` removes.
fn try_set(format: Format, text: &str, selector: &str, value: &str) -> Result<String, Error> {
    set(format, text, &place(format, text, selector), json::parse(value).ok().as_ref())
}

#[test]
fn set_changes_only_its_place() {
    for (format, text, selector, value, expected) in [
        (Yaml, "a: 'x' # c\n", "a", r#""z""#, "a: 'z' # c\n"),
        (Yaml, "a: x\n", "a", r#""true""#, "a: \"true\"\n"),
        (Yaml, "a: !!str 1\n", "a", "2", "a: 2\n"),
        (Yaml, "a: # c\nb: 1\n", "a", "2", "a: 2 # c\nb: 1\n"),
        (Yaml, "a: {} # c\n", "a.b.c", r#""x\nz\n""#, "a: # c\n  b:\n    c: |\n      x\n      z\n"),
        (Yaml, "a:\n    b: 1\n", "c.d", "[1]", "a:\n    b: 1\nc:\n    d:\n        - 1\n"),
        (Yaml, "a: [1, 2]\n", "a.1", r#""x,z""#, "a: [1, \"x,z\"]\n"),
        (Yaml, "- a: 1\n  # About b.\n  b: 2\n", "0.a", "", "# About b.\n- b: 2\n"),
        (Yaml, "a:\n  b: 1\n", "a.b", "", "a: {}\n"),
        (Yaml, "a: 1\n# Part two.\n\n# About b.\nb: 2\nc: 3\n", "b", "", "a: 1\n# Part two.\n\nc: 3\n"),
        (Yaml, "# Empty.\n", "a", "1", "# Empty.\na: 1\n"),
        (Yaml, "a: &x 1\nb: *x\n", "a", "2", "a: &x 2\nb: 1\n"),
        (Yaml, "a: &x {k: 1}\nb:\n  <<: *x\n", "b.k", "2", "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
        (Yaml, "a: &x {k: 1, l: 2}\nb:\n  <<: *x\n", "b.k", "", "a: &x {k: 1, l: 2}\nb:\n  l: 2\n"),
        (Json, "{\n    \"a\": 1\n}", "b.c", "true", "{\n    \"a\": 1,\n    \"b\": {\n        \"c\": true\n    }\n}"),
        (Json, "", "a", "1", "{\n  \"a\": 1\n}\n"),
        (Properties, "a = 1\n", "b~1c d", "2", "a = 1\nb.c\\ d = 2\n"),
        (Env, "export A=1\n", "B", r#""x z""#, "export A=1\nexport B=\"x z\"\n"),
        (Toml, "a = 1 # c\n\n[t]\nb = 2\n", "a", "5", "a = 5 # c\n\n[t]\nb = 2\n"),
        (Toml, "a = 1\n", "t.u.b", "5", "a = 1\n\n[t.u]\nb = 5\n"),
        (Ini, "[s]\na = 1\n", "t.b", "2", "[s]\na = 1\n\n[t]\nb = 2\n"),
    ] {
        assert_eq!(try_set(format, text, selector, value).unwrap(), expected);
    }
}

#[test]
fn set_appends_a_missing_item() {
    let written =
        try_set(Kubernetes, CART, "spec.template.spec.containers.0.env.?name=C", r#"{"name":"C","value":"1"}"#);
    let item = "value: b\n        - name: C\n          value: \"1\"\n";
    assert_eq!(written.unwrap(), edited(CART, &[("value: b\n", item)]));
}

#[test]
fn set_refuses_what_a_format_cannot_hold() {
    for (format, value) in [(Properties, "[1]"), (Env, r#"{"a":1}"#), (Toml, "null"), (Ini, r#""x\nz""#)] {
        assert!(try_set(format, "a=1\n", "a", value).is_err(), "{format:?}");
    }
}

#[test]
fn take_brings_spelling_comments_and_parents_and_nothing_else() {
    let from = "z: 2 # theirs\n# About a.\na:\n  other: 1\n  # Mode.\n  mode: 0644 # octal\n";
    let taken = take(Yaml, "z: 1 # ours\nlast: 1\n", from, &place(Yaml, from, "a.mode")).unwrap();
    assert_eq!(taken, "z: 1 # ours\nlast: 1\n# About a.\na:\n  # Mode.\n  mode: 0644 # octal\n");
    let taken = take(Yaml, "z: 1 # ours\na: 1\n", from, &place(Yaml, from, "z")).unwrap();
    assert_eq!(taken, "z: 2 # theirs\na: 1\n");
}

#[test]
fn take_puts_an_item_back_beside_its_neighbour() {
    let without = edited(CART, &[("        - name: A\n          value: a\n", "")]);
    let place = place(Kubernetes, CART, "spec.template.spec.containers[app].env[A].value");
    assert_eq!(take(Kubernetes, &without, CART, &place).unwrap(), CART);
}
