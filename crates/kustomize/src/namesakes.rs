//! The objects that once had one name. A base that is used under many prefixes makes many of them.

use std::cell::OnceCell;

use forelook_yaml::Str;

use crate::history::History;
use crate::resource::Resource;

type Affixes = fn(&History) -> &[Str];

const PREFIXES_AND_SUFFIXES: [Affixes; 2] = [|history| &history.prefixes, |history| &history.suffixes];

#[derive(Default)]
pub struct Namesakes {
    /// Ascending.
    pub slots: Vec<usize>,
    /// The slots in the order of their prefixes, and of their suffixes, outermost first.
    sorted: [OnceCell<Box<[usize]>>; 2],
}

impl Namesakes {
    /// The slots that may agree with `own` on prefixes and suffixes, or `None` if it has neither.
    pub fn akin_to(&self, own: &History, all: &[Resource]) -> Option<Vec<usize>> {
        let sides = PREFIXES_AND_SUFFIXES.into_iter().zip(&self.sorted).filter(|(affixes, _)| !affixes(own).is_empty());
        let runs = sides.map(|(affixes, sorted)| {
            let of = |slot: usize| affixes(&all[slot].history);
            let sorted = sorted.get_or_init(|| {
                let mut slots = Box::<[usize]>::from(&self.slots[..]);
                slots.sort_by(|&a, &b| of(a).iter().rev().cmp(of(b).iter().rev()));
                slots
            });
            agreeing_runs(sorted, of, affixes(own))
        });
        runs.min_by_key(|runs| runs.iter().map(|run| run.len()).sum::<usize>()).map(|runs| runs.concat())
    }
}

/// Those whose affixes are an outer part of `own`, and those whose affixes have `own` as theirs.
fn agreeing_runs<'s, 'a>(mut sorted: &'s [usize], of: impl Fn(usize) -> &'a [Str], own: &[Str]) -> Vec<&'s [usize]> {
    let mut runs = Vec::new();
    for (level, affix) in own.iter().rev().enumerate() {
        let at_level = |slot: usize| of(slot).iter().nth_back(level);
        runs.push(&sorted[..sorted.partition_point(|&slot| at_level(slot).is_none())]);
        let start = sorted.partition_point(|&slot| at_level(slot) < Some(affix));
        sorted = &sorted[start..sorted.partition_point(|&slot| at_level(slot) <= Some(affix))];
    }
    runs.push(sorted);
    runs
}
