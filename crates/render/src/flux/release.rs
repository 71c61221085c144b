//! A HelmRelease: its chart rendered with its values, or found in the cache.

use std::sync::Arc;

use forelook_helm::{self as helm, Chart, KubeVersion};
use forelook_object::{Failure, Object, ObjectId, Release, Role, flatten_lists, schema};
use forelook_yaml::{Dialect, Map, Str, Value};

use super::chart::{ChartPlan, helm_failure};
use super::kinds::{self, HELM};
use super::post_render::PostRenderer;
use super::profile::ReleaseProfile;
use super::release_host::{Host, found_nothing};
use super::values;
use crate::cache::{self, Rendered};
use crate::graph::inputs::Inputs;
use crate::graph::run::{Context, Draft};
use crate::{Purpose, Warning, failure, secrecy};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ReleaseTask {
    id: ObjectId,
    pub spec: Value,
    pub chart: ChartPlan,
    pub values: Map,
    /// Some of the cluster's values are unknown here, so a schema has no say.
    has_unknown_values: bool,
    profile: Arc<ReleaseProfile>,
}

impl ReleaseTask {
    pub fn plan(id: &ObjectId, spec: &Value, inputs: &mut Inputs) -> Result<Self, Failure> {
        // Both are planned before either fails, so that all that is lacking is known.
        let (chart, composed) = (ChartPlan::of_release(id, spec, inputs), values::compose(id, spec, inputs));
        let (chart, (values, is_partial)) = (chart?, composed?);
        let has_unknown_values = is_partial || values.values().any(secrecy::holds_placeholder);
        Ok(Self {
            id: id.clone(),
            spec: spec.clone(),
            chart,
            values,
            has_unknown_values,
            profile: inputs.world.profile.releases.clone(),
        })
    }

    fn namespace(&self) -> &str {
        kinds::text_or(&self.spec["targetNamespace"], &self.id.namespace)
    }

    pub fn storage(&self) -> (String, String) {
        kinds::release_storage(&self.id, &self.spec)
    }

    /// The number of the revision to render. With no upgrade due, that is the one that is installed.
    fn revision(&self, chart: &Chart, context: &Context) -> i64 {
        let ((namespace, name), metadata) = (self.storage(), chart.metadata());
        let installed = context.renderer.live.as_ref().and_then(|live| live.installed(&[(&namespace, &name)]).pop()?);
        match installed {
            None => 1,
            Some(it) if it.is_current(&metadata.name, &metadata.version, &self.values) => it.revision,
            Some(it) => it.last_revision + 1,
        }
    }

    /// Whether its values or its chart name a Flux API. A remote chart is looked into only if `may_fetch`.
    pub fn might_emit_flux_objects(&self, context: &mut Context, may_fetch: bool) -> bool {
        fn names_flux(text: &[u8]) -> bool {
            ["toolkit.fluxcd.io", "extensions.fluxcd.io", "fluxcd.controlplane.io"]
                .iter()
                .any(|group| memchr::memmem::find(text, group.as_bytes()).is_some())
        }
        fn in_chart(chart: &Chart) -> bool {
            let mut files = chart.files().iter().filter(|file| !file.path.ends_with(".md"));
            files.any(|file| names_flux(&file.content)) || chart.subcharts().iter().any(in_chart)
        }
        // A mere mention, as in a metrics rule or a label, does not name a version.
        let is_api_version = |text: &str| text.contains("fluxcd.io/v") || text.contains("fluxcd.controlplane.io/v");
        if self.values.values().any(|value| secrecy::any_text(value, &is_api_version)) {
            return true;
        }
        if !may_fetch {
            return self.chart.source.requests().is_empty()
                && self.chart.load_local(context).is_ok_and(|chart| in_chart(&chart));
        }
        match self.chart.package(context) {
            Ok(Some(fetched)) => cache::verdict(context.renderer, &fetched.revision.digest, || {
                context.renderer.charts.unpack(&fetched).is_ok_and(|chart| in_chart(&chart))
            }),
            Ok(None) => self.chart.load(context).is_ok_and(|chart| in_chart(&chart)),
            // Running it reports that it could not be checked.
            Err(failure) => failure.unreachable.is_some(),
        }
    }

    pub fn run(&self, context: &mut Context) -> Result<Draft, Failure> {
        let renderer = context.renderer;
        // A packaged chart is known by its digest, so a hit need not even unpack it.
        let (chart, content) = match self.chart.package(context)? {
            Some(fetched) => (None, format!("{:?}", fetched.revision)),
            None => {
                let chart = self.chart.load(context)?;
                let digest = cache::chart_digest(&chart);
                (Some(chart), digest)
            }
        };
        let key =
            (context.is_cacheable && !self.profile.enables_dns).then(|| cache::key(renderer, self, &content)).flatten();
        let rendered = match key.as_ref().and_then(|key| Rendered::get(renderer, key)) {
            Some(hit) => hit,
            None => {
                let chart = chart.map_or_else(|| self.chart.load(context), Ok)?;
                let host = Host::new(context, &self.profile);
                let rendered = self.render(&chart, &host);
                let (used_network, has_looked_up) = (host.used_network.get(), host.has_found.get());
                context.has_looked_up = has_looked_up;
                let rendered = rendered.map_err(|failure| self.chart.locate(failure, context))?;
                // The cache would lose which fields are unknown.
                let is_known = rendered.objects.iter().all(|object| object.rerolled.is_none());
                key.filter(|_| !used_network && !has_looked_up && is_known).inspect(|key| rendered.put(renderer, key));
                rendered
            }
        };
        let mut draft = Draft { objects: rendered.objects, ..Draft::default() };
        if !rendered.lookups.is_empty() {
            draft.output.warnings.push(Warning::new("EmptyLookup", found_nothing(&rendered.lookups)));
        }
        let (version, build) = rendered.version.split_once('+').unwrap_or((&rendered.version, ""));
        draft.output.release = Some(Arc::new(Release {
            chart: rendered.chart,
            version: version.into(),
            build: build.into(),
            is_local: self.chart.source.is_local(),
            // Hooks are post-rendered under Helm 4's defaults, and only then.
            installs_server_side: self.spec["install"]["serverSideApply"]
                .as_bool()
                .unwrap_or(self.profile.post_renders_hooks),
            values: self.values.clone(),
            unread_values: rendered.unread_values,
            ..Release::default()
        }));
        Ok(draft)
    }

    fn render(&self, chart: &Chart, host: &Host) -> Result<Rendered, Failure> {
        let context = host.context;
        let purpose = if context.is_shadow { Purpose::Inspect } else { context.renderer.purpose };
        let revision = self.revision(chart, context);
        let mut options = helm::Options {
            revision,
            is_upgrade: revision > 1,
            has_all_api_versions: self.profile.has_all_api_versions,
            kube_version: self
                .profile
                .kube_version
                .as_deref()
                .map(KubeVersion::parse)
                .transpose()
                .map_err(helm_failure)?
                .unwrap_or_default(),
            api_versions: self.profile.api_versions.clone(),
            skip_schema_validation: self.has_unknown_values
                || context.is_shadow
                || self.spec["install"]["disableSchemaValidation"].is_true(),
            record_reads: purpose == Purpose::Compare,
            ..helm::Options::new(forelook_object::flux::release_name(&self.id, &self.spec), self.namespace())
        };
        let mut first = helm::render(chart, &self.values, &options, host).map_err(|error| host.explain(error))?;
        let unread_values = first.values_read.take().map(|read| read.unread(&self.values).into_iter().collect());
        let other_values =
            (purpose == Purpose::Plan).then(|| secrecy::with_other_placeholders(&self.values.clone().into()));
        let has_stand_ins = match (purpose, &other_values) {
            (Purpose::Print, _) => first.used.randomness,
            (_, Some(other)) => first.used.randomness || first.used.clock || other.is_some(),
            _ => false,
        };
        let crds = std::mem::take(&mut first.crds);
        let post_renderer = PostRenderer::new(&self.spec, &self.profile, context.renderer);
        let mut objects = post_renderer.objects(first)?;
        if has_stand_ins {
            (options.seed, options.skip_schema_validation) = (Some(1), true);
            options.has_other_clock = purpose == Purpose::Plan;
            let values = other_values.iter().flatten().find_map(Value::as_map).unwrap_or(&self.values);
            let again =
                helm::render(chart, values, &options, host).ok().and_then(|again| post_renderer.objects(again).ok());
            match purpose {
                Purpose::Plan => secrecy::mark_unknown(&mut objects, again.as_deref()),
                _ => secrecy::annotate_stand_ins(&mut objects, &again.unwrap_or_default()),
            }
        }
        let install = &self.spec["install"];
        if install["crds"].text() != "Skip" && !install["skipCRDs"].is_true() {
            objects.extend(read_crds(&crds)?);
        }
        self.finish(&mut objects);
        let (name, version) = (chart.metadata().name.as_str().into(), chart.metadata().version.as_str().into());
        Ok(Rendered { objects, chart: name, version, unread_values, lookups: host.empty_lookups() })
    }

    /// Adds the origin labels, and the namespace that Helm would install into.
    fn finish<'o>(&self, objects: &'o mut [Object]) {
        let labels = kinds::owner_labels(HELM, &self.id);
        let definitions = objects.iter().filter_map(|object| schema::defined_by(&object.value));
        let scopes: Vec<_> =
            definitions.map(|((group, kind), scope)| (Str::from(group), Str::from(kind), scope)).collect();
        let twins =
            |object: &'o mut Object| [Some(&mut object.value), object.rerolled.as_mut().filter(|it| !it.is_null())];
        for value in objects.iter_mut().flat_map(twins).flatten() {
            kinds::set_metadata(value, "labels", &labels);
            let id = ObjectId::of(value);
            let own = || {
                let defined = scopes.iter().find(|(group, kind, _)| **group == *id.group && **kind == *id.kind);
                defined.map(|(.., scope)| *scope == schema::Scope::Cluster)
            };
            if id.namespace.is_empty() && !own().unwrap_or_else(|| is_likely_cluster_scoped(&id)) {
                value.make_map().entry("metadata").make_map().insert("namespace", self.namespace());
            }
        }
    }
}

/// The CRD of a custom kind is usually in another release, which may not be rendered, so its name has to tell.
fn is_likely_cluster_scoped(id: &ObjectId) -> bool {
    const NAMESPACED: [&str; 5] = ["Cluster", "ClusterClass", "ClusterFlow", "ClusterOutput", "ClusterResourceSet"];
    match schema::scope(&id.group, &id.kind) {
        Some(scope) => scope == schema::Scope::Cluster,
        None => {
            let has_telling_name =
                id.kind.starts_with("Cluster") || id.kind.contains("Clusterwide") || id.kind.ends_with("Class");
            has_telling_name && !NAMESPACED.contains(&id.kind.as_str())
        }
    }
}

pub fn read_crds(files: &[helm::File]) -> Result<Vec<Object>, Failure> {
    let mut objects = Vec::new();
    for file in files {
        let documents =
            forelook_yaml::decode(&file.content).and_then(|text| forelook_yaml::parse_all(&text, Dialect::Kubernetes));
        for document in documents.map_err(|error| failure(format!("{}: {error}", file.path)))? {
            flatten_lists(document.value, &mut |value| {
                objects.extend(value.as_map().is_some().then(|| Object { role: Role::ChartCrd, ..value.into() }));
            });
        }
    }
    Ok(objects)
}
