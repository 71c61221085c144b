//! The example repository, in a sandbox.

use forelook_tree::Files;
use forelook_yaml::Value;

use crate::support::{Outcome, Sandbox};

pub const RELEASE: &str = "apps/tillbox/app/release.yaml";

impl Sandbox {
    /// Copies a folder of `examples` to `directory`, without its settings.
    pub fn copy_example(&self, state: &str, directory: &str) {
        self.copy_example_whole(state, directory);
        _ = std::fs::remove_file(self.path(directory).join(".forelook.yaml"));
    }

    pub fn copy_example_whole(&self, state: &str, directory: &str) {
        let files = Files::directory(format!("{}/examples/{state}", env!("CARGO_MANIFEST_DIR")));
        for file in files.walk("").unwrap() {
            self.write(&forelook_tree::path::child(directory, &file), files.read(&file).unwrap());
        }
    }

    /// The example, committed on `main`, with the branch `change` checked out.
    pub fn example() -> Self {
        let sandbox = Self::new(&[]);
        sandbox.copy_example("before", "");
        sandbox.git("init -q -b main");
        sandbox.commit();
        sandbox.git("checkout -qb change");
        sandbox
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        Outcome::of(self.program("git", &identity).args(arguments.split(' '))).succeeded()
    }

    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m edit");
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = std::fs::read_to_string(self.path(path)).unwrap();
        assert!(text.contains(old), "{text}");
        self.write(path, text.replace(old, new));
    }

    pub fn bump_image(&self) {
        self.edit(RELEASE, "tillbox:2.3.0", "tillbox:2.3.1");
    }

    /// Runs a command line that has no quoting.
    pub fn forelook(&self, line: &str) -> Outcome {
        self.run(&Vec::from_iter(line.split(' ')))
    }
}

impl Outcome {
    #[track_caller]
    pub fn json(self) -> Value {
        forelook_yaml::json::parse(&self.succeeded()).unwrap()
    }

    /// Each change of a JSON report, as `Kind/name`.
    #[track_caller]
    pub fn changes(self) -> Vec<String> {
        let name = |change: &Value| format!("{}/{}", change["kind"].text(), change["name"].text());
        self.json()["changes"].items().iter().map(name).collect()
    }
}

pub const IMAGE_BUMP: [&str; 2] = ["Deployment/tillbox", "HelmRelease/tillbox"];
