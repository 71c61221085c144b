//! `forelook kustomize`: one kustomization, with the arguments and the output of `kustomize build`.

mod diagnose;
mod host;
mod write;

use std::path::PathBuf;
use std::process::ExitCode;

use diagnose::diagnose;
use forelook_kustomize::{GitBase, Options};
use forelook_tree::{Files, MemoryTree};

use crate::commands::template::switches;
use crate::source_options::SourceOptions;

#[derive(clap::Args)]
#[command(args_override_self = true, mut_args = switches::with_optional_value)]
pub struct Args {
    /// The directory of a kustomization, or its address in a Git repository
    #[arg(default_value = ".")]
    dir: String,

    /// Write to this file, or one file per object into this existing directory
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// Whether a kustomization may read files outside its own directory
    #[arg(long, value_enum, default_value = "LoadRestrictionsRootOnly", value_name = "RULE")]
    load_restrictor: LoadRestrictor,

    /// The order of the objects, unless the kustomization has `sortOptions`
    #[arg(long, value_enum, default_value = "legacy")]
    reorder: Reorder,

    /// Label every object with app.kubernetes.io/managed-by
    #[arg(long)]
    enable_managedby_label: bool,

    #[command(flatten, next_help_heading = "Helm")]
    helm: host::HelmArgs,

    #[command(flatten)]
    sources: SourceOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
enum LoadRestrictor {
    #[value(alias = "rootOnly")]
    LoadRestrictionsRootOnly,
    #[value(alias = "none")]
    LoadRestrictionsNone,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Reorder {
    Legacy,
    None,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = Options {
        root_only: args.load_restrictor == LoadRestrictor::LoadRestrictionsRootOnly,
        absolute_paths: true,
        legacy_order: args.reorder == Reorder::Legacy,
        managed_by_label: args.enable_managedby_label,
    };
    let host = host::Host::new(&args.helm, &args.sources);
    let objects = if GitBase::parse(&args.dir).is_some() {
        let nothing = Files::new(MemoryTree::default());
        forelook_kustomize::build_remote(&args.dir, &options, &host).map_err(|error| diagnose(&error, &nothing))?
    } else {
        let (files, directory) = Files::whole_disk(args.dir.as_ref())?;
        forelook_kustomize::build(&files, &directory, &options, &host).map_err(|error| diagnose(&error, &files))?
    };
    write::objects(&objects, args.output.as_deref())?;
    // The process is about to end, which frees the objects faster than dropping them does.
    std::mem::forget(objects);
    Ok(ExitCode::SUCCESS)
}
