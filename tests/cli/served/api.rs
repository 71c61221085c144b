//! The JSON API: its pages, version checks, limits and description, and what an operator sees of it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::Served;
use super::user::{assert_has, column, deployment, upload_of, wait_until};

fn with_web(flags: &[&str]) -> Served {
    let served = Served::start(flags);
    served.ask("POST /api/upload", upload_of("shop", ["web"], 1)).json();
    served
}

/// Sends the head of a request whose body is of this length, and asks whether to go on.
fn start_request(served: &Served, line: &str, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(served.host()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let headers = format!("authorization: Bearer {}\r\ncontent-length: {length}\r\nexpect: 100-continue", served.admin);
    write!(stream, "{line} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n{headers}\r\n\r\n").unwrap();
    stream
}

#[test]
fn pages_give_each_item_once_and_in_order() {
    let served = Served::start(&[]);
    let names = Vec::from_iter((0..1100).map(|number| format!("u{number:04}")));
    for (component, count) in [("a", 3), ("a-b", 1100), ("b", 2)] {
        served.ask("POST /api/upload", upload_of(component, &names[..count], 1)).json();
    }
    served.ask("POST /api/space", json!({"Slug": "a-empty"})).json();
    let read = |query: &str| {
        let pages = served.pages(&served.admin, &format!("/api/unit?{query}"));
        let slugs = Vec::from_iter(pages.iter().map(|page| column(&page["Items"], "Slug")));
        (Vec::from_iter(slugs.iter().map(Vec::len)), slugs.concat())
    };
    let all = [&names[..], &names[..3], &names[..2]].concat();
    assert_eq!(read("Space=a-b-base"), (vec![100; 11], names.clone()));
    assert_eq!(read("Limit=1000"), (vec![1000, 105], all.clone()));
    assert_eq!(read("Limit=550"), (vec![550, 550, 5], all.clone()));
    let sevens = Vec::from_iter(names.iter().filter(|name| name.ends_with('7')).cloned());
    assert_eq!(read("Limit=50&Filter=Slug+LIKE+%27%257%27"), (vec![50, 50, 10], sevens));
    assert_eq!(column(&served.user(&served.admin).json("unit list"), "Slug"), all);
    assert_eq!(served.get("/api/unit?Limit=1001").error(), "400 Invalid: the limit of a page is 1000 items");
    let revisions = served.pages(&served.admin, "/api/unit/a-base%2Fu0000/revision?Limit=1");
    assert_eq!(Vec::from_iter(revisions.iter().map(|page| column(&page["Items"], "RevisionNum"))), [["2"], ["1"]]);
}

#[test]
fn of_writes_made_from_one_version_only_the_first_is_taken() {
    let served = with_web(&[]);
    let version = served.get("/api/space/shop-base").json()["Version"].as_i64().unwrap();
    let selection = json!({"Units": ["shop-base/web"], "ExpectedHead": "2"});
    let edit = |n| ("PATCH /api/unit", json!({"Selection": selection, "Edit": {"Data": deployment("web", n)}}));
    let label = |n: u32| {
        let labels = json!({"N": n.to_string()});
        (
            "POST /api/space",
            json!({"Mode": "Update", "Slug": "shop-base", "ExpectedVersion": version, "Labels": labels}),
        )
    };
    for (requests, moved) in [
        ([2, 3, 4, 5].map(edit), "web has moved from revision 2 to 3".into()),
        ([2, 3, 4, 5].map(label), format!("shop-base has moved from version {version} to {}", version + 1)),
    ] {
        let mut replies = std::thread::scope(|scope| {
            requests.map(|(line, body)| scope.spawn(|| served.ask(line, body))).map(|it| it.join().unwrap())
        });
        replies.sort_by_key(|reply| reply.status);
        replies[0].json();
        replies[1..]
            .iter()
            .for_each(|it| assert_has(&it.error(), &format!("409 Stale: {moved}, so nothing was written")));
    }
}

#[test]
fn a_request_that_is_not_understood_writes_nothing_and_gets_an_error_in_json() {
    let served = with_web(&[]);
    let before = served.contents();
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let file =
        |content: &str| format!(r#"{{"Component": "a", "Files": [{{"Path": "a.yaml", "Content": {content}}}]}}"#);
    for (line, body, status, message) in [
        ("POST /api/release", r#"{"Space": "shop-base", "Dryrun": true}"#, 400, "there is no field Dryrun"),
        ("POST /api/release?DryRun=true", r#"{"Space": "shop-base"}"#, 400, "in the body, and no query"),
        ("PATCH /api/unit", r#"{"Selection": {"Unit": "web"}}"#, 400, "there is no field Selection.Unit"),
        ("POST /api/space", r#"{"Slug": "a"} {}"#, 400, "trailing characters"),
        ("POST /api/space", r#"{"Slug": 1}"#, 400, "expected a string"),
        ("POST /api/space", r#"{"Slug": "a\u0000"}"#, 400, "NUL"),
        ("POST /api/space", "", 400, "the request is not valid"),
        ("POST /api/upload", &file(&deep), 400, "nested past the limit of 128 levels"),
        ("POST /api/upload", &file(&format!("\"a: {deep}\"")), 400, "levels"),
        ("GET /api/unit?Limt=1", "", 400, "there is no field Limt"),
        ("GET /api/unit?Limit=-1", "", 400, "the request is not valid"),
        ("GET /api/unit/%FF", "", 400, "the request is not valid"),
        ("GET /api/units", "", 404, "there is nothing at /api/units"),
        ("DELETE /api/unit/shop-base%2Fweb", "", 405, "does not take DELETE"),
    ] {
        let reply = served.ask_as(&served.admin, line, body);
        assert_eq!(reply.status, status, "{line}: {}", reply.text());
        assert!(reply.error().contains(message), "{line}: {}", reply.text());
    }
    assert_eq!(served.contents(), before);
}

#[test]
fn a_body_over_the_limit_is_refused_before_it_is_sent() {
    let served = Served::start(&["--max-body", "1"]);
    let (message, mut reply) = ("the request's body is over the limit of 1048576 bytes", String::new());
    start_request(&served, "POST /api/upload", (1 << 20) + 1).read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 413 ") && reply.contains(message), "{reply}");
    let fitting = r#"{"Slug": "a"}"#;
    served.ask_as(&served.admin, "POST /api/space", &(" ".repeat((1 << 20) - fitting.len()) + fitting)).json();
    let user = served.user(&served.admin);
    user.0.write("big.yaml", "# padding\n".repeat(2 << 20));
    user.is_refused(&served, "variant upload --component shop big.yaml", message);
}

#[test]
fn a_caller_over_the_rate_is_refused_and_no_other() {
    let served = Served::start(&["--max-rate", "1"]);
    let [hasty, calm] = ["hasty", "calm"].map(|name| served.token(name));
    for (token, who) in [("flk_0", "address 127.0.0.1"), (&hasty, "token hasty")] {
        let mut replies = (0..1000).map(|_| served.ask_as(token, "GET /api/me", ""));
        let refusal = replies.find(|reply| reply.status == 429).unwrap();
        assert_eq!(refusal.error(), format!("429 TooMany: the {who} is over the limit of 1 requests a second"));
        assert_eq!(refusal.header("retry-after"), "1");
    }
    assert_eq!([served.ask_as(&calm, "GET /api/me", "").status, served.send("GET /readyz", &[], "").status], [200; 2]);
    // The command line waits its turn.
    assert_eq!(served.user(&hasty).json("token whoami")["User"], "hasty");
}

#[test]
fn the_description_is_whole() {
    let description = Served::start(&[]).send("GET /openapi.json", &[], "").json();
    let text = description.to_string();
    let quoted = |key: &str| {
        Vec::from_iter(text.split(&format!(r#""{key}":""#)).skip(1).map(|rest| rest.split('"').next().unwrap()))
    };
    assert!(quoted("$ref").len() > 100);
    for reference in quoted("$ref") {
        assert!(description.pointer(reference.strip_prefix('#').unwrap()).is_some(), "{reference}");
    }
    let names = quoted("operationId");
    assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), names.len());
    for (path, item) in description["paths"].as_object().unwrap() {
        for operation in item.as_object().unwrap().values() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            assert_eq!(parameters.filter(|it| it["in"] == "path").count(), path.matches('{').count(), "{path}");
        }
    }
}

#[test]
fn each_request_is_logged_and_counted() {
    let served = Served::start(&[]);
    for probe in ["GET /healthz", "GET /readyz"] {
        assert_eq!(served.send(probe, &[], "").text(), "ok\n");
    }
    served.get("/api/space/a?Space=private");
    served.get("/api/space/b");
    served.send("GET /api/me", &[], "");
    let line = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        assert!(line["ms"].is_number() && line["time"].is_string() && line["peer"].is_string(), "{line}");
        ["user", "method", "path", "status"].map(|field| line[field].to_string()).join(" ").replace('"', "")
    };
    let expected = [
        "null GET /healthz 200",
        "null GET /readyz 200",
        "admin GET /api/space/a 404",
        "admin GET /api/space/b 404",
        "null GET /api/me 401",
    ];
    assert_eq!(Vec::from_iter(served.log().lines().map(line)), expected);
    let (metrics, name) = (served.get("/metrics").text(), "forelook_http_request_duration_seconds");
    let labels = r#"method="GET",route="/api/space/{Reference}",status="404""#;
    assert_has(&metrics, &format!("# TYPE {name} histogram\n"));
    assert_has(&metrics, &format!("{name}_bucket{{{labels},le=\"+Inf\"}} 2\n"));
    assert_has(&metrics, &format!("{name}_count{{{labels}}} 2\n"));
}

#[test]
fn sigterm_and_ctrl_c_stop_it_once_the_request_in_hand_is_answered() {
    ["TERM", "INT"].into_iter().for_each(check_stop_by);
}

fn check_stop_by(signal: &str) {
    let (mut served, body) = (Served::start(&[]), r#"{"Slug": "late"}"#);
    let _idle = TcpStream::connect(served.host()).unwrap();
    let (mut stream, mut go_on) = (start_request(&served, "POST /api/space", body.len()), [0; 25]);
    stream.read_exact(&mut go_on).unwrap();
    assert_eq!(&go_on, b"HTTP/1.1 100 Continue\r\n\r\n");
    let kill = format!("kill -{signal} {}", served.process.id());
    assert!(served.home.program("sh", &["-c", &kill]).status().unwrap().success());
    wait_until("it takes no connection", || TcpStream::connect(served.host()).is_err());
    let mut reply = String::new();
    stream.write_all(body.as_bytes()).and_then(|()| stream.read_to_string(&mut reply)).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200 "), "{reply}");
    assert_eq!(served.process.wait().unwrap().code(), Some(0));
    assert!(served.log().ends_with("Stopped.\n"));
    served.home.run(&["space", "get", "late", "--store", &served.location.to_string()]).succeeded();
}
