//! One cluster at one revision, rendered in rounds until nothing changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use forelook_object::{Object, ObjectId};
use forelook_yaml::{Str, Value};

use super::index::{Index, Standing};
use super::inputs::{Exposure, Inputs, Lookups, Need};
use super::run::{Run, Shadow, Work};
use crate::cache::Builds;
use crate::flux::kinds::{self, ProducerKind};
use crate::flux::profile::{self, Profile};
use crate::flux::{self, entry};
use crate::{Cluster, Renderer, Revision, failure};

/// How often a step may get new inputs before it counts as never settling.
const MAX_RUNS: u32 = 50;
/// How deeply producers may emit producers.
const MAX_DEPTH: u32 = 1000;
const MAX_STEPS: usize = 100_000;

/// Steps run in this order, so that few run before their inputs are final. The answer does not depend on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// Its output replaces the raw files of the entry.
    Root,
    Ready,
    /// It is planned again once the cluster has been asked for what the repository lacks.
    AwaitsCluster,
    LacksOptional,
    Release,
    LacksRequired,
}

pub(crate) struct Step {
    pub declaration: Object,
    pub parent: Option<ObjectId>,
    depth: u32,
    pub work: Work,
    pub lookups: Lookups,
    /// `None` while the step sleeps.
    pub run: Option<Arc<Run>>,
    runs: u32,
    turn: Option<Turn>,
    /// What it has put in the index.
    provides: Vec<ObjectId>,
}

impl Step {
    pub fn is_suspended(&self) -> bool {
        self.declaration.value["spec"]["suspend"].is_true()
    }

    pub fn objects(&self) -> &[Object] {
        self.run.as_ref().and_then(|run| run.result.as_ref().ok()).map_or(&[], |output| &output.objects)
    }

    pub fn has_failed(&self) -> bool {
        !self.is_suspended() && self.run.as_ref().is_some_and(|run| run.result.is_err())
    }

    /// Whether it cannot even be planned, for want of an input.
    pub fn is_stuck(&self) -> bool {
        self.work.task.is_err() && self.lacks_required()
    }

    pub fn lacks_required(&self) -> bool {
        self.lookups.absent.iter().any(|(_, need)| *need == Need::Required)
    }
}

/// What the head takes from the base, because the change under review must not decide it.
#[derive(Default)]
pub(crate) struct Precedent {
    /// Each source's credentials and the host that they are for.
    pub credential_hosts: HashSet<(ObjectId, String)>,
    /// What a suspended producer last applied.
    applied: HashMap<ObjectId, Arc<Run>>,
}

pub(crate) struct World {
    pub revision: Arc<Revision>,
    pub cluster: Arc<Cluster>,
    pub index: Index,
    pub steps: BTreeMap<ObjectId, Step>,
    pub profile: Profile,
    /// The source by which the entry applies itself.
    pub entry_source: Option<ObjectId>,
    pub precedent: Option<Precedent>,
    /// In a plan, the cluster's answers so far.
    pub from_cluster: HashMap<ObjectId, Result<Option<Value>, String>>,
    /// The steps that are run although they need the network or a chart. `None` means all.
    awake: Option<HashSet<ObjectId>>,
    /// The Kustomizations whose path is the entry.
    pub roots: BTreeSet<ObjectId>,
    readers: HashMap<ObjectId, HashSet<ObjectId>>,
    /// How often each withdrawn step had run, so that coming and going also counts as never settling.
    past_runs: HashMap<ObjectId, u32>,
    dirty: BTreeSet<ObjectId>,
    queue: BTreeSet<(Turn, ObjectId)>,
    is_profile_stale: bool,
}

impl World {
    pub fn new(revision: Arc<Revision>, cluster: Arc<Cluster>, runs_everything: bool) -> Self {
        Self {
            profile: Profile::find(&Index::default(), &cluster.options),
            awake: (!runs_everything && !cluster.options.infers_api_versions).then(HashSet::default),
            revision,
            cluster,
            index: Index::default(),
            steps: BTreeMap::new(),
            entry_source: None,
            precedent: None,
            from_cluster: HashMap::default(),
            roots: BTreeSet::new(),
            readers: HashMap::default(),
            past_runs: HashMap::default(),
            dirty: BTreeSet::from([entry::id()]),
            queue: BTreeSet::new(),
            is_profile_stale: false,
        }
    }

    /// A cluster that does not exist at this revision.
    pub fn emptied(mut self) -> Self {
        self.dirty.clear();
        self
    }

    /// Takes note of the base, which must have settled.
    pub fn follow(&mut self, base: &Self) {
        let credential_hosts =
            base.index.iter().flat_map(|(id, provided)| flux::source::credential_hosts(id, &provided.object.value));
        self.dirty.extend(self.steps.iter().filter(|(_, step)| step.is_suspended()).map(|(id, _)| id.clone()));
        let applied = base.steps.iter().filter_map(|(id, step)| Some((id.clone(), step.run.clone()?)));
        self.precedent = Some(Precedent { credential_hosts: credential_hosts.collect(), applied: applied.collect() });
    }

    pub fn sleepers(&self) -> impl Iterator<Item = (&ObjectId, &Step)> {
        self.steps.iter().filter(|(id, step)| self.is_asleep(id, step))
    }

    fn is_asleep(&self, id: &ObjectId, step: &Step) -> bool {
        self.awake.as_ref().is_some_and(|awake| !awake.contains(id)) && step.work.can_wait(id)
    }

    /// Has these steps run, now or whenever they appear. Says whether any was new.
    pub fn wake(&mut self, ids: &BTreeSet<ObjectId>) -> bool {
        let Some(awake) = &mut self.awake else { return false };
        let woken: Vec<_> = ids.iter().filter(|id| awake.insert((*id).clone())).collect();
        self.dirty.extend(woken.iter().filter(|id| self.steps.contains_key(**id)).map(|id| (*id).clone()));
        !woken.is_empty()
    }

    /// The step, its parent, and so on up. A Kustomization that applies itself ends the line.
    pub fn lineage<'w>(&'w self, id: &'w ObjectId) -> impl Iterator<Item = &'w ObjectId> {
        let mut seen = HashSet::default();
        std::iter::successors(Some(id), |id| self.steps.get(*id)?.parent.as_ref())
            .take_while(move |id| seen.insert(*id))
    }

    /// Plans the steps whose inputs have changed, and starts their downloads.
    pub fn prepare(&mut self, renderer: &Renderer) {
        let mut queued = Vec::new();
        loop {
            if std::mem::take(&mut self.is_profile_stale) {
                let profile = Profile::find(&self.index, &self.cluster.options);
                if profile.releases != self.profile.releases {
                    self.dirty.extend(self.steps.keys().filter(|id| id.kind == "HelmRelease").cloned());
                }
                self.profile = profile;
            }
            let Some(id) = self.dirty.pop_first() else { break };
            self.replan(&id, renderer);
            queued.push(id);
        }
        // Until the root has run, sources may still hold `${VAR}`.
        if self.queue.first().is_none_or(|(turn, _)| *turn != Turn::Root) {
            let steps = queued.iter().filter_map(|id| self.steps.get(id));
            let is_due = |step: &&Step| step.turn.is_some_and(|turn| turn != Turn::AwaitsCluster);
            steps.filter(is_due).for_each(|step| renderer.prefetch(&step.work));
        }
    }

    pub fn settle(&mut self, renderer: &Renderer, builds: &Builds) {
        loop {
            self.prepare(renderer);
            let Some(&(turn, _)) = self.queue.first() else { return };
            let batch: Vec<ObjectId> =
                self.queue.iter().take_while(|next| next.0 == turn).map(|next| next.1.clone()).collect();
            if turn == Turn::AwaitsCluster {
                self.ask_cluster(batch, renderer);
                continue;
            }
            let jobs: Vec<_> = batch.iter().map(|id| (id, &self.steps[id].work)).collect();
            let shown: Vec<_> = batch.iter().map(|id| self.shown_id(id)).collect();
            for (id, run) in batch.iter().zip(renderer.run_all(&jobs, &shown, &self.revision, builds)) {
                self.queue.remove(&(turn, id.clone()));
                self.finish(id, run);
            }
            if turn == Turn::Root {
                self.publish(&entry::id());
            }
        }
    }

    fn ask_cluster(&mut self, askers: Vec<ObjectId>, renderer: &Renderer) {
        let awaited: BTreeSet<_> = askers.iter().flat_map(|id| &self.steps[id].lookups.awaited).cloned().collect();
        let awaited = Vec::from_iter(awaited);
        let answers = renderer.live.iter().flat_map(|live| live.get(&awaited));
        self.from_cluster.extend(awaited.iter().cloned().zip(answers));
        self.dirty.extend(askers);
    }

    /// Whether one of these Kustomizations put the live object there.
    pub fn has_applied(&self, live: &Value) -> bool {
        let managers = live["metadata"]["managedFields"].items().iter().map(|entry| entry["manager"].text());
        let owner = kinds::owner(live, kinds::KUSTOMIZE, "Kustomization").and_then(|id| self.steps.get(&id));
        managers.into_iter().any(|manager| manager == "kustomize-controller")
            && owner.is_some_and(|owner| owner.declaration.value["spec"]["prune"].is_true() && !owner.has_failed())
    }

    fn replan(&mut self, id: &ObjectId, renderer: &Renderer) {
        let declared = match self.index.get(id) {
            _ if *id == entry::id() => Some((entry::declaration(&self.cluster), None)),
            provided => provided.map(|provided| (provided.object.clone(), Some(provided.by.clone()))),
        };
        let old = self.steps.remove(id);
        if let Some(turn) = old.as_ref().and_then(|old| old.turn) {
            self.queue.remove(&(turn, id.clone()));
        }
        let was_root = self.roots.remove(id);
        let Some((declaration, parent)) = declared else {
            self.past_runs.extend(old.as_ref().map(|old| (id.clone(), old.runs)));
            self.withdraw(id, &old.map(|old| old.provides).unwrap_or_default());
            if was_root {
                self.publish(&entry::id());
            }
            return;
        };
        let depth = old.as_ref().map(|old| old.depth);
        let depth = depth.or_else(|| Some(self.steps.get(parent.as_ref()?)?.depth + 1)).unwrap_or(0);
        let (run, runs, provides) = old.map(|old| (old.run, old.runs, old.provides)).unwrap_or_default();
        let runs = self.past_runs.remove(id).unwrap_or(runs);
        let (mut work, lookups) = self.plan(id, &declaration, renderer);
        if runs > MAX_RUNS {
            // Keeping it failed, whatever its inputs become, is what ends the cycle.
            let last = run.as_ref().and_then(|run| run.result.as_ref().err()).map(|failure| (**failure).clone());
            work = Work::failed(
                last.unwrap_or_else(|| failure("it never settles: its output keeps changing its own inputs")),
            );
        } else if depth > MAX_DEPTH || self.steps.len() > MAX_STEPS {
            work = Work::failed(failure(format!(
                "producers emit producers past the limit of {MAX_DEPTH} levels or {MAX_STEPS} in all"
            )));
        }
        for asked in &lookups.asked {
            self.readers.entry(asked.clone()).or_default().insert(id.clone());
        }
        let is_root = work.task.as_ref().is_ok_and(|task| task.built_directory() == Some(&self.cluster.entry));
        if is_root && parent.is_some() {
            self.roots.insert(id.clone());
        }
        let mut step = Step { declaration, parent, depth, work, lookups, run, runs, turn: None, provides };
        let is_current = step.run.as_ref().is_some_and(|run| run.work == step.work);
        let last_applied =
            self.precedent.as_ref().filter(|_| step.is_suspended()).map(|base| base.applied.get(id).cloned());
        let stands_still = self.is_asleep(id, &step) || (step.is_suspended() && id.kind == "HelmRelease");
        if stands_still || last_applied.is_some() {
            let old = std::mem::replace(&mut step.run, last_applied.flatten());
            let is_same = old.as_ref().map(Arc::as_ptr) == step.run.as_ref().map(Arc::as_ptr);
            self.steps.insert(id.clone(), step);
            if !is_same {
                self.publish(id);
            }
            return;
        }
        let awaits_cluster = !step.lookups.awaited.is_empty();
        step.turn = (!is_current || awaits_cluster).then(|| match () {
            // A root may emit what it lacks.
            () if is_root && !is_current => Turn::Root,
            () if awaits_cluster => Turn::AwaitsCluster,
            () if step.lacks_required() => Turn::LacksRequired,
            () if id.kind == "HelmRelease" => Turn::Release,
            () if !step.lookups.absent.is_empty() => Turn::LacksOptional,
            () => Turn::Ready,
        });
        self.queue.extend(step.turn.map(|turn| (turn, id.clone())));
        self.steps.insert(id.clone(), step);
    }

    fn plan(&self, id: &ObjectId, declaration: &Object, renderer: &Renderer) -> (Work, Lookups) {
        let plan = |alters_secrets| {
            let mut inputs = Inputs { world: self, renderer, alters_secrets, lookups: Lookups::default() };
            let value = inputs.view(declaration);
            // A secret may have gone into its very name.
            let id = if alters_secrets { &ObjectId::of(value) } else { id };
            (flux::Task::plan(id, value, &mut inputs), inputs.lookups)
        };
        let (task, mut lookups) = plan(false);
        let shadow = match lookups.exposure {
            Exposure::None => Shadow::None,
            Exposure::Untraceable => Shadow::Unknown,
            Exposure::Traceable => {
                let (altered, public) = plan(true);
                lookups.warnings.retain(|warning| public.warnings.contains(warning));
                if altered == task { Shadow::None } else { Shadow::Task(altered) }
            }
        };
        (Work::new(task, shadow, lookups.used_supplied), lookups)
    }

    fn finish(&mut self, id: &ObjectId, run: Arc<Run>) {
        let Some(step) = self.steps.get_mut(id) else { return };
        (step.run, step.turn) = (Some(run), None);
        step.runs += 1;
        self.dirty.extend((!step.lookups.awaited.is_empty()).then(|| id.clone()));
        if *id == entry::id() {
            self.entry_source = entry::own_source(step.objects(), &self.revision, &self.cluster.entry);
        }
        self.publish(id);
    }

    /// Whether a Kustomization of the repository renders the entry, so that its raw files no longer count.
    pub fn is_entry_replaced(&self) -> bool {
        self.roots.iter().any(|id| self.steps.get(id).is_some_and(|root| !root.objects().is_empty()))
    }

    /// The entry's objects that a root rests on and does not emit. Without them it would withdraw itself for ever.
    fn applied_by_hand(&self) -> Vec<Object> {
        let line = self.roots.iter().flat_map(|root| self.lineage(root)).filter_map(|id| self.steps.get_key_value(id));
        let needed: HashSet<_> = line.flat_map(|(id, step)| step.lookups.asked.iter().chain([id])).collect();
        // A root that emits itself under another name is needed until that copy has run.
        let is_final = |(id, root): &(&ObjectId, &Step)| {
            let mut copies = root.objects().iter().filter(|object| object.origin == root.declaration.origin);
            copies.all(|copy| ObjectId::of(&copy.value) == **id)
        };
        let roots = self.roots.iter().filter_map(|root| self.steps.get_key_value(root));
        let emitted = roots.filter(is_final).flat_map(|(_, root)| root.objects());
        let emitted: HashSet<_> = emitted.map(|object| &object.origin).collect();
        let raw = self.steps.get(&entry::id()).map(Step::objects).unwrap_or_default().iter();
        raw.filter(|it| !emitted.contains(&it.origin) && needed.contains(&ObjectId::of(&it.value))).cloned().collect()
    }

    /// Brings the index up to date with the step's output.
    fn publish(&mut self, id: &ObjectId) {
        let is_entry = *id == entry::id();
        let kept = (is_entry && self.is_entry_replaced()).then(|| self.applied_by_hand());
        let Some(step) = self.steps.get_mut(id) else { return };
        let old = std::mem::take(&mut step.provides);
        self.index.remove(id, &old);
        let objects = kept.as_deref().unwrap_or(step.objects());
        step.provides = self.index.add(id, if is_entry { Standing::Entry } else { Standing::Rendered }, objects);
        let touched = [old, step.provides.clone()].concat();
        touched.iter().for_each(|id| self.touch(id));
    }

    fn withdraw(&mut self, by: &ObjectId, ids: &[ObjectId]) {
        self.index.remove(by, ids);
        ids.iter().for_each(|id| self.touch(id));
    }

    fn touch(&mut self, id: &ObjectId) {
        if ProducerKind::of(id).is_some() {
            self.dirty.insert(id.clone());
        }
        self.is_profile_stale |= profile::is_evidence(id);
        let in_namespace = ObjectId { name: Str::new(), ..id.clone() };
        for asked in [id, &in_namespace, &ObjectId { namespace: Str::new(), ..in_namespace.clone() }] {
            self.dirty.extend(self.readers.get(asked).into_iter().flatten().cloned());
        }
    }
}
