//! Producers that still render after a change, and that Flux would no longer apply.
//!
//! Alone, a revision with such a gap may just rely on something made outside Git. Beside its base, the gap is new.

use std::sync::Arc;

use forelook_object::{ObjectId, State};

use super::inputs::Need;
use super::world::{Step, World};
use crate::checks::misnamed_sources;
use crate::{failure, secrecy};

pub(super) fn by_change(base: &World, head: &World) -> Vec<(ObjectId, State)> {
    let (old_aliases, new_aliases) = (misnamed_sources(base), misnamed_sources(head));
    let problem = |id: &ObjectId, step: &Step| {
        let removed = step.lookups.absent.iter().filter(|(absent, need)| {
            (*need == Need::Required || absent.kind == "GitRepository") && base.index.get(absent).is_some()
        });
        let unknown =
            new_aliases.iter().filter(|(user, alias)| *user == id && old_aliases.iter().all(|old| old.1 != *alias));
        let mut missing = removed.map(|(absent, _)| absent).chain(unknown.map(|(_, alias)| *alias));
        if let Some(missing) = missing.find(|id| !head.cluster.options.allows_missing(&id.kind)) {
            return Some(format!(
                "it needs {}, which is not in the repository",
                secrecy::as_named_by(missing, &step.declaration)
            ));
        }
        // A root may be given its key outside Git.
        let is_new =
            step.parent.is_some() && !head.roots.contains(id) && !base.steps.get(id).is_some_and(cannot_decrypt);
        (is_new && cannot_decrypt(step)).then(|| "it has an encrypted Secret, and no `spec.decryption`".into())
    };
    let failed = |message: String| State::Failed(Arc::new(failure(message)));
    head.steps.iter().filter_map(|(id, step)| Some((id.clone(), failed(problem(id, step)?)))).collect()
}

fn cannot_decrypt(step: &Step) -> bool {
    let mut encrypted = step.objects().iter().filter(|object| object.encrypted.is_some());
    encrypted.any(|object| object.value["kind"].text() == "Secret")
        && step.declaration.value["spec"]["decryption"].is_null()
}
