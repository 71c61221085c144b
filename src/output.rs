//! Standard output, which carries results and nothing else.

use std::io::{BufWriter, ErrorKind, Write};

use anyhow::Context;

/// Prints a result. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    print_pieces(&[text.as_ref()])
}

/// Prints a result without first joining its pieces.
pub fn print_pieces(pieces: &[&[u8]]) -> anyhow::Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    match pieces.iter().try_for_each(|piece| stdout.write_all(piece)).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}
