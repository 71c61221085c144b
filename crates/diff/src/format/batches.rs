//! Says once what happens to many objects alike, so that the exceptions stand out.

use std::collections::BTreeMap;

use forelook_object::ObjectId;

use super::view::{Section, notes};
use super::words::{count, short_kind};
use crate::align::content_hash;
use crate::report::{Change, Restart, Status};

/// Fewer read better in their own places.
const SMALLEST_BATCH: usize = 3;

/// Objects of one kind that get the same edit, or releases whose new chart has nothing else to show.
pub struct Batch<'r> {
    pub members: Vec<&'r ObjectId>,
    pub clusters: Vec<&'r str>,
    /// The change of the first member, which stands for all.
    pub change: Option<(&'r Change, Option<&'r Restart>)>,
    /// What the members' producers have in common.
    pub reason: String,
    relabelled: usize,
}

impl Batch<'_> {
    /// Such as `25 Deployments`.
    pub fn title(&self) -> String {
        let kind = short_kind(&self.members[0].kind);
        let plural = match kind.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
            _ => format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" }),
        };
        format!("{} {plural}", self.members.len())
    }

    pub fn names(&self) -> Vec<String> {
        self.members.iter().map(|member| member.qualified_name()).collect()
    }

    pub fn remark(&self) -> Option<String> {
        (self.relabelled > 0).then(|| format!("version labels only: {}", count(self.relabelled, "object")))
    }
}

/// The sections without what can be said in batches, and the batches.
pub fn condense<'r>(sections: &[Section<'r>]) -> (Vec<Section<'r>>, Vec<Batch<'r>>) {
    let mut sections = sections.to_vec();
    let mut batches = take_equal_edits(&mut sections);
    batches.extend(take_quiet_releases(&mut sections));
    sections.retain(|section| !is_quiet(section) || !section.folded.is_empty() || section.group.chart.is_some());
    (sections, batches)
}

fn is_quiet(section: &Section) -> bool {
    section.changes.is_empty() && section.restarts.is_empty() && section.suppression.is_none()
}

fn take_equal_edits<'r>(sections: &mut [Section<'r>]) -> Vec<Batch<'r>> {
    let mut candidates: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, section) in sections.iter().enumerate() {
        for &(change, restart) in section.changes.iter().filter(|(change, _)| change.status == Status::Changed) {
            let edits = change.fields.iter().map(|it| (&it.path, it.edit.sides().map(|side| side.map(content_hash))));
            let words = (notes(change, restart), &change.summary);
            let key = (&change.id.kind, &change.id.group, section.clusters.clone(), words, edits.collect::<Vec<_>>());
            candidates.entry(key).or_default().push((index, change, restart));
        }
    }
    let mut batches = Vec::new();
    let mut taken = foldhash::HashSet::default();
    for mut members in candidates.into_values() {
        let (first, change, restart) = members[0];
        members.retain(|member| member.1.fields == change.fields);
        if members.len() >= SMALLEST_BATCH {
            taken.extend(members.iter().map(|member| std::ptr::from_ref(member.1)));
            let reason = sections[first].reason();
            let is_shared = members.iter().all(|member| sections[member.0].reason() == reason);
            let mut members: Vec<_> = members.iter().map(|member| &member.1.id).collect();
            members.sort();
            batches.push(Batch {
                members,
                clusters: sections[first].clusters.clone(),
                change: Some((change, restart)),
                reason: if is_shared { reason } else { String::new() },
                relabelled: 0,
            });
        }
    }
    sections.iter_mut().for_each(|it| it.changes.retain(|(change, _)| !taken.contains(&std::ptr::from_ref(*change))));
    batches
}

fn take_quiet_releases<'r>(sections: &mut Vec<Section<'r>>) -> Vec<Batch<'r>> {
    let key = |it: &Section<'r>| Some((it.group.chart.as_ref().filter(|_| is_quiet(it))?, it.clusters.clone()));
    let mut batches = BTreeMap::new();
    for (section, (chart, clusters)) in sections.iter().filter_map(|section| Some((section, key(section)?))) {
        let batch = batches.entry((chart, clusters.clone())).or_insert_with(|| Batch {
            members: Vec::new(),
            clusters,
            change: None,
            reason: chart.to_string(),
            relabelled: 0,
        });
        batch.members.push(&section.group.parent);
        batch.relabelled += section.folded.len();
    }
    batches.retain(|_, batch| batch.members.len() >= SMALLEST_BATCH);
    sections.retain(|section| key(section).is_none_or(|key| !batches.contains_key(&key)));
    batches.into_values().collect()
}
