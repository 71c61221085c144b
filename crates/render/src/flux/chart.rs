//! From a release's chart reference to the chart that source-controller would package.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use forelook_golang::semver::{Constraint, Version};
use forelook_helm::{Chart, Dependency, values};
use forelook_object::{Failure, ObjectId, Origin};
use forelook_source::flux::FluxKind;
use forelook_source::{Fetched, Request};
use forelook_tree::{Files, Kind, Recorder, path};
use forelook_yaml::{Dialect, Map, Str, Value};

use super::chart_repositories::ChartRepositories;
use super::kinds;
use super::source::{self, Remote, Source};
use crate::failure;
use crate::graph::inputs::{Inputs, Need};
use crate::graph::run::{Context, Footprint};

/// Stands for the commit that a merge will make, so that it is the same on both sides.
const UNKNOWN_COMMIT: &str = "000000000000";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ChartPlan {
    pub source: Source,
    /// Where the chart is in the source. `None` if the source is the packaged chart itself.
    path: Option<String>,
    values_files: Vec<Str>,
    ignores_missing_values_files: bool,
    suffix: Suffix,
    repositories: ChartRepositories,
}

/// What is added to the chart's version.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Suffix {
    None,
    /// An OCIRepository's tag must be the chart's version, whether or not its digest is added.
    Digest {
        is_added: bool,
    },
    Commit,
}

type Loaded = Result<Chart, Failure>;

/// A chart from a directory, with what was read for it.
type Read = (ChartPlan, Arc<Footprint>, Loaded);

/// Each chart of a run is unpacked and parsed once, however many releases use it.
#[derive(Default)]
pub struct Charts {
    packaged: Mutex<HashMap<String, Arc<OnceLock<Loaded>>>>,
    directories: Mutex<HashMap<String, Vec<Read>>>,
}

impl Charts {
    pub fn unpack(&self, fetched: &Fetched) -> Loaded {
        let slot = self
            .packaged
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(fetched.revision.digest.clone())
            .or_default()
            .clone();
        slot.get_or_init(|| Chart::from_archive(fetched.bytes()).map_err(helm_failure)).clone()
    }
}

/// Output is left out of the excerpt, since it may hold a Secret.
pub fn helm_failure(error: forelook_helm::Error) -> Failure {
    let mut failure = Failure { notes: error.notes, ..failure(error.message) };
    match error.place {
        Some(place) if place.is_output => {
            failure.notes.insert(0, format!("on line {} of the output of {}", place.line(), place.file))
        }
        Some(place) => {
            failure.origin = Some(Origin { file: place.file.as_str().into(), line: Some(place.line()) });
            failure.excerpt = String::from_utf8(place.text.to_vec()).ok().map(|text| (text, place.span));
        }
        None => {}
    }
    failure
}

impl ChartPlan {
    fn new(source: Source, path: Option<String>) -> Self {
        Self {
            source,
            path,
            values_files: Vec::new(),
            ignores_missing_values_files: false,
            suffix: Suffix::None,
            repositories: ChartRepositories::default(),
        }
    }

    pub fn of_release(id: &ObjectId, spec: &Value, inputs: &mut Inputs) -> Result<Self, Failure> {
        let reference = match (spec["chart"].as_map(), spec["chartRef"].as_map()) {
            (Some(_), None) => return Self::of_template(&spec["chart"]["spec"], &id.namespace, inputs),
            (None, Some(_)) => kinds::referenced(&spec["chartRef"], &id.namespace),
            _ => return Err(failure("it must have exactly one of `chart` and `chartRef`")),
        };
        if reference.kind == "HelmChart" {
            return Self::of_helm_chart(&reference, inputs);
        }
        let source = Source::plan(&reference, "Chart.yaml", inputs)?;
        Ok(match source.remote() {
            Some(_) if reference.kind == "OCIRepository" => {
                let suffix = Suffix::Digest { is_added: inputs.world.profile.releases.tracks_chart_digests };
                Self { suffix, ..Self::new(source, None) }
            }
            _ => Self::new(source, Some(String::new())),
        })
    }

    pub fn of_helm_chart(id: &ObjectId, inputs: &mut Inputs) -> Result<Self, Failure> {
        let chart = inputs.object(id, Some(Need::Required)).ok_or_else(|| source::not_found(id))?;
        Self::of_template(&chart["spec"], &id.namespace, inputs)
    }

    /// From the spec of a HelmChart.
    fn of_template(spec: &Value, namespace: &str, inputs: &mut Inputs) -> Result<Self, Failure> {
        let (id, name) = (kinds::referenced(&spec["sourceRef"], namespace), spec["chart"].text());
        let path = path::join("", name).ok_or_else(|| failure(format!("the chart `{name}` is outside its source")))?;
        let mut plan = match (id.kind.as_str(), source::replaced(&id, inputs)) {
            ("HelmRepository", Some(origin)) => Self::new(Source::of(origin), Some(path)),
            ("HelmRepository", None) => {
                if !matches!(spec["version"], Value::Null | Value::Str(_)) {
                    return Err(failure(format!(
                        "the chart's version is {}, not a string; quote it",
                        spec["version"].kind()
                    )));
                }
                let repository = inputs.object(&id, Some(Need::Required)).ok_or_else(|| source::not_found(&id))?;
                let version = kinds::text_or(&spec["version"], "*");
                let remote = Remote::plan(&id, repository, inputs, |secrets| {
                    forelook_source::flux::chart_request(repository, name, version, secrets)
                })?;
                Self::new(Source::of(source::Origin::Remote(Box::new(remote))), None)
            }
            (kind, _) if FluxKind::named(kind).is_some_and(|kind| kind.has_chart_paths) => {
                let suffix = if spec["reconcileStrategy"].text() == "Revision" { Suffix::Commit } else { Suffix::None };
                let source = Source::plan(&id, &path, inputs)?;
                let repositories = ChartRepositories::plan(&source, &path, &id.namespace, inputs);
                Self { suffix, repositories, ..Self::new(source, Some(path)) }
            }
            (kind, _) => {
                return Err(failure(format!(
                    "a chart cannot come from a `{kind}` through `sourceRef`; use `chartRef`"
                )));
            }
        };
        let listed = [&spec["valuesFile"]].into_iter().chain(spec["valuesFiles"].items());
        plan.values_files = listed.filter_map(Value::as_str).map(Str::from).collect();
        plan.ignores_missing_values_files = spec["ignoreMissingValuesFiles"].is_true();
        Ok(plan)
    }

    /// The packaged chart, if the source is one.
    pub fn package(&self, context: &mut Context) -> Result<Option<Arc<Fetched>>, Failure> {
        self.source.remote().filter(|_| self.path.is_none()).map(|remote| remote.fetch(context)).transpose()
    }

    /// The chart with its dependencies, values files and version.
    pub fn load(&self, context: &mut Context) -> Loaded {
        let (mut chart, fetched) = match self.package(context)? {
            Some(fetched) => {
                let chart = context.renderer.charts.unpack(&fetched)?;
                let own_files = || chart.files().iter().map(|file| (&file.path, file.content.clone())).collect();
                (
                    if self.values_files.is_empty() { chart } else { self.with_values_files(&chart, &own_files())? },
                    Some(fetched),
                )
            }
            None => (self.load_local(context)?, self.source.remote().map(|remote| remote.fetch(context)).transpose()?),
        };
        for dependency in chart.clone().missing_dependencies().filter(|_| self.path.is_some()) {
            let remote = self.repositories.remote(dependency_request(&chart, dependency))?;
            chart = chart.with_subchart(context.renderer.charts.unpack(&*remote.fetch(context)?)?);
        }
        self.with_suffix(chart, fetched.as_deref())
    }

    /// Loads a chart from a directory, short of anything remote, and records what that reads.
    pub fn load_local(&self, context: &mut Context) -> Loaded {
        let (files, path) = (self.source.open(context)?, self.path.clone().unwrap_or_default());
        let known = || context.renderer.charts.directories.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = known().get(&path).cloned().unwrap_or_default();
        let serves = |(plan, footprint, _): &Read| {
            plan == self && footprint.reads.differences(&footprint.files, &files).is_empty()
        };
        let (_, footprint, chart) = earlier.into_iter().find(serves).unwrap_or_else(|| {
            let recorder = Recorder::default();
            let chart = self.read_directory(&files.recorded_by(&recorder), &path);
            let loaded = (self.clone(), Arc::new(Footprint { files, reads: recorder.take() }), chart);
            known().entry(path).or_default().push(loaded.clone());
            loaded
        });
        context.footprint = Some(footprint);
        chart
    }

    /// Gives a failure in a local chart its file's path in the repository, where Helm starts from the chart's name.
    pub fn locate(&self, mut failure: Failure, context: &Context) -> Failure {
        if let (Some(origin), Some(path), Some(footprint)) = (&mut failure.origin, &self.path, &context.footprint)
            && let Some((_, inside)) = origin.file.split_once('/')
        {
            let file = path::child(&chart_directory(&footprint.files, path, &self.source), inside);
            if self.source.is_local() && footprint.files.kind(&file) == Ok(Some(Kind::File)) {
                origin.file = footprint.files.origin(&file).into();
            }
        }
        failure
    }

    fn read_directory(&self, files: &Files, path: &str) -> Loaded {
        let chart = read_chart(files, &chart_directory(files, path, &self.source))?;
        if self.values_files.is_empty() { Ok(chart) } else { self.with_values_files(&chart, files) }
    }

    /// The merged files replace the chart's own `values.yaml`.
    fn with_values_files(&self, chart: &Chart, files: &Files) -> Loaded {
        let mut merged = None;
        for name in &self.values_files {
            let file = path::join("", name)
                .ok_or_else(|| failure(format!("the values file `{name}` is outside the source")))?;
            if !self.ignores_missing_values_files || files.kind(&file).map_err(failure)?.is_some() {
                let read = values::read_first(&file, files.read(&file).map_err(failure)?).map_err(helm_failure)?;
                values::merge(merged.get_or_insert_with(Map::new), &read);
            }
        }
        Ok(merged
            .filter(|merged| !merged.is_empty())
            .map_or_else(|| chart.clone(), |merged| chart.with_default_values(merged)))
    }

    fn with_suffix(&self, chart: Chart, fetched: Option<&Fetched>) -> Loaded {
        let (version, revision) = (&chart.metadata().version, fetched.map(|fetched| &fetched.revision));
        let first_digits =
            |digest: &str| digest.rsplit(':').next().unwrap_or_default().chars().take(12).collect::<String>();
        let mut parts = Vec::new();
        match self.suffix {
            Suffix::None => {}
            Suffix::Commit => parts.push(revision.map_or(UNKNOWN_COMMIT.into(), |revision| {
                first_digits(revision.commit.as_ref().unwrap_or(&revision.digest))
            })),
            Suffix::Digest { is_added } => {
                let numbers = |text: &str| {
                    Version::parse(&text.replace('_', "+")).ok().map(|it| (it.major, it.minor, it.patch, it.prerelease))
                };
                let tag = revision.and_then(|revision| revision.tag.as_deref()).unwrap_or_default();
                if numbers(tag).is_some_and(|tagged| Some(tagged) != numbers(version)) {
                    return Err(failure(format!(
                        "the tag {tag} holds version {version} of the chart, which Flux refuses"
                    )));
                }
                parts.extend(
                    revision
                        .and_then(|revision| revision.manifest_digest.as_deref())
                        .filter(|_| is_added)
                        .map(first_digits),
                );
            }
        }
        // With values files, the HelmChart's generation is added too; it is 1 at first.
        parts.extend((!self.values_files.is_empty()).then(|| "1".into()));
        if parts.is_empty() {
            return Ok(chart);
        }
        let Version { major, minor, patch, prerelease, .. } = Version::parse(version).map_err(failure)?;
        let dash = if prerelease.is_empty() { "" } else { "-" };
        Ok(chart.with_version(format!("{major}.{minor}.{patch}{dash}{prerelease}+{}", parts.join("."))))
    }
}

/// The chart in a directory or an archive, with those of its missing dependencies that are among `files`.
pub fn read_chart(files: &Files, path: &str) -> Loaded {
    let read = |path: &str| match files.kind(path).map_err(failure)? {
        Some(Kind::Directory) => Chart::from_directory(files, path).map_err(helm_failure),
        Some(_) => Chart::from_archive(&files.read(path).map_err(failure)?).map_err(helm_failure),
        None => Err(failure(format!("cannot load its chart: {}", files.not_found(path)))),
    };
    let mut chart = read(path)?;
    for dependency in chart.clone().missing_dependencies() {
        let location = match dependency.repository.strip_prefix("file://") {
            Some(relative) => path::join(path, relative),
            None if dependency.repository.is_empty() => Some(format!("{path}/charts/{}", dependency.name)),
            None => continue,
        };
        let subchart = read(
            &location.ok_or_else(|| failure(format!("the dependency `{}` is outside the source", dependency.name)))?,
        )?;
        let (version, range) = (&subchart.metadata().version, &dependency.version);
        if Constraint::parse(range)
            .ok()
            .zip(Version::parse(version).ok())
            .is_none_or(|(range, version)| !range.matches(&version))
        {
            return Err(failure(format!(
                "the dependency `{}` has version {version}, which is not in the range `{range}`",
                dependency.name
            )));
        }
        chart = chart.with_subchart(subchart);
    }
    Ok(chart)
}

pub fn dependency_request(chart: &Chart, dependency: &Dependency) -> Request {
    let request = Request::chart(&dependency.repository, &dependency.name, locked_version(chart, dependency));
    Request { interval: std::time::Duration::from_secs(600), ..request }
}

/// Where `Chart.yaml` is. An artifact that is a chart holds it in its one directory, and a directory that the user
/// put in place of a Helm repository may be the chart itself.
fn chart_directory(files: &Files, path: &str, source: &Source) -> String {
    let is_chart = |directory: &str| files.kind(&path::child(directory, "Chart.yaml")).is_ok_and(|kind| kind.is_some());
    let is_replacement = matches!(source, Source::Artifact { origin: source::Origin::Replacement(_), .. });
    let candidates = match path {
        _ if is_chart(path) => return path.into(),
        "" => files.list("").unwrap_or_default().iter().map(|entry| entry.name.to_string()).collect(),
        _ if is_replacement => vec![format!("charts/{path}"), String::new()],
        _ => Vec::new(),
    };
    candidates.into_iter().find(|directory| is_chart(directory)).unwrap_or_else(|| path.into())
}

/// The version that `Chart.lock` pins, or else the declared range.
fn locked_version(chart: &Chart, dependency: &Dependency) -> String {
    let lock = chart.files().iter().find(|file| file.path == "Chart.lock");
    let lock = lock
        .and_then(|file| forelook_yaml::parse(&forelook_yaml::decode(&file.content).ok()?, Dialect::Kubernetes).ok())
        .unwrap_or_default();
    // A chart may be wanted under several aliases and versions. The lock has no aliases, but keeps their order.
    let namesakes = chart.metadata().declared_dependencies().iter().filter(|other| other.name == dependency.name);
    let earlier = namesakes.take_while(|other| other.alias != dependency.alias).count();
    let mut entries = lock["dependencies"].items().iter().filter(|entry| entry["name"].text() == dependency.name);
    let entry = entries.nth(earlier);
    entry.map_or(dependency.version.clone(), |entry| entry["version"].text().into())
}
