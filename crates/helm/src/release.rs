//! The charts that take part in one release: aliases applied, disabled subcharts dropped, values imported.

use forelook_template::{Dict, Value};
use forelook_yaml::{self as yaml, Map, Str};

use crate::values::coalesce::{self, Nulls, coalesce};
use crate::{Chart, Dependency, Error};

/// Aliases multiply: ten of a chart that has ten of another, and so on.
const MAX_CHARTS: usize = 5_000;

#[derive(Clone)]
pub(crate) struct Node<'c> {
    pub chart: &'c Chart,
    /// The alias, if the chart has one here.
    pub name: Str,
    pub dependencies: Option<Vec<Dependency>>,
    /// The defaults, with what was imported from subcharts.
    pub values: Map,
    pub children: Vec<Node<'c>>,
}

impl<'c> Node<'c> {
    pub fn resolve(chart: &'c Chart, values: &Map) -> Result<Self, Error> {
        let mut root = Self::new(chart);
        root.choose_subcharts(values, "", &mut 0)?;
        root.import_values()?;
        Ok(root)
    }

    fn new(chart: &'c Chart) -> Self {
        Self {
            chart,
            name: chart.metadata().name.as_str().into(),
            dependencies: chart.metadata().dependencies.clone(),
            values: chart.default_values().clone(),
            children: chart.subcharts().iter().map(Self::new).collect(),
        }
    }

    fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// `values` are those of the root chart, and `prefix` is the path to this chart's part of them.
    fn choose_subcharts(&mut self, values: &Map, prefix: &str, chart_count: &mut usize) -> Result<(), Error> {
        let Some(mut dependencies) = self.dependencies.take() else { return Ok(()) };
        let vendored = std::mem::take(&mut self.children);
        let is_declared =
            |child: &Self| dependencies.iter().any(|dependency| dependency.is_met_by(child.chart.metadata()));
        let (declared, undeclared): (Vec<_>, Vec<_>) = vendored.into_iter().partition(is_declared);
        self.children = undeclared;
        for dependency in &mut dependencies {
            if let Some(child) = declared.iter().find(|child| dependency.is_met_by(child.chart.metadata())) {
                *chart_count += child.size();
                if *chart_count > MAX_CHARTS {
                    return Err(Error::new(format!(
                        "limit exceeded on subcharts: more than {MAX_CHARTS} in one release"
                    )));
                }
                self.children.push(Self { name: dependency.effective_name().into(), ..child.clone() });
            }
            dependency.name = dependency.effective_name().into();
        }

        let values = coalesce(self, values, Nulls::RemoveDefaults)?;
        dependencies.iter_mut().for_each(|dependency| dependency.enabled = is_enabled(dependency, &values, prefix));
        self.children
            .retain(|child| dependencies.iter().all(|dependency| dependency.enabled || child.name != dependency.name));
        dependencies.retain(|dependency| dependency.enabled);
        self.dependencies = Some(dependencies).filter(|enabled| !enabled.is_empty());

        if self.children.iter().any(|child| child.dependencies.is_some()) {
            let values = values.to_tree()?;
            for child in &mut self.children {
                child.choose_subcharts(&values, &format!("{prefix}{}.", child.name), chart_count)?;
            }
        }
        Ok(())
    }

    fn import_values(&mut self) -> Result<(), Error> {
        self.children.iter_mut().try_for_each(Self::import_values)?;
        if self.dependencies.is_none() {
            return Ok(());
        }
        let (values, imported) = (coalesce(self, &Map::new(), Nulls::Stay)?, Dict::new());
        for dependency in self.dependencies.iter().flatten() {
            for (child, parent) in dependency.import_values.iter().filter_map(import_paths) {
                let Some(table) = coalesce::table(&values, &format!("{}.{child}", dependency.name)) else { continue };
                let keys = parent.rsplit('.').filter(|_| parent != ".");
                coalesce::fill(&imported, &keys.fold(table, |inner, key| Dict::from_iter([(key, inner)])), Nulls::Stay);
            }
        }
        let values = Dict::from(values.to_tree()?);
        coalesce::fill(&values, &imported, Nulls::Stay);
        self.values = values.to_tree()?;
        Ok(())
    }

    /// Calls `visit` with each chart, subcharts first, and the names that lead to it from the root.
    pub fn for_each(&self, path: &mut Vec<Str>, visit: &mut dyn FnMut(&Self, &[Str])) {
        for child in &self.children {
            path.push(child.name.clone());
            child.for_each(path, visit);
            path.pop();
        }
        visit(self, path);
    }
}

/// The paths in the child and in the parent that an item of `import-values` names.
pub(crate) fn import_paths(import: &yaml::Value) -> Option<(String, String)> {
    let text = |key: &str| Some(String::from_utf8_lossy(&Value::from(&import[key]).to_text().ok()?).into_owned());
    match import {
        yaml::Value::Str(export) => Some((format!("exports.{export}"), ".".into())),
        yaml::Value::Map(_) => text("child").zip(text("parent")),
        _ => None,
    }
}

pub(crate) fn conditions(dependency: &Dependency) -> impl Iterator<Item = &str> {
    dependency.condition.trim().split(',').filter(|path| !path.is_empty())
}

/// The first condition that is a boolean decides. Failing that, one true tag outweighs all false ones.
fn is_enabled(dependency: &Dependency, values: &Dict, prefix: &str) -> bool {
    let flag = |value: Option<Value>| if let Some(Value::Bool(flag)) = value { Some(flag) } else { None };
    let by_condition = conditions(dependency).find_map(|path| flag(coalesce::leaf(values, &format!("{prefix}{path}"))));
    let tags = coalesce::table(values, "tags").unwrap_or_default();
    by_condition.or_else(|| dependency.tags.iter().filter_map(|tag| flag(tags.get(tag))).max()).unwrap_or(true)
}
