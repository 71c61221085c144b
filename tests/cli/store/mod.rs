//! The store's commands. Each line goes through `sh`, so that pipes and quotes work as they do for a user.

mod app_config;
mod editing;
mod endings;
mod examples;
mod files;
mod refusals;
mod registry;
mod upload;
mod variants;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::served::{Served, assert_has};
use crate::support::{Outcome, Sandbox};

const SHELF: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: shelf
  namespace: books
spec:
  replicas: 2 # enough for weekdays
  template:
    metadata:
      labels: {app: shelf}
    spec:
      containers:
      - name: main
        image: example.com/shelf:1
";
const SERVICE: &str = "apiVersion: v1
kind: Service
metadata: {name: shelf, namespace: books}
spec:
  selector: {app: shelf}
  ports: [{port: 8080}]
";
/// The start of a guard on [`SHELF`].
const ON_SHELF: &str = "apps/v1/Deployment:books/shelf";

/// `kind` comes after its `apiVersion`, as in `v1/ConfigMap`.
fn object(kind: &str, name: &str, rest: &str) -> String {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}, namespace: books}}\n{rest}")
}

fn hours(opens: u32) -> String {
    object("v1/ConfigMap", "hours", &format!("data:\n  opens: '{opens}'\n"))
}

fn shelf(replicas: u32, version: u32) -> String {
    SHELF.replace("replicas: 2", &format!("replicas: {replicas}")).replace("shelf:1", &format!("shelf:{version}"))
}

/// A user with an empty store. Uploads go to the Space `lib-base` unless they name another.
///
/// With `FORELOOK_TEST_SERVER` set, the store is behind a server and the user's current context.
struct Scene(Sandbox, #[expect(dead_code, reason = "it runs until it is dropped")] Option<Served>);

impl Scene {
    fn new() -> Self {
        Self::pulling_from(&[])
    }

    /// A server has to be told of the registries on loopback.
    fn pulling_from(hosts: &[&str]) -> Self {
        let sandbox = Sandbox::new(&[]);
        let served = std::env::var_os("FORELOOK_TEST_SERVER").map(|_| {
            let served = Served::start(&Vec::from_iter(hosts.iter().flat_map(|host| ["--allow-registry", host])));
            served.sign_in(&sandbox, &served.token("ada --role admin"));
            served
        });
        Self(sandbox, served)
    }

    fn with(documents: &[&str]) -> Self {
        let scene = Self::new();
        scene.upload(documents, "");
        scene
    }

    fn write(&self, path: &str, text: &str) {
        self.0.write(path, text);
    }

    fn command(&self, script: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_forelook")).parent().unwrap();
        let path = format!("{}:{}", ours.display(), std::env::var("PATH").unwrap());
        let mut shell = self.0.program("sh", &["-c", script]);
        shell.env("PATH", path).env("USER", "ada").env("TMPDIR", self.0.path(""));
        shell
    }

    fn shell(&self, script: &str) -> Outcome {
        Outcome::of(&mut self.command(script))
    }

    fn run(&self, line: &str) -> Outcome {
        self.shell(&format!("forelook {line}"))
    }

    fn feed(&self, input: &str, line: &str) -> Outcome {
        self.write("piped", input);
        self.shell(&format!("cat piped | forelook {line}"))
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        self.run(line).succeeded()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} -o json"))).unwrap()
    }

    /// The given fields of each row of a list, joined by spaces.
    #[track_caller]
    fn rows(&self, line: &str, fields: &[&str]) -> Vec<String> {
        rows(&self.json(line), fields)
    }

    /// Makes the documents `all.yaml`, and gives the line that uploads it.
    fn bundle(&self, documents: &[&str]) -> &'static str {
        self.write("all.yaml", &documents.join("---\n"));
        "variant upload --component lib all.yaml"
    }

    #[track_caller]
    fn upload(&self, documents: &[&str], flags: &str) -> String {
        self.ok(&format!("{} {flags}", self.bundle(documents)))
    }

    /// What a command that writes does to each Unit, such as `Create shelf`.
    #[track_caller]
    fn actions(&self, line: &str) -> Vec<String> {
        rows(&self.json(line)["Units"], &["Action", "Slug"])
    }

    /// A bare slug is of `lib-base`.
    #[track_caller]
    fn data(&self, unit: &str) -> String {
        self.ok(&format!("unit data {}{unit}", if unit.contains('/') { "" } else { "lib-base/" }))
    }

    #[track_caller]
    fn edit(&self, unit: &str, text: &str, flags: &str) -> String {
        self.write("edited", text);
        self.ok(&format!("unit update --space lib-base {unit} edited {flags}"))
    }

    #[track_caller]
    fn conflicts(&self, space: &str) -> Vec<String> {
        self.rows(&format!("unit conflicts --space {space}"), &["Unit", "Reason", "Path", "Local", "Withheld"])
    }

    /// Everything that is stored, which is nothing if there is no store yet.
    fn contents(&self) -> String {
        self.run("store export").stdout.lines().skip(4).collect::<Vec<_>>().join("\n")
    }

    /// Checks that the command fails with this message, and leaves the store as it was.
    #[track_caller]
    fn refuses(&self, line: &str, message: &str) {
        let before = self.contents();
        let outcome = self.run(line);
        assert!(outcome.code != 0 && outcome.stdout.is_empty(), "{line}: {}", outcome.stdout);
        assert_has(&outcome.stderr, message);
        assert_eq!(self.contents(), before, "{line}");
    }

    /// Runs the commands with which `report` ends.
    #[track_caller]
    fn revert(&self, report: &str) {
        let (_, commands) = report.split_once(" with:\n").expect("a way to revert");
        self.shell(&format!("set -e\n{commands}")).succeeded();
    }
}

fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let row = |row: &Value| Vec::from_iter(fields.iter().map(|field| cell(&row[field]))).join(" ");
    list.as_array().unwrap().iter().map(row).collect()
}
