//! `forelook plan`: what applying would change in the live cluster.

mod repository;
mod space;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use forelook_cluster::{Client, Connection};
use forelook_diff::{ConsequenceKind, Context, Options, Resolved, Warning, terminal_safe};
use forelook_object::Producer;
use forelook_plan::{Input, Planner};
use forelook_project::Capabilities;
use forelook_render::Purpose;

use crate::flux::{FluxOptions, LogLevel, Selector};
use crate::input::{self, name_of};
use crate::project::ProjectOptions;
use crate::report_options::ReportOptions;
use crate::source_options::parse_duration;

const LIVE: &str = "Live cluster";
const PROJECT_FILE: &str = "tazuna.yaml";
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
            None => args.render_files(options)?,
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
            _ = writeln!(std::io::stderr(), "{}", terminal_safe(line));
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

    fn render_files(&self, mut options: Options) -> anyhow::Result<Rendered> {
        let mut paths: Vec<&Path> = self.files.iter().chain(&self.manifests).map(PathBuf::as_path).collect();
        if paths.is_empty() {
            let advice = "name a project or manifests with -f, or a Flux repository with -p";
            ensure!(Path::new(PROJECT_FILE).exists(), "there is no {PROJECT_FILE} here; {advice}");
            paths.push(Path::new(PROJECT_FILE));
        }
        let mut texts = Vec::new();
        for path in &paths {
            read(path, &mut texts)?;
        }
        let is_project =
            |(name, text): &(String, String)| name.ends_with(PROJECT_FILE) || forelook_project::is_project(text);
        let mut secrets = Vec::new();
        let (client, head) = match (texts.iter().find(|file| is_project(file)), &paths[..]) {
            (None, _) => {
                self.refuse_project_flags()?;
                let (client, head) = std::thread::scope(|scope| {
                    let client = scope.spawn(|| self.connect(None));
                    let head = read_manifests(&texts);
                    (client.join().expect("a panic aborts"), head)
                });
                let head = head?;
                (client?, head)
            }
            (Some(_), [file]) if file.is_file() => {
                let client = self.connect(None)?;
                let rendering =
                    self.project.render(file, &self.flux.sources, Purpose::Plan, &self.capabilities(&client))?;
                let warning = |it: forelook_render::Warning| Warning { code: it.code.into(), message: it.message };
                options.context = Context {
                    assumptions: rendering.assumptions,
                    resolved: rendering.resolved.iter().filter_map(|line| Resolved::parse(line)).collect(),
                    warnings: rendering.warnings.into_iter().map(warning).collect(),
                    ..options.context
                };
                secrets = rendering.secrets.into_iter().chain(credentials_in_environment()).collect();
                (client, rendering.producers)
            }
            (Some((name, _)), _) => bail!("{name} is a project, which must be a file and the only input"),
        };
        options.context.head = Vec::from_iter(paths.iter().map(|path| name_of(path))).join(", ");
        Ok(Rendered { client, input: Input { head, secrets, ..Input::default() }, options })
    }
}

/// A branch that drops a var no longer says that its variable is a secret, so the variable's name has to.
fn credentials_in_environment() -> impl Iterator<Item = String> {
    const WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASSWORD", "PASS", "KEY", "CREDENTIALS"];
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables
        .filter(|(name, _)| name.to_uppercase().split('_').any(|word| WORDS.contains(&word)))
        .map(|(_, value)| value)
}

/// Adds the name and the text of a file, or of each manifest in and below a directory.
fn read(path: &Path, texts: &mut Vec<(String, String)>) -> anyhow::Result<()> {
    if path != Path::new("-") && path.is_dir() {
        let is_manifest =
            |file: &&String| [".yaml", ".yml", ".json"].iter().any(|end| file.to_lowercase().ends_with(end));
        let files = forelook_tree::Files::directory(path).walk("")?;
        return files.iter().filter(is_manifest).try_for_each(|file| read(&path.join(file), texts));
    }
    let name = name_of(path);
    if texts.iter().all(|(known, _)| *known != name) {
        texts.push((name, input::read_text(path)?));
    }
    Ok(())
}

fn read_manifests(texts: &[(String, String)]) -> anyhow::Result<Vec<Producer>> {
    let read = |(name, text): &(String, String)| {
        forelook_plan::read_manifests(name, text).map_err(anyhow::Error::msg).with_context(|| name.clone())
    };
    let producers = texts.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?;
    // It usually means that the command before the pipe failed.
    ensure!(producers.iter().any(|producer| !producer.objects.is_empty()), "the input holds no object");
    Ok(producers)
}
