//! Requests as any HTTP client sends them.

use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use super::Served;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

/// `line` is a method and a path. It follows no redirect, and keeps no connection.
pub fn send(url: &str, line: &str, headers: &[(&str, &str)], body: &str) -> Result<Reply, ureq::Error> {
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let agent = config.timeout_global(Some(Duration::from_secs(120))).build().new_agent();
    let (method, path) = line.split_once(' ').unwrap();
    let request = Request::builder().method(method).uri(format!("{url}{path}"));
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let reply = match method {
        "GET" | "HEAD" | "DELETE" => agent.run(request.body(())?),
        _ => agent.run(request.body(body)?),
    };
    let (head, mut body) = reply?.into_parts();
    Ok(Reply { status: head.status.as_u16(), headers: head.headers, bytes: body.read_to_vec()? })
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The body, after checking for success.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.bytes).unwrap()
    }

    /// Such as `404 NotFound: there is no Space "a"`.
    #[track_caller]
    pub fn error(&self) -> String {
        let error: Value = serde_json::from_slice(&self.bytes).unwrap_or_default();
        let [kind, message] = ["Kind", "Message"].map(|field| error[field].as_str().unwrap_or("?"));
        format!("{} {kind}: {message}", self.status)
    }
}

/// A browser that has signed in.
pub struct Visitor {
    pub cookie: String,
    /// What its forms send back.
    pub key: String,
}

impl Served {
    #[track_caller]
    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        send(&self.url, line, headers, body).unwrap()
    }

    #[track_caller]
    pub fn ask_as(&self, token: &str, line: &str, body: &str) -> Reply {
        self.send(line, &[("authorization", &format!("Bearer {token}"))], body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.ask_as(&self.admin, &format!("GET {path}"), "")
    }

    #[track_caller]
    pub fn ask(&self, line: &str, body: Value) -> Reply {
        self.ask_as(&self.admin, line, &body.to_string())
    }

    /// Every page of a list, whose path has a query.
    pub fn pages(&self, token: &str, path: &str) -> Vec<Value> {
        let page = |after: &str| self.ask_as(token, &format!("GET {path}&After={after}"), "").json();
        std::iter::successors(Some(page("")), |last| last["Next"].as_str().filter(|it| !it.is_empty()).map(page))
            .collect()
    }

    /// The export, and the tokens.
    pub fn contents(&self) -> [Value; 2] {
        ["/api/backup", "/api/token"].map(|path| self.get(path).json())
    }

    pub fn visitor(&self, token: &str) -> Visitor {
        let reply = self.send("POST /sign-in", &[], &format!("token={token}"));
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        let page = self.send("GET /", &[("cookie", &cookie)], "").text();
        let (_, rest) = page.split_once(r#"name="key" value=""#).expect("a form to sign out");
        Visitor { cookie, key: rest.split('"').next().unwrap().into() }
    }
}
