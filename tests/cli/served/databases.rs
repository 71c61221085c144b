//! What the store relies on in SQLite and PostgreSQL.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use forelook_store::Location;
use forelook_store::testing::Postgres;
use serde_json::json;

use super::Served;
use super::user::{User, assert_has, upload_of};
use crate::support::Sandbox;

#[test]
fn sqlite_s_side_files_are_private_and_shrink_after_a_large_write() {
    let home = Sandbox::new(&[]);
    let file = home.path("s.db");
    let served = Served::on(home, Location::File(file), "127.0.0.1:0", &[]);
    let metadata = |name: &str| served.home.path(name).metadata().unwrap();
    served.ask("POST /api/upload", upload_of("shop", ["web"], 1)).json();
    let large = json!({"Space": "shop-base", "Slug": "a", "Toolchain": "AppConfig/Text", "Data": "a".repeat(12 << 20)});
    served.ask("POST /api/unit", large).json();
    assert!(metadata("s.db-wal").len() > 12 << 20);
    served.ask("POST /api/upload", upload_of("shop", ["web"], 2)).json();
    assert!(metadata("s.db-wal").len() <= 8 << 20);
    assert_eq!(["s.db", "s.db-wal", "s.db-shm"].map(|name| metadata(name).permissions().mode() & 0o777), [0o600; 3]);
}

#[test]
fn a_search_ignores_case_and_has_no_wildcards_and_no_longest_text() {
    let served = Served::start(&[]);
    served.ask("POST /api/upload", upload_of("shop", ["Web"], 1)).json();
    for (search, is_found) in [("wE", true), ("w_b", false), ("%25", false), (&"_".repeat(30_000), false)] {
        let page = served.get(&format!("/space/shop-base?search={search}"));
        assert_eq!((page.status, page.text().contains("/unit/Web")), (200, is_found), "{search:.9}");
    }
}

#[test]
#[ignore = "needs PostgreSQL; see scripts/test-with-servers"]
fn postgresql_is_reached_over_tls_and_its_certificate_is_checked() {
    let (postgres, user) = (Postgres::start(), User::new());
    let url = postgres.new_database().to_string();
    let list = |url: &str, options: &str| user.run(&format!("unit list -o name --store '{url}?{options}'"));
    assert_has(&list(&url, "sslmode=require").failed(), "server does not support TLS");

    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    user.0.write("own.pem", own.cert.pem());
    user.0.write("other.pem", other.cert.pem());
    postgres.demand_tls(&own.cert.pem(), &own.signing_key.serialize_pem());
    let verified = "sslmode=verify-full&sslrootcert=own.pem";
    user.ok(&format!("variant upload --component shop web.yaml --store '{url}?{verified}'"));
    for options in [verified, "sslmode=require", "sslmode=require&sslrootcert=own.pem", "sslmode=allow", ""] {
        assert_eq!(list(&url, options).succeeded(), "web\n", "{options}");
    }
    assert_has(&list(&url, "sslmode=disable").failed(), "no encryption");
    for options in
        ["sslmode=verify-full", "sslmode=verify-full&sslrootcert=other.pem", "sslmode=require&sslrootcert=other.pem"]
    {
        assert_has(&list(&url, options).failed(), "certificate");
    }
    assert_has(&list(&url.replace("127.0.0.1", "localhost"), verified).failed(), "not valid for name");
}
