//! `merge` and `mergeOverwrite`, as the mergo library does them.
//!
//! Nothing is copied: a map taken from a source is shared with it, and a later source changes both.

use crate::limits::Walk;
use crate::{Context, Dict, Error, Rest, Value};

pub(super) fn merge_all(
    context: &mut Context,
    target: &Dict,
    sources: Rest<&Dict>,
    overwrite: bool,
) -> Result<Dict, Error> {
    let mut target = target.clone();
    for source in sources {
        if target.is_nil() && !source.is_nil() {
            target = Dict::new();
        }
        merge(context, &target, source, overwrite, &Walk::default())?;
    }
    Ok(target)
}

fn merge(context: &mut Context, target: &Dict, source: &Dict, overwrite: bool, walk: &Walk) -> Result<(), Error> {
    let _level = walk.enter()?;
    if target.is_nil() || target.is_same(source) {
        return Ok(());
    }
    context.budget.spend(source.len())?;
    let mut added = 0;
    for (key, incoming) in source.entries() {
        let current = target.get(key.as_bytes()).unwrap_or_default();
        let takes_incoming = match (&current, &incoming) {
            (_, Value::Nil) => overwrite,
            (Value::Dict(current), Value::Dict(incoming)) => {
                merge(context, current, incoming, overwrite, walk)?;
                current.is_empty()
            }
            // `false`, `0` and `""` count as not set.
            _ => overwrite || !current.is_true(),
        };
        added += usize::from(takes_incoming && target.insert(key, incoming));
    }
    context.budget.account_nodes(&target.clone().into(), added)
}
