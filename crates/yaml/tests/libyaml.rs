//! Fuzzes the reader, with libyaml as a second opinion. Set `PROPTEST_CASES` for a longer run.
#![allow(unsafe_code, reason = "libyaml has only a C interface")]

use std::mem::MaybeUninit;

use forelook_yaml::{Content, Dialect, Keep, Node, parse, parse_all, parse_nodes, parse_pruned};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// The events of all documents, or `None` for invalid YAML.
fn libyaml_events(text: &str) -> Option<Vec<String>> {
    let mut events = Vec::new();
    let mut parser = MaybeUninit::uninit();
    let mut event = MaybeUninit::uninit();
    let (parser, event) = (parser.as_mut_ptr(), event.as_mut_ptr());
    // SAFETY: the parser is initialised before use, `text` outlives it, and an event is read only before its deletion.
    unsafe {
        assert!(unsafe_libyaml::yaml_parser_initialize(parser).ok);
        unsafe_libyaml::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64);
        let is_valid = loop {
            if unsafe_libyaml::yaml_parser_parse(parser, event).fail {
                break false;
            }
            match (*event).type_ {
                unsafe_libyaml::YAML_STREAM_END_EVENT => break true,
                unsafe_libyaml::YAML_SCALAR_EVENT => {
                    let scalar = (*event).data.scalar;
                    let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                    events.push(format!("={}", String::from_utf8_lossy(bytes)));
                }
                unsafe_libyaml::YAML_ALIAS_EVENT => events.push("*".into()),
                unsafe_libyaml::YAML_SEQUENCE_START_EVENT => events.push("[".into()),
                unsafe_libyaml::YAML_MAPPING_START_EVENT => events.push("{".into()),
                unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => {
                    events.push("end".into())
                }
                _ => {}
            }
            unsafe_libyaml::yaml_event_delete(event);
        };
        unsafe_libyaml::yaml_parser_delete(parser);
        is_valid.then_some(events)
    }
}

fn push_events(node: &Node, events: &mut Vec<String>) {
    let (start, children): (_, Vec<_>) = match &node.content {
        Content::Scalar { text, .. } => return events.push(format!("={text}")),
        Content::Alias(_) => return events.push("*".into()),
        Content::List { items, .. } => ("[", items.iter().collect()),
        Content::Map { entries, .. } => ("{", entries.iter().flat_map(|(key, value)| [key, value]).collect()),
    };
    events.push(start.into());
    children.into_iter().for_each(|child| push_events(child, events));
    events.push("end".into());
}

/// JSON has no form for a list or map as a key, so the reader refuses them at once.
fn has_complex_key(events: &[String]) -> bool {
    let mut open: Vec<(bool, usize)> = Vec::new();
    events.iter().any(|event| {
        if event == "end" {
            open.pop();
            return false;
        }
        let is_key = open.last_mut().is_some_and(|(is_map, children)| {
            *children += 1;
            *is_map && *children % 2 == 1
        });
        let opens = event == "[" || event == "{";
        open.extend(opens.then_some((event == "{", 0)));
        opens && is_key
    })
}

/// libyaml has since changed how `?` and `:` read inside flow collections, so those come only in forms that both share.
const PIECES: &[&str] = &[
    "a", "b c", "k: ", "k: ", "j:\n", "\n", "\n", "\n ", "\n  ", "\n  ", "\n    ", " ", "- ", "- ", "-", "\n? ",
    "\n: ", "[", "]", "{", "}", ", ", "'", "\"", "'q'", "\"d\\n\"", "\\\n", "|\n", ">\n", "|+\n", ">-\n", "|1\n",
    " #c", "\t", "&x ", "*x ", "!!str ", "\n---\n", "\n...\n", "\r\n", "é", "\u{2028}", "@",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, cases: Config::default().cases.max(40_000), ..Config::default() })]

    #[test]
    fn the_reader_agrees_with_libyaml(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..12)) {
        let text = pieces.concat();
        _ = parse_all(&text, Dialect::Kustomize);
        prop_assert_eq!(parse_pruned(&text, &Keep::Nothing).is_ok(), parse(&text, Dialect::Kubernetes).is_ok(), "{:?}", text);
        if text.contains('?') && text.contains(['[', '{']) {
            return Ok(());
        }
        let ours = parse_nodes(&text).ok().map(|documents| {
            let mut events = Vec::new();
            documents.iter().for_each(|document| push_events(document, &mut events));
            events
        });
        prop_assert_eq!(ours, libyaml_events(&text).filter(|events| !has_complex_key(events)), "{:?}", text);
    }
}
