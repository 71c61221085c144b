//! The difference between two sequences, such as lines or list items.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// A stretch of both sequences in which they are equal, or in which one replaces the other.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub is_equal: bool,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Runs that cover both sequences, alternately equal and not.
pub fn runs<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, old, new) = operation.as_tag_tuple();
        let is_equal = tag == DiffTag::Equal;
        let (old_start, new_start) = runs.last().map_or((0, 0), |last| (last.old.end, last.new.end));
        let (old_end, new_end) = (old_start + old.len(), new_start + new.len());
        match runs.last_mut() {
            Some(last) if last.is_equal == is_equal => (last.old.end, last.new.end) = (old_end, new_end),
            _ => runs.push(Run { is_equal, old: old_start..old_end, new: new_start..new_end }),
        }
    }
    runs
}
