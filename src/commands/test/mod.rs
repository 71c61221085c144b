//! `forelook test`: whether every producer renders, and would then be applied.

mod formats;

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::bail;
use forelook_diff::ProducerFilter;
use forelook_object::{ObjectId, Origin, Producer, State};
use forelook_render::Purpose;
use forelook_render::checks::{self, Finding, SourceStatus};

use self::formats::Format;
use crate::destination::{self, Destination};
use crate::flux::{Baseline, Depth, FluxOptions, Producers, Project, RenderedCluster, Selector, problems};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,

    /// How to write the result, and to which file; repeat it to write several
    ///
    /// The formats are human, json, junit and github, which is workflow annotations. Standard output gets the
    /// one that has no file, or else human, and github beside it.
    #[arg(short, long = "output", value_name = "FORMAT[=FILE]", env = "FORELOOK_TEST_OUTPUT")]
    #[arg(value_parser = |text: &str| Destination::parse(text, Format::ALL))]
    outputs: Vec<Destination<Format>>,

    #[command(flatten)]
    flux: FluxOptions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Passed,
    Failed,
    Blocked,
    Skipped,
}

struct Row {
    /// Empty if there is only one.
    cluster: String,
    id: ObjectId,
    status: Status,
    reasons: Vec<(String, Option<Origin>)>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.selector.producers == Producers::Images {
        bail!("images cannot be tested; name `ks`, `hr` or `all`");
    }
    destination::check_distinct(args.outputs.iter().filter(|it| it.format != Format::Github || it.file.is_some()))?;
    let start = Instant::now();
    let project = Project::open(&args.flux, Purpose::Check, Baseline::IfNamed)?;
    let filter = args.selector.filter(&args.flux);
    let mut clusters = project.render(&filter, Depth::Objects)?;
    let rows: Vec<Row> = clusters.iter().flat_map(|cluster| rows(&project, cluster, &filter)).collect();
    for cluster in &mut clusters {
        // These have become failures.
        cluster.head.warnings.retain(|warning| !matches!(warning.code, "UndefinedVariable" | "ConflictingProducers"));
        let unknown = checks::unknown_config_maps(&cluster.head);
        cluster.head.warnings.extend(unknown);
    }
    problems::report(&project, &clusters, &filter);

    let mut printed = Vec::new();
    for Destination { format, file } in &args.outputs {
        match file {
            Some(file) => fs_err::write(file, format.write(&rows, None))?,
            None => printed.push(*format),
        }
    }
    // Annotations are lines that GitHub takes out of the log, so they go with the roster.
    if printed.iter().all(|format| *format == Format::Github) {
        printed.push(Format::Human);
    }
    printed.iter().try_for_each(|format| crate::output::print(format.write(&rows, Some(start.elapsed()))))?;
    crate::leave_to_exit((clusters, project));
    Ok(if formats::has_passed(&rows) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rows(project: &Project, cluster: &RenderedCluster, filter: &ProducerFilter) -> Vec<Row> {
    let name = if project.has_several_clusters() { cluster.name.as_str() } else { "" };
    let mut findings: BTreeMap<ObjectId, Vec<_>> = BTreeMap::new();
    for Finding { producer, message, origin } in checks::findings(&cluster.head) {
        findings.entry(producer).or_default().push((message, origin));
    }
    let mut rows = Vec::new();
    for (id, origin, status) in
        checks::sources(&cluster.head, &project.renderer).into_iter().filter(|(id, ..)| filter.matches(id))
    {
        let (status, reason) = match status {
            SourceStatus::Unused if project.base.is_some() => continue,
            SourceStatus::Unused => (Status::Skipped, Some("nothing uses it".into())),
            SourceStatus::Fetched => (Status::Passed, None),
            SourceStatus::Failed { message, is_excused } => {
                (if is_excused { Status::Skipped } else { Status::Failed }, Some(message))
            }
        };
        rows.push(Row {
            cluster: name.into(),
            id,
            status,
            reasons: reason.map(|reason| (reason, origin)).into_iter().collect(),
        });
    }
    for producer in cluster.selection(filter) {
        let (status, reasons) = verdict(producer, findings.remove(&producer.id).unwrap_or_default());
        rows.push(Row { cluster: name.into(), id: producer.id.clone(), status, reasons });
    }
    rows
}

fn verdict(producer: &Producer, findings: Vec<(String, Option<Origin>)>) -> (Status, Vec<(String, Option<Origin>)>) {
    let because = |reason: String| vec![(reason, producer.declaration.origin.clone())];
    match &producer.state {
        State::Rendered => (if findings.is_empty() { Status::Passed } else { Status::Failed }, findings),
        State::Unaffected => (Status::Skipped, because("the change does not reach it".into())),
        State::Suspended => (Status::Skipped, because("suspended".into())),
        State::Blocked(cause) => (Status::Blocked, because(format!("blocked by {cause}"))),
        State::Failed(failure) => (
            if failure.is_excused { Status::Skipped } else { Status::Failed },
            vec![(failure.message.clone(), failure.origin.clone())],
        ),
    }
}
