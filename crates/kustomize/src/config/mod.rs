//! The transformer configuration: the defaults, extended by `configurations` and `crds`.

mod crds;
mod defaults;

use std::sync::Arc;

use forelook_yaml::Value;

use crate::error::Result;
use crate::field_spec::{self, FieldSpec};
use crate::id::Gvk;
use crate::sort::compare_kinds;

/// A kind of object, and the fields that hold the name of one.
#[derive(Debug, Clone)]
pub struct Referable {
    pub gvk: Gvk,
    pub referrers: Vec<FieldSpec>,
}

#[derive(Debug, Clone, Default)]
pub struct Config {
    pub name_prefix: Vec<FieldSpec>,
    pub name_suffix: Vec<FieldSpec>,
    pub namespace: Vec<FieldSpec>,
    pub common_labels: Vec<FieldSpec>,
    pub labels: Vec<FieldSpec>,
    pub template_labels: Vec<FieldSpec>,
    pub common_annotations: Vec<FieldSpec>,
    pub var_reference: Vec<FieldSpec>,
    pub images: Vec<FieldSpec>,
    pub replicas: Vec<FieldSpec>,
    pub name_reference: Vec<Referable>,
}

impl Config {
    pub fn defaults() -> &'static Arc<Self> {
        &defaults::DEFAULTS
    }

    /// From the checked content of a `configurations` file.
    pub fn from_fields(fields: &Value) -> Self {
        let mut config = Self::default();
        for (field, specs) in config.lists() {
            *specs = FieldSpec::list(&fields[field]);
        }
        let referable =
            |entry| Referable { gvk: Gvk::from_fields(entry), referrers: FieldSpec::list(&entry["fieldSpecs"]) };
        config.name_reference = fields["nameReference"].items().iter().map(referable).collect();
        config.sort();
        config
    }

    fn lists(&mut self) -> [(&'static str, &mut Vec<FieldSpec>); 10] {
        [
            ("namePrefix", &mut self.name_prefix),
            ("nameSuffix", &mut self.name_suffix),
            ("namespace", &mut self.namespace),
            ("commonLabels", &mut self.common_labels),
            ("labels", &mut self.labels),
            ("templateLabels", &mut self.template_labels),
            ("commonAnnotations", &mut self.common_annotations),
            ("varReference", &mut self.var_reference),
            ("images", &mut self.images),
            ("replicas", &mut self.replicas),
        ]
    }

    fn sort(&mut self) {
        for (_, specs) in self.lists() {
            specs.sort_by(|a, b| compare_kinds(&a.gvk, &b.gvk));
        }
        self.name_reference.sort_by(|a, b| compare_kinds(&a.gvk, &b.gvk));
    }

    pub fn merge(&mut self, mut other: Self) -> Result<()> {
        for ((_, specs), (_, incoming)) in self.lists().into_iter().zip(other.lists()) {
            field_spec::merge(specs, incoming)?;
        }
        other.name_reference.into_iter().try_for_each(|referable| self.add_referable(referable))?;
        self.sort();
        Ok(())
    }

    fn add_referable(&mut self, referable: Referable) -> Result<()> {
        match self.name_reference.iter_mut().find(|known| known.gvk == referable.gvk) {
            Some(known) => field_spec::merge(&mut known.referrers, &referable.referrers)?,
            None => self.name_reference.push(referable),
        }
        Ok(())
    }
}

/// The configuration gathered so far. While it is only the defaults, merging costs nothing.
#[derive(Debug, Default)]
pub struct Gathered(Option<Arc<Config>>);

impl Gathered {
    pub fn get(&self) -> &Config {
        self.0.as_ref().unwrap_or_else(|| Config::defaults())
    }

    pub fn add(&mut self, incoming: Arc<Config>) -> Result<()> {
        let is_default = |config| Arc::ptr_eq(config, Config::defaults());
        if is_default(&incoming) && self.0.as_ref().is_none_or(is_default) {
            self.0 = Some(incoming);
            return Ok(());
        }
        Arc::make_mut(self.0.get_or_insert_default()).merge(Arc::unwrap_or_clone(incoming))
    }

    pub fn append(&mut self, other: Self) -> Result<()> {
        other.0.map_or(Ok(()), |config| self.add(config))
    }
}
