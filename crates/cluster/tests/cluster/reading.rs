//! Which requests a read takes.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use forelook_cluster::{Apply, ErrorKind, Wanted};
use forelook_yaml::{Map, Value};

use crate::support::*;

/// Serves ConfigMaps, given by namespace, name and the value of their label `app`.
fn holding(objects: impl IntoIterator<Item = (String, String, &'static str)>) -> Server {
    let mut objects = Vec::from_iter(objects);
    objects.sort();
    api_server(move |request| {
        let text = |(namespace, name, app): &(_, _, _)| {
            format!("{{metadata: {{namespace: {namespace}, name: {name}, labels: {{app: {app}}}}}}}")
        };
        let segments: Vec<_> = request.path.split('/').collect();
        let in_scope = objects.iter().filter(|object| segments.get(4).is_none_or(|namespace| object.0 == *namespace));
        if let Some(name) = segments.get(6) {
            return in_scope
                .clone()
                .find(|object| object.1 == *name)
                .map_or_else(not_found, |object| reply(200, &text(object)));
        }
        let selector = request.parameter("labelSelector");
        let is_match = |app: &str| selector.as_ref().is_none_or(|selector| *selector == format!("app in ({app})"));
        let matching: Vec<_> = in_scope.filter(|object| is_match(object.2)).collect();
        let number = |name| request.parameter(name).map_or(0, |text| text.parse().unwrap());
        let end = matching.len().min(number("continue") + number("limit"));
        let metadata = match matching.len() - end {
            0 => String::new(),
            _ if selector.is_some() => format!("continue: '{end}'"),
            remaining => format!("continue: '{end}', remainingItemCount: {remaining}"),
        };
        let items = Vec::from_iter(matching[number("continue")..end].iter().map(|object| text(object))).join(",");
        reply(200, &format!("{{metadata: {{{metadata}}}, items: [{items}]}}"))
    })
}

fn numbered(prefix: &str, count: usize, namespaces: usize, app: &'static str) -> Vec<(String, String, &'static str)> {
    (0..count).map(|n| (format!("ns{}", n % namespaces), format!("{prefix}{n}"), app)).collect()
}

/// How many objects were found, and with how many lists and reads by name. Only counting a kind is neither.
fn cost(server: &Server, count: usize, namespaces: usize, labels: &str) -> (usize, usize, usize) {
    let results = get_numbered(&connect(server), count, namespaces, labels);
    let found = results.iter().enumerate().filter_map(|(n, result)| Some((n, result.as_ref().unwrap().as_ref()?)));
    let found = found.inspect(|(n, object)| assert_eq!(object["metadata"]["name"].text(), format!("n{n}"))).count();
    let mut requests = server.take_requests();
    requests.retain(|request| request.query != "limit=1");
    assert!(requests.iter().all(|request| request.method == "GET"));
    let count = |is_kind: fn(&str) -> bool| requests.iter().filter(|request| is_kind(&request.path)).count();
    (found, count(|path| path.ends_with("/configmaps")), count(|path| path.contains("/configmaps/")))
}

#[test]
fn a_few_objects_are_read_by_name() {
    assert_eq!(cost(&holding(numbered("n", 3, 1, "shop")), 4, 1, "app: shop"), (3, 0, 4));
}

#[test]
fn labels_keep_other_peoples_objects_out_of_a_list() {
    let server = holding([numbered("n", 100, 10, "shop"), numbered("foreign", 1000, 10, "bank")].concat());
    assert_eq!(cost(&server, 100, 10, "app: shop"), (100, 1, 0));
    assert_eq!(cost(&server, 103, 10, "app: shop"), (100, 1, 3));
}

#[test]
fn a_plain_list_shows_what_is_absent_or_labelled_otherwise() {
    assert_eq!(cost(&holding(numbered("n", 50, 1, "old")), 100, 1, "app: shop"), (50, 1, 0));
    assert_eq!(cost(&holding(numbered("n", 50, 5, "old")), 100, 5, "app: shop"), (50, 2, 0));
    assert_eq!(cost(&holding(numbered("n", 1200, 1, "old")), 1200, 1, ""), (1200, 3, 0));
}

#[test]
fn a_list_full_of_foreign_objects_is_abandoned() {
    let server = holding([numbered("n", 40, 1, "shop"), numbered("foreign", 500, 1, "shop")].concat());
    assert_eq!(cost(&server, 40, 1, ""), (40, 1, 40));
    assert_eq!(cost(&server, 40, 1, "app: shop"), (40, 4, 40));
}

#[test]
fn a_crowded_kind_is_listed_by_namespace_or_read_by_name() {
    let elsewhere = (0..4000).map(|n| ("other".into(), format!("n{n}"), "bank"));
    assert_eq!(cost(&holding(elsewhere.chain(numbered("n", 100, 5, "shop"))), 100, 5, "app: shop"), (100, 5, 0));
    let server = holding([numbered("n", 20, 1, "shop"), numbered("foreign", 4000, 1, "bank")].concat());
    assert_eq!(cost(&server, 20, 1, "app: shop"), (20, 1, 20));
}

#[test]
fn a_selector_that_lets_a_crowd_through_is_given_up_for_the_namespaces() {
    let with_others = |count, app| {
        let others = (0..count).map(|n| ("earlier".into(), format!("n{n}"), app));
        cost(&holding(others.chain(numbered("n", 1000, 5, "shop"))), 1000, 5, "app: shop")
    };
    assert_eq!(with_others(1200, "shop"), (1000, 1 + 5, 0));
    assert_eq!(with_others(1200, "bank"), (1000, 2, 0));
}

#[test]
fn a_list_starts_over_when_its_token_expires() {
    let has_expired = AtomicBool::new(false);
    let server = api_server(move |request| match request.parameter("continue").as_deref() {
        None => reply(200, "{metadata: {continue: a+b=}, items: [{page: 1}]}"),
        Some(_) if !has_expired.swap(true, Ordering::SeqCst) => reply(410, "{kind: Status, reason: Expired}"),
        Some(token) => reply(200, &format!("items: [{{page: {token}}}]")),
    });
    let client = connect(&server);
    let items = client.list(client.resource("v1", "ConfigMap").unwrap(), "", "a=b&watch=1").unwrap();
    let expected = "[{apiVersion: v1, kind: ConfigMap, page: 1}, {apiVersion: v1, kind: ConfigMap, page: a+b=}]";
    assert_eq!(items, yaml(expected).items());
    assert_eq!(server.take_requests()[0].query, "labelSelector=a%3Db%26watch%3D1&limit=500");
}

#[test]
fn a_name_stays_one_path_segment() {
    let server = api_server(|_| not_found());
    let client = connect(&server);
    let resource = client.resource("v1", "ConfigMap").unwrap();
    let errors = |namespace: &str, name: &str| {
        let metadata = Map::from([("namespace", namespace.into()), ("name", name.into())]);
        let object = &Map::from([("metadata", metadata.into())]).into();
        let read = client.get_all(&[Wanted { resource, namespace, name, labels: &Value::Null }]).remove(0).err();
        let applied = client.dry_run_all(&[Apply { resource, object, manager: "a&b" }]).remove(0).err();
        [read, applied].map(|error| error.map(|error| error.kind))
    };
    for bad in ["", ".", "..", "../secrets/a", "a/b", "%2e%2e", &"a".repeat(100_000)] {
        assert_eq!([errors(bad, "a"), errors("a", bad)], [[Some(ErrorKind::Rejected); 2]; 2]);
    }
    assert_eq!(
        client.helm_releases(&[("", "a"), ("a", "a),b in (c")]).iter().filter(|release| release.is_err()).count(),
        2
    );
    assert!(client.openapi(&["a/../../api/v1/secrets"])[0].is_err());
    assert!(server.take_requests().is_empty());

    errors("a#", "b?dryRun=\r\n");
    let sent = server.take_requests().into_iter().map(|sent| format!("{} {}?{}", sent.method, sent.path, sent.query));
    let path = "/api/v1/namespaces/a%23/configmaps/b%3FdryRun%3D%0D%0A";
    assert_eq!(
        Vec::from_iter(sent),
        [format!("GET {path}?"), format!("PATCH {path}?dryRun=All&force=true&fieldManager=a%26b")]
    );
}

#[test]
fn selectors_are_short_and_hold_only_valid_lasting_labels() {
    let server = api_server(|_| reply(200, "items: []"));
    let client = connect(&server);
    let resource = client.resource("v1", "ConfigMap").unwrap();
    let names = Vec::from_iter((0..2000).map(|n| format!("n{n}")));
    let labels = |name| yaml(&format!("{{app: {name}, team: a, helm.sh/chart: a-1, 'a,b': c, d: 'e)', f: 1}}"));
    let labels = Vec::from_iter(names.iter().map(labels));
    let wanted = names.iter().zip(&labels).map(|(name, labels)| Wanted { resource, namespace: name, name, labels });
    client.get_all(&Vec::from_iter(wanted));
    let selectors = server.take_requests().into_iter().filter_map(|request| request.parameter("labelSelector"));
    assert_eq!(Vec::from_iter(selectors), ["team in (a),app"]);
}

#[test]
fn a_compressed_reply_is_unpacked() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(br#"{"a": "b"}"#).unwrap();
    let response = Response::ok(gzip.finish().unwrap()).header("content-encoding", "gzip");
    assert_eq!(get_numbered(&connect(&api_server(move |_| response.clone())), 1, 1, ""), [Ok(Some(yaml("a: b")))]);
}

#[test]
fn schemas_lose_their_descriptions_but_not_fields_of_that_name() {
    let schema =
        r#"{"description":"x","properties":{"description":{"description":"x","default":{"description":"y"}}}}"#;
    let document =
        format!(r#"{{"paths":{{"components":"}}\"\\"}},"components": {{"a":[1],"schemas":{{"S":{schema}}}}}}}"#);
    let server = api_server(move |_| Response::ok(document.clone()));
    let expected = yaml("S: {properties: {description: {default: {description: 'y'}}}}");
    assert_eq!(connect(&server).openapi(&["apps/v1"]), [Ok(expected)]);
    assert_eq!(server.take_paths(), ["/openapi/v3/apis/apps/v1"]);
}
