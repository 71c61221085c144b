//! `forelook diff`: what the working tree changes in the cluster.

use std::process::ExitCode;

use anyhow::bail;
use clap::builder::BoolishValueParser;
use forelook_diff::{Cluster, Options, Outcome, Report};
use forelook_render::{Purpose, Rendering};

use crate::flux::{Baseline, Depth, FluxOptions, Producers, Project, RenderedCluster, Selector, problems};
use crate::listing::{ListFormat, Listing};
use crate::report_options::{ReportOptions, print_failures, print_footer};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    images: Option<Images>,

    #[command(flatten)]
    selector: Selector,

    #[command(flatten)]
    flux: FluxOptions,

    #[command(flatten)]
    report: ReportOptions,
}

#[derive(clap::Subcommand)]
enum Images {
    /// List the container images that the change starts to use
    Images {
        /// The format of the list
        #[arg(short = 'o', long = "output", value_name = "FORMAT", env = "FORELOOK_IMAGES_OUTPUT")]
        #[arg(default_value = "name")]
        format: ListFormat,

        /// Also list the images that it stops using
        #[arg(long, env = "FORELOOK_INCLUDE_REMOVED", value_parser = BoolishValueParser::new())]
        include_removed: bool,

        #[command(flatten)]
        flux: FluxOptions,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(Images::Images { format, include_removed, flux }) = args.images else {
        if args.selector.producers == Producers::Images {
            bail!("write `images` before the flags: `forelook diff images ...`");
        }
        let options = Options { producers: args.selector.filter(&args.flux), ..args.report.options()? };
        return args.report.write(&compare(&args.flux, options)?);
    };
    let report = compare(&flux, Options { producers: Selector::default().filter(&flux), ..Options::default() })?;
    let images = report.images(include_removed).into_iter().map(Into::into).collect();
    Listing { tables: &[], groups: vec![("", images)], names_clusters: false }.print(format)?;
    print_failures(&report);
    print_footer(&report);
    Ok(if report.verdict().outcome == Outcome::Failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn compare(flux: &FluxOptions, mut options: Options) -> anyhow::Result<Report> {
    let project = Project::open(flux, Purpose::Compare, Baseline::Always)?;
    project.settings.add_to(&mut options)?;
    options.skip_kinds = flux.skip_kinds.clone().unwrap_or_default();
    let mut rendered = project.render(&options.producers, Depth::Objects)?;
    options.context = problems::context(&project, &rendered, &options.producers);
    let sides = |cluster: &mut RenderedCluster| Cluster {
        name: cluster.name.clone(),
        bootstrap: cluster.base.as_ref().map(Rendering::bootstrap).unwrap_or_default(),
        base: cluster.base.as_mut().map(|base| std::mem::take(&mut base.producers)).unwrap_or_default(),
        head: std::mem::take(&mut cluster.head.producers),
        ..Cluster::default()
    };
    let clusters: Vec<_> = rendered.iter_mut().map(sides).collect();
    let report = tracing::info_span!("diff.compare").in_scope(|| forelook_diff::compare(&clusters, &options));
    crate::leave_to_exit((clusters, rendered, project));
    Ok(report)
}
