//! One kustomization at work: gathers its resources, then runs its generators, components and transformers.

use std::sync::Arc;

use forelook_yaml::Value;

use crate::config::{Config, Gathered};
use crate::context::Context;
use crate::error::{Error, Result, Site, each, fail};
use crate::fields::Rules;
use crate::kustomization::Kustomization;
use crate::loader::{Entry, File, Loader};
use crate::origin::{ORIGIN, Origin};
use crate::resource::Resource;
use crate::resources::Resources;
use crate::vars::Vars;
use crate::{manifest, shapes};

/// What a kustomization hands to the one that includes it.
#[derive(Debug, Default)]
pub struct Accumulated {
    pub resources: Resources,
    pub config: Gathered,
    pub vars: Vars,
}

impl Accumulated {
    fn append(&mut self, other: Self) -> Result<()> {
        self.resources.append(other.resources)?;
        self.config.append(other.config)?;
        self.vars.append(other.vars)
    }
}

pub struct Layer<'a> {
    pub context: &'a Context<'a>,
    pub loader: &'a Loader<'a>,
    pub kustomization: &'a Kustomization,
    /// Only tracked when the top kustomization has `buildMetadata`.
    pub origin: Option<Origin>,
    /// The nearest `namespace` at or above this kustomization, which its Helm charts inherit.
    pub chart_namespace: &'a str,
}

impl<'a> Layer<'a> {
    pub fn top(context: &'a Context<'a>, loader: &'a Loader<'a>, kustomization: &'a Kustomization) -> Self {
        let origin = (!kustomization.fields["buildMetadata"].items().is_empty()).then(Origin::default);
        Self { context, loader, kustomization, origin, chart_namespace: kustomization.fields["namespace"].text() }
    }

    pub fn fields(&self) -> &'a Value {
        &self.kustomization.fields
    }

    pub fn site(&self) -> &'a Site {
        &self.kustomization.site
    }

    pub fn read(&self, path: &str) -> Result<File> {
        self.loader.read(path, self.context)
    }

    /// The objects in an entry that may be a path or the objects themselves. `None` if it is a path.
    pub fn inline_objects(&self, entry: &str) -> Result<Option<Vec<Resource>>> {
        match manifest::read_inline(entry, self.site(), self.context) {
            Err(_) if !entry.contains(['\n', '{']) => Ok(None),
            objects => objects.map(Some),
        }
    }

    /// Adds this kustomization's work to `into`, which for a component is all that its parent has so far.
    pub fn accumulate(&self, into: &mut Accumulated) -> Result<()> {
        self.kustomization.validate()?;
        self.run_steps(into).map_err(|error| error.at(self.site()))
    }

    fn run_steps(&self, into: &mut Accumulated) -> Result<()> {
        self.context.budget.count_kustomization()?;
        self.choose_openapi().map_err(|error| error.in_field("openapi"))?;
        for field in ["resources", "bases"] {
            each(self.fields(), field, |entry| self.add_entry(entry.text(), into))?;
        }
        self.add_config(&mut into.config)?;
        self.run_generators(&mut into.resources)?;
        each(self.fields(), "components", |entry| {
            self.add_directory(entry.text(), &self.loader.enter(entry.text(), self.context)?, true, into)
        })?;
        self.run_transformers(&mut into.resources, into.config.get())?;
        into.vars.declare(self.fields(), self.site(), &mut into.resources, self.context)
    }

    fn choose_openapi(&self) -> Result<()> {
        let fields = &self.fields()["openapi"];
        let file = fields.get("path").map(|path| self.read(path.text())).transpose()?;
        match (file, fields["version"].as_str()) {
            _ if self.context.openapi.is_chosen() => {}
            (None, None | Some("")) => {}
            (None, Some("v1.21.2")) => self.context.openapi.choose(None),
            (None, Some(_)) => fail!("the only built-in OpenAPI version is v1.21.2"),
            (Some(file), None) => self.context.openapi.choose(Some(file.parse_json_or_yaml()?)),
            (Some(_), Some(_)) => fail!("`openapi` takes a `path` or a `version`, not both"),
        }
        Ok(())
    }

    /// A file of objects, or the directory of another kustomization.
    pub fn add_entry(&self, entry: &str, into: &mut Accumulated) -> Result<()> {
        let file = match self.loader.open(entry, self.context)? {
            Entry::Directory(loader) => return self.add_directory(entry, &loader, false, into),
            Entry::File(file) => file,
        };
        let objects = match manifest::read_file(&file, self.context) {
            Ok(objects) => objects,
            // A repository's address can answer with a web page.
            Err(error) if crate::GitBase::parse(entry).is_some() => {
                return self.add_directory(
                    entry,
                    &self.loader.enter(entry, self.context).map_err(|_| error)?,
                    false,
                    into,
                );
            }
            Err(error) => return Err(error),
        };
        let origin = self.origin.as_ref().map(|origin| origin.join(entry).of_file());
        objects.into_iter().try_for_each(|mut resource| {
            if let Some(origin) = &origin {
                resource.annotate(ORIGIN, origin);
            }
            into.resources.push(resource)
        })
    }

    fn add_directory(&self, entry: &str, loader: &Loader, is_component: bool, into: &mut Accumulated) -> Result<()> {
        let kustomization = Kustomization::load(loader, self.context)?;
        let own_namespace = Some(kustomization.fields["namespace"].text()).filter(|namespace| !namespace.is_empty());
        let layer = Layer {
            context: self.context,
            loader,
            kustomization: &kustomization,
            origin: self.origin.as_ref().map(|origin| origin.join(entry)),
            chart_namespace: own_namespace.unwrap_or(self.chart_namespace),
        };
        let mut own = match (is_component, kustomization.is_component()) {
            (true, true) => std::mem::take(into),
            (false, false) => Accumulated::default(),
            (true, false) => fail!("`{entry}` is not a Component, so it belongs in `resources`"),
            (false, true) => fail!("`{entry}` is a Component, so it belongs in `components`"),
        };
        layer.accumulate(&mut own)?;
        into.append(own)
    }

    fn add_config(&self, gathered: &mut Gathered) -> Result<()> {
        let mut config = Config::defaults().clone();
        if let Some(extra) = self.merged_config("configurations", |file| {
            Ok(Config::from_fields(&file.parse_checked(shapes::CONFIGURATIONS, Rules::CONFIGURATIONS)?))
        })? {
            Arc::make_mut(&mut config).merge(extra).map_err(|error| error.in_field("configurations"))?;
        }
        gathered.add(config).map_err(|error| error.in_field("configurations"))?;
        let from_crds = self.merged_config("crds", |file| {
            Config::from_definitions(&file.parse_json_or_yaml()?).map_err(|error: Error| error.at(&file.site))
        })?;
        from_crds.map_or(Ok(()), |config| gathered.add(Arc::new(config)))
    }

    fn merged_config(&self, field: &str, read: impl Fn(&File) -> Result<Config>) -> Result<Option<Config>> {
        let mut merged: Option<Config> = None;
        each(self.fields(), field, |path| merged.get_or_insert_default().merge(read(&self.read(path.text())?)?))?;
        Ok(merged)
    }
}
