//! A panic ends a server, so no text that a request can carry may cause one.

use forelook_bundle::{File, Format, functions};
use forelook_merge::{Merge, Schemas};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const WORKLOAD: &str = "# top\n\napiVersion: apps/v1\nkind: Deployment\nmetadata: &m {name: a, labels: {b: c}} # d\nspec:\n  \
    replicas: 1\n  template:\n    metadata: *m\n    spec:\n      containers:\n      # é\n      - name: app\n        \
    image: \"a:1\"\n        args: [a, # b\n          'c']\n        env:\n        - name: A\n          value: |+\n            one\n\n";
const LIST: &str = "apiVersion: v1\nkind: List\nitems:\n# a\n- apiVersion: v1\n  kind: Pod\n  metadata: {name: a}\n\
    -\n  apiVersion: v1\n  kind: Pod\n  metadata:\n    name: b\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: c}\n";
const SAMPLES: [(Format, &str, &str); 8] = [
    (Format::Kubernetes, "a.yaml", WORKLOAD),
    (Format::Kubernetes, "a.yaml", LIST),
    (
        Format::Yaml,
        "a.yaml",
        "a: &a\n  b: 1 # c\nd:\n  <<: *a\n  e: !t [1, {f: 2}, g: h]\n? i\n: - - j\n    - >-\n      k\n",
    ),
    (Format::Json, "a.json", "{\n  \"a\": {\"b\": [1, \"é\\n\", {}]},\n\t\"c\": null\n}\n"),
    (
        Format::Toml,
        "a.toml",
        "# a\nb = \"é\" # c\nd.e = [1, {f = 2}]\n[a]\nb = \"\"\"x\n\"\"\"\n[[g]]\nh = 1979-05-27\n",
    ),
    (Format::Ini, "a.ini", "; a\nb = é\n[a] ; d\nb: 1\nb = 2\ne\n[a]\n"),
    (Format::Properties, "a.properties", "# a\nb = é\\\n  c\\u00e9\nd\\ e:f\ng\n"),
    (Format::Env, "a.env", "# a\nexport B=\"é\n\\\"\" # c\nD='e'\nF= g # h\nI\n"),
];
const PIECES: [&str; 40] = [
    "", "\n", "\r", "\r\n", " ", "  ", "\t", "#", " # x", ":", ": ", "- ", "? ", ",", "[", "]", "{", "}", "\"", "'",
    "\\", "=", "|", "|+\n", ">2", "&a ", "*a", "!t ", "<<: ", "\n---\n", "\n...\n", "--- ", "é", "\u{feff}", "\u{85}",
    "\u{a0}", "\u{2028}", "x: y\n", "~", "1",
];

/// Each puts a piece in place of a few characters.
type Damage = Vec<(Index, usize, &'static str)>;

fn damage() -> impl Strategy<Value = Damage> {
    prop::collection::vec((any::<Index>(), select(&[0, 0, 1, 2, 5][..]), select(&PIECES[..])), 0..3)
}

fn damaged(text: &str, damage: &Damage) -> String {
    let mut text = text.to_owned();
    for (at, length, piece) in damage {
        let start = text.floor_char_boundary(at.index(text.len() + 1));
        text.replace_range(start..text.ceil_char_boundary(start + length), piece);
    }
    text
}

/// Does what an upload, an edit and a conflict's resolution do, and gives how many of the steps had a result.
fn work_on(format: Format, name: &str, [base, local, source]: [&str; 3]) -> usize {
    let (file, schemas) = (File { name: name.into(), shown: name.into(), content: local.into() }, &Schemas::default());
    let mut results = vec![
        forelook_bundle::split(&[file], "", false).is_ok(),
        Merge { format, base: Some(base), local, source, schemas, allows: &|_| true }.run().is_ok(),
    ];
    for change in forelook_merge::changes(format, local, source, schemas).unwrap_or_default() {
        results.push(forelook_merge::take(format, local, source, &change.place).is_ok());
        results.push(forelook_merge::set(format, local, &change.place, change.new.as_ref()).is_ok());
    }
    for line in ["set-int-path * a.b 7", "set-string-path * *.* x", "set-env-var * B c", "set-replicas 7"] {
        let words = Vec::from_iter(line.split(' ').map(String::from));
        results.push(functions::run(&words[0], &words[1..], format, local).is_ok());
    }
    results.into_iter().filter(|is_ok| *is_ok).count()
}

#[test]
fn the_samples_are_sound() {
    for (format, name, text) in SAMPLES {
        assert!(work_on(format, name, [text; 3]) >= 4, "{text}");
    }
}

#[test]
fn indentation_has_no_limit() {
    let text =
        |replicas| WORKLOAD.replace("\n  ", &format!("\n{}", " ".repeat(70_000))).replace("replicas: 1", replicas);
    let scaled = functions::run("set-replicas", &["7".into()], Format::Kubernetes, &text("replicas: 1"));
    assert!(scaled == Ok(text("replicas: 7")));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(500, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_gives_a_result_or_an_error((format, name, text) in select(&SAMPLES[..]), all in [damage(), damage(), damage()]) {
        let base = damaged(text, &all[0]);
        work_on(format, name, [&base, &damaged(&base, &all[1]), &damaged(&base, &all[2])]);
    }
}
