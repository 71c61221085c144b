//! A loaded chart.

mod directory;
mod load;
mod metadata;

use std::sync::{Arc, OnceLock};

use forelook_template::Template;
use forelook_tree::Bytes;
use forelook_yaml::Map;
pub(crate) use metadata::is_in_range;
pub use metadata::{Dependency, Maintainer, Metadata};

use crate::schema::Schema;

#[derive(Debug, Clone)]
pub struct File {
    /// Relative to the chart's root, with `/` between the parts.
    pub path: String,
    pub content: Bytes,
}

impl File {
    pub fn new(path: impl Into<String>, content: impl Into<Bytes>) -> Self {
        Self { path: path.into(), content: content.into() }
    }
}

/// A chart with its subcharts. It never changes and is cheap to clone. Its templates and schema are compiled when
/// first needed, once for all clones, variants and threads.
#[derive(Clone)]
pub struct Chart {
    metadata: Arc<Metadata>,
    values: Map,
    subcharts: Arc<[Chart]>,
    pub(crate) contents: Arc<Contents>,
}

pub(crate) struct Contents {
    own_files: Vec<File>,
    pub templates: Vec<TemplateFile>,
    /// What templates see as `.Files`.
    pub other_files: Vec<File>,
    pub schema: Option<Schema>,
}

pub(crate) struct TemplateFile {
    pub file: File,
    pub parsed: OnceLock<Result<Template, forelook_template::Error>>,
}

impl Chart {
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// From `values.yaml`.
    pub fn default_values(&self) -> &Map {
        &self.values
    }

    /// Every file as it was loaded, but for those of subcharts.
    pub fn files(&self) -> &[File] {
        &self.contents.own_files
    }

    /// The charts under `charts/`, whether or not they are declared or enabled.
    pub fn subcharts(&self) -> &[Chart] {
        &self.subcharts
    }

    /// Dependencies that are declared but not under `charts/`. Add them with [`Self::with_subchart`].
    pub fn missing_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        let is_present = |name: &str| self.subcharts.iter().any(|subchart| subchart.metadata.name == name);
        self.metadata.declared_dependencies().iter().filter(move |dependency| !is_present(&dependency.name))
    }

    /// Adds a subchart, unless one of that name and version is there already.
    pub fn with_subchart(&self, subchart: Chart) -> Self {
        let is_same = |other: &Chart| {
            (&other.metadata.name, &other.metadata.version) == (&subchart.metadata.name, &subchart.metadata.version)
        };
        let added = (!self.subcharts.iter().any(is_same)).then_some(subchart);
        Self { subcharts: self.subcharts.iter().cloned().chain(added).collect(), ..self.clone() }
    }

    pub fn with_version(&self, version: impl Into<String>) -> Self {
        Self {
            metadata: Arc::new(Metadata { version: version.into(), ..Metadata::clone(&self.metadata) }),
            ..self.clone()
        }
    }

    /// Replaces `values.yaml`. Read them with [`values::read`](crate::values::read).
    pub fn with_default_values(&self, values: Map) -> Self {
        Self { values, ..self.clone() }
    }
}
