//! `forelook diff`: what the working tree changes in the cluster.

use std::process::ExitCode;

use anyhow::bail;
use clap::builder::BoolishValueParser;
use forelook_diff::{Cluster, Context, Options, Outcome, Report, Resolved, Warning};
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
        #[arg(
            short = 'o',
            long = "output",
            value_name = "FORMAT",
            default_value = "name",
            env = "FORELOOK_IMAGES_OUTPUT"
        )]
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
    options.context = context(&project, &rendered, &options.producers);
    let sides = |cluster: &mut RenderedCluster| Cluster {
        name: cluster.name.clone(),
        bootstrap: cluster.base.as_ref().map(Rendering::bootstrap).unwrap_or_default(),
        base: cluster.base.as_mut().map(|base| std::mem::take(&mut base.producers)).unwrap_or_default(),
        head: std::mem::take(&mut cluster.head.producers),
    };
    let clusters: Vec<_> = rendered.iter_mut().map(sides).collect();
    let report = forelook_diff::compare(&clusters, &options);
    crate::leave_to_exit((clusters, rendered, project));
    Ok(report)
}

fn context(project: &Project, clusters: &[RenderedCluster], filter: &forelook_diff::ProducerFilter) -> Context {
    let changed = project.base.as_ref().map_or(&[][..], |base| base.revision.changed_files());
    let is_unread =
        |file: &&String| clusters.iter().all(|cluster| cluster.head.unread_files.binary_search(file).is_ok());
    let resolved = |line: &str| {
        line.rsplit_once(" is ")
            .map(|(reference, revision)| Resolved { reference: reference.into(), revision: revision.into() })
    };
    Context {
        base: project.base.as_ref().map(|base| base.label.clone()).unwrap_or_default(),
        head: "working tree".into(),
        changed_files: Some(changed.len()),
        unread_files: changed.iter().filter(is_unread).cloned().collect(),
        assumptions: problems::assumptions(clusters),
        resolved: problems::resolved(clusters).into_iter().filter_map(resolved).collect(),
        warnings: problems::warnings(project, clusters, filter)
            .into_iter()
            .map(|(code, message)| Warning { code: code.into(), message })
            .collect(),
    }
}
