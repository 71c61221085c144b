//! Someone at the command line, and what they upload.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Served;
use crate::support::{Outcome, Sandbox};

pub struct User(pub Sandbox);

pub fn deployment(name: &str, replicas: u32) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec:\n  replicas: {replicas}\n  \
         template:\n    spec:\n      containers: [{{name: main, image: 'example.com/{name}:1'}}]\n"
    )
}

/// A request that uploads a Deployment of each name.
pub fn upload_of(component: &str, names: impl IntoIterator<Item = impl AsRef<str>>, replicas: u32) -> Value {
    let text = Vec::from_iter(names.into_iter().map(|name| deployment(name.as_ref(), replicas))).join("---\n");
    json!({"Component": component, "Files": [{"Path": "all.yaml", "Content": text}]})
}

/// One field of each item.
pub fn column(items: &Value, field: &str) -> Vec<String> {
    let cell = |item: &Value| item[field].as_str().map_or_else(|| item[field].to_string(), String::from);
    items.as_array().unwrap().iter().map(cell).collect()
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}

#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Served {
    /// One whose current context has this token.
    pub fn user(&self, token: &str) -> User {
        let user = User::new();
        self.sign_in(&user.0, token);
        user
    }

    pub fn host(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }
}

impl User {
    /// `web.yaml` and `db.yaml` are at hand.
    pub fn new() -> Self {
        Self(Sandbox::new(&[("web.yaml", &deployment("web", 1)), ("db.yaml", &deployment("db", 1))]))
    }

    pub fn command(&self, script: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_forelook")).parent().unwrap();
        let mut shell = self.0.program("sh", &["-ec", script]);
        shell.env("PATH", format!("{}:{}", ours.display(), std::env::var("PATH").unwrap())).env("USER", "ada");
        shell
    }

    pub fn shell(&self, script: &str) -> Outcome {
        Outcome::of(&mut self.command(script))
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.shell(&format!("forelook {line}"))
    }

    /// Runs a command for each line, and gives all that they print.
    #[track_caller]
    pub fn ok(&self, lines: &str) -> String {
        self.shell(&String::from_iter(lines.lines().map(|line| format!("forelook {line}\n")))).succeeded()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} -o json"))).unwrap()
    }

    /// Checks that the command fails with this message, and leaves the server's store as it was.
    #[track_caller]
    pub fn is_refused(&self, served: &Served, line: &str, message: &str) {
        let (before, outcome) = (served.contents(), self.run(line));
        assert_eq!((outcome.code, &*outcome.stdout), (1, ""), "{line}: {}", outcome.stderr);
        assert_has(&outcome.stderr, message);
        assert!(served.contents() == before, "{line} has written");
    }
}
