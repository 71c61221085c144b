//! Releases, as the server's own registry gives them out.

use forelook_source::testing::sha256;
use serde_json::json;

use super::Served;
use super::user::{User, assert_has, deployment};

/// `shop-base` has two Releases, each of whose number is that of its replicas. It gives their digests too.
fn released() -> (Served, User, [String; 2]) {
    let served = Served::start(&[]);
    let user = served.user(&served.admin);
    let digests = [1, 2].map(|replicas| {
        user.0.write("web.yaml", deployment("web", replicas));
        user.ok("variant upload --component shop web.yaml");
        user.json("release publish shop-base")["Digest"].as_str().unwrap().into()
    });
    user.ok("function set set-replicas 3 --space shop-base");
    (served, user, digests)
}

#[test]
fn a_release_is_found_by_number_by_digest_and_as_the_latest() {
    let (served, _, [first, second]) = released();
    for (reference, digest) in [("1", &first), (&first, &first), ("2", &second), ("latest", &second)] {
        let path = format!("manifests/{reference}");
        let manifest = served.get(&format!("/v2/space/shop-base/{path}"));
        assert_eq!(manifest.header("content-type"), forelook_source::bundle::MANIFEST_TYPE);
        let manifest = manifest.json();
        let blobs = [&manifest["config"], &manifest["layers"][0]].map(|blob| blob["digest"].as_str().unwrap());
        for (path, digest) in blobs.map(|blob| (format!("blobs/{blob}"), blob)).into_iter().chain([(path, &**digest)]) {
            let ask = |method| served.ask_as(&served.admin, &format!("{method} /v2/space/shop-base/{path}"), "");
            let [whole, head] = ["GET", "HEAD"].map(ask);
            assert_eq!((&*sha256(&whole.bytes), head.status), (digest, 200));
            assert_eq!([&whole, &head].map(|reply| reply.header("docker-content-digest")), [digest; 2]);
            assert_eq!(head.header("content-length"), whole.bytes.len().to_string());
        }
    }
    let unknown = sha256(b"other");
    for path in ["manifests/3", "manifests/0", &format!("manifests/{unknown}"), &format!("blobs/{first}")] {
        assert_eq!(served.get(&format!("/v2/space/shop-base/{path}")).status, 404, "{path}");
    }
}

#[test]
fn a_space_serves_no_release_of_another() {
    let (served, user, _) = released();
    user.ok("variant upload --component bank db.yaml\nrelease publish bank-base");
    let id = user.json("release get 1 --space bank-base")["ID"].as_str().unwrap().to_owned();
    for reference in [&id, "bank-base%2Frelease-1"] {
        assert_eq!(served.get(&format!("/v2/space/shop-base/manifests/{reference}")).status, 404, "{reference}");
    }
}

#[test]
fn tags_are_listed_a_page_at_a_time() {
    let (served, ..) = released();
    let first = served.get("/v2/space/shop-base/tags/list?n=2");
    assert_eq!(first.json(), json!({"name": "space/shop-base", "tags": ["1", "2"]}));
    assert_eq!(first.header("link"), r#"<?n=2&last=2>; rel="next""#);
    let last = served.get("/v2/space/shop-base/tags/list?n=2&last=2");
    assert_eq!((&last.json()["tags"], last.header("link")), (&json!(["latest"]), ""));
    let none = served.get("/v2/space/shop-base/tags/list?n=0");
    assert_eq!((&none.json()["tags"], none.header("link")), (&json!([]), ""));
}

#[test]
fn a_list_with_nothing_in_it_is_not_taken_for_a_missing_space() {
    let (served, user, [digest, _]) = released();
    user.ok("space create new");
    assert_eq!(served.get("/v2/space/new/tags/list").json()["tags"], json!([]));
    let referrers = served.get(&format!("/v2/space/shop-base/referrers/{digest}"));
    assert_eq!(referrers.header("content-type"), "application/vnd.oci.image.index.v1+json");
    assert_eq!(referrers.json()["manifests"], json!([]));
    let status = |path: &str| served.get(&format!("/v2/space/{path}")).status;
    assert_eq!(["none/tags/list", &format!("none/referrers/{digest}"), "new/referrers/1"].map(status), [404, 404, 400]);
}

#[test]
fn nothing_is_pushed_or_deleted() {
    let (served, ..) = released();
    let before = served.contents();
    for (method, path) in [("POST", "blobs/uploads/"), ("PUT", "manifests/3"), ("DELETE", "manifests/1")] {
        let reply = served.ask_as(&served.admin, &format!("{method} /v2/space/shop-base/{path}"), "");
        assert_eq!((reply.status, reply.header("allow")), (405, "GET,HEAD"), "{method}");
        assert_has(&reply.text(), "UNSUPPORTED");
        assert_has(&reply.text(), "the registry is read-only");
    }
    assert_eq!(served.contents(), before);
}

#[test]
#[ignore = "needs flux and oras; see scripts/test-with-servers"]
fn flux_and_oras_read_releases_with_a_token() {
    let (served, user, [first, _]) = released();
    let (token, repository) = (served.token("flux --component shop"), format!("{}/space/shop-base", served.host()));
    let login = |token: &str| format!("--plain-http -u any -p {token}");
    let pulls = |reference: &str, token: &str| {
        [
            format!("flux pull artifact oci://{repository}{reference} --creds any:{token} --output ."),
            format!("oras pull {} {repository}{reference} >&2; tar -xzf *.tar.gz; rm *.tar.gz", login(token)),
        ]
        .map(|pull| user.shell(&format!("rm -rf out; mkdir out; cd out; {pull}; ls; cat *")))
    };
    for (reference, replicas) in [(":latest", 2), (":1", 1), (&format!("@{first}"), 1)] {
        for pulled in pulls(reference, &token) {
            assert_eq!(pulled.succeeded(), format!("web.yaml\n{}", deployment("web", replicas)));
        }
    }
    for refused in pulls(":1", &served.token("other --component bank")) {
        assert_has(&refused.failed(), "the token other is only for these Components: bank");
    }
    assert_eq!(user.shell(&format!("oras repo tags {} {repository}", login(&token))).succeeded(), "1\n2\nlatest\n");
    user.shell(&format!("oras discover {} {repository}:1", login(&token))).succeeded();
    let push = user.shell(&format!("oras push {} {repository}:3 web.yaml", login(&served.admin)));
    assert_has(&push.failed(), "the registry is read-only");
}
