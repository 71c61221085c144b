//! The annotations of `buildMetadata`, which say where an object came from and what transformed it.

use forelook_golang::path;
use forelook_yaml::{Dialect, Value};

use crate::GitBase;
use crate::context::Context;
use crate::error::Result;
use crate::id::Id;
use crate::resource::Resource;
use crate::resources::Resources;

pub const ORIGIN: &str = "config.kubernetes.io/origin";
pub const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// A path relative to the top kustomization, or to the root of a remote repository.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    path: String,
    repository: String,
    reference: String,
}

impl Origin {
    /// What `resource` is annotated with.
    pub fn of(resource: &Resource) -> Option<Self> {
        let fields = forelook_yaml::parse(&resource.annotation(ORIGIN)?, Dialect::Kubernetes).ok()?;
        let [path, repository, reference] = ["path", "repo", "ref"].map(|field| fields[field].text().to_owned());
        Some(Self { path, repository, reference })
    }

    pub fn join(&self, entry: &str) -> Self {
        match GitBase::parse(entry) {
            Some(base) => Self { path: base.directory, repository: base.repository, reference: base.reference },
            None => Self { path: path::join(&self.path, entry), ..self.clone() },
        }
    }

    /// The annotation for an object that was read from this file.
    pub fn of_file(&self) -> String {
        lines("", &[("path", &self.path), ("repo", &self.repository), ("ref", &self.reference)])
    }

    /// The annotation for the work of a plugin that is configured in this file.
    pub fn of_plugin(&self, plugin: Id) -> String {
        let file = lines("", &[("repo", &self.repository), ("ref", &self.reference), ("configuredIn", &self.path)]);
        let by = [
            ("apiVersion", plugin.version),
            ("kind", plugin.kind),
            ("name", plugin.name),
            ("namespace", plugin.namespace),
        ];
        format!("{file}configuredBy:\n{}", lines("  ", &by))
    }
}

fn lines(indent: &str, fields: &[(&str, &str)]) -> String {
    let line =
        |(key, text): &(&str, &str)| format!("{indent}{key}: {}", forelook_yaml::to_yaml_unfolded(&Value::from(*text)));
    fields.iter().filter(|(_, text)| !text.is_empty()).map(line).collect()
}

/// Records on every object that a transformer has run, whether or not it changed that object.
pub fn record_transformer(origin: &str, resources: &mut Resources, context: &Context) -> Result<()> {
    let item = format!("- {}\n", origin.trim_end().replace('\n', "\n  "));
    resources.edit_all(context, |resource| {
        let (key, text) = match resource.annotation(ORIGIN) {
            None => (ORIGIN, origin.into()),
            Some(_) => (TRANSFORMATIONS, resource.annotation(TRANSFORMATIONS).unwrap_or_default().into_owned() + &item),
        };
        resource.set_string_map("annotations", resource.string_map("annotations"));
        resource.annotate(key, &text);
        // The whole list is copied each time, which costs time but no lasting memory.
        context.budget.spend(item.len() + text.len() / 16)
    })
}
