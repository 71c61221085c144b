use forelook_yaml::json::{self, Format};
use forelook_yaml::{Dialect, Map, Value, node_to_yaml, parse, parse_nodes, to_yaml, to_yaml_pretty, to_yaml_unfolded};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn value(text: &str) -> Value {
    json::parse(text).unwrap()
}

#[test]
fn strings_are_quoted_as_go_quotes_them() {
    for (text, expected) in [
        ("plain text", "plain text\n"),
        ("", "\"\"\n"),
        ("yes", "\"yes\"\n"),
        ("1:30", "\"1:30\"\n"),
        ("2001-01-01", "\"2001-01-01\"\n"),
        ("a: b", "'a: b'\n"),
        ("*it's", "'*it''s'\n"),
        ("tab\there", "\"tab\\there\"\n"),
        ("😀", "\"\\U0001F600\"\n"),
        ("a\nb", "|-\n  a\n  b\n"),
        (" a\n\n", "|2+\n   a\n\n"),
        ("a \nb", "\"a \\nb\"\n"),
    ] {
        assert_eq!(to_yaml(&text.into()), expected);
    }
}

#[test]
fn layout_and_key_order_are_gos() {
    let tree = value(r#"{"a10": [{"x": [], "z": {}}, [1e6, 1e21, 0.5]], "a9": null, "_": true, "B": 1}"#);
    assert_eq!(to_yaml(&tree), "_: true\nB: 1\na9: null\na10:\n- x: []\n  z: {}\n- - 1000000\n  - 1e+21\n  - 0.5\n");
    assert_eq!(to_yaml_pretty(&value(r#"{"a": [1e6]}"#)), "a:\n  - 1e+06\n");
}

#[test]
fn long_text_folds_after_column_80() {
    let tree = Value::from(Map::from([("key", "word ".repeat(20).trim_end().into())]));
    assert_eq!(to_yaml(&tree), format!("key:{}\n {}\n", " word".repeat(16), " word".repeat(4)));
    assert_eq!(to_yaml_unfolded(&tree).lines().count(), 1);
}

#[test]
fn nodes_keep_order_and_style() {
    let text = "z: &top 'one'\na:\n- {b: [1, 2]}\n- c: *top\n  d: |\n    text\nempty:\n";
    assert_eq!(node_to_yaml(&parse_nodes(text).unwrap()[0]), text);
}

#[test]
fn json_is_written_as_go_writes_it() {
    let tree = value(r#"{"b": ["<é\u2028\u0001>", 1e21], "a": {}}"#);
    assert_eq!(json::to_string(&tree, Format::COMPACT), r#"{"a":{},"b":["\u003cé\u2028\u0001\u003e",1e+21]}"#);
    assert_eq!(
        json::to_string(&value(r#"{"a":[1],"b":[]}"#), Format::PRETTY),
        "{\n  \"a\": [\n    1\n  ],\n  \"b\": []\n}"
    );
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || "([-a1:#'\"\\\\ \n\t|é😀.,?{\u{2028}]|yes|0x|long words to fold |   ){0,14}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::Int),
        text().prop_map(Value::from),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(|entries| Value::Map(entries.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_reads_back(tree in any_value()) {
        for text in [to_yaml(&tree), to_yaml_pretty(&tree)] {
            prop_assert_eq!(parse(&text, Dialect::Kubernetes), Ok(tree.clone()), "{}", text);
        }
        prop_assert_eq!(json::parse(&json::to_string(&tree, Format::PRETTY)), Ok(tree));
    }
}
