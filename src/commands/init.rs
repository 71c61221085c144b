//! `forelook init`: a first `.forelook.yaml`, with a stub for each input that the repository lacks.

use std::fmt::Write;
use std::io::Write as _;
use std::process::ExitCode;

use anyhow::bail;
use forelook_diff::ProducerFilter;
use forelook_render::{Purpose, kinds};
use forelook_yaml::json::{self, Format};

use crate::flux::{Baseline, Depth, FluxOptions, Project, RenderedCluster, settings};

#[derive(clap::Args)]
pub struct Args {
    /// Print the file instead of writing it
    #[arg(long)]
    dry_run: bool,

    /// Print the file's JSON Schema, for an editor, and do nothing else
    #[arg(long, conflicts_with = "dry_run")]
    schema: bool,

    #[command(flatten)]
    flux: FluxOptions,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.schema {
        crate::output::print(settings::SCHEMA)?;
        return Ok(ExitCode::SUCCESS);
    }
    let project = Project::open(&args.flux, Purpose::Inspect, Baseline::Never)?;
    let path = project.checkout.root.join(settings::FILE);
    if !args.dry_run && path.symlink_metadata().is_ok() {
        bail!("`{}` exists, so nothing was written; --dry-run prints a new one", path.display());
    }
    let mut text = String::from("# Settings for forelook. `forelook init --schema` describes them all.\n");
    let version = quoted(args.flux.kube_version.as_deref().unwrap_or(forelook_helm::DEFAULT_KUBE_VERSION));
    _ = writeln!(text, "{}kubeVersion: {version}\nclusters:", if args.flux.kube_version.is_some() { "" } else { "# " });
    for cluster in project.render(&ProducerFilter::default(), Depth::Objects)? {
        write_cluster(&mut text, &cluster);
    }
    if args.dry_run {
        crate::output::print(text)?;
        return Ok(ExitCode::SUCCESS);
    }
    let written = fs_err::File::create_new(&path)?.write_all(text.as_bytes());
    // Half a file would pass for settings, and stand in the next attempt's way.
    written.inspect_err(|_| _ = std::fs::remove_file(&path))?;
    crate::output::say(&format!("Wrote {}.", path.display()));
    Ok(ExitCode::SUCCESS)
}

fn quoted(text: &str) -> String {
    json::to_string(&text.into(), Format::COMPACT)
}

fn write_cluster(text: &mut String, cluster: &RenderedCluster) {
    _ = writeln!(text, "  - path: {}", quoted(cluster.head.entry()));
    let missing = cluster.head.missing_inputs();
    // A source is of no use without its address, so its stub is left for the user to finish.
    let is_finished = |id: &forelook_object::ObjectId| id.group != kinds::SOURCE;
    if !missing.is_empty() {
        _ = writeln!(text, "    {}madeElsewhere:", if missing.keys().any(is_finished) { "" } else { "# " });
    }
    for (id, keys) in &missing {
        let mut fields = vec![
            format!("- kind: {}", quoted(&id.kind)),
            format!("  namespace: {}", quoted(&id.namespace)),
            format!("  name: {}", quoted(&id.name)),
        ];
        if !id.group.is_empty() && kinds::usual_group(&id.kind).is_none() {
            fields.push(format!("  apiVersion: {}", quoted(&format!("{}/v1", id.group))));
        }
        fields.extend(
            (!keys.is_empty())
                .then(|| format!("  keys: [{}]", keys.iter().map(|key| quoted(key)).collect::<Vec<_>>().join(", "))),
        );
        fields.extend((!is_finished(id)).then(|| "  spec: {url: \"\"}".into()));
        fields.iter().for_each(|field| _ = writeln!(text, "      {}{field}", if is_finished(id) { "" } else { "# " }));
    }
}
