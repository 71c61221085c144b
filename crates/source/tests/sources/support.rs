use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use forelook_source::{
    Access, Cache, Credentials, Error, ErrorKind, Fetched, Oci, OciRef, Request, Settings, Sources, Target,
};
use forelook_tree::Files;
use forelook_yaml::{Dialect, Value};

pub const HOUR: Duration = Duration::from_secs(3600);

/// What `Credentials::basic("me", "hunter2")` sends.
pub const BASIC: &str = "Basic bWU6aHVudGVyMg==";

/// A user's home folder, with a cache in it.
pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Puts a shell script on the user's `PATH`.
    pub fn install(&self, name: &str, script: &str) {
        // A child writes it: a file that this process has open for writing cannot be run, and other tests' children
        // would inherit it.
        let source = self.write(&format!("bin/{name}.txt"), format!("#!/bin/sh\n{script}\n"));
        output_of(Command::new("install").arg(&source).arg(source.with_extension("")));
    }

    fn variables(&self) -> [(&'static str, String); 3] {
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        [("HOME", self.0.path().display().to_string()), ("PATH", path), ("GIT_CONFIG_NOSYSTEM", "1".into())]
    }

    pub fn settings_with(&self, variables: &[(&str, &str)]) -> Settings {
        let more = variables.iter().map(|(name, value)| (*name, value.to_string()));
        Settings {
            cache: Cache::at(self.path("cache")),
            environment: self.variables().into_iter().chain(more).collect(),
            ..Settings::default()
        }
    }

    pub fn settings(&self) -> Settings {
        self.settings_with(&[])
    }

    /// A run of its own, which shares only the disk cache with others.
    pub fn fetch(&self, request: &Request) -> Result<std::sync::Arc<Fetched>, Error> {
        Sources::new(self.settings()).fetch(request)
    }

    /// A command line with no quoting, to run in `directory`.
    pub fn command(&self, directory: &str, line: &str) -> Command {
        std::fs::create_dir_all(self.path(directory)).unwrap();
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.path(directory)).env_clear().envs(self.variables());
        command
    }

    pub fn git(&self, repository: &str, arguments: &str) -> String {
        output_of(&mut self.git_command(repository, arguments))
    }

    pub fn git_command(&self, repository: &str, arguments: &str) -> Command {
        self.command(repository, &format!("git -c user.name=Test -c user.email=test@example.com {arguments}"))
    }

    /// Commits to a repository, which is created with the branch `main` if need be. Gives the commit.
    pub fn commit(&self, repository: &str, files: &[(&str, &str)]) -> String {
        self.git(repository, "init --quiet --initial-branch=main");
        for (path, content) in files {
            self.write(&format!("{repository}/{path}"), content);
            self.git(repository, &format!("add {path}"));
        }
        self.git(repository, "commit --quiet --allow-empty --message=change");
        self.git(repository, "rev-parse HEAD")
    }

    pub fn cache_entries(&self) -> Vec<PathBuf> {
        let files = Files::directory(self.path("cache")).walk("").unwrap_or_default();
        files.iter().map(|file| self.path("cache").join(file)).collect()
    }

    #[track_caller]
    pub fn assert_cache_lacks(&self, secrets: &[&str]) {
        assert!(!self.cache_entries().is_empty());
        for entry in self.cache_entries() {
            let content = String::from_utf8_lossy(&std::fs::read(&entry).unwrap()).into_owned();
            assert!(!secrets.iter().any(|secret| content.contains(secret)), "{}", entry.display());
        }
    }
}

#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// A run with no cache and no user.
pub fn fetch(request: &Request) -> Result<std::sync::Arc<Fetched>, Error> {
    Sources::new(Settings::default()).fetch(request)
}

pub fn with_password(request: Request, password: &str) -> Request {
    Request { access: Access { credentials: Some(Credentials::basic("me", password)), ..request.access }, ..request }
}

pub fn over_http(request: Request) -> Request {
    Request { access: Access { insecure: true, ..request.access }, ..request }
}

pub fn artifact(host: &str, repository: &str, reference: OciRef) -> Request {
    let url = format!("oci://{host}/{repository}");
    over_http(Request::new(Target::Oci(Oci { url, reference, media_type: None, has_one_layer: false })))
}

pub fn tag(name: &str) -> OciRef {
    OciRef::Tag(name.into())
}

/// The error, after checking its kind, that it says `words`, and that it gives away no password.
#[track_caller]
pub fn fails<T: std::fmt::Debug>(result: Result<T, Error>, kind: ErrorKind, words: &str) -> Error {
    let error = result.unwrap_err();
    let said = format!("{error} ({})", error.hint.as_deref().unwrap_or_default());
    assert!(error.kind == kind && said.contains(words), "{:?}: {said}", error.kind);
    assert!(!format!("{error:?}").contains("hunter"), "{error:?}");
    error
}

pub fn yaml(text: &str) -> Value {
    forelook_yaml::parse(text, Dialect::Kubernetes).unwrap()
}

pub fn tree(files: &[(&str, &str)]) -> Files {
    files.iter().map(|(path, content)| (path, content.to_string())).collect()
}

/// Files, given by their paths with spaces between, that each hold their own path.
pub fn named(paths: &str) -> Vec<(&str, &str)> {
    paths.split(' ').map(|path| (path, path)).collect()
}

pub fn paths(files: &Files) -> String {
    files.walk("").unwrap().join(" ")
}

pub fn text(files: &Files, path: &str) -> String {
    String::from_utf8(files.read(path).unwrap().into()).unwrap()
}

pub fn file_url(path: &Path) -> String {
    format!("file://{}", path.display())
}
