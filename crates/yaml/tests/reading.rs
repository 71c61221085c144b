use forelook_yaml::json::{self, Format};
use forelook_yaml::{Dialect, Keep, Value, decode, parse, parse_all, parse_nodes, parse_pruned};

fn read(text: &str, dialect: Dialect) -> String {
    match parse(text, dialect) {
        Ok(value) => json::to_string(&value, Format { pretty: false, escape_html: false }),
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn check(dialect: Dialect, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(read(text, dialect), *expected, "reading {text:?}");
    }
}

#[test]
fn scalars_are_typed_as_in_yaml_1_1() {
    check(
        Dialect::Kubernetes,
        &[
            ("[yes, Off, n, ~, Null, tRue]", r#"[true,false,false,null,null,"tRue"]"#),
            ("[0755, 0o17, 0x1F, 0b11, 1_000, +1, -0, 08]", "[493,15,31,3,1000,1,0,8]"),
            (
                "[1.10, 1e3, .5, 1., 1.2.3, 1e, 1:30, 2001-01-01]",
                r#"[1.1,1000,0.5,1,"1.2.3","1e","1:30","2001-01-01"]"#,
            ),
            ("[18446744073709551615, 18446744073709551616]", "[18446744073709551615,18446744073709552000]"),
            ("[!!str 1, !!int '2', !!float 3, !!binary aGk=, !own 4]", r#"["1",2,3,"hi","4"]"#),
            ("{1: a, on: b, 1.5: c, '0x1': d}", r#"{"0x1":"d","1":"a","1.5":"c","true":"b"}"#),
        ],
    );
}

#[test]
fn kustomize_keeps_spellings_until_settled() {
    let mut value = parse("[1.10, 0755, 'yes', 12, 2001-1-2]", Dialect::Kustomize).unwrap();
    let verbatim = |text: &str| Value::Verbatim(text.into());
    assert_eq!(
        value.items(),
        [verbatim("1.10"), verbatim("0755"), verbatim("\"yes"), Value::Int(12), verbatim("2001-1-2")]
    );
    value.settle();
    assert_eq!(value, json::parse(r#"[1.1, 493, "yes", 12, "2001-01-02T00:00:00Z"]"#).unwrap());
}

#[test]
fn merges_and_repeated_keys_follow_the_dialect() {
    let merged = "base: &b {x: 1, z: 1}\nuse:\n  x: 2\n  <<: *b\n";
    check(
        Dialect::Kubernetes,
        &[(merged, r#"{"base":{"x":1,"z":1},"use":{"x":1,"z":1}}"#), ("a: 1\na: 2", r#"{"a":2}"#)],
    );
    check(
        Dialect::Kustomize,
        &[
            (merged, r#"{"base":{"x":1,"z":1},"use":{"x":2,"z":1}}"#),
            ("a: 1\n2: 2\na: 3", r#"{"\u0000":{"2":2,"a":3},"2":2,"a":1}"#),
            ("a: >\n  b\n   c\n  d\n", r#"{"a":"b\n c\nd\n"}"#),
        ],
    );
}

#[test]
fn accepts_the_oddities_that_go_accepts() {
    check(
        Dialect::Kubernetes,
        &[
            ("a:\n  b: [\n1,\n\t2]", r#"{"a":{"b":[1,2]}}"#),
            ("a: \"x\"# note", r#"{"a":"x"}"#),
            ("a: [-, x]", r#"{"a":["-","x"]}"#),
            ("a: &k b\n*k: 1", r#"{"a":"b","b":1}"#),
            ("a: \"\\'\"", r#"{"a":"'"}"#),
            ("a:\n|\n x", r#"{"a":"x"}"#),
            ("  a: 1\nb: 2", r#"{"a":1}"#),
            ("a: 1\r\nb: |\r\n  x\r\n", r#"{"a":1,"b":"x\n"}"#),
        ],
    );
}

#[test]
fn errors_name_the_line_and_cause() {
    for (text, line, cause) in [
        ("a: 1\n\tb: 2", 2, "tab"),
        ("a: b: c", 1, "`:` is not allowed"),
        ("a: 1\nb\nc: 2", 2, "expected `:`"),
        ("a:\n    b: 1\n  c: 2", 3, "indentation"),
        ("x: 1\na: \"open", 2, "never closed"),
        ("a: \"\\/\"", 1, "unknown escape"),
        ("a: {{ name }}", 1, "key must be a scalar"),
        ("a: *nowhere", 1, "no anchor"),
        ("a: &a [*a]", 1, "contains itself"),
        ("a: .inf", 1, "infinity"),
        ("a: 1\nb: \x07", 2, "U+0007"),
    ] {
        let error = parse(text, Dialect::Kubernetes).unwrap_err();
        assert!(error.position().line == line && error.message().contains(cause), "{text:?} gave {error}");
    }
}

#[test]
fn runaway_documents_are_refused() {
    let mut bomb = String::from("a0: &a0 [x, x, x, x, x, x, x, x]\n");
    for level in 1..20 {
        bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(8));
    }
    assert!(read(&bomb, Dialect::Kubernetes).contains("limit on alias expansion"));
    let deep = std::thread::Builder::new().stack_size(16 << 20).spawn(|| {
        for text in ["[".repeat(100_000), "- ".repeat(100_000)] {
            assert!(read(&text, Dialect::Kubernetes).contains("limit of 500 levels"));
        }
        assert!(json::parse(&"[".repeat(100_000)).unwrap_err().message().contains("limit of 500 levels"));
    });
    deep.unwrap().join().unwrap();
}

#[test]
fn a_stream_has_a_value_and_offset_per_document() {
    let text = "a: 1\n---\n# only a comment\n---\nb: 2\n...\n";
    let documents = parse_all(text, Dialect::Kubernetes).unwrap();
    assert_eq!(documents.iter().map(|document| document.value.is_null()).collect::<Vec<_>>(), [false, true, false]);
    assert!(text[documents[2].offset..].starts_with("b: 2"));
}

#[test]
fn pruning_keeps_the_named_keys_and_still_checks_the_rest() {
    let keep = Keep::Keys(&[("kind", Keep::All), ("metadata", Keep::Keys(&[("name", Keep::All)]))]);
    let text = "spec: {x: &n web, y: [1]}\nkind: Pod\nmetadata:\n  labels: {a: b}\n  name: *n\n";
    assert_eq!(parse_pruned(text, &keep), json::parse(r#"{"kind": "Pod", "metadata": {"name": "web"}}"#));
    assert!(parse_pruned("kind: Pod\nspec: a: b", &keep).is_err());
}

#[test]
fn nodes_know_their_bytes() {
    let text = "a:\n  - 'x' # note\n  - {b: c}\n";
    let root = &parse_nodes(text).unwrap()[0];
    let spans: Vec<_> = root.get("a").unwrap().items().iter().map(|item| &text[item.span.clone()]).collect();
    assert_eq!(spans, ["'x'", "{b: c}"]);
}

#[test]
fn marked_encodings_decode() {
    assert_eq!(decode(b"\xEF\xBB\xBFa: 1").unwrap(), "a: 1");
    assert_eq!(decode(b"\xFF\xFEa\0:\0").unwrap(), "a:");
    assert_eq!(decode(b"a: 1\nb: caf\xE9").unwrap_err().position().line, 2);
}

#[test]
fn json_is_strict() {
    assert_eq!(json::parse(r#" "\ud83d\ude00\/\ud800" "#).unwrap().text(), "😀/\u{fffd}");
    for text in ["", "[1,]", "{a:1}", "01", "1.", "\"\n\"", "1 2", "1e999", "[1"] {
        assert!(json::parse(text).is_err(), "{text}");
    }
}
