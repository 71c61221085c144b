//! Who may do what. A session checks it wherever a name becomes an entity, so that no command can forget to.

use crate::error::{Error, Result, forbidden};
use crate::guards::Clearance;
use crate::model::{ComponentFields, Entity, Fields, SpaceFields, choice, record};
use crate::sql::Session;

choice! {
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    pub enum Role {
        #[default]
        Read,
        Write,
        /// Also sets any owner, clears any guard and, for the whole store, manages tokens and imports.
        Admin,
    }
}

record! {
    pub struct Access {
        /// It is recorded on each revision.
        pub user: String,
        pub role: Role,
        /// The slugs of the Components that it is for. With none, it is for the whole store.
        pub components: Vec<String>,
        /// The owners that it may give a Component, or take from one.
        pub owners: Vec<String>,
        /// The clearances that it may state.
        pub clearances: Vec<String>,
    }
}

impl Access {
    /// That of someone who can open the database itself.
    pub fn full(user: &str) -> Self {
        Self { user: user.into(), role: Role::Admin, ..Self::default() }
    }

    pub fn require(&self, role: Role) -> std::result::Result<(), Error> {
        let [needed, own] = [role, self.role].map(|role| format!("{role:?}").to_lowercase());
        if self.role >= role {
            Ok(())
        } else {
            Err(self.refusal(&format!("has the role {own}, and this takes {needed}")))
        }
    }

    pub fn require_whole_store(&self, role: Role) -> std::result::Result<(), Error> {
        self.require(role)?;
        if self.components.is_empty() { Ok(()) } else { Err(self.out_of_scope()) }
    }

    pub(crate) fn require_component(&self, slug: &str) -> Result<()> {
        if self.covers(slug) { Ok(()) } else { Err(self.out_of_scope()) }
    }

    fn covers(&self, component: &str) -> bool {
        self.components.is_empty() || self.components.iter().any(|own| own == component)
    }

    fn refusal(&self, why: &str) -> Error {
        forbidden(format!("the token {} {why}", self.user))
    }

    fn out_of_scope(&self) -> Error {
        self.refusal(&format!("is only for these Components: {}", self.components.join(", ")))
    }

    /// All that it may clear, or `None` if that is everything.
    pub(crate) fn widest_clearance(&self) -> Result<Option<Clearance>> {
        // Whoever may edit may also protect a path, or release it.
        let listed = [&self.clearances[..], &[crate::guards::OVERRIDE.into()]].concat();
        (self.role < Role::Admin).then(|| Clearance::parse(&listed)).transpose()
    }

    pub(crate) fn may_not_clear(&self, guard: &str) -> Error {
        self.refusal(&format!("may not clear the guard {guard}"))
    }
}

impl Session<'_> {
    pub(crate) fn may_see<T: Fields>(&mut self, entity: &Entity<T>) -> Result<bool> {
        let space = match T::TYPE {
            _ if self.access.components.is_empty() => return Ok(true),
            "Component" => return Ok(self.access.covers(&entity.slug)),
            "Space" => &entity.id,
            _ => &entity.space,
        };
        let component = self.get::<SpaceFields>(space)?.fields.component;
        Ok(self.with_id::<ComponentFields>(&component)?.is_some_and(|it| self.access.covers(&it.slug)))
    }

    pub(crate) fn check_access<T: Fields>(&mut self, entity: &Entity<T>) -> Result<()> {
        if self.may_see(entity)? { Ok(()) } else { Err(self.access.out_of_scope()) }
    }

    /// No Space may end up out of reach, and no owner may change without leave.
    pub(crate) fn check_what_is_staged(&mut self) -> Result<()> {
        for id in self.table::<SpaceFields>().changed.clone() {
            let space = self.get::<SpaceFields>(&id)?;
            self.check_access(&space)?;
        }
        let access = self.access;
        let is_foreign =
            |owner: &&String| !owner.is_empty() && access.role < Role::Admin && !access.owners.contains(owner);
        match self.touched_owners.iter().find(is_foreign) {
            Some(owner) => Err(access.refusal(&format!("may not set or remove the owner {owner}"))),
            None => Ok(()),
        }
    }
}
