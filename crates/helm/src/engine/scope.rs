//! What `.` holds at the top of each chart's templates.

use forelook_template::{Dict, DictType, List, Value};
use forelook_yaml::Str;

use super::functions::VALUES;
use super::{capabilities, files};
use crate::chart::TemplateFile;
use crate::release::{Node, import_paths};
use crate::values::coalesce;
use crate::{Dependency, Options};

/// A template file in its place in the release.
pub(super) struct Source<'c> {
    pub name: String,
    /// The number of `/` in the name.
    pub depth: usize,
    pub base_path: Str,
    pub template: &'c TemplateFile,
    /// Shared by the templates of one chart, so that what one sets the next can see.
    pub scope: Dict,
}

pub(super) struct Scopes<'c> {
    pub sources: Vec<Source<'c>>,
    release: Dict,
    capabilities: Value,
}

/// Such a file only defines templates, and is not run.
pub(super) fn is_partial(path: &str) -> bool {
    forelook_tree::path::file_name(path).starts_with('_')
}

impl<'c> Scopes<'c> {
    pub fn new(root: &Node<'c>, values: &Dict, options: &Options) -> Self {
        let release = Dict::from_iter([
            ("IsInstall", Value::from(!options.is_upgrade)),
            ("IsUpgrade", options.is_upgrade.into()),
            ("Name", options.release_name.as_str().into()),
            ("Namespace", options.namespace.as_str().into()),
            ("Revision", Value::int(options.revision)),
            ("Service", "Helm".into()),
        ]);
        let mut scopes = Self { sources: Vec::new(), release, capabilities: capabilities::value(options) };
        scopes.add(root, &root.name, values.clone(), true);
        scopes
    }

    fn add(&mut self, node: &Node<'c>, path: &str, values: Dict, is_root: bool) -> Dict {
        let subcharts = node.children.iter().map(|child| {
            let own = coalesce::table(&values, &child.name).unwrap_or_default();
            (child.name.clone(), self.add(child, &format!("{path}/charts/{}", child.name), own, false))
        });
        let subcharts = Dict::from_iter(subcharts);
        let contents = &node.chart.contents;
        let scope = Dict::from_iter([
            ("Capabilities", self.capabilities.clone()),
            ("Chart", metadata(node, is_root).into()),
            ("Files", files::value(&contents.other_files)),
            ("Release", self.release.clone().into()),
            ("Subcharts", subcharts.into()),
            ("Values", values.with_type(VALUES).into()),
        ]);
        let base_path = Str::from(format!("{path}/templates"));
        for template in &contents.templates {
            if !node.chart.metadata().is_library() || is_partial(&template.file.path) {
                let name = [path, &template.file.path].join("/");
                let depth = name.bytes().filter(|&byte| byte == b'/').count();
                let scope = scope.clone().with_type(VALUES);
                self.sources.push(Source { name, depth, base_path: base_path.clone(), template, scope });
            }
        }
        scope
    }
}

/// Charts store `$` in `$` or in `.Values`, and such a ring would never be freed.
impl Drop for Scopes<'_> {
    fn drop(&mut self) {
        for source in &self.sources {
            source.scope.get("Values").as_ref().and_then(Value::as_dict).inspect(|values| values.clear());
            source.scope.clear();
        }
    }
}

fn texts(items: &[String]) -> Value {
    List::from_iter(items.iter().map(String::as_str)).into()
}

fn metadata(node: &Node, is_root: bool) -> Dict {
    let metadata = node.chart.metadata();
    let maintainers = metadata.maintainers.iter().map(|maintainer| {
        Dict::from_iter([("Email", &*maintainer.email), ("Name", &maintainer.name), ("URL", &maintainer.url)])
    });
    let annotations = metadata.annotations.clone().map_or_else(Dict::nil, Dict::from);
    Dict::from_iter([
        ("APIVersion", Value::from(&*metadata.api_version)),
        ("Annotations", annotations.with_type(DictType::STRINGS).into()),
        ("AppVersion", metadata.app_version.as_str().into()),
        ("Condition", metadata.condition.as_str().into()),
        ("Dependencies", List::from_iter(node.dependencies.iter().flatten().map(dependency)).into()),
        ("Deprecated", metadata.deprecated.into()),
        ("Description", metadata.description.as_str().into()),
        ("Home", metadata.home.as_str().into()),
        ("Icon", metadata.icon.as_str().into()),
        ("IsRoot", is_root.into()),
        ("Keywords", texts(&metadata.keywords)),
        ("KubeVersion", metadata.kube_version.as_str().into()),
        ("Maintainers", List::from_iter(maintainers).into()),
        ("Name", node.name.clone().into()),
        ("Sources", texts(&metadata.sources)),
        ("Tags", metadata.tags.as_str().into()),
        ("Type", metadata.chart_type.as_str().into()),
        ("Version", metadata.version.as_str().into()),
    ])
}

fn dependency(dependency: &Dependency) -> Dict {
    let imports = dependency.import_values.iter().filter_map(import_paths);
    let imports = imports
        .map(|(child, parent)| Dict::from_iter([("child", child), ("parent", parent)]).with_type(DictType::STRINGS));
    Dict::from_iter([
        ("Alias", Value::from(&*dependency.alias)),
        ("Condition", dependency.condition.as_str().into()),
        ("Enabled", dependency.enabled.into()),
        ("ImportValues", List::from_iter(imports).into()),
        ("Name", dependency.name.as_str().into()),
        ("Repository", dependency.repository.as_str().into()),
        ("Tags", texts(&dependency.tags)),
        ("Version", dependency.version.as_str().into()),
    ])
}
