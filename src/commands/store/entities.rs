//! `list`, `get`, `create` and `update`, for the entities that have no revisions.

use anyhow::bail;
use forelook_store::commands::{DeleteLink, EntityType, Get, List, Mode, Save, Saved};

use super::Setting;
use crate::store::flags::{InSpace, MetadataFlags, Where, WriteFlags};
use crate::store::print::{Column, Format, written_lines};

/// The flags that say where an entity is looked for.
pub trait Scope: clap::Args {
    fn space(self) -> String;
}

impl Scope for InSpace {
    fn space(self) -> String {
        self.space
    }
}

// Components and Spaces are in no Space.
#[derive(clap::Args)]
pub struct InStore {}

impl Scope for InStore {
    fn space(self) -> String {
        String::new()
    }
}

#[derive(clap::Subcommand)]
pub enum Reads<S: Scope = InSpace> {
    /// List the entities of this type
    List {
        #[command(flatten)]
        scope: S,
        #[command(flatten)]
        filter: Where,
    },
    /// Show an entity of this type
    Get {
        /// Its slug or ID
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        name: String,
        #[command(flatten)]
        scope: S,
    },
}

fn columns(entity_type: EntityType) -> &'static [Column] {
    const NAME: Column = ("NAME", "/Slug");
    const SPACE: Column = ("SPACE", "/Space");
    const LABELS: Column = ("LABELS", "/Labels");
    const DESCRIPTION: Column = ("DESCRIPTION", "/Description");
    match entity_type {
        EntityType::Component => &[NAME, LABELS],
        EntityType::Space => {
            &[NAME, ("COMPONENT", "/Component"), ("UPSTREAM", "/UpstreamSpace"), ("TARGET", "/ReleaseTarget"), LABELS]
        }
        EntityType::Target => &[NAME, SPACE, ("URL", "/URL")],
        EntityType::Tag => &[NAME, SPACE, ("CREATED", "/CreatedAt")],
        EntityType::ChangeSet => &[NAME, SPACE, ("STATE", "/State"), DESCRIPTION],
        EntityType::Link => {
            &[NAME, SPACE, ("FROM", "/FromUnit"), ("TO", "/ToUnit"), ("TYPE", "/UpdateType"), ("REASON", "/Reason")]
        }
        EntityType::Invocation => &[NAME, SPACE, ("FUNCTION", "/FunctionName"), ("ARGUMENTS", "/Arguments")],
        EntityType::Release => {
            &[("NUM", "/ReleaseNum"), SPACE, ("CREATED", "/CreatedAt"), ("DIGEST", "/Digest"), DESCRIPTION]
        }
        EntityType::Unit => &[
            NAME,
            SPACE,
            ("TOOLCHAIN", "/ToolchainType"),
            ("HEAD", "/HeadRevisionNum"),
            ("SOURCE", "/Labels/UploadSource"),
            ("TARGET", "/Target"),
            ("EMPTY", "/IsEmpty"),
            ("CONFLICTS", "/Conflicts"),
        ],
    }
}

impl<S: Scope> Reads<S> {
    pub fn run(self, entity_type: EntityType, Setting { store, format }: &Setting) -> anyhow::Result<()> {
        match self {
            Self::List { scope, filter } => {
                let list = List { entity_type, space: scope.space(), filter: filter.text(), ..List::default() };
                let rows = store.all(|after, limit| List { after, limit, ..list.clone() })?;
                format.print_table(&rows, columns(entity_type))
            }
            Self::Get { name, scope } => {
                let entity = store.run(&Get { entity_type, space: scope.space(), reference: name })?;
                let Some(guards) = entity["Guards"].as_array().filter(|_| *format == Format::Mutations) else {
                    return format.print_record(&entity);
                };
                let guard = [
                    ("TYPE", "/ResourceType"),
                    ("NAME", "/ResourceName"),
                    ("PATH", "/Path"),
                    ("KEY", "/Key"),
                    ("VALUE", "/Value"),
                ];
                format.print_table(guards, &guard)
            }
        }
    }
}

/// The flags that one type of entity has besides the common ones.
pub trait TypeFlags: clap::Args {
    const TYPE: EntityType;
    type Scope: Scope;

    fn fill(self, save: Save) -> anyhow::Result<Save>;
}

#[derive(clap::Subcommand)]
pub enum Entities<F: TypeFlags> {
    #[command(flatten)]
    Read(Reads<F::Scope>),
    /// Make an entity of this type
    Create {
        #[command(flatten)]
        args: SaveArgs<F>,
        /// Update it if it is there already
        #[arg(long)]
        allow_exists: bool,
    },
    /// Change an entity of this type; what is not named stays
    Update {
        #[command(flatten)]
        args: SaveArgs<F>,
        /// Accepted, since every update is a patch
        #[arg(long)]
        patch: bool,
        /// Refuse if its Version is no longer this
        #[arg(long, value_name = "NUMBER")]
        if_version: Option<i64>,
    },
}

#[derive(clap::Args)]
pub struct SaveArgs<F: TypeFlags> {
    /// Its slug
    name: String,
    #[command(flatten)]
    scope: F::Scope,
    #[command(flatten)]
    metadata: MetadataFlags,
    #[command(flatten)]
    own: F,
}

impl<F: TypeFlags> Entities<F> {
    pub fn run(self, setting: &Setting) -> anyhow::Result<()> {
        let (args, mode, verb, expected_version) = match self {
            Self::Read(reads) => return reads.run(F::TYPE, setting),
            Self::Create { args, allow_exists: false } => (args, Mode::Create, "Created", None),
            Self::Create { args, allow_exists: true } => (args, Mode::Either, "Saved", None),
            Self::Update { args, if_version, .. } => (args, Mode::Update, "Updated", if_version),
        };
        let ([labels, annotations], space) = (args.metadata.patches()?, args.scope.space());
        let save = Save {
            entity_type: F::TYPE,
            mode,
            space,
            slug: args.name,
            expected_version,
            labels,
            annotations,
            ..Save::default()
        };
        let Saved { entity, written } = setting.store.run(&args.own.fill(save)?)?;
        let done = format!("{verb} {:?} {}", F::TYPE, entity["Slug"].as_str().unwrap_or_default());
        let written = written.iter().filter(|it| !it.units.is_empty()).flat_map(written_lines);
        setting.format.print(&entity, |_| [done].into_iter().chain(written).collect())
    }
}

#[derive(clap::Args)]
pub struct ComponentFlags {}

impl TypeFlags for ComponentFlags {
    const TYPE: EntityType = EntityType::Component;
    type Scope = InStore;

    fn fill(self, save: Save) -> anyhow::Result<Save> {
        Ok(save)
    }
}

#[derive(clap::Args)]
pub struct SpaceFlags {
    /// The Component that it is a variant of, which is made if it is absent
    #[arg(long)]
    component: Option<String>,
    /// The Target of its Releases, as slug or space/slug
    #[arg(long, value_name = "TARGET")]
    release_target: Option<String>,
}

impl TypeFlags for SpaceFlags {
    const TYPE: EntityType = EntityType::Space;
    type Scope = InStore;

    fn fill(self, save: Save) -> anyhow::Result<Save> {
        Ok(Save { component: self.component, release_target: self.release_target, ..save })
    }
}

#[derive(clap::Args)]
pub struct TargetFlags {
    /// Where Releases are pushed
    #[arg(long, value_name = "oci://HOST/REPOSITORY")]
    url: Option<String>,
}

impl TypeFlags for TargetFlags {
    const TYPE: EntityType = EntityType::Target;
    type Scope = InSpace;

    fn fill(self, save: Save) -> anyhow::Result<Save> {
        Ok(Save { url: self.url, ..save })
    }
}

#[derive(clap::Args)]
pub struct TagFlags {
    /// Put it on this Unit's head revision; may be repeated
    #[arg(long = "unit", value_name = "UNIT", value_delimiter = ',')]
    units: Vec<String>,
}

impl TypeFlags for TagFlags {
    const TYPE: EntityType = EntityType::Tag;
    type Scope = InSpace;

    fn fill(self, save: Save) -> anyhow::Result<Save> {
        Ok(Save { marks: self.units, ..save })
    }
}

#[derive(clap::Args)]
pub struct ChangeSetFlags {
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Take no more writes
    #[arg(long)]
    close: bool,
}

impl TypeFlags for ChangeSetFlags {
    const TYPE: EntityType = EntityType::ChangeSet;
    type Scope = InSpace;

    fn fill(self, save: Save) -> anyhow::Result<Save> {
        Ok(Save { description: self.description, closes: self.close, ..save })
    }
}

#[derive(clap::Args)]
pub struct LinkFlags {
    /// After the slug, for which - makes one up: the Unit that depends, the Unit that it depends on, and its Space
    #[arg(value_name = "FROM TO [TO-SPACE]", num_args = 1..=3)]
    ends: Vec<String>,
    /// Whether values keep flowing along it [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    auto_update: Option<bool>,
    #[command(flatten)]
    write: WriteFlags,
}

impl TypeFlags for LinkFlags {
    const TYPE: EntityType = EntityType::Link;
    type Scope = InSpace;

    fn fill(self, save: Save) -> anyhow::Result<Save> {
        let units = match &self.ends[..] {
            [] if save.mode == Mode::Update => None,
            [from, to] => Some([from.clone(), to.clone()]),
            [from, to, space] => Some([from.clone(), format!("{space}/{to}")]),
            _ => bail!("a Link takes a slug, or - for any, and then two Units"),
        };
        let slug = if save.slug == "-" { String::new() } else { save.slug.clone() };
        Ok(Save { slug, units, auto_update: self.auto_update, options: self.write.options(), ..save })
    }
}

#[derive(clap::Subcommand)]
pub enum LinkCommand {
    #[command(flatten)]
    Common(Box<Entities<LinkFlags>>),
    /// Remove a Link; the values that it filled in stay
    Delete {
        /// Its slug, space/slug or ID
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        name: String,
        #[command(flatten)]
        space: InSpace,
    },
}

impl LinkCommand {
    pub fn run(self, setting: &Setting) -> anyhow::Result<()> {
        match self {
            Self::Common(command) => command.run(setting),
            Self::Delete { name, space } => {
                setting.store.run(&DeleteLink { space: space.space, reference: name.clone() })?;
                setting.format.print(&serde_json::json!({"Deleted": name}), |_| vec![format!("Deleted Link {name}")])
            }
        }
    }
}
