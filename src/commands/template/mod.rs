//! `forelook template`: one chart, with the arguments and output of `helm template`.

mod listing;
mod values;

use std::path::Path;
use std::process::ExitCode;

use forelook_helm::{Chart, DEFAULT_KUBE_VERSION, KubeVersion, NoHost, Options};
use forelook_tree::Files;

use crate::diagnostic::{Diagnostic, Place};

#[derive(clap::Args)]
#[command(override_usage = "forelook template [OPTIONS] [NAME] <CHART>", args_override_self = true)]
pub struct Args {
    /// The release's name, which defaults to `release-name`, and the chart: a folder or a `.tgz`
    #[arg(value_name = "[NAME] CHART", required = true, num_args = 1..=2, action = clap::ArgAction::Append)]
    name_and_chart: Vec<String>,

    /// The release's namespace
    #[arg(short, long, env = "HELM_NAMESPACE", default_value = "default")]
    namespace: String,

    /// The Kubernetes version that templates see
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_KUBE_VERSION)]
    kube_version: KubeVersion,

    /// More API versions for templates to see, such as `monitoring.coreos.com/v1`
    #[arg(short, long, value_name = "VERSIONS", value_delimiter = ',')]
    api_versions: Vec<String>,

    /// Render as an upgrade, not a first install
    #[arg(long)]
    is_upgrade: bool,

    /// Do not check the values against `values.schema.json`
    #[arg(long)]
    skip_schema_validation: bool,

    /// Use a fixed clock, and predictable stand-ins for everything random. Never apply such output
    #[arg(long)]
    deterministic: bool,

    #[command(flatten, next_help_heading = "Values")]
    values: values::Args,

    #[command(flatten, next_help_heading = "Output")]
    listing: listing::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let result =
        render(args).map_err(|error| error.downcast().map_or_else(|other| other, |helm| explained(helm).into()));
    result.map(|()| ExitCode::SUCCESS)
}

fn render(args: Args) -> anyhow::Result<()> {
    let (name, reference) = match &args.name_and_chart[..] {
        [chart] => ("release-name", chart),
        [name, chart] => (name.as_str(), chart),
        _ => anyhow::bail!("expected a name and a chart, but found {} arguments", args.name_and_chart.len()),
    };
    let chart = load(Path::new(reference))?;
    let options = Options {
        is_upgrade: args.is_upgrade,
        kube_version: args.kube_version,
        api_versions: args.api_versions,
        skip_schema_validation: args.skip_schema_validation,
        seed: args.deterministic.then_some(0),
        ..Options::new(name, args.namespace)
    };
    let rendered = forelook_helm::render(&chart, &args.values.merged()?, &options, &NoHost)?;
    args.listing.write(&rendered, name)?;
    // The process is about to end, and freeing a large chart piece by piece takes a measurable time.
    std::mem::forget((chart, rendered));
    Ok(())
}

fn load(path: &Path) -> anyhow::Result<Chart> {
    if path.is_dir() {
        let (files, folder) = Files::whole_disk(path)?;
        return Ok(Chart::from_directory(&files, &folder)?);
    }
    Ok(Chart::from_archive(&fs_err::read(path)?)?)
}

/// Whoever runs this command is about to see the whole output, so its excerpts hide nothing.
fn explained(error: forelook_helm::Error) -> Diagnostic {
    let place = error.place.map(|place| Place {
        file: if place.is_output { format!("output of {}", place.file) } else { place.file.clone() },
        line: Some(place.line()),
        excerpt: str::from_utf8(&place.text).ok().map(|text| (text.into(), place.span.clone())),
    });
    Diagnostic { message: error.message, place, notes: error.notes }
}
