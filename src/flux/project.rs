//! From flags and settings to rendered clusters.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail};
use forelook_diff::ProducerFilter;
use forelook_golang::glob::Glob;
use forelook_object::{ObjectId, Producer};
use forelook_render::discovery::Finder;
use forelook_render::{Change, Cluster, Coverage, Live, Options, Purpose, Renderer, Rendering, Revision, Warning};
use forelook_source::Sources;
use forelook_tree::{Files, Kind, path};

use super::checkout::Checkout;
use super::options::{FluxOptions, LogLevel};
use super::settings::{self, Settings};
use super::{base, progress, supply};

/// Whether a command compares with a base although none was named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    IfNamed,
    /// The default base serves if it can be had, and then has no say in the settings or the clusters.
    IfFound,
    Always,
    Never,
}

/// How much of a producer a command needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Declarations,
    Objects,
}

pub struct Project<'o> {
    pub options: &'o FluxOptions,
    pub settings: Settings,
    pub renderer: Renderer,
    pub checkout: Checkout,
    pub base: Option<BaseSide>,
    /// About the run as a whole.
    pub warnings: Vec<Warning>,
    /// Whether steps that the change does not reach are rendered too.
    pub renders_everything: bool,
    purpose: Purpose,
    head: Arc<Revision>,
    clusters: Vec<ClusterSides>,
}

pub struct BaseSide {
    pub label: String,
    pub revision: Arc<Revision>,
    /// The base's counterpart of the directory that was asked for.
    directory: String,
}

struct ClusterSides {
    name: String,
    base: Option<Arc<Cluster>>,
    head: Option<Arc<Cluster>>,
}

pub struct RenderedCluster {
    pub name: String,
    pub base: Option<Rendering>,
    pub head: Rendering,
}

impl RenderedCluster {
    /// The producers that the command is about.
    pub fn selection<'c>(&'c self, filter: &'c ProducerFilter) -> impl Iterator<Item = &'c Producer> {
        self.head.selection().filter(|producer| filter.matches(&producer.id))
    }
}

impl<'o> Project<'o> {
    pub fn open(options: &'o FluxOptions, purpose: Purpose, baseline: Baseline) -> anyhow::Result<Self> {
        crate::start_workers(options.concurrency.into())?;
        let checkout = Checkout::around(options.path.as_deref().unwrap_or(Path::new(".")))?;
        let mut source_settings = options.sources.settings()?;
        let mut warnings = Vec::new();
        let mut head = Revision::new(checkout.files.clone(), checkout.remotes());
        let sources = Sources::new(source_settings.clone());
        let is_implied = baseline == Baseline::IfFound && !options.names_base();
        let base = match is_implied {
            true => open_base(options, &checkout, &mut head, baseline, &sources, &mut Vec::new()).unwrap_or_default(),
            false => open_base(options, &checkout, &mut head, baseline, &sources, &mut warnings)?,
        };

        let own_settings = Settings::read(&checkout.files)?;
        let settings = match base.as_ref().filter(|_| !is_implied) {
            None => own_settings.unwrap_or_default(),
            Some(base) => {
                // The change may be the one that mends them.
                let old = Settings::read(base.revision.files()).unwrap_or_default();
                if old != own_settings {
                    let message = format!(
                        "{} differs from the base's; the new settings apply once they are merged",
                        settings::FILE
                    );
                    warnings.push(Warning::new("SettingsFromBase", message));
                }
                Settings::for_change(old, own_settings)
            }
        };
        source_settings.mirrors.extend(settings.mirrors()?);
        let mut clusters = find_clusters(options, &settings, &checkout, base.as_ref())?;
        clusters.retain(|cluster| !is_implied || cluster.head.is_some());

        for replacement in &options.local_sources {
            let (name, directory) = replacement.split_once('=').context("--source takes NAME=DIR")?;
            let local = Checkout::around(Path::new(directory)).context("invalid --source")?;
            head.replace_source(name.into(), local.files.subtree(&local.directory));
        }

        let renderer = Renderer::new(Arc::new(Sources::new(source_settings)), purpose, build_id());
        Ok(Self {
            options,
            settings,
            renderer,
            base,
            checkout,
            warnings,
            renders_everything: options.full,
            purpose,
            head: Arc::new(head),
            clusters,
        })
    }

    pub fn has_several_clusters(&self) -> bool {
        self.clusters.len() > 1
    }

    /// Each cluster's entry directory in the head and, if it has another there, in the base.
    pub fn entries(&self) -> Vec<Vec<String>> {
        let entries = |it: &ClusterSides| it.head.iter().chain(&it.base).map(|side| side.entry.clone()).collect();
        self.clusters.iter().map(entries).collect()
    }

    /// Keeps only the cluster at `index` of [`Self::entries`], to be rendered for its live self.
    pub fn connect(&mut self, index: usize, live: Arc<dyn Live>, adapt: impl Fn(&mut Options)) {
        let mut cluster = self.clusters.swap_remove(index);
        cluster.head.iter_mut().chain(&mut cluster.base).for_each(|side| adapt(&mut Arc::make_mut(side).options));
        self.clusters = vec![cluster];
        self.renderer.connect(live);
    }

    /// Renders each cluster as far as the producers in `filter` need.
    pub fn render(&self, filter: &ProducerFilter, depth: Depth) -> anyhow::Result<Vec<RenderedCluster>> {
        let render_all =
            || self.clusters.iter().filter_map(|cluster| self.render_one(cluster, filter, depth)).collect();
        let rendered: Vec<_> = progress::shown_during(&self.renderer, !self.options.no_progress, render_all);
        let sides = || rendered.iter().flat_map(|cluster| cluster.base.iter().chain([&cluster.head]));
        let has_failure = || {
            sides()
                .flat_map(|side| &side.producers)
                .any(|producer| matches!(producer.state, forelook_object::State::Failed(_)))
        };
        if let Some(name) = &filter.name
            && !sides().flat_map(|side| &side.producers).any(|producer| filter.matches(&producer.id))
        {
            let place = filter
                .namespace
                .as_ref()
                .map(|namespace| format!(" in the namespace `{namespace}`"))
                .unwrap_or_default();
            if has_failure() {
                super::problems::print_failures(self, &rendered, &|_, _| true);
            }
            bail!("there is no {} named `{name}`{place}", filter.kind.as_deref().unwrap_or("producer"));
        }
        if let Some(namespace) = &filter.namespace
            && !has_failure()
            && !sides().flat_map(|side| &side.producers).any(|producer| producer.id.namespace == *namespace)
        {
            bail!("--namespace chooses producers, such as Kustomizations, and there is none in `{namespace}`");
        }
        if let Some(name) = self.head.unused_replacements().next() {
            bail!("--source names `{name}`, but no producer uses a source of that name");
        }
        if self.options.log_level == LogLevel::Debug {
            eprintln!(
                "debug: {} steps run, {} of them releases",
                self.renderer.progress().0,
                self.renderer.release_runs()
            );
        }
        Ok(rendered)
    }

    fn render_one(&self, cluster: &ClusterSides, filter: &ProducerFilter, depth: Depth) -> Option<RenderedCluster> {
        let name = cluster.name.clone();
        let is_narrowed = filter.kind.is_some() || filter.namespace.is_some() || filter.name.is_some();
        let wanted = |id: &ObjectId| filter.matches(id);
        let Some(base) = &self.base else {
            let (revision, cluster) = (self.head.clone(), cluster.head.clone()?);
            let head = match depth {
                Depth::Declarations => self.renderer.list(revision, cluster),
                Depth::Objects if is_narrowed => {
                    self.renderer.render_only(revision, cluster, &wanted, filter.name.is_some())
                }
                Depth::Objects => self.renderer.render(revision, cluster),
            };
            return Some(RenderedCluster { name, base: None, head });
        };
        let coverage = match self.purpose {
            _ if self.renders_everything => Coverage::Everything,
            Purpose::Plan => Coverage::Everything,
            Purpose::Compare => Coverage::Changed,
            Purpose::Print | Purpose::Check | Purpose::Inspect => Coverage::ChangedAndSiblings,
        };
        let (base, head) = self.renderer.compare(&Change {
            base: base.revision.clone(),
            head: self.head.clone(),
            base_cluster: cluster.base.clone(),
            head_cluster: cluster.head.clone(),

            coverage,
            wanted: &wanted,
        });
        Some(RenderedCluster { name, base: Some(base), head })
    }
}

/// Names this very binary, so that no other build's renders are taken from the cache.
fn build_id() -> String {
    let binary =
        std::env::current_exe().and_then(std::fs::metadata).and_then(|file| Ok((file.len(), file.modified()?)));
    format!("{} {:?}", env!("CARGO_PKG_VERSION"), binary.unwrap_or((0, std::time::SystemTime::now())))
}

fn open_base(
    options: &FluxOptions,
    head: &Checkout,
    head_revision: &mut Revision,
    baseline: Baseline,
    sources: &Sources,
    warnings: &mut Vec<Warning>,
) -> anyhow::Result<Option<BaseSide>> {
    let mut side = |files: &Files, label, directory| {
        Ok(Some(BaseSide { revision: Arc::new(head_revision.base(files)?), label, directory }))
    };
    let revision = options.base.as_deref().filter(|revision| !revision.is_empty());
    let copy = options.path_orig.as_deref().filter(|copy| !copy.as_os_str().is_empty());
    match (revision, copy) {
        _ if baseline == Baseline::Never => Ok(None),
        (Some(_), Some(_)) => bail!("--base and --path-orig cannot be used together"),
        (None, None) if baseline == Baseline::IfNamed => Ok(None),
        (None, Some(copy)) => {
            let other = head.counterpart(copy).context("invalid --path-orig")?;
            let directory = if other.directory.is_empty() { head.directory.clone() } else { other.directory };
            side(&other.files, copy.display().to_string(), directory)
        }
        (_, None) => {
            let git = head
                .git
                .as_ref()
                .context("there is no base, since this is no Git repository; name another copy with --path-orig")?;
            let base = base::find(git, revision, options.base_exact, sources)?;
            if base.is_head {
                let message =
                    format!("the base, {}, is HEAD itself, so only uncommitted changes are compared", base.label);
                warnings.push(Warning::new("BaseIsHead", message));
            }
            side(&head.root_in(&base.files)?, base.label, head.directory.clone())
        }
    }
}

fn find_clusters(
    options: &FluxOptions,
    settings: &Settings,
    head: &Checkout,
    base: Option<&BaseSide>,
) -> anyhow::Result<Vec<ClusterSides>> {
    let finder = Finder::default();
    let exists = |files: &Files, directory: &str| files.kind(directory) == Ok(Some(Kind::Directory));
    let entries = |files: &Files, scope: &str| {
        let mut entries: BTreeSet<String> =
            settings.listed_paths().into_iter().filter(|entry| path::contains(scope, entry)).collect();
        if exists(files, scope) && (entries.is_empty() || settings.searches()) {
            entries.extend(finder.entries(files, scope)?);
        }
        anyhow::Ok(entries)
    };
    // Run from anywhere in a repository, a command is about all of it.
    let scope = if options.path.is_some() { head.directory.as_str() } else { "" };
    let base_scope = base.filter(|_| options.path.is_some()).map_or("", |base| &base.directory);
    let mut all = entries(&head.files, scope)?;
    if let Some(base) = base.filter(|_| base_scope == scope) {
        all.extend(entries(base.revision.files(), scope)?);
    }
    // A change can add or remove what marks a cluster, which then shows as the directory above it.
    let all: Vec<String> = all
        .iter()
        .filter(|entry| !all.iter().any(|other| other != *entry && path::contains(entry, other)) || **entry != scope)
        .cloned()
        .collect();

    let globs = options
        .clusters
        .iter()
        .map(|pattern| Glob::new(pattern))
        .collect::<Result<Vec<_>, _>>()
        .context("invalid --cluster")?;
    let supplied = supply::read(&options.supply)?;
    options
        .kube_version
        .as_deref()
        .map(forelook_helm::KubeVersion::parse)
        .transpose()
        .context("invalid --kube-version")?;
    let mut clusters = Vec::new();
    for entry in &all {
        let name = settings.cluster_name(entry);
        if !globs.is_empty()
            && !globs.iter().any(|glob| [&name, entry, path::file_name(entry)].iter().any(|text| glob.matches(text)))
        {
            continue;
        }
        let mut from_file = settings.options(entry);
        from_file.supplied.extend(supplied.clone());
        let cluster = |entry: String| Arc::new(Cluster { entry, options: with_flags(from_file.clone(), options) });
        let base_entry = path::child(base_scope, path::strip(scope, entry).unwrap_or_default());
        let base = base.filter(|base| exists(base.revision.files(), &base_entry)).map(|_| cluster(base_entry));
        // A listed cluster that is on neither side is rendered, to fail.
        let head = (exists(&head.files, entry) || base.is_none()).then(|| cluster(entry.clone()));
        clusters.push(ClusterSides { name, base, head });
    }
    // One cluster that goes as another comes is one whose directory moves.
    let lacking =
        |side: fn(&ClusterSides) -> bool| Vec::from_iter((0..clusters.len()).filter(|at| side(&clusters[*at])));
    if let (&[gone], &[new]) = (&lacking(|it| it.head.is_none())[..], &lacking(|it| it.base.is_none())[..]) {
        clusters[new].base = clusters[gone].base.take();
        clusters.remove(gone);
    }
    if clusters.is_empty() {
        bail!(
            "no cluster matches --cluster; there are {}",
            all.iter().map(|entry| settings.cluster_name(entry)).collect::<Vec<_>>().join(", ")
        );
    }
    Ok(clusters)
}

fn with_flags(mut from_file: Options, flags: &FluxOptions) -> Options {
    from_file.api_versions.extend(flags.listed_api_versions());
    Options {
        kube_version: flags.kube_version.clone().or(from_file.kube_version),
        flux_version: flags.flux_version.clone().or(from_file.flux_version),
        infers_api_versions: flags.infer_api_versions || from_file.infers_api_versions,
        strict_substitutions: flags.strict_substitutions,
        enables_dns: flags.enable_dns,
        ignores_chart_digests: flags.disable_chart_digest_tracking,
        may_be_missing: flags.allow_missing_kinds.clone(),
        ..from_file
    }
}
