//! `forelook template`: one chart, with the arguments and output of `helm template`.

mod listing;
pub mod locate;
pub mod name;
pub mod switches;
mod values;

use std::net::ToSocketAddrs;
use std::process::ExitCode;

use forelook_helm::{DEFAULT_KUBE_VERSION, Host, KubeVersion, Options};
use forelook_source::{Request, Sources};
use forelook_template::World;
use forelook_tree::Bytes;

use crate::diagnostic::{Diagnostic, Place};
use crate::source_options::SourceOptions;

#[derive(clap::Args)]
#[command(override_usage = "forelook template [OPTIONS] [NAME] <CHART>", args_override_self = true)]
#[command(mut_args = switches::with_optional_value)]
pub struct Args {
    /// The release's name, which defaults to `release-name`, and the chart: a folder, a `.tgz`, a URL,
    /// `oci://HOST/PATH/NAME` or `REPOSITORY/NAME`
    #[arg(value_name = "[NAME] CHART", required = true, num_args = 1..=2, action = clap::ArgAction::Append)]
    name_and_chart: Vec<String>,

    /// A template that gives the release's name, in place of NAME
    #[arg(long, value_name = "TEMPLATE")]
    name_template: Option<String>,

    /// The release's namespace
    #[arg(short, long, env = "HELM_NAMESPACE", default_value = "default")]
    namespace: String,

    /// The Kubernetes version that templates see
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_KUBE_VERSION, value_parser = parse_kube_version)]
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

    /// Let `getHostByName` look names up
    #[arg(long, conflicts_with = "deterministic")]
    enable_dns: bool,

    #[command(flatten)]
    _for_install: ForInstall,

    #[command(flatten, next_help_heading = "Chart")]
    locate: locate::Args,

    #[command(flatten, next_help_heading = "Values")]
    values: values::Args,

    #[command(flatten, next_help_heading = "Output")]
    listing: listing::Args,

    #[command(flatten)]
    sources: SourceOptions,
}

// Flags that scripts share with `helm install`. They change nothing in `helm template` either.
#[derive(clap::Args)]
struct ForInstall {
    #[arg(long, hide = true)]
    create_namespace: bool,

    #[arg(short, long, hide = true)]
    generate_name: bool,

    #[arg(long, hide = true)]
    skip_crds: bool,
}

/// A script's unset variable gives an empty flag, which Helm takes for none.
fn or_default<'t>(text: &'t str, default: &'t str) -> &'t str {
    if text.is_empty() { default } else { text }
}

fn parse_kube_version(text: &str) -> Result<KubeVersion, forelook_helm::Error> {
    KubeVersion::parse(or_default(text, DEFAULT_KUBE_VERSION))
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let result =
        render(args).map_err(|error| error.downcast().map_or_else(|other| other, |helm| explained(helm).into()));
    result.map(|()| ExitCode::SUCCESS)
}

fn render(args: Args) -> anyhow::Result<()> {
    let (name, reference) = match &args.name_and_chart[..] {
        [chart] => ("", chart),
        [name, chart] => (name.as_str(), chart),
        _ => anyhow::bail!("expected a name and a chart, but found {} arguments", args.name_and_chart.len()),
    };
    let world = if args.deterministic { World::default() } else { World::Real };
    let name = name::choose(name, args.name_template.as_deref().unwrap_or_default(), world)?;
    let sources = args.sources.sources()?;
    let chart = args.locate.chart(reference, &sources)?;
    let options = Options {
        is_upgrade: args.is_upgrade,
        kube_version: args.kube_version,
        api_versions: args.api_versions,
        skip_schema_validation: args.skip_schema_validation,
        seed: args.deterministic.then_some(0),
        ..Options::new(&name, or_default(&args.namespace, "default"))
    };
    let host = Network { sources: &sources, uses_dns: args.enable_dns };
    let rendered = forelook_helm::render(&chart, &args.values.merged(&sources)?, &options, &host)?;
    args.listing.write(&rendered, &name)?;
    // The process is about to end, and freeing a large chart piece by piece takes a measurable time.
    std::mem::forget((chart, rendered));
    Ok(())
}

/// No cluster, but the network.
struct Network<'s> {
    sources: &'s Sources,
    uses_dns: bool,
}

impl Host for Network<'_> {
    fn fetch_schema(&self, url: &str) -> Result<Bytes, String> {
        self.sources.fetch(&Request::url(url)).map(|fetched| fetched.bytes().clone()).map_err(|error| error.to_string())
    }

    fn resolve_name(&self, name: &str) -> Result<String, String> {
        if !self.uses_dns {
            return Ok(String::new());
        }
        let address = (name, 0).to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        address.map(|address| address.ip().to_string()).ok_or_else(|| format!("cannot resolve {name:?}"))
    }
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
