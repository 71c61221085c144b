//! The flags of every command that renders a Flux repository.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::BoolishValueParser;
use forelook_diff::ProducerFilter;
use forelook_golang::semver::Constraint;
use forelook_helm::KubeVersion;

use crate::source_options::SourceOptions;

const REPOSITORY: &str = "Repository";
const CLUSTER: &str = "Cluster";

#[derive(clap::Args)]
pub struct FluxOptions {
    /// The directory that Flux is pointed at, or one above several; by default the clusters are searched for
    #[arg(short, long, env = "FORELOOK_PATH", value_name = "DIR", help_heading = REPOSITORY)]
    pub path: Option<PathBuf>,

    /// Only the clusters whose name or path matches; may be repeated
    #[arg(long = "cluster", env = "FORELOOK_CLUSTER", value_name = "GLOB", value_delimiter = ',', help_heading = REPOSITORY)]
    pub clusters: Vec<String>,

    /// Only the Kustomizations, HelmReleases and other producers in this namespace, wherever their objects go
    #[arg(short, long, env = "FORELOOK_NAMESPACE", help_heading = REPOSITORY)]
    pub namespace: Option<String>,

    /// Compare with where the branch left this Git revision [default for diff: the remote's default branch]
    #[arg(long, env = "FORELOOK_BASE", value_name = "REV", help_heading = REPOSITORY)]
    pub base: Option<String>,

    /// Compare with that revision itself, and not with the merge base
    #[arg(long, env = "FORELOOK_BASE_EXACT", value_parser = BoolishValueParser::new(), help_heading = REPOSITORY)]
    pub base_exact: bool,

    /// Compare with another copy of the repository; give the same directory in it as for --path
    #[arg(short = 'P', long, env = "FORELOOK_PATH_ORIG", value_name = "DIR", help_heading = REPOSITORY)]
    pub path_orig: Option<PathBuf>,

    /// With a base, render everything and not only what the change reaches
    #[arg(long, env = "FORELOOK_FULL", value_parser = BoolishValueParser::new(), help_heading = REPOSITORY)]
    pub full: bool,

    /// Use a directory in place of the source NAME or NAMESPACE/NAME; the base keeps the real source
    #[arg(long = "source", env = "FORELOOK_SOURCE", value_name = "NAME=DIR", help_heading = REPOSITORY)]
    pub local_sources: Vec<String>,

    /// Kinds to leave out of the output; an empty list keeps all [default for build: Secret,CustomResourceDefinition]
    #[arg(long, env = "FORELOOK_SKIP_KINDS", value_name = "KINDS", value_delimiter = ',', help_heading = REPOSITORY)]
    pub skip_kinds: Option<Vec<String>>,

    /// The Kubernetes version that charts see, such as 1.34
    #[arg(long, env = "FORELOOK_KUBE_VERSION", value_name = "VERSION", help_heading = CLUSTER)]
    pub kube_version: Option<String>,

    /// More APIs for .Capabilities.APIVersions, as group/version or group/version/Kind
    #[arg(short, long, env = "FORELOOK_API_VERSIONS", value_name = "APIS", help_heading = CLUSTER)]
    pub api_versions: Vec<String>,

    /// Add the APIs of the CRDs that the render installs; every release is then rendered
    #[arg(long, env = "FORELOOK_INFER_API_VERSIONS", value_parser = BoolishValueParser::new(), help_heading = CLUSTER)]
    pub infer_api_versions: bool,

    /// The Flux version [default: the one found in the repository]
    #[arg(long, env = "FORELOOK_FLUX_VERSION", value_name = "VERSION", help_heading = CLUSTER)]
    pub flux_version: Option<String>,

    /// Fail on a variable with no value and no default [default: as the Flux version does]
    #[arg(long, env = "FORELOOK_STRICT_SUBSTITUTIONS", value_name = "BOOL", help_heading = CLUSTER)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub strict_substitutions: Option<bool>,

    /// A YAML file of objects that exist only in the cluster, or - for standard input; may be repeated
    #[arg(long, env = "FORELOOK_SUPPLY", value_name = "FILE", help_heading = CLUSTER)]
    pub supply: Vec<PathBuf>,

    /// Go on with a warning when an input of these kinds is missing
    #[arg(long, env = "FORELOOK_ALLOW_MISSING_KINDS", value_name = "KINDS", value_delimiter = ',', help_heading = CLUSTER)]
    #[arg(value_parser = ["Secret", "ConfigMap", "CustomResourceDefinition"])]
    pub allow_missing_kinds: Vec<String>,

    /// Let a chart's getHostByName ask DNS
    #[arg(long, env = "FORELOOK_ENABLE_DNS", value_parser = BoolishValueParser::new(), help_heading = CLUSTER)]
    pub enable_dns: bool,

    /// Do not add an OCI chart's digest to its version
    #[arg(long, env = "FORELOOK_DISABLE_CHART_DIGEST_TRACKING", value_parser = BoolishValueParser::new(), help_heading = CLUSTER)]
    pub disable_chart_digest_tracking: bool,

    /// How many steps to run at once; 0 is one for each core
    #[arg(long, env = "FORELOOK_CONCURRENCY", value_name = "COUNT", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=1024))]
    pub concurrency: u16,

    /// Show no progress line on a terminal
    #[arg(long, env = "FORELOOK_NO_PROGRESS", value_parser = BoolishValueParser::new())]
    pub no_progress: bool,

    /// What to say on standard error: error leaves out warnings and assumptions
    #[arg(long, env = "FORELOOK_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: LogLevel,

    #[command(flatten)]
    pub sources: SourceOptions,
}

impl FluxOptions {
    pub fn names_base(&self) -> bool {
        self.base.as_ref().is_some_and(|it| !it.is_empty())
            || self.path_orig.as_ref().is_some_and(|it| !it.as_os_str().is_empty())
    }

    pub fn check_versions(&self) -> anyhow::Result<()> {
        self.kube_version.as_deref().map(KubeVersion::parse).transpose().context("invalid --kube-version")?;
        let flux_version = self.flux_version.as_deref().filter(|version| !version.is_empty());
        ensure!(
            flux_version.is_none_or(|version| Constraint::parse(version).is_ok()),
            "invalid --flux-version: expected a version such as 2.8.1, or a range such as 2.x"
        );
        Ok(())
    }

    pub fn listed_api_versions(&self) -> impl Iterator<Item = String> {
        let apis = self.api_versions.iter().flat_map(|list| list.split([',', ' ', '\t']));
        apis.filter(|api| !api.is_empty()).map(String::from)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum LogLevel {
    /// Only what fails
    Error,
    /// Also warnings
    Warn,
    /// Also what was assumed
    Info,
    /// Also counts what was rendered
    Debug,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Producers {
    /// Every producer
    #[default]
    All,
    /// Kustomizations
    #[value(aliases = ["kustomization", "kustomizations"])]
    Ks,
    /// HelmReleases
    #[value(aliases = ["helmrelease", "helmreleases"])]
    Hr,
    /// The container images of every producer (get and diff only)
    Images,
}

#[derive(Default, clap::Args)]
pub struct Selector {
    /// Which producers, the objects that render others: all, Kustomizations or HelmReleases
    #[arg(value_name = "WHAT", default_value = "all")]
    pub producers: Producers,

    /// Only the producers of this name; --namespace narrows it
    pub name: Option<String>,
}

impl Selector {
    pub fn filter(&self, options: &FluxOptions) -> ProducerFilter {
        let kind = match self.producers {
            Producers::Ks => Some("Kustomization".into()),
            Producers::Hr => Some("HelmRelease".into()),
            Producers::All | Producers::Images => None,
        };
        ProducerFilter {
            kind,
            namespace: options.namespace.clone().filter(|namespace| !namespace.is_empty()),
            name: self.name.clone(),
        }
    }
}
