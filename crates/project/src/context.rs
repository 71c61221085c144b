//! What the Manifests of one render share.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use forelook_object::{Failure, Producer, State};
use forelook_render::Warning;
use forelook_render::parts::Charts;
use forelook_source::Sources;

use crate::document::Field;
use crate::{Options, Rendering};

pub(crate) struct Context<'c> {
    pub sources: &'c Sources,
    pub options: &'c Options<'c>,
    pub charts: Charts,
    remarks: Mutex<Remarks>,
}

/// Sets, so that the order of threads never shows. Nothing in them may depend on a secret.
#[derive(Default)]
pub(crate) struct Remarks {
    pub warnings: BTreeSet<Warning>,
    pub resolved: BTreeSet<String>,
    pub assumptions: BTreeSet<String>,
    /// Places in [`Options::vars`].
    pub used_vars: BTreeSet<usize>,
    /// The one exception: it goes only to what masks these values.
    pub secrets: BTreeSet<String>,
}

impl<'c> Context<'c> {
    pub fn new(sources: &'c Sources, options: &'c Options<'c>) -> Self {
        Self { sources, options, charts: Charts::default(), remarks: Mutex::default() }
    }

    pub fn remarks(&self) -> MutexGuard<'_, Remarks> {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn warn(&self, code: &'static str, Failure { message, origin, .. }: Failure) {
        self.remarks().warnings.insert(Warning { origin, ..Warning::new(code, message) });
    }

    /// Checks that `field` is a map. tazuna passes over keys that it does not know, so they are only warned of.
    pub fn expect_keys(&self, field: &Field, known: &str) -> Result<(), Failure> {
        for unknown in field.keys_but(&[known])? {
            self.warn("UnknownKey", unknown.problem("is not a known key, and is ignored"));
        }
        Ok(())
    }

    pub fn into_rendering(self, producers: Vec<Producer>) -> Rendering {
        let Remarks { mut warnings, resolved, assumptions, used_vars, secrets } = std::mem::take(&mut *self.remarks());
        let is_complete = producers.iter().all(|producer| producer.state == State::Rendered);
        // It goes unnamed, since what looks like a name may be a misplaced value.
        let unused = (0..self.options.vars.len()).filter(|index| is_complete && !used_vars.contains(index));
        warnings.extend(unused.map(|index| {
            let message = format!("--var number {} sets no var that a selected Manifest takes from outside", index + 1);
            Warning::new("UnusedVar", message)
        }));
        Rendering {
            producers,
            warnings: Vec::from_iter(warnings),
            resolved,
            assumptions: Vec::from_iter(assumptions),
            secrets: Vec::from_iter(secrets),
        }
    }
}
