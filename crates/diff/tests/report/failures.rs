//! Failures are told apart, and never read as deletions.

use forelook_diff::{ConsequenceKind, Format, Options, Outcome, Report, Style};
use forelook_object::{Producer, State};

use crate::support::*;

fn till(spec: &str) -> Producer {
    release("1.0.0", spec, &(deployment("") + &claim("", "")))
}

fn failures(report: &Report) -> Vec<String> {
    report.listed("failures", |it| format!("{} {}", it["status"].text(), it["subject"]["name"].text()))
}

#[test]
fn a_release_that_fails_is_withheld_and_its_own_spec_still_shows() {
    let report = diff(under_root([till("interval: 1h")]), under_root([till("interval: 2h").failing("no such chart")]));
    assert_eq!((report.changes(), report.consequences()), (vec!["changed HelmRelease till".into()], vec![]));
    assert_eq!(report.verdict().outcome, Outcome::Failed);
    report.assert_shows(
        "1 broken · 1 changed\n\n✗ BROKEN  HelmRelease shop/till is broken by this change\n          no such chart\n",
    );
    report.assert_shows("spec.interval   1h → 2h");
    report.assert_shows("Checked: everything this change reaches except HelmRelease shop/till.");
    let suppressed = report.json()["suppressed"].items()[0].clone();
    assert_eq!((suppressed["side"].text(), suppressed["count"].as_int()), ("current", Some(2)));
    for (_, format) in Format::ALL {
        assert_contains(&report.text(*format), "no such chart");
    }
}

#[test]
fn a_failure_that_the_change_does_not_reach_is_only_mentioned() {
    let report = diff([till("").failing("bad template")], [till("").failing("bad template")]);
    assert_eq!((report.human().as_str(), report.verdict().is_safe()), ("", true));
    assert_contains(
        &report.render_footer(),
        "Already broken, and not by this change: HelmRelease shop/till: bad template",
    );
}

#[test]
fn a_change_to_what_was_already_broken_passes_but_is_not_clean() {
    let report = diff([till("a: 1").failing("line 3: bad")], [till("a: 2").failing("line 4: bad")]);
    assert_eq!(failures(&report), ["already-broken till"]);
    assert_eq!((report.verdict().outcome, report.verdict().is_safe()), (Outcome::Changed, false));
}

#[test]
fn a_different_failure_is_the_changes_own() {
    assert_eq!(failures(&diff([till("a: 1").failing("bad")], [till("a: 2").failing("worse")])), ["broken till"]);
}

#[test]
fn a_fix_is_reported_and_adds_nothing() {
    let report = diff([till("a: 1").failing("bad")], [till("a: 2")]);
    assert_eq!((failures(&report), report.changes()), (vec!["fixed till".into()], vec![]));
    assert_eq!(report.verdict().outcome, Outcome::Changed);
}

#[test]
fn what_could_not_be_fetched_is_grouped_by_host_and_fails_only_if_changed() {
    let side = || ["a", "b"].map(|name| kustomization(name, "").unreachable("registry.example"));
    let untouched = diff(side(), side());
    assert_eq!(untouched.verdict().outcome, Outcome::Unchanged);
    assert_contains(&untouched.render_footer(), "registry.example: Kustomization shop/a, Kustomization shop/b; try");
    let report = diff(side(), side().map(|producer| producer.edited("apps/shared.yaml")));
    assert_eq!(report.verdict().outcome, Outcome::Failed);
    assert_eq!(
        report.render_failures(&Style::default()),
        "✗ NOT CHECKED  2 downloads from registry.example failed
               Kustomization shop/a: 401 Unauthorized
               Kustomization shop/b: 401 Unauthorized
               try `helm registry login registry.example`
"
    );
}

#[test]
fn an_unreachable_release_is_changed_if_its_source_is() {
    let side = |tag| {
        let source =
            manifest("source.toolkit.fluxcd.io/v1/OCIRepository", "till", &format!("spec: {{ref: {{tag: {tag}}}}}"));
        [
            kustomization("sources", &source),
            till("chartRef: {kind: OCIRepository, name: till}").unreachable("registry.example"),
        ]
    };
    assert_eq!(diff(side("v1"), side("v2")).verdict().outcome, Outcome::Failed);
}

#[test]
fn a_base_that_could_not_be_fetched_leaves_the_change_unchecked() {
    let report = diff([till("a: 1").unreachable("registry.example")], [till("a: 2")]);
    assert_eq!((failures(&report), report.verdict().outcome), (vec!["not-checked till".into()], Outcome::Failed));
}

#[test]
fn a_root_cause_is_named_once_with_what_it_blocks() {
    let [a, b, c] = ["a", "b", "c"].map(|name| kustomization(name, &config_map(name, "")));
    let blocked = [b.clone().in_state(State::Blocked(a.id.clone())), c.clone().in_state(State::Blocked(b.id.clone()))];
    let report = diff([a.clone(), b, c], [&[a.failing("bad")], &blocked[..]].concat());
    assert_eq!((failures(&report), report.changes()), (vec!["broken a".into()], vec![]));
    report.assert_shows("blocks Kustomization shop/b, Kustomization shop/c");
}

#[test]
fn descendants_of_a_failed_parent_are_neither_removed_nor_added() {
    let child = kustomization("child", "").parent_of(&till(""));
    let root = kustomization("root", "").parent_of(&child);
    let (whole, broken) = ([root.clone(), child, till("")], [root.failing("bad")]);
    for report in [diff(whole.clone(), broken.clone()), diff(broken, whole)] {
        assert_eq!((report.changes(), report.consequences(), failures(&report).len()), (vec![], vec![], 1));
        assert_eq!(report.json()["suppressed"].items().len(), 3);
    }
}

#[test]
fn a_suspended_producer_keeps_its_objects() {
    let report = diff(under_root([till("")]), under_root([till("suspend: true").in_state(State::Suspended)]));
    assert_eq!(
        (report.changes(), report.verdict().outcome),
        (vec!["changed HelmRelease till".into()], Outcome::Changed)
    );
    report.assert_shows("objects not compared: it is suspended after this change");
}

#[test]
fn producers_that_render_or_block_each_other_end() {
    let [a, b] = ["a", "b"].map(|name| kustomization(name, &config_map(name, "")));
    let cycle = [a.clone().parent_of(&b), b.clone().parent_of(&a)];
    assert_eq!(diff(cycle.clone(), []).changes().len(), 4);
    let blocked = [a.clone().in_state(State::Blocked(b.id.clone())), b.in_state(State::Blocked(a.id))];
    assert_eq!(diff(cycle, blocked).verdict().outcome, Outcome::Failed);
}

#[test]
fn no_change_a_change_and_a_failure_have_their_own_verdicts() {
    let verdict = |report: Report| {
        let verdict = report.json()["verdict"].clone();
        format!(
            "{} safe={:?} {}",
            verdict["outcome"].text(),
            verdict["safe"].as_bool().unwrap(),
            verdict["severity"].text()
        )
    };
    let forbidding = Options { fail_on: vec![ConsequenceKind::DataLoss], ..Options::default() };
    assert_eq!(verdict(edit("", "")), "unchanged safe=true none");
    assert_eq!(verdict(edit_with("", &claim("", ""), &forbidding)), "changed safe=true none");
    assert_eq!(verdict(edit(&claim("", ""), "")), "changed safe=false danger");
    assert_eq!(verdict(edit_with(&claim("", ""), "", &forbidding)), "failed safe=false danger");
    assert_eq!(verdict(diff([till("")], [till("").failing("bad")])), "failed safe=false none");
}
