//! Finds, reads and checks a kustomization file.

use forelook_yaml::{Str, Value};

use crate::context::Context;
use crate::error::{Error, Result, Site, fail};
use crate::fields::{self, Rules};
use crate::loader::{File, Loader};
use crate::shapes;

/// The names that a kustomization file may have.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Debug)]
pub struct Kustomization {
    /// Checked against [`shapes::KUSTOMIZATION`].
    pub fields: Value,
    pub file_name: &'static str,
    pub site: Site,
    /// Absent if the fields were given in memory.
    file: Option<File>,
}

impl Kustomization {
    /// `None` if the loader's directory has no kustomization file.
    pub fn find(loader: &Loader, context: &Context) -> Result<Option<Self>> {
        let mut found = FILE_NAMES.into_iter().filter(|name| loader.has_file(name));
        let Some(file_name) = found.next() else { return Ok(None) };
        if let Some(other) = found.next() {
            fail!("`{}` has both {file_name} and {other}; keep one", loader.label());
        }
        let file = loader.read(file_name, context)?;
        Ok(Some(Self { file: Some(file.clone()), ..Self::new(file.parse()?, file_name, file.site)? }))
    }

    pub fn load(loader: &Loader, context: &Context) -> Result<Self> {
        let missing = || {
            Error::new(format_args!(
                "`{}` has no kustomization.yaml, kustomization.yml or Kustomization",
                loader.label()
            ))
        };
        Self::find(loader, context)?.ok_or_else(missing)
    }

    pub fn new(mut fields: Value, file_name: &'static str, site: Site) -> Result<Self> {
        fields::check(&mut fields, shapes::KUSTOMIZATION, Rules::KUSTOMIZATION).map_err(|error| error.at(&site))?;
        Ok(Self { fields, file_name, site, file: None })
    }

    pub fn is_component(&self) -> bool {
        self.fields["kind"].text() == "Component"
    }

    /// Gives the site of each item of the list `field` in turn, for the objects that those items generate.
    pub fn sites_of_items(&self, field: &str) -> impl FnMut() -> Site {
        let find_lines = |file: &File| {
            let text = file.text().ok()?;
            let document = forelook_yaml::parse_nodes(&text).ok()?.into_iter().next()?;
            let (mut offset, mut line) = (0, 1);
            let lines = document.get(field)?.items().iter().map(|item| {
                line += text.get(offset..item.span.start).map_or(0, crate::manifest::count_lines);
                offset = item.span.start;
                line
            });
            Some(lines.collect::<Vec<_>>())
        };
        let file = self.file.as_ref().filter(|_| !self.fields[field].items().is_empty());
        let mut lines = file.and_then(find_lines).unwrap_or_default().into_iter();
        move || Site { file: self.site.file.clone(), line: lines.next().unwrap_or(1) }
    }

    /// What must hold before a build, though not of a file that Flux has yet to add its fields to.
    pub fn validate(&self) -> Result<()> {
        let is_set = |(field, value): &(Str, Value)| match field.as_str() {
            "apiVersion" | "kind" => false,
            "bases" | "imageTags" | "helmChartInflationGenerator" => !value.items().is_empty(),
            _ => value.as_str() != Some(""),
        };
        let expected =
            if self.is_component() { "kustomize.config.k8s.io/v1alpha1" } else { "kustomize.config.k8s.io/v1beta1" };
        let error = if !self.fields.entries().iter().any(is_set) {
            Error::new("the kustomization is empty; write `resources: []` if that is meant")
        } else if !matches!(self.fields["kind"].text(), "" | "Kustomization" | "Component") {
            Error::new("`kind` must be Kustomization or Component").in_field("kind")
        } else if !["", expected].contains(&self.fields["apiVersion"].text()) {
            Error::new(format_args!("`apiVersion` must be {expected}")).in_field("apiVersion")
        } else {
            return Ok(());
        };
        Err(error.at(&self.site))
    }
}
