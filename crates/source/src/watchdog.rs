//! Cleaning up after this process, however it ends.
//!
//! A signal handler would miss `kill -9`, an abort, and an exit while another thread still downloads. So a shell waits
//! on a pipe, which the system closes when the process is gone. Where there is no `/bin/sh`, nothing is watched.

use std::path::Path;
use std::process::{Child, Command, Stdio};

/// SIGTERM lets `git` remove its locks. A member that wants the terminal is suspended, and would wait for ever.
const STOP_GROUP: &str =
    "trap '' TERM; stop() { kill -TERM 0; kill -CONT 0; exit; }; trap stop TTIN TTOU; read -r _; stop";

/// The first try may meet a program that is still writing there.
const REMOVE_FOLDER: &str = r#"read -r _; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

/// Dropping it calls the clean-up off.
pub struct Watchdog(Child);

impl Watchdog {
    /// Stops `command`, which is yet to be started, and all that it starts.
    pub fn over_program(command: &mut Command) -> Option<Self> {
        let watchdog = Self::start(Command::new("/bin/sh").args(["-c", STOP_GROUP]))?;
        join_group(command, watchdog.0.id());
        Some(watchdog)
    }

    /// Removes `folder`.
    pub fn over_folder(folder: &Path) -> Option<Self> {
        Self::start(Command::new("/bin/sh").args(["-c", REMOVE_FOLDER, "sh"]).arg(folder))
    }

    /// In a group of its own, out of the reach of Ctrl-C.
    fn start(shell: &mut Command) -> Option<Self> {
        join_group(shell, 0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
    }

    /// Cleans up now.
    pub fn trigger(mut self) {
        // Waiting closes the pipe first.
        _ = self.0.wait();
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[cfg(unix)]
fn join_group(command: &mut Command, leader: u32) {
    std::os::unix::process::CommandExt::process_group(command, leader.cast_signed());
}

#[cfg(not(unix))]
fn join_group(_: &mut Command, _: u32) {}
