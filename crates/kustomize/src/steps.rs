//! The generators and transformers that a kustomization's own fields ask for, in kustomize's order.

use forelook_yaml::Value;

use crate::config::Config;
use crate::error::{Error, Result, Site, each};
use crate::generate::{self, data, helm};
use crate::id::Id;
use crate::origin::{self, ORIGIN};
use crate::resource::Resource;
use crate::resources::Resources;
use crate::transform::names::{self, Side};
use crate::transform::namespace::Namespace;
use crate::transform::{self, images};
use crate::{Layer, patch, replacement};

impl Layer<'_> {
    /// The annotation that names the built-in plugin behind one of this kustomization's fields.
    fn origin_of(&self, kind: &str) -> Option<String> {
        let plugin = Id { group: "", version: "builtin", kind, name: "", namespace: "", cluster_scoped: false };
        self.origin.as_ref().map(|origin| origin.join(self.kustomization.file_name).of_plugin(plugin))
    }

    pub fn absorb_all(&self, generated: Vec<Resource>, origin: Option<&str>, resources: &mut Resources) -> Result<()> {
        generated.into_iter().try_for_each(|mut resource| {
            if let Some(origin) = origin.filter(|_| resource.annotation(ORIGIN).is_none()) {
                resource.annotate(ORIGIN, origin);
            }
            generate::absorb(resource, resources, self.context)
        })
    }

    pub fn run_generators(&self, resources: &mut Resources) -> Result<()> {
        let fields = self.fields();
        let mut run = |field: &str, plugin: &str, generate: &dyn Fn(&Value, Site) -> Result<Vec<Resource>>| {
            let (mut sites, origin) = (self.kustomization.sites_of_items(field), self.origin_of(plugin));
            each(fields, field, |entry| self.absorb_all(generate(entry, sites())?, origin.as_deref(), resources))
        };
        for (field, plugin, kind) in [
            ("configMapGenerator", "ConfigMapGenerator", "ConfigMap"),
            ("secretGenerator", "SecretGenerator", "Secret"),
        ] {
            run(field, plugin, &|entry, site| {
                Ok(vec![data::generate(self, kind, entry, &fields["generatorOptions"], site)?])
            })?;
        }
        let old_home = || {
            fields["helmChartInflationGenerator"].items().iter().rev().find(|old| !old["chartHome"].text().is_empty())
        };
        let chart_home = fields.get("helmGlobals").or_else(old_home).map_or("", |globals| globals["chartHome"].text());
        let inflate = |chart: &Value, site| helm::inflate(self, chart, chart_home, self.chart_namespace, &site);
        run("helmCharts", "HelmChartInflationGenerator", &inflate)?;
        run("helmChartInflationGenerator", "HelmChartInflationGenerator", &|old, site| {
            inflate(&helm::modernize(old), site)
        })?;
        self.run_generator_plugins(resources)
    }

    /// Notes on every object that the built-in transformer `kind` has run, if `buildMetadata` is in use.
    fn record(&self, kind: &str, resources: &mut Resources) -> Result<()> {
        self.origin_of(kind).map_or(Ok(()), |origin| origin::record_transformer(&origin, resources, self.context))
    }

    /// Runs a transformer once if `field` is set.
    fn once(
        &self,
        field: &str,
        kind: &str,
        resources: &mut Resources,
        run: impl FnOnce(&Value, &mut Resources) -> Result<()>,
    ) -> Result<()> {
        let value = &self.fields()[field];
        if crate::scalar::is_null_or_empty(value) || value.as_str() == Some("") {
            return Ok(());
        }
        run(value, resources)
            .map_err(|error: Error| if value.as_list().is_some() { error } else { error.in_field(field) })?;
        self.record(kind, resources)
    }

    /// Runs a transformer for each item of `field`.
    fn per_item(
        &self,
        field: &str,
        kind: &str,
        resources: &mut Resources,
        run: impl Fn(&Value, &mut Resources) -> Result<()>,
    ) -> Result<()> {
        each(self.fields(), field, |entry| run(entry, resources).and_then(|()| self.record(kind, resources)))
    }

    pub fn run_transformers(&self, resources: &mut Resources, config: &Config) -> Result<()> {
        let (fields, context) = (self.fields(), self.context);
        self.once("patchesStrategicMerge", "PatchStrategicMergeTransformer", resources, |_, resources| {
            patch::apply_strategic(self, fields, "patchesStrategicMerge", "", resources)
        })?;
        self.per_item("patches", "PatchTransformer", resources, |entry, resources| {
            patch::apply(self, entry, resources)
        })?;
        self.once("namespace", "NamespaceTransformer", resources, |name, resources| {
            Namespace::new(name.text(), &config.namespace).apply(resources, context)
        })?;
        self.once("namePrefix", "PrefixTransformer", resources, |prefix, resources| {
            names::add_affix(Side::Prefix, prefix.text(), &config.name_prefix, resources, context)
        })?;
        self.once("nameSuffix", "SuffixTransformer", resources, |suffix, resources| {
            names::add_affix(Side::Suffix, suffix.text(), &config.name_suffix, resources, context)
        })?;
        self.set_labels(resources, config)?;
        self.once("commonAnnotations", "AnnotationsTransformer", resources, |pairs, resources| {
            transform::set_pairs(pairs, &config.common_annotations, resources, context)
        })?;
        self.per_item("patchesJson6902", "PatchJson6902Transformer", resources, |entry, resources| {
            patch::apply_json(self, entry, "patch", resources)
        })?;
        self.per_item("replicas", "ReplicaCountTransformer", resources, |entry, resources| {
            transform::set_replicas(entry, &config.replicas, resources, context)
        })?;
        self.set_images(resources, config)?;
        self.once("replacements", "ReplacementTransformer", resources, |_, resources| {
            replacement::apply_all(self, fields, resources)
        })?;
        self.run_transformer_plugins(resources)
    }

    fn set_labels(&self, resources: &mut Resources, config: &Config) -> Result<()> {
        let common = &self.fields()["commonLabels"];
        if common.entries().is_empty() && self.fields()["labels"].items().is_empty() {
            return Ok(());
        }
        self.per_item("labels", "LabelTransformer", resources, |entry, resources| {
            transform::set_pairs(&entry["pairs"], &transform::label_specs(entry, config)?, resources, self.context)
        })?;
        transform::set_pairs(common, &config.common_labels, resources, self.context)
            .map_err(|error| error.in_field("commonLabels"))?;
        self.record("LabelTransformer", resources)
    }

    fn set_images(&self, resources: &mut Resources, config: &Config) -> Result<()> {
        let mut rules = Vec::new();
        for field in ["images", "imageTags"] {
            each(self.fields(), field, |entry| images::Rule::new(entry).map(|rule| rules.push(rule)))?;
        }
        images::apply(&rules, &config.images, resources, self.context).map_err(|error| error.in_field("images"))?;
        rules.iter().try_for_each(|_| self.record("ImageTagTransformer", resources))
    }
}
