//! A token's life, and a browser's sign-in.

use super::Served;
use super::user::{assert_has, column, wait_until};
use crate::support::Sandbox;

#[test]
fn the_first_token_is_printed_once_even_if_it_is_revoked() {
    let first = Served::start(&[]);
    let again = || Served::on(Sandbox::new(&[]), first.location.clone(), "127.0.0.1:0", &[]);
    let second = again();
    assert_eq!((first.admin.len(), &*second.admin), (68, ""));
    assert_eq!(second.ask_as(&first.admin, "GET /api/me", "").json()["Role"], "Admin");
    second.ask_as(&first.admin, "DELETE /api/token/admin", "").json();
    assert_eq!(first.get("/api/me").error(), "401 Unauthenticated: the token is revoked");
    assert_eq!(again().admin, "");
}

#[test]
fn a_token_expires() {
    let served = Served::start(&[]);
    let [brief, lasting] = ["brief --expires-in 1s", "lasting --expires-in 1h"].map(|line| served.token(line));
    let ask = |token| served.ask_as(token, "GET /api/me", "");
    wait_until("it expires", || ask(&brief).status != 200);
    assert_has(&ask(&brief).error(), "401 Unauthenticated: the token expired at 20");
    assert_eq!(served.send("POST /sign-in", &[], &format!("token={brief}")).status, 401);
    assert_eq!(ask(&lasting).json()["User"], "lasting");
}

#[test]
fn revoking_a_token_ends_its_sign_ins_and_frees_its_name() {
    let served = Served::start(&[]);
    let (admin, token) = (served.user(&served.admin), served.token("bo"));
    let (visitor, user) = (served.visitor(&token), served.user(&token));
    admin.is_refused(&served, "token create bo", "there is a token bo already");
    assert_eq!(admin.ok("token revoke bo"), "Revoked bo\n");
    admin.ok("token create bo");
    user.is_refused(&served, "space list", "the token is revoked");
    assert_eq!(served.send("GET /", &[("cookie", &visitor.cookie)], "").header("location"), "/sign-in?next=%2F");
}

#[test]
fn no_secret_is_kept_or_logged() {
    let served = Served::start(&[]);
    let token = served.user(&served.admin).ok("token create bo").trim().to_owned();
    let visitor = served.visitor(&token);
    served.send(&format!("GET /sign-in?token={token}"), &[], "");
    let files =
        std::fs::read_dir(served.home.path("")).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let mut kept = String::from_iter(files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    if let forelook_store::Location::Postgres(url) = &served.location {
        kept += &crate::support::Outcome::of(&mut served.home.program("pg_dump", &[url.as_str()])).succeeded();
    }
    kept += &format!("{:?}{}", served.contents(), served.get("/metrics").text());
    for secret in [&served.admin, &token, visitor.cookie.strip_prefix("forelook=").unwrap()] {
        assert!(!kept.contains(&secret["flk_".len()..]));
        assert!(kept.contains(&forelook_store::model::Digest::of(secret).0));
    }
}

#[test]
fn each_revision_records_the_name_of_its_token() {
    let served = Served::start(&[]);
    let [bo, cy] = ["bo", "cy"].map(|name| served.user(&served.token(&format!("{name} --role write"))));
    bo.ok("variant upload --component shop web.yaml");
    cy.shell("FORELOOK_USER=bo forelook function set set-replicas 2 --space shop-base").succeeded();
    assert_eq!(column(&bo.json("revision list shop-base/web"), "User"), ["cy", "bo", "bo"]);
}

#[test]
fn a_cookie_is_hidden_from_scripts_and_good_only_for_pages_until_signing_out() {
    let served = Served::start(&[]);
    for (host, name, secure) in [(served.host(), "forelook", ""), ("team.invalid", "__Host-forelook", "; Secure")] {
        let reply = served.send("POST /sign-in", &[("host", host)], &format!("token={}", served.admin));
        let (pair, attributes) = reply.header("set-cookie").split_once("; ").unwrap();
        assert_eq!(attributes, format!("Path=/; Max-Age=43200; HttpOnly; SameSite=Lax{secure}"));
        assert!(pair.starts_with(&format!("{name}=flk_")) && !pair.contains(&served.admin), "{pair}");
    }
    let visitor = served.visitor(&served.admin);
    let status = |line, body: &str| served.send(line, &[("cookie", &visitor.cookie)], body).status;
    assert_eq!(["GET /", "GET /api/me", "GET /v2/", "GET /metrics"].map(|line| status(line, "")), [200, 401, 401, 401]);
    assert_eq!(served.ask_as(visitor.cookie.strip_prefix("forelook=").unwrap(), "GET /api/me", "").status, 401);
    assert_eq!([status("POST /sign-out", &format!("key={}", visitor.key)), status("GET /", "")], [303, 303]);
}

#[test]
fn a_form_from_another_site_is_refused() {
    let served = Served::start(&[]);
    let user = served.user(&served.admin);
    let change_set = user.json("variant upload --component shop web.yaml")["ChangeSet"].as_str().unwrap().to_owned();
    let (revert, before) = (format!("POST /space/shop-base/changeset/{change_set}"), served.contents());
    let (visitor, other) = (served.visitor(&served.admin), served.visitor(&served.admin));
    let post = |line, header, key: &str| {
        served.send(line, &[("cookie", &visitor.cookie), header], &format!("key={key}&token={}", served.admin)).status
    };
    for header in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "https://far.invalid"),
        ("origin", "null"),
    ] {
        let statuses = [&revert, "POST /sign-in", "POST /sign-out"].map(|line| post(line, header, &visitor.key));
        assert_eq!(statuses, [403; 3], "{header:?}");
    }
    let own = ("origin", &*served.url);
    assert_eq!(["", &other.key].map(|key| post(&revert, own, key)), [403; 2]);
    assert_eq!(served.contents(), before);
    assert_eq!(post(&revert, own, &visitor.key), 303);
    assert_eq!(user.ok("unit data shop-base/web"), "");
}
