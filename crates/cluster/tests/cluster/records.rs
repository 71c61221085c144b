//! What Flux, tazuna and Helm record.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use forelook_cluster::records::{self, Entry};
use forelook_object::ObjectId;

use crate::support::*;

fn entry(group: &str, kind: &str, namespace: &str, name: &str) -> Entry {
    Entry { id: ObjectId::new(group, kind, namespace, name), version: "v1".into() }
}

#[test]
fn an_inventory_keeps_underscores_and_restores_colons() {
    let producer = yaml(
        "status: {inventory: {entries: [{id: shop_cart__Service, v: v1}, {id: broken},
            {id: _system__a_b_rbac.authorization.k8s.io_ClusterRole, v: v1}]}}",
    );
    let role = entry("rbac.authorization.k8s.io", "ClusterRole", "", "system:a_b");
    assert_eq!(records::inventory(&producer), [entry("", "Service", "shop", "cart"), role]);
}

#[test]
fn tazunas_state_names_objects_with_and_without_a_namespace() {
    let state = yaml(
        "{metadata: {name: tazuna-state-shop}, data: {_metadata: '', shop____v1__Namespace__shop: '',
            shop__apps__v1__Deployment__shop__cart: ''}}",
    );
    let expected = [entry("", "Namespace", "", "shop"), entry("apps", "Deployment", "shop", "cart")];
    assert_eq!(records::tazuna_state(&state), expected);
}

/// Revisions 9 and 10 of the release `web` have failed, and each holds these bytes.
fn storing(record: &[u8]) -> Server {
    let data = BASE64_STANDARD.encode(BASE64_STANDARD.encode(record));
    api_server(move |request| match request.path.rsplit('/').next().unwrap() {
        "secrets" => reply(
            200,
            "items: [{metadata: {name: ten, labels: {name: web, version: '10', status: failed}}},
                {metadata: {name: nine, labels: {name: web, version: '9', status: failed}}}]",
        ),
        "ten" => reply(200, &format!("data: {{release: '{data}'}}")),
        _ => not_found(),
    })
}

#[test]
fn a_release_that_never_deployed_starts_from_its_last_record() {
    let server =
        storing(br##"{"version": 10, "manifest": "---\n# empty\n---\nkind: List\nitems: [{kind: A}, {kind: B}]"}"##);
    let release = connect(&server).helm_releases(&[("shop", "web")]).remove(0).unwrap().unwrap();
    assert_eq!((release.revision, release.last_revision, release.is_server_side), (10, 10, false));
    assert_eq!(release.objects, yaml("[{kind: A}, {kind: B}]").items());
}

#[test]
fn a_record_that_is_damaged_or_unpacks_without_end_is_an_error() {
    let mut bomb = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&vec![b' '; 129 << 20]).unwrap();
    for (record, words) in [(&b"{"[..], "unexpected end"), (&bomb.finish().unwrap(), "more than 128 MiB")] {
        let error = connect(&storing(record)).helm_releases(&[("shop", "web")]).remove(0).unwrap_err();
        assert!(error.message.contains("shop/ten") && error.message.contains(words), "{error}");
    }
}
