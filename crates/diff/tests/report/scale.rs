//! Large inputs. A quadratic algorithm would take far longer on each of these than a test run may.

use forelook_diff::{Format, Report};
use forelook_yaml::Value;

use crate::support::*;

fn replace_data(old: Value, new: Value) -> Report {
    let side = |data: Value| {
        [kustomization("till", &config_map("big", ""))
            .each_object(|it| it.value.make_map().entry("data").make_map().insert("k", data.clone()))]
    };
    diff(side(old), side(new))
}

fn file(lines: impl Iterator<Item = usize>) -> Value {
    lines.map(|number| format!("line {number}\n")).collect::<String>().into()
}

#[test]
fn one_line_in_a_huge_file_makes_a_small_report() {
    let report = replace_data(file(0..200_000), file((0..200_000).map(|n| if n == 90_000 { 7 } else { n })));
    for (format, most) in [(Format::Human, 500), (Format::Diff, 500), (Format::Markdown, 800), (Format::Html, 80_000)] {
        assert!(report.text(format).len() < most, "{format:?}");
    }
}

#[test]
fn a_shuffled_or_repetitive_file_is_diffed() {
    for modulus in [200_003, 5] {
        let next = |state: &usize| Some(state.wrapping_mul(48_271) % 0x7fff_ffff);
        let scrambled = |seed| file(std::iter::successors(Some(seed), next).take(200_000).map(|n| n % modulus));
        replace_data(scrambled(1), scrambled(7919)).assert_shows("more lines, which -o diff and -o html show");
    }
}

#[test]
fn a_long_list_that_is_replaced_is_aligned() {
    let list = |start: i64| (start..start + 50_000).map(Value::Int).collect();
    assert_eq!(replace_data(list(0), list(49_990)).json()["changes"].items()[0]["fields"].items().len(), 99_980);
}

#[test]
fn thousands_of_workloads_each_restart_for_their_own_config_map() {
    let side = |word: &str| {
        let app = |number| {
            let watch = format!("annotations: {{configmap.reloader.stakater.com/reload: map-{number}}}");
            annotated("apps/v1/Deployment", &format!("app-{number}"), &watch, "spec: {}")
                + &config_map(&format!("map-{number}"), &format!("word: {word}"))
        };
        [kustomization("till", &(0..3_000).map(app).collect::<String>())]
    };
    let text = diff(side("old"), side("new")).text(Format::Diff);
    assert_eq!(text.matches("(Reloader)").count(), 3_000);
    assert_contains(&text, "app-1234: restarts: ConfigMap map-1234 (Reloader)\n");
}
