use std::io::Write;

use forelook_project::{Options, Rendering};
use forelook_source::testing::{Registry, Response, Server, archive};
use tar::EntryType;

use crate::support::*;

const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: web}}";
const KUSTOMIZE: &str = "delegate: {type: kustomize, kustomize: {defaultNamespace: shop}}";

fn render(reference: &str, fields: &str, options: &Options) -> Rendering {
    let project = format!(
        "spec: {{manifests: [{{name: a, type: oras, oras: {{reference: '{reference}', plainHTTP: true, {fields}}}}}]}}"
    );
    try_render(&[("tazuna.yaml", &project), ("outside.yaml", "a: b")], options).unwrap()
}

fn render_layers(layers: &[&[u8]], fields: &str) -> Rendering {
    let registry = Registry::default();
    registry.add_artifact("apps/web", "v1", &Vec::from_iter(layers.iter().map(|layer| (LAYER, *layer))));
    let server = registry.serve();
    render(&format!("{}/apps/web:v1", server.host()), fields, &plan())
}

/// Each entry's path, type, and content or target.
fn layer(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, kind, text) in entries {
        let (mut header, content) = (tar::Header::new_gnu(), if kind.is_file() { text.as_bytes() } else { &[] });
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(content.len() as u64);
        header.set_link_name_literal(if kind.is_file() { "" } else { text }).unwrap();
        header.set_cksum();
        tar.append(&header, content).unwrap();
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&tar.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap()
}

#[test]
fn a_target_is_built_through_links() {
    let files = layer(&[
        ("base/service.yaml", EntryType::Regular, SERVICE),
        ("base/copy.yaml", EntryType::Link, "base/service.yaml"),
        ("base/kustomization.yaml", EntryType::Regular, "resources: [copy.yaml]"),
        ("live/base", EntryType::Symlink, "../base"),
        ("live/kustomization.yaml", EntryType::Regular, "resources: [base]"),
    ]);
    let rendering = render_layers(&[&files], &format!("target: live, {KUSTOMIZE}"));
    assert_eq!(ids(&rendering), ["Service shop/web"]);
    assert_has(&objects(&rendering)[0].origin.as_ref().unwrap().file, "/apps/web:v1//base/copy.yaml");
    assert_has(rendering.resolved.first().unwrap(), "/apps/web v1 is v1@sha256:");
}

#[test]
fn a_helmfile_in_an_artifact_reads_only_the_artifact() {
    let with = |values: &str| {
        let state = format!("releases: [{{name: '{{{{ .Values.name }}}}', chart: ./c, values: [{values}]}}]");
        let chart = "{apiVersion: v2, name: c, version: 1.0.0}";
        let files = archive(&[("helmfile.yaml", &*state), ("c/Chart.yaml", chart), ("c/templates/a.yaml", ECHO)]);
        render_layers(&[&files], "delegate: {type: helmfile, helmfile: {vars: {name: {from: static, static: web}}}}")
    };
    assert_eq!(ids(&with("")), ["ConfigMap web"]);
    assert_has(&failure(&with("outside.yaml")), "does not exist");
    assert_has(&failure(&with("../outside.yaml")), "leads outside");
}

#[test]
fn an_archive_that_tazuna_refuses_is_refused() {
    let plain = layer(&[("a", EntryType::Regular, "")]);
    for (files, expected) in [
        (layer(&[("../a", EntryType::Regular, "")]), "`../a` leads outside"),
        (layer(&[("/a", EntryType::Regular, "")]), "`/a` leads outside"),
        (layer(&[("a", EntryType::Symlink, "../b")]), "is a link that leads outside"),
        (layer(&[("a", EntryType::Symlink, "/b")]), "is a link that leads outside"),
        (layer(&[("a", EntryType::Link, "../b")]), "is a hard link to no file"),
        (layer(&[("a", EntryType::Fifo, "")]), "is neither a file"),
        (layer(&vec![("a", EntryType::Directory, ""); 10_001]), "over 10000 entries"),
        (b"text".to_vec(), "invalid archive"),
    ] {
        assert_has(&failure(&render_layers(&[&files], KUSTOMIZE)), expected);
    }
    assert_has(&failure(&render_layers(&[&plain, &plain], KUSTOMIZE)), "has 2 layers");
    assert_has(&failure(&render_layers(&[&plain], &format!("target: ../x, {KUSTOMIZE}"))), "outside the artifact");
    assert_has(&failure(&render_layers(&[&plain], &format!("target: x, {KUSTOMIZE}"))), "//x` does not exist");
    assert_has(&failure(&render_layers(&[&plain], "")), "delegate.type` is required");
    assert_has(&failure(&render("web", KUSTOMIZE, &plan())), "must be HOST/REPOSITORY:TAG");
}

#[test]
fn a_login_from_the_environment_needs_the_users_word() {
    let registry = Registry::default();
    let files = archive(&[("kustomization.yaml", "resources: [a.yaml]"), ("a.yaml", SERVICE)]);
    let digest = registry.add_artifact("web", "v1", &[(LAYER, &files)]);
    let server = Server::start(move |request| match request.header("authorization") {
        "Basic bWU6aHVudGVyMg==" => registry.answer(request),
        _ => Response::status(401).header("www-authenticate", "Basic realm=\"test\""),
    });
    let (reference, from_env) = (format!("{}/web@{digest}", server.host()), "passwordFrom: {from: env, env: TOKEN}");
    let with = |password: &str, credential_hosts| {
        let options = Options { read_env: &|_| Some("hunter2".into()), credential_hosts, ..plan() };
        render(&reference, &format!("auth: {{username: me, {password}}}, {KUSTOMIZE}"), &options)
    };
    assert_has(&failure(&with(from_env, vec![])), &format!("--credential-host {}", server.host()));
    assert!(server.take_requests().iter().all(|request| request.header("authorization").is_empty()));
    assert_eq!(ids(&with(from_env, vec![server.host()])), ["Service shop/web"]);
    assert_eq!(ids(&with("password: hunter2", vec![])), ["Service shop/web"]);
}
