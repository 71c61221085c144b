//! Running `git` without a terminal, and making sense of its complaints.

use std::io;
use std::process::Command;

use crate::address::{host_of, printable};
use crate::http::Failure;
use crate::{Error, ErrorKind, Settings, program};

/// Set for a Git hook, and so for us when run from one. They would point `git` at the user's own repository.
const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

pub const FETCH: [&str; 5] = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"];

/// The first row with a phrase that Git's output holds decides. A failure that none explains may be transient.
const COMPLAINTS: [(ErrorKind, &[&str]); 5] = [
    (
        ErrorKind::Refused,
        &[
            "authentication failed",
            "could not read username",
            "could not read password",
            "permission denied (",
            "host key verification failed",
            "returned error: 401",
            "returned error: 403",
            // What hosts say of a private repository, whether it exists or not.
            "repository not found",
            "could not be found or you don't have permission",
        ],
    ),
    (
        ErrorKind::NotFound,
        &[
            "couldn't find remote ref",
            "not our ref",
            "unadvertised object",
            "' not found",
            "not appear to be a git repository",
        ],
    ),
    (ErrorKind::Invalid, &["mismatched algorithms", "this repository's object format"]),
    (ErrorKind::Blocked, &["' not allowed"]),
    (
        ErrorKind::Unreachable,
        &["certificate", REDIRECTED, NO_SPACE, "does not support shallow", "too slow", "timed out", "timeout"],
    ),
];

/// How `git` reports a redirect that it was told not to follow.
pub const REDIRECTED: &str = "returned error: 30";

const NO_SPACE: &str = "no space left on device";

pub fn git(settings: &Settings) -> Command {
    let mut command = settings.environment.command("git");
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command.envs([
        ("LC_ALL", "C"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GCM_INTERACTIVE", "never"),
        // Makes `ssh` fail where it would ask, without overriding the user's own SSH command.
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
        ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
        ("GIT_HTTP_LOW_SPEED_TIME", &settings.timeout.as_secs().max(1).to_string()),
    ]);
    command
}

/// Gives standard output. `url` is what errors are said to be about.
pub fn run(settings: &Settings, command: &mut Command, input: &str, url: &str) -> Result<String, Failure> {
    let output = program::run_watched(command, input, settings.total_timeout()).map_err(|error| {
        let hint =
            if error.kind() == io::ErrorKind::TimedOut { "try again, or raise --fetch-timeout" } else { "install Git" };
        Error::new(ErrorKind::Unreachable, url, format!("running `git` failed: {error}")).hint(hint)
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    if output.status.code().is_none() {
        let error = Error::new(ErrorKind::Unreachable, url, format!("`git` was stopped ({})", output.status));
        return Err(error.hint("see that no credential helper or SSH command needs the terminal").into());
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lower_case = stderr.to_lowercase();
    let kind = COMPLAINTS
        .iter()
        .find(|(_, phrases)| phrases.iter().any(|phrase| lower_case.contains(phrase)))
        .map(|(kind, _)| *kind);
    let error = Error::new(kind.unwrap_or(ErrorKind::Unreachable), url, summary(&stderr));
    let hint = match error.kind {
        ErrorKind::Refused if lower_case.contains("host key") => {
            Some(format!("add the key of {} to `known_hosts`", host_of(&error.url)))
        }
        ErrorKind::Refused => {
            Some(format!("see that `git ls-remote {}` works, or --supply the source's Secret", error.url))
        }
        ErrorKind::Invalid => Some("the repository uses SHA-256, which neither Flux nor kustomize can fetch".into()),
        ErrorKind::Unreachable if lower_case.contains(NO_SPACE) => Some("free some space, or set TMPDIR".into()),
        ErrorKind::Unreachable if lower_case.contains("shallow") => Some("use --git-depth 0".into()),
        ErrorKind::Unreachable => Some("check the network, any proxy and the host's certificate".into()),
        _ => None,
    };
    Err(Failure { error: Error { hint, ..error }, is_transient: kind.is_none(), pause: None })
}

/// Git's first fatal line and the one before it, which is where `ssh` explains itself. The server's own words and
/// traces are left out, since they could quote a credential.
fn summary(stderr: &str) -> String {
    let is_own = |line: &&str| {
        !line.is_empty() && !line.starts_with("remote:") && !line.starts_with(|first: char| first.is_ascii_digit())
    };
    let lines: Vec<_> = stderr.lines().map(str::trim).filter(is_own).collect();
    let end = lines.iter().position(|line| line.starts_with("fatal:")).map_or(lines.len(), |fatal| fatal + 1);
    let cleaned = |line: &&str| {
        let words = line.trim_start_matches("fatal: ").trim_start_matches("error: ").trim_end_matches('.').split('\'');
        words.map(|word| if word.contains("://") { printable(word) } else { word.into() }).collect::<Vec<_>>().join("'")
    };
    let summary = lines[end.saturating_sub(2)..end].iter().map(cleaned).collect::<Vec<_>>().join("; ");
    if summary.is_empty() { "`git` failed".into() } else { summary }
}
