//! All that can be done to a store. A reference is a slug, `space/slug` or an ID, and an empty text is not given.

mod backup;
mod browse;
mod catalogue;
mod clones;
mod conflicts;
mod edits;
mod guards;
mod history;
mod list;
mod releases;
mod save;
mod selection;
mod served;
mod space_name;
mod tokens;
mod upload;
mod variants;

pub use backup::{Export, Import};
pub use browse::{
    ChangedUnit, Changes, ChangesOf, Components, ConflictPage, ConflictedUnit, OpenConflicts, Overview, SearchUnits,
    Siblings, SideBySide, Units, Variants,
};
pub use catalogue::{EntityType, Get};
pub use conflicts::{Conflicts, Resolution, Settled};
pub use edits::{CreateUnit, RunFunction, UnitEdit, UpdateUnits};
pub use guards::SetGuards;
pub use history::{Blame, BlameLine, Data, DiffSpaces, DiffUnit, FieldDiff, Revisions, UnitData, UnitDiff};
pub use list::{List, MAX_PAGE, Page};
pub use releases::{Bundle, Publish, Published, SpaceObjects, image_of};
pub use save::{DeleteLink, Mode, Patch, Save, Saved};
pub use selection::Selection;
pub use served::{CountReleases, FindRelease, ReleaseImage};
pub use tokens::{
    Authenticate, CreateToken, FirstToken, ListTokens, NewToken, RevokeToken, SIGN_IN_LIFETIME, SignIn, SignOut,
    TOKEN_PREFIX, Token, WhoAmI,
};
pub use upload::{Emptying, LinkReport, Upload, UploadFile, UploadReport};
pub use variants::{CreateVariant, Promote};

use crate::error::Result;
use crate::model::{ChangeSet, Unit, UnitFields, choice, record};
pub use crate::names::shell_word;
use crate::sql::Session;
use crate::write::{ConflictView, Writer};

choice! {
    #[derive(Copy, Default, Eq)]
    pub enum Action {
        Create,
        Update,
        #[default]
        Unchanged,
        Empty,
        Revive,
        Adopt,
    }
}

record! {
    /// What a command did to one Unit.
    pub struct UnitReport {
        pub slug: String,
        /// Set only if that is not the command's own Space.
        pub space: String,
        pub action: Action,
        pub head_revision_num: i64,
        /// All that are open.
        pub conflicts: Vec<ConflictView>,
        /// Only in a dry run.
        pub fields: Vec<FieldDiff>,
    }

    /// What a command that writes Units did.
    pub struct Written {
        pub dry_run: bool,
        pub space: String,
        pub units: Vec<UnitReport>,
        pub change_set: String,
    }
}

impl Writer<'_, '_> {
    /// Finishes, and reports on the Units in `actions` and on any other that was written.
    fn report(mut self, space: &str, actions: Vec<(String, Action)>, is_dry_run: bool) -> Result<Written> {
        let change_set: Option<ChangeSet> = self.finish()?;
        let listed: foldhash::HashSet<&String> = actions.iter().map(|(id, _)| id).collect();
        let others = self.written.keys().filter(|id| !listed.contains(id)).map(|id| (id.clone(), Action::Update));
        let others = Vec::from_iter(others);
        let mut units = Vec::new();
        for (id, action) in actions.into_iter().chain(others) {
            let (unit, before) = (self.session.get::<UnitFields>(&id)?, self.written.get(&id).cloned());
            // A Link may have written to a Unit of another Component.
            if !self.session.may_see(&unit)? {
                continue;
            }
            let action = match (action, &before) {
                (Action::Unchanged | Action::Update, Some(before)) => {
                    let is_emptied = unit.state.data.is_empty() && !before.state.data.is_empty();
                    if is_emptied { Action::Empty } else { Action::Update }
                }
                _ => action,
            };
            let mut report = self.session.report(&unit, space, action)?;
            if let Some(before) = before.filter(|it| is_dry_run && !it.state.data.is_empty() && action != Action::Empty)
            {
                report.fields = history::fields(&self.changes(&before, &unit.state.data)?);
            }
            units.push(report);
        }
        units.sort_by(|a, b| (&a.space, &a.slug).cmp(&(&b.space, &b.slug)));
        let change_set = change_set.filter(|_| !is_dry_run).map(|it| it.slug).unwrap_or_default();
        Ok(Written { dry_run: is_dry_run, space: self.session.space_slug(space)?, units, change_set })
    }
}

impl Session<'_> {
    fn space_slug(&mut self, id: &str) -> Result<String> {
        Ok(self.with_id::<crate::model::SpaceFields>(id)?.map(|space| space.slug).unwrap_or_default())
    }

    fn report(&mut self, unit: &Unit, own_space: &str, action: Action) -> Result<UnitReport> {
        Ok(UnitReport {
            slug: unit.slug.clone(),
            space: if unit.space == own_space { String::new() } else { self.space_slug(&unit.space)? },
            action,
            head_revision_num: unit.head_revision_num,
            conflicts: self.view_conflicts(unit)?,
            fields: Vec::new(),
        })
    }
}
