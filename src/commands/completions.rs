//! `forelook completions`: a script for a shell.

#[derive(clap::Args)]
pub struct Args {
    /// The shell that is to load the script, as in `source <(forelook completions bash)`
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // The generator panics if a write fails, so it is given no pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::definition(), env!("CARGO_PKG_NAME"), &mut script);
    crate::output::print(script)
}
