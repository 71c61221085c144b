//! A cache or a home folder that cannot be used, and runs that are cut short.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use forelook_source::testing::Server;
use forelook_tree::Files;

use super::serve_chart;
use crate::support::{Outcome, Sandbox};

/// Permissions do not bind root, so its tests run as this user, who has no account and so no home folder.
const STRANGER: u32 = 54321;

const CACHE: [&str; 2] = ["--cache-dir", "../cache"];

/// The example, with a new release of the chart `web` from a source of this `kind`.
fn with_release(kind: &str, url: &str) -> Sandbox {
    let sandbox = Sandbox::example();
    let metadata = "metadata: {name: web, namespace: shop}";
    sandbox.write(
        "infrastructure/web.yaml",
        format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\n{metadata}\nspec: {{url: '{url}'}}\n---\n\
             apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n{metadata}\n\
             spec: {{chart: {{spec: {{chart: web, sourceRef: {{kind: {kind}, name: web}}}}}}}}\n"
        ),
    );
    sandbox
}

/// The commands that fetch the chart from a Helm repository.
fn jobs(url: &str) -> [Vec<&str>; 3] {
    [vec!["diff", "-o", "json"], vec!["build"], vec!["template", "web", "web", "--repo", url]]
}

fn files_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    Files::directory(sandbox.path(folder)).walk("").unwrap_or_default()
}

/// A user without privileges, who has the repository of [`with_release`].
struct User {
    sandbox: Sandbox,
    server: Server,
    is_stranger: bool,
}

impl User {
    fn new() -> Self {
        let server = serve_chart();
        let sandbox = with_release("HelmRepository", &server.url("/helm"));
        let is_stranger = sandbox.path("").metadata().unwrap().uid() == 0;
        if is_stranger {
            Outcome::of(&mut sandbox.program("chown", &["-R", &STRANGER.to_string(), ".."])).succeeded();
        }
        // The stranger may have no way into the folder of the build.
        let copy = ["-c", r#"ln "$0" .. || cp "$0" .."#, env!("CARGO_BIN_EXE_forelook")];
        Outcome::of(&mut sandbox.program("sh", &copy)).succeeded();
        Self { sandbox, server, is_stranger }
    }

    fn shell(&self, script: &str, arguments: &[&str]) -> Outcome {
        let mut shell = self.sandbox.program("sh", &["-ec", script, "sh"]);
        if self.is_stranger {
            shell.uid(STRANGER).gid(STRANGER);
        }
        Outcome::of(shell.args(arguments))
    }

    /// Runs forelook after the shell commands in `setting`.
    fn run(&self, setting: &str, arguments: &[&str], flags: &[&str]) -> Outcome {
        self.shell(&format!(r#"{setting}; exec ../forelook "$@""#), &[arguments, flags].concat())
    }

    fn gc(&self, setting: &str, flags: &[&str]) -> Outcome {
        self.run(setting, &["cache", "gc"], flags)
    }

    #[track_caller]
    fn assert_every_job_is_done(&self, setting: &str, flags: &[&str]) {
        for job in jobs(&self.server.url("/helm")) {
            let (expected, outcome) = (self.run(":", &job, &["--no-cache"]), self.run(setting, &job, flags));
            assert!(expected.stdout.contains("fetched"), "{}{}", expected.stdout, expected.stderr);
            assert_eq!(outcome.stderr, expected.stderr, "{job:?}");
            assert_eq!(outcome.succeeded(), expected.stdout, "{job:?}");
        }
    }
}

#[test]
fn a_read_only_cache_is_read_and_fails_only_gc() {
    let user = User::new();
    user.assert_every_job_is_done("mkdir -p -m 500 ../cache", &CACHE);
    assert!(files_in(&user.sandbox, "../cache").is_empty());

    user.assert_every_job_is_done("chmod u+w ../cache", &CACHE);
    user.assert_every_job_is_done("chmod -R a-w ../cache; export FORELOOK_OFFLINE=1", &CACHE);
    let error = user.gc("export FORELOOK_MAX_AGE=1ms", &CACHE).failed();
    assert!(error.contains("cannot clean `../cache`: Permission denied"), "{error}");
    user.shell("chmod -R u+w ../cache", &[]).succeeded();
}

#[test]
fn a_full_cache_fails_nothing_and_keeps_no_part_of_an_entry() {
    let user = User::new();
    user.assert_every_job_is_done("ulimit -f 0", &CACHE);
    assert!(user.sandbox.path("../cache/blobs-v1").is_dir());
    assert_eq!(files_in(&user.sandbox, "../cache"), [""; 0]);
    assert!(user.gc("ulimit -f 0", &CACHE).succeeded().starts_with("Removed 0 entries"));
}

#[test]
fn a_file_in_place_of_the_cache_is_left_alone() {
    let user = User::new();
    user.shell("echo mine > ../cache", &[]).succeeded();
    user.assert_every_job_is_done(":", &CACHE);
    assert!(user.gc(":", &CACHE).failed().contains("cannot clean `../cache`: Not a directory"));
    assert_eq!(std::fs::read_to_string(user.sandbox.path("../cache")).unwrap(), "mine\n");
}

#[test]
fn gc_passes_over_a_folder_that_is_not_its_own() {
    let user = User::new();
    user.gc("mkdir -p ../cache; mkdir -m 0 ../cache/lost+found", &CACHE).succeeded();
    user.shell("rmdir ../cache/lost+found", &[]).succeeded();
}

#[test]
fn no_job_needs_a_home_folder() {
    let user = User::new();
    let missing = r#"mkdir -p -m 500 ../homes; HOME="$PWD/../homes/missing""#;
    user.assert_every_job_is_done(missing, &[]);
    assert!(user.gc(missing, &[]).succeeded().starts_with("Removed 0 entries"));

    user.assert_every_job_is_done(r#"unset HOME; export XDG_CACHE_HOME="$PWD/../cache""#, &[]);
    assert!(!files_in(&user.sandbox, "../cache/forelook").is_empty());
    // For anyone else, the account's own home folder would be found and written to.
    if user.is_stranger {
        user.assert_every_job_is_done("unset HOME", &[]);
        assert!(user.gc("unset HOME", &[]).failed().contains("give --cache-dir"));
    }
}

/// A server that takes requests and leaves them waiting.
struct Stalling(TcpListener);

impl Stalling {
    fn start() -> Self {
        // A test run in a shell's background ignores SIGINT, and without a handler here its children would too.
        signal_hook::flag::register_conditional_default(CTRL_C.0, Arc::new(AtomicBool::new(true))).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn url(&self) -> String {
        format!("http://{}/repository", self.0.local_addr().unwrap())
    }

    /// Sends `signal` to `command` once that is waiting, and checks that whatever made the request is gone.
    fn interrupt(&self, mut command: Command, (signal, whom): (i32, &str), first_half: &str) {
        // The connection is to end for no other reason.
        command.args(["--fetch-timeout", "1h"]).stdout(Stdio::null()).process_group(0);
        let mut child = command.spawn().unwrap();
        let mut connection: TcpStream = eventually(|| self.0.accept().ok()).0;
        connection.set_nonblocking(false).unwrap();
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        connection.read_exact(&mut [0; 4]).unwrap();
        connection.write_all(first_half.as_bytes()).unwrap();

        Outcome::of(Command::new("sh").args(["-c", &format!("kill -{signal} {whom}{}", child.id())])).succeeded();
        let status = child.wait().unwrap();
        assert!(status.signal() == Some(signal) || status.code() == Some(128 + signal), "{status}");
        if let Err(error) = connection.read_to_end(&mut Vec::new()) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
    }
}

const PATIENCE: Duration = Duration::from_secs(60);

/// SIGINT to the whole group, as a terminal sends it.
const CTRL_C: (i32, &str) = (2, "-");

/// Ctrl-C, and SIGTERM and SIGKILL to forelook alone, as a CI system may send them.
const ENDINGS: [(i32, &str); 3] = [CTRL_C, (15, ""), (9, "")];

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < PATIENCE, "it did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn ctrl_c_in_a_download_leaves_none_of_it_in_the_cache() {
    let server = Stalling::start();
    let url = server.url();
    let sandbox = with_release("HelmRepository", &url);
    for job in jobs(&url) {
        let first_half = "HTTP/1.1 200 OK\r\netag: 1\r\ncontent-length: 99\r\n\r\napiVersion: v1\n";
        server.interrupt(sandbox.command(&[&job[..], &CACHE].concat()), CTRL_C, first_half);
        let is_render = |file: &String| file.starts_with("builds-") || file.starts_with("releases-");
        assert!(files_in(&sandbox, "../cache").iter().all(is_render), "{job:?}");
    }
}

#[test]
fn a_git_fetch_ends_with_the_run_and_leaves_no_folder() {
    let server = Stalling::start();
    let sandbox = with_release("GitRepository", &server.url());
    let temporary = sandbox.path("../temporary");
    std::fs::create_dir(&temporary).unwrap();
    for (job, ending) in ["diff", "build"].into_iter().flat_map(|job| ENDINGS.map(|ending| (job, ending))) {
        let mut command = sandbox.command(&[job]);
        command.env("TMPDIR", &temporary);
        server.interrupt(command, ending, "");
        eventually(|| temporary.read_dir().unwrap().next().is_none().then_some(()));
    }
}

#[test]
fn a_fetch_of_the_base_that_is_cut_short_leaves_no_lock() {
    let sandbox = Sandbox::example();
    sandbox.bump_image();
    sandbox.commit();
    sandbox.git(&format!("clone -q --depth 1 --no-single-branch file://{} ../clone", sandbox.path("").display()));
    let diff = || {
        let mut command = sandbox.command(&["diff", "--base", "main"]);
        command.current_dir(sandbox.path("../clone"));
        command
    };
    // The remote stalls where it would send objects. By then `git` has locked the list of shallow commits.
    let server = Stalling::start();
    sandbox
        .write("../home/.gitconfig", format!("[uploadpack]\npackObjectsHook = \"git ls-remote {} #\"", server.url()));
    let is_locked = || files_in(&sandbox, "../clone/.git").iter().any(|file| file.ends_with(".lock"));
    for ending in ENDINGS {
        server.interrupt(diff(), ending, "");
        eventually(|| (!is_locked()).then_some(()));
    }
    sandbox.write("../home/.gitconfig", "");
    assert!(Outcome::of(&mut diff()).succeeded().contains("2.3.1"));
}
