//! A Flux Kustomization: build, decrypt, substitute, label.

use std::sync::Arc;

use forelook_kustomize::{self as kustomize, Built};
use forelook_object::{Failure, Object, ObjectId, Origin, flatten_lists};
use forelook_source::Request;
use forelook_tree::{Files, Kind, Recorder, path};
use forelook_yaml::{Dialect, Value};

use super::kinds::{self, KUSTOMIZE};
use super::kustomize_host::{RemoteResources, kustomize_failure};
use super::source::{self, Remote, Source};
use super::substitute::{self, Variables};
use super::{check_identity, entry, kustomization_file, sops};
use crate::graph::inputs::{Inputs, Need};
use crate::graph::run::{Context, Draft, Footprint, Undefined};
use crate::{Purpose, Warning, discovery, failure};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Build {
    id: ObjectId,
    /// Differs from `id` only for the entry.
    owner: ObjectId,
    pub spec: Value,
    pub source: Source,
    directory: String,
    /// The directory as the repository names it, if its source is the working tree.
    pub in_working_tree: Option<String>,
    /// `None` if there is no substitution pass.
    pub variables: Option<Variables>,
    /// Whether the cluster may have variables that cannot be listed here.
    may_have_more_variables: bool,
}

impl Build {
    pub fn plan(id: &ObjectId, spec: &Value, inputs: &mut Inputs) -> Result<Self, Failure> {
        // Flux stops a `..` at the root of the source.
        let directory =
            spec["path"].text().split('/').fold(String::new(), |at, name| path::join(&at, name).unwrap_or_default());
        let source = match spec["sourceRef"].as_map() {
            Some(_) if *id != entry::id() => {
                Source::plan(&kinds::referenced(&spec["sourceRef"], &id.namespace), &directory, inputs)
            }
            _ => Ok(Source::of(source::Origin::WorkingTree)),
        };
        let owner = if *id == entry::id() { entry::owner(inputs.options()) } else { id.clone() };
        let (variables, may_have_more_variables) = plan_variables(&owner, &spec["postBuild"], inputs)?;
        let source = source?;
        let in_working_tree = source.working_tree_root().and_then(|root| path::join(root, &directory));
        Ok(Self {
            id: id.clone(),
            owner,
            spec: spec.clone(),
            source,
            directory,
            in_working_tree,
            variables,
            may_have_more_variables,
        })
    }

    pub fn run(&self, context: &mut Context) -> Result<Draft, Failure> {
        let (files, recorder) = (self.source.open(context)?, Recorder::default());
        let mut draft = Draft::default();
        let built = self.build(&files.recorded_by(&recorder), context, &mut draft.output.warnings);
        context.footprint = Some(Arc::new(Footprint { files: files.clone(), reads: recorder.take() }));
        let labels = kinds::owner_labels(KUSTOMIZE, &self.owner);
        for Built { mut value, file, line } in built? {
            let origin = Some(self.origin(&files, &file, line));
            let failed = |message| Failure { origin: origin.clone(), ..failure(message) };
            let encrypted = sops::replace_ciphertexts(&mut value);
            let is_exempt = ["labels", "annotations"]
                .iter()
                .any(|field| value["metadata"][field]["kustomize.toolkit.fluxcd.io/substitute"].text() == "disabled");
            if let Some(variables) = self.variables.as_ref().filter(|_| !is_exempt) {
                let object = ObjectId::of(&value);
                let undefined = variables
                    .apply(&mut value)
                    .map_err(|problem| failed(format!("cannot substitute in {object}: {problem}")))?;
                let may_exist = self.may_have_more_variables;
                draft.output.undefined.extend(undefined.into_iter().map(|name| Undefined {
                    name,
                    object: object.clone(),
                    origin: origin.clone(),
                    may_exist,
                    is_kept: variables.is_incomplete,
                }));
            }
            let mut values = Vec::with_capacity(1);
            flatten_lists(value, &mut |value| values.push(value));
            for mut value in values.into_iter().filter(|value| !is_kustomization_file(value)) {
                check_identity(&value).map_err(failed)?;
                stringify_labels(&mut value);
                kinds::set_common_metadata(&mut value, &self.spec);
                kinds::set_metadata(&mut value, "labels", &labels);
                draft.objects.push(Object {
                    value,
                    origin: origin.clone(),
                    encrypted: encrypted.clone(),
                    ..Object::default()
                });
            }
        }
        Ok(draft)
    }

    fn origin(&self, files: &Files, file: &str, line: usize) -> Origin {
        let file = match self.source.remote() {
            Some(_) => format!("{}:{file}", self.spec["sourceRef"]["name"].text()),
            None => files.origin(file),
        };
        Origin { file: file.into(), line: Some(line) }
    }

    fn build(&self, files: &Files, context: &mut Context, warnings: &mut Vec<Warning>) -> Result<Vec<Built>, Failure> {
        let directory = &self.directory;
        if files.kind(directory).map_err(failure)? != Some(Kind::Directory) {
            return Err(failure(format!(
                "cannot build its path: {}",
                files.list(directory).err().unwrap_or_else(|| files.not_found(directory))
            )));
        }
        let mut kustomization =
            match kustomize::read_kustomization(files, directory).map_err(|error| self.explain(&error, files))? {
                Some(mut own) => {
                    if self.id == entry::id() {
                        entry::add_unlisted_roots(&mut own, files, directory);
                    }
                    own
                }
                None if self.id != entry::id() => {
                    kustomization_file::generate(files, directory, &mut |_| true).map_err(failure)?
                }
                None => {
                    // The entry is only a guess at what Flux applies, so a file that is plainly something else is let pass.
                    let is_ignored = discovery::scan_filter(files, directory);
                    let mut accept = |file: &str| {
                        let is_data = !is_ignored(file) && holds_no_manifest(files, file);
                        warnings.extend(is_data.then(|| {
                            Warning::new("InputParseFailed", format!("`{file}` is no manifest, and is left out"))
                        }));
                        !is_data && !is_ignored(file)
                    };
                    kustomization_file::generate(files, directory, &mut accept).map_err(failure)?
                }
            };
        kustomization_file::merge_spec(&mut kustomization, &self.spec, files, directory).map_err(failure)?;
        let interval = forelook_source::flux::interval(&self.spec);
        let host = RemoteResources::new(|target| {
            context.is_cacheable = false;
            Remote::new(Request { interval, ..Request::new(target) }).fetch(context)
        });
        kustomize::build_with(files, directory, &kustomize::Options::default(), &host, &kustomization)
            .map_err(|error| host.explain(self.explain(&error, files)))
    }

    fn explain(&self, error: &kustomize::Error, files: &Files) -> Failure {
        kustomize_failure(error, files, |file, line| self.origin(files, file, line))
    }
}

/// Flux reads the labels as text to add its own.
fn stringify_labels(object: &mut Value) {
    let is_typed = |value: &Value| matches!(value, Value::Bool(_) | Value::Int(_) | Value::Uint(_) | Value::Float(_));
    let typed = object["metadata"]["labels"].entries().iter().filter(|(_, value)| is_typed(value));
    let texts: Vec<_> =
        typed.map(|(key, value)| (key.clone(), forelook_yaml::to_yaml(value).trim_end().into())).collect();
    kinds::set_metadata(object, "labels", &texts);
}

fn is_kustomization_file(value: &Value) -> bool {
    value["kind"].text() == "Kustomization" && forelook_object::api_group(value) == "kustomize.config.k8s.io"
}

/// Whether `file` is valid YAML in which nothing has a `kind`.
fn holds_no_manifest(files: &Files, file: &str) -> bool {
    let Ok(bytes) = files.read(file) else { return false };
    if memchr::memmem::find(&bytes, b"\nkind:").is_some() {
        return false;
    }
    let documents = forelook_yaml::decode(&bytes).and_then(|text| forelook_yaml::parse_all(&text, Dialect::Kubernetes));
    documents.is_ok_and(|all| {
        all.iter().any(|one| !one.value.is_null()) && all.iter().all(|one| one.value["kind"].is_null())
    })
}

/// The variables, if there is a pass, and whether the cluster may have more.
fn plan_variables(
    id: &ObjectId,
    post_build: &Value,
    inputs: &mut Inputs,
) -> Result<(Option<Variables>, bool), Failure> {
    let (mut variables, mut may_have_more) = (Variables::default(), false);
    let mut entries = Vec::new();
    for reference in post_build["substituteFrom"].items() {
        let (source, need) = (kinds::referenced(reference, &id.namespace), Need::of(reference));
        match inputs.data(&source, need) {
            Some(data) => {
                may_have_more |= data.is_open;
                variables.is_incomplete |= data.entries.is_empty() && inputs.options().supplied.contains_key(&source);
                entries.extend(data.entries);
            }
            None if need == Need::Required => {
                inputs.warn(
                    "UnresolvedSubstitution",
                    format!("{source}, which it takes variables from, is {}", inputs.nowhere()),
                );
                (variables.is_incomplete, may_have_more) = (true, true);
            }
            None => {}
        }
    }
    entries.extend(post_build["substitute"].entries().iter().cloned());
    for (name, value) in &mut entries {
        if !substitute::is_valid_name(name) {
            return Err(failure(format!("`{name}` is not a valid variable name: use letters, digits and `_`")));
        }
        match value.as_str() {
            Some(text) if text.contains('\n') => *value = text.replace('\n', "").into(),
            Some(_) => {}
            None => return Err(failure(format!("the variable `{name}` is {}, not a string; quote it", value.kind()))),
        }
    }
    variables.values = entries.into_iter().collect();
    // The cluster has variables, and so a pass, even if none can be named here.
    variables.is_incomplete |= may_have_more && variables.values.is_empty();
    variables.marks_unknown = may_have_more && inputs.renderer.purpose == Purpose::Plan;
    variables.keeps_placeholders = inputs.renderer.purpose == Purpose::Plan;
    let has_pass =
        !variables.values.is_empty() || variables.is_incomplete || post_build["substituteStrategy"].text() == "Always";
    Ok((has_pass.then_some(variables), may_have_more))
}
