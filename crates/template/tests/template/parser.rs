//! Properties of the parser, on seeded random input.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::run;

const TOKENS: &str = "{{ }} {{- -}} /* */ ( ) | := = , . $ $a .name \" ` ' \\ 1 0x 1e - + i é \u{A0} if else end range with \
    define template block break continue nil true print list and index \"a\"";

fn config() -> Config {
    Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn token_soup() -> impl Strategy<Value = Vec<u8>> {
    let token = prop::sample::select(Vec::from_iter(TOKENS.split(' '))).prop_map(|token| token.as_bytes().to_vec());
    let piece = prop_oneof![8 => token, 5 => Just(b" ".to_vec()), 1 => any::<u8>().prop_map(|byte| vec![byte])];
    prop::collection::vec(piece, 0..14).prop_map(|pieces| [b"{{", &pieces.concat()[..], b"}}"].concat())
}

/// A template, and what it must print.
fn program() -> impl Strategy<Value = (String, String)> {
    let leaf = prop_oneof![
        "[a-z}]{1,3}".prop_map(|text| (text.clone(), text)),
        (any::<i64>(), "[ \t\r\n]{0,2}").prop_map(|(n, gap)| (format!("{{{{{gap}({gap}{n}){gap}}}}}"), n.to_string())),
        "[ \t\r\n]{1,2}".prop_map(|gap| (format!("{gap}{{{{- /* }}}} */ -}}}}{gap}"), String::new())),
        any::<String>().prop_map(|text| {
            let mut quoted = Vec::new();
            forelook_golang::strconv::write_quoted(&mut quoted, text.as_bytes(), b'"', false);
            (format!("{{{{ {} }}}}", String::from_utf8(quoted).unwrap()), text)
        }),
    ];
    leaf.prop_recursive(4, 24, 2, |inner| {
        (inner.clone(), inner, 0..5usize).prop_map(|((a, a_output), (b, b_output), form)| match form {
            0 => (a + &b, a_output + &b_output),
            1 => (format!("{{{{if 0}}}}{a}{{{{else if 1}}}}{b}{{{{end}}}}"), b_output),
            2 => (format!("{{{{with $v := 1}}}}{a}{{{{$v}}}}{{{{else}}}}{b}{{{{end}}}}"), a_output + "1"),
            3 => (
                format!("{{{{range $v := 2}}}}{a}{{{{$v}}}}{{{{continue}}}}{b}{{{{end}}}}"),
                format!("{a_output}0{a_output}1"),
            ),
            _ => (format!("{{{{range 0}}}}{a}{{{{else}}}}{b}{{{{end}}}}"), b_output),
        })
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_text_runs_or_fails_at_a_place_inside_it(actions in prop::collection::vec(token_soup(), 1..4)) {
        let source = actions.concat();
        if let Err(error) = run(&source) {
            let placed = error.within("test", None, &source.clone().into());
            prop_assert!(placed.trace().iter().all(|place| place.source.get(place.span.clone()).is_some()));
        }
    }

    #[test]
    fn a_well_formed_template_prints_what_its_structure_says((source, expected) in program()) {
        prop_assert_eq!(run(source).unwrap(), expected);
    }

    #[test]
    fn a_template_that_is_cut_short_inside_a_block_is_refused((source, _) in program(), cut in any::<prop::sample::Index>()) {
        let whole = format!("{{{{if 1}}}}{source}{{{{end}}}}");
        prop_assert!(run(&whole.as_bytes()[..2 + cut.index(whole.len() - 2)]).is_err());
    }
}
