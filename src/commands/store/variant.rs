//! `forelook variant`: fills, clones, promotes and compares Spaces.

use forelook_store::commands::{CreateVariant, DiffSpaces, Promote};

use super::{Setting, upload};
use crate::store::flags::{SpaceLabels, WriteFlags};
use crate::store::print::written_lines;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Upload rendered Kubernetes resources into a Space as Units
    Upload(Box<upload::Args>),
    /// Clone a Space as another variant of its Component
    Create(Box<Create>),
    /// Merge what has changed upstream into a clone, keeping the clone's own edits
    Promote(Box<PromoteArgs>),
    /// Compare a Space with an earlier state of its own, or with another Space
    Diff(Diff),
}

#[derive(clap::Args)]
pub struct Create {
    /// The new variant's name, such as prod
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// The Space to clone
    upstream: String,
    /// The new Space's slug, in place of --space-pattern
    #[arg(long)]
    space: Option<String>,
    /// A Go template for the slug [default: template:{{.Component.Slug}}-{{.Labels.Variant}}]
    #[arg(long, value_name = "template:TEXT")]
    space_pattern: Option<String>,
    /// Move the Units to this namespace, now and in every promotion
    #[arg(long)]
    namespace: Option<String>,
    /// The Target of its Units and Releases, as slug or space/slug
    #[arg(long)]
    target: Option<String>,
    #[command(flatten)]
    labels: SpaceLabels,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(clap::Args)]
pub struct PromoteArgs {
    /// The clone
    space: String,
    /// Take this Release of the upstream Space, and not its heads
    #[arg(long, value_name = "NUMBER")]
    release: Option<u32>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(clap::Args)]
pub struct Diff {
    /// The Space, by slug
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    space: String,
    /// Another Space, a Tag, Release:NUMBER, ChangeSet:SLUG or Before:ChangeSet:SLUG
    from: String,
    /// One of the same but a Space [default: the heads]
    to: Option<String>,
    /// Accepted, since the text format is a unified diff
    #[arg(short, long)]
    unified: bool,
}

pub fn run(command: Command, setting: &Setting) -> anyhow::Result<()> {
    let Setting { store, format } = setting;
    match command {
        Command::Upload(args) => upload::run(*args, setting),
        Command::Create(args) => format.print_written(&store.run(&CreateVariant {
            well_known_labels: args.labels.with("Namespace", args.namespace.as_deref()),
            options: args.write.options(),
            name: args.name,
            upstream: args.upstream,
            space: args.space.unwrap_or_default(),
            space_pattern: args.space_pattern.unwrap_or_default(),
            target: args.target.unwrap_or_default(),
        })?),
        Command::Promote(args) => {
            let (release, options) = (args.release.map(|it| it.to_string()).unwrap_or_default(), args.write.options());
            let promote = Promote { space: args.space, release, options, dry_run: args.dry_run };
            format.print(&store.run(&promote)?, |written| {
                let mut lines = written_lines(written);
                if !written.change_set.is_empty() {
                    let command = upload::revert_command(store, &written.space, &written.change_set, &promote.options);
                    lines.extend([String::new(), "Revert this promotion with:".into(), format!("  {command}")]);
                }
                lines
            })
        }
        Command::Diff(Diff { space, from, to, .. }) => {
            format.print_diffs(&store.run(&DiffSpaces { space, from, to: to.unwrap_or_default() })?)
        }
    }
}
