//! A picture of Links: each group of Units that are joined, with what depends on the left.

use std::collections::BTreeMap;

use askama::Template;

use super::parts::visible;
use super::unit_path;

const WIDTH: usize = 176;
const HEIGHT: usize = 22;
const COLUMN: usize = WIDTH + 44;
const ROW: usize = HEIGHT + 6;
const GROUP_GAP: usize = 12;
const MAX_LABEL: usize = 26;
/// A longer chain, or a cycle, shares the last column.
const LAST_COLUMN: usize = 5;

#[derive(Template)]
#[template(path = "graph.html")]
pub struct Graph {
    width: usize,
    height: usize,
    nodes: Vec<Node>,
    /// Each as an SVG path, and in words.
    edges: Vec<(String, String)>,
}

struct Node {
    name: String,
    label: String,
    href: String,
    x: usize,
    y: usize,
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
    pub fn new<'l>(space: &str, links: impl Iterator<Item = [&'l str; 3]>) -> Option<Self> {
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
        let (mut points, mut top) = (BTreeMap::new(), 1);
        for group in order.chunk_by(|a, b| a.0 == b.0) {
            let columns = Vec::from_iter(group.chunk_by(|a, b| a.1 == b.1));
            let rows = columns.iter().map(|column| column.len()).max()?;
            for column in columns {
                let first = top + (rows - column.len()) * ROW / 2;
                points.extend(
                    column.iter().enumerate().map(|(row, (_, at, name))| (*name, (1 + at * COLUMN, first + row * ROW))),
                );
            }
            top += rows * ROW + GROUP_GAP;
        }
        let edge = |[from, to, reason]: &[&str; 3]| {
            let [(x1, y1), (x2, y2)] = [from, to].map(|name| (points[name].0, points[name].1 + HEIGHT / 2));
            let (x1, bend) = (x1 + WIDTH, (COLUMN - WIDTH) / 2);
            (
                format!("M{x1} {y1}C{} {y1} {} {y2} {x2} {y2}", x1 + bend, x2.saturating_sub(bend)),
                visible(&format!("{from} → {to} {reason}")),
            )
        };
        let node = |(name, (x, y)): (&&str, &(usize, usize))| {
            let shown = visible(name);
            Node { label: shortened(&shown), name: shown, href: unit_path(space, name), x: *x, y: *y }
        };
        let width = points.values().map(|(x, _)| x + WIDTH + 1).max()?;
        Some(Self {
            width,
            height: top,
            edges: links.iter().map(edge).collect(),
            nodes: points.iter().map(node).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_units_share_a_place_even_in_a_cycle() {
        let links = [["a", "b", ""], ["b", "c", ""], ["a", "c", ""], ["x", "y", ""], ["y", "x", ""]];
        let graph = Graph::new("s", links.into_iter()).unwrap();
        assert_eq!(Vec::from_iter(graph.nodes[..3].iter().map(|node| node.x / COLUMN)), [0, 1, 2]);
        assert_eq!(std::collections::BTreeSet::from_iter(graph.nodes.iter().map(|node| (node.x, node.y))).len(), 5);
        assert!(Graph::new("s", [].into_iter()).is_none());
    }
}
