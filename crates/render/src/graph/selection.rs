//! Decides which steps need to run: those that a change reaches, or those that were asked for.
//!
//! A step that needs a chart or the network sleeps until it is selected, or until it might matter to one that is.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use forelook_object::ObjectId;
use forelook_tree::{Files, Kind, path};

use super::index::Provided;
use super::inputs::Inputs;
use super::outcome::Rendering;
use super::run::Footprint;
use super::world::{Step, World};
use crate::cache::Builds;
use crate::flux::chart::ChartPlan;
use crate::flux::{Task, dependencies, kinds};
use crate::{Cluster, Renderer, Revision, discovery};

/// Two revisions to render side by side. A cluster may be absent from one of them.
pub struct Change<'c> {
    /// From [`Revision::base`] of the head.
    pub base: Arc<Revision>,
    pub head: Arc<Revision>,
    pub base_cluster: Option<Arc<Cluster>>,
    pub head_cluster: Option<Arc<Cluster>>,

    pub coverage: Coverage,
    /// Of the releases that the change reaches, those to render.
    pub wanted: &'c dyn Fn(&ObjectId) -> bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The steps whose spec, lookups or files differ.
    Changed,
    /// Those, and the releases of a Kustomization that read a changed file.
    ChangedAndSiblings,
    Everything,
}

type Ids = BTreeSet<ObjectId>;

impl Renderer {
    /// Renders the whole cluster.
    pub fn render(&self, revision: Arc<Revision>, cluster: Arc<Cluster>) -> Rendering {
        self.render_alone(World::new(revision, cluster, true), |world, builds| {
            world.settle(self, builds);
            world.steps.keys().cloned().collect()
        })
    }

    /// Renders the producers that are `wanted`, and only what they need besides. Charts are searched for more of them
    /// unless one has been found and `stops_at_first`.
    pub fn render_only(
        &self,
        revision: Arc<Revision>,
        cluster: Arc<Cluster>,
        wanted: &dyn Fn(&ObjectId) -> bool,
        stops_at_first: bool,
    ) -> Rendering {
        self.render_alone(World::new(revision, cluster, false), |world, builds| {
            loop {
                world.settle(self, builds);
                let selected: Ids = world.steps.keys().filter(|id| wanted(id)).cloned().collect();
                let woke = world.wake(&selected)
                    || world.wake(&possible_providers(world, &selected))
                    || world.wake(&last_resort(world, &selected))
                    || ((selected.is_empty() || !stops_at_first) && world.wake(&self.possible_emitters(world, true)));
                if !woke {
                    return selected;
                }
            }
        })
    }

    /// Finds every producer, rendering only the releases that might emit more.
    pub fn list(&self, revision: Arc<Revision>, cluster: Arc<Cluster>) -> Rendering {
        self.render_alone(World::new(revision, cluster, false), |world, builds| {
            world.settle(self, builds);
            while world.wake(&self.possible_emitters(world, true)) {
                world.settle(self, builds);
            }
            world.steps.keys().cloned().collect()
        })
    }

    /// `settle` runs the steps that are needed, and gives those that are selected.
    fn render_alone(&self, mut world: World, settle: impl FnOnce(&mut World, &Builds) -> Ids) -> Rendering {
        let (revision, cluster) = (world.revision.clone(), world.cluster.clone());
        let selected = Builds::with_cluster(self, &revision, &cluster.entry, |builds| settle(&mut world, builds));
        Rendering::alone(world, selected)
    }

    /// Renders the base and the head. A step that is the same in both is run once, or not at all.
    pub fn compare(&self, change: &Change) -> (Rendering, Rendering) {
        let entry = change.base_cluster.as_ref().map_or("", |cluster| &cluster.entry);
        Builds::with_cluster(self, &change.base, entry, |builds| self.settle_both(change, builds))
    }

    fn settle_both(&self, change: &Change, builds: &Builds) -> (Rendering, Rendering) {
        let world = |revision: &Arc<Revision>, cluster: &Option<Arc<Cluster>>| {
            let world = World::new(
                revision.clone(),
                cluster.clone().unwrap_or_default(),
                change.coverage == Coverage::Everything,
            );
            if cluster.is_some() { world } else { world.emptied() }
        };
        let (mut base, mut head) =
            (world(&change.base, &change.base_cluster), world(&change.head, &change.head_cluster));
        loop {
            base.settle(self, builds);
            head.follow(&base);
            head.settle(self, builds);
            let selected = self.selected(&base, &head, change.coverage);
            let mut wake = |find: &dyn Fn(&World, &World) -> Ids| {
                let ids = &find(&base, &head) | &find(&head, &base);
                base.wake(&ids) | head.wake(&ids)
            };
            let wanted: Ids =
                selected.iter().filter(|id| id.kind != "HelmRelease" || (change.wanted)(id)).cloned().collect();
            let woke = wake(&|_, _| wanted.clone())
                || wake(&|world, _| possible_providers(world, &wanted))
                || wake(&|world, _| last_resort(world, &wanted))
                || wake(&|world, other| match dependencies::has_new_gap(world, other) {
                    true => self.possible_emitters(world, true),
                    false => Ids::new(),
                })
                || wake(&|world, other| {
                    let may_have_hidden_reader = different_inputs(world, other).next().is_some()
                        || !change.base.has_same_ignore_rules
                        || self
                            .unread(change.base.changed_files(), [world, other])
                            .iter()
                            .any(|file| could_be_read(file, world));
                    match may_have_hidden_reader || !change.base.changed_files().is_empty() {
                        true => self.possible_emitters(world, may_have_hidden_reader),
                        false => Ids::new(),
                    }
                });
            if !woke {
                return Rendering::pair(self, base, head, selected, change);
            }
            // The head's downloads overlap with the base's.
            head.prepare(self);
        }
    }

    /// What a step reads of the repository. For a sleeping release, this loads its chart if that is local.
    pub(super) fn footprint(&self, world: &World, step: &Step) -> Option<Arc<Footprint>> {
        let task = step.work.task.as_ref().ok().filter(|task| task.local_source().is_some())?;
        match (&step.run, task) {
            (Some(run), _) => run.footprint.clone(),
            (None, Task::Release(release)) => self.chart_footprint(&release.chart, world),
            (None, _) => None,
        }
    }

    fn selected(&self, base: &World, head: &World, coverage: Coverage) -> Ids {
        let inputs = LazyCell::new(|| Vec::from_iter(different_inputs(base, head).chain(different_inputs(head, base))));
        let has_sleepers = base.sleepers().chain(head.sleepers()).next().is_some();
        let is_same = |id: &ObjectId, old: &Step, new: &Step| match (&old.run, &new.run) {
            _ if old.work != new.work => false,
            // It has no task to compare, and would have one if a sleeping step provided what it lacks.
            _ if has_sleepers && old.is_stuck() => {
                let could_use =
                    |input: &&ObjectId| input.namespace == id.namespace || old.lookups.asked.contains(input);
                old.declaration.value == new.declaration.value
                    && !inputs.iter().any(could_use)
                    && self.chart_reads_alike(id, old, base, head)
            }
            // A suspended step keeps the base's run, whatever has become of its files.
            (Some(before), Some(after)) if !new.is_suspended() => Arc::ptr_eq(before, after),
            _ => self.reads_alike(&old.work, self.footprint(base, old).as_deref(), &head.revision),
        };
        let mut selected = Ids::new();
        for (id, old) in &base.steps {
            selected.extend(head.steps.get(id).filter(|new| !is_same(id, old, new)).map(|_| id.clone()));
        }
        // What is missing only because its parent fails on the other side is withheld, so it need not be rendered.
        for (world, other) in [(base, head), (head, base)] {
            let is_withheld =
                |id| world.lineage(id).any(|ancestor| other.steps.get(ancestor).is_some_and(Step::has_failed));
            let is_wanted = |id| coverage == Coverage::ChangedAndSiblings || !is_withheld(id);
            selected.extend(world.steps.keys().filter(|id| !other.steps.contains_key(*id) && is_wanted(id)).cloned());
        }
        if coverage == Coverage::ChangedAndSiblings {
            let owners: HashSet<_> =
                selected.iter().filter(|id| !self.changed_files(id, head, base).is_empty()).cloned().collect();
            let is_sibling = |step: &Step| step.parent.as_ref().is_some_and(|parent| owners.contains(parent));
            selected.extend(
                head.steps
                    .iter()
                    .filter(|(id, step)| id.kind == "HelmRelease" && is_sibling(step))
                    .map(|(id, _)| id.clone()),
            );
        }
        selected
    }

    /// Whether a release that cannot be planned as a whole would at least load the same chart on both sides.
    fn chart_reads_alike(&self, id: &ObjectId, step: &Step, base: &World, head: &World) -> bool {
        let mut inputs = Inputs { world: base, renderer: self, alters_secrets: false, lookups: Default::default() };
        let plan = ChartPlan::of_release(id, &step.declaration.value["spec"], &mut inputs);
        let Some(chart) = plan.ok().filter(|chart| chart.source.is_local()) else { return true };
        let [old, new] = [base, head].map(|world| self.chart_footprint(&chart, world));
        old.as_ref().map(Arc::as_ptr) == new.as_ref().map(Arc::as_ptr)
    }

    fn chart_footprint(&self, chart: &ChartPlan, world: &World) -> Option<Arc<Footprint>> {
        let mut context = self.context(&world.revision);
        _ = chart.load_local(&mut context);
        context.footprint
    }

    /// The files that the step reads in `world` and that differ in `other`.
    pub(super) fn changed_files(&self, id: &ObjectId, world: &World, other: &World) -> Vec<forelook_yaml::Str> {
        let differences = || {
            let step = world.steps.get(id)?;
            let files = step.work.task.as_ref().ok()?.local_source()?.open(&mut self.context(&other.revision)).ok()?;
            Some(self.footprint(world, step)?.differences(&files))
        };
        differences().unwrap_or_default()
    }

    /// The changed files that no step has read.
    pub(super) fn unread<'f>(&self, changed: &'f [String], worlds: [&World; 2]) -> Vec<&'f str> {
        // An ignore file is read by a source, on behalf of all its steps.
        let mut unread: BTreeSet<&str> =
            changed.iter().map(String::as_str).filter(|file| path::file_name(file) != ".sourceignore").collect();
        let names: HashSet<&str> = changed.iter().map(|file| path::file_name(file)).collect();
        for (world, step) in worlds.into_iter().flat_map(|world| world.steps.values().map(move |step| (world, step))) {
            let Some(footprint) = self.footprint(world, step).filter(|_| !unread.is_empty()) else { continue };
            for file in footprint.reads.files().filter(|file| names.contains(path::file_name(file))) {
                unread.remove(footprint.files.origin(file).as_str());
            }
        }
        unread.into_iter().collect()
    }

    /// The changed files that a failed Kustomization might have led to: those in its directory and, if it seems to
    /// declare others, those that nothing has read.
    pub(super) fn out_of_sight(&self, world: &World, step: &Step, unread: &[String]) -> Vec<forelook_yaml::Str> {
        let directory = step.work.task.as_ref().ok().and_then(Task::built_directory).filter(|_| step.has_failed());
        let Some(directory) = directory else { return Vec::new() };
        let is_parent = LazyCell::new(|| {
            let declares = |files: &Files, file: &str| discovery::paths_in(files, file).next().is_some();
            let footprint = self.footprint(world, step);
            directory == world.cluster.entry
                || footprint.is_some_and(|it| it.reads.files().any(|file| declares(&it.files, file)))
        });
        let is_beyond = |file: &&String| {
            (path::contains(directory, file) || (unread.binary_search(file).is_ok() && *is_parent))
                && could_be_read(file, world)
        };
        world.revision.changed_files().iter().filter(is_beyond).map(|file| file.as_str().into()).collect()
    }

    /// The sleeping steps that might emit Flux objects. Without `may_fetch`, only by what the repository shows.
    fn possible_emitters(&self, world: &World, may_fetch: bool) -> Ids {
        let sleepers: Vec<_> = world.sleepers().filter(|(_, step)| !step.is_suspended()).collect();
        let might_emit = |step: &Step| match &step.work.task {
            Ok(Task::Release(release)) => {
                release.might_emit_flux_objects(&mut self.context(&world.revision), may_fetch)
            }
            Ok(_) => may_fetch,
            Err(_) => false,
        };
        let verdicts = match may_fetch {
            true => self.when_fetched(&sleepers.iter().map(|(_, step)| &step.work).collect::<Vec<_>>(), |index| {
                might_emit(sleepers[index].1)
            }),
            false => sleepers.iter().map(|(_, step)| might_emit(step)).collect(),
        };
        sleepers.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict).map(|((id, _), _)| id.clone()).collect()
    }
}

/// The selected steps, and every step that their specs and inputs come from.
fn feeding<'w>(world: &'w World, selected: &'w Ids) -> Vec<&'w Step> {
    let mut seen: HashSet<&ObjectId> = selected.iter().collect();
    let mut pending: Vec<&ObjectId> = selected.iter().collect();
    let mut steps = Vec::new();
    while let Some(id) = pending.pop() {
        let Some(step) = world.steps.get(id) else { continue };
        let providers = step.lookups.asked.iter().flat_map(|asked| world.providers(asked));
        pending.extend(providers.chain(&step.parent).filter(|id| seen.insert(id)));
        steps.push(step);
    }
    steps
}

/// The sleeping steps that target a namespace in which an input is lacking.
fn possible_providers(world: &World, selected: &Ids) -> Ids {
    let steps = feeding(world, selected);
    let absent = steps.iter().flat_map(|step| &step.lookups.absent).map(|(id, _)| id);
    let listed = steps.iter().flat_map(|step| &step.lookups.asked).filter(|id| id.name.is_empty());
    let namespaces: HashSet<&str> = absent.chain(listed).map(|id| id.namespace.as_str()).collect();
    let is_candidate = |id: &ObjectId, step: &Step| {
        namespaces.contains(kinds::text_or(&step.declaration.value["spec"]["targetNamespace"], &id.namespace))
    };
    world.sleepers().filter(|(id, step)| is_candidate(id, step)).map(|(id, _)| id.clone()).collect()
}

/// Every sleeping step, if a selected one is about to fail for want of an input.
fn last_resort(world: &World, selected: &Ids) -> Ids {
    let is_failing = feeding(world, selected).iter().any(|step| step.is_stuck());
    world.sleepers().filter(|_| is_failing).map(|(id, _)| id.clone()).collect()
}

/// The sources, ConfigMaps and Secrets of `world` that `other` lacks or has otherwise.
fn different_inputs<'w>(world: &'w World, other: &'w World) -> impl Iterator<Item = &'w ObjectId> {
    let differs = |(id, provided): &(&ObjectId, &Provided)| {
        kinds::is_input(id) && other.index.get(id).is_none_or(|other| other.object.value != provided.object.value)
    };
    world.index.iter().filter(differs).map(|(id, _)| id)
}

/// Whether a Kustomization or chart that has not come to light could read `file`.
fn could_be_read(file: &str, world: &World) -> bool {
    let files: &Files = &world.revision.files;
    let is_yaml = [".yaml", ".yml", ".json"].iter().any(|extension| file.ends_with(extension));
    let is_manifest = is_yaml && files.read(file).is_ok_and(|bytes| memchr::memmem::find(&bytes, b"kind").is_some());
    let mut directories = path::ancestors(file).skip(1);
    let has_reader = |directory: &str| {
        let mut markers = forelook_kustomize::FILE_NAMES.iter().chain(&["Chart.yaml"]);
        markers.any(|name| files.kind(&path::child(directory, name)) == Ok(Some(Kind::File)))
    };
    is_manifest || (!file.ends_with(".md") && directories.any(has_reader))
}

impl World {
    /// The steps that provide what a lookup asked for.
    pub(super) fn providers<'w>(&'w self, asked: &ObjectId) -> Vec<&'w ObjectId> {
        match asked.name.is_empty() {
            true => self.index.matching(asked).map(|(_, provided)| &provided.by).collect(),
            false => self.index.get(asked).map(|provided| &provided.by).into_iter().collect(),
        }
    }
}
