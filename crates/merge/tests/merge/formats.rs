//! What each format's text goes through.

use forelook_merge::Format::{self, Env, Ini, Json, Properties, Text, Toml, Yaml};
use forelook_merge::parse;
use forelook_yaml::json;

use crate::{both_apply, clash, gives};

#[track_caller]
fn reads_as(format: Format, text: &str, expected: &str) {
    assert_eq!(parse(format, text).unwrap(), [json::parse(expected).unwrap()]);
}

#[test]
fn comment_edits_of_both_sides_survive() {
    let base = "# Title\n\n# About a.\na: 1 # one\nb:\n  c: 2\n# The end.\n";
    both_apply(
        Yaml,
        base,
        &[("# one", "# ours"), ("  c", "  # Why.\n  c")],
        &[("Title", "Name"), ("2", "3"), ("end", "last")],
    );
    both_apply(Yaml, base, &[("# one", "# ours")], &[("a: 1", "a: 7"), ("About a", "On a")]);
    gives(Yaml, "a: 1\nb: 2\n", &[("a: 1", "a: 1 # keep")], &[("a: 1\n", "")], "# keep\nb: 2\n");
}

#[test]
fn new_fields_follow_the_local_indentation() {
    let base = "a:\n  b: 1\n";
    gives(
        Yaml,
        base,
        &[("  b", "     b")],
        &[("1\n", "1\n  # New.\n  c: |\n    x\n")],
        "a:\n     b: 1\n     # New.\n     c: |\n       x\n",
    );
}

#[test]
fn line_ends_and_a_missing_last_one_are_kept() {
    both_apply(Yaml, "\u{feff}a: 1\r\nb: 2\r\nc: 3", &[("1", "7")], &[("2\r\n", "2\r\nd: |\r\n  x\r\n")]);
    gives(Yaml, "a: 1\nb: 2\nc: >\n  x", &[("1", "7")], &[("2", "8")], "a: 7\nb: 8\nc: >-\n  x");
    gives(Yaml, "a: 1\nb: |\n  x", &[("1", "7")], &[("x", "x\nc: 1")], "a: 7\nb: |\n  x\nc: 1");
}

#[test]
fn multi_line_strings_merge_by_lines() {
    let base = "a: | # script\n  one\n  two\n  three\nb: 1\n";
    both_apply(Yaml, base, &[("one", "1st")], &[("three", "3rd")]);
    clash(Yaml, base, &[("two", "2nd")], &[("two", "II")], "BothChanged a");
    both_apply(Text, "one\r\ntwo\nthree", &[("one", "1st")], &[("three", "3rd")]);
    clash(Text, "one\ntwo\n", &[("two", "2nd")], &[("two", "II")], "BothChanged .");
}

#[test]
fn aliases_stay_while_they_give_the_right_value() {
    let base = "a: &x\n  k: 1\nb: *x\nc:\n  <<: *x\n  own: 5\n";
    both_apply(Yaml, base, &[("5", "6")], &[("k: 1", "k: 2")]);
    gives(
        Yaml,
        base,
        &[("k: 1", "k: 2")],
        &[("5\n", "5\nd: 7\n")],
        "a: &x\n  k: 2\nb: *x\nc:\n  <<: *x\n  own: 5\nd: 7\n",
    );
    gives(Yaml, "a: &x 1\nb: 2\n", &[("x 1", "x 9")], &[("b: 2", "b: *x # same")], "a: &x 9\nb: 1 # same\n");
    gives(Yaml, "a: &x 1 # one\n", &[("&x ", "")], &[("one\n", "one\nb: *x\n")], "a: 1 # one\nb: 1\n");
}

#[test]
fn flow_style_stays() {
    both_apply(Yaml, "a: { b: 1, c: [x] } # flow\n", &[("1", "2")], &[("[x]", "[x, 'z'], d: 4")]);
    both_apply(Yaml, "a: {\n  b: 1, # one\n  c: 2,\n}\n", &[("one", "ours")], &[("2,\n", "2,\n  # New.\n  d: 4,\n")]);
}

#[test]
fn yaml_documents_without_identities_pair_by_position() {
    let base = "a: 1\nb: 2\n---\na: 3\n";
    both_apply(Yaml, base, &[("1", "7")], &[("2", "8"), ("3", "9")]);
    clash(Yaml, base, &[("3", "7")], &[("3", "8")], "BothChanged document 2:a");
    clash(Yaml, base, &[("3", "7")], &[("---", "---\nc: 1\n---")], "BothChanged .");
}

#[test]
fn json_keeps_its_layout() {
    let base = "{\n\t\"z\": \"a\\/b\",\n\t\"a\": {\"n\": 1.50},\n\t\"l\": []\n}\n";
    both_apply(
        Json,
        base,
        &[("1.50", "2.50")],
        &[("[]", "[\n\t\t1\n\t],\n\t\"new\": null"), ("\"z\": \"a\\/b\",\n\t", "")],
    );
    gives(Json, r#"{"a":1,"b":2}"#, &[("1", "7")], &[(",", ", \"c\":3, ")], r#"{"a":7,"c":3,"b":2}"#);
}

#[test]
fn properties_follow_javas_rules() {
    let base = "! Header\na.b = 1\nc\\:d: x \\\n   y\n# About e.\ne \\u00e9\\t\nf\n";
    reads_as(Properties, base, r#"{"a.b":"1","c:d":"x y","e":"é\t","f":""}"#);
    both_apply(Properties, base, &[("= 1", "= 2")], &[("   y\n", "   z\n# New.\ng=7\n"), ("\nf\n", "\n")]);
    clash(Properties, base, &[("= 1", "= 2")], &[("= 1", "= 3")], "BothChanged [\"a.b\"]");
}

#[test]
fn dotenv_has_exports_quotes_and_comments() {
    let base = "export A=1 # one\nB=\"x\\n\\\"\"\nC='two\nlines'\nD=a#b\nE=\n";
    reads_as(Env, base, r#"{"A":"1","B":"x\n\"","C":"two\nlines","D":"a#b","E":""}"#);
    both_apply(Env, base, &[("one", "ours"), ("E=", "E=5")], &[("A=1", "A=2"), ("D=", "# New.\nN=1\nD=")]);
}

#[test]
fn toml_keeps_tables_and_comments() {
    let base = "# Top\nt = 1979-05-27\na.b = 0x10 # hex\n\n[s] # s\nk = [\n  1, # one\n  2,\n]\ni = { x = 1 }\n\n[[p]]\nn = 'a'\n";
    reads_as(
        Toml,
        &base.replace("t = 1979-05-27", ""),
        r#"{"a":{"b":16},"s":{"k":[1,2],"i":{"x":1}},"p":[{"n":"a"}]}"#,
    );
    let source = [
        ("0x10", "0x11"),
        ("2,\n", "2,\n  3,\n"),
        ("'a'\n", "'a'\n\n# Second.\n[[p]]\nn = 'b'\n"),
        ("[[p]]", "[new]\nz = 1\n\n[[p]]"),
    ];
    both_apply(Toml, base, &[("hex", "ours"), ("x = 1", "x = 2")], &source);
}

#[test]
fn a_toml_date_stays_a_date_when_it_moves_between_braces() {
    gives(
        Toml,
        "t = { a = 1 }\n",
        &[("1", "2")],
        &[("t = { a = 1 }", "[t]\na = 1\nd = 1979-05-27")],
        "t = { a = 2, d = 1979-05-27 }\n",
    );
}

#[test]
fn ini_has_sections_bare_keys_and_repeats() {
    let base = "; Top\ng = 1\n\n[s]\nflag\nk: v ; kept\nr=1\nr=2\n\n[s]\nk=2\n";
    reads_as(Ini, base, r#"{"g":"1","s":{"flag":null,"k":"v ; kept","r":"2"},"s#2":{"k":"2"}}"#);
    both_apply(
        Ini,
        base,
        &[("k: v", "k: w")],
        &[("g = 1\n", "g = 1\nh = 2\n"), ("r=1", "r=0"), ("k=2\n", "k=2\n\n; New.\n[t]\nz=1\n")],
    );
}

#[test]
fn errors_give_the_line_and_no_value() {
    for (format, text) in [
        (Yaml, "a: 1\nb: 'hunter2"),
        (Json, "{\n\"a\": hunter2}"),
        (Properties, "a=1\nb=hunter2\\u12"),
        (Env, "A=1\nB=\"hunter2"),
        (Toml, "a = 1\nb = hunter2"),
        (Ini, "a=1\n[hunter2"),
    ] {
        let error = parse(format, text).unwrap_err();
        assert!(error.line == Some(2) && !error.message.contains("hunter2"), "{format:?}: {error}");
        assert_eq!(parse(format, " \n").unwrap(), []);
    }
}

#[test]
fn an_edit_that_only_the_spelling_shows_is_not_overwritten() {
    clash(Yaml, "v: 1.1\n", &[("1.1", "1.10")], &[("1.1", "1.2")], "BothChanged v");
    clash(Yaml, "a:\n  b: !Ref x\n", &[("Ref", "Sub")], &[("x", "z")], "BothChanged a.b");
    clash(Env, "B=\"$A\"\n", &[("\"$A\"", "'$A'")], &[("$A", "$A/x")], "BothChanged B");
    both_apply(Yaml, "v: 1.1\nw: 1\n", &[("1.1", "1.10")], &[("w: 1", "w: 2")]);
}

#[test]
fn all_the_lines_of_a_repeated_ini_key_are_one_value() {
    let base = "[p]\nuse=a\nuse=b\nsize=1\n";
    clash(Ini, base, &[("=b\n", "=b\nuse=c\n")], &[("=a", "=z")], "BothChanged p.use");
    clash(Ini, base, &[("=a\n", "=a\nuse=c\n")], &[("use=a\nuse=b\n", "")], "DeleteShadowed p.use");
    both_apply(Ini, base, &[("=a\n", "=a\nuse=c\n")], &[("size=1", "size=2")]);
    both_apply(Ini, base, &[("size=1", "size=2")], &[("=a", "=z")]);
}
