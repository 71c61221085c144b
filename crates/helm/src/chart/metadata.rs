//! `Chart.yaml`.

use forelook_golang::semver::{Constraint, Version};
use forelook_golang::unicode::is_print;
use forelook_yaml::{Map, Value};

use crate::typed::{self, Fields};

#[derive(Debug, Clone, Default)]
pub struct Metadata {
    pub api_version: String,
    pub name: String,
    pub version: String,
    pub app_version: String,
    pub kube_version: String,
    pub description: String,
    /// `application`, `library` or empty.
    pub chart_type: String,
    pub home: String,
    pub icon: String,
    pub condition: String,
    pub tags: String,
    pub deprecated: bool,
    pub sources: Vec<String>,
    pub keywords: Vec<String>,
    pub maintainers: Vec<Maintainer>,
    pub annotations: Option<Map>,
    /// Helm treats a chart without the field differently from one whose list is empty.
    pub dependencies: Option<Vec<Dependency>>,
}

#[derive(Debug, Clone)]
pub struct Maintainer {
    pub name: String,
    pub email: String,
    pub url: String,
}

#[derive(Debug, Clone)]
pub struct Dependency {
    pub name: String,
    /// A range.
    pub version: String,
    pub repository: String,
    pub alias: String,
    pub condition: String,
    pub tags: Vec<String>,
    pub enabled: bool,
    pub import_values: Vec<Value>,
}

/// Helm turns all space into plain spaces, and drops what cannot be printed.
fn sanitized(text: String) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text;
    }
    text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).filter(|&c| is_print(c)).collect()
}

fn clean_string(value: &Value, name: &str) -> Result<String, String> {
    typed::string(value, name).map(sanitized)
}

fn entry<'v>(value: &'v Value, list: &str) -> Result<Fields<'v>, String> {
    if value.is_null() { Err(format!("`{list}` has an empty item")) } else { Fields::of(value, list) }
}

/// Whether both parse, and the version is in the range.
pub(crate) fn is_in_range(version: &str, range: &str) -> bool {
    Version::parse(version).is_ok_and(|version| Constraint::parse(range).is_ok_and(|range| range.matches(&version)))
}

impl Metadata {
    pub(super) fn read(document: &Value) -> Result<Self, String> {
        let fields = Fields::of(document, "Chart.yaml")?;
        let text = |name| fields.string(name).map(sanitized);
        let api_version = fields.string("apiVersion")?;
        let metadata = Self {
            api_version: if api_version.is_empty() { "v1".into() } else { api_version },
            name: text("name")?,
            version: fields.string("version")?,
            app_version: text("appVersion")?,
            kube_version: text("kubeVersion")?,
            description: text("description")?,
            chart_type: fields.string("type")?,
            home: text("home")?,
            icon: text("icon")?,
            condition: text("condition")?,
            tags: text("tags")?,
            deprecated: fields.flag("deprecated")?,
            sources: fields.list("sources", clean_string)?,
            keywords: fields.list("keywords", clean_string)?,
            maintainers: fields.list("maintainers", Maintainer::read)?,
            annotations: fields.string_map("annotations")?,
            dependencies: fields
                .get("dependencies")
                .map(|_| fields.list("dependencies", Dependency::read))
                .transpose()?,
        };
        metadata.check().map(|()| metadata)
    }

    fn check(&self) -> Result<(), String> {
        if matches!(&*self.name, "" | "." | "..") || self.name.contains('/') {
            return Err(format!("`name` is required, and {:?} is not a valid one", self.name));
        }
        if Version::parse(&self.version).is_err() {
            return Err(format!("`version` is required, and {:?} is not a semantic version", self.version));
        }
        if !matches!(&*self.chart_type, "" | "application" | "library") {
            return Err("`type` must be application or library".into());
        }
        let mut names = foldhash::HashSet::default();
        match self.declared_dependencies().iter().map(Dependency::effective_name).find(|&name| !names.insert(name)) {
            Some(name) => Err(format!("more than one dependency has the name or alias {name:?}")),
            None => Ok(()),
        }
    }

    pub fn declared_dependencies(&self) -> &[Dependency] {
        self.dependencies.as_deref().unwrap_or_default()
    }

    pub fn is_library(&self) -> bool {
        self.chart_type == "library"
    }
}

impl Maintainer {
    fn read(value: &Value, list: &str) -> Result<Self, String> {
        let fields = entry(value, list)?;
        let text = |name| fields.string(name).map(sanitized);
        Ok(Self { name: text("name")?, email: text("email")?, url: text("url")? })
    }
}

impl Dependency {
    fn read(value: &Value, list: &str) -> Result<Self, String> {
        let fields = entry(value, list)?;
        let text = |name| fields.string(name).map(sanitized);
        let alias = fields.string("alias")?;
        if !alias.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_')) {
            return Err(format!("the alias {alias:?} may have only letters, digits, `-` and `_`"));
        }
        Ok(Self {
            name: text("name")?,
            version: text("version")?,
            repository: text("repository")?,
            alias,
            condition: text("condition")?,
            tags: fields.list("tags", clean_string)?,
            enabled: fields.flag("enabled")?,
            import_values: fields.list("import-values", |item, _| Ok(item.clone()))?,
        })
    }

    /// The alias if there is one, else the name.
    pub fn effective_name(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    /// Whether the chart has this name, and a version in this range.
    pub fn is_met_by(&self, chart: &Metadata) -> bool {
        chart.name == self.name && is_in_range(&chart.version, &self.version)
    }
}
