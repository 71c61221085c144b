//! `forelook unit`: reads and edits of Units.

mod conflicts;
mod edit;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use forelook_store::WriteOptions;
use forelook_store::commands::{
    Blame, BlameLine, CreateUnit, Data, DiffUnit, EntityType, SetGuards, UnitEdit, UpdateUnits,
};

use super::Setting;
use super::entities::Reads;
use crate::input;
use crate::store::flags::{EditFlags, InSpace, MetadataFlags, Units, WriteFlags};
use crate::store::print::{Format, print_data};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Read(Reads),
    /// Print a Unit's data
    Data(DataArgs),
    /// Make a Unit that no upload owns
    Create(Box<Create>),
    /// Give Units new data, an earlier revision, their upstream's changes, or labels
    Update(Box<Update>),
    /// Edit a Unit's data in $VISUAL or $EDITOR
    #[command(alias = "data-edit")]
    Edit(Box<edit::Args>),
    /// Compare two revisions of a Unit, or two Units
    Diff(Diff),
    /// Show the revision that last wrote each line
    Blame(One),
    /// List what merges have withheld, and apply or dismiss it
    Conflicts(Box<conflicts::Args>),
    /// Add or remove guards, which hold a path against every write that is not cleared for them
    SetGuard(Box<Guards>),
    /// Hold paths against uploads and promotions, or release them
    SetProtection(Box<Protection>),
}

#[derive(clap::Args)]
pub struct One {
    /// The Unit, as slug, space/slug or ID
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    unit: String,
    #[command(flatten)]
    space: InSpace,
}

#[derive(clap::Args)]
pub struct DataArgs {
    #[command(flatten)]
    one: One,
    /// Any name that `update --restore` takes [default: the head]
    #[arg(long, allow_negative_numbers = true)]
    revision: Option<String>,
}

#[derive(clap::Args)]
pub struct Create {
    /// Its slug, or space/slug
    unit: String,
    /// Its data, or - for standard input [default: none]
    file: Option<PathBuf>,
    #[command(flatten)]
    space: InSpace,
    /// Its format, such as Kubernetes/YAML or AppConfig/TOML [default: by the file]
    #[arg(long, short)]
    toolchain: Option<String>,
    /// Its Target, as slug or space/slug
    #[arg(long)]
    target: Option<String>,
    #[command(flatten)]
    metadata: MetadataFlags,
    #[command(flatten)]
    edit: EditFlags,
}

#[derive(clap::Args)]
pub struct Update {
    /// The Unit, as slug, space/slug or ID
    #[arg(required_unless_present = "patch")]
    unit: Option<String>,
    /// Its new data, or - for standard input
    #[arg(conflicts_with_all = ["restore", "upgrade"])]
    file: Option<PathBuf>,
    /// With no Unit named, update all that --unit and --where choose in the Space
    #[arg(long)]
    patch: bool,
    /// Go back to a revision: a number, -N from the head, an ID, a Tag, ChangeSet:SLUG, Release:NUMBER or
    /// LastReleasedRevisionNum, or Before: and one of those
    #[arg(long, value_name = "REVISION", allow_negative_numbers = true, conflicts_with = "upgrade")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    restore: Option<String>,
    /// Merge what has changed in the Unit that it was cloned from
    #[arg(long)]
    upgrade: bool,
    #[command(flatten)]
    units: Units,
    #[command(flatten)]
    metadata: MetadataFlags,
    #[command(flatten)]
    edit: EditFlags,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Diff {
    #[command(flatten)]
    one: One,
    /// A revision [default: the last released one, else the one before TO]
    from: Option<String>,
    /// A revision [default: the head]
    to: Option<String>,
    /// Compare with this Unit, which TO is then a revision of
    #[arg(long, value_name = "SPACE/UNIT")]
    with_unit: Option<String>,
    /// Accepted, since the text format is a unified diff
    #[arg(short, long)]
    unified: bool,
}

#[derive(clap::Args)]
pub struct Guards {
    #[command(flatten)]
    one: One,
    /// As in apps/v1/Deployment:shop/cart:spec.replicas=team=sre; may be repeated
    #[arg(long, value_name = "TYPE:NAME:PATH=KEY=VALUE", required_unless_present = "remove_guard")]
    guard: Vec<String>,
    /// It takes a --clearance for the guard; may be repeated
    #[arg(long, value_name = "TYPE:NAME:PATH=KEY")]
    remove_guard: Vec<String>,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(clap::Args)]
pub struct Protection {
    #[command(flatten)]
    one: One,
    /// As in apps/v1/Deployment:shop/cart:spec.replicas; may be repeated
    #[arg(long, value_name = "TYPE:NAME:PATH", required_unless_present = "unprotect")]
    protect: Vec<String>,
    /// May be repeated
    #[arg(long, value_name = "TYPE:NAME:PATH")]
    unprotect: Vec<String>,
    #[command(flatten)]
    write: WriteFlags,
}

pub fn run(command: Command, setting: &Setting) -> anyhow::Result<()> {
    let Setting { store, format } = setting;
    let set_guards = |One { unit, space }, write: WriteFlags, guards| {
        format.print_written(&store.run(&SetGuards { space: space.space, unit, options: write.options(), ..guards })?)
    };
    match command {
        Command::Read(reads) => reads.run(EntityType::Unit, setting),
        Command::Data(DataArgs { one, revision }) => {
            print_unit_data(one.space, one.unit, revision.unwrap_or_default(), setting)
        }
        Command::Create(args) => format.print_written(&store.run(&args.command()?)?),
        Command::Update(args) => format.print_written(&store.run(&args.command()?)?),
        Command::Edit(args) => args.run(setting),
        Command::Diff(Diff { one, from, to, with_unit, .. }) => {
            let [from, to, other] = [from, to, with_unit].map(Option::unwrap_or_default);
            format.print_diffs(&store.run(&DiffUnit { space: one.space.space, unit: one.unit, from, to, other })?)
        }
        Command::Blame(One { unit, space }) => {
            format.print(&store.run(&Blame { space: space.space, unit })?, |it| blame_lines(it))
        }
        Command::Conflicts(args) => args.run(setting),
        Command::SetGuard(args) => set_guards(
            args.one,
            args.write,
            SetGuards { add: args.guard, remove: args.remove_guard, ..SetGuards::default() },
        ),
        Command::SetProtection(args) => {
            let Protection { one, protect, unprotect, write } = *args;
            set_guards(one, write, SetGuards { protect, unprotect, ..SetGuards::default() })
        }
    }
}

pub fn print_unit_data(space: InSpace, unit: String, revision: String, setting: &Setting) -> anyhow::Result<()> {
    let data = setting.store.run(&Data { space: space.space, unit, revision })?;
    match setting.format {
        Format::Json | Format::Yaml => setting.format.print(&data, |_| Vec::new()),
        _ => print_data(&data.data),
    }
}

fn blame_lines(lines: &[BlameLine]) -> Vec<String> {
    let writer = |it: &BlameLine| format!("{:>4} {:<16} {} {}", it.revision_num, it.source, it.created_at, it.user);
    let width = lines.iter().map(|it| writer(it).chars().count()).max().unwrap_or(0);
    lines.iter().map(|it| format!("{:<width$} | {}", writer(it), it.line)).collect()
}

impl Create {
    fn command(self) -> anyhow::Result<CreateUnit> {
        let data = self.file.as_deref().map(input::read_text).transpose()?.unwrap_or_default();
        let name = self.file.as_deref().map(input::name_of).unwrap_or_default();
        let by_file = || forelook_bundle::toolchain(forelook_bundle::format_of_file(&name, &data)).into();
        let (space, slug) = self.unit.split_once('/').unwrap_or((&self.space.space, &self.unit));
        ensure!(!space.is_empty(), "name the Space, with --space or as SPACE/{slug}");
        let [labels, annotations] = self.metadata.entries()?;
        Ok(CreateUnit {
            space: space.into(),
            slug: slug.into(),
            toolchain: self.toolchain.unwrap_or_else(by_file),
            target: self.target.unwrap_or_default(),
            options: WriteOptions { labels, annotations, ..self.edit.options() },
            data,
        })
    }
}

impl Update {
    fn command(self) -> anyhow::Result<UpdateUnits> {
        let [labels, annotations] = self.metadata.patches()?;
        let edit = match (self.file, self.restore) {
            (Some(file), _) => {
                let text = input::read_text(&file)?;
                let is_failed_pipe = file == Path::new("-") && text.trim().is_empty();
                ensure!(!is_failed_pipe, "standard input is empty; to empty a Unit, name an empty file");
                UnitEdit::Data(text)
            }
            (_, Some(revision)) => UnitEdit::Restore(revision),
            _ if self.upgrade => UnitEdit::Upgrade,
            _ => UnitEdit::None,
        };
        let is_idle = edit == UnitEdit::None && labels.is_empty() && annotations.is_empty();
        ensure!(!is_idle, "give a file, --restore, --upgrade, --label or --annotation");
        let (selection, options) = (self.units.selection(self.unit), self.edit.options());
        let holds_paths = options.protects || !options.guards.is_empty();
        ensure!(
            !holds_paths || matches!(edit, UnitEdit::Data(_)),
            "--guard and --protect go with a file; `unit set-guard` and `unit set-protection` hold any path"
        );
        Ok(UpdateUnits { selection, edit, labels, annotations, options, dry_run: self.dry_run })
    }
}
