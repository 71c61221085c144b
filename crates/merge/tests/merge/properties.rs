//! What holds for every merge, in every format.

use forelook_merge::{Change, Format, Merge, Place, Schemas, changes, parse, set, take, value_at};
use forelook_yaml::Value;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::model::{Dice, Node};
use crate::{merge, merge_allowing};

const FORMATS: &[Format] = &[
    Format::Kubernetes,
    Format::Yaml,
    Format::Json,
    Format::Properties,
    Format::Env,
    Format::Toml,
    Format::Ini,
    Format::Text,
];

/// A base, and two edited copies of it.
fn texts(format: Format) -> impl Strategy<Value = [String; 3]> {
    [(); 3].map(|()| vec(any::<u8>(), 0..200)).prop_map(move |rolls| {
        let mut dice =
            rolls.into_iter().zip(0..).map(|(rolls, side)| Dice { rolls: rolls.into_iter(), serial: side * 1000 });
        let base = Node::document(format, &mut dice.next().unwrap());
        let mut edited = dice.map(|mut dice| {
            let mut copy = base.clone();
            (0..dice.below(6)).for_each(|_| copy.edit(format, 0, &mut dice));
            let text = copy.text(format);
            if format != Format::Text && dice.below(8) == 1 { text.replace('\n', "\r\n") } else { text }
        });
        [base.text(format), edited.next().unwrap(), edited.next().unwrap()]
    })
}

fn cases() -> impl Strategy<Value = (Format, [String; 3])> {
    proptest::sample::select(FORMATS).prop_flat_map(|format| (Just(format), texts(format)))
}

fn differences(format: Format, old: &str, new: &str) -> Vec<Change> {
    changes(format, old, new, &Schemas::default()).unwrap()
}

fn is_within(inner: &Place, outer: &Place) -> bool {
    inner.path.0.starts_with(&outer.path.0)
}

/// The items or lines of a value that merges in parts.
fn parts(value: Option<&Value>) -> Vec<Value> {
    value.iter().flat_map(|it| it.items().iter().cloned().chain(it.text().lines().map(Value::from))).collect()
}

/// Whether `text` has the new value, or in a list or string that the `other` side changed too, what is new in it.
fn has_landed(format: Format, text: &str, change: &Change, other: &str) -> bool {
    let [found, others] = [text, other].map(|text| value_at(format, text, &change.place).unwrap());
    let (old, merged) = (parts(change.old.as_ref()), parts(found.as_ref()));
    let is_in_parts = |new: &Value| new.as_list().is_some() || new.text().contains('\n');
    match &change.new {
        new if found == *new => true,
        // Both sides made a map there, so each field is a change of its own.
        Some(Value::Map(new)) => {
            others.is_some_and(|it| it.as_map().is_some())
                && new.keys().all(|key| found.as_ref().is_some_and(|it| it.get(key).is_some()))
        }
        Some(new) if is_in_parts(new) && others != change.old => {
            change.place.to_string() == "secrets"
                || parts(Some(new)).iter().all(|part| old.contains(part) || merged.contains(part))
        }
        _ => false,
    }
}

fn comments(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.find("# note").map(|at| &line[at..])).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: Config::default().cases.max(2000), ..Config::default() })]

    #[test]
    fn one_sides_edits_give_that_sides_text((format, [base, edited, _]) in cases()) {
        for merged in [merge(format, [&base, &base, &edited]), merge(format, [&base, &edited, &base])] {
            prop_assert_eq!((&merged.text, merged.conflicts.len()), (&edited, 0));
        }
    }

    #[test]
    fn local_edits_survive_and_the_sources_land_or_conflict((format, [base, local, source]) in cases()) {
        let merged = merge(format, [&base, &local, &source]);
        for change in differences(format, &base, &local) {
            prop_assert!(has_landed(format, &merged.text, &change, &source), "{} in\n{}", change.place, merged.text);
        }
        for change in differences(format, &base, &source) {
            let is_reported = merged.conflicts.iter().any(|it| is_within(&change.place, &it.change.place) || is_within(&it.change.place, &change.place));
            let is_agreed = value_at(format, &local, &change.place).unwrap() == change.new;
            prop_assert!(is_reported || is_agreed || has_landed(format, &merged.text, &change, &local), "{} in\n{}", change.place, merged.text);
        }
    }

    #[test]
    fn merging_again_changes_nothing((format, [base, local, source]) in cases()) {
        let once = merge(format, [&base, &local, &source]);
        let twice = merge(format, [&base, &once.text, &source]);
        // Removals by both sides can leave nothing, which then counts as emptied locally.
        prop_assert!(once.text.trim().is_empty() || crate::conflicts(&twice) == crate::conflicts(&once));
        // Blank lines at the top belong to no field, and go if the source has none there.
        prop_assert_eq!(twice.text.trim_start(), once.text.trim_start());
    }

    #[test]
    fn taking_each_conflict_gives_agreement((format, [base, local, source]) in cases(), allows: bool) {
        let merged = merge_allowing(format, [&base, &local, &source], &|_| allows);
        prop_assert!(allows || parse(format, &merged.text).unwrap() == parse(format, &local).unwrap());
        let mut text = merged.text;
        for Change { place, new, .. } in merged.conflicts.iter().map(|conflict| &conflict.change) {
            text = take(format, &text, &source, place).unwrap();
            prop_assert_eq!(&value_at(format, &text, place).unwrap(), new);
        }
    }

    #[test]
    fn setting_each_change_gives_the_other_side((format, [old, new, _]) in cases()) {
        let apply = |text: String, change: &Change| set(format, &text, &change.place, change.new.as_ref()).unwrap();
        let text = differences(format, &old, &new).iter().fold(old.clone(), apply);
        let left = differences(format, &text, &new);
        prop_assert!(left.iter().all(|change| change.place.to_string() == "secrets"), "{text}");
    }

    #[test]
    fn new_and_untouched_comments_survive((format, [base, local, source]) in cases()) {
        let merged = merge(format, [&base, &local, &source]);
        let is_due = |it: &&str| !base.contains(it) || source.contains(it);
        for comment in comments(&local).into_iter().filter(is_due) {
            prop_assert_eq!(merged.text.matches(comment).count(), 1, "{} in\n{}", comment, merged.text);
        }
    }

    #[test]
    fn damaged_text_never_panics_and_merges_if_it_parses(
        (format, mut texts) in cases(),
        damage in vec((0..3_usize, any::<usize>(), proptest::sample::select(DAMAGE)), 1..5),
    ) {
        for (side, at, piece) in damage {
            let text = &mut texts[side];
            text.insert_str(text.floor_char_boundary(at % (text.len() + 1)), piece);
        }
        let [base, local, source] = &texts;
        let merged = Merge { format, base: Some(base), local, source, schemas: &Schemas::default(), allows: &|_| true }.run();
        prop_assert!(merged.is_ok() || texts.iter().any(|text| parse(format, text).is_err()), "{merged:?}");
    }
}

const DAMAGE: &[&str] = &[
    "\n", " ", "\t", "\r", "\\", "\\\n", "#", " #", "\"", "'", ":", ": ", "- ", "? ", "=", "[", "]", "{", "}", ",",
    "é", "|", "+", "&a ", "*a", "!!str ", "<<: *a\n", "\n---\n", "\n...\n", "\u{2028}", "\u{85}", "\u{feff}",
];
