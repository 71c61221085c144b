//! What a plan has learnt from the cluster, beyond the objects that it compares.

use std::collections::BTreeMap;

use forelook_object::ObjectId;

use crate::report::{Consequence, Problem, ProblemClass};

/// Its text is shown as given, so it must hold no secret. Identities are as [`public_id`](crate::public_id) gives them.
#[derive(Debug, Clone, Default)]
pub struct Observed {
    /// The two sides differ by what was amiss before the change under review.
    pub is_drift: bool,
    pub consequences: Vec<Consequence>,
    /// Why an object's change will not be made.
    pub caveats: BTreeMap<ObjectId, String>,
    /// What else to say of an object's change.
    pub remarks: BTreeMap<ObjectId, String>,
    /// The objects and producers that could not be compared, each with the reason.
    pub unchecked: BTreeMap<ObjectId, String>,
    /// Secret values that live objects may hold, and that are masked wherever they are found.
    pub secrets: Vec<String>,
}

impl Observed {
    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.unchecked.iter().map(|(subject, message)| Problem {
            class: ProblemClass::NotChecked,
            subject: subject.clone(),
            message: message.clone(),
            origin: None,
            notes: Vec::new(),
            unreachable: None,
            blocks: Vec::new(),
            is_changed: true,
        })
    }
}
