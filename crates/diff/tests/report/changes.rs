//! How objects are paired, and which of their fields are shown.

use forelook_diff::{Format, IgnoredField, Options, Outcome, ProducerFilter, compare};
use forelook_object::State;

use crate::support::*;

#[test]
fn version_labels_fold_into_one_counted_line() {
    let chart = |version: &str| {
        let labels = format!("labels: {{helm.sh/chart: till-{version}, app.kubernetes.io/version: v{version}}}");
        let manifests = ["a", "b", "c"].map(|name| annotated("Service", name, &labels, "")).concat();
        [release(
            version,
            "",
            &(manifests + &annotated("ConfigMap", "real", &labels, &format!("data: {{v: v{version}}}"))),
        )]
    };
    let report = diff(chart("1.0.0"), chart("1.1.0"));
    report.assert_shows(
        "~ HelmRelease shop/till   chart 1.0.0 → 1.1.0
    ~ ConfigMap real
        data.v   v1.0.0 → v1.1.0
    version labels only: 3 more objects
",
    );
    assert_eq!(report.changes(), ["changed ConfigMap real"]);
    assert_eq!(report.listed("changes", |it| it["oldChart"].text().into()), ["till-1.0.0"]);
    let unstripped = Options { strip_attrs: vec!["none".into()], ..Options::default() };
    assert_eq!(compare(&[cluster("main", chart("1.0.0"), chart("1.1.0"))], &unstripped).changes().len(), 4);
}

#[test]
fn a_version_label_in_a_selector_is_never_folded() {
    let service = |version| manifest("Service", "till", &format!("spec: {{selector: {{chart: {version}}}}}"));
    edit(&service("till-1"), &service("till-2")).assert_shows("spec.selector.chart   till-1 → till-2");
}

#[test]
fn reordered_documents_and_keys_are_no_difference() {
    let old = config_map("a", "one: '1', two: '2'") + &config_map("b", "");
    let report = edit(&old, &(config_map("b", "") + &config_map("a", "two: \"2\", one: '1'")));
    assert_eq!(report.verdict().outcome, Outcome::Unchanged);
    for (name, format) in Format::ALL {
        assert_eq!(report.text(*format).is_empty(), *format != Format::Json, "{name}");
    }
}

#[test]
fn objects_pair_by_group_and_namespace_as_well_as_name() {
    let objects = |east, other| {
        config_map("west/settings", "v: same")
            + &config_map("east/settings", &format!("v: {east}"))
            + &manifest("other.example/v1/ConfigMap", "east/settings", &format!("data: {{v: {other}}}"))
    };
    let changes = edit(&objects("a", "c"), &objects("b", "d")).listed("changes", |it| {
        [&it["apiVersion"], &it["namespace"], &it["old"]["data"]["v"], &it["new"]["data"]["v"]]
            .map(|it| it.text())
            .join(" ")
    });
    assert_eq!(changes, ["v1 east a b", "other.example/v1 east c d"]);
}

#[test]
fn a_new_api_version_is_one_update() {
    let scaler = |version| manifest(&format!("autoscaling/{version}/HorizontalPodAutoscaler"), "till", "");
    let report = edit(&scaler("v2beta2"), &scaler("v2"));
    assert_eq!(report.changes(), ["changed HorizontalPodAutoscaler till"]);
    report.assert_shows("apiVersion   autoscaling/v2beta2 → autoscaling/v2");
}

#[test]
fn a_generated_config_map_pairs_across_its_hash() {
    let app = |hash, level| {
        config_map(&format!("settings-{hash}"), &format!("level: {level}, port: '80'"))
            + &deployment(&format!("envFrom: [{{configMapRef: {{name: settings-{hash}}}}}]"))
    };
    let report = edit(&app("7426k8fg42", "info"), &app("6288fbdf24", "debug"));
    report
        .assert_shows("~ ConfigMap settings-6288fbdf24   was settings-7426k8fg42\n        data.level   info → debug\n");
    assert_eq!(report.restarts(), ["till: ConfigMap settings-6288fbdf24"]);
}

#[test]
fn names_that_are_ambiguous_or_end_in_no_hash_do_not_pair() {
    assert_eq!(edit(&config_map("a-production", ""), &config_map("a-playground", "")).changes().len(), 2);
    let two = config_map("a-2222222222", "") + &config_map("a-4444444444", "");
    assert_eq!(edit(&two, &config_map("a-5555555555", "")).changes().len(), 3);
}

#[test]
fn one_line_of_an_embedded_file_is_shown_with_context() {
    // Trailing spaces make go-yaml write the file as one escaped string.
    let file = |middle: &str| {
        let lines =
            (1..=41).map(|number| if number == 21 { format!("{middle}\\n") } else { format!("line {number} \\n") });
        config_map("files", &format!("conf: \"{}\"", lines.collect::<String>()))
    };
    let report = edit(&file("old"), &file("new"));
    report.assert_shows("            line 20\n          - old\n          + new\n            line 22\n");
    assert_contains(&report.text(Format::Diff), "     line 20 \n-    old\n+    new\n     line 22 \n");
    assert!([Format::Human, Format::Diff, Format::Markdown].iter().all(|it| !report.text(*it).contains("line 17")));
}

#[test]
fn compact_json_and_long_lines_are_shown_around_their_difference() {
    let filler: String = (0..60).map(|number| format!("\"key{number}\":{number},")).collect();
    let dashboard = |size| config_map("files", &format!("json: '{{{filler}\"size\":{size}}}', text: '{filler}{size}'"));
    let human = edit(&dashboard(1), &dashboard(2)).human();
    assert_contains(&human, "-   \"size\": 1\n          +   \"size\": 2\n");
    assert_contains(&human, "\"key59\":59,2");
    assert!(!human.contains("key30"), "{human}");
}

#[test]
fn list_entries_are_matched_by_their_key() {
    let old = deployment(
        "env: [{name: A, value: a}, {name: B, value: b}], args: [--x=1, --keep], ports: [{containerPort: 53, protocol: UDP}]",
    );
    let new = deployment(
        "env: [{name: NEW, value: new}, {name: A, value: a}, {name: B, value: c}], args: [--x=2, --strict, --keep],
         ports: [{containerPort: 53, protocol: UDP, hostPort: 53}]",
    );
    edit(&old, &new).assert_shows(
        "
        containers[app].args                     --x=1 → --x=2
        containers[app].args                     + --strict
        containers[app].env[NEW]
          + name: NEW
          + value: new
        containers[app].env[B].value             b → c
        containers[app].ports[53/UDP].hostPort   + 53
",
    );
}

#[test]
fn a_reordered_list_is_one_change() {
    let app = |first, second| deployment(&format!("env: [{{name: {first}}}, {{name: {second}}}]"));
    edit(&app("A", "B"), &app("B", "A")).assert_shows("containers[app].env   order: A, B → B, A\n\n");
}

#[test]
fn the_items_of_a_list_are_diffed() {
    let list = |value| {
        let item = config_map("inner", &format!("v: {value}")).replace("---", "");
        format!("{{apiVersion: v1, kind: ConfigMapList, items: [{item}]}}")
    };
    assert_eq!(edit(&list("a"), &list("b")).changes(), ["changed ConfigMap inner"]);
}

#[test]
fn a_crd_is_summarised() {
    let version = |fields: &str| {
        crd(&format!(
            "{{name: v1, schema: {{openAPIV3Schema: {{properties: {{spec: {{properties: {{{fields}}}}}}}}}}}}}"
        ))
    };
    let many: String = (0..500).map(|number| format!("f{number:03}: {{type: string}}, ")).collect();
    let old = version("gone: {}, size: {type: string, description: old}");
    let report = edit(&old, &version(&format!("{many} size: {{type: integer, description: new}}")));
    report.assert_shows(
        "    ~ CRD tills.shop.example
        schema v1: 1 field removed: spec.gone
        schema v1: 1 field changed: spec.size (type)
        schema v1: 500 fields added: spec.f000, spec.f001, spec.f002, spec.f003, spec.f004, spec.f005 and 494 more
        schema v1: 1 description reworded
",
    );
    assert!([Format::Diff, Format::Markdown, Format::Github].iter().all(|it| report.text(*it).lines().count() < 30));
}

#[test]
fn a_removed_crd_or_version_shows_even_when_crds_are_skipped() {
    let options = Options { skip_kinds: vec!["CustomResourceDefinition".into()], ..Options::default() };
    let both = crd("{name: v1, storage: true}, {name: v1beta1}");
    edit_with(&both, "", &options).assert_shows("DATA LOSS  CRD tills.shop.example will be deleted");
    edit_with(&both, &crd("{name: v1, storage: true}"), &options).assert_shows("drops version v1beta1");
}

#[test]
fn the_namespace_of_a_cluster_scoped_object_is_no_part_of_it() {
    let role = |name| manifest("rbac.authorization.k8s.io/v1/ClusterRole", name, "");
    assert_eq!(edit(&role("east/reader"), &role("west/reader")).human(), "");
    let custom = |name| crd("").replace("Namespaced", "Cluster") + &manifest("shop.example/v1/Till", name, "");
    assert_eq!(edit(&custom("east/front"), &custom("west/front")).human(), "");
}

#[test]
fn numbers_compare_as_json_does_and_differ_from_strings() {
    let custom = |fields| manifest("shop.example/v1/Till", "front", fields);
    assert_eq!(edit(&custom("a: 1.0"), &custom("a: 1")).human(), "");
    edit(&custom("a: 1"), &custom("a: '1'")).assert_shows("a   1 → \"1\"");
}

#[test]
fn binary_data_is_shown_as_a_digest() {
    let binary = |content| manifest("ConfigMap", "icons", &format!("binaryData: {{logo: {content}}}"));
    let report = edit(&binary("AAEC"), &binary("AAECAw=="));
    report.assert_shows("<redacted binary data: 4 bytes sha256:054edec1d0211f62>");
    assert_never_shows(&report, &["AAEC"]);
}

#[test]
fn ignored_fields_make_no_difference() {
    let ignoring = |kind: &str| Options {
        ignored_fields: vec![IgnoredField { field: "data.noisy".parse().unwrap(), kind: Some(kind.into()) }],
        ..Options::default()
    };
    let (old, new) = (config_map("a", "noisy: a"), config_map("a", "noisy: b"));
    assert_eq!(edit_with(&old, &new, &ignoring("ConfigMap")).changes(), NONE);
    assert_eq!(edit_with(&old, &new, &ignoring("Secret")).changes(), ["changed ConfigMap a"]);
}

#[test]
fn filters_choose_producers_and_kinds() {
    let side = |value: &str| {
        let objects = |name| config_map(name, value) + &manifest("Service", name, value);
        [
            kustomization("a", &objects("a")),
            kustomization("b", &objects("b")),
            kustomization(value.split(':').next().unwrap(), "").failing("broken"),
        ]
    };
    let options = Options {
        producers: ProducerFilter { name: Some("b".into()), ..ProducerFilter::default() },
        only_kinds: vec!["Service".into()],
        ..Options::default()
    };
    let report = compare(&[cluster("main", side("old: one"), side("new: two"))], &options);
    assert_eq!((report.changes(), report.verdict().outcome), (vec!["changed Service b".into()], Outcome::Changed));
}

#[test]
fn changes_are_the_same_whether_or_not_unaffected_producers_were_rendered() {
    let bystander = release(
        "1.0.0",
        "",
        &workload("annotations: {reloader.stakater.com/auto: 'true'}", "", "envFrom: [{configMapRef: {name: a}}]"),
    );
    let changes = |bystander: &forelook_object::Producer| {
        let side = |data| vec![kustomization("till", &config_map("a", data)), bystander.clone()];
        let cluster = cluster("main", side("v: a"), side("v: b"));
        compare(&[cluster], &Options::default()).json()["changes"].clone()
    };
    assert_eq!(changes(&bystander), changes(&bystander.clone().in_state(State::Unaffected)));
}

#[test]
fn images_are_those_that_only_one_side_has() {
    let side = |image| {
        deployment(&format!("image: {image}")) + &manifest("Pod", "old", "spec: {containers: [{image: 'kept:1'}]}")
    };
    let report = edit(&side("till:1"), &side("till:2"));
    assert_eq!((report.images(false), report.images(true)), (vec!["till:2"], vec!["till:1", "till:2"]));
    assert_eq!(edit(&side("till:1"), &side("kept:1")).images(false), NONE);
}

#[test]
fn an_item_that_is_only_renamed_is_one_change() {
    let app = |name| deployment(&format!("env: [{{name: A}}, {{name: {name}, value: x}}]"));
    edit(&app("OLD"), &app("NEW")).assert_shows("pod template\n        containers[app].env[NEW].name   OLD → NEW\n\n");
}

#[test]
fn a_renamed_object_is_shown_by_how_it_differs_unless_it_hides_secrets() {
    let report = edit(&config_map("old", "a: b, c: d"), &config_map("new", "a: b, c: e"));
    report.assert_shows("- ConfigMap old\n    + ConfigMap new   same as old except\n        data.c   d → e\n\n");
    assert_eq!(report.changes(), ["added ConfigMap new", "removed ConfigMap old"]);
    let secret = |name| manifest("Secret", name, &format!("stringData: {{a: {name}}}"));
    edit(&secret("old"), &secret("new")).assert_shows("+ Secret new   keys: a\n");
}

#[test]
fn one_edit_to_many_objects_is_said_once_and_the_exception_stands_alone() {
    let side = |days, odd| {
        let app = |name, days| kustomization(name, &config_map(name, &format!("keep: {days}"))).edited("shared.yaml");
        [app("a", days), app("b", days), app("c", days), app("odd", odd)]
    };
    let report = diff(side("week", "week"), side("month", "year"));
    report.assert_shows(
        "4 changed

~ Kustomization shop/odd   shared.yaml
    ~ ConfigMap odd
        data.keep   week → year

~ 3 ConfigMaps   shared.yaml
    shop/a  shop/b  shop/c
        data.keep   week → month
",
    );
    assert_eq!([Format::Markdown, Format::Diff].map(|it| report.text(it).matches("month").count()), [1, 3]);
}

#[test]
fn a_chart_bump_that_only_relabels_many_releases_is_said_once() {
    let side = |version: &str| {
        ["a", "b", "c"].map(|name| {
            let service = annotated("Service", name, &format!("labels: {{helm.sh/chart: till-{version}}}"), "");
            let mut release = release(version, "", &service);
            release.id.name = name.into();
            release
        })
    };
    diff(side("1.0.0"), side("1.1.0")).assert_shows(
        "3 relabelled\n\n~ 3 HelmReleases   chart till 1.0.0 → 1.1.0\n    shop/a  shop/b  shop/c\n    version labels only: 3 objects\n",
    );
}

#[test]
fn version_labels_fold_in_a_cron_jobs_templates_too() {
    let job = |chart: &str| {
        let metadata = format!("metadata: {{labels: {{helm.sh/chart: {chart}}}}}");
        let spec = format!("spec: {{jobTemplate: {{{metadata}, spec: {{template: {{{metadata}}}}}}}}}");
        manifest("batch/v1/CronJob", "nightly", &spec)
    };
    let report = edit(&job("till-1"), &job("till-2"));
    assert_eq!(report.changes(), [""; 0]);
    report.assert_shows("version labels only: 1 ");
}
