//! The library's entry points, its limits, and builds that are large enough to use the indexes.

use forelook_kustomize::{
    Built, Error, LocalOnly, Options, build, build_with, read_kustomization, transform, transform_text,
};
use forelook_tree::Files;
use forelook_yaml::{Dialect, Value};

const WIDGET: &str = "{apiVersion: v1, kind: Widget, metadata: {name: w}, spec: {a: xx}}";

fn yaml(text: &str) -> Value {
    forelook_yaml::parse(text, Dialect::Kubernetes).unwrap()
}

fn files<P: AsRef<str>, C: ToString>(files: impl IntoIterator<Item = (P, C)>) -> Files {
    files.into_iter().map(|(path, content)| (path, content.to_string())).collect()
}

/// On a stack like that of the program's threads.
fn built(files: Files, directory: &'static str) -> Result<Vec<Built>, Error> {
    let run = move || build(&files, directory, &Options::default(), &LocalOnly);
    std::thread::Builder::new().stack_size(64 << 20).spawn(run).unwrap().join().unwrap()
}

#[track_caller]
fn assert_refused(files: Files, directory: &'static str, reason: &str) {
    let error = built(files, directory).expect_err("it is refused");
    assert!(error.message().contains(reason), "{error}");
}

#[test]
fn objects_know_where_they_were_declared() {
    let kustomization = "resources: [a.yaml]\nconfigMapGenerator:\n- name: one\n- name: two\n";
    let objects =
        built(files([("d/kustomization.yaml", kustomization), ("d/a.yaml", &format!("# Note\n---\n\n{WIDGET}"))]), "d")
            .unwrap();
    let places: Vec<_> = objects.iter().map(|object| (object.file.as_str(), object.line)).collect();
    assert_eq!(places, [("d/a.yaml", 4), ("d/kustomization.yaml", 3), ("d/kustomization.yaml", 4)]);
}

#[test]
fn a_kustomization_can_be_read_changed_and_built() {
    let tree = files([("d/kustomization.yml", "Resources: [../a.yaml]"), ("a.yaml", WIDGET)]);
    assert_eq!(read_kustomization(&tree, ""), Ok(None));
    let mut fields = read_kustomization(&tree, "d").unwrap().unwrap();
    assert_eq!(fields["resources"].items().len(), 1);
    fields.make_map().insert("namePrefix", "p-");
    let objects = build_with(&tree, "d", &Options::default(), &LocalOnly, &fields).unwrap();
    assert_eq!(objects[0].value["metadata"]["name"].text(), "p-w");
}

#[test]
fn only_text_tells_a_patch_about_needless_quotes() {
    let patch = yaml("patches: [{patch: '{apiVersion: v1, kind: Widget, metadata: {name: w}, spec: {a: 1, b: 1}}'}]");
    let object = "{apiVersion: v1, kind: Widget, metadata: {name: w}, spec: {a: 'x', b: '2'}}";
    assert_eq!(transform_text(&[object], &patch).unwrap()[0]["spec"], yaml("{a: '1', b: '1'}"));
    assert_eq!(transform(vec![yaml(object)], &patch).unwrap()[0]["spec"], yaml("{a: 1, b: '1'}"));
}

#[test]
fn indexes_follow_edits() {
    let object = |n| format!("---\n{{apiVersion: v1, kind: Widget, metadata: {{name: w{n}, labels: {{id: i{n}}}}}}}\n");
    let patch =
        |target, path, value| format!("- {{target: {target}, patch: '- {{op: add, path: {path}, value: {value}}}'}}\n");
    let patches = [
        patch("{name: only-after-several-lookups-are-indexes-built}", "/unused", "1").repeat(10),
        patch("{labelSelector: id=i7}", "/metadata/labels/id", "new"),
        patch("{name: 'w7|w4.'}", "/seen", "1"),
        patch("{labelSelector: id=new}", "/metadata/name", "x.y"),
        patch("{name: x.y}", "/byNewName", "1"),
        patch("{name: w7, namespace: default}", "/byOldName", "1"),
        patch("{labelSelector: id=i7}", "/byOldLabel", "1"),
        patch("{annotationSelector: note=a}", "/tooEarly", "1"),
        patch("{name: w9}", "/metadata/annotations", "{note: a}"),
        patch("{annotationSelector: note=a}", "/byAnnotation", "1"),
    ];
    let kustomization = format!("resources: [a.yaml]\npatches:\n{}", patches.concat());
    let objects =
        built(files([("kustomization.yaml", kustomization), ("a.yaml", (0..42).map(object).collect())]), "").unwrap();
    let having = |field| (0..42).filter(|&n| objects[n].value.get(field).is_some()).collect::<Vec<_>>();
    assert_eq!(
        ["seen", "byNewName", "byOldName", "byOldLabel", "tooEarly", "byAnnotation"].map(having),
        [vec![7, 40, 41], vec![7], vec![7], vec![], vec![], vec![9]]
    );
}

#[test]
fn indexes_find_what_a_scan_finds() {
    let object = |n: usize| {
        let kind = ["Service", "Namespace", "Secret"][n % 3];
        let marks = format!("{{id: i{n}, size: '{n}', has{}: x}}", n % 7);
        format!(
            "---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: app-{n}-web, namespace: n{}, \
             labels: {marks}, annotations: {marks}}}}}\n",
            n % 4
        )
    };
    let targets = [
        "name: 'old-app-1.-web'",
        "name: '.*-2-web|app-3.*'",
        "name: '[a-z]+-(11|23)-web'",
        "name: '(?i)APP-5-WEB'",
        "name: 'app-(123)?7-w(eb)+'",
        "name: 'app-1-web|.*9.*'",
        "kind: Secret, namespace: n2",
        "namespace: _non_namespaceable_",
        "labelSelector: 'id in (i3, i30)'",
        "labelSelector: 'has3, size>20'",
        "annotationSelector: 'has2, id notin (i2), !has1'",
        "annotationSelector: id=i8",
    ];
    for target in targets {
        let marked = |earlier_lookups| {
            let patch = |target| format!("- {{target: {{{target}}}, patch: '- {{op: add, path: /seen, value: 1}}'}}\n");
            let patches = patch("name: none").repeat(earlier_lookups) + &patch(target);
            let tree = files([
                ("kustomization.yaml", format!("resources: [base]\npatches:\n{patches}")),
                ("base/kustomization.yaml", "{resources: [a.yaml], namePrefix: old-}".into()),
                ("base/a.yaml", (0..40).map(object).collect()),
            ]);
            let objects = built(tree, "").unwrap();
            Vec::from_iter((0..40).filter(|&n| objects[n].value.get("seen").is_some()))
        };
        assert!(!marked(0).is_empty(), "{target}");
        assert_eq!(marked(10), marked(0), "{target}");
    }
}

#[test]
fn each_of_many_copies_of_a_base_refers_to_its_own_objects() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}";
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {serviceAccountName: a}}";
    let renames = ["namePrefix: p@-", "nameSuffix: -s@", "namePrefix: p-\nnameSuffix: -s@"];
    for rename in renames {
        let copy = |n: usize| {
            (
                format!("{n}/kustomization.yaml"),
                format!("resources: [../base]\n{}", rename.replace('@', &n.to_string())),
            )
        };
        let all = (0..40).map(|n| format!("../{n},")).collect::<String>();
        let fixed = [
            ("top/kustomization.yaml".into(), format!("namePrefix: top-\nresources: [{all}]")),
            ("base/kustomization.yaml".into(), "resources: [a.yaml]".into()),
            ("base/a.yaml".into(), format!("{account}\n---\n{pod}")),
        ];
        let objects = built(files((0..40).map(copy).chain(fixed)), "top").unwrap();
        let pods =
            Vec::from_iter(objects.iter().map(|object| &object.value).filter(|value| value["kind"].text() == "Pod"));
        assert_eq!(pods.len(), 40);
        for pod in pods {
            assert_eq!(pod["spec"]["serviceAccountName"].text(), pod["metadata"]["name"].text(), "{rename}");
        }
    }
}

#[test]
fn nothing_outside_the_tree_is_read() {
    for path in ["../a.yaml", "/a.yaml"] {
        assert_refused(
            files([("kustomization.yaml", &*format!("resources: [{path}]")), ("a.yaml", WIDGET)]),
            "",
            "outside the root",
        );
    }
}

#[test]
fn deep_and_repeated_bases_are_refused() {
    let chain = |length: usize, copies: usize| {
        let level = move |n| {
            (
                format!("{n}/kustomization.yaml"),
                format!("resources: [{}]", format!("../{},", n + 1).repeat(copies * usize::from(n < length))),
            )
        };
        files((0..=length).map(level))
    };
    assert_refused(chain(200, 1), "0", "limit of 100 levels");
    assert_refused(chain(40, 2), "0", "limit of 20000 kustomizations");
}

#[test]
fn input_that_would_take_too_much_is_refused() {
    let with = |fields: &str, object: &str| {
        files([("kustomization.yaml", &*format!("resources: [a.yaml]\n{fields}")), ("a.yaml", object)])
    };
    assert_refused(with("", &format!("[{}]", "{a},".repeat(3_000_000))), "", "MiB of data");
    let (open, close) = ("{a: ".repeat(400), "}".repeat(400));
    for wide in [format!("[{}]", "1,".repeat(300_000)), "word ".repeat(300_000)] {
        let object = format!("{{apiVersion: v1, kind: A, metadata: {{name: a}}, spec: {open}{wide}{close}}}");
        assert_refused(with("", &object), "", "MiB of indentation");
    }
    let deep_labels =
        format!("labels: [{{pairs: {{a: b}}, fields: [{{create: true, path: {}b}}]}}]", "b/".repeat(2000));
    assert_refused(with(&deep_labels, WIDGET), "", "levels of nesting");
    let pod = format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: p}}, spec: {{volumes: [{}]}}}}",
        "{name: a},".repeat(6000)
    );
    assert_refused(with("patches: [{path: a.yaml}]", &pod), "", "limit of 5000 items");
}

#[test]
fn growth_by_copying_is_refused() {
    let with = |kustomization: String| {
        files([("kustomization.yaml", &*format!("resources: [a.yaml]\n{kustomization}")), ("a.yaml", WIDGET)])
    };
    let operations = |list: String| with(format!("patches: [{{target: {{}}, patch: \"{list}\"}}]"));
    let fill = format!("- {{op: add, path: /spec/a, value: {}}}\\n", "x".repeat(10_000));
    let doubling: String = (0..60).map(|n| format!("- {{op: copy, from: /spec, path: /spec/k{n}}}\\n")).collect();
    assert_refused(operations(fill + &doubling), "", "MiB of data");
    let deepening = (0..11).map(|n| format!("- {{op: copy, from: /spec, path: /spec{}}}\\n", "/a".repeat(1 << n)));
    assert_refused(operations(deepening.collect()), "", "levels of nesting");
    let append_to_itself = "- {source: {fieldPath: spec.a}, targets: [{select: {}, fieldPaths: [spec.a], options: {delimiter: '-', index: -1}}]}\n";
    assert_refused(with(format!("replacements:\n{}", append_to_itself.repeat(40))), "", "MiB of data");
}
