//! `forelook build`: the objects that Flux, or tazuna, would apply.

mod directory;
mod flaws;
mod for_apply;
mod print;
mod tazuna;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::builder::BoolishValueParser;
use forelook_object::ObjectId;
use forelook_render::Purpose;
use forelook_yaml::Value;

use self::for_apply::{ApplyOptions, Input};
use crate::flux::{Baseline, Depth, FluxOptions, Producers, Project, Selector, problems};
use crate::project::{self, ProjectOptions};

const DEFAULT_SKIPPED_KINDS: [&str; 2] = ["Secret", "CustomResourceDefinition"];
/// The arguments that mean nothing to a tazuna.yaml.
const FLUX_ONLY: &str = "producers name path clusters namespace base base_exact path_orig full local_sources \
    infer_api_versions flux_version strict_substitutions supply allow_missing_kinds enable_dns \
    disable_chart_digest_tracking";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,

    /// The format of the objects
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "yaml", env = "FORELOOK_BUILD_OUTPUT")]
    format: Format,

    /// Print only these kinds, even those that are skipped by default
    #[arg(long, env = "FORELOOK_ONLY_KINDS", value_name = "KINDS", value_delimiter = ',')]
    only_kinds: Vec<String>,

    /// Write a file for each object under this directory, and remove those that an earlier build wrote there
    #[arg(long, env = "FORELOOK_OUTPUT_DIR", value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// Print what did render although something failed; the exit code is still 1
    #[arg(long, env = "FORELOOK_KEEP_GOING", value_parser = BoolishValueParser::new())]
    keep_going: bool,

    /// Render this tazuna.yaml, and not a Flux repository
    #[arg(short = 'f', long = "file-path", alias = "file", env = "FORELOOK_BUILD_FILE", value_name = "FILE")]
    #[arg(conflicts_with_all = FLUX_ONLY.split(' '), help_heading = project::HEADING)]
    file: Option<PathBuf>,

    /// Print the fields that secret vars went into, and not placeholders; only for a project that you trust
    #[arg(long, requires = "file", help_heading = project::HEADING)]
    show_secret_vars: bool,

    #[command(flatten)]
    apply: ApplyOptions,

    #[command(flatten)]
    project: ProjectOptions,

    #[command(flatten)]
    flux: FluxOptions,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

/// A cluster's name, and each of its objects with its producer.
type Listing<'r> = (&'r str, Vec<(&'r ObjectId, &'r Value)>);

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match &args.file {
        Some(file) => tazuna::build(&args, file),
        None if args.project.is_used() => {
            bail!("--environment, --tags and --var are for a tazuna.yaml; name it with -f")
        }
        None => build_repository(&args),
    }
}

fn build_repository(args: &Args) -> anyhow::Result<ExitCode> {
    if args.selector.producers == Producers::Images {
        bail!("images are listed by `forelook get images`");
    }
    // What a base would pass over, an upload would withdraw.
    let baseline = if args.apply.for_apply { Baseline::Never } else { Baseline::IfNamed };
    let project = Project::open(&args.flux, args.purpose(), baseline)?;
    if args.apply.for_apply && project.has_several_clusters() && args.output_dir.is_none() {
        let entries = project.entries().concat().join(", ");
        bail!("--for-apply prints one cluster, and there are {entries}; choose with --cluster, or use --output-dir");
    }
    let filter = args.selector.filter(&args.flux);
    let clusters = project.render(&filter, Depth::Objects)?;
    let code = problems::report(&project, &clusters, &filter);
    if code != ExitCode::SUCCESS && !args.keep_going {
        return Ok(code);
    }
    if args.apply.for_apply {
        let inputs = clusters.iter().map(|cluster| {
            let (all, warnings) = (&cluster.head.producers, &cluster.head.warnings);
            let selected = cluster.selection(&filter).collect();
            (cluster.name.as_str(), Input { prefix: project.prefix(cluster), all, selected, warnings })
        });
        return args.write_for_apply(&Vec::from_iter(inputs));
    }
    let mut listings = Vec::new();
    for cluster in &clusters {
        let objects = cluster
            .selection(&filter)
            .flat_map(|producer| producer.objects.iter().map(|object| (&producer.id, &object.value)));
        listings
            .push((cluster.name.as_str(), objects.filter(|(_, value)| args.prints(value["kind"].text())).collect()));
    }
    args.write(&listings, project.has_several_clusters())?;
    crate::leave_to_exit((clusters, project));
    Ok(code)
}

impl Args {
    fn purpose(&self) -> Purpose {
        if self.apply.for_apply { Purpose::Plan } else { Purpose::Print }
    }

    /// Writes every cluster or none.
    fn write_for_apply(&self, clusters: &[(&str, Input)]) -> anyhow::Result<ExitCode> {
        let sifted = Vec::from_iter(clusters.iter().map(|(name, input)| Some((*name, self.apply.sift(input, self)?))));
        let Some(sifted) = sifted.into_iter().collect::<Option<Vec<_>>>() else { return Ok(ExitCode::FAILURE) };
        let listings =
            sifted.iter().map(|(name, objects)| (*name, objects.iter().map(|(id, value)| (*id, value)).collect()));
        self.write(&Vec::from_iter(listings), clusters.len() > 1)?;
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self, listings: &[Listing], names_clusters: bool) -> anyhow::Result<()> {
        match (&self.output_dir, self.format) {
            (Some(directory), format) => directory::write(directory, format, listings, names_clusters),
            (None, Format::Yaml) => print::yaml(listings, names_clusters),
            (None, Format::Json) => print::json(listings, names_clusters),
        }
    }

    fn prints(&self, kind: &str) -> bool {
        let is_in = |kinds: &[String]| kinds.iter().any(|listed| listed == kind);
        let has_defaults = self.only_kinds.is_empty() && !self.apply.for_apply;
        let is_skipped =
            self.flux.skip_kinds.as_deref().map_or(has_defaults && DEFAULT_SKIPPED_KINDS.contains(&kind), is_in);
        !is_skipped && (self.only_kinds.is_empty() || is_in(&self.only_kinds))
    }
}
