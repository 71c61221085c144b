//! From flags and settings to rendered clusters.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail};
use forelook_diff::ProducerFilter;
use forelook_object::{ObjectId, Producer};
use forelook_render::{Change, Coverage, Live, Options, Purpose, Renderer, Rendering, Revision, Warning};
use forelook_source::Sources;
use rayon::prelude::*;

use super::base::{self, BaseSide, Baseline};
use super::checkout::Checkout;
use super::clusters::{self, ClusterSides};
use super::options::{FluxOptions, LogLevel};
use super::settings::{self, Settings};
use super::{mistakes, progress};
use crate::output;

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
            true => base::open(options, &checkout, &mut head, baseline, &sources, &mut Vec::new()).unwrap_or_default(),
            false => base::open(options, &checkout, &mut head, baseline, &sources, &mut warnings)?,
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
        let mut clusters = clusters::find(options, &settings, &checkout, base.as_ref())?;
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
        let span = tracing::Span::current();
        let render = |cluster| span.in_scope(|| self.render_one(cluster, filter, depth));
        let render_all = || {
            // The first goes alone, so that the others find the steps that they share already run.
            let (first, others) = self.clusters.split_at(self.clusters.len().min(1));
            let mut rendered = Vec::from_iter(first.iter().filter_map(render));
            rendered.par_extend(others.par_iter().filter_map(render));
            rendered
        };
        let rendered = progress::shown_during(&self.renderer, !self.options.no_progress, render_all);
        mistakes::check(self, &rendered, filter)?;
        if let Some(name) = self.head.unused_replacements().next() {
            bail!("--source names `{name}`, but no producer uses a source of that name");
        }
        if self.options.log_level == LogLevel::Debug {
            let (steps, releases) = (self.renderer.progress().0, self.renderer.release_runs());
            output::say(&format!("debug: {steps} steps run, {releases} of them releases"));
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
