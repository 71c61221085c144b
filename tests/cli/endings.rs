//! Closed pipes, full disks and Ctrl-C.

use std::fs::File;
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::{Mutex, mpsc};

use forelook_source::testing::{Response, Server};

use crate::support::{Outcome, Sandbox};

/// Each kind of command that prints a result, in an order in which they succeed.
const PRINTING: [&str; 22] = [
    "--help",
    "--version",
    "diff --log-level debug",
    "diff images",
    "diff -o json",
    "build",
    "build -o json",
    "build -f tazuna.yaml",
    "get",
    "test",
    "why Deployment/tillbox",
    "init --dry-run",
    "template charts/web",
    "kustomize overlays/production",
    "cache gc",
    "completions bash",
    "variant upload --component web base/deployment.yaml",
    "unit list --space web-base --debug",
    "unit data web-base/web",
    "function list",
    "store export",
    "context list",
];

fn changed_example() -> Sandbox {
    let sandbox = Sandbox::example();
    sandbox.copy_example("standalone", "");
    sandbox.bump_image();
    sandbox
}

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

fn full_disk() -> Stdio {
    File::options().write(true).open("/dev/full").unwrap().into()
}

fn run(sandbox: &Sandbox, line: &str, stdout: Stdio, stderr: Stdio) -> Outcome {
    Outcome::of(sandbox.command(&Vec::from_iter(line.split(' '))).stdout(stdout).stderr(stderr))
}

/// Runs a command that can write no file, as on a full disk.
fn run_without_room(sandbox: &Sandbox, line: &str) -> Outcome {
    let script = format!(r#"trap '' XFSZ; ulimit -f 0; exec "$0" {line}"#);
    Outcome::of(&mut sandbox.program("sh", &["-c", &script, env!("CARGO_BIN_EXE_forelook")]))
}

#[test]
fn closed_pipes_change_no_exit_code() {
    let sandbox = changed_example();
    let passing = PRINTING.into_iter().chain(["init"]).map(|line| (line, 0));
    let failing = ["nonsense", "build hr nobody", "plan -f nothing", "unit get no/such", "serve --tls-cert nothing"];
    for (line, code) in passing.chain(failing.map(|line| (line, 1))).chain([("diff --exit-code", 2)]) {
        assert_eq!(run(&sandbox, line, closed_pipe(), closed_pipe()).code, code, "{line}");
    }
}

#[test]
fn a_result_that_cannot_be_written_fails_the_command() {
    let sandbox = changed_example();
    for line in PRINTING {
        let Outcome { code, stderr, .. } = run(&sandbox, line, full_disk(), Stdio::piped());
        assert!(code == 1 && stderr.contains("No space left"), "{line}: {stderr}");
    }
    for line in ["diff -o json=/dev/full", "test -o junit=/dev/full", "kustomize base -o /dev/full"] {
        assert!(sandbox.forelook(line).failed().contains("`/dev/full`: No space left"), "{line}");
    }
    assert_eq!(run(&sandbox, "diff", Stdio::piped(), full_disk()).code, 0);
}

#[test]
fn a_failed_write_does_not_block_the_next() {
    let sandbox = Sandbox::example();
    sandbox.forelook("build --output-dir ../out").succeeded();
    for line in ["build --output-dir ../out", "init", "manual ../man"] {
        assert!(run_without_room(&sandbox, line).failed().contains("too large"), "{line}");
        sandbox.forelook(line).succeeded();
    }
}

/// The end that shows what is written, and the end for a program.
#[allow(unsafe_code)]
fn terminal() -> (File, OwnedFd) {
    let (mut screen, mut program, none) = (0, 0, std::ptr::null_mut());
    // SAFETY: the optional arguments are null, and each new descriptor gets one owner.
    unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut program, none, std::ptr::null(), std::ptr::null()), 0);
        (File::from_raw_fd(screen), OwnedFd::from_raw_fd(program))
    }
}

#[test]
fn an_interrupt_clears_the_progress_line_and_ends_the_process() {
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let server = Server::start(move |_| {
        _ = held.lock().unwrap().recv();
        Response::status(404)
    });
    let sandbox = Sandbox::new(&[("kustomization.yaml", &format!("resources: ['{}']", server.url("/slow.yaml")))]);
    let (mut screen, program) = terminal();
    let mut child = sandbox.command(&["build", "--output-dir", "out"]).stderr(program).spawn().unwrap();
    let mut shown = String::new();
    let mut read_until = |is_enough: &dyn Fn(&str) -> bool| {
        while !is_enough(&shown) {
            let mut bytes = [0; 256];
            let count = screen.read(&mut bytes).unwrap_or_else(|error| panic!("{error} after {shown:?}"));
            shown.push_str(&String::from_utf8_lossy(&bytes[..count]));
        }
    };
    read_until(&|shown| shown.contains("Rendering: "));
    Outcome::of(&mut sandbox.program("sh", &["-c", "kill -INT $0", &child.id().to_string()])).succeeded();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
    drop(release);
    read_until(&|shown| shown.ends_with("\r\x1b[2K"));
    assert!(!sandbox.path("out").exists());
}
