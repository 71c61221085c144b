//! Standard output, which carries results and nothing else, and standard error.
//!
//! `println!` and `eprintln!` would panic on a closed pipe, so the lints forbid them.

use std::io::{BufWriter, ErrorKind, Write};

use anyhow::Context;

/// Prints a result. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    print_pieces(&[text.as_ref()])
}

/// Prints a result without first joining its pieces.
pub fn print_pieces(pieces: &[&[u8]]) -> anyhow::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    check(pieces.iter().try_for_each(|piece| stdout.write_all(piece)).and_then(|()| stdout.flush()))
}

/// Judges a write to standard output.
pub fn check(written: std::io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// A line on standard error, for what is no result.
pub fn say(line: &str) {
    _ = writeln!(std::io::stderr(), "{}", forelook_diff::terminal_safe(line));
}
