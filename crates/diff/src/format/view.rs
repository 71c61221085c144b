//! A report arranged for people: what is the same in several clusters appears once, with their names.

use std::collections::BTreeMap;

use forelook_object::{ObjectId, Origin};

use super::words::{count, short_kind, some_of};
use crate::mask::shows_marker;
use crate::report::{Change, ClusterReport, Consequence, Group, Problem, Restart, Status, Suppression, VersionChange};
use crate::{FieldChange, Report, field_changes};

const MOST_FIELDS_OF_A_RENAME: usize = 3;

/// Something that these clusters have in common.
pub struct Shared<'r, T> {
    pub item: T,
    pub clusters: Vec<&'r str>,
}

/// What one producer does alike in some clusters.
#[derive(Clone)]
pub struct Section<'r> {
    pub group: &'r Group,
    pub clusters: Vec<&'r str>,
    pub changes: Vec<(&'r Change, Option<&'r Restart>)>,
    /// The workloads that restart and are not among `changes`.
    pub restarts: Vec<&'r Restart>,
    pub folded: Vec<&'r ObjectId>,
    pub suppression: Option<&'r Suppression>,
    causes: Vec<&'r Origin>,
}

impl Section<'_> {
    /// The change of chart, or else the files that cause the rest.
    pub fn reason(&self) -> String {
        match &self.group.chart {
            Some(chart) if chart.name == self.group.parent.name => format!("chart {} → {}", chart.old, chart.new),
            Some(chart) => chart.to_string(),
            None => some_of(&self.causes, 1),
        }
    }

    /// Such as `PVC data`. The namespace is left out if it is the producer's.
    pub fn label(&self, id: &ObjectId) -> String {
        let name = if id.namespace == self.group.parent.namespace { id.name.to_string() } else { id.qualified_name() };
        format!("{} {name}", short_kind(&id.kind))
    }

    /// If an added object is much like the only removed one of its kind: a note that says so, and how they differ.
    pub fn predecessor(&self, added: &Change) -> Option<(String, Vec<FieldChange>)> {
        let only = |status| {
            let wanted = (status, &added.id.kind);
            let start = self.changes.partition_point(|(it, _)| (it.status, &it.id.kind) < wanted);
            let mut alike = self.changes[start..].iter().take_while(|(it, _)| (it.status, &it.id.kind) == wanted);
            alike.next().filter(|_| alike.next().is_none()).map(|(change, _)| *change)
        };
        let removed = only(Status::Added).and(only(Status::Removed)).filter(|_| added.status == Status::Added)?;
        let mut fields = field_changes(removed.latest(), added.latest());
        fields.retain(|field| ["metadata.name", "metadata.namespace"].iter().all(|it| field.path.below(it).is_none()));
        // The two were masked apart, so equal markers may stand for different secrets.
        (fields.len() <= MOST_FIELDS_OF_A_RENAME && !shows_marker(added.latest()))
            .then(|| (format!("same as {}{}", removed.id.name, if fields.is_empty() { "" } else { " except" }), fields))
    }

    /// The lines for everything but `changes` and `restarts`.
    pub fn remarks(&self) -> Vec<String> {
        let more = if self.changes.is_empty() { "object" } else { "more object" };
        let folded =
            (!self.folded.is_empty()).then(|| format!("version labels only: {}", count(self.folded.len(), more)));
        let withheld = self.suppression.map(|held| format!("objects not compared: {}", held.reason));
        folded.into_iter().chain(withheld).collect()
    }
}

/// What is said of a change beside its name.
pub fn notes(change: &Change, restart: Option<&Restart>) -> Vec<String> {
    let restart = restart.map(Restart::describe);
    let renamed = change.previous_name.as_ref().map(|name| format!("was {name}"));
    let moved = change.previous_parent.as_ref().map(|parent| format!("moved from {parent}"));
    [restart, renamed, moved, change.caveat.clone()].into_iter().flatten().collect()
}

#[derive(Clone, Copy)]
enum Item<'r> {
    Change(&'r Change, Option<&'r Restart>),
    Restart(&'r Restart),
    Folded(&'r ObjectId),
    Withheld(&'r Suppression),
    /// A new chart that changes no object.
    Nothing,
}

impl<'r> Item<'r> {
    fn all_of(group: &'r Group) -> Vec<Self> {
        let mut restarts: BTreeMap<_, _> = group.restarts.iter().map(|restart| (&restart.workload, restart)).collect();
        let mut items: Vec<_> = group.changes.iter().map(|it| Self::Change(it, restarts.remove(&it.id))).collect();
        items.extend(restarts.into_values().map(Self::Restart));
        items.extend(group.folded.iter().map(Self::Folded));
        items.extend(group.suppression.iter().filter(|held| held.is_changed).map(Self::Withheld));
        items.extend((items.is_empty() && group.chart.is_some()).then_some(Self::Nothing));
        items
    }

    fn id(self) -> Option<&'r ObjectId> {
        match self {
            Self::Change(Change { id, .. }, _) | Self::Restart(Restart { workload: id, .. }) | Self::Folded(id) => {
                Some(id)
            }
            Self::Withheld(_) | Self::Nothing => None,
        }
    }

    /// The same edit to objects that differ elsewhere is the same change.
    fn is_like(self, other: Self) -> bool {
        match (self, other) {
            (Self::Change(a, a_restart), Self::Change(b, b_restart)) => {
                (a.status, &a.fields, &a.summary, notes(a, a_restart))
                    == (b.status, &b.fields, &b.summary, notes(b, b_restart))
                    && (a.status != Status::Added || a.objects == b.objects)
            }
            (Self::Restart(a), Self::Restart(b)) => a == b,
            (Self::Withheld(a), Self::Withheld(b)) => a.reason == b.reason,
            (Self::Folded(_), Self::Folded(_)) | (Self::Nothing, Self::Nothing) => true,
            _ => false,
        }
    }
}

pub struct View<'r> {
    pub report: &'r Report,
    pub problems: Vec<Shared<'r, &'r Problem>>,
    pub consequences: Vec<Shared<'r, &'r Consequence>>,
    pub versions: Vec<Shared<'r, &'r VersionChange>>,
    pub sections: Vec<Section<'r>>,
}

impl<'r> View<'r> {
    pub fn new(report: &'r Report) -> Self {
        let clusters = &report.clusters;
        Self {
            report,
            problems: merge(clusters, |cluster| &cluster.problems, |it| (it.class, &it.subject), PartialEq::eq),
            consequences: merge(clusters, |cluster| &cluster.consequences, |it| *it, |_, _| true),
            versions: merge(clusters, |cluster| &cluster.versions, |it| *it, |_, _| true),
            sections: sections(clusters),
        }
    }

    /// The name under which a plan with a base has what the change under review does not cause.
    pub fn drift(&self) -> Option<&'r str> {
        self.report.clusters.iter().find(|cluster| cluster.is_drift).map(|cluster| cluster.name.as_str())
    }

    /// Such as `in east, west`, unless that is every cluster.
    pub fn scope(&self, clusters: &[&str]) -> Option<String> {
        if let Some(drift) = self.drift() {
            return (clusters == [drift]).then(|| "drift that was already there".into());
        }
        (clusters.len() < self.report.clusters.len()).then(|| format!("in {}", clusters.join(", ")))
    }
}

/// Joins what the clusters have alike, in order of `key`.
fn merge<'r, T, K: Ord, I: IntoIterator<Item = T>>(
    clusters: &'r [ClusterReport],
    items: impl Fn(&'r ClusterReport) -> I,
    key: impl Fn(&T) -> K,
    is_like: impl Fn(&T, &T) -> bool,
) -> Vec<Shared<'r, T>> {
    let mut by_key: BTreeMap<K, Vec<Shared<T>>> = BTreeMap::new();
    for cluster in clusters {
        let name = cluster.name.as_str();
        for item in items(cluster) {
            let variants = by_key.entry(key(&item)).or_default();
            match variants.iter_mut().find(|known| known.clusters.last() != Some(&name) && is_like(&known.item, &item))
            {
                Some(known) => known.clusters.push(name),
                None => variants.push(Shared { item, clusters: vec![name] }),
            }
        }
    }
    by_key.into_values().flatten().collect()
}

fn sections<'r>(clusters: &'r [ClusterReport]) -> Vec<Section<'r>> {
    let items = |cluster: &'r ClusterReport| {
        cluster.groups.iter().flat_map(|group| Item::all_of(group).into_iter().map(move |item| (group, item)))
    };
    let heading = |group: &'r Group| (group.status, &group.parent, &group.chart);
    let mut sections = BTreeMap::new();
    for shared in merge(clusters, items, |(group, item)| (heading(group), item.id()), |a, b| a.1.is_like(b.1)) {
        let Shared { item: (group, item), clusters } = shared;
        let key = (heading(group), std::cmp::Reverse(clusters.len()), clusters.clone());
        let section = sections.entry(key).or_insert_with(|| Section {
            group,
            clusters,
            changes: Vec::new(),
            restarts: Vec::new(),
            folded: Vec::new(),
            suppression: None,
            causes: group.causes.iter().collect(),
        });
        match item {
            Item::Change(change, restart) => section.changes.push((change, restart)),
            Item::Restart(restart) => section.restarts.push(restart),
            Item::Folded(id) => section.folded.push(id),
            Item::Withheld(suppression) => section.suppression = Some(suppression),
            Item::Nothing => {}
        }
    }
    let mut sections: Vec<_> = sections.into_values().collect();
    sections.iter_mut().for_each(|section| section.changes.sort_by_key(|(change, _)| change.status));
    sections
}
