//! `forelook manual`: pages for `man`.

use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write them, such as ~/.local/share/man/man1; it is made if it is absent
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(Args { directory }: Args) -> anyhow::Result<()> {
    fs_err::create_dir_all(&directory)?;
    clap_mangen::generate_to(crate::Cli::command(), &directory)
        .with_context(|| format!("cannot write the manual to `{}`", directory.display()))
}
