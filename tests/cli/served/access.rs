//! Every route, with every kind of token. All that the requests name is of the Component `vault`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Served;
use super::http::Reply;
use super::user::{column, deployment};

/// Each with its name. A `stranger` is for another Component.
const TOKENS: [&str; 4] = [
    "reader",
    "writer --role write",
    "stranger --role write --component shop",
    "strange-admin --role admin --component shop",
];

/// What a request takes, its route, and its body or query. `$Type` is a slug or an ID, and `$File` a Deployment.
const API: &str = r#"
any GET /api/me
any GET /api/change_set
any GET /api/component
any GET /api/conflict
any GET /api/invocation
any GET /api/link
any GET /api/release
any GET /api/space
any GET /api/tag
any GET /api/target
any GET /api/unit
read GET /api/change_set Space=$Space
read GET /api/conflict Space=$Clone
read GET /api/invocation Space=$Space
read GET /api/link Space=$Space
read GET /api/release Space=$Space
read GET /api/tag Space=$Space
read GET /api/target Space=$Space
read GET /api/unit Space=$Space
read GET /api/change_set/{Reference}
read GET /api/component/{Reference}
read GET /api/invocation/{Reference}
read GET /api/link/{Reference}
read GET /api/release/{Reference}
read GET /api/space/{Reference}
read GET /api/tag/{Reference}
read GET /api/target/{Reference}
read GET /api/unit/{Reference}
read GET /api/unit/{Unit}/blame
read GET /api/unit/{Unit}/data
read GET /api/unit/{Unit}/diff
read GET /api/unit/{Unit}/revision
read GET /api/space/{Space}/diff From=$Clone
read GET /api/space/{Space}/objects
read GET /api/backup
read POST /api/conflict {"Selection": {"Space": "$Clone"}}
read POST /api/conflict {"Selection": {"Space": "$Clone"}, "Resolution": "Apply", "DryRun": true}
read POST /api/function {"Selection": {"Units": ["$Unit"]}, "Name": "set-replicas", "Arguments": ["4"], "DryRun": true}
read PATCH /api/unit {"Selection": {"Units": ["$Unit"]}, "Edit": {"Data": $File}, "DryRun": true}
read POST /api/promotion {"Space": "$Clone", "DryRun": true}
read POST /api/release {"Space": "$Space", "DryRun": true}
read POST /api/upload {"Component": "$Component", "Files": [{"Path": "a.yaml", "Content": $File}], "DryRun": true}
write POST /api/conflict {"Selection": {"Space": "$Clone"}, "Resolution": "Apply"}
write POST /api/function {"Selection": {"Units": ["$Unit"]}, "Name": "set-replicas", "Arguments": ["4"]}
write PATCH /api/unit {"Selection": {"Units": ["$Unit"]}, "Edit": {"Data": $File}}
write POST /api/promotion {"Space": "$Clone"}
write POST /api/release {"Space": "$Space"}
write POST /api/guard {"Unit": "$Unit", "Add": ["*:*:spec.paused=team=sre"]}
write POST /api/unit {"Space": "$Space", "Slug": "new", "Toolchain": "AppConfig/Env", "Data": "A=1"}
write POST /api/variant {"Name": "test", "Upstream": "$Space"}
write POST /api/change_set {"Mode": "Update", "Slug": "$ChangeSet", "Description": "new"}
write POST /api/component {"Mode": "Update", "Slug": "$Component", "Labels": {"a": "b"}}
write POST /api/link {"Mode": "Update", "Slug": "$Link", "AutoUpdate": false}
write POST /api/space {"Mode": "Update", "Slug": "$Space", "Labels": {"a": "b"}}
write POST /api/tag {"Mode": "Update", "Slug": "$Tag", "Marks": ["$Unit"]}
write POST /api/target {"Mode": "Update", "Slug": "$Target", "Url": "oci://registry.invalid/a"}
write POST /api/change_set {"Space": "$Space", "Slug": "new", "Closes": true}
write POST /api/component {"Slug": "new"}
write POST /api/link {"Units": ["vault-base/db", "$Unit"]}
write POST /api/space {"Slug": "new", "Component": "$Component"}
write POST /api/tag {"Space": "$Space", "Slug": "new"}
write POST /api/target {"Space": "$Space", "Slug": "new"}
write DELETE /api/link/{Reference}
write POST /api/upload {"Component": "$Component", "Files": [{"Path": "a.yaml", "Content": $File}], "Emptying": "Allowed"}
admin GET /api/token
admin POST /api/token {"Access": {"User": "new", "Components": ["shop"]}}
admin DELETE /api/token/{Name}
admin POST /api/backup {"Backup": $Backup}"#;

/// The same for what is not in the API's description. A form also gets its key.
const OTHERS: &str = "
open GET /healthz
open GET /readyz
open GET /sign-in
read GET /metrics
any GET /v2/
read GET /v2/space/{space}/manifests/{reference}
read GET /v2/space/{space}/blobs/{digest}
read GET /v2/space/{space}/tags/list
read GET /v2/space/{space}/referrers/{digest}
any GET /
any GET /conflicts
any GET /releases
read GET /component/{component}
read GET /space/{space}
read GET /space/{space}/conflicts
read GET /space/{space}/releases
read GET /space/{space}/changesets
read GET /space/{space}/changeset/{change_set}
read GET /space/{space}/changeset/{change_set}/frame
read GET /space/{space}/unit/{unit}
read GET /space/{space}/unit/{unit}/history
read GET /space/{space}/unit/{unit}/conflicts
read GET /space/{space}/unit/{unit}/blame
read GET /space/{space}/unit/{unit}/diff
read GET /space/{space}/unit/{unit}/diff/frame
write POST /conflicts space=$Clone&unit=vault&head=4&position=0&resolution=Apply&back=Store
write POST /space/{space}/changeset/{change_set} takes_later_changes=true
any POST /sign-out";

pub const SETTINGS: &str = "apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {installer.confighub.com/toolchain: AppConfig/Env, installer.confighub.com/appconfig-mode: env}
data: {A: b}
";

/// What a request takes, its method, its route and the rest.
fn rows(table: &str) -> impl Iterator<Item = [&str; 4]> {
    table.lines().skip(1).map(|line| {
        let mut words = line.splitn(4, ' ');
        [(); 4].map(|()| words.next().unwrap_or_default())
    })
}

/// A server with something of each type, and what stands for each `$Name`.
fn stocked(is_by_id: bool) -> (Served, BTreeMap<String, String>) {
    let served = Served::start(&[]);
    let user = served.user(&served.admin);
    user.0.write("vault.yaml", format!("{}---\n{SETTINGS}", deployment("vault", 1)));
    user.ok("variant upload --component shop web.yaml
        release publish shop-base
        variant upload --component vault vault.yaml db.yaml --target out --tag first
        tag create vault-base/mark
        link create vault-base/tie vault-base/vault db
        variant create prod vault-base
        function set set-replicas 2 --unit vault-prod/vault --protect
        changeset create vault-base/grow
        function set set-replicas 3 --unit vault-base/vault --changeset grow
        changeset update vault-base/grow --close
        variant promote vault-prod
        release publish vault-base");
    let invocation = column(&served.get("/api/invocation?Space=vault-base").json()["Items"], "Slug").remove(0);
    let get = |path: &str, slug: &str| served.get(&format!("/api/{path}/{}", slug.replace('/', "%2F"))).json();
    let named = [
        ("ChangeSet", "change_set", "vault-base/grow"),
        ("Clone", "space", "vault-prod"),
        ("Component", "component", "vault"),
        ("Invocation", "invocation", &format!("vault-base/{invocation}")),
        ("Link", "link", "vault-base/tie"),
        ("Release", "release", "vault-base/release-1"),
        ("Space", "space", "vault-base"),
        ("Tag", "tag", "vault-base/mark"),
        ("Target", "target", "vault-base/out"),
        ("Unit", "unit", "vault-base/vault"),
    ]
    .map(|(name, path, slug)| {
        (name, if is_by_id { get(path, slug)["ID"].as_str().unwrap().into() } else { slug.into() })
    });
    let others = [
        ("Backup", served.get("/api/backup").text()),
        ("Digest", get("release", "vault-base/release-1")["LayerDigest"].as_str().unwrap().into()),
        ("File", json!(deployment("vault", 5)).to_string()),
        ("Name", "spare".into()),
    ];
    served.token("spare");
    let names = named.into_iter().chain(others).map(|(name, value)| (format!("${name}"), value)).collect();
    (served, names)
}

/// The method with the path, and the body.
fn request([_, method, route, rest]: [&str; 4], names: &BTreeMap<String, String>) -> (String, String) {
    let name_of = |word: &str| {
        let is_it = |(name, _): &(&String, _)| name[1..].eq_ignore_ascii_case(&word.replace('_', ""));
        names.iter().find(is_it).unwrap().1.replace('/', "%2F")
    };
    let segment = |segment: &str| match segment {
        "{Reference}" => name_of(route.split('/').nth(2).unwrap()),
        "{reference}" => "1".into(),
        _ => segment.strip_prefix('{').map_or(segment.into(), |word| name_of(word.trim_end_matches('}'))),
    };
    let line = format!("{method} {}", Vec::from_iter(route.split('/').map(segment)).join("/"));
    let rest = names.iter().fold(rest.to_owned(), |rest, (name, value)| rest.replace(name, value));
    if method == "GET" && !rest.is_empty() { (format!("{line}?{rest}"), String::new()) } else { (line, rest) }
}

/// A server, and everyone who comes to it.
struct Callers {
    served: Served,
    /// By name, the header for the API, and for pages the cookie and the forms' key.
    credentials: Vec<(&'static str, [String; 3])>,
}

impl Callers {
    fn of(served: Served) -> Self {
        let tokens = TOKENS.map(|line| (line.split(' ').next().unwrap(), served.token(line)));
        let credential = |(name, token): (_, String)| {
            let visitor = served.visitor(&token);
            (name, [format!("Bearer {token}"), visitor.cookie, visitor.key])
        };
        let known = tokens.into_iter().chain([("admin", served.admin.clone())]).map(credential);
        let forged = ["Bearer flk_0", "forelook=flk_0", "0"].map(String::from);
        Self { credentials: known.chain([("nobody", Default::default()), ("forger", forged)]).collect(), served }
    }

    fn send(&self, who: &str, line: &str, body: &str) -> Reply {
        let (_, [bearer, cookie, key]) = self.credentials.iter().find(|(name, _)| *name == who).unwrap();
        let (header, body) = match is_page(line) {
            true => (("cookie", &**cookie), format!("key={key}&{body}")),
            false => (("authorization", &**bearer), body.into()),
        };
        self.served.send(line, &Vec::from_iter((who != "nobody").then_some(header)), &body)
    }
}

fn is_page(line: &str) -> bool {
    ![" /api/", " /v2/", " /metrics"].iter().any(|start| line.contains(start))
}

/// The status that a caller must get, or `None` if the request would be a write of its own.
fn expected(takes: &str, who: &str, line: &str) -> Option<u16> {
    let is_form = is_page(line) && line.starts_with("POST");
    match (takes, who) {
        ("open", _) => Some(200),
        (_, "nobody" | "forger") => Some(if is_page(line) && !is_form { 303 } else { 401 }),
        ("write", "writer") => None,
        (_, "admin") | ("any", _) | ("read", "reader" | "writer") => Some(if is_form { 303 } else { 200 }),
        _ => Some(403),
    }
}

/// Sends each request as everyone who may not write it, and then as an admin, which shows that it is valid.
fn walk(table: &str) {
    let (mut sent, mut refused) = (0, 0);
    for is_by_id in [false, true] {
        let (served, names) = stocked(is_by_id);
        let units = served.get("/api/unit?Space=vault-base").json()["Items"].take();
        let hidden = [column(&units, "ID"), column(&units, "SpaceID"), vec!["vault".into()]].concat();
        // Only an empty store takes an import.
        let both = [served, Served::start(&[])].map(Callers::of);
        let contents = || both.each_ref().map(|callers| callers.served.contents());
        let check = |row: [&str; 4], who: &str| {
            let (line, body) = request(row, &names);
            let status = expected(row[0], who, &line)?;
            let reply = both[usize::from(line == "POST /api/backup")].send(who, &line, &body);
            let text = reply.text();
            assert_eq!(reply.status, status, "{who}: {line} {body}\n{}", text.rsplit("<main>").next().unwrap());
            let is_sent_to_sign_in = reply.header("location").starts_with("/sign-in");
            assert_eq!(
                is_sent_to_sign_in,
                status == 303 && (row[1] == "GET" || row[2] == "/sign-out"),
                "{who}: {line}"
            );
            let shown = hidden.iter().find(|it| text.contains(*it));
            assert!(matches!(who, "reader" | "writer" | "admin") || shown.is_none(), "{who}: {line} shows {shown:?}");
            Some(status >= 400 || status == 303 && row[1] == "GET")
        };
        let mut before = contents();
        for who in ["nobody", "forger", "reader", "writer", "stranger", "strange-admin"] {
            for is_refused in rows(table).filter_map(|row| check(row, who)) {
                (sent, refused) = (sent + 1, refused + usize::from(is_refused));
            }
            assert!(contents() == before, "{who} has written");
        }
        for row in rows(table) {
            check(row, "admin");
            if matches!(row[0], "write" | "admin") && row[1] != "GET" {
                let earlier = std::mem::replace(&mut before, contents());
                assert!(earlier != before, "{row:?} writes nothing");
            }
        }
    }
    println!("{} requests, sent {sent} times by others than the admin, {refused} refusals", rows(table).count());
}

#[test]
fn no_token_gets_more_from_the_api_than_its_role_allows() {
    let description = Served::start(&[]).send("GET /openapi.json", &[], "").json();
    let methods = |(path, item): (&String, &Value)| {
        Vec::from_iter(item.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())))
    };
    let described = BTreeSet::from_iter(description["paths"].as_object().unwrap().iter().flat_map(methods));
    let walked = BTreeSet::from_iter(rows(API).map(|[_, method, route, _]| format!("{method} {route}")));
    assert_eq!(Vec::from_iter(described.symmetric_difference(&walked)), [""; 0], "each route needs a request");
    println!("{} routes", described.len());
    walk(API);
}

#[test]
fn no_token_gets_more_from_the_pages_the_registry_or_the_metrics() {
    // A router cannot list its routes.
    let sources = [
        include_str!("../../../crates/server/src/lib.rs"),
        include_str!("../../../crates/server/src/pages/mod.rs"),
        include_str!("../../../crates/server/src/registry.rs"),
    ];
    for route in sources.iter().flat_map(|source| source.split(".route(\"").skip(1)) {
        let (path, handlers) = route.lines().next().unwrap().split_once('"').unwrap();
        for method in ["GET", "POST"].iter().filter(|it| handlers.contains(&format!("{}(", it.to_lowercase()))) {
            assert!(rows(OTHERS).any(|row| row[1..3] == [*method, path]), "{method} {path} needs a request");
        }
    }
    walk(OTHERS);
}
