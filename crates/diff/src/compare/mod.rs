//! From the producers of two revisions to a report.

pub mod crd;
pub mod delta;
pub mod noise;
pub mod normalise;
mod observed;
mod pairing;
mod problems;
pub mod roster;

use std::collections::{BTreeMap, BTreeSet};

use delta::Delta;
use forelook_object::{ObjectId, Origin, Producer, images};
pub use observed::Observed;
use pairing::Pair;
use problems::Triage;
use roster::{Entry, Roster, is_same, of_kind, shown_id};

use crate::mask::{Credentials, mask};
use crate::report::{ClusterReport, Group, Status};
use crate::{Options, Report, rules};

/// Every producer of a cluster on both sides. A side is empty if the cluster is added or removed.
#[derive(Debug, Clone, Default)]
pub struct Cluster {
    pub name: String,
    pub base: Vec<Producer>,
    pub head: Vec<Producer>,
    /// The objects by which the base follows the repository.
    pub bootstrap: Vec<ObjectId>,
    /// For a plan, whose base is the live cluster.
    pub observed: Observed,
}

/// Compares the two sides of each cluster. The cost follows what differs between them.
pub fn compare(clusters: &[Cluster], options: &Options) -> Report {
    let mut clusters: Vec<_> = clusters.iter().map(|cluster| compare_cluster(cluster, options)).collect();
    clusters.sort_by(|a, b| (a.is_drift, &a.name).cmp(&(b.is_drift, &b.name)));
    Report { context: options.context.clone(), fail_on: options.fail_on.clone(), clusters }
}

fn compare_cluster(cluster: &Cluster, options: &Options) -> ClusterReport {
    let roster = Roster::new(cluster);
    let is_wanted = |producer: &Producer| options.producers.matches(&producer.id);
    let (mut compared, mut withheld): (Vec<_>, Vec<_>) = roster.entries.iter().partition(|it| it.is_comparable());
    let pairs = pairing::pair(&compared);
    compared.retain(|entry| is_wanted(entry.latest));
    withheld.retain(|entry| is_wanted(entry.latest));

    let mut groups = Groups { roster: &roster, by_parent: BTreeMap::new() };
    let changed_objects = pairs.iter().flatten().flatten().map(|placed| &placed.id).collect();
    let triage = Triage { roster: &roster, changed_objects };
    let mut problems = triage.problems(withheld.iter().copied());
    problems.extend(cluster.observed.problems());
    withheld.iter().for_each(|entry| groups.of(entry.latest).suppression = Some(triage.suppression(entry)));
    drop(triage);

    let wanted = pairs.into_iter().filter(|pair| pair.iter().flatten().any(|placed| is_wanted(placed.producer)));
    let mut deltas = mask_all(wanted, &roster, &cluster.observed.secrets, options);
    deltas.iter_mut().for_each(|delta| delta.caveat = cluster.observed.caveats.get(&delta.id).cloned());
    let findings = rules::examine(&roster, &compared, &mut deltas, cluster, options);
    for delta in deltas.iter().filter(|delta| options.lists_kind(&delta.id.kind)) {
        let group = groups.of(delta.latest.producer);
        match delta.to_change(options) {
            Some(mut change) => {
                change.summary.extend(cluster.observed.remarks.get(&delta.id).cloned());
                group.changes.push(change);
            }
            None => group.folded.push(delta.id.clone()),
        }
    }
    findings.charts.into_iter().for_each(|(release, chart)| groups.of(release).chart = Some(chart));
    findings.restarts.into_iter().for_each(|(producer, restart)| groups.of(producer).restarts.push(restart));

    let [removed_images, added_images] = image_changes(&compared, &deltas);
    let unaffected = roster.unaffected.iter().filter(|id| options.producers.matches(id));
    let (releases, others): (Vec<&ObjectId>, Vec<_>) = unaffected.partition(|id| id.kind == "HelmRelease");
    ClusterReport {
        name: cluster.name.clone(),
        is_drift: cluster.observed.is_drift,
        status: Status::of(!cluster.base.is_empty(), !cluster.head.is_empty()),
        groups: groups.in_order_of(if options.context.is_plan { &cluster.head } else { &[] }),
        consequences: findings.consequences,
        versions: findings.versions,
        problems,
        added_images,
        removed_images,
        unaffected: [releases.len(), others.len()],
    }
}

/// Masks each pair with the credentials that it could repeat: those in the Secrets of its own producer or, if it
/// declares a producer, of that one. These are rendered whenever it changes, unlike those of other producers.
fn mask_all<'c>(
    pairs: impl Iterator<Item = Pair<'c>>,
    roster: &Roster<'c>,
    secrets: &[String],
    options: &Options,
) -> Vec<Delta<'c>> {
    let everywhere = Credentials::anywhere(secrets);
    let mut known: BTreeMap<Vec<&ObjectId>, Credentials> = BTreeMap::new();
    let mut deltas = Vec::new();
    for pair in pairs {
        let specs = pair.each_ref().map(|side| side.as_ref().map(|placed| &placed.object.value["spec"]));
        let mut owners = Vec::new();
        for placed in pair.iter().flatten() {
            let declared = roster.head.producer(&placed.id).or(roster.base.producer(&placed.id));
            owners.push(&declared.filter(|_| specs[0] != specs[1]).unwrap_or(placed.producer).id);
        }
        let credentials = known.entry(owners).or_insert_with_key(|owners| {
            let producers = owners.iter().flat_map(|id| [roster.base.producer(id), roster.head.producer(id)]).flatten();
            Credentials::of(producers.flat_map(|producer| of_kind(producer, "Secret"))).and(&everywhere)
        });
        deltas.extend(Delta::new(pair, credentials, options));
    }
    deltas.sort_by(|a, b| (&a.latest.producer.id, &a.id).cmp(&(&b.latest.producer.id, &b.id)));
    deltas
}

/// The images that only the base and that only the head has, among the producers that differ.
fn image_changes(entries: &[&Entry], deltas: &[Delta]) -> [BTreeSet<String>; 2] {
    [0, 1].map(|side| {
        let on = |side: usize| deltas.iter().filter_map(move |it| it.objects[side].as_deref()).flat_map(images);
        let mut only_here: BTreeSet<&str> = on(side).collect();
        let others = entries.iter().filter_map(|entry| entry.sides[1 - side]).flat_map(|it| it.objects.iter());
        for object in others {
            if only_here.is_empty() {
                break;
            }
            images(&object.value).iter().for_each(|image| _ = only_here.remove(image));
        }
        only_here.into_iter().map(String::from).collect()
    })
}

struct Groups<'r, 'c> {
    roster: &'r Roster<'c>,
    by_parent: BTreeMap<&'c ObjectId, Group>,
}

impl<'c> Groups<'_, 'c> {
    /// Those of the producers that are removed come last.
    fn in_order_of(mut self, producers: &[Producer]) -> Vec<Group> {
        let mut groups: Vec<_> = producers.iter().filter_map(|producer| self.by_parent.remove(&producer.id)).collect();
        groups.extend(self.by_parent.into_values());
        groups
    }

    fn of(&mut self, producer: &'c Producer) -> &mut Group {
        let roster = self.roster;
        self.by_parent.entry(&producer.id).or_insert_with(|| {
            let [base, head] = [&roster.base, &roster.head].map(|revision| revision.producer(&producer.id));
            let is_hidden = || {
                let position = roster.entries.binary_search_by_key(&&producer.id, |entry| &entry.latest.id);
                position.is_ok_and(|index| roster.entries[index].hidden_by.is_some())
            };
            let latest = head.unwrap_or(producer);
            Group {
                parent: shown_id(latest),
                path: mask(&latest.declaration)["spec"]["path"].text().into(),
                status: if is_hidden() { Status::Changed } else { Status::of(base.is_some(), head.is_some()) },
                chart: None,
                causes: causes(base, head),
                changes: Vec::new(),
                folded: Vec::new(),
                restarts: Vec::new(),
                suppression: None,
            }
        })
    }
}

/// The changed files that a producer reads or, failing those, its own declaration if that differs.
fn causes(base: Option<&Producer>, head: Option<&Producer>) -> Vec<Origin> {
    let Some((old, new)) = base.zip(head) else {
        return base.or(head).and_then(|producer| producer.declaration.origin.clone()).into_iter().collect();
    };
    let files: BTreeSet<_> = old.changed_files.iter().chain(&new.changed_files).collect();
    let mut causes: Vec<_> = files.into_iter().map(|file| Origin { file: file.clone(), line: None }).collect();
    if causes.is_empty() && !is_same(&old.declaration, &new.declaration) {
        causes.extend(new.declaration.origin.clone());
    }
    causes
}
