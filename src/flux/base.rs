//! The side that a change is compared with: a commit, or another copy of the repository.

use std::sync::Arc;

use anyhow::{Context, bail};
use forelook_render::{Revision, Warning};
use forelook_source::Sources;
use forelook_tree::Files;

use super::checkout::Checkout;
use super::merge_base;
use super::options::FluxOptions;

/// Whether a command compares with a base although none was named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    IfNamed,
    /// The default base serves if it can be had, and then has no say in the settings or the clusters.
    IfFound,
    Always,
    Never,
}

pub struct BaseSide {
    pub label: String,
    pub revision: Arc<Revision>,
    /// The base's counterpart of the directory that was asked for.
    pub(super) directory: String,
}

pub fn open(
    options: &FluxOptions,
    head: &Checkout,
    head_revision: &mut Revision,
    baseline: Baseline,
    sources: &Sources,
    warnings: &mut Vec<Warning>,
) -> anyhow::Result<Option<BaseSide>> {
    let mut side = |files: &Files, label, directory| {
        Ok(Some(BaseSide { revision: Arc::new(head_revision.base(files)?), label, directory }))
    };
    let revision = options.base.as_deref().filter(|revision| !revision.is_empty());
    let copy = options.path_orig.as_deref().filter(|copy| !copy.as_os_str().is_empty());
    match (revision, copy) {
        _ if baseline == Baseline::Never => Ok(None),
        (Some(_), Some(_)) => bail!("--base and --path-orig cannot be used together"),
        (None, None) if baseline == Baseline::IfNamed => Ok(None),
        (None, Some(copy)) => {
            let other = head.counterpart(copy).context("invalid --path-orig")?;
            let directory = if other.directory.is_empty() { head.directory.clone() } else { other.directory };
            side(&other.files, copy.display().to_string(), directory)
        }
        (_, None) => {
            let git = head
                .git
                .as_ref()
                .context("there is no base, since this is no Git repository; name another copy with --path-orig")?;
            let base = merge_base::find(git, revision, options.base_exact, sources)?;
            if base.is_head {
                let message =
                    format!("the base, {}, is HEAD itself, so only uncommitted changes are compared", base.label);
                warnings.push(Warning::new("BaseIsHead", message));
            }
            side(&head.root_in(&base.files)?, base.label, head.directory.clone())
        }
    }
}
