//! Several clusters in one report.

use forelook_diff::{Cluster, Format, Options, compare};

use crate::support::*;

/// A bump of one image, in a Deployment that also holds the cluster's name.
fn bump(name: &str, tag: &str) -> Cluster {
    let side = |tag| [kustomization("till", &deployment(&format!("image: 'a/till:{tag}', args: [--cluster={name}]")))];
    cluster(name, side("1.0"), side(tag))
}

#[test]
fn a_change_that_is_the_same_in_sixteen_clusters_is_printed_once() {
    let clusters: Vec<_> = (10..26).map(|number| bump(&format!("edge-{number}"), "2.0")).collect();
    let report = compare(&clusters, &Options::default());
    report.assert_shows("1 warning · 1 changed, 1 workload restarts · same in all 16 clusters");
    for format in [Format::Human, Format::Markdown, Format::Diff, Format::Github, Format::Html] {
        let text = report.text(format);
        assert_eq!((text.matches("restarts: image").count(), text.matches("MAJOR").count()), (1, 1), "{text}");
        assert!(clusters.iter().all(|cluster| text.contains(&cluster.name)), "{text}");
    }
    assert_eq!(report.changes().len(), 16);
}

#[test]
fn clusters_that_differ_are_told_apart() {
    let report = compare(&[bump("west", "1.1"), bump("east", "1.1"), bump("lab", "2.0")], &Options::default());
    let section = |clusters, tag| {
        format!(
            "till   in {clusters}\n    ~ Deployment till   restarts: image\n        containers[app].image   a/till 1.0 → {tag}\n"
        )
    };
    report.assert_shows(&section("east, west", "1.1"));
    report.assert_shows(&section("lab", "2.0"));
    report.assert_shows("in Deployment shop/till\n         in lab\n");
    assert_eq!(report.listed("changes", |it| it["cluster"].text().into()), ["east", "lab", "west"]);
}

#[test]
fn an_added_or_removed_cluster_is_named_as_such() {
    let producers = || [kustomization("till", &config_map("a", ""))];
    let report = compare(&[cluster("new", [], producers()), cluster("old", producers(), [])], &Options::default());
    report.assert_shows("clusters: new (added), old (removed)");
    assert_eq!(report.changes(), ["added ConfigMap a", "removed ConfigMap a"]);
}
