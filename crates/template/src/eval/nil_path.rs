//! Works out, once a render has failed, which path of its data was nil.

use std::collections::VecDeque;

use super::field::names;
use super::{Evaluator, Frame};
use crate::syntax::{Expr, Kind};
use crate::{Dict, Value};

/// Bounds the search, for data that holds one list many times over.
const MAX_VISITED: usize = 100_000;

impl Evaluator<'_> {
    /// The first nil on the way along a chain of fields, named from the root whatever dot or variable it starts at.
    #[cold]
    pub(super) fn nil_path(&self, expr: &Expr, frame: &Frame) -> Option<String> {
        let Kind::Fields(slot, span) = expr.kind else { return None };
        let mut value = slot.map_or(frame.dot, |slot| &self.variables[frame.first_variable + slot as usize]).clone();
        for name in names(frame.source, span) {
            let dict =
                value.as_dict().filter(|dict| super::field::find_method(dict.go_type().methods, name).is_none())?;
            match dict.get(name).filter(|next| !next.is_nil()) {
                Some(next) => value = next,
                None => return Some(format!("{}.{}", path_to(&self.root, dict)?, String::from_utf8_lossy(name))),
            }
        }
        None
    }
}

/// The shortest path from `root` to the map.
fn path_to(root: &Value, wanted: &Dict) -> Option<String> {
    let mut seen = foldhash::HashSet::default();
    let mut queue = VecDeque::from([(root.clone(), String::new())]);
    let mut visited = 0;
    while let Some((value, path)) = queue.pop_front().filter(|_| visited < MAX_VISITED) {
        let children: Vec<_> = match &value {
            Value::Dict(dict) if dict.is_same(wanted) => return Some(path),
            // The wanted map has been looked at, so it is not inside one that has not.
            Value::Dict(dict) if dict.as_frozen().is_none() && seen.insert(dict.address()) => {
                dict.unrecorded_entries().into_iter().map(|(key, child)| (format!(".{key}"), child)).collect()
            }
            Value::List(list) => list.iter().enumerate().map(|(at, item)| (format!("[{at}]"), item.clone())).collect(),
            _ => continue,
        };
        visited += children.len() + path.len() / 16;
        let containers = children.into_iter().filter(|(_, child)| matches!(child, Value::Dict(_) | Value::List(_)));
        queue.extend(containers.map(|(step, child)| (child, format!("{path}{step}"))));
    }
    None
}
