//! `forelook plan`: what applying would change in the live cluster.

mod files;
mod repository;
mod space;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use forelook_cluster::{Client, Connection};
use forelook_diff::{ConsequenceKind, Options};
use forelook_plan::{Input, Planner};
use forelook_project::Capabilities;

use crate::flux::{FluxOptions, LogLevel, Selector};
use crate::project::ProjectOptions;
use crate::report_options::ReportOptions;
use crate::source_options::parse_duration;

const LIVE: &str = "Live cluster";
const FLUX_INPUT: [&str; 4] = ["path", "clusters", "base", "path_orig"];

#[derive(clap::Args)]
#[command(mut_arg("strip_attr", |arg| arg.default_values(["none"])), mut_arg("log_level", |arg| arg.short('l')))]
pub struct Args {
    /// Rendered manifests: files, directories, or - for standard input
    #[arg(value_name = "MANIFESTS", conflicts_with_all = FLUX_INPUT)]
    manifests: Vec<PathBuf>,

    /// A tazuna.yaml, or rendered manifests; with neither this nor --path, ./tazuna.yaml
    #[arg(short = 'f', long = "file-path", aliases = ["file", "filename"], env = "FORELOOK_PLAN_FILE")]
    #[arg(value_name = "FILE", conflicts_with_all = FLUX_INPUT)]
    files: Vec<PathBuf>,

    /// A Space of the store, as it would be released now
    #[arg(long, conflicts_with_all = FLUX_INPUT, conflicts_with_all = ["manifests", "files"], help_heading = "Store")]
    space: Option<String>,

    /// The store's SQLite file or postgres:// URL [default: as for `forelook unit`]
    #[arg(long, value_name = "FILE|URL", requires = "space", help_heading = "Store")]
    store: Option<std::ffi::OsString>,

    /// The store's context, since --context is the cluster's
    #[arg(long, value_name = "NAME", requires = "space", help_heading = "Store")]
    store_context: Option<String>,

    /// The kubeconfig's context to use [default: its current one]
    #[arg(long, env = "FORELOOK_KUBE_CONTEXT", value_name = "NAME", help_heading = LIVE)]
    context: Option<String>,

    /// The kubeconfig [default: those in KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, env = "FORELOOK_KUBECONFIG", value_name = "FILE", help_heading = LIVE)]
    kubeconfig: Option<PathBuf>,

    /// How long the API server may take over one request
    #[arg(long, env = "FORELOOK_REQUEST_TIMEOUT", value_name = "DURATION", value_parser = parse_duration, help_heading = LIVE)]
    request_timeout: Option<Duration>,

    /// Ask the server for a dry run of each object, which also shows admission; it needs the right to patch
    #[arg(long, env = "FORELOOK_SERVER_SIDE", value_parser = BoolishValueParser::new(), help_heading = LIVE)]
    server_side: bool,

    /// Who applies [default, by input: tazuna, kustomize-controller, helm-controller or kubectl]
    #[arg(long, env = "FORELOOK_FIELD_MANAGER", value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = LIVE)]
    field_manager: Option<String>,

    #[command(flatten)]
    project: ProjectOptions,

    #[command(flatten)]
    flux: FluxOptions,

    #[command(flatten)]
    report: ReportOptions,
}

/// A render, and the cluster that it was made for.
struct Rendered {
    client: Arc<Client>,
    input: Input,
    options: Options,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut options = args.report.options()?;
    options.context.is_plan = true;
    options.fail_on.extend([ConsequenceKind::Immutable, ConsequenceKind::Invalid]);
    options.skip_kinds = args.flux.skip_kinds.clone().unwrap_or_default();
    let FluxOptions { path, clusters, base, path_orig, namespace, .. } = &args.flux;
    let is_flux = path.is_some() || !clusters.is_empty() || base.is_some() || path_orig.is_some();
    let Rendered { client, input, mut options } = if is_flux {
        args.refuse_project_flags()?;
        options.producers = Selector::default().filter(&args.flux);
        repository::render(&args, options)?
    } else {
        crate::start_workers(args.flux.concurrency.into())?;
        match &args.space {
            Some(slug) => space::render(&args, slug, options)?,
            None => files::render(&args, options)?,
        }
    };
    let namespace = namespace.as_deref().filter(|name| !name.is_empty()).or(input.namespace.as_deref());
    let planner = Planner {
        client: &client,
        field_manager: args.field_manager.as_deref().or(args.space.is_some().then_some("kustomize-controller")),
        is_server_side: args.server_side,
        namespace: namespace.unwrap_or(client.namespace()),
        filter: options.producers.clone(),
    };
    let plan = planner.plan(&input);
    options.context.base = format!("context {}", client.context());
    options.context.warnings.extend(plan.warnings);
    if !args.server_side {
        options.context.assumptions.push("an estimate from reads alone, in which admission changes nothing".into());
    }
    let report = forelook_diff::compare(&plan.clusters, &options);
    crate::leave_to_exit((plan.clusters, input, client));
    args.report.write(&report)
}

impl Args {
    fn say(&self, line: &str) {
        if self.flux.log_level >= LogLevel::Info {
            crate::output::say(line);
        }
    }

    fn connect(&self, default_context: Option<&str>) -> anyhow::Result<Arc<Client>> {
        let client = Client::connect(&Connection {
            kubeconfig: self.kubeconfig.clone().filter(|file| !file.as_os_str().is_empty()),
            context: self.context.as_deref().filter(|name| !name.is_empty()).or(default_context).map(String::from),
            timeout: self.request_timeout.filter(|timeout| !timeout.is_zero()),
            ..Connection::default()
        })?;
        self.say(&format!("Context: {} ({}, Kubernetes {}).", client.context(), client.server(), client.version()));
        Ok(Arc::new(client))
    }

    /// What charts see of the cluster, unless flags say otherwise.
    fn capabilities(&self, client: &Client) -> Capabilities {
        Capabilities {
            kube_version: Some(self.flux.kube_version.clone().unwrap_or_else(|| client.version().into())),
            api_versions: client.api_versions().into_iter().chain(self.flux.listed_api_versions()).collect(),
            has_all_api_versions: true,
        }
    }

    fn refuse_project_flags(&self) -> anyhow::Result<()> {
        ensure!(
            !self.project.is_used(),
            "--environment, --tags and --var are for a tazuna.yaml, and this input is none"
        );
        Ok(())
    }
}
