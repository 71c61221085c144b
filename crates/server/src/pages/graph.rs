//! A picture of Links: each group of Units that are joined, with what depends on the left.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;

use super::parts::visible;
use super::unit_path;

const HEIGHT: usize = 24;
const ROW: usize = HEIGHT + 6;
const GROUP_GAP: usize = 12;
const COLUMN_GAP: usize = 64;
/// Labels are in a monospaced font, so that their width is known here.
const TEN_CHARACTERS: usize = 73;
const PADDING: usize = 9;
const MAX_LABEL: usize = 44;
/// A longer chain, or a cycle, shares the last column.
const LAST_COLUMN: usize = 5;

#[derive(Template)]
#[template(path = "graph.html")]
pub struct Graph {
    width: usize,
    height: usize,
    /// From left to right, so that a line passes behind the Units that it skips.
    nodes: Vec<Node>,
}

struct Node {
    name: String,
    label: String,
    href: String,
    x: usize,
    y: usize,
    width: usize,
    has_conflicts: bool,
    /// The Links from it, each as an SVG path and in words.
    edges: Vec<(String, String)>,
}

/// The end of a name tells its Units apart as much as the start does.
fn shortened(name: &str) -> String {
    let all = Vec::from_iter(name.chars());
    if all.len() <= MAX_LABEL {
        return name.into();
    }
    all[..MAX_LABEL / 2 - 1].iter().chain(&['…']).chain(&all[all.len() - MAX_LABEL / 2..]).collect()
}

impl Graph {
    /// Each Link is two slugs and a reason. `None` if there is none.
    pub fn new<'l>(
        space: &str,
        links: impl Iterator<Item = [&'l str; 3]>,
        conflicted: &BTreeSet<String>,
    ) -> Option<Self> {
        let links = Vec::from_iter(links);
        // By name, the first name of its group, and its column.
        let mut places = BTreeMap::from_iter(links.iter().flat_map(|link| &link[..2]).map(|name| (*name, (*name, 0))));
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for [from, to, _] in &links {
                let (group, column) = (places[from].0.min(places[to].0), places[from].1);
                let new = [(from, (group, column)), (to, (group, places[to].1.max(column + 1).min(LAST_COLUMN)))];
                new.into_iter().for_each(|(name, place)| has_moved |= places.insert(name, place) != Some(place));
            }
        }
        let mut order = Vec::from_iter(places.iter().map(|(name, (group, column))| (*group, *column, *name)));
        order.sort();
        let mut widths = [0; LAST_COLUMN + 1];
        for (_, column, name) in &order {
            let characters = shortened(&visible(name)).chars().count();
            widths[*column] = widths[*column].max(characters * TEN_CHARACTERS / 10 + 2 * PADDING);
        }
        let (mut boxes, mut top) = (BTreeMap::<&str, [usize; 3]>::new(), 1);
        for group in order.chunk_by_mut(|a, b| a.0 == b.0) {
            let rows = group.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max()?;
            for column in group.chunk_by_mut(|a, b| a.1 == b.1) {
                // Fewer lines cross if a Unit is near those that depend on it.
                column.sort_by_cached_key(|(_, _, name)| {
                    let sources = links.iter().filter(|link| link[1] == *name).filter_map(|link| boxes.get(link[0]));
                    sources.clone().map(|[_, y, _]| y).sum::<usize>().checked_div(sources.count())
                });
                let first = top + (rows - column.len()) * ROW / 2;
                for (row, (_, at, name)) in column.iter().enumerate() {
                    let x: usize =
                        widths[..*at].iter().filter(|width| **width > 0).map(|width| width + COLUMN_GAP).sum();
                    boxes.insert(name, [1 + x, first + row * ROW, widths[*at]]);
                }
            }
            top += rows * ROW + GROUP_GAP;
        }
        let edge = |[from, to, reason]: &[&str; 3]| {
            let ([x1, y1, width], [x2, y2, _], bend) = (boxes[from], boxes[to], COLUMN_GAP / 2);
            let (x1, y1, y2) = (x1 + width, y1 + HEIGHT / 2, y2 + HEIGHT / 2);
            (
                format!("M{x1} {y1}C{} {y1} {} {y2} {x2} {y2}", x1 + bend, x2.saturating_sub(bend)),
                visible(&format!("{from} → {to} {reason}")),
            )
        };
        let node = |(name, &[x, y, width]): (&&str, &[usize; 3])| {
            let (shown, edges) = (visible(name), links.iter().filter(|link| link[0] == *name).map(edge).collect());
            let (label, href) = (shortened(&shown), unit_path(space, name));
            Node { label, name: shown, href, x, y, width, has_conflicts: conflicted.contains(*name), edges }
        };
        let mut nodes = Vec::from_iter(boxes.iter().map(node));
        nodes.sort_by_key(|node| (node.x, node.y));
        let width = nodes.iter().map(|node| node.x + node.width + 1).max()?;
        Some(Self { width, height: top - GROUP_GAP, nodes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_units_share_a_place_even_in_a_cycle() {
        let links = [["a", "b", ""], ["b", "c", ""], ["a", "c", ""], ["x", "y", ""], ["y", "x", ""]];
        let graph = Graph::new("s", links.into_iter(), &BTreeSet::new()).unwrap();
        let left_of = |name| graph.nodes.iter().find(|node| node.name == name).unwrap().x;
        assert!(left_of("a") < left_of("b") && left_of("b") < left_of("c"));
        assert_eq!(BTreeSet::from_iter(graph.nodes.iter().map(|node| (node.x, node.y))).len(), 5);
        assert!(Graph::new("s", [].into_iter(), &BTreeSet::new()).is_none());
    }
}
