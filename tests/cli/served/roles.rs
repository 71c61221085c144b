//! What a token may not do by a roundabout way: set an owner, pass a guard, or reach another Component.

use serde_json::json;

use super::Served;
use super::user::{User, column, deployment, upload_of};

/// `bank` and `shop` each have `web` and `db`. It gives an admin, and a user whose token has these flags.
fn team(flags: &str) -> (Served, User, User) {
    let served = Served::start(&[]);
    let (admin, user) = (served.user(&served.admin), served.user(&served.token(&format!("bo --role write {flags}"))));
    admin.ok("variant upload --component bank web.yaml db.yaml --target out --tag first
        variant upload --component shop web.yaml db.yaml");
    (served, admin, user)
}

#[test]
fn only_a_listed_owner_is_set_or_removed() {
    let (served, admin, user) = team("--owner retail");
    admin.ok("component update bank --label Owner=finance\nspace create docs");
    for (kind, slug) in [("Component", "shop"), ("Space", "shop-base")] {
        user.0.write(kind, format!("EntityType: {kind}\nSlug: {slug}\nLabels: {{Owner: finance}}\n"));
    }
    for line in [
        "variant upload --component shop web.yaml db.yaml --owner finance",
        "variant upload --component new web.yaml --owner finance --dry-run",
        "variant upload --component shop web.yaml db.yaml - --backing-unit-space docs < Component",
        "variant upload --component shop web.yaml db.yaml - --backing-unit-space docs < Space",
        "component create new --label Owner=finance",
        "component update shop --label Owner=finance",
        "component update bank --label Owner=retail",
        "component update bank --label Owner=-",
        "space update shop-base --label Owner=finance",
    ] {
        user.is_refused(&served, line, "the token bo may not set or remove the owner finance");
    }
    let (token, labels) = (served.token("cy --role write"), json!({"Owner": "finance"}));
    let (upload, clone) = (upload_of("new", ["web"], 1), json!({"Name": "prod", "Upstream": "shop-base"}));
    for (line, mut body, refusal) in [
        ("POST /api/upload", upload, "400 Invalid: Owner cannot be among the WellKnownLabels of an upload"),
        ("POST /api/variant", clone, "403 Forbidden: the token cy may not set or remove the owner finance"),
    ] {
        body["WellKnownLabels"] = labels.clone();
        assert_eq!(served.ask_as(&token, line, &body.to_string()).error(), refusal);
    }
    user.ok("variant upload --component shop web.yaml db.yaml --owner retail
        variant upload --component bank web.yaml db.yaml --owner finance");
    assert_eq!(column(&user.json("component list"), "Labels"), [r#"{"Owner":"finance"}"#, r#"{"Owner":"retail"}"#]);
    admin.ok("space update bank-base --label Owner=finance");
    user.ok("variant create prod bank-base");
    assert_eq!(user.json("space get bank-prod")["Labels"]["Owner"], "finance");
}

#[test]
fn only_a_listed_guard_is_cleared() {
    let (served, admin, user) = team("--clearance team=web");
    admin.ok("unit set-guard shop-base/web --guard '*:*:spec.replicas=team=web'
        unit set-guard shop-base/db --guard '*:*:spec.replicas=team=sre'");
    user.ok("function set set-replicas 2 --space shop-base --clearance team=web");
    let data = || ["web", "db"].map(|unit| user.ok(&format!("unit data shop-base/{unit}")));
    assert_eq!(data(), [deployment("web", 2), deployment("db", 1)]);
    for line in [
        "function set set-replicas 2 --space shop-base --clearance team=sre",
        "function set set-replicas 2 --space shop-base --clearance team",
        "function set set-replicas 2 --space shop-base --clearance 'team=web;sre'",
        "function set set-replicas 2 --space shop-base --clearance 'team!=web'",
        "variant upload --component shop web.yaml --yes --clearance team=sre",
        "unit set-guard shop-base/db --remove-guard '*:*:spec.replicas=team' --clearance team=sre",
        "unit conflicts shop-base/db --apply",
        "unit conflicts --space shop-base --reason Guarded --apply",
    ] {
        user.is_refused(&served, line, "the token bo may not clear the guard team");
    }
    for flag in ["--remove-guard '*:*:spec.replicas=team'", "--guard '*:*:spec.replicas=team=web'"] {
        user.is_refused(&served, &format!("unit set-guard shop-base/db {flag}"), "team=sre");
    }
    user.is_refused(&served, "unit update shop-base/db --restore 1", "team=sre");
    user.ok("variant upload --component shop web.yaml --yes");
    assert_eq!(data()[1], deployment("db", 1));
    user.is_refused(&served, "unit conflicts shop-base/db --apply", "may not clear the guard team=sre");
}

#[test]
fn nothing_of_its_own_leads_a_token_to_another_component() {
    let (served, admin, user) = team("--component shop");
    admin.ok("changeset create bank-base/open\nspace create loose");
    let id = admin.json("unit get bank-base/db")["ID"].as_str().unwrap().to_owned();
    user.0.write("link", "EntityType: Link\nSlug: tie\nFromUnit: web\nToUnit: bank-base/db\n");
    user.0.write("space", "EntityType: Space\nReleaseTarget: bank-base/out\n");
    let upload = |flags: &str| format!("variant upload --component shop web.yaml db.yaml {flags}");
    for line in [
        "link create - shop-base/web bank-base/db",
        "link create - bank-base/web shop-base/db",
        &format!("link create - shop-base/web {id}"),
        "link create bank-base/tie shop-base/web db",
        "tag create shop-base/mark --unit bank-base/db",
        "function set set-replicas 2 --space shop-base --tag bank-base/first",
        "function set set-replicas 2 --space shop-base --changeset bank-base/open",
        "function set set-replicas 2 --space shop-base --unit web,bank-base/db",
        "unit update shop-base/web --restore Tag:bank-base/first",
        "unit create shop-base/new db.yaml --target bank-base/out",
        "unit diff shop-base/web --with-unit bank-base/db",
        "space update shop-base --release-target bank-base/out",
        "space update shop-base --component bank",
        "space update shop-base --component ''",
        "space update bank-base --component shop",
        "space update loose --component shop",
        "space create new",
        "variant create prod bank-base --space shop-prod",
        "variant create prod shop-base --target bank-base/out",
        "variant diff shop-base bank-base",
        &upload("--space bank-base"),
        &upload("--space loose"),
        &upload("--target bank-base/out"),
        &upload("--tag bank-base/first"),
        &upload("- < link"),
        &upload("- --backing-unit-space bank-base < space"),
        &upload("- --backing-unit-space shop-base < space"),
    ] {
        user.is_refused(&served, line, "the token bo is only for these Components: shop");
    }
    // Nor does a clone, once its original is in another Component.
    user.ok("variant create prod shop-base");
    admin.ok("space update shop-base --component bank");
    for line in ["variant promote shop-prod", "unit update shop-prod/web --upgrade"] {
        user.is_refused(&served, line, "the token bo is only for these Components: shop");
    }
}

#[test]
fn no_page_of_a_list_names_another_component() {
    let (served, admin, _) = team("--component shop");
    admin.ok("variant create prod shop-base\nvariant upload --component zoo web.yaml");
    let token = served.token("cy --component shop");
    for (list, expected) in [
        ("component?", &["shop"][..]),
        ("space?", &["shop-base", "shop-prod"]),
        ("space?NewestFirst=true&", &["shop-prod", "shop-base"]),
        ("unit?", &["db", "web", "db", "web"]),
        ("target?", &[]),
    ] {
        let pages = served.pages(&token, &format!("/api/{list}Limit=1"));
        assert_eq!(Vec::from_iter(pages.iter().flat_map(|page| column(&page["Items"], "Slug"))), expected);
        let text = json!(pages).to_string();
        assert!(!text.contains("bank") && !text.contains("zoo"), "{text}");
    }
}
