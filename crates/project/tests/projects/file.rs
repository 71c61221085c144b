use forelook_object::State;
use forelook_project::{Options, Rendering, is_project};

use crate::support::*;

const WEB: [(&str, &str); 2] = [
    ("web/kustomization.yaml", "resources: [objects.yaml]"),
    ("web/objects.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}}"),
];

fn render(project: &str, more: &[(&str, &str)], options: &Options) -> Rendering {
    try_render(&[&[("tazuna.yaml", project)], &WEB[..], more].concat(), options).unwrap()
}

fn names(rendering: &Rendering) -> Vec<&str> {
    rendering.producers.iter().map(|producer| producer.id.name.as_str()).collect()
}

fn codes(rendering: &Rendering) -> Vec<&str> {
    rendering.warnings.iter().map(|warning| warning.code).collect()
}

#[test]
fn includes_are_expanded_in_place_and_selected_by_their_own_tags() {
    let project = "spec:
  context_matches: ['^never$']
  manifests:
  - {name: z, type: kustomize, path: '{{ .Environment }}', tags: [a]}
  - {name: gone, tags: [a], includes: [{path: more/extra.yaml}]}
  - {type: kustomize, path: web, tags: [a]}
  - {name: keys, type: genesissecret, path: none.yaml, tags: [a]}
  - {name: a, type: kustomize, path: web, dependsOn: [z]}";
    let extra = [(
        "more/extra.yaml",
        "spec:\n  manifests:\n  - {name: m-{{ .Environment }}, type: kustomize, path: web, tags: [b]}",
    )];
    let with = |tags: &[&str]| {
        let tags = tags.iter().map(|tag| tag.to_string()).collect();
        render(project, &extra, &Options { environment: "web".into(), tags, ..plan() })
    };
    let all = with(&[]);
    assert_eq!((names(&all), codes(&all), ids(&all).len()), (vec!["z", "m-web", "a"], vec!["NamelessManifest"], 3));
    let origin = all.producers[1].declaration.origin.clone().unwrap();
    assert_eq!((origin.file.as_str(), origin.line), ("more/extra.yaml", Some(3)));
    assert_eq!(names(&with(&["a"])), ["z"]);
    let some = with(&["b", "typo"]);
    assert_eq!((names(&some), codes(&some)), (vec!["m-web"], vec!["UnusedTag"]));
}

#[test]
fn a_faulty_list_of_manifests_names_its_place() {
    for (project, expected) in [
        ("", "tazuna.yaml:1: `spec.manifests` must list at least one Manifest"),
        ("\nkind: Other", "tazuna.yaml:2: `kind` must be `Tazuna`"),
        ("spec:\n  manifests: a", "tazuna.yaml:2: `spec.manifests` must be a list, not a string"),
        ("spec:\n\t- a", "tazuna.yaml:2: invalid YAML"),
        ("a: b\n{{ .Other }}", "tazuna.yaml:2: "),
        ("{{ env \"HOME\" }}", "tazuna.yaml:1: function \"env\" not defined"),
        ("{{ if false }}\n\n{{ end }}spec: 1", "tazuna.yaml:?: `spec` must be a map, not a number\non line 1 of what"),
        (
            "spec:\n  manifests:\n  - includes: [{path: tazuna.yaml}]",
            "tazuna.yaml:3: `spec.manifests[0].includes` is not allowed",
        ),
        (
            "spec:\n  manifests:\n  - includes: [{path: ../x}]",
            "`spec.manifests[0].includes[0].path` leads outside the root",
        ),
        ("spec: {manifests: [{name: a, dependsOn: [b]}]}", "names `b`, which is no Manifest"),
        ("spec: {manifests: [{name: a, dependsOn: [b]}, {name: b, dependsOn: [a]}]}", "cycle, which holds up a, b"),
    ] {
        assert_has(&describe(&try_render(&[("tazuna.yaml", project)], &plan()).err().unwrap()), expected);
    }
}

#[test]
fn a_faulty_manifest_fails_alone() {
    for (fields, expected) in [
        ("path: web", "tazuna.yaml:3: `spec.manifests[0].type` is required"),
        ("type: helm, path: web", "must be `kustomize` or `helmfile`"),
        ("type: kustomize, path: nowhere", "tazuna.yaml:3: `nowhere` does not exist"),
        ("type: kustomize, path: /web", "must be a relative path"),
        ("type: helmfile, path: web", "tazuna.yaml:3: `web/` has none of helmfile.yaml.gotmpl"),
        ("type: kustomize, path: wide", "wide/kustomization.yaml:1: "),
    ] {
        let project =
            format!("spec:\n  manifests:\n  - {{name: a, {fields}}}\n  - {{name: b, type: kustomize, path: web}}");
        let rendering = render(&project, &[("wide/kustomization.yaml", "resources: [../web/objects.yaml]")], &plan());
        assert_has(&failure(&rendering), expected);
        assert_eq!(rendering.producers[1].state, State::Rendered);
    }
}

#[test]
fn what_tazuna_passes_over_is_warned_of() {
    let project = "spec:
  environments: {live: {}}
  manifests: [{name: a b, type: kustomize, path: web, kustomize: {namespace: x}}]";
    let rendering = render(project, &[], &Options { environment: "lvie".into(), ..plan() });
    assert_eq!(codes(&rendering), ["InvalidManifestName", "UnknownEnvironment", "UnknownKey"]);
}

#[test]
fn the_default_namespace_goes_only_where_one_belongs_and_definitions_come_first() {
    let project = "spec:
  manifests:
  - {name: a, type: kustomize, path: other, kustomize: {defaultNamespace: shop}}
  - {name: b, type: kustomize, path: web, kustomize: {defaultNamespace: shop}}";
    let other = "{apiVersion: x.io/v1, kind: Wide, metadata: {name: w}}
--- {apiVersion: x.io/v1, kind: Narrow, metadata: {name: m}}
--- {apiVersion: v1, kind: Service, metadata: {name: s, namespace: own}}
--- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let web = "{apiVersion: v1, kind: Service, metadata: {name: web}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: wides.x.io}
spec: {group: x.io, scope: Cluster, names: {kind: Wide}}";
    let other = other.replace("--- ", "---\n");
    let more = [("other/kustomization.yaml", WEB[0].1), ("other/objects.yaml", &other), ("web/objects.yaml", web)];
    assert_eq!(
        ids(&render(project, &more, &plan())),
        [
            "Wide w",
            "Narrow shop/m",
            "Service own/s",
            "Namespace shop",
            "CustomResourceDefinition wides.x.io",
            "Service shop/web"
        ]
    );
}

#[test]
fn a_project_is_told_from_objects() {
    for project in [
        "spec: {manifests: []}",
        r#"{"kind": "Tazuna"}"#,
        "\u{feff}spec:\r\n  manifests:\r\n{{- if true }}\r\n  - a: {{ .Environment }}\r\n{{- end }}",
        "{{/* a note */}}\nkind: 'Tazuna' # ours\nspec:\n  {{ x }}",
    ] {
        assert!(is_project(project), "{project}");
    }
    for objects in [
        "",
        "kind: Thing\nmetadata: {name: a}\nspec:\n  manifests: [a]",
        "---\n# Source: a\n---\nkind: Service\nspec:\n  a: b",
        r#"[{"kind": "Service"}]"#,
        "kind: ConfigMap\ndata:\n  tazuna.yaml: |\n    kind: Tazuna",
    ] {
        assert!(!is_project(objects), "{objects}");
    }
}
