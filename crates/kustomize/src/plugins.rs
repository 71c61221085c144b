//! `generators`, `transformers` and `validators`: built-in plugins, each configured by an object.

use forelook_yaml::Value;

use crate::error::{Error, Result, each, fail};
use crate::field_spec::FieldSpec;
use crate::fields::{self, Fields, Rules};
use crate::generate::{self, data, helm};
use crate::layer::Accumulated;
use crate::origin::{self, ORIGIN, Origin};
use crate::resource::Resource;
use crate::resources::Resources;
use crate::transform::names::{self, Side};
use crate::transform::namespace::Namespace;
use crate::transform::{self, images, value_add};
use crate::{Layer, patch, replacement, round_trip, scalar, shapes};

const FUNCTION_ANNOTATIONS: [&str; 2] = ["config.kubernetes.io/function", "config.k8s.io/function"];

impl Layer<'_> {
    /// Runs `run` with the checked fields of each plugin that `field` lists. Inline ones come first.
    fn each_plugin(
        &self,
        field: &str,
        known: Fields,
        mut run: impl FnMut(&Resource, &Value) -> Result<()>,
    ) -> Result<()> {
        let (mut plugins, mut paths) = (Accumulated::default(), Vec::new());
        let mut sites = self.kustomization.sites_of_items(field);
        each(self.fields(), field, |entry| {
            let (inline, site) = (self.inline_objects(entry.text())?, sites());
            paths.push(inline.is_none());
            inline.into_iter().flatten().try_for_each(|mut plugin| {
                if let Some(origin) = &self.origin {
                    plugin.annotate(ORIGIN, &origin.join(self.kustomization.file_name).of_file());
                }
                plugin.site = site.clone();
                plugins.resources.push(plugin)
            })
        })?;
        let mut is_path = paths.into_iter();
        each(self.fields(), field, |entry| {
            if is_path.next() == Some(true) { self.add_entry(entry.text(), &mut plugins) } else { Ok(()) }
        })?;
        plugins.resources.into_vec().iter().try_for_each(|plugin| {
            let result = checked_fields(plugin, known).and_then(|fields| run(plugin, &fields));
            result.map_err(|error| error.at(&plugin.site).in_field(field))
        })
    }

    pub fn run_generator_plugins(&self, resources: &mut Resources) -> Result<()> {
        self.each_plugin("generators", shapes::GENERATORS, |plugin, fields| {
            let generated = match plugin.id().kind {
                "HelmChartInflationGenerator" => {
                    helm::inflate(self, fields, fields["chartHome"].text(), "", &plugin.site)?
                }
                "IAMPolicyGenerator" => vec![generate::iam_service_account(fields, &plugin.site, self.context)?],
                kind => vec![data::generate(
                    self,
                    kind.trim_end_matches("Generator"),
                    fields,
                    &Value::Null,
                    plugin.site.clone(),
                )?],
            };
            self.absorb_all(generated, origin_of(plugin).as_deref(), resources)
        })
    }

    pub fn run_transformer_plugins(&self, resources: &mut Resources) -> Result<()> {
        self.each_plugin("transformers", shapes::TRANSFORMERS, |plugin, fields| {
            self.transform(plugin.id().kind, fields, resources)?;
            origin_of(plugin).map_or(Ok(()), |origin| origin::record_transformer(&origin, resources, self.context))
        })?;
        self.each_plugin("validators", shapes::TRANSFORMERS, |plugin, fields| {
            let contents = |resources: &Resources| {
                resources.iter().map(|(_, resource)| scalar::detached(&resource.value)).collect::<Vec<_>>()
            };
            let before = contents(resources);
            self.transform(plugin.id().kind, fields, resources)?;
            let mut after = contents(resources);
            after.iter_mut().for_each(remove_validator_label);
            if after == before { Ok(()) } else { fail!("a validator may not change the objects") }
        })
    }

    fn transform(&self, kind: &str, fields: &Value, resources: &mut Resources) -> Result<()> {
        let (specs, context) = (FieldSpec::list(&fields["fieldSpecs"]), self.context);
        let affix = |side, field: &str, resources: &mut Resources| match fields.get("fieldSpecs") {
            Some(_) => names::add_affix(side, fields[field].text(), &specs, resources, context),
            None => fail!("a {kind} needs `fieldSpecs`"),
        };
        match kind {
            "AnnotationsTransformer" => transform::set_pairs(&fields["annotations"], &specs, resources, context),
            "LabelTransformer" => transform::set_pairs(&fields["labels"], &specs, resources, context),
            "HashTransformer" => names::add_hashes(resources, context),
            "ImageTagTransformer" => {
                images::apply(&[images::Rule::new(&fields["imageTag"])?], &specs, resources, context)
            }
            "NamespaceTransformer" => Namespace::from_plugin(fields, &specs)?.apply(resources, context),
            "PatchTransformer" => patch::apply(self, fields, resources),
            "PatchJson6902Transformer" => patch::apply_json(self, fields, "jsonOp", resources),
            "PatchStrategicMergeTransformer" => {
                patch::apply_strategic(self, fields, "paths", fields["patches"].text(), resources)
            }
            "PrefixTransformer" => affix(Side::Prefix, "prefix", resources),
            "SuffixTransformer" => affix(Side::Suffix, "suffix", resources),
            "PrefixSuffixTransformer" => {
                affix(Side::Prefix, "prefix", resources).and_then(|()| affix(Side::Suffix, "suffix", resources))
            }
            "ReplacementTransformer" => replacement::apply_all(self, fields, resources),
            "ReplicaCountTransformer" => transform::set_replicas(&fields["replica"], &specs, resources, context),
            "ValueAddTransformer" => value_add::apply(self, fields, resources),
            _ => unreachable!("{kind} is listed as a transformer"),
        }
    }
}

fn origin_of(plugin: &Resource) -> Option<String> {
    Origin::of(plugin).map(|origin| origin.of_plugin(plugin.id()))
}

/// The one change that a validator may make.
fn remove_validator_label(object: &mut Value) {
    let metadata = object.make_map().entry("metadata").make_map();
    if let Some(Value::Map(mut labels)) = metadata.get("labels").cloned()
        && labels.remove("validated-by").is_some()
    {
        crate::resource::set_unless_empty(metadata, "labels", labels);
    }
}

fn checked_fields(plugin: &Resource, known: Fields) -> Result<Value> {
    let id = plugin.id();
    if (id.group, id.version) != ("", "builtin") {
        let function = FUNCTION_ANNOTATIONS.iter().find_map(|key| plugin.annotation(key));
        let sort =
            if function.is_some_and(|function| function.contains("container:")) { "a container" } else { "an exec" };
        fail!("{id} ({}) is {sort} plugin; only built-in plugins are run, as in Flux", id.api_version());
    }
    let Some((_, shape)) = known.iter().find(|(kind, _)| *kind == id.kind) else {
        let kinds: Vec<&str> = known.iter().map(|(kind, _)| *kind).collect();
        return Err(Error::new(format_args!("`{}` is not one of {}", id.kind, kinds.join(", "))).in_field("kind"));
    };
    let mut fields = plugin.value.clone();
    round_trip::settle(&mut fields).map_err(|error| error.about(id))?;
    fields::check(&mut fields, *shape, Rules::PLUGIN)?;
    Ok(fields)
}
