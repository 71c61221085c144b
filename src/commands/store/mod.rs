//! The commands of the store. Each turns its flags into one of `forelook_store::commands`, and prints the result.

mod backup;
mod entities;
mod function;
mod inputs;
mod release;
mod revision;
mod token;
mod unit;
mod upload;
mod variant;

use self::entities::{ChangeSetFlags, ComponentFlags, Entities, LinkCommand, Reads, SpaceFlags, TagFlags, TargetFlags};
use crate::store::print::Format;
use crate::store::{Chosen, LeadingOptions, StoreOptions};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Upload rendered configuration to the store; clone, promote and compare Spaces
    Variant(Box<Group<variant::Command>>),
    /// Read and edit the store's Units, and settle their conflicts
    Unit(Box<Group<unit::Command>>),
    /// Edit Units with a function, such as set-replicas
    Function(Box<Group<function::Command>>),
    /// Publish a Space as an OCI bundle, or go back to an earlier one
    Release(Box<Group<release::Command>>),
    /// Read a Unit's history
    Revision(Box<Group<revision::Command>>),
    /// Spaces, each of which holds one variant of a Component
    Space(Box<Group<Entities<SpaceFlags>>>),
    /// Components, which group Spaces
    Component(Box<Group<Entities<ComponentFlags>>>),
    /// Targets, to which Releases are published
    Target(Box<Group<Entities<TargetFlags>>>),
    /// Tags, which mark revisions
    Tag(Box<Group<Entities<TagFlags>>>),
    /// ChangeSets, which group writes so that they can be undone together
    Changeset(Box<Group<Entities<ChangeSetFlags>>>),
    /// Links, by which one Unit depends on another
    Link(Box<Group<LinkCommand>>),
    /// Invocations, which render ConfigMaps
    Invocation(Box<Group<Reads>>),
    /// Back up the store, or restore it
    Store(Box<Group<backup::Command>>),
    /// A server's tokens
    Token(Box<Group<token::Command>>),
}

#[derive(clap::Args)]
pub struct Group<C: clap::Subcommand> {
    #[command(subcommand)]
    command: C,

    #[command(flatten)]
    store: StoreOptions,

    /// The format of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t = Format::Text, global = true)]
    output: Format,
}

/// The store that a command is for, and how it prints.
pub struct Setting {
    store: Chosen,
    format: Format,
}

impl<C: clap::Subcommand> Group<C> {
    fn run(self, leading: LeadingOptions, run: fn(C, &Setting) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let store = leading.over(self.store).choose()?;
        run(self.command, &Setting { store, format: self.output })
    }
}

impl Command {
    pub fn run(self, leading: LeadingOptions) -> anyhow::Result<()> {
        use forelook_store::commands::EntityType;
        match self {
            Self::Variant(group) => group.run(leading, variant::run),
            Self::Unit(group) => group.run(leading, unit::run),
            Self::Function(group) => group.run(leading, function::run),
            Self::Release(group) => group.run(leading, release::run),
            Self::Revision(group) => group.run(leading, revision::run),
            Self::Space(group) => group.run(leading, Entities::run),
            Self::Component(group) => group.run(leading, Entities::run),
            Self::Target(group) => group.run(leading, Entities::run),
            Self::Tag(group) => group.run(leading, Entities::run),
            Self::Changeset(group) => group.run(leading, Entities::run),
            Self::Link(group) => group.run(leading, LinkCommand::run),
            Self::Invocation(group) => group.run(leading, |reads, setting| reads.run(EntityType::Invocation, setting)),
            Self::Store(group) => group.run(leading, backup::run),
            Self::Token(group) => group.run(leading, token::run),
        }
    }
}
