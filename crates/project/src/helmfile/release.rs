//! One release of a helmfile to objects, as Helm's client-only install gives them.

use std::cell::Cell;

use forelook_helm::{self as helm, KubeVersion, Used};
use forelook_object::{Failure, Object, Origin};
use forelook_render::parts::{helm_failure, read_crds};
use forelook_render::secrecy::holds_placeholder;
use forelook_source::Request;
use forelook_tree::{Bytes, path};
use forelook_yaml::{Map, Str};

use super::Settings;
use super::charts::{ChartSource, Charts};
use crate::context::Context;
use crate::download::{Download, Login};
use crate::objects;

#[derive(Clone)]
pub(super) struct Release {
    pub name: Str,
    pub namespace: Str,
    pub chart: ChartSource,
    pub login: Login,
    pub values: Map,
    pub kube_version: Option<Str>,
    pub api_versions: Vec<Str>,
    pub skips_schema: bool,
    pub origin: Option<Origin>,
}

/// Which stand-ins to use for randomness and the clock.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Roll {
    pub seed: u64,
    pub has_other_clock: bool,
}

/// What the releases of a helmfile are rendered with.
pub(super) struct Renderer<'r> {
    pub settings: &'r Settings,
    pub charts: Charts<'r>,
    pub context: &'r Context<'r>,
    /// With secrets about, whether a schema's `$ref` is asked for could tell its host something of them.
    pub may_fetch_schemas: bool,
}

impl Release {
    pub fn renders_like(&self, other: &Self) -> bool {
        (&self.name, &self.namespace, &self.chart, &self.values)
            == (&other.name, &other.namespace, &other.chart, &other.values)
            && (&self.kube_version, &self.api_versions) == (&other.kube_version, &other.api_versions)
    }
}

impl Renderer<'_> {
    pub fn render(&self, release: &Release, roll: Roll, checks_schema: bool) -> Result<(Vec<Object>, Used), Failure> {
        self.objects(release, roll, checks_schema).map_err(|failure| Failure {
            message: format!("the release `{}`: {}", release.name, failure.message),
            origin: failure.origin.or_else(|| release.origin.clone()),
            ..failure
        })
    }

    fn objects(&self, release: &Release, roll: Roll, checks_schema: bool) -> Result<(Vec<Object>, Used), Failure> {
        let (chart, cluster) = (self.charts.get(&release.chart)?, &self.context.options.capabilities);
        let kube_version = release.kube_version.as_deref().or(cluster.kube_version.as_deref());
        let own_apis = release.api_versions.iter().map(String::from);
        let has_unknown_values = release.values.values().any(holds_placeholder);
        let mut options = helm::Options {
            kube_version: kube_version.map(KubeVersion::parse).transpose().map_err(helm_failure)?.unwrap_or_default(),
            api_versions: cluster.api_versions.iter().cloned().chain(own_apis).collect(),
            has_all_api_versions: cluster.has_all_api_versions,
            skip_schema_validation: !checks_schema || release.skips_schema || has_unknown_values,
            seed: Some(roll.seed),
            has_other_clock: roll.has_other_clock,
            parse_objects: true,
            ..helm::Options::new(&release.name, &release.namespace)
        };
        let host = Host { renderer: self, has_declined: Cell::new(false) };
        let mut rendered = helm::render(&chart, &release.values, &options, &host);
        if host.has_declined.get() {
            options.skip_schema_validation = true;
            rendered = helm::render(&chart, &release.values, &options, &host);
        }
        let rendered = rendered.map_err(|error| self.locate(helm_failure(error), &release.chart))?;

        let mut remarks = self.context.remarks();
        let assumed = [
            (kube_version.is_none(), format!("Kubernetes {}", helm::DEFAULT_KUBE_VERSION)),
            (rendered.hooks.iter().any(|hook| !hook.is_test()), "Helm hooks are not applied".into()),
            (rendered.used.lookup, "a chart's `lookup` finds nothing, as in tazuna".into()),
            (host.has_declined.get(), "values that hold a secret meet their chart's remote schema".into()),
        ];
        remarks.assumptions.extend(assumed.into_iter().filter_map(|(holds, text)| holds.then_some(text)));
        drop(remarks);

        let crds = if self.settings.includes_crds { read_crds(&rendered.crds)? } else { Vec::new() };
        let documents = rendered.manifests.into_iter().filter_map(|manifest| manifest.object);
        // Without `defaultNamespace`, tazuna fails on an object that has none. Helm would use the release's.
        let namespace = if self.settings.namespace.is_empty() { &release.namespace } else { &self.settings.namespace };
        let mut found = Vec::new();
        for document in crds.into_iter().map(|crd| crd.value).chain(documents) {
            objects::collect(document, release.origin.clone(), namespace, &mut found)?;
        }
        Ok((found, rendered.used))
    }

    /// Helm names a template after its chart, and the user knows a local one by its path.
    fn locate(&self, mut failure: Failure, source: &ChartSource) -> Failure {
        if let (Some(origin), ChartSource::Local(directory)) = (&mut failure.origin, source)
            && let Some(file) = origin.file.split_once('/').map(|(_, inside)| path::child(directory, inside))
            && self.settings.file.holds(&file)
        {
            origin.file = self.settings.file.files.origin(&file).into();
        }
        failure
    }
}

struct Host<'h> {
    renderer: &'h Renderer<'h>,
    has_declined: Cell<bool>,
}

impl helm::Host for Host<'_> {
    fn fetch_schema(&self, url: &str) -> Result<Bytes, String> {
        if !self.renderer.may_fetch_schemas {
            self.has_declined.set(true);
            return Err("it is not fetched".into());
        }
        let fetched = Download::from(Request::url(url)).wait(self.renderer.context);
        fetched.map(|fetched| fetched.bytes().clone()).map_err(|failure| failure.message)
    }
}
