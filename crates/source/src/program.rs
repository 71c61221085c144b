//! Other programs: `git` and the user's credential helpers.

use std::io::{self, Read, Write};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::watchdog::Watchdog;

/// How long a program that is ending may take over its last words.
const GRACE: Duration = Duration::from_secs(2);

/// Runs a program to its end, or kills it at `limit`. The input must fit in a pipe's buffer.
pub fn run(command: &mut Command, input: &str, limit: Duration) -> io::Result<Output> {
    run_under(None, command, input, limit)
}

/// Like [`run`], but nothing that the program starts outlives `limit` or this process. It cannot use the terminal.
pub fn run_watched(command: &mut Command, input: &str, limit: Duration) -> io::Result<Output> {
    run_under(Watchdog::over_program(command), command, input, limit)
}

fn run_under(watchdog: Option<Watchdog>, command: &mut Command, input: &str, limit: Duration) -> io::Result<Output> {
    let deadline = Instant::now() + limit;
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // A program may end without reading its input.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let (stdout, stderr) = (read_in_background(child.stdout.take()), read_in_background(child.stderr.take()));
    let Ok(stdout) = stdout.recv_timeout(deadline.saturating_duration_since(Instant::now())) else {
        if let Some(watchdog) = watchdog {
            watchdog.trigger();
            _ = stdout.recv_timeout(GRACE);
        }
        child.kill().and_then(|()| child.wait())?;
        return Err(io::Error::new(io::ErrorKind::TimedOut, format!("it did not end within {limit:?}")));
    };
    let status = child.wait()?;
    // A shared SSH connection outlives the program and holds its standard error open.
    let patience = if status.success() { Duration::ZERO } else { GRACE };
    Ok(Output { status, stdout, stderr: stderr.recv_timeout(patience).unwrap_or_default() })
}

fn read_in_background(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = stream.map(|mut stream| stream.read_to_end(&mut bytes));
        _ = sender.send(bytes);
    });
    receiver
}
