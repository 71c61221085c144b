//! Drops edges until no cycle is left, in one depth-first search that keeps its own stack.

use super::Candidate;

/// How many steps along cycles each node and edge pays for. Real bundles use a fraction of one.
const BUDGET: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    /// At this depth of the path.
    Open(usize),
    /// It leads to no cycle.
    Done,
}

/// `edges` are in order of `from`. Returns the dropped ones, each with its cycle.
///
/// Very many long cycles would take quadratic time and space. So once the budget is spent, a long cycle loses the
/// edge that closes it, and only that edge's ends are reported.
pub(super) fn break_all(nodes: usize, edges: &mut Vec<Candidate>) -> Vec<(Candidate, Vec<usize>)> {
    let mut budget = BUDGET * (nodes + edges.len());
    // The edge that each node follows now. Its earlier ones were dropped, or lead to nodes that are done.
    let mut next: Vec<usize> = (0..nodes).map(|node| edges.partition_point(|edge| edge.from < node)).collect();
    let mut states = vec![State::New; nodes];
    let mut is_dropped = vec![false; edges.len()];
    let (mut broken, mut path) = (Vec::new(), Vec::new());
    // A node that is taken off the path unfinished is new again, and is always later than the root.
    for root in 0..nodes {
        if states[root] == State::New {
            states[root] = State::Open(0);
            path.push(root);
        }
        while let Some(&node) = path.last() {
            let Some(edge) = edges.get(next[node]).filter(|edge| edge.from == node) else {
                states[node] = State::Done;
                path.pop();
                continue;
            };
            match states[edge.to] {
                State::Done => next[node] += 1,
                State::New => {
                    states[edge.to] = State::Open(path.len());
                    path.push(edge.to);
                }
                State::Open(start) => {
                    let (mut weakest, mut cycle) = (path.len() - 1, vec![edge.to, node]);
                    let length = path.len() - start;
                    if length <= budget.max(BUDGET) {
                        budget = budget.saturating_sub(length);
                        weakest = (start..path.len()).min_by_key(|depth| edges[next[path[*depth]]]).unwrap_or(weakest);
                        cycle = [&path[weakest + 1..], &path[start..=weakest]].concat();
                    }
                    let dropped = &mut next[path[weakest]];
                    broken.push((edges[*dropped], cycle));
                    is_dropped[*dropped] = true;
                    *dropped += 1;
                    path.drain(weakest + 1..).for_each(|node| states[node] = State::New);
                }
            }
        }
    }
    let mut is_dropped = is_dropped.into_iter();
    edges.retain(|_| is_dropped.next() == Some(false));
    broken
}
