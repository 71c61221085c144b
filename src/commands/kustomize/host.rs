//! Remote files, remote bases and Helm charts for `forelook kustomize`.

use std::cell::OnceCell;

use forelook_helm::{Chart, NoHost, Options, values};
use forelook_kustomize::{ChartPull, GitBase, HelmChart};
use forelook_source::{Git, GitRef, Request, Sources, Target};
use forelook_template::World;
use forelook_tree::Files;
use forelook_yaml::Map;

use crate::commands::template::locate::ANY_VERSION_OR_PRERELEASE;
use crate::commands::template::name;
use crate::source_options::SourceOptions;

#[derive(clap::Args)]
pub struct HelmArgs {
    /// Allow `helmCharts`, which are rendered by forelook's own engine
    #[arg(long, alias = "enable-alpha-plugins")]
    enable_helm: bool,

    /// The Kubernetes version for charts that have no `kubeVersion`
    #[arg(long, value_name = "VERSION")]
    helm_kube_version: Option<String>,

    /// More API versions for charts that have no `apiVersions`
    #[arg(long, value_name = "VERSIONS", value_delimiter = ',')]
    helm_api_versions: Vec<String>,
}

pub struct Host<'a> {
    helm: &'a HelmArgs,
    source_options: &'a SourceOptions,
    sources: OnceCell<Result<Sources, String>>,
}

impl<'a> Host<'a> {
    pub fn new(helm: &'a HelmArgs, source_options: &'a SourceOptions) -> Self {
        Self { helm, source_options, sources: OnceCell::new() }
    }

    fn fetch(&self, request: &Request) -> Result<std::sync::Arc<forelook_source::Fetched>, String> {
        let sources = self.sources.get_or_init(|| self.source_options.sources().map_err(|error| format!("{error:#}")));
        sources.as_ref()?.fetch(request).map_err(|error| error.to_string())
    }

    fn render(&self, request: &HelmChart) -> anyhow::Result<String> {
        let namespace = if request.namespace.is_empty() { "default" } else { request.namespace };
        let release = name::choose(request.release_name, request.name_template, World::Real)?;
        let mut options = Options { seed: None, ..Options::new(release, namespace) };
        let own_version = Some(request.kube_version).filter(|version| !version.is_empty());
        if let Some(version) = own_version.or(self.helm.helm_kube_version.as_deref()) {
            options.kube_version = version.parse().map_err(anyhow::Error::msg)?;
        }
        options.api_versions = match request.api_versions[..] {
            [] => self.helm.helm_api_versions.clone(),
            _ => request.api_versions.iter().flat_map(|versions| versions.split(',')).map(String::from).collect(),
        };
        let mut merged = Map::new();
        for (name, content) in &request.values {
            values::merge(&mut merged, &values::read(name, content.clone())?);
        }
        let chart = Chart::from_directory(request.files, request.directory)?;
        let rendered = forelook_helm::render(&chart, &merged, &options, &NoHost)?;
        let crds = rendered.crds.iter().filter(|_| request.include_crds).map(|file| &file.content[..]);
        let hooks =
            rendered.hooks.iter().filter(|hook| !(request.skip_hooks || (request.skip_tests && hook.is_test())));
        let documents = crds.chain(rendered.manifests.iter().chain(hooks).map(|manifest| &manifest.text[..]));
        Ok(String::from_utf8(documents.flat_map(|text| [b"---\n", text, b"\n"]).collect::<Vec<_>>().concat())?)
    }
}

impl forelook_kustomize::Host for Host<'_> {
    fn remote_file(&self, url: &str) -> Result<Vec<u8>, String> {
        Ok(self.fetch(&Request::url(url))?.bytes().to_vec())
    }

    fn git_repository(&self, base: &GitBase) -> Result<Files, String> {
        let reference = GitRef::Name(if base.reference.is_empty() { "HEAD" } else { &base.reference }.into());
        let git = Git { url: base.repository.clone(), reference, submodules: base.submodules, allow_local: true };
        self.fetch(&Request::new(Target::Git(git)))?.files().map_err(|error| error.to_string())
    }

    fn allows_helm(&self) -> bool {
        self.helm.enable_helm
    }

    fn pull_chart(&self, chart: ChartPull) -> Result<Files, String> {
        let version = if chart.devel && chart.version.is_empty() { ANY_VERSION_OR_PRERELEASE } else { chart.version };
        self.fetch(&Request::chart(chart.repository, chart.name, version))?.files().map_err(|error| error.to_string())
    }

    fn render_chart(&self, chart: &HelmChart) -> Result<String, String> {
        self.render(chart).map_err(|error| match error.downcast_ref::<forelook_helm::Error>() {
            Some(forelook_helm::Error { message, place: Some(place), .. }) => {
                format!("{}:{}: {message}", place.file, place.line())
            }
            _ => format!("{error:#}"),
        })
    }
}
