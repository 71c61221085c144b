//! What Flux's controllers would do with each kind of producer.
//!
//! A step is planned and then run. Planning looks other objects up and gives a [`Task`], which is plain data; running
//! depends only on that task and on the files that it reads.

pub(crate) mod chart;
mod chart_repositories;
pub(crate) mod dependencies;
pub(crate) mod entry;
mod generators;
mod input_sets;
mod instance;
pub mod kinds;
mod kustomization;
mod kustomization_file;
pub(crate) mod kustomize_host;
mod lookup;
mod post_render;
pub(crate) mod profile;
mod providers;
mod readiness;
pub(crate) mod release;
mod release_host;
mod resource_set;
pub(crate) mod sops;
pub(crate) mod source;
mod source_planner;
mod substitute;
pub(crate) mod value_origins;
mod values;

use std::hash::{Hash, Hasher};

use forelook_object::{Failure, Object, ObjectId};
use forelook_source::Request;
use forelook_yaml::{Map, Value};

use crate::graph::inputs::Inputs;
use crate::graph::run::{Context, Draft};
use crate::{Purpose, secrecy};
use kinds::ProducerKind;
use source::Source;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Task {
    Build(Box<kustomization::Build>),
    Release(Box<release::ReleaseTask>),
    /// A ResourceSet or FluxInstance is so cheap to expand that planning does it.
    Expanded(Expansion),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Expansion {
    objects: Vec<Value>,
    /// What the floating references of its inputs resolved to.
    resolved: Vec<String>,
    /// The objects with other placeholders, if those are traced and there are any. Empty if that failed.
    rerolled: Option<Vec<Value>>,
}

impl Task {
    pub fn plan(id: &ObjectId, declaration: &Value, inputs: &mut Inputs) -> Result<Self, Failure> {
        let spec = &declaration["spec"];
        Ok(match ProducerKind::of(id) {
            Some(ProducerKind::HelmRelease) => Self::Release(Box::new(release::ReleaseTask::plan(id, spec, inputs)?)),
            Some(ProducerKind::ResourceSet) => {
                let expansion = resource_set::expand(id, declaration, inputs)?;
                let other = secrecy::with_other_placeholders(declaration);
                let rerolled = other
                    .filter(|_| inputs.renderer.purpose == Purpose::Plan)
                    .map(|other| resource_set::expand(id, &other, inputs).unwrap_or_default().objects);
                Self::Expanded(Expansion { rerolled, ..expansion })
            }
            Some(ProducerKind::FluxInstance) => {
                Self::Expanded(Expansion { objects: instance::expand(id, spec)?, ..Expansion::default() })
            }
            Some(ProducerKind::Kustomization) | None => {
                Self::Build(Box::new(kustomization::Build::plan(id, spec, inputs)?))
            }
        })
    }

    pub fn run(&self, context: &mut Context) -> Result<Draft, Failure> {
        match self {
            Self::Build(build) => build.run(context),
            Self::Release(release) => release.run(context),
            Self::Expanded(Expansion { objects, resolved, rerolled }) => {
                context.resolved.extend(resolved.iter().cloned());
                let as_objects = |values: &[Value]| Vec::from_iter(values.iter().cloned().map(Object::from));
                let mut objects = as_objects(objects);
                rerolled.iter().for_each(|again| secrecy::mark_unknown(&mut objects, Some(&as_objects(again))));
                Ok(Draft { objects, ..Draft::default() })
            }
        }
    }

    fn source(&self) -> Option<&Source> {
        match self {
            Self::Build(build) => Some(&build.source),
            Self::Release(release) => Some(&release.chart.source),
            Self::Expanded(_) => None,
        }
    }

    /// Its source, if any of that can differ between revisions.
    pub fn local_source(&self) -> Option<&Source> {
        self.source().filter(|source| source.is_local())
    }

    /// What it is known to download.
    pub fn requests(&self) -> Vec<Request> {
        self.source().map(Source::requests).unwrap_or_default()
    }

    /// Where Helm keeps its record, if it is a release.
    pub fn release_storage(&self) -> Option<(String, String)> {
        if let Self::Release(release) = self { Some(release.storage()) } else { None }
    }

    pub fn is_remote_build(&self) -> bool {
        matches!(self, Self::Build(build) if !build.source.is_local())
    }

    /// The directory of the repository that it builds.
    pub fn built_directory(&self) -> Option<&str> {
        match self {
            Self::Build(build) => build.in_working_tree.as_deref(),
            _ => None,
        }
    }
}

/// Only what usually tells one cluster's task from another's. Equality settles the rest.
impl Hash for Task {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Build(build) => (&build.spec, build.variables.as_ref().map(|it| &it.values)).hash(hasher),
            Self::Release(release) => (&release.spec, &release.values).hash(hasher),
            Self::Expanded(expansion) => expansion.objects.hash(hasher),
        }
    }
}

fn object(api_version: &str, id: &ObjectId, spec: Map) -> Value {
    let metadata = Map::from([("name", id.name.clone().into()), ("namespace", id.namespace.clone().into())]);
    let fields = [
        ("apiVersion", api_version.into()),
        ("kind", id.kind.clone().into()),
        ("metadata", metadata.into()),
        ("spec", spec.into()),
    ];
    Map::from(fields).into()
}

/// The API server accepts no object without these.
pub fn check_identity(object: &Value) -> Result<(), String> {
    let (group, kind) = (forelook_object::api_group(object), object["kind"].text());
    if [kinds::KUSTOMIZE, kinds::HELM].contains(&group) && !matches!(kind, "" | "Kustomization" | "HelmRelease") {
        return Err(format!("{group} has no kind `{kind}`"));
    }
    let fields = [
        ("apiVersion", &object["apiVersion"]),
        ("kind", &object["kind"]),
        ("metadata.name", &object["metadata"]["name"]),
    ];
    match fields.iter().find(|(_, value)| value.text().is_empty()) {
        None => Ok(()),
        Some((field, value)) => {
            let problem = if value.is_null() || value.as_str().is_some() {
                "is missing or empty".into()
            } else {
                format!("is {}, not a string", value.kind())
            };
            Err(format!(
                "the `{field}` of {} {problem}",
                object["kind"].as_str().map_or("an object".into(), |kind| format!("a {kind}"))
            ))
        }
    }
}
