//! `forelook diff`: what the working tree changes in the cluster.

use std::process::ExitCode;

use forelook_diff::{Cluster, Context, Resolved, Warning};
use forelook_render::Purpose;

use crate::flux::{Baseline, Depth, FluxOptions, Project, RenderedCluster, Selector, problems};
use crate::report_options::ReportOptions;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,

    #[command(flatten)]
    flux: FluxOptions,

    #[command(flatten)]
    report: ReportOptions,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut options = args.report.options()?;
    let project = Project::open(&args.flux, Purpose::Compare, Baseline::Always)?;
    project.settings.add_to(&mut options)?;
    options.producers = args.selector.filter(&args.flux);
    options.skip_kinds = args.flux.skip_kinds.clone().unwrap_or_default();
    let mut rendered = project.render(&options.producers, Depth::Objects)?;
    options.context = context(&project, &rendered, &options.producers);
    let sides = |cluster: &mut RenderedCluster| Cluster {
        name: cluster.name.clone(),
        base: cluster.base.as_mut().map(|base| std::mem::take(&mut base.producers)).unwrap_or_default(),
        head: std::mem::take(&mut cluster.head.producers),
    };
    let clusters: Vec<_> = rendered.iter_mut().map(sides).collect();
    let code = args.report.write(&forelook_diff::compare(&clusters, &options));
    crate::leave_to_exit((clusters, rendered, project));
    code
}

fn context(project: &Project, clusters: &[RenderedCluster], filter: &forelook_diff::ProducerFilter) -> Context {
    let changed = project.base.as_ref().map_or(&[][..], |base| &base.changed_files);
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
