//! Runs steps in parallel. A finished run serves every revision and cluster that would do the same.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use forelook_object::{Failure, Object, ObjectId, Origin, Release};
use forelook_source::Sources;
use forelook_tree::{Files, Reads};
use forelook_yaml::Str;
use rayon::prelude::*;
use tracing::field::Empty;
use tracing::info_span;

use crate::cache::Builds;
use crate::flux::Task;
use crate::flux::chart::Charts;
use crate::{Live, Purpose, Revision, Warning, failure, secrecy};

/// Everything but files that a step's result depends on.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Work {
    pub task: Result<Task, Failure>,
    shadow: Shadow,
    /// Whether the result must stay out of the disk cache.
    is_private: bool,
}

/// The task as it would be with every secret altered.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shadow {
    /// It is the same.
    None,
    Task(Result<Task, Failure>),
    Unknown,
}

impl Work {
    pub fn new(task: Result<Task, Failure>, shadow: Shadow, used_supplied: bool) -> Self {
        let requests = |task: &Result<Task, Failure>| task.as_ref().map(Task::requests).unwrap_or_default();
        let would_send_secret = match &shadow {
            Shadow::None => false,
            Shadow::Task(altered) => altered.is_ok() && task.is_ok() && requests(altered) != requests(&task),
            Shadow::Unknown => !requests(&task).is_empty(),
        };
        if would_send_secret {
            return Self::failed(failure("its source's address holds a secret value, so it is not fetched"));
        }
        Self { task, is_private: used_supplied || shadow != Shadow::None, shadow }
    }

    pub fn failed(failure: Failure) -> Self {
        Self { task: Err(failure), shadow: Shadow::None, is_private: false }
    }

    /// Whether the step is passed over unless it is selected. Local builds are cheap and always run.
    pub fn can_wait(&self, id: &ObjectId) -> bool {
        id.kind == "HelmRelease" || self.task.as_ref().is_ok_and(Task::is_remote_build)
    }
}

/// What a step read, and where.
#[derive(Debug)]
pub(crate) struct Footprint {
    pub files: Files,
    pub reads: Reads,
}

impl Footprint {
    /// The repository's names for the paths that would read differently in `other`.
    pub fn differences(&self, other: &Files) -> Vec<Str> {
        let origin = |path: &String| match self.files.kind(path) {
            Ok(Some(_)) => self.files.origin(path).into(),
            _ => other.origin(path).into(),
        };
        self.reads.differences(&self.files, other).iter().map(origin).collect()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Output {
    pub objects: Arc<[Object]>,
    pub release: Option<Arc<Release>>,
    pub warnings: Vec<Warning>,
    /// Variables that had no value, which strict substitution rejects.
    pub undefined: Vec<Undefined>,
}

#[derive(Debug)]
pub(crate) struct Undefined {
    pub name: Str,
    pub object: ObjectId,
    pub origin: Option<Origin>,
    /// Whether the cluster may well define it, in a source whose keys cannot be listed here.
    pub may_exist: bool,
    /// Whether it stays as it is written, and does not become empty.
    pub is_kept: bool,
}

/// An [`Output`] whose objects are still in the order that they were made.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub objects: Vec<Object>,
    pub output: Output,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub work: Work,
    pub footprint: Option<Arc<Footprint>>,
    /// What floating references resolved to.
    pub resolved: Vec<String>,
    pub result: Result<Output, Arc<Failure>>,
}

/// What a task is run with, and what it leaves behind even when it fails.
pub(crate) struct Context<'r> {
    pub renderer: &'r Renderer,
    pub revision: &'r Revision,
    pub is_cacheable: bool,
    /// A second run only shows where secrets go, so it checks and records nothing.
    pub is_shadow: bool,
    /// A chart's `lookup` found something, which is a secret that planning could not see.
    pub has_looked_up: bool,
    pub footprint: Option<Arc<Footprint>>,
    pub resolved: Vec<String>,
}

/// A step and the hash of its task, so that a search does not grow with the number of clusters.
type RunKey = (ObjectId, u64);

/// Renders clusters, sharing charts and finished steps between all that it is given.
pub struct Renderer {
    pub(crate) sources: Arc<Sources>,
    pub(crate) purpose: Purpose,
    /// Names this build of the program in the keys of the disk cache.
    pub(crate) build: String,
    /// The cluster of a plan.
    pub(crate) live: Option<Arc<dyn Live>>,
    pub(crate) charts: Charts,
    runs: Mutex<HashMap<RunKey, Vec<Arc<Run>>>>,
    started: AtomicUsize,
    done: AtomicUsize,
}

impl Renderer {
    pub fn new(sources: Arc<Sources>, purpose: Purpose, build: String) -> Self {
        Self {
            sources,
            purpose,
            build,
            live: None,
            charts: Charts::default(),
            runs: Mutex::default(),
            started: 0.into(),
            done: 0.into(),
        }
    }

    /// Takes from the cluster what the repository lacks. No step is then kept in the disk cache.
    pub fn connect(&mut self, live: Arc<dyn Live>) {
        self.live = Some(live);
    }

    /// How many steps are done, and how many have been started.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Ordering::Relaxed), self.started.load(Ordering::Relaxed))
    }

    /// How many times a HelmRelease has been run, from the disk cache or not.
    pub fn release_runs(&self) -> usize {
        let runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        runs.iter().filter(|((id, _), _)| id.kind == "HelmRelease").map(|(_, runs)| runs.len()).sum()
    }

    pub(crate) fn context<'r>(&'r self, revision: &'r Revision) -> Context<'r> {
        Context {
            renderer: self,
            revision,
            is_cacheable: false,
            is_shadow: false,
            has_looked_up: false,
            footprint: None,
            resolved: Vec::new(),
        }
    }

    pub(crate) fn prefetch(&self, work: &Work) {
        for request in work.task.iter().flat_map(Task::requests) {
            self.sources.fetch_then(request, |_| {});
        }
    }

    /// Calls `each` in parallel on every job as its downloads end, so that no worker waits while there is work to do.
    /// Of the jobs that are ready, the one with the largest download goes first, so that none is left to run alone.
    pub(crate) fn when_fetched<T: Send>(&self, jobs: &[&Work], each: impl Fn(usize) -> T + Sync) -> Vec<T> {
        /// Reports its job when the last download lets go of it.
        struct Waiting {
            index: usize,
            bytes: AtomicUsize,
            sender: mpsc::Sender<(usize, Reverse<usize>)>,
        }
        impl Drop for Waiting {
            fn drop(&mut self) {
                _ = self.sender.send((*self.bytes.get_mut(), Reverse(self.index)));
            }
        }
        let (sender, receiver) = mpsc::channel();
        for (index, work) in jobs.iter().enumerate() {
            let job = Arc::new(Waiting { index, bytes: 0.into(), sender: sender.clone() });
            for request in work.task.iter().flat_map(Task::requests) {
                let job = job.clone();
                self.sources.fetch_then(request, move |fetched| {
                    job.bytes.fetch_add(fetched.map_or(0, |it| it.bytes().len()), Ordering::Relaxed);
                });
            }
        }
        drop(sender);
        let mut ready = BinaryHeap::new();
        let in_order = std::iter::from_fn(move || {
            ready.extend(receiver.try_iter());
            ready.pop().or_else(|| receiver.recv().ok()).map(|(_, Reverse(index))| index)
        });
        let mut results: Vec<_> = match jobs.len() {
            1 => in_order.map(|index| (index, each(index))).collect(),
            _ => in_order.par_bridge().map(|index| (index, each(index))).collect(),
        };
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// `shown` has the jobs' names as a trace may hold them.
    pub(crate) fn run_all(
        &self,
        jobs: &[(&ObjectId, &Work)],
        shown: &[ObjectId],
        revision: &Revision,
        builds: &Builds,
    ) -> Vec<Arc<Run>> {
        let parent = tracing::Span::current();
        let works: Vec<&Work> = jobs.iter().map(|(_, work)| *work).collect();
        if let Some(live) = &self.live {
            // One batch now spares each release a wait of its own.
            let releases: Vec<_> = works.iter().filter_map(|work| work.task.as_ref().ok()?.release_storage()).collect();
            live.installed(&Vec::from_iter(releases.iter().map(|(namespace, name)| (&**namespace, &**name))));
        }
        self.started.fetch_add(jobs.len(), Ordering::Relaxed);
        self.when_fetched(&works, |index| {
            let (id, work) = jobs[index];
            let runs = || self.runs.lock().unwrap_or_else(PoisonError::into_inner);
            let task = work.task.as_ref().map_err(|failure| &failure.message);
            let key = (id.clone(), FixedState::default().hash_one(task));
            let earlier = runs().get(&key).cloned().unwrap_or_default();
            let serves =
                |run: &Arc<Run>| run.work == *work && self.reads_alike(work, run.footprint.as_deref(), revision);
            let run = earlier.into_iter().find(serves).unwrap_or_else(|| {
                let span =
                    info_span!(parent: &parent, "render.step", producer = %shown[index], otel.status_code = Empty);
                let run = Arc::new(span.in_scope(|| self.run(work, revision, builds)));
                span.record("otel.status_code", run.result.is_err().then_some("error"));
                runs().entry(key).or_default().push(run.clone());
                run
            });
            self.done.fetch_add(1, Ordering::Relaxed);
            run
        })
    }

    /// Whether `work` would read at `revision` just what it read in `footprint`.
    pub(crate) fn reads_alike(&self, work: &Work, footprint: Option<&Footprint>, revision: &Revision) -> bool {
        let Some(source) = work.task.as_ref().ok().and_then(Task::local_source) else { return true };
        let files = source.open(&mut self.context(revision)).ok();
        footprint.zip(files).is_some_and(|(footprint, files)| {
            footprint
                .reads
                .differences_among(&footprint.files, &files, |path| revision.might_differ(source, path))
                .is_empty()
        })
    }

    fn run(&self, work: &Work, revision: &Revision, builds: &Builds) -> Run {
        let mut context = Context { is_cacheable: !work.is_private && self.live.is_none(), ..self.context(revision) };
        let mut result = work.task.clone().and_then(|task| builds.run(&task, &mut context));
        if work.shadow != Shadow::None || context.has_looked_up {
            // Where nothing is compared, a release's secrets matter only in a message or in a producer that it emits.
            let is_release = work.task.as_ref().is_ok_and(|task| matches!(task, Task::Release(_)));
            let emits_flux = |draft: &Draft| {
                draft.objects.iter().any(|object| object.value["apiVersion"].text().contains("fluxcd."))
            };
            let is_needed = matches!(self.purpose, Purpose::Compare | Purpose::Check | Purpose::Plan)
                || !is_release
                || result.as_ref().map_or(true, |draft| emits_flux(draft) || !draft.output.warnings.is_empty());
            let altered = match &work.shadow {
                Shadow::Task(task) => Some(task),
                Shadow::None => Some(&work.task),
                Shadow::Unknown => None,
            };
            let again = altered.filter(|_| is_needed).map(|task| {
                task.clone().and_then(|task| task.run(&mut Context { is_shadow: true, ..self.context(revision) }))
            });
            result = traced(result, again);
        }
        let result = result.map_err(Arc::new).map(|Draft { mut objects, output }| {
            objects.sort_by_cached_key(|object| ObjectId::of(&object.value));
            Output { objects: objects.into(), ..output }
        });
        Run { work: work.clone(), footprint: context.footprint, resolved: context.resolved, result }
    }
}

/// The result of a step that used secrets, marked or scrubbed by how a second run differs.
fn traced(result: Result<Draft, Failure>, again: Option<Result<Draft, Failure>>) -> Result<Draft, Failure> {
    let mut draft =
        result.map_err(|failure| secrecy::scrubbed(failure, again.as_ref().and_then(|again| again.as_ref().err())))?;
    let again = again.and_then(Result::ok);
    secrecy::mark(&mut draft.objects, again.as_ref().map(|again| again.objects.as_slice()));
    let public = again.unwrap_or_default().output;
    draft.output.warnings.retain(|warning| public.warnings.contains(warning));
    for undefined in &mut draft.output.undefined {
        if !public.undefined.iter().any(|other| other.object == undefined.object) {
            undefined.object = ObjectId::new("", &undefined.object.kind, "", "***");
        }
    }
    Ok(draft)
}
