//! A Manifest of the type `helmfile`.
//!
//! The helmfile is read once with the real vars, and again with others to learn where secrets and stand-ins go. A
//! release is rendered again only if that changes it, or if its chart draws on randomness or the clock.

mod charts;
mod keys;
mod release;
mod state;

use forelook_helm::KubeVersion;
use forelook_object::{Failure, Object};
use forelook_render::{Purpose, secrecy};
use forelook_tree::{Kind, path};
use forelook_yaml::{Map, Str};
use rayon::prelude::*;

use self::charts::PublicCharts;
use self::release::{Release, Renderer, Roll};
use self::state::State;
use crate::context::Context;
use crate::document::{Field, Folder};
use crate::vars::{Vars, with_other_placeholders};
use crate::{failure, hint};

const FILE_NAMES: [&str; 4] = ["helmfile.yaml.gotmpl", "helmfile.yaml", "helmfile.yml.gotmpl", "helmfile.yml"];

/// What the project file says of a helmfile, but for its vars.
struct Settings {
    manifest: Str,
    /// The helmfile itself.
    file: Folder,
    environment: String,
    namespace: Str,
    includes_crds: bool,
    kube_version: Str,
    extra_value_files: Vec<String>,
}

pub(crate) struct Helmfile {
    settings: Settings,
    real: Reading,
    /// With every secret altered, if there is any.
    altered: Option<Reading>,
    charts: PublicCharts,
}

/// The helmfile as one set of vars makes it.
struct Reading {
    state: Result<State, Failure>,
    /// With other stand-ins, if it has any and they are to be traced.
    rerolled: Option<Result<State, Failure>>,
}

impl Helmfile {
    pub fn start(manifest: &str, options: &Field, target: &Folder, context: &Context) -> Result<Self, Failure> {
        let settings = Settings::new(manifest, options, target, context)?;
        let mut vars = Vars::resolve(manifest, &options.get("vars"), context)?;
        // tazuna's manual puts the hint file beside the helmfile, and its code looks in the parent of `path`.
        let hints = [&settings.file.path, &target.path].map(|below| path::child(path::parent(below), hint::FILE));
        if let Some(file) = hints.iter().find(|file| target.holds(file)) {
            vars.values = hint::apply(&target.read(file)?.parse()?.root(), &vars.values, context)?;
        }
        let purpose = context.options.purpose;
        let real = Reading::new(&settings, &vars.values, purpose);
        let altered = vars.has_secrets().then(|| Reading::new(&settings, &vars.altered(), shadow_of(purpose)));
        let blinded = vars.blinded();
        let blind = with_other_placeholders(&blinded)
            .map(|other| [blinded, other].map(|vars| State::read(&settings, &vars, Roll::default())));
        let blind = blind.as_ref().map_or([&real.state; 2], |states| states.each_ref()).map(releases);
        let charts = PublicCharts::start(blind, releases(&real.state), context);
        Ok(Self { settings, real, altered, charts })
    }

    pub fn render(self, context: &Context) -> Result<Vec<Object>, Failure> {
        let Self { settings, real, altered, charts } = self;
        let charts = charts.load(&settings.file.files, context);
        let renderer = Renderer { settings: &settings, charts, context, may_fetch_schemas: altered.is_none() };
        let state = real.state.as_ref().map_err(|failure| match &altered {
            Some(altered) => scrubbed(failure.clone(), altered.state.as_ref().err(), &settings),
            None => failure.clone(),
        })?;
        if state.lacks_value {
            let file = settings.file.files.origin(&settings.file.path);
            let message = format!("`{file}` or one of its values files prints a var that is not set, as `<no value>`");
            context.warn("MissingVar", failure(message));
        }
        let traced = |(index, release): (usize, &Release)| {
            let at_release =
                |failure: Failure| Failure { origin: failure.origin.or(release.origin.clone()), ..failure };
            renderer.charts.public(&release.chart).map_err(at_release)?;
            let rendered = real.render(index, &renderer, context.options.purpose, true);
            let Some(altered) = &altered else { return rendered };
            let twin = twin(&state.releases, index, releases(&altered.state));
            if twin.is_some_and(|twin| releases(&altered.state)[twin].renders_like(release)) {
                return rendered;
            }
            // An altered value need not meet the chart's schema, unless that is the failure to be explained.
            let again =
                twin.map(|twin| altered.render(twin, &renderer, shadow_of(context.options.purpose), rendered.is_err()));
            let (objects_again, failure_again) =
                again.as_ref().map(|again| (again.as_deref().ok(), again.as_ref().err())).unwrap_or_default();
            let mut objects = rendered.map_err(|failure| scrubbed(failure, failure_again, &settings))?;
            secrecy::mark(&mut objects, objects_again);
            Ok(objects)
        };
        let results: Vec<_> = state.releases.par_iter().enumerate().with_max_len(1).map(traced).collect();
        Ok(results.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

impl Settings {
    fn new(manifest: &str, options: &Field, target: &Folder, context: &Context) -> Result<Self, Failure> {
        context.expect_keys(
            options,
            "vars includeCRDs defaultNamespace extraValueFiles kubeVersion wait timeoutSeconds",
        )?;
        let file = match target.files.kind(&target.path) {
            Ok(Some(Kind::Directory)) => {
                let found =
                    FILE_NAMES.map(|name| path::child(&target.path, name)).into_iter().find(|file| target.holds(file));
                let directory = target.files.origin(&target.path);
                found.ok_or_else(|| failure(format_args!("`{directory}/` has none of {}", FILE_NAMES.join(", "))))?
            }
            _ => target.path.clone(),
        };
        let (beside, kube_version) = (target.at(path::parent(&file)), options.get("kubeVersion").text()?);
        if !kube_version.is_empty() {
            KubeVersion::parse(&kube_version).map_err(|error| options.get("kubeVersion").failure(error))?;
        }
        let extra = options.get("extraValueFiles").items()?;
        Ok(Self {
            manifest: manifest.into(),
            file: target.at(&file),
            environment: Some(&*context.options.environment)
                .filter(|name| !name.is_empty())
                .unwrap_or("default")
                .into(),
            namespace: options.get("defaultNamespace").text()?,
            includes_crds: options.get("includeCRDs").is_true()?,
            kube_version,
            extra_value_files: extra.iter().map(|file| Ok(beside.find(file)?.0)).collect::<Result<_, Failure>>()?,
        })
    }
}

impl Reading {
    fn new(settings: &Settings, vars: &Map, purpose: Purpose) -> Self {
        let (state, other_vars) = (State::read(settings, vars, Roll::default()), with_other_placeholders(vars));
        let has_stand_ins = |state: &State| other_vars.is_some() || state.used.randomness || state.used.clock;
        let roll = other_roll(purpose).filter(|_| state.as_ref().is_ok_and(has_stand_ins));
        Self { state, rerolled: roll.map(|roll| State::read(settings, other_vars.as_ref().unwrap_or(vars), roll)) }
    }

    /// The objects of a release, with their stand-ins marked as `purpose` needs.
    fn render(
        &self,
        index: usize,
        renderer: &Renderer,
        purpose: Purpose,
        checks_schema: bool,
    ) -> Result<Vec<Object>, Failure> {
        let all = releases(&self.state);
        let (mut objects, used) = renderer.render(&all[index], Roll::default(), checks_schema)?;
        let Some(roll) = other_roll(purpose) else { return Ok(objects) };
        let others = self.rerolled.as_ref().map_or(all, releases);
        let other = twin(all, index, others).map(|twin| &others[twin]);
        let draws = used.randomness || (used.clock && roll.has_other_clock);
        if draws || !other.is_some_and(|other| other.renders_like(&all[index])) {
            let again = other.and_then(|other| renderer.render(other, roll, false).ok()).map(|(objects, _)| objects);
            match purpose {
                Purpose::Print => secrecy::annotate_stand_ins(&mut objects, &again.unwrap_or_default()),
                _ => secrecy::mark_unknown(&mut objects, again.as_deref()),
            }
        }
        Ok(objects)
    }
}

fn releases(state: &Result<State, Failure>) -> &[Release] {
    state.as_ref().map_or(&[], |state| &state.releases)
}

/// Where `releases[index]` is among `others`: by name or, if that is what changed, by place.
fn twin(releases: &[Release], index: usize, others: &[Release]) -> Option<usize> {
    let is_named_alike =
        |other: &Release| (&other.name, &other.namespace) == (&releases[index].name, &releases[index].namespace);
    let beside = (others.len() == releases.len()).then_some(index);
    beside.filter(|index| is_named_alike(&others[*index])).or_else(|| others.iter().position(is_named_alike)).or(beside)
}

fn other_roll(purpose: Purpose) -> Option<Roll> {
    matches!(purpose, Purpose::Print | Purpose::Plan)
        .then_some(Roll { seed: 1, has_other_clock: purpose == Purpose::Plan })
}

/// What the run with altered secrets is for. It needs the annotations of a print, or they would seem secret.
fn shadow_of(purpose: Purpose) -> Purpose {
    if purpose == Purpose::Print { purpose } else { Purpose::Inspect }
}

/// A secret may also have chosen the file that is at fault.
fn scrubbed(failure: Failure, again: Option<&Failure>, settings: &Settings) -> Failure {
    let mut failure = secrecy::scrubbed(failure, again);
    let is_public = |file: &Str| {
        *file == settings.file.files.origin(&settings.file.path)
            || again.and_then(|again| again.origin.as_ref()).is_some_and(|origin| origin.file == *file)
    };
    failure.origin.take_if(|origin| !is_public(&origin.file));
    failure
}
